"""Does ordinary work with real tools in the default sandbox, and counts approvals and failed calls.

Needs Linux with user namespaces, and what `scripts/setup` installs. GREMIO_BIN names the binary.
This process moves into namespaces of its own for good, so run no other suite in it.
"""

import dataclasses
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

pytest.register_assert_rewrite("forge", "machine", "registries", "session", "testkit")

import machine
from internet import HOSTS, serving
from session import Score, session
from testkit.world import BINARY, World

PROGRAMS = "bwrap cargo cc curl git ip mount node npm openssl pre-commit psql ssh unshare uv"
# Gremio stops a command whose question waits for long. Root answers before that, and the user
# after it, so that each task is done both ways.
HESITATION = {machine.ROOT: 0, machine.USER: 0.4}
SCORES = pytest.StashKey[dict[str, Score]]()


@pytest.fixture(scope="session")
def search_path():
    assert BINARY.is_file(), f"{BINARY} is missing; run `cargo build`, or set GREMIO_BIN"
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for program in PROGRAMS.split():
        assert shutil.which(program, path=path), f"these tests need {program}; run scripts/setup"
    # Rustup would look for its toolchains in the scratch home.
    toolchain = machine.run("rustc", "--print", "sysroot").strip()
    return f"{toolchain}/bin:{path}"


@pytest.fixture(scope="session")
def internet(search_path):
    with tempfile.TemporaryDirectory(prefix="gremio-") as scratch:
        machine.enter(Path(scratch), HOSTS)
        with serving() as internet:
            yield internet


@pytest.fixture(params=[machine.ROOT, machine.USER], ids=["root", "user"])
def account(request):
    return request.param


@pytest.fixture
def world(internet, search_path, account):
    """A home with no setting of gremio's, and in it a repository with one commit."""
    with tempfile.TemporaryDirectory(dir=machine.DISK) as top:
        world = World(Path(top), project="home/shop")
        # Few people on Linux set TMPDIR, so gremio runs without it.
        world.wrapper = [*account.wrapper, "env", "--unset=TMPDIR"]
        world.variables |= {"PATH": search_path, "GIT_CONFIG_NOSYSTEM": "1", "LANG": "C.UTF-8"}
        machine.set_home(world.home)
        internet.introduce(world)
        world.write({"~/.gitconfig": "[user]\nname = Ana\nemail = ana@shop.test\n"})
        world.write({"README.md": "# Shop\n"})
        world.git("init", "--initial-branch=master")
        world.git("add", ".")
        world.git("commit", "-m", "Start")
        yield world


@pytest.fixture
def gremio(request, world, account):
    """`with gremio() as agent` starts gremio in the world. Its score goes in the final table."""
    score = Score()
    request.config.stash.setdefault(SCORES, {})[request.node.name.removeprefix("test_")] = score
    return partial(session, world, score, HESITATION[account])


def pytest_terminal_summary(terminalreporter, config):
    scores = config.stash.get(SCORES, {})
    rows = [("task", "calls", "approvals", "failed", "meant to fail")]
    rows += [(task, *dataclasses.astuple(score)) for task, score in scores.items()]
    width = max(len(row[0]) for row in rows)
    terminalreporter.section("daily work")
    for task, *counts in rows:
        terminalreporter.line(task.ljust(width) + "".join(f"{count:>15}" for count in counts))
