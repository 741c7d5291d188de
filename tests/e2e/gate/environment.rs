//! Inputs besides sources: variables, tools, installs and git's state.

use serde_json::json;

use super::support::{Gate, HOLD, cached, in_wave, logging, plus};

#[test]
fn setting_changing_or_emptying_any_variable_reruns() {
    let gate = Gate::probing("true");
    gate.warm();
    for var in [("RUSTFLAGS", "-Dwarnings"), ("RUSTFLAGS", "-O"), ("RUSTFLAGS", ""), ("CI", "1")] {
        gate.check_with(&[var], "").ran("probe").because("probe", var.0);
        gate.check_with(&[var], "").ran("");
    }
    gate.check("").ran("");
}

#[test]
fn an_applications_variable_counts_though_it_starts_like_an_agents_or_a_jobs() {
    let gate = Gate::probing("! env | grep -q =bad");
    gate.warm();
    for name in "CLAUDE_MODEL CURSOR_PAGE_SIZE ACTIONS_ENABLED CI_JOB_QUEUE TERM_LENGTH WT_LIMIT \
        TERM COLUMNS COLOR PROMPT CHECKRIDE_X npm_package_config_port GITHUB_REFRESH CI_COMMIT_DELAY"
        .split_whitespace()
    {
        gate.check_with(&[(name, "bad")], "").red("probe").because("probe", name);
    }
}

#[test]
fn a_variable_that_names_a_job_reaches_only_a_check_that_is_uncached_or_asks_for_it() {
    let prints = |keys| plus(cached("-", r#"echo "$BUILD_NUMBER/$GITHUB_SHA/$TMPDIR""#), keys);
    let mut gate = Gate::with(json!({
        "plain": prints(json!({})),
        "uncached": prints(json!({ "cache": false })),
        "asks": prints(json!({ "env": ["*", "BUILD_*"] })),
        "history": prints(json!({ "git": true })),
    }));
    gate.commit();
    gate.set_env("TMPDIR", "/tmp");
    let job = |number| [("BUILD_NUMBER", number), ("GITHUB_SHA", "abc")];
    let seen = |name: &str| gate.read(format!(".check/{name}.stdout.txt"));
    for (number, flags) in [("1", "--no-cache"), ("2", ""), ("3", "")] {
        gate.check_with(&job(number), flags).green();
        assert_eq!(seen("plain"), "///tmp\n");
        assert_eq!(seen("uncached"), format!("{number}/abc//tmp\n"));
        assert_eq!(seen("asks"), format!("{number}///tmp\n"));
        assert_eq!(seen("history"), "/abc//tmp\n");
    }
    gate.tune("", json!({ "cache": { "ignoreEnv": ["BUILD_NUMBER"] } }));
    gate.check_with(&job("4"), "--no-cache").green();
    assert_eq!(seen("plain"), "4///tmp\n");
}

#[test]
fn a_command_gets_no_variable_that_turns_off_colours_or_the_network() {
    for marker in ["package.json", "Cargo.toml", "go.mod", "pyproject.toml", "main.tf"] {
        let gate =
            Gate::probing("! env | grep -E 'COLOR|OFFLINE=true|UV_OFF|NO_INDEX|PROXY|TF_IN'");
        gate.write(marker, "");
        gate.finish(gate.checkride("--only probe").env_remove("GOPROXY")).green();
    }
    let gate = Gate::probing(r#"printf '\033[31m%s\033[0m\n' "red $FORCE_COLOR"; false"#);
    gate.check_with(&[("FORCE_COLOR", "3")], "").says(" red 3\n");
}

#[test]
fn env_seals_a_check_to_the_variables_that_it_lists() {
    let gate = Gate::probing(r#"test -z "$OTHER" && echo "$APP_MODE""#);
    gate.tune("/checks/probe", json!({ "env": ["APP_*"] }));
    gate.check_with(&[("APP_MODE", "a"), ("OTHER", "1")], "").green().ran("probe");
    assert_eq!(gate.read(".check/probe.stdout.txt"), "a\n");
    gate.check_with(&[("APP_MODE", "a"), ("OTHER", "2")], "").green().ran("");
    gate.check_with(&[("APP_MODE", "b")], "").ran("probe").because("probe", "APP_MODE");
    gate.check_with(&[("OTHER", "1")], "--no-cache").green();
}

#[test]
fn the_cache_block_seals_every_check_or_ignores_some_variables() {
    let gate = Gate::probing(r#"echo "<$RELEASE_NAME>""#);
    gate.tune("", json!({ "cache": { "ignoreEnv": ["RELEASE_*"] } }));
    gate.check_with(&[("RELEASE_NAME", "a")], "").ran("probe");
    assert_eq!(gate.read(".check/probe.stdout.txt"), "<a>\n");
    gate.check_with(&[("RELEASE_NAME", "b")], "").ran("");
    gate.check_with(&[("MODE", "b")], "").ran("probe");

    gate.tune("", json!({ "cache": { "env": ["MODE"] } }));
    gate.check_with(&[("MODE", "c"), ("RELEASE_NAME", "a")], "").ran("probe");
    assert_eq!(gate.read(".check/probe.stdout.txt"), "<>\n");
    gate.check_with(&[("MODE", "c"), ("ANY", "thing")], "").ran("");
}

#[test]
fn a_tool_that_is_replaced_shadowed_or_removed_reruns() {
    let mut gate = Gate::probing("helper");
    let (behind, ahead) = (gate.add_to_path("behind"), gate.add_to_path("ahead"));
    gate.write_script(behind.join("helper"), "exit 0");
    gate.warm();
    gate.write_script(ahead.join("helper"), "exit 1");
    gate.check("").red("probe").because("probe", "helper");
    gate.after("rm ~/ahead/helper").green().ran("");
    gate.backdate("../home/behind/helper", "exit 0", "exit 1");
    gate.check("").red("probe").because("probe", "helper");
    gate.after("rm ~/behind/helper").red("probe");
}

#[test]
fn a_tool_behind_a_link_counts_by_what_the_link_leads_to() {
    let mut gate = Gate::probing("helper");
    gate.add_to_path("bin");
    gate.write_script("../home/real", "exit 0");
    gate.sh("ln -s ~/real ~/bin/helper");
    gate.warm();
    gate.write_script("../home/real", "exit 1");
    gate.check("").red("probe");
}

#[test]
fn a_tool_that_is_swapped_during_a_run_is_not_stored() {
    let mut gate = Gate::probing(&format!("{HOLD}; helper"));
    let (behind, ahead) = (gate.add_to_path("behind"), gate.add_to_path("ahead"));
    gate.write_script(behind.join("helper"), "exit 1");
    let run = gate.start_held("");
    gate.write_script(ahead.join("helper"), "exit 0");
    gate.release(run).green();
    gate.after("rm ~/ahead/helper").red("probe");
}

#[test]
fn a_version_that_a_manager_installs_during_a_run_keeps_the_result_out() {
    let mut gate =
        Gate::probing("[ ! -e ~/install ] || mkdir -p ~/pyenv/versions/3; ls ~/pyenv/versions/3")
            .by_scope();
    let root = gate.home.join("pyenv");
    gate.set_env("PYENV_ROOT", root);
    gate.after("mkdir -p ~/pyenv/versions").red("probe");
    gate.after("touch ~/install").green().ran("probe probe");
    gate.after("rm ~/install; rmdir ~/pyenv/versions/3").red("probe");
}

#[test]
fn a_tool_that_an_earlier_wave_replaces_counts_for_later_ones() {
    let install = "if [ -e ~/next ]; then mv ~/next ~/bin/helper; fi";
    let install = plus(cached("install", install), json!({ "order": "first", "cache": false }));
    let mut gate = Gate::with(json!({ "install": install, "probe": cached("probe", "helper") }));
    let bin = gate.add_to_path("bin");
    gate.write_script(bin.join("helper"), "exit 0");
    gate.check("").green();
    gate.write_script("../home/next", "exit 1");
    gate.check("").red("probe");
}

#[test]
fn a_tool_that_a_command_replaces_counts_for_a_check_keyed_later_in_its_wave() {
    for tools in [json!({ "tools": ["helper"] }), json!({})] {
        let tuned = |check| plus(in_wave(check), tools.clone());
        let install = "if [ -e ~/next ]; then mv ~/next ~/bin/helper; fi";
        let mut gate = Gate::with(json!({
            "install": tuned(logging("install", install)),
            "lead": tuned(cached("lead", "true")),
            "probe": plus(tuned(cached("probe", "helper")), json!({ "needs": ["lead"] })),
        }));
        let bin = gate.add_to_path("bin");
        gate.write_script(bin.join("helper"), "exit 0");
        gate.check("--concurrency 1").green();
        gate.write_script("../home/next", "exit 1");
        gate.check("--concurrency 1").red("probe");
    }
}

#[test]
fn tools_limits_the_executables_that_count() {
    let mut gate = Gate::probing("helper");
    gate.tune("/checks/probe", json!({ "tools": ["helper"] }));
    let bin = gate.add_to_path("bin");
    gate.write_script(bin.join("helper"), "exit 0");
    gate.warm();
    gate.write_script(bin.join("unrelated"), "exit 0");
    gate.check("").green().ran("");
    gate.write_script(bin.join("helper"), "exit 1");
    gate.check("").red("probe").because("probe", "helper");
}

#[test]
fn a_checks_own_command_counts_whatever_it_lists() {
    let mut gate = Gate::with(json!({}));
    let bin = gate.add_to_path("bin");
    for (command, file) in [("helper", bin.join("helper")), ("./run", gate.path("run"))] {
        let narrow = json!({ "inputs": [".gitignore"], "tools": ["git"], "env": [] });
        let probe = plus(json!({ "command": command, "cache": true }), narrow);
        gate.tune("/checks", json!({ "probe": probe }));
        gate.write_script(&file, "exit 0");
        gate.check("").green();
        gate.write_script(&file, "exit 1");
        gate.check("").red("probe");
    }
}

#[test]
fn a_directory_on_path_inside_the_checkout_counts_by_content() {
    let mut gate = Gate::with_targets("ts", &["app", "kit"]);
    gate.tune("/targets/app/checks", json!({ "probe": cached("app", "helper") }));
    let bin = gate.path("kit/bin");
    gate.add_to_path(bin);
    gate.write_script("kit/bin/helper", "exit 0");
    gate.warm();
    gate.after("touch kit/bin/helper").green().ran("");
    gate.write_script("kit/bin/helper", "exit 1");
    gate.check("").red("app:probe");
}

#[test]
fn a_bumped_lockfile_reruns_and_so_does_installing_it_later() {
    let gate = Gate::with_targets("ts", &["app"]);
    gate.write(".gitignore", ".check/\nnode_modules/\n");
    gate.write("package-lock.json", "1");
    gate.write("node_modules/dep/index.js", "1");
    gate.write("node_modules/.package-lock.json", "monday");
    gate.tune("/targets/app/checks/probe", json!({ "inputs": ["src.txt"] }));
    gate.warm();
    gate.after("echo 2 >package-lock.json").ran("app").because("app:probe", "package-lock.json");
    gate.after("echo 2 >node_modules/dep/index.js").ran("app").because("app:probe", "node_modules");
    gate.backdate("node_modules/dep/index.js", "2", "3");
    gate.check("").ran("app");
    gate.after("cp -R node_modules ~/copy; rm -r node_modules; mv ~/copy node_modules").ran("");
    gate.after("echo tuesday >node_modules/.package-lock.json").ran("");
    gate.after("mkdir node_modules/.vite; touch node_modules/.vite/results").ran("");
    gate.after("rm -r node_modules").ran("app");
}

#[test]
fn a_virtual_environment_counts_though_it_is_tagged_as_a_cache() {
    let gate = Gate::with_targets("python", &["app"]).by_scope();
    gate.write(".venv/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
    gate.sh("echo '*' >.venv/.gitignore; touch .venv/pyvenv.cfg");
    gate.write(".venv/lib/site-packages/dep.py", "one");
    gate.warm();
    gate.write(".venv/lib/site-packages/__pycache__/dep.pyc", "compiled");
    gate.check("").ran("");
    gate.after("echo two >.venv/lib/site-packages/dep.py").ran("app");
}

#[test]
fn a_workspace_link_in_an_install_counts_as_a_link_only() {
    let gate = Gate::with_targets("ts", &["one", "two"]).by_scope();
    gate.sh("mkdir node_modules; ln -s ../one node_modules/one");
    gate.warm();
    gate.after("echo edited >one/src.txt").ran("one");
    gate.after("rm node_modules/one; ln -s ../two node_modules/one").ran("one two");
    gate.after("mkdir ~/far; rm node_modules/one; ln -s ../../home/far node_modules/one").green();
    gate.after("echo edited >~/far/index.js").ran("one two");
}

#[test]
fn head_counts_only_for_a_check_that_reads_git() {
    let gate = Gate::with(json!({
        "history": plus(cached("history", "git log -1"), json!({ "git": true })),
        "files": cached("files", "true"),
    }));
    gate.commit();
    gate.warm();
    gate.after("git commit -q --amend -m reworded").ran("history").because("history", "HEAD");
}

#[test]
fn an_install_borrowed_from_another_checkout_brings_that_checkouts_packages() {
    let gate = Gate::probing("grep -q fine node_modules/member/index.js");
    gate.sh("mkdir -p ~/other/node_modules ~/other/member; echo fine >~/other/member/index.js");
    gate.sh("ln -s ../member ~/other/node_modules/member; ln -s ~/other/node_modules .");
    gate.warm();
    gate.after("echo broken >~/other/member/index.js").red("probe");
}

#[test]
fn a_run_through_npm_replays_what_a_direct_one_stored() {
    let gate = Gate::probing("true");
    let scripts = json!({ "check": crate::sandbox::binary("checkride") });
    let manifest = json!({ "name": "a", "version": "1.0.0", "scripts": scripts });
    gate.write("package.json", manifest.to_string());
    gate.warm();
    for args in [&["run", "check"][..], &["run", "--silent", "check"]] {
        gate.finish(gate.command("npm").args(args)).green().ran("");
    }
}
