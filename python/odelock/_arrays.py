"""Data from arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from odelock._c import Doubles, address, call, create, doubles, lib, texts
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
        self._shape, states = split_states(values)
        self._rows = [len(series) for series in states]
        names = Struct("odl_columns")
        timing = {name: options.get(name) for name in ("time_unit", "dt")}
        if model and not options.keys() & {"time", "dt"}:
            timing = {"time_unit": model.time_unit or timing["time_unit"], "dt": model.dt}
        set_options(names, ColumnOptions, timing)
        times = self._times(options.get("time"), names.pointer.dt or None)
        inputs = self._inputs(options.get("inputs", {}), times, model)

        names.fill({"time": model.time if model else None, "time_kind": "numbers"})
        measured = state_names(states[0].shape[1], options, model)
        if "equations" in options and reads_time(options["equations"], [*measured, *inputs], "t"):
            inputs["t"] = times
        names.fill_list("states", "state_count", measured)
        names.fill_list("inputs", "input_count", inputs)
        handle = create("odl_data", lib.odl_data_create, names.pointer)
        for k, rows in enumerate(self._rows):
            driving = np.array([column[k] for column in inputs.values()]).T.copy()
            arrays = map(address, (times[k], states[k], driving))
            call(lib.odl_data_add_series, handle, b"%d" % k, rows, *arrays)
        if model and model.time_unit:
            lib.odl_data_convert_time(
                handle, texts(lib.odl_time_unit_names()).index(model.time_unit)
            )
        super().__init__(handle)

    def like(self, states: Doubles) -> Any:
        if self._shape is None:
            return np.split(states, np.cumsum(self._rows[:-1], dtype=int))
        return states.reshape(self._shape)

    def _by_series(self, values: Any, what: str, most_axes: int) -> list[Doubles]:
        """`values` is one array for each series, or one column that they share."""
        several = self._shape is None or len(self._shape) == 3
        if not hasattr(values, "__len__") or isinstance(values, str):
            raise ArgumentError(f"with arrays for data, {what} must be an array too")
        if several and np.ndim(next(iter(values), 0)) > 0:
            parts = [doubles(part, what) for part in values]
        else:
            parts = [doubles(values, what)] * len(self._rows)
        if len(parts) != len(self._rows):
            raise DataError(f"{what} has {len(parts)} series, but the data has {len(self._rows)}")
        for part, rows in zip(parts, self._rows, strict=True):
            if part.shape[:1] != (rows,) or part.ndim > most_axes:
                raise DataError(
                    f"{what} has shape {part.shape}, but the data has {rows} rows; data is "
                    f"{SHAPES}, and predict_from() runs from one state"
                )
        return parts

    def _times(self, time: Any, dt: float | None) -> list[Doubles]:
        if (time is None) == (dt is None):
            raise ArgumentError("arrays need either time=, with each row's time, or dt=")
        if dt is None:
            return self._by_series(time, "time", most_axes=1)
        return [np.arange(rows, dtype=np.float64) * dt for rows in self._rows]

    def _inputs(
        self, given: Any, times: list[Doubles], model: Columns | None
    ) -> dict[str, list[Doubles]]:
        """Each input's column in each series."""
        if isinstance(given, Mapping):
            columns = {name: self._by_series(given[name], name, most_axes=1) for name in given}
        else:
            parts = [part.reshape(len(part), -1).T for part in self._by_series(given, "inputs", 2)]
            if len({len(part) for part in parts}) > 1:
                raise DataError("the series have different numbers of inputs")
            names = sampled_inputs(model) if model else [f"u{i}" for i in range(len(parts[0]))]
            check_count("inputs", names, len(parts[0]))
            columns = {name: [part[i] for part in parts] for i, name in enumerate(names)}
        if model is None:
            return columns
        sampled = in_order(columns, sampled_inputs(model), "inputs")
        return {name: sampled.get(name, times) for name in model.inputs}


def split_states(values: Any) -> tuple[tuple[int, ...] | None, list[Doubles]]:
    """The shape of `values`, or None for a list of series, and each series as [rows][states]."""
    if isinstance(values, list | tuple) and values and getattr(values[0], "ndim", 0) == 2:
        series = [doubles(part, "data") for part in values]
        if len({part.shape[1:] for part in series}) > 1:
            raise DataError("the series have different numbers of states")
        return None, series
    array = doubles(values, "data")
    if not 1 <= array.ndim <= 3 or array.size == 0:
        raise DataError(f"data has shape {array.shape}, and must be {SHAPES}")
    return array.shape, list(array) if array.ndim == 3 else [array.reshape(len(array), -1)]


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
