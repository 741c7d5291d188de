//! TypeScript's compiler, as a type checker.

mod exports;
mod keying;
mod layout;
mod old_output;
mod output;
mod parse;
mod project;
mod redirect;
mod strays;
#[cfg(test)]
mod tests;

use checkride_model::CachePlace::Anywhere;
use checkride_model::{OwnCache, Reach};

pub(super) use self::keying::KEYING;
pub(super) use self::parse::stage;
pub(crate) use self::project::Project;
pub(super) use self::project::relative;
pub use self::strays::Emitted;
use crate::adapter::{Adapter, Closed, Nested, Run, Signal};
use crate::ck::Form;
use crate::command_line::Call;
use crate::footprint::{Footprint, cache};
use crate::node::{NODE_OPTIONS, Refined};
use crate::resolve::Draft;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "tsc",
    slot: "types",
    description: "Type checking (tsc)",
    // A checker for components goes first.
    detect: super::NO_SIGNAL,
    hints: &[Signal::File("tsconfig.json")],
    run: Run::Tool("tsc --build"),
    findings_exit: &[1, 2],
    closed: Some(Closed {
        kinds: &["**/*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,json}"],
        reach: Reach::Scope,
        env: &[NODE_OPTIONS, "NODE_PATH"],
    }),
    configs: &["package.json"],
    refine: Some(refine),
    stale_pass: Some(old_output::stale_pass),
    parse: Some(parse::parse),
    keying: Some(&KEYING),
    ck: Some(&CK),
    starters: &[
        ("tsconfig.base.json", TSCONFIG_BASE),
        ("tsconfig.json", "{\n  \"extends\": \"./tsconfig.base.json\"\n}\n"),
    ],
    nested_repos: Nested::EnteredUnlessHidden,
    usage: &USAGE,
    footprint: Footprint { in_repo: &[cache("*.tsbuildinfo", Anywhere)], ..Footprint::NONE },
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--init --showConfig --listFilesOnly --clean --dry --noCheck -v",
    drops: "-w --watch --preserveWatchOutput --pretty --verbose --force -f --listFiles \
            --explainFiles --traceResolution --diagnostics --extendedDiagnostics --incremental -i \
            --tsBuildInfoFile= --declarationDir= --emitDeclarationOnly --generateTrace= \
            --generateCpuProfile= --pprofDir=",
    defaults: "--build",
    keeps_closed: "-b --build -p= --project= --noEmit --skipLibCheck --strict",
    adjust: |it| {
        it.builds = !it.has("--noEmit");
        Ok(())
    },
    ..Usage::PLAIN
};

pub(super) const CK: Form = Form {
    recognise: |call| recognise(call, "tsc"),
    declines: "-w --watch --init --showConfig --listFilesOnly --listFiles --explainFiles \
               --traceResolution --clean --dry --noCheck -v",
    flags: |_| &["--pretty", "false"],
    reaches_scripts: true,
    ..Form::PLAIN
};

/// The programs that take its arguments and print its errors.
const PROGRAMS: [&str; 2] = ["tsc", "vue-tsc"];

pub(super) fn recognise(call: &Call, program: &str) -> Option<Option<usize>> {
    let is_plain = !call.has("--pretty") || call.value("--pretty") == Some("false");
    (call.program == program && is_plain).then_some(None)
}

const TSCONFIG_BASE: &str = r#"{
  "compilerOptions": {
    "target": "es2023",
    "module": "nodenext",
    "strict": true,
    "skipLibCheck": true,
    "noEmit": true
  }
}
"#;

/// An incremental build overlooks honest edits too: to a file outside `include`, to a package's
/// `type`, or a new file that wins an import. So ours is always forced, and our own cache skips it.
pub(super) fn refine(draft: &mut Draft<'_>) -> Refined {
    if draft.as_shipped {
        layout::check_in_private(draft);
    } else {
        layout::add_projects(draft);
        layout::keep_own_findings_apart(draft);
    }
    if layout::skips_by_mtime(draft.words) {
        draft.words.push("--force".to_owned());
    }
    Ok(())
}

/// For a user's own command, which may run tsc and then lie or hide findings as ours could.
pub(crate) fn refine_command(draft: &mut Draft<'_>) {
    if layout::skips_by_mtime(draft.words) {
        draft.inputs.own_cache = Some(OwnCache::Force(vec!["--force"]));
    }
    layout::keep_own_findings_apart(draft);
}

/// tsc takes either name after one dash or two, in any case.
fn is_build_flag(word: &str) -> bool {
    let name = word.strip_prefix("--").or(word.strip_prefix('-'));
    name.is_some_and(|name| ["b", "build"].iter().any(|it| name.eq_ignore_ascii_case(it)))
}
