"""Generated data to try things on."""

from typing import Any

import numpy as np
import pandas as pd

from odelock._c import CData, Doubles, create, encoded, ffi, lib, text
from odelock._records import Columns
from odelock._struct import Struct


def example(
    name: str,
    *,
    seed: int | None = None,
    series: int | None = None,
    points: int | None = None,
    interval: float | None = None,
    random_times: bool | None = None,
    noise: float | None = None,
    missing: float | None = None,
) -> pd.DataFrame:
    """The data of `odelock example`: "spiral", "pendulum", "lorenz" and others."""
    options = Struct(lib.odl_example_defaults())
    options.fill({"seed": seed, "series": series, "points": points, "interval": interval})
    options.fill({"random_times": random_times, "noise": noise, "missing": missing})
    data = create("odl_data", lib.odl_example_generate, encoded(name), options.pointer)
    info = lib.odl_data_describe(data)
    runs = [
        as_frame(lib.odl_data_series(data, s), Columns.read(info.columns))
        for s in range(info.series_count)
    ]
    return pd.concat(runs, ignore_index=True)


def as_frame(series: CData, columns: Columns) -> pd.DataFrame:
    def copy(cells: CData, width: int) -> Doubles:
        values = np.frombuffer(ffi.buffer(cells, series.rows * width * ffi.sizeof("double")))
        return values.reshape(series.rows, width).T.copy()

    table: dict[str, Any] = {columns.series: int(text(series.name))} if columns.series else {}
    table[columns.time] = series.origin + copy(series.times, 1)[0]
    table.update(zip(columns.states, copy(series.states, len(columns.states)), strict=True))
    table.update(zip(columns.inputs, copy(series.inputs, len(columns.inputs)), strict=True))
    return pd.DataFrame(table)
