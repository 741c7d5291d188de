"""Bar charts as SVG: one panel for each scenario, each on a linear scale of its own."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape

WIDTH, MARGIN, ROW, GAP = 720, 16, 18, 14
NAMES_END, BARS_START, LONGEST_BAR = 168, 176, 460
INK, ACCENT, MUTED = "#1f2328", "#1a7f37", "#afb8c1"


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    label: str
    is_ours: bool


def text(x: float, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 13}" {style}>{escape(words)}</text>'


def svg(title: str, panels: dict[str, list[Bar]]) -> str:
    bold = 'font-weight="bold"'
    shapes = [text(MARGIN, MARGIN, title, bold)]
    y = MARGIN + ROW + GAP
    for name, bars in panels.items():
        shapes.append(text(MARGIN, y, name, bold))
        longest = max(bar.value for bar in bars)
        for bar in bars:
            length = max(1, round(LONGEST_BAR * bar.value / longest))
            size = f'width="{length}" height="{ROW - 4}"'
            fill = ACCENT if bar.is_ours else MUTED
            shapes += [
                text(NAMES_END, y, bar.name, 'text-anchor="end"'),
                f'<rect x="{BARS_START}" y="{y + 2}" {size} fill="{fill}"/>',
                text(BARS_START + length + 6, y, bar.label),
            ]
            y += ROW
        y += GAP
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    paper = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([head, paper, *shapes, "</svg>\n"])
