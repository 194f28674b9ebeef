"""How many wrong labels `audit` finds, with 5% of the references relabelled at random."""

import numpy as np
from common import parser, print_target, throwaway_home

import birddb


def main():
    corpus = parser(__doc__).parse_args().corpus
    shares = []
    with throwaway_home() as home:
        library = birddb.Library(home=home)
        library.ingest(corpus / "reference.csv")
        recordings = library.recordings()
        species = sorted({recording.scientific_name for recording in recordings})
        print(f"with the labels as they are: {len(library.audit())} listed")
        for seed in range(5):
            rng = np.random.default_rng(seed)
            swapped = [
                recordings[at]
                for at in rng.permutation(len(recordings))[: round(0.05 * len(recordings))]
            ]
            for recording in swapped:
                others = [name for name in species if name != recording.scientific_name]
                library.relabel(recording.id, species=str(rng.choice(others)))
            ids = {recording.id for recording in swapped}
            top = library.audit(everything=True)[: round(0.1 * len(recordings))]
            shares.append(sum(suspect.recording_id in ids for suspect in top) / len(ids))
            listed = [suspect.recording_id in ids for suspect in library.audit()]
            print(
                f"{shares[-1]:.0%} of {len(ids)} swaps are in the top {len(top)};"
                f" the default list has {sum(listed)} of them among {len(listed)}"
            )
            for recording in swapped:
                library.relabel(recording.id, species=recording.scientific_name)
    print_target("swaps in the top 10%", f"{np.mean(shares):.0%}", "70%", np.mean(shares) >= 0.7)


if __name__ == "__main__":
    main()
