"""The manual's tools, suites, agents and hooks, each put where a reader would put it, and used."""

import json

import pytest

from pages import blocks, example
from shopkeeper import JAVA
from testkit.world import REPOSITORY

BUN = REPOSITORY / "tests/tools/node_modules/.bin/bun"


def named(entries, name):
    return next(entry for entry in entries if entry["name"] == name)


@pytest.mark.parametrize("block", blocks("json"), ids=str)
def test_a_json_block_is_json(block):
    assert json.loads(block.text)


def test_the_typescript_tool(world):
    assert BUN.exists(), "run `npm ci --prefix tests/tools`"
    world.variables["GREMIO_BUN"] = str(BUN.resolve())
    world.write({".opencode/tools/commits.ts": example("custom-tools.md", "ts", "rev-list")})
    result = world.json("""gremio tool call commits --args '{"author": "Ada"}'""")
    assert result["output"].strip() == "1"


@pytest.mark.parametrize(("blank", "count"), [(False, "2"), (True, "3")])
def test_the_python_tool(world, blank, count):
    world.write({".agents/tools/lines.py": example("custom-tools.md", "python", "description:")})
    world.write({"notes.txt": "one\n\ntwo\n"})
    arguments = json.dumps({"path": "notes.txt", "blank": blank})
    assert world.json(f"gremio tool call lines --args '{arguments}'")["output"].strip() == count


def test_the_script_that_declares_its_packages(world):
    script = example("script-dependencies.md", "python", "/// script")
    world.write({".opencode/skills/servicios/scripts/x.py": script})
    [found] = world.json("gremio doctor")["scripts"]
    assert found["environments"][0]["packages"] == ["six==1.16.0"]


@pytest.mark.parametrize(
    ("file", "holding", "cases"),
    [
        (".opencode/skills/controladores-rest/evals/triggers.json", "should_trigger", 2),
        (".opencode/skills/controladores-rest/evals/evals.json", '"checks"', 1),
        ("evals/revisor-dtos/reviews.json", '"faults"', 2),
    ],
)
def test_a_suite_passes(world, file, holding, cases):
    world.write({file: example("eval-suites.md", "json", holding)})
    report = world.json(f"gremio eval {file} --runs 1")
    [suite] = report["suites"]
    assert report["passed"]
    assert suite["variants"][0]["passed"] == cases


def test_the_contract(world):
    head = "---\ndescription: Usar para revisar un DTO.\nmode: subagent\n---\n\n"
    world.write(
        {".opencode/agents/juez.md": head + example("agents.md", "markdown", "## Entradas")}
    )
    contract = named(world.json("gremio list")["agents"], "juez")["contract"]
    inputs = [(field["name"], field["required"]) for field in contract["inputs"]]
    assert inputs == [("archivo", True), ("nivel", False)]
    assert "pass" in json.dumps(contract["output"]).lower()


def test_the_orchestrator_cannot_edit(world):
    rules = example("permissions.md", "yaml", "fixer")
    world.write(
        {".opencode/agents/jefe.md": f"---\ndescription: Reparte.\n{rules}---\n\nDelega.\n"}
    )
    assert world.json("gremio list --trust")["problems"] == []
    world.shell('gremio run --trust --agent jefe "crea el controlador de Cliente"').ok()
    assert not (world.project / JAVA / "cliente/ClienteController.java").exists()


def test_the_hook_runs_after_an_edit(world):
    world.write({".claude/settings.json": example("hooks.md", "json", "PostToolUse")})
    world.write_program("format.sh", "#!/bin/sh\ncat >formatted\n")
    world.shell('gremio run --trust "crea el controlador de Cliente"').ok()
    event = json.loads((world.project / "formatted").read_text())
    assert event["tool_input"]["file_path"].endswith("ClienteController.java")


def test_check_prints_what_the_manual_shows(world):
    command, *shown = example("check.md", "text", "$ gremio check").splitlines()
    skill = "---\nname: pedidos\ndescription: Cosas de pedidos.\n---\n\nUn pedido tiene líneas.\n"
    world.write({".agents/skills/pedidos/SKILL.md": skill})
    assert "\n".join(shown) in world.shell(command.removeprefix("$ ")).ok().out
