"""Fit the weights in birddb/methods/presence.py, and print them.

References are mixed into the first half of the soundscape: whole, cut to a few seconds, and in
overlapping pairs. Each mix is heard by the library without the clips' recordists, and again by a
few of its species, which may lack the clips' own. Some are also heard with the clips left in, which
stands for a bird that was taught from the same site. Bouts of a clip's background species are left
out. No query is used.
"""

import textwrap
from pathlib import Path

import mixes
import numpy as np
from common import parser, throwaway_home
from sklearn.linear_model import LogisticRegression

import birddb
from birddb.audio.decoding import AudioArray
from birddb.db import recordings
from birddb.db.database import Database
from birddb.db.roots import Roots
from birddb.parallel import ordered_map
from birddb.scoring.bouts import bouts
from birddb.workflows.crossvalidation import CrossValidation, context_of
from birddb.workflows.judging import Judge
from birddb.workflows.warm import open_hashed

RECIPES = {  # The index, its parameters, and the share of the mixes to use.
    "TEXTURE": ("texture", {}, 1),
    "BIRDNET": ("birdnet", {"classes": True}, 0.7),
    "EMBEDDINGS": ("birdnet", {"classes": False}, 0.25),
    "MFCC": ("mfcc", {}, 0.1),
}
FEW_SPECIES = 1, 2, 3, 6, 12, 30
STRANGER_SHARE = 0.6  # Of the clips that a few species hear.


def plan(references, share):
    """List each mix's references, and the seconds to cut them to."""
    rng = np.random.default_rng(0)
    planned = [([one], 30) for one in references]
    planned += [([one], rng.uniform(3, 6)) for one in references]
    planned += [(list(rng.choice(references, 2, replace=False)), 10) for _ in references]
    return [mix for mix in planned if rng.random() < share] + [([], 0)] * 5


def described(search, roots, background, number, clips, seconds):
    audio = [mixes.loudest(mixes.read(roots.path(one.location)), seconds) for one in clips]
    rng = np.random.default_rng(number)
    samples, spans = mixes.mix(background, audio, rng) if clips else (background, [])
    encoder, method = search.index.encoder, search.method
    blocks = AudioArray(samples, mixes.RATE_HZ).blocks(method.sample_rate_hz)
    parts = method.describe_field(blocks, encoder.fitted, workers=1, skip_quiet=True)
    return list(parts), spans


def examples(connection, search, folds, number, clips, parts, spans):
    """Give each bout's features, and whether a clip of its species overlaps it."""
    rng, whole = np.random.default_rng(number), search.census
    truth = whole.species_of[[one.id for one in clips]]
    held_out = [key for one in clips for key in folds.group(one.id)]
    few = rng.permutation(np.setdiff1d(np.arange(len(search.species)), truth))
    if rng.random() > STRANGER_SHARE:
        few = np.concatenate([truth, few])
    others = np.flatnonzero(~np.isin(whole.species_of, few[: rng.choice(FEW_SPECIES)])).tolist()
    context = context_of(clips[0]) if len(clips) == 1 and number % 3 == 0 else None
    libraries = [held_out, held_out + others]
    if number % (3 if len(clips) == 2 else 12) == 1:
        libraries.append(others if number % 2 else [])
    behind = {name for one in clips for name in one.background_species}
    found = []
    for absent in libraries:
        judge = Judge(connection, search, whole.without(absent))
        gaps = search.gaps(connection, context, absent)
        windows = [window for layers in parts for window in judge.windows(layers)]
        for bout in bouts(windows, least_support=search.method.least_support):
            first_s, last_s = search.method.seconds(bout.first_ms, bout.last_ms, 3_600)
            right = [
                species == bout.species and first_s < end_s and start_s < last_s
                for species, (start_s, end_s) in zip(truth, spans, strict=True)
            ]
            if any(right) or search.species[bout.species].scientific_name not in behind:
                found.append((judge.of_bout(bout, gaps).features, any(right)))
    return found


def fit(found):
    features, right = map(np.array, zip(*found, strict=True))
    return (
        LogisticRegression(C=1, fit_intercept=False, max_iter=5_000).fit(features, right).coef_[0]
    )


def weights_for(home, method, share, background):
    with Database(home=home).snapshot() as connection:
        search, roots = open_hashed(connection, method), Roots(connection)
        folds = CrossValidation(connection, search)
        references = [r for r in recordings.listed(connection) if search.census.votes(r.id)]

        def heard(numbered):
            number, (clips, seconds) = numbered
            parts, spans = described(search, roots, background, number, clips, seconds)
            return examples(connection, search, folds, number, clips, parts, spans)

        results = ordered_map(heard, enumerate(plan(references, share)))
        return fit([example for found in results for example in found])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("model_dir", type=Path, help="BirdNET 2.4's weights and labels")
    arguments.add_argument("soundscape", type=Path, help="with its labels' table beside it")
    arguments.add_argument("--only", nargs="+", choices=RECIPES, default=list(RECIPES))
    options = arguments.parse_args()
    background = mixes.empty_half(options.soundscape, 0)
    with throwaway_home() as home:
        library = birddb.Library(home=home)
        library.ingest(options.corpus / "reference.csv")
        for name in options.only:
            method, parameters, share = RECIPES[name]
            if method != "texture":
                library.build_index(method, parameters, model_dir=options.model_dir)
            numbers = " ".join(f"{w:.2f}," for w in weights_for(home, method, share, background))
            print(f"{name} = (", *textwrap.wrap(numbers, 96), sep="\n    ", end="\n)\n", flush=True)


if __name__ == "__main__":
    main()
