"""Claims that a proof checks, and how they are printed."""

from __future__ import annotations

from collections.abc import Iterable

# A statement, and whether it holds.
Claim = tuple[str, bool]


def count_failures(harness: str, claims: Iterable[Claim]) -> int:
    """Print each claim as it comes, and return the number that do not hold."""
    failures = 0
    for statement, holds in claims:
        print(f"{'ok  ' if holds else 'FAIL'} {harness}: {statement}", flush=True)
        if not holds:
            failures += 1
    return failures
