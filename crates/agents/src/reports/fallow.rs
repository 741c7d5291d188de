//! fallow's reports of dead code, duplication and complexity.

use checkride_report::{code, prose, short};
use serde_json::Value;

use super::bullets;
use super::qa::Reading;
use crate::text::listed;

const MAX_ITEMS: usize = 8;
const SAMPLES: usize = 3;

pub(super) fn dead(bytes: &[u8]) -> Option<Reading> {
    let report = of_kind(bytes, "dead-code")?;
    let total = report["summary"]["total_issues"].as_u64().or(report["total_issues"].as_u64())?;
    let mut buckets = largest(&report["summary"]);
    buckets.retain(|(kind, _)| *kind != "total_issues");
    let line = |(kind, count): &(&str, f64)| {
        let samples: Vec<_> = items(&report[*kind], SAMPLES).filter_map(place).collect();
        let samples =
            if samples.is_empty() { String::new() } else { format!(" ({})", samples.join(", ")) };
        format!("{}: {count}{samples}", prose(kind))
    };
    let details = bullets(buckets.iter().take(MAX_ITEMS).map(line));
    Some(Reading { headline: format!("{total} issue(s)"), details })
}

pub(super) fn dupes(bytes: &[u8]) -> Option<Reading> {
    let report = of_kind(bytes, "dupes")?;
    let percent = report["stats"]["duplication_percentage"].as_f64()?;
    let lines = |family: &Value| family["total_duplicated_lines"].as_u64().unwrap_or(0);
    let mut families: Vec<_> = items(&report["clone_families"], usize::MAX).collect();
    families.sort_by_key(|family| std::cmp::Reverse(lines(family)));
    let line = |family: &&Value| {
        let files = items(&family["files"], usize::MAX).filter_map(Value::as_str);
        format!("{} lines in {}", lines(family), listed(files.map(|it| code(&short(it))).collect()))
    };
    Some(Reading {
        headline: format!("{percent:.1}% duplicated; clone families: {}", families.len()),
        details: bullets(families.iter().take(MAX_ITEMS).map(line)),
    })
}

pub(super) fn health(bytes: &[u8]) -> Option<Reading> {
    let report = of_kind(bytes, "health")?;
    let mut functions: Vec<_> = report["findings"].as_array()?.iter().collect();
    functions.sort_by_key(|it| std::cmp::Reverse(it["cognitive"].as_u64()));
    let rating = &report["health_score"];
    let score = rating["score"].as_f64().zip(rating["grade"].as_str());
    let score = score.map(|(score, grade)| format!("score {score} ({}), ", prose(grade)));
    let number = |item: &Value, key| item[key].as_f64().map_or("?".to_owned(), |it| it.to_string());
    let function = |it: &&Value| {
        let [cognitive, cyclomatic] = ["cognitive", "cyclomatic"].map(|key| number(it, key));
        Some(format!("{}: cognitive {cognitive}, cyclomatic {cyclomatic}", place(it)?))
    };
    let penalties = largest(&rating["penalties"]).into_iter();
    let penalties = penalties.map(|(name, points)| format!("{} {points}", prose(name)));
    let hotspots = items(&report["hotspots"], MAX_ITEMS);
    let hotspots =
        hotspots.filter_map(|it| Some(format!("{} {}", place(it)?, number(it, "score"))));
    let lists: [(_, Vec<_>); 2] =
        [("Penalties", penalties.collect()), ("Hotspots", hotspots.collect())];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let lists = lists.map(|(title, list)| format!("{title}: {}", listed(list)));
    Some(Reading {
        headline: format!(
            "{}{} function(s) over a threshold",
            score.unwrap_or_default(),
            functions.len()
        ),
        details: bullets(functions.iter().take(MAX_ITEMS).filter_map(function).chain(lists)),
    })
}

fn of_kind(bytes: &[u8], kind: &str) -> Option<Value> {
    serde_json::from_slice::<Value>(bytes).ok().filter(|report| report["kind"] == kind)
}

fn items(list: &Value, limit: usize) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten().take(limit)
}

/// An object's numbers above zero, largest first.
fn largest(object: &Value) -> Vec<(&str, f64)> {
    let numbers = object.as_object().into_iter().flatten();
    let mut numbers: Vec<_> =
        numbers.filter_map(|(key, it)| Some((&**key, it.as_f64()?))).collect();
    numbers.retain(|(_, number)| *number > 0.0);
    numbers.sort_by(|a, b| b.1.total_cmp(&a.1));
    numbers
}

fn place(item: &Value) -> Option<String> {
    let mut place = item["path"].as_str().or(item["files"][0].as_str())?.to_owned();
    place.extend(item["line"].as_u64().map(|line| format!(":{line}")));
    let mut names = ["name", "export_name", "package_name", "specifier"].into_iter();
    place.extend(names.find_map(|key| item[key].as_str()).map(|name| format!(" {name}")));
    Some(code(&short(&place)))
}
