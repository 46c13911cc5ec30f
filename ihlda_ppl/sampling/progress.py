"""A progress bar on stderr, with the time left."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

SECONDS_BETWEEN_LOG_LINES = 20


@contextmanager
def progress_bar(enabled: bool, total: int, done: int) -> Iterator[Callable[[int, str], None]]:
    """Yields `update(iterations done, phase)`. Where stderr is a file, it gets an occasional line instead."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    with Progress(*columns, console=console, transient=True, disable=not (enabled and live)) as progress:
        task = progress.add_task("starting (the first run compiles)", total=total, completed=done)
        last_line = time.monotonic()

        def update(completed: int, phase: str) -> None:
            nonlocal last_line
            progress.update(task, completed=completed, description=phase)
            left = progress.tasks[0].time_remaining
            if enabled and not live and left and time.monotonic() > last_line + SECONDS_BETWEEN_LOG_LINES:
                console.print(
                    f"{phase}: {completed:,} of {total:,} iterations, {left:,.0f} s left", highlight=False
                )
                last_line = time.monotonic()

        yield update
