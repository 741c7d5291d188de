//! What tsc writes, in each project that it builds, and how it is kept from trusting mtimes.

mod litter;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use checkride_findings::is_build_flag;
use checkride_model::{Globs, Reads};
use serde_json::Value;

use self::litter::Sources;
pub(super) use self::litter::avoid_litter;
use crate::context::follow;
use crate::globs;
use crate::json::strings;
use crate::resolve::Draft;
use crate::survey::Survey;
use crate::tsconfig::{self, Config};

/// What it emits. Anything else in those directories is someone else's.
static EMITTED: LazyLock<Arc<[String]>> =
    LazyLock::new(|| ["**/*.{js,jsx,mjs,cjs,json,map,d.ts,d.mts,d.cts}".to_owned()].into());

/// One `tsconfig.json`, with those that it extends.
#[derive(Default)]
pub(super) struct Project {
    references: Vec<PathBuf>,
    outputs: Vec<Globs>,
    /// Whether it emits to a place that we cannot tell apart from its sources.
    emits_elsewhere: bool,
    emits_nothing: bool,
    /// Whether it has references, and no sources.
    is_solution: bool,
    /// Whether it would leave JavaScript among its sources, and can do without.
    litters: bool,
    has_declaration_dir: bool,
    sources: Sources,
    /// Whether an error keeps it from emitting.
    withholds_output: bool,
    /// Whether another project may build it too.
    is_composite: bool,
    /// Whether it is unreadable, or has a compiler run the repo's code.
    is_open: bool,
}

pub(super) fn add_projects(draft: &mut Draft<'_>) {
    let args = arguments(draft.words).unwrap_or_default();
    let is_redirected = args.iter().any(|arg| arg.starts_with("--out") || arg.ends_with("Dir"));
    let emits = !draft.command.one_by_one && !args.iter().any(|arg| arg == "--noEmit");
    for project in projects(draft) {
        if emits && !is_redirected {
            draft.inputs.outputs.extend_from_slice(&project.outputs);
        }
        draft.inputs.writes_ignored |= emits && (is_redirected || project.emits_elsewhere);
        if project.is_open {
            draft.inputs.reads = Reads::Open;
        }
        if project.is_composite || !project.references.is_empty() {
            // Two runs would write a shared reference's files while the other reads them.
            draft.command.lock = Some("tsc:references".to_owned());
        }
    }
}

/// Were such a project's errors grandfathered, all that reads its output would pass on old files.
pub(super) fn note_withheld_output(draft: &mut Draft<'_>) {
    let Some(args) = arguments(draft.words) else { return };
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    if !has("--noEmit")
        && (has("--noEmitOnError") || projects(draft).iter().any(|it| it.withholds_output))
    {
        draft.command.stops_short = Some(
            "under noEmitOnError, what depends on an error is checked against old output. Turn \
             that option off",
        );
    }
}

/// The projects that the command checks.
fn projects(draft: &Draft<'_>) -> Vec<Arc<Project>> {
    let survey = draft.survey;
    let root = survey.cx.absolute(draft.root);
    let args = arguments(draft.words).unwrap_or_default();
    let builds = draft.command.one_by_one || args.iter().any(|arg| is_build_flag(arg));
    let named = args.iter().filter(|arg| !arg.starts_with('-')).map(|arg| config(&root, arg));
    let mut pending: Vec<_> = named.filter(|path| survey.cx.is_file(path)).collect();
    if pending.is_empty() {
        pending.push(root.join("tsconfig.json"));
    }
    let mut seen: HashSet<_> = pending.iter().cloned().collect();
    let mut all = Vec::new();
    while let Some(file) = pending.pop() {
        let project = Project::at(survey, &file);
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
    let at = words.iter().take(3).position(|word| Path::new(word).ends_with("tsc"))?;
    Some(&words[at + 1..])
}

/// The config that a reference or an argument names.
fn config(dir: &Path, path: &str) -> PathBuf {
    follow(
        dir,
        if path.ends_with(".json") { path.to_owned() } else { format!("{path}/tsconfig.json") },
    )
}

impl Project {
    fn at(survey: &Survey<'_>, file: &Path) -> Arc<Self> {
        survey.node.projects.get(file, || Arc::new(Self::read(survey, file)))
    }

    fn read(survey: &Survey<'_>, file: &Path) -> Self {
        let Some(chain) = Chain::read(survey, file) else {
            return Self { emits_elsewhere: true, is_open: true, ..Self::default() };
        };
        let own = &chain.configs[0].json;
        let references = own["references"].as_array().into_iter().flatten();
        let references = references.filter_map(|it| Some(config(&chain.dir, it["path"].as_str()?)));
        let plugins = chain.nearest("plugins").map(|(_, list)| list.to_string());
        let mut project = Self {
            references: references.collect(),
            is_composite: chain.is_on("composite"),
            is_open: plugins.is_some_and(|list| list.contains("\"transform\"")),
            ..Self::default()
        };
        project.is_solution =
            own.get("files").is_some_and(|it| it.as_array().is_some_and(Vec::is_empty))
                && chain.paths("include").is_empty();
        project.sources = Sources::of(&chain);
        project.emits_nothing = chain.is_on("noEmit") || project.is_solution;
        if project.emits_nothing {
            return project;
        }
        project.withholds_output = chain.is_on("noEmitOnError");
        let [out_dir, declarations] = ["outDir", "declarationDir"].map(|it| chain.paths(it));
        project.has_declaration_dir = !declarations.is_empty();
        let only_declarations = chain.is_on("emitDeclarationOnly") && project.has_declaration_dir;
        project.emits_elsewhere = out_dir.is_empty() && !only_declarations;
        project.litters = project.emits_elsewhere && !chain.is_on("emitDeclarationOnly");
        let mut sources = ["include", "files", "rootDir"].map(|it| chain.paths(it)).concat();
        sources.push(chain.dir.clone());
        for dir in out_dir.iter().chain(&declarations) {
            // Outputs drop out of the check's own inputs, so they must hold no source.
            let is_apart = !sources.iter().any(|source| source.starts_with(dir));
            match survey.cx.relative(dir).filter(|_| is_apart) {
                Some(dir) => project.outputs.push(Globs { dir, patterns: EMITTED.clone() }),
                None => project.emits_elsewhere = true,
            }
        }
        project
    }
}

struct Chain {
    /// The project's directory.
    dir: PathBuf,
    configs: Vec<Config>,
}

impl Chain {
    fn read(survey: &Survey<'_>, file: &Path) -> Option<Self> {
        let configs = tsconfig::chain(survey, file, |Config { dir, json, .. }| {
            strings(&json["extends"]).map(|base| extended(survey, dir, base)).collect()
        })?;
        Some(Self { dir: follow(file, ".."), configs })
    }

    /// The first config that sets a list of files or a compiler option: its directory, and the value.
    fn nearest(&self, key: &str) -> Option<(&Path, &Value)> {
        let is_option = !matches!(key, "files" | "include");
        self.configs.iter().find_map(|Config { dir, json, .. }| {
            let table = if is_option { &json["compilerOptions"] } else { &**json };
            Some((dir.as_path(), table.get(key)?))
        })
    }

    fn is_on(&self, option: &str) -> bool {
        self.nearest(option).is_some_and(|(_, value)| value == true)
    }

    /// The paths that a key names, each up to its first wildcard.
    fn paths(&self, key: &str) -> Vec<PathBuf> {
        let Some((dir, value)) = self.nearest(key) else { return Vec::new() };
        let locate = |written: &str| {
            let own = written.strip_prefix("${configDir}").map(|it| it.trim_start_matches('/'));
            let (from, path) = own.map_or((dir, written), |rest| (&self.dir, rest));
            follow(from, if key == "include" { globs::fixed_part(path) } else { path })
        };
        strings(value).map(locate).collect()
    }
}

/// The file that `extends` names: by path, or in a package. A package's `exports` are not followed.
fn extended(survey: &Survey<'_>, dir: &Path, base: &str) -> Option<PathBuf> {
    let in_dir = |dir: &Path| {
        let names = [base.to_owned(), format!("{base}.json"), format!("{base}/tsconfig.json")];
        names.into_iter().map(|name| follow(dir, name)).find(|path| survey.cx.is_file(path))
    };
    if base.starts_with(['.', '/']) {
        return in_dir(dir).filter(|path| path.extension().is_some_and(|it| it == "json"));
    }
    // A workspace's package is a link, and its relative paths start from where it really is.
    dir.ancestors().find_map(|dir| in_dir(&dir.join("node_modules")))?.canonicalize().ok()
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
