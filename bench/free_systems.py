"""Generated systems without inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from problems import Array, Problem, Random, with_noise
from scipy.integrate import solve_ivp


@dataclass(frozen=True)
class Free:
    """A system without inputs. Its slope takes a number near one, and then the states."""

    slope: Callable[..., Any]
    start: tuple[float, ...]
    span: float
    rows: int
    runs: int = 1  # with one, the test goes on from its end; with more, it has new starts
    test_share: float = 1  # of the span
    hidden: int = 0
    uneven: bool = False
    decades: int = 0  # of time, that the rows are spread over evenly


def ring(k: float, *x: float) -> Array:
    return -0.4 * np.array(x) + k * np.tanh(np.roll(x, 1)) - np.roll(x, -1)


FREE = {
    "relaxation": Free(lambda k, x, v: (v, 2 * k * (1 - x * x) * v - x), (1, 1), 30, 200),
    "hidden_rate": Free(lambda k, x, v: (v, k * (1 - x * x) * v - x), (1, 1), 40, 300, hidden=1),
    "predators": Free(lambda k, x, y: (k * x - x * y, x * y - y), (2, 1), 25, 80, uneven=True),
    "few_rows": Free(lambda k, x, y: (k * x - x * y, x * y - y), (3, 0.5), 14, 20),
    "chaos": Free(
        lambda k, x, y, z: (-y - z, x + 0.2 * k * y, 0.2 + z * (x - 5.7)), (5, 1, 0), 150, 1500,
        test_share=0.1,
    ),
    "batches": Free(
        lambda k, s, b: (-2 * k * b * s / (0.5 + s), k * b * s / (0.5 + s) - 0.1 * b), (3, 0.2), 8,
        15, runs=8,
    ),
    "doses": Free(
        lambda k, c, gut: (2 * k * gut - c / (1 + c), -2 * k * gut), (0, 3), 8, 12, runs=10,
        hidden=1, uneven=True,
    ),
    "stiff_kinetics": Free(
        lambda k, a, b: (-300 * k * (a - b * b), -0.5 * a - 0.2 * b), (0.3, 1), 6, 40, runs=5
    ),
    "reactions": Free(
        lambda k, a, b, c: (3e3 * b * c - 0.1 * k * a, 0.1 * k * a - 3e3 * b * c - 1e7 * b * b,
                            1e7 * b * b), (1, 0, 0), 1e4, 50, runs=4, decades=8,
    ),
    "swings": Free(lambda k, q, p: (p, -k * np.sin(q) - 0.1 * p), (1.8, 0), 12, 60, runs=5),
    "snapshots": Free(
        lambda k, x, v: (v, k * x - x**3 - 0.05 * v), (1.5, 1), 60, 100, runs=3, test_share=0.15
    ),
    "lattice": Free(
        lambda k, *x: np.sin(np.roll(x, -1)) - 0.19 * k * np.array(x), (1, -2, 3), 420, 600,
        test_share=0.04,
    ),
    "ring": Free(ring, (1, -1, 0.5, 1, -0.5, 1), 6, 40, runs=12),
}  # fmt: skip


def draw_free(system: Free, rng: Random) -> Problem:
    k, span = rng.uniform(0.7, 1.3), system.span
    outputs = [f"y{i}" for i in range(len(system.start) - system.hidden)]

    def table(run: int, start: Array, first: float, last: float, uneven: bool) -> pd.DataFrame:
        t = np.linspace(first, last, round(system.rows * (last - first) / span))
        t[1:-1] += uneven * rng.uniform(-0.45, 0.45, len(t) - 2) * (t[1] - t[0])
        if system.decades:
            t[1:] = last * np.logspace(-system.decades, 0, len(t) - 1)
        solution = solve_ivp(
            lambda _, x: system.slope(k, *x), (0, last), start, "LSODA", t, rtol=1e-10, atol=1e-12
        )
        return pd.DataFrame(solution.y[: len(outputs)].T, columns=outputs).assign(run=run, t=t)

    def runs(spread: float, uneven: bool) -> pd.DataFrame:
        starts = system.start * rng.uniform(
            1 - spread, 1 + spread, (system.runs, len(system.start))
        )
        starts[:, len(outputs) :] = system.start[len(outputs) :]
        return pd.concat(table(i, x, 0, span, uneven) for i, x in enumerate(starts))

    if system.runs > 1:
        train, test = runs(0.5, system.uneven), runs(0.3, False)
    else:
        train = table(0, system.start, 0, span, system.uneven)
        test = table(0, system.start, span, span * (1 + system.test_share), False)
    clean, measured = train[outputs].to_numpy(copy=True), test.copy()
    train[outputs] = with_noise(rng, clean)
    level = (train[outputs].to_numpy() - clean).std(0)
    measured[outputs] += level * rng.normal(size=(len(test), len(outputs)))
    return Problem(train, test, outputs, [], 1 if system.runs > 1 else 10, measured)
