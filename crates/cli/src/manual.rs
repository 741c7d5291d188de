//! The command line's description of itself: examples, completions and man pages.

use std::path::Path;

use checkride_engine::{Error, may_overwrite, rewrite};
use checkride_model::Env;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::args::Cli;

const EXIT_CODES: &str =
    "Exit codes: 0 every check passed, 1 a check failed, 2 no verdict (bad config or flags).";

/// Each one's arguments and purpose. It is shown under the command that it starts with.
const EXAMPLES: &[(&str, &str)] = &[
    ("", "Run every default check"),
    ("--changed", "Run those that this branch can have broken"),
    ("--only lint,types", "Run two slots"),
    ("--strict --digest", "Gate CI, and sum up any failures"),
    ("run --all --no-cache", "Run everything afresh, opt-in checks too"),
    ("run --sarif findings.sarif", "Also write the findings for code scanning"),
    ("watch --skip test", "Rerun all but the tests after each edit"),
    ("merge --strict shard-1 shard-2", "Judge a run that --shard split in two"),
    ("plan --changed", "See what this branch would run"),
    ("why api:test", "See what makes one target's tests run"),
    ("audit --only test", "Look for reads that the tests' keys miss"),
    ("graph --format mermaid", "Draw the graph for a Markdown page"),
    ("init --baseline", "Adopt this repo; only new findings will fail"),
    ("init --lang rust --name demo", "Scaffold a project in an empty directory"),
    ("guard --base origin/main", "Fail if this branch weakens the gate"),
    ("doctor --all", "Look at the opt-in checks' tools too"),
    ("fix --include format", "Run the linters' fixers and the formatter"),
    ("baseline", "Grandfather today's findings"),
    ("baseline diff origin/main", "List the debt that this branch adds or pays"),
    ("baseline merge base.json ours.json theirs.json", "Merge two sides' baselines"),
    ("recover --pick 1 --dry-run", "Preview restoring the first candidate"),
    ("agent-setup --harness claude,codex", "Set up two agents"),
    ("hooks add gate", "Install the stop gate alone"),
    ("hooks remove protect", "Take one hook out"),
    ("gate --harness cursor", "Answer the stop hook whose payload is on stdin"),
    ("triage ../api", "Run another repo's gate, and say what to read"),
    ("qa", "Sum up the reports in .check"),
    ("target add api --lang go --root api", "Check a Go module as a target"),
    ("cache status", "Show the store's place and size"),
    ("cache clean", "Empty the store"),
    ("completions bash", "Print the script for bash to source"),
    ("man ~/.local/share/man/man1", "Install the pages for this user"),
];

/// The parser, with its examples.
pub fn command() -> Command {
    let top = examples(|args| args.is_empty() || args.starts_with('-'));
    with_examples_below(Cli::command().after_help(format!("{top}\n{EXIT_CODES}")), "")
}

/// `typed` are the words that lead to the commands below `command`.
fn with_examples_below(command: Command, typed: &str) -> Command {
    command.mut_subcommands(|below| {
        let typed = format!("{typed}{} ", below.get_name());
        let text = examples(|args| args.starts_with(&typed) || args == typed.trim_end());
        with_examples_below(below.after_help(text), &typed)
    })
}

pub fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut without_hidden(), "checkride", &mut script);
    String::from_utf8(script).expect("the script is made of our own text")
}

pub fn write_pages(dir: &Path, env: &Env) -> Result<(), Error> {
    let mut command = without_hidden().disable_help_subcommand(true);
    command.build();
    let mut pages = vec![("ck.1".to_owned(), ck_page())];
    add_pages(&command, &mut pages);
    let is_ours =
        |head: &str| head.lines().any(|it| it.starts_with(".TH ") && it.contains("\"checkride "));
    let mut files = pages.iter().map(|(name, _)| dir.join(name));
    if let Some(file) = files.find(|file| !may_overwrite(file, env, is_ours)) {
        return Err(Error::not_ours(&file, "remove it, or name another directory"));
    }
    std::fs::create_dir_all(dir).map_err(Error::io("write man pages in", dir))?;
    pages.iter().try_for_each(|(name, text)| rewrite(&dir.join(name), text))
}

/// Adds each page's file name and text.
fn add_pages(command: &Command, pages: &mut Vec<(String, String)>) {
    let page = Man::new(command.clone()).source(concat!("checkride ", env!("CARGO_PKG_VERSION")));
    let mut text = Vec::new();
    page.render(&mut text).expect("memory can be written");
    pages.push((page.get_filename(), String::from_utf8(text).expect("it is our own text")));
    command.get_subcommands().for_each(|below| add_pages(below, pages));
}

/// `ck` parses its own arguments, so its page is its help.
fn ck_page() -> String {
    let (purpose, rest) = checkride_ck::HELP.split_once("\n\n").expect("a first paragraph");
    let (version, rest) = (env!("CARGO_PKG_VERSION"), rest.replace('-', r"\-"));
    format!(
        ".TH ck 1 \"\" \"checkride {version}\"\n.SH NAME\nck \\- {purpose}\n\
         .SH DESCRIPTION\n.nf\n{rest}.fi\n.SH \"SEE ALSO\"\n.BR checkride (1)\n"
    )
}

/// The generators would offer hidden commands too.
fn without_hidden() -> Command {
    let all = command();
    let shown = all.get_subcommands().filter(|it| !it.is_hide_set()).cloned();
    Command::new("checkride")
        .about(all.get_about().cloned().unwrap_or_default())
        .after_help(all.get_after_help().cloned().unwrap_or_default())
        .args(all.get_arguments().cloned())
        .subcommands(shown)
}

fn examples(is_wanted: impl Fn(&str) -> bool) -> String {
    let wanted = || EXAMPLES.iter().filter(|(args, _)| is_wanted(args));
    let width = wanted().map(|(args, _)| args.len()).max().unwrap_or(0);
    let lines = wanted().map(|(args, purpose)| format!("  checkride {args:width$}  # {purpose}\n"));
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("Examples:\n{lines}") }
}
