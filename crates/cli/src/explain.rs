//! The text of `plan` and `why`.

use checkride_engine::{Expected, Forecast, Foreseen};
use checkride_model::summary::NO_TOOL;
use checkride_report::plain;

pub fn plan(forecast: &Forecast) -> String {
    let width = forecast.checks.iter().map(|check| check.name.chars().count()).max().unwrap_or(0);
    let row = |check: &Foreseen| {
        let action = match check.action {
            Expected::Run => "run",
            Expected::Replay => "replay",
            Expected::Skip => "skip",
        };
        format!("{action:<6}  {:<width$}  {}\n", plain(&check.name), reason(check))
    };
    forecast.checks.iter().map(row).collect()
}

pub fn why(forecast: &Forecast) -> String {
    let lines = |check: &Foreseen| {
        let (name, reason) = (plain(&check.name), reason(check));
        match (check.action, &check.ran_because) {
            (Expected::Run, _) => format!("{name} would run: {reason}\n"),
            (Expected::Skip, _) if reason == NO_TOOL => format!(
                "{name} would be skipped: {reason}\n  \
                 to fill it, name a tool or a command under \"checks\" in checkride.config.json\n"
            ),
            (Expected::Skip, _) => format!("{name} would be skipped: {reason}\n"),
            (Expected::Replay, None) => format!("{name} would be replayed: {reason}\n"),
            (Expected::Replay, Some(cause)) => {
                format!(
                    "{name} would be replayed: {reason}\n  it last ran because {}\n",
                    plain(cause)
                )
            }
        }
    };
    let remark = |what: &str, cause: Option<&str>| {
        cause.map(|cause| format!("  {what}: {}\n", plain(cause))).unwrap_or_default()
    };
    let all = |check: &Foreseen| {
        lines(check)
            + &remark("its last result was not stored", check.unstored.as_deref())
            + &remark("it is not shared", check.unshared.as_deref())
    };
    forecast.checks.iter().map(all).collect()
}

fn reason(check: &Foreseen) -> String {
    plain(check.reason.lines().next().unwrap_or_default())
}
