//! The package managers, and how each is kept from downloading or from adding to a tool's output.

use std::ffi::OsString;
use std::fmt;

use checkride_model::RelPath;

use super::Package;
use crate::Context;
use crate::adapter::Home;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manager {
    Pnpm,
    Npm,
    /// Yarn 1.
    Yarn,
    /// Yarn 2 and later.
    Berry,
    Bun,
}

const LOCKFILES: [(&str, Manager); 6] = [
    ("pnpm-lock.yaml", Manager::Pnpm),
    ("bun.lock", Manager::Bun),
    ("bun.lockb", Manager::Bun),
    ("yarn.lock", Manager::Yarn),
    ("package-lock.json", Manager::Npm),
    ("npm-shrinkwrap.json", Manager::Npm),
];

impl Manager {
    /// The manager that a directory names: in `packageManager`, else by its lockfile.
    pub(super) fn of(
        cx: &Context<'_>,
        dir: &RelPath,
        manifest: Option<&Package>,
        has: &dyn Fn(&str) -> bool,
    ) -> Option<Self> {
        let field = manifest.map_or("", |it| &it.manager);
        let (name, version) = field.trim().split_once('@').unwrap_or((field, ""));
        let mut named = [Self::Pnpm, Self::Npm, Self::Yarn, Self::Bun].into_iter();
        let locked = || LOCKFILES.iter().find(|(file, _)| has(file)).map(|(_, manager)| *manager);
        let manager = named.find(|it| it.program() == name).or_else(locked)?;
        let is_berry = || match version.split('.').next() {
            Some("") | None => {
                let lock = cx.text(&cx.absolute(&dir.join("yarn.lock")));
                has(".yarnrc.yml") || lock.is_ok_and(|text| text.contains("\n__metadata:"))
            }
            Some(major) => !matches!(major, "0" | "1"),
        };
        Some(if manager == Self::Yarn && is_berry() { Self::Berry } else { manager })
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Pnpm => "pnpm",
            Self::Npm => "npm",
            Self::Yarn | Self::Berry => "yarn",
            Self::Bun => "bun",
        }
    }

    pub fn lockfiles(self) -> impl Iterator<Item = &'static str> {
        let ours = LOCKFILES.into_iter().filter(move |(_, it)| it.program() == self.program());
        ours.map(|(name, _)| name)
    }

    /// The files in `node_modules` of which an install leaves one. Bun leaves none.
    pub fn receipts(self) -> &'static [&'static str] {
        match self {
            Self::Pnpm => &[".modules.yaml"],
            Self::Npm => &[".package-lock.json"],
            Self::Yarn | Self::Berry => &[".yarn-integrity", ".yarn-state.yml"],
            Self::Bun => &[],
        }
    }

    /// The command that adds a development dependency.
    pub fn add(self) -> String {
        format!("{self} {} -D", if self == Self::Npm { "install" } else { "add" })
    }

    /// Its settings in the home directory.
    pub fn settings(self) -> &'static [Home] {
        match self {
            Self::Pnpm => &[
                Home::File(".npmrc"),
                Home::Config("pnpm/auth.ini"),
                Home::Config("pnpm/config.yaml"),
                Home::Config("pnpm/rc"),
            ],
            Self::Npm => &[Home::File(".npmrc")],
            Self::Yarn => &[
                Home::File(".npmrc"),
                Home::File(".yarn/config"),
                Home::File(".yarnrc"),
                Home::File(".yarnrc.yml"),
                Home::Config("yarn/config"),
            ],
            Self::Berry => &[Home::File(".yarnrc.yml")],
            Self::Bun => &[Home::File(".bunfig.toml")],
        }
    }

    /// Corepack and pnpm would fetch the release that `packageManager` names. Yarn 1 prints a line
    /// after the tool's JSON, and its successor refuses to start with the variable that stops it.
    pub fn environment(self) -> impl Iterator<Item = (OsString, OsString)> {
        let own: &[_] = match self {
            Self::Pnpm => &[("pnpm_config_pm_on_fail", "ignore")],
            Self::Npm => &[("npm_config_update_notifier", "false")],
            Self::Yarn => &[("YARN_SILENT", "1")],
            Self::Berry | Self::Bun => &[],
        };
        let all = [("COREPACK_ENABLE_NETWORK", "0")].iter().chain(own);
        all.map(|&(name, value)| (name.into(), value.into()))
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.program())
    }
}
