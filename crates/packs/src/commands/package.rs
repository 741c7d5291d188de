//! The scripts of a `package.json`, and the command lines that run them.

use std::sync::Arc;

use checkride_model::RelPath;

use super::reader::Reader;
use super::scope::Scope;
use super::shell;
use super::step::{Link, Source};
use super::text::{among, plain, quoted};
use crate::node::Package;

/// They choose other packages, so the call is a workspace runner's.
const WORKSPACE_FLAGS: &str =
    "-r --recursive --filter -F --filter-prod --workspace --workspaces -ws";
const DIR_FLAGS: &str = "-C --dir --prefix --cwd";
const OTHER_OPTIONS: &str = "--loglevel --reporter --script-shell --workspace-concurrency";
/// A script of such a name needs `run`.
const OWN_COMMANDS: &str = "add audit bin cache config create dedupe deploy dlx exec fetch i import \
    info init install licenses link list ls outdated pack patch prune publish rebuild remove store \
    unlink up update upgrade version why workspace workspaces x";

/// A `package.json`.
pub(super) struct Manifest {
    file: RelPath,
    package: Arc<Package>,
}

impl Manifest {
    pub fn at(reader: &mut Reader<'_>, file: RelPath) -> Option<Self> {
        let package = reader.sources.package(&file);
        if package.is_none() {
            reader.cannot_read(&file, "it is not a JSON object");
        }
        Some(Self { package: package?, file })
    }

    /// The one that a package manager finds.
    pub fn nearest(reader: &mut Reader<'_>, scope: &Scope) -> Option<Self> {
        let file = reader.sources.nearest(&scope.locate(".")?, &["package.json"])?;
        Self::at(reader, file)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.package.scripts.iter().map(|(name, _)| name.as_str())
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// With its pre and post scripts, which Yarn 2 and later do not run.
    pub fn run(&self, reader: &mut Reader<'_>, scope: &Scope, name: &str, args: &[String]) {
        let (pre, post) = (format!("pre{name}"), format!("post{name}"));
        let has_hooks = (self.has(&pre) || self.has(&post)) && !self.is_berry(reader);
        self.enter(reader, scope, name, args, |reader, scope| {
            for hook in [&pre, name, &post] {
                if has_hooks && (hook == name && self.has(&pre) || *hook == post && self.has(hook))
                {
                    reader.may_stop();
                }
                if hook == name {
                    self.read(reader, scope, name, args);
                } else if has_hooks && self.has(hook) {
                    self.run_alone(reader, scope, hook, &[]);
                }
            }
        });
    }

    fn run_alone(&self, reader: &mut Reader<'_>, scope: &Scope, name: &str, args: &[String]) {
        self.enter(reader, scope, name, args, |reader, scope| self.read(reader, scope, name, args));
    }

    fn enter(
        &self,
        reader: &mut Reader<'_>,
        scope: &Scope,
        name: &str,
        args: &[String],
        read: impl FnOnce(&mut Reader<'_>, &Scope),
    ) {
        let dir = self.file.parent().unwrap_or_default();
        let (args, env) = (reader.shown(&dir, args), reader.env(scope));
        let link = Link { args, env, ..Link::new(Source::Script, &self.file, name) };
        reader.enter(scope, link, |reader, mut scope| {
            scope.move_to(dir);
            read(reader, &scope);
        });
    }

    fn read(&self, reader: &mut Reader<'_>, scope: &Scope, name: &str, args: &[String]) {
        for (_, text) in self.package.scripts.iter().filter(|(own, _)| own == name) {
            let text = format!("{text} {}", quoted(args));
            shell::read(reader, scope, &text, shell::Options::default());
        }
    }

    fn is_berry(&self, reader: &Reader<'_>) -> bool {
        let dir = self.file.parent().unwrap_or_default();
        reader.sources.nearest(&dir, &[".yarnrc.yml"]).is_some()
    }
}

/// Reads a call of a package manager. False if it runs no script of one package.
pub(super) fn call(reader: &mut Reader<'_>, scope: &Scope, manager: &str, args: &[String]) -> bool {
    let Some(call) = Invocation::parse(manager, args) else { return false };
    let mut inner = scope.clone();
    call.dir.inspect(|dir| inner.change_dir(dir));
    if call.is_at_top {
        let top = reader.sources.nearest(&inner.dir, &["pnpm-workspace.yaml", "yarn.lock"]);
        inner.move_to(top.and_then(|file| file.parent()).unwrap_or_default());
    }
    let is_own =
        among(OWN_COMMANDS, call.name) || manager == "bun" && among("test build", call.name);
    let manifest =
        (call.is_explicit || !is_own).then(|| Manifest::nearest(reader, &inner)).flatten();
    match manifest {
        Some(it) if it.has(call.name) && call.has_hooks => {
            it.run(reader, &inner, call.name, &call.args)
        }
        Some(it) if it.has(call.name) => it.run_alone(reader, &inner, call.name, &call.args),
        Some(it) if manager == "pnpm" && call.name.starts_with('/') => {
            let Ok(pattern) = regress::Regex::new(call.name.trim_matches('/')) else {
                return false;
            };
            for name in it.names().filter(|name| pattern.find(name).is_some()) {
                it.run(reader, &inner, name, &call.args);
            }
        }
        Some(_) if call.is_optional => {}
        // `pnpm -C web exec eslint .`
        _ if call.dir.is_some() && among("pnpm yarn", manager) => {
            let words = [manager, call.name].map(str::to_owned);
            let argv = [words.as_slice(), &call.args].concat();
            reader.nested(scope, |reader| super::call::read(reader, &inner, &argv));
        }
        _ => return false,
    }
    true
}

#[derive(Default)]
struct Invocation<'w> {
    /// Of a script, a program, or one of the manager's own commands.
    name: &'w str,
    args: Vec<String>,
    dir: Option<&'w str>,
    /// Whether `run` says that it is a script.
    is_explicit: bool,
    is_at_top: bool,
    is_optional: bool,
    has_hooks: bool,
}

impl<'w> Invocation<'w> {
    fn parse(manager: &str, args: &'w [String]) -> Option<Self> {
        let mut call = Self { is_explicit: manager == "nr", has_hooks: true, ..Self::default() };
        let mut words = args.iter();
        if manager == "node" {
            words.next().filter(|first| *first == "--run")?;
            (call.is_explicit, call.has_hooks) = (true, false);
        }
        // npm takes its own flags from anywhere before `--`.
        while let Some(word) =
            (call.name.is_empty() || manager == "npm").then(|| words.next()).flatten()
        {
            let (flag, joined) =
                word.split_once('=').map_or((&**word, None), |it| (it.0, Some(it.1)));
            match flag {
                "--" => break,
                "-w" if manager == "npm" => return None,
                _ if among(WORKSPACE_FLAGS, flag) => return None,
                _ if among(DIR_FLAGS, flag) => {
                    call.dir = joined.or_else(|| words.next().map(|it| &**it))
                }
                _ if among(OTHER_OPTIONS, flag) && joined.is_none() => drop(words.next()),
                "-w" | "--workspace-root" | "-T" | "--top-level" => call.is_at_top = true,
                "--if-present" => call.is_optional = true,
                "--ignore-scripts" => call.has_hooks = false,
                _ if flag.starts_with('-') => {}
                _ if !call.name.is_empty() => call.args.push(word.clone()),
                "run" | "run-script" if !call.is_explicit => call.is_explicit = true,
                "t" | "tst" if !call.is_explicit && among("npm pnpm", manager) => {
                    call.name = "test"
                }
                _ => call.name = plain(word),
            }
        }
        let rest = words.as_slice();
        let has_dashes = manager != "npm" && rest.first().is_some_and(|it| it == "--");
        call.args.extend_from_slice(&rest[usize::from(has_dashes)..]);
        let is_script = manager != "npm" || call.is_explicit || among("test start", call.name);
        (is_script && !call.name.is_empty()).then_some(call)
    }
}
