//! What each package depends on, read from its manifests. Too wide is safe; too narrow is not.

mod cargo;
mod go;
mod npm;
mod python;
mod terraform;
mod tsconfig;
mod uv;

use std::path::{Path, PathBuf};

use checkride_model::{Dependency, Pack, RelPath, Target};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::go::{directives_in as go_directives_in, modules as go_modules};
pub(crate) use self::npm::members_in as npm_members;
use crate::context::follow;
use crate::globs;
use crate::repo_info::RepoInfo;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Cargo,
    GoMod,
    GoWork,
    Npm,
    PnpmWorkspace,
    Pyright,
    PythonIni,
    PythonToml,
    Requirements,
    SetupPy,
    Terraform,
    Tsconfig,
    Uv,
}

impl Kind {
    fn of(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"Cargo.toml" => Self::Cargo,
            b"go.mod" => Self::GoMod,
            b"go.work" => Self::GoWork,
            b"package.json" => Self::Npm,
            b"pnpm-workspace.yaml" => Self::PnpmWorkspace,
            b"pyproject.toml" => Self::Uv,
            b"pyrightconfig.json" => Self::Pyright,
            b"setup.cfg" | b"tox.ini" | b"pytest.ini" | b".pytest.ini" | b"mypy.ini"
            | b".mypy.ini" => Self::PythonIni,
            b"Pipfile" | b"pytest.toml" | b".pytest.toml" | b"ty.toml" => Self::PythonToml,
            b"setup.py" => Self::SetupPy,
            _ if crate::python::is_requirements_file(name) => Self::Requirements,
            b"jsconfig.json" => Self::Tsconfig,
            _ if name.starts_with(b"tsconfig") && name.ends_with(b".json") => Self::Tsconfig,
            _ if terraform::is_source(name) => Self::Terraform,
            _ => return None,
        })
    }

    fn pack(self) -> Pack {
        match self {
            Self::Cargo => Pack::Rust,
            Self::GoMod | Self::GoWork => Pack::Go,
            Self::Npm | Self::PnpmWorkspace | Self::Tsconfig => Pack::Ts,
            Self::Terraform => Pack::Terraform,
            Self::Pyright
            | Self::PythonIni
            | Self::PythonToml
            | Self::Requirements
            | Self::SetupPy
            | Self::Uv => Pack::Python,
        }
    }
}

pub fn is_manifest(name: &[u8]) -> bool {
    Kind::of(name).is_some()
}

/// With targets, reads every manifest, since a chain may pass through a package that is no target.
/// Without, only what lies outside the repo matters, so it follows the root's manifests.
pub(crate) fn find(info: &RepoInfo<'_>, targets: &[Target]) -> Vec<Dependency> {
    if !targets.is_empty() {
        return read_all(info, &info.manifests);
    }
    let files = info.cx.files;
    let mut seen = FxHashSet::from_iter([RelPath::root()]);
    let mut found = Vec::new();
    let mut next = files.children(&RelPath::root());
    while !next.is_empty() {
        let wave = read_all(info, &next);
        let reached = wave.iter().filter_map(|dependency| dependency.on.as_ref().ok());
        next = reached
            .filter(|path| seen.insert((*path).clone()))
            .flat_map(|it| if files.is_dir(it) { files.children(it) } else { vec![it.clone()] })
            .collect();
        found.extend(wave);
    }
    found
}

/// The syntax errors in the manifests of the root and of targets. Others may be tests' fixtures.
pub(crate) fn broken(
    info: &RepoInfo<'_>,
    targets: &[Target],
    found: &[Dependency],
) -> Vec<(RelPath, String)> {
    let unread =
        found.iter().filter(|it| it.inherited && it.on.as_ref().is_ok_and(RelPath::is_root));
    let is_checked = |dir: RelPath| dir.is_root() || targets.iter().any(|it| it.root == dir);
    let manifests = unread.map(|it| &it.manifest).filter(|it| it.parent().is_some_and(is_checked));
    manifests.filter_map(|it| Some((it.clone(), syntax_error(info, it)?))).collect()
}

fn syntax_error(info: &RepoInfo<'_>, manifest: &RelPath) -> Option<String> {
    let text = info.cx.text(&info.cx.absolute(manifest)).ok()?;
    let (line, cause) = match Kind::of(manifest.name())? {
        Kind::Npm | Kind::Tsconfig | Kind::Pyright => {
            let error = jsonc_parser::parse_to_value(&text, &<_>::default()).err()?;
            (error.line_display(), error.kind().to_string())
        }
        Kind::Cargo | Kind::Uv | Kind::PythonToml => {
            let error = text.parse::<toml::Table>().err()?;
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            (before.filter(|byte| *byte == b'\n').count() + 1, error.message().to_owned())
        }
        Kind::PnpmWorkspace => {
            return crate::yaml::measure(&text).is_none().then(|| "it is not YAML".into());
        }
        _ => return None,
    };
    // A scaffolder's template is no project. At the root, such a tag is likelier a typo.
    let has_a_tag = |it| checkride_findings::pattern!(r"\{\{.*\}\}|\{%.*%\}|<%.*%>").is_match(it);
    let is_a_template =
        !manifest.parent()?.is_root() && text.lines().nth(line - 1).is_some_and(has_a_tag);
    (!is_a_template).then(|| format!("line {line}: {cause}"))
}

/// Whether the directory's manifest lists members. One that cannot be read may.
pub(crate) fn is_workspace_root(info: &RepoInfo<'_>, pack: Pack, dir: &RelPath) -> bool {
    let absolute = info.cx.absolute(dir);
    match pack {
        Pack::Rust => cargo::is_workspace_root(info, &absolute),
        Pack::Ts => npm::is_workspace_root(info, &absolute),
        Pack::Go => info.cx.files.is_file(&dir.join("go.work")),
        Pack::Python => uv::is_workspace_root(info, &absolute),
        Pack::Terraform | Pack::Bash | Pack::Repo => false,
    }
}

/// Whether the manifest is a workspace's root with no code of its own.
pub(crate) fn only_lists_members(info: &RepoInfo<'_>, manifest: &RelPath) -> bool {
    let dir = info.cx.absolute(&manifest.parent().unwrap_or_default());
    match Kind::of(manifest.name()) {
        Some(Kind::Cargo) => cargo::only_lists_members(info, &dir),
        Some(Kind::GoWork) => true,
        Some(Kind::Npm) => npm::only_lists_members(info, &dir),
        Some(Kind::Tsconfig) => tsconfig::only_lists_members(info, &dir),
        Some(Kind::Uv) => uv::only_lists_members(info, &dir),
        _ => false,
    }
}

/// The absolute directories with a `manifest` that a workspace's `patterns` match from `root`.
/// Where a pattern reaches outside the repo, its fixed part stands for all that it matches.
pub(crate) fn matching_dirs(
    info: &RepoInfo<'_>,
    root: &Path,
    patterns: &[String],
    manifest: &str,
) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
        let fixed = globs::fixed_part(pattern);
        let (base, rest) = (follow(root, fixed), &pattern[fixed.len()..]);
        let Some(inside) = info.cx.relative(&base).filter(|_| !rest.is_empty()) else {
            dirs.push(base);
            continue;
        };
        // A pattern in a dialect that we lack matches everything below its fixed part.
        let glob = globs::compile(&[rest]).ok().filter(|_| !rest.contains('('));
        let named =
            info.manifests_below(&inside).iter().filter(|it| it.name() == manifest.as_bytes());
        let candidates = named.filter_map(RelPath::parent).map(|dir| info.cx.absolute(&dir));
        dirs.extend(candidates.filter(|dir| {
            let below = dir.strip_prefix(&base).unwrap_or(dir);
            glob.as_ref().is_none_or(|glob| glob.is_match(below))
                && (*dir != base || rest.starts_with("**"))
        }));
    }
    dirs
}

/// The root of a workspace above the repo whose `members` could match a directory in it.
fn workspace_above(
    info: &RepoInfo<'_>,
    pack: Pack,
    members: impl Fn(&Path) -> Option<Vec<String>>,
) -> Option<PathBuf> {
    let repo = info.cx.files.root();
    let reaches_in = |root: &&Path| {
        let patterns = members(root).unwrap_or_default();
        let mut bases = patterns.iter().map(|pattern| follow(root, globs::fixed_part(pattern)));
        bases.any(|base| repo.starts_with(&base) || base.starts_with(repo))
    };
    let find = || repo.ancestors().skip(1).find(reaches_in).map(Path::to_owned);
    info.workspaces_above.get(&pack, find)
}

fn read_all(info: &RepoInfo<'_>, paths: &[RelPath]) -> Vec<Dependency> {
    let read: Vec<_> = paths.par_iter().filter_map(|path| read(info, path)).collect();
    let mut named: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for edges in &read {
        if let Some(name) = &edges.name {
            named.entry((edges.pack, name.as_str())).or_default().extend(edges.manifest.parent());
        }
    }
    let mut all = Vec::new();
    for edges in &read {
        let mut seen = FxHashSet::default();
        let by_name = edges.by_name.iter().flat_map(|(name, inherited)| {
            let dirs = named.get(&(edges.pack, name.as_str())).into_iter().flatten();
            dirs.map(|dir| (Ok(dir.clone()), *inherited))
        });
        for edge in edges.found.iter().cloned().chain(by_name) {
            if seen.insert(edge.clone()) {
                let (pack, manifest, (on, inherited)) = (edges.pack, edges.manifest.clone(), edge);
                all.push(Dependency { pack, manifest, on, inherited });
            }
        }
    }
    all
}

fn read<'a>(info: &'a RepoInfo<'a>, manifest: &'a RelPath) -> Option<Edges<'a>> {
    let kind = Kind::of(manifest.name()).filter(|_| !info.cx.files.is_dir(manifest))?;
    let mut edges = Edges {
        info,
        pack: kind.pack(),
        manifest,
        file: info.cx.absolute(manifest),
        dir: info.cx.absolute(&manifest.parent()?),
        name: None,
        found: Vec::new(),
        by_name: Vec::new(),
    };
    let understood = match kind {
        Kind::Cargo => cargo::read(&mut edges),
        Kind::GoMod => go::read_module(&mut edges),
        Kind::GoWork => go::read_workspace(&mut edges),
        Kind::Npm => npm::read_package(&mut edges),
        Kind::PnpmWorkspace => npm::read_pnpm_workspace(&mut edges),
        Kind::Terraform => terraform::read(&mut edges),
        Kind::Tsconfig => tsconfig::read(&mut edges),
        Kind::Pyright => python::read_pyright(&mut edges),
        Kind::PythonIni => python::read_ini(&mut edges),
        Kind::PythonToml => python::read_toml(&mut edges),
        Kind::Requirements => python::read_requirements(&mut edges),
        Kind::SetupPy => python::read_folder(&mut edges),
        Kind::Uv => uv::read(&mut edges),
    };
    if understood.is_none() {
        // It may have said anything, of the packages below it too.
        edges.found.push((Ok(RelPath::root()), true));
    }
    Some(edges)
}

/// What one manifest says. A reader returns `None` if it cannot tell.
struct Edges<'a> {
    info: &'a RepoInfo<'a>,
    pack: Pack,
    manifest: &'a RelPath,
    /// The manifest and its directory, absolute.
    file: PathBuf,
    dir: PathBuf,
    /// The name by which others of its pack can depend on it.
    name: Option<String>,
    /// Each with whether the packages below inherit it.
    found: Vec<(Result<RelPath, PathBuf>, bool)>,
    by_name: Vec<(String, bool)>,
}

impl Edges<'_> {
    /// The package depends on `path`, which is absolute or starts from the manifest's directory.
    fn own(&mut self, path: impl AsRef<Path>) {
        self.add(path.as_ref(), false);
    }

    /// The packages below it do too.
    fn inherited(&mut self, path: impl AsRef<Path>) {
        self.add(path.as_ref(), true);
    }

    /// As `own`, for a file that matters only if it lies outside the package.
    fn if_apart(&mut self, path: impl AsRef<Path>) {
        if !follow(&self.dir, &path).starts_with(&self.dir) {
            self.own(path);
        }
    }

    fn add(&mut self, path: &Path, inherited: bool) {
        let cx = &self.info.cx;
        let written = follow(&self.dir, path);
        let on = cx.relative(&written);
        // The scan enters no linked directory, so a place with manifests is where it seems to be.
        let is_plain = on.as_ref().is_some_and(|on| !self.info.manifests_below(on).is_empty());
        let real = if is_plain { None } else { written.canonicalize().ok() };
        let real = real.filter(|real| *real != written);
        self.found.extend(on.clone().map(|on| (Ok(on), inherited)));
        if let Some(place) = real.or_else(|| on.is_none().then_some(written)) {
            self.found.push((cx.relative(&place).ok_or(place), inherited));
        }
    }
}
