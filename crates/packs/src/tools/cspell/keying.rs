//! cspell's caps. No flag lifts them and its report does not show them, so its configs are read.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use checkride_findings::baseline::{Call, Keying, Mark, Run, Sighting, Sources, is_in_baseline};
use checkride_findings::{Context, Observation, pattern};

use super::ignored::Ignored;

pub(super) const KEYING: Keying = Keying { cut_off, unreported, ..Keying::PLAIN };

const DUPLICATES: &str = "maxDuplicateProblems";
const PROBLEMS: &str = "maxNumberOfProblems";
/// A config replaces a default pattern by defining one of the same name.
const NAME: &str = "name";
const DEFAULT_DUPLICATES: usize = 5;
/// With its default configuration, and the two that it may have without.
const DEFAULT_PROBLEMS: [usize; 3] = [10_000, 100, 200];

/// Why the report may lack findings that cannot be told from the files either.
fn cut_off(run: &Run<'_>, call: &Call, seen: &Observation) -> Option<String> {
    let cx = &run.context_of(call);
    let settings = Settings::read(cx, seen);
    if cx.has_flag("--fail-fast")
        || settings.values("failFast").any(is_on) && !cx.has_flag("--no-fail-fast")
    {
        return Some("it stops at the first file with a finding. Turn failFast off".to_owned());
    }
    if cx.has_flag("--unique") || cx.has_flag("-u") {
        return Some("it reports each word once. Leave out --unique".to_owned());
    }
    let is_computed = |name: &&str| settings.values(name).any(|it| it.parse::<usize>().is_err());
    if let Some(name) = [DUPLICATES, PROBLEMS].into_iter().find(is_computed) {
        return Some(format!("its {name} cannot be read. Write it as a number"));
    }
    let defaults = &DEFAULT_PROBLEMS[..if settings.is_bare(cx) { 3 } else { 1 }];
    let limits = Vec::from_iter(settings.numbers(PROBLEMS).chain(defaults.iter().copied()));
    let failures = Vec::from_iter(seen.failures.iter().filter(|it| !is_in_baseline(it)));
    let mut files = failures.chunk_by(|one, other| one.finding.file == other.finding.file);
    let full = files.find(|all| limits.contains(&all.len()))?;
    let file = &full[0].finding.file;
    Some(format!("it reports only {} findings in {file}. Raise {PROBLEMS}", full.len()))
}

/// cspell reports a word only so many times in a file. These are its later uses.
fn unreported(
    cx: &Context<'_>,
    seen: &Observation,
    reported: &[Sighting],
    sources: &Sources<'_>,
) -> Vec<Sighting> {
    let settings = Settings::read(cx, seen);
    let limits = Vec::from_iter(settings.numbers(DUPLICATES).chain([DEFAULT_DUPLICATES]));
    let mut words = BTreeMap::<_, (usize, &Sighting)>::new();
    for sighting in reported {
        let entry = words.entry(&sighting.key).or_insert((0, sighting));
        *entry = (entry.0 + 1, sighting);
    }
    let is_bare = settings.is_bare(cx);
    let applies = |pattern: &str| !is_bare && settings.values(NAME).all(|it| it != pattern);
    let (mut sightings, mut ignored) = (Vec::new(), HashMap::new());
    for (_, last) in words.into_values().filter(|(count, _)| limits.contains(count)) {
        let finding = &seen.failures[last.at].finding;
        let Some(word) = pattern!(r"\(([^)]+)\)").captures(&finding.message) else { continue };
        let outline = sources.outline(&finding.file);
        let shown = (finding.line.unwrap_or(0), finding.column.unwrap_or(0));
        let ignored = ignored
            .entry(&finding.file)
            .or_insert_with(|| Ignored::new(&finding.file, outline.text(), applies));
        let checked = uses(outline.text(), &word[1])
            .filter(|offset| !ignored.covers(*offset..offset + word[1].len()));
        let places = checked.map(|offset| outline.position(offset));
        // Its columns count UTF-16 units, so its last may be a little to the right of ours.
        sightings.extend(places.filter(|place| *place > shown).map(|(line, column)| Sighting {
            mark: Mark::new(outline.site(line, column), last.mark.why, Vec::new()),
            is_reported: false,
            ..last.clone()
        }));
    }
    sightings
}

/// Where `word` stands alone, or as one part of a name in camel case.
fn uses<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> {
    text.match_indices(word).map(|(at, _)| at).filter(move |at| {
        let starts =
            word.starts_with(char::is_uppercase) || !text[..*at].ends_with(char::is_alphabetic);
        starts && !text[at + word.len()..].starts_with(char::is_lowercase)
    })
}

/// Each value that any config in reach gives a setting, whichever of them wins.
struct Settings(HashMap<String, BTreeSet<String>>);

impl Settings {
    /// cspell looks beside each file and above it, and follows imports.
    fn read(cx: &Context<'_>, seen: &Observation) -> Self {
        let files = BTreeSet::from_iter(seen.failures.iter().map(|it| &it.finding.file));
        let files = Vec::from_iter(files.into_iter().map(|file| cx.repo_root.join(file)));
        let start = cx.dir();
        let dirs = files.iter().flat_map(|file| file.ancestors().skip(1)).chain(start.ancestors());
        let dirs = BTreeSet::from_iter(dirs).into_iter();
        let dirs = dirs.flat_map(|dir| ["", ".config", ".vscode"].map(|below| dir.join(below)));
        let mut queue = Vec::from_iter(dirs.flat_map(|dir| configs_in(&dir, "package.json")));
        queue.extend(
            ["--config", "-c"].iter().filter_map(|it| Some(start.join(cx.flag_value(it)?))),
        );

        let setting = pattern!(
            r#"(maxDuplicateProblems|maxNumberOfProblems|failFast|loadDefaultConfiguration)["']?\s*[:=,]\s*([^\s,;}]*)"#
        );
        let (mut values, mut read) = (HashMap::<_, BTreeSet<_>>::new(), BTreeSet::new());
        while let Some(config) = queue.pop() {
            let Some(config) =
                config.canonicalize().ok().filter(|it| it.is_file() && read.insert(it.clone()))
            else {
                continue;
            };
            let text =
                String::from_utf8_lossy(&std::fs::read(&config).unwrap_or_default()).into_owned();
            let text = pattern!(r"(?m)^\s*(//|#).*").replace_all(&text, "");
            if config.ends_with("package.json") && !text.contains("\"cspell\"") {
                continue;
            }
            for found in setting.captures_iter(&text) {
                values.entry(found[1].to_owned()).or_default().insert(found[2].replace('_', ""));
            }
            let names = pattern!(r#"\bname["']?\s*[:=]\s*["']?([\w-]+)"#).captures_iter(&text);
            values.entry(NAME.to_owned()).or_default().extend(names.map(|it| it[1].to_owned()));
            queue.extend(imports(&config, &text));
        }
        Self(values)
    }

    /// Whether it may run without its default configuration.
    fn is_bare(&self, cx: &Context<'_>) -> bool {
        cx.has_flag("--no-default-configuration")
            || !self.values("loadDefaultConfiguration").all(is_on)
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.get(name).into_iter().flatten().map(String::as_str)
    }

    fn numbers(&self, name: &str) -> impl Iterator<Item = usize> {
        self.values(name).filter_map(|value| value.parse().ok())
    }
}

fn is_on(value: &str) -> bool {
    value != "false"
}

/// The files of a directory that are named for cspell, or start with `other`.
fn configs_in(dir: &Path, other: &str) -> Vec<PathBuf> {
    let is_config = |name: &str| name.to_lowercase().contains("cspell") || name.starts_with(other);
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter(|it| is_config(&it.file_name().to_string_lossy())).map(|it| it.path()).collect()
}

/// What a config may import: a file beside it, or a package or a file of one.
fn imports(config: &Path, text: &str) -> Vec<PathBuf> {
    let statement = pattern!(
        r#"import["']?\s*[:=]\s*(\[[^\]]*\]|(?:-.*\s*)+|.*)|(?:from|require\()\s*(["'].*)"#
    );
    let lists = statement.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
    let names = lists.flat_map(|list| pattern!(r"[@.\w/][@.\w/-]*").find_iter(list.as_str()));
    let places = names.flat_map(|name| {
        let installs = config.ancestors().skip(1).map(|dir| dir.join("node_modules"));
        config
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(installs)
            .map(move |dir| dir.join(name.as_str()))
    });
    places.flat_map(|it| if it.is_dir() { configs_in(&it, "index.") } else { vec![it] }).collect()
}
