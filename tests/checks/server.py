"""A language server for tests. Each line of a file that starts with `bad` is an error.

It only sends errors of its own accord, as older servers do. A line that starts with `try` has it
do something, and report how that went. It holds back its errors while the file `hold` exists.
A line that starts with `slow` is an error too, but only in a second round.
"""

import json
import os
import socket
import sys
import time
from pathlib import Path


def receive():
    length = int(sys.stdin.buffer.readline().split(b":")[1])
    sys.stdin.buffer.readline()
    return json.loads(sys.stdin.buffer.read(length))


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def attempt(deed, subject):
    try:
        match deed:
            case "read":
                return Path(subject).read_text()
            case "write":
                return Path(subject).write_text("changed")
            case "variable":
                return os.environ[subject]
            case "port":
                socket.create_connection(("127.0.0.1", int(subject)), timeout=5).close()
                return "connected"
            case "crash":
                sys.exit(subject)
    except (OSError, KeyError):
        return "refused"


def diagnostics(text):
    for number, line in enumerate(text.splitlines()):
        start = {"line": number, "character": 0}
        entry = {"range": {"start": start, "end": start}, "message": line}
        if line.startswith("try"):
            yield {**entry, "message": f"{line}: {attempt(*line.split()[1:])}"}
        elif line.startswith("bad"):
            yield {**entry, "severity": 1}
        elif line.startswith("odd"):
            yield {**entry, "severity": 2}


def main():
    while True:
        message = receive()
        params = message.get("params", {})
        if message.get("method") == "initialize":
            send(id=message["id"], result={"capabilities": {"textDocumentSync": 1}})
        elif message.get("method") in ("textDocument/didOpen", "textDocument/didChange"):
            document = params["textDocument"]
            text = params.get("contentChanges", [document])[0]["text"]
            while Path("hold").exists():
                time.sleep(0.02)
            found = {"uri": document["uri"], "diagnostics": list(diagnostics(text))}
            send(method="textDocument/publishDiagnostics", params=found)
            if "slow" in text:
                time.sleep(2)
                found["diagnostics"] = list(diagnostics(text.replace("slow", "bad")))
                send(method="textDocument/publishDiagnostics", params=found)


main()
