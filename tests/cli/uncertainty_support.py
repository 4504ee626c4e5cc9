"""What the tests of intervals, bands and the filter share."""

from pathlib import Path

import numpy as np
from exporting import write_data
from safetensors import safe_open
from scipy.linalg import expm

LINE = "param a = 1, b = 1\nat_five = a + 5*b\ny' = b\ny(0) = a\n"
LOOP = "param w = 1, d = 0.3, g = 1\nx' = v\nv' = g*u - w*x - d*v\ny ~ normal(x)\n"


def noise(seed, size, sd=1.0):
    return np.random.default_rng(seed).normal(0, sd, size)


def fit(odelock, equations, options="", **columns):
    Path("m.ode").write_text(equations)
    write_data(columns)
    return odelock.json(f"fit data.csv --equations m.ode -o model {options}")["estimates"]


def table(odelock, arguments):
    rows = odelock.rows(f"predict model {arguments}")
    return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}


def metadata():
    with safe_open("model", "numpy") as file:
        return file.metadata()


def numbers(key):
    return np.array(metadata()[key].split(), float)


def disturbed_loop(seed, times):
    """An oscillator under steps, with noise in its acceleration and in its sensor."""
    u, state, y = noise(seed, len(times))[np.arange(len(times)) // 7], np.zeros(3), []
    for held, step, kick in zip(u, np.diff(times, append=0), noise(seed + 1, len(u)), strict=True):
        y.append(state[0])
        state[2] = held
        state = expm(abs(step) * np.array([[0, 1, 0], [-2, -0.5, 1.5], [0, 0, 0]])) @ state
        state[1] += 0.2 * np.sqrt(abs(step)) * kick
    return {"t": times, "u": u, "y": y + noise(seed + 2, len(u), 0.05)}
