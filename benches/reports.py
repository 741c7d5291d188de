#!/usr/bin/env python3
"""Measure what each report adds to a replayed run with 100,000 of ruff's findings, and with 10,000.

    reports.py target/release/checkride

Exits 1 if a report's peak memory is over 1.5 times a plain run's, or if ten times the findings take
over 14 times the CPU time. The last line printed is JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from baseline import SIZES, write_findings

MEMORY_LIMIT = 1.5
SCALING_LIMIT = 14.0
REPORTS = {
    "plain": [],
    "sarif": ["--sarif", ".check/report.sarif"],
    "junit": ["--junit", ".check/report.xml"],
    "html": ["--html", ".check/report.html"],
    "github": ["--annotate", "github", "--summary", "github"],
}
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def cost(command: list[str], root: Path) -> tuple[float, float]:
    """Give a red run's CPU seconds, and its peak memory in MB."""
    child = subprocess.Popen(command, cwd=root, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 1:
        sys.exit(f"expected a red run, and {command} exited {child.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * BYTES_PER_RSS_UNIT / 1e6


def median_cost(command: list[str], root: Path, runs: int) -> list[float]:
    return [statistics.median(it) for it in zip(*(cost(command, root) for _ in range(runs)))]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path, help="a release build of checkride")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    checkride = str(args.checkride.resolve())
    scaling, memory = {}, {}
    with tempfile.TemporaryDirectory(prefix="reports-bench-") as scratch:
        os.environ["CHECKRIDE_CACHE_DIR"] = f"{scratch}/cache"
        os.environ["GITHUB_STEP_SUMMARY"] = f"{scratch}/summary.md"
        roots = [Path(scratch, str(size)) for size in SIZES]
        for root, size in zip(roots, SIZES):
            write_findings(root, size)
            cost([checkride], root)
        for name, flags in REPORTS.items():
            few, many = (median_cost([checkride, *flags], root, args.runs) for root in roots)
            scaling[name], memory[name] = many[0] / few[0], many[1]
            print(f"{name}: {few[0]:.2f} s, {few[1]:.0f} MB; {many[0]:.2f} s, {many[1]:.0f} MB")
    memory_ratio, scaling_ratio = max(memory.values()) / memory["plain"], max(scaling.values())
    ratios = {"memory_ratio": round(memory_ratio, 2), "scaling_ratio": round(scaling_ratio, 1)}
    print(json.dumps(ratios))
    return int(memory_ratio > MEMORY_LIMIT or scaling_ratio > SCALING_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
