//! The stop gate: runs the checks when an agent's turn ends, and answers in its harness's words.

mod node;
mod patience;
mod verdict;

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use checkride_engine::{Error, Request, Selection};
use checkride_model::summary::Run;
use serde_json::Value;

use self::patience::{Patience, Record};
use self::verdict::{Failure, Verdict};
use crate::entry::{self, Deadline};
use crate::installed::gate_timeout;
use crate::{Harness, Payload, root};

/// The time limit that we write in a gate's entry.
pub(crate) const TIMEOUT_SECONDS: u32 = 900;
/// How long before the harness would give up on us we stop the checks.
const MARGIN: Duration = Duration::from_secs(30);
const OUT: &str = ".check";
const MARKER: &str = ".dirty";
/// They would point the gate at another config, or hide its reports.
const UNSET: [&str; 5] =
    ["CHECKRIDE_CONFIG", "CHECKRIDE_BASE", "CHECKRIDE_OUT", "CHECKRIDE_DEFAULTS", "CHECKRIDE_PINS"];

/// Every harness reads it with exit code 0.
pub struct Answer {
    /// For stdout.
    pub json: Value,
    /// For stderr: the verdict in one line.
    pub note: String,
}

/// `start` has the hook's environment, and the canonical directory that it was started in.
pub fn gate(harness: Harness, payload: Result<Payload, String>, start: &Request) -> Answer {
    let began = Instant::now();
    let named = payload.as_ref().map_err(String::clone);
    let named = named.and_then(|payload| root::named_by(payload, harness, start));
    let payload = payload.unwrap_or_default();
    let root = named.clone().unwrap_or_else(|_| root::above(&start.cwd, harness, start));
    let allow = |note: String| Answer { json: harness.allow_stop(&note), note };
    if let Some(cause) = stands_down(harness, &payload, &root) {
        return Answer {
            json: serde_json::json!({}),
            note: format!("checkride not run ({cause})"),
        };
    }

    let limit = gate_timeout(&root, harness).or_else(|| gate_timeout(&start.cwd, harness));
    let limit = limit.unwrap_or(Duration::from_secs(TIMEOUT_SECONDS.into()));
    let margin = MARGIN.min(limit / 2);
    let deadline = Deadline { at: began + limit - margin, grace: margin / 2 };
    let verdict = match (judge(&root, start, deadline), root::project_of(&root, harness, start)) {
        (verdict @ Verdict::Failed(_), _) | (verdict, None) => verdict,
        (_, Some(project)) => judge(&project, start, deadline),
    };
    let record = Record::of(&root.join(OUT), harness, &payload);
    let failure = match (verdict, named) {
        (Verdict::Failed(failure), _) => failure,
        // The checkout that passed may not be the one that the agent works in.
        (_, Err(cause)) => Failure::could_not_run(&cause, String::new()),
        (Verdict::Green(headline), _) => {
            record.clear();
            let _ = std::fs::remove_file(root.join(OUT).join(MARKER));
            return allow(headline);
        }
        (Verdict::NothingRan(headline), _) => return allow(headline),
    };
    match record.count(&failure.fingerprint) {
        Patience::Spent => allow(format!(
            "{}. The work is not done; the turn ends only because the agent is getting no further.",
            failure.headline
        )),
        Patience::Block(stop) => {
            let hearer = guest(harness, &payload).filter(|it| *it == Harness::Copilot);
            let json = hearer
                .unwrap_or(harness)
                .block_stop(&failure.reason(stop), Some(&failure.headline));
            Answer { json, note: failure.headline }
        }
    }
}

/// The `dirty` hook. The marker says that an edit came after the last green gate, which never reads it.
pub fn mark_dirty(harness: Harness, payload: &Payload, start: &Request) -> Result<(), Error> {
    if !payload.may_edit() {
        return Ok(());
    }
    let out = root::named_by(payload, harness, start).map_err(Error::Usage)?.join(OUT);
    let marker = out.join(MARKER);
    let written = std::fs::create_dir_all(&out).and_then(|()| std::fs::write(&marker, ""));
    written.map_err(Error::io("write", &marker))
}

fn stands_down(harness: Harness, payload: &Payload, root: &Path) -> Option<String> {
    if payload.is_aborted() {
        return Some("the user stopped the turn".to_owned());
    }
    let guest = guest(harness, payload)?;
    gate_timeout(root, guest).map(|_| format!("the gate in {} runs instead", guest.settings_file()))
}

/// The client that is running Claude Code's hook, if it is another.
fn guest(harness: Harness, payload: &Payload) -> Option<Harness> {
    payload.guest().filter(|_| harness == Harness::Claude)
}

fn judge(root: &Path, start: &Request, deadline: Deadline) -> Verdict {
    let cwd = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    let digest = Some(checkride_report::digest as _);
    let mut request = Request { cwd, strict: true, digest, delta: true, ..start.clone() };
    request.ends_at_known_failure = true;
    request.env.remove(&UNSET);
    let profile = match checkride_config::load(&request.cwd, None, &checkride_engine::read_whole) {
        Ok(config) => config.gate,
        Err(error) => return Verdict::of(&entry::refused(&request, &error.into()), &request),
    };
    if let Some(dir) = node::pinned(&request.cwd, &request.env) {
        entry::put_first_on_path(dir, &mut request);
    }
    if let Some(verdict) = profile.preflight.and_then(|it| preflight(&it, &request, deadline)) {
        return verdict;
    }
    request.selection = Selection { only: profile.only, skip: profile.skip, ..<_>::default() };
    request.changed = profile.changed;
    let ran = entry::run(request.clone(), Some(deadline));
    let is_other_run = ran.summary.as_ref().is_some_and(|it| !covers(&it.run, &request));
    match Verdict::of(&ran, &request) {
        Verdict::Green(_) | Verdict::NothingRan(_) if ran.script.is_some() && is_other_run => {
            entry::put_first_on_path(request.cwd.join("node_modules/.bin"), &mut request);
            Verdict::of(&entry::in_process(request.clone(), Some(deadline)), &request)
        }
        verdict => verdict,
    }
}

/// Whether a script's run took in all that the gate asks for. Only the config may narrow the gate.
///
/// No partial run does, even with the gate's own flags: its summary could be a baseline capture's.
fn covers(run: &Run, request: &Request) -> bool {
    let has_config = request.cwd.join(checkride_config::FILE_NAME).exists();
    let borrows_choices = run.discover || run.defaults.is_some() || run.pins.is_some();
    !(run.partial || has_config && (run.config.is_some() || borrows_choices))
}

/// `None` lets the checks run.
fn preflight(name: &str, request: &Request, deadline: Deadline) -> Option<Verdict> {
    let fail = |cause: &str, output| {
        Some(Verdict::Failed(Failure::could_not_run(&format!("preflight {name}: {cause}"), output)))
    };
    let script = request.cwd.join(name);
    let is_executable = match script.metadata() {
        Ok(file) => file.permissions().mode() & 0o111 != 0,
        Err(error) => return fail(&error.to_string(), String::new()),
    };
    let shell = (!is_executable).then(|| OsString::from("sh"));
    let argv = shell.into_iter().chain([script.into()]).collect();
    let mut concealed = request.clone();
    checkride_engine::Remote::conceal(&mut concealed.env);
    let ran = entry::spawn(&concealed, argv, Some(deadline));
    let ran = ran.unwrap_or_else(|error| entry::refused(request, &error));
    match &ran.end {
        Ok(0) => None,
        Ok(2) => fail("it exited 2", ran.output.join("\n")),
        Ok(code) => Some(Verdict::nothing_ran(&format!("preflight {name} exited {code}"))),
        Err(cause) => fail(cause, ran.output.join("\n")),
    }
}
