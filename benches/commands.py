#!/usr/bin/env python3
"""Time each command in a clone, through the CLI, the Rust library and the Node package.

    commands.py target/release/checkride CLONE --rust target/release/examples/library --node DIR

The clone has a config, and some commands write in it. DIR is a directory in which the npm package
is installed. The libraries' times are taken inside their process, and Node's include its import.
Each is the median of warm runs. The last line printed is JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import monorepo

# Each command, with its name for library.rs and its call in Node, if the libraries have it.
COMMANDS: dict[str, tuple[str, str] | None] = {
    "run": ("run", "runChecks({})"),
    "run --changed": ("changed", "runChecks({ changed: true })"),
    "run --html {scratch}/report.html": None,
    "run --shard 1/1 --out {scratch}/shard": None,
    "merge {scratch}/shard --out {scratch}/merged": None,
    "plan": ("resolveChecks", "resolveChecks({})"),
    "why links": None,
    "graph": None,
    "init --dry-run": ("init", "runInit({ dryRun: true })"),
    "doctor": ("doctor", "runDoctor({})"),
    "fix": ("fix", "runFix({})"),
    "audit": None,
    "baseline": None,
    "baseline diff": None,
    "recover": None,
    "guard": None,
    "agent-setup --dry-run": None,
    "gate": None,
    "triage": None,
    "qa": None,
    "cache status": None,
    "cache prune": None,
    "completions bash": None,
    "man {scratch}/man": None,
}

IN_NODE = """
const started = performance.now();
const checkride = await import("checkride");
process.chdir(process.argv[1]);
await checkride.%s;
console.log((performance.now() - started) / 1000);
"""


def seconds(argv: list[str], cwd: Path) -> float:
    payload = json.dumps({"session_id": str(time.time()), "cwd": str(cwd)})
    started = time.perf_counter()
    done = subprocess.run(argv, cwd=cwd, input=payload, capture_output=True, text=True, check=False)
    elapsed = time.perf_counter() - started
    if done.returncode not in (0, 1):
        raise SystemExit(f"{shlex.join(argv)} exited {done.returncode}:\n{done.stderr}")
    return elapsed


def reported(argv: list[str], cwd: Path) -> float:
    return float(subprocess.run(argv, cwd=cwd, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path, help="a release build of checkride")
    parser.add_argument("clone", type=Path)
    parser.add_argument(
        "--rust", type=Path, metavar="PROGRAM", help="a release build of library.rs"
    )
    parser.add_argument("--node", type=Path, metavar="DIR")
    parser.add_argument("--runs", type=monorepo.positive, default=5)
    args = parser.parse_args()
    clone = args.clone.resolve()

    def median(argv: list[str], cwd: Path, is_inside: bool = False) -> int:
        times = [(reported if is_inside else seconds)(argv, cwd) for _ in range(args.runs + 1)]
        return round(statistics.median(times[1:]) * 1000)

    rows = {"git status": {"cli": median(["git", "status", "--porcelain"], clone)}}
    with tempfile.TemporaryDirectory(prefix="commands-bench-") as scratch:
        os.environ["CHECKRIDE_CACHE_DIR"] = f"{scratch}/cache"
        for command, calls in COMMANDS.items():
            words = [word.format(scratch=scratch) for word in command.split()]
            row = rows[command] = {"cli": median([str(args.checkride.resolve()), *words], clone)}
            if calls and args.rust:
                row["rust"] = median([str(args.rust.resolve()), calls[0]], clone, True)
            if calls and args.node:
                argv = ["node", "--input-type=module", "-e", IN_NODE % calls[1], str(clone)]
                row["node"] = median(argv, args.node, True)
    for command, row in rows.items():
        print(f"{command:46}", *(f"{name} {ms:5} ms" for name, ms in row.items()))
    print(json.dumps(rows))


if __name__ == "__main__":
    main()
