//! The pin chain: which copy of a tool a check runs, found without starting a process.

mod consumer;
mod extensions;
mod go;
mod import_path;
mod js;
pub(crate) mod libraries;
mod mise;
mod nix;
mod rustup;
mod terraform;
mod uv;
mod venv;

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use checkride_model::summary::PinSource;
use checkride_model::{Command, Inputs, Pack, Reads, RelPath};

use crate::context::follow;
use crate::memo::Memo;
use crate::packs::{self, Spec};
use crate::repo_info::RepoInfo;
use crate::{Context, cargo, node, resolve};

pub(crate) use self::go::oldest as oldest_go;
pub(crate) use self::mise::{CONFIGS as MISE_CONFIGS, version as mise_version};
pub(crate) use self::rustup::{Rustup, pins_nightly};
pub(crate) use self::terraform::{OPENTOFU_KEYS, cli as terraform_cli};
pub(crate) use self::venv::can_import;

/// A place where a repo can say which copy of a tool it uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    JsLockfile,
    GoModTool,
    RustToolchain,
    UvLock,
    TfVersion,
    Mise,
    /// Declares nothing, and takes what is installed in it.
    Venv,
    /// Declares nothing, and takes what no other source does.
    Path,
}

/// The lookups that targets share.
#[derive(Default)]
pub(crate) struct Known {
    on_path: Memo<String, Option<PathBuf>>,
    in_cargo_home: Memo<String, Option<PathBuf>>,
    toolchain_files: Memo<RelPath, Option<Arc<rustup::ToolchainFile>>>,
    mise_environments: Memo<RelPath, mise::Selected>,
    mise_files: Memo<(RelPath, mise::Selected), Option<Arc<mise::File>>>,
    mise_installs: Memo<(String, String), Option<PathBuf>>,
    uv_locks: Memo<RelPath, Arc<uv::Lock>>,
    venvs: Memo<RelPath, Option<RelPath>>,
    go_release: OnceLock<Option<String>>,
    rustup: OnceLock<Rustup>,
}

/// The pins that hold in one directory.
pub(crate) struct Pins<'a> {
    info: &'a RepoInfo<'a>,
    spec: &'static Spec,
    chain: &'static [Source],
    dir: RelPath,
    required: bool,
    node: Option<Arc<node::Place>>,
    toolchain: Option<Arc<rustup::ToolchainFile>>,
    mise: Option<Arc<mise::File>>,
    go: Option<go::Module>,
    uv: Option<Arc<uv::Lock>>,
    terraform: Option<terraform::VersionFile>,
}

/// The arguments that follow the tool, or a refusal.
type Launched<'w> = Result<&'w [String], String>;

/// The copy of a tool that will run.
struct Installed {
    source: PinSource,
    version: Option<String>,
    /// The executables, or their directories.
    files: Vec<PathBuf>,
    /// The Python environment to activate for it.
    environment: Option<PathBuf>,
}

impl<'a> Pins<'a> {
    pub fn at(info: &'a RepoInfo<'a>, pack: Pack, dir: &RelPath, required: bool) -> Self {
        let spec = packs::spec(pack);
        let has = |source| spec.chain.contains(&source);
        Self {
            info,
            spec,
            chain: spec.chain,
            dir: dir.clone(),
            required,
            node: has(Source::JsLockfile).then(|| node::Place::at(info, dir)),
            toolchain: has(Source::RustToolchain).then(|| rustup::nearest(info, dir)).flatten(),
            mise: has(Source::Mise).then(|| mise::nearest(info, dir)).flatten(),
            go: has(Source::GoModTool).then(|| go::nearest(info, dir)).flatten(),
            uv: has(Source::UvLock).then(|| uv::nearest(info, dir)).flatten(),
            terraform: has(Source::TfVersion).then(|| terraform::nearest(info, dir)).flatten(),
        }
    }

    /// In a repo that is checked as one ts project, every tool comes from its package manager.
    pub fn keep_to_node(&mut self) {
        self.chain = &[Source::JsLockfile];
        self.mise = None;
    }

    /// Whether any source in the chain could hold the tool.
    pub fn could_provide(&self, tool: &str) -> bool {
        self.chain != [Source::JsLockfile] || js::is_on_npm(tool)
    }

    /// Where the repo pins the tool, as `detected_by` puts it. A file that cannot be read may pin
    /// anything, and the check that follows says what is wrong with it.
    pub fn declaration(&self, tool: &str) -> Option<String> {
        if let Some((module, package)) = self.go_tool(tool) {
            return Some(format!("{}: {package}", module.file));
        }
        if let Some(lock) = self.uv.as_ref().filter(|lock| lock.holds(tool)) {
            return Some(format!("{}: {tool}", lock.file));
        }
        Some(match self.mise.as_ref()?.pin(&self.mise_keys(tool))? {
            Ok(pin) => format!("{}: {}", pin.file, pin.key),
            Err(broken) => broken.file.to_string(),
        })
    }

    /// Starts `command.argv` with the pinned copy of the tool that `words` run.
    pub fn launch<'w>(
        &self,
        words: &'w [String],
        command: &mut Command,
        inputs: &mut Inputs,
    ) -> Launched<'w> {
        if let Some(launched) = self.launch_for_consumer(words, command, inputs) {
            return launched;
        }
        if self.toolchain.is_some() && command.env.iter().all(|it| it.0 != "RUSTUP_TOOLCHAIN") {
            command.env.extend(Rustup::of(self.info).environment(self.info));
        }
        if let Some(launched) = js::launch(self, words, command, inputs) {
            return launched;
        }
        let Some((tool, args)) = self.tool_in(words) else { return Ok(words) };
        // A subcommand runs through cargo or go, which has a pin of its own.
        let hosted = match tool.strip_prefix("cargo-") {
            Some(name) => Some(vec!["cargo", name]),
            None => self.go_tool(tool).map(|_| vec!["go", "tool", tool]),
        };
        let host = hosted.as_ref().map(|words| self.find(words[0])).transpose()?;
        let copy = self.find(tool)?;
        let sources: Vec<_> = host.iter().chain([&copy]).map(|copy| copy.source).collect();
        if sources.contains(&PinSource::Mise) {
            command.argv.extend(["mise", "exec"].map(Into::into));
            let names = hosted.iter().map(|words| words[0]).chain([tool]);
            command.argv.extend(names.filter_map(|name| self.first_of_several(name)));
            command.argv.push("--".into());
            mise::put_first_on_path(&self.info.cx, [&copy].into_iter().chain(&host), command);
            mise::add_inputs(self.info, &self.dir, inputs);
        }
        if sources.iter().any(|source| matches!(source, PinSource::Mise | PinSource::Path)) {
            mise::forbid_installs(command);
        }
        match hosted {
            Some(words) => command.argv.extend(words.into_iter().map(Into::into)),
            None if copy.environment.is_some() => command.argv.push((&copy.files[0]).into()),
            None => command.argv.push(tool.into()),
        }
        self.surround(&copy, sources.contains(&PinSource::Mise), command, inputs);
        // uv installs a project as a link to its source.
        if let Some(program) = copy.files.first().filter(|_| copy.source != PinSource::UvLock) {
            import_path::prefer_source(self.info, &self.dir, program, command)?;
        }
        command.pin_source = Some(copy.source);
        command.tool_version = copy.version;
        inputs.tools.extend(host.into_iter().flat_map(|host| host.files).chain(copy.files));
        Ok(args)
    }

    /// Left to choose among several versions, mise would put those that are not yet on `PATH` first.
    fn first_of_several(&self, tool: &str) -> Option<OsString> {
        let pin =
            self.mise.as_ref()?.pin(&self.mise_keys(tool))?.ok().filter(|it| it.has_others)?;
        (self.find(tool).ok()?.source == PinSource::Mise).then(|| pin.request().into())
    }

    /// The tool that the chain is asked for, and its arguments. Other words run as written.
    fn tool_in<'w>(&self, words: &'w [String]) -> Option<(&'w str, &'w [String])> {
        let (tool, args) = match words {
            [pnpm, exec, tool, args @ ..]
                if pnpm == "pnpm" && exec == "exec" && !tool.starts_with('-') =>
            {
                (tool, args)
            }
            [tool, args @ ..] if self.spec.toolchain.contains(&tool.as_str()) => (tool, args),
            _ => return None,
        };
        let is_either_cli = tool == "terraform" && self.chain.contains(&Source::TfVersion);
        Some((if is_either_cli { terraform::cli(self.info, &self.dir) } else { tool }, args))
    }

    /// Adds what the copy brings with it: its environment, its libraries, its toolchain.
    fn surround(
        &self,
        copy: &Installed,
        by_mise: bool,
        command: &mut Command,
        inputs: &mut Inputs,
    ) {
        // A shim stays the same while the tool behind it changes, and only open checks see that.
        if copy.files.iter().filter_map(|file| file.parent()).any(|dir| dir.ends_with("shims")) {
            resolve::open(inputs, &self.dir);
        }
        if let Some(environment) = &copy.environment {
            uv::activate(&self.info.cx, environment, command);
        }
        let is_python = self.chain.contains(&Source::UvLock)
            || copy.files.iter().any(|file| file.ends_with("pre-commit"));
        if is_python && inputs.reads == Reads::Open && !by_mise {
            inputs.tools.extend(copy.files.iter().flat_map(|file| uv::libraries(file)));
        }
        if let Some(file) = self.terraform.as_ref().filter(|_| copy.source == PinSource::TfVersion)
        {
            command.precondition = file.precondition();
        }
        if self.chain.contains(&Source::GoModTool) {
            let pinned = by_mise.then(|| self.find("go").ok()?.version).flatten();
            let of_path = || go::release(&on_path(self.info, "go")?);
            command.toolchain_version =
                pinned.or_else(|| self.info.pins.go_release.get_or_init(of_path).clone());
        }
    }

    fn go_tool(&self, tool: &str) -> Option<(&go::Module, &str)> {
        let module = self.go.as_ref().filter(|_| !self.spec.toolchain.contains(&tool))?;
        Some((module, module.tool(tool)?))
    }

    /// The first source that declares the tool owns it: if that copy is missing, no other runs.
    fn find(&self, tool: &str) -> Result<Installed, String> {
        if tool == venv::INTERPRETER
            && let Some(copy) = venv::interpreter(self.info, &self.dir)
        {
            return Ok(copy);
        }
        let from = |source: &Source| match source {
            // It has had its turn, since it starts its tools in its own way.
            Source::JsLockfile => None,
            Source::GoModTool => self.go_tool(tool).map(|(module, package)| {
                let version = module.version_of(package);
                Ok(Installed {
                    source: PinSource::GoModTool,
                    version,
                    files: Vec::new(),
                    environment: None,
                })
            }),
            Source::UvLock => {
                let lock = self.uv.as_ref().filter(|lock| lock.holds(tool))?;
                Some(lock.installed(&self.info.cx, tool))
            }
            Source::TfVersion => {
                Some(self.terraform.as_ref().filter(|file| file.cli == tool)?.installed(self.info))
            }
            Source::RustToolchain => {
                let file = self.toolchain.as_ref().filter(|_| rustup::provides(tool))?;
                Some(Rustup::of(self.info).pinned(file, tool))
            }
            Source::Mise => {
                let pin = self.mise.as_ref()?.pin(&self.mise_keys(tool))?;
                let is_asdfs = pin.is_ok_and(mise::Pin::is_asdfs);
                let copy =
                    pin.map_err(mise::Broken::refusal).and_then(|it| it.installed(self.info));
                // asdf, or a CI step that reads its file, puts the tool on `PATH`.
                (copy.is_ok() || !is_asdfs).then_some(copy)
            }
            // It is the repo's code.
            Source::Venv if self.info.consumer.static_only => None,
            Source::Venv => {
                let copy = venv::installed(self.info, &venv::nearest(self.info, &self.dir)?, tool)?;
                (!self.required || copy.source != PinSource::Path).then_some(Ok(copy))
            }
            Source::Path => Some(self.unpinned(tool)),
        };
        self.chain.iter().find_map(from).unwrap_or_else(|| Err(self.not_installed(tool)))
    }

    fn unpinned(&self, tool: &str) -> Result<Installed, String> {
        let cx = &self.info.cx;
        let is_plugin = tool.starts_with("cargo-") && !rustup::provides(tool);
        let program = on_path(self.info, tool).filter(|_| !is_plugin);
        if let Some(copy) = program.and_then(|program| nix::provided(cx, &self.dir, &program)) {
            return Ok(copy);
        }
        if self.required && !self.spec.toolchain.contains(&tool) && tool != venv::INTERPRETER {
            let key = self.mise_keys(tool)[0];
            let or = if rustup::provides(tool) { "\nOr add a rust-toolchain.toml." } else { "" };
            return Err(format!("{tool} is not pinned; pin it with: mise use {key}@<version>{or}"));
        }
        let mut files = Vec::from_iter(on_path(self.info, tool));
        if tool.starts_with("cargo-") {
            let beside_cargo = || cargo::home(cx).map(|home| home.join("bin").join(tool));
            let find = || beside_cargo().filter(|path| is_executable(path));
            files.extend(self.info.pins.in_cargo_home.get(tool, find));
        }
        if files.is_empty() || Rustup::lacks_everywhere(self.info, tool) {
            return Err(self.not_installed(tool));
        }
        Ok(Installed { source: PinSource::Path, version: None, files, environment: None })
    }

    fn not_installed(&self, tool: &str) -> String {
        match self.spec.executable(tool) {
            Some(known) => format!("{tool} is not installed. To install it, {}", known.install),
            None => format!("{tool} is not installed. Install it, and put it on PATH."),
        }
    }

    fn mise_keys<'t>(&self, tool: &'t str) -> Vec<&'t str> {
        self.spec.executable(tool).map_or_else(|| vec![tool], |known| known.mise.to_vec())
    }
}

pub(crate) fn on_path(info: &RepoInfo<'_>, name: &str) -> Option<PathBuf> {
    let find = || search_path(&info.cx).map(|dir| dir.join(name)).find(|it| is_executable(it));
    info.pins.on_path.get(name, find)
}

fn search_path<'a>(cx: &Context<'a>) -> impl Iterator<Item = PathBuf> + use<'a> {
    let root = cx.files.root();
    // A launcher's stand-ins for `node` and itself come last, since each run has new ones.
    let dirs = cx.env.lasting_path().into_iter().chain(cx.env.search_path());
    let dirs = dirs.filter(|dir| !dir.as_os_str().is_empty());
    dirs.map(|dir| follow(root, dir))
}

/// The variable `PATH`, with `dirs` before the caller's. `None` if one cannot stand in it.
fn path_starting_with(
    cx: &Context<'_>,
    dirs: impl IntoIterator<Item = PathBuf>,
) -> Option<(OsString, OsString)> {
    let path = std::env::join_paths(dirs.into_iter().chain(cx.env.search_path())).ok()?;
    Some(("PATH".into(), path))
}

/// Whether it is three numbers, and so names one release.
fn is_exact(version: &str) -> bool {
    version.split('.').map(|number| number.parse::<u32>().is_ok()).eq([true; 3])
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

/// The names of a directory's entries, sorted. A missing directory has none.
fn entries(dir: &Path) -> Vec<String> {
    let all = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let mut names: Vec<_> = all.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}
