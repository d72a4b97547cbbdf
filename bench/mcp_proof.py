#!/usr/bin/env python3
"""Prove `gremio mcp` from real Codex, and measure what it adds to Codex's requests (Linux).

Against a scripted model, Codex runs an OpenCode tool, then finds and loads a skill. The skills
are in .opencode/skills, which Codex does not read. Bun must be on PATH. Run it with only loopback:

    unshare -n sh -c 'ip link set lo up; bench/mcp_proof.py --codex PATH --gremio PATH'
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from race.harnesses import HARNESSES, configure_codex
from race.network import require_only_loopback
from race.projects import SKILL_NAME, create_project, synthetic_skill, write
from race.prompts import Counter, Prompt, strings, token_counter
from race.tracks import RaceError, Track
from testkit.script import Call
from testkit.server import Request

NAMESPACE = "mcp__gremio"
TOOL = """\
import { tool } from "@opencode-ai/plugin";

export default tool({
  description: "Multiply two numbers",
  args: { a: tool.schema.number(), b: tool.schema.number() },
  execute: async ({ a, b }) => `${a * b}, says ${typeof Bun === "object" ? "Bun" : "Node"}`,
});
"""
SKILL = """\
---
name: refunds
description: How refunds are rounded. Use when changing a refund.
---

Round every refund half to even.
"""


@dataclass(frozen=True)
class Setup:
    codex: str
    gremio: str
    scratch: Path

    def track(self, *, served: bool) -> Track:
        """Codex in the one project, with `gremio mcp` set up as the docs say, or without it."""

        def configure(home: Path, base_url: str) -> dict[str, str]:
            environment = configure_codex(home, base_url)
            if served:
                with (home / ".codex" / "config.toml").open("a") as config:
                    config.write(
                        f"\n[mcp_servers.gremio]\ncommand = {json.dumps(self.gremio)}\n"
                        'args = ["mcp"]\ndefault_tools_approval_mode = "approve"\nrequired = true\n'
                    )
            return environment

        codex = HARNESSES["codex"]
        harness = replace(codex, configure=configure)
        return Track(harness, self.codex, self.project, self.scratch / "home", 120)

    @property
    def project(self) -> Path:
        return self.scratch / "project"

    def first_request(self, *, served: bool) -> Prompt:
        return Prompt.of(self.track(served=served).run().requests[0])


def results(request: Request) -> list[str]:
    outputs = [item for item in request.json()["input"] if item["type"] == "function_call_output"]
    return ["\n".join(strings(item["output"])) for item in outputs]


def measure(setup: Setup, skills: int, count: Counter) -> None:
    """Print the size of the first request as the project's skills grow to this many."""

    def row(label: str, prompt: Prompt) -> None:
        text = prompt.system + prompt.tools
        if SKILL_NAME.search(text) or "refunds" in text:
            raise RaceError(f"{label}: a skill is named in the request")
        print(f"| {label} | {count(prompt.system) + count(prompt.tools):,} |", flush=True)

    print("| Codex | Tokens in the first request |\n|---|--:|")
    row("alone", setup.first_request(served=False))
    write(setup.project / ".opencode/skills/refunds/SKILL.md", SKILL)
    row("with gremio, 1 skill", setup.first_request(served=True))
    for name, text in map(synthetic_skill, range(1, skills)):
        write(setup.project / ".opencode/skills" / name / "SKILL.md", text)
    row(f"with gremio, {skills:,} skills", setup.first_request(served=True))
    row(f"alone, the same {skills:,} on disk", setup.first_request(served=False))


def prove(setup: Setup, count: Counter) -> None:
    """Fail unless the model is shown each call's real result."""
    write(setup.project / ".opencode/tools/multiply.ts", TOOL)
    track = setup.track(served=True)
    trust = [setup.gremio, "trust", "--yes"]
    subprocess.run(
        trust, cwd=setup.project, env=track.environment(""), check=True, capture_output=True
    )
    steps = [
        (Call("multiply", {"a": 123, "b": 456}, NAMESPACE), "56088, says Bun"),
        (Call("skill_search", {"query": "rounding a refund"}, NAMESPACE), "refunds: How refunds"),
        (Call("skill", {"name": "refunds"}, NAMESPACE), "half to even"),
    ]
    run = track.run([call for call, _ in steps])
    print()
    for (call, expected), result in zip(steps, results(run.requests[-1]), strict=True):
        if expected not in result:
            raise RaceError(f"{call.tool} gave {result!r}")
        print(f"{call.tool} gave {expected!r}, in a result of {count(result)} tokens")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--codex", type=Path, required=True)
    parser.add_argument("--gremio", type=Path, required=True)
    parser.add_argument("--skills", type=int, default=10_000)
    parser.add_argument(
        "--scratch", type=Path, default=Path.home() / ".cache", help="Codex wants it outside /tmp"
    )
    arguments = parser.parse_args()
    require_only_loopback(parser)
    count, method = token_counter()
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="mcp-", dir=arguments.scratch) as scratch:
        codex = str(arguments.codex.resolve())
        gremio = str(arguments.gremio.resolve())
        setup = Setup(codex, gremio, Path(scratch).resolve())
        create_project(setup.project, skills=0, notes=0)
        try:
            measure(setup, arguments.skills, count)
            prove(setup, count)
        except RaceError as error:
            print(f"failed: {error}", file=sys.stderr)
            return 1
    print(f"Tokens are {method}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
