#!/usr/bin/env python3
"""Run the same custom tools in gremio and in OpenCode; compare them, and time them (Linux).

Both talk to a scripted model, from a scratch home, in a network
namespace that has only loopback. OpenCode would install packages at start-up, so install
them beforehand:

    npm install --prefix DIR opencode-ai @opencode-ai/plugin yaml
    npm ci --prefix tests/tools
    bench/custom_tools.py --gremio target/release/gremio --opencode DIR/node_modules/.bin/opencode

The exit status is 1 if the two harnesses disagree on a name, a schema or a result.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from race.harnesses import HARNESSES, install_plugin, opencode_packages
from race.network import leave_the_network
from race.projects import create_project, write
from race.tracks import Run, Track
from testkit.model import texts_of
from testkit.script import Call
from testkit.world import REPOSITORY

NOTE = "notes/release.md"
SHAPES = """\
import { tool } from "@opencode-ai/plugin"
const z = tool.schema
export default tool({
  description: "Echo arguments of many shapes",
  args: {
    text: z.string().min(1).describe("Some text"),
    count: z.number().int().optional(),
    mode: z.enum(["fast", "slow"]),
    tags: z.array(z.string()),
    point: z.object({ x: z.number(), y: z.number().nullable() }),
  },
  execute: async (args) => JSON.stringify(args),
})
export const shell = tool({
  description: "Use Bun's shell and the context",
  args: {},
  execute: async (_, context) =>
    `${await Bun.$`echo ${context.agent}`.text()}${context.directory === context.worktree}`,
})
export const plain = {
  description: "Take JSON Schema, and return an object",
  args: { word: { type: "string" } },
  execute: async ({ word }) => ({ title: "Plain", output: word.toUpperCase() }),
}
"""
PLUGIN = """\
import { tool } from "@opencode-ai/plugin"
export const Doubler = async () => ({
  tool: {
    twice: tool({
      description: "Double a number",
      args: { n: tool.schema.number() },
      execute: async ({ n }) => String(2 * n),
    }),
  },
})
"""
COMPARED = (
    Call("fmjson", {"path": NOTE}),
    Call("md_write", {"path": NOTE, "heading": "Risks", "text": "None."}),
    Call("md_read", {"path": NOTE, "heading": "Risks"}),
    Call("shapes", {"text": "ñ", "mode": "fast", "tags": ["a"], "point": {"x": 1, "y": None}}),
    Call("shapes_shell", {}),
    Call("shapes_plain", {"word": "quiet"}),
    Call("twice", {"n": 21}),
)


def echo_tool(label: str) -> str:
    return (
        'import { tool } from "@opencode-ai/plugin"\n'
        f'export default tool({{ description: "Echo a text, for {label}",\n'
        "  args: { text: tool.schema.string() }, execute: async ({ text }) => text })\n"
    )


def new_track(name: str, binary: Path, root: Path) -> Track:
    harness = HARNESSES[name]
    if name == "gremio":
        harness = replace(harness, arguments=(*harness.arguments, "--trust"))
    create_project(root / "project", skills=0, notes=0)
    return Track(harness, str(binary), root / "project", root / "home", timeout=300)


def track_with_tools(name: str, binary: Path, root: Path, packages: Path) -> Track:
    """The examples and a few harder tools, with their packages as if already installed."""
    track = new_track(name, binary, root)
    shutil.copytree(REPOSITORY / "examples" / "tools", track.project, dirs_exist_ok=True)
    config = track.project / ".opencode"
    write(config / "tools" / "shapes.ts", SHAPES)
    write(config / "tools" / "echo.ts", echo_tool("timing"))
    write(config / "plugins" / "doubler.ts", PLUGIN)
    for folder in (config, track.home / ".config" / "opencode"):
        install_plugin(packages, folder)
    return track


def offered(run: Run) -> dict[str, Any]:
    return {tool["function"]["name"]: tool["function"] for tool in run.requests[0].json()["tools"]}


def results(run: Run) -> list[str]:
    return texts_of(run.requests[-1].json()["messages"], "tool")


def schema(tool: dict[str, Any]) -> dict[str, Any]:
    """A tool's schema without what means nothing to a model: its dialect, an empty `required`."""
    parameters = tool.get("parameters", {}).items()
    return {key: value for key, value in parameters if key != "$schema" and value != []}


def compare(gremio: Track, opencode: Track) -> bool:
    runs = [track.run(COMPARED) for track in (gremio, opencode)]
    print("| tool | name | description | schema | result |\n| --- | --- | --- | --- | --- |")
    differences = []
    for index, call in enumerate(COMPARED):
        tools = [offered(run).get(call.tool, {}) for run in runs]
        aspects = {
            "name": [tools[0].get("name"), tools[1].get("name", "missing")],
            "description": [tool.get("description") for tool in tools],
            "schema": [schema(tool) for tool in tools],
            "result": [results(run)[index] for run in runs],
        }
        cells = ["same" if ours == theirs else "differs" for ours, theirs in aspects.values()]
        print(f"| {call.tool} | {' | '.join(cells)} |")
        differences += [
            f"\n{call.tool}, {aspect}:\n  gremio:   {ours}\n  OpenCode: {theirs}"
            for aspect, (ours, theirs) in aspects.items()
            if ours != theirs
        ]
    print("\n".join(differences))
    return not differences


def call_ms(track: Track, calls: int) -> float:
    """The median time from a call to the request with its result, leaving out the first call."""
    texts = [f"text {index}" for index in range(calls + 1)]
    run = track.run([Call("echo", {"text": text}) for text in texts])
    if results(run) != texts:
        sys.exit(f"{track.harness.name} did not echo: {results(run)[:2]}")
    return statistics.median(run.gaps_ms[1:])


def start_ms(binary: Path, root: Path, runs: int) -> tuple[float, float]:
    """The time to the first request, without unused tools and apps and with them.

    Runs alternate, so that both see the same machine.
    """
    bare = new_track("gremio", binary, root / "bare")
    laden = new_track("gremio", binary, root / "laden")
    names = [f"unused{index:02}" for index in range(20)]
    for name in names:
        write(laden.project / ".opencode" / "tools" / f"{name}.ts", echo_tool(name))
    apps = {f"app{index}": {"command": "sleep", "args": [f"60{index}"]} for index in range(5)}
    write(laden.project / ".mcp.json", json.dumps({"mcpServers": apps}))
    bare.run()
    if not set(names) <= set(offered(laden.run())):
        sys.exit("gremio did not offer the twenty tools")
    pairs = [(bare.run().first_request_s, laden.run().first_request_s) for _ in range(runs)]
    without, with_them = (statistics.median(times) * 1000 for times in zip(*pairs, strict=True))
    return without, with_them


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--gremio", type=Path, required=True, help="the gremio binary")
    add("--opencode", type=Path, required=True, help="the OpenCode binary, under DIR/node_modules")
    add("--calls", type=int, default=50, help="timed tool calls")
    add("--starts", type=int, default=41, help="timed starts, with and without unused tools")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    leave_the_network()
    binaries = {"gremio": arguments.gremio.resolve(), "opencode": arguments.opencode.resolve()}
    packages = opencode_packages(binaries["opencode"])
    os.environ["PATH"] = f"{REPOSITORY}/tests/tools/node_modules/.bin:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory(prefix="custom-tools-") as scratch:
        root = Path(scratch).resolve()
        gremio = track_with_tools("gremio", binaries["gremio"], root / "gremio", packages)
        opencode = track_with_tools("opencode", binaries["opencode"], root / "opencode", packages)
        agree = compare(gremio, opencode)
        ours = call_ms(gremio, arguments.calls)
        theirs = call_ms(opencode, arguments.calls)
        print(
            f"Warm TypeScript call, median of {arguments.calls}: gremio {ours:.2f} ms, "
            f"OpenCode {theirs:.2f} ms, a ratio of {ours / theirs:.3f} (target: at most 0.1)"
        )
        bare, laden = start_ms(binaries["gremio"], root, arguments.starts)
        print(
            f"Warm start, median of {arguments.starts}: {bare:.2f} ms bare, {laden:.2f} ms with 20 "
            f"unused tools and 5 unused apps, {laden / bare - 1:+.1%} (target: at most +20%)"
        )
    print(f"Load average: {os.getloadavg()[0]:.1f}")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
