"""One fault in one job, and what must hold afterwards."""

import contextlib
import itertools
import random
import time
import traceback
from collections import Counter
from dataclasses import dataclass, field

from birddb import BirddbError
from harness import clients, jobs
from harness.faults import FAULTS, Target

_ATTEMPTS = 12


@dataclass
class Trial:
    """What happened.

    Attributes:
        moment: The exchange at which the victim was struck, or just after which.
        landed: Whether the fault cut the job short. Those that do not are not counted.
        was_writing: Whether the victim had uncommitted writes at that exchange.
        answers: How many queries were answered meanwhile.
        errors: The messages of those that were refused, and of the jobs.
        problems: The guarantees that were broken.
    """

    number: int
    job: str
    fault: str
    moment: int = 0
    landed: bool = False
    was_writing: bool = False
    answers: int = 0
    errors: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def run_trials(repertoire, numbers, seed):
    """Give a trial for each number, after any attempts at it that did not land.

    Jobs and faults take turns, so that any run of numbers spreads evenly over both.
    """
    names = [n for n, fault in FAULTS.items() if not (fault.needs_disk and repertoire.rig.no_disk)]
    pairs = list(itertools.product(range(len(jobs.NAMES)), range(len(names))))
    for number in numbers:
        lap, turn = pairs[number % len(pairs)]
        job, fault = jobs.NAMES[(lap + turn + seed) % len(jobs.NAMES)], names[turn]
        for attempt in range(_ATTEMPTS):
            trial = Trial(number, job, fault)
            _run(repertoire, trial, random.Random(f"{seed} {number} {attempt}"))
            yield trial
            if trial.landed or trial.problems:
                break


def _run(repertoire, trial, rng):
    job, rehearsal = repertoire.jobs[trial.job], repertoire.rehearsal(trial.job)
    rig, fault = repertoire.rig, FAULTS[trial.fault]
    rig.load(job.state)
    chosen = rng.randrange(len(job.clients))
    trial.moment = rng.randrange(rehearsal.exchanges[chosen])
    with contextlib.ExitStack() as stack:
        stack.callback(rig.make_room)

        def started(client):
            return stack.enter_context(contextlib.closing(client))

        workers = [
            started(clients.worker(rig.library(), calls, trial.moment if at == chosen else None))
            for at, calls in enumerate(job.clients)
        ]
        victim = workers[chosen]
        paused = len(workers) == 1 and victim.hears("paused")
        watcher = started(clients.watcher(rig.library(), repertoire.queries))
        if paused := paused or victim.hears("paused"):
            watcher.hears("round", 0.5)  # It may have to wait for the victim's locks.
            _strike(rig, victim, paused.content, trial, rng)
        for worker in workers:
            worker.join()
        watcher.nudge()
        watcher.join()

    trial.landed = bool(paused) and victim.end.kind != "finished"
    for client in (*workers, watcher):
        kind, message = client.end
        may_fail = client is victim or not fault.is_private
        if kind in ("crashed", "hung") or (kind != "finished" and not may_fail):
            trial.problems.append(f"A client {kind}: {message}")
        trial.errors += client.sent("error") + client.sent("refused")
    trial.answers = len(watcher.sent("answer"))
    try:
        rig.recover()
        trial.problems += _query_problems(repertoire, job, rehearsal, watcher, fault)
        trial.problems += _losses(rig.library(), job, rehearsal, workers)
        trial.problems += _unfinished(repertoire, job, rehearsal)
    except Exception:
        trial.problems.append(f"The library cannot be used afterwards: {traceback.format_exc()}")


def _strike(rig, victim, backend, trial, rng):
    """Strike between two exchanges, or let the victim go and strike within the next few."""
    writing = dict(rig.sql("SELECT pid, backend_xid IS NOT NULL FROM pg_stat_activity"))
    trial.was_writing = writing.get(backend, False)
    target = Target(rig, victim, backend, list(writing), rng.choice([0, 0, 1 << 14, 1 << 16]))
    if in_flight := rng.random() < 0.5:
        victim.nudge()
        time.sleep(rng.uniform(0, 0.002))
    FAULTS[trial.fault].strike(target)
    if not in_flight:
        victim.nudge()


def _query_problems(repertoire, job, rehearsal, watcher, fault):
    """Every answer must be that of a whole index, and only a server's fault excuses an error."""
    is_stocked = bool(rehearsal.before)
    if fault.is_private and is_stocked:
        yield from (f"A query failed: {error}" for error in watcher.sent("error"))
    for name, answer in watcher.sent("answer"):
        if name == "check":
            is_whole = answer == ()
        elif job.is_repeatable:
            is_whole = (name, answer) in rehearsal.answers
        elif name == "similar":
            is_whole = not is_stocked or _is_itself(answer, repertoire.probe)
        else:
            best = [candidate.scientific_name for candidate in answer.candidates[:1]]
            is_whole = not is_stocked or best == [repertoire.probe.parent.name]
        if not is_whole:
            yield f"{name} saw no whole index: {answer}"


def _losses(library, job, rehearsal, workers):
    """Look at the library as the fault left it, before anything is run again."""
    try:
        listed = Counter(recording.path for recording in library.recordings())
    except BirddbError as error:
        if job.state == "released" and "birddb db upgrade" in str(error):
            return
        raise
    acknowledged = [paths for worker in workers for paths in worker.sent("acknowledged")]
    added = {path for adds, _ in acknowledged for path in adds}
    removed = {path for _, removes in acknowledged for path in removes}
    removals = [call.removes for calls in job.clients for call in calls]
    for what, paths in {
        "Lost": (rehearsal.before.difference(*removals) | added) - listed.keys(),
        "Doubled": [path for path, count in listed.items() if count > 1],
        "Back after its removal": removed & listed.keys(),
        "Removed in part": [some for some in removals if 0 < len(some & listed.keys()) < len(some)],
        "Not searchable": [path for path in added if not _is_itself(library.similar(path), path)],
        "Damaged": library.check().damage,
    }.items():
        if paths:
            yield f"{what}: {paths}"


def _unfinished(repertoire, job, rehearsal):
    for call in itertools.chain(*job.clients):
        call.run(repertoire.rig.library())
    for part, found in repertoire.outcome(job).items():
        if found != rehearsal.outcome[part]:
            yield f"Run again, the job left {part} as {found}, not {rehearsal.outcome[part]}"


def _is_itself(places, path):
    return bool(places) and places[0].recording == str(path)
