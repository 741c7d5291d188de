//! golangci-lint.

mod keying;
mod parse;

use std::path::{Path, PathBuf};

use checkride_findings::pattern;
use checkride_model::{
    Action, CacheSetting, Command, Digest, Kept, Precondition, PrivateCache, RelPath, is_older_than,
};

use super::go::{LOADER, without_git_stamp};
use crate::Context;
use crate::adapter::{Adapter, Executable, Home, Run, Signal};
use crate::footprint::{Footprint, Outside, user_caches};
use crate::repo_info::RepoInfo;
use crate::resolve::Draft;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "golangci-lint",
    slot: "lint",
    description: "Linting (golangci-lint)",
    detect: &[Signal::Files(GOLANGCI_CONFIGS)],
    hints: &[Signal::Above(&[Signal::Files(GOLANGCI_CONFIGS)]), Signal::Pin],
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
    refine: Some(refine),
    suit_release: Some(suit_version_1),
    parse: Some(parse::parse),
    keying: Some(&keying::KEYING),
    usage: &USAGE,
    config_words: &["golangci"],
    footprint: FOOTPRINT,
    ..LOADER
};

const FOOTPRINT: Footprint = Footprint {
    state: &[user_caches(&["golangci-lint"]), Outside::MovedBy("GOLANGCI_LINT_CACHE")],
    ..Footprint::NONE
};

const USAGE: Usage = Usage {
    declines: "-h",
    switches: "nv",
    drops: "-v --verbose --color= --out-format= --output.*= --print-* --path-prefix= --path-mode= \
            --allow-parallel-runners",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "golangci-lint",
    mise: &["golangci-lint", "aqua:golangci/golangci-lint"],
    install: "run: mise use golangci-lint",
};

const GOLANGCI_CONFIGS: &[&str] =
    &[".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"];

fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    let cx = draft.info.cx;
    let root = cx.absolute(draft.root);
    // A second run would only wait for the first, with its timeout running.
    draft.command.lock = Some("golangci-lint".to_owned());

    let config = config_of(&cx, &root);
    let text = config.as_ref().and_then(|path| cx.text(path).ok()).unwrap_or_default();
    place_cache(draft, &text);
    // It gives paths from its config's directory, unless that config chooses another.
    let is_elsewhere = config.is_some_and(|path| path.parent() != Some(&root));
    if draft.as_shipped && (is_elsewhere || text.contains("relative-path-mode")) {
        draft.words.insert(
            draft.words.len() - draft.repo_args.map_or(1, <[_]>::len),
            "--path-mode=abs".to_owned(),
        );
    }
    let is_flag = |word: &String| word == "-n" || word.starts_with("--new");
    if draft.words.iter().any(is_flag) || keeps_to_new_issues(&text) {
        let reason = "it reports only the issues that are new in git";
        draft.inputs.never_cached = Some(reason.to_owned());
    }
    without_git_stamp(draft)
}

/// Its cache holds paths but is keyed without them, and loses facts when the linters change.
fn place_cache(draft: &mut Draft<'_>, config: &str) {
    const VARIABLE: &str = "GOLANGCI_LINT_CACHE";
    let cx = draft.info.cx;
    // `checkride fix` has no store to keep one in.
    if draft.words.iter().any(|word| word == "--fix") {
        let default =
            || Some(cx.env.dir_or_home("XDG_CACHE_HOME", ".cache")?.join("golangci-lint"));
        let shared = cx.env.path(VARIABLE).or_else(default).unwrap_or_else(|| cx.out.to_owned());
        let mut own = shared.join("checkouts").into_os_string();
        own.push(cx.absolute(draft.root));
        return draft.set_env(VARIABLE, own);
    }
    let named = Vec::from_iter(draft.inputs.named.iter().map(|it| cx.text(&cx.absolute(it)).ok()));
    let kept = Some(Kept {
        settings: Digest::of_value((&draft.words, config, named)),
        dated: &[],
        only_edits_of: None,
    });
    let setting = CacheSetting::Variable(VARIABLE);
    draft.command.private_caches.push(PrivateCache { setting, kept });
}

fn config_of(cx: &Context<'_>, root: &Path) -> Option<PathBuf> {
    let dirs = root.ancestors().map(ToOwned::to_owned).chain(cx.env.path("HOME"));
    let mut places = dirs.flat_map(|dir| GOLANGCI_CONFIGS.iter().map(move |name| dir.join(name)));
    places.find(|path| cx.is_file(path))
}

/// Where no pin names the release, the config tells: from 2.0 it must say `version: "2"`.
fn suit_version_1(info: &RepoInfo<'_>, root: &RelPath, command: &mut Command) {
    let cx = &info.cx;
    let Some(run) = command.argv.iter().position(|word| word == "run") else { return };
    let Some(output) = command.argv.iter().position(|word| word == "--output.json.path=stdout")
    else {
        return;
    };
    let pinned = command.tool_version.as_deref().map(|it| it.trim_start_matches('v'));
    match pinned.and_then(|it| is_older_than(it, [2, 0])) {
        Some(true) => {}
        Some(false) => return,
        None => {
            let Some(config) = config_of(cx, &cx.absolute(root)) else { return };
            let version_2 = pattern!(r#"(?m)^[^#\n]*\bversion["']?\s*[:=]\s*["']?2\b"#);
            if cx.text(&config).ok().is_none_or(|text| version_2.is_match(&text)) {
                return;
            }
            command.precondition = Some(Precondition {
                argv: [&command.argv[..=run], &["--help".into()]].concat(),
                prints: "--out-format".to_owned(),
                otherwise: format!(
                    "{} has no `version: \"2\"`, so it needs golangci-lint 1. \
                     Install that, or run: golangci-lint migrate",
                    config.file_name().unwrap_or_default().display()
                ),
            });
        }
    }
    command.argv[output] = "--out-format=json".into();
    // It gives paths from where it runs.
    command.argv.retain(|word| word != "--path-mode=abs");
}

/// Whether a config, in any of its formats, sets `new`, `new-from-rev` or `new-from-merge-base`.
fn keeps_to_new_issues(config: &str) -> bool {
    let settings = config.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = settings.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '-'));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.iter().any(|word| word.starts_with("new-from-"))
        || words.windows(2).any(|pair| pair == ["new", "true"])
}
