import io
import os
import sys

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from birddb import InputError
from birddb.audio import recovery
from birddb.audio.decoding import AudioFile

RATE_HZ = 48_000
NOISE = np.random.default_rng(0).normal(0, 0.1, 6 * RATE_HZ)
JUNK = np.random.default_rng(1).bytes(3_000)
ID3 = b"ID3\3\0\0\0\0\0\x14" + bytes(20)
KINDS = {
    "flac": ("FLAC", None),
    "mp3": ("MP3", None),
    "ogg": ("OGG", "VORBIS"),
    "opus": ("OGG", "OPUS"),
    "wav": ("WAV", None),
    "aiff": ("AIFF", None),
    "rf64": ("RF64", None),
    "w64": ("W64", None),
}
COMPRESSED = ["flac", "mp3", "ogg", "opus"]


def encoded(kind, samples=NOISE, rate_hz=RATE_HZ):
    data = io.BytesIO()
    soundfile.write(data, samples, rate_hz, KINDS[kind][1], format=KINDS[kind][0])
    return data.getvalue()


def opened(folder, kind, data, name="a"):
    (folder / f"{name}.{kind}").write_bytes(data)
    return AudioFile(folder / f"{name}.{kind}")


def decoded(audio, rate_hz=RATE_HZ):
    return np.concatenate(list(audio.blocks(rate_hz)))


@pytest.mark.parametrize("kind", COMPRESSED)
@pytest.mark.parametrize("after", [b"", b"TAG" + bytes(125), bytes(3_000)], ids=len)
def test_a_sound_file_is_read_as_libsndfile_reads_it(tmp_path, capfd, kind, after):
    wanted, _ = soundfile.read(io.BytesIO(encoded(kind)), dtype="float32")
    audio = opened(tmp_path, kind, encoded(kind) + after)
    np.testing.assert_allclose(decoded(audio), wanted, atol=1e-6)
    assert (audio.remark, capfd.readouterr().err) == (None, "")


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_was_cut_off_keeps_its_start(tmp_path, capfd, kind):
    data = encoded(kind)
    whole = decoded(opened(tmp_path, kind, data, "whole"))
    audio = opened(tmp_path, kind, data[: len(data) * 2 // 3])
    assert audio.remark is None
    samples = decoded(audio)
    assert 2.9 < audio.duration_s < 4.1
    np.testing.assert_allclose(samples, whole[: len(samples)], atol=1e-6)
    assert audio.remark.startswith(f"{audio.path}: ends sooner than it should.")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", COMPRESSED)
@pytest.mark.parametrize("damage", [JUNK, bytes(3_000)], ids=["junk", "zeros"])
def test_reading_goes_on_after_damage(tmp_path, kind, damage):
    data = encoded(kind)
    whole = decoded(opened(tmp_path, kind, data, "whole"))
    half = len(data) // 2
    audio = opened(tmp_path, kind, data[:half] + damage + data[half + len(damage) :])
    samples = decoded(audio)
    assert "damaged stretches" in audio.remark
    np.testing.assert_allclose(samples[:RATE_HZ], whole[:RATE_HZ], atol=1e-6)
    assert audio.duration_s >= 3.9
    if kind == "flac":
        assert audio.duration_s == 6
        np.testing.assert_array_equal(samples[-RATE_HZ:], whole[-RATE_HZ:])


@pytest.mark.parametrize("kind", COMPRESSED)
def test_joined_files_are_read_one_after_another(tmp_path, capfd, kind):
    tag = ID3 if kind == "mp3" else b""
    stereo = NOISE[:48_000].reshape(-1, 2)
    parts = [tag + encoded(kind), tag + encoded(kind, NOISE[::-2]), encoded(kind, stereo, 24_000)]
    apart = [decoded(opened(tmp_path, kind, part)) for part in parts]
    audio = opened(tmp_path, kind, b"".join(parts))
    np.testing.assert_allclose(decoded(audio), np.concatenate(apart), atol=1e-6)
    assert (audio.duration_s, audio.facts().sample_rate_hz) == (10, RATE_HZ)
    assert "joined" in audio.remark
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("factor", "remark"), [(2, "sooner"), (0.5, "more audio"), (0, None)])
def test_a_flac_is_read_whole_whatever_length_it_states(tmp_path, factor, remark):
    data = encoded("flac")
    stated = int(len(NOISE) * factor).to_bytes(4, "big")
    audio = opened(tmp_path, "flac", data[:22] + stated + data[26:])
    assert audio.facts() == opened(tmp_path, "flac", data, "whole").facts()
    assert remark in audio.remark if remark else audio.remark is None


@pytest.mark.parametrize("data", [b"not audio", ID3, ID3 + b"<html>" + JUNK], ids=len)
def test_what_only_claims_to_be_an_mp3_fails_quietly(tmp_path, capfd, data):
    with pytest.raises(InputError, match="cannot be decoded"):
        opened(tmp_path, "mp3", data).facts()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("subtype", "width"), [("PCM_16", 2), ("PCM_24", 3), ("FLOAT", 4)])
@pytest.mark.parametrize("first", [0, 5_000])
def test_a_read_error_keeps_just_what_came_before_it(tmp_path, subtype, width, first):
    soundfile.write(path := tmp_path / "a.wav", NOISE, RATE_HZ, subtype)
    with path.open("rb") as file, recovery._ForwardFile(file.fileno(), closefd=False) as sound:
        sound.seek(first)
        # As from a failing card: a pipe that cannot wait gives what it holds, and then an error.
        out, into = os.pipe()
        os.write(into, file.read(1_000 * width))
        os.set_blocking(out, False)
        os.dup2(out, file.fileno())
        blocks = recovery.until_fault(sound)
        block = next(blocks)
        with pytest.raises(StopIteration, match="System error"):
            next(blocks)
    os.close(out), os.close(into)
    wanted, _ = soundfile.read(path, 1_000, first, dtype="float32", always_2d=True)
    np.testing.assert_array_equal(block.samples, wanted)


def test_a_mended_wav_says_so(tmp_path):
    data = encoded("wav")
    audio = opened(tmp_path, "wav", data[:4] + bytes(4) + data[8:40] + bytes(4) + data[44:], "[1]")
    assert audio.duration_s == 6
    assert audio.remark.startswith(f"{audio.path}: holds more audio than its header states.")


@pytest.mark.parametrize("kind", KINDS)
def test_a_clip_of_a_twentieth_of_a_second(tmp_path, kind):
    audio = opened(tmp_path, kind, encoded(kind, NOISE[:2_400]))
    assert (audio.duration_s, audio.remark) == (0.05, None)


SHORT = {kind: encoded(kind, NOISE[:12_000]) for kind in KINDS}


@given(st.sampled_from(sorted(KINDS)), st.floats(0, 1), st.binary(max_size=40), st.booleans())
def test_any_damage_gives_audio_or_a_cause(tmp_path_factory, kind, where, damage, is_cut):
    at = int(where**3 * len(SHORT[kind]))
    data = SHORT[kind][:at] + damage + (b"" if is_cut else SHORT[kind][at + len(damage) :])
    audio = opened(tmp_path_factory.getbasetemp(), kind, data)
    try:
        assert audio.duration_s > 0
    except InputError as error:
        assert str(error).startswith(str(audio.path))  # noqa: PT017


def write_aac(path):
    tone = np.float32(0.5 * np.sin(2 * np.pi * 1_000 * np.arange(4 * RATE_HZ) / RATE_HZ))
    with av.open(str(path), "w") as container:
        container.metadata["title"] = "Mesange"
        stream = container.add_stream("aac", RATE_HZ, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.stack([tone, tone]), "fltp", "stereo")
        frame.sample_rate, frame.pts = RATE_HZ, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.parametrize("name", ["a.m4a", "a.aac"])
def test_a_phones_recording(tmp_path, name):
    write_aac(tmp_path / name)
    audio = AudioFile(tmp_path / name)
    second = decoded(audio, 24_000)[24_000:48_000]
    assert np.abs(np.fft.rfft(second)).argmax() == 1_000
    assert second.std() == pytest.approx(0.5 / np.sqrt(2), rel=0.05)
    assert audio.duration_s == pytest.approx(4, abs=0.06)
    assert (audio.facts().channels, audio.remark) == (2, None)


def test_an_m4a_whose_tags_are_not_utf_8(tmp_path):
    write_aac(tmp_path / "a.m4a")
    content = (tmp_path / "a.m4a").read_bytes()
    assert b"Mesange" in content
    audio = opened(tmp_path, "m4a", content.replace(b"Mesange", b"M\xe9sange"), "b")
    assert audio.duration_s == pytest.approx(4, abs=0.06)


def test_an_m4a_that_cannot_be_read_says_why(tmp_path, monkeypatch):
    write_aac(tmp_path / "a.m4a")
    unfinished = opened(tmp_path, "m4a", (tmp_path / "a.m4a").read_bytes()[:5_000], "b")
    with pytest.raises(InputError, match=r"b\.m4a: cannot be decoded"):
        unfinished.facts()
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"a\.m4a: .*\.\[m4a\]"):
        AudioFile(tmp_path / "a.m4a").facts()
