"""Make a small library from synthetic audio, and keep it with its answers for later versions.

    python tests/data/make_library.py

writes `backup-SCHEMA.zip` and `backup-SCHEMA.json` beside this file. Run it before each release
that changes the schema. Never replace those of a release: `test_kept.py` opens every one.
"""

import json
import os
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import psycopg

sys.path.append(str(Path(__file__).resolve().parent.parent))

from harness.answers import QUERIES, answers_of, fingerprints
from harness.miniature import FEW_NEIGHBOURS, few_foils, write_references, write_song

from birddb import Context, Library
from birddb.methods.texture import Texture
from birddb.synthesis.songs import VOICES


def stock(library, audio):
    """Give the library some of everything that it can hold."""
    rows = ["file,scientific_name,common_name,latitude,longitude,date,time,recordist,start,end"]
    voices = {voice.scientific_name: voice for voice in VOICES}
    for number, path in enumerate(write_references(audio, each=9, duration_s=19)):
        voice = voices[path.parent.name]
        place = f"{voice.latitude + number % 9 / 10},{voice.longitude}"
        rows.append(
            f"{path.relative_to(audio)},{path.parent.name},{voice.common_name},{place},"
            f"2024-05-{1 + number % 9:02},{5 + number % 3}:30,Synthesiser {number % 9},,"
        )
    duet = write_song(audio, 1, (0, 4), (1, 4)).relative_to(audio)
    rows += [f"{duet},{VOICES[n].scientific_name},,,,,,,{4 * n},{4 * n + 4}" for n in (0, 1)]
    (audio / "table.csv").write_text("\n".join(rows))

    library.build_index(parameters=FEW_NEIGHBOURS | {"bits": 128})
    assert not library.ingest(audio / "table.csv").failures
    library.ingest(write_song(audio, 2, (4, 3)), species="unlabelled")
    library.add_reference(
        write_song(audio, 3, (7, 1)), species=VOICES[7].scientific_name, by="Synthesiser"
    )
    library.alias_species(VOICES[2].scientific_name, "Synthetica olim")
    library.relabel(2, species=VOICES[2].scientific_name)
    library.prune()
    library.remove(3)
    field = write_song(audio, 4, (2, 5), (5, 5))
    here = Context(latitude=48, longitude=11)
    list(library.detect_many(field, context=here, site="Pond", min_confidence=0.01))
    library.review(next(iter(library.detections())).id, "confirm", by="Synthesiser")
    (index,) = library.indexes()
    assert (index.buckets > 1, index.pruned_codes > 0, index.calibrated) == (True,) * 3, index


def coarsely(fit):
    """Keep 8 bits of each fitted number, so that the file compresses."""

    def fit_coarsely(*arguments):
        return {
            name: (array.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)
            for name, array in fit(*arguments).items()
        }

    return fit_coarsely


def squeeze(source, target, secret):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            assert secret not in old.read(name), f"{name} holds a path of this machine"
            new.writestr(name, old.read(name))


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        os.environ["BIRDDB_HOME"] = str(folder / "home")
        library = Library(home=folder / "home")
        try:
            with few_foils(), mock.patch.object(Texture, "fit", coarsely(Texture.fit)):
                stock(library, folder / "synthetic")
            with psycopg.connect(library.url()) as connection:
                move = "UPDATE birddb.audio_roots SET path = replace(path, %s, '')"
                connection.execute(move, [str(folder)])
            made = library.backup(folder / "backup.zip")
            kept = {
                "queries": QUERIES,
                "fingerprints": fingerprints(QUERIES),
                "answers": answers_of(Library(library.url()), QUERIES),
            }
        finally:
            library.stop()
        target = Path(__file__).with_name(f"backup-{made.schema}.zip")
        squeeze(made.file, target, os.fsencode(folder))
    text = json.dumps(kept, separators=(",", ":")).replace('},{"', '},\n{"')
    assert str(folder) not in text
    target.with_suffix(".json").write_text(text + "\n")
    print(f"{target.name}: {target.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
