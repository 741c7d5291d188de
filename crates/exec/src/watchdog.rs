//! A process that kills our commands if we die with no chance to: by SIGKILL, or in a crash.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use crate::unix::Group;

/// Each line lists all that is running. Its input ends when we do.
const SCRIPT: &str =
    r#"while read -r line; do live=$line; done; for it in $live; do kill -s KILL -- "$it"; done"#;

pub(crate) struct Watchdog(Child);

impl Watchdog {
    /// It has a group of its own, so that a signal to ours spares it.
    pub fn start() -> io::Result<Self> {
        Command::new("/bin/sh")
            .args(["-c", SCRIPT, "checkride-watchdog"])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map(Self)
    }

    pub fn watch(&mut self, groups: &[Group]) {
        let line: String = groups.iter().map(|group| format!("{} ", group.operand())).collect();
        // If someone has killed it, there is nobody to tell.
        let _ = self.0.stdin.as_mut().expect("piped").write_all((line + "\n").as_bytes());
    }
}

/// Collects it, since a container's first process may collect no orphan.
impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
