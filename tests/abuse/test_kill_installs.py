"""kill -9 during `add`, `update`, `remove` and `market add`."""

import pytest

from killing import KILLED, restored, rounds, stepped
from state import differing, listed_skills, locked_skills, skill
from testkit.world import MODEL

NAMES = ["alpha", "beta", "gamma"]
COMMANDS = {
    "add": ["add", "../source", "--yes"],
    "update": ["update", "--yes"],
    "remove": ["remove", "beta", "gamma", "--yes"],
}
# Whichever gremio starts next must undo an interrupted install.
NEXT = [
    ["list"],
    ["check"],
    ["context", "--model", MODEL],
    ["export", "--to", "claude", "--dry-run"],
    ["market", "installed"],
]


def publish(world, edition):
    for name in NAMES:
        folder = f"../source/skills/{name}"
        world.write(
            {
                f"{folder}/SKILL.md": skill(name, f"Edition {edition}."),
                f"{folder}/references/notes.md": f"Notes of edition {edition}.\n",
            }
        )


@pytest.mark.parametrize("verb", COMMANDS)
def test_a_killed_install_comes_to_the_old_state_or_the_new(world, verb):
    publish(world, 1)
    world.gremio(*COMMANDS["add"], *(["--skill", "alpha"] if verb == "add" else [])).ok()
    publish(world, 2)
    command = COMMANDS[verb]
    old = world.files()
    folders = [world.project]
    with restored(world):
        run, changes = stepped(world, command, folders)
        new = world.files()
        assert run.ok() and new != old

    def play(random):
        run, _ = stepped(world, command, folders, random.randint(1, changes))
        assert run.status in (0, KILLED), run.err
        found = world.files()
        torn = [path for path in old | new if found.get(path) not in (old.get(path), new.get(path))]
        assert torn == []
        if random.random() < 0.3:
            stepped(world, ["list"], folders, random.randint(1, 6))

        starter = random.choice(NEXT)
        world.gremio(*starter).ok()
        state = world.files()
        is_undone = run.status != 0 and state == old
        if not is_undone:
            left = differing(state, new)
            assert left == [], f"`{starter[0]}` left neither the old state nor the new"
        assert listed_skills(world) == locked_skills(world)
        world.gremio("add", "--frozen").ok()
        if state == old:
            world.gremio(*command).ok()
            assert differing(world.files(), new) == []
        return found not in (old, new)

    midway = rounds(world, 24, play)
    assert sum(midway) >= 12


def test_killed_settings_are_old_or_new(world):
    publish(world, 1)
    world.write({"gremio.toml": "# Mine.\nmax_steps = 9\n"})
    command = ["market", "add", "house", "../source"]
    old = world.files()
    with restored(world):
        run, changes = stepped(world, command, [world.project])
        new = world.files()
        assert run.ok() and new != old

    def play(random):
        run, _ = stepped(world, command, [world.project], random.randint(1, changes))
        assert world.files()["gremio.toml"] in (old["gremio.toml"], new["gremio.toml"])
        world.gremio(*command).ok()
        assert differing(world.files(), new) == []
        return run.status == KILLED

    assert sum(rounds(world, 6, play)) >= 3
