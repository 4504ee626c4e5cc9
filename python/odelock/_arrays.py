"""Data from arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from odelock._c import Doubles, address, call, create, doubles, ffi, lib, texts
from odelock._data import Data, find_name
from odelock._equations import reads_time
from odelock._errors import ArgumentError, DataError
from odelock._options import ColumnOptions, as_list, set_options
from odelock._records import Columns
from odelock._struct import Struct

SHAPES = "[rows], [rows, states], [series, rows, states], or a list of [rows, states]"


class Arrays(Data):
    def __init__(self, values: Any, options: Mapping[str, Any], model: Columns | None) -> None:
        for name in options.keys() - {"time", "time_unit", "dt", "states", "inputs", "equations"}:
            raise ArgumentError(f"{name}= is for tables; arrays are {SHAPES}")
        self._shape, self._rows, states = join_states(values)
        names = Struct("odl_columns")
        timing = {name: options.get(name) for name in ("time_unit", "dt")}
        if model and not options.keys() & {"time", "dt"}:
            timing = {"time_unit": model.time_unit or timing["time_unit"], "dt": model.dt}
        set_options(names, ColumnOptions, timing)
        times = self._times(options.get("time"), names.pointer.dt or None)
        inputs = self._inputs(options.get("inputs", {}), times, model)

        names.fill({"time": model.time if model else None, "time_kind": "numbers"})
        measured = state_names(states.shape[1], options, model)
        if "equations" in options and reads_time(options["equations"], [*measured, *inputs], "t"):
            inputs["t"] = times
        names.fill_list("states", "state_count", measured)
        names.fill_list("inputs", "input_count", inputs)
        handle = create("odl_data", lib.odl_data_create, names.pointer)
        driving = np.array(list(inputs.values())).T.copy()
        rows = ffi.from_buffer("size_t[]", self._rows)
        cells = map(address, (times, states, driving))
        call(lib.odl_data_add_many_series, handle, len(rows), rows, *cells)
        if model and model.time_unit:
            lib.odl_data_convert_time(
                handle, texts(lib.odl_time_unit_names()).index(model.time_unit)
            )
        super().__init__(handle)

    def like(self, states: Doubles) -> Any:
        if self._shape is None:
            return np.split(states, np.cumsum(self._rows[:-1], dtype=int))
        return states.reshape(self._shape)

    def _by_row(self, values: Any, what: str, most_axes: int) -> Doubles:
        """[rows of all series][columns], of one array for each series or one that they share."""
        several, count = self._shape is None or len(self._shape) == 3, len(self._rows)
        if not hasattr(values, "__len__") or isinstance(values, str):
            raise ArgumentError(f"with arrays for data, {what} must be an array too")
        if not (several and np.ndim(next(iter(values), 0)) > 0):
            shared = doubles(values, what)
            check_rows(what, shared.shape, self._rows, most_axes)
            return np.tile(shared.reshape(len(shared), -1), (count, 1))
        if len(values) != count:
            raise DataError(f"{what} has {len(values)} series, but the data has {count}")
        if getattr(values, "ndim", 0) > 1:
            stacked = doubles(values, what)
            check_rows(what, stacked.shape[1:], self._rows, most_axes)
            return stacked.reshape(count * stacked.shape[1], -1)
        parts = [doubles(part, what) for part in values]
        for part, rows in zip(parts, self._rows.tolist(), strict=True):
            check_rows(what, part.shape, rows, most_axes)
        return joined([part.reshape(len(part), -1) for part in parts], what)

    def _times(self, time: Any, dt: float | None) -> Doubles:
        if (time is None) == (dt is None):
            raise ArgumentError("arrays need either time=, with each row's time, or dt=")
        if dt is None:
            return self._by_row(time, "time", most_axes=1).ravel()
        rows = self._rows.astype(np.intp)
        firsts = np.repeat(rows.cumsum() - rows, rows)
        return (np.arange(len(firsts), dtype=np.float64) - firsts) * dt

    def _inputs(self, given: Any, times: Doubles, model: Columns | None) -> dict[str, Doubles]:
        """Each input's column."""
        if isinstance(given, Mapping):
            columns = {name: self._by_row(given[name], name, most_axes=1).ravel() for name in given}
        else:
            table = self._by_row(given, "inputs", most_axes=2).T
            names = sampled_inputs(model) if model else [f"u{i}" for i in range(len(table))]
            check_count("inputs", names, len(table))
            columns = dict(zip(names, table, strict=True))
        if model is None:
            return columns
        sampled = in_order(columns, sampled_inputs(model), "inputs")
        return {name: sampled.get(name, times) for name in model.inputs}


def join_states(values: Any) -> tuple[tuple[int, ...] | None, NDArray[np.uintp], Doubles]:
    """The shape of `values` or None for a list, each series' rows, and [rows of all][states]."""
    if isinstance(values, list | tuple) and values and getattr(values[0], "ndim", 0) == 2:
        series = [doubles(part, "data") for part in values]
        states = joined(series, "states")
        return None, np.array([len(part) for part in series], np.uintp), states
    array = doubles(values, "data")
    if not 1 <= array.ndim <= 3 or array.size == 0:
        raise DataError(f"data has shape {array.shape}, and must be {SHAPES}")
    count, rows = array.shape[:2] if array.ndim == 3 else (1, len(array))
    return array.shape, np.full(count, rows, np.uintp), array.reshape(count * rows, -1)


def joined(series: list[Doubles], what: str) -> Doubles:
    if len({part.shape[1:] for part in series}) > 1:
        raise DataError(f"the series have different numbers of {what}")
    return np.concatenate(series)


def check_rows(
    what: str, shape: tuple[int, ...], rows: int | NDArray[np.uintp], most_axes: int
) -> None:
    """That an array of this shape suits a series of `rows`, or each of several."""
    lengths = [rows] if isinstance(rows, int) else [int(rows.min()), int(rows.max())]
    for length in lengths:
        if length == 0:
            raise DataError("a series needs at least one row")
        if shape[:1] != (length,) or len(shape) > most_axes:
            raise DataError(
                f"{what} has shape {shape}, but the data has {length} rows; data is "
                f"{SHAPES}, and predict_from() runs from one state"
            )


def state_names(count: int, options: Mapping[str, Any], model: Columns | None) -> Sequence[str]:
    if model:
        check_count("states", model.states, count)
    default = model.states if model else [f"y{i}" for i in range(count)]
    names = [str(name) for name in as_list(options.get("states", default))]
    if len(names) != count:
        raise ArgumentError(f"states= has {len(names)} names, but the data has {count} columns")
    return names


def sampled_inputs(model: Columns) -> list[str]:
    return [name for name in model.inputs if name != model.time]


def check_count(what: str, names: Sequence[str], count: int) -> None:
    if count != len(names):
        raise DataError(f"the model has {len(names)} {what} ({', '.join(names)}), not {count}")


def in_order(given: Mapping[str, Any], names: Sequence[str], what: str) -> dict[str, Any]:
    """The values of `given` under a model's `names`, and in their order."""
    keys = list(given.keys())
    places = [find_name(name, [str(key) for key in keys]) for name in names]
    found = [keys[place] for place in places if place is not None]
    if not len(set(found)) == len(keys) == len(names):
        raise DataError(f"the model's {what} are {list(names)}, not {keys}")
    return {name: given[key] for name, key in zip(names, found, strict=True)}
