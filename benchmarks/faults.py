"""Break jobs at random moments, and check that nothing is lost. The status is 1 if anything is."""

import argparse
import dataclasses
import json
import signal
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from common import print_machine, print_target
from harness.jobs import Repertoire
from harness.miniature import few_foils
from harness.rig import new_rig
from harness.trials import run_trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200, help="how many must land")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first trial")
    parser.add_argument("--json", action="store_true", help="print every trial, one to a line")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # To unmount on the way out.
    numbers = range(arguments.first, arguments.first + arguments.faults)
    start, trials = time.perf_counter(), []
    with few_foils(), new_rig() as rig:
        if rig.no_disk:
            print(f"The disk is not filled: {rig.no_disk}.", file=sys.stderr)
        for trial in run_trials(Repertoire(rig), numbers, arguments.seed):
            trials.append(trial)
            if arguments.json:
                print(json.dumps(dataclasses.asdict(trial)), flush=True)
            for problem in trial.problems:
                print(f"{trial.number}, {trial.job}, {trial.fault}: {problem}", file=sys.stderr)
    if not arguments.json:
        report(trials, arguments.faults, time.perf_counter() - start)
    return int(any(trial.problems for trial in trials))


def report(trials, wanted, seconds):
    print_machine()
    landed = [trial for trial in trials if trial.landed]
    for key in ("fault", "job"):
        for name, count in Counter(getattr(trial, key) for trial in landed).items():
            writing = sum(t.was_writing for t in landed if getattr(t, key) == name)
            print(f"{name:24} {count:4} landed, {writing:4} of them on uncommitted writes")
        print()
    answers, errors = sum(t.answers for t in trials), sum(len(t.errors) for t in trials)
    print(f"{len(trials) - len(landed)} more faults left their job to finish.")
    print(f"{answers:,} queries were answered meanwhile, and {errors:,} calls got a clear error.")
    print(f"It took {seconds:.0f} s.\n")
    broken = sum(bool(trial.problems) for trial in trials)
    print_target("faults that cut a job short", len(landed), wanted, len(landed) == wanted)
    print_target("faults that broke a guarantee", broken, 0, not broken)


if __name__ == "__main__":
    sys.exit(main())
