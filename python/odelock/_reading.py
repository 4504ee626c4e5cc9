"""Telling the kinds of data apart."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odelock._arrays import Arrays
from odelock._c import CData, FilePath
from odelock._data import Data
from odelock._errors import ArgumentError
from odelock._frames import Frames, as_frame
from odelock._options import DataOptions, select
from odelock._records import Columns
from odelock._tables import Files


class ArrowFrame(Protocol):
    """A table of pyarrow, polars or any other library that offers Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Source: TypeAlias = (
    pd.DataFrame
    | ArrowFrame
    | Sequence[pd.DataFrame | ArrowFrame]
    | Mapping[str, ArrayLike]
    | FilePath
    | Sequence[FilePath]
    | ArrayLike
)


def paths_in(source: Any) -> list[FilePath]:
    """Empty unless the source is files."""
    items = source if isinstance(source, list | tuple) else [source]
    return list(items) if all(isinstance(item, str | os.PathLike) for item in items) else []


def read_data(
    source: Any,
    options: Mapping[str, Any],
    model: Columns | None = None,
    state_rows: int | None = None,
    equations: CData = None,
) -> Data:
    """Finds a model's or equations' columns. Of a table, reads no states after `state_rows`."""
    given = select(options, DataOptions) | ({"equations": equations} if equations else {})
    if paths := paths_in(source):
        return Files(paths, given, model, state_rows)
    if isinstance(source, pd.Series):
        source = source.to_frame("y0" if source.name is None else source.name)
    elif isinstance(source, Mapping) or (isinstance(source, np.ndarray) and source.dtype.names):
        source = pd.DataFrame(source)
    if frame := as_frame(source):
        return Frames(frame, given, model, state_rows)
    if isinstance(source, list | tuple) and source and (first := as_frame(source[0])):
        frames = [first, *filter(None, map(as_frame, source[1:]))]
        if len(frames) < len(source):
            raise ArgumentError("a list of data holds frames, paths or arrays, and not a mix")
        return Frames(frames, given, model, state_rows)
    return Arrays(source, given, model)
