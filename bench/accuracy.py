"""Fit each data set with default settings, and print a table of errors and times.

usage: python3 bench/accuracy.py DATA_FOLDER [NAME...] [--seeds N] [--rivals]

docs/accuracy.md says what the folder must hold, and where each file comes from. With --rivals,
ARX and jax-sysid fit the plants that have inputs and test rows.
"""

import argparse
import contextlib
import io
import json
import math
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import rivals

ODELOCK = Path(__file__).resolve().parent.parent / "build" / "odelock"
WARMUP = 50  # rows, in the protocols of nonlinearbenchmark.org


@dataclass(frozen=True)
class Plant:
    """What a rival needs: the output's and the input's columns, and the rows, of both runs."""

    train: tuple[list[str], slice]
    test: tuple[list[str], slice]
    order: int


@dataclass(frozen=True)
class Case:
    train: str
    fit_options: tuple[str, ...] = ()
    test: str | None = None  # None scores the training file
    score_options: tuple[str, ...] = ()
    measure: str = "rmse"
    state: str | None = None  # None pools all states
    unit: float = 1
    plant: Plant | None = None


CASES = {
    "spiral": Case("spiral.csv", measure="mae"),
    "pendulum": Case(
        "pendulum_train.csv", ("--series", "piece"), "pendulum_test.csv", state="theta"
    ),
    "tanks": Case(
        "cascaded_tanks.csv",
        ("--dt=4", "--states=yEst", "--inputs=uEst"),
        score_options=("--states=yVal", "--inputs=uVal", f"--warmup={WARMUP}"),
        plant=Plant((["yEst", "uEst"], slice(None)), (["yVal", "uVal"], slice(None)), 2),
    ),
    "silverbox": Case(
        "silverbox.csv",
        (
            f"--dt={1 / 610.35}",
            "--states=V2",
            "--inputs=V1",
            "--hold=linear",
            "--rows=40650:105712",
        ),
        score_options=("--rows=100:40575", f"--warmup={WARMUP}"),
        unit=1e-3,
        plant=Plant((["V2", "V1"], slice(40650, 105712)), (["V2", "V1"], slice(100, 40575)), 2),
    ),
    "tclab": Case(
        "tclab_steps.txt",
        (
            "--states=Temperature 1 (degC),Temperature 2 (degC)",
            "--inputs=Heater 1 (%),Heater 2 (%)",
        ),
    ),
    "lynx": Case("lynx_hare.csv"),
    "theophylline": Case(
        "theoph.csv",
        ("--series=Subject", "--time=Time", "--states=conc", "--inputs=Dose"),
        score_options=("--warmup=1",),
    ),
}


def odelock(*arguments: str | Path) -> str:
    return subprocess.run(
        [ODELOCK, *arguments, "--quiet"], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def pooled_error(case: Case, scores: dict[str, float]) -> float:
    errors = [scores[case.state]] if case.state else list(scores.values())
    if case.measure == "mae":
        return statistics.mean(errors) / case.unit
    return math.sqrt(statistics.mean(e * e for e in errors)) / case.unit


def run_seed(case: Case, folder: Path, model: Path, seed: int) -> tuple[float, float]:
    """The error, and the seconds that the fit took."""
    start = time.perf_counter()
    odelock("fit", folder / case.train, *case.fit_options, f"--seed={seed}", "-o", model)
    seconds = time.perf_counter() - start
    test = folder / (case.test or case.train)
    scores = json.loads(odelock("score", model, test, *case.score_options, "--json"))
    return pooled_error(case, scores[case.measure]), seconds


def run_rivals(case: Case, plant: Plant, folder: Path, seeds: int) -> str:
    table = pd.read_csv(folder / case.train)
    train, test = (table[columns][rows].to_numpy() for columns, rows in (plant.train, plant.test))
    mean, spread = train.mean(0), train.std(0)
    train, test, unit = (train - mean) / spread, (test - mean) / spread, spread[0] / case.unit
    arx, start = unit * rivals.arx_error(train, test, 1, WARMUP), time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        errors = [
            rivals.jax_sysid_error(train, test, 1, WARMUP, plant.order, seed)
            for seed in range(seeds)
        ]
    seconds = (time.perf_counter() - start) / seeds
    return f"ARX {arx:.3g}; jax-sysid {unit * np.median(errors):.3g} in {seconds:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rivals", action="store_true")
    arguments = parser.parse_args()
    print("| data | median error | each seed | longest fit | rivals |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        odelock("example", "spiral", "-o", scratch / "spiral.csv")
        for data in arguments.names or CASES:
            folder = scratch if data == "spiral" else arguments.folder
            runs = [
                run_seed(CASES[data], folder, scratch / "model.safetensors", seed)
                for seed in range(arguments.seeds)
            ]
            errors, seconds = zip(*runs, strict=True)
            each = ", ".join(f"{error:.3g}" for error in errors)
            median = statistics.median(errors)
            plant = CASES[data].plant if arguments.rivals else None
            others = run_rivals(CASES[data], plant, folder, arguments.seeds) if plant else ""
            row = f"| {data} | {median:.3g} | {each} | {max(seconds):.1f} s | {others} |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
