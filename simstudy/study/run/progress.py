"""A progress bar with the time left, shown only on a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any


class Progress:
    """Counts calls of methods. The time left comes from each scenario's own cost."""

    def __init__(self, bar: Any = None) -> None:
        self._bar, self._done, self._shown = bar, 0, 0.0
        self._task = bar.add_task("Starting", total=None, left="") if bar else None

    def advance(self, calls: int) -> bool:
        """Returns whether it is time to `show` again."""
        self._done += calls
        return self._bar is not None and time.monotonic() > self._shown + 0.3

    def show(self, calls_left: int, seconds_left: float) -> None:
        self._shown = time.monotonic()
        self._bar.update(
            self._task,
            description="Running",
            completed=self._done,
            total=self._done + calls_left,
            left=f"{timedelta(seconds=round(seconds_left))} left",
        )


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Progress]:
    if not wanted or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield Progress()
        return
    from rich import progress
    from rich.console import Console

    columns = ("{task.description}", progress.BarColumn(), progress.TaskProgressColumn())
    console = Console(stderr=True)
    with progress.Progress(*columns, "{task.fields[left]}", console=console, transient=True) as bar:
        yield Progress(bar)
