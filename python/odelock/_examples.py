"""Generated data to try things on."""

import tempfile
from pathlib import Path

import pandas as pd

from odelock._c import call, create, encoded, lib
from odelock._struct import Struct
from odelock._tables import read_written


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
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "example")
        call(lib.odl_table_write_data, data, encoded(path))
        return read_written(path)
