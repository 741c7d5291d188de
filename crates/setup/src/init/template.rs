//! The texts in `templates/`. Each holds files, a `-- path --` line above each, with `{{key}}` for
//! a value.

use std::collections::BTreeMap;

use checkride_model::Pack;

pub(super) type Values = BTreeMap<&'static str, String>;

#[derive(Clone, Copy)]
pub(super) struct Template(&'static str);

macro_rules! templates {
    ($($name:ident $file:literal)*) => {
        $(pub(super) const $name: Template =
            Template(include_str!(concat!("../../templates/", $file, ".txt")));)*
    };
}

templates! {
    COMMON "common" LICENCES "licences" NATIVE "native" PROSE "prose"
    GO "go" GO_GREET "go-greet" GO_MODULE "go-module" GO_WORKSPACE "go-workspace"
    RUST "rust" RUST_CRATE "rust-crate" RUST_LIB "rust-lib" RUST_MAIN "rust-main"
    RUST_WORKSPACE "rust-workspace"
    TS "ts" TS_APP "ts-app" TS_CORE "ts-core" TS_FLAT "ts-flat" TS_HYBRID "ts-hybrid"
    TS_MONOREPO "ts-monorepo" TS_STARTER "ts-starter"
    RULES_GO "rules-go" RULES_RUST "rules-rust" RULES_TS "rules-ts"
}

pub(super) fn rules(pack: Pack) -> Template {
    match pack {
        Pack::Go => RULES_GO,
        Pack::Rust => RULES_RUST,
        _ => RULES_TS,
    }
}

impl Template {
    /// Each file's path and text.
    pub fn files(self, values: &Values) -> Vec<(String, String)> {
        let mut files: Vec<(String, String)> = Vec::new();
        for line in self.0.lines() {
            match (line.strip_prefix("-- ").and_then(|it| it.strip_suffix(" --")), files.last_mut())
            {
                (None, Some((_, text))) => *text += &(fill(line, values) + "\n"),
                (path, _) => files.extend(path.map(|path| (fill(path, values), String::new()))),
            }
        }
        files
    }
}

/// In one pass, so that a value with braces in it stays as it is.
fn fill(line: &str, values: &Values) -> String {
    let mut parts = line.split("{{");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let (key, rest) = part.split_once("}}").expect("a template closes each key");
        text + values.get(key).map_or("", String::as_str) + rest
    })
}
