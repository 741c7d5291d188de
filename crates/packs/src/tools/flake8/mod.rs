//! flake8. It is open: it imports plugins.

mod parse;

use std::path::{Path, PathBuf};

use checkride_findings::baseline::Keying;
use checkride_model::Action;

use super::tsc::relative;
use super::{NO_SIGNAL, ignored};
use crate::adapter::{Adapter, Executable, Run, Signal};
use crate::ck::Form;
use crate::packs::python::SOURCES;
use crate::python;
use crate::resolve::Draft;
use crate::usage::Usage;

const DOT_FILE: Signal = Signal::File(".flake8");
const IN_SETUP: Signal = Signal::Section("setup.cfg", "flake8");
const IN_TOX: Signal = Signal::Section("tox.ini", "flake8");

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "flake8",
    slot: "lint",
    description: "Linting (flake8)",
    detect: NO_SIGNAL,
    hints: &[
        DOT_FILE,
        IN_SETUP,
        IN_TOX,
        Signal::Above(&[DOT_FILE, IN_SETUP, IN_TOX]),
        Signal::Requirement,
    ],
    run: Run::Tool("flake8 --format=default"),
    findings_exit: &[1],
    crash_markers: &["Traceback (most recent"],
    walks: SOURCES,
    configs: &["setup.cfg", "tox.ini", ".flake8", "pyproject.toml"],
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&Keying::PLAIN),
    ck: Some(&CK),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--exit-zero --bug-report",
    switches: "vq",
    takes_prefixes: true,
    drops: "--count --statistics --show-source --benchmark --output-file= --tee --color= -q \
            --quiet -v --verbose",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "flake8",
    mise: &["pipx:flake8", "pypi:flake8", "flake8"],
    install: "run: uv add --dev flake8",
};

const CK: Form = Form {
    recognise: |call| (call.program == "flake8").then_some(None),
    declines: "--format --output-file -q -qq --quiet --exit-zero --bug-report",
    flags: |_| &["--format=default"],
    ..Form::PLAIN
};

const EXCLUDE: &str = "--extend-exclude";

/// It reads no `.gitignore`, and would check a virtual environment.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    if !draft.as_shipped {
        // Nothing of ours keeps it out of them.
        let repos = draft.info.cx.files.nested_repos();
        draft.inputs.named.extend(repos.into_iter().filter(|it| it.is_in(draft.root)));
        return Ok(());
    }
    let root = draft.info.cx.absolute(draft.root);
    let named = value_of(draft.words, "--config").map(|name| root.join(name));
    let found = find_config(draft, &root).filter(|_| named.is_none());
    // It passes over a config that it cannot parse, unless that is named.
    draft
        .words
        .extend(found.iter().map(|it| format!("--config={}", relative(&root, it).display())));
    // The flag replaces the list that it would otherwise take.
    let theirs = value_of(draft.words, EXCLUDE).map(|it| vec![it.to_owned()]);
    let mut patterns = theirs.unwrap_or_else(|| excluded_by(draft, &root, named.or(found)));
    patterns.extend(ignored::names().map(str::to_owned));
    let paths = ignored::patterns(draft, |file| file.name().ends_with(b".py"));
    patterns.extend(paths.iter().map(|path| format!("./{path}")));
    draft.words.push(format!("{EXCLUDE}={}", patterns.join(",")));
    Ok(())
}

/// The nearest file with its section, below the home directory.
fn find_config(draft: &Draft<'_>, root: &Path) -> Option<PathBuf> {
    let (cx, names) = (&draft.info.cx, ["setup.cfg", "tox.ini", ".flake8"]);
    let home = cx.env.path("HOME");
    let dirs = root.ancestors().take_while(|dir| *dir == root || Some(*dir) != home.as_deref());
    let has_section = |file: &PathBuf| {
        cx.text(file).is_ok_and(|it| it.lines().any(|it| it.starts_with("[flake8")))
    };
    let found = dirs.flat_map(|dir| names.map(|it| dir.join(it))).find(has_section);
    let own = || Some(root.join(".flake8")).filter(|it| cx.is_file(it));
    found.or_else(own).filter(|_| !draft.words.contains(&"--isolated".into()))
}

/// The `extend-exclude` of its config, with paths from the check's root. A plugin reads one from
/// `pyproject.toml` too.
fn excluded_by(draft: &Draft<'_>, root: &Path, config: Option<PathBuf>) -> Vec<String> {
    let is_list = |key: &str| key.replace('_', "-") == "extend-exclude";
    let in_ini = config.and_then(|file| {
        let settings = python::ini_section(&draft.info.cx.text(&file).ok()?, "flake8")?;
        Some((relative(root, file.parent()?), settings.into_iter().find(|it| is_list(&it.0))?.1))
    });
    let in_toml = || {
        let all = draft.info.toml(&root.join("pyproject.toml"))?;
        let (_, list) =
            all.get("tool")?.get("flake8")?.as_table()?.iter().find(|it| is_list(it.0))?;
        let items = python::descendants(Some(list)).filter_map(toml::Value::as_str);
        Some((PathBuf::new(), Vec::from_iter(items).join(",")))
    };
    let (from, list) = in_ini.or_else(in_toml).unwrap_or_default();
    let locate = |pattern: &str| match pattern.contains('/') {
        true => Path::new(".").join(&from).join(pattern).display().to_string(),
        false => pattern.to_owned(),
    };
    list.split([',', ' ', '\t', '\n']).filter(|it| !it.is_empty()).map(locate).collect()
}

fn value_of<'w>(words: &'w [String], flag: &str) -> Option<&'w str> {
    (0..words.len()).rev().find_map(|at| match words[at].strip_prefix(flag)? {
        "" => words.get(at + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}
