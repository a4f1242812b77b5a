"""What a run shows while it works, and when it ends."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from .schedule import Schedule


def is_watched() -> bool:
    """Whether a person sees the output as it appears."""
    console = Console(stderr=True)
    return console.is_terminal or console.is_jupyter


def clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))


@contextlib.contextmanager
def progress_bar(name: str, schedule: Schedule, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function that redraws the bar, given the number of failed rows."""
    if not shown:
        yield lambda failures: None
        return
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(20),  # on a line that fills the terminal, ^C wraps and doubles the bar
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}"),
        console=Console(stderr=True),
        refresh_per_second=2,
    )
    task = bar.add_task(name, total=schedule.total, note="timing the first tasks")
    first: list[float] = []

    def update(failures: int) -> None:
        note = "timing the first tasks"
        if (left := schedule.seconds_left()) is not None:
            # Seconds of work done in each second of waiting, which counts the workers too.
            first[:] = first or [time.monotonic(), schedule.seconds_spent]
            waited, worked = time.monotonic() - first[0], schedule.seconds_spent - first[1]
            if worked > 0 and waited > 0.5:
                note = f"{clock(left[0] * waited / worked)} left"
        note = "done" if schedule.done == schedule.total else note
        note += f", {failures:,} failed" if failures else ""
        bar.update(task, completed=schedule.done, note=note)

    with bar:
        yield update
