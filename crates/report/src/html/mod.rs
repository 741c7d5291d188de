//! One page that needs no other file. The run goes in as data, which `page.js` shows as text.

mod critical_path;

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Write};

use checkride_model::drawing::{EdgeKind, NodeKind};
use checkride_model::summary::Entry;
use serde_json::{Value, json};

use crate::record::{Detail, Record, Standing};
use crate::text::{markup, plain, plain_lines, short};
use critical_path::critical_path;

/// How many findings the page holds for one check, and for all.
const FINDINGS_EACH: usize = 500;
const FINDINGS_IN_ALL: usize = 20_000;
const MESSAGE_CHARACTERS: usize = 2_000;
/// A check keeps this many however many the others have.
const FINDINGS_AT_LEAST: usize = 5;
const WORDS_OF_A_COMMAND: usize = 40;
/// Of failed tests' text and long output, for all checks.
const TEXT_BYTES: usize = 8 << 20;

/// What the page can still take.
struct Room {
    findings: usize,
    text: usize,
}

impl Room {
    fn take<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        self.text = self.text.checked_sub(text.len())?;
        Some(text)
    }
}

pub fn html(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let verdict = markup(&record.verdict());
    let tone = match (record.summary.ok, record.summary.checks_run) {
        (false, _) => "failed",
        (true, 0) => "skipped",
        (true, _) => "passed",
    };
    write!(
        out,
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        verdict = verdict,
        tone = tone,
        facts = markup(&facts(record)),
        data = fmt::from_fn(|f| data(record, f)),
    )
}

/// `start` has no white space.
pub(crate) fn is_ours(start: &str) -> bool {
    start.starts_with("<!doctypehtml>")
        && start.contains("default-src'none'")
        && start.contains("<title>checkride:")
}

fn facts(record: &Record) -> String {
    let summary = &record.summary;
    let mut facts = vec![summary.timestamp.clone()];
    facts.extend(summary.git.iter().map(|git| {
        format!("commit {:.10}{}", git.head, if git.dirty { ", with changes" } else { "" })
    }));
    facts.extend(summary.run.partial.then(|| "not a full run".to_owned()));
    facts.join(" · ")
}

/// A check at a time.
fn data(record: &Record, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    // With no `<` in it, nothing can end the element that holds it.
    let text = |value: Value| value.to_string().replace('<', "\\u003c");
    let mut room = Room { findings: FINDINGS_IN_ALL, text: TEXT_BYTES };
    f.write_str(r#"{"checks":["#)?;
    for (at, (entry, detail)) in record.checks().enumerate() {
        write!(f, "{}{}", if at == 0 { "" } else { "," }, text(check(entry, detail, &mut room)))?;
    }
    write!(f, "],{}", text(overview(record)).strip_prefix('{').expect("an object"))
}

fn overview(record: &Record) -> Value {
    let drawing = &record.drawing;
    let places: HashMap<_, _> = drawing.nodes.iter().map(|node| &node.id).zip(0..).collect();
    // What joins a check to its wave or its target shows in where it is drawn.
    let is_a_check =
        |id| places.get(id).is_some_and(|at: &usize| drawing.nodes[*at].kind == NodeKind::Check);
    let mut waves = HashMap::new();
    let mut edges = Vec::new();
    for edge in &drawing.edges {
        let Some((from, to)) = places.get(&edge.from).zip(places.get(&edge.to)) else { continue };
        match (edge.kind, is_a_check(&edge.from), is_a_check(&edge.to)) {
            (EdgeKind::Dependency, ..) | (_, true, true) => edges.push([from, to]),
            (_, true, false) => drop(waves.insert(*from, to)),
            _ => {}
        }
    }
    let nodes = drawing.nodes.iter().enumerate().map(|(at, node)| {
        let kind = if node.kind == NodeKind::Workspace { NodeKind::Target } else { node.kind };
        json!({ "kind": kind, "name": plain(&node.name), "wave": waves.get(&at) })
    });
    json!({
        "millis": record.summary.total_duration_ms,
        "nodes": Vec::from_iter(nodes),
        "edges": edges,
        "criticalPath": Vec::from_iter(critical_path(record).into_iter().map(plain)),
    })
}

fn check(entry: &Entry, detail: &Detail, room: &mut Room) -> Value {
    let mut findings: Vec<_> = detail.findings.iter().enumerate().collect();
    findings.sort_by_key(|(_, (standing, _))| *standing);
    findings.truncate(room.findings.clamp(FINDINGS_AT_LEAST, FINDINGS_EACH));
    room.findings = room.findings.saturating_sub(findings.len());
    let output = room.take(&detail.output).unwrap_or(&detail.last_lines);
    let finding = |(at, (standing, finding)): &(usize, &(Standing, checkride_model::Finding))| {
        let text = detail.test_texts.get(at).and_then(|text| room.take(text));
        let numbers = [finding.line, finding.column].into_iter().map_while(|number| number);
        let message: String = finding.message.trim().chars().take(MESSAGE_CHARACTERS).collect();
        json!({
            "standing": standing,
            "place": numbers.fold(plain(&finding.file), |place, it| format!("{place}:{it}")),
            "rule": short(&finding.rule),
            "message": plain_lines(&message),
            "text": plain_lines(text.unwrap_or_default()),
        })
    };
    let (status, outcome) = match entry {
        Entry { skipped: true, .. } => ("skipped", entry.reason.as_deref().map(short)),
        Entry { ok: true, .. } => ("passed", entry.baselined.map(|it| format!("{it} baselined"))),
        _ => ("failed", Some(short(&detail.cause(entry)))),
    };
    let mut command: Vec<_> =
        entry.argv.iter().take(WORDS_OF_A_COMMAND).map(|it| short(it)).collect();
    command.extend((entry.argv.len() > WORDS_OF_A_COMMAND).then(|| "…".to_owned()));
    json!({
        "name": plain(&entry.name),
        "target": entry.target.as_deref().map(plain),
        "status": status,
        "outcome": outcome.unwrap_or_default(),
        "replayed": entry.cached,
        "units": entry.units,
        "why": entry.cache.as_ref().and_then(|it| it.reason.as_deref()).map(short),
        "started": detail.started_ms.filter(|_| !entry.cached),
        "millis": entry.duration_ms,
        "command": command.join(" "),
        "output": plain_lines(output),
        "findings": Vec::from_iter(findings.iter().map(finding)),
        "unlisted": detail.findings.len() - findings.len(),
    })
}
