import os

import numpy as np
import pytest
import soundfile

from birddb import InputError, UsageError
from birddb.audio.decoding import AudioArray, AudioFile
from birddb.audio.folders import find_audio


def decoded(audio, rate_hz=24_000):
    return np.concatenate(list(audio.blocks(rate_hz)))


def tone(rate_hz, seconds=1):
    return 0.5 * np.sin(2 * np.pi * 1_000 * np.arange(seconds * rate_hz) / rate_hz)


@pytest.mark.parametrize(
    ("name", "subtype", "rate_hz", "channels"),
    [
        ("a.wav", "PCM_U8", 8_000, 1),
        ("a.wav", "PCM_16", 44_100, 2),
        ("a.wav", "PCM_24", 384_000, 1),
        ("a.wav", "PCM_32", 24_000, 4),
        ("a.wav", "FLOAT", 250_000, 2),
        ("a.wav", "DOUBLE", 11_025, 1),
        ("a.flac", "PCM_24", 96_000, 6),
        ("a.mp3", "MPEG_LAYER_III", 44_100, 2),
        ("a.ogg", "VORBIS", 32_000, 1),
        ("a.ogg", "OPUS", 48_000, 2),
    ],
)
def test_any_rate_depth_and_channel_count(tmp_path, name, subtype, rate_hz, channels):
    soundfile.write(tmp_path / name, np.tile(tone(rate_hz), (channels, 1)).T, rate_hz, subtype)
    audio = AudioFile(tmp_path / name)
    samples = decoded(audio)
    assert len(samples) == 24_000
    np.testing.assert_allclose(samples[2_000:-2_000], tone(24_000)[2_000:-2_000], atol=0.05)
    facts = audio.facts()
    assert (facts.sample_rate_hz, facts.channels, facts.duration_s) == (rate_hz, channels, 1)


def test_an_mp3_in_blocks_equals_the_whole_and_prints_nothing(tmp_path, capfd):
    noise = np.random.default_rng(0).normal(0, 0.1, 600_000)
    soundfile.write(tmp_path / "a.mp3", noise, 22_050)
    whole, _ = soundfile.read(tmp_path / "a.mp3", dtype="float32")
    np.testing.assert_allclose(decoded(AudioFile(tmp_path / "a.mp3"), 22_050), whole, atol=1e-6)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("ending", [b"", b"TAG" + bytes(125), None], ids=["plain", "tag", "cut"])
def test_an_mp3_that_does_not_state_its_length_is_read_whole(tmp_path, ending):
    loud_then_quiet = np.pad(np.random.default_rng(0).normal(0, 0.2, 44_100), (0, 9 * 44_100))
    soundfile.write(
        tmp_path / "a.mp3", loud_then_quiet, 44_100, bitrate_mode="VARIABLE", compression_level=0
    )
    whole = (tmp_path / "a.mp3").read_bytes()
    frames = whole[whole.index(b"\xff\xfb", whole.index(b"Xing")) :]
    (tmp_path / "a.mp3").write_bytes(frames[:-50] if ending is None else frames + ending)
    assert soundfile.info(tmp_path / "a.mp3").duration < 5
    assert AudioFile(tmp_path / "a.mp3").duration_s == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("stated", [0, 1_000, 48_000, 2**32 - 1])
def test_a_wav_is_read_whole_whatever_size_its_header_states(tmp_path, stated):
    soundfile.write(tmp_path / "a.wav", tone(24_000), 24_000)
    whole = (tmp_path / "a.wav").read_bytes()
    after = b"LIST\x04\0\0\0INFO" if stated == 48_000 else b""
    (tmp_path / "b.wav").write_bytes(whole[:40] + stated.to_bytes(4, "little") + whole[44:] + after)
    assert AudioFile(tmp_path / "b.wav").facts() == AudioFile(tmp_path / "a.wav").facts()


def test_a_real_download_with_no_stated_length(shared):
    audio = AudioFile(shared / "inputs/xeno-canto/downloads/american_kestrel.mp3")
    assert audio.duration_s == pytest.approx(18.55, abs=0.01)


def test_channels_in_opposite_phase_do_not_cancel():
    stereo = np.stack([tone(24_000), -tone(24_000)], axis=1)
    np.testing.assert_allclose(decoded(AudioArray(stereo, 24_000)), tone(24_000), atol=1e-6)


def test_the_digest_follows_the_samples_not_the_container(tmp_path):
    samples = np.int16(tone(24_000) * 30_000)
    soundfile.write(tmp_path / "a.wav", samples, 24_000)
    with soundfile.SoundFile(tmp_path / "a.flac", "w", 24_000, 1) as tagged:
        tagged.artist = "Someone"
        tagged.write(samples)
    soundfile.write(tmp_path / "b.wav", samples[1:], 24_000)
    wav, flac, other = (AudioFile(tmp_path / n).facts() for n in ("a.wav", "a.flac", "b.wav"))
    assert wav.audio_sha256 == flac.audio_sha256 != other.audio_sha256


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("<html>Not found</html>"), "cannot be decoded"),
        (lambda path: path.mkdir(), "not a regular file"),
        (os.mkfifo, "not a regular file"),
        (lambda path: soundfile.write(path, np.zeros(0), 8_000), "no samples"),
        (lambda path: soundfile.write(path, [0, np.nan], 8_000, "FLOAT"), "NaN"),
        (lambda path: soundfile.write(path, np.zeros(9_000), 1), "sample rate of 1 "),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, make, cause):
    make(tmp_path / "bad.wav")
    with pytest.raises(InputError, match=f"bad.wav: .*{cause}"):
        decoded(AudioFile(tmp_path / "bad.wav"))


def test_arrays_may_have_either_layout_and_be_integers():
    mono = tone(48_000)
    wanted = decoded(AudioArray(mono, 48_000))
    for samples in (
        np.stack([mono, mono]),
        np.stack([mono, mono]).T,
        np.int16(mono * 32_768),
        np.int64(mono * 32_768),
    ):
        np.testing.assert_allclose(decoded(AudioArray(samples, 48_000)), wanted, atol=1e-4)


@pytest.mark.parametrize("samples", [np.zeros((2, 2, 2)), [np.inf], ["a"], np.zeros((100, 100)), 3])
def test_arrays_that_are_not_audio_are_refused(samples):
    with pytest.raises(UsageError):
        AudioArray(samples, 24_000)


def test_folders_skip_hidden_files_and_survive_a_loop_of_links(tmp_path):
    for name in ("b/2.WAV", "a/[1].flac", "a/._1.wav", ".trash/3.wav", "a/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert find_audio(tmp_path, pytest.fail) == [tmp_path / "a/[1].flac", tmp_path / "b/2.WAV"]
