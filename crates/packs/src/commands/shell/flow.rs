//! Lists, pipelines, branches and loops: which commands run, and whose failure counts.

use std::fmt::Display;
use std::rc::Rc;

use brush_parser::ast::{self, AndOr, Command, CompoundCommand as Compound};

use super::{Jump, Shell, Status};
use crate::commands::reader::{MAX_NAMES, Reader};
use crate::commands::scope::Reach;
use crate::commands::step::Obstacle;
use crate::commands::text::{brief, is_known};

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
        let first = reader.steps.len();
        let mut status = self.pipeline(reader, &list.first);
        for next in &list.additional {
            if self.jump.is_some() {
                break;
            }
            let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = next;
            let is_or = matches!(next, AndOr::Or(_));
            reader.is_whole &= !is_or;
            if !is_or {
                reader.may_stop();
            }
            let read = |shell: &mut Self, reader: &mut Reader<'_>| shell.pipeline(reader, pipeline);
            status = match (status, is_or) {
                (Status::True | Status::Ran, false) | (Status::False, true) => {
                    match read(self, reader) {
                        Status::True if status == Status::Ran => Status::Ran,
                        next => next,
                    }
                }
                (Status::True, true) | (Status::False, false) => status,
                (Status::Unknown, _) => {
                    self.maybe(reader, &list.first, read);
                    Status::Unknown
                }
                (Status::Ran, true) => self.on_failure(reader, first, &list.first, read),
            };
        }
        status
    }

    /// Reads what follows a failure of the steps from `first` on, which it may pass on or ignore.
    fn on_failure(
        &self,
        reader: &mut Reader<'_>,
        first: usize,
        command: &dyn Display,
        read: impl FnOnce(&mut Self, &mut Reader<'_>) -> Status,
    ) -> Status {
        let mut branch = self.clone();
        branch.scope.hinder(Obstacle::Conditional(condition(reader, &format!("! {command}"))));
        let status = read(&mut branch, reader);
        // `|| failed=1` keeps the failure for later.
        if status == Status::True && branch.scope.variables == self.scope.variables {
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
        read: impl FnOnce(&mut Self, &mut Reader<'_>) -> Status,
    ) {
        let mut branch = self.clone();
        branch.scope.hinder(Obstacle::Conditional(condition(reader, test)));
        read(&mut branch, reader);
        reader.is_whole = false;
        if branch.jump == Some(Jump::Exit) {
            return;
        }
        for (name, variable) in branch.scope.variables.iter() {
            if self.scope.variables.get(name) != Some(variable) {
                self.scope.set(name, reader.unknown(&format!("${name}")), variable.reach);
            }
        }
        if branch.scope.cwd() != self.scope.cwd() {
            self.scope.lost_in = Some(branch.scope.lost_in.unwrap_or(branch.scope.dir.to_string()));
        }
        self.functions = branch.functions;
    }

    fn pipeline(&mut self, reader: &mut Reader<'_>, pipeline: &ast::Pipeline) -> Status {
        let first = reader.steps.len();
        let status = self.piped(reader, &pipeline.seq);
        reader.is_whole &= !pipeline.bang;
        match status {
            _ if !pipeline.bang => status,
            Status::True => Status::False,
            Status::False => Status::True,
            Status::Ran | Status::Unknown => {
                reader.hinder_from(first, &Obstacle::Captured);
                Status::Unknown
            }
        }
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
        self.clone().command(reader, last);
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
                self.repeat(reader, &it.0, it.0.0.iter().chain(&it.1.list.0))
            }
            Compound::ArithmeticForClause(it) => self.repeat(reader, &"for ((…))", &it.body.list.0),
            Compound::Arithmetic(_) | Compound::Coprocess(_) => Status::Unknown,
        };
        reader.nested(&scope, read).unwrap_or(Status::Ran)
    }

    fn repeat<'t>(
        &mut self,
        reader: &mut Reader<'_>,
        test: &dyn Display,
        body: impl IntoIterator<Item = &'t ast::CompoundListItem>,
    ) -> Status {
        self.maybe(reader, test, |shell, reader| {
            reader.repeating(|reader| shell.items(reader, body))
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
        let first = reader.steps.len();
        let negated = negated(test);
        let status = match negated {
            Some(pipeline) => self.piped(reader, &pipeline.seq),
            None => self.items(reader, &test.0),
        };
        reader.may_stop();
        match (status, negated.is_some()) {
            (Status::True, false) | (Status::False, true) => then(self, reader),
            (Status::True, true) | (Status::False, false) => otherwise(self, reader),
            // A program whose failure leads to `exit 1` is a check like any other.
            (Status::Ran, true) if self.fails(reader, then) => {
                self.on_failure(reader, first, test, then);
                otherwise(self, reader)
            }
            (Status::Ran, false) if self.fails(reader, otherwise) => {
                self.on_failure(reader, first, test, otherwise);
                then(self, reader)
            }
            (Status::Ran | Status::Unknown, _) => {
                reader.hinder_from(first, &Obstacle::Captured);
                let mut other = self.clone();
                self.maybe(reader, test, then);
                let before = other.scope.variables.clone();
                other.maybe(reader, &format!("! {test}"), otherwise);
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
        let (first, mut branch) = (reader.steps.len(), self.clone());
        let status = read(&mut branch, reader);
        let runs_nothing = reader.steps.drain(first..).count() == 0;
        status == Status::False || runs_nothing && branch.scope.variables != self.scope.variables
    }

    fn case(&mut self, reader: &mut Reader<'_>, case: &ast::CaseClauseCommand) -> Status {
        let value = self.joined(reader, &case.value.value);
        for item in &case.cases {
            let body = item.cmd.iter().flat_map(|list| &list.0);
            if !is_known(&value) {
                let test = format!("case {}", case.value);
                self.maybe(reader, &test, |shell, reader| shell.items(reader, body));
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

fn condition(reader: &Reader<'_>, test: &dyn Display) -> String {
    brief(reader.unknowns.shown(&test.to_string()).trim_end_matches(';'))
}
