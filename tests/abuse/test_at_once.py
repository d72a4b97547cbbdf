"""Eight gremios at once in one project, from a home that none has used."""

import re
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor

from state import listed_skills, locked_skills, skill, stored_threads
from testkit.model import ActingModel, text_of, texts_of
from testkit.script import Call, Say
from testkit.world import TIMEOUT

NAMES = [f"worker-{index}" for index in range(8)]


def at_once(work):
    with ThreadPoolExecutor(len(NAMES)) as pool:
        return [run.ok() for run in pool.map(work, NAMES)]


def test_eight_runs_each_keep_a_whole_thread(world):
    everyone = threading.Barrier(len(NAMES))

    def act(messages):
        name = re.search(r"worker-\d", "".join(map(text_of, messages)))[0]
        # No run gets its next step before all are waiting for theirs.
        everyone.wait(TIMEOUT)
        steps = [
            Call("write", {"path": f"{name}.txt", "content": "draft\n"}),
            Call("edit", {"path": f"{name}.txt", "old": "draft", "new": name}),
            Call("edit", {"path": "contested.txt", "old": name, "new": name.upper()}),
            Call("bash", {"command": f"cat {name}.txt >> log"}),
            Say(f"{name} is done"),
        ]
        return steps[len(texts_of(messages, "tool"))]

    def work(name):
        run = world.gremio("run", "--json", "--yes", name, model=model)
        if run.status:
            everyone.abort()
        return run

    world.write({"contested.txt": "\n".join(NAMES)})
    with ActingModel(act) as model:
        runs = at_once(work)
    threads = stored_threads(world)
    assert len(threads) == len(world.gremio("thread", "list", "--json").json()["threads"]) == 8
    for name, run in zip(NAMES, runs, strict=True):
        assert run.events == threads[run.events[0]["thread"]]
        assert run.events[-1]["answer"] == f"{name} is done"
        assert [
            event for event in run.events if event.get("is_error") or event["type"] == "notice"
        ] == []
    files = {path: content.decode() for path, content in world.files().items()}
    assert sorted(files.pop("log").split()) == NAMES
    assert files.pop("contested.txt") == "\n".join(NAMES).upper()
    assert files == {f"{name}.txt": f"{name}\n" for name in NAMES}


def test_eight_adds_updates_and_removes_all_reach_the_lock_file(world):
    def publish(body):
        world.write({f"../source/skills/{name}/SKILL.md": skill(name, body) for name in NAMES})

    publish("First.")
    at_once(lambda name: world.gremio("add", "../source", "--skill", name, "--yes"))
    assert locked_skills(world) == listed_skills(world) == NAMES
    world.gremio("add", "--frozen").ok()

    publish("Second.")
    at_once(lambda name: world.gremio("update", name, "--yes"))
    assert sum(b"Second." in content for content in world.files().values()) == 8
    world.gremio("add", "--frozen").ok()

    at_once(lambda name: world.gremio("remove", name, "--yes"))
    assert locked_skills(world) == listed_skills(world) == []
    assert list(world.files()) == [".agents/gremio-lock.json"]


def test_eight_marketplaces_all_reach_the_settings(world):
    world.write({"../source/skills/alpha/SKILL.md": skill("alpha")})
    at_once(lambda name: world.gremio("market", "add", name, "../source"))
    assert sorted(tomllib.loads(world.path("gremio.toml").read_text())["marketplaces"]) == NAMES


def test_eight_exports_leave_one_whole_manifest(world):
    world.write({".opencode/skills/alpha/SKILL.md": skill("alpha")})
    targets = dict(zip(NAMES, ["claude", "codex", "cursor", "gemini"] * 2, strict=True))
    at_once(lambda name: world.gremio("export", "--to", targets[name]))
    assert "Up to date" in world.gremio("export", "--to", ",".join(targets.values()), "--check").out
