"""Accuracy through the database, beside BirdNET's, and of a library grown in small ingests."""

import csv
import itertools

import numpy as np
from common import audio_of, parser, print_target, read_rows, throwaway_home

import birddb
from birddb.parallel import ordered_map


def grow(library, reference, folder):
    """Ingest the table in its own order: one row, then one to eight at a time."""
    rows = read_rows(reference)
    sizes = itertools.cycle(range(1, 9))
    ingests = 0
    while rows:
        size = next(sizes)
        part, rows = rows[:size], rows[size:]
        with (folder / "part.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.DictWriter(file, list(part[0]))
            table.writeheader()
            table.writerows(
                row | {"file": reference.parent.resolve() / row["file"]} for row in part
            )
        assert not library.ingest(folder / "part.csv").failures
        ingests += 1
    return ingests


def birdnet_map(corpus, model_dir):
    """Score BirdNET's own classes, restricted to the library's species. Ties count against it."""
    from birdnet_bare import Model, labels

    species = sorted({row["scientific_name"] for row in read_rows(corpus / "reference.csv")})
    known = labels(model_dir)
    columns = [known.index(name) if name in known else -1 for name in species]
    queries = corpus / "queries.csv"
    ranks = []
    for row, logits in zip(
        read_rows(queries), ordered_map(Model(model_dir), audio_of(queries)), strict=True
    ):
        scores = np.append(logits, -np.inf)[columns]
        ranks.append((scores >= scores[species.index(row["scientific_name"])]).sum())
    return np.mean(1 / np.array(ranks))


def describe(name, result):
    print(
        f"{name:38} mAP {result.map:.3f}, with background {result.map_with_background:.3f},"
        f" top-1 {result.top1:.3f}, top-5 {result.top5:.3f}, {result.queries} queries",
        flush=True,
    )
    return result


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--model-dir", help="BirdNET 2.4's weights and labels, to compare with")
    options = arguments.parse_args()
    reference, queries = options.corpus / "reference.csv", options.corpus / "queries.csv"

    with throwaway_home() as home:
        library = birddb.Library(home=home)
        library.ingest(reference)
        describe("cross-validation, audio alone", library.evaluate(use_context=False))
        describe("cross-validation, with context", library.evaluate())
        audio = describe("queries, audio alone", library.evaluate(queries, use_context=False))
        context = describe("queries, with context", library.evaluate(queries))
        for name, result in (("audio alone", audio), ("with context", context)):
            strangers = library.evaluate(
                options.corpus / "strangers.csv", use_context=result.context
            )
            print(
                f"marked match, {name}: {result.matches} of {result.queries} queries"
                f" ({result.match_precision:.0%} right), and {strangers.matches} of"
                f" {strangers.queries_without_reference} strangers"
            )

    with throwaway_home() as home:
        library = birddb.Library(home=home)
        name = f"grown in {grow(library, reference, home)} ingests"
        grown_audio = describe(f"{name}, audio alone", library.evaluate(queries, use_context=False))
        grown_context = describe(f"{name}, with context", library.evaluate(queries))

    if options.model_dir:
        print(f"BirdNET 2.4, audio alone: mAP {birdnet_map(options.corpus, options.model_dir):.3f}")
    print_target("mAP on audio alone", f"{audio.map:.3f}", "0.62", audio.map >= 0.62)
    print_target("mAP with context", f"{context.map:.3f}", "0.68", context.map >= 0.68)
    gaps = grown_audio.map - audio.map, grown_context.map - context.map
    measured = f"{gaps[0]:+.3f} on audio alone, {gaps[1]:+.3f} with context"
    print_target("grown against at once", measured, "within 0.02", max(map(abs, gaps)) <= 0.02)


if __name__ == "__main__":
    main()
