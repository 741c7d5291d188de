//! Writing the baseline: at the end of a run, and by the commands that keep it.

mod hints;
mod keeping;
mod past;
mod recover;
mod work_tree;

use std::path::Path;

use checkride_tree::git::Checkout;

pub use checkride_findings::baseline::{
    ANY, Baseline, CheckDiff, Debt, Diff, FILE_NAME, Malformed, Recount,
};
pub use checkride_packs::{is_keyed, key_of};
pub(crate) use keeping::conclude;
pub use recover::{Applied, Candidate, FileState, Recovery, Source, recovery};

use crate::disk::file_above;
pub use crate::masking::Stored;
use crate::masking::{Masker, no_history};
pub use crate::request::Purpose;
use crate::{Error, Layout, Request, disk};

/// The commit that `revision` names, and how the work tree's baseline differs from that one's.
pub fn diff(request: &Request, revision: &str) -> Result<(String, Diff), Error> {
    let request = request.settled()?;
    let checkout = Checkout::new(&request.cwd, &request.env);
    let sha = checkout.commit(revision).map_err(no_history)?.ok_or_else(|| {
        Error::Usage(format!("'{revision}' names no commit; fetch it, or correct the name"))
    })?;
    let (before, after) = (Stored::at(&checkout, &sha)?, Stored::in_repo(&request.cwd));
    if (&before, &after) == (&Stored::Absent, &Stored::Absent)
        && let Some(above) = file_above(&request.cwd, FILE_NAME)
    {
        let above = above.display();
        return Err(Error::Usage(format!("there is no baseline here; run this beside {above}")));
    }
    let before = before.or_empty(&format!("{FILE_NAME} at {revision}"))?;
    Ok((sha, Diff::between(&before, &after.or_empty(FILE_NAME)?, &request.cwd)))
}

/// Merges as a git merge driver does: the result replaces `ours`. On an error, that is untouched.
pub fn merge(request: &Request, base: &Path, ours: &Path, theirs: &Path) -> Result<(), Error> {
    let read =
        |file: &Path, side: &str| match std::fs::read(file).map_err(Error::io("read", file))? {
            // Git gives an empty base where both branches added the file.
            bytes if bytes.is_empty() && file == base => Ok(Baseline::default()),
            bytes => Stored::parse(&bytes).or_empty(&format!("{side} baseline")),
        };
    let sides = (read(base, "the merge base's")?, read(ours, "our")?, read(theirs, "their")?);
    let merged = Baseline::merge(&sides.0, &sides.1, &sides.2);
    disk::rewrite(ours, &text_of(request, &merged))
}

fn text_of(request: &Request, baseline: &Baseline) -> String {
    Layout::open(request).whole(FILE_NAME, &baseline.to_json())
}
