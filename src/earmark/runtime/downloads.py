"""Pretrained models: from the user's folder, the hub's cache, or else the Hugging Face hub."""

import hashlib
import logging
import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from earmark.errors import DownloadError
from earmark.runtime.cache import cache_folder

_ANSWER_SECONDS = 4
_REFUSAL_KEPT_SECONDS = 24 * 3600
_log = logging.getLogger("earmark")


@dataclass(frozen=True)
class HubModel:
    name: str
    repository: str
    file: str
    licence: str
    #: What a download must hash to, where that is known.
    sha256: str | None = None

    def at_hand(self) -> Path | None:
        """The file, if it can be had without asking any server.

        In `EARMARK_MODELS` it is NAME.onnx, or has its name on the hub. Those are the user's
        own choice, so they are not held to the checksum.
        """
        from huggingface_hub.constants import HF_HUB_CACHE

        places = []
        if folder := os.environ.get("EARMARK_MODELS"):
            names = (f"{self.name}.onnx", self.file, f"{self.repository}/{self.file}")
            places += [Path(folder, name).expanduser() for name in names]
        # The cache's documented layout. Asking the hub's client would add its import to every run.
        cached = Path(HF_HUB_CACHE, f"models--{self.repository.replace('/', '--')}", "snapshots")
        places += sorted(cached.glob(f"*/{self.file}"))
        return next(filter(os.path.isfile, places), None)

    def require(self) -> Path:
        """The file, for a model that was asked for by name. Raises `DownloadError`."""
        if path := self.at_hand():
            return path
        try:
            return self._download()
        except DownloadError as error:
            raise DownloadError(
                f"Could not download {self.name}: {error}. Try again when the hub can be reached, "
                f"or fetch {self.file} from huggingface.co/{self.repository} yourself, and name "
                "its folder in EARMARK_MODELS."
            ) from error

    def if_available(self) -> Path | None:
        """The file, for a default that has a stand-in. A refusal is remembered for a day."""
        if path := self.at_hand():
            return path
        refusal = cache_folder() / f"refused-{self.name}"
        with suppress(OSError):
            if 0 <= time.time() - refusal.stat().st_mtime < _REFUSAL_KEPT_SECONDS:
                return None
        if _is_offline():
            return None
        try:
            return self._download()
        except DownloadError:
            with suppress(OSError):  # With no place to note it, the hub is only asked again.
                refusal.parent.mkdir(parents=True, exist_ok=True)
                refusal.touch()
            return None

    def _download(self) -> Path:
        if _is_offline():
            raise DownloadError("HF_HUB_OFFLINE is set")
        from huggingface_hub import hf_hub_download

        try:
            megabytes = self._size_on_hub() / 1e6
            _log.warning(
                f"Downloading {self.name} once: {megabytes:.0f} MB from "
                f"huggingface.co/{self.repository}. Licence: {self.licence}."
            )
            path = Path(hf_hub_download(self.repository, self.file))
        except TimeoutError as error:
            raise DownloadError(f"the hub did not answer in {_ANSWER_SECONDS} s") from error
        except Exception as error:  # The client raises its own, its HTTP library's and OSError.
            raise DownloadError(f"the hub refused, or failed ({type(error).__name__})") from error
        if self.sha256 and hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            for copy in (path.resolve(), path):  # A cached file is a link to its content.
                copy.unlink(missing_ok=True)
            raise DownloadError("what came has the wrong checksum, and was deleted")
        return path

    def _size_on_hub(self) -> int:
        """Asked on a thread, since the client's timeout covers neither DNS nor its retries."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        size: Future[int] = Future()

        def ask() -> None:
            try:
                url = hf_hub_url(self.repository, self.file)
                size.set_result(get_hf_file_metadata(url, timeout=_ANSWER_SECONDS).size or 0)
            except Exception as error:
                size.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()
        return size.result(_ANSWER_SECONDS)


def _is_offline() -> bool:
    from huggingface_hub.constants import HF_HUB_OFFLINE

    # The client reads the variable when it is imported, which may have been before it was set.
    return HF_HUB_OFFLINE or os.environ.get("HF_HUB_OFFLINE", "").lower() in (
        "1",
        "true",
        "yes",
        "on",
    )
