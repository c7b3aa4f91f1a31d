"""Turn the labels of a shuffle network into instructions."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..plan.recipes import CHUNK, power_of_two_above
from .emitter import Emitter, Value
from .networks import UNUSED, Access


class Registers:
    """One stage of a network. A register is emitted when first needed, which keeps few of them alive at a time."""

    def __init__(self, emitter: Emitter, stage: list[np.ndarray], produce: Callable[[int], Value]) -> None:
        self.emitter, self.stage, self.produce = emitter, stage, cache(produce)
        self.places = {label: (i, lane) for i, labels in enumerate(stage) for lane, label in enumerate(labels.tolist())}

    @classmethod
    def loaded(
        cls, emitter: Emitter, accesses: list[Access], load: Callable[[Access], Value], size: int
    ) -> "Registers":
        """The first stage: what `load` brings from memory, cut into registers of `size` bytes."""
        parts = [(i, k, labels) for i, access in enumerate(accesses) for k, labels in enumerate(_cut(access, size))]
        line = cache(lambda i: emitter.cut(load(accesses[i]), size))
        return cls(emitter, [labels for *_, labels in parts], lambda i: line(parts[i][0])[parts[i][1]])

    def then(self, stage: list[np.ndarray], pinned: bool) -> "Registers":
        return Registers(self.emitter, stage, lambda i: self._gather(stage[i], pinned))

    def stored(self, access: Access, size: int, pinned: bool) -> Value:
        """The vector that `access` writes, built from registers of `size` bytes."""
        return self.emitter.concat([self._gather(labels, pinned) for labels in _cut(access, size)])

    def _gather(self, labels: np.ndarray, pinned: bool = False) -> Value:
        """A register with these labels: the first register that holds any, with the others merged in one by one."""
        emitter = self.emitter
        wanted = [(None, UNUSED) if label == UNUSED else self.places[label] for label in labels.tolist()]
        first, *others = holders = sorted({holder for holder, _ in wanted if holder is not None})
        size = power_of_two_above(max(labels.size, *(self.stage[holder].size for holder in holders)))
        wanted += [(None, UNUSED)] * (size - labels.size)
        result = emitter.resize(self.produce(first), size)
        lanes = [lane if holder == first else UNUSED for holder, lane in wanted]
        if not others:
            if self.stage[first].size < 8 and labels.size >= CHUNK:  # LLVM would insert its bytes one by one: 5 for 0.4
                result = emitter.pin(result)
            result = emitter.shuffle(result, result, lanes)
        for other in others:
            lanes = [size + lane if holder == other else kept for (holder, lane), kept in zip(wanted, lanes)]
            result = emitter.shuffle(result, emitter.resize(self.produce(other), size), lanes)
            lanes = [UNUSED if lane == UNUSED else i for i, lane in enumerate(lanes)]
        return emitter.resize(emitter.pin(result) if pinned else result, labels.size)


def _cut(access: Access, size: int) -> list[np.ndarray]:
    return [access.labels[start : start + size] for start in range(0, access.labels.size, size)]
