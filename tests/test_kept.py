"""Every library that `data/make_library.py` has kept must still open, with the same answers."""

import json

import pytest
from conftest import ROOT, best
from harness.answers import answers_of, fingerprints

from birddb import Library

KEPT = sorted(ROOT.glob("tests/data/backup-*.zip"))


def differences(found, expected, where=""):
    """Allow only for fields that have been added, and for rounding, which can flip a code's bit."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for name, part in expected.items():
            yield from differences(found.get(name, "nothing"), part, f"{where}/{name}")
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        for at, pair in enumerate(zip(found, expected, strict=True)):
            yield from differences(*pair, f"{where}/{at}")
    elif found != (pytest.approx(expected, abs=2e-3) if isinstance(expected, float) else expected):
        yield f"{where}: {found}, not {expected}"


def test_a_library_is_kept():
    assert KEPT


@pytest.mark.parametrize("backup", KEPT, ids=lambda path: path.stem)
def test_it_gives_the_same_answers_and_takes_more(backup, bare_url, song):
    kept = json.loads(backup.with_suffix(".json").read_text())
    queries = kept["queries"]
    assert fingerprints(queries) == pytest.approx(kept["fingerprints"]), "the synthesiser changed"
    library = Library(bare_url)
    library.restore(backup)
    library.upgrade()
    report = library.check()
    assert (report.damage, report.stored_files) == ((), 1)
    found = list(differences(answers_of(library, queries), kept["answers"]))
    assert not found, "\n".join(found)

    library.prune(undo=True)
    assert library.ingest(song("new.wav", 4), species="Newcomer").added == 1
    assert best(library, song("query.wav", 4)) == "Newcomer"
    assert library.check().damage == ()
