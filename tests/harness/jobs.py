"""The jobs that faults interrupt, and what each does when nothing goes wrong."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from birddb import BirddbError
from harness.clients import at_each_exchange
from harness.miniature import FEW_NEIGHBOURS, load_released, write_references, write_song

NAMES = ("first ingest", "crowd", "prune", "rebuild", "removal", "migration", "ingest")


class Call(NamedTuple):
    """A command, and the paths that its return acknowledges as added or removed."""

    run: Callable
    adds: frozenset = frozenset()
    removes: frozenset = frozenset()


class Job(NamedTuple):
    """The state to start from, and the calls of each of some clients that work at once.

    Attributes:
        is_repeatable: Whether it always passes through the same states. An ingest's batches close
            by the clock, so it does not.
    """

    state: str
    clients: list[list[Call]]
    is_repeatable: bool = True


@dataclass
class Rehearsal:
    """What a job did, with no fault, and with its clients one after another.

    Attributes:
        exchanges: How many each client had with the server.
        answers: What each query gave at the start and after every commit.
    """

    before: set
    exchanges: list = field(default_factory=list)
    answers: list = field(default_factory=list)
    outcome: dict = field(default_factory=dict)


class Repertoire:
    """Synthetic audio, the states that jobs start from, and the queries that watch them."""

    def __init__(self, rig):
        self.rig = rig
        audio = rig.folder / "audio"
        references = write_references(audio / "references", each=2, duration_s=86)
        self.probe = write_song(audio / "references", 1, (0, 3))
        new = [write_song(audio / "new", seed, (seed % 8, 3)) for seed in range(10, 16)]

        library = rig.library()
        library.build_index(parameters=FEW_NEIGHBOURS)
        library.ingest(audio / "references")
        rig.save("stocked")
        library.prune()
        (index,) = library.indexes()
        assert index.buckets > 1, f"{index.codes} codes are too few to have buckets"
        assert index.pruned_codes, "nothing in the library can be pruned"
        rig.save("pruned")
        rig.load("empty")
        load_released(rig.url)
        rig.save("released")

        prune = Call(lambda library: library.prune())
        rebuild = Call(lambda library: library.build_index(parameters={"bits": 128}))
        # The later ingests grow the library by half, and the later removal frees a fifth of it.
        self.jobs = {
            "first ingest": Job("empty", [[_ingest(self.probe, *new[:3])]], False),
            "ingest": Job("pruned", [[_ingest(*new[:2]), _ingest(*new[2:])]], False),
            "prune": Job("stocked", [[prune]]),
            "rebuild": Job("pruned", [[rebuild]]),
            "removal": Job("stocked", [[_remove(references[1]), _remove(*references[2:4])]]),
            "migration": Job("released", [[Call(lambda library: library.upgrade())]]),
            "crowd": Job("stocked", [[_ingest(*new[:4])], [_ingest(*new[2:])], [prune]], False),
        }
        self.queries = {
            "identify": lambda library: library.identify(self.probe, top=8),
            "similar": lambda library: library.similar(self.probe),
            "check": lambda library: library.check().damage,
        }
        self.rehearsal = functools.cache(self._rehearse)

    def outcome(self, job):
        """Sum up what a finished job must have left, however it got there."""
        library = self.rig.library()
        found = {
            "recordings": sorted((r.path, r.scientific_name) for r in library.recordings()),
            "removed": sorted(r.path for r in library.recordings(removed=True)),
            "indexes": [
                (i.method, i.parameters, i.recordings, i.behind, i.pruned_codes > 0)
                for i in library.indexes()
            ],
            "check": library.check().damage,
        }
        return found | (dict(self._answers()) if job.is_repeatable else {})

    def _answers(self):
        library = self.rig.library()
        for name in ("identify", "similar"):
            try:
                yield name, self.queries[name](library)
            except BirddbError:
                continue  # The schema is still the old one.

    def _rehearse(self, name):
        job = self.jobs[name]
        self.rig.load(job.state)
        known = job.state in ("stocked", "pruned")
        seen = Rehearsal({r.path for r in self.rig.library().recordings()} if known else set())

        def look():
            if job.is_repeatable:
                seen.answers += self._answers()

        def count(number, _connection):
            seen.exchanges[-1] = number + 1

        look()
        for calls in job.clients:
            seen.exchanges.append(0)
            with at_each_exchange(count, look):
                for call in calls:
                    call.run(self.rig.library())
        seen.outcome = self.outcome(job)
        assert seen.outcome["check"] == ()
        return seen


def _ingest(*paths):
    table = paths[0].parents[2] / f"{paths[0].stem}-{paths[-1].stem}.csv"
    rows = [f"{path.relative_to(table.parent)},{path.parent.name}" for path in paths]
    table.write_text("\n".join(["file,scientific_name", *rows]))

    def run(library):
        assert library.ingest(table).failures == []

    return Call(run, adds=frozenset(map(str, paths)))


def _remove(*paths):
    return Call(lambda library: library.remove(*paths), removes=frozenset(map(str, paths)))
