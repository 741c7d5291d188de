//! `pnpm audit`, judged by its report.

use std::ffi::OsString;

use checkride_model::{Action, RawFiles, Verdict};

use crate::adapter::{Adapter, Run};
use crate::node::{Manager, Place, Refined};
use crate::resolve::Draft;
use crate::verdicts::{all_reports, first_line};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "pnpm-audit",
    slot: "security",
    description: "Dependency audit (pnpm audit)",
    run: Run::Command(
        "pnpm audit --audit-level=high --json --fetch-retries=1 --fetch-timeout=15000",
    ),
    output_file: Some("security.json"),
    verdict: Verdict::Own,
    network: true,
    litters: true,
    refine: Some(refine),
    judge: Some(judge),
    ..Adapter::PLAIN
};

const SEVERITIES: [&str; 5] = ["info", "low", "moderate", "high", "critical"];

fn refine(draft: &mut Draft<'_>) -> Refined {
    let manager = Place::at(draft.info, draft.root).manager;
    if draft.words[0] == "pnpm" && manager != Manager::Pnpm {
        return Err(Action::Skip(format!("'pnpm audit' is unavailable under {manager}")));
    }
    if !draft.words.iter().any(|word| word == "--json") {
        draft.words.push("--json".to_owned());
    }
    // Not every pnpm takes these as flags.
    let is_setting = |word: &mut String| word.starts_with("--fetch-") && word.contains('=');
    for flag in draft.words.extract_if(.., is_setting) {
        let (name, value) = flag["--".len()..].split_once('=').unwrap_or_default();
        let names = ["npm", "pnpm"].map(|tool| format!("{tool}_config_{}", name.replace('-', "_")));
        draft.command.env.extend(names.map(|name| (name.into(), value.into())));
    }
    draft.command.env.extend(manager.environment());
    Ok(())
}

/// With `--json`, pnpm's exit code need not follow `--audit-level`.
fn judge(exit_code: i32, argv: &[OsString], raw: &RawFiles) -> Result<bool, String> {
    let rank = |severity: &str| SEVERITIES.iter().position(|known| *known == severity);
    let words: Vec<_> =
        argv.iter().filter_map(|it| it.to_str()).flat_map(|it| it.split('=')).collect();
    let level = words.windows(2).rfind(|pair| pair[0] == "--audit-level");
    let level = level.and_then(|pair| rank(pair[1])).unwrap_or(1);
    let mut counted_any = false;
    let are_clean = all_reports("pnpm audit", "\"vulnerabilities\"", raw, |report| {
        let Some(totals) = report["metadata"]["vulnerabilities"].as_object() else {
            return Err(first_line(&report["error"]["message"], "pnpm audit reached no verdict"));
        };
        let counted = totals.iter().filter(|(_, count)| *count != 0);
        let counted: Vec<_> = counted.filter_map(|(name, _)| rank(name)).collect();
        counted_any |= !counted.is_empty();
        // The totals include advisories that the repo has chosen to ignore.
        let listed = report["advisories"].as_object().and_then(|advisories| {
            advisories.values().map(|it| rank(it["severity"].as_str()?)).collect::<Option<Vec<_>>>()
        });
        Ok(listed.unwrap_or(counted).iter().all(|severity| *severity < level))
    })?;
    // Only an advisory explains a failing exit code.
    Ok(are_clean && (exit_code == 0 || exit_code == 1 && counted_any))
}
