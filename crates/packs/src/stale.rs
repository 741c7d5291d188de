//! The switches that keep tools from trusting their own caches where those can lie.

use std::ffi::OsString;
use std::sync::LazyLock;

use checkride_model::{CacheSetting, Digest, Kept, OwnCache, Pack, PrivateCache, Reads, RelPath};

use crate::adapter::Home;
use crate::resolve::Draft;
use crate::{node, packs, tools};

/// How a tool's cache is kept from lying in a command whose flags are not ours.
pub(crate) enum StaleCache {
    /// For a tool of Python's: the variable and the value that turn it off.
    OffWith(&'static str, &'static str),
    /// For one of Node's: the variable that places it, and the packages that bring the tool.
    PlacedBy { variable: &'static str, packages: &'static [&'static str] },
}

/// Each with its tool's name.
static STALE_CACHES: LazyLock<Vec<(&str, &StaleCache)>> = LazyLock::new(|| {
    tools::all().filter_map(|it| it.run.tool().zip(it.stale_cache.as_ref())).collect()
});

/// What cgo can include. Go's cache goes only by those in a package's own directory.
const C_FILES: &[&str] = &[".c", ".cc", ".cpp", ".def", ".h", ".hh", ".hpp", ".hxx", ".inc"];

/// For an adapter of the Python pack. mypy sees to its own.
pub(crate) fn defeat_in_python(draft: &mut Draft<'_>) {
    draft.command.runs_python |= draft.inputs.reads == Reads::Open;
    if draft.entry.command.is_some() {
        return;
    }
    if draft.words.get(2).is_none_or(|tool| tool != "mypy") && !is_a_test_run(draft.words) {
        for (tool, cache) in &*STALE_CACHES {
            if let StaleCache::OffWith(name, value) = cache
                && names(draft.words, tool)
            {
                draft.set_env(name, value);
            }
        }
    }
}

/// For a user's command that names one of the tools. It may hide one in a script, so a marker in
/// the repo is enough.
pub(crate) fn defeat(draft: &mut Draft<'_>, is_a_build: bool) {
    let info = draft.info;
    let may_hide = |pack| {
        let mut marks = info.manifests.iter().map(|path| packs::marked_by(path.name()));
        let is_weakly_marked = || {
            let is_weak = packs::spec(pack).is_weak_marker;
            is_weak.is_some_and(|it| info.weak_markers.iter().any(|path| it(path.name())))
        };
        info.marked.get(&pack, || marks.any(|marked| marked == Some(pack)) || is_weakly_marked())
    };
    let runs_go = names(draft.words, "go") && names(draft.words, "test") || may_hide(Pack::Go);
    let (is_test_run, hides_python) = (is_a_test_run(draft.words), may_hide(Pack::Python));
    draft.command.runs_python |= hides_python
        || ["pytest", "unittest", "mypy", "manage.py"].iter().any(|it| names(draft.words, it));
    if runs_go {
        put_first_in_goflags(draft, "-count=1");
        salt_cgo(draft);
    }
    for (tool, cache) in &*STALE_CACHES {
        let is_named = names(draft.words, tool);
        match **cache {
            StaleCache::OffWith(name, value) if !is_test_run && (is_named || hides_python) => {
                draft.set_env(name, value);
            }
            StaleCache::PlacedBy { variable, packages }
                if is_named || !is_a_build && is_listed(draft, packages) =>
            {
                empty_cache(draft, variable);
            }
            _ => {}
        }
    }
}

/// A later value, in the user's flags or arguments, wins.
pub(crate) fn put_first_in_goflags(draft: &mut Draft<'_>, flag: &str) {
    let mut flags = OsString::from(flag);
    flags.extend(go_setting(draft, "GOFLAGS").into_iter().flat_map(|theirs| [" ".into(), theirs]));
    draft.set_env("GOFLAGS", flags);
}

/// Gives the tool an empty cache for each run.
pub(crate) fn empty_cache(draft: &mut Draft<'_>, variable: &'static str) {
    let setting = CacheSetting::Variable(variable);
    draft.command.private_caches.push(PrivateCache { setting, kept: None });
}

/// Gives the tool a cache in the file that follows `arguments`, until anything but the content of a
/// file with one of these `endings` changes.
pub(crate) fn cache_across_edits(
    draft: &mut Draft<'_>,
    arguments: &'static [&'static str],
    endings: &'static [&'static str],
) {
    let kept =
        Kept { settings: Digest::of_value(&draft.words), dated: &[], only_edits_of: Some(endings) };
    let cache = PrivateCache { setting: CacheSetting::File(arguments), kept: Some(kept) };
    draft.command.private_caches.push(cache);
}

/// For a command that may compile with cgo.
pub(crate) fn salt_cgo(draft: &mut Draft<'_>) {
    const VARIABLE: &str = "CGO_CPPFLAGS";
    let is_c = |name: &[u8]| C_FILES.iter().any(|ending| name.ends_with(ending.as_bytes()));
    let find = || !draft.info.cx.files.find(&RelPath::root(), &is_c).is_empty();
    if draft.inputs.own_cache.is_none() && *draft.info.has_c_files.get_or_init(find) {
        let mut start = go_setting(draft, VARIABLE).unwrap_or_default();
        start.push(" -DCHECKRIDE_INCLUDES=0x");
        draft.inputs.own_cache =
            Some(OwnCache::Salt { overlooked: C_FILES, variable: VARIABLE, start });
    }
}

fn is_listed(draft: &Draft<'_>, packages: &[&'static str]) -> bool {
    let info = draft.info;
    info.listed.get(&packages[0], || {
        let manifests = info.manifests.iter().filter(|it| it.name() == b"package.json");
        let mut places =
            manifests.map(|it| node::Place::at(info, &it.parent().unwrap_or_default()));
        places.any(|place| packages.iter().any(|package| place.lists(package)))
    })
}

fn names(words: &[String], tool: &str) -> bool {
    let mut words = words.iter().flat_map(|it| it.split([' ', '\n', '\t', ';', '&', '(']));
    let is_named = |dir: &str| dir.is_empty() || dir.ends_with('/');
    words.any(|word| word.strip_suffix(tool).is_some_and(is_named))
}

/// Whether a command is one of Python's test runners, and so hides no other tool.
fn is_a_test_run(words: &[String]) -> bool {
    let launches = |word: &&str| {
        word.starts_with("python")
            || word.starts_with('-')
            || matches!(*word, "uv" | "poetry" | "pdm" | "pipenv" | "coverage" | "run")
    };
    let mut programs = words.iter().filter_map(|word| word.rsplit('/').next());
    matches!(programs.find(|it| !launches(it)), Some("pytest" | "unittest" | "manage.py"))
}

/// What go would take without ours: the variable's value, else the one that `go env -w` saved.
pub(crate) fn go_setting(draft: &Draft<'_>, name: &str) -> Option<OsString> {
    let (info, given) = (draft.info, |name| draft.given(name));
    given(name).map(OsString::from).or_else(|| {
        let default = || Home::Config("go/env").paths(info.cx.env).pop();
        let file = given("GOENV").map(Into::into).or_else(default)?;
        let read = || Some(std::fs::read_to_string(&file).ok()?.into());
        let saved = info.go_settings.get(&file, read)?;
        saved.lines().rev().find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()))
    })
}
