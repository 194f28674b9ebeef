"""Small synthetic libraries that still have many buckets, and codes to prune."""

import contextlib
import functools
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import psycopg
import soundfile

from birddb.db.database import Database
from birddb.db.migrate import migrate
from birddb.synthesis import foils
from birddb.synthesis.songs import RATE_HZ, VOICES, sing
from birddb.workflows import fitting, foiling

FEW_NEIGHBOURS = {"neighbours": 10}
"""Among the usual hundred, a tiny library's every code finds one with its label."""


_few_described = functools.cache(foiling.described_foils.__wrapped__)


@contextlib.contextmanager
def few_foils():
    """Use one foil in twelve. They are most of a tiny index's size, and of the time to fit it."""
    kinds = foils.KINDS[::12]
    with (
        mock.patch.object(foils, "KINDS", kinds),
        mock.patch.multiple(foiling, KINDS=kinds, described_foils=_few_described),
        mock.patch.object(fitting, "described_foils", _few_described),
    ):
        yield


def samples_of(seed, *parts):
    """Synthesise some voices, one after another. Each part is a voice's number and its seconds."""
    rng = np.random.default_rng(seed)
    return np.concatenate([sing(VOICES[voice], rng, duration_s=s) for voice, s in parts])


def write_song(folder, seed, *parts):
    """Write those samples in the subfolder of the first voice's species."""
    path = folder / VOICES[parts[0][0]].scientific_name / f"{seed}.flac"
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples_of(seed, *parts), RATE_HZ)
    return path


def write_references(folder, *, each, duration_s):
    """Write songs of four species. The first of each ends with another's song, for pruning."""
    voices = (2, 3, 5, 6)
    return [
        write_song(
            folder, 100 * voice + number, (voice, duration_s), *[(intruder, 3)] * (not number)
        )
        for voice, intruder in zip(voices, voices[1:] + voices[:1], strict=True)
        for number in range(each)
    ]


def load_released(url):
    """Fill an empty database with the library that `test_upgrade.py` describes."""
    migrate(Database(url).open, "0002")
    with (
        psycopg.connect(url) as connection,
        zipfile.ZipFile(Path(__file__).parent.parent / "data/library-0002.zip") as tables,
    ):
        connection.execute("DELETE FROM birddb.library")
        for table in tables.namelist():
            with connection.cursor().copy(f"COPY birddb.{table} FROM STDIN") as copy:
                copy.write(tables.read(table))
            if table not in ("library", "codes", "buckets"):
                sequence = f"pg_get_serial_sequence('birddb.{table}', 'id')"
                connection.execute(f"SELECT setval({sequence}, max(id)) FROM birddb.{table}")
