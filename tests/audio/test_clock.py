"""Late starts, gaps, joins, damage and tracks, in files built here."""

import io

import av
import numpy as np
import pytest
from av.stream import Disposition
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, SHARED, audio, clip, encode, needs_shared, samples, silence

from earmark import Audio, Excerpt
from earmark.audio.decode import read_audio, read_channels, read_spans
from earmark.errors import AudioError
from earmark.timeline.excerpts import excerpt_of

CODECS = {
    "mp4": ("aac", "mpeg4"),
    "mkv": ("flac", "mpeg4"),
    "webm": ("libopus", "libvpx"),
    "ts": ("aac", "mpeg4"),
    "flv": ("aac", "flv"),
    "avi": ("libmp3lame", "mpeg4"),
    "asf": ("wmav2", "mpeg4"),
}
AUDIO_CODECS = {
    "wav": "pcm_s16le",
    "aiff": "pcm_s16be",
    "au": "pcm_s16be",
    "caf": "pcm_s16le",
    "w64": "pcm_s16le",
    "flac": "flac",
    "tta": "tta",
    "mp3": "libmp3lame",
    "m4a": "aac",
    "opus": "libopus",
    "webm": "libopus",
}


def june():
    return samples("june-1", 0, 3)


def carlo():
    return samples("carlo-1", 0, 3)


def movie(path, *tracks, video_seconds=0, tags=(), options=None):
    """Each track is a list of (start, signal). `tags` has a language, title or flag for each."""
    audio_codec, video_codec = CODECS[path.suffix[1:]]
    with av.open(str(path), "w", options=options) as output:
        streams = [output.add_stream(audio_codec, RATE, layout="mono") for _ in tracks]
        for stream in streams:
            stream.bit_rate = 48000
        for stream, tag in zip(streams, tags, strict=False):
            if isinstance(tag, str):
                stream.metadata["language" if len(tag) == 3 else "title"] = tag
            else:
                stream.disposition = tag
        packets = []
        if video_seconds:
            video = output.add_stream(video_codec, 2, width=32, height=32, pix_fmt="yuv420p")
            for number in range(2 * video_seconds):
                still = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
                still.pts = number
                packets += video.encode(still)
            packets += video.encode(None)
        for stream, pieces in zip(streams, tracks, strict=True):
            whole = np.concatenate([signal for _, signal in pieces])
            frame = av.AudioFrame.from_ndarray(whole[None].astype("f"), "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            packed_starts = np.cumsum([0] + [len(signal) / RATE for _, signal in pieces])
            for packet in stream.encode(frame) + stream.encode(None):
                piece = np.searchsorted(packed_starts[1:-1], packet.pts * packet.time_base, "right")
                delay = round((pieces[piece][0] - packed_starts[piece]) / packet.time_base)
                packet.pts = packet.dts = packet.pts + delay
                packets.append(packet)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def found_at(signal, source):
    """When `signal` starts in the source, or None if it is not there."""
    heard = (source if isinstance(source, Audio) else read_audio(source)).samples
    middle = signal[RATE // 2 : -RATE // 2]
    size = 1 << len(heard).bit_length()
    peak = np.fft.irfft(np.fft.rfft(heard, size) * np.fft.rfft(middle, size).conj()).argmax()
    there = heard[peak : peak + len(middle)]
    is_there = len(there) == len(middle) and np.corrcoef(there, middle)[0, 1] > 0.4
    return peak / RATE - 0.5 if is_there else None


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "ts", "flv"])
def test_a_late_start_and_a_gap_keep_the_players_times(suffix, tmp_path):
    path = movie(tmp_path / f"a.{suffix}", [(9, june()), (25, carlo())], video_seconds=28)
    assert [found_at(voice, path) for voice in (june(), carlo())] == pytest.approx([9, 25], abs=0.1)
    assert found_at(carlo(), Excerpt(path, ((24, 28),))) == pytest.approx(1, abs=0.1)
    assert not read_audio(Excerpt(path, ((14, 20),))).samples.any()


@pytest.mark.parametrize("options", [{}, {"live": "1"}])
def test_a_gap_in_a_browsers_recording_is_not_damage(options, tmp_path):
    path = movie(tmp_path / "a.webm", [(0, june()), (11, carlo())], options=options)
    assert found_at(carlo(), path) == pytest.approx(11, abs=0.05)


def test_a_gap_past_the_limit_is_refused_without_filling_it(tmp_path):
    path = movie(tmp_path / "a.mkv", [(0, june()), (49 * 3600, carlo())], options={"live": "1"})
    with pytest.raises(AudioError, match="longer than 48 hours"):
        read_audio(path)


@pytest.mark.parametrize("suffix", [*AUDIO_CODECS, "ts"])
def test_joined_files_play_through(suffix, tmp_path):
    first, second = (
        encode(tmp_path / f"a.{suffix}", voice, AUDIO_CODECS.get(suffix, "aac")).read_bytes()
        for voice in (june(), carlo())
    )
    assert found_at(carlo(), io.BytesIO(first + second)) == pytest.approx(3.1, abs=0.15)
    if suffix != "ts":  # It records no length.
        with pytest.raises(AudioError, match="damaged"):
            read_audio(io.BytesIO(first + second[: len(second) // 2]))


def test_tags_between_joined_mp3s_are_not_taken_for_audio(tmp_path):
    first = encode(tmp_path / "a.mp3", june(), "libmp3lame").read_bytes()
    stereo = np.stack([samples("carlo-1", 0, 3, 44100)] * 2, axis=1)
    second = encode(tmp_path / "b.mp3", stereo, "libmp3lame", 44100, picture="png").read_bytes()
    old_tag = (b"TAG" + b"Title".ljust(90, b"\0") + b"1999").ljust(128, b"\0")
    joined = io.BytesIO(first + old_tag + second + old_tag)
    assert found_at(carlo(), joined) == pytest.approx(3.1, abs=0.1)
    assert {block.samples.shape[0] for block in read_channels(joined)} == {1}


@pytest.mark.parametrize("name", ["mkv", "webm", "mp4", "avi", "flv", "asf", "au", "caf", "w64"])
def test_half_a_file_is_an_error(name, tmp_path):
    path = tmp_path / f"a.{name}"
    if name in CODECS:
        options = {"movflags": "frag_keyframe"} if name == "mp4" else {}
        movie(path, [(0, june())], video_seconds=5, options=options)
    else:
        encode(path, june(), AUDIO_CODECS[name])
    assert read_audio(path).seconds == pytest.approx(3, abs=0.2)
    with pytest.raises(AudioError, match="cut off"):
        read_audio(Excerpt(io.BytesIO(path.read_bytes()[: path.stat().st_size // 2]), ((0, 1),)))


@pytest.mark.parametrize("suffix", ["mkv", "webm", "avi"])
@pytest.mark.parametrize("until", [0.6, 1])
def test_a_hole_is_not_taken_for_a_pause(suffix, until, tmp_path):
    path = movie(tmp_path / f"a.{suffix}", [(0, samples("june-1", 0, 12))], video_seconds=12)
    data = bytearray(path.read_bytes())
    hole = slice(len(data) * 4 // 10, int(len(data) * until))
    data[hole] = bytes(len(data[hole]))
    with pytest.raises(AudioError, match="damaged"):
        read_audio(io.BytesIO(data))


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "mp3", "m4a", "opus", "webm"])
def test_a_seek_gives_the_samples_that_reading_through_does(suffix, tmp_path):
    signal = np.tile(samples("june-1", 0, 4, 48000), 5)
    path = encode(tmp_path / f"a.{suffix}", signal, AUDIO_CODECS[suffix], 48000)
    whole, spans = read_audio(path).samples, [(17.3, 18.1), (2.25, 3), (17.5, 19), (19.5, 19.9)]
    for (start, end), cut in zip(spans, read_spans(path, spans), strict=True):
        expected = whole[round(start * RATE) : round(end * RATE)]
        # AAC fills some bands with random noise.
        assert np.std(cut.samples - expected) <= (0.1 if suffix == "m4a" else 0.001) * whole.std()
    own_rate, past_the_end = read_spans(path, [(1, 2), (90, 91)], None)
    assert (len(own_rate.samples), len(past_the_end.samples)) == (48000, 0)


@given(st.lists(st.tuples(st.integers(0, 450), st.integers(1, 99)), max_size=5))
def test_spans_and_channels_keep_the_recordings_times(tenths):
    ramp = np.arange(1, 40 * RATE + 1, dtype="f")
    recording = Audio(np.stack([ramp, -ramp], axis=1), RATE)
    spans = [(start / 10, (start + length) / 10) for start, length in tenths]
    wanted = [slice(round(start * RATE), round(end * RATE)) for start, end in spans]
    for part, cut in zip(wanted, read_spans(Excerpt(recording, channel=1), spans), strict=True):
        np.testing.assert_array_equal(cut.samples, ramp[part])
    expected = np.zeros_like(ramp)
    for part in wanted:
        expected[part] = ramp[part]
    blocks = [block.samples for block in read_channels(Excerpt(recording, spans))]
    rows = np.concatenate([np.zeros((2, 0)), *blocks], axis=1)
    np.testing.assert_array_equal(rows, np.stack([expected, -expected])[:, : rows.shape[1]])
    assert not expected[rows.shape[1] :].any()


def test_an_excerpt_of_an_excerpt_is_what_they_share():
    inner = Excerpt(Excerpt("a.mkv", ((10, 20),), track=2), ((5, 12), (18, 30)), channel=1)
    assert inner == Excerpt("a.mkv", ((10, 12), (18, 20)), channel=1, track=2)


def test_an_excerpts_timeline_enrols_the_right_person(gallery):
    talk = audio(samples("june-2", 0, 6), samples("carlo-2", 0, 4), samples("ivrvoice-2", 0, 6))
    timeline = gallery.timeline(Excerpt(talk, ((6, 16),)))
    cut_out = gallery.timeline(Audio(talk.samples[6 * RATE :], RATE))
    assert [turn.speaker for turn in timeline.turns] == ["carlo", "guest-1"]
    expected = [6 + turn.start for turn in cut_out.turns]
    assert [turn.start for turn in timeline.turns] == pytest.approx(expected, abs=0.1)
    gallery.enroll("Irina", excerpt_of(talk, timeline, "guest-1"))
    assert gallery.identify(clip("ivrvoice-3")).speaker == "Irina"


def heard(path, *signals, tags=()):
    movie(path, *([(0, signal)] for signal in signals), tags=tags)
    return [origin.track for origin in next(read_channels(path)).origins]


def test_people_on_their_own_tracks_are_all_heard_in_step(tmp_path):
    path = movie(tmp_path / "a.mkv", [(0, june())], [(4, carlo())])
    assert [found_at(voice, path) for voice in (june(), carlo())] == pytest.approx([0, 4], abs=0.01)
    rows = np.concatenate([block.samples for block in read_channels(path)], axis=1)
    assert found_at(carlo(), Audio(rows[1], RATE)) == pytest.approx(4, abs=0.01)
    assert found_at(carlo(), Excerpt(path, track=2)) == pytest.approx(4, abs=0.01)
    assert found_at(carlo(), Excerpt(path, track=1)) is None
    with pytest.raises(AudioError, match="no track 3; choose from 1 to 2"):
        read_audio(Excerpt(path, track=3))


def test_which_tracks_are_heard(tmp_path):
    path = tmp_path / "a.mkv"
    first, second = np.r_[june(), silence(3)], np.r_[silence(3), carlo()]
    both, other = first + second, samples("allison-1", 0, 6)
    music = 0.02 * np.sin(
        np.cumsum(np.repeat(np.random.default_rng(0).uniform(0.1, 0.3, 30), 3200))
    )
    pause = silence(2)
    assert heard(path, first + 0.1 * second, second + 0.1 * first) == [1, 2]
    assert heard(path, both, 0.1 * both) == [1, 2]  # Its owner may be yet to speak.
    assert heard(path, both, other) == [1, 2]  # They talk at once.
    assert heard(path, first, second, tags=["eng", "ita"]) == [1, 2]
    # From here on there is one programme, so there is no track to name.
    assert heard(path, both, other, tags=["eng", "fra"]) == [None]
    assert heard(path, both, other, tags=["eng", Disposition.dub]) == [None]
    assert heard(path, both, np.tanh(4 * np.roll(both, 400)) / 4 + music) == [None]
    assert heard(path, both, other, tags=["Original", "French dub"]) == [None]
    assert heard(path, both, first, second) == [None]
    assert heard(path, first, second, both) == [1, 2]
    untagged_dub = [np.r_[voice[: 2 * RATE], pause, voice[-2 * RATE :]] for voice in (both, other)]
    assert heard(path, *untagged_dub) == [None]
    assert heard(path, *(track + music for track in untagged_dub)) == [None]
    assert heard(path, other, both, tags=[Disposition.dub, Disposition.default]) == [None]
    assert found_at(carlo(), path) == pytest.approx(3, abs=0.01)


def test_tags_that_are_not_utf8_do_not_stop_a_file(tmp_path):
    path = movie(tmp_path / "a.mp4", [(0, june())], [(0, carlo())], tags=["eng", "fra"])
    data = path.read_bytes()
    assert b"Lavf" in data and b"SoundHandler" in data
    data = data.replace(b"Lavf", b"Lav\xe9").replace(b"SoundHandler", b"Sound\xe9andler")
    assert found_at(june(), io.BytesIO(data)) == pytest.approx(0, abs=0.01)


@needs_shared
@pytest.mark.parametrize(
    ("name", "turns"),
    [
        ("late-audio.mp4", [("ada", 5, 11), ("bob", 11, 17)]),
        ("gap.webm", [("ada", 0, 6), ("bob", 14, 20)]),
        ("track-each.mkv", [("ada", 0, 6), ("bob", 6, 12)]),
        ("joined.mp3", [("ada", 0, 6), ("bob", 6, 12)]),
    ],
)
def test_the_shared_cases(name, turns, tmp_path, run):
    cases = SHARED / "cases"
    for person in ("ada", "bob"):
        run("enroll", person, cases / f"{person}.opus")
    found = run("timeline", cases / name, "--json").objects[0]["turns"]
    for person, start, end in turns:
        own = [turn for turn in found if turn["speaker"] == person]
        assert (own[0]["start"], own[-1]["end"]) == pytest.approx((start, end), abs=0.6)
    assert "cut off" in run("timeline", cases / "half-a-video.mkv", status=2).stderr
