//! Shell syntax within limits. The parser recurses for each level, and backtracks.

use std::sync::Arc;

use brush_parser::word::{self, WordPieceWithSource};
use brush_parser::{ParserOptions, Token, ast};

use crate::commands::reader::Reader;
use crate::commands::text::among;
use crate::memo::Memo;

const MAX_BLOCKS: usize = 24;
const MAX_BRACKETS: usize = 8;
/// The tokens of one `[[ … ]]`.
const MAX_TEST: usize = 200;
/// Of `$(` and `${`.
const MAX_IN_WORD: usize = 24;
const MAX_IN_SCRIPT: usize = 10_000;
const STACK_PER_LEVEL: usize = 32 << 10;

/// By their text, which a workspace's packages mostly share.
pub(crate) type Programs = Memo<String, Result<Arc<ast::Program>, String>>;

pub(super) fn program(reader: &Reader<'_>, text: &str) -> Result<Arc<ast::Program>, String> {
    // `!(…)` is a negated subshell unless the script turns extended patterns on.
    let parse = || parse(text, false).or_else(|_| parse(text, true)).map(Arc::new);
    reader.sources.info.commands.programs.get(text, parse)
}

fn parse(text: &str, enable_extended_globbing: bool) -> Result<ast::Program, String> {
    let too_deep = || "its shell is nested too deeply".to_owned();
    let invalid = |error: &dyn std::fmt::Display| format!("its shell does not parse: {error}");
    let count = substitutions(text);
    if count > MAX_IN_SCRIPT || substitution_depth(text) > MAX_BRACKETS {
        return Err(too_deep());
    }
    let options = ParserOptions { enable_extended_globbing, ..ParserOptions::default() };
    let tokenize = || brush_parser::uncached_tokenize_str(text, &options.tokenizer_options());
    // Quotes can hide their depth from us, so the stack must hold them all inside each other.
    let tokens = match count {
        ..=MAX_IN_WORD => tokenize(),
        _ => std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size((count + 64) * STACK_PER_LEVEL);
            thread.spawn_scoped(scope, tokenize).ok()?.join().ok()
        })
        .ok_or_else(too_deep)?,
    };
    let tokens = tokens.map_err(|error| invalid(&error))?;
    if !is_shallow(&tokens) {
        return Err(too_deep());
    }
    brush_parser::parse_tokens(&tokens, &options).map_err(|error| invalid(&error))
}

pub(super) fn pieces(word: &str) -> Option<Vec<WordPieceWithSource>> {
    (substitutions(word) <= MAX_IN_WORD)
        .then(|| word::parse(word, &ParserOptions::default()).ok())?
}

fn substitutions(text: &str) -> usize {
    text.matches("$(").count() + text.matches("${").count() + text.matches("$[").count()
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
    let mut in_test = 0;
    tokens.iter().all(|token| {
        let is_first =
            last == "\n" || among("; ;; & && | || ( ) { ! if then else elif do while until", last);
        last = token.to_str();
        in_test = if last == "]]" {
            0
        } else {
            in_test + usize::from(in_test > 0 || is_first && last == "[[")
        };
        match last {
            "(" => brackets += 1,
            ")" => brackets = brackets.saturating_sub(1),
            "{" => blocks += 1,
            "if" | "case" | "for" | "while" | "until" | "coproc" if is_first => blocks += 1,
            "}" | "fi" | "esac" | "done" => blocks = blocks.saturating_sub(1),
            _ => {}
        }
        blocks <= MAX_BLOCKS && brackets <= MAX_BRACKETS && in_test <= MAX_TEST
    })
}
