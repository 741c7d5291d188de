//! Between a path on this machine, and the place that a fact gives it.

use std::path::{Path, PathBuf};

use checkride_model::{Env, RelPath};
use rustc_hash::FxHashSet;

use crate::facts::Base;

/// All its paths are canonical, as a trace's are.
pub struct Places {
    pub(crate) root: PathBuf,
    /// Our output directory.
    pub(crate) out: PathBuf,
    home: Option<PathBuf>,
    temp: PathBuf,
    runner: Option<PathBuf>,
    /// Tools' own state, and the directories that a launcher brings for this run alone.
    state: FxHashSet<PathBuf>,
    /// The directories that tools make on the way to those.
    above_state: FxHashSet<PathBuf>,
}

impl Places {
    /// `tools` is where tools keep the caches that we give them. `runner` is our own binary, which each
    /// key names wherever it is installed.
    pub fn new(
        root: &Path,
        out: &Path,
        tools: Option<PathBuf>,
        runner: Option<PathBuf>,
        env: &Env,
    ) -> Self {
        let lasting = env.lasting_path();
        let passing = env.search_path().into_iter().filter(|dir| !lasting.contains(dir));
        let state = checkride_packs::tool_state(env)
            .into_iter()
            .chain(passing)
            .chain(tools)
            .chain(runner.clone());
        // A link on the way is looked up under its own name.
        let state = state.filter(|it| it.is_absolute()).flat_map(|it| [canonical(&it), it]);
        let state = FxHashSet::from_iter(state.filter(|place| !root.starts_with(place)));
        let above = state.iter().flat_map(|place| place.ancestors().skip(1));
        let home = env.path("HOME").map(|home| canonical(&home));
        Self {
            root: root.to_owned(),
            out: canonical(out),
            home: home.filter(|home| home.parent().is_some()),
            temp: canonical(&env.temp_dir()),
            above_state: above.map(Path::to_owned).collect(),
            state,
            runner,
        }
    }

    pub(crate) fn is_runner(&self, program: &Path) -> bool {
        self.runner.as_deref() == Some(program)
    }

    /// `None` for a search, and for a place that this machine lacks.
    pub(crate) fn path_of(&self, base: Base, path: &RelPath) -> Option<PathBuf> {
        let start = match base {
            Base::Repo => &self.root,
            Base::Up(levels) => self.root.ancestors().nth(levels.into()).unwrap_or(Path::new("/")),
            Base::Home => self.home.as_deref()?,
            Base::System => Path::new("/"),
            Base::Ancestors | Base::SearchPath | Base::Checkout | Base::Tcp | Base::Udp => {
                return None;
            }
        };
        Some(path.under(start))
    }

    /// Where `path` is, in whichever checkout it was asked for by its full name.
    pub(crate) fn absolute(&self, path: &Path) -> (Base, RelPath) {
        let at_home = || Some((Base::Home, RelPath::within(self.home.as_ref()?, path)?));
        let in_system = || RelPath::within(Path::new("/"), path).unwrap_or_default();
        let in_repo = RelPath::within(&self.root, path).map(|path| (Base::Repo, path));
        in_repo.or_else(at_home).unwrap_or_else(|| (Base::System, in_system()))
    }

    /// Where a path outside the repo is if it may have been reached by `..`. A trace cannot tell,
    /// since programs resolve that themselves.
    pub(crate) fn relative(&self, path: &Path) -> Option<(Base, RelPath)> {
        let (levels, above) =
            self.root.ancestors().enumerate().find(|it| path.starts_with(it.1))?;
        let rest = RelPath::within(above, path)?;
        let is_apart = |dir: &Path| path.starts_with(dir) && !self.root.starts_with(dir);
        let is_a_setting = self.home.as_deref() == Some(above) && rest.as_bytes().starts_with(b".");
        let is_fixed = above.parent().is_none() && levels > 1
            || is_a_setting
            || is_apart(&self.temp)
            || self.home.as_deref().is_some_and(is_apart);
        (!is_fixed).then_some((Base::Up(levels.try_into().ok()?), rest))
    }

    pub(crate) fn is_temp(&self, dir: &Path) -> bool {
        dir == self.temp
    }

    pub(crate) fn is_in_temp(&self, path: &Path) -> bool {
        path.starts_with(&self.temp)
    }

    /// Whether a path outside the repo is a tool's own, or lies in what is.
    pub fn is_state(&self, path: &Path) -> bool {
        path.ancestors().any(|place| {
            let name = place.file_name().unwrap_or_default().as_encoded_bytes();
            self.state.contains(place)
                || checkride_packs::holds_bytecode(name)
                || checkride_packs::is_tool_state_in_temp(name)
                    && place.parent() == Some(&self.temp)
                    && !self.root.starts_with(place)
        })
    }

    pub(crate) fn leads_to_state(&self, dir: &Path) -> bool {
        self.above_state.contains(dir)
    }

    /// As a message names it.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        match self.absolute(path) {
            (Base::Repo, path) => path.to_string(),
            (Base::Home, path) => format!("~/{path}"),
            _ => path.display().to_string(),
        }
    }
}

/// `path` with its links resolved, as far as it exists.
pub fn canonical(path: &Path) -> PathBuf {
    let in_its_dir = || Some(canonical(path.parent()?).join(path.file_name()?));
    path.canonicalize().ok().or_else(in_its_dir).unwrap_or_else(|| path.to_owned())
}
