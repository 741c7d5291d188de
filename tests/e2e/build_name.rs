//! What the name of a build depends on.

use std::hash::{DefaultHasher, Hasher};

#[expect(dead_code, reason = "only cargo calls its `main`")]
#[path = "../../crates/cli/build.rs"]
mod script;

#[test]
fn it_follows_embedded_files_and_manifests_but_no_stray_file_or_test() {
    let dir = tempfile::tempdir().unwrap();
    let name_with = |file: &str, text: &str| {
        std::fs::write(dir.path().join(file), text).unwrap();
        let mut hasher = DefaultHasher::new();
        script::hash(dir.path(), &mut hasher).unwrap();
        hasher.finish()
    };
    name_with("lib.rs", "const PROBE: &str = include_str!(\n    \"probe.mjs\"\n);");
    let first = name_with("probe.mjs", "one");
    assert_eq!(name_with("stray.mjs", "one"), first);
    assert_eq!(name_with("tests.rs", "fn one() {}"), first);
    let tested =
        "const PROBE: &str = include_str!(\n    \"probe.mjs\"\n);\n#[cfg(test)]\nmod tests {}";
    assert_eq!(name_with("lib.rs", tested), first);
    let second = name_with("probe.mjs", "two");
    assert_ne!(second, first);
    assert_ne!(name_with("Cargo.toml", ""), second);
}
