//! GNU Make targets, with their prerequisites. Every target is taken to be out of date.

mod expand;
mod load;

use std::collections::{BTreeMap, BTreeSet};

use checkride_model::RelPath;

use super::reader::Reader;
use super::scope::{Reach, Scope};
use super::shell::{self, Options};
use super::step::{Link, Obstacle, Source};
use super::text::{ITEM, absolute, among, is_known, operands, option};

const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const OPTIONS: &str = "-C --directory -f --file --makefile -I -o -W";
/// Carries a command line's variables to the makes that it starts.
const OVERRIDES: &str = "MAKEOVERRIDES";

#[derive(Default)]
struct Make {
    scope: Scope,
    variables: BTreeMap<String, Variable>,
    /// The command line's variables, which a makefile cannot change.
    overrides: BTreeSet<String>,
    exported: BTreeSet<String>,
    exports_all: bool,
    rules: Vec<Rule>,
    /// Indexes of `rules`. A pattern is listed under `%`.
    by_target: BTreeMap<String, Vec<usize>>,
    default_goal: Option<String>,
    files: Vec<RelPath>,
    made: BTreeSet<String>,
}

#[derive(Clone)]
struct Variable {
    text: String,
    /// Whether it was expanded when it was set.
    is_simple: bool,
}

#[derive(Clone)]
struct Assignment {
    name: String,
    operator: String,
    text: String,
    is_exported: bool,
}

#[derive(Clone, Default)]
struct Rule {
    file: RelPath,
    /// What a target must match to give the stem.
    pattern: Option<String>,
    prerequisites: Vec<String>,
    /// Made first too, but in no automatic variable.
    order_only: Vec<String>,
    /// Each line, with the condition around it that cannot be decided.
    recipe: Vec<(String, Option<String>)>,
    assignment: Option<Assignment>,
    adds_to_others: bool,
}

/// Reads `make ARGS`. False if it has no such makefile or target.
pub(super) fn call(reader: &mut Reader<'_>, scope: &Scope, args: &[String]) -> bool {
    let mut scope = scope.inherited();
    option(args, "-C --directory").inspect(|dir| scope.change_dir(dir));
    let file = match option(args, "-f --file --makefile") {
        Some(path) => scope.locate(path),
        None => scope.locate(".").and_then(|dir| reader.sources.first(&dir, &NAMES)),
    };
    let is_own = |file: &RelPath| reader.sources.is_file(file) && !reader.sources.is_ignored(file);
    let Some(file) = file.filter(is_own) else { return false };
    if args.iter().any(|it| among("-n --dry-run --just-print -q --version -v", it)) {
        return false;
    } else if args.iter().any(|it| among("-i --ignore-errors", it)) {
        scope.hinder(Obstacle::Ignored);
    }
    // What `-j` is given.
    let is_count = |at: usize| {
        at > 0
            && among("-j -l --jobs", &args[at - 1])
            && (!is_known(&args[at]) || args[at].parse::<u32>().is_ok())
    };
    let args =
        Vec::from_iter((0..args.len()).filter(|at| !is_count(*at)).map(|at| args[at].clone()));
    let (given, mut goals): (Vec<_>, Vec<_>) =
        operands(&args, OPTIONS).0.into_iter().partition(|it| it.contains('='));
    let mut make = Make::new(scope, &given, &goals);
    make.load(reader, &file);
    let default =
        Some(make.expand(reader, "$(.DEFAULT_GOAL)").trim().to_owned()).filter(|it| !it.is_empty());
    let default = default.or(make.default_goal.clone()).filter(|_| goals.is_empty());
    goals.extend(default.as_deref());
    if goals.is_empty()
        || goals.iter().any(|goal| !is_known(goal) || make.rules_of(goal).is_empty())
    {
        reader.cannot_tell(&file, "make", &args);
        return false;
    }
    let scope = make.scope.clone();
    goals.iter().for_each(|goal| make.target(reader, &scope, goal));
    true
}

impl Make {
    fn new(mut scope: Scope, given: &[&str], goals: &[&str]) -> Self {
        let inherited = scope.get(OVERRIDES).unwrap_or_default().to_owned();
        let given = Vec::from_iter(inherited.split_terminator(ITEM).chain(given.iter().copied()));
        scope.set(OVERRIDES, given.join(&ITEM.to_string()), Reach::Ambient);
        let mut make = Self::default();
        let dir = absolute(&scope.dir);
        let own = [
            ("MAKE", "make"),
            ("CURDIR", &dir),
            ("PWD", &dir),
            ("RM", "rm -f"),
            ("MAKECMDGOALS", &goals.join(" ")),
        ];
        let inherited = scope.variables.iter().map(|(name, it)| (name.as_str(), it.value.as_str()));
        inherited.chain(own).for_each(|(name, value)| make.set(name, value));
        make.exported.extend(
            scope
                .variables
                .iter()
                .filter(|it| it.1.reach == Reach::Exported)
                .map(|it| it.0.clone()),
        );
        for (name, value) in given.iter().filter_map(|it| it.split_once('=')) {
            make.set(name, value);
            make.overrides.insert(name.to_owned());
            make.exported.insert(name.to_owned());
        }
        Self { scope, ..make }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.variables
            .insert(name.to_owned(), Variable { text: value.to_owned(), is_simple: true });
    }

    fn is_goal(&self, target: &str) -> bool {
        !self.by_target.contains_key(target) && among(&self.variables["MAKECMDGOALS"].text, target)
    }

    /// Those that name it, and the best pattern if none of them has a recipe.
    fn rules_of(&self, target: &str) -> Vec<Rule> {
        let listed =
            |key: &str| self.by_target.get(key).into_iter().flatten().map(|at| &self.rules[*at]);
        let mut rules = Vec::from_iter(listed(target).cloned());
        let stem = |rule: &Rule| expand::stem(rule.pattern.as_deref()?, target).map(str::len);
        let patterns = || listed("%").filter(|rule| stem(rule).is_some());
        if rules.iter().all(|rule| rule.recipe.is_empty()) {
            // A rule for any name at all counts only if it leads to a named one, as `%: common-%` does.
            let leads_on = |rule: &Rule| {
                rule.prerequisites.iter().any(|it| {
                    it.contains('%') && self.by_target.contains_key(&it.replacen('%', target, 1))
                })
            };
            let specific = patterns().filter(|it| match it.pattern.as_deref() {
                Some("%") => {
                    leads_on(it)
                        || !it.prerequisites.iter().any(|it| it.contains('%'))
                            && !it.recipe.is_empty()
                            && self.is_goal(target)
                }
                _ => !it.recipe.is_empty(),
            });
            rules.extend(specific.min_by_key(|it| stem(it)).cloned());
        }
        rules.splice(..0, patterns().filter(|it| it.assignment.is_some()).cloned());
        rules
    }

    /// Whether its ending is unknown, so it may be what a pattern's recipe makes. Listed files exist already.
    fn may_hide_a_recipe(&self, reader: &Reader<'_>, name: &str) -> bool {
        let mut patterns = self.by_target.get("%").into_iter().flatten();
        name.ends_with(|it| reader.unknowns.written(it).is_some())
            && !reader.listings.contains_key(name)
            && self.rules_of(name).is_empty()
            && patterns.any(|at| !self.rules[*at].recipe.is_empty())
    }

    fn target(&mut self, reader: &mut Reader<'_>, scope: &Scope, target: &str) {
        let rules =
            if self.made.insert(target.to_owned()) { self.rules_of(target) } else { Vec::new() };
        let with_recipe = rules.iter().rfind(|rule| !rule.recipe.is_empty());
        let Some(main) = with_recipe.or(rules.last()) else { return };
        let link = Link::new(Source::Make, &main.file, &reader.unknowns.shown(target));
        reader.enter(scope, link, |reader, scope| {
            // A target's own variables hold for its prerequisites too.
            let has_own = rules.iter().any(|rule| rule.assignment.is_some());
            let outer = has_own.then(|| (self.variables.clone(), self.exported.clone()));
            rules.iter().flat_map(|it| &it.assignment).for_each(|it| self.assign(reader, it));
            // A static pattern may not show that it matches an unknown target.
            let unknown = (!is_known(target)).then(|| reader.unknown("$*"));
            let stem =
                |rule: &Rule| expand::stem(rule.pattern.as_deref()?, target).or(unknown.as_deref());
            let named = |rule: &Rule, names: &[String]| {
                let fill = |name: &String| stem(rule).map(|it| name.replacen('%', it, 1));
                Vec::from_iter(names.iter().map(|it| fill(it).unwrap_or(it.clone())))
            };
            // Those of the rule with the recipe come first.
            let others = rules.iter().filter(|rule| !std::ptr::eq(*rule, main));
            let in_order = Vec::from_iter([main].into_iter().chain(others));
            let all = Vec::from_iter(in_order.iter().flat_map(|it| named(it, &it.prerequisites)));
            let order_only = Vec::from_iter(rules.iter().flat_map(|it| named(it, &it.order_only)));
            for name in all.iter().chain(&order_only) {
                if self.may_hide_a_recipe(reader, name) {
                    reader.cannot_tell(&main.file, "make", std::slice::from_ref(name));
                }
                self.target(reader, &scope, name);
            }
            for rule in rules.iter().filter(|rule| rule.adds_to_others || std::ptr::eq(*rule, main))
            {
                let first = match all.first() {
                    // One run for each of a list's files is much like one for them all.
                    Some(list) if !is_known(list) && is_known(target) => reader.unknown("$<"),
                    first => first.cloned().unwrap_or_default(),
                };
                let own = [("@", target), ("*", stem(rule).unwrap_or_default()), ("<", &first)];
                own.into_iter().for_each(|(name, value)| self.set(name, value));
                ["^", "+", "?"].into_iter().for_each(|name| self.set(name, &all.join(" ")));
                self.recipe(reader, &scope, rule);
            }
            if let Some(outer) = outer {
                (self.variables, self.exported) = outer;
            }
        });
    }

    fn recipe(&mut self, reader: &mut Reader<'_>, scope: &Scope, rule: &Rule) {
        if rule.recipe.is_empty() {
            return;
        }
        let mut scope = scope.clone();
        let is_plain = |name: &&String| {
            name.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_')
                && !among("MAKE CURDIR PWD RM MAKECMDGOALS MAKEFILE_LIST", name)
        };
        let all = self
            .variables
            .keys()
            .take_while(|_| self.exports_all)
            .filter(is_plain)
            .filter(|it| scope.get(it).is_none());
        for name in Vec::from_iter(all.chain(&self.exported).cloned()) {
            scope.export(&name, self.expand(reader, &format!("$({name})")));
        }
        let options =
            Options::of_command(&self.expand(
                reader,
                "sh $(wordlist 2,9,$(subst /usr/bin/env,,$(SHELL))) $(.SHELLFLAGS)",
            ));
        let mut commands: Vec<(String, Scope)> = Vec::new();
        for (line, condition) in &rule.recipe {
            let mut scope = scope.clone();
            condition.iter().for_each(|it| scope.hinder(Obstacle::Conditional(it.clone())));
            // A variable may hold several lines, each of which has a shell of its own.
            for line in self.expand(reader, line).replace("\\\n", "").lines() {
                let command = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
                let is_ignored = line[..line.len() - command.len()].contains('-');
                match commands.last_mut().filter(|_| self.by_target.contains_key(".ONESHELL")) {
                    Some((script, _)) => script.extend(["\n", command]),
                    None if is_ignored => {
                        commands.push((command.to_owned(), scope.hindered(Obstacle::Ignored)))
                    }
                    None => commands.push((command.to_owned(), scope.clone())),
                }
            }
        }
        for (script, scope) in commands {
            shell::read(reader, &scope, &script, options.unwrap_or_default());
        }
    }
}
