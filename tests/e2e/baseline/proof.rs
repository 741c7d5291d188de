//! The ratchet drops a key only where a run proves that its finding is gone.

use serde_json::json;

use super::{FILE, adopted, keys, python, unused};
use crate::gate::permissions::check_as_user;
use crate::gate::support::Gate;
use crate::packs::node::project;

const FILES: [(&str, &str); 2] =
    [("in/a.py", "import os\nimport re\n"), ("out/b.py", "import io\n")];

/// After `hide`, a fix in `in` is dropped and the key of `out/b.py` is not.
#[track_caller]
fn keeps_what_is_hidden(gate: &Gate, hide: &str) {
    gate.sh(hide);
    gate.write("in/a.py", "import os\n");
    let left = json!([unused("in/a.py", "os"), unused("out/b.py", "io")]);
    for command in ["", "baseline"] {
        check_as_user(gate, command).green();
        assert_eq!(keys(gate, "lint"), left, "{hide}: {command}");
    }
}

#[test]
fn a_file_that_was_not_checked_keeps_its_keys() {
    for hide in [
        "git sparse-checkout set in",
        "git sparse-checkout set --sparse-index in",
        "git update-index --skip-worktree out/b.py; : >out/b.py",
        "git update-index --assume-unchanged out/b.py; rm out/b.py",
        "rm -r out; ln -s /nowhere out",
        "chmod 000 out",
    ] {
        let gate = adopted(&FILES);
        keeps_what_is_hidden(&gate, hide);
        gate.sh("test ! -d out || chmod 755 out");
    }
}

#[test]
fn a_capture_keeps_the_entry_of_a_check_that_is_not_checked_out() {
    let targets = json!({ "targets": { "sh": { "root": ".", "lang": "bash" } } });
    for (config, command) in [(Some(targets), "baseline"), (None, "baseline --discover")] {
        let gate = Gate::with(json!({}));
        gate.sh("rm checkride.config.json");
        config.inspect(|config| gate.write("checkride.config.json", config.to_string()));
        gate.write(".shellcheckrc", "");
        gate.write("in/a.txt", "");
        gate.write("out/a.sh", "#!/bin/sh\necho $1\n");
        for (dir, source) in [("out", "import os\n"), ("clean", "")] {
            let manifest = format!("[project]\nname = '{dir}'\nversion = '1'\n[tool.ruff]\n");
            gate.write(format!("{dir}/pyproject.toml"), manifest);
            gate.write(format!("{dir}/a.py"), source);
        }
        gate.check(command).green().omits("with 0 grandfathered");
        gate.commit();
        let before = gate.read(FILE);
        gate.sh("git sparse-checkout set in");
        gate.check(command).green().omits("dropped");
        assert_eq!(gate.read(FILE), before, "{command}");
        gate.sh("git sparse-checkout disable; rm -r out clean");
        gate.check(command).green().says("are dropped").says("with 0 grandfathered");
    }
}

#[test]
fn a_finding_that_a_config_hides_keeps_its_key_until_that_is_committed() {
    let gate = adopted(&FILES);
    let before = gate.read(FILE);
    for hide in [
        "echo b.py >.ignore",
        "echo b.py >out/.ignore",
        "echo \"exclude = ['b.py']\" >out/ruff.toml",
        "echo \"ignore = ['F401']\" >>pyproject.toml",
    ] {
        gate.after(hide).green().omits("ratcheted");
        assert_eq!(gate.read(FILE), before, "{hide}");
        gate.after("git checkout -q .; rm -f .ignore out/.ignore out/ruff.toml").green();
    }
    // A config elsewhere hides nothing here, and a line that is gone is proof under any config.
    gate.after("echo b.py >out/.ignore; echo 'print(os)' >>in/a.py").green().says("to 2 grand");
    gate.after("echo x >.ignore; sed -i /re$/d in/a.py").green().says("to 1 grand");
    gate.commit();
    gate.check("").green().says("to 0 grand");
}

#[test]
fn so_does_one_hidden_by_a_file_that_a_config_extends_or_while_git_cannot_compare() {
    let gate = adopted(&FILES);
    gate.write("out/ruff.toml", "extend = '../shared/base.toml'\n");
    gate.write("shared/base.toml", "");
    gate.commit();
    let before = gate.read(FILE);
    let lose_head = "rm .git/objects/$(git rev-parse HEAD^{tree} | sed 's,..,&/,')";
    for step in ["echo \"lint.ignore = ['F401']\" >shared/base.toml", lose_head] {
        gate.after(step).green().omits("ratcheted");
        assert_eq!(gate.read(FILE), before, "{step}");
    }
}

#[test]
fn a_submodule_that_is_absent_or_behind_keeps_its_keys() {
    for hide in ["git submodule deinit -q out", "git -C out checkout -q HEAD~"] {
        let gate = python(&FILES[..1]);
        gate.sh("git init -q ../lib; cd ../lib; git commit -q --allow-empty -m empty; \
                 echo import io >b.py; git add .; git commit -qm debt");
        gate.sh("git -c protocol.file.allow=always submodule add -q ../lib out");
        gate.check("baseline").green();
        gate.commit();
        keeps_what_is_hidden(&gate, hide);
    }
}

#[test]
fn an_ignored_file_keeps_its_keys_until_a_capture_and_a_deleted_one_loses_them() {
    let gate = adopted(&FILES);
    gate.after("echo out >>.git/info/exclude").green().omits("ratcheted");
    gate.check("baseline").green().says("with 2 grandfathered");
    gate.after("rm in/a.py").green().says("to 0 grandfathered");
}

#[test]
fn a_file_that_eslint_does_not_list_keeps_its_keys() {
    let gate = project(&["eslint"]);
    let config = "export default [{ ignores: [] }, { rules: { 'no-debugger': 2 } }];\n";
    gate.write("eslint.config.js", config);
    gate.write("a.js", "debugger;\n");
    gate.check("baseline --no-cache").green();
    let before = gate.read(FILE);
    gate.write("eslint.config.js", config.replace("[]", "['a.js']"));
    gate.check("--no-cache").green();
    assert_eq!(gate.read(FILE), before);
    gate.write("eslint.config.js", config.replace(": 2", ": 0"));
    gate.check("--no-cache").green().says("to 0 grandfathered");
}

#[test]
fn code_for_another_platform_keeps_its_keys() {
    let mut gate = Gate::with(json!({ "lint": "staticcheck", "types": false, "test": false }));
    gate.write("go.mod", "module example.invalid/app\n\ngo 1.24\n");
    gate.write("a.go", "package app\n");
    gate.write("a_windows.go", "package app\n\nfunc one() {}\n");
    gate.write("b.go", "//go:build windows\n\npackage app\n\nfunc two() {}\n");
    gate.set_env("CGO_ENABLED", "0");
    gate.check_with(&[("GOOS", "windows")], "baseline --no-cache").says("with 2 grandfathered");
    gate.check("--no-cache").green().omits("ratcheted");
    gate.write("b.go", "//go:build windows\n\npackage app\n");
    gate.check("--no-cache").green().says("to 1 grandfathered");
}

#[test]
fn undoing_an_edit_that_made_the_run_red_is_green() {
    let gate = adopted(&[("a.py", "import os\nprint(x)\n"), ("b.py", "y = 1\n")]);
    let before = gate.read(FILE);
    for edit in [
        "sed -i s/os/re/ a.py",
        "echo import os >a.py; echo 'print(x)' >>b.py",
        "rm a.py; echo 'import os.path' >c.py",
    ] {
        gate.after(edit).red("lint");
        assert_eq!(gate.read(FILE), before, "{edit}");
        gate.after("git checkout -q .; rm -f c.py").green();
    }
    gate.after("echo import os >a.py; echo import io >b.py").red("lint").says("to 1 grandfathered");
}

#[test]
fn an_error_that_hides_an_old_one_in_another_file_proves_nothing() {
    let gate = project(&["typescript"]);
    gate.write("tsconfig.json", r#"{"compilerOptions": {"lib": ["es5"], "noEmit": true}}"#);
    gate.write("a.ts", "export const size: string = 'big';\n");
    gate.write("b.ts", "import { size } from './a';\nexport const n: number = size;\n");
    gate.check("baseline --no-cache").green().says("with 1 grandfathered");
    gate.edit("a.ts", "string", "Nope");
    gate.check("--no-cache").red("types").shows("types", json!({ "baselined": null }));
    gate.edit("a.ts", "Nope", "string");
    gate.check("--no-cache").green();
}

#[test]
fn a_pointer_in_place_of_a_large_file_keeps_its_keys() {
    let gate = python(&[("a.md", "# Title!\n"), (".rumdl.toml", "[global]\nenable = ['MD026']\n")]);
    gate.check("baseline").green().says("with 1 grandfathered");
    gate.write("a.md", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n");
    gate.check("").green().omits("ratcheted");
    gate.after("echo Text >a.md").green().says("to 0 grandfathered");
}
