"""Tell what recurs, in bounded memory."""

from collections.abc import Hashable

RECENT_CALLS = 512  # their plans fit the cache
# A plan takes as long as it saves in a few calls. Where hundreds of shapes take turns, making theirs any sooner would
# lose to NumPy until all have one. A loop over one shape is sure to gain, and so each of its calls counts as several.
PLANNED_AFTER, IN_A_LOOP = 15, 5


class Recent:
    """A key that comes twice in a row counts `repeat` times."""

    def __init__(self, most: int = 64, repeat: int = 1) -> None:
        self._most, self._repeat, self._last = most, repeat, 0
        self._counts: dict[int, int] = {}

    def meet(self, key: Hashable) -> int:
        """Note it, and say how often it has come again in a short while. A wrong answer costs only time."""
        counts, code = self._counts, hash(key)
        count = counts.get(code, -1) + (self._repeat if code == self._last else 1)
        if not count and len(counts) >= self._most:
            counts.clear()
        counts[code], self._last = count, code
        return count

    def clear(self) -> None:
        self._counts.clear()
        self._last = 0
