//! `--changed`: what differs from the base, and the steps that this selects.

use checkride_config::Config;
use checkride_graph::{Basis, ChangeList, Graph, Narrowing, Reached};
use checkride_model::Event;
use checkride_model::summary::Base;
use checkride_tree::Snapshot;
use checkride_tree::git::Changes;
use checkride_witness::Diff;

use crate::at_base::graph_at_base;
use crate::workspace::Workspace;
use crate::{Error, Events, Request, base};

/// What git says for `--changed`. It needs no plan, so it is asked while that is made.
pub(crate) struct Measured {
    base: Option<Base>,
    is_named: bool,
    /// The base, the merge base and the changes since that, or why they are unknown.
    since: Result<(Base, String, Changes), String>,
}

impl Measured {
    pub fn changes(&self) -> Option<&Changes> {
        self.since.as_ref().ok().map(|(_, _, changes)| changes)
    }
}

/// `configured` is the config's `changedBase`.
pub(crate) fn measure(
    snapshot: &Snapshot,
    request: &Request,
    configured: Option<&str>,
) -> Result<Measured, Error> {
    let base = base::of_a_run(snapshot.checkout(), request, configured)?;
    let since = base.clone().and_then(|base| {
        base::changes_since(snapshot, &base).map(|(fork, changes)| (base, fork, changes))
    });
    let is_named = request.base.is_some() || configured.is_some();
    Ok(Measured { base: base.ok(), is_named, since })
}

/// Where git cannot say what changed, it warns and leaves every step selected.
pub(crate) fn select(
    workspace: &mut Workspace,
    Measured { base, is_named, since }: Measured,
    request: &Request,
    config: &Config,
    events: Events,
) -> Result<(), Error> {
    let snapshot = workspace.world.snapshot.clone();
    if let Some(git) = workspace.git.get() {
        git.base = base;
    }
    let measured = since.and_then(|(base, fork, changes)| {
        let is_empty = changes.inside.is_empty() && changes.outside.is_empty();
        if !is_named && base.name == "HEAD" {
            events(Event::Warning(
                "there is no origin/main or origin/HEAD, so --changed measures from HEAD and \
                 committed work counts as unchanged; name a base with --base or changedBase",
            ));
            if is_empty && request.strict {
                return Err("nothing differs from HEAD, and --strict takes no chances".to_owned());
            }
        }
        let count = changes.inside.len() + changes.outside.len();
        let since = format!("{} ({:.10})", base.name, fork);
        if is_empty {
            events(Event::Warning(&format!(
                "nothing has changed since {since}: the diff is empty"
            )));
        } else {
            events(Event::Note(&format!("{count} path(s) changed since {since}")));
        }
        Ok((base, fork, changes))
    });
    let (base, fork, mut changes) = match measured {
        Ok(measured) => measured,
        Err(cause) => {
            events(Event::Warning(&format!("--changed runs everything: {cause}")));
            return Ok(());
        }
    };
    changes.inside.extend(snapshot.links_to(&changes.outside));
    changes.inside.extend(snapshot.through_links(&changes.inside));

    let Workspace { graph, masker, cache, world, selected_by_store, .. } = workspace;
    let (mut diff, mut list) = (Diff::new(&changes.inside), ChangeList::of(&changes.inside));
    let mut witnessed = |step: usize| match graph.basis(step) {
        Basis::Scope => None,
        Basis::Trace | Basis::TraceAndScope => {
            cache.reached_beyond_scope(step, &mut diff, graph, world)
        }
        Basis::Untraced => {
            let mut parts =
                graph.scope(step).reads().filter(|_| cache.has_run(&graph.plan.check(step).name));
            let path =
                parts.find_map(|part| Some(list.reaching(part, 0).next()?.1.path.clone()))?;
            Some(format!("{path} changed, and untraced it may read any file"))
        }
    };
    let rekeyed = masker.rekeyed_steps(&graph.plan, snapshot.checkout(), &fork, &changes);
    let mut reached = match graph_at_base(request, config, &snapshot, &fork, &changes, masker) {
        Ok(before) => {
            let differs = before.as_ref().map(|before| graph.plan.differs_from(&before.plan));
            let redefined =
                |step| rekeyed.contains(&step) || differs.as_ref().is_some_and(|it| it(step));
            let reach = |witnessed: &mut dyn FnMut(usize) -> Option<String>| {
                graph.reached(&snapshot, &changes.inside, &changes.outside, &redefined, witnessed)
            };
            let reached = reach(&mut witnessed);
            let declared = request.shard.map(|_| reach(&mut |_| None)).into_iter().flatten();
            let by_store =
                declared.zip(0..).filter(|(it, step)| it.is_none() && reached[*step].is_some());
            selected_by_store.extend(by_store.map(|(_, step)| step));
            reached
        }
        Err(cause) => {
            events(Event::Warning(&format!("--changed runs everything: {cause}")));
            return Ok(());
        }
    };
    for step in rekeyed {
        let reason = "its keys in the baseline changed".to_owned();
        reached[step] = Some(Reached { reason, may_narrow: false });
    }
    for (step, reached) in reached.iter().enumerate() {
        if reached.as_ref().is_some_and(|reached| reached.may_narrow) {
            graph.narrow(step, narrowing(graph, step, &base, &fork));
        }
    }
    workspace.reached = Some(reached);
    Ok(())
}

fn narrowing(graph: &Graph, step: usize, base: &Base, fork: &str) -> Option<Narrowing> {
    let command = graph.plan.check(step).command()?;
    let args = command.changed_args.iter().map(|arg| arg.replace("{base}", &base.name).into());
    let narrowing = Narrowing { args: args.collect(), base: format!("{} {fork}", base.sha) };
    (!narrowing.args.is_empty()).then_some(narrowing)
}
