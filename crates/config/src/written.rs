//! A config's keys as people write them. The doc comments here are the JSON Schema's descriptions.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::values::{ExitCode, Format, Language, OutputFile, Seconds, Size, Text, Wave};

/// Configures checkride. Every key is optional.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "checkride.config.json")]
pub struct File {
    /// This schema's path, for editors.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// For maintainers. It is never shown.
    _note: Option<String>,
    /// Presets to inherit: paths or installed packages. Later ones win, and this file wins over all.
    #[schemars(with = "Option<crate::values::Presets>")]
    _extends: Option<IgnoredAny>,
    /// Each check's time limit. Default: 600.
    pub timeout: Option<Seconds>,
    /// The git ref that `--changed` measures from.
    pub changed_base: Option<Text>,
    /// Fail a check whose tool only `PATH` provides.
    pub require_pins: Option<bool>,
    /// With `false`, the repo's workflows, scripts and hooks give no check and no flag.
    pub repo_commands: Option<bool>,
    /// Entries for slots and custom checks.
    pub checks: Option<Block>,
    /// The parts of the repo, each checked from its own root.
    #[schemars(extend("minProperties" = 1))]
    pub targets: Option<IndexMap<String, Target>>,
    /// Entries for every target of one pack.
    pub packs: Option<IndexMap<Language, PackBlock>>,
    /// Settings of the `unclaimed` check.
    pub unclaimed: Option<Unclaimed>,
    /// What never counts toward a cache key, and the size of the store.
    pub cache: Option<Cache>,
    /// Settings of the stop gate. They do not affect a run.
    pub gate: Option<Gate>,
    /// Files that the `schema` check holds to a JSON Schema.
    pub schemas: Option<Vec<SchemaRule>>,
}

pub type Block = IndexMap<String, Entry>;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[serde(expecting = r#"an object such as {"lang": "rust", "root": "api"}"#)]
pub struct Target {
    /// The pack that checks it.
    pub lang: Language,
    /// Its directory, from the repo root. With `*`, one target for each matching directory.
    pub root: Text,
    /// Globs of the files to check, in place of all shell files. Only for `bash`.
    pub include: Option<Vec<Text>>,
    /// Globs of files and directories to leave out. Only for `bash`.
    pub exclude: Option<Vec<Text>>,
    /// Targets that it depends on, besides those that its manifests name.
    pub depends_on: Option<Vec<Text>>,
    /// Globs, from its root, of further files that its checks read. `../` is allowed. Even `[]`
    /// vouches for its checks' scopes where they cannot be traced.
    pub reads: Option<Vec<Text>>,
    /// Entries for this target alone.
    pub checks: Option<Block>,
    /// For maintainers. It is never shown.
    _note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[serde(expecting = r#"an object such as {"checks": {}}"#)]
pub struct PackBlock {
    pub checks: Option<Block>,
    /// For maintainers. It is never shown.
    _note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[serde(expecting = r#"an object such as {"files": ["*.yaml"], "schema": "schema.json"}"#)]
pub struct SchemaRule {
    /// Globs, from the repo root, of the files to validate. `!` negates.
    #[schemars(length(min = 1))]
    pub files: Vec<Text>,
    /// The schema's path from the repo root, or a built-in one such as `checkride:agent-skill`.
    pub schema: Text,
    /// How to read the files. Default: by their extension.
    pub format: Option<Format>,
    /// For maintainers. It is never shown.
    _note: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"ignore": []}"#)]
pub struct Unclaimed {
    /// Globs of markers, or of their directories, that no target has to claim.
    pub ignore: Option<Vec<Text>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[serde(expecting = r#"an object such as {"exclude": []}"#)]
pub struct Cache {
    /// Globs of paths that never count, with all below them.
    pub exclude: Option<Vec<Text>>,
    /// Environment variables that never count. `*` matches any run of characters.
    pub ignore_env: Option<Vec<Text>>,
    /// The only variables, besides a few basics, that checks which run the repo's code receive.
    pub env: Option<Vec<Text>>,
    /// The most that the store may hold.
    pub max_size: Option<Size>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object")]
pub struct Gate {
    /// The checks that the gate runs.
    pub only: Option<Vec<Text>>,
    /// The checks that the gate leaves out.
    pub skip: Option<Vec<Text>>,
    /// Whether the gate runs with `--changed`.
    pub changed: Option<bool>,
    /// The path of a script to run first.
    pub preflight: Option<Text>,
    /// For maintainers. It is never shown.
    _note: Option<String>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum Entry {
    /// Turns the check off.
    #[schemars(schema_with = "only_false")]
    Off,
    /// The adapter that fills the slot.
    Adapter(Text),
    Fields(Box<Fields>),
}

/// With `use`, an adapter; with `command`, a custom check; with neither, tuning for a check.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fields {
    /// The adapter that fills the slot.
    #[serde(rename = "use")]
    pub adapter: Option<Text>,
    /// The program to run. No shell is involved.
    pub command: Option<Text>,
    /// Its arguments. `{out}` stands for the output directory.
    pub args: Option<Vec<String>>,
    /// Appended to `args` under `--changed`. `{base}` stands for the base ref.
    pub changed_args: Option<Vec<String>>,
    /// Its arguments under `checkride fix`.
    pub fix_args: Option<Vec<String>>,
    /// The file in the output directory for JSON on stdout. `.jsonl` is for JSON lines.
    pub output_file: Option<OutputFile>,
    /// Shown beside the check.
    pub description: Option<String>,
    /// For maintainers. It is never shown.
    _note: Option<String>,
    /// This check's time limit.
    pub timeout: Option<Seconds>,
    /// Whether it stays out of a run that does not ask for it.
    pub opt_in: Option<bool>,
    /// The wave that it runs in.
    pub order: Option<Wave>,
    /// A command's `adapter` in the summary. An adapter's name borrows its parser.
    pub name: Option<Text>,
    /// Paths from the check's root. The command is skipped unless one exists.
    pub detect: Option<Vec<Text>>,
    /// The exit code by which a command skips itself.
    pub skip_exit_code: Option<ExitCode>,
    /// Only in a `--defaults` file: vouches that it runs none of the repo's code and writes nothing.
    #[serde(rename = "static")]
    pub is_static: Option<bool>,
    /// For `links`: names of directories to leave out.
    pub exclude: Option<Vec<Text>>,
    /// For `links`: regular expressions of link targets to accept.
    pub allowlist: Option<Vec<Text>>,
    /// For `attw`: its `--profile`.
    pub profile: Option<Text>,
    /// For `prose`: the directory of exemplars.
    pub exemplars: Option<Text>,
    /// Whether its result may be replayed. Default: true for an adapter, false for a command.
    pub cache: Option<bool>,
    /// Globs, from the check's root, of the files that it reads. `../` is allowed and `!` negates.
    pub inputs: Option<Vec<Text>>,
    /// Globs, from the check's root, that are added to its scope. `../` is allowed. Even `[]`
    /// vouches for that scope where the check cannot be traced.
    pub reads: Option<Vec<Text>>,
    /// False keys it on its declared scope, in place of the files that it is seen to read.
    pub trace: Option<bool>,
    /// False runs all its tests whenever it runs, in place of those that a change reaches. True
    /// splits pytest too, and has it and vitest go by the functions that each file enters.
    pub split: Option<bool>,
    /// False leaves the targets that it depends on out of its inputs.
    pub deps: Option<bool>,
    /// Globs of the files that it writes.
    pub outputs: Option<Vec<Text>>,
    /// Whether it reads git's state.
    pub git: Option<bool>,
    /// The only variables, besides a few basics, that it receives. `*` matches any run of characters.
    pub env: Option<Vec<Text>>,
    /// The executables that count, in place of all on `PATH`.
    pub tools: Option<Vec<Text>>,
    /// Checks that must pass first: `build`, `api:build`, or `^build` in each dependency.
    pub needs: Option<Vec<Text>>,
    /// Lets it run on a server's workers under `--remote-exec`. It seals its environment.
    pub remote: Option<Remote>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = r#"an object such as {"platform": {"OSFamily": "linux"}}"#
)]
pub struct Remote {
    /// The properties that a worker must have, as its server names them.
    pub platform: IndexMap<String, String>,
}

impl Fields {
    pub fn using(adapter: Text) -> Self {
        Self { adapter: Some(adapter), ..Self::default() }
    }
}

fn only_false(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "const": false })
}

// By hand, because an untagged derive would lose the place and the cause of a mistake.
impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryForms)
    }
}

struct EntryForms;

impl<'de> Visitor<'de> for EntryForms {
    type Value = Entry;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an adapter's name, false or an object")
    }

    fn visit_bool<E: de::Error>(self, on: bool) -> Result<Entry, E> {
        if on {
            return Err(E::custom(
                r#"true is no entry; name an adapter, or write {"optIn": false}"#,
            ));
        }
        Ok(Entry::Off)
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Entry, E> {
        Text::try_from(name.to_owned()).map(Entry::Adapter).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
        Box::deserialize(MapAccessDeserializer::new(map)).map(Entry::Fields)
    }
}
