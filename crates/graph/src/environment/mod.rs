//! The variables that a check gets. A cached one has each of them in its key.

mod names;

use std::ffi::{OsStr, OsString};

use checkride_model::{Check, Env, Reads};
use checkride_tree::git::REPO_VARIABLES;

use self::names::{COMMIT_AUTHOR, FROM_NPM, GIT_STATE, UNKEYED, WITHHELD};
use crate::Settings;

/// What a sealed check gets besides the variables that it names. The first group is its machine's.
const BASICS: &[&str] = &["HOME", "LOGNAME", "PATH", "TMPDIR", "USER"];
const LOCALE: &[&str] = &["LANG", "LC_*", "TZ"];

/// All that decides a check's environment, so that checks which agree on it share the work.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Variables<'a> {
    /// `None` for a check that starts no process.
    set: Option<&'a [(OsString, OsString)]>,
    /// The entry's `env`, or for an open check the config's.
    named: Option<&'a [String]>,
    /// For a closed check, those that its tool knows.
    known: Option<&'a [&'static str]>,
    /// `cache.ignoreEnv`.
    ignored: &'a [String],
    /// Whether its entry lets it be cached. `--no-cache` changes nothing that a check sees.
    is_cacheable: bool,
    reads_git: bool,
    /// Whether `VIRTUAL_ENV` tells it no more than `PATH` does.
    ignores_venv: bool,
    in_commit_hook: bool,
    under_npm: bool,
    on_workers: bool,
}

impl<'a> Variables<'a> {
    pub fn of(check: &'a Check, settings: &'a Settings) -> Self {
        let known = match &check.inputs.reads {
            Reads::Open => None,
            Reads::Closed { env, .. } => Some(&env[..]),
        };
        let seal = settings.seal.as_deref().filter(|_| known.is_none());
        // A worker never gets the whole environment, so the check must do without it here too.
        let seal =
            seal.or(check.tuning.remote.as_ref().map(|_| &[][..]).filter(|_| known.is_none()));
        Self {
            set: check.command().map(|command| &command.env[..]),
            named: check.tuning.env.as_deref().or(seal),
            known,
            ignored: &settings.ignore_env,
            is_cacheable: check.is_cacheable(),
            reads_git: check.reads_git(),
            ignores_venv: check.inputs.ignores_venv
                && (settings.env.path("VIRTUAL_ENV"))
                    .is_some_and(|it| settings.env.search_path().contains(&it.join("bin"))),
            in_commit_hook: settings.env.get("GIT_INDEX_FILE").is_some(),
            under_npm: settings.env.get("npm_command").is_some(),
            on_workers: settings.workers_of(check).is_some(),
        }
    }

    /// The child's whole environment, but for `PWD`.
    pub fn given(self, caller: &Env) -> Env {
        let Some(set) = self.set else { return Env::default() };
        let is_passed = |name: &OsStr| {
            let is_let_in = self.names(name) || is_among(BASICS, name) || any_matches(LOCALE, name);
            !is_among(REPO_VARIABLES, name)
                && (!self.is_sealed() || is_let_in)
                && !self.withholds(name)
        };
        let mut env: Env = caller.0.iter().filter(|(name, _)| is_passed(name)).collect();
        env.0.extend(set.iter().cloned());
        env
    }

    fn withholds(self, name: &OsStr) -> bool {
        let is_git_state =
            || is_among(GIT_STATE, name) || self.in_commit_hook && is_among(COMMIT_AUTHOR, name);
        self.is_cacheable
            && (is_among(WITHHELD, name)
                || self.under_npm && is_among(FROM_NPM, name)
                || self.ignores_venv && name == "VIRTUAL_ENV"
                || !self.reads_git && is_git_state())
            && !self.asks_for(name)
            && !any_matches(self.ignored, name)
    }

    /// Whether a variable that the check gets is in its key.
    pub fn counts(self, name: &OsStr) -> bool {
        // Here `PATH` counts by its programs. A worker's are out of sight.
        (name != "PATH" || self.on_workers)
            && !any_matches(self.ignored, name)
            && (!is_among(UNKEYED, name) || self.asks_for(name))
    }

    /// Whether another machine must agree on it too, if the two are to share a result.
    pub fn is_portable(self, name: &OsStr) -> bool {
        let is_ours = || self.set.into_iter().flatten().any(|(ours, _)| ours == name);
        let is_read = match self.known {
            Some(known) => any_matches(known, name) || is_ours(),
            None => !is_among(BASICS, name),
        };
        self.counts(name) && (is_read || self.names(name))
    }

    pub fn is_sealed(self) -> bool {
        self.named.is_some() && self.known.is_none()
    }

    pub fn names(self, name: &OsStr) -> bool {
        self.named.is_some_and(|named| any_matches(named, name))
    }

    /// A lone `*` stands for what an unsealed check gets, and asks for nothing more.
    fn asks_for(self, name: &OsStr) -> bool {
        let mut patterns = self.named.into_iter().flatten().filter(|it| *it != "*");
        patterns.any(|pattern| matches(pattern.as_bytes(), name.as_encoded_bytes()))
    }
}

fn is_among(names: &[&str], name: &OsStr) -> bool {
    names.iter().any(|listed| name == *listed)
}

fn any_matches(patterns: &[impl AsRef<str>], name: &OsStr) -> bool {
    patterns.iter().any(|pattern| matches(pattern.as_ref().as_bytes(), name.as_encoded_bytes()))
}

/// `*` stands for any run of characters, and `?` for one.
fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([], name) => name.is_empty(),
        ([b'*', b'*', ..], _) => matches(&pattern[1..], name),
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        ([one, rest @ ..], [first, tail @ ..]) => {
            (one == first || *one == b'?') && matches(rest, tail)
        }
        (_, []) => false,
    }
}
