"""`detect` against BirdNET's own classes: events on mixes, false events, speed and memory.

Queries are mixed into the second half of the soundscape. BirdNET alone is restricted to the
library's species, has its windows merged as birddb's are, and gets its best threshold.
"""

import compileall
import tempfile
from pathlib import Path

import birdnet_bare
import mixes
import numpy as np
import soundfile
import soxr
from common import parser, print_machine, print_target, read_rows, run, throwaway_home

import birddb
from birddb.parallel import ordered_map
from birddb.scoring.events import Event, merged
from birddb.scoring.metrics import Tally, Timed, tally_events
from birddb.scoring.presence import probability

KINDS = {"whole clips": (1, 30), "their loudest 4 s": (1, 4), "overlapping pairs": (2, 10)}
SPACINGS_S = {"sparse": 120, "busy": 35}


def write_mixes(folder, corpus, background, clips_in_each, seconds):
    """Return each mix's file, with its clips' species and seconds."""
    rng = np.random.default_rng(1)
    rows = list(rng.permutation(read_rows(corpus / "queries.csv")))
    written = {}
    for at in range(0, len(rows) - clips_in_each + 1, clips_in_each):
        some = rows[at : at + clips_in_each]
        clips = [mixes.loudest(mixes.read(corpus / row["file"]), seconds) for row in some]
        samples, spans = mixes.mix(background, clips, rng)
        path = folder / f"{clips_in_each}-{seconds}-{at}.wav"
        soundfile.write(path, samples / max(np.abs(samples).max(), 1), mixes.RATE_HZ)
        written[path] = [Timed(r["scientific_name"], *s) for r, s in zip(some, spans, strict=True)]
    return written


def write_long(path, corpus, background, *, hours, every_s, rate_hz=48_000):
    """Loop the background, with a query at 0 to 20 dB every so often. Hours repeat."""
    rng = np.random.default_rng(2)
    hour = np.resize(np.concatenate([background, background[::-1]]), 3_600 * mixes.RATE_HZ)
    rows = rng.permutation(read_rows(corpus / "queries.csv"))
    for start_s, row in zip(range(5, 3_570, every_s), rows, strict=False):
        mixes.lay(
            hour[start_s * mixes.RATE_HZ :], mixes.read(corpus / row["file"]), background, rng
        )
    stream = soxr.ResampleStream(mixes.RATE_HZ, rate_hz, 1)
    with soundfile.SoundFile(path, "w", rate_hz, 1, "PCM_16") as file:
        for minute in np.split(hour / max(np.abs(hour).max(), 1), 60) * hours:
            file.write(stream.resample_chunk(minute).clip(-1, 1))
    return path


def timed_events(detections):
    return [Timed(one.scientific_name, one.start, one.end) for one in detections]


def total(events, truth):
    pairs = zip(events, truth, strict=True)
    return Tally.total(tally for pair in pairs for tally in tally_events(*pair).values())


def shown(tally):
    precision, recall, f1 = (ratio or 0 for ratio in tally.ratios())
    once = tally.found / max(tally.found + tally.false_events, 1)
    return f"precision {precision:.3f} ({once:.3f} by clips), recall {recall:.3f}, F1 {f1:.3f}"


def birdnet_alone(model_dir, truth, species):
    """Return the tally at the threshold that gives the best F1, and that threshold."""
    names = birdnet_bare.labels(model_dir)
    columns = [at for at, name in enumerate(names) if name in species]
    model = birdnet_bare.Model(model_dir)
    logits = list(ordered_map(lambda path: model.by_window(path)[:, columns], truth))

    def at_logit(least):
        def events(rows):
            hits = np.argwhere(rows >= least).tolist()
            joined = merged(Event(c, 3_000 * w + 1_500, 3_000 * w + 1_500, 1, []) for w, c in hits)
            return [
                Timed(names[columns[e.species]], e.first_ms / 1000 - 1.5, e.last_ms / 1000 + 1.5)
                for e in joined
            ]

        return total(map(events, logits), truth.values()), probability(least)

    return max(map(at_logit, np.arange(-4, 4, 0.1)), key=lambda found: found[0].ratios()[2])


def accuracy(library, options, folder, background):
    species = {one.scientific_name for one in library.species()}
    for kind, recipe in KINDS.items():
        truth = write_mixes(folder, options.corpus, background, *recipe)
        tallies = {}
        for method in ("texture", "birdnet"):
            results = library.detect_many(truth, method=method, store=False)
            tallies[method] = total((timed_events(r.detections) for r in results), truth.values())
        alone, threshold = birdnet_alone(options.model_dir, truth, species)
        precision, recall, _ = tallies["texture"].ratios()
        met = precision >= 0.8 and recall >= 0.3
        print_target(f"texture, {kind}", shown(tallies["texture"]), "0.8 at recall 0.3", met)
        target = f"above BirdNET alone at {threshold:.2f}: {shown(alone)}"
        met = tallies["birdnet"].ratios()[2] > alone.ratios()[2]
        print_target(f"birdnet, {kind}", shown(tallies["birdnet"]), target, met)
    labelled = mixes.labelled_windows(options.soundscape)
    for method in ("texture", "birdnet"):
        false = [
            (one.scientific_name, one.start)
            for one in library.detect(options.soundscape, method=method)
            if not any(one.start < end_s and start_s < one.end for start_s, end_s in labelled)
        ]
        print_target(f"{method}, false events in the soundscape", false, 3, len(false) <= 3)


def speed(library, home, options, folder, background):
    def detect(path, *more):
        for earlier in library.runs():
            library.drop_run(earlier.id)
        path.touch()
        return run("-m", "birddb", "detect", path, *more, home=home)

    compileall.compile_dir(Path(birddb.__file__).parent, quiet=1)
    hours = {}
    for kind, every_s in SPACINGS_S.items():
        path = hours[kind] = folder / f"{kind}.wav"
        write_long(path, options.corpus, background, hours=1, every_s=every_s)
        bare_s, _ = run(birdnet_bare.__file__, options.model_dir, path)
        for method, times in (("texture", 5), ("birdnet", 2)):
            ours_s, _ = min(detect(path, "--method", method) for _ in range(2))
            measured = f"{bare_s / ours_s:.1f} times; {ours_s:.1f} s against {bare_s:.1f} s"
            print_target(f"{method}, a {kind} hour", measured, times, bare_s >= times * ours_s)

    skipping, everything = (
        timed_events(library.detect(hours["sparse"], method="birdnet", skip_quiet=skip))
        for skip in (True, False)
    )
    kept = total([skipping], [everything])
    lost = kept.annotations - kept.found
    measured = f"{lost} of {kept.annotations}"
    print_target("events lost by skipping", measured, "2%", lost < 0.02 * kept.annotations)

    _, hour_mib = detect(hours["sparse"])
    for what, recipe in ("12 hours", {"hours": 12}), ("192 kHz", {"hours": 1, "rate_hz": 192_000}):
        path = write_long(folder / "long.wav", options.corpus, background, every_s=120, **recipe)
        seconds, mib = detect(path)
        measured = f"{mib:.0f} MiB against {hour_mib:.0f} MiB for an hour, in {seconds:.1f} s"
        print_target(f"memory, {what}", measured, "within 20%", mib <= 1.2 * hour_mib)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("model_dir", type=Path, help="BirdNET 2.4's weights and labels")
    arguments.add_argument("soundscape", type=Path, help="with its labels' table beside it")
    options = arguments.parse_args()
    background = mixes.empty_half(options.soundscape, 1)
    print_machine()
    with throwaway_home() as home, tempfile.TemporaryDirectory() as folder:
        library = birddb.Library(home=home)
        library.ingest(options.corpus / "reference.csv")
        library.build_index("birdnet", model_dir=options.model_dir)
        accuracy(library, options, Path(folder), background)
        speed(library, home, options, Path(folder), background)


if __name__ == "__main__":
    main()
