"""Default fits of the systems of systems.py, beside a linear ARX model.

usage: python3 bench/population.py [KIND...] [--seeds FIRST END]

Errors are those of free runs on noise-free rows, in spreads of the training data.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from accuracy import odelock
from systems import KINDS, PLANTS, Array, Problem, draw

ARX_ORDERS, ARX_DELAYS = (1, 2, 4, 8, 16), (0, 3, 6, 12, 24)


def arx_error(
    train: Array, test: Array, outputs: int, shape: tuple[int, int], warmup: int
) -> float:
    """y[k] from `order` past outputs, and from `order` + 1 inputs that end `delay` rows back.
    The tables are [rows][outputs + inputs]."""
    order, delay = shape

    def regressors(table: Array, k: int) -> Array:
        inputs = table[k - delay - order : k - delay + 1, outputs:]
        return np.concatenate([table[k - order : k, :outputs].ravel(), inputs.ravel(), [1]])

    rows = range(order + delay, len(train))
    weights = np.linalg.lstsq([regressors(train, k) for k in rows], train[rows, :outputs])[0]
    run, first = test.copy(), max(warmup, order + delay)
    with np.errstate(all="ignore"):
        for k in range(first, len(run)):
            run[k, :outputs] = regressors(run, k) @ weights
        error = np.sqrt(np.mean((run - test)[first:, :outputs] ** 2))
    return float(np.nan_to_num(error, nan=np.inf))


def best_arx_error(problem: Problem) -> float:
    """Its order and delay are chosen on the last quarter of the training rows."""
    names, outputs = problem.outputs + problem.inputs, len(problem.outputs)
    spreads = problem.train[names].std()
    train, test = ((table[names] / spreads).to_numpy() for table in (problem.train, problem.test))
    split = 3 * len(train) // 4
    shape = min(
        itertools.product(ARX_ORDERS, ARX_DELAYS),
        key=lambda s: arx_error(train[:split], train[split:], outputs, s, problem.warmup),
    )
    return arx_error(train, test, outputs, shape, problem.warmup)


def fit_error(problem: Problem, seed: int, folder: Path) -> tuple[float, float]:
    """The error, which is infinite if the fit fails, and the fit's seconds on one thread."""
    train, test, model = folder / "train.csv", folder / "test.csv", folder / "model.safetensors"
    problem.train.to_csv(train, index=False)
    problem.test.to_csv(test, index=False)
    inputs = [f"--inputs={','.join(problem.inputs)}"] if problem.inputs else []
    start = time.perf_counter()
    try:
        odelock("fit", train, "--series=run", *inputs, f"--seed={seed}", "--threads=1", "-o", model)
        seconds = time.perf_counter() - start
        score = json.loads(odelock("score", model, test, f"--warmup={problem.warmup}", "--json"))
    except subprocess.CalledProcessError:
        return np.inf, time.perf_counter() - start
    shares = [score["rmse"][name] / problem.train[name].std() for name in problem.outputs]
    return float(np.sqrt(np.mean(np.square(shares)))), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=", ".join(KINDS))
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 103))
    arguments = parser.parse_args()
    seeds = range(*arguments.seeds)
    print("| kind | median error | worst | ARX | seconds |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for kind in arguments.kinds or KINDS:
            problems = {seed: draw(kind, seed) for seed in seeds}
            errors, seconds = zip(
                *(fit_error(p, seed, Path(folder)) for seed, p in problems.items()), strict=True
            )
            arx = (
                f"{statistics.median(map(best_arx_error, problems.values())):.2g}"
                if kind in PLANTS
                else ""
            )
            errors_text = f"{statistics.median(errors):.2g} | {max(errors):.2g} | {arx}"
            print(f"| {kind} | {errors_text} | {statistics.median(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    main()
