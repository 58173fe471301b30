"""Trial lists: VoxCeleb's `1 ENROL TEST`, or Kaldi's `ENROL TEST target`."""

import os
import re
from dataclasses import dataclass

from earmark.errors import InputError
from earmark.evaluation.corpora.corpus import Corpus, Utterance
from earmark.formats.files import numbered_lines
from earmark.formats.names import composed

_SEPARATOR = r"[\s,;]+"
_FORMS = (
    re.compile(rf"(?P<pair>.*[^\s,;]){_SEPARATOR}\"?(?P<label>(?:non-?)?target)\"?", re.IGNORECASE),
    re.compile(rf"\"?(?P<label>[01])\"?{_SEPARATOR}(?P<pair>.+)"),
)
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Trial:
    enrolment: str
    test: str
    is_target: bool


@dataclass(frozen=True)
class TrialList:
    trials: tuple[Trial, ...]
    #: The utterances behind each name in the list.
    audio: dict[str, list[Utterance]]


def _plain(name: str) -> str:
    return composed(name).replace("\\", "/")


def _index(corpus: Corpus) -> dict[str, list[Utterance]]:
    """A name is an utterance, the end of its path (with or without the suffix), or a speaker."""
    index: dict[str, list[Utterance]] = {}
    ambiguous = set()
    for utterance in corpus.utterances:
        parts = _plain(utterance.id).split("/")
        for tail in ("/".join(parts[start:]) for start in range(len(parts))):
            for name in {tail, os.path.splitext(tail)[0]}:
                if index.setdefault(name, [utterance]) != [utterance]:
                    ambiguous.add(name)
    unique = {name: index[name] for name in index.keys() - ambiguous}
    speakers = {_plain(name): own for name, own in corpus.speakers.items()}
    return speakers | unique | {_plain(each.id): [each] for each in corpus.utterances}


def read_trials(path: str | os.PathLike[str], corpus: Corpus) -> TrialList:
    index, trials, audio = _index(corpus), [], {}

    def find(name: str) -> list[Utterance] | None:
        name = _plain(name)
        # VoxCeleb2's lists say .wav of files that are distributed as .m4a.
        return index.get(name) or (index.get(name[:-4]) if name.lower().endswith(".wav") else None)

    for where, line in numbered_lines(path):
        if not (line := line.strip(" \t,;")):
            continue
        match = len(line) <= _LONGEST_LINE and (
            _FORMS[0].fullmatch(line) or _FORMS[1].fullmatch(line)
        )
        if not match:
            raise InputError(
                f"{where}: expected `1|0 ENROL TEST` or `ENROL TEST target|nontarget`."
            )
        # Names may hold spaces, so the split is the one that leaves two names of the corpus.
        pair = match["pair"]
        splits = (
            (pair[: gap.start()].strip('"'), pair[gap.end() :].strip('"'))
            for gap in re.finditer(_SEPARATOR, pair)
        )
        found = [(a, b, x, y) for a, b in splits if (x := find(a)) and (y := find(b))]
        if len(found) != 1:
            raise InputError(
                f"{where}: {pair!r} does not name two utterances or speakers of the corpus."
            )
        enrolment, test, audio_of_enrolment, audio_of_test = found[0]
        if set(audio_of_enrolment) & set(audio_of_test) and len(audio_of_enrolment) > 1:
            raise InputError(
                f"{where}: {test} would be enrolled as part of {enrolment}, and then tested."
            )
        audio[enrolment], audio[test] = audio_of_enrolment, audio_of_test
        trials.append(Trial(enrolment, test, match["label"].lower() in ("1", "target")))
    if len({trial.is_target for trial in trials}) < 2:
        raise InputError(f"{path} needs both target and non-target trials.")
    return TrialList(tuple(trials), audio)
