"""Mildly nonlinear plants under the few steps of a planned test, judged under random steps."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from plants import SETTLING_ROWS, TEST_ROWS, driven
from problems import Array, Problem, Random, with_noise


def levels(rng: Random) -> Array:
    return np.linspace(-1, 1, rng.integers(5, 9))


def up_and_down(rng: Random, hold: int) -> list[Array]:
    up = levels(rng)
    return [np.repeat(np.r_[up, up[-2::-1]], hold)]


# Each gives the input of every run, from the rows that a level is held for.
DESIGNS: dict[str, Callable[[Random, int], list[Array]]] = {
    "stairs": up_and_down,
    "stairs_up": lambda r, hold: [np.repeat(levels(r), hold)],
    "few_steps": lambda r, hold: [np.repeat(r.permutation(levels(r)), hold)],
    "bumps": lambda _, hold: [np.repeat([0, size, 0], [8, hold, hold]) for size in (-1, 0.4, 1)],
    "sizes": lambda _, hold: [np.repeat([0, size], [8, hold]) for size in (-1, -0.5, 0.5, 1)],
}
ONE_RUN = ["stairs", "stairs_up", "few_steps"]


def draw_slope(rng: Random) -> Callable[..., Any]:
    """Of two states, of which the second is measured."""
    bend, fast = rng.uniform(0.2, 0.45), rng.uniform(1.5, 4)
    slopes: list[Callable[..., Any]] = [
        lambda x, y, u: (fast * (u - x), x - y),
        lambda x, y, u: (fast * (np.exp(3 * bend * u) - x), x - y),
        lambda x, y, u: (2 * (u - y - bend * y**3 - 0.7 * x), 2 * x),
        lambda x, y, u: (fast * (u + bend * u**2 - x), (x - y) * (1 + bend * y)),
    ]
    return slopes[rng.integers(len(slopes))]


def draw_step_test(kind: str, rng: Random) -> Problem:
    slope, interval, delay = draw_slope(rng), rng.uniform(0.12, 0.25), rng.choice([0, 0, 3, 6])

    def run(number: int, u: Array) -> pd.DataFrame:
        settled = np.r_[np.full(SETTLING_ROWS + delay, u[0]), u][:, None]
        y = driven(slope, [0, 0], settled, interval)[SETTLING_ROWS:, 1][: len(u)]
        return pd.DataFrame({"run": number, "t": np.arange(len(u)), "u0": u, "y0": y})

    runs = DESIGNS[kind](rng, int(rng.integers(30, 70)))
    train = pd.concat((run(*pair) for pair in enumerate(runs)), ignore_index=True)
    holds = rng.integers(15, 60, TEST_ROWS)
    test = run(0, np.repeat(rng.uniform(-1, 1, TEST_ROWS), holds)[:TEST_ROWS])
    clean, train["y0"] = train.y0.to_numpy(copy=True), with_noise(rng, train.y0.to_numpy())
    measured = test.assign(y0=test.y0 + rng.normal(0, (train.y0 - clean).std(), len(test)))
    return Problem(train, test, ["y0"], ["u0"], 30, measured)
