"""The steps of `long_runs`: they copy runs inline, and prefetch as they go."""

from functools import partial

from ..plan.recipes import LINE, Prefetch
from .covers import every, in_lines
from .emitter import Emitter, Value
from .steps import step


def _copy_run_ahead(
    emitter: Emitter,
    _: None,
    target: Value,
    source: Value,
    size: Value,
    target_ahead: Value,
    source_ahead: Value,
    streams: Value,
) -> None:
    """One run, which may stream. It prefetches even the last lines, in which no move starts: that costs 3 for 9."""

    def move(streams: bool, offset: Value, unit: int) -> None:
        address = emitter.add(source, offset)
        emitter.prefetch(emitter.add(address, source_ahead))
        emitter.write(emitter.add(target, offset), emitter.load(address, unit), streams, target_ahead)

    with emitter.builder.if_else(streams) as (streamed, stored):
        with streamed:
            every(emitter, size, LINE, partial(move, True))
        with stored:
            in_lines(emitter, target, size, partial(move, False))
            emitter.prefetch(emitter.add(emitter.add(target, target_ahead), emitter.add(size, -1)))
    emitter.prefetch(emitter.add(emitter.add(source, source_ahead), emitter.add(size, -1)))


copy_run_ahead = step(_copy_run_ahead)


@step
def copy_run_far_ahead(emitter: Emitter, _: None, *values: Value) -> None:
    emitter.prefetching = Prefetch.FAR
    _copy_run_ahead(emitter, None, *values)
