"""Results as one JSON file each, so that a benchmark that was stopped goes on where it was."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

Result = dict[str, Any]


def saved_or_computed(path: Path, settings: Mapping[str, Any], compute: Callable[[], Result]) -> Result:
    """The result in `path` if it was made with these settings; otherwise a new one, which replaces it."""
    settings = json.loads(json.dumps(settings))  # tuples come back as lists
    if path.exists() and (saved := _read(path))["settings"] == settings:
        return saved
    result = {"settings": settings} | compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(result, indent=1), encoding="utf-8")
    partial.replace(path)
    return result


def read_all(folder: Path) -> list[Result]:
    return [_read(path) for path in sorted(folder.glob("*.json"))]


def _read(path: Path) -> Result:
    return json.loads(path.read_text(encoding="utf-8"))
