//! The configs that make a closed tool open: those that are code, or that lead to other files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use checkride_model::Reads;

use crate::repo_info::{self, RepoInfo};
use crate::resolve::Draft;
use crate::unseen;

/// How the names of the configs that can lie at any depth begin.
const STEMS: &[&str] = &[
    ".biome.json",
    ".cSpell.json",
    ".cspell",
    ".markdownlint",
    ".oxlintrc",
    ".prettierrc",
    "biome.json",
    "cSpell.json",
    "cspell.",
    "oxlint.config.",
    "package.yaml",
    "prettier.config.",
    "sgconfig.y",
];

pub(crate) fn is_tool_config(name: &[u8]) -> bool {
    matches!(name.first(), Some(b'.' | b'b' | b'c' | b'o' | b'p' | b's'))
        && STEMS.iter().any(|stem| name.starts_with(stem.as_bytes()))
}

/// Whether a config of this name is code that Node runs.
pub(crate) fn is_script(name: &[u8]) -> bool {
    script_stem(name).is_some()
}

/// The name less its `.js`, `.cjs` or `.mjs`, or TypeScript's forms of those.
pub(crate) fn script_stem(name: &[u8]) -> Option<&[u8]> {
    match name {
        [stem @ .., b'.', b'j' | b't', b's']
        | [stem @ .., b'.', b'c' | b'm', b'j' | b't', b's'] => Some(stem),
        _ => None,
    }
}

/// What shows that a tool will load code, or read files that we do not know of. A word counts
/// wherever it stands, in a comment too, since a false alarm only costs a rerun.
pub(crate) struct Loads {
    /// Also its key in a `package.json`.
    pub tool: &'static str,
    /// The names of its configs.
    pub configs: &'static [&'static str],
    /// Whether a config's text may name code or other files to load.
    pub loads_code: fn(&str) -> bool,
}

impl Loads {
    /// Opens the check if any config at, above or below its root gives cause.
    pub fn settle(&self, draft: &mut Draft<'_>) {
        let info = draft.info;
        if draft.inputs.reads == Reads::Open {
            return;
        }
        let nested = repo_info::below(&info.node.configs, draft.root).iter();
        let packages = info.manifests_below(draft.root).iter();
        let is_ours = |name: &[u8]| self.configs.iter().any(|ours| ours.as_bytes() == name);
        let mut below = nested.chain(packages).filter(|path| is_ours(path.name()));
        let root = info.cx.absolute(draft.root);
        let at_home = |path: &Path| {
            let name = path.file_name().unwrap_or_default();
            is_ours(name.as_encoded_bytes()) && path.is_file() && self.file_loads_code(info, path)
        };
        if below.any(|path| self.file_loads_code(info, &info.cx.absolute(path)))
            || root.parent().is_some_and(|dir| self.above_loads_code(info, dir))
            || draft.inputs.outside.iter().any(|path| at_home(path))
        {
            draft.open();
        }
    }

    /// Counts what its configs name outside the repo under these keys: rules, dictionaries.
    pub fn follow(&self, draft: &mut Draft<'_>, keys: &[&str]) {
        let (info, cx) = (draft.info, draft.info.cx);
        let is_ours = |path: &PathBuf| self.configs.iter().any(|name| path.ends_with(name));
        let nested = repo_info::below(&info.node.configs, draft.root).iter();
        let below = nested.chain(info.manifests_below(draft.root)).map(|it| cx.absolute(it));
        let root = cx.absolute(draft.root);
        let above = root.ancestors().flat_map(|dir| self.configs.iter().map(|it| dir.join(it)));
        let all = below.chain(above).chain(draft.inputs.outside.clone());
        for config in all.filter(is_ours).collect::<BTreeSet<_>>() {
            if !config.ends_with("package.json") || self.has_settings_in(info, &config) {
                unseen::add_named_in(draft, &config, keys);
            }
        }
    }

    fn has_settings_in(&self, info: &RepoInfo<'_>, manifest: &Path) -> bool {
        info.package(manifest).is_some_and(|package| package.has(self.tool))
    }

    fn above_loads_code(&self, info: &RepoInfo<'_>, dir: &Path) -> bool {
        info.node.loads_above.get(&(self.tool, dir.to_owned()), || {
            let mut here = self.configs.iter().map(|name| dir.join(name));
            here.any(|path| info.cx.is_file(&path) && self.file_loads_code(info, &path))
                || dir.parent().is_some_and(|above| self.above_loads_code(info, above))
        })
    }

    fn file_loads_code(&self, info: &RepoInfo<'_>, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        if name == b"package.json" {
            if info.package(path).is_some_and(|package| !package.has(self.tool)) {
                return false;
            }
            let settings = |json: &serde_json::Value| json.get(self.tool).map(ToString::to_string);
            let json = info.json(path);
            return json
                .is_none_or(|json| settings(&json).is_some_and(|it| (self.loads_code)(&it)));
        }
        // The rest, such as `.editorconfig`, belong to other tools and load nothing into this one.
        is_tool_config(name)
            && (is_script(name)
                || info.cx.text(path).ok().is_none_or(|text| (self.loads_code)(&text)))
    }
}

/// The text of the configs with these names in the check's root. `None` if one cannot be read.
pub(crate) fn config_text(draft: &Draft<'_>, names: &[&str]) -> Option<String> {
    let cx = &draft.info.cx;
    let mut configs = cx.files.children(draft.root);
    configs.retain(|path| names.iter().any(|name| name.as_bytes() == path.name()));
    configs.retain(|path| !cx.files.is_dir(path));
    configs.iter().map(|path| cx.text(&cx.absolute(path)).ok()).collect()
}

pub(crate) fn mentions(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}
