//! `${{ … }}` and `if`, as they come out for an ordinary pull request.

use std::collections::BTreeMap;
use std::rc::Rc;

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use github_actions_expressions::call::{Call, Function};
use github_actions_expressions::op::BinOp;
use github_actions_expressions::{Evaluation, Expr, SpannedExpr};
use serde_json::{Value, json};

use crate::commands::data::{entries, items, text};
use crate::commands::reader::Reader;
use crate::commands::scope::Scope;
use crate::commands::step::Obstacle;
use crate::commands::text::{MAX_VALUE, ROOT, brief, is_known};

/// A longer chain of operators would take the evaluation too deep.
const MAX_LENGTH: usize = 4096;

#[derive(Clone)]
pub(super) struct Contexts(BTreeMap<&'static str, Rc<Value>>);

/// Why an expression has no value here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unknown {
    /// It depends on the pull request, as on which files it changes. Some pull request runs it.
    Varies,
    /// It depends on settings that are not in the repo.
    Hidden,
}

impl Contexts {
    pub fn new(event: &str) -> Self {
        let request =
            json!({"draft": false, "merged": false, "labels": [], "user": {"login": "someone"}});
        let github = json!({
            "event_name": event,
            "ref": if event == "push" { "refs/heads/topic" } else { "refs/pull/1/merge" },
            "ref_name": "topic",
            "ref_type": "branch",
            "head_ref": "topic",
            "actor": "someone",
            "workspace": ROOT,
            "event": {
                "pull_request": if event.starts_with("pull") { request } else { Value::Null },
                "action": "synchronize", "inputs": null, "label": null, "schedule": null,
            },
        });
        Self(BTreeMap::new())
            .with("github", github)
            .with("inputs", json!({}))
            .with("matrix", json!({}))
    }

    pub fn with(&self, name: &'static str, value: Value) -> Self {
        let mut contexts = self.clone();
        contexts.0.insert(name, Rc::new(value));
        contexts
    }

    pub fn in_action(&self, path: &str) -> Self {
        let mut github = (*self.0["github"]).clone();
        github["action_path"] = path.into();
        self.with("github", github)
    }

    /// Whether a job or step with this `if` may run. `scope` takes the obstacle of a hidden answer.
    pub fn allows(&self, scope: &mut Scope, condition: &Value) -> bool {
        let written = text(condition);
        let source = whole(&written).unwrap_or(&written).trim();
        let truth = match source {
            "" => Ok(true),
            _ => parse(source).and_then(|expr| self.truth(scope, &expr)),
        };
        if truth == Err(Unknown::Hidden) {
            scope.hinder(Obstacle::Conditional(brief(source)));
        }
        truth != Ok(false)
    }

    pub fn is_true(&self, reader: &mut Reader<'_>, scope: &Scope, value: &Value) -> bool {
        text(&self.evaluate(reader, scope, value)) == "true"
    }

    /// With each expression in its texts replaced.
    pub fn evaluate(&self, reader: &mut Reader<'_>, scope: &Scope, value: &Value) -> Value {
        let mut of = |source: &str| {
            let value = parse(source).and_then(|expr| self.value(scope, &expr));
            let value = value.ok().filter(|it| text(it).len() <= MAX_VALUE);
            value.unwrap_or_else(|| reader.unknown(&format!("${{{{ {} }}}}", source.trim())).into())
        };
        match value {
            Value::String(written) if let Some(source) = whole(written) => of(source),
            Value::String(written) => {
                let spelt_out = pattern!(r"(?s)\$\{\{(.*?)\}\}")
                    .replace_all(written, |it: &Captures<'_>| text(&of(&it[1])));
                spelt_out.as_ref().into()
            }
            Value::Array(all) => all.iter().map(|it| self.evaluate(reader, scope, it)).collect(),
            Value::Object(_) => {
                entries(value).map(|(name, it)| (name, self.evaluate(reader, scope, it))).collect()
            }
            other => other.clone(),
        }
    }

    /// One side of `&&` or `||` may decide it alone.
    fn truth(&self, scope: &Scope, expr: &Expr<'_>) -> Result<bool, Unknown> {
        match expr {
            Expr::BinExpr(it) if matches!(it.op, BinOp::And | BinOp::Or) => {
                let decisive = it.op == BinOp::Or;
                match (self.truth(scope, &it.lhs), self.truth(scope, &it.rhs)) {
                    (left, right) if [left, right].contains(&Ok(decisive)) => Ok(decisive),
                    (Err(left), Err(right)) => {
                        Err(if decisive { left.min(right) } else { left.max(right) })
                    }
                    (left, right) => left.and(right),
                }
            }
            Expr::UnExpr { expr, .. } => self.truth(scope, expr).map(|it| !it),
            _ => Ok(typed(self.known(scope, expr)?)?.as_boolean()),
        }
    }

    fn known(&self, scope: &Scope, expr: &Expr<'_>) -> Result<Value, Unknown> {
        let value = self.value(scope, expr)?;
        let is_hidden = matches!(expr, Expr::Context(it) if it.child_of("env"));
        match value.as_str().is_none_or(is_known) {
            true => Ok(value),
            false => Err(if is_hidden { Unknown::Hidden } else { Unknown::Varies }),
        }
    }

    fn value(&self, scope: &Scope, expr: &Expr<'_>) -> Result<Value, Unknown> {
        match expr {
            Expr::Literal(_) => {
                expr.consteval().and_then(|it| it.try_into().ok()).ok_or(Unknown::Hidden)
            }
            Expr::Identifier(name) => Ok(name.as_str().into()),
            Expr::Index(inner) => self.value(scope, inner),
            Expr::Star => Ok("*".into()),
            Expr::Context(context) => self.look_up(scope, &context.parts),
            Expr::Call(call) => self.call(scope, call),
            Expr::UnExpr { .. } => self.truth(scope, expr).map(Value::from),
            Expr::BinExpr(it) if matches!(it.op, BinOp::And | BinOp::Or) => {
                let left = self.known(scope, &it.lhs)?;
                let is_decided = typed(left.clone())?.as_boolean() == (it.op == BinOp::Or);
                if is_decided { Ok(left) } else { self.value(scope, &it.rhs) }
            }
            Expr::BinExpr(it) => {
                let (left, right) =
                    (typed(self.known(scope, &it.lhs)?)?, typed(self.known(scope, &it.rhs)?)?);
                let (left, right) = (left.sema(), right.sema());
                Ok(Value::from(match it.op {
                    BinOp::Neq => left != right,
                    BinOp::Gt => left > right,
                    BinOp::Ge => left >= right,
                    BinOp::Lt => left < right,
                    BinOp::Le => left <= right,
                    _ => left == right,
                }))
            }
        }
    }

    fn look_up(&self, scope: &Scope, parts: &[SpannedExpr<'_>]) -> Result<Value, Unknown> {
        let (head, keys) = parts.split_first().ok_or(Unknown::Hidden)?;
        let keys: Vec<_> = keys
            .iter()
            .map(|it| self.known(scope, it).map(|it| text(&it)))
            .collect::<Result<_, _>>()?;
        let (name, start) = match &head.inner {
            Expr::Identifier(name) => match name.as_str().to_lowercase() {
                name if name == "env" => {
                    return keys
                        .first()
                        .and_then(|it| scope.get(it))
                        .map(Value::from)
                        .ok_or(Unknown::Varies);
                }
                name if name == "secrets" || name == "vars" => return Err(Unknown::Hidden),
                name => (name.clone(), self.0.get(&*name).ok_or(Unknown::Varies)?.clone()),
            },
            other => (String::new(), Rc::new(self.known(scope, other)?)),
        };
        // Only a few of these contexts' keys are known.
        let is_partial = name == "github" || name == "runner";
        let mut value = &*start;
        for key in &keys {
            value = match value {
                Value::String(mark) if !is_known(mark) => return Err(Unknown::Varies),
                Value::Array(all) if all.is_empty() => value,
                _ if key == "*" => return Err(Unknown::Varies),
                Value::Array(all) => {
                    key.parse().ok().and_then(|at: usize| all.get(at)).unwrap_or(&Value::Null)
                }
                _ => match entries(value).find(|(name, _)| name.eq_ignore_ascii_case(key)) {
                    Some((_, inner)) => inner,
                    None if is_partial && value.is_object() => return Err(Unknown::Varies),
                    None => &Value::Null,
                },
            };
        }
        Ok(value.clone())
    }

    fn call(&self, scope: &Scope, call: &Call<'_>) -> Result<Value, Unknown> {
        let args: Vec<_> =
            call.args.iter().map(|it| self.known(scope, it)).collect::<Result<_, _>>()?;
        let lower = |value: &Value| text(value).to_lowercase();
        Ok(match (call.func, &args[..]) {
            (Function::Success | Function::Always, _) => true.into(),
            (Function::Failure | Function::Cancelled, _) => false.into(),
            (Function::Contains, [Value::Array(all), item]) => {
                all.iter().any(|it| lower(it) == lower(item)).into()
            }
            (Function::Contains, [whole, part]) => lower(whole).contains(&lower(part)).into(),
            (Function::StartsWith, [whole, part]) => lower(whole).starts_with(&lower(part)).into(),
            (Function::EndsWith, [whole, part]) => lower(whole).ends_with(&lower(part)).into(),
            (Function::FromJSON, [json]) => {
                // GitHub takes single quotes too.
                jsonc_parser::parse_to_serde_value(&text(json), &Default::default())
                    .or(Err(Unknown::Varies))?
            }
            (Function::Join, [all, rest @ ..]) => {
                let separator = rest.first().map_or(",".to_owned(), text);
                Vec::from_iter(items(all).iter().map(text)).join(&separator).into()
            }
            (Function::Format, [template, rest @ ..])
                if args.iter().all(|it| text(it).len() <= MAX_LENGTH) =>
            {
                let fill = |it: &Captures<'_>| {
                    it[1]
                        .parse()
                        .ok()
                        .and_then(|at: usize| rest.get(at))
                        .map(text)
                        .unwrap_or_default()
                };
                pattern!(r"\{(\d+)\}").replace_all(&text(template), fill).as_ref().into()
            }
            (Function::Case, [pairs @ .., otherwise]) => {
                let is_true = |pair: &&[Value]| pair[0] == true;
                pairs.chunks(2).find(is_true).and_then(|it| it.last()).unwrap_or(otherwise).clone()
            }
            _ => return Err(Unknown::Varies),
        })
    }
}

fn parse(source: &str) -> Result<SpannedExpr<'_>, Unknown> {
    (source.len() <= MAX_LENGTH).then(|| Expr::parse(source).ok()).flatten().ok_or(Unknown::Hidden)
}

/// The expression, if it is all of the text.
fn whole(text: &str) -> Option<&str> {
    text.trim().strip_prefix("${{")?.strip_suffix("}}").filter(|it| !it.contains("${{"))
}

fn typed(value: Value) -> Result<Evaluation, Unknown> {
    Evaluation::try_from(value).or(Err(Unknown::Hidden))
}
