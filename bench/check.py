#!/usr/bin/env python3
"""Measure `gremio check` on a corpus: findings and time beside agnix, and `--strict` beside the
agentskills.io reference validator.

Run it with a Python that has `skills-ref` and `agnix` installed. Both programs get an empty
environment, a scratch home and no network. `--sample CODE` prints seeded findings to label.
"""

from __future__ import annotations

import argparse
import importlib
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from testkit.server import Json

# What each program's report calls the number of files, the findings, and a finding's code.
REPORT_KEYS = {
    "gremio": ("checked", "problems", "code"),
    "agnix": ("files_checked", "diagnostics", "rule"),
}
GOOD = "name: NAME\ndescription: Sorts the post. Use when it arrives.\n"
MORE_KEYS = [
    "",
    "license: MIT\n",
    "license:\n",
    "version: 1\n",
    "Name: x\n",
    "name: NAME\n",
    "allowed-tools: Read Grep\n",
    "allowed_tools: Read\n",
    "allowed-tools: [Read]\n",
    "allowed-tools:\n- Read\n",
    "metadata: {}\n",
    "metadata: text\n",
    "metadata:\n  a: 1\n  b:\n    c: d\n",
    "metadata:\n  a: 1\n  a: 2\n",
    "metadata:\n  a: b\nlicense:\n    c: d\n",
    "metadata:\n\ta: b\n",
    "license: &a MIT\n",
    "license: !!str MIT\n",
    "license: a: b\n",
    "license: a --- b\n",
    'license: "a --- b"\n',
    "license: a --- b\nversion: 1\n",
    "license:\tMIT\n",
    "license: a\tb\n",
    'license: "a\tb"\n',
    "license: a\x07b\n",
    "license: @a\n",
    "# a comment\n",
    "compatibility: 3\n",
    "compatibility:\n",
    "compatibility:\n- a\n",
    "compatibility:\n  a: b\n",
    f"compatibility: {'é' * 500}\n",
    f"compatibility: {'é' * 501}\n",
]
DESCRIPTIONS = [
    *["", '""', '" "', "null", "~", "true", "12", "\n- a", "\n  a: b", "a #b", "#a", "'a''b'"],
    *["é" * 1024, "é" * 1025, "|\n  " + "a" * 1023, "|\n  " + "a" * 1024, ">-\n  " + "a" * 1024],
    *["a\n  b", '"a\n  b"', "a #" + "b" * 1100],
]
NAMES = [
    *["a" * 64, "a" * 65, "Upper", "a_b", "a b", "a.b", "-a", "a-", "a--b", "007", "1e3", "null"],
    *["true", "año", "Año", "技能", "навык", "ﬁx", "x²", "हिंदी", "an\u0303o"],
]
LAYOUTS = [
    "\ufeff---\nKEYS---\nBody\n",
    "\n---\nKEYS---\nBody\n",
    "# Title\n---\nKEYS---\nBody\n",
    "---\nKEYS",
    "---\nKEYS---",
    "--- \nKEYS--- \nBody\n",
    "---\nKEYS...\nBody\n",
    "---\n---\nBody\n",
    "---\n- a\n---\nBody\n",
    "Body\n",
    "",
    "---\ndescription: Only this.\n---\nBody\n",
    "---\nname: other\ndescription: Another name.\n---\nBody\n",
    "---\nname: NAME\n---\nBody\n",
    '---\nname: " NAME "\ndescription: Padded.\n---\nBody\n',
]


def write_edge_cases(folder: Path) -> None:
    """Skills at the edges of the specification, each with both kinds of line end."""
    blocks = [GOOD + keys for keys in MORE_KEYS]
    blocks += [f"name: NAME\ndescription: {text}\n" for text in DESCRIPTIONS]
    texts = [f"---\n{block}---\nBody\n" for block in blocks]
    texts += [layout.replace("KEYS", GOOD) for layout in LAYOUTS]
    plain = f"---\n{GOOD}---\nBody\n"
    cases = [(f"case-{index}", "SKILL.md", text) for index, text in enumerate(texts)]
    cases += [(name, "SKILL.md", plain) for name in NAMES]
    cases += [("lower", "skill.md", plain), ("mixed", "Skill.md", plain)]
    for style, end in [("lf", "\n"), ("crlf", "\r\n")]:
        for name, file, text in cases:
            (folder / style / name).mkdir(parents=True)
            content = text.replace("NAME", name).replace("\n", end)
            (folder / style / name / file).write_bytes(content.encode())


def run(command: list[str], scratch: Path) -> tuple[float, Json]:
    """The seconds that a program took, and the JSON that it printed."""
    environment = {"HOME": str(scratch / "home"), "DO_NOT_TRACK": "1", "AGNIX_TELEMETRY": "0"}
    offline = [shutil.which("unshare") or "unshare", "--map-root-user", "--net", *command]
    start = time.perf_counter()
    done = subprocess.run(offline, cwd=scratch, env=environment, capture_output=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode > 1 or not done.stdout:
        sys.exit(f"{command[0]} failed: {done.stderr.decode()}")
    return seconds, json.loads(done.stdout)


def disagreements(gremio: str, folder: Path, scratch: Path) -> int:
    """Compare, for each skill, whether each of the two finds an error."""
    validate = importlib.import_module("skills_ref").validate
    _, report = run([gremio, "check", "--strict", "--json", str(folder)], scratch)
    problems = report["problems"]
    refused = {
        Path(problem["path"]).parent for problem in problems if problem["severity"] == "error"
    }
    skills = sorted(file.parent for file in folder.rglob("*.md") if file.name.lower() == "skill.md")
    invalid = 0
    differing = 0
    for skill in skills:
        try:
            errors = validate(skill)
        except Exception as error:  # noqa: BLE001 - it crashes on some input, which rejects it
            errors = [repr(error)]
        invalid += bool(errors)
        if bool(errors) != (skill in refused):
            differing += 1
            print(f"  {skill.relative_to(folder)}: the reference says {errors or 'valid'}"[:200])
    print(f"{folder.name}: agrees on {len(skills) - differing} of {len(skills)}; {invalid} invalid")
    return differing


def race(gremio: str, agnix: str, corpus: Path, scratch: Path, rounds: int) -> None:
    """Alternate the two, after one round that warms the file cache."""
    commands = {
        "gremio": [gremio, "check", "--json", str(corpus)],
        "agnix": [agnix, "--format", "json", str(corpus)],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    reports: dict[str, Json] = {}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            seconds, reports[name] = run(command, scratch)
            times[name].append(seconds)
    for name, (count_key, findings_key, code_key) in REPORT_KEYS.items():
        report = reports[name]
        warm = times[name][1:]
        codes = Counter(finding[code_key] for finding in report[findings_key])
        print(
            f"{name}: {codes.total()} findings in {report[count_key]} files; median "
            f"{statistics.median(warm):.2f} s ({min(warm):.2f} to {max(warm):.2f})"
        )
        print("  " + ", ".join(f"{code} {count}" for code, count in codes.most_common(25)))


def sample(gremio: str, corpus: Path, scratch: Path, code: str, seed: int) -> None:
    _, report = run([gremio, "check", "--json", str(corpus)], scratch)
    problems = report["problems"]
    found = [problem for problem in problems if problem["code"] == code]
    for problem in random.Random(seed).sample(found, min(30, len(found))):
        print(f"{problem['path']}:{problem['line']}: {problem['message']}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--bin", type=Path, default=Path("target/release/gremio"))
    parser.add_argument("--agnix", type=Path, default=Path(sys.executable).with_name("agnix"))
    parser.add_argument("--rounds", type=int, default=5, help="0 leaves the timing out")
    parser.add_argument("--sample", metavar="CODE")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    gremio = str(arguments.bin.resolve())
    corpus = arguments.corpus.resolve()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        (scratch / "home").mkdir()
        if arguments.sample:
            sample(gremio, corpus, scratch, arguments.sample, arguments.seed)
            return 0
        if arguments.rounds:
            race(gremio, str(arguments.agnix.resolve()), corpus, scratch, arguments.rounds)
        write_edge_cases(scratch / "edge cases")
        differing = [
            disagreements(gremio, skills, scratch) for skills in [corpus, scratch / "edge cases"]
        ]
    return int(any(differing))


if __name__ == "__main__":
    sys.exit(main())
