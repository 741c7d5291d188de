#!/usr/bin/env python3
"""Time the gate beside a repo's own commands, over its last commits and over edits to one function.

    history.py CHECKRIDE CLONE --bare COMMAND... [--install COMMAND] [--selector COMMAND]

CLONE is only read. Each contender gets a clone of its own, so each keeps its tools' caches warm and
none fills another's. The commands are run, so read them first. All the bare ones run, in turn,
whether or not one fails. `{base}` in the selector's command is the commit before the change.

Each verdict of the gate is compared with that of `--no-cache`, check by check, in a further clone.
Exits 1 if any differs. The last line printed is JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

GATE, BARE, SELECTOR, ORACLE = "gate", "bare", "selector", "oracle"
MANIFESTS = re.compile(
    r"(package\.json|lock\.yaml|[.-]lock(\.json)?|go\.mod|(pyproject|Cargo)\.toml|requirements.*)$"
)
TESTS = re.compile(r"(^|[/._-])(tests?|spec|bench(es|marks?)?|examples?|docs?|scripts)([/._-]|$)")
PROSE = (".md", ".rst")


@dataclass(frozen=True)
class Language:
    """A line that opens a function's body, and statements to put after it. `N` is a new number."""

    opens: str
    indent: str
    harmless: str
    fault: str


SCRIPT = Language(r"(export )?(async )?function .*\{", "  ", "void N;", "throw new Error('N');")
LANGUAGES = {
    ".go": Language(r"func .*\{", "\t", "_ = N", 'panic("N")'),
    ".py": Language(r" *def .*:", "    ", "_ = N", "raise RuntimeError(N)"),
    ".rs": Language(r" *(pub )?fn .*\{", "    ", "let _ = N;", 'assert!(line!() < 1, "N");'),
    ".js": SCRIPT,
    ".ts": SCRIPT,
}


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    ok: bool
    parts: tuple[float, ...] = ()


@dataclass(frozen=True)
class Sample:
    kind: str
    name: str
    runs: dict[str, Run]
    agrees: bool


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.scratch = args, scratch
        gate = shlex.join([str(args.checkride.resolve()), *shlex.split(args.flags)])
        self.commands = {GATE: [gate], BARE: args.bare, ORACLE: [f"{gate} --no-cache"]}
        if args.selector:
            self.commands[SELECTOR] = [args.selector]
        self.samples: list[Sample] = []
        for who in self.commands:
            subprocess.run(["git", "clone", "-q", args.clone, self.repo(who)], check=True)

    def repo(self, who: str) -> Path:
        return self.scratch / who / "repo"

    def git(self, *args: str, who: str = GATE) -> list[str]:
        argv = ["git", "-c", "core.quotePath=false", *args]
        return subprocess.check_output(argv, cwd=self.repo(who), text=True).splitlines()

    def shell(self, who: str, command: str) -> Run:
        own = self.scratch / who
        env = {
            **os.environ,
            "CHECKRIDE_CACHE_DIR": str(own / "store"),
            "GOCACHE": str(own / "go-build"),
            "GOLANGCI_LINT_CACHE": str(own / "golangci-lint"),
            "STATICCHECK_CACHE": str(own / "staticcheck"),
            "PATH": f"{own}/repo/.venv/bin:{own}/repo/node_modules/.bin:{os.environ['PATH']}",
        }
        with (own / "log").open("w") as log:
            started = time.perf_counter()
            child = subprocess.Popen(
                ["bash", "-c", command],
                cwd=self.repo(who),
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            _, status, usage = os.wait4(child.pid, 0)
        return Run(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, status == 0)

    def check_out(self, commit: str, installs: bool) -> None:
        for who in self.commands:
            self.git("checkout", "-qf", commit, who=who)
            if installs and self.args.install and not self.shell(who, self.args.install).ok:
                sys.exit(
                    f"--install failed at {commit}:\n{(self.scratch / who / 'log').read_text()}"
                )

    def run(self, who: str, base: str) -> Run:
        runs = [self.shell(who, it.replace("{base}", base)) for it in self.commands[who]]
        wall, cpu = sum(it.wall for it in runs), sum(it.cpu for it in runs)
        return Run(wall, cpu, all(it.ok for it in runs), tuple(it.wall for it in runs))

    def checks(self, who: str) -> list[dict[str, Any]]:
        summary = self.repo(who) / ".check/summary.json"
        if not summary.is_file():
            sys.exit(f"the gate gave no verdict:\n{(self.scratch / who / 'log').read_text()}")
        return list(json.loads(summary.read_text())["checks"])

    def verdicts(self, who: str) -> dict[str, bool]:
        return {it["name"]: it["ok"] for it in self.checks(who)}

    def explain(self, bare: Run) -> None:
        print("    bare:", *(f"{it:.2f}" for it in bare.parts), file=sys.stderr)
        for it in self.checks(GATE):
            cache = it.get("cache", {})
            if not it.get("skipped") and cache.get("status") != "hit":
                cells = (it["name"], it["duration_ms"] / 1000, "" if it["ok"] else "red")
                print("   ", *cells, it.get("units", ""), cache.get("reason"), file=sys.stderr)

    def measure(self, kind: str, name: str, base: str = "HEAD") -> None:
        runs = {who: self.run(who, base) for who in self.commands}
        agrees = self.verdicts(GATE) == self.verdicts(ORACLE) and runs[GATE].ok == runs[ORACLE].ok
        self.samples.append(Sample(kind, name, runs, agrees))
        cells = (f"{who} {it.wall:.2f} s{'' if it.ok else ' red'}" for who, it in runs.items())
        print(
            kind, name, *cells, "" if agrees else "DIFFERS", sep="  ", file=sys.stderr, flush=True
        )
        if self.args.explain:
            self.explain(runs[BARE])

    def replay_commits(self) -> None:
        commits = self.git("rev-list", "--first-parent", f"-{self.args.commits + 1}", "HEAD")[::-1]
        self.check_out(commits[0], installs=True)
        self.measure("cold", commits[0][:8])
        for before, commit in zip(commits, commits[1:], strict=False):
            files = self.git("diff", "--name-only", before, commit)
            self.check_out(commit, installs=any(MANIFESTS.search(it) for it in files))
            is_prose = all(it.endswith(PROSE) for it in files)
            self.measure("prose commit" if is_prose else "commit", commit[:8], before)

    def functions(self) -> list[tuple[str, int]]:
        found = []
        for file in self.git("ls-files", "--", *self.args.sources):
            language = LANGUAGES.get(Path(file).suffix)
            if language and not TESTS.search(file):
                lines = (self.repo(GATE) / file).read_text(errors="replace").split("\n")
                found += [
                    (file, at) for at, it in enumerate(lines) if re.fullmatch(language.opens, it)
                ]
        return found

    def edit_functions(self) -> None:
        rng, functions = random.Random(self.args.seed), self.functions()
        kinds = ["edit"] * self.args.edits + ["fault"] * self.args.faults
        if kinds and not functions:
            sys.exit("there is no function to edit; name other --sources")
        for number, kind in enumerate(kinds):
            file, at = rng.choice(functions)
            language = LANGUAGES[Path(file).suffix]
            original = (self.repo(GATE) / file).read_bytes()
            lines = original.split(b"\n")
            indent = lines[at].removesuffix(lines[at].lstrip()) + language.indent.encode()
            statement = language.harmless if kind == "edit" else language.fault
            # Ahead of a docstring, a statement would take that away.
            rest = b"\n".join(lines[at + 1 :])
            docstring = re.match(rb'\s*r?""".*?""".*?\n', rest, re.DOTALL)
            place = at + 1 + (docstring[0].count(b"\n") if docstring else 0)
            lines.insert(place, indent + statement.replace("N", str(number)).encode())
            self.write(file, b"\n".join(lines))
            self.measure(kind, f"{file}:{at + 1}")
            if kind == "fault" and not self.samples[-1].runs[GATE].ok:
                self.measure("fault again", f"{file}:{at + 1}")
            # The next edit then stands alone.
            self.write(file, original)
            for who in self.commands.keys() - {ORACLE}:
                self.run(who, "HEAD")

    def write(self, file: str, content: bytes) -> None:
        for who in self.commands:
            (self.repo(who) / file).write_bytes(content)


def table(samples: list[Sample]) -> str:
    """Each ratio is of sums, so the runs that people wait for longest count most."""
    groups = {"history": [it for it in samples if it.kind.endswith("commit")]}
    groups |= {
        kind: [it for it in samples if it.kind == kind] for kind in (it.kind for it in samples)
    }
    lines = [
        "| Runs | Count | Bare, median | Gate, wall | Gate, CPU | Selector, wall | It missed |"
    ]
    lines.append(f"|{'---|' * 7}")
    for kind, group in groups.items():
        if not group or kind == "commit":
            continue
        wall = {who: sum(it.runs[who].wall for it in group) for who in group[0].runs}
        cpu = {who: sum(it.runs[who].cpu for it in group) for who in group[0].runs}
        median = statistics.median(it.runs[BARE].wall for it in group)
        cells = [kind, str(len(group)), f"{median:.1f} s"]
        cells += [f"{it[GATE] / it[BARE]:.2f}" for it in (wall, cpu)]
        if SELECTOR in wall:
            missed = sum(it.runs[SELECTOR].ok and not it.runs[BARE].ok for it in group)
            cells += [f"{wall[SELECTOR] / wall[BARE]:.2f}", str(missed)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--bare", nargs="+", required=True, help="the repo's own commands")
    parser.add_argument("--install", help="runs untimed, at first and when a manifest changes")
    parser.add_argument("--selector", help="a peer that selects tests, such as vitest --changed")
    parser.add_argument("--flags", default="", help="for the gate, such as '--only test'")
    parser.add_argument("--commits", type=int, default=30)
    parser.add_argument("--edits", type=int, default=10, help="that change no behaviour")
    parser.add_argument("--faults", type=int, default=0, help="edits that make a function fail")
    parser.add_argument("--sources", nargs="+", default=["."], help="where to edit, as pathspecs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--explain", action="store_true", help="say which checks ran, and why")
    parser.add_argument("--keep", type=Path, help="a new directory for the clones, which stays")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="history-bench-") as scratch:
        bench = Bench(args, args.keep.resolve() if args.keep else Path(scratch))
        bench.replay_commits()
        bench.edit_functions()
    print(table(bench.samples))
    print(json.dumps([asdict(it) for it in bench.samples]))
    sys.exit(not all(it.agrees for it in bench.samples))


if __name__ == "__main__":
    main()
