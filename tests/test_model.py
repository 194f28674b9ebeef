"""Random series of commands, on a library and on a dictionary, which must always agree."""

import itertools
import os
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from conftest import sql
from harness.miniature import FEW_NEIGHBOURS, few_foils, write_song
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from birddb import InputError, Library

NAMES = ("Avis prima", "Avis secunda", "Avis tertia")
UNLABELLED = "unlabelled"
HALVES = ((0.0, 1.5), (1.5, 3.0))
STOCK = {0: NAMES[0], 1: NAMES[0], 2: NAMES[1], 3: NAMES[1], 4: NAMES[2], 5: UNLABELLED}
FILES, UPLOADS = 10, 2

names = st.sampled_from(NAMES)
labels = st.sampled_from([*NAMES, UNLABELLED])
picks = st.integers(0, 11)


@dataclass(frozen=True)
class Entry:
    """A recording. `spans` has a species for each of its halves, the first being its label."""

    label: str
    spans: tuple = ()
    is_manual: bool = False
    removed: bool = False

    def renamed(self, old, new):
        spans = tuple(new if name == old else name for name in self.spans)
        return replace(self, label=new if self.label == old else self.label, spans=spans)


class Agreement(RuleBasedStateMachine):
    def __init__(self, server, template, songs, folder):
        super().__init__()
        self.server, self.songs, self.folder = server, songs, folder
        self.library = Library(server.url(server.database(template)))
        self.entries = {song: Entry(label) for song, label in STOCK.items()}
        self.today = {name: name for name in (*NAMES, UNLABELLED)}
        self.additions = {}
        self.is_pruned = self.has_met_pruning = False
        self.numbers = itertools.count()

    def pick(self, at, songs=None):
        songs = sorted(self.entries if songs is None else songs)
        return songs[at % len(songs)]

    def id_of(self, song):
        listed = self.library.recordings(removed=self.entries[song].removed)
        return next(r.id for r in listed if Path(r.path).name == self.songs[song].name)

    def table(self, header, rows):
        path = self.folder / "table.csv"
        path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
        return path

    @rule(given=st.dictionaries(st.integers(0, FILES - 1), labels, min_size=1, max_size=3))
    def ingest(self, given):
        rows = [(self.songs[song], name) for song, name in given.items()]
        report = self.library.ingest(self.table("file,scientific_name", rows))
        new, conflicts = given.keys() - self.entries.keys(), 0
        for song, name in given.items():
            entry, name = self.entries.setdefault(song, Entry(self.today[name])), self.today[name]
            if entry.removed or entry.is_manual or name in (UNLABELLED, entry.label, *entry.spans):
                continue
            if entry.spans:
                conflicts += 1
            else:
                self.entries[song] = Entry(name)
        removed = sum(self.entries[song].removed for song in given)
        counts = report.added, report.still_removed, len(report.failures)
        assert counts == (len(new), removed, conflicts)

    @rule(song=st.integers(0, FILES - 1), other=names)
    def annotate(self, song, other):
        old = self.entries.get(song, Entry(UNLABELLED))
        spans = (self.today[NAMES[0]] if old.label == UNLABELLED else old.label, self.today[other])
        (first, middle), (_, last) = HALVES
        rows = [
            (self.songs[song], spans[0], first, middle),
            (self.songs[song], spans[1], middle, last),
        ]
        assert not self.library.ingest(self.table("file,scientific_name,start,end", rows)).failures
        if not (old.removed or old.is_manual):
            self.entries[song] = Entry(spans[0], spans)

    @rule(at=picks, name=labels)
    def relabel(self, at, name):
        song = self.pick(at)
        self.library.relabel(self.id_of(song), species=name)
        entry = self.entries[song]
        self.entries[song] = replace(entry.renamed(entry.label, self.today[name]), is_manual=True)
        self.additions.pop(song, None)

    @rule(at=picks)
    def remove(self, at):
        self.set_removed(self.pick(at), True)

    @precondition(lambda self: any(entry.removed for entry in self.entries.values()))
    @rule(at=picks)
    def put_back(self, at):
        self.set_removed(self.pick(at, [s for s, e in self.entries.items() if e.removed]), False)

    def set_removed(self, song, removed):
        self.library.remove(self.id_of(song), undo=not removed)
        self.entries[song] = replace(self.entries[song], removed=removed)
        self.additions.pop(song, None)

    @rule(name=names, into=st.none() | names)
    def merge_or_rename(self, name, into):
        old = self.today[name]
        if into:
            new = self.library.merge_species(name, into=into).scientific_name
            assert new == self.today[into]
        else:
            new = "Nova " + "abcdefghijklmnopqrstuvwxyz"[next(self.numbers)] * 5
            self.library.rename_species(name, new)
        self.today = {key: new if now == old else now for key, now in self.today.items()}
        self.entries = {song: entry.renamed(old, new) for song, entry in self.entries.items()}

    @rule()
    def prune_or_undo(self):
        self.library.prune(undo=self.is_pruned)
        self.is_pruned = not self.is_pruned

    @rule()
    def build(self):
        self.library.build_index()
        self.is_pruned = False

    @rule(song=st.integers(FILES, FILES + UPLOADS - 1), name=names)
    def add_reference(self, song, name):
        old = self.entries.get(song)
        if old and not old.removed and old.label != self.today[name]:
            with pytest.raises(InputError, match="the same audio"):
                self.library.add_reference(self.songs[song], species=name)
            return
        decision = self.library.add_reference(self.songs[song], species=name)
        if not old or old.removed:
            self.entries[song] = Entry(self.today[name])
            if not old:
                self.additions[song] = decision.id

    @precondition(lambda self: self.additions)
    @rule(at=picks)
    def undo_addition(self, at):
        song = self.pick(at, self.additions)
        self.library.undo(self.additions.pop(song))
        self.entries[song] = replace(self.entries[song], removed=True)

    @rule()
    def move_by_backup(self):
        file = self.library.backup(self.folder / "backup.zip", overwrite=True).file
        self.library = Library(self.server.url(self.server.database()))
        self.library.restore(file)

    @invariant()
    def agrees(self):
        self.lists_the_same()
        self.counts_and_answers_the_same()
        self.finds_what_is_live_and_nothing_else()

    def lists_the_same(self):
        for removed in (False, True):
            listed = [
                (Path(r.path).name, r.scientific_name, r.spans)
                for r in self.library.recordings(removed=removed)
            ]
            assert sorted(listed) == sorted(
                (
                    self.songs[song].name,
                    e.label,
                    tuple((n, *at) for n, at in zip(e.spans, HALVES, strict=False)),
                )
                for song, e in self.entries.items()
                if e.removed == removed
            )

    def counts_and_answers_the_same(self):
        live = [entry for entry in self.entries.values() if not entry.removed]
        species = {name for entry in live for name in (entry.label, *entry.spans)} - {UNLABELLED}
        status = self.library.status()
        counts = status.recordings, status.removed, status.species, status.missing_audio
        assert counts == (len(live), len(self.entries) - len(live), len(species), 0)
        (index,) = status.indexes
        assert (index.recordings, index.behind) == (len(live), 0)
        assert self.is_pruned or not index.pruned_codes
        assert sql(self.library, "SELECT count(*) FROM birddb.recordings_view") == [(len(live),)]
        assert self.library.check().damage == ()
        self.has_met_pruning |= index.pruned_codes > 0
        if species:
            candidates = self.library.identify(self.songs[-1], top=10).candidates
            assert {candidate.scientific_name for candidate in candidates} == species

    def finds_what_is_live_and_nothing_else(self):
        live = {self.songs[song].name for song, entry in self.entries.items() if not entry.removed}
        for song in self.entries:
            found = [Path(place.recording).name for place in self.library.similar(self.songs[song])]
            assert set(found) <= live
            assert self.entries[song].removed or found[0] == self.songs[song].name


@pytest.fixture(scope="module")
def start(server, tmp_path_factory):
    """Gives a function that starts a series."""
    folder, template = tmp_path_factory.mktemp("model"), server.database()
    # Each half has a voice of its own, so that both have codes, and some of those get pruned.
    songs = [write_song(folder, n, (n // 2, 1.5), (n % 8, 1.5)) for n in range(FILES + UPLOADS)]
    songs.append(write_song(folder, 99, *((voice, 1.5) for voice in range(8))))
    with few_foils():
        stocked = Library(server.url(template))
        stocked.build_index(parameters=FEW_NEIGHBOURS)
        for name in (*NAMES, UNLABELLED):
            stocked.ingest(*(songs[s] for s in STOCK if STOCK[s] == name), species=name)
        yield lambda: Agreement(server, template, songs, folder)


def test_a_series_of_every_command_agrees(start):
    """A few random series leave some commands out."""
    series = start()
    for command, *arguments in (
        ("prune_or_undo",),
        ("ingest", {0: NAMES[1], 5: NAMES[2], 6: UNLABELLED}),
        ("annotate", 6, NAMES[1]),
        ("add_reference", FILES, NAMES[2]),
        ("remove", 1),
        ("relabel", 6, NAMES[2]),
        ("move_by_backup",),
        ("undo_addition", 0),
        ("merge_or_rename", NAMES[1], None),
        ("prune_or_undo",),
        ("build",),
        ("merge_or_rename", NAMES[0], NAMES[1]),
        ("put_back", 0),
    ):
        getattr(series, command)(*arguments)
        series.agrees()
    assert series.has_met_pruning


def test_random_series_agree(start):
    """BIRDDB_TEST_SERIES=100 searches for longer, and shortens any series that fails."""
    many = int(os.environ.get("BIRDDB_TEST_SERIES", 0))
    limits = settings(
        max_examples=many or 2,
        stateful_step_count=25 if many else 10,
        phases=list(Phase) if many else [Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(1)(start), settings=limits)
