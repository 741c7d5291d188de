//! The commands and configs that the manual shows.

use std::path::Path;

use checkride_config::Config;
use serde_json::Value;

use super::{blocks, in_repo, page, pages};
use crate::gate::support::Gate;

/// The parser refuses a word that it does not know before it reaches `--help`.
#[test]
fn every_command_in_a_code_block_parses() {
    let gate = Gate::new();
    let mut commands = 0;
    for path in pages() {
        let text = page(&path).replace("\\\n", "");
        for line in blocks(&text, &["sh", "console"]).into_iter().flat_map(str::lines) {
            let line = line.split(" #").next().unwrap().trim_start_matches("$ ");
            for command in line.split(['&', '|', '>', ';']) {
                if let Some(args) = command.trim().strip_prefix("checkride ") {
                    gate.check(&format!("{args} --help")).exits(0).says("Usage:");
                    commands += 1;
                }
            }
        }
    }
    assert!(commands > 10);
}

#[test]
fn every_shell_block_for_a_users_repo_succeeds_in_one() {
    // Those that need a release, or this repo. The example's page has a test of its own.
    let elsewhere = ["OWNER/REPO", "SHA256SUMS", ".ci/", "benches/", "tests/"];
    let mut scripts = 0;
    for path in pages() {
        for script in blocks(&page(&path), &["sh"]) {
            if elsewhere.iter().all(|sign| !script.contains(sign)) {
                users_repo().run("sh", &["-ec", script]).exits(0);
                scripts += 1;
            }
        }
    }
    assert!(scripts > 8);
}

/// A green Python project, with whatever else the manual's commands name.
fn users_repo() -> Gate {
    let mut gate = Gate::new();
    gate.put_on_path("checkride");
    gate.write("pyproject.toml", "[tool.ruff]\n[tool.pytest.ini_options]\n");
    gate.write("test_shop.py", "def test_sum():\n    assert sum([1, 2]) == 3\n");
    gate.write("services/api/api.go", "package api\n");
    gate.write("services/api/go.mod", "module example.com/api\n\ngo 1.22\n");
    gate.write("../home/review/defaults.json", "{}");
    gate.write("../home/review/mise.toml", "[tools]\nruff = \"0.17.8\"\n");
    crate::setup::install_with_mise(&gate, "ruff", "0.17.8");
    gate.publish();
    gate
}

#[test]
fn every_config_in_a_code_block_loads() {
    let mut configs = 0;
    for path in pages() {
        let text = page(&path);
        let is_config = |block: &&str| {
            block.starts_with('{')
                && ["\"checks\":", "\"targets\":"].iter().any(|it| block.contains(it))
        };
        for block in blocks(&text, &["json", "jsonc"]).into_iter().filter(is_config) {
            let (root, read) = (in_repo(""), &|_: &Path| Ok(block.into()));
            let loaded = if block.contains("\"static\":") {
                let mut config = Config::default();
                config.add_defaults(&root, &root.join("defaults.json"), read).map(|()| config)
            } else {
                checkride_config::load(&root, None, read)
            };
            assert_eq!(loaded.unwrap_or_else(|error| panic!("{path}: {error}")).warnings, [""; 0]);
            configs += 1;
        }
    }
    assert!(configs > 3);
}

#[test]
fn every_config_key_and_summary_field_is_in_the_manual() {
    let manual: String = pages().iter().map(|path| page(path)).collect();
    let words: Vec<_> = manual.split('`').skip(1).step_by(2).collect();
    let words: Vec<_> = words
        .iter()
        .flat_map(|code| code.split(|it: char| !it.is_alphanumeric() && !"_$".contains(it)))
        .collect();
    let mut missing = Vec::new();
    for name in ["config", "summary"] {
        let schema: Value =
            serde_json::from_str(&page(&format!("schema/checkride.{name}.schema.json"))).unwrap();
        let objects = schema["definitions"].as_object().unwrap().values().chain([&schema]);
        let keys = objects.filter_map(|it| it["properties"].as_object()).flat_map(|it| it.keys());
        missing.extend(keys.filter(|key| !words.contains(&key.as_str())).cloned());
    }
    assert_eq!(missing, [""; 0]);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = page("README.md");
    let unlisted = pages().into_iter().filter(|path| !readme.contains(&format!("]({path})")));
    assert_eq!(Vec::from_iter(unlisted), ["README.md"]);
}
