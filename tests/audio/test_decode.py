import io
import os
import socket
import struct

import numpy as np
import pytest
import scipy.io.wavfile
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, SHARED, clip, encode, needs_shared, samples, write_sphere, write_wav

from earmark import Audio, Excerpt
from earmark.audio.decode import read_audio, read_blocks
from earmark.audio.resample import Resampler, resample
from earmark.audio.wav import to_pcm16, wav_bytes
from earmark.errors import AudioError

FORMATS = {
    "a.flac": {"codec": "flac"},
    "a.aiff": {"codec": "pcm_s16be"},
    "24.wav": {"codec": "pcm_s24le", "rate": 44100},
    "float.wav": {"codec": "pcm_f32le", "rate": 96000},
    "a.mp3": {"codec": "libmp3lame", "rate": 44100},
    "cover.mp3": {"codec": "libmp3lame", "rate": 44100, "picture": "png"},
    "phone.m4a": {"codec": "aac", "rate": 44100, "options": {"movflags": "faststart"}},
    "video.mp4": {"codec": "aac", "rate": 48000, "picture": "mpeg4"},
    "a.opus": {"codec": "libopus", "rate": 48000},
    "a.webm": {"codec": "libopus", "rate": 48000},
    "browser.webm": {"codec": "libopus", "rate": 48000, "options": {"live": "1"}},
}


def encoded(folder, name):
    return encode(
        folder / name, samples("june-3", rate=FORMATS[name].get("rate", RATE)), **FORMATS[name]
    )


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_wavs_answer(name, tmp_path, shared_gallery):
    expected, result = (
        shared_gallery.identify(f) for f in (clip("june-3"), encoded(tmp_path, name))
    )
    assert result.speaker == "june"
    assert result.speech_seconds == pytest.approx(expected.speech_seconds, abs=0.15)
    assert result.candidates[0].score == pytest.approx(expected.candidates[0].score, rel=0.1)


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"browser.webm"}))
def test_a_cut_off_file_is_an_error(name, tmp_path):
    path = encoded(tmp_path, name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(AudioError, match=f"{name}: .*damaged"):
        read_audio(path)


@pytest.mark.parametrize("name", ["a.flac", "a.opus", "a.mp3", "phone.m4a"])
def test_a_file_with_a_corrupt_middle_is_an_error(name, tmp_path):
    path = encoded(tmp_path, name)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) * 6 // 10] = np.random.default_rng(0).bytes(
        len(data) * 6 // 10 - len(data) // 2
    )
    path.write_bytes(data)
    with pytest.raises(AudioError, match="damaged"):
        read_audio(path)


def test_sphere_named_wav_is_read_and_checked(tmp_path):
    path = write_sphere(tmp_path / "SA1.WAV", samples("june-3"))
    np.testing.assert_allclose(read_audio(path).samples, samples("june-3"), atol=1e-4)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(AudioError, match="cut off"):
        read_audio(path)


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_a_wav_whose_header_gives_no_length(size):
    whole = wav_bytes(Audio(samples("june-3"), RATE))
    unsized = (
        whole[:4] + struct.pack("<I", size) + whole[8:40] + struct.pack("<I", size) + whole[44:]
    )
    np.testing.assert_array_equal(
        *(read_audio(io.BytesIO(data)).samples for data in (whole, unsized))
    )


@pytest.mark.parametrize("gains", [(1, 1), (0, 1), (1, -1)])
def test_stereo_is_as_the_mono_file(gains, tmp_path):
    path = encode(
        tmp_path / "a.wav", samples("june-3", rate=44100)[:, None] * gains, "pcm_s16le", 44100
    )
    assert (
        abs(np.corrcoef(read_audio(path).samples[:80000], samples("june-3")[:80000])[0, 1]) > 0.999
    )


def test_channels_and_spans_are_picked_exactly():
    both = Audio(np.stack([np.arange(600_000.0), -np.arange(600_000.0)], axis=1), RATE)
    picked = read_audio(Excerpt(both, ((20, 21), (1, 17), (16, 18)), channel=2)).samples
    np.testing.assert_array_equal(-picked, np.r_[RATE : 18 * RATE, 20 * RATE : 21 * RATE])
    with pytest.raises(AudioError, match="no channel 3"):
        read_audio(Excerpt(both, channel=3))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"Dear Ada,\n" * 99, "not audio"), (None, "No such file")],
)
def test_what_is_not_audio_is_named_with_its_cause(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "x.wav").write_bytes(content)
    with pytest.raises(AudioError, match=rf"x\.wav: .*{cause}"):
        read_audio(tmp_path / "x.wav")


def test_nan_samples_and_bare_arrays_are_refused(tmp_path):
    with pytest.raises(AudioError, match=r"nan\.wav: .*NaN"):
        read_audio(encode(tmp_path / "nan.wav", np.full(999, np.nan), "pcm_f32le"))
    with pytest.raises(AudioError, match="sample rate is unknown"):
        read_audio(np.zeros(RATE))


@pytest.mark.parametrize(
    ("rate", "channels", "cause"),
    [(1, 1, "sample rate"), (10**7, 1, "sample rate"), (RATE, 200, "channels")],
)
def test_absurd_headers_are_refused(rate, channels, cause):
    file = io.BytesIO()
    scipy.io.wavfile.write(file, rate, np.zeros((2000, channels), np.int16))
    with pytest.raises(AudioError, match=cause):
        read_audio(file)


def test_a_duration_past_the_limit_is_refused_before_decoding(tmp_path):
    data = bytearray(encoded(tmp_path, "a.flac").read_bytes())
    data[22:26] = (49 * 3600 * RATE).to_bytes(4)
    with pytest.raises(AudioError, match="longer than 48 hours"):
        next(read_blocks(io.BytesIO(data)))


@pytest.mark.parametrize(
    "name", ["concat:a b.wav", "-x 100%.wav", "José\n.wav", os.fsdecode(b"caf\xe9.wav")]
)
def test_any_legal_file_name_works(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / name, samples("june-3", 0, 1))
    assert read_audio(name).seconds == 1


def test_playlists_open_no_other_file_or_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "secret.wav", samples("june-3"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{}\n#EXT-X-ENDLIST\n"
        lists = {
            "list.ffconcat": "ffconcat version 1.0\nfile secret.wav\n",
            "local.m3u8": playlist.format("secret.wav"),
            "remote.m3u8": playlist.format(f"http://127.0.0.1:{listener.getsockname()[1]}/a.mp3"),
        }
        for name, text in lists.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(AudioError):
                read_audio(name)
        with pytest.raises(BlockingIOError):
            listener.accept()


@given(st.integers(0, 3000), st.binary(max_size=8), st.integers(0, 99))
def test_damaged_headers_give_audio_or_a_clear_error(length, junk, place):
    for whole in (wav_bytes(Audio(np.zeros(999), RATE)), clip("june-3").read_bytes()):
        try:
            decoded = read_audio(
                io.BytesIO((whole[:place] + junk + whole[place + len(junk) :])[:length])
            )
        except AudioError as error:
            assert str(error).startswith("<audio>: ")
        else:
            assert np.isfinite(decoded.samples).all()


@given(st.lists(st.integers(0, 9000), max_size=6), st.sampled_from([8000, 44100]))
def test_resampling_does_not_depend_on_chunks(cuts, rate):
    signal = np.random.default_rng(0).normal(size=9000).astype("f")
    resampler = Resampler(rate, RATE)
    chunked = [resampler.feed(chunk) for chunk in np.split(signal, sorted(cuts))] + [
        resampler.flush()
    ]
    np.testing.assert_array_equal(
        np.concatenate(chunked), resample(Audio(signal, rate), RATE).samples
    )


def test_integer_pcm_survives_storage_and_extremes_are_not_clipped():
    pcm = np.array([-32768, -3, 0, 7, 32767], np.int16)
    for kept in (pcm, pcm[1:4]):
        np.testing.assert_array_equal(to_pcm16(Audio(kept, RATE).samples), kept)
    for gain in (1e-7, 900):
        assert to_pcm16(np.array([1, -0.5], "f") * gain).tolist() == [16384, -8192]


PUBLIC = sorted(
    p for p in (SHARED / "formats").rglob("*.*") if "LICENSE" not in p.name and p.suffix != ".txt"
)
REFUSED = {
    "ulaw_shn": "no decoder",
    "early-eof": "cut off",
    "incomplete": "cut off",
    "-be-3ch": "no decoder",
    "-be-1ch": "FFmpeg",
    "float-be": "FFmpeg",
    "36bit": "no decoder",
    "45bit": "no decoder",
    "53bit": "no decoder",
}


@needs_shared
@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
@pytest.mark.parametrize("path", PUBLIC, ids=lambda path: path.name)
def test_other_projects_format_files(path):
    if cause := next((cause for mark, cause in REFUSED.items() if mark in path.name), None):
        with pytest.raises(AudioError, match=cause):
            read_audio(path)
        return
    assert read_audio(path).samples.any()
    twin = path.with_name(path.name.replace("_shn.sph", ".wav").replace("alaw.sph", "alaw.wav"))
    if twin.suffix.lower() == ".wav" and not any(
        mark in twin.name for mark in ("adpcm", "byte-ulaw", "inconsistent")
    ):
        rate, expected = scipy.io.wavfile.read(twin)
        first = Audio(expected.reshape(len(expected), -1)[:, 0], rate).samples
        np.testing.assert_allclose(
            read_audio(Excerpt(path, channel=1), rate).samples, first, atol=1e-6
        )
