"""Draws the race's rows as an SVG: a panel for each measure, on a logarithmic scale."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from html import escape

from race.prompts import Row

PANELS = {
    "first_request_ms": "Start to first request, ms",
    "peak_rss_mb": "Peak memory, MB",
    "total_tokens": "Tokens in the first request",
    "read_step_ms": "Read step, ms (Codex has no such tool)",
    "shell_step_ms": "Shell step, ms (pi and OpenCode: no sandbox)",
}
COLOURS = {"gremio": "#c2410c", "codex": "#1d4ed8", "pi": "#047857", "opencode": "#6b7280"}
WIDTH = 330
HEIGHT = 250
ACROSS = 3
LEFT = 66
TOP = 38
PLOT_WIDTH = 245
PLOT_HEIGHT = 170


def text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(words)}</text>'


def panel(key: str, rows: Sequence[Row]) -> Iterator[str]:
    sizes = list(dict.fromkeys(row["size"] for row in rows))
    rows = [row for row in rows if key in row]
    powers = [math.log10(row[key]) for row in rows] or [0]
    low = math.floor(min(powers))
    high = max(math.ceil(max(powers)), low + 1)

    def x(size: str) -> float:
        return LEFT + PLOT_WIDTH * (sizes.index(size) + 0.5) / len(sizes)

    def y(power: float) -> float:
        return TOP + PLOT_HEIGHT * (high - power) / (high - low)

    yield text(10, 22, PANELS[key], 'font-size="13" font-weight="bold"')
    for power in range(low, high + 1):
        yield f'<path d="M{LEFT} {y(power):.0f}h{PLOT_WIDTH}" stroke="#e5e7eb"/>'
        yield text(LEFT - 5, y(power) + 4, f"{10**power:,}", 'text-anchor="end"')
    for size in sizes:
        yield text(x(size), TOP + PLOT_HEIGHT + 16, size.split()[-1], 'text-anchor="middle"')
    for name, colour in COLOURS.items():
        own = [row for row in rows if row["harness"] == name]
        points = [(x(row["size"]), y(math.log10(row[key]))) for row in own]
        made = (point for point, row in zip(points, own, strict=True) if "real" not in row["size"])
        line = " ".join(f"{left:.0f},{top:.0f}" for left, top in made)
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        for left, top in points:
            yield f'<circle cx="{left:.0f}" cy="{top:.0f}" r="3.5" fill="{colour}"/>'


def legend() -> Iterator[str]:
    for line, (name, colour) in enumerate(COLOURS.items()):
        yield f'<circle cx="{LEFT}" cy="{60 + 24 * line}" r="5" fill="{colour}"/>'
        yield text(LEFT + 14, 64 + 24 * line, name, 'font-size="13"')
    yield text(LEFT - 6, 170, "Across: the number of skills.")
    yield text(LEFT - 6, 188, "Lower is better; each line is ten times the last.")


def chart(rows: Sequence[Row]) -> str:
    cells = [*(panel(key, rows) for key in PANELS), legend()]
    width = WIDTH * ACROSS
    height = HEIGHT * math.ceil(len(cells) / ACROSS)
    style = 'font-family="sans-serif" font-size="11" fill="#111827"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {style}>',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for index, cell in enumerate(cells):
        down, across = divmod(index, ACROSS)
        lines += [f'<g transform="translate({across * WIDTH} {down * HEIGHT})">', *cell, "</g>"]
    return "\n".join([*lines, "</svg>\n"])
