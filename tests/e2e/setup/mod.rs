//! `init`, `doctor`, `fix`, `guard`, `target add`, and the flags for checking a repo from outside.

mod adopt;
mod consumer;
mod doctor;
mod fix;
mod guard;
mod shapes;
mod static_only;
mod target;

use serde_json::Value;

use crate::gate::support::Gate;

const GOOD_SCRIPT: &str = "#!/bin/sh\necho \"$1\"\n";
const UNQUOTED_SCRIPT: &str = "#!/bin/sh\necho $1\n";

/// Runs checkride with `--json`, and gives what it printed.
#[track_caller]
fn printed(gate: &Gate, args: &str, code: i32) -> Value {
    gate.check(&format!("{args} --json")).exits(code).output.json()
}

#[track_caller]
fn row<'a>(report: &'a Value, name: &str) -> &'a Value {
    let row = report["checks"].as_array().unwrap().iter().find(|row| row["name"] == name);
    row.unwrap_or_else(|| panic!("{name} has no row in {report:#}"))
}

/// Asserts the values of some fields of a row. Null stands for a missing one too.
#[track_caller]
fn shows(report: &Value, name: &str, fields: Value) {
    let row = row(report, name);
    for (field, value) in fields.as_object().unwrap() {
        assert_eq!(&row[field], value, "{field} in {row:#}");
    }
}

/// Gives mise a release of a tool: a script that logs its version, and then runs the real tool.
pub fn install_with_mise(gate: &Gate, tool: &str, version: &str) {
    let program = gate.home.join(format!(".local/share/mise/installs/{tool}/{version}/bin/{tool}"));
    let real = gate.tool(tool);
    let body = format!("echo {tool}-{version} >>\"$HOME/ran\"\nexec '{}' \"$@\"", real.display());
    gate.write_script(program, &body);
}
