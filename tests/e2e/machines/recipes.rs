//! The manual's workflows and pipelines.

use crate::gate::support::Gate;
use crate::manual::{blocks, page};
use crate::reports::reader;

const ACTION: &str = "OWNER/REPO/.ci/github@v0.1.0";

fn recipes() -> Vec<String> {
    let text = page("docs/hosted-ci.md") + &page("docs/ci.md");
    blocks(&text, &["yaml"]).into_iter().map(str::to_owned).collect()
}

/// As a local action, ours has its inputs checked too.
#[test]
fn each_workflow_passes_actionlint() {
    let gate = Gate::new();
    gate.write("ours/action.yml", page(".ci/github/action.yml"));
    for (at, workflow) in recipes().iter().filter(|it| it.contains(ACTION)).enumerate() {
        gate.write(format!(".github/workflows/{at}.yml"), workflow.replace(ACTION, "./ours"));
    }
    gate.run("actionlint", &["-verbose"]).exits(0).says("Found 0 errors in 3 files");
}

#[test]
fn the_pipeline_fits_gitlabs_schema() {
    let (gate, recipes) = (Gate::new(), recipes());
    gate.write(
        "ci.yml",
        recipes.iter().find(|it| it.contains(".ci/gitlab/checkride.yml")).unwrap(),
    );
    let validator = reader(&gate, "py/bin/check-jsonschema");
    gate.run(&validator, &["--builtin-schema", "gitlab-ci", "ci.yml"]).exits(0);
}

#[test]
fn each_uses_flags_that_exist() {
    let (gate, text) = (Gate::new(), recipes().concat().replace("${{ matrix.shard }}", "1"));
    let commands = Vec::from_iter(text.lines().filter_map(|line| line.split_once(" args: ")));
    assert!(commands.len() >= 3);
    for (_, args) in commands {
        gate.check(&format!("{args} --help")).exits(0).says("Usage:");
    }
}
