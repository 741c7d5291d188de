#!/usr/bin/env python3
"""Measure every figure that checkride has a limit for, and print the tables as Markdown.

    table.py --install DIR [--runs N] [--plot FILE]

`benches/run --table` supplies the runners and the install. DIR is a real node_modules, which is
copied into the largest repo for the last case. Exits 1 if a run failed or ran the wrong tasks.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import plot
from monorepo import FLOOR, SCENARIOS, Row, positive

Results = dict[tuple[str, str], Row]

OURS = "checkride"
UNTRACED = "untraced"
NAMES = {
    OURS: OURS,
    UNTRACED: UNTRACED,
    "turbo": "Turborepo",
    "nx": "Nx",
    "ninja": "ninja",
    FLOOR: "git status",
}
PEERS = (UNTRACED, "turbo", "nx", "ninja")
# For each number of targets: the peer and the ratio to it that each scenario may reach.
LIMITS = {
    1000: {
        "noop": (FLOOR, 1.0),
        "leaf": (FLOOR, 1.15),
        "affected": (FLOOR, 1.25),
        "core": ("turbo", 1.25),
        "cold": ("turbo", 1.25),
    },
    100: {
        "noop": ("turbo", 0.25),
        "leaf": ("turbo", 0.33),
        "affected": ("turbo", 0.5),
        "core": ("turbo", 0.75),
        "cold": ("turbo", 0.8),
    },
}
UNTRACED_LIMITS = {1000: {"core": ("ninja", 1.0), "cold": ("ninja", 1.0)}}
MEMORY_LIMITS_MB = {1000: 150, 100: 40}
GROWTH_LIMIT = 12
# Runs of a few hundredths of a second vary more, so there are this many times as many.
RUNS_FACTOR = {1000: 1, 100: 3}


def monorepo(*args: object) -> str:
    """In a process of its own, since a child's peak memory starts at its parent's."""
    argv = [str(word) for word in (Path(__file__).with_name("monorepo.py"), *args)]
    done = subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout, file=sys.stderr)
    if done.returncode:
        sys.exit(1)
    return done.stdout


def generate(scratch: Path, targets: int, files: int, *flags: str) -> Path:
    repo = scratch / f"{targets}x{files}{''.join(flags)}"
    monorepo("make", repo, "--targets", targets, "--files-per-target", files, *flags)
    return repo


def measure(repo: Path, peers: tuple[str, ...], scenarios: tuple[str, ...], runs: int) -> Results:
    chosen = ("--tools", ",".join((OURS, *peers)), "--scenarios", ",".join(scenarios))
    report = json.loads(monorepo("time", repo, *chosen, "--runs", runs).splitlines()[-1])
    if report["missing"]:
        sys.exit(f"not on PATH: {', '.join(report['missing'])}; use benches/run --table")
    rows = [Row(**row) for row in report["results"]]
    return {(row.scenario, row.tool): row for row in rows}


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def heading(*cells: str) -> str:
    return f"{line(*cells)}\n|{'---|' * len(cells)}"


def duration(row: Row | None) -> str:
    if row is None:
        return ""
    return f"{row.wall_s * 1000:.0f} ms" if row.wall_s < 1 else f"{row.wall_s:.2f} s"


def against(limit: float, figure: float) -> str:
    return f"{limit:g}" if figure <= limit else f"{limit:g}, missed by {figure / limit - 1:.1%}"


def comparison(targets: int, results: Results) -> Iterator[str]:
    yield heading(f"{targets:,} targets", "Tasks", *NAMES.values(), "Our ratio", "Limit")
    for scenario, (peer, limit) in LIMITS[targets].items():
        ours = results[scenario, OURS]
        ratio = ours.wall_s / results[scenario, peer].wall_s
        times = (duration(results.get((scenario, tool))) for tool in NAMES)
        verdict = (f"{ratio:.2f} x {NAMES[peer]}", against(limit, ratio))
        yield line(f"`{scenario}`", f"{ours.expected_tasks:,}", *times, *verdict)
    for scenario, (peer, limit) in UNTRACED_LIMITS.get(targets, {}).items():
        ratio = results[scenario, UNTRACED].wall_s / results[scenario, peer].wall_s
        verdict = (f"{ratio:.2f} x {NAMES[peer]}", against(limit, ratio))
        yield line(f"`{scenario}`, untraced", *[""] * (len(NAMES) + 1), *verdict)
    peaks = {tool: max(it.rss_mb for it in results.values() if it.tool == tool) for tool in NAMES}
    sizes = (f"{peak:.0f} MB" for peak in peaks.values())
    yield line("peak memory", "", *sizes, "", against(MEMORY_LIMITS_MB[targets], peaks[OURS]))


def floors(repos: dict[int, Path], runs: dict[int, int]) -> Iterator[str]:
    yield heading("Targets", "Scenario", "Against", OURS, "The floor", "Limit")
    scenarios = ("noop", "leaf", "affected")
    for targets, repo in repos.items():
        results = measure(repo, ("floor", "turbo"), scenarios, runs[targets])
        for scenario in scenarios:
            peer, limit = LIMITS[targets][scenario]
            theirs = results[scenario, peer]
            rows = (results[scenario, tool] for tool in (OURS, "floor"))
            ratios = (f"{row.wall_s / theirs.wall_s:.2f}" for row in rows)
            beside = f"{NAMES[peer]}, {duration(theirs)}"
            yield line(f"{targets:,}", f"`{scenario}`", beside, *ratios, f"{limit:g}")


def growth(small: Results, large: Results) -> Iterator[str]:
    before, after = small["noop", OURS], large["noop", OURS]
    yield heading("`noop`, 30 files a target", "1,000 targets", "10,000 targets", "Ratio", "Limit")
    time, memory = after.wall_s / before.wall_s, after.rss_mb / before.rss_mb
    sizes = (f"{row.rss_mb:.0f} MB" for row in (before, after))
    times = (duration(row) for row in (before, after))
    yield line("time", *times, f"{time:.1f}", against(GROWTH_LIMIT, time))
    yield line("peak memory", *sizes, f"{memory:.1f}", against(GROWTH_LIMIT, memory))


def heavier(repo: Path, printing: Path, install: Path, runs: int) -> Iterator[str]:
    shutil.copytree(install, repo / "node_modules", symlinks=True, dirs_exist_ok=True)
    files = sum(path.is_file() for path in install.rglob("*"))
    yield heading("1,000 targets and", "Scenario", OURS, NAMES[FLOOR], "Ratio", "Peak memory")
    for case, path in {"tasks that print": printing, f"{files:,} installed files": repo}.items():
        results = measure(path, (), ("noop", "leaf"), runs)
        for scenario in ("noop", "leaf"):
            ours, floor = results[scenario, OURS], results[scenario, FLOOR]
            figures = (f"{ours.wall_s / floor.wall_s:.2f}", f"{ours.rss_mb:.0f} MB")
            yield line(case, f"`{scenario}`", duration(ours), duration(floor), *figures)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--install", type=Path, required=True, help="a real node_modules")
    parser.add_argument("--runs", type=positive, default=5)
    parser.add_argument("--plot", type=Path, help="where to draw the 1,000-target times, as SVG")
    args = parser.parse_args()

    # A failure leaves this behind, with the runners' output.
    scratch = Path(tempfile.mkdtemp(prefix="table-bench-"))
    repos = {targets: generate(scratch, targets, 100) for targets in LIMITS}
    runs = {size: args.runs * factor for size, factor in RUNS_FACTOR.items()}
    results = {size: measure(repo, PEERS, SCENARIOS, runs[size]) for size, repo in repos.items()}
    tables = [comparison(targets, each) for targets, each in results.items()]
    tables.append(floors(repos, runs))
    thin = (generate(scratch, targets, 30) for targets in (1000, 10_000))
    tables.append(growth(*(measure(repo, (), ("noop",), args.runs) for repo in thin)))
    printing = generate(scratch, 1000, 100, "--printing")
    tables.append(heavier(repos[1000], printing, args.install, args.runs))
    print("\n\n".join("\n".join(table) for table in tables))
    if args.plot:
        panels = {
            scenario: [
                plot.Bar(name, row.wall_s, duration(row), tool == OURS)
                for tool, name in NAMES.items()
                if (row := results[1000].get((scenario, tool)))
            ]
            for scenario in LIMITS[1000]
        }
        args.plot.write_text(
            plot.svg(
                "1,000 targets, 105,000 files: median time (each panel has its own scale)", panels
            )
        )
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
