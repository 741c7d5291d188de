//! mypy. It is open: it imports plugins.

mod parse;

use checkride_model::Action;

use crate::adapter::{Adapter, Executable, Home, Nested, Run, Signal};
use crate::ck::Form;
use crate::packs::python::SOURCES;
use crate::python;
use crate::resolve::Draft;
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
    ..Adapter::PLAIN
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

const CK: Form = Form {
    recognise: |call| (call.program == "mypy").then_some(None),
    declines: "-O --output --install-types -V",
    flags: |_| &["--output=json"],
    prints_only_data: true,
    ..Form::PLAIN
};

fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    if !draft.as_shipped {
        return Ok(());
    }
    let settings = settings(draft).unwrap_or_default();
    // A `.` would override the files that its config chooses.
    let chooses = settings.iter().any(|it| matches!(&*it.0, "files" | "modules" | "packages"));
    if chooses && draft.repo_args.is_none_or(|args| !args.contains(&".".into())) {
        draft.words.retain(|word| word != ".");
    }
    let files = draft.survey.cx.files;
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

/// Those of the first config that it would find in the check's root.
fn settings(draft: &Draft<'_>) -> Option<Vec<(String, String)>> {
    let (survey, root) = (draft.survey, draft.survey.cx.absolute(draft.root));
    let in_ini = |name: &str| python::ini_section(&survey.cx.text(&root.join(name)).ok()?, "mypy");
    let in_pyproject = || {
        let all = survey.toml(&root.join("pyproject.toml"))?;
        let table = all.get("tool")?.get("mypy")?.as_table()?.iter();
        Some(table.map(|(key, it)| (key.clone(), it.as_str().unwrap_or_default().into())).collect())
    };
    let first = in_ini("mypy.ini").or_else(|| in_ini(".mypy.ini")).or_else(in_pyproject);
    first.or_else(|| in_ini("setup.cfg"))
}
