"""The limits of docs/eval-suites.md."""

import json

from limits import MIB, Limit, each_side_of, many, zeros
from state import skill
from testkit.model import MockModel

FOLDER = ".agents/skills/migrations"


def triggers(world, count, size=0):
    cases = [{"id": index, "query": "migrations", "should_trigger": True} for index in range(count)]
    suite = json.dumps(cases).ljust(size)
    world.write({f"{FOLDER}/SKILL.md": skill("migrations"), f"{FOLDER}/evals/triggers.json": suite})
    run = world.gremio("eval", "--offline", "--case", "0")
    return f"status {run.status}\n{run.said}"


def suite_size(world, size):
    return triggers(world, 1, size)


def suite_cases(world, count):
    return triggers(world, count)


def task(world, **case):
    world.write({"evals/evals.json": json.dumps({"evals": [{"prompt": "go", **case}]})})
    with MockModel() as model:
        run = world.gremio("eval", "--runs", "1", "--trust", model=model)
    return f"status {run.status}\n{run.said}"


def input_files(world, count):
    many(world, "evals/input", count)
    return task(world, files=["input"], checks=[{"command": "true"}])


def input_size(world, size):
    zeros(world, "evals/input", size)
    return task(world, files=["input"], checks=[{"command": "true"}])


def checked_file(world, size):
    world.write({"a.txt": "found".ljust(size, "\n")})
    return task(world, checks=[{"file": "a.txt", "contains": "found"}])


LIMITS = [
    Limit(suite_size, 8 * MIB, "status 0", "the limit is 8.0 MiB"),
    Limit(suite_cases, 10_000, "status 0", "the limit is 10000"),
    Limit(input_files, 5000, "status 0", "256.0 MiB or 5000 files"),
    Limit(input_size, 256 * MIB, "status 0", "256.0 MiB or 5000 files"),
    Limit(checked_file, 8 * MIB, "status 0", "too large"),
]


@each_side_of(LIMITS)
def test_limit(world, limit, is_over):
    limit.check(world, is_over)
