//! Rules in `schemas` that are gone, or hold fewer files to their schema.

use std::collections::HashSet;

use checkride_model::{Files, SchemaRule};
use checkride_packs::schema_rule_files;

use super::{Remarks, listed};

pub(super) fn compare(
    old: &[SchemaRule],
    new: &[SchemaRule],
    files: &dyn Files,
    remarks: &mut Remarks,
) {
    let matched = |rule| schema_rule_files(files, rule).unwrap_or_default();
    for was in old {
        let alike = Vec::from_iter(
            new.iter().filter(|is| (&is.schema, is.format) == (&was.schema, was.format)),
        );
        if alike.iter().any(|is| keeps_globs(was, is)) {
            continue;
        }
        let (schema, globs) = (&was.schema, was.files.join(", "));
        let kept: HashSet<_> = alike.iter().flat_map(|is| matched(is)).collect();
        if alike.is_empty() {
            remarks.weakens("schema", format!("the rule that held {globs} to {schema} is gone, or has another schema or format"));
        } else if let Some(lost) = listed(matched(was).iter().filter(|it| !kept.contains(*it))) {
            remarks.weakens("schema", format!("narrowed: {schema} no longer applies to {lost}"));
        } else {
            remarks.review(
                "schema",
                format!("the globs for {schema} were {globs}, and still match those files"),
            );
        }
    }
}

fn keeps_globs(was: &SchemaRule, is: &SchemaRule) -> bool {
    was.files.iter().all(|glob| glob.starts_with('!') || is.files.contains(glob))
        && is.files.iter().all(|glob| !glob.starts_with('!') || was.files.contains(glob))
}
