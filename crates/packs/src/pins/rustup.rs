//! Rust toolchains: the file that pins one, and what rustup has installed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkride_model::summary::PinSource;
use checkride_model::{Inputs, RelPath};
use serde::Deserialize;

use super::{
    Installed, entries, is_exact, is_executable, mise, on_path, path_starting_with, search_path,
};
use crate::cargo;
use crate::context::follow;
use crate::repo_info::RepoInfo;

/// The tools that come with a toolchain, and the component that holds each.
const COMPONENTS: [(&str, &str); 3] =
    [("cargo", "cargo"), ("cargo-clippy", "clippy"), ("cargo-fmt", "rustfmt")];

pub(super) fn provides(tool: &str) -> bool {
    component(tool).is_some()
}

fn component(tool: &str) -> Option<&'static str> {
    COMPONENTS.into_iter().find_map(|(name, component)| (name == tool).then_some(component))
}

/// A file that says neither, being unreadable, is left for rustup to complain of.
pub(super) struct ToolchainFile {
    path: RelPath,
    channel: Option<String>,
    /// The directory of a toolchain that rustup did not install.
    custom: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
struct Declared {
    channel: Option<String>,
    path: Option<PathBuf>,
}

pub(super) fn nearest(info: &RepoInfo<'_>, dir: &RelPath) -> Option<Arc<ToolchainFile>> {
    info.pins.toolchain_files.get(dir, || {
        // Of the two, rustup prefers the one with no extension.
        let mut here = ["rust-toolchain", "rust-toolchain.toml"].into_iter().map(|it| dir.join(it));
        let Some(path) = here.find(|path| info.cx.files.is_file(path)) else {
            return nearest(info, &dir.parent()?);
        };
        let text = info.cx.text(&info.cx.absolute(&path)).unwrap_or_default();
        let Declared { channel, path: custom } = parse(&text);
        let custom = custom.map(|custom| follow(&info.cx.absolute(dir), custom));
        Some(Arc::new(ToolchainFile { path, channel, custom }))
    })
}

pub(crate) fn pins_nightly(info: &RepoInfo<'_>, dir: &RelPath) -> bool {
    let channel = nearest(info, dir).and_then(|file| file.channel.clone());
    channel.is_some_and(|it| it.starts_with("nightly"))
}

fn parse(text: &str) -> Declared {
    #[derive(Deserialize)]
    struct File {
        toolchain: Declared,
    }
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        [channel] if !channel.starts_with('[') => {
            Declared { channel: Some(channel.to_owned()), path: None }
        }
        _ => toml::from_str::<File>(text).map(|file| file.toolchain).unwrap_or_default(),
    }
}

pub(crate) struct Rustup {
    home: Option<PathBuf>,
    /// The directory in which `cargo` is rustup's proxy.
    proxies: Option<PathBuf>,
    toolchains: Vec<Toolchain>,
    /// Whether `rustup override` has been used, which beats a toolchain file.
    has_overrides: bool,
}

struct Toolchain {
    name: String,
    dir: PathBuf,
    tools: Vec<&'static str>,
}

impl Rustup {
    pub fn of<'s>(info: &'s RepoInfo<'_>) -> &'s Self {
        info.pins.rustup.get_or_init(|| {
            let cx = &info.cx;
            let home = cx.env.dir_or_home("RUSTUP_HOME", ".rustup");
            let home = home.map(|home| follow(cx.files.root(), home));
            let linked = on_path(info, "rustup").and_then(|path| path.canonicalize().ok());
            let proxies = search_path(cx)
                .chain(cargo::home(cx).map(|home| home.join("bin")))
                .chain(linked.as_deref().and_then(Path::parent).map(Path::to_owned))
                .find(|dir| holds_proxy(dir));
            let installs = home.iter().map(|home| home.join("toolchains"));
            let dirs =
                installs.flat_map(|all| entries(&all).into_iter().map(move |it| all.join(it)));
            let by_path = cx.env.path("RUSTUP_TOOLCHAIN").filter(|path| path.is_absolute());
            let toolchains = dirs.chain(by_path).map(Toolchain::at).collect();
            let settings =
                home.as_ref().map(|it| cx.toml::<toml::Table>(&it.join("settings.toml")));
            let has_overrides = settings.and_then(Result::ok).is_some_and(|settings| {
                settings
                    .get("overrides")
                    .and_then(|it| it.as_table())
                    .is_some_and(|it| !it.is_empty())
            });
            Self { home, proxies, toolchains, has_overrides }
        })
    }

    /// The proxies never change, so every toolchain that they might choose counts.
    pub fn add_inputs(&self, inputs: &mut Inputs) {
        inputs.outside.extend(self.home.iter().map(|home| home.join("settings.toml")));
        inputs.tools.extend(self.toolchains.iter().flat_map(|it| files_of(&it.dir)));
    }

    /// Whether `RUSTUP_TOOLCHAIN` would have `tool` run from the toolchain of this name.
    pub fn can_choose(info: &RepoInfo<'_>, dir: &RelPath, name: &str, tool: &str) -> bool {
        let rustup = Self::of(info);
        // The host follows the name, and a date would make it another toolchain.
        let is_it = |it: &Toolchain| {
            let host = it.name.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
            host.is_some_and(|it| it.starts_with(char::is_alphabetic)) && it.tools.contains(&tool)
        };
        rustup.toolchains.iter().any(is_it)
            && rustup.proxies.as_ref().map(|it| it.join("cargo")) == on_path(info, "cargo")
            && mise::nearest(info, dir).is_none_or(|it| it.pin(&["rust", "core:rust"]).is_none())
    }

    /// What lets a toolchain file decide, whatever the caller has chosen.
    pub(super) fn environment(&self, info: &RepoInfo<'_>) -> Vec<(OsString, OsString)> {
        let mut env = vec![("RUSTUP_TOOLCHAIN".into(), OsString::new())];
        let Some(proxies) = &self.proxies else { return env };
        let shadowed = |tool| on_path(info, tool) != Some(proxies.join(tool));
        if shadowed("cargo") || shadowed("rustc") {
            env.extend(path_starting_with(&info.cx, [proxies.clone()]));
        }
        env
    }

    pub(super) fn pinned(&self, file: &ToolchainFile, tool: &str) -> Result<Installed, String> {
        let path = &file.path;
        let Some(proxies) = &self.proxies else {
            return Err(format!(
                "{path} pins the toolchain, but rustup is not installed. \
                 To install it, follow https://rustup.rs"
            ));
        };
        let channel = file.channel.as_deref().filter(|_| !self.has_overrides);
        if let Some(channel) = channel {
            // A channel may spell out a date or part of a host, so only its release is compared.
            let release = |name: &str| name.split('-').next().map(str::to_owned);
            let fitting: Vec<_> =
                self.toolchains.iter().filter(|it| release(&it.name) == release(channel)).collect();
            if fitting.is_empty() {
                return Err(format!(
                    "{path} pins Rust {channel}, which is not installed. \
                     To install it, run: rustup toolchain install {channel}"
                ));
            }
            if !fitting.iter().any(|toolchain| toolchain.tools.contains(&tool)) {
                let component = component(tool).unwrap_or(tool);
                return Err(format!(
                    "{tool} is not installed for Rust {channel}. \
                     To install it, run: rustup component add --toolchain {channel} {component}"
                ));
            }
        }
        let custom = file.custom.iter().flat_map(|dir| files_of(dir));
        Ok(Installed {
            source: PinSource::RustToolchain,
            version: channel.filter(|it| is_exact(it)).map(str::to_owned),
            files: custom.chain([proxies.join("cargo")]).collect(),
            environment: None,
        })
    }

    /// Whether the tool on `PATH` is only a proxy, with no toolchain behind it that has the tool.
    pub(super) fn lacks_everywhere(info: &RepoInfo<'_>, tool: &str) -> bool {
        if !provides(tool) {
            return false;
        }
        let rustup = Self::of(info);
        rustup.proxies.as_ref().is_some_and(|dir| on_path(info, tool) == Some(dir.join(tool)))
            && !rustup.toolchains.is_empty()
            && rustup.toolchains.iter().all(|toolchain| !toolchain.tools.contains(&tool))
    }
}

impl Toolchain {
    fn at(dir: PathBuf) -> Self {
        let has = |tool: &&str| *tool == "cargo" || is_executable(&dir.join("bin").join(tool));
        Self {
            name: dir.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            // A linked toolchain with no cargo of its own borrows another's.
            tools: COMPONENTS.into_iter().map(|(tool, _)| tool).filter(has).collect(),
            dir,
        }
    }
}

fn files_of(toolchain: &Path) -> [PathBuf; 2] {
    [toolchain.join("bin"), toolchain.join("lib/rustlib/components")]
}

/// A proxy is rustup itself under another name: a symbolic link, a hard link or a copy.
fn holds_proxy(dir: &Path) -> bool {
    let size = |name| dir.join(name).metadata().ok().map(|file| file.len());
    size("rustup").is_some_and(|rustup| size("cargo") == Some(rustup))
}
