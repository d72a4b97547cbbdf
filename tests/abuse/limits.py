"""A row of a table of limits, and how it is tried."""

from collections.abc import Callable
from dataclasses import dataclass

import pytest

KIB = 1 << 10
MIB = 1 << 20
# These caps on memory and CPU time are far more than any row needs. They catch only what grows
# without bound.
CAPS = ["sh", "-c", 'ulimit -d 1500000 && ulimit -t 120 && exec "$@"', "sh"]


@dataclass
class Limit:
    """`attempt(world, size)` returns all that a person or the model is told.

    At the size `most`, that text holds `works` and lacks `refusal`. At `most + step` it holds
    `refusal`, and lacks `works` unless the input is only cut.
    """

    attempt: Callable
    most: int
    works: str
    refusal: str
    step: int = 1
    is_cut: bool = False

    def check(self, world, is_over):
        world.wrapper = CAPS
        size = self.most + self.step if is_over else self.most
        told = self.attempt(world, size)
        seen = {"works": self.works in told, "refusal": self.refusal in told}
        wanted = {"works": self.is_cut or not is_over, "refusal": is_over}
        assert seen == wanted, f"{told[:1500]}\n…\n{told[-1500:]}"


def each_side_of(limits):
    """Runs a test on each limit twice: at the limit, and just over it."""
    cases = [
        pytest.param(limit, is_over, id=f"{limit.attempt.__name__}-{side}")
        for limit in limits
        for is_over, side in [(False, "under"), (True, "over")]
    ]
    return pytest.mark.parametrize(("limit", "is_over"), cases)


def padded(start, size, end=""):
    """Text of `size` characters that has this start and this end."""
    return start + "x" * (size - len(start) - len(end)) + end


def zeros(world, path, size):
    """Writes a sparse file of zeros, which takes no room on the disk."""
    world.write({path: ""})
    with open(world.path(path), "wb") as file:
        file.truncate(size)


def many(world, folder, count, suffix=""):
    """Makes `count` empty files. Most are links to a few, which is much quicker to make."""
    world.path(folder).mkdir(parents=True, exist_ok=True)
    base = world.path(folder)
    for index in range(count):
        path = base / f"{index}{suffix}"
        if index % 1000 == 0:
            path.touch()
            first = path
        else:
            path.hardlink_to(first)
