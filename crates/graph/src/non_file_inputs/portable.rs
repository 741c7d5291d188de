//! A key that can cross machines: the local one, with tools by content in place of by stat.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use checkride_model::{Check, Digest, Env, Hasher, Listing, Reads, RelPath};
use checkride_tree::Outside;
use rustc_hash::FxHashMap;

use super::{ConfigsId, NonFileInputs, SearchPath, configs_id, list_values, outside_configs, part};
use crate::environment::Variables;
use crate::{Graph, Scope, Settings, World};

/// It stands for the system's libraries, which the repo's own code can lean on.
const DISTRIBUTION: &str = "/etc/os-release";

/// What a check takes from this machine, digested so that an equal machine agrees.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub digest: Digest,
    /// Whether it holds files that the local key does not look at.
    pub is_deep: bool,
}

/// A program or a directory outside the repo's files.
pub struct Tool<'a> {
    pub path: &'a Path,
    /// Where a script's interpreter is looked for.
    pub search_path: &'a [PathBuf],
    /// Whether the toolchains behind rustup's proxies count already.
    pub has_toolchains: bool,
}

/// Digests a tool, or says why its content cannot vouch for what it does. `None` if it is absent.
pub type ToolContent<'a> = &'a mut dyn FnMut(Tool<'_>) -> Result<Option<Machine>, String>;

/// What checks keyed together have in common.
#[derive(Default)]
struct Known<'a> {
    configs: FxHashMap<ConfigsId<'a>, Result<Digest, String>>,
    programs: FxHashMap<(Digest, &'a Path), Option<PathBuf>>,
}

impl Settings {
    /// The platform that `check` is sent to, if it is.
    pub(crate) fn workers_of<'a>(&self, check: &'a Check) -> Option<&'a BTreeMap<String, String>> {
        check.tuning.remote.as_ref().filter(|_| self.remote_exec && check.command().is_some())
    }
}

impl Graph {
    /// Whether `step` goes to the server's workers. Its key then says so.
    pub fn runs_on_workers(&self, step: usize) -> bool {
        self.settings.workers_of(self.plan.check(step)).is_some()
    }

    /// What `step` needs that its scope cannot bring to a worker, or back.
    pub fn stays_here(&self, step: usize) -> Option<&'static str> {
        let (check, scope) = (self.plan.check(step), self.scope(step));
        let command = check.command()?;
        let obstacles = [
            (
                command.wrapper.is_some()
                    || command.precondition.is_some()
                    || command.one_by_one
                    || command.may_stray
                    || command.in_copy
                    || !command.scratch.is_empty(),
                "it takes several steps",
            ),
            (check.reads_git() || !self.narrowing_args(step).is_empty(), "it reads git's state"),
            (!scope.outside.is_empty() || !scope.foreign.is_empty(), "it reads outside the repo"),
            (check.inputs.writes_ignored && scope.outputs.is_empty(), "it declares no \"outputs\""),
            (
                self.plan.may_be_built_on(step),
                "a later check may read what it writes; declare its \"outputs\", even as []",
            ),
        ];
        obstacles.into_iter().find(|(applies, _)| *applies).map(|(_, obstacle)| obstacle)
    }

    /// All that a worker gets of the environment: what the entry names, and what the key holds.
    pub fn worker_environment(&self, step: usize) -> Env {
        let variables = Variables::of(self.plan.check(step), &self.settings);
        let mut env = variables.given(&self.settings.env);
        env.0.retain(|name, _| {
            name != "PATH" && variables.names(name) || variables.is_portable(name)
        });
        env
    }

    /// For each step, its machine, or what keeps its result from being shared.
    pub fn machines(
        &self,
        steps: &[usize],
        world: &mut World,
        content: ToolContent<'_>,
    ) -> Vec<Result<Machine, String>> {
        let (mut lasting, mut known) = Default::default();
        let mut non_file_inputs =
            NonFileInputs::new(&self.settings, &world.snapshot, &mut world.outside, &mut lasting);
        let mut values = FxHashMap::default();
        let of = |&step: &usize| {
            let (check, scope) = (self.plan.check(step), self.scope(step));
            let machine = match self.runs_on_workers(step) {
                true => Machine { digest: Digest::of("a worker"), is_deep: false },
                false if self.basis(step).is_traced() && check.inputs.reads == Reads::Open => {
                    require_seal(Variables::of(check, &self.settings).is_sealed(), true)?;
                    // Its witness has its tools and configs, but may lack what `inputs` names.
                    let named = !scope.outside.is_empty() && self.basis(step).has_scope();
                    let configs = named.then(|| non_file_inputs.portable_configs(check, scope));
                    Machine { digest: Digest::of_value(configs.transpose()?), is_deep: false }
                }
                false => non_file_inputs.machine(check, scope, &mut known, content)?,
            };
            let variables = Variables::of(check, &self.settings);
            let values = values.entry(variables).or_insert_with(|| {
                let env = variables.given(&self.settings.env);
                list_values(&env, &self.settings, |name| variables.is_portable(name)).digest()
            });
            Ok(Machine { digest: Digest::of_value((machine.digest, *values)), ..machine })
        };
        steps.iter().map(of).collect()
    }

    /// The key last taken for `step`, as any equal `machine` would have it.
    pub fn portable_key(&self, step: usize, machine: Machine) -> Option<Digest> {
        let (mut parts, files) = self.key_listings(step)?;
        // A server keeps one entry a key, so the scope tells a traced check's witnesses apart.
        parts.push("scope", files?.digest());
        let local = [part::VARIABLES, part::TOOLS, part::PROGRAMS, part::CONFIGS];
        parts.0.retain(|(name, _)| local.iter().all(|it| name != it));
        parts.push("machine", machine.digest);
        Some(parts.digest())
    }
}

impl<'a> NonFileInputs<'a> {
    fn machine(
        &mut self,
        check: &'a Check,
        scope: &'a Scope,
        known: &mut Known<'a>,
        content: ToolContent<'_>,
    ) -> Result<Machine, String> {
        if check.inputs.reads == Reads::Open {
            require_seal(
                Variables::of(check, self.settings).is_sealed(),
                check.tuning.tools.is_some(),
            )?;
        }
        let id = configs_id(check, scope);
        let configs =
            known.configs.entry(id).or_insert_with(|| self.portable_configs(check, scope));
        let mut hasher = Hasher::new("machine");
        hasher.field(configs.clone()?.0);

        let cwd = check.root.under(&self.settings.root);
        let SearchPath(dirs, id) = self.environment(check).search_path.seen_from(&cwd);
        let program = check.command().and_then(|command| command.argv.first()).map(Path::new);
        let named = program.into_iter().chain(check.tuning.tools.iter().flatten().map(Path::new));
        let find = |name: &'a Path| match name.components().count() {
            2.. => Some(cwd.join(name)),
            _ => {
                let search = || Outside::find_program(dirs.iter().map(PathBuf::as_path), name);
                known.programs.entry((id, name)).or_insert_with(search).clone()
            }
        };
        let named: Vec<_> = named.filter_map(find).collect();
        let has_toolchains = check.inputs.tools.iter().any(|it| it.ends_with("rustlib/components"));
        let mut is_deep = false;
        for path in check.inputs.tools.iter().chain(&named) {
            if let Some(place) = self.counts_as_a_file(path) {
                // Its scope may not hold it.
                let inside = RelPath::within(&self.settings.root, path).unwrap_or_default();
                let bytes = self.snapshot.file_digest(&inside).map_err(|it| it.to_string())?;
                hasher.field(place.0).field(bytes.unwrap_or(place).0);
            } else if let Some(tool) = content(Tool { path, search_path: &dirs, has_toolchains })? {
                hasher.field(tool.digest.0);
                is_deep |= tool.is_deep;
            }
        }
        Ok(Machine { digest: hasher.finish(), is_deep })
    }

    /// Version managers' settings are left out, since no tool of a shared check is a shim.
    fn portable_configs(&mut self, check: &Check, scope: &Scope) -> Result<Digest, String> {
        let is_named = |path: &PathBuf| scope.outside.contains(path);
        let is_a_managers = |path: &PathBuf| {
            self.settings.open_inputs.outside.contains(path) && !check.inputs.outside.contains(path)
        };
        let mut paths = outside_configs(check, scope, self.settings);
        paths.retain(|path| is_named(path) || !is_a_managers(path) && !only_names_a_user(path));
        paths.extend((check.inputs.reads == Reads::Open).then(|| DISTRIBUTION.into()));
        let mut listing = Listing::default();
        for path in paths {
            if self.counts_as_a_file(&path).is_none()
                && let Some(seen) = self.outside.config(&path).map_err(|it| it.to_string())?
            {
                listing.push(self.label(&path), seen.digest);
            }
        }
        Ok(listing.digest())
    }
}

/// Git's config counts only because it can say where the ignore rules are.
fn only_names_a_user(path: &Path) -> bool {
    (path.ends_with(".gitconfig") || path.ends_with("git/config"))
        && std::fs::read(path).is_ok_and(|it| !it.to_ascii_lowercase().contains_str("excludesfile"))
}

fn require_seal(has_env: bool, has_tools: bool) -> Result<(), String> {
    const ENV: (&str, &str) = ("every variable", r#""env" (the variables that it reads)"#);
    const TOOLS: (&str, &str) =
        ("every program on PATH", r#""tools" (the programs that it starts)"#);
    let lacking = [(has_env, ENV), (has_tools, TOOLS)].into_iter().filter(|(has, _)| !has);
    let (counted, keys): (Vec<_>, Vec<_>) = lacking.map(|(_, words)| words).unzip();
    if keys.is_empty() {
        return Ok(());
    }
    Err(format!(
        "it runs the repo's code, so it depends on {}. To seal it, give its entry {}",
        counted.join(" and "),
        keys.join(" and ")
    ))
}
