//! Published actions that only run a tool, and those that change what later steps do.

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use serde_json::Value;

use crate::commands::data::{first, text};
use crate::commands::mise;
use crate::commands::reader::Reader;
use crate::commands::scope::Scope;
use crate::commands::shell::{self, Options};
use crate::commands::step::Obstacle;
use crate::commands::text::{ROOT, among, is_known, quoted};

/// `{input}` and `{input|default}` are shell text. `{--flag input}` is a flag with one value, and
/// `{--flag? input}` a switch.
const TOOLS: &[(&str, &str)] = &[
    ("actions-rs/cargo clechasseur/rs-cargo", "cargo {command} {args}"),
    (
        "actions-rs/clippy-check clechasseur/rs-clippy-check auguwu/clippy-action",
        "cargo clippy {args}",
    ),
    ("actions-rust-lang/rustfmt", "cargo fmt --all --check {--manifest-path manifest-path}"),
    ("astral-sh/ruff-action chartboost/ruff-action", "ruff {args|check} {src}"),
    ("bnjbvr/cargo-machete", "cargo machete {args}"),
    ("coactions/setup-xvfb gabrielbb/xvfb-action", "{run}"),
    (
        "codespell-project/actions-codespell",
        "codespell {--check-filenames? check_filenames} {--check-hidden? check_hidden} {--config config} \
         {--exclude-file exclude_file} {--skip skip} {--builtin builtin} {--ignore-words ignore_words_file} \
         {--ignore-words-list ignore_words_list} {--uri-ignore-words-list uri_ignore_words_list} {path}",
    ),
    ("crate-ci/typos", "typos {files} {--config config} {--isolated? isolated}"),
    ("davidanson/markdownlint-cli2-action", "markdownlint-cli2 {--config config} {globs|'*.md'}"),
    ("dominikh/staticcheck-action", "staticcheck {-tags build-tags} {-checks checks} ./..."),
    (
        "embarkstudios/cargo-deny-action",
        "cargo deny {--manifest-path manifest-path} {arguments|--all-features} {command|check} {command-arguments}",
    ),
    ("golang/govulncheck-action", "govulncheck {go-package|./...}"),
    ("golangci/golangci-lint-action", "golangci-lint run {args}"),
    (
        "ibiqlik/action-yamllint",
        "yamllint {--config-file config_file} {--config-data config_data} {--strict? strict} {file_or_dir|.}",
    ),
    ("isort/isort-action", "isort {configuration|--check-only --diff} {sort-paths|.}"),
    ("j178/prek-action", "prek run {extra-args} {extra_args}"),
    (
        "jakebailey/pyright-action",
        "pyright {--project project} {--verifytypes verify-types} {extra-args}",
    ),
    ("ludeeus/action-shellcheck", "shellcheck {--severity severity}"),
    ("nick-fields/retry nick-invision/retry wandalen/wretry.action", "{command}"),
    ("pre-commit/action", "pre-commit run {extra_args|--all-files}"),
    ("psf/black", "black {options|--check --diff} {src|.}"),
    ("raven-actions/actionlint", "actionlint {flags}"),
    ("streetsidesoftware/cspell-action", "cspell {--config config} {files|.}"),
    (
        "zizmorcore/zizmor-action",
        "zizmor {--persona persona} {--min-severity min-severity} {--min-confidence min-confidence} \
         {--config config} {inputs|.}",
    ),
];

const RUST_TOOLCHAINS: &str = "dtolnay/rust-toolchain actions-rs/toolchain \
    actions-rust-lang/setup-rust-toolchain hecrj/setup-rust-action moonrepo/setup-rust";
const SERVICES: &str =
    "postgres mysql mariadb redis mongo elasticsearch docker-compose compose-action";

pub(super) fn read(reader: &mut Reader<'_>, mut scope: Scope, uses: &str, with: &Value) {
    let (name, version) = uses.split_once('@').unwrap_or((uses, ""));
    let name = name.to_lowercase();
    // This is checkride's own Action.
    if name.ends_with("/.ci/github") && (name.contains("checkride") || !with["sha256"].is_null()) {
        return;
    }
    if name == "actions/checkout" {
        let (path, repo) = (text(&with["path"]), text(&with["repository"]));
        let path =
            path.trim_start_matches([ROOT, '/']).trim_start_matches("./").trim_end_matches('/');
        match path {
            "" | "." => reader.job.has_other_on_top = !repo.is_empty() && is_known(&repo),
            _ if repo.is_empty() || !is_known(&repo) => reader.job.checkouts.push(path.to_owned()),
            _ => reader.job.other_checkouts.push(path.to_owned()),
        }
    } else if among(RUST_TOOLCHAINS, &name) {
        let named = text(first(["toolchain", "rust-version", "channel"].map(|key| &with[key])));
        let is_branch =
            name.starts_with("dtolnay/") && version.len() < 40 && !among("master v1", version);
        reader.choose_toolchain(if named.is_empty() && is_branch { version } else { &named });
    } else if name == "jdx/mise-action" && text(&with["env"]) != "false" {
        let mut loaded = scope.clone();
        reader.job.change_dir(&mut loaded, &text(&with["working_directory"]));
        mise::load(reader, &mut loaded);
        let new = loaded.variables.iter().filter(|it| scope.variables.get(it.0) != Some(it.1));
        return reader.job.variables.extend(new.map(|(name, it)| (name.clone(), it.value.clone())));
    } else if let Some(service) = SERVICES.split(' ').find(|it| name.contains(it)) {
        reader.job.service = Some(service.to_owned());
    }
    let Some((_, template)) = TOOLS.iter().find(|(names, _)| among(names, &name)) else {
        let seems_a_check = pattern!(
            r"lint|clippy|fmt|format|prettier|spell|audit|mypy|size|valid|verif|check([^o]|$)"
        )
        .is_match(&name);
        let is_a_chore =
            pattern!(r"setup|install|checkout|cache|toolchain|artifact").is_match(&name);
        if seems_a_check && !is_a_chore {
            reader.push(&scope.hindered(Obstacle::UnknownAction), &[name]);
        } else if seems_a_check || !is_a_chore {
            // It is listed among the other steps, since it may check all the same.
            reader.push(&scope, &["uses:".to_owned(), name]);
        }
        return;
    };
    if text(&with["install-only"]) == "true" || text(&with["args"]) == "--version" {
        return;
    }
    // zizmor's action uploads its findings, and passes, unless it is told not to.
    let only_reports =
        name.starts_with("zizmorcore/") && text(&with["advanced-security"]) != "false";
    if only_reports || text(&with["fail-on-error"]) == "false" {
        scope = scope.hindered(Obstacle::Ignored);
    }
    let dirs = ["working-directory", "work-dir", "working_directory"];
    reader.job.change_dir(&mut scope, &text(first(dirs.map(|key| &with[key]))));
    let is_script = template.starts_with('{');
    let script = pattern!(r"\{(?:(-[\w-]+)(\?)? )?([\w-]+)(?:\|([^}]*))?\}").replace_all(
        template,
        |found: &Captures<'_>| {
            let value = text(&with[&found[3]]);
            match found.get(1).map(|it| it.as_str()) {
                _ if value.is_empty() || value == "false" => {
                    found.get(4).map_or("", |it| it.as_str()).to_owned()
                }
                Some(flag) if found.get(2).is_some() => flag.to_owned(),
                Some(flag) => quoted(&[flag.to_owned(), value]),
                None if is_script => value,
                None if &found[3] == "globs" => {
                    quoted(&Vec::from_iter(value.lines().map(str::to_owned)))
                }
                None => value.replace('\n', " "),
            }
        },
    );
    shell::read(reader, &scope, &script, Options::STRICT);
}
