//! What cargo says while it builds: rustc's diagnostics, as JSON lines or as text.

use std::collections::{BTreeSet, HashMap};

use checkride_findings::{
    Context, Extent, Failure, Kind, Observation, Output, Stage, captured, pattern, push_line,
    uncoloured,
};
use checkride_model::Finding;
use serde::Deserialize;

/// A diagnostic inside a macro is placed at the call.
pub fn parse_check(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    Some(read_json(output, cx, Span::call_site)?.seen)
}

/// A diagnostic inside a macro stays at its primary span, which baseline keys are made from.
pub fn parse_clippy(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    Some(read_json(output, cx, |span| span)?.seen)
}

/// What cargo would have printed in place of one of its JSON lines. `None` for any other line.
pub fn line_as_text(line: &str) -> Option<String> {
    let Event { message, .. } = serde_json::from_str(line).ok()?;
    Some(message.and_then(|message| message.rendered).unwrap_or_default())
}

/// The build that precedes a run of tests.
pub(crate) struct Build {
    pub seen: Observation,
    /// The package of each test binary, by the binary's file name.
    pub packages: HashMap<String, String>,
}

pub(crate) fn read_build(output: &Output<'_>, cx: &Context<'_>) -> Build {
    let text = || Build { seen: read_text(output, cx), packages: HashMap::new() };
    read_json(output, cx, Span::call_site).unwrap_or_else(text)
}

#[derive(Deserialize)]
struct Event {
    reason: Reason,
    #[serde(default)]
    package_id: String,
    target: Option<Target>,
    profile: Option<Profile>,
    executable: Option<String>,
    message: Option<Diagnostic>,
    #[serde(default)]
    success: bool,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Reason {
    CompilerMessage,
    CompilerArtifact,
    BuildScriptExecuted,
    BuildFinished,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
    name: String,
}

#[derive(Deserialize)]
struct Profile {
    test: bool,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    code: Option<Code>,
    spans: Vec<Span>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: u32,
    column_start: u32,
    is_primary: bool,
    label: Option<String>,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

impl Span {
    fn call_site(&self) -> &Self {
        self.expansion.as_ref().map_or(self, |expansion| expansion.span.call_site())
    }
}

fn read_json(output: &Output<'_>, cx: &Context<'_>, site: fn(&Span) -> &Span) -> Option<Build> {
    let (mut failures, mut packages) = (Vec::new(), HashMap::new());
    let mut builds = Builds::default();
    let (mut success, mut stray, mut unread, mut any) = (None, false, false, false);
    for line in output.stdout() {
        let Ok(event) = serde_json::from_str::<Event>(&line) else {
            stray = true;
            unread |= line.contains("\"compiler-message\"");
            continue;
        };
        any = true;
        if event.reason == Reason::BuildFinished {
            success = Some(event.success);
            break;
        }
        let Some(target) = &event.target else { continue };
        let package = package_name(&event.package_id);
        let unit = format!("{package} {}", target.description());
        if let Some(name) = event.executable.as_ref().and_then(|path| path.rsplit('/').next()) {
            packages.insert(name.to_owned(), package.to_owned());
        }
        match (event.message, event.profile) {
            (Some(message), _) => failures.extend(message.into_failure(unit, cx, site)),
            (None, profile) => builds.ended(unit, profile.is_some_and(|profile| profile.test)),
        }
    }
    let mut explained = success.is_some() && !stray;
    if success == Some(false) {
        explained &= builds.read_failed(output);
    }
    let mut seen = Observation::of(builds.merge_repeats(failures), success.is_some() && !unread);
    seen.explained = explained;
    seen.coverage.rest = if success == Some(true) { Extent::Gone } else { Extent::Part };
    seen.coverage.units.extend(builds.0.into_values().flatten().map(|name| (name, Extent::Whole)));
    any.then_some(Build { seen, packages })
}

/// Reads `path+file:///a/demo#0.1.0` and `path+file:///a/b#demo@0.1.0`.
fn package_name(id: &str) -> &str {
    let (url, fragment) = id.rsplit_once('#').unwrap_or((id, ""));
    match fragment.split_once('@') {
        Some((name, _)) => name,
        None => url.rsplit('/').next().unwrap_or(url),
    }
}

impl Target {
    /// As cargo words it in "could not compile".
    fn description(&self) -> String {
        match self.kind.first().map_or("", String::as_str) {
            kind @ ("bin" | "test" | "bench" | "example") => format!("{kind} \"{}\"", self.name),
            "custom-build" => "build script".to_owned(),
            _ => "lib".to_owned(),
        }
    }
}

impl Diagnostic {
    fn into_failure(
        self,
        unit: String,
        cx: &Context<'_>,
        site: fn(&Span) -> &Span,
    ) -> Option<Failure> {
        let gates = self.level.starts_with("error");
        if !gates && self.level != "warning" {
            return None;
        }
        let primary = self.spans.iter().find(|span| span.is_primary);
        let at = primary.map(site);
        let mut finding = Finding {
            file: at.map(|span| cx.file(&span.file_name)).unwrap_or_default(),
            line: at.map(|span| span.line_start),
            column: at.map(|span| span.column_start),
            rule: self.code.map(|code| code.code).unwrap_or_default(),
            message: self.message,
            severity: Some(self.level),
            gates,
        };
        let stage = stage(&finding);
        // A warning without a code is no lint, and `-D warnings` leaves it a warning.
        finding.gates |= !finding.rule.is_empty() && crate::tools::clippy::lints_gate(cx.argv);
        let mut failure = Failure::diagnostic(finding, unit, stage);
        failure.reason = primary.and_then(|span| span.label.clone()).unwrap_or_default();
        if let Some(rendered) = self.rendered {
            failure.detail = uncoloured(rendered.trim_end()).into_owned();
        }
        Some(failure)
    }
}

fn stage(Finding { rule, message, gates, .. }: &Finding) -> Stage {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| message.starts_with(prefix));
    match rule.strip_prefix('E').and_then(|digits| digits.parse::<u16>().ok()) {
        _ if !gates => Stage::Lints,
        // Unterminated tokens, cycles, and a missing crate or module: rustc stops at these.
        Some(72 | 391 | 463 | 583 | 748 | 758 | 761..=763 | 765 | 766) => Stage::Syntax,
        Some(401..=416 | 422..=435 | 531 | 532 | 573..=576 | 603) => Stage::Names,
        Some(4 | 5 | 133 | 373 | 381..=384 | 499..=521 | 594..=597 | 621 | 713 | 716) => {
            Stage::Borrows
        }
        // Evaluating constants and checking privacy wait for a crate without errors.
        Some(80 | 446 | 451) => Stage::Late,
        Some(_) => Stage::Types,
        None if !rule.is_empty() || starts(&["linking with"]) => Stage::Lints,
        None if starts(&["cannot find"]) => Stage::Names,
        None if starts(&["lifetime may not", "captured variable", "future cannot"]) => {
            Stage::Borrows
        }
        None => Stage::Syntax,
    }
}

/// For each target, the builds of it that ended: its plain one, its test one, or both.
#[derive(Default)]
struct Builds(HashMap<String, BTreeSet<String>>);

impl Builds {
    fn ended(&mut self, unit: String, as_test: bool) {
        let name = if as_test && !is_test_target(&unit) { format!("{unit} test") } else { unit };
        self.ended_as(name);
    }

    fn ended_as(&mut self, name: String) {
        let unit = name.strip_suffix(" test").unwrap_or(&name).to_owned();
        self.0.entry(unit).or_default().insert(name);
    }

    /// Adds the builds that stderr says failed. False if it names any other error.
    fn read_failed(&mut self, output: &Output<'_>) -> bool {
        let mut explained = true;
        for line in output.stderr().filter(|line| line.starts_with("error")) {
            match could_not_compile(&line) {
                Some(name) => self.ended_as(name),
                None => explained &= is_sign_off(&line),
            }
        }
        explained
    }

    /// Keeps one of each diagnostic that several builds report, and notes which builds it needs.
    fn merge_repeats(&self, mut failures: Vec<Failure>) -> Vec<Failure> {
        failures.sort_by(|a, b| a.position().cmp(&b.position()));
        let merge = |repeats: &[Failure]| {
            let mut failure = repeats[0].clone();
            let ended = self.0.get(&failure.unit).into_iter().flatten().cloned();
            let in_both = repeats.get(1).is_some_and(|second| second.unit == failure.unit);
            if let Kind::Diagnostic { builds, .. } = &mut failure.kind {
                *builds = ended.take(if in_both { 1 } else { 2 }).collect();
            }
            failure
        };
        failures.chunk_by(|a, b| a.finding == b.finding).map(merge).collect()
    }
}

fn is_test_target(unit: &str) -> bool {
    matches!(unit.split(' ').nth(1), Some("test" | "bench"))
}

/// The build that cargo's closing line blames on its diagnostics.
fn could_not_compile(line: &str) -> Option<String> {
    let (package, rest) = line.strip_prefix("error: could not compile `")?.split_once("` (")?;
    Some(format!("{package} {}", rest.split_once(") due to ")?.0))
}

/// nextest's line after a failed build, or that of `cargo doc`.
fn is_sign_off(line: &str) -> bool {
    line.starts_with("error: command `") && line.ends_with("exited with code 101")
        || line.starts_with("error: could not document `")
}

/// The diagnostics on stderr of a build without JSON.
fn read_text(output: &Output<'_>, cx: &Context<'_>) -> Observation {
    let opening = pattern!(r"^(error|warning)(?:\[(\w+)\])?: (.+)$");
    let arrow = pattern!(r"^ *--> (?<file>.+):(?<line>\d+):(?<column>\d+)$");
    let built = pattern!(r"^ +(Finished|Running|Doc-tests) |^ Nextest run |^error: \w*test failed");
    let mut blocks: Vec<String> = Vec::new();
    let (mut open, mut blamed) = (false, false);
    for line in output.stderr().take_while(|line| !built.is_match(line)) {
        if opening.is_match(&line) {
            blamed |= could_not_compile(&line).is_some();
            open = could_not_compile(&line).is_none() && !is_sign_off(&line);
            blocks.extend(open.then(String::new));
        }
        open &= !line.is_empty();
        if let Some(block) = blocks.last_mut().filter(|_| open) {
            push_line(block, &line);
        }
    }
    let failure = |block: &String| {
        let mut lines = block.lines();
        let head = opening.captures(lines.next()?)?;
        let at = lines.next().and_then(|line| arrow.captures(line));
        let finding = Finding {
            rule: head.get(2).map_or("", |code| code.as_str()).to_owned(),
            message: head[3].to_owned(),
            severity: Some(head[1].to_owned()),
            gates: &head[1] == "error",
            ..at.map(|found| captured(&found, cx)).unwrap_or_default()
        };
        // A warning with no place is cargo's own chatter.
        (finding.gates || !finding.file.is_empty()).then(|| {
            let stage = stage(&finding);
            Failure { detail: block.clone(), ..Failure::diagnostic(finding, "", stage) }
        })
    };
    let failures = Builds::default().merge_repeats(blocks.iter().filter_map(failure).collect());
    let failed = failures.iter().any(|failure| failure.is_error);
    let mut seen = Observation { complete: !failed, ..Observation::of(failures, false) };
    seen.explained = blamed || !failed;
    seen.coverage.units.insert(String::new(), Extent::whole_if(!failed));
    seen
}
