//! vale's limits, behind which a grandfathered finding could hide.

use std::collections::HashMap;
use std::path::PathBuf;

use checkride_findings::baseline::{Call, Keying, Run, group_sizes};
use checkride_findings::{Context, Observation, pattern};

pub(super) const KEYING: Keying = Keying { cut_off, ..Keying::PLAIN };

/// A rule's `limit` is how often it may report in one file.
fn cut_off(run: &Run<'_>, call: &Call, seen: &Observation) -> Option<String> {
    let styles = vale_styles(&run.context_of(call));
    let mut most = HashMap::<_, usize>::new();
    for ((_, rule), count) in group_sizes(seen, |it| (&it.file, &it.rule)) {
        most.entry(rule).and_modify(|it| *it = count.max(*it)).or_insert(count);
    }
    let gating = seen.failures.iter().filter(|it| it.finding.gates);
    let mut rules = gating.filter_map(|it| most.remove_entry(&it.finding.rule));
    rules.find_map(|(rule, count)| {
        let mut names = rule.split('.');
        let (style, name) = (names.next().filter(|it| *it != "Vale")?, names.next()?);
        let read = |dir: &PathBuf| std::fs::read_to_string(dir.join(style).join(format!("{name}.yml"))).ok();
        let Some(text) = styles.iter().find_map(read) else {
            return Some(format!("{rule} may have a limit, and is not under the StylesPath of .vale.ini. Put it there"));
        };
        let limit = pattern!(r#"(?m)^\W*limit["']?\s*:\s*([0-9]+)"#).captures(&text)?[1].parse().ok()?;
        (1..=count).contains(&limit).then(|| format!("{rule} reports only {limit} finding(s) in a file. Remove its limit"))
    })
}

fn vale_styles(cx: &Context<'_>) -> Vec<PathBuf> {
    let start = cx.dir();
    let names = [".vale.ini", "_vale.ini", "vale.ini", ".vale", "_vale"];
    let configs = start.ancestors().flat_map(|dir| names.map(|name| dir.join(name)));
    let styles = |config: PathBuf| {
        let text = std::fs::read_to_string(&config).ok()?;
        let found =
            pattern!(r#"(?m)^\W*?StylesPath\s*[=:]\s*["']?([^"'#;\r\n]+)"#).captures_iter(&text);
        Some(Vec::from_iter(found.map(|it| config.with_file_name(it[1].trim()))))
    };
    cx.flag_value("--config")
        .map(|it| start.join(it))
        .into_iter()
        .chain(configs)
        .find_map(styles)
        .unwrap_or_default()
}
