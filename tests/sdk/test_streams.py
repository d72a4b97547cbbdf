"""The vendors' SDKs read the fixtures as gremio's decoders do."""

import json

import pytest
from google.genai.types import GenerateContentResponse

from fixtures import ROOT, each
from readers import FAILURES, KEY, READERS


@each("*/*.sse")
def test_the_sdk_reads_what_gremio_reads(playing, path):
    server = playing(path.read_bytes())
    expected = json.loads(path.with_suffix(".json").read_bytes())
    read = READERS[path.parent.name]
    if "error" in expected:
        with pytest.raises(FAILURES, match=expected["error"]):
            read(server.url)
    else:
        assert read(server.url) == expected


@each("gemini/*.sse")
def test_gemini_chunks_hold_only_known_fields(path):
    """Google's client drops unknown fields, but its types forbid them."""
    for line in path.read_bytes().splitlines():
        if line.startswith(b"data: "):
            GenerateContentResponse.model_validate_json(line.removeprefix(b"data: "))


@pytest.mark.parametrize(
    ("wire", "target", "headers"),
    [
        # This SDK speaks API version 2026-10-21, with a bearer token. Gremio keeps to 2023-06-01.
        ("anthropic", "/v1/messages", {}),
        ("responses", "/v1/responses", {"authorization": f"Bearer {KEY}"}),
        ("chat", "/v1/chat/completions", {"authorization": f"Bearer {KEY}"}),
        ("gemini", "/v1beta/models/m:streamGenerateContent?alt=sse", {"x-goog-api-key": KEY}),
    ],
)
def test_the_sdk_posts_where_gremio_does(playing, wire, target, headers):
    server = playing((ROOT / wire / "answer.sse").read_bytes())
    READERS[wire](server.url)
    request = server.requests[-1]
    assert request.path == target
    assert {name: request.headers[name] for name in headers} == headers


@pytest.mark.parametrize(
    ("wire", "field"),
    [("anthropic", b'"index"'), ("responses", b'"item_id"'), ("chat", b'"created"')],
)
def test_validation_is_strict(playing, wire, field):
    server = playing((ROOT / wire / "answer.sse").read_bytes().replace(field, b'"invented"'))
    with pytest.raises(FAILURES, match="invalid for expected schema"):
        READERS[wire](server.url)
