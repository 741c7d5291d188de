//! Splits a line of shell into its simple commands. It expands nothing.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Simple {
    pub words: Vec<String>,
    /// The targets of its output redirections.
    pub writes: Vec<String>,
}

/// What the next word is for.
#[derive(Clone, Copy, Default)]
enum Role {
    #[default]
    Argument,
    Output,
    Input,
    HereDocument,
}

pub(crate) fn commands(script: &str) -> Vec<Simple> {
    let mut chars = script.chars().peekable();
    let (mut all, mut current) = (Vec::new(), Simple::default());
    let (mut role, mut delimiters) = (Role::Argument, Vec::<String>::new());
    while let Some(&next) = chars.peek() {
        if !is_separator(next) && next != '#' {
            let word = word(&mut chars);
            match std::mem::take(&mut role) {
                Role::Argument if word.is_empty() || is_descriptor(&word, chars.peek()) => {}
                Role::Argument => current.words.push(word),
                Role::Output => current.writes.push(word),
                Role::HereDocument => delimiters.push(word),
                Role::Input => {}
            }
            continue;
        }
        chars.next();
        match next {
            ' ' | '\t' | '\r' => {}
            '#' => while chars.next_if(|it| *it != '\n').is_some() {},
            '>' => {
                chars.next_if(|it| ">|&".contains(*it));
                role = Role::Output;
            }
            '<' if chars.next_if_eq(&'<').is_some() => {
                role = match chars.next_if(|it| "<-".contains(*it)) {
                    Some('<') => Role::Input,
                    _ => Role::HereDocument,
                };
            }
            '<' => role = Role::Input,
            '&' if chars.peek() == Some(&'>') => {}
            _ => {
                all.push(std::mem::take(&mut current));
                role = Role::Argument;
                if next == '\n' {
                    delimiters.drain(..).for_each(|end| skip_lines_through(&end, &mut chars));
                }
            }
        }
    }
    all.push(current);
    all.retain(|command| *command != Simple::default());
    all
}

fn is_separator(character: char) -> bool {
    " \t\r\n;&|()`<>".contains(character)
}

fn is_descriptor(word: &str, next: Option<&char>) -> bool {
    matches!(next, Some('<' | '>')) && word.bytes().all(|it| it.is_ascii_digit())
}

fn word(chars: &mut Peekable<Chars<'_>>) -> String {
    let (mut word, mut quote) = (String::new(), None);
    while let Some(next) = chars.next_if(|it| quote.is_some() || !is_separator(*it)) {
        match next {
            _ if quote == Some(next) => quote = None,
            '\'' | '"' if quote.is_none() => quote = Some(next),
            '\\' if quote != Some('\'') => word.extend(chars.next().filter(|it| *it != '\n')),
            _ => word.push(next),
        }
    }
    word
}

fn skip_lines_through(end: &str, chars: &mut Peekable<Chars<'_>>) {
    while chars.peek().is_some() {
        if chars.by_ref().take_while(|it| *it != '\n').collect::<String>().trim() == end {
            break;
        }
    }
}

/// A program's name, without its directory.
pub(crate) fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}
