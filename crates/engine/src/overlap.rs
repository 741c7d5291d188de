//! Planning during the scan. Most edits add and remove no path, and a plan reads the files that it
//! needs from the disk, so one made on the last snapshot's paths usually stands.

use checkride_graph::{Graph, World};
use checkride_model::Env;
use checkride_tree::{Outside, Snapshot};

use crate::Error;

/// `ask` is given the snapshot as soon as there is one, whether or not the plan is done.
pub(crate) fn scan_and_plan<Answer: Send>(
    env: &Env,
    last: Option<Snapshot>,
    scan: impl FnOnce() -> Result<Snapshot, Error> + Send,
    plan: impl Fn(&Snapshot) -> Result<Graph, Error> + Sync,
    ask: impl FnOnce(&Snapshot) -> Answer + Send,
) -> Result<(World, Result<Graph, Error>, Answer), Error> {
    let mut outside = Outside::default();
    let guess = || Some(plan(last.as_ref()?).inspect(|graph| outside = graph.look_outside()));
    let look = || {
        let snapshot = scan()?;
        let guess_stands = || last.as_ref().is_some_and(|last| last.has_same_paths(&snapshot));
        let meanwhile = || {
            // With no stat cache there is no guess, and nothing says that keys will not want this.
            let first_look = last.is_none().then(|| Outside::with_programs(&env.lasting_path()));
            (ask(&snapshot), first_look)
        };
        let (graph, (answer, first_look)) =
            rayon::join(|| (!guess_stands()).then(|| plan(&snapshot)), meanwhile);
        Ok::<_, Error>((snapshot, graph, answer, first_look))
    };
    // Much of a plan is serial, so it goes first, and its thread then helps with the scan.
    let (guess, looked) = rayon::join(guess, look);
    let (snapshot, graph, answer, first_look) = looked?;
    let outside = first_look.unwrap_or(outside);
    Ok((World { snapshot, outside }, graph.or(guess).expect("one of the two is made"), answer))
}
