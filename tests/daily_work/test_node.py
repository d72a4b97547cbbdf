"""A Node project: its hooks, its dev server, and a script in /tmp."""

import json
import secrets
import socket
import time
from http.client import HTTPConnection
from pathlib import Path

import pytest

from registries import NPM
from testkit.model import text_of
from testkit.server import Response, Server

MANIFEST = {
    "name": "shop",
    "scripts": {"prepare": "husky", "dev": "node server.js"},
    "devDependencies": {"husky": "^9"},
}
SERVER = """\
const port = process.argv[2] ?? 5173;
require("http")
  .createServer((request, response) => response.end("the shop"))
  .listen(port, "localhost", () => console.log(`\\x1b[32mready\\x1b[0m on ${port}`));
"""
PROJECT = {
    "package.json": json.dumps(MANIFEST),
    "server.js": SERVER,
    ".gitignore": "node_modules\n",
    ".husky/pre-commit": "node --check server.js\n",
}


def page_at(port):
    """What the user's browser gets."""
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    try:
        connection.request("GET", "/")
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def wait_until_told(agent, text):
    deadline = time.monotonic() + 30
    while text not in agent.told:
        assert time.monotonic() < deadline, f"the person was not told {text!r}:\n{agent.told}"
        time.sleep(0.02)


def all_read_by(agent):
    return "\n".join(map(text_of, agent.messages))


def test_npm_and_husky(world, gremio):
    world.write(PROJECT)
    with gremio() as agent:
        agent.bash("npm install")
        agent.bash("git add -A && git commit -m 'Add the server'")
        agent.read("server.js")
        agent.write("server.js", "function (")
        stopped = agent.bash("git commit -am 'Break the server'", must_fail=True)
        assert "husky - pre-commit script failed" in stopped
        agent.bash("npm install")
    # Git's keys have no case.
    asked = [deed.lower() for deed in agent.asked]
    assert asked == [f"connect to {NPM}", "change git's core.hookspath"]
    assert ".husky/_" in agent.questions[1].change
    assert "husky - pre-commit script failed" in world.shell("git commit -am Mine").exited(1).out
    assert world.git("log", "--format=%s") == "Add the server\nStart\n"


def test_dev_server(world, gremio):
    world.write(PROJECT)
    with gremio() as agent:
        agent.bash("npm run dev", background=True)
        wait_until_told(agent, "listens on http://localhost:5173")
        assert page_at(5173) == "the shop"
        assert agent.bash("curl -sS http://localhost:5173") == "the shop"
        agent.bash("kill %1")
        assert "ready on 5173" in all_read_by(agent)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", 5173))

        agent.bash("npm run dev &")
        wait_until_told(agent, "job %2 (npm run dev &) listens on http://localhost:5173")
        assert page_at(5173) == "the shop"
    assert agent.asked == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", 5173))


def test_dev_server_on_a_taken_port(world, gremio):
    world.write(PROJECT)
    with Server(lambda _: Response(200, b"the user's own")) as own, gremio() as agent:
        taken = own.server_port
        agent.bash(f"npm run dev -- {taken}", background=True)
        wait_until_told(agent, f"listens on port {taken}, which")
        assert page_at(taken) == "the user's own"
        agent.bash("kill %1")
        assert "has taken outside the sandbox; use another port" in all_read_by(agent)
        agent.bash("npm run dev -- 5174", background=True)
        wait_until_told(agent, "listens on http://localhost:5174")
        assert page_at(5174) == "the shop"

        # The agent's own job holds this one, so the second server dies at once.
        second = agent.bash("node server.js 5174", must_fail=True)
        assert page_at(5174) == "the shop"
    assert agent.asked == []
    assert "EADDRINUSE" in second
    assert "job %2" in second
    assert "outside the sandbox" not in second


def test_script_in_tmp(world, gremio):
    script = Path(f"/tmp/count-{secrets.token_hex(4)}.js")
    source = """\
const fs = require("fs");
fs.writeFileSync("count.txt", String(6 * 7));
fs.writeFileSync(`${__filename}.log`, "counted");
"""
    with gremio() as agent:
        created = agent.write(str(script), source)
        agent.bash(f"node {script}")
        assert "counted" in agent.read(f"{script}.log")
        assert not script.exists()
    assert agent.asked == []
    assert world.path("count.txt").read_text() == "42"
    assert created.startswith(f"Created {script} ")
