//! basedpyright.

use checkride_model::Action;

use super::pyright;
use crate::adapter::{Adapter, Executable, Run, Signal};
use crate::ck::Form;
use crate::context::follow;
use crate::resolve::Draft;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "basedpyright",
    description: "Type checking (basedpyright)",
    detect: &[
        Signal::File("pyrightconfig.json"),
        Signal::Table("pyproject.toml", "tool.basedpyright"),
        Signal::Table("pyproject.toml", "tool.pyright"),
        Signal::Pin,
    ],
    hints: &[Signal::Requirement],
    run: Run::Tool("basedpyright --outputjson"),
    refine: Some(refine),
    parse: Some(pyright::parse::parse_based),
    ck: Some(&Form {
        recognise: |call| (call.program == "basedpyright").then_some(None),
        ..pyright::CK
    }),
    ..pyright::FAMILY
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "basedpyright",
    mise: &["pipx:basedpyright", "pypi:basedpyright", "basedpyright"],
    install: "run: uv add --dev basedpyright",
};

/// It rewrites its own baseline as errors are fixed, so it gets a copy.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    const COPY: &str = ".check/.basedpyright-baseline.json";
    let (info, root) = (draft.info, draft.info.cx.absolute(draft.root));
    let named = match info.json(&root.join("pyrightconfig.json")) {
        Some(config) => config["baselineFile"].as_str().map(str::to_owned),
        None => info.toml(&root.join("pyproject.toml")).and_then(|all| {
            Some(all.get("tool")?.get("basedpyright")?.get("baselineFile")?.as_str()?.to_owned())
        }),
    };
    let file = follow(&root, named.as_deref().unwrap_or(".basedpyright/baseline.json"));
    if let Some(text) = draft.as_shipped.then(|| info.cx.text(&file).ok()).flatten() {
        draft.command.scratch.push((root.join(COPY), text));
        draft.words.extend(["--baselinefile", COPY].map(str::to_owned));
    }
    Ok(())
}
