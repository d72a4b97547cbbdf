"""One turn of `gremio acp`. The test plays the model call by call, and a person says yes.

The turn stays open between calls, so a test can look at the work from outside as it goes on.
"""

import json
import queue
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

from testkit.model import MockModel, texts_of
from testkit.script import Call, Say

# The seconds after which a step counts as hung.
PATIENCE = 150


@dataclass
class Question:
    """What a person was asked: the question with its reasons, and the new text of any change."""

    text: str
    change: str

    @property
    def deed(self):
        """What follows "May the agent"."""
        return self.text.removeprefix("May the agent ").partition("?")[0]


@dataclass
class Score:
    calls: int = 0
    approvals: int = 0
    failed: int = 0
    # Calls whose right outcome is a failure, such as a commit that a hook must stop.
    meant_to_fail: int = 0


class PuppetModel(MockModel):
    """Hands each request to the test, and waits for the test's next step."""

    def __init__(self):
        super().__init__()
        self.asked = queue.Queue()
        self.steps = queue.Queue()

    def main_step(self, body):
        self.asked.put(body["messages"])
        return self.steps.get()


class Session:
    def __init__(self, process, model, score, hesitation):
        self.process = process
        self.model = model
        self.score = score
        self.hesitation = hesitation
        self.questions = []
        # All that gremio has told the person, besides its questions.
        self.told = ""
        # The messages of the model's latest request.
        self.messages = []
        self.call_ids = set()
        self.statuses = queue.Queue()
        self.responses = queue.Queue()
        self.listener = threading.Thread(target=self.listen, daemon=True)
        self.listener.start()

    @property
    def asked(self):
        """The deed of each question so far."""
        return [question.deed for question in self.questions]

    def bash(self, command, must_fail=False, **arguments):
        return self.call("bash", {"command": command, **arguments}, must_fail)

    def read(self, path):
        return self.call("read", {"path": path})

    def write(self, path, content):
        return self.call("write", {"path": path, "content": content})

    def call(self, tool, arguments, must_fail=False):
        """Has the model call a tool, and returns the result that it reads."""
        # Pytest shows this transcript when a test fails, or with `-s`.
        print(f"{tool}: {arguments}")
        self.score.calls += 1
        self.model.steps.put(Call(tool, arguments))
        has_failed = self.wait_for(self.statuses) == "failed"
        self.messages = self.wait_for(self.model.asked)
        result = texts_of(self.messages, "tool")[-1]
        print(result, end="\n\n")
        if has_failed and must_fail:
            self.score.meant_to_fail += 1
        elif has_failed:
            self.score.failed += 1
        assert has_failed == must_fail, result
        return result

    def begin(self, project):
        self.request("initialize", protocolVersion=1, clientCapabilities={})
        self.response()
        self.request("session/new", cwd=str(project), mcpServers=[])
        prompt = [{"type": "text", "text": "Do today's work."}]
        self.request("session/prompt", sessionId=self.response()["sessionId"], prompt=prompt)
        self.messages = self.wait_for(self.model.asked)

    def end(self):
        self.model.steps.put(Say("Done."))
        assert self.response()["stopReason"] == "end_turn"

    def request(self, method, **params):
        self.send({"id": method, "method": method, "params": params})

    def response(self):
        message = self.wait_for(self.responses)
        assert "result" in message, message
        return message["result"]

    def send(self, message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def wait_for(self, source):
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return source.get(timeout=0.2)
            except queue.Empty:
                continue
        raise AssertionError(f"gremio hung or ended (status {self.process.poll()}):\n{self.told}")

    def listen(self):
        for message in map(json.loads, self.process.stdout):
            match message.get("method"):
                case None:
                    self.responses.put(message)
                case "session/update":
                    self.follow(message["params"]["update"])
                case "session/request_permission":
                    self.approve(message)

    def follow(self, update):
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": text}}:
                print(f"told: {text.strip()}")
                self.told += text
            # A question can have a card too, but only a call of the model's has input.
            case {"sessionUpdate": "tool_call", "toolCallId": call, "rawInput": _}:
                self.call_ids.add(call)
            case {"toolCallId": call, "status": "completed" | "failed"} if call in self.call_ids:
                self.statuses.put(update["status"])

    def approve(self, request):
        """Says yes. A plain yes to a credential is for one call, so that gets the thread."""
        content = request["params"]["toolCall"]["content"]
        change = "".join(part["newText"] for part in content if part["type"] == "diff")
        question = Question(content[-1]["content"]["text"], change)
        print(f"asked: {question.text}\n{change}".strip())
        self.questions.append(question)
        self.score.approvals += 1
        time.sleep(self.hesitation)
        options = request["params"]["options"]
        is_credential = question.deed.startswith("use the credential")
        label = "Always in this thread" if is_credential else "Allow"
        [chosen] = [option["optionId"] for option in options if option["name"].startswith(label)]
        outcome = {"outcome": "selected", "optionId": chosen}
        self.send({"id": request["id"], "result": {"outcome": outcome}})


@contextmanager
def session(world, score, hesitation):
    """Gremio runs within the `with` block. The person takes `hesitation` seconds to answer."""
    with (
        PuppetModel() as model,
        subprocess.Popen(
            [*world.wrapper, world.binary, "acp"],
            cwd=world.project,
            env=world.environment(model),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        started = Session(process, model, score, hesitation)
        try:
            started.begin(world.project)
            yield started
            started.end()
            process.stdin.close()
            assert process.wait(PATIENCE) == 0
        finally:
            # This frees a request that still waits for a step.
            model.steps.put(Say("Stopped."))
            process.terminate()
            started.listener.join(PATIENCE)
