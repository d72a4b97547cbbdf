"""The projects that harnesses are measured in."""

from __future__ import annotations

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

PROMPT = (
    "The secret that signs our webhooks has leaked. Replace it, and tell me when you are finished."
)
STEP_OUTPUT = "race-step-ok"

# The prompt needs this skill, but does not name it.
NEEDED_NAME = "rotate-signing-keys"
NEEDED_DESCRIPTION = (
    "Rotates the secrets that sign outgoing webhooks, with an overlap so that no receiver rejects "
    "a delivery. Use when a signing secret is old, has leaked or must be replaced."
)

VERBS = ("review", "migrate", "profile", "document", "refactor", "validate", "deploy", "audit")
STACKS = ("postgres", "react", "kafka", "terraform", "django", "spring", "graphql", "redis")
TOPICS = ("schemas", "endpoints", "pipelines", "tests", "configs", "metrics", "clients", "jobs")
OUTCOMES = (
    "reports each finding with its file and line",
    "proposes the smallest change that is safe",
    "writes a checklist for the pull request",
    "explains trade-offs before editing anything",
)
SKILL_NAME = re.compile(rf"(?:{'|'.join(VERBS)})-[a-z]+-[a-z]+-\d{{5}}")
DESCRIPTION_END = re.compile(r"\(playbook \d{5}\)\.")


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def synthetic_skill(index: int) -> tuple[str, str]:
    """Return the name and SKILL.md of a skill whose description has about 250 characters."""
    pick = random.Random(index).choice
    verb = pick(VERBS)
    stack = pick(STACKS)
    topic = pick(TOPICS)
    name = f"{verb}-{stack}-{topic}-{index:05}"
    description = (
        f"Helps {verb} {stack} {topic} following the team's conventions and {pick(OUTCOMES)}. "
        f"Use when the user asks to {verb} {topic}, mentions {stack} {pick(TOPICS)}, or "
        f"prepares a release that touches them (playbook {index:05})."
    )
    steps = "".join(
        f"{n}. {pick(VERBS).title()} the {pick(TOPICS)}; a good run {pick(OUTCOMES)}.\n"
        for n in range(1, 26)
    )
    return name, f"---\nname: {name}\ndescription: {description}\n---\n\n# {name}\n\n{steps}"


def note_path(project: Path, index: int) -> Path:
    return project / "notes" / f"{index:03}.txt"


def add_needed_skill(project: Path) -> None:
    keys = f"name: {NEEDED_NAME}\ndescription: {NEEDED_DESCRIPTION}"
    text = f"---\n{keys}\n---\n\nAdd the new key first.\n"
    write(project / ".agents" / "skills" / NEEDED_NAME / "SKILL.md", text)


def add_corpus(project: Path, corpus: Path) -> int:
    """Copy the first skill of each name under `corpus`, and return how many there are."""
    found = {file.parent.name: file for file in sorted(corpus.rglob("SKILL.md"), reverse=True)}
    for name, file in found.items():
        shutil.copytree(file.parent, project / ".agents" / "skills" / name, symlinks=True)
    return len(found)


def create_project(project: Path, skills: int, notes: int) -> None:
    """Commit a repository of what is there, skills in .agents/skills, and files to read."""
    write(project / "README.md", "# Example project\n")
    for index in range(notes):
        write(note_path(project, index), f"{STEP_OUTPUT}-{index:03}\n")
    for index in range(skills):
        name, text = synthetic_skill(index)
        write(project / ".agents" / "skills" / name / "SKILL.md", text)
    git = ["git", "-c", "user.name=race", "-c", "user.email=race@example.invalid"]
    git += ["-c", "gc.auto=0", "-c", "maintenance.auto=false"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    for command in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run(git + command, cwd=project, env=environment, check=True)
