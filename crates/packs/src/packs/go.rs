//! Go. All but gofmt are open: the go command follows imports, `//go:embed` and cgo anywhere.

use std::ffi::OsString;

use checkride_model::{Action, Reach, Verdict};

use super::{Spec, Tool};
use crate::adapter::{Adapter, Closed, Home, MissingStep, Run, Signal};
use crate::pins::Source;
use crate::resolve::Draft;
use crate::stale;

pub(super) static PACK: Spec = Spec {
    markers: &["go.mod", "go.work"],
    pinned_by: &["go.mod", "go.sum", "go.work", "go.work.sum", "vendor", ".go-version"],
    env: &[("GOTOOLCHAIN", "local")],
    offline: &[("GOPROXY", "off")],
    chain: &[Source::GoModTool, Source::Mise, Source::Path],
    toolchain: &["go", "gofmt"],
    tools: TOOLS,
    adapters: ADAPTERS,
};

const MARKER: &[Signal] = &[Signal::Files(&["go.mod", "go.work"])];
const SOURCES: &[&str] = &["**/*.go"];
const GOLANGCI_CONFIGS: &[&str] =
    &[".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"];

/// What every tool shares that loads packages through the go command.
const LOADER: Adapter = Adapter {
    mishaps: &["panic: ", "signal: ", "no space left on device"],
    missing_step: Some(MissingStep {
        signs: &["module lookup disabled by GOPROXY=off"],
        advice: "a module is not downloaded. To download it, run: go mod download",
    }),
    walks: SOURCES,
    home: &[Home::Config("go/env"), Home::Under("GOENV", "")],
    ..Adapter::PLAIN
};

const ADAPTERS: &[Adapter] = &[
    Adapter {
        name: "go-build",
        slot: "types",
        description: "Type checking (go build)",
        detect: MARKER,
        run: Run::Command("go build -o /dev/null -json {go-packages}"),
        output_file: Some("types.jsonl"),
        findings_exit: &[1],
        refine: Some(build),
        ..LOADER
    },
    Adapter {
        name: "gofmt",
        slot: "format",
        description: "Formatting (gofmt)",
        detect: MARKER,
        run: Run::Command("gofmt -l ."),
        fix: Some(Run::Command("gofmt -w .")),
        verdict: Verdict::Silence,
        findings_exit: &[0],
        closed: Some(Closed { kinds: SOURCES, reach: Reach::Root, env: &[] }),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "golangci-lint",
        slot: "lint",
        description: "Linting (golangci-lint)",
        detect: &[Signal::Files(GOLANGCI_CONFIGS)],
        run: Run::Tool(
            "golangci-lint run --fix=false --output.json.path=stdout --show-stats=false \
             --max-issues-per-linter=0 --max-same-issues=0 --uniq-by-line=false \
             --allow-serial-runners {go-packages}",
        ),
        fix: Some(Run::Tool("golangci-lint run --fix --allow-serial-runners {go-packages}")),
        output_file: Some("lint.json"),
        findings_exit: &[1],
        configs: GOLANGCI_CONFIGS,
        home: &[
            Home::Config("go/env"),
            Home::Under("GOENV", ""),
            Home::File(".golangci.yml"),
            Home::File(".golangci.yaml"),
            Home::File(".golangci.toml"),
            Home::File(".golangci.json"),
        ],
        refine: Some(golangci_lint),
        ..LOADER
    },
    Adapter {
        name: "staticcheck",
        slot: "lint",
        description: "Linting (staticcheck)",
        detect: &[Signal::Pin],
        run: Run::Tool("staticcheck -f json {go-packages}"),
        output_file: Some("lint.jsonl"),
        findings_exit: &[1],
        configs: &["staticcheck.conf"],
        ..LOADER
    },
    Adapter {
        name: "deadcode",
        slot: "dead",
        description: "Unreachable functions (deadcode)",
        detect: &[Signal::Pin],
        run: Run::Tool("deadcode -test {go-packages}"),
        verdict: Verdict::Silence,
        findings_exit: &[0],
        ..LOADER
    },
    Adapter {
        name: "go-test",
        slot: "test",
        description: "Tests (go test)",
        detect: MARKER,
        run: Run::Command("go test -json {go-packages}"),
        output_file: Some("test.jsonl"),
        refine: Some(test),
        ..LOADER
    },
    Adapter {
        name: "govulncheck",
        slot: "security",
        description: "Known vulnerabilities (govulncheck)",
        detect: &[Signal::Pin],
        run: Run::Tool("govulncheck {go-packages}"),
        network: true,
        ..LOADER
    },
];

const GO: &[&str] = &["go", "core:go"];

const TOOLS: &[Tool] = &[
    Tool { name: "go", mise: GO, install: "follow https://go.dev/doc/install" },
    Tool { name: "gofmt", mise: GO, install: "follow https://go.dev/doc/install" },
    Tool {
        name: "golangci-lint",
        mise: &["golangci-lint", "aqua:golangci/golangci-lint"],
        install: "run: mise use golangci-lint",
    },
    Tool {
        name: "staticcheck",
        mise: &[
            "staticcheck",
            "aqua:dominikh/go-tools/staticcheck",
            "go:honnef.co/go/tools/cmd/staticcheck",
        ],
        install: "run: go get -tool honnef.co/go/tools/cmd/staticcheck",
    },
    Tool {
        name: "deadcode",
        mise: &["go:golang.org/x/tools/cmd/deadcode", "deadcode"],
        install: "run: go get -tool golang.org/x/tools/cmd/deadcode",
    },
    Tool {
        name: "govulncheck",
        mise: &["go:golang.org/x/vuln/cmd/govulncheck", "govulncheck"],
        install: "run: go get -tool golang.org/x/vuln/cmd/govulncheck",
    },
];

/// To stamp a main package, go runs `git status`, which would lock and rewrite the index.
fn build(draft: &mut Draft<'_>) -> Result<(), Action> {
    draft.set_env("GIT_OPTIONAL_LOCKS", "0");
    Ok(())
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
        draft.words.insert(at, "-count=1".to_owned());
    }
    if draft.entry.command.is_none() {
        keep_variables_from_tests(draft);
    }
    Ok(())
}

/// Ours are meant for the go command, which has no flag for them. A test may run go itself.
fn keep_variables_from_tests(draft: &mut Draft<'_>) {
    let env = draft.survey.cx.env;
    let has_own_runner = ["GOOS", "GOARCH"].iter().any(|name| env.get(name).is_some())
        || stale::go_flags(draft, None).is_some_and(|it| it.to_string_lossy().contains("-exec"));
    let may_unset = draft.as_shipped && !has_own_runner;
    // The user's own value may hold a password, so it cannot go back in through an argument.
    let is_theirs = |name: &OsString| env.0.contains_key(name);
    draft.command.env.retain(|(name, _)| may_unset && !is_theirs(name));
    let unset = draft.command.env.iter().map(|(name, _)| format!(" -u {}", name.display()));
    let runner = format!("-exec=env{}", String::from_iter(unset));
    if !draft.command.env.is_empty() {
        draft.words.insert(draft.words.len() - 1, runner);
    }
}

fn golangci_lint(draft: &mut Draft<'_>) -> Result<(), Action> {
    let cx = draft.survey.cx;
    let root = cx.absolute(draft.root);
    // A second run would only wait for the first, with its timeout running.
    draft.command.lock = Some("golangci-lint".to_owned());

    // Its cache holds paths but is keyed without them, so each directory gets one of its own.
    let default = || Some(cx.env.dir_or_home("XDG_CACHE_HOME", ".cache")?.join("golangci-lint"));
    let shared = cx.env.path("GOLANGCI_LINT_CACHE").or_else(default);
    let mut own = shared.unwrap_or_else(|| cx.out.to_owned()).join("checkouts").into_os_string();
    own.push(&root);
    draft.set_env("GOLANGCI_LINT_CACHE", own);

    let dirs = root.ancestors().map(ToOwned::to_owned).chain(cx.env.path("HOME"));
    let mut places = dirs.flat_map(|dir| GOLANGCI_CONFIGS.iter().map(move |name| dir.join(name)));
    let config = places.find(|path| cx.is_file(path));
    let text = config.as_ref().and_then(|path| cx.text(path).ok()).unwrap_or_default();
    // It gives paths from its config's directory, unless that config chooses another.
    let is_elsewhere = config.is_some_and(|path| path.parent() != Some(&root));
    if draft.as_shipped && (is_elsewhere || text.contains("relative-path-mode")) {
        draft.words.insert(draft.words.len() - 1, "--path-mode=abs".to_owned());
    }
    let is_flag = |word: &String| word == "-n" || word.starts_with("--new");
    if draft.words.iter().any(is_flag) || keeps_to_new_issues(&text) {
        let reason = "it reports only the issues that are new in git";
        draft.inputs.never_cached = Some(reason.to_owned());
    }
    Ok(())
}

/// Whether a config, in any of its formats, sets `new`, `new-from-rev` or `new-from-merge-base`.
fn keeps_to_new_issues(config: &str) -> bool {
    let settings = config.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = settings.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '-'));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.iter().any(|word| word.starts_with("new-from-"))
        || words.windows(2).any(|pair| pair == ["new", "true"])
}
