"""Runs a harness against a script, and measures the process."""

from __future__ import annotations

import ctypes
import itertools
import math
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from race.harnesses import Harness
from race.projects import PROMPT
from testkit.model import MockModel
from testkit.script import Step
from testkit.server import Request
from testkit.world import kill_group


class RaceError(Exception):
    """A harness did not complete its script, so its numbers would mean nothing."""


@dataclass(frozen=True)
class Usage:
    """What one process cost, including the descendants it waited for."""

    started: float
    wall_s: float
    cpu_s: float
    # The peak memory of the largest single process.
    peak_rss_mb: float
    exit_code: int
    stdout: str
    stderr: str


def adopt_orphans() -> None:
    """Become the parent of orphaned descendants, so that wait4 can account for them."""
    pr_set_child_subreaper = 36
    if ctypes.CDLL(None, use_errno=True).prctl(pr_set_child_subreaper, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "prctl(PR_SET_CHILD_SUBREAPER)")


def measure(command: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float) -> Usage:
    """Run a command with exactly this environment.

    A direct child would inherit this interpreter's peak RSS, which hides that of a small
    harness. So a shell starts the command and exits, and the orphan is adopted.
    """
    adopt_orphans()
    with tempfile.TemporaryDirectory() as directory:
        stdout = Path(directory, "out")
        stderr = Path(directory, "err")
        launcher = ["/bin/sh", "-c", '"$@" >"$0/out" 2>"$0/err" & echo $$ $!', directory]
        started = time.monotonic()
        ids = subprocess.check_output(
            [*launcher, *command],
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        group, pid = map(int, ids.split())
        watchdog = threading.Timer(timeout, kill_group, (group,))
        watchdog.start()
        try:
            _, status, resources = os.wait4(pid, 0)
            wall_s = time.monotonic() - started
        finally:
            watchdog.cancel()
            kill_group(group)
        return Usage(
            started=started,
            wall_s=wall_s,
            cpu_s=resources.ru_utime + resources.ru_stime,
            peak_rss_mb=resources.ru_maxrss / 1024,
            exit_code=os.waitstatus_to_exitcode(status),
            stdout=stdout.read_text(errors="replace"),
            stderr=stderr.read_text(errors="replace"),
        )


@dataclass(frozen=True)
class Run:
    """One run of a harness against a script."""

    usage: Usage
    # Only the main requests are kept, and the others are counted.
    requests: list[Request]
    side_requests: int

    @property
    def first_request_s(self) -> float:
        """The time from the start of the process to the first main request."""
        return self.requests[0].arrived - self.usage.started

    @property
    def gaps_ms(self) -> list[float]:
        """The time from each of the model's answers to the next request."""
        pairs = itertools.pairwise(self.requests)
        return [(after.arrived - before.answered) * 1000 for before, after in pairs]


@dataclass(frozen=True)
class Track:
    """One harness with its own project and home directory."""

    harness: Harness
    binary: str
    project: Path
    home: Path
    timeout: float

    def environment(self, base_url: str) -> dict[str, str]:
        """Build the whole environment: only PATH is taken from the caller's."""
        self.home.mkdir(parents=True, exist_ok=True)
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "DO_NOT_TRACK": "1",
            **self.harness.configure(self.home, base_url),
        }

    def run(self, calls: Sequence[Step] = (), patience: float = math.inf) -> Run:
        """Play the tool calls, for `patience` seconds at most, and then a final answer."""
        played: list[Step] = []

        def script() -> Iterator[Step]:
            deadline = time.monotonic() + patience
            for call in calls:
                if time.monotonic() >= deadline:
                    return
                played.append(call)
                yield call

        command = [self.binary, *self.harness.arguments, PROMPT]
        with MockModel(script()) as model:
            usage = measure(command, self.project, self.environment(model.base_url), self.timeout)
        requests = model.main_requests
        if usage.exit_code != 0 or len(requests) != len(played) + 1:
            raise RaceError(
                f"exit code {usage.exit_code} after {usage.wall_s:.1f} s and {len(requests)} of "
                f"{len(calls) + 1} requests: {usage.stderr[-300:]!r}"
            )
        return Run(usage, requests, len(model.side_requests))
