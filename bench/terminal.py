#!/usr/bin/env python3
"""Time the terminal interface: start-up beside its peers, keys under load, and CPU when idle.

unshare -n sh -c 'ip link set lo up; bench/terminal.py --bin gremio=PATH --bin opencode=PATH'
"""

from __future__ import annotations

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from race.harnesses import HARNESSES
from race.network import require_only_loopback
from race.projects import create_project, write
from race.tracks import Track
from testkit.model import MockModel
from testkit.screen import FRAME_END, Program
from testkit.script import Say

MARK = "ж"
QUERIES = ["@review-kafka", "@src/mod12/file7", "@m3f9rs", "@zzqq", "/deploy", "plain words, año"]
ANSWER = "Hecho: **listo**, con `total()`.\n\n- uno\n- dos\n"
MESSAGES = 5000


def start(track: Track, model: MockModel, *arguments: str) -> Program:
    return Program([track.binary, *arguments], track.project, track.environment(model.base_url))


def seconds_to_input(program: Program) -> float:
    """The time until a typed letter is drawn. It is typed again in case start-up drops it."""
    typed = 0.0
    while MARK.encode() not in program.output:
        if program.is_raw() and time.monotonic() - typed > 0.05:
            program.press(MARK)
            typed = time.monotonic()
        if time.monotonic() - program.started > 120:
            raise TimeoutError("\n".join(program.screen().display))
        program.read(0.001)
    return time.monotonic() - program.started


def start_up(track: Track, runs: int) -> str:
    times = []
    for _ in range(runs + 1):
        with MockModel() as model, start(track, model) as program:
            times.append(seconds_to_input(program))
    return f"{statistics.median(times[1:]) * 1000:,.0f} ms"


def key_times(program: Program, keys: list[str]) -> Iterator[float]:
    """The time from each key to the end of the frame that it causes."""
    for key in keys:
        program.settle(0.03)
        pressed = time.monotonic()
        program.press(key)
        program.until(FRAME_END)
        yield (time.monotonic() - pressed) * 1000


def typing(program: Program) -> str:
    program.settle(3, 30)
    keys = [key for query in QUERIES for key in [*query, *"\x7f" * len(query)]]
    times = sorted(key_times(program, keys * 3))
    median = statistics.median(times)
    high = times[len(times) * 99 // 100]
    return f"median {median:.1f} ms, p99 {high:.1f}, worst {times[-1]:.1f}, of {len(times)} keys"


def idle(program: Program, seconds: int = 10) -> str:
    def used() -> int:
        threads = Path(f"/proc/{program.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads)

    # Pooled threads end after ten idle seconds, and would take their time with them.
    program.settle(12, 30)
    before = used()
    time.sleep(seconds)
    return f"{(used() - before) / 1e6:.2f} ms of CPU in {seconds} s"


def crowded(track: Track) -> Iterator[tuple[str, str]]:
    create_project(track.project, skills=10_000, notes=0)
    for folder, file in itertools.product(range(1000), range(100)):
        write(track.project / f"src/mod{folder}/file{file}.rs", "")
    with MockModel() as model, start(track, model) as program:
        program.settle(5, 60)
    yield "Start, with 100,000 files and 10,000 skills", start_up(track, 3)
    with MockModel() as model, start(track, model) as program:
        yield "A key, with those in the menu", typing(program)
        yield "Idle there", idle(program)


def long_thread(track: Track) -> Iterator[tuple[str, str]]:
    create_project(track.project, skills=0, notes=0)
    with MockModel(itertools.repeat(Say(ANSWER))) as model, start(track, model) as program:
        program.settle()
        for number in range(MESSAGES // 2):
            program.press(f"mensaje {number}\r")
            program.until(b"dos")
            program.output.clear()
            model.requests.clear()
            model.main_requests.clear()
        yield f"A key, after {MESSAGES:,} messages", typing(program)
    with MockModel() as model, start(track, model, "--continue") as program:
        yield "Taking that thread up again", f"{seconds_to_input(program) * 1000:,.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", action="append", required=True, metavar="NAME=PATH")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scratch", type=Path, default=Path.home() / ".cache")
    arguments = parser.parse_args()
    require_only_loopback(parser)
    binaries = dict(entry.split("=", 1) for entry in arguments.bin)
    with tempfile.TemporaryDirectory(prefix="terminal-", dir=arguments.scratch) as scratch:

        def track(name: str, case: str) -> Track:
            harness = HARNESSES[name]
            root = Path(scratch, name, case)
            binary = os.path.abspath(binaries[name])
            return Track(harness, binary, root / "project", root / "home", 60)

        for name in binaries:
            create_project(track(name, "start").project, skills=0, notes=0)
            took = start_up(track(name, "start"), arguments.runs)
            print(f"| Start to input: {name} | {took} |", flush=True)
        loads = (crowded(track("gremio", "crowded")), long_thread(track("gremio", "long")))
        for title, result in itertools.chain(*loads):
            print(f"| {title} | {result} |", flush=True)


if __name__ == "__main__":
    main()
