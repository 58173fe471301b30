"""Where Earmark keeps what it can make again. Nothing of the user's goes there."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """`EARMARK_CACHE`, else the system's usual place. It may not exist yet."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("EARMARK_CACHE") or user_cache_path("earmark", appauthor=False))
