//! Checks that are written in the shell itself: `! grep …`, or a comparison that leads to `exit 1`.
//!
//! A test counts if it rests on the repo's files. One of CI's variables, or of the machine, only
//! guards the job.

use std::collections::HashSet;
use std::fmt::Display;

use brush_parser::ast::{self, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand};
use checkride_findings::pattern;

use super::{Shell, Status};
use crate::command_line::is_python;
use crate::commands::reader::Reader;
use crate::commands::scope::Scope;
use crate::commands::step::{Obstacle, Step};
use crate::commands::text::{among, brief, program};

/// Programs whose exit code is a search's or a comparison's answer.
const MATCHERS: &str = "grep egrep fgrep rg diff cmp";
/// Programs that tell of the machine or the network.
const OF_THE_MACHINE: &str = "id whoami uname hostname nproc lscpu df free ps env printenv date \
    getconf ldconfig dpkg apt brew pip pip3 rustup docker curl wget gh nc pg_isready sudo";

#[derive(Default)]
pub(in crate::commands) struct Assertions {
    /// The unknown values that come from the repo's files.
    marks: HashSet<char>,
    /// How often such a value, or a file, has been looked at.
    looks: usize,
    /// The `exit 1`s and `false`s that no branch has accounted for.
    failures: usize,
    /// The same, for `exit 0`.
    passes: usize,
}

/// Where the reader stood before a test or a branch.
#[derive(Clone, Copy)]
pub(in crate::commands) struct Before {
    pub step: usize,
    looks: usize,
    failures: usize,
    passes: usize,
}

impl Reader<'_> {
    pub fn before(&self) -> Before {
        let Assertions { looks, failures, passes, .. } = self.assertions;
        Before { step: self.steps.len(), looks, failures, passes }
    }

    /// Whether what was read since then ends in `exit 1`. It no longer counts for an outer branch.
    pub fn has_failed(&mut self, since: Before) -> bool {
        std::mem::replace(&mut self.assertions.failures, since.failures) > since.failures
    }

    /// Lists a check that fails where `test` holds.
    pub fn fail_if(&mut self, scope: &Scope, test: &str) {
        self.assert(scope, &format!("if {}; then exit 1; fi", self.written(&test)));
        self.handled += 1;
    }

    pub(super) fn has_passed(&mut self, since: Before) -> bool {
        std::mem::replace(&mut self.assertions.passes, since.passes) > since.passes
    }

    pub(super) fn look(&mut self) {
        self.assertions.looks += 1;
    }

    pub(super) fn has_looked(&self, since: Before) -> bool {
        self.assertions.looks > since.looks
    }

    /// What a substitution looked at counts only through its value.
    pub(super) fn forget_looks(&mut self, since: Before) {
        self.assertions.looks = since.looks;
    }

    /// Notes the use of a word.
    pub(super) fn look_at(&mut self, word: &str) {
        self.assertions.looks += usize::from(self.is_of_repo(word));
    }

    /// As [`Self::unknown`].
    pub(super) fn unknown_from(&mut self, written: &str, is_of_repo: bool) -> String {
        let mark = self.unknown(written);
        self.assertions.marks.extend(mark.chars().filter(|_| is_of_repo));
        mark
    }

    /// Notes that a test rests on the exit code of the programs in it, if it does.
    pub(super) fn look_at_programs(&mut self, since: Before, status: Status, text: &dyn Display) {
        if status == Status::Ran {
            self.assertions.looks = since.looks + usize::from(self.ran_on_repo(since, text));
        }
    }

    /// Whether the programs in `text`, which were read since then, tell something of the repo that
    /// no adapter judges.
    pub(super) fn ran_on_repo(&self, since: Before, text: &dyn Display) -> bool {
        let steps = &self.steps[since.step..];
        let is_other = |step: &Step| {
            step.reports_by_output()
                || among(OF_THE_MACHINE, program(&step.argv[0]))
                || step.argv.iter().skip(1).take(1).any(|it| among("--version version -V", it))
        };
        let is_given_its_input = || {
            let text = text.to_string();
            let first = text.split_whitespace().find(|word| *word != "!");
            text.contains("<<<") || first.is_some_and(|it| among("echo printf", it))
        };
        !steps.iter().any(is_other)
            && (self.has_looked(since) || !steps.is_empty() && !is_given_its_input())
    }

    pub(super) fn written(&self, test: &dyn Display) -> String {
        // The parser prints no space after a pipe.
        let text = pattern!(r" \|([\w.])").replace_all(&test.to_string(), " | $1").into_owned();
        brief(self.unknowns.shown(&text).trim_end_matches(';'))
    }

    fn is_of_repo(&self, value: &str) -> bool {
        value.chars().filter(|it| !it.is_ascii()).any(|mark| {
            self.assertions.marks.contains(&mark)
                || self.unknowns.written(mark).is_some_and(is_a_steps_output)
        })
    }

    fn assert(&mut self, scope: &Scope, text: &str) {
        self.is_whole = false;
        if self.search.is_none() {
            self.steps.push(Step {
                origin: (*scope.origin).clone(),
                dir: scope.dir.clone(),
                env: Vec::new(),
                argv: text.split_whitespace().map(str::to_owned).collect(),
                globs: Vec::new(),
                files: None,
                obstacle: scope.obstacle.clone().max(Some(Obstacle::InShell)),
            });
            self.steps.pop_if(|it| it.obstacle != Some(Obstacle::InShell));
        }
    }
}

/// Whether a workflow's expression reads what an earlier step of its job found.
pub(in crate::commands) fn is_a_steps_output(expression: &str) -> bool {
    expression.contains("steps.") && expression.contains(".outputs.")
}

impl Shell {
    /// Lists a pipeline whose status is its list's, if that status is a test's answer.
    pub(super) fn note_verdict(
        &self,
        reader: &mut Reader<'_>,
        pipeline: &ast::Pipeline,
        status: Status,
        since: Before,
    ) {
        let is_a_test = match &pipeline.seq[..] {
            _ if pipeline.bang => status == Status::Unknown && reader.has_looked(since),
            [Command::Simple(it)] if among("exit return", name_of(it)) => reader.has_looked(since),
            [.., Command::Simple(it)] if is_an_inline_test(it) => true,
            [only] if is_a_comparison(only) => {
                status == Status::Unknown && reader.has_looked(since)
            }
            _ => matches(pipeline) && reader.ran_on_repo(since, pipeline),
        };
        if is_a_test {
            reader.assert(&self.scope, &reader.written(pipeline));
        }
    }

    /// Notes an `exit`, a `return` or a `false` with this status.
    pub(super) fn note_exit(&mut self, reader: &mut Reader<'_>, status: &str) {
        match status.parse::<i32>() {
            Ok(0) => reader.assertions.passes += 1,
            Ok(_) => match self.passes_if.take() {
                Some(test) => reader.fail_if(&self.scope, &negation(&test)),
                None => reader.assertions.failures += 1,
            },
            Err(_) => {}
        }
    }

    /// Whether the text names a variable whose value comes from the repo's files.
    pub(super) fn mentions_repo(&self, reader: &Reader<'_>, text: &str) -> bool {
        let mut names = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        names.any(|name| self.scope.get(name).is_some_and(|it| reader.is_of_repo(it)))
    }
}

pub(super) fn negation(test: &dyn Display) -> String {
    let test = test.to_string();
    test.strip_prefix("! ").map_or_else(|| format!("! {test}"), str::to_owned)
}

/// Whether the pipeline ends in a search or a comparison, and not in a filter.
pub(super) fn matches(pipeline: &ast::Pipeline) -> bool {
    let Some(Command::Simple(command)) = pipeline.seq.last() else { return false };
    let items = || command.suffix.iter().flat_map(|it| &it.0);
    let words = || items().filter_map(|it| if let Item::Word(it) = it { Some(it) } else { None });
    let has = |list: &str| words().any(|it| among(list, &it.value));
    let has_flag = |letter| {
        let mut flags = words().filter_map(|it| it.value.strip_prefix('-'));
        flags.any(|it| !it.starts_with('-') && it.contains(letter))
    };
    let is_saved = items().any(|item| {
        use ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget::Filename, IoRedirect::File};
        matches!(item, Item::IoRedirect(File(None | Some(1), Kind::Write | Kind::Append, Filename(to)))
            if to.value != "/dev/null")
    });
    match program(name_of(command)) {
        "jq" | "yq" => has_flag('e') || has("--exit-status"),
        "awk" => words().any(|it| it.value.contains("exit 1")),
        name if among(MATCHERS, name) || among("git xargs", name) && has(MATCHERS) => {
            // `git diff` is named by its flags.
            !is_saved && (!has_flag('v') || has_flag('q')) && (name != "git" || has("grep"))
        }
        _ => false,
    }
}

/// Whether a script in another language asserts something, or chooses to fail.
pub(in crate::commands) fn can_fail(script: &str) -> bool {
    pattern!(r"\bassert\b|\bexit ?\( ?[^0) ]|\bexit 1|\braise |\bthrow ").is_match(script)
}

/// `python -c`, `node -e`, or either with a here-document.
fn is_an_inline_test(command: &ast::SimpleCommand) -> bool {
    let name = program(name_of(command));
    (is_python(name) || among("node perl ruby", name)) && can_fail(&command.to_string())
}

fn is_a_comparison(command: &Command) -> bool {
    match command {
        Command::Simple(it) => among("test [", name_of(it)),
        Command::ExtendedTest(..) => true,
        Command::Compound(CompoundCommand::Arithmetic(it), _) => {
            ["<", ">", "==", "!="].iter().any(|sign| it.expr.value.contains(sign))
        }
        _ => false,
    }
}

fn name_of(command: &ast::SimpleCommand) -> &str {
    command.word_or_name.as_ref().map_or("", |word| &word.value)
}
