"""Where compiled code is kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`IHLDA_CACHE_DIR`, or the user's cache folder. It is safe to delete."""
    return Path(os.environ.get("IHLDA_CACHE_DIR") or platformdirs.user_cache_dir("ihlda-ppl"))
