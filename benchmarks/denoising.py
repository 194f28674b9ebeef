"""The `mfcc` noise gate against SoX's `noisered`, with the same noise sample and amounts."""

import subprocess
import tempfile

import numpy as np
import soundfile
from common import audio_of, parser

from birddb.audio.decoding import AudioFile
from birddb.features.denoising import WINDOW, NoiseGate

RATE_HZ = 44_100


def noisered(samples, noise, amount):
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(f"{folder}/in.wav", samples, RATE_HZ, "FLOAT")
        soundfile.write(f"{folder}/noise.wav", noise, RATE_HZ, "FLOAT")
        for effect in (
            "noise.wav -n noiseprof profile",
            f"in.wav out.wav noisered profile {amount}",
        ):
            subprocess.run(["sox", "-V1", *effect.split()], cwd=folder, check=True)
        return soundfile.read(f"{folder}/out.wav")[0]


def main():
    files = audio_of(parser(__doc__).parse_args().corpus / "reference.csv")[::25]
    print("| Amount | Correlation with SoX, median | Least | Level against SoX, median dB |")
    print("|---|---|---|---|")
    for amount in (0.1, 0.3, 0.5):
        correlations, levels_db = [], []
        for path in files:
            samples = 0.5 * np.concatenate(list(AudioFile(path).blocks(RATE_HZ)))
            pieces = samples[: len(samples) // (8 * WINDOW) * 8 * WINDOW].reshape(-1, 8 * WINDOW)
            noise = pieces[np.argsort(pieces.std(axis=1))[len(pieces) // 8]]
            theirs = noisered(samples, noise, amount)
            ours = NoiseGate(samples, noise).reduced(amount)[: len(theirs)]
            correlations.append(np.corrcoef(ours, theirs)[0, 1])
            levels_db.append(20 * np.log10(ours.std() / theirs.std()))
        print(
            f"| {amount} | {np.median(correlations):.4f} | {min(correlations):.3f} |"
            f" {np.median(levels_db):+.2f} |"
        )


if __name__ == "__main__":
    main()
