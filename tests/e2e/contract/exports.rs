//! The Rust library, as a caller names it. `exports.mts` does the same for the npm package.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use checkride::findings::{self, Finding, Invocation};
use checkride::registry::{self, Adapter, Pack, Slot, Tool};
use checkride::{
    Check, Diagnosis, Entry, Error, ErrorKind, Event, Fixer, Gate, Init, Initialized, Run, Summary,
};
use serde_json::{Value, json};

use crate::gate::support::Gate as Repo;

/// The library's gate, in the repo's own environment.
fn open(repo: &Repo, dir: &str) -> Gate {
    let command = repo.command("checkride");
    let vars = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
    vars.fold(Gate::new(repo.path(dir)).env_clear(), |gate, (name, value)| gate.env(name, value))
}

#[test]
fn a_run_and_its_findings() -> Result<(), Error> {
    let repo = Repo::new();
    repo.write("Cargo.toml", "[workspace]\nmembers = ['core']\nresolver = '2'\n");
    repo.write("core/Cargo.toml", "[package]\nname = 'demo'\nedition = '2021'\n");
    repo.write("core/src/lib.rs", "pub fn one() -> u8 {\n    two\n}\n");
    repo.configure(json!({ "odd": 1, "targets": { "core": { "lang": "rust", "root": "core" } } }));
    repo.write("docs/notes.txt", "");
    let mut told = Vec::new();
    let gate = open(&repo, "docs").only(["types"]).digest(true).out("../out");
    let run = gate.run_with(|event| match event {
        Event::Started(name) => told.push(format!("start {name}")),
        Event::Finished(entry) => told.push(format!("end {}", entry.name())),
        Event::Warning(text) => told.push(format!("warn {}", text.contains("odd"))),
        _ => {}
    })?;
    assert_eq!(told, ["warn true", "start core:types", "end core:types"]);

    let Run { exit_code, summary, root, out, .. } = run;
    assert_eq!((exit_code, &root, &out), (1u8, &repo.repo, &repo.path("out")));
    assert_eq!((summary.ok(), summary.partial(), summary.checks_run()), (false, true, 1usize));
    assert_eq!(json!(Summary::read(&out)?), repo.json("out/summary.json"));
    let types: Entry = summary.checks().next().unwrap();
    assert_eq!((types.ok(), types.skipped(), types.cached()), (false, false, false));
    assert_eq!((types.adapter(), types.reason()), (Some("cargo-check"), None));

    let found = findings::of(types, &out, &root)?.unwrap();
    let Finding { file, line, column, rule, message, severity, gates, .. } = &found[0];
    assert_eq!(
        (&**file, *line, *column, &**rule),
        ("core/src/lib.rs", Some(2u32), Some(5u32), "E0425")
    );
    assert!(message.contains("two") && severity.as_deref() == Some("error") && *gates);
    repo.remove("out/core");
    assert_eq!(findings::of(types, &out, &root)?, None);
    Ok(())
}

#[test]
fn output_is_parsed_from_either_stream() -> Result<(), Error> {
    let mut how = Invocation::default();
    (how.repo_root, how.root, how.argv) = (Some(PathBuf::from("/repo")), None, Some(Vec::new()));
    let found = findings::parse("go-build", "/repo/a.go:3:2: undefined: x\n", &how)?.unwrap();
    assert_eq!(found[0].file, "a.go");
    assert_eq!(findings::parse("ruff", "[]", &how)?, Some(Vec::new()));
    assert_eq!(findings::parse("unknown", "[]", &how)?, None);
    assert!(findings::is_parseable("ruff") && !findings::is_parseable("unknown"));
    how.root = Some("../out".to_owned());
    assert_eq!(findings::parse("ruff", "[]", &how).unwrap_err().kind(), ErrorKind::Usage);
    Ok(())
}

#[test]
fn loading_resolving_and_selecting() -> Result<(), Error> {
    let repo = Repo::monorepo();
    let gate = open(&repo, "").skip(["web"]).include(["format"]).all(false).only(["core:probe"]);
    let config: Option<Value> = gate.load_config()?;
    assert_eq!(config, Some(repo.json("checkride.config.json")));
    assert!(gate.resolve_checks()?.iter().any(|check| check.name == "web:probe"));
    let [Check { name, slot, target, adapter, opt_in, skip, .. }] = &gate.select_checks()?[..]
    else {
        panic!("one check is selected")
    };
    assert_eq!((&**name, &**slot, target.as_deref()), ("core:probe", "probe", Some("core")));
    assert_eq!((adapter.as_deref(), opt_in, skip), (Some("custom:probe"), &false, &None));
    assert_eq!(repo.take_log(), [""; 0]);

    let kind = |gate: Gate| gate.run().unwrap_err().kind();
    assert_eq!(kind(gate.clone().only(["unknown"])), ErrorKind::Usage);
    assert_eq!(kind(gate.clone().config("absent")), ErrorKind::Config);
    assert_eq!(kind(open(&repo, "absent")), ErrorKind::Io);
    assert_eq!(open(&Repo::new(), "").load_config()?, None);
    Ok(())
}

#[test]
fn every_flag_reaches_the_run() -> Result<(), Error> {
    let repo = Repo::probing("true");
    repo.write("defaults.json", "{}");
    repo.write("pins.toml", "[tools]\nruff = '1.0.0'\n");
    repo.publish();
    let gate = open(&repo, "").changed(true).base("HEAD").bail(true).no_cache(true).strict(true);
    let gate = gate.concurrency(NonZeroUsize::MIN).discover(true).static_only(true);
    let run = gate.defaults(Path::new("defaults.json")).pins("pins.toml").run()?;
    let flags = json!({
        "partial": true, "changed": true, "static_only": true, "discover": true,
        "defaults": repo.path("defaults.json"), "pins": repo.path("pins.toml"),
    });
    assert_eq!((run.exit_code, &json!(run.summary)["run"]), (2, &flags));
    Ok(())
}

#[test]
fn setting_up() -> Result<(), Error> {
    let repo = Repo::new();
    let mut flags = Init::default();
    (flags.baseline, flags.force, flags.no_hook, flags.dry_run) = (false, true, true, true);
    (flags.lang, flags.shape) = (Some("go".to_owned()), Some("module".to_owned()));
    (flags.name, flags.add) = (Some("demo".to_owned()), Vec::new());
    let done: Initialized = open(&repo, "").init(&flags)?;
    assert!(done.files().any(|file| file == "go.mod") && !repo.has("go.mod"));
    assert!(done.files().all(|file| !file.ends_with("settings.json")) && done.green().is_none());

    let failing =
        json!({ "command": "sh", "args": ["-c", ":"], "fixArgs": ["-c", "echo no; exit 3"] });
    let repo = Repo::with(json!({ "probe": failing }));
    let diagnosis: Diagnosis = open(&repo, "").doctor()?;
    assert!(diagnosis.ok() && diagnosis.problems().next().is_none());
    assert_eq!(json!(diagnosis)["mode"], "implicit");
    let Fixer { name, failure, output, .. } = &open(&repo, "").fix()?[0];
    assert_eq!((&**name, failure.as_deref(), &**output), ("probe", Some("exited 3"), "no\n"));
    Ok(())
}

#[test]
fn the_registries_keep_their_rows() {
    let slots = registry::slots().map(|Slot { name, .. }| format!("slot {name}"));
    let packs = registry::packs().map(|Pack { name, .. }| format!("pack {name}"));
    let adapters = registry::adapters()
        .map(|Adapter { name, slot, pack, .. }| format!("adapter {pack} {slot} {name}"));
    let rows: Vec<_> = slots.chain(packs).chain(adapters).collect();
    for promised in include_str!("registry.txt").lines() {
        assert!(rows.iter().any(|row| row == promised), "the registry no longer has {promised}");
    }
    let format = registry::slots().find(|slot| slot.name == "format").unwrap();
    assert!(format.opt_in && format.per_target);
    assert!(registry::packs().any(|pack| pack.markers.contains(&"go.mod")));
    assert!(registry::adapters().any(|it| it.tool == Some("ruff") && !it.description.is_empty()));
    let is_ruff =
        |Tool { name, pack, mise, .. }| (name, pack) == ("ruff", "python") && !mise.is_empty();
    assert!(registry::tools().any(is_ruff));
    assert_eq!((checkride::SCHEMA_VERSION, checkride::DEFAULT_TIMEOUT_SECONDS), (1u32, 600u64));
}

const _: fn() = || {
    fn crosses_threads<T: Send + Sync + std::fmt::Debug + 'static>() {}
    crosses_threads::<(Gate, Run, Error, Diagnosis, Initialized)>();
};
