"""Runs `odelock.discover` and PySINDy on the same known systems, in CPU seconds of one core.

Each side sees one run, and its equations are judged by R² over a run from another start. PySINDy
gets a grid of libraries, thresholds and ways to differentiate, and keeps the model whose run fits
the training data best by the Bayesian information criterion. Its first time is that of one fit with
its defaults, whose score is given too.
"""

# ruff: noqa: ANN401
import argparse
import itertools
import json
import os
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import odelock
import pysindy
import sympy
from numpy.typing import NDArray
from scipy.integrate import odeint, solve_ivp

Array: TypeAlias = NDArray[np.float64]
Runner: TypeAlias = Callable[[Array], Array]

TIMES = np.linspace(0, 10, 512)
THRESHOLDS = 0.003, 0.03, 0.1, 0.3
GOOD = 0.9
MOST_STEPS = 200  # between two rows, past which a run counts as failed


def true_runs(system: dict[str, Any]) -> list[Array]:
    states = sympy.symbols(f"x_:{len(system['rhs'])}")
    constants = {f"c_{k}": value for k, value in enumerate(system["constants"])}
    slopes = sympy.lambdify([states], [sympy.sympify(side, constants) for side in system["rhs"]])
    accurately = {"t_eval": TIMES, "method": "DOP853", "rtol": 1e-12, "atol": 1e-13}
    return [
        solve_ivp(lambda _, y: slopes(y), TIMES[[0, -1]], start, **accurately).y.T
        for start in system["initial_conditions"]
    ]


def by_odelock(seen: Array) -> Runner:
    model = odelock.discover(seen, time=TIMES, threads=1)
    return lambda start: model.predict_from(start, TIMES)


def runner_of(model: Any) -> Runner:
    """Its own simulate() calls scikit-learn for each slope, which would take most of its time."""
    names = [name.replace("^", "**").replace(" ", "*") for name in model.get_feature_names()]
    sides = (
        " + ".join(f"{float(c)!r}*{name}" for c, name in zip(row, names, strict=True) if c) or "0"
        for row in model.coefficients()
    )
    states = ", ".join(model.feature_names)
    slopes = eval(f"lambda {states}: [{', '.join(sides)}]", {"sin": np.sin, "cos": np.cos})
    return lambda start: odeint(lambda y, _: slopes(*y), start, TIMES, mxstep=MOST_STEPS)


def by_default_sindy(seen: Array) -> Runner:
    return runner_of(pysindy.SINDy().fit(seen, t=TIMES))


def sindy_models(seen: Array) -> Iterator[Any]:
    polynomials = [pysindy.PolynomialLibrary(degree) for degree in (1, 2, 3)]
    libraries = [*polynomials, *(p + pysindy.FourierLibrary() for p in polynomials[:2])]
    smoothed = pysindy.SmoothedFiniteDifference(smoother_kws={"window_length": 21})
    derivatives = pysindy.FiniteDifference(order=4), smoothed
    for library, threshold, derivative in itertools.product(libraries, THRESHOLDS, derivatives):
        optimizer = pysindy.STLSQ(threshold=threshold, alpha=1e-5)
        yield pysindy.SINDy(optimizer, library, derivative).fit(seen, t=TIMES)


def by_tuned_sindy(seen: Array) -> Runner:
    def criterion(model: Any) -> float:
        squares = np.mean((runner_of(model)(seen[0]) - seen) ** 2, axis=0)
        value = len(seen) * np.log(squares).sum() + model.complexity * np.log(seen.size)
        return value if np.isfinite(value) else np.inf

    return runner_of(min(sindy_models(seen), key=criterion))


SIDES = {"odelock": by_odelock, "PySINDy, tuned": by_tuned_sindy, "PySINDy": by_default_sindy}


def judge(find: Callable[[Array], Runner], seen: Array, unseen: Array) -> tuple[float, float]:
    """R², and the seconds that finding took."""
    started = time.process_time()
    try:
        run = find(seen)
        seconds = time.process_time() - started
        misses = run(unseen[0]) - unseen
    except odelock.Error:
        return -np.inf, time.process_time() - started
    return 1 - np.sum(misses**2) / np.sum((unseen - unseen.mean(0)) ** 2), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", type=Path, help="ODEBench's systems, as JSON")
    parser.add_argument("--noise", type=float, nargs="+", default=[0, 0.05], help="of each value")
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    runs = {system["id"]: true_runs(system) for system in json.loads(options.systems.read_text())}
    print(
        f"| noise | | R² over {GOOD} | median seconds | longest |\n| --- | --- | --- | --- | --- |"
    )
    for noise, name in itertools.product(options.noise, options.sides):
        results = []
        for seed, (seen, unseen) in runs.items():
            noisy = seen * (1 + noise * np.random.default_rng(seed).normal(size=seen.shape))
            results.append(judge(SIDES[name], noisy, unseen))
        r2, seconds = np.array(results).T
        figures = f"{np.mean(r2 > GOOD):.0%} | {np.median(seconds):.2g} | {seconds.max():.2g}"
        print(f"| {noise:.0%} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
