//! Where the store is, whether it may be used there, and the `cache` commands.

use std::path::{Path, PathBuf};
use std::time::Duration;

use checkride_model::Env;
use checkride_store::{Fault, Status};

use crate::request::real;
use crate::{Error, Request};

#[derive(Clone, Debug)]
pub struct CacheStatus {
    pub location: PathBuf,
    pub entries: u64,
    pub bytes: u64,
}

pub fn cache_status(env: &Env) -> Result<CacheStatus, Error> {
    status_after(env, checkride_store::status)
}

/// Drops what no run has used for `age`.
pub fn prune_cache(env: &Env, age: Duration) -> Result<CacheStatus, Error> {
    status_after(env, |location| checkride_store::prune(location, age))
}

/// Returns where it was.
pub fn clean_cache(env: &Env) -> Result<PathBuf, Error> {
    let location = location(env)?;
    checkride_store::clean(&location).map_err(Error::io("empty", &location))?;
    Ok(location)
}

/// A store in the checkout would let a commit bring its own verdicts.
pub(super) fn usable_location(request: &Request) -> Result<PathBuf, String> {
    let location = request.cwd.join(location(&request.env).map_err(|error| error.to_string())?);
    let location = location.canonicalize().unwrap_or_else(|_| real(&location));
    let top = checkride_packs::checkout_of(&request.cwd, &request.env);
    if location.starts_with(top) {
        let place = location.display();
        return Err(format!(
            "{place} is inside the checkout; set CHECKRIDE_CACHE_DIR to a directory outside it"
        ));
    }
    require_local(&location).map(|()| location)
}

fn status_after(
    env: &Env,
    work: impl FnOnce(&Path) -> Result<Status, Fault>,
) -> Result<CacheStatus, Error> {
    let location = location(env)?;
    require_local(&location).map_err(Error::Usage)?;
    let status = work(&location).map_err(|fault| {
        let place = location.display();
        Error::Usage(format!(
            "cannot read the cache at {place} ({fault}); `checkride cache clean` resets it"
        ))
    })?;
    Ok(CacheStatus { location, entries: status.entries, bytes: status.bytes })
}

fn require_local(location: &Path) -> Result<(), String> {
    let Some(kind) = checkride_store::network_file_system(location) else { return Ok(()) };
    Err(format!(
        "{} is on a network file system ({kind}), where two machines could damage the store; \
         set CHECKRIDE_CACHE_DIR to a directory on a local disk",
        location.display()
    ))
}

fn location(env: &Env) -> Result<PathBuf, Error> {
    let unset =
        || Error::Usage("there is no cache directory: set HOME or CHECKRIDE_CACHE_DIR".into());
    checkride_store::location(env).ok_or_else(unset)
}
