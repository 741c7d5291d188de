//! ShellCheck. The scripts that its `kinds` leave out count by name, since `{files}` names each.

mod parse;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use checkride_findings::baseline::Keying;
use checkride_model::{Action, Reach, RelPath};

use crate::adapter::{Adapter, Closed, Executable, Home, Run, Signal};
use crate::globs;
use crate::resolve::Draft;
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "shellcheck",
    slot: "lint",
    description: "Linting (shellcheck)",
    detect: &[Signal::Files(RC_FILES), Signal::Pin],
    hints: &[Signal::Above(&[Signal::Files(RC_FILES)])],
    run: Run::Tool("shellcheck -f json1 {files}"),
    output_file: Some("lint.json"),
    findings_exit: &[1],
    crash_markers: &["openBinaryFile"],
    closed: Some(Closed {
        kinds: &["**/*.sh", "**/*.bash", "**/.shellcheckrc", "**/shellcheckrc"],
        reach: Reach::Root,
        env: &["SHELLCHECK_OPTS"],
    }),
    configs: RC_FILES,
    home: &[Home::File(".shellcheckrc"), Home::Config("shellcheckrc")],
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&Keying::PLAIN),
    when_static: Some(&StaticTool::PLAIN),
    usage: &USAGE,
    config_words: &["shellcheckrc"],
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    drops: "--format= -C* --color",
    keeps_closed: "-S= --severity= -e= --exclude= -s= --shell= -o= --enable=",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "shellcheck",
    mise: &["shellcheck", "aqua:koalaman/shellcheck"],
    install: "run: mise use shellcheck",
};

const RC_FILES: &[&str] = &[".shellcheckrc", "shellcheckrc"];

fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    let cx = draft.info.cx;
    // In the C locale it garbles the names of files that are not ASCII.
    draft.set_env("LC_ALL", if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" });

    let root = cx.absolute(draft.root);
    let options = cx.env.get("SHELLCHECK_OPTS").unwrap_or_default().to_string_lossy();
    let options: Vec<_> = options.split([' ', '=']).collect();
    let named = options.windows(2).filter(|pair| pair[0] == "--rcfile");
    draft.inputs.outside.extend(named.map(|pair| crate::context::follow(&root, pair[1])));

    add_rc_files_of_links(draft);

    let is_rc = |name: &[u8]| RC_FILES.iter().any(|rc| rc.as_bytes() == name);
    let below = cx.files.find(draft.root, &is_rc).into_iter().map(|path| cx.absolute(&path));
    let above = root.ancestors().skip(1).flat_map(|dir| RC_FILES.iter().map(|rc| dir.join(rc)));
    let allows_sources = |rc: PathBuf| {
        cx.is_file(&rc) && cx.text(&rc).ok().is_none_or(|text| text.contains("external-sources"))
    };
    let is_the_flag = |word: &str| match word.strip_prefix("--") {
        Some(long) => long.starts_with("external"),
        None => word.starts_with('-') && word.contains('x'),
    };
    if draft.words.iter().map(String::as_str).chain(options).any(is_the_flag)
        || below.chain(above).chain(draft.inputs.outside.clone()).any(allows_sources)
    {
        // A script can then source any file, in another target too.
        draft.open();
        draft.inputs.always.push(globs::exactly(&RelPath::root()));
    }
    Ok(())
}

/// It looks for a linked script's config from the real file upwards.
fn add_rc_files_of_links(draft: &mut Draft<'_>) {
    let cx = draft.info.cx;
    let paths = draft.scripts.iter().map(|script| cx.absolute(draft.root).join(script));
    let real: Vec<_> = paths.filter(|it| it.is_symlink()).flat_map(std::fs::canonicalize).collect();
    let dirs: BTreeSet<&Path> = real.iter().flat_map(|file| file.ancestors().skip(1)).collect();
    let places = dirs.into_iter().flat_map(|dir| RC_FILES.iter().map(|rc| dir.join(rc)));
    draft.inputs.outside.extend(places);
}
