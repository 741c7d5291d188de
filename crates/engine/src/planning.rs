//! From a config and the repo's files to the graph of a run.

use std::path::Path;
use std::sync::Arc;

use checkride_config::{CheckEntry, Config};
use checkride_findings::baseline;
use checkride_graph::{Graph, PlanError, Settings};
use checkride_model::{Files, Project, RelPath, Tuning};
use checkride_packs::Context;
use checkride_tree::{Pattern, Patterns};
use rustc_hash::FxHashSet;

use crate::consumer::Savings;
use crate::masking::{self, Masker};
use crate::{Error, Request, consumer};

/// The plan that `config` gives on these files.
pub(crate) fn graph(
    request: &Request,
    config: &Config,
    files: &dyn Files,
    masker: &Masker,
    savings: &Savings,
) -> Result<Graph, Error> {
    plan(request, config, resolve(request, config, files, masker, savings)?, &<_>::default())
}

pub(crate) fn resolve(
    request: &Request,
    config: &Config,
    files: &dyn Files,
    masker: &Masker,
    savings: &Savings,
) -> Result<Project, Error> {
    let out = request.out_dir();
    let cx = context(request, files, &out);
    let mut project = consumer::resolve(request, config, &cx, savings)?;
    masking::adapt(&mut project, masker);
    for check in project.checks.iter_mut().take_while(|_| request.tries_splitting) {
        Arc::make_mut(&mut Arc::make_mut(check).tuning).split.get_or_insert(true);
    }
    Ok(project)
}

/// The code that no check reads, if there is any.
pub(crate) fn unchecked(
    request: &Request,
    config: &Config,
    graph: &Graph,
    files: &dyn Files,
) -> Option<String> {
    let (plan, out) = (&graph.plan, request.out_dir());
    let selected = (0..plan.steps.len()).map(|step| plan.check(step));
    checkride_packs::unchecked(config, &plan.project, selected, &context(request, files, &out))
}

fn context<'a>(request: &'a Request, files: &'a dyn Files, out: &'a Path) -> Context<'a> {
    Context { files, env: &request.env, out, out_given: request.out.is_some() }
}

/// The checks named in `first` go as early as they safely can.
pub(crate) fn plan(
    request: &Request,
    config: &Config,
    project: Project,
    first: &FxHashSet<String>,
) -> Result<Graph, Error> {
    let (root, out) = (&request.cwd, request.out_dir());
    let presets = config.files.iter().filter_map(|file| RelPath::within(root, file));
    let mut gate_files: Vec<_> = presets
        .chain([checkride_config::FILE_NAME, baseline::FILE_NAME].map(RelPath::new))
        .collect();
    gate_files.sort();
    gate_files.dedup();
    let settings = Settings {
        selection: request.selection.clone(),
        first: first.clone(),
        root: root.clone(),
        out,
        env: request.env.clone(),
        gate_files,
        seal: config.cache.env.clone(),
        ignore_env: config.cache.ignore_env.clone(),
        exclude: excluded(config)?,
        open_inputs: checkride_packs::version_managers(&request.env),
        build: request.build.clone(),
        remote_exec: request.remote.executes,
        tracing: request.tracing(),
    };
    Graph::new(project, settings).map_err(|error| locate(error, config))
}

/// Gives the error the line of the entry that it is about.
fn locate(error: PlanError, config: &Config) -> Error {
    let Some((key, tuning)) = error.entry.as_deref() else { return error.into() };
    let of_targets = config.targets.values().map(|target| &target.checks);
    let blocks = of_targets.chain(config.packs.values()).chain([&config.checks]);
    let is_source = |entry: &&CheckEntry| {
        let Tuning { needs, inputs, outputs, reads, .. } = &entry.tuning;
        let lists = [(needs, &tuning.needs), (inputs, &tuning.inputs), (outputs, &tuning.outputs)];
        // Its target's `reads` come before its own.
        let has_its_reads =
            reads.as_ref().zip(tuning.reads.as_ref()).is_some_and(|(own, all)| all.ends_with(own));
        (has_its_reads || lists.iter().any(|(own, _)| own.is_some()))
            && lists.iter().all(|(own, resolved)| own.is_none() || own == resolved)
    };
    match blocks.filter_map(|block| block.get(key)).find(is_source) {
        Some(entry) => entry.at.error(error.to_string()).into(),
        None => error.into(),
    }
}

pub(crate) fn excluded(config: &Config) -> Result<Vec<Pattern>, Error> {
    let mut patterns = Patterns::default();
    let parse = |glob: &String| {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::Usage(format!("cache.exclude in the config cannot take '{glob}': {cause}"))
        };
        match patterns.parse(&RelPath::root(), glob) {
            _ if glob.starts_with('!') => Err(refuse(&"it has no `!`; narrow the other patterns")),
            Ok(all) if all.is_all() && all.base().is_root() => {
                Err(refuse(&"no file would count; name the paths to leave out"))
            }
            parsed => parsed.map_err(|error| refuse(&error)),
        }
    };
    config.cache.exclude.iter().map(parse).collect()
}
