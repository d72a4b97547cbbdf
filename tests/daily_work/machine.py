"""A machine of the suite's own: user, mount and network namespaces that no packet can leave."""

import ctypes
import os
import pwd
import subprocess
from dataclasses import dataclass
from pathlib import Path

CLONE_NEWNS = 0x00020000
CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
# It is reserved for documentation. Gremio takes it for public, and asks nothing more about it.
PUBLIC_ADDRESS = "192.0.2.1"
# Homes and projects are here and not in /tmp, which the sandbox treats in a way of its own.
DISK = Path("/srv")


@dataclass(frozen=True)
class Account:
    name: str
    id: int

    @property
    def wrapper(self):
        """The words that run a command as this account. Only root has any capability."""
        if self.id == 0:
            return []
        return ["unshare", f"--map-user={self.id}", f"--map-group={self.id}"]


ROOT = Account("root", 0)
USER = Account("ana", 1000)
GIT = Account("git", 1001)


def enter(scratch, hosts):
    """Moves this process, which must have one thread, to a machine that knows only `hosts`."""
    try:
        unshare()
    except OSError as error:
        raise AssertionError(
            f"These tests need user, mount and network namespaces, and cannot make them: {error}. "
            "On Ubuntu, run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
        ) from None
    run("mount", "--make-rprivate", "/")
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", PUBLIC_ADDRESS, "dev", "lo")
    files = {
        "hosts": f"127.0.0.1 localhost\n::1 localhost\n{PUBLIC_ADDRESS} {' '.join(hosts)}\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
        "passwd": "",
    }
    for name, text in files.items():
        (scratch / name).write_text(text)
        run("mount", "--bind", scratch / name, f"/etc/{name}")
    for folder in [DISK, Path("/etc/ssh")]:
        (scratch / folder.name).mkdir()
        run("mount", "--bind", scratch / folder.name, folder)
    set_home(DISK)


def unshare():
    maps = {"setgroups": "deny", "uid_map": f"0 {os.getuid()} 1", "gid_map": f"0 {os.getgid()} 1"}
    # `os.unshare` needs Python 3.12.
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    for name, text in maps.items():
        Path("/proc/self", name).write_text(text)


def set_home(home):
    """Gives root and the user this home. Ssh looks for it in /etc/passwd, and ignores HOME."""
    homes = {ROOT: home, USER: home, GIT: DISK / GIT.name}
    lines = [f"{who.name}:*:{who.id}:{who.id}::{path}:/bin/sh\n" for who, path in homes.items()]
    Path("/etc/passwd").write_text("".join(lines))
    assert pwd.getpwuid(0).pw_dir == str(home), "nscd answers for the real machine; stop it"


def run(*command, **options):
    """Runs a step of the set-up, which must succeed, and returns its output."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout
