"""A loopback server that plays one recorded stream."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Player(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.target = self.path
        self.server.request_headers = self.headers
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(self.server.stream)))
        self.end_headers()
        self.wfile.write(self.server.stream)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def server():
    """Answers with `server.stream`, and notes the last request's target and headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Player) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    """The SDKs take keys, addresses and proxies from the environment."""
    for name in list(os.environ):
        vendors = ("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_")
        if name.startswith(vendors) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
