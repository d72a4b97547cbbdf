"""A full disk is named as the cause, costs nothing that was there, and work then goes on."""

import re

import pytest

from small_disk import PAGE, small_disk
from state import assert_stored, differing, listed_skills, locked_skills, skill, stored_threads
from testkit.script import Call

CAUSE = re.compile("No space left on device|disk is full")
BULK = "x" * (3 * PAGE)


@pytest.fixture
def small_home(world):
    with small_disk(world, world.home) as small:
        yield small


@pytest.fixture
def small_project(world):
    with small_disk(world, world.project) as small:
        yield small


def assert_names_the_cause(run, status):
    assert CAUSE.search(run.exited(status).said), run.said


# The room runs out as the store opens, as the turn starts, and at several steps of it.
@pytest.mark.parametrize("pages_left", [0, 3, 10, 25, 45, 70])
@pytest.mark.parametrize("is_new", [True, False], ids=["new-store", "old-store"])
def test_a_turn_with_a_full_data_folder(small_home, is_new, pages_left):
    world = small_home
    earlier = [] if is_new else world.run("--json", "earlier task").ok().events
    world.fill(pages_left)
    script = [Call("write", {"path": f"{index}.txt", "content": BULK}) for index in range(30)]
    run = world.run(*([] if is_new else ["--continue"]), "--json", "--yes", "go", script=script)
    assert_names_the_cause(run, 3)
    # The events that report the store's failure cannot themselves be stored.
    steps = [event for event in run.events if event["type"] not in ("notice", "turn_ended")]
    assert all(event["status"] == "failed" for event in run.events if event["type"] == "turn_ended")
    assert_stored(world, earlier + steps)
    started = sum(event["type"] == "tool_started" for event in run.events)
    assert world.files() == {f"{index}.txt": BULK.encode() for index in range(started)}

    world.free()
    again = world.run(*(["--continue"] if stored_threads(world) else []), "--json", "go on").ok()
    assert_stored(world, earlier + steps + again.events)
    assert len(again.results) >= started
    assert is_new or "earlier task" in again.sent


def test_add_needs_no_room_in_the_home(small_home):
    small_home.write({"../source/skills/alpha/SKILL.md": skill("alpha")})
    small_home.fill()
    small_home.gremio("add", "../source", "--yes").ok()
    assert listed_skills(small_home) == locked_skills(small_home) == ["alpha"]


@pytest.mark.parametrize("pages_left", [0, 2])
def test_write_and_edit_in_a_full_project(small_project, pages_left):
    world = small_project
    world.write({"a.txt": "old\n", "b.txt": "old\n"})
    old = world.files()
    script = [
        Call("write", {"path": "a.txt", "content": BULK}),
        Call("edit", {"path": "b.txt", "old": "old", "new": BULK}),
        Call("write", {"path": "c.txt", "content": BULK}),
    ]
    world.fill(pages_left)
    # A failed call is the model's to deal with, so the turn itself ends well.
    results = world.run("--yes", "@!a.txt", script=script).ok().results
    assert [bool(CAUSE.search(result)) for result in results] == [True] * 3, results
    assert differing(world.files(), old) == []
    world.free()
    world.run("--continue", "--yes", "again", script=script).ok()
    assert {path: text.strip() for path, text in world.files().items()} == dict.fromkeys(
        ["a.txt", "b.txt", "c.txt"], BULK.encode()
    )


def publish(world, edition):
    for name in ["alpha", "beta"]:
        world.write({f"../source/skills/{name}/SKILL.md": skill(name, f"{edition} {BULK}")})


@pytest.mark.parametrize(
    "command",
    [["add", "../source", "--yes"], ["update", "--yes"], ["remove", "alpha", "--yes"]],
    ids=lambda command: command[0],
)
def test_an_install_in_a_full_project_with_each_amount_of_room(small_project, command):
    world = small_project
    publish(world, 1)
    world.gremio("add", "../source", "--skill", "alpha", "--yes").ok()
    publish(world, 2)
    old = world.files()
    for pages_left in range(30):
        world.fill(pages_left)
        run = world.gremio(*command)
        if run.status == 0:
            break
        assert_names_the_cause(run, 3)
        assert differing(world.files(), old) == []
    assert run.ok() and pages_left > 0 and world.files() != old
    assert listed_skills(world) == locked_skills(world)
    world.gremio("add", "--frozen").ok()


@pytest.mark.parametrize("pages_left", [0, 2])
def test_an_export_in_a_full_project(small_project, pages_left):
    world = small_project
    export = ["export", "--to", "claude"]
    world.write({".agents/skills/alpha/SKILL.md": skill("alpha")})
    world.gremio(*export).ok()
    world.write({".agents/skills/alpha/SKILL.md": skill("alpha", BULK)})
    old = world.files()
    world.fill(pages_left)
    # With no room at all it is the manifest that fails.
    assert_names_the_cause(world.gremio(*export), 1 if pages_left else 2)
    assert set(differing(world.files(), old)) <= {".agents/exported.json"}
    world.free()
    world.gremio(*export).ok()
    world.gremio(*export, "--check").ok()
    assert BULK in world.path(".claude/skills/alpha/SKILL.md").read_text()


def test_an_undo_in_a_full_project(small_project):
    world = small_project
    world.write({"a.txt": BULK})
    world.run("--yes", "go", script=[Call("bash", {"command": "printf new > a.txt"})]).ok()
    world.fill()
    assert_names_the_cause(world.gremio("thread", "undo"), 3)
    assert world.files() == {"a.txt": b"new"}
    world.free()
    world.gremio("thread", "undo").ok()
    assert world.files() == {"a.txt": BULK.encode()}
