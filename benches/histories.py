#!/usr/bin/env python3
"""Sum up several runs of history.py as a table, with the geometric mean of each column.

    histories.py [--plot FILE] OUTPUT...

Each OUTPUT holds what history.py printed for one repo, and is named after that repo.
"""

from __future__ import annotations

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

from plot import Bar, svg

Samples = list[dict[str, Any]]
HISTORY = ("commit", "prose commit")
COLUMNS = {
    "History": (HISTORY, "wall"),
    "History, CPU": (HISTORY, "cpu"),
    "Prose": (("prose commit",), "wall"),
    "An edit": (("edit",), "wall"),
    "Cold": (("cold",), "wall"),
}


def ratio(samples: Samples, column: str) -> float | None:
    kinds, clock = COLUMNS[column]
    runs = [it["runs"] for it in samples if it["kind"] in kinds]
    gate, bare = (sum(it[who][clock] for it in runs) for who in ("gate", "bare"))
    return gate / bare if runs else None


def row(name: str, samples: Samples) -> list[str]:
    commits = [it["runs"]["bare"]["wall"] for it in samples if it["kind"] in HISTORY]
    ratios = (ratio(samples, column) for column in COLUMNS)
    cells = ["" if it is None else f"{it:.2f}" for it in ratios]
    return [name, str(len(commits)), f"{statistics.median(commits):.1f} s", *cells]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("outputs", type=Path, nargs="+")
    parser.add_argument("--plot", type=Path, help="where to write an SVG of the histories")
    args = parser.parse_args()
    repos = {it.stem: json.loads(it.read_text().splitlines()[-1]) for it in args.outputs}

    def ratios(column: str) -> dict[str, float]:
        return {name: it for name, samples in repos.items() if (it := ratio(samples, column))}

    columns = (ratios(column).values() for column in COLUMNS)
    means = [f"{statistics.geometric_mean(it):.2f}" if it else "" for it in columns]
    head = ["Repo", "Commits", "Bare, median", *COLUMNS]
    rows = [row(name, samples) for name, samples in repos.items()]
    for cells in (head, ["---"] * len(head), *rows, ["Geometric mean", "", "", *means]):
        print(f"| {' | '.join(cells)} |")

    if args.plot:
        ranked = sorted(ratios("History").items(), key=lambda it: it[1])
        bars = [Bar(name, it, f"{it:.2f}", is_ours=True) for name, it in ranked]
        bare = Bar("the bare tools", 1, "1.00", is_ours=False)
        title = "checkride's time over a repo's commits, as a share of the bare tools'"
        args.plot.write_text(svg(title, {"": [bare, *bars]}))


if __name__ == "__main__":
    main()
