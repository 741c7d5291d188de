//! What each of the ts pack's tools needs to know of the repo before it runs.

use checkride_findings::baseline;
use checkride_model::{Action, OwnCache, RelPath, is_older_than};
use yaml_rust2::Yaml;

use super::configs::{Loads, config_text, mentions};
use super::{Manager, Place, tsc};
use crate::packs::ts;
use crate::resolve::Draft;

type Refined = Result<(), Action>;

/// A tool that walks its root would check the last run's reports.
const OUR_REPORTS: &str = "**/.check/**";

const COVERAGE_PROVIDERS: [&str; 3] =
    ["@vitest/coverage-v8", "@vitest/coverage-istanbul", "@vitest/coverage-c8"];

/// ESLint checks JSON only through one of these.
const JSON_PLUGINS: [&str; 3] = ["@eslint/json", "jsonc-eslint-parser", "eslint-plugin-json"];

/// A user's own command may run the same tools as our adapters, and clash or lie as they do.
pub(crate) fn command(draft: &mut Draft<'_>) -> Refined {
    if tsc::skips_by_mtime(draft.words) {
        draft.inputs.own_cache = Some(OwnCache::Force(vec!["--force"]));
    }
    tsc::keep_own_findings_apart(draft);
    let runs = |word: &str| draft.words.iter().any(|it| it.contains(word));
    if runs("vitest") && runs("--coverage") {
        lock_coverage(draft, config_text(draft, ts::VITEST_CONFIGS).as_deref());
    }
    Ok(())
}

/// An incremental build overlooks honest edits too: to a file outside `include`, to a package's
/// `type`, or a new file that wins an import. So ours is always forced, and our own cache skips it.
pub(crate) fn tsc(draft: &mut Draft<'_>) -> Refined {
    if draft.as_shipped {
        tsc::check_in_private(draft);
    } else {
        tsc::add_projects(draft);
        tsc::keep_own_findings_apart(draft);
    }
    if tsc::skips_by_mtime(draft.words) {
        draft.words.push("--force".to_owned());
    }
    Ok(())
}

pub(crate) fn prettier(draft: &mut Draft<'_>) -> Refined {
    // A config that is one string names a module.
    let doubts = |text: &str| {
        let is_table = |all: Vec<Yaml>| all.first().is_none_or(|it| it.as_str().is_none());
        text.contains("plugins") || !crate::yaml::load(text).is_some_and(is_table)
    };
    Loads { tool: "prettier", configs: ts::PRETTIER_CONFIGS, doubts }.settle(draft);
    if draft.as_shipped {
        draft.words.push(format!("!{OUR_REPORTS}"));
        // Each ratchet would undo prettier's layout.
        if draft.survey.cx.files.is_file(&draft.root.join(baseline::FILE_NAME)) {
            draft.words.push(format!("!{}", baseline::FILE_NAME));
        }
    }
    Ok(())
}

pub(crate) fn biome_format(draft: &mut Draft<'_>) -> Refined {
    let doubts = |text: &str| mentions(text, &["extends", "plugins"]);
    Loads { tool: "biome", configs: ts::BIOME_CONFIGS, doubts }.settle(draft);
    Ok(())
}

/// `--type-aware` fails without its helper, so it goes where no `package.json` lists that.
pub(crate) fn oxlint(draft: &mut Draft<'_>) -> Refined {
    let place = Place::at(draft.survey, draft.root);
    let is_known = place.package().is_some() && !place.upwards().any(Place::is_unreadable);
    if draft.as_shipped && is_known && place.declaring("oxlint-tsgolint").is_none() {
        draft.words.retain(|word| word != "--type-aware");
    }
    let doubts = |text: &str| mentions(text, &["jsPlugins", "extends"]);
    Loads { tool: "oxlint", configs: ts::OXLINT_CONFIGS, doubts }.settle(draft);
    Ok(())
}

pub(crate) fn eslint(draft: &mut Draft<'_>) -> Refined {
    let place = Place::at(draft.survey, draft.root);
    draft.inputs.checks_gate_files =
        place.is_plugged || JSON_PLUGINS.iter().any(|name| is_installed(draft, &place, name));
    if draft.as_shipped {
        draft.words.push(format!("--ignore-pattern={OUR_REPORTS}"));
        leave_out_nested_repos(draft, "--ignore-pattern");
    }
    Ok(())
}

pub(crate) fn vitest(draft: &mut Draft<'_>) -> Refined {
    let config = config_text(draft, ts::VITEST_CONFIGS);
    if draft.as_shipped && !may_measure_coverage(draft, config.as_deref()) {
        draft.words.retain(|word| word != "--coverage");
    } else {
        lock_coverage(draft, config.as_deref());
    }
    if draft.as_shipped {
        leave_out_nested_repos(draft, "--exclude");
        keep_vitest_from_writing(draft, config.as_deref().unwrap_or_default());
    }
    expect_bundled_configs(draft);
    Ok(())
}

/// No key holds them, and these tools would walk into them.
fn leave_out_nested_repos(draft: &mut Draft<'_>, flag: &str) {
    let repos = draft.survey.cx.files.nested_repos(draft.root);
    let inside =
        repos.iter().filter_map(|repo| repo.below(draft.root)).map(String::from_utf8_lossy);
    draft.words.extend(inside.map(|dir| format!("{flag}={}/**", globset::escape(&dir))));
}

fn keep_vitest_from_writing(draft: &mut Draft<'_>, config: &str) {
    let version = Place::at(draft.survey, draft.root).version(draft.survey, "vitest");
    // An older one takes any value as a wish to update them all.
    if version.is_some_and(|it| is_older_than(&it, [4, 1]) == Some(false)) {
        draft.words.push("--update=none".to_owned());
    }
    if !draft.words.iter().any(|word| word == "--coverage") {
        return;
    }
    // It empties that directory first.
    if !config.contains("reportsDirectory") && !is_ignored_dir(draft, "coverage") {
        draft.words.push("--coverage.reportsDirectory=.check/.coverage-report".to_owned());
    }
    if config.contains("autoUpdate") {
        draft.words.push("--coverage.thresholds.autoUpdate=false".to_owned());
    }
}

/// By default it writes a page to `reports`, and leaves its sandbox after an error.
pub(crate) fn stryker(draft: &mut Draft<'_>) -> Refined {
    let config = config_text(draft, ts::STRYKER_CONFIGS).unwrap_or_default();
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

fn is_ignored_dir(draft: &Draft<'_>, name: &str) -> bool {
    draft.survey.cx.files.is_ignored_dir(&draft.root.join(name))
}

/// Vite 5, which vitest ran on up to 3, loads each config from a brief copy beside it.
fn expect_bundled_configs(draft: &mut Draft<'_>) {
    let survey = draft.survey;
    let version = Place::at(survey, draft.root).version(survey, "vitest").unwrap_or_default();
    if !matches!(version.split('.').next(), Some("0" | "1" | "2" | "3")) {
        return;
    }
    let packages = survey.manifests_below(draft.root).iter().filter_map(RelPath::parent);
    let has_config =
        |dir: &RelPath| ts::VITEST_CONFIGS.iter().any(|it| survey.cx.files.is_file(&dir.join(it)));
    draft.inputs.litters.extend(packages.filter(has_config).chain([draft.root.clone()]));
}

pub(crate) fn jest(draft: &mut Draft<'_>) -> Refined {
    draft.inputs.configs.extend(ts::BROWSER_LISTS);
    Ok(())
}

pub(crate) fn audit(draft: &mut Draft<'_>) -> Refined {
    let manager = Place::at(draft.survey, draft.root).manager;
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

pub(crate) fn build(draft: &mut Draft<'_>) -> Refined {
    let place = Place::at(draft.survey, draft.root);
    if place.is_unreadable() {
        let file = draft.root.join("package.json");
        return Err(Action::Refuse(format!("{file} cannot be read as a JSON object")));
    }
    if draft.as_shipped && !place.has_script("build") {
        return Err(Action::Skip("no 'build' script in package.json".to_owned()));
    }
    Ok(())
}

pub(crate) fn publint(draft: &mut Draft<'_>) -> Refined {
    lock_tarball(draft);
    Ok(())
}

pub(crate) fn attw(draft: &mut Draft<'_>) -> Refined {
    lock_tarball(draft);
    let profile = draft.entry.profile.iter();
    draft.words.extend(profile.flat_map(|name| ["--profile".to_owned(), name.clone()]));
    Ok(())
}

pub(crate) fn pack(draft: &mut Draft<'_>) -> Refined {
    if !draft.as_shipped {
        return Ok(());
    }
    let manager = Place::at(draft.survey, draft.root).manager;
    match manager {
        Manager::Pnpm => {}
        Manager::Npm => replace_words(draft, "npm pack --dry-run --json --ignore-scripts"),
        _ => return Err(Action::Skip(format!("'pnpm pack' is unavailable under {manager}"))),
    }
    lock_tarball(draft);
    draft.command.env.extend(manager.environment());
    Ok(())
}

pub(crate) fn smoke(draft: &mut Draft<'_>) -> Refined {
    lock_tarball(draft);
    if draft.as_shipped && Place::at(draft.survey, draft.root).is_plugged {
        draft.words.insert(0, "yarn".to_owned());
        draft.command.env.extend(Manager::Berry.environment());
    }
    Ok(())
}

/// `--coverage` fails without a provider, so it goes where nothing shows a wish for one.
fn may_measure_coverage(draft: &Draft<'_>, config: Option<&str>) -> bool {
    let place = Place::at(draft.survey, draft.root);
    let has = |name: &&str| place.declaring(name).is_some() || is_installed(draft, &place, name);
    config.is_none_or(|text| text.contains("coverage"))
        || place.upwards().any(Place::is_unreadable)
        || COVERAGE_PROVIDERS.iter().any(has)
}

/// Whether a package is there for a tool to load, listed or not.
fn is_installed(draft: &Draft<'_>, place: &Place, package: &str) -> bool {
    let dirs = ["node_modules", "node_modules/.pnpm/node_modules"];
    let mut places = place.installs().flat_map(|at| dirs.map(|dir| at.dir.join(dir)));
    places.any(|dir| draft.survey.cx.files.is_dir(&dir.join(package)))
}

/// Of two runs that share a coverage directory, the second fails. One that was moved may be shared
/// with any other target.
fn lock_coverage(draft: &mut Draft<'_>, config: Option<&str>) {
    let mut texts = draft.words.iter().map(String::as_str).chain(config);
    let is_moved = texts.any(|text| text.contains("reportsDirectory"));
    let place = if is_moved { String::new() } else { draft.root.to_string() };
    draft.command.lock = Some(format!("coverage:{place}"));
}

/// attw leaves a tarball in the package while it runs, which the others would pack or count.
fn lock_tarball(draft: &mut Draft<'_>) {
    draft.command.lock = Some(format!("tarball:{}", draft.root));
}

fn replace_words(draft: &mut Draft<'_>, line: &str) {
    *draft.words = line.split(' ').map(str::to_owned).collect();
}
