//! A simple command: its assignments, its words and its redirections.

use std::rc::Rc;

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, IoFileRedirectTarget as Target};

use super::{Jump, Shell, Status};
use crate::commands::call;
use crate::commands::reader::Reader;
use crate::commands::scope::Reach;
use crate::commands::step::Obstacle;
use crate::commands::text::{ITEM, MAX_VALUE, among, is_known};

/// Their arguments are assignments, which are not split into words.
const DECLARATIONS: &str = "export local declare readonly typeset";

/// The command, if the list is one simple command.
pub(super) fn only_command(list: &ast::CompoundList) -> Option<&ast::SimpleCommand> {
    let [ast::CompoundListItem(list, _)] = &list.0[..] else { return None };
    match &list.first.seq[..] {
        [ast::Command::Simple(command)] if list.additional.is_empty() => Some(command),
        _ => None,
    }
}

impl Shell {
    pub(super) fn simple(
        &mut self,
        reader: &mut Reader<'_>,
        command: &ast::SimpleCommand,
    ) -> Status {
        let prefix = || command.prefix.iter().flat_map(|it| &it.0);
        let suffix = || command.suffix.iter().flat_map(|it| &it.0);
        reader.is_whole &= prefix().chain(suffix()).all(|item| match item {
            Item::IoRedirect(it) => {
                matches!(it, ast::IoRedirect::File(_, _, Target::Duplicate(_) | Target::Fd(_)))
            }
            _ => true,
        });
        let name = command.word_or_name.as_ref().map_or("", |word| &word.value);
        if name.is_empty() || among(DECLARATIONS, name) {
            let exports = name == "export"
                || suffix().any(|it| matches!(it, Item::Word(it) if it.value == "-x"));
            prefix().chain(suffix()).for_each(|item| self.declare(reader, item, exports));
            return Status::True;
        }
        let argv = self.argv(reader, command);
        let Some((name, args)) = argv.split_first() else { return Status::True };
        if name == "echo" && suffix().any(writes_github_env) {
            let line = args.join(" ");
            reader.job.variables.extend(line.split_once('=').map(|it| (it.0.into(), it.1.into())));
        }
        let mut scope = self.scope.clone();
        for item in prefix() {
            let Item::AssignmentWord(assignment, written) = item else { continue };
            let value = self.assigned(reader, assignment);
            if !is_known(&value) && assignment.name.to_string() != "PATH" {
                scope.hinder(Obstacle::Unevaluated(reader.unknowns.shown(&written.value)));
            }
            scope.export(&assignment.name.to_string(), value);
        }
        // While it runs, its name is a program's, which ends any recursion.
        if let Some(body) = self.functions.get(name).cloned() {
            Rc::make_mut(&mut self.functions).remove(name);
            let outer = (std::mem::replace(&mut self.args, args.to_vec()), self.scope.clone());
            self.scope = scope;
            let status = self.compound(reader, &body);
            Rc::make_mut(&mut self.functions).entry(name.clone()).or_insert(body);
            self.jump.take_if(|it| *it == Jump::Return);
            (self.args, self.scope.obstacle) = (outer.0, outer.1.obstacle);
            if command.prefix.is_some() {
                self.scope.variables = outer.1.variables;
            }
            return status;
        }
        self.builtin(reader, name, args).unwrap_or_else(|| {
            call::read(reader, &scope, &argv);
            self.jump = (name == "exec" && !args.is_empty()).then_some(Jump::Exit);
            Status::Ran
        })
    }

    pub(super) fn argv(
        &mut self,
        reader: &mut Reader<'_>,
        command: &ast::SimpleCommand,
    ) -> Vec<String> {
        let mut argv = Vec::new();
        argv.extend(command.word_or_name.iter().flat_map(|it| self.fields(reader, &it.value)));
        for item in command.suffix.iter().flat_map(|it| &it.0) {
            match item {
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    argv.extend(self.fields(reader, &word.value));
                }
                Item::ProcessSubstitution(_, subshell) => {
                    let first = reader.steps.len();
                    self.clone()
                        .compound(reader, &ast::CompoundCommand::Subshell(subshell.clone()));
                    reader.hinder_from(first, &Obstacle::Captured);
                    argv.push(reader.unknown("<(…)"));
                }
                Item::IoRedirect(_) => {}
            }
        }
        argv
    }

    fn declare(&mut self, reader: &mut Reader<'_>, item: &Item, exports: bool) {
        let (name, value) = match item {
            Item::AssignmentWord(it, _) => (it.name.to_string(), self.assigned(reader, it)),
            Item::Word(word) if exports => match self.joined(reader, &word.value) {
                ref text if let Some((name, value)) = text.split_once('=') => {
                    (name.into(), value.into())
                }
                ref name if let Some(value) = self.scope.get(name) => {
                    (name.clone(), value.to_owned())
                }
                _ => return,
            },
            _ => return,
        };
        let is_exported =
            self.scope.variables.get(&name).is_some_and(|it| it.reach != Reach::Local);
        self.scope.set(
            &name,
            value,
            if exports || is_exported { Reach::Exported } else { Reach::Local },
        );
    }

    fn assigned(&mut self, reader: &mut Reader<'_>, assignment: &ast::Assignment) -> String {
        let name = assignment.name.to_string();
        let earlier = self.scope.get(&name).filter(|it| assignment.append && !it.is_empty());
        let earlier = earlier.map(str::to_owned);
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => {
                earlier.unwrap_or_default() + &self.joined(reader, &word.value)
            }
            ast::AssignmentValue::Array(items) => {
                let items = items.iter().flat_map(|(_, word)| self.fields(reader, &word.value));
                Vec::from_iter(earlier.into_iter().chain(items)).join(&ITEM.to_string())
            }
        };
        if value.len() > MAX_VALUE { reader.unknown(&format!("${name}")) } else { value }
    }
}

fn writes_github_env(item: &Item) -> bool {
    matches!(item, Item::IoRedirect(ast::IoRedirect::File(_, _, Target::Filename(file)))
        if file.value.contains("GITHUB_ENV"))
}
