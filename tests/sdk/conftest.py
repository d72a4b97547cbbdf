"""Plays recorded streams to the vendors' SDKs."""

import contextlib
import os

import pytest

from testkit.server import Response, Server


@pytest.fixture
def playing():
    """Starts a server that answers every request with the given stream."""
    with contextlib.ExitStack() as servers:

        def start(stream):
            response = Response(200, stream, {"Content-Type": "text/event-stream"})
            return servers.enter_context(Server(lambda _: response))

        yield start


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    """The SDKs take keys, addresses and proxies from the environment."""
    for name in list(os.environ):
        vendors = ("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_")
        if name.startswith(vendors) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
