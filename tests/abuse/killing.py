"""Kills gremio at a chosen change to the disk, however fast or busy the machine is.

An inotify descriptor is told to announce its events by sending gremio SIGSTOP. So the kernel halts
gremio at each change, and it goes on only when that has been counted.
"""

import ctypes
import fcntl
import os
import random
import shutil
import signal
import struct
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress

from testkit.world import TIMEOUT, Run

LIBC = ctypes.CDLL(None, use_errno=True)
# These are the flags of inotify(7).
MODIFY = 0x2
ATTRIB = 0x4
MOVED_TO = 0x80
CREATE = 0x100
DELETE = 0x200
IS_FOLDER = 1 << 30
CHANGE = MODIFY | ATTRIB | MOVED_TO | CREATE | DELETE
EVENT = struct.Struct("iIII")
FIRST_SEED = int(os.environ.get("GREMIO_ABUSE_SEED", "0"))
KILLED = -signal.SIGKILL


class Changes:
    """Halts a process whenever something changes below some folders."""

    def __init__(self, pid, folders):
        self.folders = folders
        self.descriptor = LIBC.inotify_init1(os.O_CLOEXEC)
        assert self.descriptor >= 0, os.strerror(ctypes.get_errno())
        fcntl.fcntl(self.descriptor, fcntl.F_SETFL, os.O_NONBLOCK | os.O_ASYNC)
        fcntl.fcntl(self.descriptor, fcntl.F_SETOWN, pid)
        fcntl.fcntl(self.descriptor, fcntl.F_SETSIG, signal.SIGSTOP)
        self.watch()

    def watch(self):
        for top in self.folders:
            for folder, inner, _ in os.walk(top):
                inner[:] = [name for name in inner if name != ".git"]
                LIBC.inotify_add_watch(self.descriptor, os.fsencode(folder), CHANGE)

    def take(self):
        """The number of changes since the last call."""
        data = b""
        offset = 0
        count = 0
        with suppress(BlockingIOError):
            data = os.read(self.descriptor, 1 << 20)
        has_new_folder = False
        while offset < len(data):
            _, mask, _, length = EVENT.unpack_from(data, offset)
            offset += EVENT.size + length
            if mask & CHANGE:
                count += 1
            if mask & IS_FOLDER and mask & (CREATE | MOVED_TO):
                has_new_folder = True
        if has_new_folder:
            self.watch()
        return count


def stepped(world, arguments, folders, kill_at=None, model=None):
    """Runs gremio until its change number `kill_at`. Returns the run, and the changes counted."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = subprocess.Popen(
            ["sh", "-c", 'kill -STOP $$; exec "$@"', "sh", world.binary, *arguments],
            cwd=world.project,
            env=world.environment(model),
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
        )

        def halts():
            flags = os.WSTOPPED | os.WEXITED | os.WNOWAIT
            return os.waitid(os.P_PID, child.pid, flags).si_code == os.CLD_STOPPED

        assert halts()
        changes = Changes(child.pid, folders)
        count = 0
        watchdog = threading.Timer(TIMEOUT, os.kill, [child.pid, signal.SIGKILL])
        watchdog.start()
        try:
            while kill_at is None or count < kill_at:
                os.kill(child.pid, signal.SIGCONT)
                if not halts():
                    break
                count += changes.take()
            assert not watchdog.finished.is_set(), "gremio hung"
        finally:
            watchdog.cancel()
            child.kill()
            child.wait()
            os.close(changes.descriptor)
        out.seek(0)
        err.seek(0)
        texts = (file.read().decode(errors="replace") for file in (out, err))
        return Run(child.returncode, *texts), count


@contextmanager
def restored(world):
    """Puts the world's files back as they were when the `with` block ends."""
    with tempfile.TemporaryDirectory(prefix="gremio-abuse-") as saved:
        shutil.copytree(world.top, saved, dirs_exist_ok=True)
        try:
            yield
        finally:
            shutil.rmtree(world.top)
            shutil.copytree(saved, world.top)


def rounds(world, count, play):
    """Returns the result of `play(random)` for each seed, starting each from the same files.

    If some fail, the error names each of their seeds, and has the first one's traceback.
    """
    outcomes = []
    failures = {}
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        with restored(world):
            try:
                outcomes.append(play(random.Random(seed)))
            except Exception as error:  # noqa: BLE001
                failures[seed] = error
    if failures:
        causes = [f"GREMIO_ABUSE_SEED={seed}: {error!r:.120}" for seed, error in failures.items()]
        raise AssertionError("\n".join(causes)) from next(iter(failures.values()))
    return outcomes
