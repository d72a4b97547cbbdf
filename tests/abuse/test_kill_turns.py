"""kill -9 during a turn, and during its undo."""

from killing import KILLED, restored, rounds, stepped
from state import assert_stored, differing, skill, stored_threads
from testkit.model import MockModel
from testkit.script import Call

NOTES = ".agents/skills/notes/SKILL.md"
BULK = "A line that fills the file.\n" * 2000
OLD = {"replaced.txt": "old\n" + BULK, "src/edited.txt": BULK + "old\n", NOTES: skill("notes")}
NEW = {
    "replaced.txt": "new\n" + BULK,
    "src/edited.txt": BULK + "new\n",
    NOTES: skill("notes", "Rewritten."),
    "made/here.txt": "made\n",
}
SCRIPT = [
    Call("write", {"path": "replaced.txt", "content": NEW["replaced.txt"]}),
    Call("bash", {"command": "echo ran >> log"}),
    Call("edit", {"path": "src/edited.txt", "old": "old", "new": "new"}),
    Call("write", {"path": "made/here.txt", "content": NEW["made/here.txt"]}),
    Call("write", {"path": NOTES, "content": NEW[NOTES]}),
]
# `write` replaces only the files that the model has seen.
SHOWN = f"@!replaced.txt @!{NOTES}"
TARGETS = [call.arguments.get("path", "log") for call in SCRIPT]


def turn(world, folders, kill_at=None):
    with MockModel(SCRIPT) as model:
        arguments = ["run", "--json", "--yes", f"first task {SHOWN}"]
        return stepped(world, arguments, folders, kill_at, model)


def texts(world):
    return {path: content.decode() for path, content in world.files().items()}


def test_a_killed_turn_loses_nothing_and_leaves_no_half_file(world):
    world.write(OLD)
    # The store changes far more often than the project, so half the rounds count only the latter.
    views = []
    for folders in [[world.project], [world.project, world.home]]:
        with restored(world):
            run, changes = turn(world, folders)
            assert run.ok() and differing(texts(world), NEW | {"log": "ran\n"}) == []
            views.append((folders, changes))

    def play(random):
        folders, changes = random.choice(views)
        run, _ = turn(world, folders, random.randint(1, changes))
        assert run.status in (0, KILLED), run.err
        assert_stored(world, run.events)
        events = [event for thread in stored_threads(world).values() for event in thread]
        finished = [event for event in events if event["type"] == "tool_finished"]
        started = [event for event in events if event["type"] == "tool_started"]
        found = texts(world)
        for step, path in enumerate(TARGETS):
            old = OLD.get(path)
            new = NEW.get(path, "ran\n")
            if step < len(finished):
                assert found.get(path) == new, f"{path} lost an acknowledged change"
            elif step >= len(started):
                assert found.get(path) == old, f"{path} changed before its call was stored"
            elif path != "log":
                assert found.get(path) in (old, new), f"{path} is half-written"

        again = world.run(*(["--continue"] if events else []), "--json", "second task").ok()
        assert_stored(world, events + again.events)
        assert len(stored_threads(world)) == 1
        assert len(again.results) >= len(started)
        assert not any("Interrupted" in result for result in again.results[: len(finished)])
        assert all(
            "Interrupted" in result for result in again.results[len(finished) : len(started)]
        )
        if any(event["type"] == "input" for event in events):
            assert "first task" in again.sent
        after = texts(world)
        assert sorted(after.keys() - TARGETS) == [], "stray files stay in the project"
        assert [path for path in NEW if after.get(path) != found.get(path)] == [], (
            "a call ran again"
        )
        assert after.get("log", "") in ("", "ran\n"), "the command ran again"
        return len(started) > len(finished)

    inside_a_call = rounds(world, 70, play)
    assert sum(inside_a_call) >= 15


def test_a_killed_undo_is_finished_by_the_next(world):
    world.write(OLD)
    world.run("--yes", f"task {SHOWN}", script=SCRIPT).ok()
    undo = ["thread", "undo"]
    with restored(world):
        run, changes = stepped(world, undo, [world.project])
        assert run.ok() and differing(texts(world), OLD) == []

    def play(random):
        run, _ = stepped(world, undo, [world.project], random.randint(1, changes))
        found = texts(world)
        assert [path for path in NEW if found.get(path) not in (OLD.get(path), NEW[path])] == []
        if run.status == KILLED:
            world.gremio(*undo).ok()
        assert differing(texts(world), OLD) == []
        return run.status == KILLED

    assert sum(rounds(world, 10, play)) >= 5
