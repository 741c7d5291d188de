//! The names of what tsc emits, and whether git would show any of a project's.

use std::path::{Path, PathBuf};

use checkride_model::RelPath;

use super::project::{Project, relative};
use crate::context::follow;
use crate::globs;
use crate::repo_info::RepoInfo;

/// Each ending of a source, with the endings of its code and of its declarations.
const ENDINGS: [(&str, &str, &str); 10] = [
    (".ts", ".js", ".d.ts"),
    (".tsx", ".js", ".d.ts"),
    (".tsx", ".jsx", ".d.ts"),
    (".mts", ".mjs", ".d.mts"),
    (".cts", ".cjs", ".d.cts"),
    (".js", ".js", ".d.ts"),
    (".jsx", ".js", ".d.ts"),
    (".jsx", ".jsx", ".d.ts"),
    (".mjs", ".mjs", ".d.mts"),
    (".cjs", ".cjs", ".d.cts"),
];

/// Each other file that may be emitted beside a source.
pub(super) fn emitted_for(source: &str) -> impl Iterator<Item = String> {
    let stems = ENDINGS.iter().filter_map(|it| Some((source.strip_suffix(it.0)?, [it.1, it.2])));
    let names = stems.flat_map(|(stem, endings)| endings.map(|it| format!("{stem}{it}")));
    names.flat_map(|name| [format!("{name}.map"), name]).filter(move |name| name != source)
}

/// The sources from which a file of this name may be emitted, in the order that tsc prefers.
pub(super) fn sources_of(emitted: &str) -> impl Iterator<Item = String> {
    let name = emitted.strip_suffix(".map").unwrap_or(emitted);
    ENDINGS.iter().filter_map(move |(source, code, declarations)| {
        let stem = name.strip_suffix(declarations).or(name.strip_suffix(code))?;
        Some(format!("{stem}{source}"))
    })
}

pub(super) fn is_all_ignored(info: &RepoInfo<'_>, project: &Project) -> bool {
    let is_ignored_dir = |dir: &PathBuf| {
        let real = dir.canonicalize().unwrap_or_else(|_| dir.clone());
        info.cx.relative(&real).is_some_and(|dir| info.cx.files.is_ignored_dir(&dir))
    };
    *project.is_output_ignored.get_or_init(|| {
        project.out_dirs().is_some_and(|dirs| dirs.iter().all(is_ignored_dir))
            || sources(info, project).is_some_and(|all| {
                all.iter().flat_map(|it| outputs(project, it)).all(|it| is_ignored(info, &it))
            })
    })
}

pub(super) fn is_ignored(info: &RepoInfo<'_>, file: &Path) -> bool {
    info.cx.relative(file).is_some_and(|file| info.cx.files.is_ignored(&file))
}

/// At least the sources of a composite project. Any other also emits whatever they import.
fn sources(info: &RepoInfo<'_>, project: &Project) -> Option<Vec<PathBuf>> {
    if !project.is_on("composite") || !project.is_known || project.setting("outFile").is_some() {
        return None;
    }
    let matcher = |patterns: Vec<PathBuf>| {
        let inside = patterns.iter().filter_map(|it| info.cx.relative(it));
        let globs = inside
            .map(|it| globset::escape(&it.to_string()).replace("[*]", "*").replace("[?]", "?"));
        // A directory stands for all below it, and a wildcard for one name.
        let below = |glob: &str| {
            (!glob.ends_with('*')).then(|| format!("{glob}/**").trim_start_matches('/').to_owned())
        };
        globs::compile(&Vec::from_iter(globs.flat_map(|it| below(&it).into_iter().chain([it]))))
            .ok()
    };
    let mut listed = [project.paths("files"), project.paths("include")].concat();
    if ["files", "include"].iter().all(|key| project.setting(key).is_none()) {
        listed.push(project.dir.clone());
    }
    let root = project.root_dir();
    // Any source outside it is an error, after which what it left is undone.
    let found = info.cx.files.find(&info.cx.relative(&root)?, &|name| name.contains(&b'.'));
    let (included, excluded) = (matcher(listed)?, matcher(project.paths("exclude"))?);
    let is_source = |it: &&RelPath| {
        included.is_match(it.as_path())
            && (!excluded.is_match(it.as_path()) || project.setting("files").is_some())
    };
    Some(found.iter().filter(is_source).map(|it| info.cx.absolute(it)).collect())
}

fn outputs(project: &Project, source: &Path) -> Vec<PathBuf> {
    let place = |keys: &[&str]| match keys.iter().find_map(|key| project.path(key)) {
        Some(dir) => follow(&dir, relative(&project.root_dir(), source)),
        None => source.to_owned(),
    };
    let (code, declarations) = (place(&["outDir"]), place(&["declarationDir", "outDir"]));
    let name = source.to_string_lossy();
    if name.ends_with(".json") {
        return Vec::from_iter(
            Some(code).filter(|it| it != source && project.is_on("resolveJsonModule")),
        );
    }
    let keeps_jsx = project.setting("jsx").is_some_and(|(_, mode)| mode == "preserve");
    let is_compiled = |ending: &str| {
        ending.contains("ts") || project.is_on("allowJs") || project.is_on("checkJs")
    };
    let is_declaration = ENDINGS.iter().any(|it| name.ends_with(it.2));
    let mut fitting =
        ENDINGS.iter().filter(|it| name.ends_with(it.0) && is_compiled(it.0) && !is_declaration);
    let Some(endings) = (if keeps_jsx { fitting.next_back() } else { fitting.next() }) else {
        return Vec::new();
    };
    let kinds = [
        (code, endings.1, "sourceMap", !project.is_on("emitDeclarationOnly")),
        (declarations, endings.2, "declarationMap", true),
    ];
    let files = kinds.into_iter().filter(|it| it.3).flat_map(|(path, ending, map, _)| {
        let file = path.with_extension(&ending[".".len()..]);
        let map = project.is_on(map).then(|| file.with_added_extension("map"));
        map.into_iter().chain([file])
    });
    files.collect()
}
