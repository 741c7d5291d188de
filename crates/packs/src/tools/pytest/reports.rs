//! Sends the reports that pytest's config asks for to `.check`, unless git ignores their place.

use toml::Value;

use crate::python;
use crate::resolve::Draft;

/// Each config with its section, in the order that pytest looks for them.
const SECTIONS: [(&str, &str); 8] = [
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool.pytest.ini_options"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
];

/// pytest-cov's kinds of report, each with its default place.
const COVERAGE_REPORTS: [(&str, &str); 5] = [
    ("xml", "coverage.xml"),
    ("json", "coverage.json"),
    ("lcov", "coverage.lcov"),
    ("markdown", "coverage.md"),
    ("html", "htmlcov"),
];

/// A later flag wins over the same one in `addopts`.
pub(super) fn redirect(draft: &mut Draft<'_>) {
    let (cx, root) = (draft.info.cx, draft.root);
    let given = draft.repo_args.unwrap_or_default();
    let has_own_config = given.iter().any(|it| it.starts_with("-c") || it.starts_with("--config"));
    let options = addopts(draft).filter(|_| !has_own_config).unwrap_or_default();
    let is_shown = |path: &str| {
        root.resolve(path)
            .is_some_and(|it| !cx.files.is_ignored(&it) && !cx.files.is_ignored_dir(&it))
    };
    let measures = |words: &[String]| words.iter().any(|it| it.starts_with("--cov"));
    if measures(given) || measures(&options) && is_shown(".coverage") {
        draft.set_env("COVERAGE_FILE", cx.absolute(&root.join(".check/.coverage")));
    }
    for (at, word) in options.iter().enumerate() {
        let next = options.get(at + 1).map_or("", String::as_str);
        let (flag, value) = word.split_once('=').unwrap_or((word, next));
        let (start, place) = match flag {
            "--junitxml" | "--junit-xml" | "--log-file" | "--html" => (format!("{flag}="), value),
            "--cov-report" => {
                let (kind, place) = value.split_once(':').unwrap_or((value, ""));
                let Some(known) = COVERAGE_REPORTS.iter().find(|it| it.0 == kind) else { continue };
                (format!("{flag}={kind}:"), if place.is_empty() { known.1 } else { place })
            }
            _ => continue,
        };
        if !place.is_empty() && is_shown(place) {
            draft.words.push(format!("{start}.check/.pytest/{}", place.replace('/', "-")));
        }
    }
}

pub(super) fn addopts(draft: &Draft<'_>) -> Option<Vec<String>> {
    let cx = draft.info.cx;
    let present = SECTIONS.iter().filter(|it| cx.files.is_file(&draft.root.join(it.0)));
    let mut settings = present.filter_map(|(name, section)| {
        let file = cx.absolute(&draft.root.join(name));
        if name.ends_with(".toml") {
            let (all, mut keys) = (draft.info.toml(&file)?, section.split('.'));
            let top = all.get(keys.next()?)?;
            return Some(keys.try_fold(top, |it, key| it.get(key))?.get("addopts").cloned());
        }
        let all = python::ini_section(&cx.text(&file).ok()?, section)?;
        Some(all.into_iter().find(|it| it.0 == "addopts").map(|it| Value::String(it.1)))
    });
    match settings.next()?? {
        Value::Array(all) => all.iter().map(|it| it.as_str().map(str::to_owned)).collect(),
        line => shlex::split(line.as_str()?),
    }
}
