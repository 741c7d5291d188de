//! `rules`, `only` and `except`. A rule on changed or existing files is taken to match.

use std::iter::Peekable;

use checkride_findings::pattern;
use serde_json::Value;

use super::TOPIC;
use crate::commands::branches::may_match_a_topic;
use crate::commands::data::{first, items, text, texts};
use crate::commands::scope::Scope;
use crate::commands::text::{among, is_known};

/// They differ from one project to the next, and a rule that tests one expects its own project.
const OF_THE_PROJECT: [&str; 4] =
    ["CI_PROJECT_", "CI_SERVER_", "CI_MERGE_REQUEST_PROJECT_", "CI_MERGE_REQUEST_TARGET_"];

/// The rule by which a job or a workflow runs unasked, null if it needs none. `None` if it does not run.
pub(super) fn deciding<'j>(scope: &Scope, job: &'j Value) -> Option<&'j Value> {
    let runs = |rule: &Value| {
        !among("never manual on_failure", &text(first([&rule["when"], &job["when"]])))
    };
    let rule = match &job["rules"] {
        Value::Null if !job["only"].is_null() && !is_listed(scope, &job["only"], true) => {
            return None;
        }
        Value::Null if is_listed(scope, &job["except"], false) => return None,
        Value::Null => &Value::Null,
        // Where it cannot be told, the job runs.
        rules => items(rules)
            .iter()
            .find(|rule| holds(scope, &text(&rule["if"])).unwrap_or(runs(rule)))?,
    };
    runs(rule).then_some(rule)
}

/// `only` needs each of its keys to match, and `except` any.
fn is_listed(scope: &Scope, list: &Value, needs_all: bool) -> bool {
    let is_request = scope.get("CI_MERGE_REQUEST_ID").is_some();
    let matches = |name: &String| match name.split('@').next().unwrap_or(name) {
        "merge_requests" => is_request,
        "branches" | "pushes" => !is_request,
        pattern if !pattern.starts_with('/') => false,
        pattern => search(pattern, TOPIC).unwrap_or(needs_all),
    };
    let refs = texts(if list.is_object() { &list["refs"] } else { list });
    let conditions = texts(&list["variables"]);
    let keys = [
        (!refs.is_empty()).then(|| refs.iter().any(matches)),
        (!conditions.is_empty())
            .then(|| conditions.iter().any(|it| holds(scope, it).unwrap_or(needs_all))),
    ];
    if needs_all { !keys.contains(&Some(false)) } else { keys.contains(&Some(true)) }
}

fn holds(scope: &Scope, condition: &str) -> Option<bool> {
    let tokens =
        pattern!(r#"\$\{?\w+\}?|"[^"]*"|'[^']*'|/(?:\\.|[^/\\])*/\w*|[=!][=~]|&&|\|\||\w+|\S"#);
    let tokens = Vec::from_iter(tokens.find_iter(condition).map(|it| it.as_str()));
    match tokens.len() {
        0 => Some(true),
        1..500 => Condition { scope, tokens: tokens.into_iter().peekable() }.chain("||"),
        _ => None,
    }
}

struct Condition<'a> {
    scope: &'a Scope,
    tokens: Peekable<std::vec::IntoIter<&'a str>>,
}

impl<'a> Condition<'a> {
    fn chain(&mut self, operator: &str) -> Option<bool> {
        let decisive = operator == "||";
        let mut truth = Some(!decisive);
        loop {
            let next = if decisive { self.chain("&&") } else { self.comparison() };
            truth = if [truth, next].contains(&Some(decisive)) {
                Some(decisive)
            } else {
                truth.and(next)
            };
            if self.tokens.next_if_eq(&operator).is_none() {
                return truth;
            }
        }
    }

    fn comparison(&mut self) -> Option<bool> {
        if self.tokens.next_if_eq(&"!").is_some() {
            return self.comparison().map(|it| !it);
        } else if self.tokens.next_if_eq(&"(").is_some() {
            let truth = self.chain("||");
            self.tokens.next();
            return truth;
        }
        let left = self.operand();
        let Some(operator) = self.tokens.next_if(|it| among("== != =~ !~", it)) else {
            return left.map(|it| it.is_some_and(|it| !it.is_empty()));
        };
        let (right, left) = (self.operand()?, left?);
        let is_so = match operator.ends_with('~') {
            true => search(right?, left.unwrap_or_default())?,
            false => left == right,
        };
        Some(is_so == operator.starts_with('='))
    }

    /// The inner `None` is GitLab's null.
    fn operand(&mut self) -> Option<Option<&'a str>> {
        let token = self.tokens.next()?;
        let Some(name) = token.strip_prefix('$').map(|it| it.trim_matches(['{', '}'])) else {
            return Some((token != "null").then(|| token.trim_matches(['"', '\''])));
        };
        let value = self.scope.get(name);
        let is_unknown =
            OF_THE_PROJECT.iter().any(|it| name.starts_with(it)) || !value.is_none_or(is_known);
        (!is_unknown).then_some(value)
    }
}

/// `pattern` is written `/…/flags`.
fn search(pattern: &str, text: &str) -> Option<bool> {
    let (source, flags) = pattern.strip_prefix('/')?.rsplit_once('/')?;
    let regex = regex::RegexBuilder::new(source).case_insensitive(flags.contains('i')).build();
    let is_found = regex.ok()?.is_match(text);
    (is_found || text != TOPIC || !may_match_a_topic(source)).then_some(is_found)
}
