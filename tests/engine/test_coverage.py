"""Plans for any CPU, followed on paper: each element gets its own source, and its own value of a conversion."""

import numpy as np
import pytest

from unweave.kernels._engine.plan import planner, tuning
from unweave.kernels._engine.plan.axes import Axis
from unweave.kernels._engine.plan.moves import Move, Setting
from unweave.kernels._engine.plan.recipes import SINGLE, Cast, Number, Panels, Weave

CASES = 400


def along(axis):
    """A row of (source, target, values) for each step."""
    return np.outer(np.arange(axis.size), axis[1:])


def turns(loop):
    return np.outer(np.minimum(np.arange(loop.turns) * loop.step, loop.last), (loop.source, loop.target, loop.values))


def nested(levels):
    """The first level is the fastest."""
    found = np.zeros((1, 3), int)
    for level in levels:
        found = (level[:, None] + found).reshape(-1, 3)
    return found


def followed(plan):
    """What the walk and the movers visit. A stride that they do not read counts as 0."""
    recipe = plan.recipe.tile if isinstance(plan.recipe, Panels) else plan.recipe
    grid, cast, woven = plan.grid, recipe.cast, isinstance(recipe, Weave)
    cell = nested(map(along, grid.cell)) * (1, 1, cast.per_element)
    count = plan.width // len(cell) // cast.source.size
    run = along(Axis(count, cast.source.size, cast.target.size, cast.value_bytes * (cast.per_element and not woven)))
    rows = along(grid.rows) * (1, 1, not woven)
    if grid.folded_rows:
        rows[:, 0] = nested(map(along, grid.folded_rows))[:, 0]
    pieces = nested(map(along, grid.folded_pieces or [grid.pieces]))
    sheets = [turns(loop) * (1, 1, 0) for loop in plan.blocks.sheets]
    walk = [turns(loop) for loop in plan.blocks.loops if not (loop.row or loop.piece or loop.part)]
    return nested([run, cell, rows, pieces, *sheets, *walk])


def random_move(rng):
    shape = rng.choice([2, 3, 3, 4, 8, 17, 40, 130, 1100], rng.integers(2, 7))
    while shape.prod() > 60_000:
        shape = shape[1:]
    source, target = (Number("unsigned", int(size)) for size in rng.choice([1, 2, 4, 8], 2))
    read = source.size * np.cumprod([1, *shape[:-1]]) * rng.choice([1] * 9 + [-1, 0], len(shape))
    order = rng.permutation(len(shape))
    written = target.size * np.cumprod([1, *shape[order][:-1]])
    values = 4 * (np.arange(len(shape)) == rng.integers(len(shape)))
    axes = np.stack([shape[order], read[order] * rng.choice([1, 1, 1, 2]), written, values], axis=1)
    return Move(tuple(Axis(*axis) for axis in axes.tolist()), source.size, Cast(source, target, SINGLE, ("mean",)))


@pytest.mark.parametrize("vector", [16, 32, 64])
def test_a_converting_plan_visits_what_its_move_describes(rng, vector):
    for _ in range(CASES):
        move = random_move(rng)
        cache, block_bytes = (int(rng.choice(sizes)) for sizes in ([1, 1 << 30], [4 << 10, 1 << 20]))
        setting = Setting(tuning.current, vector, vector, cache, move.size, block_bytes)
        expected = nested(map(along, move.axes))  # in the order of the target
        for plan in (planner.plan(move, setting), planner.general_plan(move, setting)):
            visits = followed(plan)
            elements = visits[:, 1] // move.cast.target.size
            assert np.array_equal(visits, expected[elements]), move
            assert np.bincount(elements, minlength=len(expected)).all(), move
