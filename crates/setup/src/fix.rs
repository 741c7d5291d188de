//! `fix`: each selected check's fixer, one at a time.

use checkride_config::FILE_NAME;
use checkride_engine::{Error, Events, Output, Processes, Repo, Request, Signal};
use checkride_exec::{End, Job};
use checkride_model::Action;

use crate::draft::Draft;

/// They describe a run for someone else, and must not steer what rewrites the repo.
const IGNORED: [&str; 4] =
    ["CHECKRIDE_PINS", "CHECKRIDE_DEFAULTS", "CHECKRIDE_OUT", "CHECKRIDE_BASE"];

/// What happens to one fixer.
pub enum Fixing<'a> {
    Started { name: &'a str, adapter: &'a str },
    Finished { name: &'a str, stdout: &'a [u8], stderr: &'a [u8], verdict: &'a Verdict },
}

pub enum Verdict {
    Done,
    Skipped(String),
    Failed(String),
}

#[derive(Default)]
pub struct Fixed {
    pub fixers: usize,
    pub failed: usize,
    /// The signal that cut it short.
    pub signal: Option<Signal>,
}

impl Fixed {
    fn count(&mut self, verdict: &Verdict) {
        self.fixers += 1;
        self.failed += usize::from(matches!(verdict, Verdict::Failed(_)));
    }
}

/// Goes on after a failure, and checks nothing afterwards.
pub fn fix(
    request: &Request,
    events: Events,
    progress: &mut dyn FnMut(Fixing<'_>),
) -> Result<Fixed, Error> {
    let mut fixed = Fixed::default();
    let repo = declare_reads(Repo::open(&for_fixing(request)?, events)?, &mut fixed, progress)?;
    let graph = repo.fixers()?;
    let mut processes = Processes::new(request.interrupts)?;
    for step in 0..graph.plan.steps.len() {
        let check = graph.plan.check(step);
        if matches!(check.action, Action::Skip(_) | Action::Builtin(_)) {
            continue;
        }
        let name = &check.name;
        progress(Fixing::Started { name, adapter: check.adapter.as_deref().unwrap_or_default() });
        let (verdict, stdout, stderr) = match &check.action {
            Action::Spawn(command) => {
                if !command.reports.is_empty() {
                    let target = check.target.map(|at| &*graph.plan.project.targets[at].name);
                    let dir = repo.out.join(target.unwrap_or_default());
                    std::fs::create_dir_all(&dir).map_err(Error::io("make", &dir))?;
                }
                let Output { end, stdout, stderr } = processes.run(Job {
                    argv: command.argv.clone(),
                    files: command.files.clone(),
                    one_by_one: command.one_by_one,
                    precondition: command.precondition.clone(),
                    cwd: check.root.under(&repo.request.cwd),
                    env: graph.environment(step),
                    timeout: command.timeout,
                    ..Job::default()
                })?;
                (judge(&end, command.skip_exit_code), stdout, stderr)
            }
            Action::Refuse(refusal) => (Verdict::Failed(refusal.clone()), Vec::new(), Vec::new()),
            Action::Skip(_) | Action::Builtin(_) => unreachable!("passed over above"),
        };
        fixed.count(&verdict);
        progress(Fixing::Finished { name, stdout: &stdout, stderr: &stderr, verdict: &verdict });
        fixed.signal = processes.signal();
        if fixed.signal.is_some() {
            break;
        }
    }
    Ok(fixed)
}

/// The fixer of `undeclared`. It goes first, so that a formatter can follow its edits.
fn declare_reads(
    repo: Repo,
    fixed: &mut Fixed,
    progress: &mut dyn FnMut(Fixing<'_>),
) -> Result<Repo, Error> {
    let plan = repo.graph.plan.clone();
    let Some(check) = (0..plan.steps.len()).map(|it| plan.check(it)).find(|it| it.judges_reads())
    else {
        return Ok(repo);
    };
    let path = repo.request.config.clone().unwrap_or_else(|| repo.request.cwd.join(FILE_NAME));
    let mut draft = Draft::open(repo, path)?;
    let (edits, verdict) = match draft.declare_reads() {
        Ok(edits) if edits.is_empty() => return Ok(draft.repo),
        Ok(edits) => (edits.join("\n") + "\n", Verdict::Done),
        Err(error) => (String::new(), Verdict::Failed(error.to_string())),
    };
    let name = &check.name;
    fixed.count(&verdict);
    progress(Fixing::Started { name, adapter: check.adapter.as_deref().unwrap_or_default() });
    progress(Fixing::Finished { name, stdout: edits.as_bytes(), stderr: b"", verdict: &verdict });
    Ok(draft.repo)
}

fn for_fixing(request: &Request) -> Result<Request, Error> {
    let refused = [
        ("--static-only", request.static_only),
        ("--discover", request.discover),
        ("--base", request.base.is_some()),
        ("--out", request.out.is_some()),
        ("--defaults", request.defaults.is_some()),
        ("--pins", request.pins.is_some()),
    ];
    if let Some((flag, _)) = refused.iter().find(|(_, is_given)| *is_given) {
        return Err(Error::Usage(format!(
            "fix rewrites the repo by its own config and tools, so it takes no {flag}; remove it"
        )));
    }
    let mut request = Request { changed: false, delta: false, ..request.clone() };
    request.env.remove(&IGNORED);
    Ok(request)
}

fn judge(end: &End, skip_exit_code: Option<u8>) -> Verdict {
    match *end {
        End::Exited(code) if skip_exit_code.map(i32::from) == Some(code) => {
            Verdict::Skipped(format!("skipped itself (exit {code})"))
        }
        End::Exited(0) => Verdict::Done,
        End::Exited(code) => Verdict::Failed(format!("exited {code}")),
        _ => Verdict::Failed(end.failure().unwrap_or_default()),
    }
}
