//! The verdict under the baseline. It derives from a check's raw output, after the store, so editing
//! the baseline reruns no tool and a replayed check is masked like a fresh one.

use checkride_findings::baseline::{self, Allowance, Run, Verdict};
use checkride_model::RawFiles;
use checkride_model::summary::Entry;
use salsa::{Database, Setter};

use crate::db::{Definition, Graph, Outcome, context, observation};

/// Set for each verdict, which also reads the lines that its findings are on.
#[salsa::input]
pub(crate) struct Terms {
    #[returns(ref)]
    allowance: Allowance,
    #[returns(copy)]
    exit_code: i32,
    #[returns(copy)]
    passed: bool,
}

#[salsa::tracked(returns(ref))]
fn verdict(db: &dyn Database, definition: Definition, outcome: Outcome, terms: Terms) -> Verdict {
    let check = &definition.project(db).checks[outcome.check(db)];
    let adapter = check.adapter.as_deref().unwrap_or_default();
    let (keying, findings_exit) =
        checkride_packs::keying(adapter).expect("only a keyed check is masked");
    let run = Run {
        adapter,
        keying,
        findings_exit,
        tool_version: check.command().and_then(|command| command.tool_version.as_deref()),
        is_adapters_own: check.cached_by_default,
        find_calls: checkride_packs::commands::tool_runs,
        stops_short: check.command().and_then(|command| command.stops_short),
        cx: &context(check, definition.settings(db)),
        raw: outcome.raw(db),
        exit_code: terms.exit_code(db),
        passed: terms.passed(db),
    };
    baseline::judge(&run, observation(db, definition, outcome).as_ref(), terms.allowance(db))
}

impl Graph {
    /// The verdict on the raw output of `step`.
    pub fn verdict(
        &mut self,
        step: usize,
        entry: &Entry,
        raw: &RawFiles,
        allowance: Allowance,
    ) -> Verdict {
        let outcome = self.outcome(step, raw);
        let exit_code = entry.exit_code.unwrap_or(-1);
        // salsa frees no input, so each step has only one.
        let new = || Terms::new(&self.db, Allowance::All, exit_code, entry.ok);
        let terms = *self.steps[step].terms.get_or_insert_with(new);
        terms.set_allowance(&mut self.db).to(allowance);
        terms.set_exit_code(&mut self.db).to(exit_code);
        terms.set_passed(&mut self.db).to(entry.ok);
        verdict(&self.db, self.definition, outcome, terms).clone()
    }
}
