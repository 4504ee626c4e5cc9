"""How the filter's forecasts fare when a sensor fails, or the plant changes.

usage: PYTHONPATH=build/site python3 bench/filters.py [PLANT...] [--seeds FIRST END] [--ahead K]

Each plant is fitted to a healthy run, by its equations and by default, and then forecasts a run in
which one thing goes wrong. A figure is the RMS error against the truth from then on, in deviations
of the noise: of the sound sensors if one fails, and else of all. Each sensor fails in turn.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import odelock
import pandas as pd

Array = Any
Random = np.random.Generator
ROWS, ONSET, SUBSTEPS = 600, 200, 2
NOISE, FAULT = 0.01, 0.5  # in spreads of training


@dataclass(frozen=True)
class Plant:
    """The slope takes a number that is 1 in training, the input, and then the states."""

    slope: Callable[..., Any]
    start: tuple[float, ...]
    sensed: tuple[int, ...]  # the state that each sensor reads
    equations: str
    interval: float
    unrest: float = 0  # white noise in the slopes
    is_driven: bool = True


def spring(k: float, u: float, x: float, v: float) -> Array:
    return v, u - k * x - 0.2 * v


def rooms(k: float, u: float, a: float, b: float, c: float) -> Array:
    return u + b - 1.3 * a, k * (a - b) + 0.5 * (c - b), 0.5 * (b - c) - 0.2 * c


def predators(k: float, _: float, x: float, y: float) -> Array:
    return k * x - x * y, x * y - y


SPRING = "param k = 1.2, d = 0.3, g = 1; x0' = x1; x1' = g*u - k*x0 - d*x1"
ROOMS = (
    "param p = 1, q = 0.5, r = 0.3, s = 0.3; x0' = u + p*(x1 - x0) - r*x0;"
    "x1' = p*(x0 - x1) + q*(x2 - x1); x2' = q*(x1 - x2) - s*x2"
)
PREDATORS = "param a = 1, b = 1, c = 1, d = 1; x0' = a*x0 - b*x0*x1; x1' = c*x0*x1 - d*x1"
PLANTS = {
    "position": Plant(spring, (0, 0), (0,), SPRING, 0.2),
    "spring": Plant(spring, (0, 0), (0, 1), SPRING, 0.2),
    "twins": Plant(spring, (0, 0), (0, 0), SPRING, 0.2, unrest=0.02),
    "rooms": Plant(rooms, (0, 0, 0), (0, 1, 2), ROOMS, 0.3, unrest=0.005),
    "ends": Plant(rooms, (0, 0, 0), (0, 2), ROOMS, 0.3),
    "predators": Plant(predators, (2, 1), (0, 1), PREDATORS, 0.15, is_driven=False),
}
CHANGES = ["none", "kick", "load", "slow load", "parameter", "orbit", "gains"]
FAULTS = ["offset", "miscalibrated", "drift", "stuck", "spikes", "noisier"]


def simulate(plant: Plant, rng: Random, change: str = "none") -> tuple[Array, Array]:
    """The input, and what sound sensors would read without noise."""
    u = np.repeat(rng.uniform(-1, 1, ROWS), rng.integers(3, 25, ROWS))[:ROWS]
    x, h, rows = np.array(plant.start, float), plant.interval / SUBSTEPS, []
    if change == "orbit":
        x, u = 2 * x, 2 * u
    for row in range(ROWS):
        late = max(row - ONSET, 0) / (ROWS - ONSET)
        x[-1] += 0.5 * (change == "kick" and row == ONSET)
        gains = 1 + 0.2 * (change == "gains" and late > 0) * (-1) ** np.arange(len(plant.sensed))
        rows.append(gains * x[list(plant.sensed)])
        k = 1.3 if change == "parameter" and late else 1
        push = plant.unrest * rng.normal(size=len(x)) / np.sqrt(plant.interval)
        load = 0.2 * {"load": late > 0, "slow load": late}.get(change, 0)
        push[-1] -= load if plant.is_driven else load * x[-1]
        for _ in range(SUBSTEPS):
            slopes = [np.zeros(len(x))]
            for share in 0, 0.5, 0.5, 1:
                slopes.append(plant.slope(k, u[row], *(x + share * h * slopes[-1])) + push)
            x = x + h * np.average(slopes[1:], 0, (1, 2, 2, 1))
    return u, np.array(rows)


def spoil(fault: str, y: Array, size: float, rng: Random) -> Array:
    late = np.maximum(np.arange(ROWS) - ONSET + 1, 0) / (ROWS - ONSET)
    return (
        y
        + {
            "offset": size * (late > 0),
            "miscalibrated": size,
            "drift": size * late,
            "stuck": (y[ONSET] - y) * (late > 0),
            "spikes": 4 * size * rng.normal(size=ROWS) * (rng.random(ROWS) < 0.05) * (late > 0),
            "noisier": size / 2 * rng.normal(size=ROWS) * (late > 0),
        }[fault]
    )


def table(plant: Plant, u: Array, y: Array) -> pd.DataFrame:
    columns = {f"y{i}": column for i, column in enumerate(y.T)}
    inputs = {"u": u} if plant.is_driven else {}
    return pd.DataFrame({"t": plant.interval * np.arange(ROWS), **inputs, **columns})


def fit(plant: Plant, train: pd.DataFrame, by_equations: bool) -> odelock.Model:
    if not by_equations:
        return odelock.fit(train, inputs=["u"] if plant.is_driven else None, threads=1)
    sensors = [f"y{i} ~ normal(x{state})" for i, state in enumerate(plant.sensed)]
    return odelock.fit(train, equations=";".join([plant.equations, *sensors]), threads=1)


def trials(plant: Plant, spreads: Array, rng: Random) -> Iterator[tuple[str, Array, Array, Array]]:
    """Each has its name, the input, the readings, and the truth, which is NaN if a sensor fails."""
    for change in [*CHANGES[1:], "none"]:
        u, truth = simulate(plant, rng, change)
        seen = truth + NOISE * spreads * rng.normal(size=truth.shape)
        yield change, u, seen, truth
    for fault in FAULTS if len(spreads) > 1 else []:
        for sensor, spread in enumerate(spreads):
            spoilt, sound = seen.copy(), truth.copy()
            spoilt[:, sensor] = spoil(fault, seen[:, sensor], FAULT * spread, rng)
            sound[:, sensor] = np.nan
            yield fault, u, spoilt, sound


def attempt(name: str, seed: int, ahead: int) -> Iterator[dict[str, Any]]:
    plant, rng = PLANTS[name], np.random.default_rng(seed)
    u, truth = simulate(plant, rng)
    spreads = truth.std(0)
    train = table(plant, u, truth + NOISE * spreads * rng.normal(size=truth.shape))
    models = {"equations": fit(plant, train, True), "default": fit(plant, train, False)}
    for case, u, seen, truth in trials(plant, spreads, rng):
        for kind, model in models.items():
            got = model.predict(table(plant, u, seen), ahead=ahead)[list(model.states)].to_numpy()
            error = np.sqrt(np.nanmean(((got - truth)[ONSET:] / (NOISE * spreads)) ** 2))
            yield {"fit": f"{name}, {kind}", "case": case, "error": error}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plants", nargs="*", help=", ".join(PLANTS))
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 102))
    parser.add_argument("--ahead", type=int, default=1)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    results = pd.DataFrame(
        result
        for name in given.plants or PLANTS
        for seed in range(*given.seeds)
        for result in attempt(name, seed, given.ahead)
    )
    logs = np.log(results.error).groupby([results.fit, results.case]).mean().unstack()
    logs.loc["geometric mean"] = logs.mean()
    print(np.exp(logs).reindex(columns=CHANGES + FAULTS).round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
