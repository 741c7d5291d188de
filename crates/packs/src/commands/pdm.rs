//! The scripts in `[tool.pdm.scripts]`.

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use checkride_model::RelPath;
use serde_json::Value;

use super::data::{entries, first, items, text, texts};
use super::dotenv::{self, Loader};
use super::reader::Reader;
use super::scope::Scope;
use super::step::{Link, Source};
use super::text::{absolute, among, is_known, quoted};
use super::{call, shell};

/// Any other word after `pdm` is short for `pdm run` and that word.
const SUBCOMMANDS: &str = "add build cache completion config export fix import info init install \
    list lock new outdated publish py python remove search self plugin show sync update use venv";
const SWITCHES: &str = "-v -vv --verbose -q --quiet -s --site-packages";

struct Scripts {
    file: RelPath,
    all: Value,
}

/// Reads `pdm ARGS`. False unless that runs something in a project that has scripts.
pub(super) fn call(reader: &mut Reader<'_>, scope: &Scope, args: &[String]) -> bool {
    let Some(scripts) = Scripts::nearest(reader, scope) else { return false };
    let is_run = args.iter().take(3).position(|it| it == "run");
    let mut words = args.iter().enumerate().filter(|(at, _)| Some(*at) != is_run);
    let Some((at, name)) = words.find(|(_, it)| !among(SWITCHES, it)) else { return false };
    let is_shortcut = is_run.is_none_or(|run| run > at);
    if name.starts_with('-') || !is_known(name) {
        if args.iter().any(|it| it == "run") {
            reader.cannot_tell(&scripts.file, "pdm", args);
        }
        return false;
    } else if is_shortcut && (among(SUBCOMMANDS, name) || scripts.all.get(name).is_none()) {
        return false;
    }
    scripts.run(reader, scope, &args[at..], &[]);
    true
}

impl Scripts {
    fn nearest(reader: &mut Reader<'_>, scope: &Scope) -> Option<Self> {
        let file = reader.sources.nearest(&scope.locate(".")?, &["pyproject.toml"])?;
        let config: Value = toml::from_str(&reader.text(&file)?).ok()?;
        Some(Self { all: config.pointer("/tool/pdm/scripts")?.clone(), file })
    }

    fn root(&self) -> RelPath {
        self.file.parent().unwrap_or_default()
    }

    /// A script with its `pre_` and `post_` scripts, or else a program. `callers` are the composite
    /// scripts that lead to it, innermost first.
    fn run(&self, reader: &mut Reader<'_>, scope: &Scope, argv: &[String], callers: &[&Value]) {
        let Some((name, args)) = argv.split_first() else { return };
        if self.all.get(name).is_none() {
            let scope = self.with_options(reader, scope, callers);
            reader.nested(&scope, |reader| call::read(reader, &scope, argv));
            return;
        }
        let around = |prefix: &str| (format!("{prefix}_{name}"), &[][..]);
        for (name, args) in [around("pre"), (name.clone(), args), around("post")] {
            let Some(script) = self.all.get(&name) else { continue };
            reader.enter(scope, Link::new(Source::Task, &self.file, &name), |reader, mut scope| {
                scope.move_to(self.root());
                self.read(reader, &scope, script, args, &[&[script], callers].concat());
            });
        }
    }

    fn read(
        &self,
        reader: &mut Reader<'_>,
        scope: &Scope,
        script: &Value,
        args: &[String],
        options: &[&Value],
    ) {
        if let Some(lines) = script.get("composite") {
            for line in with_args(scope, &texts(lines), args) {
                match shlex::split(&line) {
                    Some(argv) => self.run(reader, scope, &argv, options),
                    None => reader.cannot_read_in(scope, "a command has an open quote"),
                }
            }
            return;
        }
        let scope = &self.with_options(reader, scope, options);
        let line = match first([&script["cmd"], &script["shell"], script]) {
            Value::Array(_) => {
                let word = |it: &Value| match text(it) {
                    word if word.contains("{args") || word == "{pdm}" => word,
                    word => quoted(&[word]),
                };
                Vec::from_iter(items(first([&script["cmd"], script])).iter().map(word)).join(" ")
            }
            Value::String(line) => line.clone(),
            _ => return reader.cannot_read_in(scope, "it calls a Python function"),
        };
        let line = with_args(scope, &[line], args).concat();
        if script["shell"].is_string() {
            return shell::read(reader, scope, &line, shell::Options::default());
        }
        let Some(words) = shlex::split(&line) else {
            return reader.cannot_read_in(scope, "a command has an open quote");
        };
        let argv = Vec::from_iter(words.iter().map(|it| dotenv::expand(reader, scope, it)));
        call::read(reader, scope, &argv);
    }

    /// A caller's options win over those of the script that it calls, and these over the shared ones.
    fn with_options(&self, reader: &mut Reader<'_>, scope: &Scope, options: &[&Value]) -> Scope {
        let (mut scope, all) = (scope.clone(), [&[&self.all["_"]], options].concat());
        let last = |key: &str| first(all.iter().rev().map(|it| &it[key]));
        let file = first([&last("env_file")["override"], last("env_file")]).as_str();
        if let Some(file) = file.and_then(|it| self.root().resolve(it)) {
            let loader = Loader { overrides: last("env_file").is_object(), is_pythons: true };
            dotenv::load(reader, &mut scope, &file, loader);
        }
        for (name, value) in all.iter().flat_map(|it| entries(&it["env"])) {
            let value = dotenv::expand(reader, &scope, &text(value));
            scope.export(name, value);
        }
        if let Some(dir) = last("working_dir").as_str() {
            scope.move_to(self.root());
            scope.change_dir(dir);
        }
        scope
    }
}

/// The arguments go wherever `{args}` stands. If no line has that, they follow each.
fn with_args(scope: &Scope, lines: &[String], args: &[String]) -> Vec<String> {
    let (args, fields) = (quoted(args), pattern!(r"\{(args|pdm|run_cwd)(?::([^}]*))?\}"));
    let fill = |found: &Captures<'_>| match &found[1] {
        "pdm" => "pdm".to_owned(),
        "run_cwd" => absolute(&scope.dir),
        _ if args.is_empty() => found.get(2).map_or("", |it| it.as_str()).to_owned(),
        _ => args.clone(),
    };
    let rest = if lines.iter().any(|it| it.contains("{args")) { "" } else { &args };
    let line = |it: &String| format!("{} {rest}", fields.replace_all(it.trim_end(), fill));
    lines.iter().map(line).collect()
}
