"""What the tests of fits of equations share."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

DECAY = "param k = 2\ny' = -k*y\ny(0) = 1\n"


def fitter(odelock):
    def run(text, table, options=""):
        Path("m.ode").write_text(text)
        pd.DataFrame(table).to_csv("d.csv", index=False)
        return odelock.json(f"fit d.csv --equations m.ode -o m.st {options}")

    return run


def values(result):
    return {name: estimate["value"] for name, estimate in result["estimates"].items()}


def noise(shape, deviation, seed=0):
    return np.random.default_rng(seed).normal(0, deviation, shape)


def simulate(slope, start, t, method="DOP853"):
    return solve_ivp(slope, (0, t[-1]), start, method, t, rtol=1e-10, atol=1e-14).y


def logistic(t, r, top, first):
    return top / (1 + (top / first - 1) * np.exp(-r * t))
