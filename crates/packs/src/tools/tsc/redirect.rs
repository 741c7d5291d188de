//! Configs of ours that extend a project's own, and keep its output out of `git status`.
//!
//! A build cannot be told where to emit, and refuses `--noEmit` for a referenced project. Each such
//! config lies below its project, where tsc finds the same packages and the same module format.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::exports::entry_points;
use super::layout::Version;
use super::output::{is_all_ignored, is_ignored, sources_of};
use super::project::{LISTS, Project};
use crate::context::follow;
use crate::json::strings;
use crate::repo_info::RepoInfo;

/// The options that hold a path, and those that hold several.
const PATHS: [&str; 5] = ["baseUrl", "declarationDir", "outDir", "outFile", "rootDir"];
const PATH_LISTS: [&str; 2] = ["rootDirs", "typeRoots"];

pub(super) struct Redirection<'a> {
    info: &'a RepoInfo<'a>,
    version: Version,
    projects: &'a [Arc<Project>],
    /// The projects whose output stays where they say, since git ignores it there.
    in_place: HashSet<&'a Path>,
    /// The projects that get a config of ours.
    extended: HashSet<&'a Path>,
}

impl<'a> Redirection<'a> {
    /// `projects` are one project and all that it references, directly or not.
    pub fn new(info: &'a RepoInfo<'a>, projects: &'a [Arc<Project>], version: Version) -> Self {
        let is_built = projects.len() > 1 || is_the_build(info, &projects[0]);
        let may_stay = |it: &&Arc<Project>| is_built && it.emits() && is_all_ignored(info, it);
        let in_place = projects.iter().filter(may_stay).map(|it| &*it.file).collect();
        let mut this = Self { info, version, projects, in_place, extended: HashSet::new() };
        let shows = |project: &&Arc<Project>| {
            let writes = this.is_moved(project) || !is_ignored(info, &project.build_info());
            project.is_readable() && !project.is_solution() && (writes || !project.is_known)
        };
        let mut pending = Vec::from_iter(projects.iter().filter(shows));
        while let Some(project) = pending.pop() {
            if this.extended.insert(&project.file) {
                pending.extend(projects.iter().filter(|it| it.references.contains(&project.file)));
            }
        }
        this
    }

    /// The config to name in place of `file`.
    pub fn config_for(&self, file: &Path) -> PathBuf {
        if !self.extended.contains(file) {
            return file.to_owned();
        }
        own_dir(file).join(file.file_name().unwrap_or_default())
    }

    pub fn stays_in_place(&self, project: &Project) -> bool {
        self.in_place.contains(&*project.file)
    }

    /// Whether the build emits anything for the project, here or in its own place.
    pub fn emits(&self, project: &Project) -> bool {
        self.stays_in_place(project)
            || project.emits() && self.is_referenced(project)
            || project.emits() && project.has_declarations() && !self.version.has_no_check()
    }

    /// Each config of ours, with its text.
    pub fn configs(&self) -> Vec<(PathBuf, String)> {
        let moved = self.projects.iter().filter(|it| self.is_moved(it));
        let packages = Map::from_iter(moved.flat_map(|it| self.sources_by_import(it)));
        let extended = self.projects.iter().filter(|it| self.extended.contains(&*it.file));
        let text = |project| format!("{:#}\n", self.config(project, &packages));
        extended.map(|project| (self.config_for(&project.file), text(project))).collect()
    }

    fn is_moved(&self, project: &Project) -> bool {
        project.emits() && !self.stays_in_place(project)
    }

    fn is_referenced(&self, project: &Project) -> bool {
        self.projects.iter().any(|other| other.references.contains(&project.file))
    }

    /// It spells out all that tsc would otherwise take from the config's own directory.
    fn config(&self, project: &Project, packages: &Map<String, Value>) -> Value {
        let texts = |paths: Vec<PathBuf>| Value::from_iter(paths.iter().map(|it| text(it)));
        let references = project.references.iter().map(|it| text(&self.config_for(it)));
        let mut config = json!({
            "extends": text(&project.file),
            "references": Value::from_iter(references.map(|path| json!({ "path": path }))),
            "exclude": texts(["outDir", "declarationDir"].map(|it| project.paths(it)).concat()),
        });
        if project.setting("files").is_none() {
            config["include"] = texts(vec![project.dir.join("**/*")]);
        }
        for key in LISTS.into_iter().filter(|key| project.setting(key).is_some()) {
            config[key] = texts(project.paths(key));
        }

        let options = &mut config["compilerOptions"];
        for key in PATHS {
            project.path(key).inspect(|path| options[key] = text(path));
        }
        for key in PATH_LISTS.into_iter().filter(|key| project.setting(key).is_some()) {
            options[key] = texts(project.paths(key));
        }
        if let Some((_, types)) = project.setting("types") {
            let located = |name: &str| match name.starts_with('.') {
                true => text(&follow(&project.dir, name)),
                false => name.into(),
            };
            options["types"] = strings(types).map(located).collect();
        }
        let mut imports = packages.clone();
        imports.extend(self.aliases(project));
        if !imports.is_empty() {
            options["paths"] = imports.into();
            // Before 4.1 `paths` need one, and this one holds no module.
            if self.version.is_before_5_6 == Some(true) && options["baseUrl"].is_null() {
                options["baseUrl"] = ".".into();
            }
        }
        let names_a_place =
            ["outDir", "declarationDir"].iter().any(|it| project.path(it).is_some());
        // Only a composite one can be referenced, whatever a config that we could not read says.
        if project.is_on("composite")
            || self.is_referenced(project)
            || names_a_place && self.version.roots_at_the_config()
        {
            options["rootDir"] = text(&project.root_dir());
        }
        self.place_output(project, options);
        config
    }

    fn place_output(&self, project: &Project, options: &mut Value) {
        let ours = self.config_for(&project.file).with_extension("out");
        let is_redirected = self.emits(project) && !self.stays_in_place(project);
        if is_redirected {
            options["emitDeclarationOnly"] = true.into();
            match project.setting("outFile") {
                Some(_) => options["outFile"] = text(&ours.join("bundle.js")),
                None => {
                    // By this tsc leads the package's own `imports` back to its sources.
                    let declarations = project.path("declarationDir");
                    declarations.inspect(|dir| options["outDir"] = text(dir));
                    options["declarationDir"] = text(&ours);
                }
            }
        } else if self.stays_in_place(project) {
            // A config that we could not read may name one.
            options["declarationDir"] = options["declarationDir"].take();
        } else {
            options["noEmit"] = true.into();
        }
        // The user's own builds go by this record, so it must describe the output that they find.
        let own = Some(project.build_info());
        let own = own.filter(|it| !self.is_moved(project) && is_ignored(self.info, it));
        options["incremental"] = true.into();
        options["tsBuildInfoFile"] = text(&own.unwrap_or(ours.with_extension("tsbuildinfo")));
    }

    /// The project's own `paths`, absolute. One into output that was moved leads to its sources.
    fn aliases(&self, project: &Project) -> Map<String, Value> {
        let Some((dir, Value::Object(table))) = project.setting("paths") else { return Map::new() };
        let base = project.path("baseUrl").unwrap_or_else(|| dir.to_owned());
        let targets = |written: &str| {
            let path = project.locate(&base, written);
            let mut moved = self.projects.iter().filter(|it| self.is_moved(it));
            moved.find_map(|it| sources_behind(it, &path)).unwrap_or_else(|| vec![text(&path)])
        };
        table
            .iter()
            .map(|(alias, list)| (alias.clone(), strings(list).flat_map(targets).collect()))
            .collect()
    }

    /// `paths` that lead from a package's name to its sources. Its manifest leads to its output,
    /// which would be missing or old.
    fn sources_by_import(&self, project: &Project) -> Vec<(String, Value)> {
        let mut manifests = project.dir.ancestors().map(|dir| dir.join("package.json"));
        let file = manifests.find(|file| self.info.cx.is_file(file)).unwrap_or_default();
        let Some(manifest) = self.info.json(&file) else { return Vec::new() };
        let Some(name) = manifest["name"].as_str() else { return Vec::new() };
        let (package, root) = (follow(&file, ".."), project.root_dir());
        let out_dirs = ["declarationDir", "outDir"].map(|it| project.paths(it)).concat();
        let sources = |target: &str| {
            let target = follow(&package, target);
            let beside = || out_dirs.is_empty().then(|| sources_at(&target));
            sources_behind(project, &target).or_else(beside).unwrap_or_default()
        };
        let entry_points = entry_points(&manifest).into_iter().map(|(subpath, targets)| {
            let import = format!("{name}{}", &subpath[".".len()..]);
            (import, Vec::from_iter(targets.into_iter().flat_map(sources)))
        });
        let mut found = Vec::from_iter(entry_points.filter(|(_, sources)| !sources.is_empty()));
        if manifest.get("exports").is_none() {
            let inside = out_dirs.iter().filter_map(|dir| dir.strip_prefix(&package).ok());
            let deep = inside.map(|dir| format!("{name}/{}/*", dir.display()));
            found.extend(deep.map(|import| (import, vec![text(&root.join("*"))])));
        }
        found.into_iter().map(|(import, sources)| (import, sources.into())).collect()
    }
}

/// No target can have this directory's name.
fn own_dir(config: &Path) -> PathBuf {
    config.with_file_name(".check").join(".tsc")
}

/// Whether its package's `build` script has tsc emit. If not, its `outDir` may hold a bundle.
fn is_the_build(info: &RepoInfo<'_>, project: &Project) -> bool {
    let manifest = project.emits().then(|| info.json(&project.dir.join("package.json"))).flatten();
    let script = manifest.as_ref().and_then(|it| it["scripts"]["build"].as_str());
    script.unwrap_or_default().split(['&', ';']).any(|command| {
        let has = |word: &str| command.split_whitespace().any(|it| it == word);
        has("tsc") && !has("--noEmit") && !has("--emitDeclarationOnly")
    })
}

/// The sources of a file that the project would emit to a directory of its own.
fn sources_behind(project: &Project, emitted: &Path) -> Option<Vec<Value>> {
    let out_dirs = ["declarationDir", "outDir"].map(|it| project.paths(it)).concat();
    let inside = out_dirs.iter().find_map(|dir| emitted.strip_prefix(dir).ok())?;
    Some(sources_at(&project.root_dir().join(inside)))
}

/// The sources of an entry point. One that tsc does not emit stands for itself.
fn sources_at(emitted: &Path) -> Vec<Value> {
    let sources = Vec::from_iter(sources_of(&emitted.to_string_lossy()).map(Value::from));
    if sources.is_empty() { vec![text(emitted)] } else { sources }
}

fn text(path: &Path) -> Value {
    path.to_string_lossy().into()
}
