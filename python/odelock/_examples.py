"""Generated data to try things on."""

from typing import Any

import numpy as np
import pandas as pd

from odelock._c import Doubles, create, encoded, ffi, lib, text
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
    columns = Columns.read(info.columns)
    runs = [lib.odl_data_series(data, s) for s in range(info.series_count)]
    rows = [run.rows for run in runs]

    def joined(field: str, width: int) -> Doubles:
        """[width][rows of all runs]"""
        size = width * ffi.sizeof("double")
        cells = b"".join(ffi.buffer(getattr(run, field), run.rows * size) for run in runs)
        return np.frombuffer(cells).reshape(info.rows, width).T

    table: dict[str, Any] = {}
    if columns.series:
        table[columns.series] = np.repeat([int(text(run.name)) for run in runs], rows)
    table[columns.time] = np.repeat([run.origin for run in runs], rows) + joined("times", 1)[0]
    table.update(zip(columns.states, joined("states", len(columns.states)), strict=True))
    table.update(zip(columns.inputs, joined("inputs", len(columns.inputs)), strict=True))
    return pd.DataFrame(table)
