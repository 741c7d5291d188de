//! Finds the runs of a tool in a command of the user's, through shells and package scripts.
//!
//! A script that stops at a failure never gets past a grandfathered finding, and one that goes on to
//! another program has one exit code for both. Neither shows in the output.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::shell::{Token, tokens};
use crate::source::Source;

const MAX_DEPTH: usize = 8;

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash"];
const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
const INTERPRETERS: &[&str] =
    &["node", "tsx", "ts-node", "zx", "deno", "python", "ruby", "perl", "pwsh", "fish"];
#[rustfmt::skip]
const TASK_RUNNERS: &[&str] = &[
    "make", "gmake", "just", "task", "mage", "rake", "tox", "nox", "poe", "invoke", "turbo", "nx",
    "lerna", "moon", "wireit", "gulp", "grunt", "run-s", "run-p", "npm-run-all", "npm-run-all2",
    "concurrently", "pre-commit", "lefthook", "xtask",
];
/// With `run`, each of these takes the name of a task as well as that of a program.
const RUNS_TASKS: &[&str] = &["mise", "hatch", "pdm", "pipenv", "pixi", "rye", "go", "cargo"];
/// Words before a command that are not its program.
const KEYWORDS: &[&str] =
    &["if", "then", "else", "elif", "do", "while", "until", "!", "{", "}", "exec", "time"];
/// Commands that check nothing.
#[rustfmt::skip]
const CHORES: &[&str] = &[
    ":", "[", "[[", "cat", "echo", "esac", "eval", "export", "fi", "for", "kill", "local", "mkdir",
    "printf", "rm", "shift", "sleep", "tee", "test", "touch", "trap", "true", "unset", "wait",
];

/// One run of the tool.
#[derive(Clone)]
pub struct Call {
    pub argv: Vec<OsString>,
    /// Whether it may run in another directory than its check.
    pub is_elsewhere: bool,
}

#[derive(Clone)]
enum Step {
    Tool(Call),
    /// A program that is not known to be the tool.
    Other(Call),
    /// A program that runs commands which cannot be read, by name.
    Opaque(String),
    /// A failure before this may skip what follows.
    Stop,
}

/// The runs of `tool` that `argv` makes in `dir`, or why a finding of one could hide something.
pub fn calls(
    tool: &str,
    aliases: &[&str],
    argv: &[OsString],
    dir: &Path,
) -> Result<Vec<Call>, String> {
    let mut reader =
        Reader { tool, aliases, dir: Some(dir.to_owned()), depth: 0, steps: Vec::new() };
    reader.command(&Vec::from_iter(argv.iter().map(|word| word.to_string_lossy().into_owned())));
    let steps = reader.steps;
    // Where nothing is named like the tool, the first program stands in for it.
    let first = (steps.iter().position(|it| matches!(it, Step::Tool(_) | Step::Opaque(_))))
        .or_else(|| steps.iter().position(|it| matches!(it, Step::Other(_))));
    let (mut calls, mut may_stop) = (Vec::new(), false);
    for step in steps.into_iter().skip(first.unwrap_or(usize::MAX)) {
        match step {
            Step::Stop => may_stop = true,
            Step::Opaque(name) => {
                return Err(format!(
                    "`{name}` may stop at its first failing command. Run {tool} directly, from a \
                     shell script or from a package script"
                ));
            }
            Step::Other(call) if calls.is_empty() => calls.push(call),
            Step::Tool(call) if !may_stop => calls.push(call),
            Step::Tool(call) | Step::Other(call) => {
                let program = call.argv[0].display();
                let fault = if may_stop { "skips" } else { "shares its exit code with" };
                return Err(format!(
                    "when it fails, its script {fault} a later `{program}`. Give each command a check"
                ));
            }
        }
    }
    Ok(calls)
}

struct Reader<'a> {
    tool: &'a str,
    aliases: &'a [&'a str],
    /// `None` after a `cd`.
    dir: Option<PathBuf>,
    depth: usize,
    steps: Vec<Step>,
}

impl Reader<'_> {
    /// Launchers are many, so the first word that is known decides, wherever it stands.
    fn command(&mut self, words: &[String]) {
        for (at, word) in words.iter().enumerate() {
            let (name, rest) = (program_name(word), &words[at + 1..]);
            let operand = rest.iter().find(|word| !word.starts_with('-'));
            if let Some(script) =
                self.own_script(word).filter(|_| at == 0 || word.starts_with("./"))
            {
                return self.script_file(word, &script, rest);
            } else if self.is_tool(word, at == 0) {
                return self.steps.push(Step::Tool(self.call(&words[at..])));
            } else if SHELLS.contains(&name) {
                return self.shell(word, rest);
            } else if PACKAGE_MANAGERS.contains(&name) && self.package_script(name, rest) {
                return;
            }
            let interprets = INTERPRETERS
                .contains(&name.trim_end_matches(|it| "0123456789.".contains(it)))
                || name == "bun" && operand.is_some_and(|it| it.contains('.'));
            let runs_task = RUNS_TASKS.contains(&name) && operand.is_some_and(|it| it == "run");
            if TASK_RUNNERS.contains(&name)
                || interprets && !operand.is_some_and(|it| self.is_tool(it, false))
                || runs_task && (name == "mise" || !rest.iter().any(|it| self.is_tool(it, false)))
            {
                return self.steps.push(Step::Opaque(name.to_owned()));
            }
        }
        self.steps.extend(words.first().map(|_| Step::Other(self.call(words))));
    }

    /// A program may be a variant, such as `vue-tsc` or `eslint_d`.
    fn is_tool(&self, word: &str, is_program: bool) -> bool {
        let name = program_name(word);
        let name = if is_program { name } else { name.trim_start_matches("vue-") };
        let tool = self.tool;
        self.aliases.contains(&name)
            || match is_program {
                true => name.contains(tool),
                false => name == tool || word.contains("node_modules/") && name.starts_with(tool),
            }
    }

    fn call(&self, words: &[String]) -> Call {
        Call { argv: words.iter().map(Into::into).collect(), is_elsewhere: self.dir.is_none() }
    }

    /// The text of a script of the repo's, which an installed tool's launcher is not.
    fn own_script(&self, word: &str) -> Option<String> {
        let is_installed = |part| matches!(part, "node_modules" | ".venv" | "venv" | ".yarn");
        let path = self.dir.as_ref()?.join(word);
        let is_own = word.contains('/')
            && path.starts_with(self.dir.as_ref()?)
            && !word.split('/').any(is_installed);
        is_own.then(|| read(&path)).flatten().filter(|text| text.starts_with("#!"))
    }

    fn script_file(&mut self, name: &str, text: &str, args: &[String]) {
        let shebang = Vec::from_iter(text.lines().next().unwrap_or_default().split_whitespace());
        match shebang.iter().any(|word| SHELLS.contains(&program_name(word))) {
            true => self.script(text, args, shebang.iter().any(|it| sets(it, 'e'))),
            false => self.steps.push(Step::Opaque(name.to_owned())),
        }
    }

    fn shell(&mut self, name: &str, args: &[String]) {
        let is_flag =
            |at: &usize| args[*at].starts_with('-') || *at > 0 && sets(&args[at - 1], 'o');
        let flags = (0..args.len()).take_while(is_flag).count();
        let (flags, operands) = args.split_at(flags);
        let is_inline = flags.iter().any(|it| sets(it, 'c'));
        let text = operands.first().and_then(|it| match is_inline {
            true => Some(it.clone()),
            false => read(&self.dir.as_ref()?.join(it)),
        });
        let args = operands.get(1 + usize::from(is_inline)..).unwrap_or_default();
        match text {
            Some(text) => self.script(&text, args, flags.iter().any(|it| sets_errexit(it))),
            None => self.steps.push(Step::Opaque(name.to_owned())),
        }
    }

    /// False if the manager only launches a program.
    fn package_script(&mut self, manager: &str, args: &[String]) -> bool {
        let is_quiet = |word: &&String| {
            matches!(word.as_str(), "-s" | "--silent" | "-q" | "--quiet" | "--if-present")
                || word.starts_with("--config.verify-deps-before-run=")
        };
        let own = args.iter().position(|word| word == "--").unwrap_or(args.len());
        let words =
            args[..own].iter().filter(|word| !is_quiet(word)).chain(args.iter().skip(own + 1));
        let words = Vec::from_iter(words.map(String::as_str));
        let (name, extra, must_exist) = match words[..] {
            ["exec" | "x" | "dlx", ..] | [] => return false,
            ["run" | "run-script", name, ref extra @ ..] => (name, extra, manager == "npm"),
            [name, ref extra @ ..] => (name, extra, false),
        };
        let scripts = self.dir.as_deref().map(package_scripts).unwrap_or_default();
        // A flag of the manager's may choose other packages, of which the first to fail is the last.
        let has_flags = name.starts_with('-')
            || manager == "npm"
                && args[..own].iter().any(|it| it.starts_with('-') && !is_quiet(&it));
        let is_known = scripts[name].is_string();
        if has_flags
            || name.starts_with("workspace")
            || !is_known && (must_exist || self.dir.is_none())
        {
            self.steps.push(Step::Opaque(format!("{manager} {}", args.join(" "))));
            return true;
        }
        for hook in ["pre", "", "post"].into_iter().filter(|_| is_known) {
            if let Some(text) = scripts[format!("{hook}{name}")].as_str() {
                let extra = if hook.is_empty() { extra } else { &[] };
                self.steps.extend((hook == "post").then_some(Step::Stop));
                self.script(
                    &format!("{text} \"$@\""),
                    &Vec::from_iter(extra.iter().map(|it| (*it).to_owned())),
                    false,
                );
                self.steps.extend((hook == "pre").then_some(Step::Stop));
            }
        }
        is_known
    }

    fn script(&mut self, text: &str, args: &[String], mut stops_at_failure: bool) {
        if self.depth == MAX_DEPTH {
            return self.steps.push(Step::Opaque("a script that runs itself".to_owned()));
        }
        self.depth += 1;
        let mut loops = Vec::new();
        let mut tokens = tokens(text).into_iter().peekable();
        while let Some(token) = tokens.next() {
            let words = match token {
                Token::Command(words) => words,
                Token::And => {
                    self.steps.push(Step::Stop);
                    continue;
                }
                Token::Or => continue,
            };
            let is_prefix =
                |word: &&String| KEYWORDS.contains(&word.as_str()) || is_assignment(word);
            let (prefix, words) = words.split_at(words.iter().take_while(is_prefix).count());
            // What a substitution runs is not followed.
            if prefix
                .iter()
                .any(|it| it.contains(['(', '`']) && it.contains(&format!("{} ", self.tool)))
            {
                self.steps.push(Step::Opaque("$(…)".to_owned()));
            }
            loops.extend(prefix.iter().any(|it| it == "do").then_some(self.steps.len()));
            self.steps.extend(prefix.iter().any(|it| it == "then").then_some(Step::Stop));
            match words.first().map_or(":", String::as_str) {
                "cd" | "pushd" => self.dir = None,
                "set" => stops_at_failure |= words.iter().any(|it| sets_errexit(it)),
                "exit" | "return" | "break" => self.steps.push(Step::Stop),
                // The body runs again, after whatever in it may stop.
                "done" => self.steps.extend_from_within(loops.pop().unwrap_or(self.steps.len())..),
                "." | "source" => {
                    let text = words.get(1).and_then(|it| read(&self.dir.as_ref()?.join(it)));
                    self.script(&text.unwrap_or_default(), args, stops_at_failure);
                }
                chore if CHORES.contains(&chore) => {}
                _ => {
                    let expanded = words
                        .iter()
                        .flat_map(|it| if it == "$@" { args } else { std::slice::from_ref(it) });
                    self.command(&Vec::from_iter(expanded.cloned()));
                }
            }
            if stops_at_failure && !matches!(tokens.peek(), Some(Token::Or)) && !words.is_empty() {
                self.steps.push(Step::Stop);
            }
        }
        self.depth -= 1;
    }
}

/// The file's name, less the version that a launcher takes.
fn program_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.split('@').next().unwrap_or(name)
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_'))
}

/// Whether a word of short flags holds this one.
fn sets(word: &str, flag: char) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.contains(flag)
}

fn sets_errexit(word: &str) -> bool {
    sets(word, 'e') || word == "errexit"
}

fn read(path: &Path) -> Option<String> {
    let Source::Text(text) = Source::read(path) else { return None };
    Some(text.trim_start_matches('\u{feff}').to_owned())
}

/// Those of the nearest `package.json`.
fn package_scripts(dir: &Path) -> serde_json::Value {
    let text = dir.ancestors().find_map(|dir| read(&dir.join("package.json")));
    let manifest: serde_json::Value =
        serde_json::from_str(&text.unwrap_or_default()).unwrap_or_default();
    manifest["scripts"].clone()
}
