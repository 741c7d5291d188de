//! `go test -json`: the compiler's text, then an event for each step of each test.

use std::collections::BTreeMap;
use std::path::PathBuf;

use checkride_findings::regex::Captures;
use checkride_findings::{
    Context, Extent, Failure, Observation, Output, Status, captured, pattern, push_line,
};
use checkride_model::Finding;

use super::module::{Module, declared_tests};
use super::parse::{Compiler, Event};

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let mut compiler = Compiler::default();
    let mut packages: BTreeMap<String, Package> = BTreeMap::new();
    for event in output.stdout().filter_map(|line| Event::read(&line)) {
        compiler.read_event(&event, cx);
        if !event.package.is_empty() {
            packages.entry(event.package.clone()).or_default().read(event);
        }
    }
    output.stderr().for_each(|line| compiler.read(&line, cx));
    let mut seen = compiler.finish()?;
    let compiled = seen.failures.is_empty();
    let module = Module::find(cx);
    for (name, package) in &packages {
        package.add_to(&mut seen, name, module.as_ref().and_then(|m| m.dir_of(name)), cx);
    }
    if compiled {
        // An error may have been in a package that has no tests, or is not among those tested.
        seen.coverage.rest = Extent::Whole;
    }
    (!packages.is_empty() || !seen.failures.is_empty()).then_some(seen)
}

/// The text in one of go's JSON lines, and whether go prints it only under `-v`.
pub fn line_as_text(line: &str) -> Option<(String, bool)> {
    let Event { output, .. } = Event::read(line)?;
    let verbose = pattern!(r"^(=== [A-Z]+ |\s*--- (PASS|SKIP): |PASS\n)").is_match(&output);
    Some((output, verbose))
}

#[derive(Default)]
struct Package {
    /// Each test's status and output. Subtests sort right after their parent.
    tests: BTreeMap<Vec<String>, (Status, String)>,
    result: Option<Event>,
    /// Whether the test binary printed its last word, which a panic or an exit prevents.
    signed_off: bool,
}

impl Package {
    fn read(&mut self, event: Event) {
        if event.test.is_empty() {
            self.signed_off |= matches!(event.output.as_str(), "PASS\n" | "FAIL\n");
            if matches!(event.action.as_str(), "pass" | "fail" | "skip") {
                self.result = Some(event);
            }
            return;
        }
        let path = event.test.split('/').map(str::to_owned).collect();
        let (status, text) = self.tests.entry(path).or_insert((Status::NotRun, String::new()));
        match event.action.as_str() {
            // Under `-count`, one failure is enough.
            "pass" if *status != Status::Failed => *status = Status::Passed,
            "skip" if *status != Status::Failed => *status = Status::Skipped,
            "fail" => *status = Status::Failed,
            "output" if !pattern!(r"^(=== [A-Z]+ |\s*--- [A-Z]+: )").is_match(&event.output) => {
                push_line(text, event.output.trim_end());
            }
            _ => {}
        }
    }

    fn add_to(&self, seen: &mut Observation, name: &str, dir: Option<PathBuf>, cx: &Context<'_>) {
        let Some(result) = &self.result else {
            (seen.complete, seen.explained) = (false, false);
            return;
        };
        let unit = format!("{name} tests");
        let before = seen.failures.len();
        let mut tests = self.tests.iter().peekable();
        while let Some((path, (status, text))) = tests.next() {
            let test = path.join("/");
            // A parent fails with its subtest, which is one failure unless it has a cause too.
            let is_parent = tests.peek().is_some_and(|(next, _)| next.starts_with(path));
            let by_proxy = *status == Status::Failed && is_parent && text.is_empty() && {
                let mut below = tests.clone().take_while(|(next, _)| next.starts_with(path));
                below.any(|(_, (status, _))| *status == Status::Failed)
            };
            seen.coverage.record(&unit, &test, if by_proxy { Status::NotRun } else { *status });
            if *status == Status::Failed && !by_proxy {
                seen.failures.push(failure(&unit, &test, text, dir.as_ref(), cx));
            }
        }
        let built = result.failed_build.is_empty();
        if built {
            for compiled in [name.to_owned(), format!("{name}_test")] {
                seen.coverage.units.insert(compiled, Extent::Whole);
            }
            seen.explained &= result.action != "fail" || seen.failures.len() > before;
        }
        let ended = built && (self.signed_off || result.action == "skip");
        seen.complete &= ended;
        seen.explained &= ended || !built || self.has_panicked_test();
        let whole = ended && !cx.has_flag("-failfast") && dir.is_some_and(|dir| self.ran_all(dir));
        seen.coverage.units.insert(unit, Extent::whole_if(whole));
    }

    /// Whether go blames the early end on a test. It blames none for an exit, a timeout or a
    /// panic in another goroutine.
    fn has_panicked_test(&self) -> bool {
        self.tests
            .values()
            .any(|(status, text)| *status == Status::Failed && text.contains(" [recovered"))
    }

    /// Whether each test in the package's sources has a result. go does not say what it left out.
    fn ran_all(&self, dir: PathBuf) -> bool {
        let has_result = |test| self.tests.contains_key(&[test][..]);
        declared_tests(&dir).is_ok_and(|tests| tests.into_iter().all(has_result))
    }
}

fn failure(unit: &str, name: &str, text: &str, dir: Option<&PathBuf>, cx: &Context<'_>) -> Failure {
    let logged = pattern!(r"(?m)^ +(?<name>[^\s:]+\.go):(?<line>\d+): ");
    let at = logged.captures(text).map(|found| {
        // A test's log gives the file's name alone.
        let path = dir.map(|dir| cx.file(&dir.join(&found["name"]).to_string_lossy()));
        Finding { file: path.unwrap_or_else(|| found["name"].to_owned()), ..captured(&found, cx) }
    });
    let said = pattern!(r"(?m)^goroutine \d+ ").split(text).next().unwrap_or(text);
    // The race detector's report starts with a rule.
    let said = said.trim_start_matches("==================\n");
    // An example's starts with a line that says nothing alone.
    let said = &pattern!(r"^got:\n(?s:(.*))\nwant( \(unordered\))?:\n((?s).*)")
        .replace(said, |it: &Captures<'_>| {
            format!("got {:?}, want {:?}", &it[1], it[3].trim_end())
        });
    Failure::test(unit, name, at.unwrap_or_default(), logged.replace_all(said, "").trim(), text)
}
