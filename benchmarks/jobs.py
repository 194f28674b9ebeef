"""Whole processes against BirdNET 2.4 on the same cores: ingest, many files, and one file."""

import compileall
import statistics
from pathlib import Path

import soundfile
from common import (
    audio_of,
    bare_birdnet_s,
    parser,
    print_machine,
    print_target,
    run,
    throwaway_home,
)

import birddb

HERE = Path(__file__).parent


def compare(what, table, ours_s, model_dir):
    audio_s = sum(soundfile.info(path).duration for path in audio_of(table))
    theirs_s = bare_birdnet_s(model_dir, table)
    measured = (
        f"{theirs_s / ours_s:.1f} times bare BirdNET; {ours_s:.1f} s against {theirs_s:.1f} s for"
        f" {audio_s / 3600:.1f} h, {audio_s / ours_s:.0f} times real time"
    )
    print_target(what, measured, "4 times", theirs_s >= 4 * ours_s)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("model_dir", type=Path, help="BirdNET 2.4's weights and labels")
    options = arguments.parse_args()
    reference, queries = options.corpus / "reference.csv", options.corpus / "queries.csv"
    one = next(path for path in audio_of(queries) if soundfile.info(path).duration >= 30)
    print_machine()

    # Bytecode and kernels are compiled once for an installation, and not by the timed runs.
    compileall.compile_dir(Path(birddb.__file__).parent, quiet=1)
    run("-m", "birddb", "demo")

    with throwaway_home() as home:
        ingest_s, peak_mib = run("-m", "birddb", "ingest", reference, home=home)
        compare("ingest, from no database", reference, ingest_s, options.model_dir)
        print_target("peak memory in that ingest", f"{peak_mib:.0f} MiB", "1024", peak_mib < 1024)

        place = "--lat", "18.15", "--lon", "-66.99"
        many_s, _ = run("-m", "birddb", "identify", *audio_of(queries), *place, home=home)
        compare("identify all queries", queries, many_s, options.model_dir)

        pairs = [
            (
                run("-m", "birddb", "identify", one, *place, home=home)[0],
                run(HERE / "birdnet_package.py", options.model_dir, one)[0],
            )
            for _ in range(7)
        ]
        ours_s, theirs_s = map(statistics.median, zip(*pairs, strict=True))
        measured = (
            f"{ours_s / theirs_s:.2f} of birdnet's time; {ours_s:.2f} s against {theirs_s:.2f} s"
        )
        print_target("one 30 s file, median of 7", measured, "0.5", ours_s <= theirs_s / 2)

        again_s, _ = run("-m", "birddb", "ingest", reference, home=home)
        add_s, _ = run("-m", "birddb", "ingest", one, "--species", "Added one", home=home)
        print(f"the same ingest again: {again_s:.1f} s; adding one recording: {add_s:.1f} s")


if __name__ == "__main__":
    main()
