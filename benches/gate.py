#!/usr/bin/env python3
"""Time the stop gate on an unchanged tree against a warm run, as ratios within one run.

    gate.py target/release/checkride

It generates a monorepo with monorepo.py, and installs Claude Code's hooks in it.

gate  `checkride gate` with a Stop payload, against `checkride`
hook  the installed command, shell and all, against `checkride` started by a shell

Exits 1 if a ratio is over the limit. The last line printed is JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import monorepo

LIMIT = 1.2
# A stat cache distrusts the stamps of files that were only just written.
SETTLE_SECONDS = 3


def seconds(argv: list[str], repo: Path, payload: bytes) -> float:
    started = time.perf_counter()
    done = subprocess.run(argv, cwd=repo, input=payload, capture_output=True, check=False)
    elapsed = time.perf_counter() - started
    summary = json.loads((repo / ".check/summary.json").read_text())
    is_warm = all(check.get("cached") or check.get("skipped") for check in summary["checks"])
    if done.returncode != 0 or not is_warm or (done.stdout and b"green" not in done.stdout):
        sys.exit(f"{argv} was not a green replay:\n{(done.stdout + done.stderr).decode()}")
    return elapsed


def medians(repo: Path, runs: int) -> list[float]:
    """The times of the bare run, the gate, the run in a shell and the hook, taken in turn."""
    subprocess.run(["checkride", "agent-setup"], cwd=repo, capture_output=True, check=True)
    time.sleep(SETTLE_SECONDS)
    subprocess.run(["checkride"], cwd=repo, capture_output=True, check=True)
    settings = json.loads((repo / ".claude/settings.json").read_text())
    hook = settings["hooks"]["Stop"][0]["hooks"][0]["command"]
    stop = {"session_id": "1", "cwd": str(repo), "stop_hook_active": False}
    payload = json.dumps(stop).encode()
    commands = (["checkride"], ["checkride", "gate"], ["sh", "-c", "checkride"], ["sh", "-c", hook])
    rounds = [[seconds(argv, repo, payload) for argv in commands] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:])]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path, help="a release build of checkride")
    parser.add_argument("--targets", type=monorepo.positive, default=100)
    parser.add_argument("--files-per-target", type=monorepo.positive, default=100)
    parser.add_argument("--runs", type=monorepo.positive, default=21)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gate-bench-") as name:
        scratch = Path(name).resolve()
        (scratch / "bin").mkdir()
        (scratch / "bin/checkride").symlink_to(args.checkride.resolve())
        os.environ["PATH"] = f"{scratch}/bin{os.pathsep}{os.environ['PATH']}"
        os.environ["CHECKRIDE_CACHE_DIR"] = f"{scratch}/cache"
        repo = scratch / "repo"
        monorepo.make(repo, args.targets, args.files_per_target, npm_scripts=False)
        run, gate, shell_run, hook = medians(repo, args.runs)
    ratios = {"gate_ratio": round(gate / run, 2), "hook_ratio": round(hook / shell_run, 2)}
    print(f"gate  {run:.3f} s for a warm run, {gate:.3f} s for the gate")
    print(f"hook  {shell_run:.3f} s for a warm run, {hook:.3f} s for the hook")
    print(json.dumps({**ratios, "load_average": round(os.getloadavg()[0], 1)}))
    return int(any(ratio > LIMIT for ratio in ratios.values()))


if __name__ == "__main__":
    sys.exit(main())
