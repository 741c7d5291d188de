//! Finds the tool behind `python -m`, `uv run`, `npx`, a package script and the like.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;

/// Launchers' flags that neither change the directory nor hide the tool.
const UV_SWITCHES: &str = "-q --quiet --frozen --locked --offline --no-sync --no-project --active \
    --isolated --all-extras --all-groups --all-packages --dev --no-dev -m --module --exact \
    --no-default-groups --no-editable --no-progress --no-cache --only-dev -U --upgrade -v";
const UV_OPTIONS: &str = "--with --extra --group --package --project --python -p --from --env-file \
    --only-group --no-group --no-extra --with-requirements --with-editable --resolution";
const PYTHON_SWITCHES: &str = "-u -B -b -bb -I -E -s";
const COVERAGE_SWITCHES: &str = "-p --parallel-mode -a --append --branch -m --module";
const COVERAGE_OPTIONS: &str = "--source --rcfile --include --omit --context --concurrency";
const NPX_SWITCHES: &str = "-y --yes --no --no-install --offline --bun -s --silent";

/// A tool and its own arguments.
#[derive(Default)]
pub(crate) struct Call {
    pub program: String,
    /// The program as it was typed, with its directory.
    pub path: String,
    pub args: Vec<String>,
    /// Where those arguments start in the typed command, unless a script holds them.
    pub start: usize,
    /// The directory of the package whose script runs it.
    pub script_dir: Option<PathBuf>,
    /// Whether that script has several commands, of which a failure stops the rest.
    pub is_chained: bool,
    /// Each `-W` and `-X` of the Python that starts it, with its value.
    pub python_options: Vec<(char, String)>,
    /// Whether its stdin is a terminal.
    pub has_terminal: bool,
    /// The variables that the script sets, which win over ours.
    pub script_variables: Vec<OsString>,
    /// Whether Python starts it as a module, with the directory on its import path.
    pub is_module: bool,
    /// Whether coverage.py starts it with no `--source`, and so may measure any module that it loads.
    pub is_all_measured: bool,
    /// Whether its launcher would download it.
    pub is_fetched: bool,
}

impl Call {
    /// The tool that `argv` runs in `cwd`.
    pub fn find(argv: &[OsString], cwd: &Path) -> Option<Self> {
        let words: Vec<_> = argv.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        Self::in_script(&words, cwd).or_else(|| Self::in_words(&words))
    }

    pub fn is(&self, program: &str, subcommand: &str) -> bool {
        self.program == program && self.args.first().is_some_and(|first| first == subcommand)
    }

    /// Whether the tool is given `flag`, alone or as `flag=value`.
    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().take_while(|word| *word != "--").any(|word| is_flag(word, flag))
    }

    pub fn value(&self, flag: &str) -> Option<&str> {
        let at = self.args.iter().position(|word| is_flag(word, flag))?;
        let joined = self.args[at].split_once('=').map(|(_, value)| value);
        joined.or(self.args.get(at + 1).map(String::as_str))
    }

    /// Puts `flags` after the first `subcommand` arguments, else after the tool's other flags.
    pub fn add_flags(
        &self,
        argv: &mut Vec<OsString>,
        subcommand: Option<usize>,
        flags: Vec<OsString>,
    ) {
        let at = if self.script_dir.is_some() {
            if Path::new(&argv[0]).ends_with("npm") && !argv.iter().any(|word| word == "--") {
                argv.push("--".into());
            }
            argv.len()
        } else {
            let dashes = self.args.iter().position(|word| word == "--");
            self.start + subcommand.or(dashes).unwrap_or(self.args.len())
        };
        argv.splice(at..at, flags);
    }

    /// The tool behind the launchers, with no script followed.
    pub fn in_words(words: &[String]) -> Option<Self> {
        let (mut at, mut is_fetched, mut python_options) = (0, false, Vec::new());
        let mut is_all_measured = false;
        loop {
            let program = file_name(words.get(at)?);
            let next = words.get(at + 1).map_or("", String::as_str);
            is_fetched |= matches!(
                (program, next),
                ("uvx" | "npx" | "bunx" | "pipx", _) | ("uv", "tool") | (_, "dlx")
            );
            at = match (program, next) {
                _ if is_python(program)
                    && let Some(module) = module_at(words, at + 1, &mut python_options) =>
                {
                    module
                }
                ("coverage", "run") => {
                    let tool = skip_flags(words, at + 2, COVERAGE_SWITCHES, COVERAGE_OPTIONS)?;
                    is_all_measured = !words[at..tool].iter().any(|it| is_flag(it, "--source"));
                    let is_a_runner = crate::tools::unittest::scripts::is_one(&words[tool]);
                    Some(tool).filter(|_| words[tool - 1] == "-m" || is_a_runner)?
                }
                ("uv", "run") => skip_flags(words, at + 2, UV_SWITCHES, UV_OPTIONS)?,
                ("uv", "tool") if words.get(at + 2)? == "run" => {
                    skip_flags(words, at + 3, UV_SWITCHES, UV_OPTIONS)?
                }
                ("ck", _) => skip_flags(words, at + 1, "", "")?,
                ("uvx", _) => skip_flags(words, at + 1, UV_SWITCHES, UV_OPTIONS)?,
                ("npx" | "bunx", _) => skip_flags(words, at + 1, NPX_SWITCHES, "")?,
                ("npm", "exec") if words.get(at + 2)? == "--" => at + 3,
                ("mise", "exec" | "x") | ("nx-cloud", "record")
                    if words.get(at + 2).is_some_and(|it| it == "--") =>
                {
                    at + 3
                }
                ("asdf", "exec") => at + 2,
                ("poetry" | "pdm" | "pipenv" | "pipx" | "yarn", "run")
                | ("pnpm" | "yarn", "exec" | "dlx") => skip_flags(words, at + 2, "", "")?,
                ("pnpm" | "yarn", _) => at + 1,
                _ => {
                    // A launcher takes `ruff@0.17.8`.
                    let named = program.split_once('@').filter(|_| at > 0);
                    let program = named.map_or(program, |(name, _)| name);
                    let (program, args) = (program.to_owned(), words[at + 1..].to_vec());
                    let is_module = at > 0
                        && matches!(&*words[at - 1], "-m" | "--module")
                        && !words[..at].iter().any(|word| word == "-I");
                    let (path, start) = (words[at].clone(), at + 1);
                    let found = Self { program, path, args, start, ..Self::default() };
                    return Some(Self {
                        is_module,
                        is_all_measured,
                        is_fetched,
                        python_options,
                        ..found
                    });
                }
            };
        }
    }

    /// The last command of a package script, which is the one that further arguments reach.
    fn in_script(words: &[String], cwd: &Path) -> Option<Self> {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let manager = file_name(words[0]);
        let (name, extra) = match (manager, &words[1..]) {
            ("npm" | "pnpm" | "yarn" | "bun", ["run" | "run-script", name, extra @ ..]) => {
                (*name, extra)
            }
            ("npm", ["test" | "t", extra @ ..]) => ("test", extra),
            ("pnpm" | "yarn", [name, extra @ ..]) => (*name, extra),
            _ => return None,
        };
        let (dir, scripts) = scripts(cwd)?;
        let script = scripts.get(name)?;
        let has_hook =
            ["pre", "post"].iter().any(|hook| scripts.contains_key(&format!("{hook}{name}")));
        // npm keeps the flags before `--` for itself, and some of them choose another package.
        let extra = match (manager, extra) {
            ("npm", ["--", extra @ ..]) => Some(extra),
            ("npm", [_, ..]) => None,
            _ => Some(extra),
        };
        let plain =
            !script.replace("&&", "").contains([';', '|', '&', '<', '>', '$', '`', '#', '\n'])
                && !script.split_whitespace().any(|word| word == "cd");
        let last = script.rsplit("&&").next()?.split_whitespace();
        let last =
            last.skip_while(|word| *word == "cross-env" || assignment(word.as_ref()).is_some());
        let words: Vec<String> =
            last.chain(extra.unwrap_or_default().iter().copied()).map(Into::into).collect();
        let call = Self::in_words(&words).filter(|call| !call.args.iter().any(|word| word == "--"));
        // An unreadable script still claims its name, so `pnpm tsc` is not mistaken for the tool.
        Some(Self {
            script_dir: Some(dir),
            script_variables: script
                .split_whitespace()
                .filter_map(|it| Some(assignment(it.as_ref())?.0))
                .collect(),
            is_chained: has_hook || script.contains("&&"),
            ..call.filter(|_| plain && extra.is_some()).unwrap_or_default()
        })
    }
}

/// Splits `NAME=VALUE`, as a shell would.
pub fn assignment(word: &OsStr) -> Option<(OsString, OsString)> {
    let bytes = word.as_bytes();
    let (name, value) = bytes.split_at(bytes.iter().position(|&byte| byte == b'=')?);
    let valid = !name.first()?.is_ascii_digit()
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    valid.then(|| (OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
}

pub(crate) fn is_flag(word: &str, flag: &str) -> bool {
    word.split('=').next() == Some(flag)
}

pub(crate) fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

pub(crate) fn is_python(program: &str) -> bool {
    let version = program.strip_prefix("python");
    version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

/// The index of the module that Python's arguments, which start at `at`, have it run.
fn module_at(words: &[String], mut at: usize, options: &mut Vec<(char, String)>) -> Option<usize> {
    loop {
        let word = words.get(at)?.as_str();
        at += 1;
        match word.split_at_checked(2)? {
            _ if matches!(word, "-m" | "-Im") => return Some(at),
            (flag @ ("-W" | "-X"), joined) => {
                let value = if joined.is_empty() { words.get(at)? } else { joined };
                at += usize::from(joined.is_empty());
                options.push((flag.chars().last()?, value.to_owned()));
            }
            _ if PYTHON_SWITCHES.split(' ').any(|it| it == word) => {}
            _ => return None,
        }
    }
}

/// The index of the first word that is not a flag. `None` at a flag that we do not know.
fn skip_flags(words: &[String], mut at: usize, switches: &str, options: &str) -> Option<usize> {
    let among = |list: &str, flag: &str| list.split_whitespace().any(|known| known == flag);
    loop {
        let word = words.get(at)?.as_str();
        at += match word.split_once('=') {
            _ if !word.starts_with('-') => return Some(at),
            _ if word == "--" => return Some(at + 1),
            Some((flag, _)) if among(options, flag) => 1,
            None if among(switches, word) => 1,
            None if among(options, word) => 2,
            _ => return None,
        };
    }
}

/// The directory of the nearest `package.json`, and its scripts.
fn scripts(cwd: &Path) -> Option<(PathBuf, HashMap<String, String>)> {
    #[derive(Deserialize)]
    struct Package {
        scripts: HashMap<String, String>,
    }
    let dir = cwd.ancestors().find(|dir| dir.join("package.json").is_file())?;
    let text = std::fs::read_to_string(dir.join("package.json")).ok()?;
    let package: Package = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    Some((dir.to_owned(), package.scripts))
}
