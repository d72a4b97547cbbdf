"""A git host: bare repositories behind git's own HTTP backend and a real sshd."""

import email
import os
import shutil
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from machine import DISK, GIT, PUBLIC_ADDRESS, run
from testkit.server import Response

HOST = "forge.test"


class Forge:
    def __init__(self):
        self.home = DISK / GIT.name
        self.home.mkdir()
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        self.host_key = self.home / "host_key"
        make_key(self.host_key)

    def create_repository(self):
        """Makes an empty repository, and returns its name."""
        name = Path(tempfile.mkdtemp(prefix="shop-", suffix=".git", dir=self.home)).name
        self.git(name, "init", "--bare", "--initial-branch=main")
        self.git(name, "config", "http.receivepack", "true")
        return name

    def git(self, repository, *arguments):
        return run("git", *arguments, cwd=self.home / repository, env=self.variables)

    def enrol(self, world):
        """Gives a user a new key that the forge accepts, and has their ssh know the forge."""
        world.write({"~/.ssh/known_hosts": f"{HOST} {public_key(self.host_key)}"})
        key = world.path("~/.ssh/id_ed25519")
        make_key(key)
        (self.home / "authorized_keys").write_text(public_key(key))

    def answer(self, request):
        path, _, query = request.path.partition("?")
        variables = self.variables | {
            "GIT_PROJECT_ROOT": str(self.home),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=request.body, env=variables)
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(email.message_from_bytes(head))
        return Response(int(headers.pop("Status", "200")[:3]), body, headers)

    @contextmanager
    def serving_ssh(self):
        """Starts an sshd for each connection, as inetd does.

        As root, sshd would switch to accounts that the namespace cannot have. As any other
        account, it could not listen on port 22.
        """
        sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        assert sshd, "these tests need sshd; run scripts/setup"
        command = [*GIT.wrapper, sshd, "-i", "-e", "-f", "/dev/null", "-h", self.host_key]
        command += ["-o", "AuthorizedKeysFile=authorized_keys", "-o", "StrictModes=no"]

        def serve(connection, *_):
            subprocess.call(command, stdin=connection, stdout=connection, env=self.variables)

        with socketserver.ThreadingTCPServer((PUBLIC_ADDRESS, 22), serve) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()


def make_key(path):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "fake", "-f", path)


def public_key(path):
    return path.with_suffix(".pub").read_text()
