"""The library, and the passing of calls, text and numbers to it. cffi releases the GIL in each."""

import os
import re
import threading
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from odelock import _errors as errors
from odelock._ffi import ffi as ffi

lib = ffi.dlopen(str(Path(__file__).with_name("libodelock.so")))

CData: TypeAlias = Any
Doubles: TypeAlias = NDArray[np.float64]
FilePath: TypeAlias = str | os.PathLike[str]

EXCEPTIONS: dict[int, type[Exception]] = {
    lib.ODL_ERROR_ARGUMENT: errors.ArgumentError,
    lib.ODL_ERROR_DATA: errors.DataError,
    lib.ODL_ERROR_IO: errors.FileError,
    lib.ODL_ERROR_MEMORY: MemoryError,
    lib.ODL_ERROR_LIMIT: errors.LimitError,
    lib.ODL_ERROR_BLOW_UP: errors.SolverError,
    lib.ODL_ERROR_UNDERFLOW: errors.SolverError,
    lib.ODL_ERROR_BUDGET: errors.SolverError,
    lib.ODL_ERROR_STIFF: errors.SolverError,
    lib.ODL_ERROR_NEWTON: errors.SolverError,
    lib.ODL_ERROR_FIT: errors.FitError,
    lib.ODL_ERROR_LOCKED: errors.LockedError,
}


def text(chars: CData) -> str:
    return ffi.string(chars).decode(errors="replace")


def texts(pointers: CData, count: int | None = None) -> tuple[str, ...]:
    """Without a count, the list ends with NULL."""
    found: list[str] = []
    while len(found) != count and pointers[len(found)]:
        found.append(text(pointers[len(found)]))
    return tuple(found)


def encoded(words: FilePath) -> bytes:
    """A name or a path, as the library takes it."""
    result = os.fsencode(words)
    if b"\0" in result:
        raise errors.ArgumentError(f"{words!r} holds a null character")
    return result


class Signals:
    """Python runs its signal handlers only between bytecodes of the main thread. So the library
    calls back as it works, and stops if a handler raises an exception there."""

    def __init__(self) -> None:
        self._watching = False
        self._raised: BaseException | None = None
        self._monitor = ffi.new("odl_monitor *")
        self._monitor.report = self._callback = ffi.callback(
            ffi.typeof(self._monitor.report), lambda *_: True, error=False, onerror=self._keep
        )

    def _keep(self, _kind: object, raised: BaseException, trace: TracebackType | None) -> None:
        self._raised = raised.with_traceback(trace)

    def watch(self, function: Callable[..., int], *arguments: object) -> int:
        if self._watching or threading.current_thread() is not threading.main_thread():
            return function(*arguments)
        try:
            self._watching = True
            lib.odl_set_thread_monitor(self._monitor)
            return function(*arguments)
        finally:
            # These come before any call, at which another signal could raise.
            raised, self._raised, self._watching = self._raised, None, False
            lib.odl_set_thread_monitor(ffi.NULL)
            if raised is not None:
                raise raised


SIGNALS = Signals()


def call(function: Callable[..., int], *arguments: object) -> None:
    """Calls a function whose last parameter is an odl_error, and raises what that describes."""
    error = ffi.new("odl_error *")
    status = SIGNALS.watch(function, *arguments, error)
    if status != lib.ODL_OK:
        raise EXCEPTIONS.get(status, errors.Error)(with_keywords(text(error.message)))


def with_keywords(message: str) -> str:
    """The library names an option as the command line does: --date-order for date_order=."""
    option = r"(?<!\S)--([a-z][a-z-]*)( (?=[A-Z]{3}))?"
    return re.sub(option, lambda found: found[1].replace("-", "_") + "=", message)


def create(kind: str, function: Callable[..., int], *before: object, after: CData = None) -> CData:
    """The handle that `function` makes, which `kind`_free() gets once nothing refers to it."""
    made = ffi.new(f"{kind} **")
    call(function, *before, made, *([] if after is None else [after]))
    return ffi.gc(made[0], getattr(lib, f"{kind}_free"))


def doubles(values: Any, what: str) -> Doubles:
    """Any array of real numbers, PyTorch's included, in the library's layout."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
    try:
        array = np.asanyarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        return np.asarray(np.ma.filled(array.astype(np.float64), np.nan), order="C")
    except (TypeError, ValueError) as cause:
        raise errors.DataError(f"{what} must be an array of real numbers: {cause}") from None


def address(array: Doubles) -> CData:
    """A pointer that keeps the contiguous `array` alive."""
    return ffi.from_buffer("double[]", array)
