"""Measures of accuracy. A tie counts as an error, and an unscored clip scores minus infinity."""

import math

import numpy as np

from earmark.arrays import Floats, Ints, Mask


def _own_and_impostors(scores: Floats, truth: Ints) -> tuple[Floats, Floats]:
    is_own = truth[:, None] == np.arange(scores.shape[1])
    return scores[is_own], np.where(is_own, -np.inf, scores)


def ranks(scores: Floats, truth: Ints) -> Ints:
    """For [clips, speakers]: the place of each clip's own speaker, from 1."""
    own = scores[np.arange(len(scores)), truth]
    places: Ints = (scores >= own[:, None]).sum(axis=1)
    return places


def confidence_interval(correct: Mask, speakers: Ints) -> tuple[float, float]:
    """Wilson's 95% interval, widened by how much one speaker's clips succeed or fail together."""
    rate, clips = float(correct.mean()), float(len(correct))
    excess = np.bincount(speakers, correct - rate)
    if 0 < rate < 1:
        clips /= max(1.0, float(excess @ excess) / (clips * rate * (1 - rate)))
    z = 1.959964
    half = z * math.sqrt(rate * (1 - rate) / clips + (z / clips / 2) ** 2)
    middle, scale = rate + z * z / clips / 2, 1 + z * z / clips
    return max(0.0, (middle - half) / scale), min(1.0, (middle + half) / scale)


def error_curve(targets: Floats, strangers: Floats) -> tuple[Floats, Floats]:
    """Miss and false-accept rates at every threshold, from accepting all to accepting none."""
    thresholds = np.append(np.unique(np.concatenate([targets, strangers])), np.inf)
    misses = np.searchsorted(np.sort(targets), thresholds) / len(targets)
    return misses, 1 - np.searchsorted(np.sort(strangers), thresholds) / len(strangers)


def equal_error_rate(targets: Floats, strangers: Floats) -> float:
    misses, accepts = error_curve(targets, strangers)
    return float(np.interp(0, misses - accepts, misses))


def min_dcf(targets: Floats, strangers: Floats, target_prior: float = 0.01) -> float:
    """The least detection cost, with unit costs, as a share of the best trivial system's."""
    misses, accepts = error_curve(targets, strangers)
    costs = target_prior * misses + (1 - target_prior) * accepts
    return float(costs.min() / min(target_prior, 1 - target_prior))


def cllr(target_llrs: Floats, stranger_llrs: Floats) -> float:
    """The cost in bits of natural log-likelihood ratios: 0 is perfect, 1 says nothing."""
    nats = np.logaddexp(0, -target_llrs).mean() + np.logaddexp(0, stranger_llrs).mean()
    return float(nats / (2 * math.log(2)))


def open_set_rates(scores: Floats, truth: Ints, threshold: float) -> tuple[float, float]:
    """The share of clips rightly named, and the share named when their speaker is left out."""
    own, impostors = _own_and_impostors(scores, truth)
    best_impostor = impostors.max(axis=1)
    is_named = (own > best_impostor) & (own >= threshold)
    return float(is_named.mean()), float(np.mean(best_impostor >= threshold))


def open_set_rate(scores: Floats, truth: Ints, false_accept: float) -> float:
    """The share rightly named, at the lowest threshold that holds strangers to `false_accept`."""
    best_impostors = np.sort(_own_and_impostors(scores, truth)[1].max(axis=1))[::-1]
    passed = best_impostors[int(false_accept * len(best_impostors))]
    return open_set_rates(scores, truth, np.nextafter(passed, np.inf, dtype=scores.dtype))[0]
