//! Splits a shell script into its simple commands. Nothing is expanded.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Debug, PartialEq)]
pub(super) enum Token {
    /// Its words, less their quotes.
    Command(Vec<String>),
    And,
    Or,
}

pub(super) fn tokens(script: &str) -> Vec<Token> {
    let script = script.replace("\r\n", "\n").replace("\\\n", "");
    let mut chars = script.chars().peekable();
    let (mut tokens, mut words) = (Vec::new(), Vec::<String>::new());
    let mut heredoc: Option<String> = None;
    while let Some(&next) = chars.peek() {
        match next {
            ' ' | '\t' => drop(chars.next()),
            '#' => while chars.next_if(|it| *it != '\n').is_some() {},
            '\n' | ';' | '&' | '|' | '(' | ')' => {
                chars.next();
                tokens.extend(
                    (!words.is_empty()).then(|| Token::Command(std::mem::take(&mut words))),
                );
                match next {
                    '&' if chars.next_if_eq(&'&').is_some() => tokens.push(Token::And),
                    '|' if chars.next_if_eq(&'|').is_some() => tokens.push(Token::Or),
                    '\n' => skip_heredoc(&mut chars, heredoc.take()),
                    _ => {}
                }
            }
            _ => {
                let word = word(&mut chars);
                let opens = |it: &str| {
                    it.strip_prefix("<<")
                        .filter(|it| !it.starts_with('<'))
                        .map(|it| it.trim_start_matches('-').to_owned())
                };
                heredoc = if heredoc.as_deref() == Some("") {
                    Some(word.clone())
                } else {
                    opens(&word).or(heredoc)
                };
                words.push(word);
            }
        }
    }
    tokens.extend((!words.is_empty()).then_some(Token::Command(words)));
    tokens
}

/// A substitution or a redirection stays in its word.
fn word(chars: &mut Peekable<Chars<'_>>) -> String {
    let (mut word, mut quote, mut depth) = (String::new(), None, 0_usize);
    while let Some(&next) = chars.peek() {
        match (quote, next) {
            (Some(open), _) if next == open => quote = None,
            (None | Some('"'), '\\') => {
                chars.next();
                word.extend(chars.peek());
            }
            (Some(_), _) => word.push(next),
            (None, '\'' | '"') => quote = Some(next),
            (None, '`') => {
                quote = Some(next);
                word.push(next);
            }
            (None, '(') if depth > 0 || word.ends_with(['$', '=', '<']) => {
                depth += 1;
                word.push(next);
            }
            (None, ')') if depth > 0 => {
                depth -= 1;
                word.push(next);
            }
            (None, '&') if word.ends_with(['>', '<']) => word.push(next),
            (None, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')') if depth == 0 => break,
            (None, _) => word.push(next),
        }
        chars.next();
    }
    word
}

fn skip_heredoc(chars: &mut Peekable<Chars<'_>>, end: Option<String>) {
    let Some(end) = end else { return };
    while chars.peek().is_some()
        && String::from_iter(chars.by_ref().take_while(|it| *it != '\n')).trim() != end
    {}
}
