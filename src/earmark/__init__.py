"""Earmark tells who is speaking.

>>> with Gallery("voices.db") as gallery:  # doctest: +SKIP
...     gallery.enroll("ada", "ada-1.wav", "ada-2.m4a")
...     print(gallery.identify("call.wav").speaker)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from earmark.errors import EarmarkError

if TYPE_CHECKING:
    from earmark.archive.archive import Archive
    from earmark.audio.signal import Audio
    from earmark.audio.source import Excerpt
    from earmark.diarization.result import Diarization
    from earmark.gallery.gallery import Gallery
    from earmark.gallery.queries import compare
    from earmark.results import Result, Timeline

__all__ = [
    "Archive",
    "Audio",
    "Diarization",
    "EarmarkError",
    "Excerpt",
    "Gallery",
    "Result",
    "Timeline",
    "compare",
]

# Imported on first use, so that `import earmark` loads no decoder, compiler or runtime.
_HOMES = {
    "Archive": "archive.archive",
    "Audio": "audio.signal",
    "Diarization": "diarization.result",
    "Excerpt": "audio.source",
    "Gallery": "gallery.gallery",
    "Result": "results",
    "Timeline": "results",
    "compare": "gallery.queries",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'earmark' has no attribute {name!r}")
    return getattr(import_module(f"earmark.{_HOMES[name]}"), name)
