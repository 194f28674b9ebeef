"""What each step of the two papers contributes, beside the default method."""

import numpy as np
from common import bare_birdnet_s, parser, print_machine, print_target, throwaway_home, timed

import birddb
from birddb.audio.decoding import AudioFile
from birddb.db.database import Database
from birddb.parallel import ordered_map
from birddb.scoring.metrics import average_precision
from birddb.sources import read_sources
from birddb.workflows.warm import open_hashed

HEADINGS = (
    "| System | mAP | With background | Top five | Of recordings | Build, s | Evaluate, s | MB |"
)


def map_of_recordings(home, queries):
    """Joly's tuning measure: rank the references, of which the query's species' are right."""
    with Database(home=home).snapshot() as connection:
        search = open_hashed(connection, "mfcc")
        ids = search.census.recording_ids
        names = np.array(
            [search.species[at].scientific_name for at in search.census.species_of[ids]]
        )

        def precision(record):
            codes = search.index.encoder.encode(AudioFile(record.path))
            matches = search.matches(connection, codes, search.census)
            scores = search.method.score_recordings(matches, search.census)[ids]
            return average_precision(scores, np.flatnonzero(names == record.species))

        return np.mean(list(ordered_map(precision, read_sources([queries]).records)))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--model-dir", help="BirdNET 2.4's weights and labels, to compare with")
    options = arguments.parse_args()
    reference, queries = options.corpus / "reference.csv", options.corpus / "queries.csv"
    print_machine()
    print(HEADINGS, "|---" * 8 + "|", sep="\n")

    with throwaway_home() as home:
        library = birddb.Library(home=home)
        library.ingest(reference)

        def row(name, method, build_s, *, context=False):
            result, seconds = timed(library.evaluate, queries, method=method, use_context=context)
            size = next(index.size_bytes for index in library.indexes() if index.method == method)
            by_recording = (
                method == "mfcc" and not context and f"{map_of_recordings(home, queries):.3f}"
            )
            print(
                f"| {name} | {result.map:.3f} | {result.map_with_background:.3f} |"
                f" {result.map_top5:.3f} | {by_recording or ''} | {build_s:.0f} | {seconds:.0f} |"
                f" {size / 1e6:.1f} |",
                flush=True,
            )
            return result.map, seconds

        _, build_s = timed(library.build_index, "mfcc", {"weighting": False})
        row("`mfcc`, raw", "mfcc", build_s)
        row("`mfcc`, pruned", "mfcc", build_s + timed(library.prune, "mfcc")[1])
        _, build_s = timed(library.build_index, "mfcc", {"weighting": True})
        _, unpruned_s = row("`mfcc`, weighted", "mfcc", build_s)
        pruned_s = build_s + timed(library.prune, "mfcc")[1]
        audio, _ = row("`mfcc`, pruned and weighted", "mfcc", pruned_s)
        placed, _ = row("`mfcc`, pruned, weighted, with metadata", "mfcc", pruned_s, context=True)

        for trees in (100, 120):
            _, seconds = timed(library.build_index, "forest", {"trees": trees})
            forest, _ = row(f"`forest`, {trees} trees", "forest", seconds)

        _, seconds = timed(library.build_index, "texture")
        row("`texture`", "texture", seconds)
        row("`texture`, with metadata", "texture", seconds, context=True)
        row("`texture`, pruned", "texture", seconds + timed(library.prune, "texture")[1])

    print()
    print_target("mfcc, pruned and weighted", f"{audio:.3f}", "0.33", audio >= 0.33)
    print_target("with metadata", f"{placed:.3f}", "0.37", placed >= 0.37)
    print_target("forest", f"{forest:.3f}", "0.35", forest >= 0.35)
    if options.model_dir:
        for what, ours_s, table in (
            ("build", build_s, reference),
            ("evaluation", unpruned_s, queries),
        ):
            theirs_s = bare_birdnet_s(options.model_dir, table)
            target = f"bare BirdNET's {theirs_s:.0f} s"
            print_target(f"mfcc {what}", f"{ours_s:.0f} s", target, ours_s <= theirs_s)


if __name__ == "__main__":
    main()
