//! buildbox-casd, BuildGrid, and a proxy to stand before one. Each ends with its test.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value, json};

use crate::gate::support::{Gate, Run, plus, wait_until};
use crate::sandbox::Sandbox;

pub struct Server {
    pub port: u16,
    process: Child,
    sandbox: Sandbox,
}

pub struct Proxy {
    pub port: u16,
    process: Child,
    sandbox: Sandbox,
}

impl Server {
    pub fn cache() -> Self {
        Self::start(false)
    }

    pub fn with_workers() -> Self {
        Self::start(true)
    }

    fn start(has_workers: bool) -> Self {
        let (sandbox, port) = (Sandbox::new(), free_port());
        let mut command = sandbox.command("buildbox-casd");
        command.args([
            &format!("--bind=127.0.0.1:{port}"),
            "--reserved=1M",
            "--shutdown-deadline=1",
        ]);
        if has_workers {
            command.arg(format!("--buildbox-run={}", sandbox.tool("buildbox-run").display()));
        }
        Self::spawn(command.arg(sandbox.path("store")), port, sandbox)
    }

    /// A cache whose one instance is `main`.
    pub fn buildgrid() -> Self {
        let (sandbox, port) = (Sandbox::new(), free_port());
        let config = include_str!("buildgrid.yml").replace("PORT", &port.to_string());
        sandbox.write("server.yml", config);
        let mut command = sandbox.command("sh");
        command.args(["-c", r#"exec "$TOOLBOX/buildgrid/bin/bgd" server start server.yml"#]);
        Self::spawn(&mut command, port, sandbox)
    }

    fn spawn(command: &mut Command, port: u16, sandbox: Sandbox) -> Self {
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let server = Self { port, process: command.process_group(0).spawn().unwrap(), sandbox };
        wait_until("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    }

    pub fn url(&self) -> String {
        format!("grpc://127.0.0.1:{}", self.port)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Every file that it keeps.
    pub fn files(&self) -> Vec<PathBuf> {
        let listed = self.sandbox.run("find", &["store", "-type", "f"]).exits(0).stdout;
        let mut files: Vec<_> = listed.lines().map(|path| self.sandbox.path(path)).collect();
        files.sort();
        files
    }

    /// The one file with these bytes.
    pub fn blob(&self, content: &str) -> PathBuf {
        let is_it = |file: &PathBuf| fs::read(file).unwrap() == content.as_bytes();
        self.files().into_iter().find(is_it).expect("the server has the blob")
    }

    /// `proxy.mjs` describes the options.
    pub fn behind(&self, options: Value) -> Proxy {
        let sandbox = Sandbox::new();
        sandbox.write("proxy.mjs", include_str!("proxy.mjs"));
        sandbox.write("log", "");
        let options = plus(json!({ "upstream": self.port, "log": "log" }), options).to_string();
        let mut command = sandbox.command("node");
        let mut process =
            command.args(["proxy.mjs", &options]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        Proxy { port: lines.next().unwrap().unwrap().parse().unwrap(), process, sandbox }
    }
}

impl Proxy {
    pub fn url(&self) -> String {
        format!("grpc://127.0.0.1:{}", self.port)
    }

    /// Each request's method, and its last two bytes in hex.
    pub fn request_ends(&self) -> String {
        self.sandbox.read("log.ends")
    }

    /// How often `method` was called.
    pub fn calls(&self, method: &str) -> usize {
        self.sandbox.read("log").lines().filter(|line| *line == method).count()
    }
}

impl Gate {
    /// With patience enough for a loaded machine.
    pub fn connect(&mut self, url: &str) {
        self.set_env("CHECKRIDE_REMOTE", url);
        self.set_env("CHECKRIDE_REMOTE_TIMEOUT", "60");
    }

    /// Runs the gate in a fresh clone.
    #[track_caller]
    pub fn check_clone(&self, url: &str, args: &str) -> Run {
        let mut clone = super::clone_of(self);
        clone.connect(url);
        clone.check(args)
    }
}

/// Asked to stop, it unmounts what it has staged. Its runners are in its group.
impl Drop for Server {
    fn drop(&mut self) {
        let group = Pid::from_child(&self.process);
        for signal in [Signal::CONT, Signal::TERM] {
            let _ = kill_process_group(group, signal);
        }
        // With an action that nobody waits for, it may never finish stopping.
        let deadline = Instant::now() + Duration::from_secs(5);
        while self.process.try_wait().unwrap().is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
        let _ = kill_process_group(group, Signal::KILL);
        self.process.wait().unwrap();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.process.kill();
        self.process.wait().unwrap();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
