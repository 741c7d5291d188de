//! The parts of a key that are not the repo's files: the entry, environment, tools and git.

mod beyond;
pub(crate) mod entry;
pub(crate) mod portable;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::BString;
use checkride_model::{Check, Digest, Env, Hasher, Inputs, Listing, Reads, RelPath};
use checkride_tree::{Outside, Snapshot};
use rustc_hash::FxHashMap;

use crate::Settings;
use crate::basis::Basis;
use crate::db::Narrowing;
use crate::environment::Variables;
use crate::scope::Scope;

/// The names of a key's parts. An explanation words each in its own way.
pub(crate) mod part {
    pub const FILES: &str = "files";
    pub const ENTRY: &str = "entry";
    pub const VARIABLES: &str = "variables";
    pub const TOOLS: &str = "tools";
    pub const PROGRAMS: &str = "programs";
    pub const CONFIGS: &str = "configs";
    pub const BEYOND: &str = "files outside the repo";
    pub const GIT: &str = "git";
}

/// Looks at the world once for a batch of checks.
pub(crate) struct NonFileInputs<'a> {
    settings: &'a Settings,
    snapshot: &'a Snapshot,
    outside: &'a mut Outside,
    lasting: &'a mut Lasting,
    environments: FxHashMap<Variables<'a>, Environment>,
    programs: FxHashMap<Digest, Digest>,
    /// The program that a name starts.
    found: FxHashMap<(Digest, &'a OsStr, Measure), Option<Digest>>,
    configs: FxHashMap<ConfigsId<'a>, Result<(Digest, Digest), String>>,
    tools: FxHashMap<(&'a [PathBuf], Measure), Listing>,
    /// The tools of the check before, which the next one is likely to share.
    last_tools: Option<(Listing, Measure, [Digest; 2])>,
    head: Option<Result<Option<String>, String>>,
    git_state: Option<Result<Listing, String>>,
    beyond: beyond::Beyond<'a>,
}

/// What holds from one batch to the next.
#[derive(Default)]
pub(crate) struct Lasting {
    /// The listings behind the keys' parts, other than files and entries.
    pub listings: FxHashMap<Digest, Arc<Listing>>,
    /// By a digest of their `Variables`.
    environments: FxHashMap<Digest, Environment>,
}

/// All that decides which configs outside the repo a check has.
type ConfigsId<'a> = (&'a [&'static str], &'a [PathBuf], &'a [PathBuf], bool);

/// What stands for a tool.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Measure {
    /// Any reinstall moves it, so it also vouches for what a launcher loads.
    Stat,
    /// It survives a reinstall. That is enough where a trace has what the tool loads.
    Content,
}

#[derive(Clone)]
struct Environment {
    digest: Digest,
    search_path: SearchPath,
}

/// Directories of programs, with a digest that names them.
#[derive(Clone)]
struct SearchPath(Arc<[PathBuf]>, Digest);

impl SearchPath {
    fn new(dirs: Vec<PathBuf>) -> Self {
        let mut hasher = Hasher::new("search path");
        dirs.iter().for_each(|dir| _ = hasher.field(dir.as_os_str().as_encoded_bytes()));
        Self(dirs.into(), hasher.finish())
    }

    fn seen_from(&self, cwd: &Path) -> Self {
        if self.0.iter().all(|dir| dir.is_absolute()) {
            return self.clone();
        }
        Self::new(self.0.iter().map(|dir| cwd.join(dir)).collect())
    }
}

impl<'a> NonFileInputs<'a> {
    pub fn new(
        settings: &'a Settings,
        snapshot: &'a Snapshot,
        outside: &'a mut Outside,
        lasting: &'a mut Lasting,
    ) -> Self {
        let (environments, programs, found, configs, tools, head, git_state) = Default::default();
        Self {
            settings,
            snapshot,
            outside,
            lasting,
            environments,
            programs,
            found,
            configs,
            tools,
            last_tools: None,
            head,
            git_state,
            beyond: Default::default(),
        }
    }

    /// The parts but the entry, and a digest of the stamps of the configs and tools. `Err` says
    /// why it is uncacheable.
    pub fn of(
        &mut self,
        check: &'a Check,
        scope: &'a Scope,
        basis: Basis,
        narrowing: Option<&Narrowing>,
    ) -> Result<(Listing, Digest), String> {
        let mut foreign = scope.foreign.iter().filter(|_| basis.has_scope());
        if let Some(path) = foreign.find(|path| !matches!(self.outside.tool(path), Ok(None))) {
            return Err(format!(
                "a manifest depends on {}, outside the repo; run checkride from a directory that holds both",
                path.display()
            ));
        }
        let environment = self.environment(check);
        let cwd = check.root.under(&self.settings.root);
        let search_path = environment.search_path.seen_from(&cwd);
        let (mut parts, mut stamps) = (Listing(Vec::with_capacity(6)), Listing::empty_digest());
        parts.push(part::VARIABLES, environment.digest);
        if basis.has_scope() {
            let configs = self.configs(check, scope)?;
            parts.push(part::CONFIGS, configs.0);
            stamps = configs.1;
        }
        if basis.has_scope() || check.tuning.tools.is_some() {
            let [tools, stats] = self.tool_digests(check, basis, &cwd, &search_path)?;
            parts.push(part::TOOLS, tools);
            stamps = Digest::of_value((stamps, stats));
        }
        if basis.has_all_programs(check) {
            parts.push(part::PROGRAMS, self.programs(&search_path)?);
        }
        if scope.is_widened() {
            parts.push(part::BEYOND, self.beyond(check)?);
        }
        let has_git_state = basis.has_git_state(check);
        if check.reads_git() || has_git_state || narrowing.is_some() {
            let git = self.git(has_git_state, narrowing)?;
            parts.push(part::GIT, self.keep(git));
        }
        Ok((parts, stamps))
    }

    fn keep(&mut self, listing: Listing) -> Digest {
        let digest = listing.digest();
        self.lasting.listings.entry(digest).or_insert_with(|| listing.into());
        digest
    }

    fn environment(&mut self, check: &'a Check) -> Environment {
        let variables = Variables::of(check, self.settings);
        if let Some(known) = self.environments.get(&variables) {
            return known.clone();
        }
        let id = Digest::of_value(variables);
        let known = self.lasting.environments.get(&id).cloned();
        let environment = known.unwrap_or_else(|| self.list_variables(variables));
        self.lasting.environments.insert(id, environment.clone());
        self.environments.entry(variables).or_insert(environment).clone()
    }

    fn list_variables(&mut self, variables: Variables) -> Environment {
        let env = variables.given(&self.settings.env);
        let listing = list_values(&env, self.settings, |name| variables.counts(name));
        Environment { digest: self.keep(listing), search_path: SearchPath::new(env.lasting_path()) }
    }

    fn configs(&mut self, check: &'a Check, scope: &'a Scope) -> Result<(Digest, Digest), String> {
        let id = configs_id(check, scope);
        if let Some(known) = self.configs.get(&id) {
            return known.clone();
        }
        let read = self.read_configs(check, scope);
        self.configs.entry(id).or_insert(read).clone()
    }

    fn read_configs(&mut self, check: &Check, scope: &Scope) -> Result<(Digest, Digest), String> {
        let (mut listing, mut stamps) = (Listing::default(), Hasher::new("stamps"));
        for path in outside_configs(check, scope, self.settings) {
            if self.counts_as_a_file(&path).is_some() {
                continue;
            }
            match self.outside.config(&path).map_err(|error| error.to_string())? {
                Some(seen) => {
                    listing.push(self.label(&path), seen.digest);
                    stamps.field(seen.stamps.0);
                }
                None if scope.outside.contains(&path) => {
                    return Err(format!(
                        "its input {} matches nothing; mend or remove it",
                        path.display()
                    ));
                }
                None => {}
            }
        }
        Ok((self.keep(listing), stamps.finish()))
    }

    /// What the key holds of the check's tools, and a digest of their stats.
    fn tool_digests(
        &mut self,
        check: &'a Check,
        basis: Basis,
        cwd: &Path,
        search_path: &SearchPath,
    ) -> Result<[Digest; 2], String> {
        let measure = if basis.is_traced() { Measure::Content } else { Measure::Stat };
        let stats = self.tools(check, cwd, search_path, Measure::Stat)?;
        if let Some((last, measured, digests)) = &self.last_tools
            && (last, *measured) == (&stats, measure)
        {
            return Ok(*digests);
        }
        let tools = self.tools(check, cwd, search_path, measure)?;
        let digests = [self.keep(tools), stats.digest()];
        Ok(self.last_tools.insert((stats, measure, digests)).2)
    }

    fn tools(
        &mut self,
        check: &'a Check,
        cwd: &Path,
        search_path: &SearchPath,
        measure: Measure,
    ) -> Result<Listing, String> {
        let mut listing = Listing::default();
        for inputs in self.settings.inputs_of(check) {
            if let Some(known) = self.tools.get(&(&inputs.tools[..], measure)) {
                listing.0.extend_from_slice(&known.0);
                continue;
            }
            let mut found = Listing::default();
            for path in &inputs.tools {
                found.0.extend(self.tool(path, measure)?.map(|digest| (self.label(path), digest)));
            }
            listing.0.extend_from_slice(&found.0);
            self.tools.insert((&inputs.tools, measure), found);
        }
        let program = check.command().and_then(|command| command.argv.first()).map(Path::new);
        for name in program.into_iter().chain(check.tuning.tools.iter().flatten().map(Path::new)) {
            let is_path = name.components().count() > 1;
            let found = if is_path {
                self.tool(&cwd.join(name), measure)
            } else {
                self.find(search_path, name, measure)
            };
            match found? {
                Some(digest) => listing.push(self.label(name), digest),
                // It is likely a typo, behind which the real tool hides.
                None if check.tuning.tools.iter().flatten().any(|tool| name == Path::new(tool)) => {
                    return Err(format!(
                        "its tool {} is not on PATH; install it, or take it out of \"tools\"",
                        name.display()
                    ));
                }
                None => {}
            }
        }
        Ok(listing)
    }

    fn tool(&mut self, path: &Path, measure: Measure) -> Result<Option<Digest>, String> {
        let digest = match (self.counts_as_a_file(path), measure) {
            (None, Measure::Stat) => self.outside.tool(path),
            (None, Measure::Content) => self.outside.tool_content(path, &self.settings.root),
            (place, _) => Ok(place),
        };
        digest.map_err(|error| error.to_string())
    }

    fn find(
        &mut self,
        SearchPath(dirs, id): &SearchPath,
        name: &'a Path,
        measure: Measure,
    ) -> Result<Option<Digest>, String> {
        let id = (*id, name.as_os_str(), measure);
        if let Some(known) = self.found.get(&id) {
            return Ok(*known);
        }
        let path = Outside::find_program(dirs.iter().map(PathBuf::as_path), name);
        let digest = path.map_or(Ok(None), |path| self.tool(&path, measure))?;
        Ok(*self.found.entry(id).or_insert(digest))
    }

    fn programs(&mut self, SearchPath(search_path, id): &SearchPath) -> Result<Digest, String> {
        if let Some(known) = self.programs.get(id) {
            return Ok(*known);
        }
        let dirs: Vec<_> =
            search_path.iter().map(|dir| (dir.clone(), self.counts_as_a_file(dir))).collect();
        let (digest, listing) = self.outside.programs.on(&dirs).map_err(|it| it.to_string())?;
        self.lasting.listings.insert(digest, listing);
        Ok(*self.programs.entry(*id).or_insert(digest))
    }

    fn git(&mut self, is_whole: bool, narrowing: Option<&Narrowing>) -> Result<Listing, String> {
        let ask = || self.snapshot.checkout().commit("HEAD").map_err(|error| error.to_string());
        let head = self.head.get_or_insert_with(ask).clone()?;
        let mut listing = Listing::default();
        listing.push("HEAD", Digest::of(head.unwrap_or_default()));
        // Of a user's command we do not know which part of git's state it reads.
        if is_whole {
            let ask = || self.snapshot.checkout().state().map_err(|error| error.to_string());
            listing.0.extend(self.git_state.get_or_insert_with(ask).clone()?.0);
        }
        if let Some(narrowing) = narrowing {
            listing.push("the base", Digest::of(&narrowing.base));
        }
        Ok(listing)
    }

    /// For a path that the scope holds by content, a digest of where it is. Its stat would keep
    /// two checkouts from sharing a key.
    fn counts_as_a_file(&self, path: &Path) -> Option<Digest> {
        let inside = RelPath::within(&self.settings.root, path)?;
        self.snapshot.hidden_from(&inside).is_none().then(|| Digest::of(inside.as_bytes()))
    }

    /// A path as it reads from any checkout.
    fn label(&self, path: &Path) -> BString {
        if !path.as_os_str().as_encoded_bytes().contains(&b'/') {
            return path.as_os_str().as_encoded_bytes().into();
        }
        let in_git_dir = path.ancestors().find(|dir| dir.ends_with(".git")).and_then(Path::parent);
        let from = |dir: &Path| path.strip_prefix(dir).ok();
        let home = || self.settings.env.path("HOME");
        let short =
            (in_git_dir.and_then(from).or_else(|| from(&self.settings.root)).map(Path::to_owned))
                .or_else(|| Some(Path::new("~").join(from(&home()?)?)));
        short.as_deref().unwrap_or(path).as_os_str().as_encoded_bytes().into()
    }
}

/// Digests of the values, alike wherever the checkout is.
fn list_values(env: &Env, settings: &Settings, counts: impl Fn(&OsStr) -> bool) -> Listing {
    let mut listing = Listing::default();
    for (name, value) in env.0.iter().filter(|(name, _)| counts(name)) {
        let mut hasher = Hasher::new("variable");
        hasher.field_without(value.as_encoded_bytes(), &settings.root);
        listing.push(name.as_encoded_bytes(), hasher.finish());
    }
    listing
}

fn configs_id<'a>(check: &'a Check, scope: &'a Scope) -> ConfigsId<'a> {
    let inputs = &check.inputs;
    (&inputs.configs, &inputs.outside, &scope.outside, inputs.reads == Reads::Open)
}

/// Every config that `check` looks for above the repo or at home, there or not.
pub(crate) fn outside_configs(check: &Check, scope: &Scope, settings: &Settings) -> Vec<PathBuf> {
    let mut paths = scope.outside.clone();
    paths.extend(settings.inputs_of(check).flat_map(|inputs| configs_beyond(inputs, settings)));
    let mut seen = rustc_hash::FxHashSet::default();
    paths.retain(|path| seen.insert(path.clone()));
    paths
}

fn configs_beyond(inputs: &Inputs, settings: &Settings) -> impl Iterator<Item = PathBuf> {
    let in_dir = |dir: &Path| Vec::from_iter(inputs.configs.iter().map(|name| dir.join(name)));
    settings.root.ancestors().skip(1).flat_map(in_dir).chain(inputs.outside.iter().cloned())
}
