#!/usr/bin/env python3
"""Count the bytes a caller reads over one scripted red-to-green loop.

A dependency-free project starts with 12 failures and reaches green in 10 edits.
The command runs once before the edits and once after each, with stdout and
stderr on one pipe. The last line printed is a JSON total.

Columns:
  new, fixed  what the edit really did; step 0 has nothing to compare with
  hidden      failures that still exist but that a syntax error keeps from view
  claim       new/fixed as read from a `ck:` summary line, `!` when untrue
  named       whether the output mentions every new failure by name

A bare run also checks the script against the runner's own failure count, and
exits 1 if they differ. A wrapped run exits 1 on an untrue claim or an unnamed
failure. With --max-share the bare loop runs first, for comparison.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SYNTAX = -1  # the failure id of the syntax error; ids 0..13 index the tables below


@dataclass(frozen=True)
class State:
    broken: frozenset[int] = frozenset()
    comment_lines: int = 0


@dataclass(frozen=True)
class Edit:
    label: str
    fix: tuple[int, ...] = ()
    add: tuple[int, ...] = ()
    comment_lines: int = 0

    def apply(self, state: State) -> State:
        broken = state.broken.difference(self.fix).union(self.add)
        return State(broken, state.comment_lines + self.comment_lines)


EDITS = (
    Edit("first run", add=tuple(range(12))),
    Edit("fix one", fix=(0,)),
    Edit("comment shifts lines", comment_lines=7),
    Edit("fix two", fix=(1, 2)),
    Edit("regression", add=(12,)),
    Edit("fix the regression", fix=(12,)),
    Edit("syntax error", add=(SYNTAX,)),
    Edit("fix the syntax error", fix=(SYNTAX,)),
    # Under cargo-check, 3 and 13 share their file, code and message.
    Edit("fix one, break one", fix=(3,), add=(13,)),
    Edit("fix five", fix=(4, 5, 6, 7, 13)),
    Edit("fix the rest", fix=(8, 9, 10, 11)),
)

# name, signature, correct body, body with exactly one compile error
COMPILE_CASES = (
    ("word_count", "(text: &str) -> usize", "text.split(' ').count()", "split_words(text).count()"),
    ("shout", "(text: &str) -> String", "text.to_uppercase()", "text.to_upper()"),
    (
        "first_byte",
        "(data: &[u8]) -> Option<u8>",
        "data.first().copied()",
        "data.first(0).copied()",
    ),
    ("width", "(text: &str) -> u32", "text.len() as u32", "text.len()"),
    ("twice", "(text: String) -> [String; 2]", "[text.clone(), text]", "[text, text]"),
    ("mean", "(sum: f64, n: u32) -> f64", "sum / f64::from(n)", "sum / n"),
    ("left", "(pair: (u8, u8)) -> u8", "pair.0", "pair.left"),
    ("negate", "(n: u32) -> i64", "-i64::from(n)", "i64::from(-n)"),
    ("number", "(text: &str) -> Option<u8>", "text.parse().ok()", "Some(text.parse::<u8>()?)"),
    ("is_blank", "(text: &str) -> bool", "text.trim().is_empty()", "txet.trim().is_empty()"),
    ("owned", "(name: &String) -> String", "name.clone()", "*name"),
    ("code_point", "(text: &str) -> u32", "text.chars().map(u32::from).sum()", "text as u32"),
    ("checksum", "(data: &[u8]) -> u8", "data.iter().fold(0, |a, b| a ^ b)", "checksum_of(data)"),
    ("height", "(text: &str) -> u32", "text.lines().count() as u32", "text.lines().count()"),
)

# name, correct expression, wrong expression, correct value at n = 7
TEST_CASES = (
    ("double", "n * 2", "n + 2", 14),
    ("square", "n * n", "n * 2", 49),
    ("successor", "n + 1", "n - 1", 8),
    ("last_digit", "n % 10", "n % 5", 7),
    ("cube", "n * n * n", "n * n * 3", 343),
    ("perimeter", "4 * n", "3 * n", 28),
    ("fence_posts", "n + 1", "n", 8),
    ("minutes", "n * 60", "n * 100", 420),
    ("low_bits", "n & 3", "n | 3", 3),
    ("kibibytes", "n * 1024", "n * 1000", 7168),
    ("countdown", "10 - n", "n - 10", 3),
    ("ordered_pairs", "n * (n - 1)", "n * (n + 1)", 42),
    ("weekdays", "n * 5", "n * 7", 35),
    ("dozens", "n * 12", "n * 10", 84),
)

MANIFEST = '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n\n[workspace]\n'


def probes(expected: int) -> tuple[tuple[str, int, int], ...]:
    """Suffix, argument and result of a function's tests; only the first can fail."""
    return (("typical", 7, expected), ("negative", -1, 0), ("huge", 5000, 1000))


def rust_crate(state: State, items: list[str]) -> dict[str, str]:
    source = "// A note that moves every line.\n" * state.comment_lines + "\n".join(items)
    if SYNTAX in state.broken:
        source += "\npub fn unfinished() {\n"
    return {"Cargo.toml": MANIFEST, "src/lib.rs": source}


def compile_project(state: State) -> dict[str, str]:
    return rust_crate(
        state,
        [
            f"pub fn {name}{signature} {{\n    {bad if i in state.broken else good}\n}}\n"
            for i, (name, signature, good, bad) in enumerate(COMPILE_CASES)
        ],
    )


def rust_test_project(state: State) -> dict[str, str]:
    functions, tests = [], []
    for i, (name, good, bad, expected) in enumerate(TEST_CASES):
        functions.append(
            f"pub fn {name}(n: i64) -> i64 {{\n    match n {{\n        ..=-1 => 0,\n"
            "        1001.. => 1000,\n"
            f"        _ => {bad if i in state.broken else good},\n    }}\n}}\n"
        )
        tests += [
            f"    #[test]\n    fn {name}_{suffix}() {{\n"
            f"        assert_eq!({name}({n}), {want});\n    }}\n"
            for suffix, n, want in probes(expected)
        ]
    module = "#[cfg(test)]\nmod tests {\n    use super::*;\n\n" + "\n".join(tests) + "}\n"
    return rust_crate(state, [*functions, module])


def python_project(state: State) -> dict[str, str]:
    note = "# A note that moves every line.\n" * state.comment_lines
    source, tests = note, note + "import demo\n"
    for i, (name, good, bad, expected) in enumerate(TEST_CASES):
        source += (
            f"def {name}(n):\n    if n < 0:\n        return 0\n"
            "    if n > 1000:\n        return 1000\n"
            f"    return {bad if i in state.broken else good}\n\n\n"
        )
        for suffix, n, want in probes(expected):
            tests += f"\n\ndef test_{name}_{suffix}():\n    assert demo.{name}({n}) == {want}\n"
    if SYNTAX in state.broken:
        source += "def unfinished(\n"
    return {"pytest.ini": "[pytest]\n", "demo.py": source, "test_demo.py": tests}


@dataclass(frozen=True)
class Runner:
    argv: tuple[str, ...]
    project: Callable[[State], dict[str, str]]
    markers: dict[int, str]  # failure id -> text that identifies it in the output
    failure_line: str  # matches once per failure in the bare output


RUST_SYNTAX = {SYNTAX: "unclosed delimiter"}
COMPILE_MARKERS = {i: case[0] for i, case in enumerate(COMPILE_CASES)}
TEST_MARKERS = {i: f"{case[0]}_typical" for i, case in enumerate(TEST_CASES)}
RUSTC_ERROR = r"^error(?:\[E\d+\]|: this file)"

RUNNERS = {
    "cargo-check": Runner(
        ("cargo", "check"), compile_project, COMPILE_MARKERS | RUST_SYNTAX, RUSTC_ERROR
    ),
    "cargo-test": Runner(
        ("cargo", "test"),
        rust_test_project,
        TEST_MARKERS | RUST_SYNTAX,
        RUSTC_ERROR + r"|^test \S+ \.\.\. FAILED",
    ),
    "cargo-nextest": Runner(
        ("cargo", "nextest", "run", "--no-fail-fast"),
        rust_test_project,
        TEST_MARKERS | RUST_SYNTAX,
        RUSTC_ERROR + r"|^ +test \S+ \.\.\. FAILED",
    ),
    "pytest": Runner(
        ("pytest",), python_project, TEST_MARKERS | {SYNTAX: "SyntaxError"}, r"^(?:FAILED|ERROR) "
    ),
}


def environment(scratch: Path) -> dict[str, str]:
    """The caller's environment without the settings that change output size."""
    noisy = {"CI", "BUILD_NUMBER", "FORCE_COLOR", "RUST_BACKTRACE", "RUSTFLAGS", "PYTEST_ADDOPTS"}
    return {name: value for name, value in os.environ.items() if name not in noisy} | {
        "CARGO_TARGET_DIR": str(scratch / "demo" / "target"),
        "CARGO_TERM_COLOR": "never",
        "CK_CACHE_DIR": str(scratch / "ck"),
        "COLUMNS": "80",
        "NO_COLOR": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        # Cached bytecode would survive a same-size edit made within one second.
        "PYTHONDONTWRITEBYTECODE": "1",
    }


def write_changed(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = root / name
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def read_claim(output: str) -> tuple[int, int] | None:
    match = re.search(r"^ck: .*?(?:(\d+) new, (\d+) fixed|nothing new)", output, re.MULTILINE)
    return (int(match[1] or 0), int(match[2] or 0)) if match else None


def run_loop(name: str, wrap: list[str], show: bool, scratch: Path) -> tuple[bool, int]:
    """Whether every step was right, and the bytes printed."""
    runner, root, env = RUNNERS[name], scratch / "demo", environment(scratch)
    state, seconds = State(), 0.0
    sizes: list[int] = []
    claims = 0
    untrue: list[int] = []
    unnamed: list[int] = []
    drifted: list[int] = []
    print(f"step {'edit':<21} bytes exit failing new fixed hidden claim named")
    for step, edit in enumerate(EDITS):
        state = edit.apply(state)
        write_changed(root, runner.project(state))
        started = time.monotonic()
        done = subprocess.run(
            [*wrap, *runner.argv],
            cwd=root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=300,
            check=False,
        )
        seconds += time.monotonic() - started
        sizes.append(len(done.stdout))
        output = done.stdout.decode(errors="replace")

        hidden = len(state.broken) - 1 if SYNTAX in state.broken else 0
        failing = len(state.broken) - hidden
        truth = (len(edit.add), len(edit.fix))
        if not wrap and len(re.findall(runner.failure_line, output, re.MULTILINE)) != failing:
            drifted.append(step)
        claim, claim_text = read_claim(output), "-"
        if step and claim:
            claims += 1
            claim_text = f"{claim[0]}/{claim[1]}"
            if claim != truth:
                untrue.append(step)
                claim_text += "!"
        named = "-"
        if step and edit.add:
            named = "yes" if all(runner.markers[i] in output for i in edit.add) else "no"
            if named == "no":
                unnamed.append(step)
        print(
            f"{step:>4} {edit.label:<20} {sizes[-1]:>6} {done.returncode:>4} {failing:>7} "
            f"{truth[0]:>3} {truth[1]:>5} {hidden:>6} {claim_text:>5} {named:>5}",
            flush=True,
        )
        if show:
            print(output)

    if drifted:
        print(f"fixloop: the runner's failure count differs at steps {drifted}", file=sys.stderr)
    print(f"{'total':<25} {sum(sizes):>6}")
    total = {
        "runner": name,
        "wrap": shlex.join(wrap),
        "total_bytes": sum(sizes),
        "bytes_after_first": sum(sizes[1:]),
        "step_bytes": sizes,
        "true_new": sum(len(edit.add) for edit in EDITS[1:]),
        "true_fixed": sum(len(edit.fix) for edit in EDITS[1:]),
        "claims": claims,
        "untrue_steps": untrue,
        "unnamed_steps": unnamed,
        "seconds": round(seconds, 2),
    }
    print(json.dumps(total))
    return not (drifted or untrue or unnamed), sum(sizes)


def measure(name: str, wrap: list[str], show: bool) -> tuple[bool, int]:
    with tempfile.TemporaryDirectory(prefix="fixloop-") as scratch:
        return run_loop(name, wrap, show, Path(scratch))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runner", choices=RUNNERS, default="cargo-check")
    parser.add_argument("--wrap", default="", help="words put before the command, such as 'ck'")
    parser.add_argument("--show", action="store_true", help="print each step's output too")
    parser.add_argument("--max-share", type=float, help="exit 1 over this share of the bare bytes")
    args = parser.parse_args()
    wrap = shlex.split(args.wrap)
    if wrap and os.sep in wrap[0]:
        wrap[0] = os.path.abspath(wrap[0])  # the command runs in another directory
    try:
        bare_ok, bare = measure(args.runner, [], False) if args.max_share else (True, 0)
        ok, size = measure(args.runner, wrap, args.show)
    except (OSError, subprocess.TimeoutExpired) as error:
        print(f"fixloop: {error}", file=sys.stderr)
        return 2
    if args.max_share and size > args.max_share * bare:
        print(f"fixloop: {size} bytes is {size / bare:.0%} of the bare {bare}", file=sys.stderr)
        return 1
    return 0 if ok and bare_ok else 1


if __name__ == "__main__":
    sys.exit(main())
