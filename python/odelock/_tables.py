"""Data from files and frames. Frames go through the reader of files, so one set of rules says which
column is what."""

import csv
import re
import tempfile
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from odelock._c import Doubles, FilePath, address, call, create, encoded, ffi, lib, text
from odelock._data import Data, find_name
from odelock._errors import ArgumentError, DataError, Error
from odelock._options import ColumnOptions, FileOptions, as_list, select, set_options
from odelock._records import Columns
from odelock._struct import Struct


def read_written(path: Path) -> pd.DataFrame:
    """A table that the library wrote, to the last bit, which older pandas must be asked for."""
    rounds = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    exactly = {"float_precision": "round_trip"} if rounds else {}
    return pd.read_csv(path, low_memory=False, **exactly)


def fill_columns(struct: Struct, columns: Any, options: Mapping[str, Any]) -> None:
    """`columns` is the odl_columns within `struct`, or points to it."""
    pointer = columns if ffi.typeof(columns).kind == "pointer" else ffi.addressof(columns)
    set_options(struct, ColumnOptions, options, pointer)
    struct.fill({name: options.get(name) for name in ("time_kind", "interval")}, columns)


class Files(Data):
    def __init__(
        self,
        paths: Sequence[FilePath],
        options: Mapping[str, Any],
        model: Columns | None,
        state_rows: int | None = None,
    ) -> None:
        reading = Struct(lib.odl_table_options_defaults())
        fill_columns(reading, reading.pointer.columns, options)
        if model:
            known = Struct("odl_columns")
            fill_columns(known, known.pointer, vars(model))
            reading.fill({"model": known.pointer})
        set_options(reading, FileOptions, options)
        reading.fill({"state_rows": state_rows})

        names = [ffi.new("char[]", encoded(path)) for path in paths]
        self._table = create("odl_table", lib.odl_table_read, names, len(names), reading.pointer)
        super().__init__(lib.odl_table_data(self._table))
        info = lib.odl_table_describe(self._table)
        unused = (info.unused[u] for u in range(info.unused_count))
        self.unused_columns = {text(column.name): text(column.reason) for column in unused}

    def like(self, states: Doubles) -> Any:
        """What the command line would write."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "states")
            call(lib.odl_table_write, self._table, address(states), encoded(path))
            table = read_written(path)
        names = list(self.columns.states)
        table.columns = [*table.columns[: -len(names)], *names]
        return table.astype(dict.fromkeys(names, np.float64))


class Frames(Files):
    def __init__(
        self,
        frames: pd.DataFrame | Sequence[pd.DataFrame],
        options: Mapping[str, Any],
        model: Columns | None,
        state_rows: int | None = None,
    ) -> None:
        for name in select(options, FileOptions):
            raise ArgumentError(f"{name}= is for files, and not for frames")
        self._alone = isinstance(frames, pd.DataFrame)
        given = [frames] if isinstance(frames, pd.DataFrame) else frames
        self._frames = [frame.copy(deep=False) for frame in given]
        options = with_headings(options)
        with tempfile.TemporaryDirectory() as folder:
            names = ["frame"] if self._alone else [f"frame {k}" for k in range(len(given))]
            paths = [Path(folder, name) for name in names]
            for frame, path in zip(given, paths, strict=True):
                as_table(frame, options, model).to_csv(
                    path, index=False, na_rep="NA", quoting=csv.QUOTE_NONNUMERIC
                )
            try:
                super().__init__(
                    paths, options | {"separator": ",", "decimal": "."}, model, state_rows
                )
            except Error as error:
                raise type(error)(about_frames(str(error), folder)) from None
        if self.info.rows != sum(map(len, given)):
            raise DataError(
                "some rows of the frame are not data; drop those that are empty or text"
            )

    def like(self, states: Doubles) -> Any:
        """Each frame's index, series and time, with the states under its own labels."""
        values = super().like(states).to_numpy()[:, -states.shape[1] :].astype(np.float64)
        results = []
        for frame in self._frames:
            headings = [heading(label) for label in frame.columns]
            keys = [find_name(n, headings) for n in (self.columns.series, self.columns.time) if n]
            places = [find_name(name, headings) for name in self.columns.states]
            result = frame.iloc[:, [k for k in keys if k is not None and k not in places]].copy()
            for s, (name, place) in enumerate(zip(self.columns.states, places, strict=True)):
                result[name if place is None else frame.columns[place]] = values[: len(frame), s]
            results.append(result)
            values = values[len(frame) :]
        return results[0] if self._alone else results


def heading(label: Hashable) -> str:
    """A row of headings such as 0, 1 would be read as data."""
    name = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    return f"column {name}" if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", name.strip()) else name


def with_headings(options: Mapping[str, Any]) -> dict[str, Any]:
    renamed = dict(options)
    for name in options.keys() - {"dt", "time_unit"}:
        labels = [options[name]] if name in ("time", "series") else as_list(options[name])
        if not all(isinstance(label, Hashable) for label in labels):
            raise ArgumentError(f"with a frame for data, {name}= takes column labels")
        headings = [heading(label) for label in labels]
        renamed[name] = headings[0] if name in ("time", "series") else headings
    return renamed


def as_table(frame: pd.DataFrame, options: Mapping[str, Any], model: Columns | None) -> Any:
    """The frame with its index among its columns, and with numbers where the reader needs them."""
    headings = [heading(label) for label in frame.columns]
    columns = [(name, frame.iloc[:, c]) for c, name in enumerate(headings)]
    timed = "time" in options or "dt" in options
    timed = timed or any(find_name(name, headings) is not None for name in ("t", "time"))
    for level, label in reversed(list(enumerate(frame.index.names))):
        values = frame.index.get_level_values(level).to_series()
        if label is not None and heading(label) not in headings:
            columns.insert(0, (heading(label), values))
        elif label is None and not timed and values.dtype.kind in "fmM":
            columns.insert(0, ("time", values))
    asked = [*options.get("states", []), *options.get("inputs", [])]
    asked += [*model.states, *model.inputs] if model else []
    cells = [as_cells(values, find_name(name, asked) is not None) for name, values in columns]
    return pd.DataFrame(dict(enumerate(cells))).set_axis([name for name, _ in columns], axis=1)


def as_cells(column: Any, is_asked_for: bool) -> Any:
    """Flags stay text, and so are no states, unless they are asked for by name."""
    if types.is_timedelta64_dtype(column):
        column = column / pd.Timedelta(seconds=1)
    elif types.is_bool_dtype(column) and is_asked_for:
        column = column.astype("Float64")
    return column.reset_index(drop=True)


def about_frames(message: str, folder: str) -> str:
    """Line 2 of the file is row 0 of the frame."""
    message = message.replace(f"{folder}/", "")
    return re.sub(r", line (\d+)", lambda line: f", row {int(line[1]) - 2}", message, count=1)
