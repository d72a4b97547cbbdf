#!/usr/bin/env python3
"""Measure the marketplace: adding corpus skills beside the `skills` CLI, and search as it grows.

Run `scripts/setup` first, which installs that CLI and its Node. Both programs get an empty
environment, a new home and project for each run, and the same local git repository. The exit status
is 1 if gremio adds more slowly, or if search costs more for each artifact at the largest size.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from testkit.world import REPOSITORY, World

PEER = [
    REPOSITORY / "target/node/bin/node",
    REPOSITORY / "tests/market/node_modules/skills/bin/cli.mjs",
]
QUERIES = ["review a pull request", "migrate the database", "write end-to-end browser tests"]
# Timing noise may make one size seem this much slower than another.
TOLERANCE = 1.1


def new_world(scratch: Path) -> World:
    """A new home and an empty git project."""
    world = World(Path(tempfile.mkdtemp(dir=scratch)))
    world.go_online()
    world.variables |= {"DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
    world.timeout = None
    world.git("init", "-q")
    return world


def timed(world: World, *command: str | Path) -> tuple[float, str]:
    """Run a command that must succeed, and return its seconds and its standard output."""
    start = time.perf_counter()
    run = world.execute([str(word) for word in command])
    seconds = time.perf_counter() - start
    return seconds, run.ok().out


def corpus_skills(corpus: Path) -> list[tuple[str, str]]:
    """One text for each name, of those that both programs can read, in a seeded order."""
    found: dict[str, str] = {}
    for line in (corpus / "index.jsonl").read_text().splitlines():
        entry = json.loads(line)
        name = entry.get("name") or ""
        is_sound = entry["kind"] == "skill" and entry["yaml"] == "ok" and entry.get("description")
        if is_sound and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
            found.setdefault(name, (corpus / entry["path"]).read_text())
    return random.Random(0).sample(sorted(found.items()), len(found))


def marketplace(scratch: Path, skills: list[tuple[str, str]], size: int) -> str:
    """The URL of a repository of `size` skills. Past the corpus's own, they are numbered copies."""
    owner = new_world(scratch)
    for index in range(size):
        name, text = skills[index % len(skills)]
        if index >= len(skills):
            name = f"{name}-{index}"
            text = re.sub(r"(?m)^name:.*$", f"name: {name}", text, count=1) + f"\nCopy {index}.\n"
        owner.write({f"skills/{name}/SKILL.md": text})
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    settings += ["-c", "gc.auto=0", "-c", "maintenance.auto=false"]
    owner.git(*settings, "add", "-A")
    owner.git(*settings, "commit", "-qm", "Skills")
    owner.git(*settings, "gc", "-q")
    return owner.project.as_uri()


def adding(scratch: Path, gremio: Path, url: str, count: int, runs: int) -> bool:
    commands: dict[str, list[str | Path]] = {
        "gremio": [gremio, "add", url, "--skill", "*", "--yes"],
        "skills": [*PEER, "add", url, "--skill", "*", "--agent", "codex", "--yes"],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    # They take turns, and the first round only warms the disk's cache.
    for _ in range(runs + 1):
        for name, command in commands.items():
            world = new_world(scratch)
            took, _ = timed(world, *command)
            times[name].append(took)
            installed = len(list(world.project.glob(".agents/skills/*/SKILL.md")))
            if installed != count:
                sys.exit(f"{name} installed {installed} skills, and not {count}")
    medians = {name: statistics.median(seconds[1:]) for name, seconds in times.items()}
    print(f"| Adding {count} skills | Median | Fastest | Slowest |\n|---|---|---|---|")
    for name, (_, *seconds) in times.items():
        print(f"| {name} | {medians[name]:.2f} s | {min(seconds):.2f} s | {max(seconds):.2f} s |")
    return medians["gremio"] <= medians["skills"]


def searching(scratch: Path, gremio: Path, url: str, runs: int) -> tuple[float, float]:
    """Seconds for the first search, which fetches and indexes, and the median of later ones."""
    world = new_world(scratch)
    timed(world, gremio, "market", "add", "bench", url)

    def search(query: str) -> float:
        seconds, output = timed(world, gremio, "search", query, "--json")
        if not json.loads(output)["results"]:
            sys.exit(f"nothing matches {query!r}")
        return seconds

    first = search(QUERIES[0])
    later = statistics.median(search(query) for query in QUERIES * runs)
    shutil.rmtree(world.top)
    return first, later


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=REPOSITORY / "target/release/gremio")
    parser.add_argument("--corpus", type=Path, required=True, help="a folder with index.jsonl")
    parser.add_argument("--skills", type=int, default=100, help="how many to add")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 2500, 5000, 10000])
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    gremio = options.bin.resolve()
    skills = corpus_skills(options.corpus)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        url = marketplace(scratch, skills, options.skills)
        is_quick = adding(scratch, gremio, url, options.skills, options.runs)
        print("\n| Artifacts | First search | Later ones | Each artifact, later |")
        print("|---|---|---|---|")
        costs = []
        for size in sorted(options.sizes):
            url = marketplace(scratch, skills, size)
            first, later = searching(scratch, gremio, url, options.runs)
            costs.append((first / size, later / size))
            each = later / size * 1e6
            print(f"| {size:,} | {first:.2f} s | {later * 1e3:.0f} ms | {each:.1f} µs |")
    smallest_and_largest = zip(costs[0], costs[-1], strict=True)
    is_linear = all(large <= small * TOLERANCE for small, large in smallest_and_largest)
    print(f"\nNo slower than the skills CLI: {is_quick}. Search is linear or better: {is_linear}.")
    return 0 if is_quick and is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
