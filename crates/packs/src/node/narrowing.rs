//! Whether a test runner's own narrowing can be trusted. It follows only what tests import.

use std::path::Path;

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
    "<rootDir>",
    "projects",
    "workspace",
    "runner",
    "snapshotEnvironment",
];

/// Signs that settings work out a path, which could be that of any such file.
const COMPUTED: &[&str] =
    &["__dirname", "__filename", "import.meta", "cwd", "PWD", "resolve(", "join(", "${"];

/// The words after which a string names a package to load.
const LOADERS: [&str; 4] = ["from", "import", "require", "preset"];

/// The packages and scopes whose settings and plugins name none of the repo's modules.
const PLAIN_PACKAGES: [&str; 6] = ["@jest", "@vitejs", "jest", "ts-jest", "vite", "vitest"];

/// In an argument, signs of the same, or of settings that lie elsewhere.
const ARGUMENTS: &[&str] =
    &["setup", "Setup", "./", "config", "root", "preset", "projects", "workspace"];

/// Up to vitest 3, these list more configs.
const VITEST_WORKSPACES: [&str; 2] = ["vitest.workspace", "vitest.projects"];
const WORKSPACE_ENDINGS: [&str; 7] = ["ts", "mts", "cts", "js", "mjs", "cjs", "json"];

const QUOTES: [char; 3] = ['"', '\'', '`'];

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
                || names_a_module(word)
        };
        // A script can give the runner anything.
        let starts_it = matches!(&draft.words[..], [_, verb, tool, ..] if verb == "exec" && tool == name)
            || draft.words[0] == name;
        let are_plain = draft.as_shipped || starts_it && !draft.words.iter().any(is_doubtful);
        if draft.command.narrows.is_some()
            && (!are_plain || self.doubts_from(draft.survey, &draft.survey.cx.absolute(draft.root)))
        {
            draft.command.changed_args.clear();
        }
    }

    /// Jest, and vitest up to 4, take the nearest settings at or above `dir`.
    fn doubts_from(self, survey: &Survey<'_>, dir: &Path) -> bool {
        survey.node.unfollowed.get(&(self, dir.to_owned()), || {
            let above = || dir.parent().is_some_and(|above| self.doubts_from(survey, above));
            self.doubts_in(survey, dir).into_iter().reduce(|a, b| a || b).unwrap_or_else(above)
        })
    }

    /// An answer for each file in `dir` that ends the runner's search.
    fn doubts_in(self, survey: &Survey<'_>, dir: &Path) -> Vec<bool> {
        let cx = &survey.cx;
        let may_hold = cx.relative(dir).map(|dir| cx.files.may_hold(&dir));
        let find = |name: &str| {
            let is_possible = may_hold.as_ref().is_none_or(|may_hold| may_hold(name));
            is_possible.then(|| dir.join(name)).filter(|file| cx.is_file(file))
        };
        let configs = if self == Self::Jest { ts::JEST_CONFIGS } else { ts::VITEST_CONFIGS };
        let texts = configs.iter().filter_map(|name| find(name)).map(|file| cx.text(&file).ok());
        let mut doubts =
            Vec::from_iter(texts.map(|it| it.is_none_or(|it| is_doubtful(survey, &it))));
        match self {
            Self::Jest => {
                doubts.extend(find("package.json").map(|it| doubts_manifest(survey, &it)))
            }
            Self::Vitest => {
                let names = |stem| WORKSPACE_ENDINGS.map(|ending| [stem, ending].join("."));
                let mut names = VITEST_WORKSPACES.into_iter().flat_map(names);
                doubts.extend(names.find_map(|name| find(&name)).map(|_| true));
            }
        }
        doubts
    }
}

fn doubts_manifest(survey: &Survey<'_>, file: &Path) -> bool {
    // A string there is the path of a config.
    let doubts =
        |jest: &serde_json::Value| jest.is_string() || is_doubtful(survey, &jest.to_string());
    survey.package(file).is_none_or(|package| {
        package.has("jest") && survey.json(file).is_none_or(|json| doubts(&json["jest"]))
    })
}

/// Settings that come from another package may name anything.
fn is_doubtful(survey: &Survey<'_>, settings: &str) -> bool {
    let is_own = |text: &str| {
        let ends = text.match_indices('/').map(|(at, _)| at).chain([text.len()]);
        ends.take(2).any(|end| own_packages(survey).contains(&text[..end]))
    };
    mentions(settings, UNFOLLOWED)
        || mentions(settings, COMPUTED)
        || settings.split(QUOTES).any(|text| is_own(text) || names_a_module(text))
        || loaded_by(settings).any(|package| !is_plain(package))
}

/// What `settings` import, or take as a preset.
fn loaded_by(settings: &str) -> impl Iterator<Item = &str> {
    let after_loaders = LOADERS.iter().flat_map(|loader| settings.split(loader).skip(1));
    after_loaders.filter_map(|rest| {
        // The key may be in quotes itself.
        let value = rest.trim_start_matches(QUOTES).trim_start().strip_prefix(':').unwrap_or(rest);
        let value = value.trim_start_matches(|it: char| it.is_whitespace() || it == '(');
        value.strip_prefix(QUOTES)?.split(QUOTES).next()
    })
}

fn is_plain(package: &str) -> bool {
    package.starts_with("node:")
        || PLAIN_PACKAGES.iter().any(|it| package.split('/').next() == Some(it))
}

/// Whether `text` is the path of one module, which vitest takes without a leading `./` too.
fn names_a_module(text: &str) -> bool {
    let ending = Path::new(text).extension();
    let mut endings = ts::MODULES.iter().filter_map(|it| it.strip_prefix('.'));
    !text.contains('*') && endings.any(|it| ending == Some(it.as_ref()))
}

fn own_packages<'a>(survey: &'a Survey<'_>) -> &'a FxHashSet<String> {
    survey.node.own_packages.get_or_init(|| {
        let files = survey.manifests.iter().filter(|file| file.name() == b"package.json");
        files.filter_map(|file| survey.package(&survey.cx.absolute(file))?.name.clone()).collect()
    })
}
