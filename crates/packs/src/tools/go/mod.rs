//! The go command. It is open: it follows imports, `//go:embed` and cgo anywhere.

pub(super) mod linters;
mod module;
mod parse;
mod parse_test;
pub(super) mod usage;

use std::ffi::OsString;

use checkride_findings::Stage;
use checkride_findings::baseline::Keying;
use checkride_model::{Action, Command, OwnPasses, RelPath, is_older_than};

use crate::adapter::{Adapter, Executable, Home, MissingStep, Run, Signal};
use crate::ck::Restore;
use crate::ck::{Form, Line};
use crate::command_line::Call;
use crate::footprint::{Footprint, Outside, user_caches, user_config};
use crate::repo_info::RepoInfo;
use crate::resolve::Draft;
use crate::{pins, stale};

pub(crate) const BUILD: Adapter = Adapter {
    name: "go-build",
    slot: "types",
    description: "Type checking (go build)",
    detect: MARKER,
    run: Run::Command("go build -o /dev/null -json {go-packages}"),
    output_file: Some("types.jsonl"),
    findings_exit: &[1],
    suit_release: Some(build_in_text),
    parse: Some(parse::parse_build),
    ck: Some(&CK_BUILD),
    usage: &usage::BUILD,
    shows_breakage: true,
    warms_cache: true,
    footprint: FOOTPRINT,
    ..LOADER
};

const FOOTPRINT: Footprint = Footprint {
    state: &[
        user_caches(&["go-build"]),
        user_config(&["go/telemetry"]),
        Outside::MovedBy("GOCACHE"),
    ],
    downloads: &[Outside::Below("GOPATH", "go", &["pkg"]), Outside::MovedBy("GOMODCACHE")],
    ..Footprint::NONE
};

pub(crate) const VET: Adapter = Adapter {
    name: "go-vet",
    slot: "lint",
    description: "Linting (go vet)",
    detect: super::NO_SIGNAL,
    run: Run::Command("go vet {go-packages}"),
    findings_exit: &[1],
    parse: Some(parse::parse_vet),
    keying: Some(&Keying { first_whole: Stage::Types, aliases: &["go"], ..Keying::PLAIN }),
    ck: Some(&CK_VET),
    usage: &usage::VET,
    ..LOADER
};

pub(crate) const TEST: Adapter = Adapter {
    name: "go-test",
    slot: "test",
    description: "Tests (go test)",
    detect: MARKER,
    run: Run::Command("go test -json {go-packages}"),
    output_file: Some("test.jsonl"),
    refine: Some(test),
    findings_exit: &[1],
    is_repeatable: false,
    parse: Some(parse_test::parse),
    ck: Some(&CK_TEST),
    usage: &usage::TEST,
    ..LOADER
};

pub(crate) const EXECUTABLE: Executable =
    Executable { name: "go", mise: GO, install: "follow https://go.dev/doc/install" };

pub(super) const GO: &[&str] = &["go", "core:go"];

pub(super) const MARKER: &[Signal] = &[Signal::Files(&["go.mod", "go.work"])];

pub(super) const SOURCES: &[&str] = &["**/*.go"];

/// What every tool shares that loads packages through the go command.
pub(super) const LOADER: Adapter = Adapter {
    crash_markers: &["panic: ", "signal: ", "no space left on device"],
    missing_step: Some(MissingStep {
        signs: &["module lookup disabled by GOPROXY=off"],
        advice: "a module is not downloaded. To download it, run: go mod download",
    }),
    refine: Some(without_git_stamp),
    walks: SOURCES,
    home: &[Home::Config("go/env"), Home::Under("GOENV", "")],
    ..Adapter::PLAIN
};

const CK_BUILD: Form = Form {
    recognise: |call| call.is("go", "build").then_some(Some(1)),
    declines: "-json -n -x -C -fix -diff",
    ..Form::PLAIN
};

const CK_VET: Form = Form {
    recognise: |call| call.is("go", "vet").then_some(Some(1)),
    declines: "-json -n -x -C -fix -diff",
    ..Form::PLAIN
};

const CK_TEST: Form = Form {
    recognise: |call| call.is("go", "test").then_some(Some(1)),
    declines: "-json -n -x -C -c -list -bench -fuzz",
    flags: |_| &["-json"],
    restore: restore_test_output,
    ..Form::PLAIN
};

/// Go keeps a pass only with a log of what the test read, and under `-exec` asks for none. Ours is
/// empty, since the trace has all that. Unsetting a variable that nobody has is a salt that no test sees.
const PASSES: OwnPasses = OwnPasses {
    off: "-count=1",
    runner: "-exec=env",
    on: r##"-exec=/bin/sh -c 'echo "# test log" >"${0%/*}/testlog.txt"; exec env{rest} -u SHLVL -u _ -u CHECKRIDE_{salt} "$0" "$@"'"##,
    test_ending: ".test",
};

/// To stamp a main package, go runs `git status` and notes the commit in its module cache. No
/// verdict depends on that, but each commit and each fresh clone would rerun the check.
pub(super) fn without_git_stamp(draft: &mut Draft<'_>) -> Result<(), Action> {
    // Should the user's flags ask for the stamp, git must still not rewrite the index.
    draft.set_env("GIT_OPTIONAL_LOCKS", "0");
    if draft.entry.command.is_none() {
        stale::put_first_in_goflags(draft, "-buildvcs=false");
    }
    Ok(())
}

/// `go build -json` came with 1.24. A shim hides its release, which is then at least the module's.
fn build_in_text(info: &RepoInfo<'_>, root: &RelPath, command: &mut Command) {
    let release = command.toolchain_version.clone().or_else(|| pins::oldest_go(info, root));
    if release.is_some_and(|it| is_older_than(&it, [1, 24]) == Some(true)) {
        command.argv.retain(|word| word != "-json");
    }
}

/// Go replays a passed test although a file that it read outside its module has changed.
fn test(draft: &mut Draft<'_>) -> Result<(), Action> {
    let counts = |word: &String| word.trim_start_matches('-').split('=').next() == Some("count");
    let runs_tests = matches!(&draft.words[..], [_, verb, ..] if verb == "test");
    if runs_tests && draft.entry.command.is_none() && !draft.words.iter().any(counts) {
        // `-C` must come first.
        let at = match draft.words.get(2) {
            Some(flag) if flag.starts_with("-C=") => 3,
            Some(flag) if flag == "-C" => draft.words.len().min(4),
            _ => 2,
        };
        draft.words.insert(at, PASSES.off.to_owned());
        draft.command.own_passes = Some(&PASSES);
    }
    if draft.entry.command.is_none() {
        keep_variables_from_tests(draft);
    }
    Ok(())
}

/// Ours are meant for the go command, which has no flag for them. A test may run go itself.
fn keep_variables_from_tests(draft: &mut Draft<'_>) {
    let env = draft.info.cx.env;
    let has_own_runner = draft.words.iter().any(|word| word.starts_with("-exec"))
        || ["GOOS", "GOARCH"].iter().any(|name| env.get(name).is_some())
        || stale::go_setting(draft, "GOFLAGS")
            .is_some_and(|it| it.to_string_lossy().contains("-exec"));
    let may_unset = draft.as_shipped && !has_own_runner;
    draft.command.own_passes.take_if(|_| !may_unset);
    // The user's own value may hold a password, so it cannot go back in through an argument.
    let is_theirs = |name: &OsString| env.0.contains_key(name);
    draft.command.env.retain(|(name, _)| may_unset && !is_theirs(name));
    let unset = draft.command.env.iter().map(|(name, _)| format!(" -u {}", name.display()));
    let runner = format!("{}{}", PASSES.runner, String::from_iter(unset));
    if !draft.command.env.is_empty() {
        // Before the packages, which the repo's own arguments may follow.
        let after_ours = draft.words.iter().position(|word| word == "-json").map_or(2, |at| at + 1);
        draft.words.insert(after_ours, runner);
    }
}

fn restore_test_output(call: &Call) -> Restore {
    let is_verbose = call.has("-v");
    Box::new(move |line, is_stdout| match parse_test::line_as_text(line).filter(|_| is_stdout) {
        Some((_, true)) if !is_verbose => Line::Dropped,
        Some((text, _)) => Line::Stdout(text),
        None => Line::Kept,
    })
}
