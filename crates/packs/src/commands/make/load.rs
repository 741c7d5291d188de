//! Reads a makefile's variables and rules in order, through its conditionals and includes.

use checkride_model::RelPath;
use makefile_lossless::MakefileVariant::GNUMake;
use makefile_lossless::{
    Conditional, ConditionalBranch, ConditionalItem, Makefile, MakefileItem, VariableDefinition,
};

use super::{Assignment, Make, Rule, Variable};
use crate::commands::reader::Reader;
use crate::commands::text::{MAX_VALUE, brief, is_known};

/// Where in a makefile an item stands.
#[derive(Clone)]
struct Place<'f> {
    file: &'f RelPath,
    /// A condition around it that cannot be decided.
    condition: Option<String>,
}

impl Make {
    pub(super) fn load(&mut self, reader: &mut Reader<'_>, file: &RelPath) {
        if self.files.contains(file) {
            return;
        }
        self.files.push(file.clone());
        let Some(text) = reader.text(file) else { return };
        let list = self.expand(reader, "$(MAKEFILE_LIST)");
        self.set("MAKEFILE_LIST", &format!("{list} {}", crate::commands::text::absolute(file)));
        let parsed = Makefile::parse_with_variant(&text, GNUMake);
        if let Some(error) = parsed.errors().first() {
            reader.cannot_read(file, format!("line {}: {}", error.line, error.message));
        }
        let items = Vec::from_iter(parsed.tree().items().map(ConditionalItem::Item));
        self.items(reader, &Place { file, condition: None }, items, &mut Vec::new());
    }

    /// `open` holds the rules that a recipe's line would belong to.
    fn items(
        &mut self,
        reader: &mut Reader<'_>,
        place: &Place<'_>,
        items: Vec<ConditionalItem>,
        open: &mut Vec<usize>,
    ) {
        let scope = self.scope.clone();
        reader.nested(&scope, |reader| {
            for item in items {
                match item {
                    ConditionalItem::Recipe(line)
                    | ConditionalItem::Item(MakefileItem::Recipe(line)) => {
                        let line = (line.shell_text(), place.condition.clone());
                        open.iter().for_each(|at| self.rules[*at].recipe.push(line.clone()));
                    }
                    ConditionalItem::Item(MakefileItem::Rule(rule)) => {
                        *open = self.rule(reader, place, &rule);
                        self.items(reader, place, rule.body_items().collect(), open);
                    }
                    ConditionalItem::Item(MakefileItem::Variable(it)) => {
                        self.variable(reader, place, &it)
                    }
                    ConditionalItem::Item(MakefileItem::Conditional(it)) => {
                        self.conditional(reader, place, &it, open)
                    }
                    ConditionalItem::Item(MakefileItem::Include(it)) => {
                        let paths = self.expand(reader, &it.path().unwrap_or_default());
                        self.include(reader, place, &paths, it.is_optional());
                    }
                    _ => {}
                }
            }
        });
    }

    fn include(
        &mut self,
        reader: &mut Reader<'_>,
        place: &Place<'_>,
        paths: &str,
        is_optional: bool,
    ) {
        let paths = Vec::from_iter(
            paths.split_whitespace().flat_map(|it| self.wildcard(reader, it, false)),
        );
        for path in paths {
            // CI's checkout lacks what git ignores, such as a developer's own settings.
            match self
                .scope
                .locate(&path)
                .filter(|it| reader.sources.is_file(it) && !reader.sources.is_ignored(it))
            {
                Some(file) => self.load(reader, &file),
                None if is_optional || place.condition.is_some() => {}
                None => {
                    let path = reader.unknowns.shown(&path);
                    reader.cannot_read(
                        place.file,
                        format!("it includes {path}, which is not in this repo"),
                    );
                }
            }
        }
    }

    fn conditional(
        &mut self,
        reader: &mut Reader<'_>,
        place: &Place<'_>,
        it: &Conditional,
        open: &mut Vec<usize>,
    ) {
        let mut place = place.clone();
        for branch in it.branches() {
            let truth = self.holds(reader, &branch);
            if truth.is_none() {
                let written =
                    [branch.conditional_type(), branch.condition()].map(Option::unwrap_or_default);
                place.condition = Some(brief(&written.join(" ")));
            }
            if truth != Some(false) {
                self.items(reader, &place, branch.items().collect(), open);
            }
            if truth == Some(true) {
                break;
            }
        }
    }

    fn holds(&mut self, reader: &mut Reader<'_>, branch: &ConditionalBranch) -> Option<bool> {
        let Some(kind) = branch.conditional_type() else { return Some(true) };
        let is_so = match branch.ifeq_args() {
            Some((left, right)) => {
                let sides = [left, right].map(|it| self.expand(reader, it.trim()));
                sides.iter().all(|it| is_known(it)).then(|| sides[0] == sides[1])?
            }
            None => {
                let name = self.expand(reader, &branch.condition()?);
                self.variables.get(name.trim()).is_some_and(|it| !it.text.is_empty())
            }
        };
        Some(is_so != kind.starts_with("ifn"))
    }

    fn rule(
        &mut self,
        reader: &mut Reader<'_>,
        place: &Place<'_>,
        rule: &makefile_lossless::Rule,
    ) -> Vec<usize> {
        let mut words = |written: Vec<String>| {
            let words = self.expand(reader, &written.join(" "));
            Vec::from_iter(
                words.split_whitespace().map(|it| it.trim_start_matches("./").to_owned()),
            )
        };
        let targets = words(rule.targets().collect());
        let assignment = rule.scoped_assignment().and_then(|it| assignment(&it));
        let prerequisites = words(rule.prerequisites().filter(|_| assignment.is_none()).collect());
        let order_only = words(rule.order_only_prerequisites().collect());
        let mut added = Vec::new();
        for target in targets {
            let is_pattern = target.contains('%');
            if !is_pattern && !target.starts_with('.') && assignment.is_none() {
                self.default_goal.get_or_insert_with(|| target.clone());
            }
            self.exports_all |= target == ".EXPORT_ALL_VARIABLES";
            // Every name is taken to be phony, and this list can be long.
            if target == ".PHONY" || !reader.spend(&self.scope) {
                continue;
            }
            added.push(self.rules.len());
            self.rules.push(Rule {
                file: place.file.clone(),
                pattern: is_pattern.then(|| target.clone()).or(rule.static_pattern()),
                prerequisites: prerequisites.clone(),
                order_only: order_only.clone(),
                recipe: Vec::new(),
                assignment: assignment.clone(),
                adds_to_others: rule.is_double_colon(),
            });
            let key = if is_pattern { "%".to_owned() } else { target };
            self.by_target.entry(key).or_default().push(self.rules.len() - 1);
        }
        added
    }

    fn variable(
        &mut self,
        reader: &mut Reader<'_>,
        place: &Place<'_>,
        definition: &VariableDefinition,
    ) {
        let Some(mut assignment) = assignment(definition) else {
            let names = self.expand(reader, &Vec::from_iter(definition.names()).join(" "));
            if definition.is_export() {
                self.exports_all |= definition.names().next().is_none();
                self.exported.extend(names.split_whitespace().map(str::to_owned));
            }
            return;
        };
        assignment.name = self.expand(reader, &assignment.name);
        if place.condition.is_some() {
            assignment.text = reader.unknown(&format!("$({})", assignment.name));
        }
        if definition.is_override() {
            self.overrides.remove(&assignment.name);
        }
        self.assign(reader, &assignment);
    }

    pub(super) fn assign(&mut self, reader: &mut Reader<'_>, assignment: &Assignment) {
        let Assignment { name, operator, text, is_exported } = assignment;
        self.exported.extend(is_exported.then(|| name.clone()));
        let earlier = self.variables.get(name).cloned();
        let (mut text, is_simple) = match (operator.as_str(), earlier) {
            _ if self.overrides.contains(name) => return,
            ("?=", Some(_)) => return,
            ("+=", Some(it)) if it.is_simple => {
                (format!("{} {}", it.text, self.expand(reader, text)), true)
            }
            ("+=", Some(it)) => (format!("{} {text}", it.text), false),
            ("=" | "?=" | "+=", _) => (text.clone(), false),
            ("!=", _) => (self.expand(reader, &format!("$(shell {text})")), true),
            _ => (self.expand(reader, text), true),
        };
        if text.len() > MAX_VALUE {
            text = reader.unknown(&format!("$({name})"));
        }
        self.variables.insert(name.clone(), Variable { text, is_simple });
    }
}

fn assignment(definition: &VariableDefinition) -> Option<Assignment> {
    let operator =
        definition.assignment_operator().or(definition.is_define().then(|| "=".to_owned()))?;
    let text = definition.value_for(GNUMake).unwrap_or_default();
    Some(Assignment {
        name: definition.name()?,
        operator,
        text,
        is_exported: definition.is_export(),
    })
}
