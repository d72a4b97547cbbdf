"""A scripted stand-in for a model server.

It speaks OpenAI's chat completions and OpenAI's Responses, both as streams. Each main request (one
that may call tools) takes the next step of the script. A side request, such as a harness asking for
a conversation's title, gets a fixed answer.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable

from testkit.script import Cut, Fail, Say, Step, chat_events, error_response, responses_events
from testkit.server import EventStream, Json, Request, Response, Server

PROTOCOLS = {"/v1/chat/completions": chat_events, "/v1/responses": responses_events}


class MockModel(Server):
    """Plays a script within its `with` block. After the script it says "done"."""

    def __init__(self, script: Iterable[Step] = ()) -> None:
        super().__init__(self._answer)
        # Unlike `requests`, these leave out whatever is not a request for a completion.
        self.main_requests: list[Request] = []
        self.side_requests: list[Request] = []
        self._script = iter(script)
        self._lock = threading.Lock()

    @property
    def base_url(self) -> str:
        return f"{self.url}/v1"

    def main_step(self, body: Json) -> Step:
        """Choose the answer to a main request."""
        with self._lock:
            return next(self._script, Say("done"))

    def side_step(self, body: Json) -> Step:
        """Choose the answer to a side request."""
        return Say("Mock title")

    def _answer(self, request: Request) -> Response | EventStream:
        render = PROTOCOLS.get(request.path)
        if request.method != "POST" or render is None:
            return error_response(Fail(404))
        body = request.json()
        if body.get("tools") and body.get("tool_choice") != "none":
            self.main_requests.append(request)
            step = self.main_step(body)
        else:
            self.side_requests.append(request)
            step = self.side_step(body)
        if isinstance(step, Response):
            return step
        if isinstance(step, Fail):
            return error_response(step)
        is_dropped = isinstance(step, Cut) and not step.clean
        return EventStream(render(step, time.monotonic_ns()), is_dropped)


class ActingModel(MockModel):
    """Picks each step from the chat messages of its request, so conversations may overlap."""

    def __init__(
        self, act: Callable[[list[Json]], Step], *, on_side_requests: bool = False
    ) -> None:
        super().__init__()
        self._act = act
        self._acts_on_side_requests = on_side_requests

    def main_step(self, body: Json) -> Step:
        return self._act(body["messages"])

    def side_step(self, body: Json) -> Step:
        if self._acts_on_side_requests:
            return self._act(body["messages"])
        return super().side_step(body)


def text_of(message: Json) -> str:
    """The text of a chat message, whether its content is a string or a list of parts."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content)


def texts_of(messages: Iterable[Json], role: str) -> list[str]:
    """The text of each chat message that has this role."""
    return [text_of(message) for message in messages if message["role"] == role]
