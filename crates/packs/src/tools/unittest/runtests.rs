//! `runtests.py`, with which a Django app that has no `manage.py` starts its tests.

use super::scripts::{self, RUN_TESTS};
use super::{RUNNER, parse};
use crate::adapter::{Adapter, Run, Signal};
use crate::resolve::Probe;
use crate::tools::test_runs;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "runtests",
    description: "Tests (runtests.py)",
    hints: &[Signal::Own(is_djangos)],
    // The script is the repo's own, so it gets no flag of ours, and may report in any way.
    run: Run::Tool("python3 runtests.py"),
    judge: Some(|code, argv, raw| test_runs::judge(parse::parse, false, (code, argv, raw))),
    refine: Some(scripts::refine),
    usage: &Usage { names: &[RUN_TESTS], ..Usage::PLAIN },
    ..RUNNER
};

pub(crate) fn is_djangos(probe: Probe<'_>) -> Option<String> {
    probe.says(RUN_TESTS, |text| text.contains("django")).then(|| RUN_TESTS.to_owned())
}
