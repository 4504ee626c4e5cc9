"""Default fits of the systems of systems.py, beside a linear ARX model.

usage: python3 bench/population.py [KIND...] [--seeds FIRST END]

Errors are those of free runs on noise-free rows, in spreads of the training data.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import odelock
from plants import PLANTS
from problems import Problem
from rivals import arx_error
from step_tests import ONE_RUN
from systems import KINDS, draw


def best_arx_error(problem: Problem) -> float:
    names, outputs = problem.outputs + problem.inputs, len(problem.outputs)
    spreads = problem.train[names].std()
    train, test = ((table[names] / spreads).to_numpy() for table in (problem.train, problem.test))
    return arx_error(train, test, outputs, problem.warmup)


def fit_error(
    problem: Problem, seed: int, folder: Path, spreads: pd.Series | None = None
) -> tuple[float, float]:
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
    spreads = problem.train.std() if spreads is None else spreads
    shares = [score["rmse"][name] / spreads[name] for name in problem.outputs]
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
                if kind in PLANTS or kind in ONE_RUN
                else ""
            )
            errors_text = f"{statistics.median(errors):.2g} | {max(errors):.2g} | {arx}"
            print(f"| {kind} | {errors_text} | {statistics.median(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    main()
