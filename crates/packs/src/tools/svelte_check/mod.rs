//! svelte-check, which checks a project's modules as well as its components.

mod parse;

use checkride_findings::baseline::Keying;
use checkride_model::{Precondition, Verdict};

use super::{components, tsc};
use crate::adapter::{Adapter, Nested, Run, Signal};
use crate::ck::Form;
use crate::node::{Place, Refined, SOURCES, is_ignored_dir};
use crate::resolve::{Draft, Probe};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "svelte-check",
    slot: "types",
    description: "Type checking (svelte-check)",
    detect: &[Signal::Own(by_its_components)],
    run: Run::Tool("svelte-check --output=machine-verbose"),
    verdict: Verdict::Own,
    judge: Some(parse::judge),
    findings_exit: &[1],
    walks: &[SOURCES],
    configs: CONFIGS,
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&Keying {
        key: tsc::KEYING.key,
        elides_messages: true,
        first_whole: tsc::KEYING.first_whole,
        ..Keying::PLAIN
    }),
    ck: Some(&CK),
    nested_repos: Nested::EnteredUnlessHidden,
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "-v",
    drops: "--watch --preserveWatchOutput --incremental --threshold= --color --no-color",
    adds_only: "--fail-on-warnings",
    ..Usage::PLAIN
};

const CK: Form = Form {
    recognise: |call| (call.program == "svelte-check").then_some(None),
    declines: "--output --watch -v",
    flags: |_| &["--output=machine-verbose"],
    reaches_scripts: true,
    prints_only_data: true,
    ..Form::PLAIN
};

#[rustfmt::skip]
const CONFIGS: &[&str] = &[
    "svelte.config.js", "svelte.config.cjs", "svelte.config.mjs", "svelte.config.ts",
    "svelte.config.mts", "tsconfig.json", "jsconfig.json", "package.json",
];

const GENERATED: &str = ".svelte-kit";

fn by_its_components(probe: Probe<'_>) -> Option<String> {
    (probe.has("tsconfig.json") || probe.package().lists("svelte-check"))
        .then(|| components::need(probe, ".svelte", "svelte-check", &["svelte", "@sveltejs/kit"]))?
}

fn refine(draft: &mut Draft<'_>) -> Refined {
    let has_config = draft.words.iter().any(|it| it.starts_with("--") && it.contains("tsconfig"));
    if draft.as_shipped && !has_config {
        let projects = projects_with_components(draft);
        let flags = projects.iter().map(|path| format!("--tsconfig={path}"));
        if projects.len() > 1 {
            (draft.command.files, draft.command.one_by_one) =
                (flags.map(Into::into).collect(), true);
        } else {
            draft.words.extend(flags);
        }
    }
    generate_types(draft);
    Ok(())
}

/// It follows no references, so under a config that has only those it would check no types.
fn projects_with_components(draft: &Draft<'_>) -> Vec<String> {
    let (info, root) = (draft.info, draft.info.cx.absolute(draft.root));
    let solution = tsc::Project::at(info, &root.join("tsconfig.json"));
    let covers = |file: &&std::path::PathBuf| {
        let patterns = tsc::Project::at(info, file).paths("include");
        patterns.is_empty()
            || patterns.iter().any(|it| it.extension().is_none_or(|it| it == "svelte"))
    };
    let files = solution.references.iter().filter(|_| solution.is_solution()).filter(covers);
    files.map(|file| tsc::relative(&root, file).display().to_string()).collect()
}

/// SvelteKit's types hold copies of the routes' code, so old ones would hide its errors.
fn generate_types(draft: &mut Draft<'_>) {
    let (info, place) = (draft.info, Place::at(draft.info, draft.root));
    let holder = place.holding(info, "svelte-kit").filter(|_| place.lists("@sveltejs/kit"));
    if let Some(holder) = holder.filter(|_| is_ignored_dir(draft, GENERATED)) {
        let program = info.cx.absolute(&holder.command("svelte-kit"));
        draft.command.precondition = Some(Precondition {
            argv: vec![program.into(), "sync".into()],
            prints: String::new(),
            otherwise: "SvelteKit could not generate its types. To see why, run: svelte-kit sync"
                .to_owned(),
        });
        draft.inputs.writes_ignored = true;
    }
}
