//! Stryker, for mutation testing.

use checkride_model::CachePlace::{Anywhere, Beside};

use crate::adapter::{Adapter, Nested, Run, Signal};
use crate::footprint::{Footprint, cache};
use crate::node::{BROWSER_LISTS, GLOBAL_MODULES, Refined, SOURCES, config_text, is_ignored_dir};
use crate::resolve::Draft;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "stryker",
    slot: "mutation",
    description: "Mutation testing (stryker)",
    detect: &[Signal::Files(STRYKER_CONFIGS)],
    run: Run::Tool("stryker run"),
    timeout: Some(0.0),
    litters: true,
    walks: &[SOURCES],
    configs: BROWSER_LISTS,
    home: GLOBAL_MODULES,
    refine: Some(refine),
    nested_repos: Nested::Entered,
    footprint: FOOTPRINT,
    ..Adapter::PLAIN
};

const FOOTPRINT: Footprint = Footprint {
    in_repo: &[
        cache(".stryker-tmp", Anywhere),
        cache("reports", Beside("stryker.config.json")),
        cache("reports", Beside("stryker.config.mjs")),
        cache("reports", Beside("stryker.conf.js")),
        cache("reports", Beside("stryker.conf.json")),
    ],
    ..Footprint::NONE
};

#[rustfmt::skip]
const STRYKER_CONFIGS: &[&str] = &[
    "stryker.conf.json", "stryker.conf.js", "stryker.conf.mjs", "stryker.conf.cjs",
    "stryker.config.json", "stryker.config.js", "stryker.config.mjs", "stryker.config.cjs",
    ".stryker.conf.json", ".stryker.conf.js", ".stryker.conf.mjs", ".stryker.conf.cjs",
    ".stryker.config.json", ".stryker.config.js", ".stryker.config.mjs", ".stryker.config.cjs",
];

/// By default it writes a page to `reports`, and leaves its sandbox after an error.
fn refine(draft: &mut Draft<'_>) -> Refined {
    let config = config_text(draft, STRYKER_CONFIGS).unwrap_or_default();
    for (dir, setting, flag) in [
        ("reports", "reporters", "--reporters=clear-text"),
        (".stryker-tmp", "tempDirName", "--tempDirName=.check/.stryker"),
    ] {
        if draft.as_shipped && !config.contains(setting) && !is_ignored_dir(draft, dir) {
            draft.words.push(flag.to_owned());
        }
    }
    Ok(())
}
