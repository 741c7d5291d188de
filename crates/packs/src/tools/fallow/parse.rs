//! `fallow dead-code`, `dupes` and `health` with `--format json`.
//!
//! A finding's message is what tells it from the others of its kind, as a baseline keys it:
//! `dead-code:<rule>:<message>`, `dupes:<message>` and `health:<file>:<message>`.

use checkride_findings::{Context, Failure, Observation, Output, pattern};
use checkride_model::Finding;
use serde_json::Value;

/// The lists in a dead-code report that hold no issues.
const ASIDES: [&str; 6] = [
    "next_steps",
    "workspace_diagnostics",
    "package_baselines",
    "prop_drilling_chains",
    "thin_wrappers",
    "duplicate_prop_shapes",
];

const OWNERS: &[&str] = &["parent_name", "component_name", "catalog_name"];

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "export_name", "name", "type_name", "member", "member_name", "prop_name", "emit_name",
    "input_name", "output_name", "event_name", "entry_name", "action_name", "key_name",
    "package_name", "dependency", "specifier", "binary_name",
];

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Value = output.json()?;
    let list = |key: &str| report[key].as_array().map(|all| all.iter());
    let (findings, count): (Vec<Failure>, _) = match report["kind"].as_str()? {
        "dupes" => (list("clone_groups")?.map(|it| duplicate(it, cx)).collect(), None),
        "health" => (list("findings")?.map(|it| complex(it, cx)).collect(), None),
        "dead-code" => {
            let kinds = report.as_object()?.keys().filter(|key| !ASIDES.contains(&key.as_str()));
            let issues =
                kinds.filter_map(|kind| Some(list(kind)?.map(|it| dead(kind, it, cx).into())));
            let count = report["summary"]["total_issues"].as_u64();
            (issues.flatten().collect(), Some(count.or(report["total_issues"].as_u64())?))
        }
        _ => return None,
    };
    let complete = count.is_none_or(|count| count == findings.len() as u64)
        && findings.iter().all(|it| !it.finding.message.is_empty());
    Some(Observation::of(findings, complete))
}

fn dead(kind: &str, item: &Value, cx: &Context<'_>) -> Finding {
    let path = |keys: &[&str]| text(item, keys).map(|path| cx.file(path));
    let file = path(&["path", "file"]);
    let symbol: Vec<_> = [text(item, OWNERS), text(item, NAMES)].into_iter().flatten().collect();
    let lists = ["cycle", "files", "chain", "package_roots"];
    let members = lists.iter().find_map(|key| item[key].as_array().filter(|it| !it.is_empty()));
    let members =
        members.into_iter().flatten().filter_map(|it| it.as_str().or(it["path"].as_str()));
    let mut members: Vec<_> = members.map(|path| cx.file(path.trim())).collect();
    let first = members.first().cloned();
    members.sort_unstable();
    let message = match (path(&["from_path"]).zip(path(&["to_path"])), &file) {
        (Some((from, to)), _) => format!("{from}:{to}"),
        (_, Some(file)) if !symbol.is_empty() => format!("{file}:{}", symbol.join(".")),
        (_, None) if !symbol.is_empty() => symbol.join("."),
        (_, Some(file)) => format!("{file}{}", position(item)),
        (_, None) => members.join("->"),
    };
    let listed = || {
        let lists = ["imported_from", "locations", "used_in"].iter();
        lists.filter_map(|key| text(&item[key][0], &["path"])).next().map(|path| cx.file(path))
    };
    let file = file.or(path(&["from_path"])).or(first).or_else(listed).unwrap_or_default();
    Finding { file, ..finding(kind, message, item, ["line", "col"]) }
}

fn duplicate(group: &Value, cx: &Context<'_>) -> Failure {
    let (first, fingerprint) = (&group["instances"][0], text(group, &["fingerprint"]));
    let message = fingerprint.unwrap_or_default().to_owned();
    let finding = Finding {
        file: cx.file(text(first, &["file"]).unwrap_or_default()),
        ..finding("code-duplication", message, first, ["start_line", "start_col"])
    };
    let copies = group["instances"].as_array().map(|all| all.len() as i64);
    Failure { sizes: Vec::from_iter(copies), ..finding.into() }
}

/// A function with no name of its own is told apart by its position.
fn complex(item: &Value, cx: &Context<'_>) -> Failure {
    let file = cx.file(text(item, &["path"]).unwrap_or_default());
    let name = text(item, &["name"]).unwrap_or_default();
    let is_named = pattern!(r"^[A-Za-z_$][A-Za-z0-9_$.]*$").is_match(name)
        || name == "<component>"
        || name == "<template>" && !pattern!(r"\.[cm]?[jt]sx?$").is_match(&file);
    let message = if is_named { name.to_owned() } else { format!("{name}{}", position(item)) };
    let sizes: &[_] = if name == "<file>" { &["line_count"] } else { &["cyclomatic", "cognitive"] };
    Failure {
        sizes: sizes.iter().map_while(|key| item[key].as_i64()).collect(),
        ..Finding { file, ..finding("complexity", message, item, ["line", "col"]) }.into()
    }
}

/// Its columns count from 0.
fn finding(rule: &str, message: String, item: &Value, [line, column]: [&str; 2]) -> Finding {
    let number = |key: &str| u32::try_from(item[key].as_u64()?).ok();
    Finding {
        line: number(line),
        column: number(column).and_then(|column| column.checked_add(1)),
        rule: rule.to_owned(),
        message,
        severity: text(item, &["effective_severity", "severity"]).map(str::to_owned),
        gates: true,
        ..Finding::default()
    }
}

fn position(item: &Value) -> String {
    ["line", "col"].iter().map_while(|key| item[key].as_u64()).map(|it| format!(":{it}")).collect()
}

/// The first of the fields that is set.
fn text<'a>(item: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().filter_map(|key| item[key].as_str()).map(str::trim).find(|text| !text.is_empty())
}
