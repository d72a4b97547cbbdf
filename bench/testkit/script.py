"""The steps that a scripted model can take, and their form in two streaming protocols."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from testkit.server import Json, Response


@dataclass(frozen=True)
class Say:
    """Answer with text and end the turn."""

    text: str


@dataclass(frozen=True)
class Call:
    """Call one tool. String arguments are sent verbatim, so they may be malformed."""

    tool: str
    arguments: Mapping[str, Any] | str
    # Only the Responses protocol has namespaces.
    namespace: str | None = None

    @property
    def encoded_arguments(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True)
class Fail:
    """Answer with an HTTP error."""

    status: int
    retry_after: int | None = None


@dataclass(frozen=True)
class Cut:
    """Stream some text, then stop before the event that ends the turn.

    With `clean` the HTTP body is terminated properly, as a proxy would do; without
    it the connection is just closed.
    """

    text: str
    clean: bool = False


# A `Response` is sent as it is, for what the other steps cannot say.
Step = Say | Call | Fail | Cut | Response


def error_response(step: Fail) -> Response:
    """Render a failure as OpenAI's servers do."""
    kind = "rate_limit_exceeded" if step.status == 429 else "server_error"
    error = {"message": f"mock error {step.status}", "type": kind, "code": kind}
    headers = {"Content-Type": "application/json"}
    if step.retry_after is not None:
        headers["Retry-After"] = str(step.retry_after)
    return Response(step.status, json.dumps({"error": error}).encode(), headers)


def _event(data: Json, name: str | None = None) -> bytes:
    prefix = f"event: {name}\n" if name else ""
    return f"{prefix}data: {json.dumps(data)}\n\n".encode()


def chat_events(step: Say | Call | Cut, serial: int) -> Iterator[bytes]:
    """Render a step as a chat-completions stream."""
    head = {"id": f"chatcmpl-{serial}", "object": "chat.completion.chunk", "model": "mock"}

    def chunk(delta: Json, finish: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return _event({**head, "created": 0, "choices": [choice]})

    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": step.encoded_arguments}
        call = {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
        yield chunk({"role": "assistant", "tool_calls": [call]})
    else:
        yield chunk({"role": "assistant", "content": step.text})
    if isinstance(step, Cut):
        return
    yield chunk({}, "tool_calls" if isinstance(step, Call) else "stop")
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    yield _event({**head, "created": 0, "choices": [], "usage": usage})
    yield b"data: [DONE]\n\n"


def responses_events(step: Say | Call | Cut, serial: int) -> Iterator[bytes]:
    """Render a step as a Responses stream."""

    def event(kind: str, **fields: Any) -> bytes:
        return _event({"type": f"response.{kind}", **fields}, f"response.{kind}")

    response = {"id": f"resp_{serial}", "object": "response", "created_at": 0, "model": "mock"}
    yield event("created", response=response)
    item: Json
    if isinstance(step, Call):
        item = {"type": "function_call", "id": f"fc_{serial}", "call_id": f"call_{serial}"}
        item["name"] = step.tool
        if step.namespace:
            item["namespace"] = step.namespace
        yield event("output_item.added", output_index=0, item={**item, "arguments": ""})
        item["arguments"] = step.encoded_arguments
        yield event(
            "function_call_arguments.delta",
            item_id=item["id"],
            output_index=0,
            delta=item["arguments"],
        )
    else:
        item = {"type": "message", "id": f"msg_{serial}", "role": "assistant"}
        yield event("output_item.added", output_index=0, item={**item, "content": []})
        item["content"] = [{"type": "output_text", "text": step.text, "annotations": []}]
        yield event(
            "output_text.delta",
            item_id=item["id"],
            output_index=0,
            content_index=0,
            delta=step.text,
        )
    if isinstance(step, Cut):
        return
    item["status"] = "completed"
    yield event("output_item.done", output_index=0, item=item)
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    done = {**response, "status": "completed", "output": [item], "usage": usage}
    yield event("completed", response=done)
