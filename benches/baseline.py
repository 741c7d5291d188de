#!/usr/bin/env python3
"""Measure how the baseline's cost grows, at two sizes that are ten times apart.

    baseline.py target/release/checkride

`masking` is a warm run that masks 100,000 of ruff's findings, each with a key of its own.
`renamed` is a plain run after 10,000 baselined files are renamed and edited, and `moves` is
`baseline --moves` there. `siblings` is the first run after 10,000 files are edited, each in a
directory of its own. These three are in CPU time. Exits 1 if a ratio is over its limit.
The last line printed is JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LIMITS = {"masking": 12.0, "renamed": 14.0, "moves": 14.0, "siblings": 14.0}
SIZES = (10_000, 100_000)
FINDINGS_PER_FILE = 100
FILE_COUNTS = (1_000, 10_000)
BASELINE = "checkride.baseline.json"


def write_findings(root: Path, findings: int) -> None:
    root.mkdir()
    (root / "pyproject.toml").write_text("[tool.ruff.lint]\nselect = ['F821']\n")
    source = "".join(f"missing_{n}\n" for n in range(FINDINGS_PER_FILE))
    for index in range(findings // FINDINGS_PER_FILE):
        (root / f"m{index}.py").write_text(source)


def adopt(checkride: str, root: Path, findings: int) -> None:
    write_findings(root, findings)
    subprocess.run([checkride, "baseline"], cwd=root, capture_output=True, check=True)


def masking_seconds(checkride: str, root: Path, findings: int) -> float:
    started = time.perf_counter()
    done = subprocess.run([checkride, "--json"], cwd=root, capture_output=True, check=True)
    elapsed = time.perf_counter() - started
    (lint,) = (entry for entry in json.loads(done.stdout)["checks"] if entry["name"] == "lint")
    if (lint.get("cached"), lint.get("baselined")) != (True, findings):
        sys.exit(f"expected a replay that masks {findings} findings, and got {lint}")
    return elapsed


def rename(checkride: str, root: Path, files: int) -> None:
    """Half of the files have names and lines of their own, and the rest share both."""
    root.mkdir()
    (root / "pyproject.toml").write_text("[tool.ruff.lint]\nselect = ['F401']\n")
    for index in range(files):
        name, tag = (f"m{index}.py", index) if index % 2 else (f"p{index}/main.py", "")
        path = root / "old" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("import os\n" + "".join(f"v{tag}_{n} = 1\n" for n in range(8)))
    subprocess.run([checkride, "baseline"], cwd=root, capture_output=True, check=True)
    git = ["git", "-c", "gc.auto=0", "-c", "user.name=bench", "-c", "user.email=bench@invalid"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Adopt"]):
        subprocess.run([*git, *words], cwd=root, capture_output=True, check=True)
    for path in (root / "old").rename(root / "new").rglob("*.py"):
        path.write_text(path.read_text() + "edited = 1\n")


def cpu_seconds(command: list[str], root: Path, exit_code: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=root, capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != exit_code:
        sys.exit(f"{command} exited {done.returncode}: {done.stderr.decode()}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def moving_seconds(checkride: str, root: Path, files: int) -> tuple[float, float]:
    """A plain run, and then one that moves the keys."""
    before = (root / BASELINE).read_bytes()
    plain = cpu_seconds([checkride], root, 1)
    moves = cpu_seconds([checkride, "baseline", "--moves"], root, 0)
    keys = json.loads((root / BASELINE).read_text())["slots"]["lint"]
    if sum(key.startswith("new/") for key in keys) != files:
        sys.exit(f"expected the keys of all {files} files to move")
    (root / BASELINE).write_bytes(before)
    return plain, moves


def siblings_seconds(checkride: str, root: Path, files: int, edit: int) -> float:
    """No two directories are alike, nor is any as it was, so the cache records each one anew."""
    for index in range(files):
        path = root / "src" / f"d{index}" / "main.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"v{index} = {files + edit}\n")
    (root / "pyproject.toml").write_text("[tool.ruff]\n")
    return cpu_seconds([checkride], root, 0)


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
        runs = range(args.runs)
        rounds = {"masking": [[masking_seconds(checkride, *repo) for repo in repos] for _ in runs]}
        repos = [(Path(scratch, f"files-{count}"), count) for count in FILE_COUNTS]
        for repo in repos:
            rename(checkride, *repo)
        both = [[moving_seconds(checkride, *repo) for repo in repos] for _ in runs]
        repos = [(Path(scratch, f"siblings-{count}"), count) for count in FILE_COUNTS]
        rounds["siblings"] = [
            [siblings_seconds(checkride, *repo, edit) for repo in repos] for edit in runs
        ]
    rounds["renamed"] = [[plain for plain, _ in sizes] for sizes in both]
    rounds["moves"] = [[moves for _, moves in sizes] for sizes in both]
    ratios = {}
    for name, times in rounds.items():
        few, many = (statistics.median(size) for size in zip(*times))
        print(f"{name}: {few:.3f} s, and {many:.3f} s for ten times as much")
        ratios[name] = many / few
    figures = {f"{name}_ratio": round(ratio, 1) for name, ratio in ratios.items()}
    print(json.dumps({**figures, "load_average": round(os.getloadavg()[0], 1)}))
    return int(any(ratio > LIMITS[name] for name, ratio in ratios.items()))


if __name__ == "__main__":
    sys.exit(main())
