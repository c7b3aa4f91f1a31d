"""`(x.astype(dtype) - mean) / std` as part of a move."""

from typing import Any, NamedTuple

import numpy as np

from .codegen import jit
from .plan.recipes import Cast

INTEGERS = ("u1", "i1", "u2", "i2", "u4", "i4")


class Conversion(NamedTuple):
    dtype: np.dtype
    scales: np.ndarray  # (mean, std) for each piece, as doubles that `dtype` holds exactly
    scaled: bool  # False if neither was given

    def of(self, pieces: Any) -> "Conversion":
        """The conversion of the pieces that a slice or an index array picks."""
        return self._replace(scales=np.ascontiguousarray(self.scales[pieces]))

    def cast(self, source: np.dtype) -> Cast | None:
        """The kernels' recipe for it, or None if they might differ from NumPy in a single bit."""
        if not jit.ENABLED or not source.isnative:
            return None
        cast = Cast(f"{source.kind}{source.itemsize}", f"f{self.dtype.itemsize}")
        if cast.target == "f2":
            exact = cast.source in INTEGERS and jit.converts_halves()
        else:
            exact = cast.source in (*INTEGERS, "f4", "f8")
        return cast if exact else None

    def apply(self, source: np.ndarray, target: np.ndarray, axis: int | None) -> None:
        """NumPy's way, in place in the target. The scales go along `axis`, or there is one pair for all."""
        shape = [-1 if dim == axis else 1 for dim in range(target.ndim)]
        mean, std = (values.astype(self.dtype).reshape(shape) for values in self.scales.T)
        with np.errstate(all="ignore"):
            np.copyto(target, source, casting="unsafe")
            if self.scaled:
                np.subtract(target, mean, out=target)
                np.divide(target, std, out=target)
