//! biome, as a linter and as a formatter.

mod parse;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use checkride_findings::baseline::Keying;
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
    suit_release: Some(leave_out_written),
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

/// biome has no flag that leaves a directory out. So in place of the root it is given all that lies
/// beside what the gate writes: `.check`, in which biome 1 reads no config, and a build's git-ignored
/// output, which CI's job for biome never has.
fn leave_out_written(info: &RepoInfo<'_>, root: &RelPath, command: &mut Command) {
    let place = Place::at(info, root);
    let version = place.version(info, "@biomejs/biome");
    let sees_reports = root.is_root() && version.is_some_and(|it| it.starts_with("1."));
    let is_blind_to_git = |name: &&str| {
        let text = info.cx.text(&info.cx.absolute(&root.join(name)));
        text.is_ok_and(|text| !mentions(&text, &["vcs", "extends"]))
    };
    let sees_builds = place.has_script("build") && BIOME_CONFIGS[..4].iter().any(is_blind_to_git);
    if !sees_reports && !sees_builds {
        return;
    }
    let is_a_verb = |word: &OsString| ["check", "lint", "format"].iter().any(|it| word == it);
    let Some(verb) = command.argv.iter().position(is_a_verb) else { return };
    let has_paths = command.argv[verb + 1..].iter().any(|it| !it.as_bytes().starts_with(b"-"));
    let has_root = command.argv.extract_if(verb.., |it| it == "." || it == "./").count() > 0;
    if has_root || !has_paths && command.files.is_empty() {
        // It passes over the others itself, unless it is given them.
        let others = [".check", ".git", ".hg", ".svn", ".yarn", "node_modules"];
        let mut paths = info.cx.files.children(root);
        paths.retain(|path| others.iter().all(|it| it.as_bytes() != path.name()));
        paths.retain(|it| {
            !(sees_builds && info.cx.files.is_dir(it) && info.cx.files.is_ignored_dir(it))
        });
        paths.sort_unstable();
        command.argv.extend(
            paths.iter().map(|it| Path::new(".").join(OsStr::from_bytes(it.name())).into()),
        );
    }
}
