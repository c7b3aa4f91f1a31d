"""Take tensors apart and put them together at the speed of a plain memory copy.

`kernels` moves the data, and imports Numba when it is first used. `shapes` is plain Python and NumPy.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = ["kernels", "shapes"]

if TYPE_CHECKING:
    from unweave import kernels, shapes
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"{__name__}.{name}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
