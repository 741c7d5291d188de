//! The commit that changes are measured from, for `--changed` and for `guard`.

use checkride_model::summary::Base;
use checkride_tree::Snapshot;
use checkride_tree::git::{Changes, Checkout};

use crate::host::{Occasion, is_ci};
use crate::{Error, Request};

const DEFAULT_BASES: [&str; 3] = ["origin/main", "origin/HEAD", "HEAD"];

/// A base, or why there is none.
type Found = Result<Base, String>;

/// For `--changed`. `configured` is the config's `changedBase`.
pub(crate) fn of_a_run(
    checkout: &Checkout,
    request: &Request,
    configured: Option<&str>,
) -> Result<Found, Error> {
    let named = |name| named(checkout, name, "--changed");
    if let Some(name) = &request.base {
        return named(name).map(Ok);
    }
    let found = match (Occasion::of(&request.env, checkout), configured) {
        (Occasion::Proposal(names), _) => of_the_host(checkout, &names),
        (Occasion::DefaultBranchPush(names), _) => {
            of_the_host(checkout, &names).and_then(|before| {
                // Nothing says that the commit at which a rewritten branch forks was ever checked.
                match fork_from(checkout, &before)? == before.sha {
                    true => Ok(before),
                    false => Err("the push rewrote the branch".to_owned()),
                }
            })
        }
        (_, Some(name)) if is_ci(&request.env) => named(name).map_err(|error| error.to_string()),
        (_, Some(name)) => Ok(named(name)?),
        (Occasion::Branch(names), None) => of_the_host(checkout, &names),
        (Occasion::Unknown, None) => default(checkout),
    };
    Ok(found.and_then(|base| {
        let head = || checkout.commit("HEAD").ok().flatten();
        match is_ci(&request.env) && fork_from(checkout, &base).ok() == head() {
            true => Err(format!(
                "this is CI, and HEAD has no commit that {} lacks; name a base with --base",
                base.name
            )),
            false => Ok(base),
        }
    }))
}

/// For a command that judges a change before it lands. `asker` is its name, for errors.
pub(crate) fn of_a_proposal(
    checkout: &Checkout,
    request: &Request,
    asker: &str,
) -> Result<Found, Error> {
    Ok(match (&request.base, Occasion::of(&request.env, checkout)) {
        (Some(name), _) => Ok(named(checkout, name, asker)?),
        (None, Occasion::Proposal(names)) => of_the_host(checkout, &names),
        (None, _) => default(checkout),
    })
}

/// The merge base, and how the work tree differs from it.
pub(crate) fn changes_since(snapshot: &Snapshot, base: &Base) -> Result<(String, Changes), String> {
    let fork = fork_from(snapshot.checkout(), base)?;
    let changes = snapshot.changes_since(&fork).map_err(|error| error.to_string())?;
    Ok((fork, changes))
}

fn fork_from(checkout: &Checkout, base: &Base) -> Result<String, String> {
    let head = checkout.commit("HEAD").map_err(|error| error.to_string())?;
    let head = head.ok_or("this branch has no commit yet")?;
    let fork = checkout.merge_base(&base.sha, &head).map_err(|error| error.to_string())?;
    fork.ok_or_else(|| {
        format!("{} and HEAD have no merge base; in a shallow clone, fetch more history", base.name)
    })
}

fn named(checkout: &Checkout, name: &str, asker: &str) -> Result<Base, Error> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::Usage(format!("{asker} cannot measure from '{name}': {cause}"))
    };
    if name.starts_with('-') {
        return Err(refuse(&"a base cannot start with `-`"));
    }
    let base = first_present(checkout, &[name]).map_err(|cause| refuse(&cause))?;
    base.ok_or_else(|| refuse(&"it names no commit; fetch it, or correct the name"))
}

fn default(checkout: &Checkout) -> Found {
    first_present(checkout, &DEFAULT_BASES)?.ok_or_else(|| "the repo has no commit yet".to_owned())
}

fn of_the_host(checkout: &Checkout, names: &[String]) -> Found {
    first_present(checkout, names)?.ok_or_else(|| match names.first() {
        Some(name) => format!("this clone lacks the job's base, {name}; fetch more history"),
        None => "the CI host names no base for this job; name one with --base".to_owned(),
    })
}

fn first_present(checkout: &Checkout, names: &[impl AsRef<str>]) -> Result<Option<Base>, String> {
    for name in names.iter().map(AsRef::as_ref) {
        if let Some(sha) = checkout.commit(name).map_err(|error| error.to_string())? {
            return Ok(Some(Base { name: name.to_owned(), sha }));
        }
    }
    Ok(None)
}
