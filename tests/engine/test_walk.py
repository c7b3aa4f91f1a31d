"""The blocks that a mover is handed."""

import ctypes
import itertools
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from tuned import as_if_large

from unweave import kernels
from unweave.kernels._engine.codegen.structs import BLOCK, RUN
from unweave.kernels._engine.runtime import jobs


def read(record, address):
    return np.frombuffer(ctypes.string_at(address, record.itemsize), record)[0]


@pytest.fixture
def visits():
    """Nothing is moved. Each block leaves where it starts on both sides, and where it expects the next to."""
    found = []

    @ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)  # as Numba calls its own functions
    def note(_result, _exception, address):
        block = read(BLOCK, address)
        run = read(RUN, int(block["runs"]))
        start = run["source"], run["target"]
        found.append((start, (start[0] + block["next_source"], start[1] + block["next_target"])))
        return 0

    mover = SimpleNamespace(address=ctypes.cast(note, ctypes.c_void_p).value)
    with mock.patch.object(jobs, "mover", lambda _: mover), mock.patch.object(jobs, "job", jobs.job.__wrapped__):
        yield found


@pytest.mark.parametrize("axis", [0, 1])
def test_a_block_points_to_the_next_even_if_that_is_in_another_piece(visits, axis):
    whole = np.empty((3, 200, 64) if axis == 0 else (200, 3, 64), "f4")[..., ::-1]
    with as_if_large():
        kernels.unpack(whole, axis, out=[np.empty((200, 64), "f4") for _ in range(3)], parallel=False)
    assert len(visits) >= 6
    assert all(expected == start for (_, expected), (start, _) in itertools.pairwise(visits))
