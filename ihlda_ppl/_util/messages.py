"""Notes to the user on stderr."""

import sys

from ihlda_ppl._util.text import printable


def note(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
