//! Projects that have Node's tools installed, as links into the toolbox.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::gate::support::{Gate, plus};

/// A pnpm project that lists and has these packages.
pub fn project(packages: &[&str]) -> Gate {
    let gate = Gate::new();
    gate.write(".gitignore", ".check/\nnode_modules/\ndist/\n");
    gate.write("pnpm-lock.yaml", "lockfileVersion: \"9.0\"\n");
    let listed: Value = packages.iter().map(|name| (*name, "*")).collect();
    let manifest = json!({ "name": "app", "version": "1.0.0", "type": "module" });
    write_json(&gate, "package.json", &plus(manifest, json!({ "devDependencies": listed })));
    packages.iter().for_each(|name| link(&gate, &toolbox(&gate), name));
    gate
}

/// Sets keys in the root's `package.json`.
pub fn amend(gate: &Gate, keys: Value) {
    write_json(gate, "package.json", &plus(gate.json("package.json"), keys));
}

pub fn write_json(gate: &Gate, path: &str, json: &Value) {
    gate.write(path, format!("{json:#}\n"));
}

/// The directory that holds the toolbox's `node_modules`.
pub fn toolbox(gate: &Gate) -> PathBuf {
    gate.tool("pnpm").ancestors().nth(3).unwrap().to_owned()
}

/// Links a package that is installed in `from`, and its commands.
pub fn link(gate: &Gate, from: &std::path::Path, name: &str) {
    let (real, here) = (from.join("node_modules").join(name), gate.path("node_modules").join(name));
    fs::create_dir_all(here.parent().unwrap()).unwrap();
    fs::create_dir_all(gate.path("node_modules/.bin")).unwrap();
    symlink(&real, here).unwrap();
    let commands = match gate.json(real.join("package.json"))["bin"].take() {
        Value::Object(commands) => commands.into_iter().collect(),
        Value::Null => Vec::new(),
        only => vec![(name.to_owned(), only)],
    };
    for (command, file) in commands {
        let target = format!("../{name}/{}", file.as_str().unwrap());
        symlink(target, gate.path("node_modules/.bin").join(command)).unwrap();
    }
}
