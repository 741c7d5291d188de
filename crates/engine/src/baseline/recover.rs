//! `recover`: the states that the baseline has had in git, and restoring one.

use checkride_model::RelPath;
use checkride_tree::git::{Checkout, Commit};

use super::{Baseline, Diff, FILE_NAME, Stored, no_history, text_of};
use crate::{Error, Request};

const MAX_SNAPSHOTS: usize = 5;
const MIN_SHA_DIGITS: usize = 4;

pub struct Recovery {
    pub state: FileState,
    /// Whether the file differs from HEAD's.
    pub dirty: bool,
    /// Empty unless the state is `Ok`.
    pub current: Baseline,
    /// How many commits were read, and how many of those held an unusable file.
    pub walked: usize,
    pub skipped: usize,
    pub shallow: bool,
    /// The union first, if it adds anything, then snapshots from the newest.
    pub candidates: Vec<Candidate>,
    request: Request,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileState {
    Absent,
    Ok,
    Unparseable,
}

pub struct Candidate {
    pub source: Source,
    pub baseline: Baseline,
    /// From the current file to this.
    pub diff: Diff,
}

pub enum Source {
    /// Of this many committed copies.
    Union {
        folded: usize,
    },
    Snapshot {
        sha: String,
        date: String,
        author: String,
        subject: String,
    },
}

/// What restoring a candidate does.
pub struct Applied<'a> {
    pub candidate: &'a Candidate,
    pub result: Baseline,
    pub diff: Diff,
    /// Whether the file already is the result.
    pub is_noop: bool,
}

/// Reads up to `depth` of the commits that changed the file. Writes nothing.
pub fn recovery(request: &Request, depth: usize) -> Result<Recovery, Error> {
    let request = request.settled()?;
    let checkout = Checkout::new(&request.cwd, &request.env);
    let commits = checkout.history(&RelPath::new(FILE_NAME), depth, None).map_err(no_history)?;
    let head = checkout.commit("HEAD").map_err(no_history)?;
    let committed = head.map_or(Ok(Stored::Absent), |head| Stored::at(&checkout, &head))?;
    let stored = Stored::in_repo(&request.cwd);
    let dirty = stored != committed;
    let (state, current) = match stored {
        Stored::Absent => (FileState::Absent, Baseline::default()),
        Stored::Unusable(_) => (FileState::Unparseable, Baseline::default()),
        Stored::Usable(current) => (FileState::Ok, current),
    };
    let mut recovery = Recovery {
        state,
        dirty,
        current,
        walked: 0,
        skipped: 0,
        shallow: checkout.is_shallow().map_err(no_history)?,
        candidates: Vec::new(),
        request: request.clone(),
    };
    recovery.walk(&checkout, commits)?;
    Ok(recovery)
}

impl Recovery {
    /// `pick` is `union`, a candidate's number or the start of its sha. Unless `exact`, the current
    /// keys stay. Writes nothing.
    pub fn apply(&self, pick: &str, exact: bool) -> Result<Applied<'_>, Error> {
        let candidate = self.pick(pick).ok_or_else(|| {
            Error::Usage(format!(
                "--pick {pick} names none of the {} candidate(s), or more than one; `checkride \
                 recover` lists them. Give a number, `union`, or {MIN_SHA_DIGITS} or more digits of a commit",
                self.candidates.len()
            ))
        })?;
        let mut result = if exact { Baseline::default() } else { self.current.clone() };
        result.absorb(&candidate.baseline);
        let is_noop = self.state == FileState::Ok && result == self.current;
        Ok(Applied {
            candidate,
            diff: Diff::between(&self.current, &result, &self.request.cwd),
            result,
            is_noop,
        })
    }

    pub fn write(&self, applied: &Applied<'_>) -> Result<(), Error> {
        let file = self.request.cwd.join(FILE_NAME);
        crate::rewrite(&file, &text_of(&self.request, &applied.result))
    }

    fn walk(&mut self, checkout: &Checkout, commits: Vec<Commit>) -> Result<(), Error> {
        let (mut union, mut folded) = (Baseline::default(), 0);
        for Commit { sha, seconds, author, subject } in commits {
            if self.candidates.len() == MAX_SNAPSHOTS {
                break;
            }
            self.walked += 1;
            let copy = Stored::at(checkout, &sha)?;
            self.skipped += usize::from(matches!(copy, Stored::Unusable(_)));
            let Stored::Usable(baseline) = copy else { continue };
            union.absorb(&baseline);
            folded += 1;
            let diff = Diff::between(&self.current, &baseline, &self.request.cwd);
            let is_known = self.state == FileState::Ok && diff.checks.is_empty()
                || self.candidates.iter().any(|known| known.diff == diff);
            if !is_known {
                let date = jiff::Timestamp::from_second(seconds).unwrap_or_default().to_string();
                let source = Source::Snapshot { sha, date, author, subject };
                self.candidates.push(Candidate { source, baseline, diff });
            }
        }
        let diff = Diff::between(&self.current, &union, &self.request.cwd);
        if diff.added() > 0 {
            let source = Source::Union { folded };
            self.candidates.insert(0, Candidate { source, baseline: union, diff });
        }
        Ok(())
    }

    fn pick(&self, pick: &str) -> Option<&Candidate> {
        if pick.bytes().all(|byte| byte.is_ascii_digit()) {
            return self.candidates.get(pick.parse::<usize>().ok()?.checked_sub(1)?);
        }
        let start = pick.to_ascii_lowercase();
        let mut named = self.candidates.iter().filter(|candidate| match &candidate.source {
            Source::Union { .. } => pick == "union",
            Source::Snapshot { sha, .. } => pick.len() >= MIN_SHA_DIGITS && sha.starts_with(&start),
        });
        named.next().filter(|_| named.next().is_none())
    }
}
