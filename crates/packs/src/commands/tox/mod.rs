//! The commands of tox's environments.

mod config;
mod factors;

use std::rc::Rc;

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use globset::Glob;

use self::config::Config;
use super::reader::Reader;
use super::scope::{Reach, Scope};
use super::step::{Link, Obstacle, Source};
use super::text::{MAX_VALUE, absolute, among, is_known, operands, option, options, quoted};

const OPTIONS: &str = "-e -m -f -c --conf -x --override -p --parallel --installpkg --workdir --root \
    --result-json --skip-missing-interpreters -s --colored --discover --runner --hashseed --py";

/// One environment of a run.
struct Environment<'a> {
    config: &'a Config,
    name: &'a str,
    posargs: &'a [String],
    scope: Scope,
}

/// Reads `tox ARGS`. False if it runs no environment that can be found.
pub(super) fn call(reader: &mut Reader<'_>, scope: &Scope, args: &[String]) -> bool {
    let (words, posargs) = operands(args, OPTIONS);
    let own = &args[..args.len() - posargs.len()];
    let is_a_run = words
        .first()
        .is_none_or(|it| among("run r run-parallel p", it) || option(own, "-f -m").is_some());
    if !is_a_run
        || own.iter().any(|it| among("--notest -n --version --help -l -a -av --listenvs", it))
    {
        return false;
    }
    let Some(config) = Config::find(reader, scope, option(own, "-c --conf")) else { return false };
    let Some(names) = chosen(&config, scope, own).filter(|names| !names.is_empty()) else {
        reader.cannot_tell(&config.file, "tox", own);
        return false;
    };
    let first_step = reader.steps.len();
    for name in &names {
        reader.enter(scope, Link::new(Source::Environment, &config.file, name), |reader, scope| {
            Environment { config: &config, name, posargs, scope }.read(reader);
        });
    }
    reader.drop_repeats(first_step);
    true
}

fn chosen(config: &Config, scope: &Scope, args: &[String]) -> Option<Vec<String>> {
    let mut given = Vec::from_iter(options(args, "-e"));
    given.extend(
        scope
            .get("TOX_ENV")
            .or(scope.get("TOXENV"))
            .filter(|it| given.is_empty() && !it.is_empty()),
    );
    // A job often works out the name of its Python, which matters to no command.
    let named =
        |it: &str| pattern!(r"^(py)?[\x{100003}-\x{10FFFF}]+").replace(it, "py").into_owned();
    let is_python = |it: &str| is_known(it) || it.starts_with("py") || it.contains('-');
    if given == ["ALL"] {
        return Some(config.all());
    } else if !given.is_empty() {
        let names = given.iter().flat_map(|it| factors::names(it));
        return names
            .map(|it| is_python(&it).then(|| named(&it)).filter(|it| is_known(it)))
            .collect();
    }
    let after = |flag: &str| {
        Vec::from_iter(
            args.iter().skip_while(|it| *it != flag).skip(1).take_while(|it| !it.starts_with('-')),
        )
    };
    let (labels, wanted) = (after("-m"), after("-f"));
    Some(match (&labels[..], &wanted[..]) {
        ([], []) => config.default_list(),
        ([], _) => {
            let has = |name: &String, factor: &String| match is_known(factor) {
                true => factors::matches(factor, name),
                false => pattern!(r"^(py|\d)").is_match(name),
            };
            config.all().into_iter().filter(|name| wanted.iter().all(|it| has(name, it))).collect()
        }
        _ => labels.iter().flat_map(|label| config.labelled(label)).collect(),
    })
}

impl Environment<'_> {
    fn read(mut self, reader: &mut Reader<'_>) {
        self.scope.move_to(self.config.dir());
        let passed = self.lines(reader, "pass_env").join(" ");
        let passed = passed.split([' ', ',']).filter_map(|it| Glob::new(it).ok());
        let passed = Vec::from_iter(passed.map(|it| it.compile_matcher()));
        for (name, variable) in Rc::make_mut(&mut self.scope.variables) {
            if !passed.iter().any(|it| it.is_match(name)) {
                variable.reach = Reach::Ambient;
            }
        }
        for line in self.lines(reader, "set_env") {
            line.split_once('=')
                .inspect(|(name, value)| self.scope.export(name.trim(), value.trim()));
        }
        self.lines(reader, "change_dir").first().inspect(|dir| self.scope.change_dir(dir));
        if self
            .lines(reader, "ignore_outcome")
            .first()
            .is_some_and(|it| it.eq_ignore_ascii_case("true"))
        {
            self.scope.hinder(Obstacle::Ignored);
        }
        if let Some(platform) = self
            .lines(reader, "platform")
            .first()
            .filter(|it| !it.contains("linux") && !it.contains(['!', '*']))
        {
            self.scope.hinder(Obstacle::Platform(platform.clone()));
        }
        for key in ["commands_pre", "commands", "commands_post"] {
            for line in self.lines(reader, key) {
                let (command, scope) = match line.strip_prefix('-') {
                    Some(command) => (command, self.scope.hindered(Obstacle::Ignored)),
                    None if line.starts_with('!') => {
                        (&line[1..], self.scope.hindered(Obstacle::Captured))
                    }
                    None => (&*line, self.scope.clone()),
                };
                match shlex::split(command) {
                    Some(mut argv) => {
                        // Such a flag only moves scratch files to tox's own directory.
                        let scratch = pattern!(r"^--[\w-]+=\{(env_?(tmp_?|log_?)?|temp_)dir\}");
                        argv.retain(|word| {
                            is_known(word) || !scratch.is_match(&reader.unknowns.shown(word))
                        });
                        super::call::read(reader, &scope, &argv);
                    }
                    None => reader.cannot_read_in(&scope, "a command has an open quote"),
                }
            }
        }
    }

    fn lines(&self, reader: &mut Reader<'_>, key: &str) -> Vec<String> {
        let text = self.substitute(reader, self.config.setting(self.name, key).unwrap_or_default());
        text.lines().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
    }

    /// The lines that apply to it, with what is in braces replaced.
    fn substitute(&self, reader: &mut Reader<'_>, text: &str) -> String {
        let text = factors::applying(text, self.name).replace("[]", "{posargs}");
        let read = |reader: &mut Reader<'_>| {
            let braces = pattern!(r"\\([{}:])|\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}");
            let mut size = 0;
            let replace = |found: &Captures<'_>| {
                let Some(inner) = found.get(2) else { return found[1].to_owned() };
                let value =
                    (size <= MAX_VALUE).then(|| self.value(reader, inner.as_str())).flatten();
                size += value.as_ref().map_or(0, String::len);
                value.unwrap_or_else(|| reader.unknown(&found[0]))
            };
            braces.replace_all(&text, replace).into_owned()
        };
        reader.nested(&self.scope, read).unwrap_or_default()
    }

    fn value(&self, reader: &mut Reader<'_>, inner: &str) -> Option<String> {
        if let Some((section, key)) = inner.strip_prefix('[').and_then(|it| it.split_once(']')) {
            return Some(self.substitute(reader, self.config.get(section, key)?));
        }
        let (name, rest) = inner.split_once(':').unwrap_or((inner, ""));
        Some(match name.replace('_', "").as_str() {
            "posargs" if self.posargs.is_empty() => self.substitute(reader, rest),
            "posargs" => quoted(self.posargs),
            "env" => {
                let (variable, default) = rest.split_once(':').unwrap_or((rest, ""));
                self.scope
                    .get(variable)
                    .map_or_else(|| self.substitute(reader, default), str::to_owned)
            }
            "tty" => rest.split_once(':').map_or("", |it| it.1).to_owned(),
            "toxinidir" | "toxroot" => absolute(&self.config.dir()),
            "envname" => self.name.to_owned(),
            "envpython" | "basepython" => "python".to_owned(),
            "/" => "/".to_owned(),
            "" => ":".to_owned(),
            _ => return None,
        })
    }
}
