//! The workflows in `docs/ci.md`.

use crate::gate::support::Gate;

fn workflows() -> impl Iterator<Item = &'static str> {
    let blocks = include_str!("../../../docs/ci.md").split("```yaml\n").skip(1);
    blocks.map(|block| block.split_once("```").unwrap().0)
}

#[test]
fn each_passes_actionlint() {
    let gate = Gate::new();
    for (at, workflow) in workflows().enumerate() {
        gate.write(format!(".github/workflows/{at}.yml"), workflow);
    }
    gate.run("actionlint", &["-verbose"]).exits(0).says("Found 0 errors in 4 files");
}

#[test]
fn each_uses_flags_that_exist() {
    let gate = Gate::new();
    let lines =
        workflows().flat_map(str::lines).filter_map(|line| line.split_once("run: checkride "));
    let commands: Vec<_> = lines.map(|(_, command)| command).collect();
    assert!(commands.len() >= 4);
    for command in commands {
        let help = gate.check(if command.starts_with("merge") { "merge -h" } else { "run -h" });
        let flags = command.split([' ', '\'']).filter(|word| word.starts_with("--"));
        flags.fold(help, |help, flag| help.says(&format!("{flag} ")));
    }
}
