"""Data from the library's reader of tables, which has one set of rules for files and frames."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from odelock._c import Doubles, FilePath, call, create, ffi, lib, text
from odelock._cells import frame_pointer
from odelock._data import Data
from odelock._options import ColumnOptions, FileOptions, set_options
from odelock._pandas_files import load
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
    measured = "time_kind", "interval", "ignored_interval"
    struct.fill({name: options.get(name) for name in measured}, columns)


class Table(Data):
    def __init__(
        self,
        sources: Sequence[tuple[FilePath, pd.DataFrame | str | None]],
        options: Mapping[str, Any],
        model: Columns | None,
        state_rows: int | None,
    ) -> None:
        """Each source is a name with a frame, with a text, or with None for the file so called."""
        reading = Struct(lib.odl_table_options_defaults())
        fill_columns(reading, reading.pointer.columns, options)
        if model:
            known = Struct("odl_columns")
            fill_columns(known, known.pointer, vars(model))
            reading.fill({"model": known.pointer})
        set_options(reading, FileOptions, options)
        reading.fill({"state_rows": state_rows, "equations": options.get("equations")})

        given = ffi.new("odl_table_source[]", len(sources))
        for source, (name, contents) in zip(given, sources, strict=True):
            reading.fill({"name": name}, source)
            if isinstance(contents, str):
                source.text = reading.keep(ffi.new("char[]", contents.encode(errors="replace")))
            elif contents is not None:
                source.frame = frame_pointer(contents, reading)
        read = lib.odl_table_read_sources
        self._table = create("odl_table", read, given, len(given), reading.pointer)
        super().__init__(lib.odl_table_data(self._table))
        info = lib.odl_table_describe(self._table)
        unused = (info.unused[u] for u in range(info.unused_count))
        self.unused_columns = {text(column.name): text(column.reason) for column in unused}
        self.date = text(info.date) if info.date else None

    def places(self) -> NDArray[np.uintp]:
        """For each row as it came, its row in the library's results."""
        places = np.empty(self.info.rows, np.uintp)
        call(lib.odl_table_places, self._table, ffi.from_buffer("size_t[]", places))
        return places

    def row_at(self, place: int) -> int:
        return int(np.flatnonzero(self.places() == place)[0])


class Files(Table):
    def __init__(
        self,
        paths: Sequence[FilePath],
        options: Mapping[str, Any],
        model: Columns | None,
        state_rows: int | None = None,
    ) -> None:
        sources = [(os.fspath(path), load(path)) for path in paths]
        super().__init__(sources, options, model, state_rows)

    def like(self, states: Doubles) -> Any:
        """What the command line would write."""
        places = self.places()
        columns = self._times()
        if self.columns.series or self.info.series_count > 1:
            columns.insert(0, (self.columns.series or "series", self._labels()[places]))
        columns += zip(self.columns.states, states[places].T, strict=True)
        frame = pd.DataFrame({k: values for k, (_, values) in enumerate(columns)})
        return frame.set_axis([name for name, _ in columns], axis=1)

    def _labels(self) -> NDArray[Any]:
        """Of each row. They are numbers only if that changes none, as it would 007 or 1.10."""
        series = [lib.odl_data_series(self.handle, s) for s in range(self.info.series_count)]
        labels = [text(one.name) for one in series]
        numbers = numbers_if_all(labels)
        unchanged = list(map(str, numbers.tolist())) == labels and not pd.isna(numbers).any()
        return np.repeat(
            numbers if unchanged else np.array(labels, object), [s.rows for s in series]
        )

    def _times(self) -> list[tuple[str, NDArray[Any]]]:
        """The column of days, if there is one, and that of times."""
        made, size = ffi.new("char **"), ffi.new("size_t *")
        call(lib.odl_table_time_cells, self._table, made, size)
        with ffi.gc(made[0], lib.odl_bytes_free) as owned:
            cells = ffi.unpack(owned, size[0] - 1).decode(errors="replace").split("\0")
        names = [self.date, self.columns.time] if self.date else [self.columns.time]
        return [(name, numbers_if_all(cells[k :: len(names)])) for k, name in enumerate(names)]


def numbers_if_all(texts: list[str]) -> NDArray[Any]:
    """Whole numbers if all are, else reals if all are, else the texts."""
    cells = np.array(texts, object)
    for kind in np.int64, np.float64:
        with contextlib.suppress(ValueError, OverflowError):
            return cells.astype(kind)
    return cells
