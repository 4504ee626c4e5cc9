"""Data from the frames of pandas, Arrow and polars, and results in the same form."""

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from odelock._c import Doubles
from odelock._cells import heading
from odelock._data import find_name
from odelock._errors import ArgumentError
from odelock._options import as_list
from odelock._records import Columns
from odelock._tables import Table


class Frame(NamedTuple):
    pandas: pd.DataFrame
    # Makes the caller's kind of frame from a result, given the names of its columns that it kept.
    restore: Callable[[pd.DataFrame, list[Any]], Any]


def as_frame(source: Any) -> Frame | None:
    """None unless `source` has named columns."""
    polars = sys.modules.get("polars")
    if isinstance(source, pd.DataFrame):
        return Frame(source.copy(deep=False), lambda result, _: result)
    if polars and isinstance(source, polars.DataFrame | polars.LazyFrame):
        return from_polars(polars, source.lazy().collect())
    has_columns = any(hasattr(source, name) for name in ("columns", "column_names", "schema"))
    if has_columns and hasattr(source, "__arrow_c_stream__"):
        return from_arrow(source)
    if has_columns and hasattr(source, "to_pandas"):
        return as_frame(source.to_pandas())
    return None


def from_arrow(source: Any) -> Frame:
    import pyarrow as pa

    frame = pa.table(source).to_pandas(types_mapper=pd.ArrowDtype)
    return Frame(frame, lambda result, _: pa.Table.from_pandas(result))


def from_polars(polars: Any, source: Any) -> Frame:
    """Column by column, since polars' own to_pandas() needs pyarrow."""

    def convert(column: Any) -> Any:
        values = pd.Series(column.to_list() if column.dtype.is_nested() else column.to_numpy())
        zone = getattr(column.dtype, "time_zone", None)
        return values.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else values

    def restore(result: pd.DataFrame, kept: list[Any]) -> Any:
        return polars.DataFrame(
            {name: source[name] if name in kept else result[name].to_numpy() for name in result}
        )

    return Frame(pd.DataFrame({c.name: convert(c) for c in source.get_columns()}), restore)


class Frames(Table):
    def __init__(
        self,
        frames: Frame | Sequence[Frame],
        options: Mapping[str, Any],
        model: Columns | None,
        state_rows: int | None = None,
    ) -> None:
        for name in options.keys() & {"rows", "separator", "encoding"}:
            raise ArgumentError(f"{name}= is for files, and not for frames")
        self._alone = isinstance(frames, Frame)
        self._frames = [frames] if isinstance(frames, Frame) else frames
        names = ["frame"] if self._alone else [f"frame {k}" for k in range(len(self._frames))]
        sources = [(name, frame.pandas) for name, frame in zip(names, self._frames, strict=True)]
        super().__init__(sources, with_headings(options), model, state_rows)

    def like(self, states: Doubles) -> Any:
        """Each frame's index, series and time, with the states under its own labels."""
        values = states.take(self.places().view(np.intp), axis=0)
        results = []
        for frame in self._frames:
            results.append(self._with_states(frame, values[: len(frame.pandas)]))
            values = values[len(frame.pandas) :]
        return results[0] if self._alone else results

    def _with_states(self, frame: Frame, states: Doubles) -> Any:
        labels = frame.pandas.columns
        headings = [heading(label) for label in labels]
        places = [find_name(name, headings) for name in self.columns.states]
        key_names = self.columns.series, self.date, self.columns.time
        keys = [find_name(name, headings) for name in key_names if name]
        kept = [k for k in keys if k is not None and k not in places]
        for s, name in enumerate(self.columns.states):
            if places[s] is None:
                places[s], labels = len(labels), labels.insert(len(labels), name)
        predicted = pd.DataFrame(states, index=frame.pandas.index, copy=False)
        result = pd.concat([frame.pandas.iloc[:, kept], predicted], axis=1)
        result.columns, result.attrs = labels.take([*kept, *places]), frame.pandas.attrs
        return frame.restore(result, list(labels.take(kept)))


def with_headings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with the labels of columns as their names."""
    renamed = dict(options)
    for name in options.keys() & {"time", "series", "states", "inputs"}:
        labels = [options[name]] if name in ("time", "series") else as_list(options[name])
        if not all(isinstance(label, Hashable) for label in labels):
            raise ArgumentError(f"with a frame for data, {name}= takes column labels")
        headings = [heading(label) for label in labels]
        renamed[name] = headings[0] if name in ("time", "series") else headings
    return renamed
