"""An embedded server to break, on a small disk of its own where mounting one is allowed."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from birddb import BirddbError, Library


class Rig:
    """The server, and the states that its library can be put back to.

    Attributes:
        no_disk: Why the server's disk is not its own, and so must not be filled. Otherwise None.
    """

    def __init__(self, folder, no_disk):
        self.folder = folder
        self.no_disk = no_disk
        self.home = folder / "disk/home"
        self.url = self.library().url()
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute("CREATE DATABASE control")
        self.sql("CREATE DATABASE empty")
        # The log must fit on the disk, and must need room for each new file.
        for setting in ("max_wal_size = '64MB'", "wal_recycle = off"):
            self.sql(f"ALTER SYSTEM SET {setting}")
        self.sql("SELECT pg_reload_conf()")

    def library(self):
        """Return a new client, which starts the server if it is down, as a user's would."""
        return Library(home=self.home)

    def sql(self, statement, *parameters):
        with psycopg.connect(self.url, dbname="control", autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def save(self, state):
        self.sql(f"CREATE DATABASE {state} TEMPLATE postgres")

    def load(self, state):
        self.sql("DROP DATABASE postgres WITH (FORCE)")
        self.sql(f"CREATE DATABASE postgres TEMPLATE {state}")
        # Until then, a copied sequence logs no new values, and a crash would make it repeat them.
        self.sql("CHECKPOINT")

    def recover(self):
        """Let a client start the server, and wait out any crash that is still spreading."""
        for is_last in (False, False, True):
            with contextlib.suppress(BirddbError):  # Such as for an old schema.
                self.library().url()
            with contextlib.suppress(*[] if is_last else [psycopg.OperationalError]):
                self.sql("CHECKPOINT")
                return

    def postmaster(self):
        return int((self.home / "postgres/data/postmaster.pid").read_text().split()[0])

    def fill(self, spare_bytes):
        assert self.no_disk is None
        with (self.folder / "disk/ballast").open("wb") as ballast:
            while (room := shutil.disk_usage(self.home).free - spare_bytes) > 0:
                with contextlib.suppress(OSError):  # The server took some of it first.
                    os.posix_fallocate(ballast.fileno(), 0, room)
                    break

    def make_room(self):
        (self.folder / "disk/ballast").unlink(missing_ok=True)


@contextlib.contextmanager
def new_rig():
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="birddb-faults-")))
        no_disk = stack.enter_context(small_disk(folder / "disk", megabytes=256))
        stack.callback(Library(home=folder / "disk/home").stop)
        yield Rig(folder.resolve(), no_disk)


@contextlib.contextmanager
def small_disk(folder, *, megabytes):
    """Make a folder and mount a tmpfs on it. Gives None, or else the reason why it is plain."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "tmpfs", folder]
    if not shutil.which("mount"):
        yield "there is no mount command"
    elif refusal := subprocess.run(mount, capture_output=True, text=True).stderr.strip():
        yield f"no small disk can be mounted here ({refusal.splitlines()[0]})"
    else:
        try:
            assert folder.is_mount()
            yield None
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)
