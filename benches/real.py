#!/usr/bin/env python3
"""Time the gate in a real repo against the same tools, run bare and in sequence.

    real.py CHECKRIDE REPO FILE --bare COMMAND... [--runs N] [-- GATE FLAGS]

REPO has its dependencies installed. FILE, from REPO, is a source file with `//` comments.

warm  nothing has changed since the last run
edit  FILE has a new comment at its end, which no cache has seen

The bare commands keep their tools' own caches. Every command must pass, every time. The last line
printed is JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from monorepo import positive

Command = tuple[list[str], Path]


def timed(commands: list[Command]) -> float:
    started = time.perf_counter()
    for argv, cwd in commands:
        done = subprocess.run(argv, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode:
            sys.stderr.buffer.write(done.stdout)
            sys.exit(f"{shlex.join(argv)} exited {done.returncode}; time a repo that passes")
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path, help="a release build of checkride")
    parser.add_argument("repo", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--bare", action="append", required=True, help="a shell command; repeat it")
    parser.add_argument("--runs", type=positive, default=5)
    parser.add_argument("flags", nargs="*", help="for the gate")
    args = parser.parse_intermixed_args()
    file = args.repo / args.file
    original = file.read_bytes()
    sides = {
        "gate": [([str(args.checkride.resolve()), *args.flags], args.repo)],
        "bare": [(["sh", "-c", command], args.repo) for command in args.bare],
    }

    def median_times(is_edited: bool) -> dict[str, float]:
        times: dict[str, list[float]] = {side: [] for side in sides}
        for _ in range(args.runs):
            for side, commands in sides.items():
                # Each side gets an edit of its own, since they share the tools' caches.
                if is_edited:
                    file.write_bytes(original + f"// {time.time_ns()}\n".encode())
                times[side].append(timed(commands))
        return {side: round(statistics.median(each), 3) for side, each in times.items()}

    with tempfile.TemporaryDirectory(prefix="real-bench-") as cache:
        os.environ["CHECKRIDE_CACHE_DIR"] = cache
        # The bare tools' first run may write the gate's inputs.
        for side in ("gate", "bare", "gate"):
            timed(sides[side])
        try:
            results = {"warm": median_times(False), "edit": median_times(True)}
        finally:
            file.write_bytes(original)
    for scenario, each in results.items():
        ratio = each["gate"] / each["bare"]
        print(f"{scenario}  gate {each['gate']:.3f} s  bare {each['bare']:.3f} s  {ratio:.3f}")
    print(json.dumps(results))


if __name__ == "__main__":
    main()
