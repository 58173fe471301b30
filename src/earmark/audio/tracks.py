"""Which of a file's audio tracks to hear: each person's own, but only one of several versions.

Tags settle few cases, since recorders write none, so the tracks are sampled and compared.
People on their own tracks take turns. A dub or a second mix sounds when the main track does.
"""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.arrays import Floats
from earmark.audio.clock import Block
from earmark.audio.mixing import to_mono
from earmark.audio.readers import Reader, TrackLabel
from earmark.audio.resample import Resampler
from earmark.errors import AudioError

MAX_TRACKS = 32
_STRETCHES, _STRETCH_SECONDS = 12, 15
_RATE = 4000
#: Levels are taken over 0.1 s, and waveforms are compared over 0.5 s.
_LEVEL_SAMPLES, _WINDOW_SAMPLES = 400, 2000
_SILENT_DB = -70.0
#: A track is sounding within this of its own loud level, and silent beside one this much louder.
_RANGE_DB = 12.0
#: A dub's lines start and end within this many levels (0.5 s) of the original's.
_SLACK = 5
#: The share of its sound that a track must have to itself, to be somebody's own.
_OWN_SHARE, _OWN_SHARE_IN_ANOTHER_LANGUAGE = 0.15, 0.5
#: Two tracks are related if their levels correlate, or their waveforms do for a share of the time.
_LEVEL_CORRELATION, _WAVEFORM_CORRELATION, _SHARED_TIME = 0.6, 0.85, 0.1
#: Levels that vary less than this correlate by chance.
_LEAST_SPREAD_DB = 4.0


def heard_tracks(reader: Reader) -> list[int]:
    """The numbers of the tracks that together hold everybody once."""
    if len(reader.labels) == 1:
        return [1]
    readable = [label for label in reader.labels if label.is_readable]
    usable = [label for label in readable if not label.is_alternative] or readable[:1]
    if len(usable) < 2:
        return [usable[0].number if usable else 1]
    if len(usable) > MAX_TRACKS:
        raise AudioError(f"there are over {MAX_TRACKS} audio tracks; choose one with --track.")
    main, *others = sorted(usable, key=lambda label: not label.is_default)
    sounds = _sampled(reader, usable)
    heard = [main.number]
    for label in others:
        sound, rest = sounds[label.number], [sounds[number] for number in heard]
        if label.language and label.language != main.language:
            is_wanted = _own_share(sound, rest) > _OWN_SHARE_IN_ANOTHER_LANGUAGE
        else:
            is_wanted = not _repeats(sound, rest)
        if is_wanted:
            heard.append(label.number)
    for number in heard[:-1]:  # A microphone may have come before the mix that holds it.
        if _repeats(sounds[number], [sounds[other] for other in heard if other != number]):
            heard.remove(number)
    return sorted(heard)


def _sampled(reader: Reader, labels: list[TrackLabel]) -> dict[int, Floats]:
    """The same three minutes of each track, from all over the recording where it can seek."""
    spans = [(0, _STRETCHES * _STRETCH_SECONDS)]
    if reader.can_seek and reader.seconds > spans[0][1]:
        starts = np.linspace(0, reader.seconds - _STRETCH_SECONDS, _STRETCHES).astype(int).tolist()
        spans = [(start, start + _STRETCH_SECONDS) for start in starts]
    sounds = {
        label.number: np.concatenate(
            [
                _stretch(reader.blocks(label.number, start, stop), stop - start)
                for start, stop in spans
            ]
        )
        for label in labels
    }
    used = max(len(np.trim_zeros(sound, "b")) for sound in sounds.values())
    length = (used // _WINDOW_SAMPLES + 1) * _WINDOW_SAMPLES
    return {number: sound[:length] for number, sound in sounds.items()}


def _stretch(blocks: Iterable[Block], seconds: int) -> Floats:
    stretch, filled = np.zeros(seconds * _RATE, np.float32), 0
    for block in blocks:
        mono = Resampler(block.rate, _RATE).feed(to_mono(block.samples), last=True)
        mono = mono[: len(stretch) - filled]
        stretch[filled : filled + len(mono)] = mono
        filled += len(mono)
    return stretch


def _levels_db(sound: Floats) -> np.ndarray:
    powers = sound.reshape(-1, _LEVEL_SAMPLES).var(axis=1, dtype=np.float64)
    return np.asarray(10 * np.log10(powers + 1e-12))


def _loud_level_db(levels: np.ndarray) -> float:
    audible = levels[levels > _SILENT_DB]
    return float(np.percentile(audible, 95)) if len(audible) else _SILENT_DB


def _loudest_nearby(levels: np.ndarray) -> np.ndarray:
    windows = sliding_window_view(np.pad(levels, _SLACK, "edge"), 2 * _SLACK + 1)
    return np.asarray(windows.max(axis=1))


def _own_share(sound: Floats, others: list[Floats]) -> float:
    """The share of the time in which `sound` is loud that all of `others` are quiet."""
    levels, *rest = (each - _loud_level_db(each) for each in map(_levels_db, [sound, *others]))
    is_loud = levels > -_RANGE_DB
    is_alone = levels - _loudest_nearby(np.max(rest, axis=0)) > _RANGE_DB
    return float(np.mean(is_alone[is_loud])) if is_loud.any() else 0.0


def _repeats(sound: Floats, others: list[Floats]) -> bool:
    """Whether `sound` is another version of what `others` hold."""
    mix = np.sum(others, axis=0)
    levels, mix_levels = _levels_db(sound), _levels_db(mix)
    level, mix_level = _loud_level_db(levels), _loud_level_db(mix_levels)
    # A faint track may be the microphone of somebody who speaks outside the sample.
    is_as_loud = min(level, mix_level) > _SILENT_DB and abs(level - mix_level) < _RANGE_DB
    if not is_as_loud or _own_share(sound, others) > _OWN_SHARE:
        return False
    # Floored, so that the shape of the speech counts and that of the background does not.
    shapes = [np.maximum(levels - level, -30), np.maximum(mix_levels - mix_level, -30)]
    has_same_syllables = _rise_together(shapes)
    has_same_pauses = _rise_together(list(map(_loudest_nearby, shapes)))
    return has_same_syllables or has_same_pauses or _shared_time(sound, mix) > _SHARED_TIME


def _rise_together(shapes: list[np.ndarray]) -> bool:
    is_varied = min(float(shape.std()) for shape in shapes) > _LEAST_SPREAD_DB
    return is_varied and bool(np.corrcoef(shapes)[0, 1] > _LEVEL_CORRELATION)


def _shared_time(sound: Floats, mix: Floats) -> float:
    """The share of the audible `sound` that has the waveform of `mix`, at any small delay."""
    windows = np.stack([sound, mix]).reshape(2, -1, _WINDOW_SAMPLES).astype(np.float64)
    windows -= windows.mean(axis=2, keepdims=True)
    energies = np.square(windows).sum(axis=2)
    spectra = np.fft.rfft(windows, 2 * _WINDOW_SAMPLES)
    peaks = np.abs(np.fft.irfft(spectra[0] * spectra[1].conj())).max(axis=1)
    is_shared = peaks > _WAVEFORM_CORRELATION * np.sqrt(energies.prod(axis=0)) + 1e-12
    is_audible = energies[0] > _WINDOW_SAMPLES * 10 ** (_SILENT_DB / 10)
    return float(np.mean(is_shared[is_audible])) if is_audible.any() else 0.0
