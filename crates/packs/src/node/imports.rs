//! Whether a test runner's graph of imports can have gaps, going by the files under its root. It
//! reads every source, so it is asked only of a check that is about to narrow.

use checkride_model::{Check, Files, RelPath};
use rayon::prelude::*;
use serde_json::Value;

use super::mentions;
use super::narrowing::{QUOTES, names_a_module};
use crate::context::decode;

const BABEL_CONFIGS: [&str; 2] = ["babel.config.", ".babelrc"];
/// In Babel's settings, signs of code that is no preset of its own. A plugin can rewrite imports.
const BABEL_LOADERS: &[&str] = &["plugin", "require", "import", "extends", "${"];
/// A docblock that starts so can name a module.
const ENVIRONMENT_TAGS: [&str; 2] = ["@jest-environment", "@vitest-environment"];
const PLAIN_ENVIRONMENTS: [&str; 4] = ["node", "jsdom", "happy-dom", "edge-runtime"];

/// Whether `check`'s tests may use a module in a way that jest or vitest does not follow.
pub fn has_unfollowed_imports(check: &Check, files: &dyn Files) -> bool {
    let is_jest = match check.command().and_then(|it| it.narrows).and(check.adapter.as_deref()) {
        Some("jest") => true,
        Some("vitest") => false,
        _ => return false,
    };
    let says = |file: &RelPath, is_a_sign: &dyn Fn(&str) -> bool| {
        files.read(file).and_then(|bytes| decode(&bytes)).ok().is_none_or(|text| is_a_sign(&text))
    };
    let hides_an_import = |file: &RelPath| {
        file.components().any(|name| name == b"__mocks__")
            || says(file, &|text| names_an_environment(text) || !is_jest && requires_a_path(text))
    };
    let has_babel_code = |file: &RelPath| match file.name() {
        b"package.json" => says(file, &|text| babel_in(text).is_none_or(|it| loads_code(&it))),
        _ => says(file, &loads_code),
    };
    let is_module = |name: &[u8]| names_a_module(&String::from_utf8_lossy(name));
    let modules = files.find(&check.root, &is_module);
    let babel_settings = || {
        let above = check.root.ancestors().skip(1).flat_map(|dir| files.children(&dir));
        above.filter(|it| may_set_babel(it.name())).chain(files.find(&check.root, &may_set_babel))
    };
    modules.par_iter().any(|file| !files.is_ignored(file) && hides_an_import(file))
        || is_jest && babel_settings().any(|file| has_babel_code(&file))
}

fn names_an_environment(source: &str) -> bool {
    let tagged = ENVIRONMENT_TAGS.iter().flat_map(|tag| source.split(tag).skip(1));
    tagged.filter(|rest| !rest.starts_with("-options")).any(|rest| {
        let name = rest.trim_start().split(|it: char| it.is_whitespace() || it == '*').next();
        !name.is_some_and(|name| PLAIN_ENVIRONMENTS.contains(&name))
    })
}

/// Vitest follows only `import`.
fn requires_a_path(source: &str) -> bool {
    let mut calls =
        source.split("require").skip(1).filter_map(|it| it.trim_start().strip_prefix('('));
    source.contains("createRequire") || !calls.all(is_one_package)
}

/// Whether the call that goes on with `arguments` names a package, and computes nothing.
fn is_one_package(arguments: &str) -> bool {
    let quoted = arguments.trim_start().strip_prefix(QUOTES).and_then(|it| it.split_once(QUOTES));
    quoted.is_some_and(|(name, rest)| {
        !name.starts_with(['.', '/', '#'])
            && !name.contains("${")
            && rest.trim_start().starts_with(')')
    })
}

fn may_set_babel(name: &[u8]) -> bool {
    name == b"package.json" || BABEL_CONFIGS.iter().any(|stem| name.starts_with(stem.as_bytes()))
}

/// `None` if the manifest cannot be parsed.
fn babel_in(manifest: &str) -> Option<String> {
    Some(serde_json::from_str::<Value>(manifest).ok()?["babel"].to_string())
}

fn loads_code(settings: &str) -> bool {
    mentions(settings, BABEL_LOADERS)
        || settings.split(QUOTES).any(|text| text.contains('/') && !text.starts_with("@babel/"))
}
