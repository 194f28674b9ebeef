"""Search on one thread against FAISS IndexBinaryIVF: same codes, same k, equal recall.

Both sides have their index in memory, and are timed from query codes to neighbours' ids.
"""

import peers
from common import audio_of, parser, print_machine, throwaway_home

import birddb
from birddb.db.database import Database

LIST_COUNTS = (128, 256, 512, 1024, 2048)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--bits", type=int, nargs="+", default=[256, 128])
    options = arguments.parse_args()
    query_files = audio_of(options.corpus / "queries.csv")[::3]
    print_machine()
    with throwaway_home() as home:
        library = birddb.Library(home=home)
        library.ingest(options.corpus / "reference.csv")
        for bits in options.bits:
            library.build_index(parameters={"bits": bits})
            ours = peers.Ours(Database(home=home), query_files)
            peers.against_faiss(ours, peers.trained_faiss, LIST_COUNTS, target=3)


if __name__ == "__main__":
    main()
