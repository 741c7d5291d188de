//! The hidden command through which the npm package calls the library: JSON in, JSON out.
//!
//! Both ends ship in one release, so its format is no promise.

use std::fmt::Display;
use std::path::PathBuf;

use checkride::findings::{self, Invocation};
use checkride::{Gate, Summary, registry};
use checkride_engine::Error;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
enum Call {
    Registry {},
    LoadConfig(Flags),
    ResolveChecks(Flags),
    SelectChecks(Flags),
    IsParseable(String),
    ParseFindings {
        adapter: String,
        raw: String,
        repo_root: Option<PathBuf>,
        root: Option<String>,
        argv: Option<Vec<String>>,
    },
    FindingsFor {
        check: Value,
        run_dir: PathBuf,
        repo_root: PathBuf,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Flags {
    only: Vec<String>,
    skip: Vec<String>,
    include: Vec<String>,
    all: bool,
    discover: bool,
    static_only: bool,
    config: Option<PathBuf>,
    defaults: Option<PathBuf>,
    pins: Option<PathBuf>,
}

/// Returns the text for stdout.
pub fn answer() -> Result<String, Error> {
    let call = serde_json::from_reader(std::io::BufReader::new(checkride_exec::stdin()))
        .map_err(refusal)?;
    let answer = match call {
        Call::Registry {} => json!({
            "SLOTS": Vec::from_iter(registry::slots()),
            "ADAPTERS": Vec::from_iter(registry::adapters()),
            "PACKS": Vec::from_iter(registry::packs()),
            "TOOLS": Vec::from_iter(registry::tools()),
            "SCHEMA_VERSION": checkride::SCHEMA_VERSION,
            "DEFAULT_TIMEOUT_SECONDS": checkride::DEFAULT_TIMEOUT_SECONDS,
        }),
        Call::LoadConfig(flags) => json!(flags.gate().load_config().map_err(refusal)?),
        Call::ResolveChecks(flags) => json!(flags.gate().resolve_checks().map_err(refusal)?),
        Call::SelectChecks(flags) => json!(flags.gate().select_checks().map_err(refusal)?),
        Call::IsParseable(adapter) => json!(findings::is_parseable(&adapter)),
        Call::ParseFindings { adapter, raw, repo_root, root, argv } => {
            let mut how = Invocation::default();
            (how.repo_root, how.root, how.argv) = (repo_root, root, argv);
            json!(findings::parse(&adapter, &raw, &how).map_err(refusal)?)
        }
        Call::FindingsFor { check, run_dir, repo_root } => {
            let summary = summary_of(check)?;
            let check = summary.checks().next().expect("it was given one");
            json!(findings::of(check, &run_dir, &repo_root).map_err(refusal)?)
        }
    };
    Ok(answer.to_string())
}

impl Flags {
    fn gate(self) -> Gate {
        let Self { only, skip, include, all, discover, static_only, config, defaults, pins } = self;
        let gate = Gate::new(".").only(only).skip(skip).include(include).all(all);
        let gate = gate.discover(discover).static_only(static_only);
        let gate = config.into_iter().fold(gate, Gate::config);
        let gate = defaults.into_iter().fold(gate, Gate::defaults);
        pins.into_iter().fold(gate, Gate::pins)
    }
}

/// The library's entries are borrowed from a summary.
fn summary_of(check: Value) -> Result<Summary, Error> {
    let summary = json!({
        "schema_version": checkride::SCHEMA_VERSION, "timestamp": "", "ok": false, "checks_run": 1,
        "total_duration_ms": 0, "run": { "partial": true }, "checks": [check],
    });
    serde_json::from_value(summary).map_err(|why| refusal(format!("not a summary's check: {why}")))
}

fn refusal(cause: impl Display) -> Error {
    Error::Usage(cause.to_string())
}
