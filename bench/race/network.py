"""Keeps the measured programs off the network."""

from __future__ import annotations

import argparse
import os
import socket
import sys


def has_only_loopback() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def require_only_loopback(parser: argparse.ArgumentParser) -> None:
    """End with a usage error unless this is a network namespace that has only loopback."""
    if not has_only_loopback():
        parser.error("run this in a network namespace that has only loopback; see --help")


def leave_the_network() -> None:
    """Start this script again in a namespace that has only loopback, unless it is in one."""
    if not has_only_loopback():
        unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
        inner = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.argv]
        os.execvp("unshare", unshare + inner)
