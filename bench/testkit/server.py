"""An HTTP server, by default on a free loopback port, which records its requests."""

from __future__ import annotations

import contextlib
import json
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Json = dict[str, Any]


@dataclass
class Request:
    """One request as it was received. Times are readings of `time.monotonic()`."""

    method: str
    path: str
    headers: Message
    body: bytes
    arrived: float
    # When the answer had been chosen, just before it was sent.
    answered: float = 0.0

    def json(self) -> Json:
        parsed: Json = json.loads(self.body)
        return parsed


@dataclass(frozen=True)
class Response:
    """An answer with a body of known length."""

    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class EventStream:
    """An answer of server-sent events, each in an HTTP chunk of its own.

    With `is_dropped` the connection closes after the events, without ending the HTTP message.
    """

    events: Iterable[bytes]
    is_dropped: bool = False


class Server(ThreadingHTTPServer):
    """Serves within its `with` block. `answer` runs on one thread for each connection."""

    def __init__(
        self,
        answer: Callable[[Request], Response | EventStream],
        address: tuple[str, int] = ("127.0.0.1", 0),
        tls: ssl.SSLContext | None = None,
    ) -> None:
        super().__init__(address, _Handler)
        if tls:
            # Each connection's own thread shakes hands, so a stalled client holds up no other.
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self._host = address[0]
        self._scheme = "https" if tls else "http"
        self.answer = answer
        self.requests: list[Request] = []
        self._is_stopping = False
        self._thread = threading.Thread(target=self._accept_connections, daemon=True)

    @property
    def url(self) -> str:
        """As in `http://127.0.0.1:PORT`, with no final slash."""
        return f"{self._scheme}://{self._host}:{self.server_port}"

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        # An empty connection wakes the thread. `serve_forever` would poll instead, which either
        # slows down a suite that starts hundreds of servers or disturbs a measurement.
        self._is_stopping = True
        socket.create_connection((self._host, self.server_port)).close()
        self._thread.join()
        self.server_close()

    def _accept_connections(self) -> None:
        while not self._is_stopping:
            self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    # Otherwise delayed acknowledgements would add 40 ms to every step.
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing, since the server records each request."""

    def handle(self) -> None:
        # A client may hang up on a long answer, or exit without closing its connections.
        with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
            super().handle()

    def _serve(self) -> None:
        arrived = time.monotonic()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body, arrived)
        self.server.requests.append(request)
        answer = self.server.answer(request)
        request.answered = time.monotonic()
        if isinstance(answer, EventStream):
            self._send_events(answer)
        else:
            self._send_whole(answer)

    # `http.server` finds the handler of a method by these names.
    do_CONNECT = do_DELETE = do_GET = do_HEAD = do_OPTIONS = do_PATCH = do_POST = do_PUT = _serve

    def _send_whole(self, response: Response) -> None:
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    def _send_events(self, stream: EventStream) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(event), event) for event in stream.events)
        if stream.is_dropped:
            self.wfile.write(chunks)
            self.close_connection = True
        else:
            self.wfile.write(chunks + b"0\r\n\r\n")
