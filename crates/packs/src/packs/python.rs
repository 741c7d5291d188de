//! Python. The type checkers and pytest are open: they import plugins and the repo's code.

use checkride_model::{Action, Reach};

use super::{Spec, Tool};
use crate::adapter::{Adapter, Closed, Home, Run, Signal};
use crate::context::follow;
use crate::pins::Source;
use crate::resolve::Draft;
use crate::{ruff, stale};

pub(super) static PACK: Spec = Spec {
    markers: &["pyproject.toml", "setup.cfg", "setup.py"],
    pinned_by: &[".venv", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", ".python-version"],
    env: stale::PYTHON,
    offline: &[],
    chain: &[Source::UvLock, Source::Mise, Source::Path],
    toolchain: &[],
    tools: TOOLS,
    adapters: ADAPTERS,
};

const SOURCES: &[&str] = &["**/*.py", "**/*.pyi"];

const RUFF: Adapter = Adapter {
    detect: &[Signal::Files(&["ruff.toml", ".ruff.toml"]), Signal::Table("ruff"), Signal::Pin],
    findings_exit: &[1],
    mishaps: &["panicked", "Ruff crashed"],
    omissions: &["Failed to lint "],
    closed: Some(Closed {
        kinds: &[
            "**/*.py",
            "**/*.pyi",
            "**/*.pyw",
            "**/*.ipynb",
            "**/*.md",
            "**/pyproject.toml",
            "**/ruff.toml",
            "**/.ruff.toml",
            "**/.gitignore",
            "**/.ignore",
        ],
        reach: Reach::Root,
        env: &["RUFF_*"],
    }),
    configs: &["ruff.toml", ".ruff.toml", "pyproject.toml", "__init__.py"],
    home: &[
        Home::Config("ruff/ruff.toml"),
        Home::Config("ruff/.ruff.toml"),
        Home::Config("ruff/pyproject.toml"),
    ],
    obeys_ignore_rules: true,
    ..Adapter::PLAIN
};

const ADAPTERS: &[Adapter] = &[
    Adapter {
        name: "ruff",
        slot: "lint",
        description: "Linting (ruff)",
        run: Run::Tool("ruff check --no-cache --no-fix --no-fix-only --output-format=json ."),
        fix: Some(Run::Tool("ruff check --fix .")),
        output_file: Some("lint.json"),
        refine: Some(ruff::check),
        ..RUFF
    },
    Adapter {
        name: "ruff-format",
        slot: "format",
        description: "Formatting (ruff format)",
        run: Run::Tool("ruff format --no-cache --check ."),
        fix: Some(Run::Tool("ruff format .")),
        refine: Some(ruff::format),
        ..RUFF
    },
    Adapter {
        name: "mypy",
        slot: "types",
        description: "Type checking (mypy)",
        detect: &[Signal::Files(&["mypy.ini", ".mypy.ini"]), Signal::Table("mypy"), Signal::Pin],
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
        refine: Some(mypy),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "basedpyright",
        slot: "types",
        description: "Type checking (basedpyright)",
        detect: &[
            Signal::File("pyrightconfig.json"),
            Signal::Table("basedpyright"),
            Signal::Table("pyright"),
            Signal::Pin,
        ],
        run: Run::Tool("basedpyright --outputjson"),
        output_file: Some("types.json"),
        findings_exit: &[1],
        omissions: &["could not be parsed"],
        walks: SOURCES,
        configs: &["pyrightconfig.json", "pyproject.toml"],
        refine: Some(basedpyright),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "pytest",
        slot: "test",
        description: "Tests (pytest)",
        detect: &[
            Signal::Files(&[
                "pytest.toml",
                "pytest.ini",
                ".pytest.toml",
                ".pytest.ini",
                "conftest.py",
            ]),
            Signal::Table("pytest"),
            Signal::Pin,
        ],
        run: Run::Tool("pytest -q"),
        walks: SOURCES,
        configs: &[
            "pytest.toml",
            ".pytest.toml",
            "pytest.ini",
            ".pytest.ini",
            "pyproject.toml",
            "tox.ini",
            "setup.cfg",
            "setup.py",
            "conftest.py",
        ],
        refine: Some(pytest),
        ..Adapter::PLAIN
    },
];

const TOOLS: &[Tool] = &[
    Tool {
        name: "ruff",
        mise: &["ruff", "aqua:astral-sh/ruff", "pipx:ruff", "pypi:ruff"],
        install: "run: uv add --dev ruff",
    },
    Tool {
        name: "mypy",
        mise: &["pipx:mypy", "pypi:mypy", "mypy"],
        install: "run: uv add --dev mypy",
    },
    Tool {
        name: "basedpyright",
        mise: &["pipx:basedpyright", "pypi:basedpyright", "basedpyright"],
        install: "run: uv add --dev basedpyright",
    },
    Tool {
        name: "pytest",
        mise: &["pipx:pytest", "pypi:pytest", "pytest"],
        install: "run: uv add --dev pytest",
    },
];

/// A `.` would override the files that its config chooses.
fn mypy(draft: &mut Draft<'_>) -> Result<(), Action> {
    let (survey, root) = (draft.survey, draft.survey.cx.absolute(draft.root));
    let chooses = |key: &str| matches!(key, "files" | "modules" | "packages");
    let in_ini = |name: &str| {
        let text = survey.cx.text(&root.join(name)).ok()?;
        let mut lines = text.lines().map(str::trim_end);
        lines.find(|line| *line == "[mypy]")?;
        let mut section = lines.take_while(|line| !line.starts_with('['));
        Some(
            section
                .any(|line| line.split(['=', ':']).next().map(str::trim_end).is_some_and(chooses)),
        )
    };
    let in_pyproject = || {
        let all = survey.toml(&root.join("pyproject.toml"))?;
        Some(all.get("tool")?.get("mypy")?.as_table()?.keys().any(|key| chooses(key)))
    };
    let first = in_ini("mypy.ini").or_else(|| in_ini(".mypy.ini")).or_else(in_pyproject);
    if draft.as_shipped && first.or_else(|| in_ini("setup.cfg")) == Some(true) {
        draft.words.retain(|word| word != ".");
    }
    Ok(())
}

/// It rewrites its own baseline as errors are fixed, so it gets a copy.
fn basedpyright(draft: &mut Draft<'_>) -> Result<(), Action> {
    const COPY: &str = ".check/.basedpyright-baseline.json";
    let (survey, root) = (draft.survey, draft.survey.cx.absolute(draft.root));
    let named = match survey.json(&root.join("pyrightconfig.json")) {
        Some(config) => config["baselineFile"].as_str().map(str::to_owned),
        None => survey.toml(&root.join("pyproject.toml")).and_then(|all| {
            Some(all.get("tool")?.get("basedpyright")?.get("baselineFile")?.as_str()?.to_owned())
        }),
    };
    let file = follow(&root, named.as_deref().unwrap_or(".basedpyright/baseline.json"));
    if let Some(text) = draft.as_shipped.then(|| survey.cx.text(&file).ok()).flatten() {
        draft.command.scratch.push((root.join(COPY), text));
        draft.words.extend(["--baselinefile", COPY].map(str::to_owned));
    }
    Ok(())
}

/// Only a test that it names as passed can be called fixed. Passes go first, so failures end the output.
fn pytest(draft: &mut Draft<'_>) -> Result<(), Action> {
    stale::ignore_bytecode(draft);
    let runs_pytest = draft.words.get(2).is_some_and(|tool| tool == "pytest");
    if runs_pytest && draft.entry.command.is_none() {
        // A later `-r` of the user's wins.
        draft.words.insert(3, "-rpsxXEf".to_owned());
    }
    Ok(())
}
