#!/usr/bin/env python3
"""Compare the ledger's uncorrected estimates with tiktoken's o200k_base.

Each argument is NAME=PATH, a text file or a folder of them. Texts are cut into pieces of up to
8,000 characters, and each piece is inlined with `@!` in a message to `gremio context`.
"""

from __future__ import annotations

import argparse
import importlib
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from testkit.world import World

PIECE = 8000
SHORTEST = 200
BATCH = 200


def pieces(path: Path, pattern: str) -> Iterator[str]:
    for file in sorted(path.rglob(pattern)) if path.is_dir() else [path]:
        text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
        cuts = (text[start : start + PIECE].strip() for start in range(0, len(text), PIECE))
        yield from (cut for cut in cuts if len(cut) >= SHORTEST and "\0" not in cut)


def errors(binary: Path, texts: list[str], count: Callable[[str], int]) -> Iterator[float]:
    """Yield each estimate's error as a share of the true count."""
    with World.temporary(binary) as world:
        world.write({f"f{index}": text for index, text in enumerate(texts)})
        message = " ".join(f"@!f{index}" for index in range(len(texts)))
        run = world.gremio("context", "--json", "--model", "openai-compatible/any", message).ok()
    estimates = {row["name"]: row["tokens"] for row in run.json()["segments"]}
    for index, text in enumerate(texts):
        yield estimates[f"f{index}"] / count(f'<file path="f{index}">\n{text}\n</file>') - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", metavar="NAME=PATH")
    parser.add_argument("--files", default="*", metavar="PATTERN", help="of a folder's files")
    parser.add_argument("--bin", type=Path, default=Path("target/release/gremio"))
    arguments = parser.parse_args()
    encoding = importlib.import_module("tiktoken").get_encoding("o200k_base")

    def count(text: str) -> int:
        return len(encoding.encode_ordinary(text))

    print("| Text | Pieces | Mean error | Mean absolute error | Within 10% |\n" + "|---" * 5 + "|")
    for name, _, path in (entry.partition("=") for entry in arguments.sets):
        texts = list(pieces(Path(path), arguments.files))
        batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
        found = [
            error for batch in batches for error in errors(arguments.bin.resolve(), batch, count)
        ]
        bias = statistics.mean(found)
        spread = statistics.mean(map(abs, found))
        within = sum(abs(error) <= 0.1 for error in found) / len(found)
        print(f"| {name} | {len(found):,} | {bias:+.1%} | {spread:.1%} | {within:.1%} |")


if __name__ == "__main__":
    main()
