//! Checks read random paths anywhere, through several runtimes. A cached run prints what a full one
//! does, and a change to a path that none read reruns nothing.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::sequence::{self, Sequence};
use super::support::Gate;

const STEPS: usize = 5;
const CHECKS: [&str; 2] = ["first", "second"];
const DIRS: [&str; 2] = ["one", "two"];
const PLACES: [&str; 3] = ["one", "two", "../outside/far"];
const NAMES: [&str; 7] = ["", "a", "d.gen", "sub", "sub-e", "sub/a", "sub/f"];

/// Each prints, for each argument, a file's text, a directory's names, or that it is neither.
const SHELL: &str =
    r#"for p; do if [ -d "$p" ]; then ls "$p"; else cat "$p" 2>&- || echo none; fi; done"#;
const PYTHON: &str = "import os, sys
for p in sys.argv[1:]:
    try: print(sorted(os.listdir(p)) if os.path.isdir(p) else open(p).read())
    except OSError: print('none')";
const NODE: &str = "const fs = require('fs');
for (const p of process.argv.slice(1)) {
  try { console.log(fs.statSync(p).isDirectory() ? fs.readdirSync(p) : `${fs.readFileSync(p)}`) }
  catch { console.log('none') }
}";
const GO: &str = r#"package main
import "os"
func main() {
	for _, p := range os.Args[1:] {
		text, _ := os.ReadFile(p)
		entries, _ := os.ReadDir(p)
		for _, entry := range entries { text = append(text, entry.Name()...) }
		os.Stdout.Write(append(text, '\n'))
	}
}"#;

#[test]
fn a_traced_run_agrees_with_a_full_one_and_reruns_only_readers() {
    let builder = Gate::new();
    builder.write("main.go", GO);
    builder.sh("CGO_ENABLED=0 go build -o static main.go");
    let readers = [
        ("sh".into(), vec!["-c", SHELL, "sh"]),
        (builder.tool("python3"), vec!["-c", PYTHON]),
        (builder.tool("node"), vec!["-e", NODE]),
        (builder.path("static"), vec![]),
    ];
    sequence::for_each(6, |sequence| {
        let checks = CHECKS.map(|name| (name, reading(sequence, &readers)));
        let gate = Gate::with(checks.into_iter().collect());
        let outside = gate.repo.with_file_name("outside");
        gate.write(".gitignore", sequence.pick(&[".check/\n", ".check/\n*.gen\n"]));
        sequence.populate(&gate.repo, &DIRS);
        sequence.populate(&outside, &["far"]);
        for step in 0..sequence::steps(STEPS) {
            let cached = printed(&gate, "");
            assert_eq!(cached, printed(&gate, "--no-cache"));
            gate.write(
                sequence.pick(&["README.md", "three/a", "../outside/near"]),
                step.to_string(),
            );
            let run = gate.check("").green();
            assert_eq!(run.names(|entry| entry["cached"] == true), CHECKS, "{run}");
            match sequence.rng.u8(..3) {
                0 => sequence.edit(&outside, &["far"]),
                _ => sequence.edit(&gate.repo, &DIRS),
            }
        }
    });
}

fn reading(sequence: &mut Sequence, readers: &[(PathBuf, Vec<&str>)]) -> Value {
    let (program, args) = sequence.pick(readers);
    let paths = [(); 6].map(|()| format!("{}/{}", sequence.pick(&PLACES), sequence.pick(&NAMES)));
    sequence.note(format!("{} reads {paths:?}", program.display()));
    let args = Vec::from_iter(args.into_iter().map(str::to_owned).chain(paths));
    json!({ "command": program, "args": args, "cache": true })
}

fn printed(gate: &Gate, flags: &str) -> [Option<String>; 2] {
    gate.check(flags).green();
    CHECKS.map(|name| std::fs::read_to_string(gate.path(format!(".check/{name}.stdout.txt"))).ok())
}
