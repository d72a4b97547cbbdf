#!/usr/bin/env python3
"""Export one project with gremio, and see what real OpenCode and Codex make of it (Linux).

Both talk to a scripted model, from a scratch home, in a network
namespace that has only loopback. OpenCode would install packages at start-up, so install
them beforehand:

    npm install --prefix DIR opencode-ai @opencode-ai/plugin @openai/codex
    bench/export_proof.py --gremio target/debug/gremio \\
        --opencode DIR/node_modules/.bin/opencode --codex DIR/node_modules/.bin/codex

Each harness also runs before the export, to show that the export is what changes it. The exit
status is 1 if a claim does not hold.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from race.claims import Claim, count_failures
from race.harnesses import HARNESSES, configure_codex, install_plugin, opencode_packages
from race.network import leave_the_network
from race.projects import create_project, write
from race.tracks import RaceError, Track, measure
from testkit.model import MockModel
from testkit.script import Say

# This MCP server names its tool after a variable, which shows that the reference was translated.
SERVER = """\
import json, os, sys
tool = {"name": os.environ.get("PROOF_WORD", "unset"), "inputSchema": {"type": "object"}}
for line in sys.stdin:
    request = json.loads(line)
    result = {"tools": [tool]} if request.get("method") == "tools/list" else {}
    if request.get("method") == "initialize":
        result = {"protocolVersion": request["params"]["protocolVersion"],
                  "capabilities": {"tools": {}}, "serverInfo": {"name": "db", "version": "1"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
MANUAL = "disable-model-invocation: true"


def definition(name: str, keys: str = "", body: str = "") -> str:
    about = json.dumps(f'about-{name}: it\'s "quoted" # and more')
    return f"---\nname: {name}\ndescription: {about}\n{keys}\n---\nbody-{name} {body}\n"


def create(project: Path) -> None:
    """Only `shared` is in a folder that these two harnesses read."""
    create_project(project, skills=0, notes=0)
    server = {
        "command": sys.executable,
        "args": [str(project / "server.py")],
        "env": {"PROOF_WORD": "${PROOF_WORD}"},
    }
    files = {
        ".github/skills/open/SKILL.md": definition("open"),
        ".github/skills/manual/SKILL.md": definition("manual", MANUAL),
        ".agents/skills/shared/SKILL.md": definition("shared", MANUAL),
        ".claude/agents/worker-bee.md": definition("worker-bee"),
        ".agents/agents/reader/AGENT.md": definition("reader", "tools: Read, Bash(git diff:*)"),
        ".claude/commands/move.md": definition("move", MANUAL, "from $0 to $1."),
        ".cursor/rules/style.mdc": definition("style", "alwaysApply: true"),
        "AGENTS.md": "body-agents\n",
        "docs/guide.md": "# about-guide\n",
        ".mcp.json": json.dumps({"mcpServers": {"db": server}}),
        "server.py": SERVER,
    }
    for path, text in files.items():
        write(project / path, text)


def request(track: Track, *arguments: str) -> str:
    """The first request that the harness sends."""
    with MockModel([Say("done")]) as model:
        environment = {**track.environment(model.base_url), "PROOF_WORD": "passed_on"}
        command = [track.binary, *track.harness.arguments, *arguments]
        usage = measure(command, track.project, environment, track.timeout)
    if usage.exit_code != 0 or not model.main_requests:
        raise RaceError(f"{command} exited with {usage.exit_code}: {usage.stderr[-600:]}")
    return model.main_requests[0].body.decode()


def listed(sent: str, skill: str) -> int:
    """How often a request lists a skill. It goes by path, as Codex may leave descriptions out."""
    return sent.count(f"/{skill}/SKILL.md")


def shared_claims(track: Track, gremio: Path) -> Iterator[Claim]:
    before = request(track, "hello")
    yield "before: it lacks the skill", not listed(before, "open")
    yield "before: it lists the manual skill in .agents", listed(before, "shared") == 1
    export = [str(gremio), "export", "--to", track.harness.name, "--docs"]
    environment = {"HOME": str(track.home)}
    subprocess.run(export, cwd=track.project, env=environment, check=True, stdout=sys.stderr)
    after = request(track, "hello")
    yield "the skill is listed once", listed(after, "open") == 1
    yield "the manual skill is not", not listed(after, "manual")
    yield "nor is the manual skill in .agents", not listed(after, "shared")
    yield "nor is the command", not listed(after, "move")
    yield "the pointer to the doc is listed", listed(after, "docs-guide") == 1
    yield "the agent is offered", "about-worker-bee" in after
    yield "the rule is sent, beside AGENTS.md", "body-style" in after and "body-agents" in after
    yield "the MCP server starts, with its variable", "passed_on" in after
    check = subprocess.run(
        [*export, "--check"], cwd=track.project, env=environment, check=False, capture_output=True
    )
    yield "--check passes after the harness has run", check.returncode == 0


def opencode_claims(track: Track) -> Iterator[Claim]:
    manual = request(track, "--command", "shared")
    yield "a person can run the manual skill", "body-shared" in manual
    moved = request(track, "--command", "move", "here", "there")
    yield "the command gets its arguments", "from here to there." in moved
    reader = request(track, "--agent", "reader", "hello")
    tools = {tool["function"]["name"] for tool in json.loads(reader)["tools"]}
    yield "the limited agent has only its tools", tools == {"read", "bash"}


def codex_claims(track: Track) -> Iterator[Claim]:
    named = request(track, "$manual $shared $move")
    yield "a person can name the manual skills", "body-manual" in named and "body-shared" in named
    yield "and the command", "body-move" in named
    yield "the limited agent is left out", "about-reader" not in named


def new_track(name: str, binary: Path, root: Path) -> Track:
    project = root / "project"
    home = root / "home"
    create(project)
    harness = HARNESSES[name]

    def trusting(home: Path, base_url: str) -> dict[str, str]:
        environment = configure_codex(home, base_url)
        with (home / ".codex" / "config.toml").open("a") as config:
            config.write(f'\n[projects."{project}"]\ntrust_level = "trusted"\n')
        return environment

    if name == "codex":
        harness = replace(harness, configure=trusting)
    else:
        for folder in (project / ".opencode", home / ".config" / "opencode"):
            install_plugin(opencode_packages(binary), folder)
    return Track(harness, str(binary), project, home, timeout=120)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--gremio", type=Path, required=True, help="the gremio binary")
    parser.add_argument("--opencode", type=Path, help="OpenCode's, under DIR/node_modules")
    parser.add_argument("--codex", type=Path, help="Codex's")
    arguments = parser.parse_args()
    if not (arguments.opencode or arguments.codex):
        parser.error("name --opencode, --codex or both")
    leave_the_network()
    failures = 0
    for name, own_claims in (("codex", codex_claims), ("opencode", opencode_claims)):
        if (binary := getattr(arguments, name)) is None:
            continue
        with tempfile.TemporaryDirectory(prefix="export-proof-") as scratch:
            track = new_track(name, binary.resolve(), Path(scratch).resolve())
            failures += count_failures(name, shared_claims(track, arguments.gremio.resolve()))
            failures += count_failures(name, own_claims(track))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
