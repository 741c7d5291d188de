//! Tools that a `uv.lock` pins, and the Python environments that hold tools.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkride_model::summary::PinSource;
use checkride_model::{Command, RelPath};

use super::{Installed, entries, is_executable, path_starting_with};
use crate::Context;
use crate::context::follow;
use crate::repo_info::RepoInfo;

pub(super) struct Lock {
    pub file: RelPath,
    /// Each package's name and version. `Err` says why the file cannot be read.
    packages: Result<Vec<(String, Option<String>)>, String>,
}

pub(super) fn nearest(info: &RepoInfo<'_>, dir: &RelPath) -> Option<Arc<Lock>> {
    let cx = &info.cx;
    let file = dir.ancestors().map(|dir| dir.join("uv.lock")).find(|it| cx.files.is_file(it))?;
    Some(read(info, file))
}

/// Poetry and PDM list their packages as uv does.
pub(super) fn read(info: &RepoInfo<'_>, file: RelPath) -> Arc<Lock> {
    let cx = &info.cx;
    info.pins.uv_locks.get(&file, || {
        let text = cx.text(&cx.absolute(&file)).map_err(|error| error.to_string());
        Arc::new(Lock { file: file.clone(), packages: text.map(|text| packages(&text)) })
    })
}

/// A lock holds megabytes of hashes, so only the first lines of each package are parsed.
fn packages(lock: &str) -> Vec<(String, Option<String>)> {
    let value = |package: &str, key: &str| {
        let mut pairs = package.lines().take(8).filter_map(|line| line.split_once('='));
        let (_, quoted) = pairs.find(|(name, _)| name.trim() == key)?;
        quoted.split(['"', '\'']).nth(1).map(str::to_owned)
    };
    let all = lock.split("[[package]]").skip(1);
    all.filter_map(|package| Some((value(package, "name")?, value(package, "version")))).collect()
}

impl Lock {
    /// A lock that cannot be read may hold anything.
    pub fn holds(&self, tool: &str) -> bool {
        self.packages.as_ref().ok().is_none_or(|all| all.iter().any(|(name, _)| name == tool))
    }

    pub fn holds_version(&self, tool: &str, version: Option<&str>) -> bool {
        let mut all = self.packages.iter().flatten();
        version.is_some() && all.any(|(name, locked)| name == tool && locked.as_deref() == version)
    }

    pub fn installed(&self, cx: &Context<'_>, tool: &str) -> Result<Installed, String> {
        let file = &self.file;
        let packages = self.packages.as_ref();
        let packages = packages
            .map_err(|cause| format!("{file} may pin this tool, but cannot be read: {cause}"))?;
        let locked = packages.iter().filter(|(name, _)| name == tool);
        let locked: Vec<_> = locked.filter_map(|(_, version)| version.clone()).collect();
        let program = self.environment(cx).join("bin").join(tool);
        if !is_executable(&program) {
            return Err(format!(
                "{file} pins {tool}, which is not installed. To install it, run: uv sync"
            ));
        }
        let present = installed_version(&self.environment(cx), tool);
        if let Some(other) =
            present.as_ref().filter(|it| !locked.is_empty() && !locked.contains(it))
        {
            return Err(format!(
                "{file} pins {tool} {}, but {other} is installed. To update it, run: uv sync",
                locked.join(" or ")
            ));
        }
        let version = present.or_else(|| locked.first().filter(|_| locked.len() == 1).cloned());
        let environment = Some(self.environment(cx));
        Ok(Installed { source: PinSource::UvLock, version, files: vec![program], environment })
    }

    pub fn environment(&self, cx: &Context<'_>) -> PathBuf {
        let name = cx.env.path("UV_PROJECT_ENVIRONMENT").unwrap_or_else(|| ".venv".into());
        follow(&cx.absolute(&self.file.parent().unwrap_or_default()), name)
    }
}

/// As `uv run` does, so that a tool which asks for `python` gets this environment's.
pub(super) fn activate(cx: &Context<'_>, environment: &Path, command: &mut Command) {
    command.env.extend(path_starting_with(cx, [environment.join("bin")]));
    command.env.push(("VIRTUAL_ENV".into(), environment.into()));
}

/// The packages that a tool can import: those of the environment that it is installed in.
pub(super) fn libraries(program: &Path) -> Vec<PathBuf> {
    // An environment's interpreter is a link to one outside it.
    let own = program.ancestors().nth(2).filter(|it| it.join("pyvenv.cfg").is_file());
    let real = program.canonicalize().unwrap_or_default();
    let mut environments = Vec::from_iter(own.into_iter().chain(real.ancestors().nth(2)));
    environments.dedup();
    environments.into_iter().flat_map(site_packages).collect()
}

pub(super) fn site_packages(environment: &Path) -> Vec<PathBuf> {
    let lib = environment.join("lib");
    let pythons = entries(&lib).into_iter().filter(|name| name.starts_with("py"));
    pythons.map(|python| lib.join(python).join("site-packages")).collect()
}

pub(super) fn installed_version(environment: &Path, tool: &str) -> Option<String> {
    let start = format!("{}-", tool.replace('-', "_"));
    let version =
        |name: String| Some(name.strip_prefix(&start)?.strip_suffix(".dist-info")?.into());
    site_packages(environment).iter().flat_map(|dir| entries(dir)).find_map(version)
}
