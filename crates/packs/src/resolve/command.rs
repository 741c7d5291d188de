//! The process that a check spawns: its arguments, environment and limits.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;
use std::time::Duration;

use checkride_config::{CheckEntry, ConfigError};
use checkride_model::{Action, Check, Command, Inputs, Pack, Reads, RelPath};

use super::check::own_file;
use super::layers::Layers;
use super::{NO_FILES, NO_FIXER, Purpose, Resolver, Site, inputs, lists, own};
use crate::adapter::{Adapter, Run};
use crate::cargo::Place;
use crate::own::What;
use crate::repo_info::RepoInfo;
use crate::{globs, packs, stale, tools, unseen};

pub const DEFAULT_TIMEOUT_SECONDS: f64 = 600.0;
const OUT: &str = "{out}";

/// A check as its adapter's data and its entry describe it, for the adapter to refine.
pub(crate) struct Draft<'a> {
    pub info: &'a RepoInfo<'a>,
    pub root: &'a RelPath,
    pub entry: &'a CheckEntry,
    /// Whether `words` are the adapter's own, but for `repo_args`.
    pub as_shipped: bool,
    /// The arguments of the repo's own command, which follow the adapter's flags.
    pub repo_args: Option<&'a [String]>,
    /// The same as the repo wrote them, with those that we leave out.
    pub typed_args: &'a [String],
    /// The variables that the repo's own command sets.
    pub repo_env: &'a [(String, String)],
    /// Its `env`: the only ones of the caller's variables that it gets.
    pub seal: Option<&'a [String]>,
    /// The command and its arguments, before the pin chain and with placeholders unfilled.
    pub words: &'a mut Vec<String>,
    /// What `{files}` stands for, if `words` hold it.
    pub scripts: &'a [OsString],
    pub command: &'a mut Command,
    pub inputs: &'a mut Inputs,
}

impl Draft<'_> {
    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.command.env.push((name.into(), value.into()));
    }

    /// The value that its command would see without ours.
    pub fn given(&self, name: &str) -> Option<&OsStr> {
        let own = self.repo_env.iter().rfind(|it| it.0 == name).map(|it| it.1.as_ref());
        let is_passed = |names| globs::compile(names).is_ok_and(|set| set.is_match(name));
        own.or_else(|| self.info.cx.env.get(name).filter(|_| self.seal.is_none_or(is_passed)))
    }

    /// For a closed tool that a config lets read further.
    pub fn open(&mut self) {
        open(self.inputs, self.root);
    }
}

/// Makes a check open. It keeps all below its root, other packs' targets included.
pub(crate) fn open(inputs: &mut Inputs, root: &RelPath) {
    if inputs.reads != Reads::Open {
        inputs.reads = Reads::Open;
        inputs.always.push(globs::exactly(root));
    }
}

impl Resolver<'_> {
    /// Gives the check its action and inputs. Without an adapter, `entry` holds a command.
    pub(super) fn spawn(
        &self,
        check: &mut Check,
        site: &Site<'_>,
        adapter: Option<&'static Adapter>,
        entry: &CheckEntry,
        layers: &Layers<'_>,
    ) -> Result<(), ConfigError> {
        let (shipped, args) = match self.purpose {
            Purpose::Check => (adapter.map(|adapter| adapter.run), &entry.args),
            Purpose::Fix => (adapter.and_then(|adapter| adapter.fix), &entry.fix_args),
        };
        if self.purpose == Purpose::Fix && shipped.is_none() && args.is_none() {
            check.action = Action::Skip(NO_FIXER.to_owned());
            return Ok(());
        }
        let shipped = shipped.or(adapter.map(|adapter| adapter.run));
        let mut words = words(adapter, shipped, args.as_deref(), entry)?;
        let as_shipped = entry.command.is_none() && args.is_none();
        let (read, listed) = match site.command.map(|it| &it.what) {
            Some(What::Tool(read, listed)) if as_shipped => (Some(read), listed.as_deref()),
            _ => (None, None),
        };
        if let Some((read, shipped)) = read.zip(shipped) {
            words = read.applied_to(&words, shipped.head_length());
        }
        for word in words.iter_mut().filter(|_| check.slot != check.role()) {
            if let Some((flag, file)) = word.split_once("{out}/") {
                *word = format!("{flag}{OUT}/{}", own_file(check, file));
            }
        }
        let is_cargo = words[0].rsplit('/').next() == Some("cargo");
        let may_run_cargo =
            is_cargo || site.pack == Pack::Rust || site.pack == Pack::Repo && self.has_rust;
        let cargo = may_run_cargo.then(|| Place::at(self.info, &site.root));
        if let Some(place) = cargo.as_ref().filter(|_| as_shipped && read.is_none()) {
            words = place.narrow(words);
        }

        let network = adapter.map_or(check.slot == "security", |adapter| adapter.network);
        let mut command = self.command(site, adapter, entry, layers, network);
        command.reports.iter_mut().for_each(|name| *name = own_file(check, name));
        command.reports.extend(words.iter().flat_map(|word| reports_in(word)));
        command.reports.sort_unstable();
        command.reports.dedup();
        check.inputs = inputs::of(self.info, site, adapter, as_shipped, &words).into();
        let is_a_build = check.role() == "build";
        let inputs = Arc::make_mut(&mut check.inputs);
        inputs.writes_ignored |= is_a_build;
        let is_a_script =
            is_a_build || site.command.is_some_and(|it| matches!(it.what, What::Opaque { .. }));
        let is_the_users =
            !check.cached_by_default || layers.crossing(|it| it.tuning.outputs.clone()).is_some();
        command.may_overwrite = is_a_script && !is_the_users;
        inputs.never_cached = network.then(|| "its verdict comes from the network".into());
        if let Some(place) = &cargo {
            place.add_inputs(inputs, &words);
            if !as_shipped || adapter.is_some_and(|adapter| adapter.compiles) {
                inputs.own_cache = Some(place.own_cache());
            }
            if !as_shipped {
                inputs::add_configs_of_pack(inputs, self.info, Pack::Rust);
            }
            if is_cargo || adapter.is_some() && site.pack == Pack::Rust {
                command.lock = Some(place.lock());
            }
            if is_cargo || site.pack == Pack::Rust && (adapter.is_some() || entry.name.is_some()) {
                command.paths_from = place.paths_from();
            }
        }

        let scripts = match site.target.filter(|_| site.pack == Pack::Bash) {
            Some(target) if words.iter().any(|word| word == lists::FILES) => {
                lists::shell_files(self.info.cx.files, &site.root, self.declared[target])?
            }
            _ => Vec::new(),
        };
        let mut draft = Draft {
            info: self.info,
            root: &site.root,
            entry,
            as_shipped,
            repo_args: read.map(|it| &it.args[..]),
            typed_args: read.map_or(&[], |it| &it.typed_args),
            repo_env: site.command.map_or(&[], |it| &it.env),
            seal: check.tuning.env.as_deref().or(self.config.cache.env.as_deref()),
            words: &mut words,
            scripts: &scripts,
            command: &mut command,
            inputs,
        };
        unseen::never_cache_linked_root(&mut draft);
        if let Some(found) = site.command {
            let holder = site.target.map(|at| &self.targets[at].root);
            own::add_reads(
                &mut draft,
                found,
                holder.map_or(site.root.is_root(), |it| *it == site.root),
            );
        }
        if entry.command.is_some() && self.purpose == Purpose::Check {
            stale::defeat(&mut draft, is_a_build);
        }
        let refine = adapter.map_or(Some(tools::refine_command as _), |adapter| adapter.refine);
        if let Some(Err(action)) = refine.map(|refine| refine(&mut draft)) {
            check.action = action;
            return Ok(());
        }
        if site.pack == Pack::Python {
            stale::defeat_in_python(&mut draft);
        } else if site.pack == Pack::Go && draft.inputs.reads == Reads::Open {
            stale::salt_cgo(&mut draft);
            draft.inputs.stats_in_passing = entry.command.is_none();
        }
        draft.inputs.ignores_venv = match site.pack {
            _ if entry.command.is_some() || is_a_script => false,
            Pack::Python => false,
            Pack::Repo => draft.inputs.reads != Reads::Open,
            Pack::Rust => !cargo.as_ref().is_some_and(|it| it.uses_venv),
            _ => true,
        };
        adapter.inspect(|adapter| inputs::settle_nested_repos(&mut draft, adapter));
        let threshold = site.command.and_then(|it| it.threshold.as_ref()).filter(|_| as_shipped);
        threshold.inspect(|it| it.measure(&mut draft));
        let is_measured = threshold.is_some_and(|it| it.starts_tests());
        site.command
            .inspect(|found| own::add_variables(self.info, &mut command, found, is_measured));
        command.files.extend_from_slice(listed.unwrap_or_default());
        command.one_by_one |= listed.is_some() && read.is_some_and(|it| it.one_by_one);

        check.action = match site.pins.launch(&words, &mut command, inputs) {
            _ if listed.is_some_and(<[_]>::is_empty) => Action::Skip(NO_FILES.to_owned()),
            Ok(args) => {
                threshold.inspect(|it| it.enforce(&mut command));
                self.with_args(command, args, &scripts, site, entry)?
            }
            Err(refusal) => Action::Refuse(refusal),
        };
        if let Action::Spawn(command) = &mut check.action
            && let Some(adapter) = adapter.filter(|_| as_shipped)
        {
            let is_unbuilt = site.command.is_some_and(|it| it.is_bare && !it.needs.own);
            for suit in [adapter.without_build.filter(|_| is_unbuilt), adapter.suit_release] {
                suit.inspect(|suit| suit(self.info, &site.root, command));
            }
        }
        if let Action::Spawn(command) = &check.action
            && site.pack == Pack::Bash
            && adapter.is_some()
        {
            lists::add_files(inputs, &site.root, &command.files);
        }
        Ok(())
    }

    /// Appends the arguments, with their placeholders filled.
    fn with_args(
        &self,
        mut command: Command,
        args: &[String],
        scripts: &[OsString],
        site: &Site<'_>,
        entry: &CheckEntry,
    ) -> Result<Action, ConfigError> {
        let cx = &self.info.cx;
        for (at, arg) in args.iter().enumerate() {
            match (arg.as_str(), site.target) {
                (lists::FILES, Some(target)) if site.pack == Pack::Bash => {
                    if let Err(cause) = lists::all_seen(cx.files, &site.root, self.declared[target])
                    {
                        return Ok(Action::Refuse(cause));
                    }
                    if scripts.is_empty() {
                        return Ok(Action::Skip(NO_FILES.to_owned()));
                    }
                    let is_last = at + 1 == args.len();
                    let list = if is_last { &mut command.files } else { &mut command.argv };
                    list.extend_from_slice(scripts);
                }
                (lists::FILES, _) => {
                    let cause = "`{files}` stands for a bash target's files, and this check is in \
                                 none. Move it to a target whose `lang` is `bash`.";
                    return Err(entry.at.error(cause));
                }
                (lists::GO_PACKAGES, _) => {
                    command.argv.extend(lists::go_packages(self.info, &site.root))
                }
                _ => command.argv.push(fill_out(arg, &site.out)),
            }
        }
        Ok(Action::Spawn(Box::new(command)))
    }

    /// All of the command that does not depend on which copy of the tool runs.
    fn command(
        &self,
        site: &Site<'_>,
        adapter: Option<&'static Adapter>,
        entry: &CheckEntry,
        layers: &Layers<'_>,
        network: bool,
    ) -> Command {
        let is_offline =
            !network && entry.command.is_none() && adapter.is_some_and(|it| !it.compiles);
        let adapter = adapter.unwrap_or(&Adapter::PLAIN);
        let spec = packs::spec(site.pack);
        let offline = if is_offline { spec.offline } else { &[] };
        let seconds = (layers.crossing(|entry| entry.timeout))
            .or(adapter.timeout)
            .or(self.config.timeout)
            .unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        let changed_args = entry.changed_args.as_deref().unwrap_or_default();
        let reports = adapter.reports.iter().map(|&name| name.to_owned());
        let out = site.out.to_string_lossy();
        let borrowed = entry.name.as_deref().and_then(tools::named);
        Command {
            reports: reports.chain(changed_args.iter().flat_map(|arg| reports_in(arg))).collect(),
            changed_args: changed_args.iter().map(|arg| arg.replace(OUT, &out)).collect(),
            env: spec.env.iter().chain(offline).map(|&(k, v)| (k.into(), v.into())).collect(),
            // A cap too long to represent is no cap.
            timeout: Duration::try_from_secs_f64(seconds).ok().filter(|_| seconds > 0.0),
            warms_cache: adapter.warms_cache,
            skip_exit_code: entry.skip_exit_code,
            verdict: borrowed.filter(|it| it.judges_commands).unwrap_or(adapter).verdict,
            script_caches: site.command.map(|it| it.caches.clone()).unwrap_or_default(),
            wrapper: adapter.wrapper.filter(|_| entry.command.is_none()),
            ..Command::default()
        }
    }
}

/// The command and its arguments, the entry's in place of the adapter's.
fn words(
    adapter: Option<&Adapter>,
    shipped: Option<Run>,
    written: Option<&[String]>,
    entry: &CheckEntry,
) -> Result<Vec<String>, ConfigError> {
    let shipped = shipped.map(Run::words).unwrap_or_default();
    let (program, args) = shipped.split_first().unwrap_or((&"", &[]));
    let mut words = vec![entry.command.as_deref().unwrap_or(program).to_owned()];
    match written {
        Some(args) => words.extend_from_slice(args),
        None => words.extend(args.iter().map(|&arg| arg.to_owned())),
    }
    let runs_a_tool = matches!(&words[1..], [verb, _, ..] if verb == "exec" || verb == "run");
    match adapter {
        Some(Adapter { name, run: Run::Tool(_), .. })
            if entry.command.is_none() && !runs_a_tool =>
        {
            Err(entry.at.error(format!(
                "`args` replaces all of {name}'s arguments, which are {args:?}. \
                 Keep the first two, or give a `command` as well."
            )))
        }
        _ => Ok(words),
    }
}

fn fill_out(arg: &str, out: &OsStr) -> OsString {
    arg.split(OUT).map(OsStr::new).collect::<Vec<_>>().join(out)
}

/// The paths that an argument names in the output directory. It may be a line of shell.
fn reports_in(arg: &str) -> impl Iterator<Item = String> {
    let ends_a_path = |c: char| c.is_whitespace() || "\"'`;&|<>(),".contains(c);
    // An argument that is a path as a whole may hold spaces.
    let whole = arg.matches(OUT).count() == 1
        && arg.split_once("{out}/").is_some_and(|(before, _)| !before.contains(ends_a_path));
    arg.split("{out}/").skip(1).filter_map(move |rest| {
        let name = if whole { rest } else { rest.split(ends_a_path).next()? };
        let path = RelPath::root().resolve(name).filter(|path| !path.is_root())?;
        Some(path.to_string())
    })
}
