"""Inputs, lags and noise for the tests of default fits."""

import numpy as np

ROWS, WARMUP, NOISE = 800, 60, 0.01


def steps(seed):
    rng = np.random.default_rng(seed)
    return np.repeat(rng.normal(size=2 * ROWS), rng.integers(1, 12, 2 * ROWS))[: 2 * ROWS]


def lag(u, time_constant):
    y = np.zeros(len(u))
    for k in range(1, len(u)):
        y[k] = u[k - 1] + (y[k - 1] - u[k - 1]) * np.exp(-1 / time_constant)
    return y


def save(path, **columns):
    table = np.column_stack(list(columns.values()))
    np.savetxt(path, table, delimiter=",", header=",".join(columns), comments="")


def noisy(y):
    return y + NOISE * y.std() * np.random.default_rng(9).normal(size=len(y))
