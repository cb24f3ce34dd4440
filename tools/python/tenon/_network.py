"""Describes and changes a model that has been read but not yet loaded on a device."""

import os
from collections.abc import Mapping, Sequence
from ctypes import byref, c_float, c_int64, c_size_t, c_void_p, sizeof
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tenon import _library as library
from tenon._types import dtype_of, type_number

Filter = Literal["nearest", "linear", "cubic", "smooth"]
_FILTERS = [None, "nearest", "linear", "cubic", "smooth"]


@dataclass(frozen=True)
class Port:
    """An input or output. A dimension, shape or type is None if only an inference settles it.

    `dimension_names` has the model's name for each open dimension, and None for any other.
    """

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | None, ...] | None
    layout: str
    type_number: int = field(repr=False)
    dimension_names: tuple[str | None, ...] = ()


def _unpack_port(port: library.PortStruct) -> Port:
    names = port.dimension_names[: port.shape.rank if port.has_rank else 0]
    return library.unpack(
        Port,
        port,
        dtype=dtype_of(port.type) if port.type else None,
        shape=port.shape.open_sizes() if port.has_rank else None,
        type_number=port.type,
        dimension_names=tuple(None if name is None else os.fsdecode(name) for name in names),
    )


def read_ports(network: object, side: str) -> list[Port]:
    pointers = (library.query(f"network_{side}", network, c_size_t(index)) for index in count())
    return [_unpack_port(pointer.contents) for pointer in takewhile(bool, pointers)]


@dataclass(frozen=True)
class State:
    """A tensor that a request keeps between inferences. It may grow, up to a capacity."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    growing_axis: int | None
    capacity: int | None
    type_number: int = field(repr=False)


def read_states(network: object) -> list[State]:
    indices = map(c_size_t, range(library.query("network_state_count", network)))
    return [
        State(
            os.fsdecode(state.name),
            dtype_of(state.type),
            state.shape.open_sizes(),
            state.growing_axis if state.capacity else None,
            state.capacity or None,
            state.type,
        )
        for state in (library.query("network_state", network, index).contents for index in indices)
    ]


class Ports:
    """The ports and states of a network that no longer changes, and that the caller keeps alive."""

    def __init__(self, network: c_void_p) -> None:
        self._network = network
        self.inputs = read_ports(network, "input")
        self.outputs = read_ports(network, "output")
        self.states = read_states(network)
        self.defaults = frozenset(
            port.name
            for index, port in enumerate(self.inputs)
            if library.query("network_input_has_default", network, c_size_t(index))
        )

    def find_state(self, name: str) -> c_size_t:
        index = c_size_t()
        library.call("network_find_state", self._network, library.encode(name), byref(index))
        return index


def _floats(numbers: ArrayLike) -> tuple[int, Any]:
    flat = np.ravel(numbers)
    return len(flat), (c_float * len(flat))(*flat)


class Network(library.Handle):
    """A model that Core.read_network has read. No other thread may use it during a change."""

    def __init__(self, handle: c_void_p) -> None:
        super().__init__("network", handle)

    @property
    def inputs(self) -> list[Port]:
        return read_ports(self, "input")

    @property
    def outputs(self) -> list[Port]:
        return read_ports(self, "output")

    @property
    def default_inputs(self) -> list[Port]:
        """The inputs that have a default value. Each is a constant until add_inputs names it."""
        return read_ports(self, "default_input")

    @property
    def states(self) -> list[State]:
        return read_states(self)

    @property
    def properties(self) -> dict[str, str]:
        return library.properties("network_get_properties", self)

    @property
    def metadata(self) -> dict[str, str]:
        """What the model's author stored in it: ONNX's metadata_props, or an IR's rt_info."""
        return library.properties("network_get_metadata", self)

    @property
    def operators(self) -> dict[str, int]:
        """The number of nodes of each operator."""
        return self._count("network_list_operators")

    @property
    def unknown_operators(self) -> dict[str, int]:
        """The same for the operators that Tenon does not know, which prevent a load."""
        return self._count("network_list_unknown_operators")

    def _count(self, function: str) -> dict[str, int]:
        return {name: int(nodes) for name, nodes in library.properties(function, self).items()}

    @property
    def files(self) -> dict[str, str]:
        """Maps the path of each of the model's files to what that file is."""
        return library.properties("network_list_files", self)

    def clone(self) -> "Network":
        """Returns a network with the same changes, which later changes to this one do not touch."""
        return Network(library.make("network_clone", self))

    def add_inputs(self, *names: str) -> None:
        """Makes inputs of the named defaults. A mapping of inputs may still leave them out."""
        library.call("network_add_inputs", self, c_size_t(len(names)), library.strings(names))

    def select_outputs(self, *names: str) -> None:
        """Keeps only the named outputs, in that order. The others are not computed."""
        library.call("network_select_outputs", self, c_size_t(len(names)), library.strings(names))

    def tie(self, ties: Mapping[str, str]) -> None:
        """Makes state of each output and the input that it maps to. Both cease to be ports."""
        names = library.strings(list(ties)), library.strings(list(ties.values()))
        library.call("network_tie", self, c_size_t(len(ties)), *names)

    def make_decoder(self) -> None:
        """Ties a decoder's cache and keeps only its last logits, as a generator needs."""
        library.call("network_make_decoder", self)

    def set_state_capacity(self, capacity: int, name: str | None = None) -> None:
        """Sets the length that the named state, or every state, may grow to."""
        arguments = library.encode_optional(name), c_int64(capacity)
        library.call("network_set_state_capacity", self, *arguments)

    def reshape(self, shapes: Mapping[str, Sequence[int | None]]) -> None:
        """Gives inputs new shapes, by name. None leaves a dimension open."""
        library.call("network_reshape", self, *library.named_shapes(shapes))

    def set_batch(self, batch: int | None) -> None:
        """Sets the batch size. With None, each inference may have a different one."""
        library.call(
            "network_set_batch", self, c_int64(library.DYNAMIC if batch is None else batch)
        )

    def set_layout(self, port: str, layout: str) -> None:
        library.call("network_set_layout", self, library.encode(port), library.encode(layout))

    def preprocess(
        self,
        name: str,
        *,
        dtype: DTypeLike | None = None,
        layout: str | None = None,
        model_layout: str | None = None,
        resize: Filter | None = None,
        reverse_channels: bool = False,
        mean: ArrayLike = (),
        scale: ArrayLike = (),
    ) -> None:
        """Has the device convert your arrays for an input, as C's tenon_preprocessing describes."""
        steps = library.Preprocessing(
            sizeof(library.Preprocessing),
            0 if dtype is None else type_number(dtype),
            library.encode_optional(layout),
            library.encode_optional(model_layout),
            library.choose("resize", resize, _FILTERS),
            reverse_channels,
            *_floats(mean),
            *_floats(scale),
        )
        library.call("network_preprocess", self, library.encode(name), byref(steps))
