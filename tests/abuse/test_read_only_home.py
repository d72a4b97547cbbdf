"""With a home that cannot be written, what only reads works, and the rest says what to do."""

import pytest

from state import listed_skills, locked_skills, skill
from testkit.script import Call
from testkit.world import MODEL


@pytest.fixture(params=["fresh", "used"])
def read_only(world, request):
    # There are enough skills for the catalog and the matcher to want their caches.
    world.write({f"~/.agents/skills/s{index}/SKILL.md": skill(f"s{index}") for index in range(300)})
    world.write({".agents/skills/migrations/SKILL.md": skill("migrations")})
    if request.param == "used":
        world.run("earlier task").ok()
        world.gremio("find", "migrations").ok()
    home = str(world.home)
    world.wrapper = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", home, home]
    probe = world.execute([*world.wrapper, "touch", f"{home}/probe"])
    assert "Read-only file system" in probe.err
    return world


def test_commands_that_only_read_work(read_only):
    assert len(listed_skills(read_only)) == 301
    assert "error" not in read_only.gremio("check").ok().err
    assert "migrations" in read_only.gremio("find", "migrations").ok().out
    assert read_only.gremio("context", "--model", MODEL, "--json").ok().json()["total"] > 0


def test_run_says_what_to_do_and_that_works(read_only):
    refused = read_only.run("go").exited(3)
    assert "XDG_DATA_HOME" in refused.err and str(read_only.home) in refused.err
    assert refused.requests == []
    read_only.variables["XDG_DATA_HOME"] = str(read_only.top / "data")
    script = [Call("write", {"path": "a", "content": "kept"}), Call("bash", {"command": "cat a"})]
    assert read_only.run("--yes", "go", script=script).ok().results[1] == "kept"


def test_add_works_in_the_project_and_names_the_cause_in_the_home(read_only):
    read_only.write({"../source/skills/alpha/SKILL.md": skill("alpha")})
    refused = read_only.gremio("add", "../source", "--yes", "--user").exited(3)
    assert "Read-only file system" in refused.err
    read_only.gremio("add", "../source", "--yes").ok()
    assert locked_skills(read_only) == ["alpha"]
