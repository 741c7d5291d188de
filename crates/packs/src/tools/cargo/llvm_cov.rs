//! `cargo llvm-cov`, as the run of tests that it measures.

use super::usage::TARGETS;
use crate::command_line::Call;
use crate::flags;

pub(crate) const THRESHOLDS: &str = "--fail-under-*= --fail-uncovered-*=";

/// The flags that it does not pass on to cargo, besides its thresholds.
const OWN: &str = "--json --lcov --cobertura --codecov --text --html --open --summary-only \
    --output-path= --output-dir= --failure-mode= --ignore-filename-regex= --hide-instantiations \
    --show-instantiations --no-cfg-coverage --no-cfg-coverage-nightly --no-report --no-clean \
    --no-rustc-wrapper --show-missing-lines --include-build-script --dep-coverage= \
    --skip-functions --branch --mcdc --doctests --exclude-from-report= --coverage-target-only \
    --coverage-host-only --remap-path-prefix --include-ffi --disable-default-ignore-filename-regex \
    --no-default-ignore-filename-regex";

/// cargo's flags that may come before the subcommand, and take a value.
const OPTIONS: &str = "-p --package -F --features --exclude --exclude-from-test --profile --target \
    --manifest-path --bin --example --test --bench -j --jobs --color";

pub(super) fn normalise(call: &mut Call) {
    if !call.is("cargo", "llvm-cov") || call.has("--ignore-run-fail") {
        return;
    }
    let end = call.args.iter().position(|word| word == "--").unwrap_or(call.args.len());
    let mut ours = flags::without(&flags::without(&call.args[1..end], OWN), THRESHOLDS);
    let is_a_value = |at: usize| at > 0 && OPTIONS.split_whitespace().any(|it| it == ours[at - 1]);
    let verb = (0..ours.len()).find(|&at| !ours[at].starts_with('-') && !is_a_value(at));
    let start = match verb.map(|at| (at, ours[at].as_str())) {
        Some((_, "run" | "report" | "show-env" | "clean" | "nextest-archive")) => return,
        Some((at, "nextest")) => {
            ours.remove(at);
            vec!["nextest", "run"]
        }
        other => {
            if let Some((at, "test")) = other {
                ours.remove(at);
            }
            let chooses = call.has("--doctests") || !flags::only(&ours, TARGETS).is_empty();
            if chooses { vec!["test"] } else { vec!["test", "--tests"] }
        }
    };
    let ours = ours.into_iter().map(|word| word.replace("--exclude-from-test", "--exclude"));
    call.args.splice(..end, start.into_iter().map(str::to_owned).chain(ours));
}
