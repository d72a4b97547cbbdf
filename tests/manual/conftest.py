"""Runs the manual's examples with the real binary, which GREMIO_BIN may name."""

import pytest

pytest.register_assert_rewrite("testkit")

import reader
import shopkeeper
from testkit.model import ActingModel
from testkit.server import Response, Server
from testkit.world import BINARY, World


@pytest.fixture
def world(tmp_path):
    assert BINARY.is_file(), f"there is no {BINARY}; run `cargo build`, or set GREMIO_BIN"
    with (
        ActingModel(shopkeeper.answer, on_side_requests=True) as model,
        Server(lambda _: Response(502)) as proxy,
    ):
        world = World(tmp_path, project="tienda")
        reader.set_up(world, model, proxy)
        yield world
    assert proxy.requests == [], "an example tried to reach another host"
