//! The manual's transcripts, each in a repo such as its page describes.

use serde_json::json;

use super::{blocks, page, pages};
use crate::gate::support::Gate;

/// Runs each command of a page's transcripts. What follows it must be in its output, with `…` for
/// any text. It must exit 0, unless it ends with a comment such as `# exits 1`. A `cd` holds for
/// the commands after it.
pub fn follow(gate: &Gate, path: &str) {
    let transcript = blocks(&page(path), &["console"]).concat();
    assert!(transcript.starts_with("$ "), "{path} has no transcript");
    let mut dir = gate.sh("pwd");
    for step in format!("\n{transcript}").split("\n$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let expected = command.split_once("# exits ").map_or("0", |(_, code)| code);
        let script =
            format!("cd '{dir}'; set +e; exec 2>&1; {command}\nprintf '\\n%s' \"$? $PWD\"");
        let printed = gate.sh(&script);
        let (output, end) = printed.rsplit_once('\n').unwrap();
        let (code, next_dir) = end.split_once(' ').unwrap();
        assert_eq!(code, expected, "the exit code of `{command}`:\n{output}");
        dir = next_dir.to_owned();

        let mut rest = output;
        for piece in shown.split(['\n', '…']) {
            let Some((_, after)) = rest.split_once(piece) else {
                panic!("`{command}` did not print {piece:?}:\n{output}");
            };
            rest = after;
        }
    }
}

#[test]
fn every_page_with_a_transcript_is_followed() {
    let mut found = pages();
    found.retain(|path| !blocks(&page(path), &["console"]).is_empty());
    found.sort();
    let followed = ["adopting", "agents", "audit", "caching", "ck", "example", "tutorial"];
    assert_eq!(found, followed.map(|name| format!("docs/{name}.md")));
}

#[test]
fn agents() {
    let mut gate = Gate::new();
    gate.put_on_path("checkride");
    gate.configure(json!({ "targets": {
        "api": { "lang": "go", "root": "api" },
        "web": { "lang": "ts", "root": "web" },
    } }));
    gate.write("api/go.mod", "module example.com/api\n");
    gate.write("api/a_test.go", "package api\n");
    gate.write("web/eslint.config.js", "export default [];\n");
    let grandfather = |keys: &[&str]| {
        let file = json!({ "schema_version": 1, "slots": { "web:lint": keys } });
        gate.write("checkride.baseline.json", file.to_string());
    };
    grandfather(&[]);
    gate.publish();
    gate.tune("/targets/api/checks", json!({ "test": false }));
    grandfather(&["web/a.ts:no-debugger:Unexpected debugger"]);
    gate.write("web/eslint.config.js", "export default [{}];\n");
    follow(&gate, "docs/agents.md");
}

#[test]
#[cfg(target_os = "linux")]
fn audit() {
    let mut gate = Gate::with_targets("ts", &["app", "lib", "core"]);
    gate.put_on_path("checkride");
    gate.write("../home/settings", "");
    gate.tune("/targets/app", json!({ "dependsOn": ["lib"] }));
    let args = ["-c", "cat ../core/src.txt ~/settings"];
    gate.tune("/targets/app/checks/probe", json!({ "args": args }));
    follow(&gate, "docs/audit.md");
}

#[test]
fn caching() {
    let mut gate = Gate::with_targets("ts", &["packages/core", "packages/ui", "packages/web"]);
    gate.put_on_path("checkride");
    gate.tune("/targets/ui", json!({ "dependsOn": ["core"] }));
    gate.tune("/targets/web", json!({ "dependsOn": ["ui"] }));
    let test = json!({ "command": "node", "args": ["../core/src/sum.ts"], "cache": true });
    gate.tune("/targets/web/checks", json!({ "test": test }));
    gate.write("packages/core/src/sum.ts", "");
    gate.warm();
    gate.write("packages/core/src/sum.ts", "export {};\n");
    follow(&gate, "docs/caching.md");
}

#[test]
fn ck() {
    let mut gate = Gate::new();
    gate.put_on_path("ck");
    gate.write("Cargo.toml", "[package]\nname = 'demo'\nedition = '2024'\n");
    let source = "pub fn size(data: &[u8]) -> u32 {\n    length\n}\n\n\
                  pub fn name() -> String {\n    text\n}\n";
    gate.write("src/lib.rs", source);
    gate.sh("ck cargo check || true");
    gate.edit("src/lib.rs", "length", "checksum_of(data)");
    follow(&gate, "docs/ck.md");
}

#[test]
fn adopting() {
    let mut gate = Gate::new();
    gate.put_on_path("checkride");
    gate.write(".gitignore", "bin/\n");
    gate.write(".golangci.yml", "version: '2'\n");
    gate.write("go.mod", "module example.com/shop\n\ngo 1.22\n");
    gate.write("shop.go", "package shop\n\nfunc one() {}\n\nfunc two() {}\n\nfunc three() {}\n");
    gate.write("shop_test.go", "package shop\n");
    gate.commit();
    follow(&gate, "docs/adopting.md");
}

/// The page makes its own repo, so it starts outside any.
#[test]
#[cfg(target_os = "linux")]
fn tutorial() {
    let mut gate = Gate::new();
    gate.put_on_path("checkride");
    gate.sh("rm -rf .git .gitignore");
    follow(&gate, "docs/tutorial.md");
}
