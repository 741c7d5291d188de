//! Tools that mise's configs or asdf's `.tool-versions` pin, and where mise has installed them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkride_model::summary::PinSource;
use checkride_model::{Command, Env, Inputs, RelPath};
use toml::{Table, Value};

use super::{Installed, entries, on_path, path_starting_with};
use crate::adapter::Home;
use crate::repo_info::RepoInfo;
use crate::{Context, globs};

/// Where mise looks in each directory. A later one beats an earlier.
#[rustfmt::skip]
pub(crate) const CONFIGS: &[&str] = &[
    ASDF, FRAGMENTS, ".config/mise/config.toml", ".config/mise/mise.toml", ".config/mise.toml",
    ".mise/config.toml", "mise/config.toml", ".rtx.toml", "mise.toml", ".mise.toml",
    ".config/mise/config.local.toml", ".config/mise/mise.local.toml", ".config/mise.local.toml",
    ".mise/config.local.toml", "mise/config.local.toml", ".rtx.local.toml", "mise.local.toml",
    ".mise.local.toml",
];

/// The first component of each of those. Most directories have none.
#[rustfmt::skip]
const ENTRIES: &[&str] = &[
    ASDF, ".config", ".mise", "mise", ".rtx.toml", "mise.toml", ".mise.toml", ".rtx.local.toml",
    "mise.local.toml", ".mise.local.toml",
];

const ASDF: &str = ".tool-versions";
const FRAGMENTS: &str = ".config/mise/conf.d";

/// How the names begin of the configs for an environment, which beat the rest.
const STEMS: [&str; 6] =
    [".config/mise/config", ".config/mise", "mise/config", "mise", ".mise/config", ".mise"];

/// The configs that can select an environment. The nearest that does so holds.
const EARLY_CONFIGS: [&str; 2] = [".miserc.toml", ".config/miserc.toml"];
const OWN_EARLY_CONFIG: Home = Home::Config("mise/miserc.toml");

/// The names of the configs for the environments in effect.
pub(super) type Selected = Arc<[String]>;

pub(super) struct File {
    tools: Result<Vec<Pin>, Broken>,
    above: Option<Arc<File>>,
}

pub(super) struct Pin {
    pub file: RelPath,
    pub key: String,
    version: String,
    /// Whether further versions follow it.
    pub has_others: bool,
}

pub(super) struct Broken {
    pub file: RelPath,
    cause: String,
}

pub(super) fn nearest(info: &RepoInfo<'_>, dir: &RelPath) -> Option<Arc<File>> {
    in_environments(info, dir, &of_environments(info, dir))
}

fn in_environments(info: &RepoInfo<'_>, dir: &RelPath, selected: &Selected) -> Option<Arc<File>> {
    info.pins.mise_files.get(&(dir.clone(), selected.clone()), || {
        let above = dir.parent().and_then(|parent| in_environments(info, &parent, selected));
        let files = info.cx.files;
        let may_hold = files.may_hold(dir);
        if selected.is_empty() && !ENTRIES.iter().any(|name| may_hold(name)) {
            return above;
        }
        let names = CONFIGS.iter().copied().chain(selected.iter().map(String::as_str));
        let names = names.filter(|name| name.split('/').next().is_some_and(&may_hold));
        let here = names.flat_map(|name| match dir.join(name) {
            path if name != FRAGMENTS => vec![path],
            path if files.is_dir(&path) => files
                .children(&path)
                .into_iter()
                .filter(|it| it.name().ends_with(b".toml"))
                .collect(),
            _ => Vec::new(),
        });
        here.filter(|path| files.is_file(path))
            .fold(above, |above, path| Some(Arc::new(File { tools: read(&info.cx, path), above })))
    })
}

/// The names of the configs for a list of environments.
fn configs(names: &str) -> Selected {
    let names = names.split(',').filter(|name| !name.is_empty());
    let endings = names.flat_map(|name| [format!("{name}.toml"), format!("{name}.local.toml")]);
    endings.flat_map(|ending| STEMS.map(|stem| format!("{stem}.{ending}"))).collect()
}

/// The configs that `MISE_ENV` selects above the repo and among the user's settings.
pub(super) fn selected_beyond(env: &Env, root: &Path) -> Vec<PathBuf> {
    let names = configs(&env.get("MISE_ENV").unwrap_or_default().to_string_lossy());
    let mut paths = Vec::new();
    for name in names.iter() {
        paths.extend(root.ancestors().skip(1).map(|dir| dir.join(name)));
        if let Some(name) = name.strip_prefix("mise/") {
            let homes = [Home::Config("mise"), Home::Under("MISE_CONFIG_DIR", "")];
            paths.extend(homes.iter().flat_map(|home| home.paths(env)).map(|dir| dir.join(name)));
        }
    }
    paths
}

/// `MISE_ENV` selects them, else an early config.
fn of_environments(info: &RepoInfo<'_>, dir: &RelPath) -> Selected {
    let cx = &info.cx;
    let named_in = |file: PathBuf| {
        let config = Value::Table(cx.toml(&file).ok()?);
        let names = config.get("env")?.as_array()?.iter().filter_map(Value::as_str);
        Some(configs(&Vec::from_iter(names).join(",")))
    };
    info.pins.mise_environments.get(dir, || {
        if let Some(names) = cx.env.get("MISE_ENV") {
            return configs(&names.to_string_lossy());
        }
        let may_hold = cx.files.may_hold(dir);
        let here = EARLY_CONFIGS.iter().filter(|it| it.split('/').next().is_some_and(&may_hold));
        let own = here.map(|name| cx.absolute(&dir.join(name))).find_map(named_in);
        own.or_else(|| Some(of_environments(info, &dir.parent()?))).unwrap_or_else(|| {
            let above = cx.files.root().ancestors().skip(1);
            let above = above.flat_map(|dir| EARLY_CONFIGS.map(|name| dir.join(name)));
            above.chain(OWN_EARLY_CONFIG.paths(cx.env)).find_map(named_in).unwrap_or_default()
        })
    })
}

pub(super) fn add_inputs(info: &RepoInfo<'_>, dir: &RelPath, inputs: &mut Inputs) {
    let cx = &info.cx;
    inputs.configs.extend(CONFIGS.iter().chain(&EARLY_CONFIGS));
    for name in of_environments(info, dir).iter() {
        inputs.always.extend(dir.ancestors().map(|dir| globs::exactly(&dir.join(name))));
        inputs.outside.extend(cx.files.root().ancestors().skip(1).map(|dir| dir.join(name)));
    }
    let homes = [
        Home::Config("mise/config.toml"),
        Home::Config("mise/conf.d"),
        OWN_EARLY_CONFIG,
        Home::Under("MISE_CONFIG_DIR", "config.toml"),
    ];
    inputs.outside.extend(homes.iter().flat_map(|home| home.paths(cx.env)));
    inputs.outside.extend(cx.env.path("MISE_GLOBAL_CONFIG_FILE"));
}

/// Keeps mise, and its shims on `PATH`, from downloading a tool.
pub(super) fn forbid_installs(command: &mut Command) {
    let switches = ["MISE_EXEC_AUTO_INSTALL", "MISE_NOT_FOUND_AUTO_INSTALL"];
    command.env.extend(switches.map(|name| (name.into(), "false".into())));
}

fn read(cx: &Context<'_>, file: RelPath) -> Result<Vec<Pin>, Broken> {
    if file.name() == ASDF.as_bytes() {
        return read_asdfs(cx, file);
    }
    let config: Table =
        cx.toml(&cx.absolute(&file)).map_err(|cause| Broken { file: file.clone(), cause })?;
    let tools = config.get("tools").and_then(Value::as_table).into_iter().flatten();
    let pin = |(key, value): (&String, &Value)| Pin {
        file: file.clone(),
        key: key.clone(),
        version: version(value).unwrap_or("latest").to_owned(),
        has_others: value.as_array().is_some_and(|all| all.len() > 1),
    };
    Ok(tools.map(pin).collect())
}

fn read_asdfs(cx: &Context<'_>, file: RelPath) -> Result<Vec<Pin>, Broken> {
    let broken = |error: std::io::Error| Broken { file: file.clone(), cause: error.to_string() };
    let text = cx.text(&cx.absolute(&file)).map_err(broken)?;
    let pin = |line: &str| {
        let mut words = line.split('#').next()?.split_whitespace();
        let (name, version) = (words.next()?, words.next()?);
        let key = if name == "golang" { "go" } else { name };
        Some(Pin {
            file: file.clone(),
            key: key.to_owned(),
            version: version.to_owned(),
            has_others: words.next().is_some(),
        })
    };
    Ok(text.lines().filter_map(pin).collect())
}

pub(crate) fn version(value: &Value) -> Option<&str> {
    match value {
        Value::Array(versions) => version(versions.first()?),
        Value::Table(options) => version(options.get("version")?),
        other => other.as_str(),
    }
}

impl File {
    /// The nearest pin under any of the keys.
    pub fn pin(&self, keys: &[&str]) -> Option<Result<&Pin, &Broken>> {
        match &self.tools {
            Ok(tools) => match tools.iter().find(|pin| keys.contains(&pin.key.as_str())) {
                Some(pin) => Some(Ok(pin)),
                None => self.above.as_ref()?.pin(keys),
            },
            Err(broken) => Some(Err(broken)),
        }
    }
}

impl Broken {
    pub fn refusal(&self) -> String {
        format!("{} may pin this tool, but cannot be read: {}", self.file, self.cause)
    }
}

impl Pin {
    /// One from the `--pins` file.
    pub fn given(key: &str, version: &str) -> Self {
        Self {
            file: RelPath::new("--pins"),
            key: key.to_owned(),
            version: version.to_owned(),
            has_others: false,
        }
    }

    pub fn is_asdfs(&self) -> bool {
        self.file.name() == ASDF.as_bytes()
    }

    /// As mise's command line takes it.
    pub fn request(&self) -> String {
        format!("{}@{}", self.key, self.version)
    }

    /// Where the pinned version is missing, `mise exec` would run any copy on `PATH` instead.
    pub fn installed(&self, info: &RepoInfo<'_>) -> Result<Installed, String> {
        let Self { file, key, version, .. } = self;
        let Some(mise) = on_path(info, "mise") else {
            return Err(format!(
                "{file} pins {key}, but mise is not installed. \
                 To install it, follow https://mise.jdx.dev, then run: mise install"
            ));
        };
        let mut copy = Installed {
            source: PinSource::Mise,
            version: None,
            files: vec![mise],
            environment: None,
        };
        if version == "system" {
            return Ok(copy);
        }
        let wanted = (key.clone(), version.clone());
        let dir = info.pins.mise_installs.get(&wanted, || self.install_dir(&info.cx));
        let dir = dir.ok_or_else(|| {
            format!(
                "{file} pins {key} {version}, which is not installed. \
                 To install it, run: mise install"
            )
        })?;
        if !version.starts_with("path:") {
            copy.version = dir.file_name().map(|name| name.to_string_lossy().into_owned());
        }
        copy.files.extend([dir.join("bin"), dir]);
        Ok(copy)
    }

    fn install_dir(&self, cx: &Context<'_>) -> Option<PathBuf> {
        if let Some(path) = self.version.strip_prefix("path:") {
            return Some(cx.absolute(&self.file.parent()?).join(path)).filter(|dir| dir.is_dir());
        }
        let shared = || Some(cx.env.dir_or_home("XDG_DATA_HOME", ".local/share")?.join("mise"));
        let data = || Some(cx.env.path("MISE_DATA_DIR").or_else(shared)?.join("installs"));
        let installs = cx.env.path("MISE_INSTALLS_DIR").or_else(data)?;
        // mise names a tool's directory by its key, with dashes between the words.
        let letters =
            |name: &str| name.to_ascii_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let key = letters(self.key.strip_prefix("core:").unwrap_or(&self.key));
        let tool = installs.join(entries(&installs).into_iter().find(|it| letters(it) == key)?);
        let wanted = self.version.trim_start_matches("prefix:").replace(':', "-");
        let newest = entries(&tool).into_iter().filter(|name| satisfies(name, &wanted));
        let numbers = |name: &String| -> Vec<u64> {
            name.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect()
        };
        newest.max_by_key(numbers).map(|name| tool.join(name))
    }
}

/// Where mise cannot find a program in an install, it takes the first one on `PATH`.
pub(super) fn put_first_on_path<'a>(
    cx: &Context<'_>,
    copies: impl Iterator<Item = &'a Installed>,
    command: &mut Command,
) {
    let installs = copies.filter(|copy| copy.source == PinSource::Mise);
    // The first file is mise itself.
    let dirs = installs.flat_map(|copy| copy.files.iter().skip(1).cloned());
    command.env.extend(path_starting_with(cx, dirs));
}

/// Whether an installed version is the wanted one, or in the series that it names.
fn satisfies(installed: &str, wanted: &str) -> bool {
    let (installed, wanted) = (installed.trim_start_matches('v'), wanted.trim_start_matches('v'));
    !installed.starts_with('.')
        && (wanted == "latest"
            || installed
                .strip_prefix(wanted)
                .is_some_and(|it| it.is_empty() || it.starts_with('.')))
}
