//! The hooks of a `.pre-commit-config.yaml`.

use std::rc::Rc;

use checkride_findings::pattern;
use checkride_model::RelPath;
use serde_json::Value;

use super::data::{self, first, items, text, texts};
use super::reader::Reader;
use super::scope::Scope;
use super::step::{Files, HookInstall, Link, Obstacle, Source};
use super::text::{among, is_known, operands};

const CONFIGS: [&str; 2] = [".pre-commit-config.yaml", ".pre-commit-config.yml"];
const OPTIONS: &str =
    "-c --config --color --hook-stage --stage --from-ref --to-ref -s -o --source --origin --skip";

const SOME_FILES: &str = "--files --from-ref -s --source --last-commit";

const PYTHON: &str = "python pyi";
const NOTEBOOKS: &str = "python pyi jupyter";
const SCRIPTS: &str = "javascript jsx ts tsx";

/// Published hooks: their ids, their command, and the types of the files that they are given, if any.
const HOOKS: &[(&str, &str, Option<&str>)] = &[
    ("actionlint", "actionlint", None),
    ("bandit", "bandit", Some("python")),
    ("basedpyright", "basedpyright", Some(PYTHON)),
    ("biome-ci", "biome ci --files-ignore-unknown=true --no-errors-on-unmatched", Some("text")),
    (
        "biome-check",
        "biome check --files-ignore-unknown=true --no-errors-on-unmatched",
        Some("text"),
    ),
    (
        "biome-format",
        "biome format --files-ignore-unknown=true --no-errors-on-unmatched",
        Some("text"),
    ),
    ("biome-lint", "biome lint --files-ignore-unknown=true --no-errors-on-unmatched", Some("text")),
    ("black", "black", Some(PYTHON)),
    ("black-jupyter", "black", Some(NOTEBOOKS)),
    ("cargo-check", "cargo check", None),
    ("cargo-deny", "cargo deny", None),
    ("cargo-machete", "cargo machete", None),
    ("clippy", "cargo clippy", None),
    ("codespell", "codespell", Some("text")),
    ("cspell", "cspell --no-must-find-files", Some("text")),
    ("doc8", "doc8", Some("rst")),
    ("eslint", "eslint", Some("")),
    ("flake8", "flake8", Some("python")),
    ("fmt", "cargo fmt", None),
    ("go-fmt", "gofmt -l", Some("go")),
    ("go-vet go-vet-mod", "go vet ./...", None),
    ("golangci-lint golangci-lint-full", "golangci-lint run", None),
    ("isort", "isort --filter-files", Some(PYTHON)),
    ("markdownlint markdownlint-fix", "markdownlint", Some("markdown")),
    ("markdownlint-cli2", "markdownlint-cli2", Some("markdown")),
    ("mypy", "mypy", Some(PYTHON)),
    ("oxlint", "oxlint", Some(SCRIPTS)),
    ("poetry-check", "poetry check", None),
    ("prettier", "prettier --write --ignore-unknown", Some("text")),
    ("pydocstyle", "pydocstyle", Some("python")),
    ("pylint", "pylint", Some("python")),
    ("pyright", "pyright", Some(PYTHON)),
    ("ruff ruff-check", "ruff check --force-exclude", Some(NOTEBOOKS)),
    ("ruff-format", "ruff format --force-exclude", Some(NOTEBOOKS)),
    ("rumdl", "rumdl check", Some("markdown")),
    ("shellcheck", "shellcheck", Some("shell")),
    ("shfmt shfmt-src", "shfmt --write", Some("shell")),
    ("sphinx-lint", "sphinx-lint", Some("rst")),
    ("terraform_fmt", "terraform fmt -recursive", None),
    ("ty", "ty check", None),
    ("typos typos-src", "typos --force-exclude", Some("text")),
    ("uv-lock", "uv lock --check", None),
    ("vale", "vale", Some("text")),
    ("vulture", "vulture", None),
    ("yamllint", "yamllint", Some("yaml")),
];

/// What a hook's own manifest gives where the config says nothing: its id, key and value.
const DEFAULTS: [(&str, &str, &str); 4] = [
    ("cargo-deny", "args", "--all-features check"),
    ("clippy", "args", "-- -D warnings"),
    ("eslint", "files", r"\.js$"),
    ("mypy", "args", "--ignore-missing-imports --scripts-are-modules"),
];

/// Which hooks a run takes.
struct Choice<'a> {
    ids: &'a [&'a str],
    stages: &'a [&'a str],
    skipped: Vec<String>,
    /// The runner, and the arguments that choose these hooks. Empty if it is given a list of files.
    call: Vec<String>,
}

/// The hooks that no job has run. pre-commit.ci runs those of a config with a `ci` key, and may run
/// any other without a sign in the repo.
pub(super) fn read(reader: &mut Reader<'_>) {
    let Some(file) = reader.sources.first(&RelPath::root(), &CONFIGS) else { return };
    let Some(config) = data::yaml(reader, &file) else { return };
    let links = reader.steps.iter().flat_map(|step| &step.origin.chain);
    let done = links.filter(|link| link.kind == Source::Hook && link.file == file);
    let done = Vec::from_iter(done.map(|link| link.name.clone()));
    let mut scope = Scope::default();
    let first_step = reader.steps.len();
    let in_ci = !config["ci"].is_null();
    Rc::make_mut(&mut scope.origin).in_ci = in_ci;
    // The repo's own scripts may do anything, so they run only where CI is known to run them.
    let local = items(&config["repos"]).iter().filter(|repo| !in_ci && repo["repo"] == "local");
    let local = local.flat_map(|repo| items(&repo["hooks"])).map(|hook| text(&hook["id"]));
    let skipped = [done.clone(), texts(&config["ci"]["skip"]), local.collect()].concat();
    let choice = Choice { ids: &[], stages: &["commit"], skipped, call: vec!["pre-commit".into()] };
    hooks(reader, &scope, &file, &config, &choice);
    let links = reader.steps[first_step..].iter().map(|step| step.origin.chain[0].name.clone());
    let skipped = links.chain(done).collect();
    let choice = Choice { ids: &[], stages: &["commit", "push"], skipped, call: Vec::new() };
    hooks(reader, &Scope::default(), &file, &config, &choice);
}

/// Reads `pre-commit ARGS`. False unless it runs hooks.
pub(super) fn call(reader: &mut Reader<'_>, scope: &Scope, runner: &str, args: &[String]) -> bool {
    let own = &args[..args.iter().position(|it| it == "--files").unwrap_or(args.len())];
    let (words, _) = operands(own, OPTIONS);
    let value = |flags: &str| super::text::option(args, flags);
    let file = match value("-c --config") {
        Some(path) => scope.locate(path),
        None => reader.sources.first(&RelPath::root(), &CONFIGS),
    };
    let (Some(file), [] | ["run", ..]) = (file, &words[..]) else { return false };
    if words.iter().any(|it| !is_known(it))
        || args.iter().any(|it| among("--version -V --help", it))
    {
        return false;
    }
    let Some(config) = data::yaml(reader, &file) else { return true };
    let stage = value("--hook-stage --stage").unwrap_or("commit").trim_start_matches("pre-");
    let skipped = scope.get("SKIP").into_iter().chain(value("--skip")).flat_map(|it| it.split(','));
    let skipped = skipped.map(|it| it.trim().to_owned()).collect();
    let ids = words.get(1..).unwrap_or_default();
    let mut call = vec![runner.replace('_', "-")];
    call.extend((file != RelPath::new(CONFIGS[0])).then(|| format!("--config={file}")));
    call.extend(value("--hook-stage --stage").map(|it| format!("--hook-stage={it}")));
    call.extend(ids.iter().map(|&id| id.to_owned()));
    if args.iter().any(|it| among(SOME_FILES, it.split('=').next().unwrap_or(it))) {
        call.clear();
    }
    let choice = Choice { ids, stages: &[stage], skipped, call };
    hooks(reader, scope, &file, &config, &choice);
    true
}

fn hooks(
    reader: &mut Reader<'_>,
    scope: &Scope,
    file: &RelPath,
    config: &Value,
    choice: &Choice<'_>,
) {
    let mut env = reader.env(scope);
    env.retain(|it| it.0 != "SKIP");
    env.extend(choice.skipped.iter().map(|id| ("SKIP".to_owned(), id.clone())));
    let written = reader.sources.text(file).unwrap_or_default();
    for repo in items(&config["repos"]) {
        for hook in items(&repo["hooks"]) {
            let names = [text(&hook["id"]), text(&hook["alias"])];
            let stages = texts(first([&hook["stages"], &config["default_stages"]]));
            let is_due = stages.is_empty()
                || stages.iter().any(|it| choice.stages.contains(&it.trim_start_matches("pre-")));
            let is_chosen =
                choice.ids.is_empty() || names.iter().any(|it| choice.ids.contains(&it.as_str()));
            if is_due
                && is_chosen
                && !names.iter().any(|it| !it.is_empty() && choice.skipped.contains(it))
            {
                let link = Link::new(Source::Hook, file, &names[0]);
                let (args, installs) = (choice.call.clone(), install_of(repo, hook, &written));
                let link = Link { args, env: env.clone(), installs, ..link };
                reader.enter(scope, link, |reader, mut scope| {
                    scope.move_to(RelPath::root());
                    scope.unset("SKIP");
                    read_hook(reader, &scope, config, hook, repo["repo"] == "local");
                });
            }
        }
    }
}

/// These run the machine's own toolchain.
const ON_THE_SYSTEM: &str = "cargo-check clippy fmt go-fmt go-vet go-vet-mod terraform_fmt";

/// `written` is the config's text.
fn install_of(repo: &Value, hook: &Value, written: &str) -> Option<HookInstall> {
    let is_on_the_system =
        among("system script unsupported unsupported_script", &text(&hook["language"]))
            || repo["repo"] == "local"
            || among(ON_THE_SYSTEM, &text(&hook["id"]));
    // `autoupdate --freeze` keeps the tag in a comment.
    let rev = text(&repo["rev"]);
    let mut frozen = pattern!(r#"(\w{40})["']?\s*#\s*frozen:\s*(\S+)"#).captures_iter(written);
    let rev = frozen.find(|it| it[1] == rev).map_or(rev.clone(), |it| it[2].to_owned());
    match items(&hook["additional_dependencies"]).is_empty() {
        true => (!is_on_the_system).then_some(HookInstall::Tool(rev)),
        false => Some(HookInstall::Packages),
    }
}

fn read_hook(reader: &mut Reader<'_>, scope: &Scope, config: &Value, hook: &Value, is_local: bool) {
    let id = text(&hook["id"]);
    let known = HOOKS.iter().find(|(ids, ..)| !is_local && among(ids, &id));
    let default = |key: &str| {
        DEFAULTS.iter().find(|it| !is_local && it.0 == id && it.1 == key).map(|it| it.2)
    };
    let is_a_program = !among("pygrep fail docker docker_image", &text(&hook["language"]));
    let entry = hook["entry"].as_str().or(known.map(|it| it.1)).filter(|_| is_a_program);
    let Some(mut argv) = entry.and_then(shlex::split).filter(|it| !it.is_empty()) else {
        return reader.push(&scope.hindered(Obstacle::UnknownHook), &[id]);
    };
    if text(&hook["language"]).ends_with("script") && !argv[0].contains('/') {
        argv[0].insert_str(0, "./");
    }
    match default("args").filter(|_| hook["args"].is_null()) {
        Some(args) => argv.extend(args.split(' ').map(str::to_owned)),
        None => argv.extend(texts(&hook["args"])),
    }
    let first_step = reader.steps.len();
    super::call::read(reader, scope, &argv);
    // It may do all its work in the shell itself.
    if reader.steps.len() == first_step {
        return reader.push(&scope.hindered(Obstacle::UnknownHook), &[id]);
    }
    let own_types = known.map_or(Some(""), |it| it.2);
    if !hook["pass_filenames"].as_bool().unwrap_or(own_types.is_some()) {
        return;
    }
    // A file needs all of `types`, of which all but one are mostly as wide as `file`.
    let narrow = texts(&hook["types"]).into_iter().rfind(|it| it != "file");
    let mut types = match narrow.filter(|it| it != "text" || hook["types_or"].is_null()) {
        Some(tag) => vec![tag],
        None => texts(&hook["types_or"]),
    };
    if types.is_empty() {
        types.extend(own_types.unwrap_or_default().split_whitespace().map(str::to_owned));
    }
    let patterns = |key: &str| {
        let all = [config[key].as_str(), hook[key].as_str().or(default(key))];
        all.into_iter().flatten().filter(|it| !it.is_empty()).map(str::to_owned).collect()
    };
    // Arguments reach the last command of a script.
    if let Some(step) = reader.steps[first_step..]
        .last_mut()
        .filter(|it| it.files.is_none())
        .filter(|_| !super::shell::is_shell(&argv[0]) || argv.iter().any(|it| it.contains("$@")))
    {
        step.files = Some(Files {
            include: patterns("files"),
            exclude: patterns("exclude"),
            types,
            given: None,
        });
    }
}
