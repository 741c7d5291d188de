//! Finding and parsing the file, and its top-level keys.

use std::path::Path;

use super::{ROOT, load_with, refused, valid};
use crate::{FILE_NAME, load};

const SAMPLE: &str = r#"{
  "timeout": 1.5e1,
  "checks": { "lint": "clippy", "é": { "command": "sh", "args": ["-c", "a\\b // c"] } }
}"#;

#[test]
fn a_file_as_people_save_it_loads_like_a_clean_one() {
    let utf16 = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 5] = [
        SAMPLE.into(),
        format!("\u{feff}{}\r\n", SAMPLE.replace('\n', "\r\n")).into(),
        format!("// why\n{} /* end */", SAMPLE.replace(",\n", ", // so\n")).into(),
        SAMPLE.replace("] } }", ",], }, },").into(),
        utf16,
    ];
    for bytes in variants {
        let config = load_with(bytes, &[]).unwrap();
        assert_eq!(config.timeout, Some(15.0));
        assert_eq!(config.checks["lint"].adapter.as_deref(), Some("clippy"));
        assert_eq!(config.checks["é"].args.as_ref().unwrap(), &["-c", "a\\b // c"]);
    }
}

#[test]
fn a_file_cut_at_any_byte_is_refused_with_a_line() {
    let text = format!("\u{feff}// why\r\n{}", SAMPLE.replace('\n', " /* é */\r\n"));
    for end in 0..text.len() {
        let error = load_with(&text.as_bytes()[..end], &[]).unwrap_err().to_string();
        assert!(error.starts_with("invalid checkride.config.json: line "), "{error}");
    }
}

#[test]
fn no_change_of_one_byte_panics() {
    for index in 0..SAMPLE.len() {
        for byte in *b"\0\n\r\t\x1b\"\\/{}[],:-9u \xff" {
            let mut bytes = SAMPLE.as_bytes().to_vec();
            bytes[index] = byte;
            if let Err(error) = load_with(bytes, &[]) {
                let error = error.to_string();
                assert!(!error.contains(|c: char| c.is_control() && c != '\n'), "{error:?}");
            }
        }
    }
}

#[test]
fn an_error_shows_its_line_with_the_mistake_marked() {
    let config = "{\r\n  \"checks\": {\r\n    \"lnit\": \"clippy\"\r\n  }\r\n}\r\n";
    let expected = r#"invalid checkride.config.json: line 3, column 5: "lnit" is not a slot; did you mean "lint"?
  |
3 |     "lnit": "clippy"
  |     ^^^^^^"#;
    assert_eq!(load_with(config, &[]).unwrap_err().to_string(), expected);
}

#[test]
fn a_long_line_is_shown_in_part() {
    let config = format!(r#"{{"note": "{0}", "timeout": true, "x": "{0}"}}"#, "é".repeat(50_000));
    let error = load_with(config, &[]).unwrap_err().to_string();
    assert!(error.len() < 1000 && error.contains("^^^^"), "{error}");
}

#[test]
fn only_comments_and_trailing_commas_extend_json() {
    refused("«»// nothing", "the file is empty");
    refused(r#"{"checks": {"lint": false}«»"#, "cut short");
    refused("«[]»", "expected one object");
    refused("{«timeout»: 1}", "double quotes");
    refused(r#"{"timeout": 1«» "note": ""}"#, "expected comma");
    refused(r#"{"timeout": «1e999»}"#, "out of range");
    refused(r#"{"checks": {"lint": "a", «"lint"»: false}}"#, "already set on line 1");
    let nested = format!(r#"{{"schemas": {}"#, "[".repeat(100_000));
    for loose in [r#"{"note": 'a'}"#, r#"{"timeout": 0x1}"#, r#"{"timeout": NaN}"#, "{}}", &nested]
    {
        assert!(load_with(loose, &[]).is_err(), "{loose}");
    }
    let latin1 = load_with(b"{\n// caf\xe9\n}", &[]).unwrap_err().to_string();
    assert!(latin1.contains("line 2, column 7: this is not UTF-8"), "{latin1}");
}

#[test]
fn only_an_absent_default_file_means_the_defaults() {
    let dir = tempfile::tempdir().unwrap();
    let (root, file) = (dir.path(), dir.path().join(FILE_NAME));
    let from_disk = |explicit| load(root, explicit, &|path| std::fs::read(path));
    let error = |explicit| from_disk(explicit).unwrap_err().to_string();
    assert!(from_disk(None).unwrap().files.is_empty());
    assert!(error(Some(&file)).starts_with("invalid checkride.config.json: no such file"));

    std::os::unix::fs::symlink("gone.json", &file).unwrap();
    assert!(error(None).contains("links to a file that does not exist"));

    std::fs::create_dir(root.join("gone.json")).unwrap();
    assert!(error(None).contains("cannot read it"));
}

#[test]
fn an_explicit_file_replaces_the_default_and_extends_from_its_own_place() {
    let read = |path: &Path| match path.to_str().unwrap() {
        "/elsewhere/ci.json" => Ok(br#"{"extends": "./base.json"}"#.to_vec()),
        "/elsewhere/base.json" => Ok(br#"{"timeout": []}"#.to_vec()),
        other => panic!("read {other}"),
    };
    let error = load(Path::new(ROOT), Some(Path::new("/elsewhere/ci.json")), &read).unwrap_err();
    assert!(error.to_string().starts_with("invalid /elsewhere/base.json: line 1"), "{error}");
}

#[test]
fn every_top_level_key_is_read() {
    let config = valid(
        r#"{"$schema": "s.json", "note": "n", "extends": [], "timeout": 0, "changedBase": "main",
            "requirePins": true, "unclaimed": {"ignore": ["a"]}, "schemas": [],
            "gate": {"only": ["a"], "skip": [], "changed": true, "preflight": "p", "note": ""},
            "cache": {"exclude": ["b"], "ignoreEnv": ["C"], "env": [], "maxSize": 10}}"#,
    );
    assert_eq!((config.timeout, config.changed_base.as_deref()), (Some(0.0), Some("main")));
    assert!(config.require_pins && config.warnings.is_empty());
    let cache = config.cache;
    assert_eq!([config.unclaimed_ignore, cache.exclude, cache.ignore_env], [["a"], ["b"], ["C"]]);
    assert_eq!((cache.env, cache.max_size), (Some(Vec::new()), Some(10)));
    assert_eq!(config.files, [Path::new(ROOT).join(FILE_NAME)]);
}

#[test]
fn a_size_takes_a_unit() {
    for (size, bytes) in [("2GB", 2_000_000_000), ("1.5 kb", 1500), ("512MiB", 512 << 20)] {
        let config = valid(&format!(r#"{{"cache": {{"maxSize": "{size}"}}}}"#));
        assert_eq!(config.cache.max_size, Some(bytes));
    }
    for size in ["0", "-1", "true", r#""GB""#, r#""2 gigs""#, r#""1,5GB""#] {
        refused(&format!(r#"{{"cache": {{"maxSize": «{size}»}}}}"#), r#"such as "2GB""#);
    }
}

#[test]
fn a_wrong_value_is_refused() {
    refused(r#"{"timeout": «"60"»}"#, r#"expected a number, found the string "60""#);
    refused(r#"{"timeout": «-1»}"#, "0 is no limit");
    refused(r#"{"timeout": «1e300»}"#, "0 is no limit");
    refused(r#"{"checks": «null»}"#, "expected an object, found null");
    refused(r#"{"changedBase": «""»}"#, "empty");
    refused(r#"{"requirePins": «1»}"#, "expected true or false");
    refused(r#"{"note": «[]»}"#, "expected a string");
    refused(r#"{"schemas": «{}»}"#, "expected an array");
    refused(r#"{"unclaimed": «[["a"]]»}"#, "expected an object");
    refused(r#"{"unclaimed": {"ignore": ["a", «""»]}}"#, "empty");
    refused(r#"{"gate": {«"onyl"»: []}}"#, r#"did you mean "only"?"#);
    refused(r#"{"cache": {«"size"»: 1}}"#, "choose from exclude, ignoreEnv, env, maxSize");
}

#[test]
fn schema_rules_name_files_in_the_repo() {
    let rule = |keys: &str| format!(r#"{{"schemas": [{{{keys}}}]}}"#);
    let config =
        valid(&rule(r#""files": ["a"], "schema": "./s//b.json", "format": "yaml", "note": """#));
    assert_eq!((&*config.schemas[0].schema, config.warnings.len()), ("s/b.json", 0));
    for schema in ["https://example.invalid/a.json", "/a.json", "a/../b.json", "C:/a.json", "."] {
        refused(&rule(&format!(r#""files": ["a"], "schema": «"{schema}"»"#)), "a file in the repo");
    }
    refused(&rule(r#""files": ["a"], "schema": «"checkride:agent-skills"»"#), "did you mean");
    refused(&rule(r#""schema": "s", "files": «["!a"]»"#), "names no file");
    refused(&rule(r#""schema": "s", "files": ["a", «"../b"»]"#), "from the repo root");
    refused(&rule(r#""schema": "s", "files": ["a"], "format": «"yml"»"#), r#""yaml""#);
    refused(r#"{"schemas": [«{"files": ["a"]}»]}"#, r#""schema" is missing"#);
}

#[test]
fn an_unknown_top_level_key_warns() {
    let config = valid("{\"timeout\": 1,\n\"cheks\": {}, \"zebra\": 1}");
    let opening = "checkride.config.json has an unknown top-level key";
    let expected = [
        format!(r#"{opening} "cheks", ignored (line 2); did you mean "checks"?"#),
        format!(r#"{opening} "zebra", ignored (line 2)"#),
    ];
    assert_eq!((config.warnings, config.timeout), (expected.to_vec(), Some(1.0)));
}
