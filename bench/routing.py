#!/usr/bin/env python3
"""Measure how well `gremio find` routes requests to skills, by words alone and with each model.

`--toole` is a folder of sets, each with `skills.jsonl` and `queries.jsonl`. `--corpus` is a folder
with an `index.jsonl` of skills; its requests are in `bench/routing/`. Models download into HF_HOME.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from testkit.server import Json
from testkit.world import World

SETS = ("spanish", "english", "long", "no-fit")
MODELS = ("none", "multilingual", "english", "auto")
TRANSLATION = re.compile(r"/docs/[a-z]{2}(-[A-Z]{2})?/")
# This many requests share a small catalog, for each ten skills in it.
GROUP = 8


@dataclass(frozen=True)
class Request:
    group: str
    half: str
    query: str
    expected: frozenset[str]


@dataclass(frozen=True)
class Trial:
    """Requests put to one catalog, which maps each skill's folder to its text."""

    title: str
    skills: dict[str, str]
    requests: list[Request]


Answer = tuple[Request, list[Json]]


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def toole_trials(folder: Path) -> Iterator[Trial]:
    for subset in sorted(path.parent for path in folder.glob("*/queries.jsonl")):
        skills = {}
        for skill in read_lines(subset / "skills.jsonl"):
            description = json.dumps(skill["description"], ensure_ascii=False)
            skills[skill["name"]] = f"---\ndescription: {description}\n---\n"
        requests = [
            Request(subset.name, "all", row["query"], frozenset(row["expected"]))
            for row in read_lines(subset / "queries.jsonl")
        ]
        yield Trial("ToolE", skills, requests)


def corpus_trials(folder: Path, sizes: list[int]) -> Iterator[Trial]:
    skills: dict[str, str] = {}
    for entry in read_lines(folder / "index.jsonl"):
        path = folder / entry["path"]
        if entry["kind"] == "skill" and not TRANSLATION.search(entry["path"]):
            skills.setdefault(path.parent.name, path.read_text(encoding="utf-8"))
    requests = [
        Request(name, ("tuned", "held out")[line % 2], row["query"], frozenset(row["expected"]))
        for name in SETS
        for line, row in enumerate(read_lines(Path(__file__).with_suffix("") / f"{name}.jsonl"))
    ]
    if unknown := {name for request in requests for name in request.expected} - skills.keys():
        raise SystemExit(f"the corpus lacks {', '.join(sorted(unknown))}; is it the right folder?")
    yield Trial(f"{len(skills)} skills", skills, requests)
    for size in sizes:
        yield from small_trials(skills, requests, size)


def small_trials(skills: dict[str, str], requests: list[Request], size: int) -> Iterator[Trial]:
    """Catalogs that hold one fitting skill for each request of a group, and others by chance."""
    chance = random.Random(size)
    shuffled = chance.sample(requests, len(requests))
    step = max(1, min(size, GROUP * size // 10))
    for start in range(0, len(shuffled), step):
        group = shuffled[start : start + step]
        names = {chance.choice(sorted(request.expected)) for request in group if request.expected}
        names.update(chance.sample(sorted(skills.keys() - names), size - len(names)))
        yield Trial(f"{size} skills", {name: skills[name] for name in sorted(names)}, group)


def ask(trial: Trial, model: str, arguments: argparse.Namespace, cache: Path) -> list[Answer]:
    with World.temporary(arguments.bin) as world:
        world.write(
            {f".agents/skills/{name}/SKILL.md": text for name, text in trial.skills.items()}
        )
        world.allow_downloads()
        world.variables |= {"XDG_CACHE_HOME": str(cache), "GREMIO_EMBEDDING_MODEL": model}

        def gremio(*words: str, text: str = "") -> str:
            run = world.gremio(*words, piped=text)
            if run.status or "by words alone" in run.err:
                raise SystemExit(run.err)
            return run.out

        if model != "none" and (cache, model) not in arguments.indexed:
            gremio("index")
            arguments.indexed.add((cache, model))
        depth = ["--explain", "--limit", "200"] if arguments.dump else []
        queries = "".join(" ".join(request.query.split()) + "\n" for request in trial.requests)
        lines = gremio("find", "--json", *depth, "-", text=queries).split("\n")[:-1]
    found = [json.loads(line)["results"] for line in lines]
    for results in found:
        for result in results:
            result["name"] = Path(result.pop("path")).parent.name
    return list(zip(trial.requests, found, strict=True))


def share(hits: list[float] | list[bool]) -> str:
    return f"{sum(hits) / len(hits):.3f}" if hits else "-"


def figures(answers: list[Answer]) -> list[str]:
    """A ToolE request needs all of its tools; one of the others needs any skill that fits."""
    recalls: list[float] = []
    for request, results in answers:
        found = len(request.expected & {result["name"] for result in results[:5]})
        if request.expected:
            recalls.append(found / len(request.expected) if request.half == "all" else found > 0)
    cells = [str(len(answers)), share(recalls)]
    for strengths in (("strong", "confident"), ("confident",)):
        firsts = [
            (
                request,
                next(
                    (result["name"] for result in results if result["strength"] in strengths), None
                ),
            )
            for request, results in answers
        ]
        cells.append(share([name is not None for _, name in firsts]))
        cells.append(
            share(
                [name in request.expected for request, name in firsts if name and request.expected]
            )
        )
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toole", type=Path)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[20], help="of small catalogs")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--cache", type=Path, help="keeps skills' vectors between runs")
    parser.add_argument("--dump", type=Path, help="a folder for every match's evidence")
    parser.add_argument("--bin", type=Path, default=Path("target/release/gremio"))
    arguments = parser.parse_args(namespace=argparse.Namespace(indexed=set()))
    trials = list(corpus_trials(arguments.corpus, arguments.sizes)) if arguments.corpus else []
    trials += toole_trials(arguments.toole) if arguments.toole else []
    if not trials:
        parser.error("give --toole, --corpus or both")
    print("| model | catalog | set | half | n | recall@5 | hinted | right | confident | right |")
    print("|---" * 10 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        cache = (arguments.cache or Path(scratch)).resolve()
        for model in arguments.models:
            for title in dict.fromkeys(trial.title for trial in trials):
                own = (trial for trial in trials if trial.title == title)
                answers = [
                    answer for trial in own for answer in ask(trial, model, arguments, cache)
                ]
                if arguments.dump:
                    dump(arguments.dump / f"{model} {title}.jsonl", answers)
                for key in sorted({(request.group, request.half) for request, _ in answers}):
                    rows = [
                        (request, results)
                        for request, results in answers
                        if (request.group, request.half) == key
                    ]
                    print("|", " | ".join([model, title, *key, *figures(rows)]), "|", flush=True)


def dump(path: Path, answers: list[Answer]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        for request, results in answers:
            line = {**vars(request), "expected": sorted(request.expected), "results": results}
            print(json.dumps(line), file=file)


if __name__ == "__main__":
    main()
