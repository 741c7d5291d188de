//! A failure's key and id, and the marks that tell it from others with the same key.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use checkride_model::{Digest, Hasher, RawFiles};
use serde::{Deserialize, Serialize};

use super::outline::{Site, Sources};
use crate::wording::{Wording, without_frames};
use crate::{Coverage, Failure, Kind};
use crate::{MAX_LINE_BYTES, pattern, sites};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub tier: Tier,
    pub confidence: Confidence,
    /// Unique in its ledger: a repeat ends in `#2`, `#3` and so on.
    pub key: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// The runner's own name for a test.
    Node,
    /// A file, a rule and the names in the message.
    Constructed,
    /// A message with no place.
    Hash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    High,
    Low,
}

impl Identity {
    pub(super) fn of(failure: &Failure, marks: &Marks) -> Self {
        let finding = &failure.finding;
        let (tier, sure) = match failure.kind {
            Kind::Test => (Tier::Node, marks.namesakes <= 1 && !is_indexed(&finding.rule)),
            _ if finding.file.is_empty() => (Tier::Hash, false),
            _ => {
                let names_something = finding.message.contains(['`', '\'', '"']);
                (Tier::Constructed, names_something && !finding.rule.is_empty())
            }
        };
        let key = match anchor(failure) {
            "" => marks.what.clone(),
            anchor => format!("{anchor}|{}", marks.what),
        };
        Self { tier, confidence: if sure { Confidence::High } else { Confidence::Low }, key }
    }

    /// Ten hex digits that stand for the key.
    pub fn id(&self) -> String {
        format!("{:010x}", fnv(&self.key) & 0xff_ffff_ffff)
    }
}

/// Where a failure lives: a diagnostic's file, or a test's unit.
pub(super) fn anchor(failure: &Failure) -> &str {
    if failure.kind == Kind::Test { &failure.unit } else { &failure.finding.file }
}

/// Whether the runner numbered the test, so that adding a case shifts the names.
fn is_indexed(name: &str) -> bool {
    pattern!(r"#\d\d+(/|$)|[\[-][A-Za-z_]+\d+[\]-]").is_match(name)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Marks {
    /// The key without its anchor.
    pub what: String,
    /// A hash of the message and reason, less what differs from run to run.
    pub why: u64,
    pub site: Site,
    /// A diagnostic's site as the baseline knows it. Older histories have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finer: Option<sites::Site>,
    /// A digest of the anchor's content, which proves a rename.
    pub content: Option<String>,
    pub module_depth: usize,
    /// How many tests had its name.
    pub namesakes: usize,
}

impl Marks {
    pub fn of(failure: &Failure, coverage: &Coverage, sources: &mut Sources<'_>) -> Self {
        let finding = &failure.finding;
        let mut marks = Self {
            what: String::new(),
            why: 0,
            site: sources.site(&finding.file, finding.line),
            finer: (finding.line)
                .filter(|_| failure.kind != Kind::Test)
                .map(|line| sources.finer.outline(&finding.file).site_of(finding, line))
                .filter(|site| site.text != 0),
            content: sources.content(anchor(failure)),
            module_depth: sources.module_depth(anchor(failure)),
            namesakes: if failure.kind == Kind::Test { coverage.tally(failure).len() } else { 0 },
        };
        marks.read_wording(failure);
        marks
    }

    /// Sets `what` and `why`. In a test's reason, what looks like a place could be an asserted value.
    pub fn read_wording(&mut self, Failure { finding, reason, kind, .. }: &Failure) {
        let rule = if finding.rule.is_empty() { "-" } else { &finding.rule };
        let said = format!("{}\n{reason}", finding.message);
        (self.what, self.why) = if *kind == Kind::Test {
            (rule.to_owned(), fnv(&*masked(&said)))
        } else {
            let names = names(rule, &without_frames(&finding.message));
            (format!("{rule}|{names}"), fnv(&*masked(&Wording::of(rule, &said).text)))
        };
    }
}

/// The backticked pieces of a message; with none, the message with each number as `#`.
fn names(rule: &str, message: &str) -> String {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    if quoted.is_empty() || message.matches('`').count() == 1 {
        return pattern!(r"[0-9]+").replace_all(message, "#").into_owned();
    }
    masked(&Wording::of(rule, &quoted.join(",")).text).into_owned()
}

/// Digests both of a command's streams, less what differs from run to run.
pub fn output_digest(raw: &RawFiles) -> Digest {
    let mut digest = Digest::of("");
    // A hasher keeps all its fields in memory, so each line gets its own.
    let mut add = |line: &str| digest = Hasher::new("output").field(digest.0).field(line).finish();
    for path in raw.stdout.iter().chain(&raw.stderr) {
        if let Err(error) = for_each_masked_line(path, &mut add) {
            add(&error.to_string());
        }
    }
    digest
}

fn for_each_masked_line(path: &Path, each: &mut impl FnMut(&str)) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::new(File::open(path)?), Vec::new());
    while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        each(&masked(&String::from_utf8_lossy(&line)));
        line.clear();
    }
    Ok(())
}

/// Blanks addresses, temporary paths, thread ids, durations, hashes and places in source files.
fn masked(text: &str) -> Cow<'_, str> {
    if !text.contains(|c: char| c.is_ascii_digit() || c == '/') {
        return text.into();
    }
    let volatile = pattern!(concat!(
        r"(?-u)\bat 0x[0-9a-fA-F.]+|\b0x[0-9a-fA-F]{9,12}\b|\b0x0000[0-9a-fA-F]{12}\b",
        r"|\bpytest-\d+|/\.?tmp[\w-]{6,}|/Test\w+?\d{6,}|\brustdoctest\w+",
        r"|\(\d+\) panicked|\bThreadId\(\d+\)|\bgoroutine \d+",
        r"|\b(in|took|after|elapsed:?) \d+(\.\d+)? ?(ns|us|ms|s|seconds)\b|\(\d+\.\d+s\)",
        r#"|-[0-9a-f]{16}\b|\.py", line \d+|\.rs - [\w:<>, ]*\(line \d+\)"#,
        r"|\.(rs|pyi?|go|[cm]?[jt]sx?|vue|svelte|c|cc|cpp|h):\d+(:\d+)*",
    ));
    volatile.replace_all(text, "#")
}

/// FNV-1a, 64 bits.
pub fn fnv(bytes: impl AsRef<[u8]>) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.as_ref().iter().fold(0xcbf2_9ce4_8422_2325, step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_between_runs_is_masked_and_asserted_values_are_not() {
        for (one, other) in [
            ("<Box object at 0x7f3a1c0b9d50>", "<Box object at 0x7f...e10>"),
            ("&{0xc000012345}", "&{0xc000099999}"),
            ("/tmp/pytest-of-a/pytest-0/x", "/tmp/pytest-of-a/pytest-11/x"),
            ("/tmp/.tmpAb12Cd/x", "/tmp/.tmpZZyyXX/x"),
            ("/tmp/TestOpen1234567890/001", "/tmp/TestOpen987654321/001"),
            ("thread 'a' (17) panicked at a.rs:1:2", "thread 'a' (9) panicked at a.rs:31:2"),
            ("gave up after 12ms", "gave up after 1.5s"),
            ("deps/demo-8348ca7a80742723", "deps/demo-0de6da0f84bbd512"),
            ("File \"a.py\", line 4, in f", "File \"a.py\", line 11, in f"),
        ] {
            assert_eq!(masked(one), masked(other));
        }
        for (one, other) in [
            ("left: 4", "left: 5"),
            ("left: 0xdeadbeef", "left: 0xdeadbeee"),
            ("5s", "6s"),
            ("db.example.com:5432", "db.example.com:1"),
            ("error on line 3", "error on line 99"),
        ] {
            assert_ne!(masked(one), masked(other));
        }
    }
}
