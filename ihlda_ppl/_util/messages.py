"""Notes to the user on stderr."""

import sys
from contextlib import suppress

from ihlda_ppl._util.text import printable


def note(message: str) -> None:
    with suppress(OSError):  # the terminal has been closed
        print(printable(message), file=sys.stderr, flush=True)
