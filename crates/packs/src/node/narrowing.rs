//! Whether a test runner's own narrowing can be trusted. It follows only what tests import.

use std::path::Path;

use checkride_model::RelPath;
use rustc_hash::FxHashSet;

use super::mentions;
use crate::packs::ts;
use crate::resolve::Draft;
use crate::survey::Survey;

/// Signs that settings name files which no test imports: setup, transforms, helpers, more configs.
const UNFOLLOWED: &[&str] = &[
    "setup",
    "Setup",
    "\"./",
    "'./",
    "`./",
    "\"../",
    "'../",
    "`../",
    "root",
    "projects",
    "workspace",
    "runner",
    "snapshotEnvironment",
    "babel-jest",
];

/// Signs that a verdict rests on more than the tests that ran: coverage, or types, whose imports
/// neither runner follows.
const BEYOND_TESTS: &[&str] = &["threshold", "Threshold", "typecheck", "ts-jest"];

/// Signs that settings work out a path, which could be that of any such file.
const COMPUTED: &[&str] =
    &["__dirname", "__filename", "import.meta", "cwd", "PWD", "resolve(", "join(", "${"];

/// The words that load a package.
const LOADERS: [&str; 4] = ["import", "from", "require", "preset"];

/// The packages and scopes whose settings and plugins name none of the repo's modules.
const PLAIN_PACKAGES: [&str; 5] = ["@jest", "@vitejs", "jest", "vite", "vitest"];

/// In an argument, signs of the same, or of settings that lie elsewhere.
const ARGUMENTS: &[&str] =
    &["setup", "Setup", "./", "config", "root", "preset", "projects", "workspace"];

/// Up to vitest 3, these list more configs.
const VITEST_WORKSPACES: [&str; 2] = ["vitest.workspace", "vitest.projects"];
const WORKSPACE_ENDINGS: [&str; 7] = ["ts", "mts", "cts", "js", "mjs", "cjs", "json"];

pub(super) const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The text of a runner's settings, unless that cannot be read or gives cause for doubt.
pub(super) type Settings = Option<String>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Runner {
    Jest,
    Vitest,
}

impl Runner {
    /// Has the check run whole under `--changed`, if its settings give cause.
    pub fn limit_narrowing(self, draft: &mut Draft<'_>) {
        let name = if self == Self::Jest { "jest" } else { "vitest" };
        let is_doubtful = |word: &String| {
            ["-c", "-r"].iter().any(|flag| word.starts_with(flag))
                || mentions(word, ARGUMENTS)
                || mentions(word, BEYOND_TESTS)
                || names_a_module(word)
                || word.split('=').any(|it| finds_a_module(draft.survey, draft.root, it))
        };
        // A script can give the runner anything.
        let starts_it = matches!(&draft.words[..], [_, verb, tool, ..] if verb == "exec" && tool == name)
            || draft.words[0] == name;
        let are_plain = draft.as_shipped || starts_it && !draft.words.iter().any(is_doubtful);
        let is_trusted = || {
            let (survey, root) = (draft.survey, draft.root);
            let settings = self.settings_from(survey, &survey.cx.absolute(root));
            settings
                .is_some_and(|text| !text.split(QUOTES).any(|it| finds_a_module(survey, root, it)))
        };
        if draft.command.narrows.is_some() && !(are_plain && is_trusted()) {
            draft.command.changed_args.clear();
        }
    }

    /// Jest, and vitest up to 4, take the nearest settings at or above `dir`.
    fn settings_from(self, survey: &Survey<'_>, dir: &Path) -> Settings {
        survey.node.test_settings.get(&(self, dir.to_owned()), || {
            let own = self.settings_in(survey, dir);
            match dir.parent().filter(|_| own.is_empty()) {
                Some(above) => self.settings_from(survey, above),
                None => {
                    own.into_iter().map(|it| it.filter(|it| !is_doubtful(survey, it))).collect()
                }
            }
        })
    }

    /// One for each file in `dir` that ends the runner's search.
    fn settings_in(self, survey: &Survey<'_>, dir: &Path) -> Vec<Settings> {
        let cx = &survey.cx;
        let may_hold = cx.relative(dir).map(|dir| cx.files.may_hold(&dir));
        let find = |name: &str| {
            let is_possible = may_hold.as_ref().is_none_or(|may_hold| may_hold(name));
            is_possible.then(|| dir.join(name)).filter(|file| cx.is_file(file))
        };
        let configs = if self == Self::Jest { ts::JEST_CONFIGS } else { ts::VITEST_CONFIGS };
        let files = configs.iter().filter_map(|name| find(name));
        let mut found = Vec::from_iter(files.map(|file| cx.text(&file).ok()));
        match self {
            Self::Jest => found.extend(find("package.json").map(|it| in_manifest(survey, &it))),
            Self::Vitest => {
                let names = |stem| WORKSPACE_ENDINGS.map(|ending| [stem, ending].join("."));
                let mut names = VITEST_WORKSPACES.into_iter().flat_map(names);
                found.extend(names.find_map(|name| find(&name)).map(|_| None));
            }
        }
        found
    }
}

fn in_manifest(survey: &Survey<'_>, file: &Path) -> Settings {
    if !survey.package(file)?.has("jest") {
        return Some(String::new());
    }
    // A string there is the path of a config.
    Some(&survey.json(file)?["jest"]).filter(|jest| !jest.is_string()).map(ToString::to_string)
}

/// Settings that come from another package may name anything.
fn is_doubtful(survey: &Survey<'_>, settings: &str) -> bool {
    let is_own = |text: &str| {
        let ends = text.match_indices('/').map(|(at, _)| at).chain([text.len()]);
        ends.take(2).any(|end| own_packages(survey).contains(&text[..end]))
    };
    mentions(settings, UNFOLLOWED)
        || mentions(settings, BEYOND_TESTS)
        || mentions(settings, COMPUTED)
        || settings.split(QUOTES).any(|text| is_own(text) || names_a_module(text))
        || !LOADERS
            .iter()
            .all(|loader| settings.split(loader).skip(1).all(leads_to_a_plain_package))
}

/// `rest` follows a loader. What is not plainly one of those packages may be any.
fn leads_to_a_plain_package(rest: &str) -> bool {
    let is_syntax = |it: char| it.is_whitespace() || it == '(' || it == ':';
    let is_a_binding = |it: char| it.is_alphanumeric() || " \t\r\n{},*_$".contains(it);
    let value = match rest.split_once("from") {
        Some((bindings, value)) if bindings.chars().all(is_a_binding) => value,
        // The key may be in quotes itself.
        _ => {
            rest.strip_prefix(QUOTES).filter(|it| it.trim_start().starts_with(':')).unwrap_or(rest)
        }
    };
    let name = value.trim_start_matches(is_syntax).strip_prefix(QUOTES);
    let package = name.and_then(|name| name.split(QUOTES).next()?.split('/').next());
    package.is_some_and(|it| PLAIN_PACKAGES.contains(&it))
}

/// Whether `text` is the path of one module, which vitest takes without a leading `./` too.
pub(super) fn names_a_module(text: &str) -> bool {
    let ending = Path::new(text).extension();
    let mut endings = ts::MODULES.iter().filter_map(|it| it.strip_prefix('.'));
    !text.contains('*') && endings.any(|it| ending == Some(it.as_ref()))
}

/// Whether `text` leads to a module once an ending is added, from `root` or from above it.
fn finds_a_module(survey: &Survey<'_>, root: &RelPath, text: &str) -> bool {
    let endings = || ts::MODULES.iter().filter(|it| it.starts_with('.'));
    let mut names =
        ["", "/index"].iter().flat_map(|index| endings().map(|it| [text, index, it].concat()));
    let is_there = |name: String| {
        root.ancestors().filter_map(|dir| dir.resolve(&name)).any(|it| survey.cx.files.is_file(&it))
    };
    !text.is_empty() && !text.contains(['*', '\n', ':']) && names.any(is_there)
}

fn own_packages<'a>(survey: &'a Survey<'_>) -> &'a FxHashSet<String> {
    survey.node.own_packages.get_or_init(|| {
        let files = survey.manifests.iter().filter(|file| file.name() == b"package.json");
        files.filter_map(|file| survey.package(&survey.cx.absolute(file))?.name.clone()).collect()
    })
}
