"""Ctrl-C, held back until the run is saved.

Raised at an arbitrary line, a KeyboardInterrupt can be swallowed by a finaliser, or leave a lock of the
netCDF writer held, and then the last checkpoint would never be written.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

HANG_UP = (signal.SIGHUP,) if hasattr(signal, "SIGHUP") else ()


class Interrupts:
    count = 0

    def receive(self, number: int, _: object) -> None:
        if self.count and number in HANG_UP:  # a closing terminal sends it more than once
            return
        self.count += 1
        if self.insisted:
            raise KeyboardInterrupt

    @property
    def insisted(self) -> bool:
        """A second Ctrl-C does not wait."""
        return self.count > 1


@contextmanager
def deferred_interrupts() -> Iterator[Interrupts]:
    """Raises the KeyboardInterrupt at the end of the block. Handlers of the user's own are left alone."""
    interrupts = Interrupts()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, *HANG_UP):
                if signal.getsignal(number) is signal.default_int_handler:
                    stack.callback(signal.signal, number, signal.signal(number, interrupts.receive))
        yield interrupts
    if interrupts.count:
        raise KeyboardInterrupt
