#!/usr/bin/env python3
"""Time `checkride watch` from a save to the first check, and follow its memory. Linux only.

    watch.py target/release/checkride --targets 1000 --edits 1000

It generates a monorepo with monorepo.py, and saves a file in one package after another of
those that nothing depends on. A check has started when its script has written to a pipe.

start    from the save to the first check's start, against `git status` between the edits
verdict  from the save to the round's verdict
core     `start` for an edit in the package that most depend on, which has no limit
memory   resident memory over the last fifth of the edits, against the second fifth

Exits 1 if a ratio is over its limit. The last line printed is JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import monorepo

START_LIMIT = 0.25
MEMORY_LIMIT = 1.1
GIT_SAMPLES = 21
CORE_SAMPLES = 3
PATIENCE_SECONDS = 600
# Git reads a file again for as long as its stamp is as new as the index.
SETTLE_SECONDS = 3


class Watch:
    """A running `checkride watch`, whose checks report to a pipe."""

    def __init__(self, checkride: Path, repo: Path) -> None:
        self.repo = repo
        scratch = monorepo.scratch_dir(repo)
        os.mkfifo(scratch / "tasks.log")
        self.tasks = os.open(scratch / "tasks.log", os.O_RDWR | os.O_NONBLOCK)
        self.process = subprocess.Popen(
            [str(checkride), "watch", "--json", "--concurrency", monorepo.JOBS],
            cwd=repo,
            env={**os.environ, "CHECKRIDE_CACHE_DIR": str(scratch / "cache")},
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def finish_round(self) -> int:
        """Wait for a green verdict, and count the checks that ran."""
        assert self.process.stdout
        events, ran, text = self.process.stdout.fileno(), 0, b""
        while not text.endswith(b'{"event":"waiting"}\n'):
            ready = select.select([self.tasks, events], [], [], PATIENCE_SECONDS)[0]
            if self.tasks in ready:
                ran += os.read(self.tasks, 1 << 16).count(b"\n")
            elif more := os.read(events, 1 << 16) if ready else b"":
                text += more
            else:
                sys.exit("watch gave no verdict")
        verdict = json.loads(text.splitlines()[-2])
        if verdict["exit_code"] != 0:
            sys.exit(f"the round was not green: {verdict}")
        return ran

    def save(self, package: str) -> tuple[float, float, int]:
        """The seconds to the first check and to the verdict, and how many checks ran."""
        saved = time.perf_counter()
        with (self.repo / "packages" / package / monorepo.ENTRY).open("a") as file:
            file.write(f"// {time.time_ns()}\n")
        select.select([self.tasks], [], [], PATIENCE_SECONDS)
        start = time.perf_counter() - saved
        ran = self.finish_round()
        return start, time.perf_counter() - saved, ran

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def git_status(repo: Path) -> float:
    started = time.perf_counter()
    monorepo.git(repo, "status", "--porcelain")
    return time.perf_counter() - started


def measure(watch: Watch, targets: int, edits: int) -> dict[str, float]:
    reach = monorepo.closures(monorepo.layered_graph(targets))
    needed = [dep for deps in reach.values() for dep in deps]
    leaves = sorted(set(reach) - set(needed), reverse=True)
    watch.finish_round()
    starts, verdicts, memory, floors = [], [], [], []
    for edit in range(edits):
        if edit % max(1, edits // GIT_SAMPLES) == 0:
            floors.append(git_status(watch.repo))
        start, verdict, ran = watch.save(leaves[edit % len(leaves)])
        if ran != len(monorepo.SCRIPTS):
            sys.exit(f"edit {edit} ran {ran} checks")
        starts.append(start)
        verdicts.append(verdict)
        memory.append(watch.megabytes())
    core = statistics.mode(needed or leaves)
    fifth = max(1, edits // 5)
    return {
        "git_status_s": statistics.median(floors),
        "start_s": statistics.median(starts),
        "slowest_start_s": max(starts),
        "verdict_s": statistics.median(verdicts),
        "core_start_s": statistics.median(watch.save(core)[0] for _ in range(CORE_SAMPLES)),
        "early_mb": statistics.median(memory[: 2 * fifth][-fifth:]),
        "late_mb": statistics.median(memory[-fifth:]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path, help="a release build of checkride")
    parser.add_argument("--targets", type=monorepo.positive, default=1000)
    parser.add_argument("--files-per-target", type=monorepo.positive, default=100)
    parser.add_argument("--edits", type=monorepo.positive, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="watch-bench-") as name:
        repo = Path(name).resolve() / "repo"
        monorepo.make(repo, args.targets, args.files_per_target, npm_scripts=False)
        time.sleep(SETTLE_SECONDS)
        git_status(repo)
        watch = Watch(args.checkride.resolve(), repo)
        try:
            found = measure(watch, args.targets, args.edits)
        finally:
            watch.process.terminate()
            watch.process.wait()
    floor = found["git_status_s"]
    print(f"git      {floor:.3f} s")
    for label, key in (("start", "start_s"), ("verdict", "verdict_s"), ("core", "core_start_s")):
        print(f"{label:<9}{found[key]:.3f} s, {found[key] / floor:.2f} x git")
    print(f"memory   {found['early_mb']:.0f} MB, then {found['late_mb']:.0f} MB")
    start, memory = found["start_s"] / floor, found["late_mb"] / found["early_mb"]
    found.update(start_ratio=start, memory_ratio=memory, load_average=os.getloadavg()[0])
    print(json.dumps({key: round(value, 3) for key, value in found.items()}))
    return int(start > START_LIMIT or memory > MEMORY_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
