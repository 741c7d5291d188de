//! Shell syntax within limits. The parser recurses for each level, and backtracks.

use std::sync::Arc;

use brush_parser::word::{self, WordPieceWithSource};
use brush_parser::{ParserOptions, Token, ast};

use crate::commands::reader::Reader;
use crate::commands::text::among;
use crate::memo::Memo;

const MAX_BLOCKS: usize = 24;
const MAX_BRACKETS: usize = 8;

/// By their text, which a workspace's packages mostly share.
pub(crate) type Programs = Memo<String, Result<Arc<ast::Program>, String>>;

pub(super) fn program(reader: &Reader<'_>, text: &str) -> Result<Arc<ast::Program>, String> {
    // `!(…)` is a negated subshell unless the script turns extended patterns on.
    let parse = || parse(text, false).or_else(|_| parse(text, true)).map(Arc::new);
    reader.sources.survey.commands.programs.get(text, parse)
}

fn parse(text: &str, enable_extended_globbing: bool) -> Result<ast::Program, String> {
    let too_deep = || "its shell is nested too deeply".to_owned();
    let invalid = |error: &dyn std::fmt::Display| format!("its shell does not parse: {error}");
    if substitution_depth(text) > MAX_BRACKETS {
        return Err(too_deep());
    }
    let options = ParserOptions { enable_extended_globbing, ..ParserOptions::default() };
    let tokens = brush_parser::uncached_tokenize_str(text, &options.tokenizer_options());
    let tokens = tokens.map_err(|error| invalid(&error))?;
    if !is_shallow(&tokens) {
        return Err(too_deep());
    }
    brush_parser::parse_tokens(&tokens, &options).map_err(|error| invalid(&error))
}

pub(super) fn pieces(word: &str) -> Option<Vec<WordPieceWithSource>> {
    word::parse(word, &ParserOptions::default()).ok()
}

/// How deep `$(` and `${` go, with the brackets inside them.
fn substitution_depth(text: &str) -> usize {
    let (mut depth, mut deepest, mut last) = (0_usize, 0, 0);
    for byte in text.bytes() {
        match byte {
            b'(' | b'{' | b'[' if depth > 0 || last == b'$' => depth += 1,
            b')' | b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        (deepest, last) = (deepest.max(depth), byte);
    }
    deepest
}

fn is_shallow(tokens: &[Token]) -> bool {
    let (mut blocks, mut brackets, mut last) = (0_usize, 0_usize, "\n");
    tokens.iter().all(|token| {
        let is_first =
            last == "\n" || among("; ;; & && | || ( ) { ! if then else elif do while until", last);
        last = token.to_str();
        match last {
            "(" => brackets += 1,
            ")" => brackets = brackets.saturating_sub(1),
            "{" => blocks += 1,
            "if" | "case" | "for" | "while" | "until" | "coproc" if is_first => blocks += 1,
            "}" | "fi" | "esac" | "done" => blocks = blocks.saturating_sub(1),
            _ => {}
        }
        blocks <= MAX_BLOCKS && brackets <= MAX_BRACKETS
    })
}
