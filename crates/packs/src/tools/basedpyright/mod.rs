//! basedpyright.

mod parse;

use checkride_model::Action;

use crate::adapter::{Adapter, Executable, Nested, Run, Signal};
use crate::context::follow;
use crate::packs::python::SOURCES;
use crate::resolve::Draft;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "basedpyright",
    slot: "types",
    description: "Type checking (basedpyright)",
    detect: &[
        Signal::File("pyrightconfig.json"),
        Signal::Table("pyproject.toml", "tool.basedpyright"),
        Signal::Table("pyproject.toml", "tool.pyright"),
        Signal::Pin,
    ],
    hints: &[Signal::Requirement],
    run: Run::Tool("basedpyright --outputjson"),
    output_file: Some("types.json"),
    findings_exit: &[1],
    omissions: &["could not be parsed"],
    walks: SOURCES,
    configs: &["pyrightconfig.json", "pyproject.toml"],
    refine: Some(refine),
    parse: Some(parse::parse),
    nested_repos: Nested::EnteredUnlessHidden,
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--createstub --verifytypes",
    drops: "-w --watch --stats --verbose",
    fixes: "--writebaseline",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "basedpyright",
    mise: &["pipx:basedpyright", "pypi:basedpyright", "basedpyright"],
    install: "run: uv add --dev basedpyright",
};

/// It rewrites its own baseline as errors are fixed, so it gets a copy.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    const COPY: &str = ".check/.basedpyright-baseline.json";
    let (survey, root) = (draft.survey, draft.survey.cx.absolute(draft.root));
    let named = match survey.json(&root.join("pyrightconfig.json")) {
        Some(config) => config["baselineFile"].as_str().map(str::to_owned),
        None => survey.toml(&root.join("pyproject.toml")).and_then(|all| {
            Some(all.get("tool")?.get("basedpyright")?.get("baselineFile")?.as_str()?.to_owned())
        }),
    };
    let file = follow(&root, named.as_deref().unwrap_or(".basedpyright/baseline.json"));
    if let Some(text) = draft.as_shipped.then(|| survey.cx.text(&file).ok()).flatten() {
        draft.command.scratch.push((root.join(COPY), text));
        draft.words.extend(["--baselinefile", COPY].map(str::to_owned));
    }
    Ok(())
}
