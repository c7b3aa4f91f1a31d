"""The progress bar."""

import math
import sys
import threading
import time
from typing import Any

STORE_SECONDS = 2.0  # for which work on stores shows no bar


class Progress:
    """Counts bytes. `shown=None` draws them on a terminal or in a notebook, once `delay` seconds have passed."""

    def __init__(self, total: int, shown: bool | None = None, delay: float = 0) -> None:
        self.total, self._done, self._shown = total, 0, shown
        self._started = time.time()
        self._due = math.inf if shown is False else self._started + delay
        self._bar: Any = None

    def __enter__(self) -> "Progress":
        self.advance(0)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, count: int) -> None:
        if self._bar is None and time.time() >= self._due and _has_stderr():
            self._bar = self._new_bar()
        self._done += count
        if self._bar is not None:
            self._bar.total = self.total  # a second pass adds to it
            self._bar.update(count)

    def _new_bar(self) -> Any:
        from tqdm.std import tqdm

        class Bar(tqdm):
            monitor_interval = 0  # no thread of its own

        Bar.set_lock(threading.RLock())  # its default lock would fix the multiprocessing start method
        hidden = (False if "ipykernel" in sys.modules else None) if self._shown is None else not self._shown
        return Bar(total=self.total, initial=self._done, unit="B", unit_scale=True, disable=hidden)


def _has_stderr() -> bool:
    """A program with no console has none."""
    return sys.stderr is not None and not getattr(sys.stderr, "closed", False)
