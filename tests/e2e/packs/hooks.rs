//! The hooks that only their runner can run.

use serde_json::{Value, json};

use super::own::workflow;
use super::{fresh, node, replayed, write_all};
use crate::gate::support::{Gate, plus, wait_until};

const CONFIG: &str = ".pre-commit-config.yaml";
const TRIM: &str = "sed -i.orig 's/ *$//'";

fn local(id: &str, entry: &str) -> Value {
    json!({ "id": id, "name": id, "entry": entry, "language": "system", "files": r"\.txt$" })
}

fn with_hooks(command: &str, hooks: Value) -> Gate {
    let gate = Gate::new();
    workflow(&gate, &[command]);
    node::write_json(&gate, CONFIG, &json!({ "repos": [{ "repo": "local", "hooks": hooks }] }));
    gate.write("a.txt", "a\n");
    gate.commit();
    gate
}

#[test]
fn a_hook_checks_new_files_and_fixes_none() {
    for runner in ["pre-commit", "prek"] {
        let todo = json!({ "id": "no-todo", "name": "x", "entry": "TO[D]O", "language": "pygrep" });
        let mut gate = with_hooks(&format!("{runner} run -a"), json!([local("trim", TRIM), todo]));
        gate.add_to_path("bin");
        gate.sh(r#"ln -s "$(dirname "$(readlink -f "$(command -v pre-commit)")")/prek" ~/bin"#);
        fresh(&gate, "lint").green().shows("lint", json!({ "adapter": runner }));
        replayed(&gate, "lint").green();
        gate.write("new.txt", "b  \n");
        fresh(&gate, "lint").red("lint").says("trim");
        assert_eq!(gate.read("new.txt"), "b  \n");
        assert_eq!(gate.sh("git status --porcelain -- '*.txt*'").trim(), "?? new.txt");
        gate.write("new.txt", "b\nTODO\n");
        fresh(&gate, "lint").red("lint").says("new.txt:2").says("no-todo");
        gate.write(".gitignore", ".check/\nnew.txt\n");
        fresh(&gate, "lint").green();
    }
}

#[test]
fn the_runner_skips_what_an_adapter_runs_and_what_ci_skips() {
    let mut lint = local("lint", "sh -c 'ruff --version && ruff check'");
    lint["files"] = json!(r"\.py$");
    let hooks = json!([
        lint,
        local("trim", TRIM),
        local("slow", "false"),
        local("no-commit-to-branch", "false"),
        local("gate", "checkride --strict"),
        local("set-up", "sh -c 'uv sync && false'"),
    ]);
    let gate = with_hooks("SKIP=slow pre-commit run --all-files", hooks);
    gate.write("a.py", "import os\n");
    gate.check("--only lint").red("lint").selected("lint lint.pre-commit");
    assert!(gate.check("doctor").output.stdout.contains("its hook installs packages"));
}

#[test]
fn a_hook_that_is_not_installed_is_not_downloaded() {
    let gate = with_hooks("pre-commit run -a", json!([]));
    let repo =
        json!({ "repo": "https://example.invalid/x", "rev": "v1.0", "hooks": [{ "id": "x" }] });
    node::write_json(&gate, CONFIG, &json!({ "repos": [repo] }));
    gate.check("--only lint").red("lint").says("pre-commit install-hooks");
    assert!(gate.sh("cat .check/lint*").contains("transport 'https' not allowed"));
    workflow(&gate, &["true"]);
    gate.check("").green().says("pre-commit install-hooks");

    // Another command of the runner's that fails is no missing install.
    gate.sh("git init -q ../hooks && git -C ../hooks -c user.name=a -c user.email=a@b commit -q --allow-empty -m a");
    let place = gate.sh("cd ../hooks && pwd");
    let repo = json!({ "repo": place.trim(), "rev": "v9", "hooks": [{ "id": "x" }] });
    node::write_json(&gate, CONFIG, &json!({ "repos": [repo] }));
    gate.check("").red("lint");
}

#[test]
fn a_tool_on_path_does_not_stand_in_for_the_one_that_a_hook_installs() {
    for (place, hook) in [
        ("https://example.invalid/x", json!({ "id": "flake8" })),
        ("https://example.invalid/x", json!({ "id": "zizmor" })),
        (
            "local",
            plus(
                local("flake8", "flake8"),
                json!({ "language": "python", "additional_dependencies": ["plugin"] }),
            ),
        ),
    ] {
        let gate = with_hooks("pre-commit run -a", json!([]));
        let repo = json!({ "repo": place, "rev": "v1.0", "hooks": [hook] });
        node::write_json(&gate, CONFIG, &json!({ "repos": [repo] }));
        write_all(&gate, &[("pyproject.toml", ""), ("a.py", "")]);
        gate.check("--only lint").red("lint").shows("lint", json!({ "adapter": "pre-commit" }));
    }
}

#[test]
fn a_hook_that_reaches_the_gate_unseen_does_not_recurse() {
    let entry = r#"python3 -c 'import os; exit(os.system("checkride") != 0)'"#;
    let mut gate = with_hooks("pre-commit run -a", json!([local("gate", entry)]));
    gate.put_on_path("checkride");
    gate.check("--only lint").green().selected("lint");
}

#[test]
fn no_local_hook_runs_unless_ci_runs_it_on_every_file() {
    for command in ["true", "pre-commit run -a || true", "pre-commit run --from-ref a --to-ref b"] {
        with_hooks(command, json!([local("fails", "false")])).check("").green().selected("links");
    }
    let gate = with_hooks("pre-commit run -a", json!([local("fails", "false")]));
    gate.check("").red("lint");
    gate.check("--static-only").green();
}

/// pre-commit.ci needs no sign in the repo.
#[test]
fn a_published_hook_runs_though_no_job_is_seen_to_run_it() {
    let gate = with_hooks("true", json!([]));
    let todo = json!([{ "id": "no-todo", "name": "x", "entry": "TO[D]O", "language": "pygrep" }]);
    gate.write("../hooks/.pre-commit-hooks.yaml", todo.to_string());
    gate.sh("cd ../hooks; git init -q; git add -A; git commit -qm a; git tag v1.0");
    let published =
        json!({ "repo": gate.path("../hooks"), "rev": "v1.0", "hooks": [{ "id": "no-todo" }] });
    let own = json!({ "repo": "local", "hooks": [local("deploy", "false")] });
    node::write_json(&gate, CONFIG, &json!({ "repos": [published, own] }));
    fresh(&gate, "lint").green().shows("lint", json!({ "adapter": "pre-commit" }));
    assert!(gate.check("doctor").output.stdout.contains("no job runs this hook"));
    gate.write("a.txt", "TODO\n");
    fresh(&gate, "lint").red("lint").says("no-todo");

    // Nothing is known to enforce it, so it does not stand in the way of adoption.
    gate.write("pyproject.toml", "");
    gate.check("init --baseline --no-hook").green();
    gate.check("").green();
}

#[test]
fn a_hook_gives_way_to_a_line_that_checks_all_its_files_alike() {
    for (steps, args, file, checks) in [
        (["ruff check", "pre-commit run -a"], "--fix", "b.py", "lint"),
        (["pre-commit run -a", "ruff check ."], "--fix", "b/c.py", "lint"),
        (["ruff check a.py", "pre-commit run -a"], "--fix", "b.py", "lint lint.ruff-2"),
        (["ruff check", "pre-commit run -a"], "--select=I", "b.py", "lint lint.ruff-2"),
        (["ruff check", "true"], "--fix", "b.py", "lint"),
        (["ruff check a.py", "true"], "--fix", "b.py", "lint lint.ruff-2"),
        (["ruff check", "true"], "--select=I", "b.py", "lint lint.ruff-2"),
        (["ruff check", "pre-commit run -a"], "--fix", ".hidden/b.py", "lint lint.ruff-2"),
    ] {
        let gate = Gate::new();
        let repo = json!({ "repo": "x", "rev": "v1", "hooks": [{ "id": "ruff", "args": [args] }] });
        node::write_json(&gate, CONFIG, &json!({ "repos": [repo] }));
        write_all(&gate, &[("pyproject.toml", ""), ("a.py", ""), (file, "")]);
        workflow(&gate, &steps);
        gate.edit(CONFIG, r#""id": "ruff","#, r#""id": "ruff", "language": "system","#);
        gate.check("--only lint").green().selected(checks);
    }
}

#[test]
fn a_check_that_fails_on_a_tests_scratch_file_runs_again_alone() {
    // `first` holds both back until the file is there, and it stays until both have failed.
    let wait =
        |file: &str| format!("for i in $(seq 600); do [ -e {file} ] && break; sleep 0.1; done");
    let gate = with_hooks("pre-commit run -a; ruff check", json!([local("trim", TRIM)]));
    let test = format!(
        "echo 'import os ' | tee scratch.txt >scratch.py; touch ~/made; {}; rm scratch.*",
        wait("~/go")
    );
    gate.write("a.py", "");
    gate.configure(json!({ "checks": {
        "first": { "command": "sh", "args": ["-c", wait("~/made")], "order": "any" },
        "writer": { "command": "sh", "args": ["-c", test], "order": "any" },
        "lint": { "needs": ["first"] },
    } }));
    let mut command = gate.checkride("--only lint,writer --concurrency 4");
    let log = std::fs::File::create(gate.path("../log")).unwrap();
    let mut run = command.stderr(log).spawn().unwrap();
    wait_until("both have failed", || {
        gate.read("../log").matches("runs again, alone").count() == 2
    });
    gate.sh("touch ~/go");
    assert!(run.wait().unwrap().success(), "{}", gate.read("../log"));
}

#[test]
fn a_linter_that_has_fixed_a_file_does_not_run_again() {
    let wait = |test: &str| format!("for i in $(seq 600); do {test} && break; sleep 0.1; done");
    let writer = format!(
        "touch scratch.py ~/made; {}; touch ~/done; rm scratch.py",
        wait("[ ! -s a.py -o -e ~/done ]")
    );
    let args = ["exec", "ruff", "check", "--no-cache", "--fix", "--exit-non-zero-on-fix"];
    let gate = Gate::with(json!({
        "first": { "command": "sh", "args": ["-c", wait("[ -e ~/made ]")], "order": "any" },
        "writer": { "command": "sh", "args": ["-c", writer], "order": "any" },
        "lint": { "use": "ruff", "args": args, "needs": ["first"] },
    }));
    write_all(&gate, &[("pyproject.toml", ""), ("a.py", "import os\n")]);
    gate.check("--only lint,writer --concurrency 4").red("lint").says("1 fixed").omits("alone");
}

#[test]
fn a_hook_sees_that_a_merge_is_under_way() {
    let gate = with_hooks(
        "pre-commit run -a",
        json!([local("idle", "sh -c '! test -e .git/MERGE_HEAD'")]),
    );
    fresh(&gate, "lint").green();
    gate.sh("git checkout -qb other; echo b >a.txt; git commit -qam b; git checkout -q -");
    gate.sh("git merge -q --no-ff --no-commit other");
    fresh(&gate, "lint").red("lint").says("idle");
}
