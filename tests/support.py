"""Audio, corpora and networks that tests build for themselves."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import av
import numpy as np
import onnx
import pytest

from earmark import Audio
from earmark.assets import ASSETS
from earmark.audio.decode import read_audio
from earmark.audio.resample import resample
from earmark.audio.wav import wav_bytes

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
ENROLLED = ("allison", "carlo", "june")
VOICES = (*ENROLLED, "ivrvoice")
RATE = 16000

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the public data in ../shared")


def clip(name):
    return ASSETS / "examples" / f"{name}.opus"


@cache
def _decoded(name, rate):
    return read_audio(clip(name), rate).samples


def samples(name, start=0, end=None, rate=RATE):
    return _decoded(name, rate)[round(start * rate) : end and round(end * rate)].copy()


def audio(*parts):
    return Audio(np.concatenate(parts), RATE)


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def at_speed(signal, speed):
    return resample(Audio(signal, round(RATE * speed)), RATE).samples


def write_wav(path, signal):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(wav_bytes(Audio(signal, RATE)))
    return path


def encode(path, signal, codec, rate=RATE, container=None, options=None, picture=None):
    """`signal` is [frames] or [frames, 2]. `picture` is the codec of a video track to add."""
    planes = np.ascontiguousarray(np.atleast_2d(signal.T), np.float32)
    layout = "mono" if len(planes) == 1 else "stereo"
    with av.open(str(path), "w", container, options=options) as output:
        stream = output.add_stream(codec, rate, layout=layout)
        if picture:
            video = output.add_stream(picture, 1, width=32, height=32)
            video.pix_fmt = "rgb24" if picture == "png" else "yuv420p"
            still = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            output.mux(video.encode(still) + video.encode(None))
        for start in range(0, planes.shape[1], 4096):
            frame = av.AudioFrame.from_ndarray(
                planes[:, start : start + 4096].copy(), "fltp", layout
            )
            frame.sample_rate, frame.pts = rate, start
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def write_sphere(path, signal):
    fields = {
        "sample_count": len(signal),
        "channel_count": 1,
        "sample_rate": RATE,
        "sample_n_bytes": 2,
    }
    lines = "".join(f"{key} -i {value}\n" for key, value in fields.items())
    header = f"NIST_1A\n   1024\n{lines}sample_byte_format -s2 01\nend_head\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header.encode().ljust(1024) + (signal * 32767).astype("<i2").tobytes())
    return path


def write_voices(root):
    for voice in VOICES:
        for speed in (0.8, 1.0, 1.25):
            for number in (1, 2, 3):
                signal = at_speed(samples(f"{voice}-{number}"), speed)
                write_wav(root / f"{voice}-{speed}" / f"day{number}" / "speech.wav", signal)
    return root


def meeting(*turns):
    """Audio from (clip, start, end) with no pauses, and its (voice, start, end) truth."""
    parts = [samples(*turn) for turn in turns]
    ends = np.cumsum([len(part) for part in parts]) / RATE
    names = [turn[0].partition("-")[0] for turn in turns]
    return audio(*parts), list(zip(names, [0, *ends[:-1]], ends, strict=True))


def small_network(path, offset=0.0):
    """The builtin network behind a pretrained one's interface, plus `offset` on every output."""
    model = onnx.load(ASSETS / "network.onnx")
    graph = model.graph
    (last,) = (node for node in graph.node if "embs" in node.output)
    last.output[0] = "bare"
    graph.initializer.append(onnx.numpy_helper.from_array(np.float32(offset), "offset"))
    graph.node.append(onnx.helper.make_node("Add", ["bare", "offset"], ["embs"]))
    onnx.save(model, path)
    return path


def earmark_process(*arguments, **options):
    command = [sys.executable, "-m", "earmark", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def as_saved(text):
    """The same text as editors on other systems save it."""
    return [
        text.encode(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r").encode(),
        text.rstrip("\n").encode(),
        f"\n\n{text}\n\n".encode(),
    ]
