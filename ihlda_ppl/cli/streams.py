"""Output that survives a narrow encoding, such as Windows gives a file that stdout is sent to."""

import codecs
import io
import sys

_PLAIN = str.maketrans({"├": "|", "│": "|", "└": "`", "─": "-", "–": "-", "…": "~", "×": "x"})
_HANDLER = "ihlda-plain"


def _plainly(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    text = error.object[error.start : error.end].translate(_PLAIN)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def tolerate_any_encoding() -> None:
    """The tree's lines are drawn in ASCII where need be, and other characters are spelt out."""
    codecs.register_error(_HANDLER, _plainly)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors=_HANDLER)
