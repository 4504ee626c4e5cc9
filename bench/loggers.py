"""What a logger's faults cost a default fit, on the plants of plants.py.

usage: python3 bench/loggers.py [FAULT...] [--seed N]

Each figure is a ratio to the fit of the sound table, on the same sound test rows.
"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from plants import excitation
from population import fit_error
from problems import Problem, Random
from systems import draw

KINDS = [
    *("lags", "dead_time", "several", "heater", "saturation", "sandwich"),
    *("tanks", "friction", "hysteresis", "exchanger", "reactor", "joint"),
]
CODE, ROWS_PER_READING = -999, 4


def stretch(problem: Problem, rng: Random) -> pd.Index:
    first = rng.integers(50, len(problem.train) - 100)
    return problem.train.index[first : first + rng.integers(10, 50)]


def written_over(problem: Problem, rows: pd.Index, values: dict[str, float]) -> Problem:
    train = problem.train.copy()
    train.loc[rows, list(values)] = list(values.values())
    return replace(problem, train=train)


def stuck(problem: Problem, rng: Random, columns: list[str]) -> Problem:
    rows = stretch(problem, rng)
    return written_over(problem, rows, {name: problem.train[name][rows[0]] for name in columns})


def outages(problem: Problem, rng: Random) -> Problem:
    lost = np.concatenate([stretch(problem, rng) for _ in range(3)])
    return replace(problem, train=problem.train.drop(lost))


def slow_instrument(problem: Problem, _: Random) -> Problem:
    readings = problem.train.y0[::ROWS_PER_READING]
    return replace(problem, train=problem.train.assign(y0=readings).ffill())


def idle_inputs(problem: Problem, rng: Random) -> Problem:
    names = ["a", "b", "c"]
    train, test = (
        table.assign(**{name: excitation(rng, len(table)) for name in names})
        for table in (problem.train, problem.test)
    )
    return replace(problem, train=train, test=test, inputs=problem.inputs + names)


FAULTS: dict[str, Callable[[Problem, Random], Problem]] = {
    "outages": outages,
    "code": lambda p, r: written_over(p, stretch(p, r), {"y0": CODE}),
    "input_code": lambda p, r: written_over(p, stretch(p, r), {"u0": CODE}),
    "stuck": lambda p, r: stuck(p, r, ["y0"]),
    "frozen": lambda p, r: stuck(p, r, p.outputs + p.inputs),
    "slow_instrument": slow_instrument,
    "idle_inputs": idle_inputs,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", help=", ".join(FAULTS))
    parser.add_argument("--seed", type=int, default=100)
    given = parser.parse_args()
    problems = [draw(kind, given.seed) for kind in KINDS]
    print("| fault | median error | worst | median time |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sound = np.array([fit_error(problem, 0, folder) for problem in problems])
        for fault in given.faults or FAULTS:
            rng = np.random.default_rng(given.seed)
            spoilt = [fit_error(FAULTS[fault](p, rng), 0, folder, p.train.std()) for p in problems]
            errors, times = (spoilt / sound).T
            figures = (np.median(errors), errors.max(), np.median(times))
            print(f"| {fault} |", *(f"{figure:.2g} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
