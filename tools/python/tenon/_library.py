"""Declares libtenon's types and calls its functions through ctypes."""

import ctypes
import dataclasses
import enum
import math
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any, TypeVar

MAX_RANK = 12
DYNAMIC = -1

PathLike = str | os.PathLike[str]
Release = ctypes.CFUNCTYPE(None, c_void_p)
_Record = TypeVar("_Record")


class Status(enum.IntEnum):
    BAD_ARGUMENT = 1
    BAD_MODEL = 2
    BAD_FILE = 3
    BAD_PLUGIN = 4
    NOT_FOUND = 5
    IO_ERROR = 6
    UNSUPPORTED = 7
    OUT_OF_MEMORY = 8
    DEVICE_ERROR = 9
    BUSY = 10
    CANCELLED = 11
    TIMED_OUT = 12


class Error(Exception):
    """Reports a failed call. `status` is the kind of failure, and the text names the cause."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(status, message)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[1])


class Shape(ctypes.Structure):
    _fields_ = (("rank", c_size_t), ("dimensions", c_int64 * MAX_RANK))

    @classmethod
    def of(cls, sizes: Sequence[int | None]) -> "Shape":
        if len(sizes) > MAX_RANK:
            raise Error(Status.BAD_ARGUMENT, f"a shape has at most {MAX_RANK} dimensions")
        return cls(len(sizes), tuple(DYNAMIC if size is None else size for size in sizes))

    def sizes(self) -> tuple[int, ...]:
        return tuple(self.dimensions[: self.rank])

    def open_sizes(self) -> tuple[int | None, ...]:
        return tuple(None if size == DYNAMIC else size for size in self.sizes())


class PortStruct(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("type", c_int),
        ("has_rank", c_bool),
        ("shape", Shape),
        ("layout", c_char_p),
        ("dimension_names", c_char_p * MAX_RANK),
    )


class StateStruct(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("type", c_int),
        ("shape", Shape),
        ("growing_axis", c_size_t),
        ("capacity", c_int64),
    )


class ModelMemory(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("model", c_char_p),
        ("model_bytes", c_size_t),
        ("weights", c_char_p),
        ("weights_bytes", c_size_t),
        ("release", Release),
        ("user_data", c_void_p),
    )


class Preprocessing(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("type", c_int),
        ("layout", c_char_p),
        ("model_layout", c_char_p),
        ("resize", c_int),
        ("reverse_channels", c_bool),
        ("mean_count", c_size_t),
        ("mean", POINTER(c_float)),
        ("scale_count", c_size_t),
        ("scale", POINTER(c_float)),
    )


_PATH = os.environ.get("TENON_LIBRARY") or str(Path(__file__).parent / "runtime/lib/libtenon.so.0")
_library = ctypes.CDLL(_PATH)
_library_with_gil = ctypes.PyDLL(_PATH)

# These functions return something other than a status. No argument types are declared, so a caller
# must pass each argument as its C type.
_RESULTS: dict[str, Any] = {
    "last_error": c_char_p,
    "version": c_char_p,
    "properties_count": c_size_t,
    "properties_key": c_char_p,
    "properties_value": c_char_p,
    "network_default_input": POINTER(PortStruct),
    "network_input": POINTER(PortStruct),
    "network_input_has_default": c_bool,
    "network_output": POINTER(PortStruct),
    "generator_id_count": c_size_t,
    "generator_ids": POINTER(c_int64),
    "network_state": POINTER(StateStruct),
    "network_state_count": c_size_t,
    "queue_request_count": c_size_t,
    "executable_network_get_network": c_void_p,
}
for _name, _result in _RESULTS.items():
    getattr(_library, f"tenon_{_name}").restype = _result


def blocking_function(name: str) -> Any:
    """Returns tenon_NAME as a function that lets other threads have the GIL while it runs."""
    return getattr(_library, f"tenon_{name}")


def brief_function(name: str, result: Any = c_int) -> Any:
    """Returns tenon_NAME as a function that keeps the GIL, so it must wait for no other thread.

    Beside a busy thread, each call that gives up the GIL waits milliseconds to get it back.
    """
    function = _library_with_gil[f"tenon_{name}"]
    function.restype = result
    return function


def query(function: str, *arguments: object) -> Any:
    """Calls tenon_FUNCTION, and returns its result unchecked."""
    return blocking_function(function)(*arguments)


def last_error(status: int) -> Error:
    return Error(Status(status), query("last_error").decode(errors="replace"))


def call(function: str, *arguments: object) -> None:
    """Calls a function that returns a status, and raises Error if it fails."""
    if status := query(function, *arguments):
        raise last_error(status)


def make(function: str, *arguments: object) -> c_void_p:
    """Calls a function that gives a handle through its last parameter, and returns the handle."""
    handle = c_void_p()
    call(function, *arguments, ctypes.byref(handle))
    return handle


def path() -> str:
    """Returns the path that the library was loaded from."""
    return str(_library._name)


def version() -> str:
    return str(query("version").decode())


def encode(text: PathLike) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Error(Status.BAD_ARGUMENT, f"{text!r} holds a zero byte")
    return encoded


def encode_optional(text: PathLike | None) -> bytes | None:
    return None if text is None else encode(text)


def strings(texts: Sequence[str]) -> Any:
    """Returns a NULL-terminated array of C strings."""
    return (c_char_p * (len(texts) + 1))(*map(encode, texts), None)


def encode_options(options: Mapping[str, object]) -> Any:
    """Returns options as the C API takes them, with True and False spelled "on" and "off"."""

    def spell(value: object) -> object:
        return ("on" if value else "off") if isinstance(value, bool) else value

    return strings([f"{key}={spell(value)}" for key, value in options.items()])


def named_shapes(shapes: Mapping[str, Sequence[int | None]]) -> tuple[object, ...]:
    """Returns the count, the names and the shapes, as the C API takes them."""
    array = (Shape * len(shapes))(*map(Shape.of, shapes.values()))
    return c_size_t(len(shapes)), strings(list(shapes)), array


def milliseconds(timeout: float | None) -> c_int64:
    """Returns a timeout in seconds as the C API takes it. None means for ever."""
    return c_int64(-1 if timeout is None else math.ceil(min(max(timeout, 0), 1e12) * 1000))


def choose(subject: str, choice: object, choices: Sequence[object]) -> int:
    """Returns the position of a choice, and raises Error if there is no such choice."""
    if choice not in choices:
        raise Error(Status.BAD_ARGUMENT, f"{subject} is one of {choices}, and not {choice!r}")
    return choices.index(choice)


def unpack(kind: type[_Record], struct: ctypes.Structure, **converted: object) -> _Record:
    """Makes a dataclass from a struct's members of the same names, and from `converted`."""
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        if field.name not in converted:
            member = getattr(struct, field.name)
            converted[field.name] = os.fsdecode(member) if isinstance(member, bytes) else member
    return kind(**converted)


def properties(function: str, *arguments: object) -> dict[str, str]:
    """Calls a function that gives a tenon_properties, and returns its keys and values."""
    handle = make(function, *arguments)
    try:
        indices = map(c_size_t, range(query("properties_count", handle)))
        return {
            os.fsdecode(query("properties_key", handle, index)): os.fsdecode(
                query("properties_value", handle, index)
            )
            for index in indices
        }
    finally:
        query("properties_release", handle)


def _release(kind: str, handle: c_void_p, _kept: object) -> None:
    query(f"{kind}_release", handle)


class Handle:
    """Owns one reference to an object of the library, and keeps `kept` alive until its release."""

    def __init__(self, kind: str, handle: c_void_p, kept: object = None) -> None:
        self._as_parameter_ = handle
        # The object is not released at exit, because a daemon thread may still be using it.
        weakref.finalize(self, _release, kind, handle, kept).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} cannot be pickled; an ExecutableNetwork can")


# Each of these objects has a `_lock`.
lock_owners: weakref.WeakSet[Any] = weakref.WeakSet()


def _renew_locks() -> None:
    """Replaces the locks in a forked child, which lacks the threads that held them.

    A call in the child then gets the library's error, and does not hang on a lock.
    """
    for owner in lock_owners:
        owner._lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)
