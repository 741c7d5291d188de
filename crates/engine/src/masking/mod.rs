//! Holding each check of a run against the baseline.

mod stored;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use checkride_findings::Kind;
use checkride_findings::baseline::{Allowance, Baseline, FILE_NAME, Found, Keying};
use checkride_graph::{Graph, Plan};
use checkride_model::summary::{Entry, ToolCopy};
use checkride_model::{Action, Check, CheckReport, Event, Files, Project, RawFiles};
use checkride_packs::is_keyed;
use checkride_tree::git::{Changes, Checkout};

use crate::request::Purpose;
use crate::{Error, Events, Request};
pub use stored::Stored;
pub(crate) use stored::{no_history, unusable};

/// How many new keys a summary lists for one check.
const LISTED: usize = 50;

/// The default applies no baseline.
#[derive(Default)]
pub(crate) struct Masker {
    pub purpose: Purpose,
    /// `None` if there is no usable file.
    pub baseline: Option<Arc<Baseline>>,
    /// What each observed step found, where a write may need it.
    pub found: BTreeMap<usize, Arc<Found>>,
    /// Under `--discover`, the names that the root target's entries have in the file.
    aliases: BTreeMap<String, String>,
}

impl Masker {
    pub fn open(request: &Request, events: Events) -> Result<Self, Error> {
        let purpose = request.baseline;
        if matches!(purpose, Purpose::Amend { .. }) && request.is_outside(&request.config) {
            let cause =
                "a --config outside the repo cannot amend the repo's baseline; leave it out";
            return Err(Error::Usage(cause.to_owned()));
        }
        let replaces_file = purpose == Purpose::Capture && !merges(request);
        let baseline = match Stored::in_repo(&request.cwd) {
            Stored::Usable(baseline) => Some(Arc::new(baseline)),
            Stored::Absent if matches!(purpose, Purpose::Amend { .. }) => {
                return Err(Error::Usage(format!(
                    "there is no {FILE_NAME} to update; `checkride baseline` records one"
                )));
            }
            Stored::Absent => None,
            Stored::Unusable(_) if replaces_file => None,
            Stored::Unusable(cause) if purpose == Purpose::Gate => {
                let name = format!("nothing is grandfathered, as {FILE_NAME}");
                events(Event::Warning(&unusable(&name, &cause)));
                None
            }
            Stored::Unusable(cause) => return Err(Error::Usage(unusable(FILE_NAME, &cause))),
        };
        Ok(Self { purpose, baseline, ..Self::default() })
    }

    /// The root target that `--discover` found takes over the entries of the repo without targets.
    pub fn inherit(&mut self, project: &Project, files: &dyn Files, events: Events) {
        if !self.is_active() || !project.targets.iter().any(|target| target.discovered) {
            return;
        }
        let pack = checkride_packs::implicit_pack(files);
        let heir = project.targets.iter().position(|it| it.root.is_root() && it.pack == pack);
        let names = HashSet::<_>::from_iter(project.checks.iter().map(|check| &check.name));
        let inherits = |check: &&Check| {
            heir.is_some()
                && check.target == heir
                && !names.contains(&check.slot)
                && self.baseline.as_ref().is_none_or(|it| !it.checks.contains_key(&check.name))
        };
        let heirs = project.checks.iter().map(Arc::as_ref).filter(inherits);
        self.aliases = heirs.map(|check| (check.name.clone(), check.slot.clone())).collect();
        let entries = self.baseline.iter().flat_map(|baseline| &baseline.checks);
        let orphans = entries.filter(|(name, debt)| !names.contains(name) && !debt.keys.is_empty());
        let orphans: Vec<_> = orphans.map(|(name, _)| name.as_str()).collect();
        if heir.is_none() && !orphans.is_empty() {
            events(Event::Warning(&format!(
                "--discover found no {pack} target at the root, so it drops the baseline's keys for {}",
                orphans.join(", ")
            )));
        }
    }

    /// The report of a check that has a verdict. Output is parsed only if that could change it.
    pub fn report(
        &mut self,
        graph: &mut Graph,
        step: usize,
        mut entry: Entry,
        raw: RawFiles,
    ) -> CheckReport {
        self.found.remove(&step);
        let allowance = self.allowance(graph.plan.check(step), &entry);
        let needs_reading = !entry.ok || allowance.is_some();
        graph.set_outcome(step, &entry, raw.clone(), allowance);
        if !needs_reading {
            return CheckReport { entry, raw, ..CheckReport::default() };
        }
        let failures = graph.observation(step).map_or(&[][..], |seen| &seen.failures);
        let findings = failures.iter().map(|failure| failure.finding.clone()).collect();
        let tests =
            failures.iter().enumerate().filter(|(_, it)| !entry.ok && it.kind == Kind::Test);
        let test_texts = tests.map(|(at, failure)| (at, failure.detail.clone())).collect();
        let Some(verdict) = graph.verdict(step).cloned() else {
            return CheckReport { entry, raw, findings, test_texts, masking: None };
        };
        (entry.ok, entry.reason) = (verdict.ok, verdict.reason);
        if let Some(masking) = &verdict.masking {
            let at_least_one = |count| Some(count).filter(|count| *count > 0);
            entry.baselined = at_least_one(masking.baselined);
            entry.new_count = at_least_one(masking.new_count());
            entry.new = masking.new.iter().take(LISTED).map(|new| new.key.clone()).collect();
        }
        if self.purpose != Purpose::Capture {
            let debt = self.baseline.as_ref().and_then(|it| it.checks.get(self.name(&entry.name)));
            let ran = ToolCopy::of(&entry);
            entry.baseline_captured_with =
                debt.and_then(|it| it.drifted_from(ran.as_ref())).cloned();
        }
        self.found.extend(verdict.found.map(|found| (step, found)));
        CheckReport { entry, raw, findings, test_texts, masking: verdict.masking }
    }

    /// The steps whose keys differ from those at the commit `fork`, which `changes` are since.
    pub fn rekeyed_steps(
        &self,
        plan: &Plan,
        checkout: &Checkout,
        fork: &str,
        changes: &Changes,
    ) -> BTreeSet<usize> {
        if !changes.inside.iter().any(|change| change.path.as_bytes() == FILE_NAME.as_bytes()) {
            return BTreeSet::new();
        }
        let before = Stored::at(checkout, fork).and_then(|stored| stored.or_empty(FILE_NAME)).ok();
        let now = self.baseline.clone().unwrap_or_default();
        let differs = |check: &Check| {
            let name = self.name(&check.name);
            has_keys(check)
                && before.as_ref().is_none_or(|it| it.keys_of(name) != now.keys_of(name))
        };
        (0..plan.steps.len()).filter(|step| differs(plan.check(*step))).collect()
    }

    pub fn has_baseline_of(&self, other: &Self) -> bool {
        self.baseline == other.baseline
    }

    /// The name of a check's entry in the file.
    pub fn name<'a>(&'a self, check: &'a str) -> &'a str {
        self.aliases.get(check).map_or(check, String::as_str)
    }

    pub fn is_active(&self) -> bool {
        self.baseline.is_some() || self.purpose == Purpose::Capture
    }

    /// `None` where the baseline can neither change the verdict nor learn from it.
    fn allowance(&self, check: &Check, entry: &Entry) -> Option<Allowance> {
        // A reason is for a failure that findings do not account for.
        if !self.is_active() || !has_keys(check) || entry.reason.is_some() {
            return None;
        }
        if self.purpose == Purpose::Capture {
            return Some(Allowance::All);
        }
        let (baseline, name) = (self.baseline.as_ref()?, self.name(&check.name));
        let is_capped = keying_of(check)
            .zip(check.command())
            .is_some_and(|(keying, command)| (keying.passes_with_findings)(&command.argv));
        let matters = !entry.ok
            || is_capped
            || self.purpose != Purpose::Gate
            || !baseline.keys_of(name).is_empty();
        matters.then(|| Allowance::Entry(baseline.clone(), name.to_owned()))
    }

    /// Whether the check has an entry, or is about to. Its keys do not matter, so that an edit to
    /// them changes no command.
    fn caps(&self, check: &Check) -> bool {
        let has = |name| self.baseline.as_ref().is_some_and(|it| it.checks.contains_key(name));
        self.purpose == Purpose::Capture || has(&check.name) || has(&check.slot)
    }
}

/// Makes each command show the baseline all of its findings, and leaves out of a capture the checks
/// that it has no use for.
pub(crate) fn adapt(project: &mut Project, masker: &Masker) {
    if !masker.is_active() {
        return;
    }
    let wanted = (masker.purpose != Purpose::Gate).then(|| slots_to_capture(project));
    for check in project.checks.iter_mut().map(Arc::make_mut) {
        let (is_capped, keying) = (masker.caps(check), keying_of(check));
        let adapter = check.adapter.as_deref().unwrap_or_default();
        let is_useless = |wanted: &HashSet<_>| !is_keyed(adapter) && !wanted.contains(&check.slot);
        match &mut check.action {
            Action::Skip(_) => {}
            action if wanted.as_ref().is_some_and(is_useless) => {
                *action = Action::Skip(format!("baseline: {adapter}'s output adds no key"));
            }
            Action::Spawn(command) if is_capped => {
                let uncapping = keying.iter().flat_map(|it| it.uncapping_args(&command.argv));
                command.argv.extend(Vec::from_iter(uncapping.map(Into::into)));
                if !command.baseline_passes.is_empty() {
                    (command.files, command.one_by_one) = (command.baseline_passes.clone(), true);
                }
            }
            _ => {}
        }
    }
}

/// The slots without which a keyed check would see another tree than it does in a run: those that
/// it needs, and those that declare outputs.
fn slots_to_capture(project: &Project) -> HashSet<String> {
    let makers = project.checks.iter().filter(|check| check.tuning.outputs.is_some());
    let mut slots: HashSet<_> = makers.map(|check| check.slot.clone()).collect();
    loop {
        let running = project.checks.iter().filter(|it| has_keys(it) || slots.contains(&it.slot));
        let needs = running.flat_map(|check| check.tuning.needs.iter().flatten());
        let needed = needs.filter_map(|need| need.rsplit([':', '^']).next());
        let more: Vec<_> = needed.filter(|it| !slots.contains(*it)).map(str::to_owned).collect();
        if more.is_empty() {
            return slots;
        }
        slots.extend(more);
    }
}

pub(crate) fn has_keys(check: &Check) -> bool {
    check.adapter.as_deref().is_some_and(is_keyed)
}

fn keying_of(check: &Check) -> Option<&'static Keying> {
    Some(checkride_packs::keying(check.adapter.as_deref()?)?.0)
}

/// Whether a capture leaves the entries of the checks that it does not run.
pub(crate) fn merges(request: &Request) -> bool {
    request.narrowing_flag().is_some()
}
