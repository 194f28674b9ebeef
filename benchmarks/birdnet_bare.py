"""Bare BirdNET 2.4: decode, resample and run the model on all cores, and nothing else.

python birdnet_bare.py MODEL_DIR TABLE_OR_AUDIO
"""

import csv
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import soxr
from ai_edge_litert.interpreter import Interpreter

WEIGHTS = "BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite"
LABELS = "BirdNET_GLOBAL_6K_V2.4_Labels.txt"
RATE_HZ = 48_000
WINDOW = 3 * RATE_HZ


def labels(model_dir):
    lines = Path(model_dir, LABELS).read_text(encoding="utf-8").splitlines()
    return [line.split("_")[0] for line in lines]


class Model(threading.local):
    """One single-threaded interpreter for each thread, which is the quickest way to use it."""

    def __init__(self, model_dir):
        self.interpreter = Interpreter(str(Path(model_dir, WEIGHTS)), num_threads=1)
        self.interpreter.allocate_tensors()
        self.input = self.interpreter.get_input_details()[0]["index"]
        self.output = self.interpreter.get_output_details()[0]["index"]

    def __call__(self, path):
        """Return each class's highest logit."""
        return self.by_window(path).max(axis=0)

    def by_window(self, path):
        return np.array([self.logits(window) for window in windows_of(path)])

    def logits(self, window):
        self.interpreter.set_tensor(self.input, window)
        self.interpreter.invoke()
        return self.interpreter.get_tensor(self.output)[0]


def windows_of(path):
    """Cut a file up. A last window of under a second is skipped."""
    samples, rate_hz = soundfile.read(path, dtype="float32")
    samples = samples.mean(axis=1) if samples.ndim > 1 else samples
    samples = samples if rate_hz == RATE_HZ else soxr.resample(samples, rate_hz, RATE_HZ)
    windows = max(1, (len(samples) + WINDOW - RATE_HZ) // WINDOW)
    return np.pad(samples, (0, WINDOW))[: windows * WINDOW].reshape(windows, 1, WINDOW)


def main(model_dir, source):
    model = Model(model_dir)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        if source.endswith(".csv"):
            with open(source, encoding="utf-8", newline="") as file:
                paths = [Path(source).parent / row["file"] for row in csv.DictReader(file)]
            results = pool.map(model, paths)
        else:
            results = pool.map(model.logits, windows_of(source))
        for logits in results:
            print(logits.argmax())


if __name__ == "__main__":
    main(*sys.argv[1:])
