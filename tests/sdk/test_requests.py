"""The bodies that gremio sends fit the vendors' request types, with no unknown field."""

import collections.abc
import json
import types
import typing

import pytest
import typing_extensions
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as gemini
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from fixtures import ROOT, each

# What look-alikes add to Chat Completions. OpenAI's types cannot speak for these.
EXTENSIONS = {"reasoning_content", "reasoning_details", "cache_control"}


def mismatches(value, hint, place="body"):
    """Yields each way in which `value` departs from `hint`.

    The request types are `TypedDict`s, which the SDKs never check. Pydantic would pass unknown
    keys, and would not look inside an `Iterable`.
    """
    origin = typing.get_origin(hint)
    arguments = typing.get_args(hint)
    if hint in (object, typing.Any):
        return
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        yield from mismatches(value, arguments[0], place)
    elif origin in (typing.Union, types.UnionType):
        yield from min((list(mismatches(value, option, place)) for option in arguments), key=len)
    elif origin is typing.Literal:
        if value not in arguments:
            yield f"{place} is not one of {arguments}"
    elif typing_extensions.is_typeddict(hint) and isinstance(value, dict):
        fields = typing.get_type_hints(hint, include_extras=True)
        yield from (f"{place}.{key} is unknown" for key in value.keys() - fields.keys())
        for key, field in fields.items():
            if key in value:
                yield from mismatches(value[key], field, f"{place}.{key}")
            elif typing.get_origin(field) is typing.Required:
                yield f"{place}.{key} is missing"
    elif origin is dict and isinstance(value, dict):
        for key, item in value.items():
            yield from mismatches(item, arguments[1], f"{place}.{key}")
    elif origin in (list, collections.abc.Iterable) and isinstance(value, list):
        for index, item in enumerate(value):
            yield from mismatches(item, arguments[0], f"{place}[{index}]")
    elif type(value) is not hint:
        yield f"{place} is not {hint}"


def load(path, without=()):
    def keep(pairs):
        return {key: value for key, value in pairs if key not in without}

    return json.loads(path.read_bytes(), object_pairs_hook=keep)


@each("anthropic/*.request.json")
def test_anthropic(path):
    assert list(mismatches(load(path), MessageCreateParamsStreaming)) == []


@each("responses/*.request.json")
def test_responses(path):
    assert list(mismatches(load(path), ResponseCreateParamsStreaming)) == []


@each("chat/*.request.json")
def test_chat(path):
    assert list(mismatches(load(path, EXTENSIONS), CompletionCreateParamsStreaming)) == []


@each("gemini/*.request.json")
def test_gemini(path):
    body = load(path)
    contents = body.pop("contents")
    config = {**body.pop("generationConfig"), **body}
    gemini.GenerateContentConfig.model_validate_json(json.dumps(config))
    for content in contents:
        gemini.Content.model_validate_json(json.dumps(content))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [('"tool_use_id"', '"call_id"'), ('"ephemeral"', '"forever"'), ("false", '"no"')],
)
def test_the_check_looks_deep(right, wrong):
    body = (ROOT / "anthropic/replay.request.json").read_text().replace(right, wrong)
    assert list(mismatches(json.loads(body), MessageCreateParamsStreaming))
