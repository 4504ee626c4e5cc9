"""Fit each data set with default settings, and print a table of errors and times.

usage: python3 bench/accuracy.py DATA_FOLDER [NAME...] [--seeds N]

docs/accuracy.md says what the folder must hold, and where each file comes from.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ODELOCK = Path(__file__).resolve().parent.parent / "build" / "odelock"


@dataclass(frozen=True)
class Case:
    train: str
    fit_options: tuple[str, ...] = ()
    test: str | None = None  # None scores the training file
    score_options: tuple[str, ...] = ()
    measure: str = "rmse"
    state: str | None = None  # None pools all states
    unit: float = 1


CASES = {
    "spiral": Case("spiral.csv", measure="mae"),
    "pendulum": Case(
        "pendulum_train.csv", ("--series", "piece"), "pendulum_test.csv", state="theta"
    ),
    "tanks": Case(
        "cascaded_tanks.csv",
        ("--dt=4", "--states=yEst", "--inputs=uEst"),
        score_options=("--states=yVal", "--inputs=uVal", "--warmup=50"),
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
        score_options=("--rows=100:40575", "--warmup=50"),
        unit=1e-3,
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    print("| data | median error | each seed | longest fit |\n| --- | --- | --- | --- |")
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
            print(f"| {data} | {median:.3g} | {each} | {max(seconds):.1f} s |", flush=True)


if __name__ == "__main__":
    main()
