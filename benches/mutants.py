#!/usr/bin/env python3
"""Plant seeded faults in a repo, one at a time, and hold the gate against `--no-cache` for each.

    mutants.py CHECKRIDE REPO --sources PATHSPEC... [--count N] [--flags '--only test']

REPO must be installed and green, and its files are edited in place and put back. Its tests are
run, so read them first. A miss is a file that has a finding in the whole run and none in the
gate's, so one that another file's failure would hide counts too. Exits 1 if the two runs differ.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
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


def failing(command: list[str], repo: Path) -> tuple[int, set[str], int]:
    """The exit code, the files with a finding, and how many units were replayed."""
    with tempfile.TemporaryDirectory(prefix="mutants-") as scratch:
        report = Path(scratch, "findings.json")
        argv = [*command, "--json", "--code-quality", str(report)]
        done = subprocess.run(argv, cwd=repo, capture_output=True, text=True, check=False)
        if done.returncode > 1:
            sys.exit(f"the gate gave no verdict:\n{done.stderr}")
        files = {it["location"]["path"] for it in json.loads(report.read_text())}
    units = [it["units"] for it in json.loads(done.stdout)["checks"] if "units" in it]
    return done.returncode, files, sum(it["total"] - it["ran"] for it in units)


def places(repo: Path, sources: list[str]) -> list[tuple[Path, int, str]]:
    files = subprocess.check_output(["git", "ls-files", "-z", "--", *sources], cwd=repo, text=True)
    return [
        (repo / file, at, kind)
        for file in files.split("\0")[:-1]
        for at, line in enumerate((repo / file).read_text(errors="replace").split("\n"))
        for kind, (pattern, _) in MUTATIONS.items()
        if re.search(pattern, line) and not COMMENT.match(line)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkride", type=Path)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--sources", nargs="+", required=True, help="where to edit, as pathspecs")
    parser.add_argument("--flags", default="--only test", help="for the gate")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    gate = [str(args.checkride.resolve()), *shlex.split(args.flags)]
    if failing(gate, args.repo)[0]:
        sys.exit("the repo is red before any mutant")
    found, tally = places(args.repo, args.sources), Counter[str]()
    for file, at, kind in random.Random(args.seed).sample(found, min(args.count, len(found))):
        original = file.read_bytes()
        lines = original.decode().split("\n")
        pattern, replacement = MUTATIONS[kind]
        lines[at] = re.sub(pattern, replacement, lines[at], count=1)  # type: ignore[call-overload]
        try:
            file.write_bytes("\n".join(lines).encode())
            code, files, replayed = failing(gate, args.repo)
            whole_code, whole_files, _ = failing([*gate, "--no-cache"], args.repo)
        finally:
            file.write_bytes(original)
        differs = (code, files) != (whole_code, whole_files)
        tally.update(mutants=1, red=whole_code, with_replays=replayed > 0, differing=differs)
        remark = f"DIFFERS in {sorted(files ^ whole_files)}" if differs else ""
        print(f"{file.name}:{at + 1}", kind, whole_code, replayed, remark, file=sys.stderr)
    print(json.dumps(tally))
    sys.exit(tally["differing"] > 0)


if __name__ == "__main__":
    main()
