"""All the transfers of one call: planned at once, and compiled when that repays."""

import collections
import functools
from collections.abc import Callable

import numpy as np

from ..codegen import jit, movers
from ..codegen.pointers import filled
from ..plan import planner, rivals, tuning
from ..plan.moves import Setting
from ..plan.planner import Plan
from ..plan.recipes import LINE, LongRuns, Recipe, ShortRuns
from ..plan.transfers import Transfer
from . import jobs, machine, samples, schedule
from .headers import address
from .schedule import Parallel, Runner
from .trial import Trial
from .walk import PROGRAM, TASK, Tables, walker

GENERAL = {ShortRuns(), LongRuns()}
BAND_BYTES = 128 << 10  # a band of the whole stays in the second cache while each transfer takes its part
MOST_UNITS = 1 << 16
MOST_COUNTED = 4096

_calls: collections.Counter[Recipe] = collections.Counter()  # of small moves that a recipe would have served


def setting_for(written: int, weight: int, misaligned: bool, parallel: Parallel) -> Setting:
    tuned = tuning.current
    block_bytes, may_share = tuned.block_bytes, schedule.may_share(parallel, weight)
    if may_share:
        block_bytes = max(LINE, min(block_bytes, written // 32))
    return Setting(
        tuning=tuned,
        vector=jit.vector_bytes(),
        byte_vector=jit.byte_shuffle_bytes(),
        cache=machine.cache_bytes(),
        written=written,
        block_bytes=block_bytes,
        weight=weight,
        misaligned=misaligned,
        in_order=not may_share,
        threaded=schedule.crew(parallel, weight)[1] > 1,
        waits_for_stores=jit.waits_for_stores(),
    )


class Program:
    """If `banded`, transfers or origins share lines of one whole, and take turns so that it passes memory once."""

    def __init__(self, transfers: list[Transfer], setting: Setting, parallel: Parallel, banded: bool = False) -> None:
        if banded:
            setting = setting._replace(block_bytes=min(setting.block_bytes, BAND_BYTES // 4), in_order=False)
        self.transfers, self.setting, self.parallel, self.banded = transfers, setting, parallel, banded
        self.plans = [planner.plan(transfer.move, setting) for transfer in transfers]
        self.recipes = {plan.recipe for plan in self.plans} - GENERAL
        self.converts = any(transfer.move.cast for transfer in transfers)
        read = sum(transfer.move.size * len(transfer.origins) for transfer in transfers) if self.converts else 0
        self._larger_side = max(read, setting.written)
        self._general: Runner | None = None
        self._reordered: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # a task's values, whence, in what order

    def is_due(self) -> bool:
        """Count a call, and say whether the tuned kernels now repay their compile."""
        tuned, missing = self.setting.tuning, self.recipes - movers.compiled.keys()
        if self._larger_side >= tuned.compile_from:
            return True
        if len(_calls) > MOST_COUNTED:
            _calls.clear()
        _calls.update(missing)
        return all(_calls[recipe] > tuned.compile_after_calls for recipe in missing)

    def tuned(self, sources: tuple, targets: tuple) -> Runner:
        """If the move has two plans, a part of these arrays is moved with each, to see which should start."""
        holder, tuned = self._tables(self.plans), self.setting.tuning
        recipes = self._rival_recipes() if self.setting.written >= tuned.trial_from else []
        if not any(recipes):
            return self._runner(holder)
        for recipe in filter(None, recipes):  # now, or else a later call would wait for it
            movers.mover(recipe)
        make_rival: Callable[[], Tables] = functools.partial(self._rival_tables, recipes)
        widest = max(planner.simplify(transfer.move)[1] for transfer, new in zip(self.transfers, recipes) if new)
        least_ns = self.setting.written // widest * tuned.quickest_element_ns
        first, make_second = holder, make_rival
        if winner := samples.quicker_rival(holder, make_rival, least_ns, sources, targets):
            first, make_second = winner, lambda: holder
        return Trial(self._runner(first), lambda: self._runner(make_second()), least_ns, tuned.trial_after_calls).run

    def general(self) -> Runner:
        if self._general is None:
            plans = [planner.general_plan(transfer.move, self.setting) for transfer in self.transfers]
            self._general = self._runner(self._tables(plans))
        return self._general

    def revalue(self, values: tuple[np.ndarray, ...]) -> bool:
        """Write other values into its tables, one array for each term. False if a transfer has only some of them."""
        tables, width = [transfer.values for transfer in self.transfers], max(map(len, values))
        for table in tables:
            if table is None or table.shape[1] != width:
                return False
            for term, own in enumerate(values):
                table[term] = own
        for reordered, table, order in self._reordered:
            reordered[...] = table[:, order]
        return True

    def _rival_recipes(self) -> list[rivals.Rival | None]:
        return [rivals.recipe(transfer.move, plan, self.setting) for transfer, plan in zip(self.transfers, self.plans)]

    def _rival_tables(self, recipes: list[rivals.Rival | None]) -> Tables:
        choices = zip(self.transfers, recipes, self.plans)
        return self._tables([rivals.plan(own.move, new, self.setting) if new else old for own, new, old in choices])

    def _runner(self, tables: Tables) -> Runner:
        return schedule.runner(tables, self.setting.weight, self.parallel)

    def _tables(self, plans: list[Plan]) -> Tables:
        tasks = [self._task(transfer, plan) for transfer, plan in zip(self.transfers, plans)]
        table = np.concatenate([task[0] for task in tasks])
        units = sum(len(transfer.origins) * plan.blocks.total for transfer, plan in zip(self.transfers, plans))
        units = max(1, min(units, self.setting.written // BAND_BYTES if self.banded else MOST_UNITS))
        head = filled(PROGRAM, tasks=address(table), count=len(table), units=units, banded=self.banded)
        return Tables((head, table, tasks), units, max(map(jobs.scratch_bytes, plans)), walker)

    def _task(self, transfer: Transfer, plan: Plan) -> tuple:
        """The TASK, and all that it points to."""
        job, values = jobs.job(transfer.move, plan), transfer.values
        pieces = job.pieces if transfer.pieces is None else transfer.pieces
        if values is not None and job.value_order is not None:
            table, values = values, np.ascontiguousarray(values[:, job.value_order])
            self._reordered.append((values, table, job.value_order))
        head = filled(
            TASK,
            job=address(job.tables[0]),
            origins=address(transfer.origins),
            origin_count=len(transfer.origins),
            pieces=0 if pieces is None else address(pieces),
            values=0 if values is None else address(values),
            term_step=0 if values is None else values.strides[0],
        )
        return head, job, transfer.origins, pieces, values
