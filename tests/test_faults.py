"""A seeded few of the faults of `benchmarks/faults.py`, in a process that is safe to fork."""

import json
import re
import subprocess
import sys

import pytest
from conftest import ROOT
from harness import jobs
from harness.faults import FAULTS
from harness.rig import new_rig

from birddb import BirddbError


def test_each_fault_and_each_job_loses_nothing():
    done = subprocess.run(
        [sys.executable, ROOT / "benchmarks/faults.py", "--json", f"--faults={len(FAULTS)}"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    trials = [json.loads(line) for line in done.stdout.splitlines()]
    landed = [trial for trial in trials if trial["landed"]]
    assert len(landed) == len(FAULTS)
    assert any(trial["was_writing"] for trial in landed)
    assert sum(trial["answers"] for trial in landed) > len(landed)
    if "The disk is not filled" in done.stderr:
        pytest.skip(f"All else held. {done.stderr.strip()}")
    assert {trial["job"] for trial in landed} == set(jobs.NAMES)
    assert {trial["fault"] for trial in landed} == set(FAULTS)
    for trial in landed:
        if FAULTS[trial["fault"]].needs_disk:
            assert re.search("No space left|wrote only|closed the connection", str(trial["errors"]))


def test_a_server_that_cannot_start_on_a_full_disk_says_so_and_starts_later():
    with new_rig() as rig:
        if rig.no_disk:
            pytest.skip(rig.no_disk)
        rig.library().stop()
        rig.fill(0)
        with pytest.raises(BirddbError, match=r"No space left.*Delete nothing"):
            rig.library().status()
        rig.make_room()
        assert rig.library().status().recordings == 0
