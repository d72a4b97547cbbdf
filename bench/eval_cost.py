#!/usr/bin/env python3
"""Measure what `gremio eval` itself costs: the time of a trial, and memory (Linux).

The scripted model answers at once, so all that is left is gremio's own
work. Each trial edits a file, and a check reads it.

    bench/eval_cost.py --gremio target/release/gremio

A trial's time runs from its first request to that of the next, so it has the putting back of
the copy, the conversation, the diff, the check and the stored result. The exit status is 1 if a
trial is slower than a clone, or if ten times the trials take over 5% more memory.
"""

from __future__ import annotations

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from race.harnesses import HARNESSES
from race.projects import TOPICS, VERBS, create_project, write
from race.tracks import RaceError, Track, Usage, measure
from testkit.model import ActingModel
from testkit.script import Call, Say, Step
from testkit.server import Json, Request

SKILL = ".agents/skills/greeting"
# The peak of one and the same command varies by about this much.
MEMORY_NOISE = 1.05


def create(project: Path, files: int) -> None:
    """Files of about 4 kB, twenty to a folder, packed as in a repository that was cloned."""
    words = random.Random(files)
    for index in range(files):
        lines = (" ".join(words.choices(VERBS + TOPICS, k=6)) + "\n" for _ in range(80))
        write(project / f"src/{index // 400}/{index // 20}/{index}.txt", "".join(lines))
    case = {"prompt": "edit the README", "checks": [{"file": "README.md", "contains": "Edited"}]}
    write(project / SKILL / "SKILL.md", "---\ndescription: Writes greetings.\n---\nSay hello.\n")
    write(project / SKILL / "evals/evals.json", json.dumps({"evals": [case]}))
    create_project(project, skills=0, notes=0)
    subprocess.run(["git", "repack", "-adq", "--window=0"], cwd=project, check=True)


def act(messages: list[Json]) -> Step:
    edit = Call("edit", {"path": "README.md", "old": "Example", "new": "Edited"})
    return Say("Done.") if messages[-1]["role"] == "tool" else edit


def evaluate(track: Track, trials: int, jobs: int) -> tuple[Usage, list[Request]]:
    """Trials alternate, with the skill and without. Returns the first request of each."""
    command = [track.binary, "eval", "--quiet", f"--runs={trials // 2}", f"--jobs={jobs}"]
    with ActingModel(act) as model:
        usage = measure(command, track.project, track.environment(model.base_url), track.timeout)
    firsts = [
        request
        for request in model.main_requests
        if request.json()["messages"][-1]["role"] == "user"
    ]
    if usage.exit_code != 0 or len(firsts) != trials:
        raise RaceError(f"{command} exited with {usage.exit_code}: {usage.stdout}{usage.stderr}")
    return usage, firsts


def clone(track: Track) -> float:
    target = track.home / "clone"
    command = ["git", "clone", "--quiet", str(track.project), str(target)]
    usage = measure(command, track.project, track.environment(""), track.timeout)
    if usage.exit_code != 0:
        raise RaceError(f"git clone failed: {usage.stderr}")
    shutil.rmtree(target)
    return usage.wall_s


def times(track: Track, files: int) -> bool:
    clones = [clone(track) for _ in range(3)]
    usage, firsts = evaluate(track, trials=22, jobs=1)
    clones += [clone(track) for _ in range(2)]
    gaps = [later.arrived - earlier.arrived for earlier, later in pairwise(firsts)]
    # The gap that ends at a trial's first request is the one in which its copy is prepared.
    with_skill = statistics.median(gaps[1::2])
    without = statistics.median(gaps[0::2])
    rows = {
        "One `git clone` (median of 5)": statistics.median(clones),
        "A trial with the skill (median of 10)": with_skill,
        "A trial without it (median of 11)": without,
        "Once a run: set-up, the first trial and clearing up": usage.wall_s - sum(gaps),
    }
    print(f"| In a repository of {files:,} files | Time |\n|---|---|")
    print(
        "".join(f"| {name} | {1000 * seconds:,.0f} ms |\n" for name, seconds in rows.items()),
        flush=True,
    )
    return max(with_skill, without) < statistics.median(clones)


def memory(track: Track, trials: int) -> bool:
    few, many = (evaluate(track, count, jobs=4)[0].peak_rss_mb for count in (trials // 10, trials))
    print("| Trials, four at once | Peak memory |\n|---|---|")
    print(f"| {trials // 10:,} | {few:.1f} MB |\n| {trials:,} | {many:.1f} MB |")
    return many <= few * MEMORY_NOISE


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--gremio", type=Path, required=True, help="the gremio binary")
    parser.add_argument("--files", type=int, default=10_000, help="of the timed repository")
    parser.add_argument("--memory-files", type=int, default=100, help="of the one for memory")
    parser.add_argument("--trials", type=int, default=1000, help="a multiple of 20")
    arguments = parser.parse_args()
    harness = HARNESSES["gremio"]
    with tempfile.TemporaryDirectory(prefix="eval-cost-") as scratch:

        def track(name: str, files: int) -> Track:
            project = Path(scratch, name, "project")
            home = Path(scratch, name, "home")
            create(project, files)
            return Track(harness, str(arguments.gremio.resolve()), project, home, timeout=3600)

        is_quick = times(track("time", arguments.files), arguments.files)
        is_flat = memory(track("memory", arguments.memory_files), arguments.trials)
    return 0 if is_quick and is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
