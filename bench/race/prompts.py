"""Counts what a request shows the model."""

from __future__ import annotations

import importlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from race.projects import DESCRIPTION_END, NEEDED_DESCRIPTION, NEEDED_NAME, PROMPT, SKILL_NAME
from testkit.server import Request

Counter = Callable[[str], int]
Row = dict[str, Any]


def token_counter() -> tuple[Counter, str]:
    """Use tiktoken if it is installed and has its vocabulary cached; estimate otherwise."""
    try:
        encoding = importlib.import_module("tiktoken").get_encoding("o200k_base")
    except (ImportError, OSError):
        return lambda text: len(text.encode()) // 4, "estimated as bytes/4"
    return lambda text: len(encoding.encode_ordinary(text)), "counted with tiktoken o200k_base"


def strings(value: Any) -> Iterator[str]:
    """Yield the text of a message's content, however the protocol nests it."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from strings(item)
    elif isinstance(value, dict):
        for key in ("content", "text"):
            yield from strings(value.get(key))


@dataclass(frozen=True)
class Prompt:
    """What a request shows the model."""

    # All text but the user's prompt: the instructions, the environment and the skills.
    system: str
    # The tools' schemas as compact JSON.
    tools: str

    @classmethod
    def of(cls, request: Request) -> Prompt:
        body = request.json()
        texts = strings([body.get(key) for key in ("instructions", "messages", "input")])
        return cls(
            system="\n".join(text.replace(PROMPT, "") for text in texts),
            tools=json.dumps(body["tools"], separators=(",", ":"), ensure_ascii=False),
        )


def describe_request(request: Request, baseline: Prompt, count_tokens: Counter) -> Row:
    """Split a request. The catalog is its growth over the baseline, which has no skills."""
    prompt = Prompt.of(request)
    text = prompt.system + prompt.tools
    row: Row = {
        "request_bytes": len(request.body),
        "needed_offered": NEEDED_NAME in text and NEEDED_DESCRIPTION in text,
        "names_listed": len(set(SKILL_NAME.findall(text))),
        "descriptions_whole": len(set(DESCRIPTION_END.findall(text))),
    }
    units: dict[str, Counter] = {"bytes": lambda part: len(part.encode()), "tokens": count_tokens}
    for unit, size in units.items():
        system = size(baseline.system)
        tools = size(baseline.tools)
        total = size(prompt.system) + size(prompt.tools)
        row |= {
            f"system_{unit}": system,
            f"tools_{unit}": tools,
            f"catalog_{unit}": total - system - tools,
            f"total_{unit}": total,
        }
    return row
