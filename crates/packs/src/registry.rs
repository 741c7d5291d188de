//! The packs' tables, as far as other crates see them.

use checkride_model::{Files, Pack, RelPath};

use crate::adapter::Signal;
use crate::packs::{self, spec};

pub struct Listed {
    pub pack: Pack,
    pub name: &'static str,
    pub slot: &'static str,
    pub description: &'static str,
    pub tool: Option<&'static str>,
    /// Its command, before a config or a pin has a say.
    pub words: Vec<&'static str>,
}

/// By pack and, within a slot, in the order of detection.
pub fn adapters() -> impl Iterator<Item = Listed> {
    packs::adapters().map(|(pack, adapter)| Listed {
        pack,
        name: adapter.name,
        slot: adapter.slot,
        description: adapter.description,
        tool: adapter.run.tool(),
        words: adapter.run.words(),
    })
}

/// The names of the files that mark a directory as the pack's. `*` starts an ending.
pub fn markers(pack: Pack) -> &'static [&'static str] {
    spec(pack).markers
}

pub fn is_marker(file_name: &[u8]) -> bool {
    packs::marked_by(file_name).is_some()
}

/// Whether it marks a project only where no marker does, as a `requirements.txt` does.
pub fn is_weak_marker(file_name: &[u8]) -> bool {
    let mut all = Pack::LANGUAGES.into_iter().filter_map(|pack| spec(pack).is_weak_marker);
    all.any(|is_weak| is_weak(file_name))
}

/// Each executable's name, and its keys in mise's `[tools]`.
pub fn tools(pack: Pack) -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    spec(pack).executables.iter().map(|tool| (tool.name, tool.mise))
}

/// The adapter that a pack recommends for a slot.
pub fn blessed_adapter(pack: Pack, slot: &str) -> Option<&'static str> {
    spec(pack).adapters_for(slot).next().map(|adapter| adapter.name)
}

/// The executable that an adapter runs.
pub fn tool_of(adapter: &str) -> Option<&'static str> {
    packs::adapters().find(|(_, it)| it.name == adapter)?.1.run.tool()
}

/// Whether the directory holds one of the pack's markers.
pub fn is_marked(pack: Pack, files: &dyn Files, dir: &RelPath) -> bool {
    spec(pack).marks(files, dir)
}

/// Whether any adapter looks for a config at this path, from any directory.
pub fn is_tool_config(path: &RelPath) -> bool {
    let is_named = |name: &&str| *name != "__init__.py" && path.as_path().ends_with(name);
    packs::adapters().any(|(_, adapter)| {
        adapter.configs.iter().any(is_named)
            || adapter.detect.iter().chain(adapter.hints).any(|signal| match signal {
                Signal::File(name) => is_named(name),
                Signal::Files(names) | Signal::IfListed(Signal::Files(names)) => {
                    names.iter().any(is_named)
                }
                _ => false,
            })
    })
}

/// As [`is_tool_config`], with the files that another config may lead to, and those of the programs
/// that install the tools.
pub fn may_be_tool_config(path: &RelPath) -> bool {
    let of_installers =
        [".cargo/", ".npmrc", ".tool-versions", ".yarnrc.yml", "mise.", "rust-toolchain"];
    let name = String::from_utf8_lossy(path.name());
    let is_in_it = |word: &&str| match word.strip_suffix('/') {
        Some(dir) => path.components().any(|it| it == dir.as_bytes()),
        None => name.contains(word),
    };
    let of_tools = packs::adapters().flat_map(|(_, it)| it.config_words);
    is_tool_config(path) || of_tools.chain(&of_installers).any(is_in_it)
}

/// Whether a test runner says in this output that it found no test. A script may run any of them.
pub fn found_no_tests(output: &str) -> bool {
    packs::adapters().flat_map(|(_, it)| it.no_tests).any(|words| output.contains(words))
}

/// Whether the adapter's tool may have stopped before any test ran, as for a missing import.
pub fn may_not_have_started(adapter: &str, exit_code: i32) -> bool {
    crate::tools::named(adapter).is_some_and(|it| {
        it.unstarted_exit.contains(&exit_code)
            || !it.unstarted_exit.is_empty() && !it.findings_exit.contains(&exit_code)
    })
}

/// Whether the adapter fails only for code that is broken, though its slot is not `test`.
pub fn shows_breakage(adapter: &str) -> bool {
    crate::tools::named(adapter).is_some_and(|it| it.shows_breakage)
}

/// The name and text of each file of a first config for the adapter's tool.
pub fn starters(adapter: &str) -> &'static [(&'static str, &'static str)] {
    crate::tools::named(adapter).map_or(&[], |it| it.starters)
}

/// The name and text of each file that keeps a tool which the root sets up out of a directory.
pub fn keep_out_files(files: &dyn Files) -> impl Iterator<Item = (&'static str, &'static str)> {
    let is_set_up = |signal: &Signal| matches!(signal, Signal::Files(all) if all.iter().any(|it| files.is_file(&RelPath::new(*it))));
    let all = packs::adapters().filter_map(|(_, it)| Some((it.keep_out?, it.detect)));
    all.filter(move |(_, signals)| signals.iter().any(is_set_up)).map(|(file, _)| file)
}

/// Whether a test runner would take the file for a test by its path.
pub fn is_test(file: &RelPath) -> bool {
    let (name, dir) = (file.name(), file.parent().unwrap_or_default());
    crate::node::is_test_name(name)
        || crate::tools::python_tests::is_pytests(name)
        || name.ends_with(b"_test.go")
        || name.ends_with(b".rs") && dir.name() == b"tests"
}

/// What to do about new files, if this command of the repo's fails on any that it was not told of.
pub fn advice_on_new_files(command: &str) -> Option<&'static str> {
    command.contains("check-manifest").then_some(
        "check-manifest fails on files that are not in the sdist: exclude the new ones in MANIFEST.in",
    )
}
