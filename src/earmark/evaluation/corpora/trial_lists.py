"""Trial lists: VoxCeleb's `1 ENROL TEST`, Kaldi's `ENROL TEST target`, or a table."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from earmark.errors import InputError
from earmark.evaluation.corpora.corpus import Corpus, Utterance
from earmark.formats.files import numbered_lines
from earmark.formats.names import composed
from earmark.formats.tables import Rows, find_table, heading_of

_SEPARATOR = r"[\s,;]+"
_FORMS = (
    re.compile(rf"(?P<pair>.*[^\s,;]){_SEPARATOR}\"?(?P<label>(?:non-?)?target)\"?", re.IGNORECASE),
    re.compile(rf"\"?(?P<label>[01])\"?{_SEPARATOR}(?P<pair>.+)"),
)
_LONGEST_LINE = 2000
_SUFFIXES = ("", "id", "file", "path", "wav", "utt", "audio")
_PAIRED = ("file", "path", "wav", "utt", "utterance", "audio", "clip")
#: NIST's keys have modelid, segmentid and targettype.
_COLUMNS = {
    "enrolment": [
        *(
            name + suffix
            for name in ("enrol", "enroll", "enrolment", "enrollment", "model", "reference")
            for suffix in _SUFFIXES
        ),
        *(f"{name}1" for name in _PAIRED),
    ],
    "test": [
        *(name + suffix for name in ("test", "segment", "probe") for suffix in _SUFFIXES),
        *(f"{name}2" for name in _PAIRED),
    ],
    "label": ["label", "target", "targettype", "istarget", "key", "same", "samespeaker"],
}
_LABELS = dict.fromkeys(("1", "target", "true", "yes", "same"), True) | dict.fromkeys(
    ("0", "nontarget", "false", "no", "different", "impostor"), False
)


class _Row(NamedTuple):
    where: str
    pair: str
    #: Names may hold spaces, so the right split is the one that leaves two names of the corpus.
    splits: list[tuple[str, str]]
    label: str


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


def _from_lines(path: str | os.PathLike[str]) -> Iterator[_Row]:
    for where, line in numbered_lines(path):
        if not (line := line.strip(" \t,;")):
            continue
        match = len(line) <= _LONGEST_LINE and (
            _FORMS[0].fullmatch(line) or _FORMS[1].fullmatch(line)
        )
        if not match:
            raise InputError(
                f"{where}: expected `1|0 ENROL TEST`, `ENROL TEST target|nontarget`, or a header "
                "with the columns enrol, test and label."
            )
        pair = match["pair"]
        splits = [
            (pair[: gap.start()].strip('"'), pair[gap.end() :].strip('"'))
            for gap in re.finditer(_SEPARATOR, pair)
        ]
        yield _Row(where, pair, splits, match["label"])


def _from_table(rows: Rows) -> Iterator[_Row]:
    for where, cells in rows:
        pair = cells["enrolment"], cells["test"]
        yield _Row(where, " ".join(pair), [pair], cells["label"])


def _is_target(row: _Row) -> bool:
    label = re.sub(r"[.,]0+$|[\s_-](?=target)", "", row.label.lower())
    if label not in _LABELS:
        raise InputError(f"{row.where}: the label is {row.label!r}; write target or nontarget.")
    return _LABELS[label]


def read_trials(path: str | os.PathLike[str], corpus: Corpus) -> TrialList:
    """Raises `InputError`, naming the line, for a trial that is not of this corpus."""
    index, trials, audio = _index(corpus), [], {}

    def find(name: str) -> list[Utterance]:
        name = _plain(name)
        # VoxCeleb2's lists say .wav of files that are distributed as .m4a.
        stem = name[:-4] if name.lower().endswith(".wav") else name
        return index.get(name) or index.get(stem, [])

    # In a corpus with an utterance called utt1, `utt1 utt2 target` is a trial and no header.
    names = set(map(heading_of, index))
    columns = _COLUMNS | {"enrolment": [h for h in _COLUMNS["enrolment"] if h not in names]}
    table = find_table(path, columns, list(columns))
    for row in _from_lines(path) if table is None else _from_table(table):
        pairs = [pair for pair in row.splits if all(map(find, pair))]
        if len(pairs) != 1:
            raise InputError(
                f"{row.where}: {row.pair!r} does not name two utterances or speakers of the corpus."
            )
        enrolment, test = pairs[0]
        audio[enrolment], audio[test] = find(enrolment), find(test)
        if len(audio[enrolment]) > 1 and set(audio[enrolment]) & set(audio[test]):
            raise InputError(
                f"{row.where}: {test} would be enrolled as part of {enrolment}, and then tested."
            )
        trials.append(Trial(enrolment, test, _is_target(row)))
    if len({trial.is_target for trial in trials}) < 2:
        raise InputError(f"{path} needs both target and non-target trials.")
    return TrialList(tuple(trials), audio)
