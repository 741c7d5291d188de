//! codespell. It is open: its config can name dictionaries and lists anywhere.

mod parse;

use checkride_findings::baseline::{self, Keying};
use checkride_model::Action;

use super::{NO_SIGNAL, ignored};
use crate::adapter::{Adapter, Executable, Run, Signal};
use crate::ck::Form;
use crate::python;
use crate::resolve::Draft;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "codespell",
    slot: "spell",
    description: "Spelling (codespell)",
    detect: NO_SIGNAL,
    hints: &[
        Signal::File(".codespellrc"),
        Signal::Table("pyproject.toml", "tool.codespell"),
        Signal::Section("setup.cfg", "codespell"),
        Signal::Requirement,
    ],
    run: Run::Tool("codespell --disable-colors"),
    fix: Some(Run::Tool("codespell --write-changes")),
    findings_exit: &[65],
    walks: &["**"],
    configs: &[".codespellrc", "setup.cfg", "pyproject.toml"],
    obeys_ignore_rules: true,
    checks_gate_files: true,
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&Keying::PLAIN),
    ck: Some(&Form {
        recognise: |call| (call.program == "codespell").then_some(None),
        declines: "-w --write-changes -i --interactive -",
        ..Form::PLAIN
    }),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    switches: "dcwsefH",
    takes_prefixes: true,
    drops: "-d -c --enable-colors -s --summary --count -i= --interactive= -A= -B= -C= --context=",
    fixes: "-w --write-changes",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "codespell",
    mise: &["pipx:codespell", "pypi:codespell", "codespell"],
    install: "run: uv add --dev codespell",
};

const WRITES: &str = "write-changes";

/// It reads no `.gitignore`, and would find each typo again in our reports and baseline.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    let is_fixing = draft.words.contains(&format!("--{WRITES}"));
    if let Some(config) = config_that_writes(draft).filter(|_| !is_fixing) {
        return Err(Action::Refuse(format!(
            "{config} sets {WRITES}, which no flag turns off, and a check changes no file. Remove \
             it there, and run `checkride fix` or `codespell -w` to fix typos"
        )));
    }
    if draft.as_shipped {
        let names = Vec::from_iter(ignored::names().chain([baseline::FILE_NAME]));
        draft.words.push(format!("--skip={}", names.join(",")));
        for path in ignored::patterns(draft, |_| true) {
            // A path is matched as it was reached, and a bare name at any depth.
            let below_an_argument = path.contains('/').then(|| format!(",{path}"));
            draft.words.push(format!("--skip=./{path}{}", below_an_argument.unwrap_or_default()));
        }
    }
    Ok(())
}

fn config_that_writes(draft: &Draft<'_>) -> Option<&'static str> {
    let (info, root) = (draft.info, draft.info.cx.absolute(draft.root));
    let in_ini = |name: &&str| {
        let text = info.cx.text(&root.join(name)).unwrap_or_default();
        python::ini_section(&text, "codespell")
            .is_some_and(|all| all.iter().any(|it| it.0 == WRITES))
    };
    let in_table = || {
        let all = info.toml(&root.join("pyproject.toml"))?;
        let value = all.get("tool")?.get("codespell")?.get(WRITES)?;
        (value.as_bool() != Some(false)).then_some("pyproject.toml")
    };
    [".codespellrc", "setup.cfg"].into_iter().find(in_ini).or_else(in_table)
}
