"""Which kind a type is."""

import datetime
import functools
import numbers
import os
import sys
from collections import UserList, deque
from collections.abc import Mapping, Set

import numpy as np

from .._reader import Reader
from . import arrays, images, labelled, lazy, masks, readers, refused, stores, units
from .kind import Kind

# The first match wins. An optional library's class is given by name, so that nothing is imported.
KINDS: list[tuple[type | str, Kind]] = [
    ("numpy.ma.MaskedArray", masks.NumpyMasked()),
    ("astropy.utils.masked.Masked", masks.AstropyMasked()),
    (np.memmap, stores.MappedFiles()),
    (np.ndarray, arrays.Array()),
    (list, arrays.Nested()),
    (tuple, arrays.Nested()),
    (deque, arrays.Nested()),
    (UserList, arrays.Nested()),
    (Reader, readers.Readers()),
    ("h5py.Dataset", stores.Datasets()),
    ("zarr.Array", stores.ZarrArrays()),
    ("dask.array.Array", lazy.Lazy()),
    ("astropy.nddata.NDData", masks.AstropyData()),
    ("astropy.table.Table", masks.AstropyTable()),
    ("pint.facets.plain.PlainQuantity", units.Pint()),
    ("xarray.DataArray", labelled.Xarray()),
    ("xarray.Variable", labelled.Xarray()),
    ("pandas.DataFrame", labelled.Frame()),
    ("pandas.Series", labelled.Column()),
    ("pandas.Index", labelled.Column()),
    ("pandas.api.extensions.ExtensionArray", labelled.Column()),
    ("PIL.Image.Image", images.Image()),
    (np.generic, arrays.Scalar()),
    (numbers.Number, arrays.Scalar()),
    (datetime.date, arrays.Scalar()),
    (datetime.time, arrays.Scalar()),
    (datetime.timedelta, arrays.Scalar()),
    ("pandas.Period", arrays.Scalar()),
    ("pandas.Interval", arrays.Scalar()),
    (str, refused.Path()),
    (os.PathLike, refused.Path()),
    (bytes, refused.BYTES),
    (Set, refused.SET),
    ("scipy.sparse.sparray", refused.SPARSE),
    ("scipy.sparse.spmatrix", refused.SPARSE),
    ("jax.experimental.sparse.JAXSparse", refused.SPARSE),
    (Mapping, refused.MAPPING),
    ("zarr.Group", refused.MAPPING),
    ("torch.fx.Proxy", refused.SYMBOLIC),
    ("jax.core.Tracer", refused.SYMBOLIC),
]


def kind_of(value: object) -> Kind:
    cls: type = type(value)
    return _kind_of_class(cls)


def common_kind(items: tuple) -> Kind | None:
    """That of one or more items, if they are all of one class."""
    cls: type = type(items[0])
    return _kind_of_class(cls) if len(items) == 1 or len(set(map(type, items))) == 1 else None


@functools.lru_cache(maxsize=256)
def _kind_of_class(cls: type) -> Kind:
    if _is_subclass(cls, "torch.Tensor"):
        from . import tensors

        return tensors.Tensors()
    return next((kind for base, kind in KINDS if _is_subclass(cls, base)), arrays.ArrayLike())


def _is_subclass(cls: type, base: type | str) -> bool:
    """A library that is not imported cannot have made `cls`."""
    if isinstance(base, type):
        return issubclass(cls, base)
    module, _, name = base.rpartition(".")
    return issubclass(cls, getattr(sys.modules.get(module), name, ()))
