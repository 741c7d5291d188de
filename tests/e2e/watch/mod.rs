//! `watch`, followed through the events that `--json` prints.

mod events;
mod rounds;
mod sequences;
mod writes;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::gate::support::Gate;

/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

struct Watch<'a> {
    gate: &'a Gate,
    child: Child,
    events: Receiver<Value>,
    seen: Vec<Value>,
}

impl<'a> Watch<'a> {
    fn start(gate: &'a Gate, flags: &str) -> Self {
        Self::of(gate, &mut gate.checkride(&format!("watch --json {flags}")))
    }

    fn of(gate: &'a Gate, command: &mut Command) -> Self {
        let stderr = std::fs::File::create(gate.home.join("stderr")).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (sender, events) = mpsc::channel();
        let parsed = lines.map(|line| serde_json::from_str(&line).expect("a line of JSON"));
        std::thread::spawn(move || {
            parsed.map(|it| sender.send(it)).take_while(Result::is_ok).count()
        });
        Self { gate, child, events, seen: Vec::new() }
    }

    #[track_caller]
    fn until(&mut self, name: &str) -> Value {
        loop {
            let Ok(event) = self.events.recv_timeout(PATIENCE) else {
                panic!("no {name} event came after\n{}", self.transcript());
            };
            self.seen.push(event.clone());
            if event["event"] == name {
                return event;
            }
        }
    }

    /// Asserts the next verdict, and which checks have really run since the last, as words.
    #[track_caller]
    fn concludes(&mut self, exit_code: u8, ran: &str) -> Value {
        let verdict = self.until("verdict");
        self.until("waiting");
        let mut log = self.gate.take_log();
        log.sort();
        let found = (verdict["exit_code"].clone(), log.join(" "));
        assert_eq!(found, (exit_code.into(), ran.to_owned()), "{}", self.transcript());
        verdict
    }

    /// Replaces a file in one step, so that no check can see half of it.
    fn save(&self, path: &str, text: &str) {
        let (draft, path) = (self.gate.home.join("draft"), self.gate.path(path));
        self.gate.write(&draft, text);
        std::fs::rename(draft, path).unwrap();
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    fn stop(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        self.child.wait().unwrap()
    }

    fn stderr(&self) -> String {
        self.gate.read(self.gate.home.join("stderr"))
    }

    fn transcript(&self) -> String {
        self.seen.iter().map(|event| format!("{event}\n")).chain([self.stderr()]).collect()
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.stop();
        }
    }
}
