//! Decides what it means that a known failure is not in a run's output.

use std::collections::HashMap;
use std::path::Path;

use super::identity::anchor;
use super::outline::Sources;
use super::{Change, Known};
use crate::observation::Status;
use crate::pattern;
use crate::{Coverage, Extent, Failure, Kind, Stage};

pub(super) struct Absences<'a> {
    coverage: &'a Coverage,
    /// By unit and stage: the run in which the newest of the present errors began.
    in_unit: HashMap<(&'a str, Stage), u64>,
    /// Likewise by file, enclosing item and stage.
    in_item: HashMap<(&'a str, u64, Stage), u64>,
    /// Likewise for unresolved imports, by unit and by the file that they silence, if only one.
    imports: HashMap<(&'a str, Option<&'a str>), u64>,
}

impl<'a> Absences<'a> {
    pub fn new(present: &'a [Known], coverage: &'a Coverage) -> Self {
        let mut absences = Self {
            coverage,
            in_unit: HashMap::new(),
            in_item: HashMap::new(),
            imports: HashMap::new(),
        };
        for Known { failure, marks, since, .. } in present.iter().filter(|k| k.failure.is_error) {
            if let Kind::Diagnostic { stage, .. } = failure.kind {
                let unit = absences.in_unit.entry((&failure.unit, stage)).or_default();
                *unit = (*since).max(*unit);
                let item = (failure.finding.file.as_str(), marks.site.item, stage);
                let item = absences.in_item.entry(item).or_default();
                *item = (*since).max(*item);
            }
            if is_unresolved_import(failure) {
                // A glob could have supplied any name, which other modules may import in turn.
                let file = (!failure.detail.contains("::*")).then_some(&*failure.finding.file);
                let import = absences.imports.entry((&failure.unit, file)).or_default();
                *import = (*since).max(*import);
            }
        }
        absences
    }

    pub fn judge(&self, old: &Known, sources: &mut Sources<'_>) -> Change {
        let file_is_gone =
            old.marks.content.is_some() && sources.outline(anchor(&old.failure)).missing;
        match &old.failure.kind {
            Kind::Diagnostic { stage, .. } if self.is_hidden(old, *stage, sources) => {
                Change::NotChecked
            }
            _ if file_is_gone => Change::Removed,
            Kind::Diagnostic { .. } if self.was_left_out(old, sources) => Change::NotChecked,
            Kind::Diagnostic { builds, .. } => self.judge_diagnostic(&old.failure.unit, builds),
            Kind::Test => self.judge_test(old),
        }
    }

    /// Whether a present error may keep the tool from reporting `old`.
    ///
    /// An error that was reported beside it does not, so only those that began later count.
    fn is_hidden(&self, old: &Known, stage: Stage, sources: &mut Sources<'_>) -> bool {
        let (unit, file) = (old.failure.unit.as_str(), old.failure.finding.file.as_str());
        let site = old.marks.site;
        let began_later = |since: Option<&u64>| since.is_some_and(|since| *since > old.last_seen);
        let silences = |file| began_later(self.imports.get(&(unit, file)));
        if stage > Stage::Syntax && (silences(None) || silences(Some(file))) {
            return true;
        }
        let untouched = is_untouched(old, sources);
        [Stage::Syntax, Stage::Names, Stage::Types, Stage::Borrows, Stage::Late].into_iter().any(
            |error| {
                let reaches = error == Stage::Syntax
                    || (stage >= Stage::Late && error < stage)
                    || (untouched && error <= stage);
                (reaches && began_later(self.in_unit.get(&(unit, error))))
                    || (error < stage && began_later(self.in_item.get(&(file, site.item, error))))
            },
        )
    }

    /// Whether the file still exists but the tool may not have read it.
    fn was_left_out(&self, old: &Known, sources: &mut Sources<'_>) -> bool {
        let file = &old.failure.finding.file;
        // A tool that takes files one by one would repeat itself on the same content.
        let unnamed = old.failure.unit == *file && !self.coverage.units.contains_key(file);
        let unchanged = old.marks.content.is_some() && old.marks.content == sources.content(file);
        let still_out = unnamed && old.change == Change::NotChecked && is_untouched(old, sources);
        let maybe_unread = unnamed || self.is_only_imported(file) || is_stray_module(old);
        (unchanged && maybe_unread)
            || still_out
            || sources.module_depth(file) < old.marks.module_depth
    }

    /// Whether the tool reads the file only while another one imports it.
    fn is_only_imported(&self, file: &str) -> bool {
        let holds = |root: &String| {
            root == "." || Path::new(file).starts_with(root.trim_start_matches("./"))
        };
        self.coverage.roots.as_ref().is_some_and(|roots| !roots.iter().any(holds))
    }

    fn judge_diagnostic(&self, unit: &String, builds: &[String]) -> Change {
        let builds = if builds.is_empty() { std::slice::from_ref(unit) } else { builds };
        let any = |extent| builds.iter().any(|build| self.coverage.extent(build) == extent);
        match (any(Extent::Part), any(Extent::Whole)) {
            (true, _) => Change::NotChecked,
            (false, true) => Change::Fixed,
            (false, false) => Change::Removed,
        }
    }

    fn judge_test(&self, old: &Known) -> Change {
        let tally = self.coverage.tally(&old.failure);
        if tally.contains(&Status::Skipped) {
            return Change::Skipped;
        }
        if tally.contains(&Status::NotRun) {
            return Change::NotChecked;
        }
        if tally.len() >= old.marks.namesakes.max(1) {
            // If all of that name still fail, it went on under another reason.
            return if tally.contains(&Status::Passed) { Change::Fixed } else { Change::Past };
        }
        match self.coverage.units.get(&old.failure.unit) {
            Some(Extent::Whole) => Change::Removed,
            None if self.coverage.rest == Extent::Gone => Change::Removed,
            _ => Change::NotChecked,
        }
    }
}

/// Whether its line is still in the same item, as far as is known.
fn is_untouched(old: &Known, sources: &mut Sources<'_>) -> bool {
    let site = old.marks.site;
    site.text == 0
        || sources.outline(&old.failure.finding.file).lines.contains(&(site.item, site.text))
}

/// After one of these, rustc keeps quiet about names and types that the import might explain.
fn is_unresolved_import(failure: &Failure) -> bool {
    match failure.finding.rule.as_str() {
        "E0432" => true,
        "E0433" => pattern!(r"(?m)^ *\d+ \| +(pub\S* )?use ").is_match(&failure.detail),
        _ => false,
    }
}

/// A Rust file that is no crate's root and has no plain `mod` line, such as one behind `#[path]`.
fn is_stray_module(old: &Known) -> bool {
    let file = &old.failure.finding.file;
    let root = pattern!(r"(^|/)(lib|main|build|(bin|tests|examples|benches)/[^/]+)\.rs$");
    file.ends_with(".rs") && old.marks.module_depth == 0 && !root.is_match(file)
}
