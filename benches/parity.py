#!/usr/bin/env python3
"""Compare the gate with a repo's own CI, after `init --baseline` and no edit to the config.

    parity.py target/release/checkride CLONE CHECKS.json

CLONE is a clean, disposable clone with its dependencies installed. It is reset to its commit, and
its commands are run, so read them first. CHECKS.json lists the checks of its pull request CI that
can run here, each with a line of shell that plants a fault for it:

    [{"command": "npm run lint", "fault": "echo 'debugger' >>src/a.js"}]

A check counts as run if its fault turns both its command and the gate red. To save time, an
entry's "try_first" names checks to run alone. The whole gate then runs only if none of those that
are part of it fails.

Exits 1 if the gate is red where every command is green, if it runs under 90% of the checks, or if
the files that `init` writes turn a command red. The last line printed is JSON.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

LEAST_SHARE = 0.9


def shell(line: str, repo: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["bash", "-c", line],
        cwd=repo,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def must(line: str, repo: Path) -> str:
    done = shell(line, repo)
    if done.returncode != 0:
        sys.exit(f"`{line}` failed in {repo}:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def reset(repo: Path, commit: str) -> None:
    must(f"git reset -q --hard {commit} && git clean -qfd", repo)


def verdicts(checkride: Path, repo: Path, *flags: str) -> dict[str, bool] | None:
    """Whether each check that ran passed. None if the gate reached no verdict."""
    done = subprocess.run(
        [checkride, "--strict", "--json", *flags], cwd=repo, capture_output=True, check=False
    )
    if done.returncode not in (0, 1):
        print(done.stderr.decode(errors="replace"))
        return None
    return {
        it["name"]: it["ok"] for it in json.loads(done.stdout)["checks"] if not it.get("skipped")
    }


def turned_red(checkride: Path, repo: Path, before: dict[str, bool], *flags: str) -> list[str]:
    now = verdicts(checkride, repo, *flags) or {}
    return sorted(name for name, ok in now.items() if not ok and before.get(name, not flags))


def compare(checkride: Path, repo: Path, checks: list[dict[str, str]], start: str) -> bool:
    # The gate goes first, or it would find the ignored files that CI's commands leave.
    subprocess.run([checkride, "init", "--baseline", "--no-hook"], cwd=repo, check=False)
    author = "-c user.name=parity -c user.email=parity@example.invalid"
    must(f"git add -A && git {author} commit -q --no-verify --allow-empty -m adopt", repo)
    adopted = must("git rev-parse HEAD", repo)
    before = verdicts(checkride, repo)
    red = None if before is None else [name for name, ok in before.items() if not ok]
    print(f"red after adoption: {red}")
    green = [check for check in checks if shell(check["command"], repo).returncode == 0]
    broken = 0
    for check in checks:
        if check not in green:
            reset(repo, start)
            shutil.rmtree(repo / ".check", ignore_errors=True)
            was_green = shell(check["command"], repo).returncode == 0
            verdict = "BROKEN by init" if was_green else "red before any fault, so not counted"
            print(f"{verdict}: {check['command']}")
            broken += was_green
    caught = 0
    for check in green:
        reset(repo, adopted)
        must(check["fault"], repo)
        first = check.get("try_first")
        newly_red = turned_red(checkride, repo, before or {}, "--only", first) if first else []
        newly_red = newly_red or turned_red(checkride, repo, before or {})
        # Last, since a hook may fix the fault.
        if shell(check["command"], repo).returncode == 0:
            sys.exit(f"`{check['command']}` passes with its fault. Plant one that it finds.")
        print(f"{'run' if newly_red else 'MISSED':6} {check['command']}  {' '.join(newly_red)}")
        caught += bool(newly_red)
    is_green = red == []
    print(
        json.dumps({"checks": len(green), "run": caught, "ends_green": is_green, "broken": broken})
    )
    return not broken and (is_green or green != checks) and caught >= LEAST_SHARE * len(green)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path, help="a build of checkride")
    parser.add_argument("clone", type=Path)
    parser.add_argument("checks", type=Path)
    args = parser.parse_args()
    if must("git status --porcelain", args.clone):
        sys.exit(f"{args.clone} has uncommitted changes, which would be lost. Use a fresh clone.")
    start = must("git rev-parse HEAD", args.clone)
    try:
        checks = json.loads(args.checks.read_text(encoding="utf-8-sig"))
        return 0 if compare(args.checkride.resolve(), args.clone, checks, start) else 1
    finally:
        reset(args.clone, start)


if __name__ == "__main__":
    sys.exit(main())
