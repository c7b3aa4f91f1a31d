import numpy as np
import pytest

from unweave import kernels
from unweave.kernels._engine import moves
from unweave.kernels._engine.plan.axes import Axis, simplify
from unweave.kernels._engine.plan.planner import Move, plan
from unweave.kernels._engine.runtime import run


@pytest.mark.parametrize(
    ("axes", "expected"),
    [
        ([(2, 48, 48), (3, 16, 16), (4, 4, 4)], ([], 96)),
        ([(1, 999, 7), (5, 12, 4), (3, 4, 20)], ([(5, 12, 4), (3, 4, 20)], 4)),
        ([(2, 60, 20), (5, 12, 4), (3, 4, 40)], ([(10, 12, 4), (3, 4, 40)], 4)),
        ([(6, 16, 8), (2, 4, 4)], ([(6, 16, 8)], 8)),
        ([(6, -4, 4)], ([(6, -4, 4)], 4)),
    ],
)
def test_simplify(axes, expected):
    assert simplify([Axis(*axis) for axis in axes], 4, 4) == expected


@pytest.fixture
def used(monkeypatch):
    """The names of the kernels that run."""
    names, mover = set(), run.mover
    monkeypatch.setattr(run, "mover", lambda recipe: names.add(recipe.name) or mover(recipe))
    moves._job.cache_clear()
    return names


@pytest.mark.parametrize(("channels", "kernel"), [(4, "vector shuffle"), (70, "vector tiles")])
def test_common_views_stay_on_the_vector_paths(used, channels, kernel):
    image = np.zeros((40, 200, channels), "u1")
    for view in (image, image[..., ::-1], image[3:30, 10:150], image[..., :-1], image[:, ::-1], image[::-1]):
        kernels.unpack(view, -1)
    kernels.unpack(image, -1, indices=[*range(channels - 1, 1, -2), 0, 1])
    padded = np.zeros((channels, 50, 256), "u1")[:, :40, :200]
    kernels.unpack(image, -1, out=padded)
    kernels.unpack(image, -1, out=list(padded), indices=[*range(channels)][::-1])
    kernels.pack(padded, -1)
    assert used == {kernel}


@pytest.mark.parametrize("shape", [(200, 300, 3), (3, 300, 200)])
def test_reversing_the_axes_of_an_image_is_tiled(used, shape):
    kernels.transpose(np.zeros(shape, "u1"))
    assert used == {"vector tiles"}


def test_narrow_ragged_pieces_are_shuffled(used):
    kernels.concat(kernels.split(np.zeros((500, 4), "u1"), sizes=[3, 1], axis=1), 1)
    assert used == {"vector shuffle"}


@pytest.mark.parametrize("count", [1, 2])
def test_one_long_run_is_still_shared_among_threads(count):
    blocks = plan(Move((count, 10**7), 1, (10**7, 1), (2 * 10**7, 1)), 64, threads=4).blocks
    assert np.prod([loop.turns for loop in blocks.loops]) >= 4


@pytest.mark.parametrize("width", [1, 3, 7, 16, 100])
@pytest.mark.parametrize("count", [33, 1024, 2047, 100_000])
@pytest.mark.parametrize("joins", [False, True])
def test_scratch_stays_under_a_mebibyte(monkeypatch, width, count, joins):
    monkeypatch.setattr(run, "mover", lambda recipe: run._walker())
    woven, planar = (count * width, width), (width, 1_000_001 * width)
    move = Move((1_000_001, count), width, *((planar, woven) if joins else (woven, planar)), None, 1, joins)
    assert run.Job(move, plan(move, 64, 1), 1).scratch <= 1 << 20
