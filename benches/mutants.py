#!/usr/bin/env python3
"""Plant seeded faults in a repo, one at a time, and hold the gate against `--no-cache` for each.

    mutants.py CHECKRIDE REPO --sources PATHSPEC... [--sources PATHSPEC...] [--count N]

REPO must be installed and green, and its files are edited in place and put back. Its tests are
run, so read them first. Each `--sources` gets an equal share of the faults, so name code, fixtures
and configs apart. One fault in ten is a new file that wins an import, and one edit in four keeps
its file's mtime.

A miss is a file that has a finding in the whole run and none in the gate's, so one that another
file's failure would hide counts too. Exits 1 if the two runs differ.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

#: They apply to any line, so bodies, defaults, attributes, constants and docstrings all get some.
MUTATIONS = {
    "comparison": (r" (===?|<=?|>=?|is not|not in) ", " != "),
    "inequality": (r" !==? ", " == "),
    "number": (r"(?<![\w.\\])(\d+)(?![\w.])", r"1\1"),
    "truth": (r"\b([Tt])rue\b", lambda found: "False" if found[1] == "T" else "false"),
    "falsehood": (r"\b([Ff])alse\b", lambda found: "True" if found[1] == "F" else "true"),
    "logic": (r" (and|&&) ", lambda found: " or " if found[1] == "and" else " || "),
    "text": (r"""([(=,] ?["'])(\w)""", r"\1x\2"),
    "decorator": (r"^\s*@[\w.]+$", ""),
}
COMMENT = re.compile(r"\s*(#|//|/?\*)")
#: By a source's ending: a file that is taken in its place or with it, and that file's text.
SHADOWS = {
    ".py": ("{stem}/__init__.py", ""),
    ".ts": ("{stem}.js", "export {};\n"),
    ".go": ("{stem}_more.go", "package {package}\n\nfunc len(any) int { return 0 }\n"),
    ".rs": ("{stem}/mod.rs", ""),
}


@dataclass(frozen=True)
class Mutant:
    kind: str
    file: Path
    text: str
    line: int = 0
    keeps_mtime: bool = False


def failing(command: list[str], repo: Path) -> tuple[int, set[str], int]:
    """The exit code, the files with a finding, and how many units were replayed."""
    with tempfile.TemporaryDirectory(prefix="mutants-") as scratch:
        report = Path(scratch, "findings.json")
        argv = [*command, "--json", "--code-quality", str(report)]
        # A failure under `--no-cache` would make the gate forget its units.
        store = {"CHECKRIDE_CACHE_DIR": scratch} if "--no-cache" in command else {}
        done = subprocess.run(
            argv, cwd=repo, env=os.environ | store, capture_output=True, text=True, check=False
        )
        if done.returncode > 1:
            sys.exit(f"the gate gave no verdict:\n{done.stderr}")
        files = {it["location"]["path"] for it in json.loads(report.read_text())}
    units = [it["units"] for it in json.loads(done.stdout)["checks"] if "units" in it]
    return done.returncode, files, sum(it["total"] - it["ran"] for it in units)


def tracked(repo: Path, sources: list[str]) -> dict[Path, list[str]]:
    """The lines of each of these files that is text."""
    names = subprocess.check_output(["git", "ls-files", "-z", "--", *sources], cwd=repo, text=True)
    texts = {name: (repo / name).read_bytes() for name in names.split("\0")[:-1]}
    return {
        Path(name): text.decode().split("\n")
        for name, text in texts.items()
        if text.decode(errors="ignore").encode() == text
    }


def edits(files: dict[Path, list[str]], count: int, chance: random.Random) -> Iterator[Mutant]:
    places = [
        (file, at, kind)
        for file, lines in files.items()
        for at, line in enumerate(lines)
        for kind, (pattern, _) in MUTATIONS.items()
        if re.search(pattern, line) and not COMMENT.match(line)
    ]
    for file, at, kind in chance.sample(places, min(count, len(places))):
        lines, (pattern, replacement) = list(files[file]), MUTATIONS[kind]
        lines[at] = re.sub(pattern, replacement, lines[at], count=1)  # type: ignore[call-overload]
        yield Mutant(kind, file, "\n".join(lines), at + 1, chance.random() < 0.25)


def shadows(files: dict[Path, list[str]], count: int, chance: random.Random) -> Iterator[Mutant]:
    sources = [file for file in files if file.suffix in SHADOWS]
    for file in chance.sample(sources, min(count, len(sources))):
        name, text = SHADOWS[file.suffix]
        package = next((it.split()[1] for it in files[file] if it.startswith("package ")), "")
        path = file.parent / name.format(stem=file.stem)
        yield Mutant("shadow", path, text.replace("{package}", package))


@contextmanager
def planted(mutant: Mutant, repo: Path) -> Iterator[None]:
    file = repo / mutant.file
    with ExitStack() as undo:
        if not file.parent.exists():
            file.parent.mkdir()
            undo.callback(shutil.rmtree, file.parent)
        before = file.stat() if file.exists() else None
        if before:
            undo.callback(file.write_bytes, file.read_bytes())
        else:
            undo.callback(file.unlink)
        file.write_bytes(mutant.text.encode())
        if before and mutant.keeps_mtime:
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        yield


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--sources", nargs="+", action="append", required=True, help="pathspecs")
    parser.add_argument(
        "--oracle", type=Path, help="a clone with caches of its own, for --no-cache"
    )
    parser.add_argument("--flags", default="--only test", help="for the gate")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    # So that the last mutant is taken out.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    gate = [str(args.checkride.resolve()), *shlex.split(args.flags)]
    if failing(gate, args.repo)[0]:
        sys.exit("the repo is red before any mutant")
    chance, tally = random.Random(args.seed), Counter[str]()
    groups = [tracked(args.repo, sources) for sources in args.sources]
    mutants = list(shadows(groups[0], args.count // 10, chance))
    # The first group makes up for those that have too few places.
    for left, files in reversed(list(enumerate(groups, 1))):
        mutants.extend(edits(files, (args.count - len(mutants)) // left, chance))
    chance.shuffle(mutants)
    oracle = args.oracle or args.repo
    for mutant in mutants:
        with planted(mutant, args.repo):
            code, failed, replayed = failing(gate, args.repo)
        with planted(mutant, oracle):
            whole_code, whole_failed, _ = failing([*gate, "--no-cache"], oracle)
        differs = (code, failed) != (whole_code, whole_failed)
        tally.update(mutants=1, red=whole_code, with_replays=replayed > 0, differing=differs)
        remark = f"DIFFERS ({code}) in {sorted(failed ^ whole_failed)}" if differs else ""
        place = f"{mutant.file}:{mutant.line}"
        print(place, mutant.kind, whole_code, replayed, remark, file=sys.stderr)
    print(json.dumps(tally))
    sys.exit(tally["differing"] > 0)


if __name__ == "__main__":
    main()
