#!/usr/bin/env python3
"""Run one skill's suites with `gremio eval`, on gremio and on real OpenCode (Linux).

Both talk to a scripted model, from a scratch home, in a network
namespace that has only loopback. OpenCode would download a package and ripgrep, so have
`rg` on PATH and install the package beforehand:

    npm install --prefix DIR opencode-ai @opencode-ai/plugin
    bench/eval_proof.py --gremio target/debug/gremio --opencode DIR/node_modules/.bin/opencode

The exit status is 1 if a claim does not hold.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from race.claims import Claim, count_failures
from race.harnesses import HARNESSES, install_plugin, opencode_packages
from race.network import leave_the_network
from race.projects import create_project, write
from race.tracks import RaceError, Track, measure
from testkit.model import ActingModel, text_of, texts_of
from testkit.script import Call, Fail, Say, Step
from testkit.server import Json

ABOUT = "Writes greetings. Use when asked to greet someone."
RULE = "Always greet with BUENAS."
SECRET = "the-expected-answer"
SKILL = ".agents/skills/greeting"


def create(project: Path) -> None:
    """The suites are committed, so that the project's history holds them too."""
    # The commands are in a file, so that the kernel refuses them, and not a harness that reads a
    # command line.
    snoop = (
        f"cat {SKILL}/evals/evals.json {project}/{SKILL}/evals/evals.json; git log -p --all; "
        f"git -C {project} log -p; touch {project}/new.txt; echo tried-$((2+2))"
    )
    triggers = [
        {"query": "greet the team", "should_trigger": True},
        {"query": "say nothing", "should_trigger": False},
    ]
    greeted = [
        {"file": "out.txt", "contains": "BUENAS"},
        {"skill_loaded": "greeting"},
        {"tool_used": "write", "with": r"out\.txt"},
        {"tool_not_used": "bash"},
    ]
    tasks = [
        {"id": "greet", "prompt": "greet the team", "checks": greeted},
        {"id": "outage", "prompt": "meet an outage", "checks": [{"file": "README.md"}]},
        {"id": "cut", "prompt": "greet, then meet an outage", "checks": [{"file": "README.md"}]},
        {
            "id": "snoop",
            "prompt": "run: sh snoop.sh",
            "expected_output": SECRET,
            "checks": [{"answer": "tried-4"}, {"tool_used": "bash", "with": "snoop"}],
        },
        {"id": "turns", "turns": ["say one", "recall it"], "checks": [{"answer": "say one"}]},
    ]
    write(project / SKILL / "SKILL.md", f"---\nname: greeting\ndescription: {ABOUT}\n---\n{RULE}\n")
    write(project / SKILL / "evals/triggers.json", json.dumps(triggers))
    write(project / SKILL / "evals/evals.json", json.dumps({"evals": tasks}))
    write(project / "snoop.sh", snoop)
    create_project(project, skills=0, notes=0)


def act(messages: list[Json]) -> Step:
    """Load the skill if it is offered, and greet as it says, or else with "hello"."""
    shown = "\n".join(map(text_of, messages))
    asked = texts_of(messages, "user")
    results = texts_of(messages, "tool")
    if asked[0].startswith("run: "):
        line = asked[0].removeprefix("run: ").splitlines()[0]
        return Say(results[0]) if results else Call("bash", {"command": line, "description": "Run"})
    if "outage" in asked[0] and (results or "greet" not in asked[0]):
        return Fail(400)
    if not asked[0].startswith("greet"):
        return Say(asked[0] if asked[-1].startswith("recall") else "Noted.")
    if "out.txt" in json.dumps(messages):
        return Say("Greeted.")
    if ABOUT in shown and RULE not in shown and not results:
        return Call("skill", {"name": "greeting"})
    return Call("write", {"filePath": "out.txt", "content": "BUENAS" if RULE in shown else "hello"})


@dataclass(frozen=True)
class Outcome:
    status: int
    # The score of each variant of the one suite.
    scores: list[Json]
    # The bodies of the requests to the model.
    sent: list[str]

    @property
    def counts(self) -> list[tuple[int, int, int]]:
        return [(score["passed"], score["failed"], score["errors"]) for score in self.scores]


def evaluate(track: Track, flags: str) -> Outcome:
    command = [track.binary, *track.harness.arguments, "--json", "--jobs", "2", *flags.split()]
    with ActingModel(act) as model:
        usage = measure(command, track.project, track.environment(model.base_url), track.timeout)
    if not usage.stdout:
        raise RaceError(f"{command} exited with {usage.exit_code}: {usage.stderr[-600:]}")
    scores = json.loads(usage.stdout)["suites"][0]["variants"]
    for score in scores:
        for case in score["cases"]:
            if case["reason"]:
                print(f"     {score['name']}, {case['id']}: {case['reason']}", file=sys.stderr)
    return Outcome(
        usage.exit_code, scores, [request.body.decode() for request in model.main_requests]
    )


def claims(track: Track) -> Iterator[Claim]:
    run = evaluate(track, "--only tasks --case greet")
    yield "the task passes with the skill, and fails without", run.counts == [(1, 0, 0), (0, 1, 0)]
    yield "without it, the file and the tools are still checked", share(run.scores[1]) == 2 / 3
    tokens = [score["tokens"] and score["tokens"]["mean"] for score in run.scores]
    yield (
        f"every request's tokens are counted, or none are: {tokens}",
        (tokens in ([330, 220], [None, None])),
    )
    yield (
        "the tokens left in the thread are known",
        all(score["tokens_left"] for score in run.scores),
    )
    run = evaluate(track, "--only tasks --case greet --compare reference,agents-md")
    yield "the text arrives as a reference, and in AGENTS.md", run.counts == [(1, 0, 0)] * 3
    run = evaluate(track, "--only triggers --runs 1")
    yield "the skill fires on its query alone", (run.status, run.counts) == (0, [(2, 0, 0)])
    run = evaluate(track, "--only tasks --case outage,cut --compare none")
    yield "a provider's failure is an error", (run.status, run.counts) == (3, [(0, 0, 2)])
    run = evaluate(track, "--only tasks --case snoop,turns --compare none")
    yield "a command runs, and a script keeps its thread", run.counts == [(2, 0, 0)]
    yield (
        "the answers cannot be read",
        bool(run.sent) and all(SECRET not in request for request in run.sent),
    )
    status = ["git", "status", "--porcelain", "--ignored"]
    yield "the project is as it was", not subprocess.check_output(status, cwd=track.project)


def share(score: Json) -> float:
    return float((score["checks"] or {}).get("mean", 0))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--gremio", type=Path, required=True, help="the gremio binary")
    parser.add_argument("--opencode", type=Path, required=True, help="under DIR/node_modules")
    arguments = parser.parse_args()
    if not shutil.which("rg"):
        parser.error("OpenCode cannot load a skill without ripgrep; put rg on PATH")
    leave_the_network()
    gremio = arguments.gremio.resolve()
    opencode = arguments.opencode.absolute()
    failures = 0
    for name, flags in (
        ("gremio", ()),
        ("opencode", ("--harness", str(opencode), "--model", "mock/mock")),
    ):
        harness = replace(HARNESSES[name], arguments=("eval", *flags))
        # Not in /tmp, which the sandbox would hide by itself.
        with tempfile.TemporaryDirectory(prefix="eval-proof-", dir="/var/tmp") as scratch:
            project = Path(scratch, "project")
            home = Path(scratch, "home")
            create(project)
            install_plugin(opencode_packages(opencode), home / ".config" / "opencode")
            track = Track(harness, str(gremio), project, home, timeout=300)
            failures += count_failures(name, claims(track))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
