//! The stored baselines: what separates them, reading them back, and surviving damage.

use super::*;

const RUFF: &str = "ruff check --no-cache --select=F";

fn linted() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", "import os\n");
    sandbox
}

#[test]
fn a_baseline_belongs_to_a_command_a_directory_and_a_branch() {
    let sandbox = linted();
    assert_eq!(ck(&sandbox, "").exits(0).stdout, "ck: no baselines on main\n");
    first(&sandbox, RUFF, 1, "1 error, 0 warnings); the next run reports what changed");
    first(&sandbox, &format!("A=1 {RUFF}"), 1, "1 error");
    sandbox.write("sub/b.py", "");
    Output::of(sandbox.command("ck").args(RUFF.split(' ')).current_dir(sandbox.path("sub")))
        .says("baseline recorded (0 errors");
    step(&sandbox, RUFF, 0, "1 error, 0 warnings, nothing new");
    ck(&sandbox, "")
        .says("ck: 3 baselines on main\n")
        .says(&format!("\n  {RUFF}   1 error, 0 warnings   2 runs, just now\n"))
        .says(&format!("{RUFF} (in sub)   0 errors"));

    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "Start"]);
    sandbox.git(&["switch", "-qc", "fix/it"]);
    first(&sandbox, RUFF, 1, "1 error");
    assert!(
        baselines(&sandbox).iter().any(|(path, _)| path.parent().unwrap().ends_with("fix%2Fit"))
    );
    sandbox.git(&["switch", "-q", "--detach"]);
    ck(&sandbox, "")
        .says(&format!("no baselines at {:.12}\n", sandbox.git(&["rev-parse", "HEAD"])));
    sandbox.git(&["worktree", "add", "-qb", "side", "../side"]);
    Output::of(sandbox.command("ck").current_dir(sandbox.path("../side")))
        .says("no baselines on side");
    sandbox.remove(".git");
    ck(&sandbox, "").says("no baselines in this directory");
}

#[test]
fn show_and_verify_give_back_what_the_comparison_left_out() {
    let sandbox = linted();
    first(&sandbox, RUFF, 1, "1 error");
    let brief = step(&sandbox, RUFF, 0, "nothing new").omits("help:");
    let id = brief.stdout.lines().nth(3).unwrap().split_whitespace().next().unwrap();
    ck(&sandbox, &format!("show {id}"))
        .exits(0)
        .says("help: Remove unused import")
        .says(&format!("\n\nck: {id} from `{RUFF}`: failing for 2 runs, last run just now\n"));
    step(&sandbox, &format!("--verify {RUFF}"), 0, "nothing new")
        .says("(3 runs)")
        .says("---- parsed ----\n1 error, 0 warnings, exit 1\n")
        .says(&format!("\n      id {id}  a.py|F401|os  [constructed]\n"))
        .says("---- raw output ----\nerror[F401] a.py:1:8");
    sandbox.write("a.py", "");
    step(&sandbox, RUFF, 0, "0 new, 1 fixed");
    ck(&sandbox, &format!("show {id}")).says("not seen for 1 run,");
    ck(&sandbox, "show 0000000000").exits(2).says("no failure on this branch has the id");
}

#[test]
fn hundreds_of_failures_get_a_line_each_once() {
    let sandbox = linted();
    first(&sandbox, RUFF, 1, "1 error");
    sandbox.write("b.py", (0..300).map(|n| format!("name_{n}\n")).collect::<String>());
    let new = step(&sandbox, RUFF, 1, "300 new, 0 fixed");
    assert!((0..300).all(|n| new.stdout.contains(&format!("`name_{n}`"))), "{new}");
    let known = step(&sandbox, RUFF, 0, "301 errors, 0 warnings, nothing new");
    assert!(known.says("STILL FAILING (301)").says("296 more: ck show all").stdout.len() < 700);
    assert_eq!(ck(&sandbox, "show all").stdout.lines().count(), 302);
}

#[test]
fn a_damaged_baseline_is_a_notice_and_a_first_run() {
    let sandbox = linted();
    first(&sandbox, RUFF, 1, "1 error");
    let (path, good) = baselines(&sandbox).remove(0);
    for damage in [&b""[..], &good[..good.len() / 2], b"\xff\0", br#"{"schema":1}"#] {
        sandbox.write(&path, damage);
        ck(&sandbox, "").exits(0).says("is damaged");
        first(&sandbox, RUFF, 1, "1 error").says("is damaged; starting over");
    }
    sandbox.write(&path, r#"{"schema":99}"#);
    first(&sandbox, RUFF, 1, "1 error").says("has format 99");
    step(&sandbox, RUFF, 0, "nothing new");
}

#[test]
fn without_a_usable_store_the_command_still_gives_its_own_result() {
    let mut sandbox = linted();
    sandbox.set_env("CK_CACHE_DIR", "a.py/ck");
    ck(&sandbox, RUFF).exits(1).says("F401").says("not recorded").omits("baseline recorded");
    sandbox.set_env("TMPDIR", "a.py/tmp");
    ck(&sandbox, RUFF).exits(1).says("F401").says("without comparing");
}

#[test]
fn runs_at_the_same_time_are_all_recorded() {
    let sandbox = linted();
    let args: Vec<&str> = RUFF.split(' ').collect();
    let children: Vec<Child> = (0..6).map(|_| start(&sandbox, &args)).collect();
    let outputs = children.into_iter().map(|child| Output::from(child.wait_with_output().unwrap()));
    assert_eq!(outputs.filter(|output| output.stdout.contains("baseline recorded")).count(), 1);
    step(&sandbox, RUFF, 0, "nothing new").says("(7 runs)");
}
