"""The faults. To add one, write how to strike a `Target`, and list it in FAULTS."""

import contextlib
import os
import signal
from collections.abc import Callable
from typing import NamedTuple

import psycopg

from harness.clients import Client
from harness.rig import Rig


class Target(NamedTuple):
    """A client in the middle of a job, the id of its backend, and those of all the server's."""

    rig: Rig
    client: Client
    backend: int
    processes: list[int]
    spare_bytes: int


class Fault(NamedTuple):
    """A way to strike.

    Attributes:
        is_private: Whether it touches the victim alone, so that no other client may fail.
    """

    strike: Callable[[Target], None]
    is_private: bool = False
    needs_disk: bool = False


def _signal(number, *processes):
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, number)


def _end_backend(target):
    target.rig.sql("SELECT pg_terminate_backend(%s)", target.backend)


def _kill_server(target):
    _signal(signal.SIGKILL, target.rig.postmaster(), *target.processes)


def _fill_log(target):
    """Leave no room for the next file of the write-ahead log, which makes the server panic."""
    target.rig.fill(0)
    with contextlib.suppress(psycopg.OperationalError):
        target.rig.sql("SELECT pg_switch_wal()")


FAULTS = {
    "kill the client": Fault(lambda target: target.client.kill(), is_private=True),
    "end its backend": Fault(_end_backend, is_private=True),
    "kill its backend": Fault(lambda target: _signal(signal.SIGKILL, target.backend)),
    "kill the postmaster": Fault(lambda target: _signal(signal.SIGKILL, target.rig.postmaster())),
    "kill the whole server": Fault(_kill_server),
    "stop the server at once": Fault(
        lambda target: _signal(signal.SIGQUIT, target.rig.postmaster())
    ),
    "fill the disk": Fault(lambda target: target.rig.fill(target.spare_bytes), needs_disk=True),
    "fill the log's disk": Fault(_fill_log, needs_disk=True),
}
