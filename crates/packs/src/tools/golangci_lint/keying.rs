//! golangci-lint's caps, behind which a grandfathered finding could hide.

use std::ffi::OsString;
use std::path::Path;

use checkride_findings::Observation;
use checkride_findings::baseline::{Call, Keying, Run, group_sizes};
use checkride_model::Finding;

pub(super) const KEYING: Keying = Keying { uncapping, cut_off, ..Keying::PLAIN };

const GOLANGCI_CAPS: [&str; 3] =
    ["--max-issues-per-linter=0", "--max-same-issues=0", "--uniq-by-line=false"];

fn uncapping(argv: &[OsString]) -> &'static [&'static str] {
    let runs_directly =
        argv.windows(2).any(|it| Path::new(&it[0]).ends_with("golangci-lint") && it[1] == "run")
            && !argv.iter().skip_while(|word| *word != "run").any(|word| word == "--");
    if runs_directly { &GOLANGCI_CAPS } else { &[] }
}

/// Its config can set each cap to anything, and only a flag overrides that.
fn cut_off(run: &Run<'_>, call: &Call, seen: &Observation) -> Option<String> {
    let cx = run.context_of(call);
    let groups: [fn(&Finding) -> &str; 3] = [|it| &it.rule, |it| &it.message, |_| ""];
    let may_bite = |(lifted, group): &(&str, fn(&Finding) -> &str)| {
        let (flag, off) = lifted.split_once('=').unwrap_or_default();
        let is_reached = |limit| group_sizes(seen, group).values().any(|size| *size >= limit);
        cx.flag_value(flag)
            .is_none_or(|value| value != off && value.parse().ok().is_none_or(is_reached))
    };
    let flags =
        Vec::from_iter(GOLANGCI_CAPS.into_iter().zip(groups).filter(may_bite).map(|it| it.0));
    (!flags.is_empty()).then(|| format!("its report may be capped. Pass {}", flags.join(" ")))
}
