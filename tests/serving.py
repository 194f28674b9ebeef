"""A real server on a free loopback port, in this process."""

import contextlib
import queue
import threading

import numpy as np
import requests
import soundfile

from birddb.parallel import one_blas_thread
from birddb.service.running import Server
from birddb.service.settings import Settings
from birddb.synthesis.songs import RATE_HZ, VOICES, sing

TOKEN = "a-token-for-these-tests"


class Client(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, path, **options):
        return super().request(method, self.url + path, timeout=120, **options)

    def read(self, path, **parameters):
        response = self.get(path, params=parameters)
        assert response.status_code == 200, response.text
        return response.json()

    def upload(self, path, audio, name=None, **fields):
        return self.post(
            path, files={"file": (name or audio.name, audio.read_bytes())}, data=fields
        )


@contextlib.contextmanager
def serving(library, **settings):
    urls = queue.Queue()
    server = Server(library, Settings(port=0, **settings), urls.put)
    thread = threading.Thread(target=server.run)
    with one_blas_thread():  # From the main thread, as in `birddb serve`.
        thread.start()
        try:
            with Client(urls.get(timeout=120)) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def field_recording(folder, voices=(0, 2, 4)):
    """Write synthetic songs with pauses between them, named as a recorder would."""
    rng = np.random.default_rng(7)
    parts = [
        part
        for voice in voices
        for part in (sing(VOICES[voice], rng, duration_s=5), rng.normal(0, 0.003, 8 * RATE_HZ))
    ]
    path = folder / "Marsh" / "20240501_053000.wav"
    path.parent.mkdir()
    soundfile.write(path, np.concatenate(parts), RATE_HZ)
    return path
