//! A first config for each tool that `--add` can name.

use std::path::{Path, PathBuf};

use checkride_model::Check;

/// The adapters that read it, its name and its text.
const STARTERS: &[(&[&str], &str, &str)] = &[
    (&["tsc"], "tsconfig.base.json", TSCONFIG_BASE),
    (&["tsc"], "tsconfig.json", "{\n  \"extends\": \"./tsconfig.base.json\"\n}\n"),
    (&["prettier"], ".prettierrc.json", "{}\n"),
    (&["oxlint"], ".oxlintrc.json", OXLINT),
    (&["vitest"], "vitest.config.ts", "export default { test: {} };\n"),
    (&["fallow"], "fallow.toml", "# fallow's defaults apply.\n"),
    (&["ruff", "ruff-format"], "ruff.toml", "[lint]\nextend-select = [\"B\", \"I\", \"UP\"]\n"),
    (&["mypy"], "mypy.ini", "[mypy]\nstrict = True\n"),
    (&["pytest"], "pytest.ini", "[pytest]\naddopts = --strict-markers\n"),
    (&["tflint"], ".tflint.hcl", TFLINT),
];

const TSCONFIG_BASE: &str = r#"{
  "compilerOptions": {
    "target": "es2023",
    "module": "nodenext",
    "strict": true,
    "skipLibCheck": true,
    "noEmit": true
  }
}
"#;

const OXLINT: &str = r#"{
  "categories": {
    "correctness": "error"
  }
}
"#;

const TFLINT: &str = r#"plugin "terraform" {
  enabled = true
  preset  = "recommended"
}
"#;

/// The files to create in `root`. There are none if a config of the tool's is what detected it.
pub(crate) fn lacking(
    check: &Check,
    adapter: Option<&str>,
    root: &Path,
) -> Vec<(PathBuf, &'static str)> {
    let files = of(adapter).map(|(name, text)| (root.join(name), text));
    files
        .filter(|(path, _)| config_of(check).is_none() && path.symlink_metadata().is_err())
        .collect()
}

/// The name and text of each of the adapter's.
pub(crate) fn of(adapter: Option<&str>) -> impl Iterator<Item = (&'static str, &'static str)> {
    let all = STARTERS.iter();
    let ours = all.filter(move |(readers, ..)| adapter.is_some_and(|it| readers.contains(&it)));
    ours.map(|(_, name, text)| (*name, *text))
}

/// What detected the check's tool, if that is a config of the tool's.
pub(crate) fn config_of(check: &Check) -> Option<&String> {
    check.detected_by.as_ref().filter(|sign| !sign.contains(": ") || sign.contains(": ["))
}
