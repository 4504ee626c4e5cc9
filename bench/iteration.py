"""The time of one Levenberg-Marquardt iteration under two builds, as a Markdown table.

usage: python3 bench/iteration.py OLD_SITE NEW_SITE

Each is a folder that holds a build's Python package. Both go on from the same model, with the same
solver and windows, on one thread. The time is the median CPU time between a fit's reports of its
last iterations, which leaves out all that a fit does before and after.
"""

import multiprocessing
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import plants

# States, hidden units, rows and the rows in a window.
SHAPES = [(2, 8, 1000, 16), (3, 16, 1500, 64), (2, 20, 65000, 64), (6, 16, 5000, 32),
          (6, 24, 50000, 256), (12, 16, 5000, 64)]  # fmt: skip
ITERATIONS, REPEATS, ROWS_OF_START = 15, 2, 1000
FIXED: dict[str, Any] = {
    "dt": 1, "inputs": ["u"], "method": "rk4", "step": 1, "threads": 1, "weight_decay": 1e-9
}  # fmt: skip

Result = TypeVar("Result")


def use_build(site: str) -> None:
    sys.path.insert(0, site)
    warnings.simplefilter("ignore")


def under(site: str, work: Callable[..., Result], *arguments: object) -> Result:
    """A process can hold only one build."""
    with multiprocessing.Pool(1, use_build, [site]) as pool:
        return pool.apply(work, arguments)


def save_start(table: pd.DataFrame, states: int, units: int, path: Path) -> None:
    import odelock

    shape: dict[str, Any] = {"layers": [units], "hidden_states": states - 1, "iterations": 3}
    odelock.fit(table[:ROWS_OF_START], **shape, **FIXED).save(path)


def milliseconds(table: pd.DataFrame, window: int, start: Path) -> float:
    import odelock

    ends: dict[int, float] = {}

    def note(progress: odelock.Progress) -> None:
        if progress.stage == "training":
            ends.setdefault(progress.done, time.process_time())

    model = odelock.load(start)
    odelock.fit(table, init=model, window=window, iterations=ITERATIONS, progress=note, **FIXED)
    return 1e3 * float(np.median(np.diff(list(ends.values()))[-ITERATIONS:]))


def main() -> None:
    sites = sys.argv[1:]
    print("| states | units | rows | old, ms | new, ms | ratio |\n" + "| --- " * 6 + "|")
    for states, units, rows, window in SHAPES:
        rng = np.random.default_rng(0)
        u = plants.excitation(rng, rows)[:, None]
        y = plants.hysteresis(rng, u) + 1e-4 * rng.normal(size=u.shape)
        table = pd.DataFrame(np.c_[u, y], columns=["u", "y"])
        with tempfile.TemporaryDirectory() as folder:
            start = Path(folder) / "start.safetensors"
            under(sites[0], save_start, table, states, units, start)
            times = [
                [under(site, milliseconds, table, window, start) for site in sites]
                for _ in range(REPEATS)
            ]
        old, new = np.min(times, axis=0)
        cells = f"{states} | {units} | {rows:,} | {old:.3g} | {new:.3g} | {old / new:.1f}"
        print(f"| {cells} |", flush=True)


if __name__ == "__main__":
    main()
