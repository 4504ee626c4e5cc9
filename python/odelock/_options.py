"""Keywords. They are the rows of the library's table of options, and so the command line's options,
and None leaves one at its default. The build writes _keywords.py from that table."""

import functools
import operator
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from odelock._c import CData, call, encoded, ffi, lib, text
from odelock._errors import ArgumentError
from odelock._keywords import ColumnOptions as ColumnOptions
from odelock._keywords import FileOptions as FileOptions
from odelock._keywords import Hold as Hold
from odelock._keywords import (
    HoldOptions,
    LockOptions,
    NetworkOptions,
    StartOptions,
    StructureOptions,
    TrainingOptions,
)
from odelock._keywords import SolverOptions as SolverOptions
from odelock._struct import Struct

REAL_KINDS = {
    lib.ODL_VALUE_NONNEGATIVE, lib.ODL_VALUE_POSITIVE, lib.ODL_VALUE_NUMBERS, lib.ODL_VALUE_SECONDS,
    lib.ODL_VALUE_DURATION, lib.ODL_VALUE_DURATIONS, lib.ODL_VALUE_INTERVAL,
}  # fmt: skip


class DataOptions(ColumnOptions, FileOptions):
    pass


class FitOptions(
    DataOptions, HoldOptions, SolverOptions, NetworkOptions, StructureOptions, TrainingOptions
):
    pass


class LockedSolverOptions(SolverOptions, LockOptions):
    pass


class RunOptions(DataOptions, LockedSolverOptions, StartOptions, total=False):
    threads: int | None


def check(options: Mapping[str, object], allowed: Any) -> None:
    """Python itself accepts any keyword for **options."""
    for name in options.keys() - allowed.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")


def select(options: Mapping[str, Any], group: Any) -> dict[str, Any]:
    """The options of one TypedDict that are given."""
    return {k: v for k, v in options.items() if k in group.__optional_keys__ and v is not None}


def as_list(items: Any) -> list[Any]:
    """One name or number may stand for a list of it."""
    return [items] if isinstance(items, str) or not hasattr(items, "__iter__") else list(items)


@functools.cache
def rows_of(group: Any) -> dict[str, CData]:
    """The rows of the table behind one of the TypedDicts of _keywords.py, by keyword."""
    name = group.__name__.removesuffix("Options").upper()
    first = lib.odl_options(getattr(lib, f"ODL_{name}_OPTIONS"))
    rows = (first + k for k in range(len(group.__optional_keys__)))
    return {text(row.name).replace("-", "_"): row for row in rows}


def spelt(value: Any, kind: int) -> Any:
    """A value, or an item of a list, as the command line would have it. Floats keep every bit."""
    if isinstance(value, str):
        return value
    if isinstance(value, timedelta | np.timedelta64):
        return f"{pd.Timedelta(value) / pd.Timedelta(seconds=1)!r}s"
    match kind:
        case lib.ODL_VALUE_FLAG | lib.ODL_VALUE_SWITCH if value in (False, True):
            return "yes" if value else "no"
        case lib.ODL_VALUE_WHOLE | lib.ODL_VALUE_COUNT | lib.ODL_VALUE_LAYERS:
            return str(operator.index(value))
        case _ if kind in REAL_KINDS:
            return repr(float(value))
        case lib.ODL_VALUE_ROWS if isinstance(value, slice) and value.step is None:
            ends = value.start, value.stop
            return ":".join("" if end is None else str(operator.index(end)) for end in ends)
    return value


def set_options(struct: Struct, group: Any, options: Mapping[str, Any], part: CData = None) -> None:
    """Sets those of `options` that are in `group`. `part` points to the struct that the group
    fills, if that lies within `struct`."""
    for name, row in rows_of(group).items():
        if (value := options.get(name)) is None:
            continue
        try:
            if row.kind == lib.ODL_VALUE_DELAYS and isinstance(value, Mapping):
                value = [f"{k}={spelt(v, lib.ODL_VALUE_DURATION)}" for k, v in value.items()]
            values = as_list(value) if lib.odl_option_is_list(row) else [value]
            items = [ffi.new("char[]", encoded(spelt(item, row.kind))) for item in values]
        except (TypeError, OverflowError):
            raise ArgumentError(f"{name} cannot be {value!r:.60}") from None
        filled = struct.pointer if part is None else part
        call(lib.odl_option_set, struct.store, row, items, len(items), filled)


def convert_durations(
    struct: Struct, data: CData = ffi.NULL, unit: int = lib.ODL_UNIT_UNKNOWN
) -> None:
    """Counts those that `struct` was given in the unit of an odl_data, or else in `unit`."""
    call(lib.odl_option_store_convert, struct.store, data, unit)


def fill_solver(struct: Struct, solver: CData, options: Mapping[str, Any]) -> None:
    """`solver` is the odl_solver within `struct`."""
    set_options(struct, SolverOptions, options, ffi.addressof(solver))


def fill_network(struct: Struct, network: CData, options: Mapping[str, Any]) -> None:
    """For an odl_network outside a fit's options, where it may have no hidden layer."""
    fit = ffi.new("odl_fit_options *", {"network": network})
    set_options(struct, NetworkOptions, {**options, "layers": options["layers"] or None}, fit)
    ffi.addressof(network)[0] = fit.network


def fill_fit(struct: Struct, fit: CData, options: Mapping[str, Any]) -> None:
    """`fit` points to the odl_fit_options within `struct`."""
    fill_solver(struct, fit.solver, options)
    set_options(struct, HoldOptions, options, ffi.addressof(fit, "hold"))
    for group in NetworkOptions, StructureOptions, TrainingOptions:
        set_options(struct, group, options, fit)
