"""Every `gremio.toml` of the manual loads with no problem, and fits the published schema."""

import functools
import json
import subprocess
import tomllib

import pytest
from jsonschema.validators import validator_for

from pages import blocks
from testkit.world import BINARY

# Blocks that are another program's settings, by their first line.
FOREIGN = {"[mcp_servers.gremio]": "Codex's config.toml", "[dependencies]": "Cargo.toml"}
TOML = blocks("toml")
SETTINGS = [block for block in TOML if block.text.splitlines()[0] not in FOREIGN]

WRONG = {
    "an unknown key": 'modle = "ollama/qwen3"',
    "an unknown key in a table": '[skills]\ndisable = ["deploy"]',
    "a wrong type": 'max_steps = "many"',
    "a wrong choice": 'sandbox = "docker"',
    "a wrong decision": '[permission]\nbash = "maybe"',
    "a device of two kinds": '[devices.board]\nfile = "app.log"\ncommand = "true"',
    "a device of no kind": "[devices.board]\nbaud = 9600",
}


@functools.cache
def validator():
    printed = subprocess.run([BINARY, "schema"], env={}, capture_output=True, check=True)
    schema = json.loads(printed.stdout)
    return validator_for(schema)(schema)


def objections(text):
    return [error.message for error in validator().iter_errors(tomllib.loads(text))]


def test_the_schema_is_valid():
    schema = validator().schema
    assert validator().META_SCHEMA["$id"].rstrip("#") == schema["$schema"].rstrip("#")
    validator().check_schema(schema)


@pytest.mark.parametrize("block", SETTINGS, ids=str)
def test_an_example_fits_the_schema(block):
    assert objections(block.text) == []


@pytest.mark.parametrize("block", SETTINGS, ids=str)
def test_an_example_loads(world, block):
    """Neither command opens a device or starts an app."""
    world.write({"gremio.toml": block.text})
    assert world.json("gremio list --trust")["problems"] == []
    assert world.json("gremio check")["problems"] == []


@pytest.mark.parametrize("text", WRONG.values(), ids=WRONG)
def test_the_schema_refuses(text):
    assert objections(text)


@pytest.mark.parametrize("text", WRONG.values(), ids=WRONG)
def test_gremio_objects_to_what_the_schema_refuses(world, text):
    world.write({"gremio.toml": text})
    output = world.shell("gremio list --trust").out
    assert "gremio.toml:" in output
    assert " 0 problems" not in output


def test_the_other_blocks_are_toml_too():
    foreign = [block for block in TOML if block not in SETTINGS]
    assert {block.text.splitlines()[0] for block in foreign} == FOREIGN.keys()
    assert all(tomllib.loads(block.text) for block in foreign)
