"""Converts what the caller gives for an input into an array, and lends that to the library."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenon import _dlpack
from tenon import _library as library
from tenon._library import Error, Status
from tenon._types import BF16, dtype_of, is_bf16


def as_array(given: Any) -> NDArray[Any]:
    """Works as numpy.asarray does, but also takes any DLPack tensor on the host."""
    if not isinstance(given, np.ndarray) and _dlpack.is_on_host(given):
        return _dlpack.import_view(given)
    return np.asarray(given)


def conform(given: object, number: int, name: str) -> NDArray[Any]:
    """Returns a dense array of an input's element type, which is `given` itself if that is one.

    A conversion may round a float, but raises an error if it would change an integer. For bf16,
    an array of uint16 holds the bits.
    """
    if given is None:
        raise Error(Status.BAD_ARGUMENT, f"'{name}' needs an array, and None was given")
    array = as_array(given)
    dtype = dtype_of(number)
    if number == BF16 and array.dtype.newbyteorder("=") == np.uint16:
        return np.require(array, np.uint16, ["C", "A"]).view(dtype)
    if array.dtype.kind not in "biuf" and not is_bf16(array.dtype):
        raise Error(Status.BAD_ARGUMENT, f"input '{name}' is {dtype}, and the array {array.dtype}")
    with np.errstate(invalid="ignore"):
        dense = np.require(array, dtype, ["C", "A"])
    if dense.dtype != array.dtype and dtype.kind in "biu" and not np.array_equal(dense, array):
        raise Error(Status.BAD_ARGUMENT, f"input '{name}' is {dtype}, which cannot hold the values")
    return dense


@contextmanager
def wrapped(array: NDArray[Any], number: int) -> Iterator[c_void_p]:
    """Lends a tensor of the given element type over a dense array's memory."""
    memory = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
    shape = byref(library.Shape.of(array.shape))
    tensor = library.make("tensor_wrap", number, shape, *memory, None, None)
    try:
        yield tensor
    finally:
        library.query("tensor_release", tensor)


def in_order(
    names: list[str], inputs: tuple[Any, ...], defaults: frozenset[str] = frozenset()
) -> Sequence[Any]:
    """Returns an item for each name, from the items in order or from one mapping by name.

    A mapping may leave out the names in `defaults`, whose items are then None.
    """
    if len(inputs) == 1 and isinstance(inputs[0], (dict, Mapping)):
        by_name = inputs[0]
        known = [name for name in names if name in by_name or name in defaults]
        if len(known) != len(names) or not by_name.keys() <= set(names):
            raise Error(Status.BAD_ARGUMENT, f"the inputs are {names}, not {list(by_name)}")
        return [by_name.get(name) for name in names]
    if len(inputs) != len(names):
        raise Error(Status.BAD_ARGUMENT, f"the inputs are {names}, and {len(inputs)} were given")
    return inputs
