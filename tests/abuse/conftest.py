"""Drives the real binary through crashes, full disks, crowds and its documented limits.

Needs Linux, git and bwrap. GREMIO_BIN names the binary, and GREMIO_ABUSE_SEED the first seed.
"""

import shutil

import pytest

pytest.register_assert_rewrite("killing", "limits", "small_disk", "state", "testkit")

from testkit.world import BINARY, World


@pytest.fixture
def world():
    assert BINARY.is_file(), f"{BINARY} is missing; run `cargo build`, or set GREMIO_BIN"
    for program in ["git", "bwrap"]:
        assert shutil.which(program), f"these tests need {program} on PATH"
    with World.temporary() as world:
        world.git("init", "-q", "--template=")
        yield world
