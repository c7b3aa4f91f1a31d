"""Work that needs the GIL, and that a caller can do while its helpers start on the move."""

from collections.abc import Callable


class WithErrand(tuple):
    """Targets, to any runner. One that gets helpers also calls `errand`, and no other does.

    That must run no Python code, and so no signal handler or finaliser: a greenlet could switch away there, and take
    the stack that the helpers read.
    """

    errand: Callable[[], object]


def with_errand(targets: tuple, errand: Callable[[], object]) -> WithErrand:
    carrier = WithErrand(targets)
    carrier.errand = errand
    return carrier
