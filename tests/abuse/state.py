"""What these tests put in a world, and how they read what gremio has left there."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

LOCK = ".agents/gremio-lock.json"


def skill(name, body="Text."):
    return f"---\nname: {name}\ndescription: Use it for {name}.\n---\n{body}\n"


def differing(one, other):
    """The paths whose content differs between two results of `World.files`."""
    return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))


def listed_skills(world):
    listing = world.gremio("list", "--json").ok().json()
    return sorted(item["name"] for item in listing["skills"])


def locked_skills(world):
    return sorted(json.loads(world.path(LOCK).read_text()).get("skills", {}))


def stored_threads(world):
    """Each thread's events, once SQLite has found the store whole and no event is missing.

    It reads a copy, so that any recovery is still gremio's to do.
    """
    threads = {}
    with tempfile.TemporaryDirectory(dir=world.top) as copy:
        for file in world.path("~/.local/share/gremio/threads").glob("threads.db*"):
            shutil.copy(file, copy)
        with closing(sqlite3.connect(Path(copy, "threads.db"))) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            if not database.execute("PRAGMA table_info(events)").fetchall():
                return threads
            for thread, event in database.execute("SELECT thread, json FROM events ORDER BY seq"):
                threads.setdefault(thread, []).append(json.loads(event))
            ids = {thread for (thread,) in database.execute("SELECT id FROM threads")}
    assert ids == threads.keys()
    for events in threads.values():
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    return threads


def assert_stored(world, events):
    threads = stored_threads(world)
    assert [event for event in events if event not in threads.get(event["thread"], [])] == []
