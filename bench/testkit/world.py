"""A scratch home and project, and ways to run gremio in them."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from testkit.model import MockModel, text_of, texts_of
from testkit.script import Step
from testkit.server import Json, Request

REPOSITORY = Path(__file__).resolve().parents[2]
SHOP = REPOSITORY / "examples/tienda"
BINARY = Path(os.environ.get("GREMIO_BIN", REPOSITORY / "target/debug/gremio")).resolve()
MODEL = "openai-compatible/mock"
# The seconds after which a command counts as hung.
TIMEOUT = 300
DOWNLOAD_VARIABLES = re.compile(r"HF_.*|SSL_CERT_.*|.*_PROXY", re.IGNORECASE)


@dataclass
class Run:
    """How a command ended, what it printed, and the main requests that it sent to the model."""

    status: int
    out: str
    err: str
    requests: list[Request] = field(default_factory=list, repr=False)

    def exited(self, status: int) -> Self:
        assert self.status == status, f"{self.out[-1000:]}\n{self.err[-2000:]}"
        return self

    def ok(self) -> Self:
        return self.exited(0)

    def json(self) -> Any:
        return json.loads(self.out)

    @property
    def said(self) -> str:
        """Standard output, followed by standard error."""
        return self.out + self.err

    @property
    def events(self) -> list[Json]:
        """The stored events that `run --json` printed. A kill may cut the last line short."""
        whole_lines = self.out.split("\n")[:-1]
        return [event for event in map(json.loads, whole_lines) if "seq" in event]

    @property
    def messages(self) -> list[Json]:
        """The messages of the last request to the model."""
        messages: list[Json] = self.requests[-1].json()["messages"]
        return messages

    @property
    def sent(self) -> str:
        """All the text of the last request's messages."""
        return "\n".join(map(text_of, self.messages))

    @property
    def results(self) -> list[str]:
        """The results of tool calls in the last request."""
        return texts_of(self.messages, "tool")


class World:
    """A home folder and a project under `top`, and an environment that names nothing else.

    The paths that its methods take are relative to the project, or start with `~/`.
    """

    def __init__(self, top: Path, binary: Path = BINARY, project: str = "project") -> None:
        """`project` is relative to `top`, in which the home folder is `home`."""
        self.top = top
        self.binary = binary.resolve()
        self.home = top / "home"
        self.project = top / project
        for folder in (self.home, self.project, top / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "TMPDIR": str(top / "tmp"),
            "GREMIO_ORG_DIR": str(top / "org"),
            "GREMIO_OFFLINE": "1",
            # Which language servers and formatters are on PATH differs from machine to machine.
            "GREMIO_EDIT_CHECKS": "false",
        }
        # The words that each of gremio's command lines starts with.
        self.wrapper: list[str] = []
        self.timeout: float | None = TIMEOUT

    @classmethod
    @contextlib.contextmanager
    def temporary(cls, binary: Path = BINARY, project: str = "project") -> Iterator[Self]:
        """A world that is deleted when its `with` block ends."""
        with tempfile.TemporaryDirectory(prefix="gremio-") as folder:
            yield cls(Path(folder).resolve(), binary, project)

    def go_online(self) -> None:
        """Let gremio fetch what it is asked to."""
        self.variables.pop("GREMIO_OFFLINE", None)

    def use_model_cache(self) -> None:
        """Let gremio read models from the standard cache."""
        standard = Path.home() / ".cache/huggingface"
        self.variables["HF_HOME"] = os.environ.get("HF_HOME", str(standard))

    def allow_downloads(self) -> None:
        """Let gremio download models into the standard cache, however long that takes."""
        self.go_online()
        self.use_model_cache()
        self.timeout = None
        for name, value in os.environ.items():
            if DOWNLOAD_VARIABLES.fullmatch(name):
                self.variables[name] = value

    def environment(self, model: MockModel | None = None) -> dict[str, str]:
        """The whole environment of a command, which names `model` if there is one."""
        if model is None:
            return dict(self.variables)
        return self.variables | {"GREMIO_MODEL": MODEL, "GREMIO_BASE_URL": model.base_url}

    def path(self, path: str) -> Path:
        whole = self.home / path[2:] if path.startswith("~/") else self.project / path
        return Path(os.path.normpath(whole))

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write each content to its path, making folders as needed."""
        for name, content in files.items():
            path = self.path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def write_program(self, path: str, script: str) -> None:
        self.write({path: script})
        self.path(path).chmod(0o755)

    def copy_shop(self) -> None:
        """Fill the project with the example shop, but not with what Maven has built there."""
        ignore = shutil.ignore_patterns("target")
        shutil.copytree(SHOP, self.project, ignore=ignore, dirs_exist_ok=True)

    def files(self) -> dict[str, bytes]:
        """The content of each of the project's files by its path, leaving out git's own."""
        project = self.path(".")
        found = {}
        for parent, folders, names in os.walk(project):
            if ".git" in folders:
                folders.remove(".git")
            for name in names:
                path = Path(parent, name)
                found[str(path.relative_to(project))] = path.read_bytes()
        return found

    def execute(
        self, command: Sequence[str], model: MockModel | None = None, piped: str | None = None
    ) -> Run:
        """Run a program in the project, with `piped` or nothing as its standard input."""
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.environment(model),
            stdin=subprocess.DEVNULL if piped is None else None,
            input=piped,
            capture_output=True,
            encoding="utf-8",
            timeout=self.timeout,
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr)

    def git(self, *arguments: str) -> str:
        return self.execute(["git", *arguments]).ok().out

    def gremio(
        self, *arguments: str, model: MockModel | None = None, piped: str | None = None
    ) -> Run:
        run = self.execute([*self.wrapper, str(self.binary), *arguments], model, piped)
        assert "panicked" not in run.err, run.err
        if model:
            run.requests = list(model.main_requests)
        return run

    def run(self, *arguments: str, script: Iterable[Step] = (), piped: str | None = None) -> Run:
        """Run `gremio run` with a model that plays `script` and then says "done"."""
        with MockModel(script) as model:
            return self.gremio("run", *arguments, model=model, piped=piped)

    @contextlib.contextmanager
    def start_shell(self, line: str) -> Iterator[subprocess.Popen[str]]:
        """Start a shell line. Whatever is left of it is killed when the `with` block ends."""
        with subprocess.Popen(
            ["bash", "--norc", "-o", "pipefail", "-c", line],
            cwd=self.project,
            env=self.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        ) as process:
            watchdog = threading.Timer(TIMEOUT, kill_group, (process.pid,))
            watchdog.start()
            try:
                yield process
            finally:
                watchdog.cancel()
                if process.poll() is None:
                    kill_group(process.pid)

    def shell(self, line: str, piped: str = "") -> Run:
        """Run a shell line. As on a terminal, both of its streams are in `out`."""
        with self.start_shell(line) as process:
            output, _ = process.communicate(piped)
            return Run(process.returncode, output, "")

    def json(self, line: str) -> Any:
        """Run a shell line with `--json` added. It must succeed."""
        run = self.shell(f"{line} --json 2>../errors")
        assert run.status == 0, f"{line}\n{run.out}\n{self.path('../errors').read_text()}"
        return run.json()


def kill_group(group: int) -> None:
    """Kill a process group, unless it has already ended."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
