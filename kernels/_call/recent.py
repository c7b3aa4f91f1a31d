"""Tell what recurs, in bounded memory."""

from collections.abc import Hashable


class Recent:
    def __init__(self, most: int = 64) -> None:
        self._most = most
        self._counts: dict[int, int] = {}

    def meet(self, key: Hashable) -> int:
        """Note it, and say how often it came in the short while before. A wrong answer costs only time."""
        counts, code = self._counts, hash(key)
        count = counts.get(code, 0)
        if not count and len(counts) >= self._most:
            counts.clear()
        counts[code] = count + 1
        return count

    def clear(self) -> None:
        self._counts.clear()
