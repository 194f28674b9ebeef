"""Whether background species help `mfcc` as weak labels, cross-validated on the references."""

import numpy as np
from common import all_codes, parser, throwaway_home

import birddb
from birddb.db import recordings, supports
from birddb.db.database import Database
from birddb.parallel import ordered_map
from birddb.scoring import discrimination
from birddb.scoring.metrics import rank
from birddb.workflows.crossvalidation import CrossValidation
from birddb.workflows.warm import open_hashed

WEIGHTS = (0, 0.1, 0.3, 1)


def experiment(connection):
    search = open_hashed(connection, "mfcc")
    census, method = search.census, search.method
    folds = CrossValidation(connection, search)
    members = supports.members(connection, search.index.stored.id)
    stored = all_codes(connection, search)
    codes = {m.recording_id: stored[stored["recording"] == m.recording_id] for m in members}
    names = [species.scientific_name for species in search.species]
    primary = census.species_of[:, None] == np.arange(len(names))
    background = np.zeros_like(primary)
    for recording in recordings.by_ids(connection, codes):
        background[recording.id] = np.isin(names, recording.background_species)
    fold_bits = np.zeros(len(primary), np.uint8)
    fold_bits[list(codes)] = [1 << member.fold for member in members]

    def reciprocal_ranks(view, keys):
        """For each recording that has a reference, 1/rank at each weight of background votes."""

        def one(key):
            others = view.census.without(folds.group(key))
            scores = method.score_recordings(view.matches(connection, codes[key], others), others)
            top = np.argsort(-scores)[: method.top_recordings]
            label = census.species_of[key]
            votes = (scores[top] @ (primary[top] + weight * background[top]) for weight in WEIGHTS)
            return [1 / rank(vote, label) for vote in votes] if others.codes[label] else None

        return list(filter(None, ordered_map(one, keys)))

    for weight, value in zip(
        WEIGHTS, np.mean(reciprocal_ranks(search, codes), axis=0), strict=True
    ):
        print(f"not pruned, background votes weighted {weight}: mAP {value:.3f}", flush=True)

    def support(key):
        label = census.species_of[key]
        found = [
            m.recordings for m in search.matches(connection, codes[key], census.without([key]))
        ]
        allies = primary[:, label], primary[:, label] | background[:, label]
        return [discrimination.support(np.vstack(found), fold_bits * some) for some in allies]

    found = dict(zip(codes, ordered_map(support, codes), strict=True))
    for at, name in enumerate(("primary labels", "background labels too")):
        results = []
        for fold in range(discrimination.FOLDS):
            kept = [
                codes[key][discrimination.kept(found[key][at], without_fold=fold)] for key in codes
            ]
            view = search.over(np.concatenate(kept), search.prefix)
            results += reciprocal_ranks(view, [m.recording_id for m in members if m.fold == fold])
        print(f"pruned by {name}: mAP {np.mean(results, axis=0)[0]:.3f}", flush=True)


def main():
    corpus = parser(__doc__).parse_args().corpus
    with throwaway_home() as home:
        library = birddb.Library(home=home)
        library.ingest(corpus / "reference.csv")
        library.build_index("mfcc")
        with Database(home=home).snapshot() as connection:
            experiment(connection)


if __name__ == "__main__":
    main()
