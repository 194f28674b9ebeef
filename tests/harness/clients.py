"""Clients in processes of their own, forked so that they start warm.

A moment is a count of a client's exchanges with the server. Unlike a time, it falls at the same
place in a job on a busy machine, and falls most often where the job is storing things.
"""

import contextlib
import itertools
import multiprocessing
import threading
import traceback
from typing import Any, NamedTuple
from unittest import mock

import psycopg

from birddb import BirddbError

PATIENCE_S = 180
_FORK = multiprocessing.get_context("fork")


class Message(NamedTuple):
    kind: str
    content: Any = None


@contextlib.contextmanager
def at_each_exchange(before, after_commit=lambda: None):
    """Call `before` with the exchange's number and its connection. The hooks' own do not count."""
    wait, numbers = psycopg.Connection.wait, itertools.count()
    in_hook = threading.Event()
    status = psycopg.pq.TransactionStatus

    def hooked(connection, *arguments, **options):
        if in_hook.is_set():
            return wait(connection, *arguments, **options)
        before(next(numbers), connection)
        was = connection.pgconn.transaction_status
        result = wait(connection, *arguments, **options)
        if (was, connection.pgconn.transaction_status) == (status.INTRANS, status.IDLE):
            in_hook.set()
            after_commit()
            in_hook.clear()
        return result

    with mock.patch.object(psycopg.Connection, "wait", hooked):
        yield


class Client:
    """Runs `work(pipe)`, and keeps what it sends.

    Its `end` is `finished`, `refused` (a BirddbError), `crashed` (any other), `killed` or `hung`.
    """

    def __init__(self, work):
        for thread in threading.enumerate():  # One that is winding down may hold a lock.
            if thread.name.startswith("birddb"):
                thread.join()
        self._pipe, theirs = _FORK.Pipe()
        self._process = _FORK.Process(target=_run, args=(work, theirs))
        self._process.start()
        theirs.close()
        self._messages = []
        self.end = None

    def hears(self, kind, patience_s=PATIENCE_S):
        """Wait for the next message of a kind. Gives None if the client ends or is silent."""
        while not self.end and self._pipe.poll(patience_s):
            try:
                message = self._pipe.recv()
            except (EOFError, OSError):
                message = Message("killed")
            self._messages.append(message)
            if message.kind in ("finished", "refused", "crashed", "killed"):
                self.end = message
            if message.kind == kind:
                return message
        return None

    def sent(self, kind):
        return [message.content for message in self._messages if message.kind == kind]

    def nudge(self):
        with contextlib.suppress(OSError):
            self._pipe.send(None)

    def kill(self):
        self._process.kill()

    def join(self):
        self.hears("nothing")
        self.end = self.end or Message("hung")
        self.close()

    def close(self):
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _run(work, pipe):
    try:
        work(pipe)
    except BirddbError as error:
        pipe.send(Message("refused", str(error)))
    except BaseException:
        pipe.send(Message("crashed", traceback.format_exc()))
    else:
        pipe.send(Message("finished"))


def worker(library, calls, pause_at=None):
    """Make calls and acknowledge each. At one exchange, name the backend and wait for a nudge."""

    def work(pipe):
        def pause(number, connection):
            if number == pause_at:
                pipe.send(Message("paused", connection.info.backend_pid))
                pipe.recv()

        with at_each_exchange(pause):
            for call in calls:
                call.run(library)
                pipe.send(Message("acknowledged", (call.adds, call.removes)))

    return Client(work)


def watcher(library, queries):
    """Ask some queries over and over, until a nudge and then once more."""

    def work(pipe):
        is_last = False
        while True:
            for name, ask in queries.items():
                try:
                    pipe.send(Message("answer", (name, ask(library))))
                except BirddbError as error:
                    pipe.send(Message("error", str(error)))
            pipe.send(Message("round"))
            if is_last:
                return
            is_last = pipe.poll(0.15)

    return Client(work)
