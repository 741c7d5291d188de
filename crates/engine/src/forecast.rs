//! What a run would do, without doing it: `plan`, `why` and `graph`.

use checkride_graph::Basis;
use checkride_model::Action;
use checkride_model::drawing::Drawing;
use checkride_store::Access;
use serde::Serialize;

use crate::cache::Lookup;
use crate::run::{nothing_traced, unchanged_reason, with_selection};
use crate::workspace::Workspace;
use crate::{Error, Events, Request};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Forecast {
    pub checks: Vec<Foreseen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Foreseen {
    pub name: String,
    pub action: Expected,
    pub reason: String,
    /// For a check that would be replayed, why it last ran in this checkout.
    #[serde(skip)]
    pub ran_because: Option<String>,
    /// Why its last pass was not stored, unless `reason` says so.
    #[serde(skip)]
    pub unstored: Option<String>,
    /// Under `--remote`, what keeps its result from being shared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unshared: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Expected {
    Run,
    Replay,
    Skip,
}

pub fn drawing(request: &Request, events: Events) -> Result<Drawing, Error> {
    Ok(Workspace::open(&request.settled()?, Access::Read, events)?.graph.plan.drawing())
}

/// The forecast for the checks that `token` names, opt-in ones too.
pub fn why(request: &Request, token: &str, events: Events) -> Result<Forecast, Error> {
    let mut request = request.clone();
    request.selection.only = vec![token.to_owned()];
    let mut forecast = forecast(&request, events).map_err(|error| match error {
        Error::Plan(error) => Error::Usage(error.to_string().replace(" in --only", "")),
        other => other,
    })?;
    forecast.checks.retain(|check| {
        let (target, slot) = check.name.split_once(':').unwrap_or_default();
        [&*check.name, target, slot].contains(&token)
    });
    Ok(forecast)
}

/// Goes by the tree as it is now. A check that rewrites it can still change a later one's key.
pub fn forecast(request: &Request, events: Events) -> Result<Forecast, Error> {
    let Workspace { mut graph, mut world, mut cache, reached, part, .. } =
        Workspace::open(&request.settled()?, Access::Read, events)?;
    let plan = graph.plan.clone();
    let foresee = |name: &str, action, reason: String| Foreseen {
        name: name.to_owned(),
        action,
        reason,
        ran_because: None,
        unstored: None,
        unshared: None,
    };
    let selected_by = |step: usize| reached.as_ref().map(|reached| reached[step].as_ref());
    let mut checks = Vec::new();
    let mut to_key = Vec::new();
    for step in 0..plan.steps.len() {
        let check = plan.check(step);
        let (action, reason) = match &check.action {
            Action::Skip(reason) => (Expected::Skip, reason.clone()),
            _ if check.judges_reads() => (Expected::Skip, nothing_traced(&graph)),
            _ if let Some(reason) = part.as_ref().and_then(|part| part.leaves_out(step)) => {
                (Expected::Skip, reason)
            }
            _ if selected_by(step) == Some(None) => (Expected::Skip, unchanged_reason(check)),
            Action::Refuse(refusal) => (Expected::Run, format!("it cannot start: {refusal}")),
            _ => {
                to_key.push(step);
                (Expected::Run, String::new())
            }
        };
        checks.push(foresee(&check.name, action, reason));
    }
    let keys = cache.keys(&to_key, &mut graph, &mut world, events);
    let shared = cache.foresee(&keys, &graph, &mut world, events);
    for (step, key) in keys {
        let row = &mut checks[step];
        row.unshared = cache.unshared(step, &graph, &world);
        match cache.look_up(step, &key, &graph, &world) {
            Lookup::Miss(_) if shared.contains(&step) => {
                (row.action, row.reason) = (Expected::Replay, "the shared cache has it".into());
            }
            Lookup::Miss(reason) => {
                let unstored = cache.unstored_pass(&row.name).filter(|_| key.is_ok());
                row.unstored = unstored.filter(|it| !reason.ends_with(it)).map(str::to_owned);
                row.reason = reason;
            }
            Lookup::Hit(hit) => {
                (row.action, row.reason) =
                    (Expected::Replay, "nothing that it depends on changed".into());
                let witness = hit.witness.map(|(_, id)| id);
                row.ran_because =
                    key.ok().and_then(|it| cache.ran_because(&row.name, it.digest, witness));
            }
        }
        if graph.basis(step) == Basis::Untraced && row.action == Expected::Run {
            let here = checkride_exec::can_trace().err();
            let cause = cache.obstacle(&row.name).or(here).unwrap_or("it runs in a private copy");
            row.reason += &format!("; it is not traced, since {cause}");
        }
        if let Some(Some(reached)) = selected_by(step).filter(|_| row.action == Expected::Run) {
            row.reason = with_selection(&row.reason, &reached.reason);
        }
    }
    let traced = checks.iter().enumerate().filter(|(step, _)| graph.basis(*step).is_traced());
    let judged = traced.map(|(_, row)| row.action).filter(|it| *it != Expected::Skip);
    if let Some(action) = judged.max_by_key(|action| *action == Expected::Run)
        && let Some(step) = (0..checks.len()).rfind(|step| plan.check(*step).judges_reads())
    {
        let reason = "it judges what the other checks read".to_owned();
        checks[step] = foresee(&plan.check(step).name, action, reason);
    }
    for (check, reason) in &plan.left_out {
        checks.push(foresee(&plan.project.checks[*check].name, Expected::Skip, reason.clone()));
    }
    cache.close(&world.snapshot, events);
    Ok(Forecast { checks })
}
