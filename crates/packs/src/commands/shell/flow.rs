//! Lists, pipelines, branches and loops: which commands run, and whose failure counts.

use std::fmt::Display;
use std::rc::Rc;

use brush_parser::ast::{self, AndOr, Command, CompoundCommand as Compound};

use super::assertions::{matches, negation};
use super::{Jump, Shell, Status};
use crate::commands::reader::{MAX_NAMES, Reader};
use crate::commands::scope::Reach;
use crate::commands::step::Obstacle;
use crate::commands::text::is_known;

/// A test, and the body that follows if it passes.
type Clause<'t> = (Option<&'t ast::CompoundList>, &'t ast::CompoundList);

impl Shell {
    pub(super) fn items<'t>(
        &mut self,
        reader: &mut Reader<'_>,
        items: impl IntoIterator<Item = &'t ast::CompoundListItem>,
    ) -> Status {
        let (mut items, mut status) = (items.into_iter().peekable(), Status::True);
        while let Some(ast::CompoundListItem(list, separator)) = items.next() {
            if self.jump.is_some() || !reader.spend(&self.scope) {
                break;
            }
            let (first, handled) = (reader.steps.len(), reader.handled);
            status = self.and_or(reader, list);
            if self.options.errexit && !matches!(list.additional.last(), Some(AndOr::Or(_))) {
                reader.may_stop();
            }
            let is_background = matches!(separator, ast::SeparatorOperator::Async);
            let goes_on = items.peek().is_some() && self.jump.is_none() && !self.options.errexit;
            reader.is_whole &= !(is_background || goes_on && reader.steps.len() > first);
            if (is_background || goes_on) && !self.reads_status && reader.handled == handled {
                reader.hinder_from(first, &Obstacle::Ignored);
            }
        }
        status
    }

    fn and_or(&mut self, reader: &mut Reader<'_>, list: &ast::AndOrList) -> Status {
        let (start, mut last) = (reader.before(), (reader.before(), &list.first));
        let mut status = self.pipeline(reader, &list.first, list.additional.is_empty());
        for (next, count) in list.additional.iter().zip(1..) {
            if self.jump.is_some() {
                break;
            }
            let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = next;
            let is_or = matches!(next, AndOr::Or(_));
            reader.is_whole &= !is_or;
            if !is_or {
                reader.may_stop();
            }
            let (since, test) = std::mem::replace(&mut last, (reader.before(), pipeline));
            let is_last = count == list.additional.len();
            let read = |shell: &mut Self, reader: &mut Reader<'_>| {
                shell.pipeline(reader, pipeline, is_last)
            };
            status = match (status, is_or) {
                (Status::Ran, false) => {
                    let is_of_repo = reader.ran_on_repo(since, test);
                    let next = read(self, reader);
                    if next == Status::False && reader.has_failed(last.0) {
                        // The script goes on where the program fails, as it is meant to.
                        self.jump = None;
                        if is_of_repo {
                            reader.fail_if(&self.scope, &test.to_string());
                        }
                        Status::Unknown
                    } else if next == Status::True {
                        Status::Ran
                    } else {
                        next
                    }
                }
                (Status::True, false) | (Status::False, true) => read(self, reader),
                (Status::True, true) | (Status::False, false) => status,
                (Status::Unknown, _) => {
                    let holds = reader.has_looked(start).then(|| match is_or {
                        true => negation(&list.first),
                        false => list.first.to_string(),
                    });
                    self.maybe(reader, &list.first, holds, read);
                    Status::Unknown
                }
                (Status::Ran, true) => {
                    let holds = matches(test) && reader.ran_on_repo(since, test);
                    let holds = holds.then(|| negation(test));
                    self.on_failure(reader, start.step, &list.first, holds, read)
                }
            };
        }
        status
    }

    /// Reads what follows a failure of the steps from `first` on, which it may pass on or ignore.
    /// `holds` is the test that leads there, if it is one of the repo's files.
    fn on_failure(
        &self,
        reader: &mut Reader<'_>,
        first: usize,
        command: &dyn Display,
        holds: Option<String>,
        read: impl FnOnce(&mut Self, &mut Reader<'_>) -> Status,
    ) -> Status {
        let (before, mut branch) = (reader.before(), self.branch(reader, &format!("! {command}")));
        let status = read(&mut branch, reader);
        // `|| failed=1` keeps the failure for later.
        let is_kept = status == Status::True && branch.scope.variables != self.scope.variables;
        reader.has_passed(before);
        if let (true, Some(test)) = (reader.has_failed(before) || is_kept, holds) {
            reader.fail_if(&self.scope, &test);
        }
        if status == Status::True && !is_kept {
            reader.hinder_from(first, &Obstacle::Ignored);
        } else {
            reader.handled += 1;
        }
        Status::Ran
    }

    /// Reads what may or may not run. Whatever it changes is unknown afterwards.
    fn maybe(
        &mut self,
        reader: &mut Reader<'_>,
        test: &dyn Display,
        holds: Option<String>,
        read: impl FnOnce(&mut Self, &mut Reader<'_>) -> Status,
    ) {
        let (before, mut branch) = (reader.before(), self.branch(reader, test));
        read(&mut branch, reader);
        reader.is_whole = false;
        if let (true, Some(test)) = (reader.has_failed(before), &holds) {
            reader.fail_if(&self.scope, test);
        }
        if reader.has_passed(before) && branch.jump.is_some() && holds.is_some() {
            self.passes_if.clone_from(&holds);
        }
        if branch.jump == Some(Jump::Exit) {
            return;
        }
        for (name, variable) in branch.scope.variables.iter() {
            if self.scope.variables.get(name) != Some(variable) {
                let is_of_repo = holds.is_some() || branch.mentions_repo(reader, name);
                let value = reader.unknown_from(&format!("${name}"), is_of_repo);
                self.scope.set(name, value, variable.reach);
            }
        }
        if branch.scope.cwd() != self.scope.cwd() {
            self.scope.lost_in = Some(branch.scope.lost_in.unwrap_or(branch.scope.dir.to_string()));
        }
        self.functions = branch.functions;
    }

    fn branch(&self, reader: &Reader<'_>, test: &dyn Display) -> Self {
        let scope = self.scope.hindered(Obstacle::Conditional(reader.written(test)));
        Self { scope, passes_if: None, ..self.clone() }
    }

    /// `is_last` in its list, whose status is then the pipeline's.
    fn pipeline(
        &mut self,
        reader: &mut Reader<'_>,
        pipeline: &ast::Pipeline,
        is_last: bool,
    ) -> Status {
        let before = reader.before();
        let status = self.piped(reader, &pipeline.seq);
        reader.is_whole &= !pipeline.bang;
        let status = match status {
            _ if !pipeline.bang => status,
            Status::True => Status::False,
            Status::False => Status::True,
            Status::Ran | Status::Unknown => {
                reader.look_at_programs(before, status, pipeline);
                reader.hinder_from(before.step, &Obstacle::Captured);
                Status::Unknown
            }
        };
        if is_last {
            self.note_verdict(reader, pipeline, status, before);
        }
        status
    }

    fn piped(&mut self, reader: &mut Reader<'_>, commands: &[Command]) -> Status {
        let Some((last, earlier)) = commands.split_last() else { return Status::True };
        if earlier.is_empty() {
            return self.command(reader, last);
        }
        reader.is_whole = false;
        let first = reader.steps.len();
        earlier.iter().for_each(|command| _ = self.clone().command(reader, command));
        if !self.options.pipefail && !self.reads_status {
            reader.hinder_from(first, &Obstacle::Captured);
        }
        let is_direct = commands.iter().all(|it| matches!(it, Command::Simple(_)));
        reader.input = reader.listing_from(first).filter(|_| is_direct);
        self.clone().command(reader, last);
        reader.input = None;
        Status::Ran
    }

    fn command(&mut self, reader: &mut Reader<'_>, command: &Command) -> Status {
        match command {
            Command::Simple(command) => self.simple(reader, command),
            Command::Compound(command, redirects) => {
                reader.is_whole &= redirects.is_none();
                self.compound(reader, command)
            }
            Command::Function(_) if self.functions.len() >= MAX_NAMES => {
                reader.cannot_read_in(&self.scope, "there are too many functions to follow");
                Status::True
            }
            Command::Function(function) => {
                let body = Rc::new(function.body.0.clone());
                Rc::make_mut(&mut self.functions).insert(function.fname.value.clone(), body);
                Status::True
            }
            Command::ExtendedTest(test, _) => self.extended_test(reader, &test.expr).into(),
        }
    }

    pub(super) fn compound(&mut self, reader: &mut Reader<'_>, command: &Compound) -> Status {
        reader.is_whole &= matches!(command, Compound::BraceGroup(_) | Compound::Subshell(_));
        let scope = self.scope.clone();
        let read = |reader: &mut Reader<'_>| match command {
            Compound::BraceGroup(group) => self.items(reader, &group.list.0),
            Compound::Subshell(subshell) => self.clone().items(reader, &subshell.list.0),
            Compound::IfClause(it) => {
                let elses = it.elses.iter().flatten().map(|it| (it.condition.as_ref(), &it.body));
                let clauses = std::iter::once((Some(&it.condition), &it.then)).chain(elses);
                self.branches(reader, &Vec::from_iter(clauses))
            }
            Compound::CaseClause(case) => self.case(reader, case),
            Compound::ForClause(each) => self.for_each(reader, each),
            Compound::WhileClause(it) | Compound::UntilClause(it) => {
                self.repeat(reader, &it.0, &it.0.0, &it.1.list.0)
            }
            Compound::ArithmeticForClause(it) => {
                self.repeat(reader, &"for ((…))", &[], &it.body.list.0)
            }
            Compound::Arithmetic(it) => {
                if self.mentions_repo(reader, &it.expr.value) || it.expr.value.contains("$(") {
                    reader.look();
                }
                Status::Unknown
            }
            Compound::Coprocess(_) => Status::Unknown,
        };
        reader.nested(&scope, read).unwrap_or(Status::Ran)
    }

    fn repeat(
        &mut self,
        reader: &mut Reader<'_>,
        written: &dyn Display,
        test: &[ast::CompoundListItem],
        body: &[ast::CompoundListItem],
    ) -> Status {
        self.maybe(reader, written, None, |shell, reader| {
            reader.repeating(|reader| {
                let first = reader.steps.len();
                shell.items(reader, test);
                reader.hinder_from(first, &Obstacle::Captured);
                shell.items(reader, body)
            })
        });
        Status::Ran
    }

    fn branches(&mut self, reader: &mut Reader<'_>, clauses: &[Clause<'_>]) -> Status {
        let Some(((test, body), rest)) = clauses.split_first() else { return Status::True };
        let then = |shell: &mut Self, reader: &mut Reader<'_>| shell.items(reader, &body.0);
        let otherwise = |shell: &mut Self, reader: &mut Reader<'_>| {
            let scope = shell.scope.clone();
            reader.nested(&scope, |reader| shell.branches(reader, rest)).unwrap_or(Status::Ran)
        };
        let Some(test) = test else { return then(self, reader) };
        let (start, first) = (reader.before(), reader.steps.len());
        let negated = negated(test);
        let status = match negated {
            Some(pipeline) => self.piped(reader, &pipeline.seq),
            None => self.items(reader, &test.0),
        };
        reader.may_stop();
        reader.look_at_programs(start, status, test);
        let holds = reader.has_looked(start).then(|| reader.written(test));
        match (status, negated.is_some()) {
            (Status::True, false) | (Status::False, true) => then(self, reader),
            (Status::True, true) | (Status::False, false) => otherwise(self, reader),
            // A program whose failure leads to `exit 1` is a check like any other.
            (Status::Ran, true) if self.fails(reader, then) => {
                let holds = holds.filter(|_| negated.is_some_and(matches));
                self.on_failure(reader, first, test, holds, then);
                otherwise(self, reader)
            }
            (Status::Ran, false) if self.fails(reader, otherwise) => {
                self.on_failure(reader, first, test, None, otherwise);
                then(self, reader)
            }
            (Status::Ran | Status::Unknown, _) => {
                reader.hinder_from(first, &Obstacle::Captured);
                let mut other = self.clone();
                let opposite = holds.as_ref().map(|it| negation(it));
                self.maybe(reader, test, holds, then);
                // A program that is tried until it succeeds is no test.
                if status == Status::Ran && !test.0.iter().any(|it| matches(&it.0.first)) {
                    self.passes_if.clone_from(&other.passes_if);
                }
                let before = other.scope.variables.clone();
                other.maybe(reader, &format!("! {test}"), opposite, otherwise);
                for (name, it) in other.scope.variables.iter() {
                    if before.get(name) != Some(it) {
                        self.scope.set(name, it.value.clone(), it.reach);
                    }
                }
                self.scope.lost_in = self.scope.lost_in.take().or(other.scope.lost_in);
                Status::Ran
            }
        }
    }

    /// Whether a branch ends in failure, or notes one in a variable. It leaves no steps.
    fn fails(
        &self,
        reader: &mut Reader<'_>,
        read: impl FnOnce(&mut Self, &mut Reader<'_>) -> Status,
    ) -> bool {
        let (before, mut branch) = (reader.before(), self.clone());
        let status = read(&mut branch, reader);
        reader.has_failed(before);
        reader.has_passed(before);
        let runs_nothing = reader.steps.drain(before.step..).count() == 0;
        status == Status::False || runs_nothing && branch.scope.variables != self.scope.variables
    }

    fn case(&mut self, reader: &mut Reader<'_>, case: &ast::CaseClauseCommand) -> Status {
        let before = reader.before();
        let value = self.joined(reader, &case.value.value);
        let is_of_repo = reader.has_looked(before);
        for item in &case.cases {
            let body = item.cmd.iter().flat_map(|list| &list.0);
            if !is_known(&value) {
                let test = format!("case {}", case.value);
                let pattern = item.patterns.first().filter(|_| is_of_repo);
                let holds = pattern.map(|it| format!("[[ {} == {it} ]]", case.value));
                self.maybe(reader, &test, holds, |shell, reader| shell.items(reader, body));
            } else if item.patterns.iter().any(|it| self.matches(reader, &value, it) == Some(true))
            {
                return self.items(reader, body);
            }
        }
        Status::Ran
    }

    fn for_each(&mut self, reader: &mut Reader<'_>, each: &ast::ForClauseCommand) -> Status {
        let values = match &each.values {
            Some(words) => words.iter().flat_map(|it| self.fields(reader, &it.value)).collect(),
            None => self.args.clone(),
        };
        let values = Vec::from_iter(
            values.iter().flat_map(|it| super::matching_paths(reader, &self.scope, it)),
        );
        let mut status = Status::True;
        for value in values {
            let is_one = is_known(&value);
            self.scope.set(&each.variable_name, value, Reach::Local);
            let mut read = |reader: &mut Reader<'_>| self.items(reader, &each.body.list.0);
            status = if is_one { read(reader) } else { reader.repeating(read) };
            let jump = self.jump.take_if(|it| matches!(it, Jump::Break | Jump::Continue));
            if jump == Some(Jump::Break) || self.jump.is_some() {
                break;
            }
        }
        status
    }
}

/// The pipeline of a test that is only `! PIPELINE`.
fn negated(test: &ast::CompoundList) -> Option<&ast::Pipeline> {
    let [ast::CompoundListItem(list, _)] = &test.0[..] else { return None };
    (list.first.bang && list.additional.is_empty()).then_some(&list.first)
}
