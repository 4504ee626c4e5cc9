"""The time of one Levenberg-Marquardt iteration under two builds, as a Markdown table.

usage: python3 bench/iteration.py OLD_ODELOCK NEW_ODELOCK

Both go on from the same model, with the same solver and windows, on one thread. The time is the
difference between a long and a short fit, over the difference between their iterations.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import systems

# States, hidden units, rows and the rows in a window.
SHAPES = [(2, 8, 1000, 16), (3, 16, 1500, 64), (2, 20, 65000, 64), (6, 16, 5000, 32),
          (6, 24, 50000, 256), (12, 16, 5000, 64)]  # fmt: skip
FEW, MANY, REPEATS = 2, 22, 3


def fit(odelock: str, *arguments: str | Path) -> tuple[float, int]:
    """CPU seconds and iterations."""
    fixed = "--dt=1 --inputs=u --method=rk4 --step=1 --threads=1 --weight-decay=1e-9 --quiet --json"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = subprocess.check_output([odelock, "fit", *arguments, *fixed.split()])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, json.loads(printed)["iterations"]


def time_iteration(odelock: str, folder: Path, window: int) -> float:
    options: list[str | Path] = [
        folder / "data.csv",
        "--init",
        folder / "start",
        "-o",
        folder / "end",
    ]
    few, many = (
        min(fit(odelock, *options, f"--window={window}", f"--iterations={count}")
            for _ in range(REPEATS))
        for count in (FEW, MANY)
    )  # fmt: skip
    return (many[0] - few[0]) / (many[1] - few[1])


def main() -> None:
    old, new = sys.argv[1:]
    print("| states | units | rows | old, ms | new, ms | ratio |\n" + "| --- " * 6 + "|")
    for states, units, rows, window in SHAPES:
        rng = np.random.default_rng(0)
        u = systems.excitation(rng, rows)[:, None]
        y = systems.hysteresis(rng, u) + 1e-4 * rng.normal(size=u.shape)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            pd.DataFrame(np.c_[u, y], columns=["u", "y"]).to_csv(folder / "data.csv", index=False)
            shape = f"--layers={units} --hidden-states={states - 1} --iterations=3 --rows=0:1000"
            fit(old, folder / "data.csv", "-o", folder / "start", *shape.split())
            before, after = (1e3 * time_iteration(b, folder, window) for b in (old, new))
        print(
            f"| {states} | {units} | {rows} | {before:.3g} | {after:.3g} | {before / after:.1f} |"
        )


if __name__ == "__main__":
    main()
