//! `extends`: merging, and finding a preset.

use std::fs;
use std::path::Path;

use super::{ROOT, load_with, refused, refused_with};
use crate::{FILE_NAME, load};

const FOUND: &str = r#"{"timeout": 7}"#;

fn extending(name: &str) -> String {
    format!(r#"{{"extends": "{name}"}}"#)
}

#[test]
fn objects_merge_and_all_else_replaces() {
    let first = r#"{"timeout": 1, "requirePins": true, "checks": {"lint": "oxlint", "dead": "knip",
        "x": {"command": "c", "args": ["a", "b"], "optIn": true}, "tests": {"command": "c"}}}"#;
    let second = r#"{"timeout": 2, "checks": {"test": {"use": "jest"}, "types": {"use": "a"}}}"#;
    let config = r#"{"extends": ["./first.json", "./sub/../second"], "checks": {"tests": false,
        "x": {"args": ["z"]}, "test": {"timeout": 3}, "dead": {}, "types": {"use": "b"}}}"#;
    let config = load_with(config, &[("first.json", first), ("second.json", second)]).unwrap();
    let checks = &config.checks;
    assert_eq!((config.timeout, config.require_pins), (Some(2.0), true));
    assert!(checks.keys().eq(["lint", "dead", "x", "tests", "test", "types"]));
    assert_eq!(checks["x"].args.as_ref().unwrap(), &["z"]);
    assert_eq!((checks["x"].command.as_deref(), checks["x"].opt_in), (Some("c"), Some(true)));
    assert!(checks["tests"].disabled && checks["dead"].adapter.is_none());
    assert_eq!(["lint", "test", "types"].map(|name| checks[name].from_preset), [true, true, false]);
    let files = [FILE_NAME, "first.json", "second.json"].map(|file| Path::new(ROOT).join(file));
    assert_eq!(config.files, files);
}

#[test]
fn a_presets_pick_may_stand_beside_targets() {
    let config = r#"{"extends": "./p.json", "targets": {"a": {"lang": "go", "root": "."}}}"#;
    let config = load_with(config, &[("p.json", r#"{"checks": {"lint": "oxlint"}}"#)]).unwrap();
    assert_eq!(config.checks["lint"].at.file(), "p.json");
}

#[test]
fn a_mistake_is_shown_in_the_preset_that_holds_it() {
    let config = r#"{"extends": "./ci/p.json", "checks": {"test": {"optIn": true}}}"#;
    for (preset, part) in [
        ("{\n\"checks\": {\"test\": {\"timout\": 1}}}", "did you mean \"timeout\"?"),
        ("{\n\"checks\": {\"lnit\": \"a\"}}", "did you mean \"lint\"?"),
        ("{\n\"targets\": {}}", "a preset cannot declare targets"),
        ("{\n\"extends\": \"./gone\"}", "repo/ci/gone"),
        ("{\n\"checks\": ", "cut short"),
        (
            "{\n\"extends\": \"../checkride.config.json\"}",
            "circular extends: checkride.config.json -> ci/p.json -> checkride.config.json",
        ),
    ] {
        let error = load_with(config, &[("ci/p.json", preset)]).unwrap_err().to_string();
        assert!(error.starts_with("invalid ci/p.json: line 2,") && error.contains(part), "{error}");
    }
    let warnings = load_with(config, &[("ci/p.json", r#"{"zebra": 1}"#)]).unwrap().warnings;
    assert!(warnings[0].starts_with("ci/p.json has an unknown top-level key"));
}

#[test]
fn a_long_or_doubling_chain_is_refused() {
    for (length, links) in [(40, 1), (30, 2)] {
        let link = |next| format!(r#"{{"extends": {:?}}}"#, vec![format!("./{next}"); links]);
        let mut files: Vec<_> = (0..length).map(|n| (n.to_string(), link(n + 1))).collect();
        files.push((length.to_string(), "{}".to_owned()));
        let files: Vec<_> = files.iter().map(|(name, text)| (&**name, &**text)).collect();
        let error = load_with(link(0), &files).unwrap_err().to_string();
        assert!(error.contains("256 presets, 32 deep"), "{error}");
        assert_eq!(load_with(link(length - 2), &files).unwrap().files.len(), 4);
    }
}

#[test]
fn a_package_is_found_as_node_finds_it() {
    let patterns = r#"{"exports": {"./*": "./no/*.json", "./ci/*": {"default": "./d/*.json"}}}"#;
    let conditions =
        r#"{"exports": {"import": "./no", "node": {"types": "./no"}, "require": "./a"}}"#;
    for (name, manifest, file) in [
        ("@acme/p", "{}", "index.json"),
        ("@acme/p", "\u{feff}{\"main\": \"lib/a\"}", "lib/a.json"),
        ("@acme/p/strict", "{}", "strict.json"),
        ("@acme/p", r#"{"main": "no.json", "exports": "./a.json"}"#, "a.json"),
        ("@acme/p", r#"{"exports": {".": ["no", "./a.json"]}}"#, "a.json"),
        ("@acme/p", conditions, "a"),
        ("@acme/p/strict", r#"{"exports": {"./strict": "./s.json"}}"#, "s.json"),
        ("@acme/p/ci/fast", patterns, "d/fast.json"),
    ] {
        let package = "/no-such-place/node_modules/@acme/p";
        let paths = ["package.json", file].map(|file| format!("{package}/{file}"));
        let config = load_with(extending(name), &[(&paths[0], manifest), (&paths[1], FOUND)]);
        assert_eq!(config.map(|config| config.timeout), Ok(Some(7.0)), "{manifest}");
    }
}

#[test]
fn an_unusable_preset_is_refused_with_its_cause() {
    refused(r#"{"extends": [«1»]}"#, "as a string");
    refused(r#"{"extends": «"./gone.json"»}"#, "there is no file");
    refused(r#"{"extends": «"base.json"»}"#, r#"start a path with "./""#);
    for (name, manifest, part) in [
        ("p/a.json", r#"{"exports": "./a.json"}"#, r#"no JSON file for "./a.json""#),
        ("p", r#"{"exports": {"node": null, "default": "./a.json"}}"#, "no JSON file"),
        ("p", r#"{"main": "a.js"}"#, "must be JSON"),
        ("p", "{", "cannot read"),
    ] {
        let files = [
            ("node_modules/p/package.json", manifest),
            ("node_modules/p/a.json", FOUND),
            ("node_modules/p/a.js", ""),
        ];
        refused_with(&format!(r#"{{"extends": «"{name}"»}}"#), &files, part);
    }
}

#[test]
fn a_linked_package_extends_from_its_real_place() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().canonicalize().unwrap();
    let store = root.join("node_modules/.pnpm/p@1/node_modules");
    for (package, text) in [("p", &*extending("q")), ("q", FOUND)] {
        fs::create_dir_all(store.join(package)).unwrap();
        fs::write(store.join(package).join("index.json"), text).unwrap();
    }
    std::os::unix::fs::symlink(store.join("p"), root.join("node_modules/p")).unwrap();
    fs::write(root.join(FILE_NAME), extending("p")).unwrap();
    let config = load(&root, None, &|path| fs::read(path)).unwrap();
    assert_eq!((config.timeout, &config.files[1]), (Some(7.0), &store.join("p/index.json")));
}
