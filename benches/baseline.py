#!/usr/bin/env python3
"""Time a warm run that masks 100,000 of ruff's findings, against one that masks 10,000.

    baseline.py target/release/checkride

Each finding has a key of its own, which makes the largest baseline. Exits 1 if the ratio is over
its limit. The last line printed is JSON.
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

LIMIT = 12.0
SIZES = (10_000, 100_000)
FINDINGS_PER_FILE = 100


def adopt(checkride: str, root: Path, findings: int) -> None:
    root.mkdir()
    (root / "pyproject.toml").write_text("[tool.ruff.lint]\nselect = ['F821']\n")
    source = "".join(f"missing_{n}\n" for n in range(FINDINGS_PER_FILE))
    for index in range(findings // FINDINGS_PER_FILE):
        (root / f"m{index}.py").write_text(source)
    subprocess.run([checkride, "baseline"], cwd=root, capture_output=True, check=True)


def masking_seconds(checkride: str, root: Path, findings: int) -> float:
    started = time.perf_counter()
    done = subprocess.run([checkride, "--json"], cwd=root, capture_output=True, check=True)
    elapsed = time.perf_counter() - started
    (lint,) = (entry for entry in json.loads(done.stdout)["checks"] if entry["name"] == "lint")
    if (lint.get("cached"), lint.get("baselined")) != (True, findings):
        sys.exit(f"expected a replay that masks {findings} findings, and got {lint}")
    return elapsed


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path, help="a release build of checkride")
    parser.add_argument("--runs", type=int, default=11)
    args = parser.parse_args()
    checkride = str(args.checkride.resolve())
    with tempfile.TemporaryDirectory(prefix="baseline-bench-") as scratch:
        os.environ["CHECKRIDE_CACHE_DIR"] = f"{scratch}/cache"
        repos = [(Path(scratch, str(size)), size) for size in SIZES]
        for repo in repos:
            adopt(checkride, *repo)
        rounds = [[masking_seconds(checkride, *repo) for repo in repos] for _ in range(args.runs)]
    few, many = (statistics.median(times) for times in zip(*rounds))
    print(f"{few:.3f} s for {SIZES[0]:,} findings, {many:.3f} s for {SIZES[1]:,}")
    load = round(os.getloadavg()[0], 1)
    print(json.dumps({"scaling_ratio": round(many / few, 1), "load_average": load}))
    return int(many / few > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
