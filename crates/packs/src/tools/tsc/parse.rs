//! `tsc` without `--pretty`: `file(line,column): error TSn: message`, then indented detail.

use checkride_findings::{
    Context, Extent, Failure, Kind, Observation, Output, Stage, captured, pattern,
};
use checkride_model::Finding;

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let diagnostic = pattern!(
        r"^(?:(?<file>\S.*?)\((?<line>\d+),(?<column>\d+)\): )?(?<level>error|warning|message) (?<rule>TS(?<code>\d+)): (?<message>.*)$"
    );
    let crash = pattern!(r"^(panic: |fatal error: |FATAL ERROR|Killed|Node\.js v\d|\w*Error: )");
    let mut failures: Vec<Failure> = Vec::new();
    let mut crashed = output.stderr().any(|line| crash.is_match(&line));
    for line in output.stdout() {
        if let Some(found) = diagnostic.captures(&line) {
            let finding = captured(&found, cx);
            let stage = stage(&finding, found["code"].parse().ok()?);
            failures
                .push(Failure { detail: line.clone(), ..Failure::diagnostic(finding, "", stage) });
        } else if let Some(last) = failures.last_mut().filter(|_| line.starts_with("  ")) {
            last.detail += &format!("\n{line}");
            last.reason += &line;
        } else if pattern!(r" - error TS\d+: ").is_match(&line) {
            return None;
        } else {
            crashed |= crash.is_match(&line);
        }
    }
    // A second pass, or a second project with the same file, repeats them.
    let mut said = std::collections::HashSet::new();
    failures.retain(|failure| said.insert(failure.detail.clone()));
    let stops = |failure: &Failure| {
        matches!(failure.kind, Kind::Diagnostic { stage: Stage::Syntax, .. })
            || cx.has_flag("--stopBuildOnErrors")
    };
    let complete = !crashed && !failures.iter().any(stops);
    let mut seen = Observation { explained: !crashed, ..Observation::of(failures, complete) };
    // A script may run tsc several times, and stop at the first that fails.
    if cx.is_wrapped(&["tsc", "tsgo", "vue-tsc"]) && !seen.failures.is_empty() {
        seen.coverage.rest = Extent::Part;
    }
    Some(seen)
}

pub fn stage(finding: &Finding, code: u32) -> Stage {
    match code {
        _ if finding.file.is_empty() || finding.file.ends_with(".json") => Stage::Syntax,
        // A referenced project that was not built.
        6305 => Stage::Syntax,
        _ if is_syntax(code) => Stage::Syntax,
        2304 | 2305 | 2307 | 2552 => Stage::Names,
        // Declarations are emitted only for a project without errors.
        4000..=4094 => Stage::Lints,
        _ => Stage::Types,
    }
}

/// Whether the parser reports this code, after which tsc checks no types.
#[rustfmt::skip]
fn is_syntax(code: u32) -> bool {
    matches!(code,
        1002 | 1003 | 1005 | 1007 | 1010..=1012 | 1034 | 1068 | 1069 | 1084 | 1109 | 1110 | 1121
        | 1124..=1132 | 1134..=1140 | 1142 | 1144..=1146 | 1160 | 1161 | 1177..=1181 | 1185 | 1198
        | 1199 | 1206 | 1209 | 1223 | 1228 | 1260 | 1327 | 1328 | 1351..=1353 | 1357 | 1359 | 1381
        | 1382 | 1385..=1390 | 1433..=1443 | 1453 | 1472 | 1477 | 1478 | 1486..=1490 | 2427 | 2457
        | 2657 | 2754 | 2809 | 2819 | 2880 | 6188 | 6189 | 8002..=8006 | 8008..=8013 | 8016 | 8017
        | 8033 | 8034 | 8037..=8039 | 17002 | 17006..=17008 | 17014 | 17015 | 17021 | 18009 | 18016
        | 18026 | 18029 | 18030)
}
