"""A program in a pseudo-terminal, and a picture of its screen."""

from __future__ import annotations

import fcntl
import html
import itertools
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import pyte

FRAME_END = b"\x1b[?2026l"
# What a terminal answers when asked where its cursor is, and what it is.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62;22c"}
# Queries and keyboard modes, which the emulator would print.
UNKNOWN = re.compile(
    rb"\x1b\[[<>=][\d;]*[a-z]|\x1b\[[?\d;]*(?:\$p| q|u)|\x1b[P_].*?\x1b\\", re.DOTALL
)
PALETTE = {
    "default": "#d8dee9",
    "red": "#f47067",
    "green": "#8ddb8c",
    "brown": "#e6c07b",
    "blue": "#6cb6ff",
    "magenta": "#dcbdfb",
    "cyan": "#56d4dd",
}
BACKGROUND = "#1c2128"
CELL_WIDTH = 8.4
CELL_HEIGHT = 18
MARGIN = 14


class Program:
    """A running program, whose process group is killed when its `with` block ends."""

    def __init__(
        self,
        command: Sequence[str],
        cwd: Path,
        environment: Mapping[str, str],
        size: tuple[int, int] = (40, 100),
    ) -> None:
        self.size = size
        self.output = bytearray()
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", *size, 0, 0))
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=cwd,
            env={"TERM": "xterm-256color", **environment},
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.master)

    def press(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def read(self, timeout: float) -> bytes:
        if not select.select([self.master], [], [], timeout)[0]:
            return b""
        data = os.read(self.master, 1 << 16)
        self.output += data
        for question, answer in ANSWERS.items():
            os.write(self.master, answer * data.count(question))
        return data

    def until(self, text: bytes, timeout: float = 60) -> None:
        """Read until `text` is written anew."""
        start = len(self.output)
        deadline = time.monotonic() + timeout
        while text not in self.output[start:]:
            if time.monotonic() > deadline:
                raise TimeoutError(f"no {text!r} in:\n" + "\n".join(self.screen().display))
            self.read(0.05)

    def settle(self, quiet: float = 0.5, most: float = 10) -> None:
        """Read until nothing has come for `quiet` seconds, or for `most` seconds in all."""
        deadline = time.monotonic() + most
        while self.read(quiet) and time.monotonic() < deadline:
            pass

    def is_raw(self) -> bool:
        """Whether the program has turned echo off, and so reads keys itself."""
        return not termios.tcgetattr(self.master)[3] & termios.ECHO

    def screen(self) -> pyte.Screen:
        rows, columns = self.size
        screen = pyte.Screen(columns, rows)
        pyte.ByteStream(screen).feed(UNKNOWN.sub(b"", bytes(self.output)))
        return screen

    def svg(self) -> str:
        screen = self.screen()
        rows = max(row for row, text in enumerate(screen.display) if text.strip()) + 1
        width = screen.columns * CELL_WIDTH + 2 * MARGIN
        height = rows * CELL_HEIGHT + 2 * MARGIN
        parts = [
            (
                f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height}" '
                f'width="{width:.0f}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" '
                f'font-size="14"><rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>'
            )
        ]
        parts += (run for row in range(rows) for run in runs(screen, row))
        return "\n".join([*parts, "</svg>\n"])


def colour(name: str) -> str:
    """The CSS colour for one of pyte's, which is a name or six hexadecimal digits."""
    fallback = f"#{name}" if len(name) == 6 else name
    return PALETTE.get(name.removeprefix("bright"), fallback)


def runs(screen: pyte.Screen, row: int) -> list[str]:
    """The SVG elements of one row, a pair for each stretch of one style."""
    cells = [screen.buffer[row][column] for column in range(screen.columns)]
    parts = []
    x = float(MARGIN)
    y = MARGIN + row * CELL_HEIGHT
    for style, group in itertools.groupby(cells, key=lambda cell: cell._replace(data="")):
        texts = [cell.data for cell in group]
        text = "".join(texts)
        width = len(texts) * CELL_WIDTH
        ink = colour(style.fg)
        paper = BACKGROUND if style.bg == "default" else colour(style.bg)
        if style.reverse:
            ink, paper = paper, ink
        if paper != BACKGROUND:
            size = f'width="{width:.1f}" height="{CELL_HEIGHT}"'
            parts.append(f'<rect x="{x:.1f}" y="{y}" {size} fill="{paper}"/>')
        if text.strip():
            weight = ' font-weight="bold"' if style.bold else ""
            parts.append(
                f'<text x="{x:.1f}" y="{y + 14}" fill="{ink}"{weight} textLength="{width:.1f}" '
                f'xml:space="preserve">{html.escape(text)}</text>'
            )
        x += width
    return parts
