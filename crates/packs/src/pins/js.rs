//! Tools that a `package.json` pins, started through the repo's package manager.

use std::ffi::OsString;

use checkride_model::summary::PinSource;
use checkride_model::{Command, Inputs};

use super::{Launched, Pins, Source, on_path, path_starting_with};
use crate::node::{self, Manager, Place};

/// Keeps pnpm from installing before it runs anything.
const PNPM: [&str; 2] = ["pnpm", "--config.verify-deps-before-run=false"];

/// The managers' settings, which can choose a shell or pass options to Node. They look for a
/// workspace above the repo too.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    ".npmrc", ".pnpmfile.cjs", ".pnpmfile.mjs", ".yarnrc", ".yarnrc.yml", "bunfig.toml",
    "package.json", "pnpm-workspace.yaml", "yarn.json",
];

/// npm has packages of these names, but they are not these tools.
pub(super) fn is_on_npm(tool: &str) -> bool {
    !matches!(tool, "actionlint" | "codespell" | "rumdl" | "typos" | "yamllint" | "zizmor")
}

/// As [`Pins::launch`]. `None` leaves the words to the rest of the chain.
pub(super) fn launch<'w>(
    pins: &Pins<'_>,
    words: &'w [String],
    command: &mut Command,
    inputs: &mut Inputs,
) -> Option<Launched<'w>> {
    let place = pins.node.as_deref()?;
    let [pnpm, verb, name, args @ ..] = words else { return None };
    if pnpm != "pnpm" || name.starts_with('-') {
        return None;
    }
    let launch = Launch { pins, place, command, inputs };
    match verb.as_str() {
        "exec" => Some(launch.tool(name)?.map(|()| args)),
        "run" => Some(launch.script(name, args).map(|()| args)),
        _ => None,
    }
}

struct Launch<'a> {
    pins: &'a Pins<'a>,
    place: &'a Place,
    command: &'a mut Command,
    inputs: &'a mut Inputs,
}

impl Launch<'_> {
    fn tool(mut self, tool: &str) -> Option<Result<(), String>> {
        let (info, manager) = (self.pins.info, self.place.manager);
        let package = node::package_of(tool);
        let declared = self.place.declaring(package).filter(|_| is_on_npm(tool));
        let holder = self.place.holding(info, tool);
        let is_last = self.pins.chain.last() == Some(&Source::JsLockfile);
        // Plug'n'Play has no directory of commands, and a command need not bear its package's name.
        let may_be_plugged = declared.is_some() || is_last && is_on_npm(tool);
        if holder.is_some() || self.place.is_plugged && may_be_plugged {
            self.command.tool_version = self.place.version(info, package);
            return Some(self.installed(tool, declared, holder));
        }
        if let Some(declared) = declared {
            return Some(Err(format!(
                "{} lists {package}, which is not installed. To install it, run: {manager} install",
                declared.dir.join("package.json")
            )));
        }
        if !is_last {
            return None;
        }
        Some(if !is_on_npm(tool) {
            Err(format!(
                "{tool} does not come from npm, and a repo checked as ts has no other source. \
                 Declare `targets` to take it from mise or PATH."
            ))
        } else if let Some(copy) = on_path(info, tool).filter(|_| self.takes_from_path()) {
            self.inputs.tools.push(copy);
            let started = self.start(&[&PNPM[..], &["exec", tool]].concat());
            self.command.pin_source = Some(PinSource::Path);
            started
        } else {
            Err(format!("{tool} is not installed. To install it, run: {} {package}", manager.add()))
        })
    }

    /// pnpm alone falls back on `PATH`.
    fn takes_from_path(&self) -> bool {
        self.place.manager == Manager::Pnpm && !self.pins.required
    }

    /// `holder` is the directory whose `node_modules` has the command.
    fn installed(
        &mut self,
        tool: &str,
        declared: Option<&Place>,
        holder: Option<&Place>,
    ) -> Result<(), String> {
        let place = self.place;
        let package = place.package();
        let is_own = |at: &Place| package.is_some_and(|package| package.dir == at.dir);
        let is_in_sight = holder.is_none_or(|at| is_own(at) || at.is_workspace_root);
        // Yarn prefers a script of the same name, and yarn 1 moves to the package's directory.
        let is_shadowed = package.is_some_and(|package| package.has_script(tool));
        let is_direct = holder.is_some() && !node::needs_its_manager(self.pins.info, place, tool);
        let words = match place.manager {
            _ if is_direct => Vec::new(),
            Manager::Npm => vec!["npx", "--no-install", tool],
            Manager::Bun => vec!["bunx", "--no-install", tool],
            Manager::Pnpm if is_in_sight => [&PNPM[..], &["exec", tool]].concat(),
            Manager::Yarn if is_in_sight && is_own(place) && !is_shadowed => vec!["yarn", tool],
            Manager::Berry if declared.is_none_or(is_own) && !is_shadowed => vec!["yarn", tool],
            Manager::Berry if declared.is_none_or(is_own) => vec!["yarn", "run", "-B", tool],
            Manager::Berry if holder.is_none() => vec!["yarn", "run", "-T", "-B", tool],
            // The manager would not find this copy.
            _ => Vec::new(),
        };
        if let Some(holder) = holder.filter(|_| words.is_empty()) {
            let cx = &self.pins.info.cx;
            self.command.argv.push(cx.absolute(&holder.command(tool)).into());
            let commands =
                place.installs().map(|it| cx.absolute(&it.dir.join("node_modules/.bin")));
            self.command.env.extend(path_starting_with(cx, commands));
        }
        self.start(&words)
    }

    fn script(mut self, name: &str, args: &[String]) -> Result<(), String> {
        let takes_flags_itself = args.first().is_some_and(|first| first != "--");
        self.start(&match self.place.manager {
            Manager::Pnpm => [&PNPM[..], &["run", name]].concat(),
            Manager::Npm if takes_flags_itself => vec!["npm", "run", name, "--"],
            manager => vec![manager.program(), "run", name],
        })
    }

    fn start(&mut self, words: &[&str]) -> Result<(), String> {
        let (info, manager) = (self.pins.info, self.place.manager);
        if let Some(program) = words.first().filter(|name| on_path(info, name).is_none()) {
            return Err(format!(
                "{program} is not installed, and this repo's package manager is {manager}. \
                 Install it, or name another in `packageManager`."
            ));
        }
        self.command.argv.extend(words.iter().map(OsString::from));
        self.command.env.extend(manager.environment());
        self.command.pin_source = Some(PinSource::JsLockfile);
        self.inputs.tools.extend(on_path(info, "node"));
        self.inputs.configs.extend(SETTINGS);
        let at_home = manager.settings().iter().flat_map(|home| home.paths(info.cx.env));
        self.inputs.outside.extend(at_home);
        Ok(())
    }
}
