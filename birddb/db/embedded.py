"""The embedded PostgreSQL server, started on demand and reached only through a private socket.

HOME/postgres/               mode 700: the wall that keeps other users out
HOME/postgres/data/          the cluster, its socket and its log
HOME/postgres/control.lock   held by the client that is starting or stopping the server
HOME/postgres/alive.lock     held by every server process, which inherits it

A lock, unlike a process id, is released by a crash, cannot be reused, and is seen from other
containers and machines that share the folder.
"""

import contextlib
import fcntl
import hashlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import psycopg
from psycopg.conninfo import make_conninfo

from birddb.errors import BirddbError

MAJOR = "18"
_PORT, _SIDE_PORT = "5432", "5433"  # Only name the socket file.
_MAX_SOCKET_FOLDER_BYTES = 85  # A socket's whole path must fit in 104 bytes on macOS.
_PATIENCE_S = 60
_ROOM_TO_START_BYTES = 16 << 20  # One file of the write-ahead log.
_RECOVERY_LIMIT = "--timeout=900"
_SETTINGS = f"""
# birddb: a socket in this folder, and no TCP.
listen_addresses = ''
port = {_PORT}
unix_socket_directories = '.'
unix_socket_permissions = 0700
log_checkpoints = off
"""


class EmbeddedServer:
    """The server whose files live under one home folder."""

    def __init__(self, home: Path) -> None:
        self.folder = Path(os.path.realpath(home.expanduser())) / "postgres"
        self.data = self.folder / "data"
        self._moved = self.folder / "data.moved"

    def parameters(self) -> dict[str, str]:
        """Return connection parameters, with those that PG* variables could redirect all set."""
        return {
            "host": self._socket_folder(),
            "hostaddr": "",
            "port": _PORT,
            "user": "birddb",
            "dbname": "postgres",
        }

    def start(self) -> None:
        """Create the cluster if there is none, and return once it accepts connections."""
        with self._control() as alive:
            if major := self.other_major():
                raise BirddbError(
                    f"The library in {self.folder.parent} was kept by PostgreSQL {major}, and this"
                    f" birddb has {MAJOR}. Run `birddb db upgrade`, which copies it across and"
                    " keeps the old folder."
                )
            if self._settles_running(alive):
                return
            if not self.data.exists():
                self._create(alive)
            self._launch(alive, _PORT)

    def other_major(self) -> str | None:
        """Return the major version of PostgreSQL that made the data folder, unless it is ours."""
        try:
            major = (self.data / "PG_VERSION").read_text("latin-1").strip()
        except OSError:
            return None
        return major if major.isdecimal() and major != MAJOR else None

    def move(self, programs: Path | None, copy: Callable[[str, Path], Path]) -> Path | None:
        """Replace another major version's data folder, if it is one, and say where that is kept.

        Args:
            programs: The folder of that version's programs, if it is not a usual one.
            copy: Given the old server's address and an empty folder, makes a data folder in that.
        """
        from birddb.db.programs import programs_of, run_program

        stop = ("stop", "--mode=fast", _RECOVERY_LIMIT)
        with self._control() as alive:
            if not (major := self.other_major()):
                return None
            programs = programs_of(major, programs)
            if not _take(alive):  # An earlier birddb, or an interrupted move, left it running.
                run_program("pg_ctl", self.data, *stop, programs=programs)
                self._settles_running(alive)
            # Under another name, its socket takes no other client's writes, which would be lost.
            self._launch(alive, _SIDE_PORT, programs)
            try:
                address = make_conninfo("", **self.parameters() | {"port": _SIDE_PORT})
                made = copy(address, self.folder / "moving")
            finally:
                run_program("pg_ctl", self.data, *stop, programs=programs)
            shutil.rmtree(self._moved, ignore_errors=True)
            made.rename(self._moved)
            shutil.rmtree(self.folder / "moving")
            kept = self.data.rename(self.folder / f"data-{major}-{time.strftime('%Y%m%d-%H%M%S')}")
            self._moved.rename(self.data)
            return kept

    def stop(self) -> bool:
        """Stop the server, and return whether it was running."""
        from birddb.db.programs import run_program

        if not self.folder.exists():
            return False
        with self._control() as alive:
            running = self._settles_running(alive)
            if running:
                run_program("pg_ctl", self.data, "stop", "--mode=fast", _RECOVERY_LIMIT)
            return running

    @contextlib.contextmanager
    def _control(self) -> Iterator[IO[bytes]]:
        """Be the only client that starts or stops the server, and open its `alive` lock."""
        try:
            make_private(self.folder)
            with (
                (self.folder / "control.lock").open("ab") as control,
                (self.folder / "alive.lock").open("ab") as alive,
            ):
                fcntl.flock(control, fcntl.LOCK_EX)
                yield alive
        except OSError as error:
            raise BirddbError(
                f"Cannot keep a database in {self.folder.parent}: {error.strerror}."
                " Set BIRDDB_HOME to a folder that you can write to, or BIRDDB_URL to a server."
            ) from None

    def _launch(self, alive: IO[bytes], port: str, programs: Path | None = None) -> None:
        from birddb.db.programs import run_program

        # PostgreSQL would trust these if their process id had been reused since a crash.
        for leftover in ("postmaster.pid", f".s.PGSQL.{port}.lock"):
            (self.data / leftover).unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):  # After a crash, it has the cause.
            (self.data / "server.log").replace(self.data / "server.log.old")
        options = ("start", f"--options=-p {port}", _RECOVERY_LIMIT)
        try:
            run_program(
                "pg_ctl", self.data, *options, inherit=alive, log="server.log", programs=programs
            )
        except BirddbError as error:
            if shutil.disk_usage(self.data).free < _ROOM_TO_START_BYTES:
                raise BirddbError(
                    f"The embedded server cannot start: No space left on the disk of {self.data}."
                    " Make room elsewhere on that disk, and run the command again. Delete nothing"
                    " in that folder: what was stored is safe there."
                ) from None
            raise BirddbError(f"{error} {self._log_tail()}") from None

    def _settles_running(self, alive: IO[bytes]) -> bool:
        """Wait until the server answers (True), or none of it is left and we hold its lock."""
        conninfo = make_conninfo("", **self.parameters()).encode()
        deadline = time.monotonic() + _PATIENCE_S
        while psycopg.pq.PGconn.ping(conninfo) != psycopg.pq.Ping.OK:
            if _take(alive):
                return False
            if time.monotonic() > deadline:
                raise BirddbError(
                    f"The embedded server in {self.folder} is running but does not answer. If"
                    " another machine shares this folder, run `birddb db stop` there."
                    f" {self._log_tail()}"
                )
            time.sleep(0.05)
        return True

    def _create(self, alive: IO[bytes]) -> None:
        """Make the cluster aside and then move it in, so that a half-made one is never used."""
        from birddb.db.programs import run_program

        if self._moved.exists():  # A move was cut off between its two renames.
            self._moved.rename(self.data)
            return
        fresh = self.folder / "data.new"
        shutil.rmtree(fresh, ignore_errors=True)
        fresh.mkdir(mode=0o700)
        run_program(
            "initdb",
            fresh,
            *("--username=birddb", "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8"),
            *("--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"),
            inherit=alive,
        )
        with (fresh / "postgresql.conf").open("a") as settings:
            settings.write(_SETTINGS)
            settings.flush()
            os.fsync(settings.fileno())
        fresh.rename(self.data)

    def _socket_folder(self) -> str:
        """Name the data folder in a way that libpq takes in any locale: short, with no comma."""
        name = os.fsencode(self.data)
        if len(name) <= _MAX_SOCKET_FOLDER_BYTES and name.isascii() and b"," not in name:
            return str(self.data)
        temporary = tempfile.gettempdir()
        plain = len(temporary) < 50 and temporary.isascii() and "," not in temporary
        links = Path(temporary if plain else "/tmp") / f"birddb-{os.geteuid()}"
        link = links / hashlib.sha256(name).hexdigest()[:16]
        make_private(links)
        with contextlib.suppress(FileExistsError):
            link.symlink_to(self.data)
        return str(link)

    def _log_tail(self) -> str:
        log = self.data / "server.log"
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        return "\n".join([f"The end of {log}:", *lines[-5:]])


def _take(lock: IO[bytes]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def make_private(folder: Path) -> None:
    """Make a folder that only we can enter. An existing one is only ever tightened."""
    with contextlib.suppress(FileExistsError):
        folder.mkdir(mode=0o700, parents=True)
    found = folder.lstat()
    if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode):
        raise BirddbError(
            f"{folder} is not a folder of your own. Run birddb as its owner, or set BIRDDB_HOME"
            " to another place."
        )
    if found.st_mode & 0o077:
        folder.chmod(found.st_mode & 0o700)
