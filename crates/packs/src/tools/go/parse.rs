//! The Go compiler's and `go vet`'s text, bare on stderr or wrapped in `-json` events.

use checkride_findings::{Context, Extent, Failure, Observation, Output, Stage, captured, pattern};
use checkride_model::Finding;
use serde::Deserialize;

use super::module::Module;

pub fn parse_build(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let mut compiler = Compiler::default();
    for event in output.stdout().filter_map(|line| Event::read(&line)) {
        compiler.read_event(&event, cx);
    }
    output.stderr().for_each(|line| compiler.read(&line, cx));
    let mut seen = compiler.finish()?;
    if seen.failures.is_empty() {
        seen.coverage.rest = Extent::Whole;
        return Some(seen);
    }
    // A silent package compiled, unless it was waiting for one that failed.
    let mut failed: Vec<String> =
        seen.failures.iter().map(|failure| failure.unit.clone()).collect();
    failed.dedup();
    let compiled = Module::find(cx).and_then(|module| module.independent_of(failed));
    for package in compiled.into_iter().flatten() {
        seen.coverage.units.entry(package).or_insert(Extent::Whole);
    }
    Some(seen)
}

/// vet does not name the packages that it passed, so they all form one unit.
pub fn parse_vet(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let unloadable = pattern!(
        r"^(expected |missing |illegal |invalid import|no required module|package \S+ is not in)|not terminated$"
    );
    let mut compiler = Compiler::default();
    output.stderr().for_each(|line| compiler.read(&line, cx));
    let Observation { failures, explained, .. } = compiler.finish()?;
    let compiled = !output.stderr().any(|line| line.starts_with("# ") || line.starts_with("vet: "))
        && !failures.iter().any(|failure| unloadable.is_match(&failure.finding.message));
    let failures = failures.into_iter().map(|Failure { finding, detail, .. }| Failure {
        detail,
        ..Failure::diagnostic(finding, "", Stage::Types)
    });
    Some(Observation { explained, ..Observation::of(failures, explained && compiled) })
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Event {
    pub action: String,
    pub package: String,
    pub test: String,
    pub output: String,
    pub failed_build: String,
}

impl Event {
    pub fn read(line: &str) -> Option<Self> {
        serde_json::from_str::<Self>(line).ok().filter(|event| !event.action.is_empty())
    }
}

#[derive(Default)]
pub(super) struct Compiler {
    seen: Observation,
    /// From the last `# package` line. Errors in loading packages come before any.
    package: String,
    /// Whether the lines come from the vet that `go test` runs.
    vetting: bool,
    stray: bool,
    truncated: bool,
}

impl Compiler {
    pub fn read_event(&mut self, event: &Event, cx: &Context<'_>) {
        if event.action == "build-output" {
            event.output.lines().for_each(|line| self.read(line, cx));
        }
    }

    pub fn read(&mut self, line: &str, cx: &Context<'_>) {
        let diagnostic = pattern!(
            r"^(?:vet: )?(?:\./)?(?<file>\S.*?\.(?:go|s|c|h)):(?<line>\d+)(?::(?<column>\d+))?: (?<message>.+)$"
        );
        if let Some(header) = line.strip_prefix("# ") {
            self.vetting = header.starts_with('[');
            if !self.vetting {
                self.package = header.split(' ').next().unwrap_or(header).to_owned();
                self.seen.coverage.units.entry(self.package.clone()).or_insert(Extent::Whole);
            }
        } else if let Some(found) = diagnostic.captures(line) {
            self.add(captured(&found, cx), line);
        } else if let Some(last) = self.seen.failures.last_mut().filter(|_| line.starts_with('\t'))
        {
            last.detail += &format!("\n{line}");
            last.reason += line;
        } else {
            // `-v` names each package as it is compiled.
            let progress = pattern!(r"^([\w./~+-]*$|go: (downloading|finding|warning))");
            self.stray |= !progress.is_match(line);
        }
    }

    fn add(&mut self, finding: Finding, line: &str) {
        let message = finding.message.as_str();
        if message == "too many errors" {
            self.truncated = true;
            self.seen.coverage.units.insert(self.package.clone(), Extent::Part);
            return;
        }
        let stage = match message {
            _ if self.vetting || message.contains(" and not used") => Stage::Lints,
            _ if self.package.is_empty() || message.starts_with("syntax error") => Stage::Syntax,
            _ if message.starts_with("undefined: ") => Stage::Names,
            _ => Stage::Types,
        };
        let failure = Failure::diagnostic(finding, &self.package, stage);
        self.seen.failures.push(Failure { detail: line.to_owned(), ..failure });
    }

    /// `None` if all that it read was text of another shape.
    pub fn finish(mut self) -> Option<Observation> {
        let failures = &mut self.seen.failures;
        // A package is compiled again for its tests.
        failures.sort_by(|a, b| a.position().cmp(&b.position()));
        failures.dedup_by(|a, b| a.finding == b.finding);
        let loaded = failures.iter().all(|failure| !failure.unit.is_empty());
        self.seen.coverage.units.insert(String::new(), Extent::whole_if(loaded));
        self.seen.explained = !self.stray;
        self.seen.complete = loaded && !self.stray && !self.truncated;
        (!self.stray || !self.seen.failures.is_empty()).then_some(self.seen)
    }
}
