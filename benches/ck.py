#!/usr/bin/env python3
"""Time what `ck` adds to a command, as ratios within one run.

    ck.py target/release/ck

no-op    `ck cargo check` against `cargo check` on this project, with nothing to build
scaling  the time that `ck` adds to ruff with 10,000 known failures, against 1,000

Exits 1 if a ratio is over its limit. The last line printed is JSON.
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

PROJECT = Path(__file__).resolve().parent.parent
LIMITS = {"noop_ratio": 1.2, "scaling_ratio": 12.0}
FAILURES_PER_FILE = 100
RUFF = ["ruff", "check", "--isolated", "--no-cache", "--select=F821"]


def seconds(argv: list[str], cwd: Path, exit_code: int) -> float:
    started = time.perf_counter()
    done = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    elapsed = time.perf_counter() - started
    if done.returncode != exit_code:
        sys.exit(f"{' '.join(argv)} exited {done.returncode}:\n{done.stderr.decode()}")
    return elapsed


def noop(ck: str, runs: int) -> tuple[float, float]:
    """The median times of the bare and the wrapped command, run in turn."""
    commands = (["cargo", "check"], [ck, "cargo", "check"])
    rounds = [[seconds(argv, PROJECT, 0) for argv in commands] for _ in range(runs + 1)]
    bare, wrapped = (statistics.median(times) for times in zip(*rounds[1:]))
    return bare, wrapped


def comparison(ck: str, failures: int, scratch: Path, runs: int) -> float:
    """The median time that `ck` adds. In each file all failures share one key, the hardest case."""
    root = scratch / str(failures)
    root.mkdir()
    source = "".join(f"def f{n}():\n    return missing\n" for n in range(FAILURES_PER_FILE))
    for index in range(failures // FAILURES_PER_FILE):
        (root / f"m{index}.py").write_text(source)
    seconds([ck, *RUFF], root, 1)
    return statistics.median(
        seconds([ck, *RUFF], root, 0) - seconds([*RUFF, "--output-format=json"], root, 1)
        for _ in range(runs)
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ck", type=Path, help="a release build of ck")
    parser.add_argument("--runs", type=int, default=21)
    args = parser.parse_args()
    ck = str(args.ck.resolve())
    with tempfile.TemporaryDirectory(prefix="ck-bench-") as scratch:
        os.environ["CK_CACHE_DIR"] = f"{scratch}/baselines"
        bare, wrapped = noop(ck, args.runs)
        few, many = (comparison(ck, n, Path(scratch), args.runs) for n in (1_000, 10_000))
    ratios = {"noop_ratio": round(wrapped / bare, 2), "scaling_ratio": round(many / few, 1)}
    print(f"no-op    {bare:.3f} s bare, {wrapped:.3f} s wrapped")
    print(f"scaling  {few:.3f} s for 1,000 failures, {many:.3f} s for 10,000")
    print(json.dumps({**ratios, "load_average": round(os.getloadavg()[0], 1)}))
    return int(any(ratios[name] > limit for name, limit in LIMITS.items()))


if __name__ == "__main__":
    sys.exit(main())
