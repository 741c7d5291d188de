//! A workspace's packages, and what `turbo.json` or `nx.json` says of their tasks.

use std::collections::BTreeSet;
use std::sync::Arc;

use checkride_model::RelPath;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::runner::{Kind, Runner};
use crate::json::strings;
use crate::node::{Package, Place};
use crate::repo_info::RepoInfo;
use crate::{dependencies, globs};

pub(super) struct Workspace {
    pub root: RelPath,
    pub members: Vec<Member>,
    turbo: Option<Arc<Value>>,
    nx: Option<Arc<Value>>,
}

pub(super) struct Member {
    pub dir: RelPath,
    package: Arc<Package>,
    /// Its own `turbo.json`.
    turbo: Option<Arc<Value>>,
}

impl Member {
    pub fn has(&self, script: &str) -> bool {
        self.package.scripts.iter().any(|it| it.0 == script)
    }

    fn name(&self) -> &str {
        self.package.name.as_deref().unwrap_or_default()
    }
}

impl Workspace {
    /// The root of the one that holds `dir`, else `dir`.
    pub fn root_of(info: &RepoInfo<'_>, dir: &RelPath) -> RelPath {
        let place = Place::at(info, dir);
        place.upwards().find(|it| it.is_workspace_root).map_or(dir, |it| &it.dir).clone()
    }

    /// `config` takes the place of the root's `turbo.json`.
    pub fn at(info: &RepoInfo<'_>, root: &RelPath, config: Option<&RelPath>) -> Self {
        let cx = &info.cx;
        let json = |dir: &RelPath, names: &[&str]| {
            let file = names.iter().map(|it| dir.join(it)).find(|it| cx.files.is_file(it))?;
            info.json(&cx.absolute(&file))
        };
        let turbo_in = |dir: &RelPath| json(dir, &["turbo.json", "turbo.jsonc"]);
        let turbo = config.map_or_else(|| turbo_in(root), |it| info.json(&cx.absolute(it)));
        let member = |dir: RelPath| {
            let package = info.package(&cx.absolute(&dir.join("package.json")))?;
            Some(Member { turbo: turbo.as_ref().and_then(|_| turbo_in(&dir)), package, dir })
        };
        let members = dependencies::npm_members(info, root).into_iter().filter_map(member);
        Self { root: root.clone(), members: members.collect(), nx: json(root, &["nx.json"]), turbo }
    }

    /// The runner whose config is here.
    pub fn kind(&self) -> Kind {
        match (&self.turbo, &self.nx) {
            (Some(_), _) => Kind::Turbo,
            (None, Some(_)) => Kind::Nx,
            (None, None) => Kind::Manager,
        }
    }

    /// A filter that goes by the dependency graph or by git chooses them all.
    pub fn chosen(&self, filters: &[String]) -> Vec<&Member> {
        let compile = |is_negated: bool| {
            let all = filters.iter().filter(|it| it.starts_with('!') == is_negated);
            let all = all.map(|it| it.trim_start_matches('!').trim_matches(['{', '}']));
            let is_wide = |it: &&str| it.contains("...") || it.contains('[') || it.contains("tag:");
            let (wide, exact): (Vec<_>, Vec<_>) = all.partition(is_wide);
            globs::compile(&exact)
                .ok()
                .filter(|_| is_negated || wide.is_empty() && !exact.is_empty())
        };
        let matches = |set: &globset::GlobSet, member: &Member| {
            let inside = RelPath::new(member.dir.below(&self.root).unwrap_or_default());
            let unscoped = member.name().rsplit('/').next().unwrap_or_default();
            set.is_match(member.name()) || set.is_match(unscoped) || globs::covers(set, &inside)
        };
        let (wanted, unwanted) = (compile(false), compile(true));
        let is_left_out = |member: &Member| {
            let inside = RelPath::new(member.dir.below(&self.root).unwrap_or_default());
            unwanted.iter().any(|it| it.is_match(member.name()) || it.is_match(inside.as_path()))
        };
        let all = self.members.iter().filter(|it| !is_left_out(it));
        all.filter(|member| wanted.as_ref().is_none_or(|set| matches(set, member))).collect()
    }

    /// The packages that another one lists.
    pub fn depended_on(&self) -> impl Iterator<Item = &Member> {
        let lists =
            self.members.iter().flat_map(|it| [&it.package.installed, &it.package.possible]);
        let names = FxHashSet::from_iter(lists.flatten().map(|(name, _)| name.as_str()));
        self.members.iter().filter(move |it| names.contains(it.name()))
    }

    /// Whether `turbo.json` has the root's own script run with the packages'.
    pub fn has_root_task(&self, task: &str) -> bool {
        self.turbo.iter().any(|json| !turbo_tasks(json)[format!("//#{task}")].is_null())
    }

    /// Whether Nx has targets that are no package's scripts, which only it can run.
    pub fn has_nx_targets(&self, info: &RepoInfo<'_>) -> bool {
        let has_plugins =
            |json: &Value| json["plugins"].as_array().is_some_and(|it| !it.is_empty());
        let has_executor = |json: &Value| {
            let mut all = json["targetDefaults"].as_object().into_iter().flatten();
            all.any(|(_, it)| !it["executor"].is_null() || !it["command"].is_null())
        };
        let root = info.package(&info.cx.absolute(&self.root.join("package.json")));
        self.members.is_empty()
            || root.is_some_and(|it| it.has("nx"))
            || self.nx.iter().any(|json| has_plugins(json) || has_executor(json))
            || self.members.iter().any(|it| it.package.has("nx"))
            || !info.cx.files.find(&self.root, &|name| name == b"project.json").is_empty()
    }

    /// Whether `nx.json` speaks of the task.
    pub fn nx_names(&self, task: &str) -> bool {
        self.nx.iter().any(|json| json.to_string().contains(&format!("\"{task}\"")))
    }

    /// All that must run before the task, each as `name`, `^name` or `package#name`. With no
    /// `member`, by the root's config alone.
    pub fn before(&self, kind: Kind, member: Option<&Member>, task: &str) -> BTreeSet<String> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![task.to_owned()]);
        while let Some(task) = pending.pop() {
            let (member, name) =
                if task.starts_with("//#") { (None, &*task) } else { (member, name_of(&task)) };
            for item in
                self.setting(kind, member, name, "dependsOn").as_array().into_iter().flatten()
            {
                let is_of_others = item["dependencies"] == true || !item["projects"].is_null();
                let sign = if is_of_others || task.contains(['^', '#']) { "^" } else { "" };
                let Some(text) = item.as_str().or(item["target"].as_str()) else { continue };
                let needed =
                    if text.contains(['^', '#']) { text.into() } else { [sign, text].concat() };
                pending.extend(found.insert(needed.clone()).then_some(needed));
            }
        }
        found
    }

    /// The same in any package that the runner chooses, which need not have the task's script.
    pub fn before_any(&self, runner: &Runner, task: &str) -> BTreeSet<String> {
        let members = match task.split_once('#') {
            Some(("//", _)) => Vec::new(),
            Some((package, _)) => self.chosen(&[package.to_owned()]),
            None => self.chosen(&runner.filters),
        };
        let of_root = members.is_empty().then(|| self.before(runner.kind, None, task));
        let of_members = members.iter().map(|it| self.before(runner.kind, Some(it), name_of(task)));
        let is_also_roots = runner.kind == Kind::Turbo && self.has_root_task(task);
        let as_roots = is_also_roots.then(|| self.before(runner.kind, None, &format!("//#{task}")));
        of_members.chain(of_root).chain(as_roots).flatten().collect()
    }

    /// The globs of what the task writes, from the package. A glob over sources would take them
    /// out of the check's inputs, so only those in git-ignored directories count.
    pub fn outputs(
        &self,
        info: &RepoInfo<'_>,
        kind: Kind,
        member: &Member,
        task: &str,
    ) -> Vec<String> {
        let all = strings(self.setting(kind, Some(member), task, "outputs"));
        let all = all.map(|glob| glob.strip_prefix("{projectRoot}/").unwrap_or(glob));
        let is_ignored = |glob: &&str| {
            let dir = member.dir.resolve(globs::fixed_part(glob)).filter(|it| *it != member.dir);
            !glob.starts_with(['!', '$', '{'])
                && globs::compile(&[glob]).is_ok()
                && dir.is_some_and(|dir| info.cx.files.is_ignored_dir(&dir))
        };
        all.filter(is_ignored).map(Into::into).collect()
    }

    fn setting<'w>(
        &'w self,
        kind: Kind,
        member: Option<&'w Member>,
        task: &str,
        key: &str,
    ) -> &'w Value {
        let found = match (kind, &self.turbo, &self.nx) {
            (Kind::Turbo, Some(json), _) => {
                let own = member
                    .iter()
                    .flat_map(|it| &it.turbo)
                    .map(|json| &turbo_tasks(json)[task][key]);
                let tasks = turbo_tasks(json);
                let named = member.and_then(|it| tasks.get(format!("{}#{task}", it.name())));
                let shared = named.unwrap_or(&tasks[task]);
                own.chain([&shared[key]]).find(|it| !it.is_null())
            }
            (Kind::Nx | Kind::Lerna, _, Some(json)) => Some(&json["targetDefaults"][task][key]),
            _ => None,
        };
        found.unwrap_or(&Value::Null)
    }
}

/// Turborepo 1 calls them a pipeline.
fn turbo_tasks(json: &Value) -> &Value {
    json.get("tasks").unwrap_or(&json["pipeline"])
}

/// The script in `name`, `^name` or `package#name`.
pub(super) fn name_of(task: &str) -> &str {
    task.rsplit(['^', '#']).next().unwrap_or(task)
}
