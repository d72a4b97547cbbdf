"""A world with one folder on a small tmpfs, in a mount namespace that outlasts each command."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from testkit.world import TIMEOUT, Run, World

# This runs inside the namespace. It reads a command from each line, and prints how it went.
SERVE = f"""
import json, subprocess, sys
print(flush=True)
for line in sys.stdin:
    done = subprocess.run(
        **json.loads(line), stdin=subprocess.DEVNULL, capture_output=True, text=True,
        timeout={TIMEOUT},
    )
    print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)
"""
PAGE = os.sysconf("SC_PAGE_SIZE")


class SmallDisk(World):
    """The same world as `world`, seen from inside the namespace."""

    def __init__(self, world, folder, server, pid):
        vars(self).update(vars(world))
        self.server = server
        self.root = Path(f"/proc/{pid}/root")
        self.filler = self.root / folder.relative_to("/") / ".git" / "filler"
        self.git("init", "-q", "--template=")

    def path(self, path):
        return self.root / super().path(path).relative_to("/")

    def execute(self, command, model=None, piped=None):
        request = {"args": command, "env": self.environment(model), "cwd": str(self.project)}
        print(json.dumps(request), file=self.server.stdin, flush=True)
        return Run(*json.loads(self.server.stdout.readline()))

    def fill(self, pages_left=0):
        """Fills the disk, but for so many pages."""
        self.filler.parent.mkdir(exist_ok=True)
        with open(self.filler, "ab", buffering=0) as file:
            with suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            assert os.statvfs(self.filler).f_bavail == 0
            file.truncate(file.tell() - pages_left * PAGE)

    def free(self):
        self.filler.unlink()


@contextmanager
def small_disk(world, folder):
    mounts = ["--dev-bind", "/", "/", "--size", str(2048 * PAGE), "--tmpfs", folder]
    # The shell says which process is inside, and becomes the server.
    inside = ["sh", "-c", 'echo $$; exec "$@"', "sh", sys.executable, "-c", SERVE]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["bwrap", *mounts, *inside], stdin=pipe, stdout=pipe, text=True
    ) as server:
        pid = server.stdout.readline()
        assert server.stdout.readline(), "bwrap could not mount a tmpfs"
        yield SmallDisk(world, folder, server, int(pid))
