//! mypy. It is open: it imports plugins.

mod parse;

use std::path::Path;

use checkride_model::CachePlace::Anywhere;
use checkride_model::{Action, CacheSetting, Digest, Kept, PrivateCache};

use crate::adapter::{Adapter, Executable, Home, Nested, Run, Signal};
use crate::ck::Form;
use crate::footprint::{Footprint, cache};
use crate::packs::python::SOURCES;
use crate::python;
use crate::resolve::Draft;
use crate::stale::StaleCache;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "mypy",
    slot: "types",
    description: "Type checking (mypy)",
    detect: &[
        Signal::Files(&["mypy.ini", ".mypy.ini"]),
        Signal::Table("pyproject.toml", "tool.mypy"),
        Signal::Section("setup.cfg", "mypy"),
        Signal::Pin,
    ],
    hints: &[Signal::Requirement],
    run: Run::Tool("mypy --output json ."),
    output_file: Some("types.jsonl"),
    findings_exit: &[1],
    // It goes on without a config that it cannot parse. These are Python's words for that.
    omissions: &[
        "(at line ",
        "(at end of document)",
        "tool.mypy.overrides",
        "File contains no section headers",
        "Source contains parsing errors",
        "While reading from ",
    ],
    walks: SOURCES,
    configs: &[
        "mypy.ini",
        ".mypy.ini",
        "pyproject.toml",
        "setup.cfg",
        "__init__.py",
        "__init__.pyi",
    ],
    home: &[
        Home::File(".mypy.ini"),
        Home::File(".config/mypy/config"),
        Home::Config("mypy/config"),
    ],
    refine: Some(refine),
    // "Errors prevented further checking".
    early_exit: &[2],
    parse: Some(parse::parse),
    ck: Some(&CK),
    starters: &[("mypy.ini", "[mypy]\nstrict = True\n")],
    nested_repos: Nested::LeftOut(|dirs| {
        dirs.iter().map(|it| format!("--exclude=^{}/", regex::escape(it))).collect()
    }),
    usage: &USAGE,
    config_words: &["mypy"],
    footprint: FOOTPRINT,
    // It trusts an mtime, which it rounds to a second.
    stale_cache: Some(StaleCache::OffWith("MYPY_CACHE_DIR", "/dev/null")),
    ..Adapter::PLAIN
};

const FOOTPRINT: Footprint = Footprint {
    in_repo: &[cache(".dmypy.json", Anywhere), cache(".mypy_cache", Anywhere)],
    ..Footprint::NONE
};

const USAGE: Usage = Usage {
    declines: "-V",
    switches: "vV",
    takes_prefixes: true,
    drops: "-O= --pretty --color-output --no-color-output --cache-dir= --junit-xml= \
            --html-report= --txt-report= --xml-report= --cobertura-xml-report= \
            --linecount-report= --install-types --non-interactive --show-error-codes -v --verbose \
            --any-exprs-report= --linecoverage-report= --lineprecision-report= \
            --xslt-html-report= --xslt-txt-report= --timing-stats= --line-checking-stats=",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "mypy",
    mise: &["pipx:mypy", "pypi:mypy", "mypy"],
    install: "run: uv add --dev mypy",
};

/// These read nothing but mypy's config and the code that it gives them.
const PLAIN_PLUGINS: &[&str] = &[
    "numpy.typing.mypy_plugin",
    "pydantic.mypy",
    "pydantic.v1.mypy",
    "sqlalchemy.ext.mypy.plugin",
];

const CK: Form = Form {
    recognise: |call| (call.program == "mypy").then_some(None),
    declines: "-O --output --install-types -V",
    flags: |_| &["--output=json"],
    prints_only_data: true,
    ..Form::PLAIN
};

fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    if draft.entry.command.is_none() {
        place_cache(draft);
    }
    if !draft.as_shipped {
        return Ok(());
    }
    let settings = settings(draft, &draft.info.cx.absolute(draft.root)).unwrap_or_default();
    // A `.` would override the files that its config chooses.
    let chooses = settings.iter().any(|it| matches!(&*it.0, "files" | "modules" | "packages"));
    if chooses && draft.repo_args.is_none_or(|args| !args.contains(&".".into())) {
        draft.words.retain(|word| word != ".");
    }
    let files = draft.info.cx.files;
    for (key, place) in
        settings.iter().filter(|it| it.0 == "junit_xml" || it.0.ends_with("_report"))
    {
        let place = draft.root.resolve(place);
        if place.is_some_and(|it| !files.is_ignored(&it) && !files.is_ignored_dir(&it)) {
            draft.words.push(format!("--{}=.check/.mypy/{key}", key.replace('_', "-")));
        }
    }
    Ok(())
}

/// Its cache cannot know what a plugin read, so it has one only if each plugin is known.
fn place_cache(draft: &mut Draft<'_>) {
    let root = draft.info.cx.absolute(draft.root);
    let settings = root.ancestors().find_map(|dir| settings(draft, dir)).unwrap_or_default();
    let plugins = settings.iter().filter(|it| it.0 == "plugins").flat_map(|it| it.1.split(','));
    let is_known = |name: &str| name.is_empty() || PLAIN_PLUGINS.contains(&name);
    let has = |start: &str| draft.words.iter().any(|word| word.starts_with(start));
    let is_plain = plugins.map(str::trim).all(is_known) && !has("--config") && !has("@");
    if is_plain && !has("--cache-dir") && !draft.words.iter().any(|word| word == "--") {
        let settings = Digest::of_value((&draft.words, settings));
        let kept = Some(Kept { settings, dated: &[".py", ".pyi"], only_edits_of: None });
        let setting = CacheSetting::Flag("--cache-dir");
        draft.command.private_caches.push(PrivateCache { setting, kept });
    } else {
        // A later one of the user's wins.
        draft.words.insert(3, "--cache-dir=/dev/null".to_owned());
    }
}

/// Those of the first config that it would find in `root`.
fn settings(draft: &Draft<'_>, root: &Path) -> Option<Vec<(String, String)>> {
    let info = draft.info;
    let in_ini = |name: &str| python::ini_section(&info.cx.text(&root.join(name)).ok()?, "mypy");
    let in_pyproject = || {
        let all = info.toml(&root.join("pyproject.toml"))?;
        let table = all.get("tool")?.get("mypy")?.as_table()?.iter();
        let text = |value: &toml::Value| {
            let items = value.as_array().map_or(std::slice::from_ref(value), |all| all);
            Vec::from_iter(items.iter().filter_map(toml::Value::as_str)).join(",")
        };
        Some(table.map(|(key, value)| (key.clone(), text(value))).collect())
    };
    let first = in_ini("mypy.ini").or_else(|| in_ini(".mypy.ini")).or_else(in_pyproject);
    first.or_else(|| in_ini("setup.cfg"))
}
