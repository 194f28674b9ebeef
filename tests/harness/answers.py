"""A library's answers as plain data, to be kept and compared with a later version's."""

import dataclasses
import json
from pathlib import Path

import numpy as np

from birddb import Context
from birddb.synthesis.songs import RATE_HZ
from harness.miniature import samples_of

QUERIES = [[900, [2, 5]], [901, [6, 5]], [902, [1, 4]], [903, [7, 3]], [904, [4, 3], [3, 4]]]
"""A seed, and then each voice with its seconds."""


def fingerprints(queries):
    return [float(np.abs(samples_of(*query)).sum(dtype=float)) for query in queries]


def answers_of(library, queries):
    found = {
        "recordings": library.recordings(),
        "removed": library.recordings(removed=True),
        "species": library.species(),
        "detections": list(library.detections()),
        "decisions": library.decisions(),
        "codes": [(i.method, i.recordings, i.codes, i.pruned_codes) for i in library.indexes()],
    }
    here = Context(latitude=48, longitude=11)
    for query in queries:
        samples, rate = samples_of(*query), {"sample_rate_hz": RATE_HZ}
        found[f"identify {query[0]}"] = library.identify(samples, context=here, top=2, **rate)
        found[f"similar {query[0]}"] = library.similar(samples, top=1, **rate)
        found[f"detect {query[0]}"] = library.detect(samples, context=here, **rate)
    return json.loads(json.dumps(found, default=_plain))


def _plain(value):
    if not dataclasses.is_dataclass(value):
        return value.isoformat()
    return {
        name: Path(part).name if name in ("path", "file", "recording") and part else part
        for name, part in vars(value).items()
        if name != "made_at"  # It is given in the machine's time zone.
    }
