//! The scan, the plan and what else can be had before a run, arranged to keep every core busy.

use checkride_graph::{Graph, Tracing, World, look_for_open_checks};
use checkride_model::Project;
use checkride_tree::{Outside, Snapshot};

use crate::cache::Cache;
use crate::{Error, Request};

type Opened<Answer> = (World, Result<Graph, Error>, Answer);

pub(crate) struct Work<'a, Scan, Ask> {
    pub scan: Scan,
    pub resolve: &'a (dyn Fn(&Snapshot) -> Result<Project, Error> + Sync),
    pub plan: &'a (dyn Fn(Project) -> Result<Graph, Error> + Sync),
    /// It is given the snapshot whether or not the plan is done.
    pub ask: Ask,
}

impl<Scan, Ask, Answer: Send> Work<'_, Scan, Ask>
where
    Scan: FnOnce() -> Result<Snapshot, Error> + Send,
    Ask: FnOnce(&Snapshot) -> Answer + Send,
{
    /// Most edits add and remove no path, and a plan reads the files that it needs from the disk,
    /// so one made on the `last` snapshot's paths during the scan usually stands.
    pub fn after(
        self,
        last: &Snapshot,
        request: &Request,
        cache: &mut Cache,
    ) -> Result<Opened<Answer>, Error> {
        let Self { scan, resolve, plan, ask } = self;
        let plan = |files: &Snapshot| plan(resolve(files)?);
        let mut outside = Outside::default();
        let guess = || {
            let graph = plan(last)?;
            if (0..graph.plan.steps.len()).any(|step| cache.keys_all_programs(step, &graph)) {
                look_for_open_checks(&graph.settings, &mut outside);
            }
            if !request.changed && request.shard.is_none() {
                cache.read_ahead(&graph);
            }
            Ok(graph)
        };
        let look = || {
            let snapshot = scan()?;
            let replan = || (!last.has_same_paths(&snapshot)).then(|| plan(&snapshot));
            let (graph, answer) = rayon::join(replan, || ask(&snapshot));
            Ok::<_, Error>((snapshot, graph, answer))
        };
        // Much of a plan is serial, so it goes first, and its thread then helps with the scan.
        let (guess, looked) = rayon::join(guess, look);
        let (snapshot, graph, answer) = looked?;
        Ok((World { snapshot, outside }, graph.unwrap_or(guess), answer))
    }

    /// With no earlier snapshot the plan follows the scan, and leaves a core free.
    pub fn afresh(self, request: &Request, cache: &mut Cache) -> Result<Opened<Answer>, Error> {
        let Self { scan, resolve, plan, ask } = self;
        let (snapshot, mut outside) = (scan()?, Outside::default());
        let project = resolve(&snapshot);
        let wants_programs = cache.is_writable() && request.tracing() != Tracing::On;
        let programs =
            || wants_programs.then(|| outside.programs.prepare(&request.env.lasting_path()));
        let keep = || request.changed.then(|| cache.keep_first_tree(&snapshot));
        let meanwhile = || rayon::join(|| ask(&snapshot), || rayon::join(programs, keep)).0;
        let (graph, answer) = rayon::join(|| project.and_then(plan), meanwhile);
        Ok((World { snapshot, outside }, graph, answer))
    }
}
