"""Fuzz one of the parsers with atheris: `python tools/fuzz.py TARGET -max_total_time=600`.

Every input must give a sound result or an `EarmarkError`. Kernels are compiled afresh with
Numba's bounds checks on, and with the same checks added to the vector loads and stores.
Needs `pip install atheris`. Further arguments go to libFuzzer.
"""

import importlib
import io
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

WORK = tempfile.TemporaryDirectory()
FOLDER = Path(WORK.name)
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": WORK.name, "EARMARK_THREADS": "1"}

import atheris  # noqa: E402
import numpy as np  # noqa: E402

# Loaded first, and so left without atheris's probes, which Numba could not compile.
import earmark.features  # noqa: E402
import earmark.models  # noqa: E402, F401

ROOT = Path(__file__).parent.parent
with atheris.instrument_imports(include=["earmark", "tomllib"]):
    from earmark.audio.decode import read_blocks, read_channels
    from earmark.audio.signal import Audio
    from earmark.audio.source import Excerpt
    from earmark.audio.wav import wav_bytes
    from earmark.engines.papers.arrangement import parse_arrangement, split_own
    from earmark.engines.papers.pipeline import Modeller, Transforms
    from earmark.errors import EarmarkError
    from earmark.evaluation.corpora.listed import read_kaldi, read_manifest
    from earmark.evaluation.corpora.trial_lists import read_trials
    from earmark.formats.files import Upload
    from earmark.formats.rttm import read_recordings
    from earmark.formats.timelines import FORMATS, timeline_text
    from earmark.formats.transcript import WRITERS, read_transcript
    from earmark.results import Timeline, Turn

NOISE = np.random.default_rng(0).normal(0, 0.1, 4000).astype("f")
TIMELINE = Timeline("a.wav", 20, (Turn(0, 4, "ada", True), Turn(3.5, 8, "guest-1")))
LISTS = {
    "list.csv": "path,speaker,start,end,sex\na.wav,ada,0:01,2.5,f\nb.wav,bob,,,m\n",
    "wav.scp": "a a.wav\nb b.wav\n",
    "segments": "a1 a 0 1.5\nb1 b 1 -1 0\n",
    "utt2spk": "a1 ada\nb1 bob\n",
    "trials": "1 a1 ada\na1 b1 nontarget\n",
}
ENGINE_KEYS = {
    "sample_rate": (3990, 48010),
    "frame_ms": (4, 101),
    "hop_ms": (0, 101),
    "bands": (0, 260),
    "mfcc_count": (0, 260),
    "lpc_order": (0, 42),
    "low_hz": (0, 9000),
    "high_hz": (0, 25000),
    "deltas": (0, 3),
}


def check_vector_bounds():
    from numba.core import cgutils, types

    from earmark.runtime import simd

    unchecked = simd._address

    def checked(context, builder, signature, values):
        array = context.make_array(signature.args[0])(context, builder, values[0])
        height, width = cgutils.unpack_tuple(builder, array.shape)
        row, column = (
            context.cast(builder, values[n], signature.args[n], types.intp) for n in (1, 2)
        )
        last = builder.add(column, column.type(simd.LANES - 1))
        for index, size in ((row, height), (column, width), (last, width)):
            cgutils.do_boundscheck(context, builder, index, size)
        return unchecked(context, builder, signature, values)

    simd._address = checked


def engine_text(data):
    """Bytes as a well-formed file, so that most runs get past the parser and into the kernels."""
    source = atheris.FuzzedDataProvider(data)
    pick = source.PickValueInList
    kinds = {pick(["mfcc", "fbank", "lpc", "lpcep", "lsp"]) for _ in range(2)}
    lines = ["[features]", f"kinds = {sorted(kinds)}", f"voiced_only = {pick(['true', 'false'])}"]
    lines.append(f"scale = '{pick(['mel', 'linear', 'davis-mermelstein'])}'")
    for key, limits in ENGINE_KEYS.items():
        if source.ConsumeBool():
            lines.append(f"{key} = {source.ConsumeIntInRange(*limits)}")
    for _ in range(source.ConsumeIntInRange(0, 2)):
        size = source.ConsumeIntInRange(0, 40)
        reading = f"reading = '{pick(['density', 'posterior', 'log-density'])}'"
        gaussians = f"'gaussians'\ncount = {size}\n{reading}\nshared = {pick(['true', 'false'])}"
        lines.append("[[transforms]]\nkind = " + pick([f"'lda'\ndimensions = {size}", gaussians]))
    lines.append(f"[model]\nkind = '{pick(['vq', 'gmm', 'gmm-ubm'])}'")
    return "\n".join([*lines, f"size = {source.ConsumeIntInRange(0, 70)}"])


def engine(data):
    is_text = data[:1] in b"[#"
    text = data.decode(errors="replace") if is_text else engine_text(data)
    arrangement = parse_arrangement(text, "x")
    length = arrangement.features.framing.length + 20 * arrangement.features.framing.hop
    voices = [arrangement.features.frames(np.resize(n, length)) for n in (NOISE, NOISE[1:] ** 3)]
    assert all(np.isfinite(frames).all() for frames in voices)
    shared, own = split_own(arrangement.transforms)
    voices = list(map(Transforms.fit(shared, voices), voices))
    modeller = Modeller(arrangement.model, own)
    if arrangement.model.kind == "gmm-ubm":
        modeller = Modeller(arrangement.model, own, modeller.fit_world(voices))
    assert not np.isnan(modeller.scorer(modeller.fit(voices[0])[None])(voices[1])).any()


def audio(data):
    for _, block in zip(range(4), read_blocks(io.BytesIO(data)), strict=False):
        assert np.isfinite(block).all()
    next(read_channels(Excerpt(io.BytesIO(data), ((2, 3),))), None)


def rttm(data):
    for timeline in read_recordings(Upload("x", data)).values():
        assert all(0 <= turn.start <= turn.end for turn in timeline.turns)
        for form in FORMATS:
            timeline_text(timeline, form)


def lists(data):
    """The first byte chooses which file of a sound corpus is replaced by the rest."""
    for place, (name, text) in enumerate(LISTS.items()):
        (FOLDER / name).write_bytes(data[1:] if data[:1] == bytes([place]) else text.encode())
    read_manifest(FOLDER / "list.csv")
    read_trials(FOLDER / "trials", read_kaldi(FOLDER))


def transcript(data):
    words = read_transcript(Upload("x", data))
    for form in WRITERS:
        timeline_text(TIMELINE, form, words)


def seeds(target):
    if target == "engine":
        return [path.read_bytes() for path in (ROOT / "src/earmark/assets/engines").iterdir()]
    if target == "rttm":
        return [FORMATS["rttm"](TIMELINE).encode(), b"SPEAKER;a;2;0,5;1;<NA>;<NA>;b\n"]
    if target == "lists":
        return [bytes([place]) + text.encode() for place, text in enumerate(LISTS.values())]
    sys.path += [str(ROOT / "tests"), str(ROOT / "tests/formats")]
    if target == "transcript":
        return [
            text.encode() for text in importlib.import_module("test_transcripts").SAMPLES.values()
        ]
    encode = importlib.import_module("support").encode
    codecs = {"24.wav": "pcm_s24le", "f.wav": "pcm_f32le", "u.wav": "pcm_mulaw", "a.mka": "flac"}
    codecs |= {"a.mp3": "libmp3lame", "a.m4a": "aac", "a.opus": "libopus", "a.flac": "flac"}
    codecs |= {"a.au": "pcm_s16be", "a.aiff": "pcm_s16be", "a.caf": "pcm_s16le", "a.ts": "aac"}
    files = [
        encode(FOLDER / name, NOISE[:400], codec).read_bytes() for name, codec in codecs.items()
    ]
    return [wav_bytes(Audio(NOISE[:50], 8000)), *files]


def main():
    targets = {each.__name__: each for each in (engine, audio, rttm, lists, transcript)}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(f"Choose one of {', '.join(targets)}.")
    check_vector_bounds()
    for name in ("a.wav", "b.wav"):
        (FOLDER / name).touch()
    (corpus := FOLDER / "corpus").mkdir()
    for number, seed in enumerate(seeds(sys.argv[1])):
        (corpus / str(number)).write_bytes(seed)

    def run(data):
        with suppress(EarmarkError):
            targets[sys.argv[1]](data)

    atheris.Setup([sys.argv[0], str(corpus), "-print_final_stats=1", *sys.argv[2:]], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
