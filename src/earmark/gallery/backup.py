"""A gallery's speech as a folder of WAV files, and back again.

Folders cannot hold every name on every system, so a manifest beside them has the true ones.
"""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from earmark.audio.decode import read_audio
from earmark.audio.folders import find_speakers
from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.audio.wav import to_pcm16, wav_bytes
from earmark.errors import InputError
from earmark.formats.files import read_text
from earmark.formats.names import composed, folder_names, printable
from earmark.formats.outputs import new_folder, write_bytes
from earmark.gallery.enrolment import NewClip
from earmark.gallery.records import reading

MANIFEST = "speakers.json"
#: One step of a path, which cannot lead out of the backup.
_Entry = Annotated[str, msgspec.Meta(pattern=r"^[^./\\:\x00][^/\\:\x00]*\Z")]


@dataclass(frozen=True)
class SavedClip:
    file: _Entry
    #: What the gallery called it.
    source: str
    sha256: str


@dataclass(frozen=True)
class SavedSpeaker:
    name: str
    folder: _Entry
    clips: tuple[SavedClip, ...]


@dataclass(frozen=True)
class _Manifest:
    earmark_backup: int
    speakers: tuple[SavedSpeaker, ...]


@dataclass(frozen=True)
class Speakers:
    """What a folder of speakers' folders holds, by name."""

    #: A backup's clips, exactly as the gallery held them.
    saved: dict[str, list[NewClip]]
    #: Any other recordings.
    recordings: dict[str, list[Path]]
    passed_over: int


def export_speakers(gallery: str | os.PathLike[str], folder: str | os.PathLike[str]) -> int:
    """Write every enrolled clip as a WAV file. The folder appears whole, or not at all.

    Returns:
        How many speakers were written.

    Raises:
        InputError: `folder` is not empty, or cannot be made.
        GalleryError: There is no gallery at that path.
    """
    with reading(Path(gallery)) as records, new_folder(folder, 0o700) as draft:
        people, saved = records.speakers(), []
        folders = folder_names([person.name for person in people], reserved=[MANIFEST])
        for person, own in zip(people, folders, strict=True):
            (draft / own).mkdir(0o700)
            clips = []
            for clip in person.clips:
                wav = wav_bytes(Audio(np.frombuffer(records.clip_pcm(clip.id), "<i2"), SPEECH_RATE))
                (draft / own / f"{clip.id}.wav").write_bytes(wav)
                clips.append(SavedClip(f"{clip.id}.wav", clip.source, _digest(wav)))
            saved.append(SavedSpeaker(person.name, own, tuple(clips)))
        manifest = msgspec.json.encode(_Manifest(1, tuple(saved)))
        write_bytes(draft / MANIFEST, msgspec.json.format(manifest) + b"\n")
    return len(people)


def read_speakers(folder: str | os.PathLike[str]) -> Speakers:
    """The clips of a backup, or of any folder that has a folder of recordings for each speaker.

    Raises:
        InputError: There is no audio, or a backup has lost or changed a file.
    """
    root = Path(folder)
    people = _saved_speakers(root / MANIFEST)
    found, passed_over = find_speakers(root, may_be_empty=bool(people))
    # Copying to another system can change how the accents in a folder's name are stored.
    on_disk = {composed(entry.name): entry for entry in root.iterdir()}
    saved, listed = {}, set()
    for person in people:
        paths = [on_disk.get(person.folder, root / person.folder) / c.file for c in person.clips]
        saved[person.name] = list(map(_saved_clip, paths, person.clips))
        listed.update(paths)
    names = {person.folder: person.name for person in people}
    recordings = {
        names.get(composed(own), own): others
        for own, paths in found.items()
        if (others := [path for path in paths if path not in listed])
    }
    return Speakers(saved, recordings, passed_over - bool(people))


def _saved_speakers(path: Path) -> tuple[SavedSpeaker, ...]:
    if not path.is_file() or "earmark_backup" not in (text := read_text(path, errors="replace")):
        return ()
    try:
        return msgspec.json.decode(text, type=_Manifest).speakers
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged ({error}); copy the backup again.") from error


def _saved_clip(path: Path, clip: SavedClip) -> NewClip:
    wav = path.read_bytes() if path.is_file() else b""
    if _digest(wav) != clip.sha256:
        raise InputError(
            f"{path} is {'not as it was exported' if wav else 'missing'}; copy the backup again. "
            f"If you meant to change it, take its entry out of {MANIFEST}."
        )
    return NewClip(printable(clip.source), to_pcm16(read_audio(path).samples).tobytes())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
