"""Turns the race's rows into Markdown tables, with a verdict on each target."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from race.prompts import Row

COLUMNS = {
    "Harness": "{harness}",
    "Skills": "{size}",
    "First request, ms": "{first_request_ms:,.0f}",
    "With a cold cache": "{cold_first_request_ms:,.0f}",
    "Peak memory, MB": "{peak_rss_mb:,.0f}",
    "Read step, ms": "{read_step_ms:,.1f}",
    "Shell step, ms": "{shell_step_ms:,.1f}",
    "Tokens": "{total_tokens:,}",
    "Needed skill offered": "{offered}",
}
LONG_THREAD = (
    "Step 20 takes {early_ms:.2f} ms and step 2,000 takes {late_ms:.2f} ms, "
    "with requests of {early_bytes:,.0f} and {late_bytes:,.0f} bytes."
)


@dataclass(frozen=True)
class Target:
    title: str
    key: str
    # Given the number of skills, the largest share of the best peer's figure that meets the target.
    share: Callable[[int], float | None]
    peer: str | None = None


TARGETS = (
    Target("First request, 1/10 of the fastest", "first_request_ms", lambda _: 1 / 10),
    Target(
        "Memory, 1/4 of the leanest (1/3 at 10,000)",
        "peak_rss_mb",
        lambda skills: 1 / 4 if skills < 10_000 else 1 / 3,
    ),
    Target("Read step, 1/3 of the fastest", "read_step_ms", lambda _: 1 / 3),
    Target("Shell step, 1/5 of Codex's", "shell_step_ms", lambda _: 1 / 5, "codex"),
    Target("Tokens, no more than pi's", "total_tokens", {0: 1.0}.get, "pi"),
    Target("Tokens, 1/20 of OpenCode's", "total_tokens", {1000: 1 / 20}.get, "opencode"),
)


def table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rows = [f"| {' | '.join(line)} |" for line in (header, *lines)]
    return "\n".join([rows[0], "|" + "---|" * len(header), *rows[1:]])


def figures(row: Row) -> list[str]:
    if row["skills"] and "needed_offered" in row:
        row = row | {"offered": "yes" if row["needed_offered"] else "no"}

    def cell(template: str) -> str:
        try:
            return template.format_map(row)
        except KeyError:
            return ""

    return [cell(template) for template in COLUMNS.values()]


def verdict(target: Target, rows: Sequence[Row]) -> str:
    """Gremio's figure as a share of the best peer's, among rows of one size."""
    values = {row["harness"]: row[target.key] for row in rows if target.key in row}
    own = values.pop("gremio", None)
    share = target.share(rows[0]["skills"])
    peers = [value for name, value in values.items() if target.peer in (None, name)]
    if own is None or share is None or not peers:
        return ""
    ratio = own / min(peers)
    return f"{ratio:.3f}" if ratio <= share else f"**{ratio:.3f}, missed**"


def report(rows: Sequence[Row], long_thread: Row | None) -> str:
    sizes = {size: list(group) for size, group in itertools.groupby(rows, lambda row: row["size"])}
    verdicts = [
        [target.title, *(verdict(target, group) for group in sizes.values())] for target in TARGETS
    ]
    parts = [table(list(COLUMNS), map(figures, rows)), table(["Target", *sizes], verdicts)]
    if long_thread:
        parts.append(LONG_THREAD.format_map(long_thread))
    failed = [row for row in rows if "error" in row]
    parts += ["{harness} failed with {size} skills: {error}".format_map(row) for row in failed]
    return "\n\n".join(parts)
