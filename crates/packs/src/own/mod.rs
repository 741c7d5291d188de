//! Which of the repo's own commands are checks, and what each asks the gate to run.

mod coverage;
mod finder;
mod hooks;
mod paths;
mod prerequisites;
mod reporters;
mod roles;
mod runner;
mod script_caches;
mod scripts;
mod tasks;
mod toolchains;
mod unknown;
pub(crate) mod variables;
mod workspace;

use std::collections::BTreeSet;
use std::ffi::OsString;

use checkride_model::{Pack, RelPath, RepoCommand, ScriptCache};
use rustc_hash::{FxHashMap, FxHashSet};

use self::finder::Finder;
use crate::adapter::Adapter;
use crate::repo_info::RepoInfo;
use crate::tools::build;
use crate::usage::Invocation;

#[derive(Default)]
pub(crate) struct Own {
    /// One that stands for checks has its fate from the resolver.
    pub commands: Vec<RepoCommand>,
    pub unread: Vec<(RelPath, String)>,
    /// CI's first, then the scripts', then the hooks'. No two do the same.
    pub found: Vec<Found>,
    /// The packages whose scripts a workspace's runner runs.
    pub members: BTreeSet<RelPath>,
    /// The slots that a workspace's root leaves to its packages.
    pub handed_down: FxHashSet<(RelPath, &'static str)>,
    /// The adapters that a script runs which itself runs as it is, by directory.
    pub covered: FxHashMap<RelPath, Vec<&'static str>>,
    /// The tools of the commands that we cannot run, for which the adapter's own line stands in.
    pub partly_read: FxHashMap<(Pack, RelPath, &'static str), Vec<&'static Adapter>>,
}

/// A check that the repo runs itself.
pub(crate) struct Found {
    pub what: What,
    pub slot: &'static str,
    pub dir: RelPath,
    pub env: Vec<(String, String)>,
    pub origin: String,
    /// The name of the job, target or script that holds it.
    pub label: String,
    /// The manifest and the name of the package script that holds it.
    pub script: Option<(RelPath, String)>,
    pub in_ci: bool,
    /// Whether CI runs it on a tree with no git-ignored files but those of an install.
    pub is_bare: bool,
    /// Whether it turns an opt-in slot on.
    pub is_asked: bool,
    /// Whether it is a run of hooks that no job is seen to make.
    pub is_optional: bool,
    pub needs: Builds,
    /// Whether it is a build that a check comes after.
    pub goes_first: bool,
    pub outputs: Vec<String>,
    pub threshold: Option<coverage::Threshold>,
    /// Those of the tools in a script that runs as it is.
    pub caches: Vec<ScriptCache>,
    /// The indexes of the commands that it stands for.
    pub commands: Vec<usize>,
}

pub(crate) enum What {
    /// With the files that it is given, if it is a hook that has a list.
    Tool(Invocation, Option<Vec<OsString>>),
    /// A package's `build` script.
    Build,
    /// A script or a runner that runs as it is.
    Opaque {
        words: Vec<String>,
        /// Whether no detected tool runs beside it.
        is_main: bool,
        /// Whether it has several commands, of which one may build for the next.
        is_compound: bool,
    },
}

/// The builds that must come before a check.
#[derive(Clone, Copy, Default)]
pub(crate) struct Builds {
    pub own: bool,
    pub of_dependencies: bool,
}

impl Own {
    /// The scripts of `packages` count although nothing calls them. A runner's tasks are taken
    /// apart only where `is_target` accepts each of its packages.
    pub fn find(
        info: &RepoInfo<'_>,
        packages: &[RelPath],
        is_target: &dyn Fn(&RelPath) -> bool,
    ) -> Self {
        Finder::new(info, is_target).find(packages)
    }
}

impl Found {
    pub fn pack(&self) -> Pack {
        self.invocation().map_or(Pack::Ts, |it| it.pack)
    }

    pub fn invocation(&self) -> Option<&Invocation> {
        if let What::Tool(invocation, _) = &self.what { Some(invocation) } else { None }
    }

    pub fn adapter(&self) -> Option<&'static Adapter> {
        match &self.what {
            What::Tool(invocation, _) => Some(invocation.adapter),
            What::Build => Some(&build::ADAPTER),
            What::Opaque { .. } => None,
        }
    }

    /// Its variables and arguments.
    pub fn words(&self) -> Box<[String]> {
        let args = match &self.what {
            What::Tool(invocation, _) => &invocation.args[..],
            What::Opaque { words, .. } => words,
            What::Build => &[],
        };
        self.env
            .iter()
            // Each hook is a command of its own, whichever check runs it.
            .filter(|(name, _)| name != "SKIP")
            .map(|(name, value)| format!("{name}={value}"))
            .chain(args.iter().chain(self.threshold.iter().flat_map(|it| &it.report)).cloned())
            .collect()
    }

    /// Whether running this makes it needless to run `other`, which has its slot and directory.
    fn stands_for(&self, other: &Self) -> bool {
        let is_alike = match (&self.what, &other.what) {
            (What::Tool(ours, files), What::Tool(theirs, others)) => {
                let finds = |all: &Vec<_>| files.is_none() && ours.finds_all(theirs, all);
                ours.stands_for(theirs) && files == others || others.as_ref().is_some_and(finds)
            }
            (What::Build, What::Build) => return true,
            (What::Opaque { words, .. }, What::Opaque { words: others, .. }) => words == others,
            _ => false,
        };
        is_alike && self.has_variables_of(other)
    }

    /// Makes this stand for `other` too, if a flag or two will do that.
    fn absorb(&mut self, other: &Self) {
        if self.has_variables_of(other)
            && let (What::Tool(ours, None), What::Tool(theirs, None)) =
                (&mut self.what, &other.what)
        {
            ours.absorb(theirs);
        }
    }

    fn has_variables_of(&self, other: &Self) -> bool {
        other.env.iter().all(|it| self.env.contains(it))
            && (!other.in_ci || self.env.len() == other.env.len())
    }
}

/// Whether a file of this name may be a workflow, a script that one calls, or a runner's config.
pub fn may_hold_commands(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name).to_lowercase();
    let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
    matches!(stem, "" | "makefile" | "turbo" | "nx" | "project")
        || matches!(
            ending,
            "" | "yml" | "yaml" | "sh" | "bash" | "mk" | "make" | "just" | "ini" | "cfg" | "toml"
        )
}
