//! The limits at which a tool stops reporting, behind which a grandfathered finding could hide.

use std::collections::HashMap;
use std::path::PathBuf;

use checkride_model::{Finding, is_older_than};

use super::scripts::Call;
use super::uncapping::GOLANGCI_CAPS;
use super::{Run, cspell};
use crate::output::pattern;
use crate::{Context, Observation, is_build_flag};

impl Run<'_> {
    /// Why one run of the tool, which ended well, may still have left findings out.
    pub(super) fn cut_off(&self, call: &Call, seen: &Observation) -> Option<String> {
        let cx = &Context { argv: &call.argv, ..*self.cx };
        let at_most = |flag: &str| {
            let limit: usize = cx.flag_value(flag)?.parse().ok()?;
            (seen.failures.len() >= limit)
                .then(|| format!("its report is capped. Leave out {flag}"))
        };
        match self.adapter {
            "ast-grep" => at_most("--max-results"),
            "cspell" => cspell::cut_off(cx, seen),
            "fallow" if call.argv.iter().all(|word| word != "dead-code") => at_most("--top"),
            "golangci-lint" => golangci(cx, seen),
            "tsc" => self.tsc(cx, call.is_elsewhere),
            "vale" => vale(cx, seen),
            _ => None,
        }
    }

    fn tsc(&self, cx: &Context<'_>, is_elsewhere: bool) -> Option<String> {
        if cx.has_flag("--stopBuildOnErrors") {
            return Some(
                "it skips each project that depends on an error. Leave out --stopBuildOnErrors"
                    .to_owned(),
            );
        }
        let cause = "before 5.6, a build skips each project that depends on an error";
        let cause = match self.tool_version.and_then(|it| is_older_than(it, [5, 6])) {
            Some(false) => return None,
            Some(true) => cause.to_owned(),
            None => format!(
                "{cause}, and this copy's version is unknown. Run the installed one, with \
                 \"use\": \"tsc\""
            ),
        };
        let has_references = |project: &str| {
            let named = cx.dir().join(project);
            let config = if named.is_dir() { named.join("tsconfig.json") } else { named };
            is_elsewhere
                || std::fs::read_to_string(config).map_or(true, |it| it.contains("\"references\""))
        };
        let words = Vec::from_iter(cx.argv.iter().map(|word| word.to_string_lossy()));
        let flag = words.iter().position(|word| is_build_flag(word))?;
        let is_project = |word: &&str| !word.starts_with('-') && !matches!(*word, "true" | "false");
        let projects = Vec::from_iter(words[flag..].iter().map(|it| &**it).filter(is_project));
        (projects.is_empty() && has_references(".") || projects.into_iter().any(has_references))
            .then_some(cause)
    }
}

/// Its config can set each cap to anything, and only a flag overrides that.
fn golangci(cx: &Context<'_>, seen: &Observation) -> Option<String> {
    let groups: [fn(&Finding) -> &str; 3] = [|it| &it.rule, |it| &it.message, |_| ""];
    let may_bite = |(lifted, group): &(&str, fn(&Finding) -> &str)| {
        let (flag, off) = lifted.split_once('=').unwrap_or_default();
        let is_reached = |limit| sizes(seen, group).values().any(|size| *size >= limit);
        cx.flag_value(flag)
            .is_none_or(|value| value != off && value.parse().ok().is_none_or(is_reached))
    };
    let flags =
        Vec::from_iter(GOLANGCI_CAPS.into_iter().zip(groups).filter(may_bite).map(|it| it.0));
    (!flags.is_empty()).then(|| format!("its report may be capped. Pass {}", flags.join(" ")))
}

/// A rule's `limit` is how often it may report in one file.
fn vale(cx: &Context<'_>, seen: &Observation) -> Option<String> {
    let styles = vale_styles(cx);
    let mut most = HashMap::<_, usize>::new();
    for ((_, rule), count) in sizes(seen, |it| (&it.file, &it.rule)) {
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

/// How many findings each group has.
fn sizes<'a, G: Eq + std::hash::Hash>(
    seen: &'a Observation,
    group: impl Fn(&'a Finding) -> G,
) -> HashMap<G, usize> {
    let mut sizes = HashMap::new();
    seen.failures.iter().for_each(|it| *sizes.entry(group(&it.finding)).or_default() += 1);
    sizes
}
