#!/usr/bin/env python3
"""Flood the terminal interface with a device, and measure memory, keys and tokens (Linux).

unshare -n sh -c 'ip link set lo up; bench/devices.py PATH_OF_GREMIO'

The device is a command that prints 100,000 JSON lines a second, and a watch looks at each of them.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from race.harnesses import HARNESSES
from race.projects import create_project, write
from race.prompts import token_counter
from race.tracks import Track
from terminal import seconds_to_input, start
from testkit.model import MockModel
from testkit.screen import Program
from testkit.script import Say

FLOOD = """
import itertools, sys, time
line = '{"n": %d, "temp": %.1f, "state": "running"}\\n'
batches = ["".join(line % (n, 20 + n % 97 / 7) for n in range(k, k + 1000)) for k in range(50)]
began = time.monotonic()
for count, batch in enumerate(itertools.cycle(batches)):
    time.sleep(max(0, began + count / 100 - time.monotonic()))
    sys.stdout.write(batch)
"""
# No line of the flood has it, so its echo is known among the frames that the flood causes.
LETTER = "ж"


def megabytes(program: Program) -> float:
    status = Path(f"/proc/{program.process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def key_time(program: Program) -> float:
    program.output.clear()
    pressed = time.monotonic()
    program.press(LETTER)
    program.until(LETTER.encode())
    took = time.monotonic() - pressed
    program.press("\x7f")
    program.settle(0.05, 0.1)
    return took * 1000


def ask(program: Program, model: MockModel, text: str) -> str:
    """Send a message, and return the tools and the text of the request that it leads to."""
    program.output.clear()
    program.press(f"{text}\r")
    program.until(b"Seen.")
    program.settle(0.05, 0.5)
    request = model.main_requests[-1].json()
    return json.dumps(request["tools"], separators=(",", ":")) + "".join(
        str(message["content"]) for message in request["messages"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gremio")
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    harness = HARNESSES["gremio"]
    tokens, method = token_counter()
    with (
        tempfile.TemporaryDirectory() as scratch,
        MockModel(itertools.repeat(Say("Seen."))) as model,
    ):
        root = Path(scratch)
        track = Track(
            harness, os.path.abspath(arguments.gremio), root / "project", root / "home", 60
        )
        create_project(track.project, skills=0, notes=0)
        command = json.dumps([sys.executable, "-c", FLOOD])
        write(track.home / ".config/gremio/gremio.toml", f"[devices.flood]\ncommand = {command}\n")
        with start(track, model) as program:
            seconds_to_input(program)
            program.press("\x7f" * 50)
            plain = tokens(ask(program, model, "and flood now"))
            program.press("/new\r")
            program.settle()
            first = ask(program, model, "and @flood now")
            program.press("/watch flood failed\r")
            program.settle(0.05, 2)
            began = time.monotonic()
            times = []
            sizes = []
            while time.monotonic() - began < arguments.seconds:
                times.append(key_time(program))
                sizes.append(megabytes(program))
            later = ask(program, model, "and now")
    times.sort()
    shape = re.findall(r"[\d,]+ lines, .*? a second", later)[-1]
    memory = ", ".join(f"{sizes[index]:.0f}" for index in (0, len(sizes) // 2, -1))
    median = statistics.median(times)
    high = times[len(times) * 99 // 100]
    print(f"| Its last shape | {shape} |")
    print(f"| Memory at the start, half way and at the end | {memory} MB |")
    print(f"| A key | median {median:.1f} ms, p99 {high:.1f}, worst {times[-1]:.1f} |")
    print(
        f"| Tokens added to the first turn, tools included ({method}) | {tokens(first) - plain} |"
    )
    print(f"| Tokens added to a later turn | {tokens(later) - tokens(first)} |")


if __name__ == "__main__":
    main()
