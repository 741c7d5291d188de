//! Tools by content: all that can change what one does must count, or it must not be shared.

use serde_json::json;

use super::servers::Server;
use super::{clone_of, sealed};
use crate::gate::support::{Gate, plus};
use crate::packs::node;

fn using_tool() -> Gate {
    Gate::with(
        json!({ "probe": plus(sealed("probe", ""), json!({ "tools": ["tool"], "trace": false })) }),
    )
}

#[test]
fn a_script_or_a_shim_is_not_shared() {
    let server = Server::cache();
    for (dir, install, cause) in [
        ("bin", r"printf '#!/bin/sh\n' >tool; chmod +x tool", "is a script"),
        ("shims", "cp /bin/true tool", "is a shim"),
        ("bin", "cp /bin/true mise; ln -s mise tool", "is a shim"),
        ("bin", "cp /bin/true rustup; ln rustup tool", "is a shim"),
    ] {
        let mut gate = using_tool();
        gate.add_to_path(dir);
        gate.sh(&format!(r#"cd "$HOME/{dir}"; {install}"#));
        gate.connect(&server.url());
        gate.check("--remote-write").green().says("0 published");
        gate.check("why probe").says(cause);
    }
}

#[test]
fn an_npm_package_counts_with_all_that_it_depends_on() {
    let server = Server::cache();
    let install = |gate: &mut Gate, library: &str, stranger: &str| {
        let (bin, packages) = (gate.add_to_path("bin"), gate.home.join("node_modules"));
        gate.write(packages.join("tool/package.json"), r#"{"dependencies": {"@a/lib": "*"}}"#);
        gate.write(packages.join("tool/cli.js"), "#!/usr/bin/env node\n");
        gate.write(packages.join("@a/lib/package.json"), r#"{"dependencies": {"tool": "*"}}"#);
        gate.write(packages.join("@a/lib/src/index.js"), library);
        gate.write(packages.join("stranger/package.json"), stranger);
        std::os::unix::fs::symlink(packages.join("tool/cli.js"), bin.join("tool")).unwrap();
        gate.sh(r#"chmod +x "$HOME/bin/tool""#);
        gate.connect(&server.url());
    };
    let mut writer = using_tool();
    install(&mut writer, "one", "{}");
    writer.check("--remote-write").green().says("1 published");
    for (library, ran) in [("one", ""), ("two", "probe")] {
        let mut reader = clone_of(&writer);
        install(&mut reader, library, "[]");
        reader.check("").green().ran(ran);
    }
    // The local key does not see this edit, so its old pass must not go out under the new files.
    writer.write(writer.home.join("node_modules/@a/lib/src/index.js"), "two");
    writer.check("--remote-write").ran("").omits("1 published");
}

/// Its witness leaves the tool to the key, and this launcher has the same bytes in each version.
#[test]
fn a_fetched_result_does_not_outlast_the_install_that_it_was_fetched_for() {
    let server = Server::cache();
    let install = |gate: &Gate, code: u8| {
        let package = gate.home.join("node_modules/ruff");
        gate.write(package.join("package.json"), "{}");
        gate.write(package.join("main.js"), format!("console.log('[]'); process.exit({code})"));
        gate.write(package.join("cli.js"), "#!/usr/bin/env node\nrequire('./main.js')");
        gate.sh("cd ~/bin; ln -sf ../node_modules/ruff/cli.js ruff; chmod +x ruff");
    };
    let mut writer = Gate::with(json!({}));
    writer.write("pyproject.toml", "[tool.ruff]\n");
    writer.write("a.py", "");
    let mut reader = clone_of(&writer);
    for gate in [&mut writer, &mut reader] {
        gate.add_to_path("bin");
        gate.connect(&server.url());
        install(gate, 0);
    }
    writer.check("--remote-write").green().says("1 published");
    reader.check("").green().says("1 fetched");
    install(&reader, 2);
    reader.check("").red("lint");
}

#[test]
fn a_package_that_is_linked_in_from_outside_counts_on_each_machine() {
    let server = Server::cache();
    let mut writer = node::project(&["typescript"]);
    let app = json!({ "lang": "ts", "root": "app" });
    writer.configure(json!({ "targets": { "app": app } }));
    let options = json!({ "noEmit": true, "lib": ["es5"], "types": [], "module": "preserve" });
    node::write_json(&writer, "app/tsconfig.json", &json!({ "compilerOptions": options }));
    writer.write("app/a.ts", "import { one } from 'lib';\none.toFixed();\n");
    let mut reader = clone_of(&writer);
    node::link(&reader, &node::toolbox(&reader), "typescript");
    for (gate, kind) in [(&mut writer, "number"), (&mut reader, "string")] {
        gate.connect(&server.url());
        gate.write("../lib/index.d.ts", format!("export const one: {kind};\n"));
        gate.sh("ln -s ../../lib node_modules/lib");
    }
    writer.check("--only types --remote-write").green().says("1 published");
    reader.check("--only types").red("app:types");
}
