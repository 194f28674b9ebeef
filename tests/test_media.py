import io
import os
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import birddb
from birddb.audio import decoding, excerpts, flac
from birddb.audio.decoding import AudioFile
from birddb.audio.excerpts import Excerpts
from birddb.audio.pieces import mapped
from birddb.detections import Detection
from birddb.errors import BirddbError, InputError, UsageError
from birddb.features.pictures import picture
from birddb.workflows.placing import safe_name

RATE = 24_000
MEDIA = birddb.Library()  # Calls on files never connect.


def noise(seconds, seed=0, rate=RATE, channels=1):
    return np.random.default_rng(seed).normal(0, 0.05, (int(seconds * rate), channels))


def encoded(samples, kind, rate=RATE, **options):
    out = io.BytesIO()
    with soundfile.SoundFile(out, "w", rate, samples.shape[1], format=kind, **options) as sound:
        for at in range(0, len(samples), rate):
            sound.write(samples[at : at + rate])
    return out.getvalue()


def holed(data):
    return data[: len(data) // 2] + bytes(3000) + data[len(data) // 2 + 3000 :]


def without_xing(data):
    return data[data.index(data[:2], 100) :]


SOUGHT = {
    "a.wav": lambda: encoded(noise(20, channels=2), "WAV"),
    "unfinished.wav": lambda: (d := encoded(noise(20), "WAV"))[:40] + bytes(4) + d[44:],
    "a.flac": lambda: encoded(noise(40), "FLAC"),
    "a.mp3": lambda: encoded(noise(20), "MP3"),
    "stereo.mp3": lambda: encoded(noise(12, 0, 44_100, 2), "MP3", 44_100),
    "bare.mp3": lambda: without_xing(encoded(noise(20), "MP3")),
    "short.mp3": lambda: encoded(noise(20), "MP3")[:-9000],
    "a.ogg": lambda: encoded(noise(20), "OGG"),
    "a.opus": lambda: encoded(noise(12), "OGG", subtype="OPUS"),
}
STREAMED = {
    "joined.flac": lambda: encoded(noise(20), "FLAC") + encoded(noise(20, 1), "FLAC"),
    "holed.flac": lambda: holed(encoded(noise(20), "FLAC")),
    "holed.ogg": lambda: holed(encoded(noise(20), "OGG")),
    "joined.mp3": lambda: encoded(noise(8), "MP3") + encoded(noise(8, 1, 32_000), "MP3", 32_000),
}


@pytest.fixture
def passes(monkeypatch):
    """The files that have been decoded from their start."""
    read, original = [], decoding.read_blocks
    monkeypatch.setattr(decoding, "read_blocks", lambda *a: read.append(a[0]) or original(*a))
    return read


@pytest.mark.parametrize("name", [*SOUGHT, *STREAMED])
def test_an_excerpt_is_what_decoding_from_the_start_gives(name, tmp_path, passes, capfd):
    path = tmp_path / name
    path.write_bytes((SOUGHT | STREAMED)[name]())
    rate = Excerpts(path).rate_hz
    whole = np.concatenate(list(AudioFile(path).blocks(rate)))
    passes.clear()
    capfd.readouterr()
    for first in np.linspace(0, len(whole) - 50, 9).astype(int):
        cut = Excerpts(path).samples(first / rate, first / rate + 2)
        np.testing.assert_allclose(cut, whole[first : first + 2 * rate], atol=1e-4)
    with pytest.raises(InputError, match="has no audio from"):
        Excerpts(path).samples(len(whole) / rate + 1)
    if name in SOUGHT:
        assert (passes, capfd.readouterr().err) == ([], "")


@pytest.mark.parametrize("lengths_s", [(40,), (20, 20), (1, 40), (40, 5)])
def test_a_large_flac_is_known_to_be_joined_without_reading_it(lengths_s, tmp_path, monkeypatch):
    path = tmp_path / "a.flac"
    path.write_bytes(b"".join(encoded(noise(s, at), "FLAC") for at, s in enumerate(lengths_s)))
    monkeypatch.setattr(flac, "pieces", lambda _data: [])
    with mapped(path) as data:
        assert (flac.only_piece(data) is not None) == (len(lengths_s) == 1)


def test_overlapping_clips_of_a_mended_file_take_one_pass(tmp_path, passes):
    path = tmp_path / "joined.flac"
    path.write_bytes(STREAMED[path.name]())
    whole, audio = np.concatenate(list(AudioFile(path).blocks(RATE))), Excerpts(path)
    passes.clear()
    for start, end in [(1, 15), (2, 3), (14, 22), (35, 50)]:
        np.testing.assert_array_equal(audio.samples(start, end), whole[start * RATE : end * RATE])
    assert len(passes) == 1


@pytest.mark.parametrize(("rate", "played"), [(4000, 8000), (44_100, 44_100), (250_001, 96_000)])
def test_clips_are_mono_at_a_rate_that_their_format_takes(rate, played, tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, noise(2, rate=rate, channels=2), rate)
    wav = soundfile.info(io.BytesIO(MEDIA.clip(path, 0.5, 1.5)))
    assert (wav.samplerate, wav.channels, wav.subtype, wav.frames) == (played, 1, "PCM_16", played)
    kept = soundfile.info(io.BytesIO(excerpts.flac(path, 0.5, 1.5)))
    assert (kept.samplerate, kept.channels) == (rate - rate % 10, 1)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_flac_loses_nothing_and_repeats_itself(subtype, tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, noise(3), RATE, subtype)
    data = excerpts.flac(path, 1, 2)
    assert data == excerpts.flac(path, 1, 2)
    assert soundfile.info(io.BytesIO(data)).subtype == subtype
    wanted = soundfile.read(path)[0][RATE : 2 * RATE]
    np.testing.assert_array_equal(soundfile.read(io.BytesIO(data))[0], wanted)


def test_bad_requests_are_refused(song, tmp_path, monkeypatch):
    path = song("a.wav")
    for times in [(-1, 2), (2, 2), (2, 1), (np.nan, None), (0, np.nan), (0, np.inf), (0, 601)]:
        with pytest.raises(UsageError):
            MEDIA.clip(path, *times)
    for size in [{"width": 0}, {"width": 4097}, {"height": 1025}]:
        with pytest.raises(UsageError, match="pixels"):
            MEDIA.spectrogram(path, **size)
    (tmp_path / "text.wav").write_text("not audio")
    for call in (MEDIA.clip, MEDIA.spectrogram):
        for arguments in [(path, 9), (tmp_path / "gone.wav",), (tmp_path / "text.wav",)]:
            with pytest.raises(InputError, match=arguments[0].name):
                call(*arguments)
    monkeypatch.setattr(excerpts, "LONGEST_CLIP_S", 2)
    with pytest.raises(UsageError, match="at most 2 s"):
        MEDIA.clip(path)


def event(file, start=1.0, end=2.0, name="Turdus merula", **more):
    names = {"scientific_name": name, "common_name": None}
    return Detection(file=file and str(file), start=start, end=end, confidence=0.8, **names, **more)


def test_a_source_is_a_path_an_id_or_a_detection(stocked):
    recording = stocked.recordings()[0]
    by_path = stocked.clip(recording.path, 1, 2)
    assert stocked.clip(recording.id, 1, 2) == stocked.clip(event(recording.path)) == by_path
    assert stocked.clip(event(recording.path), 0, 1) == stocked.clip(recording.path, 0, 1)
    for missing in (9999, 2**70, event(None)):
        with pytest.raises(InputError):
            stocked.clip(missing)


@pytest.mark.parametrize("duration_s", [0.5, 8, 200])
def test_a_brief_note_is_drawn_at_its_time_and_pitch(duration_s, tmp_path):
    samples = noise(duration_s)[:, 0] / 10
    at = int(0.75 * len(samples))
    samples[at - 480 : at + 480] += np.hanning(960) * np.sin(np.arange(960) * np.pi / 4) / 2
    soundfile.write(tmp_path / "a.wav", samples, RATE)
    png = MEDIA.spectrogram(tmp_path / "a.wav", width=200, height=120)
    ink = 255.0 - np.array(Image.open(io.BytesIO(png)))
    assert ink.shape == (120, 200)
    rows, columns = np.nonzero(ink > 230)
    assert (rows.mean(), columns.mean()) == pytest.approx((89.5, 149.5), abs=1.5)
    assert np.median(ink) < 25


@given(st.integers(1, 40_000), st.integers(1, 30), st.lists(st.integers(0, 40_000), max_size=4))
def test_a_picture_does_not_depend_on_where_blocks_end(count, width, cuts):
    samples = noise(2)[:count, 0].astype(np.float32)
    whole = picture([samples], width=width, height=9)
    parted = picture(np.split(samples, sorted(cuts)), width=width, height=9)
    np.testing.assert_array_equal(whole.ink, parted.ink)
    assert (whole.ink.shape, parted.duration_s) == ((9, width), count / RATE)


def test_silence_is_blank():
    assert not picture([np.zeros(RATE, np.float32)], width=20, height=20).ink.any()


def test_saved_clips_never_replace_another_and_outlast_missing_audio(song, tmp_path):
    one, other = song("x/a.wav", duration_s=5), song("y/a.wav", duration_s=5)
    events = [
        event(tmp_path / "gone.wav"),
        event(one),
        event(other),
        event(one, 0.2, 4.8, review="relabelled", relabelled_as="../../up"),
    ]
    for _ in range(2):
        error, *paths = MEDIA.save_clips(events, tmp_path / "clips")
        assert "gone.wav" in str(error)
        assert sorted(paths) == sorted((tmp_path / "clips").glob("*/*"))
    assert [p.parent.name for p in paths] == ["_.._up", "Turdus merula", "Turdus merula"]
    assert [p.read_bytes() for p in paths[1:]] == [MEDIA.clip(p, 0, 3) for p in (one, other)]
    with pytest.raises(BirddbError, match="is a file"):
        list(MEDIA.save_clips(events, one))


@given(st.text(max_size=300) | st.sampled_from(["..", "-rf", "NUL", "鳥" * 200]))
def test_any_text_gives_one_visible_name(text):
    name = safe_name(text)
    assert 0 < len(os.fsencode(name)) <= 200
    assert name[0] not in ".-"
    assert not set(name) & set("/\\\0\n:")


def pixels_of(path, colour):
    return (np.array(Image.open(path).convert("RGB")) == tuple(bytes.fromhex(colour))).all(2).sum()


def test_detections_are_plotted_whatever_their_names(song, tmp_path):
    one, other = song("x/$\\a$.wav"), song("y/$\\a$.wav")
    plain = MEDIA.plot_detections(one, [], tmp_path)
    events = [event(other, name=f"_$\\bad{n}$ 鳥", review="confirmed") for n in range(15)]
    marked = MEDIA.plot_detections(other, events, tmp_path)
    assert pixels_of(plain, "0072b2") == 0
    assert pixels_of(marked, "0072b2") > 5000
    assert MEDIA.plot_detections(one, [], tmp_path) == plain != marked


def test_an_identification_is_plotted_even_if_a_reference_has_gone(stocked, song, tmp_path):
    answer = stocked.identify(song("a.wav"), top=1)
    whole = stocked.plot_identification(answer, tmp_path / "whole")
    (best,) = answer.candidates
    lost = replace(best, evidence=(replace(best.evidence[0], recording_id=9999),))
    partial = stocked.plot_identification(replace(answer, candidates=(lost,)), tmp_path)
    assert pixels_of(whole, "0072b2") > pixels_of(partial, "0072b2") > 5000
    assert pixels_of(partial, "f4f4f4") > 50_000 > pixels_of(whole, "f4f4f4")
