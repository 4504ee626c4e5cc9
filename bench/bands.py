"""How many new measurements the 95% bands hold, and how often an interval holds the truth.

usage: PYTHONPATH=build/site python3 bench/bands.py [KIND...] [--seeds FIRST END]

Default fits are of the systems in systems.py. Fits of equations are of the kinds below, each drawn
many times, and of large rings, which Adam fits too. A band is judged on a new run, from its noisy
warm-up rows alone, and one row ahead. Its width is in RMS errors of that run. The cost is what
finding the uncertainty adds to the rest of a fit's processor time, on one thread.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import free_systems
import numpy as np
import odelock
import pandas as pd
import systems
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

DRAWS_PER_SEED = 30  # of equations, which fit in milliseconds
Array = Any
Random = np.random.Generator


@dataclass(frozen=True)
class Known:
    """Equations, the true value of their estimate `k`, and a new series of their data."""

    text: str
    k: float
    draw: Callable[[Random], pd.DataFrame]
    warmup: int = 1


def solved(slope: Callable[..., Any], start: list[float], t: Array) -> Array:
    return solve_ivp(lambda _, x: slope(*x), (0, t[-1]), start, t_eval=t, rtol=1e-9, atol=1e-12).y


def growth(rng: Random, memory: float) -> pd.DataFrame:
    t = np.arange(150) * 0.08
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(0, 0.2, 200))[50:]
    return pd.DataFrame({"t": t, "y": 10 / (1 + 19 * np.exp(-0.8 * t)) + noise})


def saturation(rng: Random) -> pd.DataFrame:
    t = np.arange(1.0, 9)
    return pd.DataFrame({"t": t, "y": 200 * (1 - np.exp(-0.5 * t)) + rng.normal(0, 15, len(t))})


def outbreak(rng: Random) -> pd.DataFrame:
    t = np.arange(1.0, 31)
    ill = solved(lambda s, i: (-0.8 * s * i / 1000, 0.8 * s * i / 1000 - 0.3 * i), [995, 5], t)[1]
    return pd.DataFrame({"t": t, "y": rng.poisson(ill)})


def absorption(rng: Random) -> pd.DataFrame:
    t = np.geomspace(0.25, 24, 14)
    level = 10 * 1.2 / (1.2 - 0.15) * (np.exp(-0.15 * t) - np.exp(-1.2 * t))
    return pd.DataFrame({"t": t, "y": level * rng.lognormal(0, 0.15, len(t))})


def swing(rng: Random) -> pd.DataFrame:
    t = np.arange(120) * 0.15
    angle = solved(lambda q, p: (p, -2 * np.sin(q) - 0.1 * p), [rng.uniform(0.5, 1.5), 0], t)[0]
    return pd.DataFrame({"t": t, "y": angle + rng.normal(0, 0.05, len(t))})


def decay(rng: Random) -> pd.DataFrame:
    t = np.arange(80) * 0.1
    amount = 50 * np.exp(-0.5 * t)
    return pd.DataFrame({"t": t, "y": amount + rng.normal(0, 0.3 + 0.08 * amount)})


LOGISTIC = "param k = 1 > 0, top = 5 > 0, a = 1 > 0; y' = k*y*(1 - y/top); y(0) = a"
KNOWN = {
    "growth": Known(LOGISTIC, 0.8, lambda rng: growth(rng, 0)),
    "growth_correlated": Known(LOGISTIC, 0.8, lambda rng: growth(rng, 0.8)),
    "eight_rows": Known("param k = 1 > 0, top = 100; y' = k*(top - y); y(0) = 0", 0.5, saturation),
    "counts": Known(
        "param k = 1 > 0, g = 0.5 > 0; s' = -k*s*i/1000; i' = k*s*i/1000 - g*i;"
        "s(0) = 995; i(0) = 5; y ~ poisson(i)",
        0.8,
        outbreak,
    ),
    "lognormal": Known(
        "param k = 0.1 in [0, 0.5], a = 1 > 0.5, dose = 5 > 0; g' = -a*g; c' = a*g - k*c;"
        "g(0) = dose; c(0) = 0; y ~ lognormal(c)",
        0.15,
        absorption,
    ),
    "free_start": Known("param k = 1.5, d = 0.2; y' = p; p' = -k*sin(y) - d*p", 2, swing, 15),
    "fitted_deviation": Known(
        "param k = 1 > 0, x0 = 40, a = 1 > 0, b = 0.1 > 0; x' = -k*x; x(0) = x0;"
        "y ~ normal(x, a + b*x)",
        0.5,
        decay,
    ),
}
# Rings of so many states, with 1000 rows, and how they are fitted.
LARGE = ["equations_12", "equations_24", "equations_50", "adam_6", "adam_12"]


def timed_fit(
    train: pd.DataFrame, options: dict[str, Any]
) -> tuple[odelock.Model, dict[str, float]]:
    marks: dict[int, float] = {}

    def mark(progress: odelock.Progress) -> None:
        if progress.stage == "finding the uncertainty":
            marks.setdefault(progress.done, time.process_time())

    start = time.process_time()
    model = odelock.fit(train, threads=1, progress=mark, **options)
    own = marks[1] - marks[0]
    return model, {"seconds": time.process_time() - start, "own": own}


def judge(model: odelock.Model, test: pd.DataFrame, warmup: int) -> dict[str, float]:
    late = (test.groupby("run").cumcount() >= warmup).to_numpy()

    def columns(frame: pd.DataFrame, ending: str = "") -> Array:
        return frame[[name + ending for name in model.states]].to_numpy()[late]

    def coverage(got: pd.DataFrame) -> float:
        values = columns(test)
        return float(np.mean((columns(got, "_low") <= values) & (values <= columns(got, "_high"))))

    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        free = model.predict(test, warmup=warmup, band=0.95)
    error = np.sqrt(np.mean((columns(free) - columns(test)) ** 2))
    try:
        ahead = coverage(model.predict(test, ahead=1, band=0.95))
    except odelock.SolverError:
        ahead = 0
    return {
        "free": coverage(free),
        "ahead": ahead,
        "width": float(np.median(columns(free, "_high") - columns(free, "_low")) / 2 / error),
        "warned": any("training data" in str(warning.message) for warning in heard),
    }


def try_default(kind: str, seed: int) -> list[dict[str, float]]:
    problem = systems.draw(kind, seed)
    model, times = timed_fit(problem.train, {"series": "run", "inputs": problem.inputs or None})
    return [judge(model, problem.measured, max(problem.warmup, model.info.warmup)) | times]


def try_known(kind: str, seed: int) -> list[dict[str, float]]:
    known, rng, results = KNOWN[kind], np.random.default_rng(seed), []
    for _ in range(DRAWS_PER_SEED):
        model, times = timed_fit(known.draw(rng), {"equations": known.text})
        k = model.estimates["k"]
        found = judge(model, known.draw(rng).assign(run=0), known.warmup)
        results.append(found | times | {"interval": k.low <= known.k <= k.high})
    return results


def rings(rng: Random, states: int, runs: int) -> pd.DataFrame:
    t, names = np.linspace(0, 6, 50), [f"y{i}" for i in range(states)]
    clean = [
        solved(partial(free_systems.ring, 1), list(x), t).T for x in rng.normal(size=(runs, states))
    ]
    table = pd.DataFrame(rng.normal(np.concatenate(clean), 0.01), columns=names)
    return table.assign(run=np.repeat(range(runs), len(t)), t=np.tile(t, runs))


def try_large(kind: str, seed: int) -> list[dict[str, float]]:
    how, n, rng = kind.split("_")[0], int(kind.split("_")[1]), np.random.default_rng(seed)
    text = ";".join(
        f"param a{i} = 0.3, b{i} = 0.8;"
        f"y{i}' = b{i}*tanh(y{(i - 1) % n}) - a{i}*y{i} - y{(i + 1) % n}"
        for i in range(n)
    )
    options = {"equations": text} if how == "equations" else {"optimizer": how}
    model, times = timed_fit(rings(rng, n, 20), {"series": "run", **options})
    return [judge(model, rings(rng, n, 10), 1) | times]


def print_row(name: str, results: list[dict[str, float]]) -> None:
    mean = pd.DataFrame(results).astype(float).mean()
    interval = f"{mean.interval:.1%}" if "interval" in mean else ""
    print(
        f"| {name} | {mean.free:.1%} | {mean.ahead:.1%} | {interval} | {mean.width:.2f} |",
        f"{mean.warned:.0%} | {mean.seconds:.2g} | {mean.own / (mean.seconds - mean.own):.1%} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=", ".join([*KNOWN, *LARGE, *systems.KINDS]))
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 103))
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| kind | free run | a row ahead | interval | width | warned | seconds | cost |")
    print("| --- " * 8 + "|")
    for title, kinds, attempt in (
        ("all equations", KNOWN, try_known),
        ("all large rings", LARGE, try_large),
        ("all default fits", systems.KINDS, try_default),
    ):
        everything = []
        for kind in (k for k in kinds if k in given.kinds or not given.kinds):
            results = [one for seed in range(*given.seeds) for one in attempt(kind, seed)]
            print_row(kind, results)
            everything += results
        if everything:
            print_row(title, everything)


if __name__ == "__main__":
    main()
