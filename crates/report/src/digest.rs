//! `digest.md`: a bounded excerpt of the red checks.

use std::path::{Path, PathBuf};

use checkride_findings::Tail;
use checkride_model::CheckReport;
use checkride_model::summary::ToolCopy;

use crate::findings::{self, Item};
use crate::markdown::{code, code_block, prose};
use crate::text::{self, short};

const MAX_BYTES: usize = 8000;
const MAX_ITEMS: usize = 10;
/// Sections leave this much for the names of the checks that do not fit.
const ROOM_FOR_NAMES: usize = 1500;

/// The digest of `checks`, which are in summary order. It has at most 8,000 bytes.
pub fn digest(checks: &[CheckReport], summary_path: &Path, cwd: &Path) -> String {
    let red: Vec<_> = checks.iter().filter(|check| !check.entry.ok).collect();
    let ran = checks.iter().filter(|check| !check.entry.skipped).count();
    let mut digest = format!(
        "# checkride failure digest\n\n\
         {} of {ran} check(s) failed. Each section is an excerpt; its raw file has the rest.\n",
        red.len()
    );
    for (index, check) in red.iter().enumerate() {
        let reserved = left_out(&red[index + 1..], ROOM_FOR_NAMES).len();
        let room = MAX_BYTES.saturating_sub(digest.len() + reserved);
        // Only the first section shrinks to fit: a later one is whole or named.
        let fewest_items = if index == 0 { 1 } else { MAX_ITEMS };
        let mut sections =
            (fewest_items..=MAX_ITEMS).rev().map(|items| section(check, items, summary_path, cwd));
        match sections.find(|section| section.len() <= room) {
            Some(section) => digest += &section,
            None => return digest.clone() + &left_out(&red[index..], MAX_BYTES - digest.len()),
        }
    }
    digest
}

fn section(check: &CheckReport, items: usize, summary_path: &Path, cwd: &Path) -> String {
    let entry = &check.entry;
    let excerpt = new_keys(check, items)
        .or_else(|| gating_findings(check, items))
        .or_else(|| last_lines(check, items, cwd));
    let remarks = entry.reason.clone().into_iter().chain(ToolCopy::drift(entry));
    let Excerpt { file, remark, body } = excerpt.unwrap_or_else(|| Excerpt {
        file: check.raw.reports.first().map(AsRef::as_ref),
        remark: Some(findings::silent_exit(entry)),
        body: String::new(),
    });
    let after_dash = |text: Option<String>| text.map(|text| format!(" — {text}"));
    format!(
        "\n## {}{}\n\nRaw: {}{}\n{}{body}",
        prose(&entry.name),
        after_dash(entry.adapter.as_deref().map(prose)).unwrap_or_default(),
        code(&text::path(file.unwrap_or(summary_path), cwd)),
        after_dash(remark).unwrap_or_default(),
        String::from_iter(remarks.map(|why| format!("\n> {}\n", prose(&why)))),
    )
}

struct Excerpt<'a> {
    /// The raw file to read next.
    file: Option<&'a Path>,
    remark: Option<String>,
    body: String,
}

fn new_keys(check: &CheckReport, items: usize) -> Option<Excerpt<'_>> {
    let mut remark = format!("{} new finding(s), not in the baseline", check.entry.new_count?);
    remark
        .extend(check.entry.baselined.map(|count| format!("; {count} grandfathered, not listed")));
    let (keys, more) = findings::new_keys(check, items);
    let mut body = String::from("\n");
    for Item { key, places, printed } in keys {
        body += &format!("- {}{places}\n", code(&key));
        body.extend(printed.iter().map(|line| format!("  - {}\n", code(line))));
    }
    body.extend((more > 0).then(|| format!("- … {more} more\n")));
    Some(Excerpt { file: file_of_findings(check), remark: Some(remark), body })
}

/// Some tools print a banner on stdout, and their findings on stderr.
fn file_of_findings(CheckReport { entry, raw, findings, .. }: &CheckReport) -> Option<&Path> {
    let names_one = |file: &&PathBuf| {
        let names = |line: &String| {
            findings
                .iter()
                .rev()
                .take(MAX_ITEMS)
                .any(|it| line.contains(&it.rule) && !it.rule.is_empty())
        };
        Tail::of(file, MAX_ITEMS).lines.iter().any(names)
    };
    let is_on_stderr = entry.output_file.is_none()
        && raw.stdout.as_ref().filter(names_one).is_none()
        && raw.stderr.as_ref().filter(names_one).is_some();
    let stdout = raw.stdout.as_ref().filter(|_| !is_on_stderr);
    stdout.or(raw.reports.first()).or(raw.stderr.as_ref()).map(AsRef::as_ref)
}

fn gating_findings(check: &CheckReport, items: usize) -> Option<Excerpt<'_>> {
    let (findings, more) = findings::gating(check, items);
    let mut body = String::from("\n");
    body.extend(findings.iter().map(|finding| format!("- {}\n", code(finding))));
    body.extend((more > 0).then(|| format!("- … {more} more\n")));
    (!findings.is_empty()).then(|| Excerpt {
        file: file_of_findings(check),
        remark: Some(format!("{} finding(s)", findings.len() + more)),
        body,
    })
}

/// The end of stderr, where the cause usually is, and then of stdout.
fn last_lines<'a>(check: &'a CheckReport, items: usize, cwd: &Path) -> Option<Excerpt<'a>> {
    let (stdout, stderr) = (check.raw.stdout.as_deref(), check.raw.stderr.as_deref());
    // JSON that held no finding does not say what went wrong.
    let stdout = stdout.filter(|_| check.entry.output_file.is_none() || stderr.is_none());
    let (file, second) = match stderr {
        Some(stderr) if !findings::only_repeats(stderr, &check.entry) => (stderr, stdout),
        _ => (stdout.or(stderr)?, None),
    };
    let (remark, mut body) = tail(file, items);
    if findings::only_repeats(file, &check.entry) {
        body.clear();
    }
    if let Some(second) = second {
        let (remark, lines) = tail(second, items);
        let remark = remark.map(|it| format!(" — {it}")).unwrap_or_default();
        body += &format!("\nRaw: {}{remark}\n{lines}", code(&text::path(second, cwd)));
    }
    Some(Excerpt { file: Some(file), remark, body })
}

/// How much of the file is shown, unless it all is, and those lines.
fn tail(file: &Path, items: usize) -> (Option<String>, String) {
    let Tail { lines, total } = Tail::of(file, items);
    let remark = match total {
        Some(total) if total == lines.len() => None,
        Some(total) if lines.len() < items => Some(format!("{} of {total} lines", lines.len())),
        Some(total) => Some(format!("last {} of {total} lines", lines.len())),
        None => Some(format!("last {} lines", lines.len())),
    };
    (remark, format!("\n{}", code_block(&lines.join("\n"))))
}

/// The last line of an overfull digest: as many names as fit in `room`, and a count of the rest.
fn left_out(checks: &[&CheckReport], room: usize) -> String {
    const OPENING: &str = "\n_Left out, to keep this short: ";
    let closing = |unnamed| match unnamed {
        0 => "._\n".to_owned(),
        _ => format!("… {unnamed} more, in the summary._\n"),
    };
    let mut line = OPENING.to_owned();
    for (index, check) in checks.iter().enumerate() {
        let unnamed = checks.len() - index - 1;
        let name = code(&short(&check.entry.name)) + if unnamed > 0 { ", " } else { "" };
        if line.len() + name.len() + closing(unnamed).len() > room {
            return line + &closing(unnamed + 1);
        }
        line += &name;
    }
    if checks.is_empty() { String::new() } else { line + &closing(0) }
}
