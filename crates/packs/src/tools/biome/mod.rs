//! biome, as a linter and as a formatter.

mod parse;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use checkride_findings::baseline::Keying;
use checkride_findings::pattern;
use checkride_model::{Command, Reach, RelPath};

use crate::adapter::{Adapter, Closed, Home, Nested, Run, Signal};
use crate::formatters::Filter;
use crate::node::{Loads, NODE_OPTIONS, Place, Refined, mentions};
use crate::repo_info::RepoInfo;
use crate::resolve::Draft;
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const LINT: Adapter = Adapter {
    name: "biome",
    slot: "lint",
    description: "Linting (biome)",
    run: Run::Tool("biome check --reporter=json"),
    fix: Some(Run::Tool("biome check --write")),
    output_file: Some("lint.json"),
    walks: &["**"],
    parse: Some(parse::parse_check),
    keying: Some(&Keying::PLAIN),
    when_static: Some(&StaticTool { keeps: &["biome check"], ..STATIC }),
    usage: &LINT_USAGE,
    ..BIOME
};

const LINT_USAGE: Usage = Usage {
    names: &["biome check", "biome ci", "biome lint"],
    adjust: |it| {
        it.verb = (it.name == "biome lint").then_some("lint");
        Ok(())
    },
    ..USAGE
};

pub(crate) const FORMAT: Adapter = Adapter {
    name: "biome-format",
    slot: "format",
    description: "Formatting (biome)",
    run: Run::Tool("biome format ."),
    fix: Some(Run::Tool("biome format --write .")),
    closed: Some(Closed { kinds: &["**"], reach: Reach::Root, env: &[NODE_OPTIONS, "BIOME_*"] }),
    refine: Some(refine),
    parse: Some(parse::parse_format),
    when_static: Some(&StaticTool { keeps: &["biome format"], ..STATIC }),
    ..BIOME
};

const BIOME: Adapter = Adapter {
    detect: &[Signal::Files(BIOME_CONFIGS.split_at(4).0)],
    filter: Some(&Filter {
        args: &["format", "--stdin-file-path="],
        keeps: "--config-path= --indent-style= --indent-width= --line-width= --line-ending= \
                --json-formatter-*= --use-editorconfig= --expand=",
    }),
    findings_exit: &[1],
    configs: BIOME_CONFIGS,
    config_words: &["biome"],
    home: &[Home::Config("biome"), Home::Under("BIOME_CONFIG_PATH", "")],
    obeys_ignore_rules: true,
    checks_gate_files: true,
    keep_out: Some(("biome.json", "{ \"root\": false, \"files\": { \"includes\": [\"!**\"] } }\n")),
    nested_repos: Nested::Entered,
    suit_release: Some(leave_out_reports),
    without_build: Some(leave_out_builds),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--stdin-file-path",
    drops: "--reporter= --reporter-file= --colors= --verbose --max-diagnostics= --changed --staged \
            --since= --watch",
    fixes: "--unsafe --apply --apply-unsafe",
    ..Usage::PLAIN
};

/// The first four are its own.
#[rustfmt::skip]
const BIOME_CONFIGS: &[&str] = &[
    "biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc", ".editorconfig", "package.json",
    "tsconfig.json",
];

const STATIC: StaticTool = StaticTool {
    configs: &["biome.json", ".biome.json"],
    keys: &["plugins", "extends"],
    ..StaticTool::PLAIN
};

fn refine(draft: &mut Draft<'_>) -> Refined {
    let loads_code = |text: &str| mentions(text, &["extends", "plugins"]);
    Loads { tool: "biome", configs: BIOME_CONFIGS, loads_code }.settle(draft);
    Ok(())
}

/// biome 1 has no flag that leaves a directory out, and reads no config in one.
fn leave_out_reports(info: &RepoInfo<'_>, root: &RelPath, command: &mut Command) {
    if root.is_root() && Place::at(info, root).has_major(info, "@biomejs/biome", &["1"]) {
        list_root(info, root, command, &|_| true);
    }
}

/// For a job of CI that builds nothing first, and so lacks what the gate's build leaves.
fn leave_out_builds(info: &RepoInfo<'_>, root: &RelPath, command: &mut Command) {
    let files = info.cx.files;
    let is_blind_to_git = |name: &&str| {
        let text = info.cx.text(&info.cx.absolute(&root.join(name)));
        text.is_ok_and(|it| !pattern!(r#""useIgnoreFile"\s*:\s*true|"extends""#).is_match(&it))
    };
    if Place::at(info, root).has_script("build") && BIOME_CONFIGS[..4].iter().any(is_blind_to_git) {
        list_root(info, root, command, &|it| !(files.is_dir(it) && files.is_ignored_dir(it)));
    }
}

/// In place of the root, gives biome each entry of it that is `wanted`.
fn list_root(
    info: &RepoInfo<'_>,
    root: &RelPath,
    command: &mut Command,
    wanted: &dyn Fn(&RelPath) -> bool,
) {
    let is_a_verb = |word: &OsString| ["check", "lint", "format"].iter().any(|it| word == it);
    let Some(verb) = command.argv.iter().position(is_a_verb) else { return };
    let mut args = command.argv.split_off(verb + 1);
    // Its value may be `.` too.
    if let Some(at) = args.windows(2).position(|it| it[0] == "--config-path") {
        command.argv.extend(args.drain(at..at + 2));
    }
    let has_paths = args.iter().any(|it| !it.as_bytes().starts_with(b"-"));
    let has_root = args.extract_if(.., |it| it == "." || it == "./").count() > 0;
    command.argv.append(&mut args);
    if has_root || !has_paths && command.files.is_empty() {
        // It passes over the others itself, unless it is given them.
        let others = [".check", ".git", ".hg", ".svn", ".yarn", "node_modules"];
        let mut paths = info.cx.files.children(root);
        paths.retain(|path| wanted(path) && others.iter().all(|it| it.as_bytes() != path.name()));
        paths.sort_unstable();
        let given = paths.iter().map(|it| Path::new(".").join(OsStr::from_bytes(it.name())).into());
        command.argv.extend(given);
    }
}
