//! `guard`: whether a change weakens the gate itself.
//!
//! It compares what each side's config resolves to, so it does not matter which layer, preset or
//! detected file made a difference. A difference that cannot be shown to be harmless is a cause.

mod baseline;
mod checks;
mod commands;
mod entry;
mod files;
mod past;
mod schemas;
mod settings;
mod side;

use std::collections::BTreeSet;

use checkride_engine::{Error, Events, Repo, Request};
use checkride_model::Event;
use checkride_model::summary::Base;
use serde::Serialize;

use self::past::Past;
use self::side::Side;

/// They bring someone else's choices, which are no part of the repo's gate.
const IGNORED: [&str; 3] = ["CHECKRIDE_PINS", "CHECKRIDE_DEFAULTS", "CHECKRIDE_OUT"];

#[derive(Clone, Debug, Serialize)]
pub struct Guarded {
    /// Whether nothing weakens the gate.
    pub ok: bool,
    pub base: Base,
    pub merge_base: String,
    pub weakened: Vec<Remark>,
    /// What may weaken it in ways that only a reader can judge.
    pub review: Vec<Remark>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Remark {
    /// A check, a target, a config key or a file.
    pub subject: String,
    pub message: String,
}

#[derive(Default)]
struct Remarks {
    weakened: Vec<Remark>,
    review: Vec<Remark>,
}

impl Remarks {
    fn weakens(&mut self, subject: impl ToString, message: impl Into<String>) {
        self.weakened.push(Remark { subject: subject.to_string(), message: message.into() });
    }

    fn review(&mut self, subject: impl ToString, message: impl Into<String>) {
        self.review.push(Remark { subject: subject.to_string(), message: message.into() });
    }
}

/// Compares the work tree with its merge base. It runs no check and writes nothing.
///
/// Of the request it takes `cwd`, `env`, `base` and `config`. The config's `changedBase` has no say,
/// since the change could set it.
pub fn guard(request: &Request, events: Events) -> Result<Guarded, Error> {
    let Request { cwd, mut env, base, config, build, .. } = request.clone();
    env.remove(&IGNORED);
    let repo =
        Repo::open(&Request { cwd, env, base, config, build, ..Request::default() }, events)?;
    let (base, fork, changes) = repo.changes("guard")?;
    if repo.request.base.is_none() && base.name == "HEAD" {
        let warning = "there is no origin/main or origin/HEAD, so guard cannot see committed work; \
                     name a base with --base";
        // In CI, all work is committed.
        if checkride_engine::is_ci(&repo.request.env) {
            return Err(Error::Usage(warning.to_owned()));
        }
        events(Event::Warning(warning));
    }

    let mut remarks = Remarks::default();
    let past = Past::new(&repo, &fork, &changes);
    let after = Side::new(&repo, repo.config.clone(), &repo.snapshot)?;
    let earlier = repo.snapshot.earlier(&fork, &changes.inside);
    let before = match past.config().and_then(|config| Side::new(&repo, config, &earlier)) {
        Ok(before) => Some(before),
        Err(error) => {
            let cause = format!("the base's config cannot be compared with this one: {error}");
            remarks.weakens(checkride_config::FILE_NAME, cause);
            None
        }
    };
    if let Some(before) = &before {
        past.compare_presets(&before.config, &mut remarks);
        checks::compare(before, &after, [&earlier, &repo.snapshot], &mut remarks);
        commands::lost_from_ci(before, &after, &mut remarks);
        checks::new_owners(before, &after, &earlier, &mut remarks);
        settings::compare(before, &after, &mut remarks);
    }
    let before = before.as_ref().unwrap_or(&after);
    baseline::compare(&past, before, &after, &mut remarks);
    files::compare(&past, before, &after, &mut remarks)?;
    files::ignored(&past, &repo.snapshot, &mut remarks)?;
    let Remarks { weakened, review } = remarks;
    Ok(Guarded { ok: weakened.is_empty(), base, merge_base: fork, weakened, review })
}

/// The items of `one` that `other` lacks, quoted, if there are any.
fn lacking<'a>(
    one: impl IntoIterator<Item = &'a String>,
    other: impl IntoIterator<Item = &'a String>,
) -> Option<String> {
    let other = BTreeSet::from_iter(other);
    listed(one.into_iter().filter(|item| !other.contains(item)))
}

/// The first few items, quoted, if there are any.
fn listed(items: impl IntoIterator<Item = impl std::fmt::Display>) -> Option<String> {
    const SHOWN: usize = 10;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| format!("`{item}`")).collect();
    match items.count() {
        _ if shown.is_empty() => None,
        0 => Some(shown.join(", ")),
        more => Some(format!("{} and {more} more", shown.join(", "))),
    }
}

/// Says what a key is now, and what it was.
fn changed<T: Serialize>(key: &str, old: &Option<T>, new: &Option<T>) -> String {
    let [old, new] = [old, new].map(|value| {
        value.as_ref().map_or("unset".to_owned(), |it| serde_json::json!(it).to_string())
    });
    format!("`{key}` is {new}, and was {old}")
}
