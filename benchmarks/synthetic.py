"""Large synthetic libraries, whose codes are derived from the corpus's references.

Each reference is played at several speeds, which shifts its pitch, over noise. A species at one
speed is a species of its own. These are then copied, with bits flipped at random, until there are
enough codes. The copies are stored by the code that stores any ingest, but have no audio files.
"""

import hashlib
import itertools

import mixes
import numpy as np

from birddb.audio.decoding import AudioArray
from birddb.db import recordings, saving
from birddb.db.database import Database, reading, writing
from birddb.db.recordings import StoredRecording
from birddb.db.roots import Roots
from birddb.parallel import ordered_map
from birddb.workflows.bucketing import add_codes
from birddb.workflows.opened import open_named

SPEEDS = 0.8, 0.86, 0.92, 0.97, 1.03, 1.09, 1.16, 1.25
SPECIES = 1_000
BATCH = 128  # As in an ingest.


def variants(home):
    """Return each reference at each speed, with its new species' number and its codes."""
    with Database(home=home).snapshot() as connection:
        encoder, roots = open_named(connection, "texture").encoder, Roots(connection)
        references = recordings.listed(connection)
        paths = {one.id: roots.path(one.location) for one in references}
    names = sorted({one.scientific_name for one in references})

    def played(reference):
        rng, clip = np.random.default_rng(reference.id), mixes.read(paths[reference.id])
        found = []
        for at, speed in enumerate(SPEEDS):
            noise = rng.standard_normal(len(clip), np.float32) * clip.std() * rng.uniform(0.03, 0.3)
            codes = encoder.encode(AudioArray(clip + noise, round(mixes.RATE_HZ * speed)))
            number = at * len(names) + names.index(reference.scientific_name)
            found.append((reference, number % (SPECIES - len(names)), codes))
        return [variant for variant in found if len(variant[2])]

    return list(itertools.chain.from_iterable(ordered_map(played, references)))


def copies(sources, first):
    """Give numbered copies without end, each with an eighth of its bits flipped."""
    for number in itertools.count(first):
        rng = np.random.default_rng(number)
        reference, species, codes = sources[number % len(sources)]
        codes = codes.copy()
        codes["code"] ^= np.bitwise_and.reduce(
            rng.integers(0, 256, (3, *codes["code"].shape), np.uint8)
        )
        digest = hashlib.sha256(b"%d" % number).digest()
        recording = StoredRecording(
            root_id=reference.root_id,
            path=f"synthetic/{number}.ogg",
            file_bytes=10**9 + number,
            file_sha256=digest,
            audio_sha256=digest,
            duration_s=reference.duration_s * 1.25,
            sample_rate_hz=mixes.RATE_HZ,
            channels=1,
            scientific_name=f"Synthetica {species}",
            label_source="table",
            latitude=reference.latitude and reference.latitude + rng.uniform(-1, 1),
            longitude=reference.longitude,
            elevation_m=reference.elevation_m,
            local_time=reference.local_time,
            recordist=reference.recordist or f"Unknown {reference.id}",
        )
        yield recording, codes


def store(home, sources, codes_in_all):
    """Add copies until the library has this many codes."""
    with Database(home=home).connect() as connection:
        with reading(connection):
            index = open_named(connection, "texture")
            ((first, held),) = connection.execute("SELECT count(*), sum(count) FROM birddb.codes")
        supply = copies(sources, first)
        while held < codes_in_all:
            batch = list(itertools.islice(supply, BATCH))
            with writing(connection):
                ids = saving.save(connection, [recording for recording, _ in batch])
                add_codes(connection, index, zip(ids, (c for _, c in batch), strict=True))
            held += sum(len(codes) for _, codes in batch)
        # A real library of this size has been refitted for the last time, which needs audio.
        connection.execute("UPDATE birddb.indexes SET fitted_for = 4000")
