"""Fonts for users' words in a Matplotlib figure."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font


def families_for(text: str) -> list[str]:
    """Matplotlib's current font, then installed ones for the characters that it lacks, such as Japanese."""
    families = list(rcParams["font.family"])
    missing = _lacking(font_manager.findfont(font_manager.FontProperties()), set(text))
    for font in sorted(
        font_manager.fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)
    ):
        if not missing:
            break
        # Last Resort has a placeholder for every character.
        if font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort"):
            still_missing = _lacking(font.fname, missing)
            if still_missing != missing:
                families.append(font.name)
                missing = still_missing
    if missing:
        warnings.warn(
            f"no installed font has {''.join(sorted(missing)[:5])!r}, so the figure shows boxes there; "
            "install a font for this script, such as Noto Sans, and clear Matplotlib's font cache",
            stacklevel=2,
        )
    return families


@contextmanager
def one_glyph_warning() -> Iterator[None]:
    """Silences Matplotlib's warning for each missing character, since `families_for` gives one for all."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def _lacking(path: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # Matplotlib's list of fonts can be out of date
        return characters
    return {character for character in characters if not font.get_char_index(ord(character))}
