//! What `fix` prints.

use std::io::Write;

use checkride_engine::{Error, Events, Request};
use checkride_setup::{Fixing, Verdict};

use crate::output::say;

/// Returns the exit code.
pub fn fix(request: &Request, events: Events) -> Result<u8, Error> {
    let fixed = checkride_setup::fix(request, events, &mut |progress| match progress {
        Fixing::Started { name, adapter } => say(&format!("▸ fix {name} ({adapter})")),
        Fixing::Finished { name, stdout, stderr, verdict } => {
            // A reader that has left must not stop the fixers halfway.
            let _ = checkride_exec::stdout().write_all(stdout);
            let _ = checkride_exec::stderr().write_all(stderr);
            match verdict {
                Verdict::Done => say(&format!("✔ {name}")),
                Verdict::Skipped(reason) => say(&format!("○ {name}  {reason}")),
                Verdict::Failed(cause) => format!("✘ {name}  {cause}").lines().for_each(say),
            }
        }
    })?;
    if let Some(signal) = fixed.signal {
        signal.reraise();
    }
    say(&match (fixed.fixers, fixed.failed) {
        (0, _) => "no selected check has a fixer".to_owned(),
        (all, 0) => format!("{all} fixer(s) ran; run checkride to see what is left"),
        (all, failed) => format!("{failed} of {all} fixer(s) failed"),
    });
    Ok(u8::from(fixed.failed > 0))
}
