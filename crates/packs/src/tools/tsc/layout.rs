//! How tsc is run so that git shows nothing of it, and so that it trusts no mtime.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use checkride_model::{Globs, Reads, is_older_than};

use super::project::{Project, config_at, relative};
use super::redirect::Redirection;
use super::{PROGRAMS, is_build_flag};
use crate::node::Place;
use crate::resolve::Draft;
use crate::{flags, stale};

/// What it emits. Anything else in those directories is someone else's.
static EMITTED: LazyLock<Arc<[String]>> =
    LazyLock::new(|| ["**/*.{js,jsx,mjs,cjs,json,map,d.ts,d.mts,d.cts}".to_owned()].into());

/// A composite project cannot drop `--incremental`, and only with that may it be told where its
/// record goes.
const NO_RECORD: &str = "--incremental --tsBuildInfoFile /dev/null";

/// The installed compiler's major and minor version, if they are known.
#[derive(Clone, Copy)]
pub(super) struct Version {
    pub is_before_5_6: Option<bool>,
    is_before_6: Option<bool>,
}

impl Version {
    fn of(draft: &Draft<'_>) -> Self {
        let version = Place::at(draft.info, draft.root).version(draft.info, "typescript");
        let is_before = |release| is_older_than(version.as_deref()?, release);
        Self { is_before_5_6: is_before([5, 6]), is_before_6: is_before([6, 0]) }
    }

    /// Before `--noCheck` came, `--noEmit` also hid every error in declarations.
    pub fn has_no_check(self) -> bool {
        self.is_before_5_6 == Some(false)
    }

    /// Whether `rootDir` defaults to the config's directory.
    pub fn roots_at_the_config(self) -> bool {
        self.is_before_6 == Some(false)
    }
}

/// Turns the adapter's own `--build`, or the repo's arguments, into a command that leaves the work
/// tree as it is.
pub(super) fn check_in_private(draft: &mut Draft<'_>) {
    let given = draft.repo_args.unwrap_or_default();
    let is_a_build = draft.repo_args.is_none() || given.iter().any(|it| is_build_flag(it));
    let (named, flags) = split_projects(given, is_a_build);
    let projects = projects(draft, &[&["--build".to_owned()], &named[..]].concat());
    // A build takes few of the compiler's flags.
    if !is_a_build && !flags.is_empty() {
        return check_as_given(draft, given, &named);
    }
    let version = Version::of(draft);
    let redirection = Redirection::new(draft.info, &projects, version);
    let emits = projects.iter().any(|it| redirection.emits(it));
    let builds = projects.len() > 1 || redirection.stays_in_place(&projects[0]);
    let dir = draft.info.cx.absolute(draft.root);
    let config = |name: &str| {
        let file = config_at(&dir, name);
        let file = if builds || emits { redirection.config_for(&file) } else { file };
        relative(&dir, &file).display().to_string()
    };
    let mut configs = Vec::from_iter(named.iter().map(|name| config(name)));
    configs.extend(named.is_empty().then(|| config("tsconfig.json")));
    draft.words.truncate(draft.words.len() - draft.repo_args.map_or(1, <[_]>::len));
    if builds {
        draft.words.extend(["--build".to_owned()].into_iter().chain(configs));
    } else {
        draft.words.extend(["-p".to_owned()].into_iter().chain(configs));
        draft.words.extend(NO_RECORD.split(' ').map(str::to_owned));
        draft.words.extend((!emits).then(|| "--noEmit".to_owned()));
        leave_no_profile(draft, &projects);
        if !emits {
            keep_record(draft, &projects);
        }
    }
    draft.words.extend(["--pretty", "false"].map(str::to_owned));
    if builds || emits {
        draft.command.scratch = redirection.configs();
        draft.command.lock = Some(LOCK.to_owned());
    }
    draft.command.may_stray = emits;
    projects
        .iter()
        .filter(|it| redirection.stays_in_place(it))
        .for_each(|it| add_outputs(draft, it));
    if projects.iter().any(|it| it.is_open()) {
        draft.inputs.reads = Reads::Open;
    }
    let args = arguments(draft.words).unwrap_or_default().to_vec();
    keep_findings_apart(draft, &args, &projects, |project| redirection.emits(project));
}

/// The configs that the repo's arguments name, and its other arguments.
fn split_projects(args: &[String], is_a_build: bool) -> (Vec<String>, Vec<String>) {
    if is_a_build {
        return args.iter().cloned().partition(|it| !it.starts_with('-'));
    }
    let named = args.windows(2).filter(|pair| pair[0] == "-p" || pair[0] == "--project");
    (named.map(|pair| pair[1].clone()).collect(), flags::without(args, "-p= --project="))
}

/// One project with the repo's flags, emitting nothing.
fn check_as_given(draft: &mut Draft<'_>, given: &[String], named: &[String]) {
    let no_emit = Some("--noEmit").filter(|flag| !given.iter().any(|it| it == flag));
    let ours = NO_RECORD.split(' ').chain(no_emit).chain(["--pretty", "false"]);
    draft.words.extend(ours.map(str::to_owned));
    // It reads the output of the projects that this one refers to.
    let with_references = projects(draft, &[&["--build".to_owned()], named].concat());
    if with_references.iter().any(|it| it.is_open()) {
        draft.inputs.reads = Reads::Open;
    }
    let projects = projects(draft, named);
    leave_no_profile(draft, &projects);
    keep_record(draft, &projects);
    keep_findings_apart(draft, given, &projects, |_| false);
}

/// Outside a build, tsc knows each source by its content. Its record misses a package that comes or goes.
fn keep_record(draft: &mut Draft<'_>, projects: &[Arc<Project>]) {
    const SHALLOW: &str = "assumeChangesOnlyAffectDirectDependencies";
    let is_exact = projects.iter().all(|it| !it.is_open() && !it.is_on(SHALLOW))
        && !draft.words.iter().any(|word| word.ends_with(SHALLOW));
    if is_exact && Version::of(draft).is_before_5_6 == Some(false) {
        stale::cache_across_edits(draft, &["--tsBuildInfoFile"], &[".ts", ".tsx", ".mts", ".cts"]);
    }
}

/// A build takes these from its command line alone.
fn leave_no_profile(draft: &mut Draft<'_>, projects: &[Arc<Project>]) {
    for key in ["generateCpuProfile", "generateTrace"] {
        if projects.iter().any(|it| it.path(key).is_some()) {
            draft.words.extend([format!("--{key}"), "null".to_owned()]);
        }
    }
}

/// Two runs would write a shared reference's files while the other reads them.
const LOCK: &str = "tsc:references";

/// With arguments of the user's own, it emits where they say.
pub(super) fn add_projects(draft: &mut Draft<'_>) {
    let args = arguments(draft.words).unwrap_or_default();
    let is_redirected = args.iter().any(|arg| arg.starts_with("--out") || arg.ends_with("Dir"));
    let emits = !args.iter().any(|arg| arg == "--noEmit");
    draft.inputs.writes_ignored |= emits && is_redirected;
    for project in projects(draft, args) {
        if emits && !is_redirected && project.emits() {
            add_outputs(draft, &project);
        }
        if project.is_open() {
            draft.inputs.reads = Reads::Open;
        }
        if project.is_on("composite") || !project.references.is_empty() {
            draft.command.lock = Some(LOCK.to_owned());
        }
    }
}

fn add_outputs(draft: &mut Draft<'_>, project: &Project) {
    let inside = |dir: &PathBuf| draft.info.cx.relative(dir);
    // Outputs drop out of the check's own inputs, so they must hold no source.
    let dirs =
        project.out_dirs().and_then(|dirs| dirs.iter().map(inside).collect::<Option<Vec<_>>>());
    draft.inputs.writes_ignored |= dirs.is_none();
    let globs = dirs.into_iter().flatten().map(|dir| Globs { dir, patterns: EMITTED.clone() });
    draft.inputs.outputs.extend(globs);
}

/// [`keep_findings_apart`], for a command of the user's that runs tsc, itself or through a script.
pub(super) fn keep_own_findings_apart(draft: &mut Draft<'_>) {
    let mut calls = Vec::from_iter(arguments(draft.words).map(|args| (args.to_vec(), false)));
    let is_script = calls.is_empty();
    if is_script
        && (draft.entry.name.as_deref().is_some_and(|it| PROGRAMS.contains(&it))
            || draft.entry.command.is_none())
    {
        let argv = Vec::from_iter(draft.words.iter().map(Into::into));
        let found = crate::commands::tool_runs(
            "tsc",
            super::keying::KEYING.aliases,
            &argv,
            &draft.info.cx.absolute(draft.root),
        );
        calls.extend(found.into_iter().flatten().map(|call| {
            (call.argv[1..].iter().map(|it| it.display().to_string()).collect(), call.is_elsewhere)
        }));
    }
    for (args, is_elsewhere) in calls {
        let info = draft.info;
        let all = info.manifests_below(draft.root).iter();
        let all = all.filter(|it| is_elsewhere && it.name().starts_with(b"tsconfig"));
        let mut projects = projects(draft, &args);
        projects.extend(all.map(|it| Project::at(info, &info.cx.absolute(it))));
        projects.retain(|it| it.is_readable());
        let emits = !args.iter().any(|arg| arg == "--noEmit");
        keep_findings_apart(draft, &args, &projects, |project| emits && project.emits());
    }
    if is_script && !std::mem::take(&mut draft.command.baseline_passes).is_empty() {
        draft.command.stops_short = Some(HIDDEN_DECLARATIONS);
    }
}

const HIDDEN_DECLARATIONS: &str = "if it emits nothing, tsc reports errors in declarations only \
     where there is no other. Run the installed tsc directly, with \"use\": \"tsc\"";

/// Sees to it that a grandfathered error hides no other from tsc with these arguments.
fn keep_findings_apart(
    draft: &mut Draft<'_>,
    args: &[String],
    projects: &[Arc<Project>],
    emits: impl Fn(&Project) -> bool,
) {
    let builds = args.iter().any(|arg| is_build_flag(arg));
    let has_flag = |flag: &str| args.iter().any(|arg| arg == flag);
    let withholds = |it: &Project| it.is_on("noEmitOnError") || has_flag("--noEmitOnError");
    let may_declare =
        |it: &Project| it.has_declarations() || !it.is_known || has_flag("--declaration");
    let mut sources = projects.iter().filter(|it| !it.is_solution());
    let (version, command) = (Version::of(draft), &mut *draft.command);
    if sources.clone().any(|it| emits(it) && withholds(it)) {
        command.stops_short = Some(
            "under noEmitOnError, what depends on an error is checked against old output. Turn \
             that option off",
        );
    } else if sources.clone().any(|it| !emits(it) && may_declare(it)) {
        // The first pass repeats a flag that changes nothing.
        let passes = [if builds { "--force" } else { "--noEmit" }, "--noCheck"];
        match version.is_before_5_6 {
            Some(false) => command.baseline_passes = passes.map(Into::into).into(),
            None => command.stops_short = Some(HIDDEN_DECLARATIONS),
            Some(true) => {}
        }
    } else if builds && !version.has_no_check() && sources.any(|it| may_declare(it)) {
        command.stops_short =
            Some("before 5.6, a build reports errors in declarations only where there is no other");
    }
}

/// The projects that tsc checks with these arguments, those that they name first.
fn projects(draft: &Draft<'_>, args: &[String]) -> Vec<Arc<Project>> {
    let info = draft.info;
    let root = info.cx.absolute(draft.root);
    let builds = args.iter().any(|arg| is_build_flag(arg));
    let named = args.iter().filter(|arg| !arg.starts_with('-')).map(|arg| config_at(&root, arg));
    let mut pending: Vec<_> = named.filter(|path| info.cx.is_file(path)).collect();
    if pending.is_empty() {
        pending.push(root.join("tsconfig.json"));
    }
    let mut seen: HashSet<_> = pending.iter().cloned().collect();
    let mut all = Vec::new();
    while let Some(file) = pending.pop() {
        let project = Project::at(info, &file);
        let references = project.references.iter().filter(|_| builds);
        pending.extend(references.filter(|&path| seen.insert(path.clone())).cloned());
        all.push(project);
    }
    all
}

/// `--build` skips a project whose own files are older than its record of the last build.
pub(super) fn skips_by_mtime(words: &[String]) -> bool {
    let args = arguments(words).unwrap_or_default();
    args.iter().any(|arg| is_build_flag(arg))
        && !args.iter().any(|arg| matches!(arg.as_str(), "--clean" | "--force" | "-f"))
}

/// What follows `tsc`, if the words run it.
fn arguments(words: &[String]) -> Option<&[String]> {
    let is_tsc = |word: &String| PROGRAMS.iter().any(|it| Path::new(word).ends_with(it));
    let at = words.iter().take(3).position(is_tsc)?;
    Some(&words[at + 1..])
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_of_a_build_goes_by_mtime() {
        let skips = |flag: &str| super::skips_by_mtime(&["tsc", flag].map(String::from));
        assert!(["-b", "--build", "--b", "-B", "-build"].into_iter().all(skips));
        assert!(!skips("--noEmit"));
    }
}
