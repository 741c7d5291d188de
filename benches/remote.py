#!/usr/bin/env python3
"""Time a fresh clone with a warm shared cache against a cold local run. Linux only.

    remote.py target/release/checkride --targets 1000

It generates a monorepo with monorepo.py, seals its checks, and has one run publish them to
buildbox-casd on loopback, which tests/toolbox installs. A clone at another path then runs in
turn with and without the server, each time with an empty store and output directory. The server
shares the machine's cores, and the network adds no delay.

Exits 1 if the ratio is over its limit. The last line printed is JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import monorepo

LIMIT = 0.5
STARTUP_SECONDS = 60


@contextmanager
def server(store: Path) -> Iterator[str]:
    program = shutil.which("buildbox-casd")
    if not program:
        sys.exit('buildbox-casd is not on PATH. Run: . "$(tests/toolbox)"')
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    bind = f"{address[0]}:{address[1]}"
    process = subprocess.Popen([program, f"--bind={bind}", "--reserved=1M", str(store)])
    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        while not is_listening(address):
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit("buildbox-casd did not start")
            time.sleep(0.05)
        yield f"grpc://{bind}"
    finally:
        process.terminate()
        process.wait()


def is_listening(address: tuple[str, int]) -> bool:
    with socket.socket() as client:
        return client.connect_ex(address) == 0


def seal(repo: Path) -> None:
    path = repo / "checkride.config.json"
    config = json.loads(path.read_bytes())
    for target in config["targets"].values():
        for check in target["checks"].values():
            check.update(env=[], tools=["grep"])
    path.write_text(monorepo.as_json(config))
    monorepo.git(repo, "commit", "--quiet", "--all", "--message=Seal the checks")


def run(checkride: Path, repo: Path, flags: list[str], tasks: int) -> tuple[float, int]:
    """The seconds and requests of a run with an empty store, which must start `tasks` scripts."""
    scratch = monorepo.scratch_dir(repo)
    for state in (scratch / "store", repo / ".check"):
        shutil.rmtree(state, ignore_errors=True)
    log = scratch / "tasks.log"
    log.write_bytes(b"")
    env = {name: value for name, value in os.environ.items() if not name.startswith("CHECKRIDE_")}
    start = time.perf_counter()
    done = subprocess.run(
        [str(checkride), "--concurrency", monorepo.JOBS, *flags],
        cwd=repo,
        env={**env, "HOME": str(scratch), "CHECKRIDE_CACHE_DIR": str(scratch / "store")},
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - start
    ran = log.read_bytes().count(b"\n")
    if done.returncode or ran != tasks or "warning" in done.stderr:
        sys.exit(f"{done.stderr}\nexit {done.returncode}; {ran} tasks ran, and {tasks} should")
    requests = re.search(r"(\d+) request", done.stderr)
    return seconds, int(requests[1]) if requests else 0


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path)
    parser.add_argument("--targets", type=monorepo.positive, default=1000)
    parser.add_argument("--files-per-target", type=monorepo.positive, default=100)
    parser.add_argument("--runs", type=monorepo.positive, default=3)
    args = parser.parse_args()
    checkride, tasks = args.checkride.resolve(), 2 * args.targets

    with tempfile.TemporaryDirectory() as scratch, server(Path(scratch) / "server") as url:
        origin, clone = Path(scratch).resolve() / "origin", Path(scratch).resolve() / "clone"
        monorepo.make(origin, args.targets, args.files_per_target, npm_scripts=False)
        seal(origin)
        monorepo.git(origin, "clone", "--quiet", ".", str(clone))
        shutil.copytree(origin / "node_modules", clone / "node_modules", symlinks=True)
        writer = run(checkride, origin, ["--remote", url, "--remote-write"], tasks)
        rounds = [
            (run(checkride, clone, [], tasks), run(checkride, clone, ["--remote", url], 0))
            for _ in range(args.runs)
        ]

    cold, shared = (statistics.median(each[side][0] for each in rounds) for side in (0, 1))
    requests = rounds[-1][1][1]
    print(f"writer  {writer[0]:8.3f} s  {tasks} tasks, {writer[1]} requests")
    print(f"cold    {cold:8.3f} s  {tasks} tasks")
    print(f"shared  {shared:8.3f} s  0 tasks, {requests} requests")
    print(f"ratio   {shared / cold:8.2f}    at most {LIMIT}")
    report = {
        "targets": args.targets,
        "cold_s": round(cold, 3),
        "shared_s": round(shared, 3),
        "ratio": round(shared / cold, 3),
        "requests": requests,
        "load_average": round(os.getloadavg()[1], 1),
    }
    print(json.dumps(report))
    return int(shared / cold > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
