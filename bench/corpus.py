#!/usr/bin/env python3
"""Check that every definition in a corpus loads with the right description or has a stated reason.

The corpus is a folder with an `index.jsonl`, whose lines give each file's `path`, its `kind`
(skill, agent or command) and its `description` as a strict YAML parser reads it.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from testkit.server import Json
from testkit.world import World


def place(entry: Json) -> Path:
    """Where the file goes in a project: in its own harness's folder, when its path tells."""
    source = Path(entry["path"])
    kind = entry["kind"]
    folder = ".opencode" if ".opencode" in source.parts else ".claude"
    if source.name.endswith((".agent.md", ".prompt.md")):
        return Path(".github", "agents" if kind == "agent" else "prompts", source.name)
    inside = Path(source.parent.name, source.name) if kind == "skill" else Path(source.name)
    return Path(folder, f"{kind}s") / inside


def check(binary: Path, corpus: Path, entry: Json) -> tuple[str, str]:
    """List one file alone, so that no other can shadow it. Return the result and a detail."""
    with World.temporary(binary) as world:
        world.write({str(place(entry)): (corpus / entry["path"]).read_bytes()})
        listing = world.gremio("list", "--json").ok().json()
    loaded = [item for item in listing[f"{entry['kind']}s"] if item["scope"] == "project"]
    if not loaded:
        reasons = "; ".join(problem["message"] for problem in listing["problems"])
        return ("refused with a reason" if reasons else "WRONG: lost in silence"), reasons
    description = loaded[0]["description"]
    expected = str(entry.get("description") or "").strip()
    if not expected:
        repaired = entry["yaml"].startswith("error")
        return ("loaded from invalid YAML" if repaired else "loaded with no description"), ""
    if description == expected:
        return "loaded with the same description", ""
    if description.startswith(expected) and description[len(expected) :].lstrip().startswith("#"):
        return "loaded with the text after a # kept", description
    return "WRONG: another description", f"{description!r} for {expected!r}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--bin", type=Path, default=Path("target/release/gremio"))
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    for line in (arguments.corpus / "index.jsonl").read_text(encoding="utf-8").splitlines():
        entry = json.loads(line)
        result, detail = check(arguments.bin.resolve(), arguments.corpus, entry)
        counts[result] += 1
        if detail:
            print(f"{entry['path']}: {result}: {detail[:300]}", file=sys.stderr)
    for result, count in counts.most_common():
        print(f"{count:6} {result}")
    return int(any(result.startswith("WRONG") for result in counts))


if __name__ == "__main__":
    sys.exit(main())
