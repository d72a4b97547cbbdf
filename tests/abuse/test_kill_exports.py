"""kill -9 during `export`."""

import shutil

import pytest

from killing import KILLED, restored, rounds, stepped
from state import differing, skill

EXPORT = ["export", "--to", "claude,cursor,gemini"]


def define(world, edition):
    """Writes one edition of the definitions. Each has a skill that the other lacks."""
    for kind in ["skills", "commands"]:
        shutil.rmtree(world.path(f".opencode/{kind}"), ignore_errors=True)
    for name in ["kept", f"only-{edition}"]:
        folder = f".opencode/skills/{name}"
        world.write(
            {
                f"{folder}/SKILL.md": skill(name, f"Edition {edition}."),
                f"{folder}/references/notes.md": f"Notes of edition {edition}.\n",
            }
        )
    app = f'{{"mcp": {{"docs": {{"type": "local", "command": ["true", "{edition}"]}}}}}}'
    world.write({".opencode/commands/ship.md": f"Ship edition {edition}.\n", "opencode.json": app})


@pytest.mark.parametrize("is_first", [True, False], ids=["first", "later"])
def test_a_killed_export_is_finished_or_taken_back_by_the_next(world, is_first):
    world.write({".gemini/settings.json": '{\n  "theme": "mine"\n}\n'})
    define(world, 1)
    with restored(world):
        world.gremio(*EXPORT).ok()
        first = world.files()
    if not is_first:
        world.gremio(*EXPORT).ok()
    define(world, 2)
    old = world.files()
    with restored(world):
        run, changes = stepped(world, EXPORT, [world.project])
        new = world.files()
        assert run.ok() and new != old

    def play(random):
        run, _ = stepped(world, EXPORT, [world.project], random.randint(1, changes))
        assert run.status in (0, KILLED), run.err
        found = world.files()
        # Meanwhile the manifest lists both editions.
        outputs = (old | new).keys() - {".agents/exported.json"}
        assert [
            path for path in outputs if found.get(path) not in (old.get(path), new.get(path))
        ] == []
        listing = world.gremio("list", "--json").ok().json()
        paths = [item["path"] for kind in ["skills", "commands"] for item in listing[kind]]
        assert len(paths) == 3 and all("/.opencode/" in path for path in paths), paths

        goes_back = random.random() < 0.3
        if goes_back:
            define(world, 1)
        world.gremio(*EXPORT).ok()
        assert differing(world.files(), first if goes_back else new) == []
        return found not in (old, new)

    midway = rounds(world, 24, play)
    assert sum(midway) >= 12
