"""The search for the optimum of equations: from poor guesses, and on long or large data."""

from pathlib import Path

import numpy as np
import pytest
from equations_support import DECAY, fitter, logistic, noise, simulate, values
from scipy.linalg import expm
from scipy.optimize import least_squares
from scipy.signal import lfilter

fit = pytest.fixture(fitter)


def predators(t, z):
    return [z[0] * (1.5 - z[1]), z[1] * (z[0] - 3)]


def robertson(t, z):
    first, second, third = 0.04 * z[0], 3e7 * z[1] ** 2, 1e4 * z[1] * z[2]
    return [third - first, first - second - third, second]


def lorenz(t, z):
    return [10 * (z[1] - z[0]), z[0] * (28 - z[2]) - z[1], z[0] * z[1] - 8 / 3 * z[2]]


HARD = {
    "many cycles": (
        "param a = 0.3 > 0, d = 0.3 > 0\nx' = x*(a - y); y' = y*(x - d)",
        (predators, [1, 1], np.linspace(0, 30, 150)),
        {"a": 1.5, "d": 3},
    ),
    "a frequency": (
        "param k = 1 > 0, w = 1 > 0\nx' = sin(w*t) - k*x; x(0) = 0",
        (lambda t, x: np.sin(1.7 * t) - 0.5 * x, [0], np.linspace(0, 50, 200)),
        {"k": 0.5, "w": 1.7},
    ),
    "a guess that blows up": (
        "param a = 5, b = 5\nx' = a*x + b*x^2",
        (lambda t, x: x - 0.2 * x**2, [0.1], np.linspace(0, 10, 30)),
        {"a": 1, "b": -0.2},
    ),
    "a guess in other units": (
        "param k = 1 > 0\nx' = -k*x^2; x(0) = 1e-6",
        (lambda t, x: -2e9 * x**2, [1e-6], np.linspace(0, 3e-3, 30)),
        {"k": 2e9},
    ),
    "a stiff optimum": (
        "param a = 1 > 0, b = 1e5 > 0, c = 100 > 0\nx' = c*y*z - a*x; y' = a*x - b*y^2 - c*y*z\n"
        "z' = b*y^2; x(0) = 1; y(0) = 0; z(0) = 0",
        (robertson, [1, 0, 0], np.logspace(-4, 4, 30), "Radau"),
        {"a": 0.04, "b": 3e7, "c": 1e4},
    ),
    "chaos": (
        "param s = 1, r = 1\nx' = s*(y - x); y' = x*(r - z) - y; z' = x*y - 8/3*z",
        (lorenz, [-8, 7, 27], np.linspace(0, 25, 800)),
        {"s": 10, "r": 28},
    ),
}


@pytest.mark.parametrize("name", HARD)
def test_the_optimum_is_found_from_a_poor_guess(fit, name):
    text, run, truth = HARD[name]
    states = simulate(*run)
    states += noise(states.shape, 0.005) * states.std(axis=1, keepdims=True)
    result = fit(text, {"t": run[2], **dict(zip("xyz", states, strict=False))})
    assert values(result) == pytest.approx(truth, rel=0.02)
    assert (result["horizon"] is not None) == (name == "chaos")
    assert result["verdict"] == "independent"


def lags(u, fast, slow):
    step = expm(np.array([[-fast, 0, fast], [slow, -slow, 0], [0, 0, 0]]))
    states = [np.zeros(3)]
    for held in u[:-1]:
        states.append(step @ [*states[-1][:2], held])
    return np.array(states)[:, 1]


def test_a_search_ends_once_it_leaves_only_noise(fit):
    t = np.arange(400) / 100
    y = np.exp(-t) + noise(400, 0.01)
    white, bent = (fit(DECAY, {"t": t, "y": y + bend * np.sin(9 * t)}) for bend in (0, 0.03))
    assert (white["starts"], white["agreeing_starts"]) == (2, 2)
    assert bent["agreeing_starts"] >= 4


def test_steps_bend_along_a_curved_valley(fit):
    """Meyer's thermistor, on which straight steps need several times as many."""
    t = np.arange(16) * 5.0
    curve = lambda p: np.exp(p[0] + p[1] / (t + p[2]))  # noqa: E731
    y = curve([-5, 6000, 390]) + noise(16, 2)
    best = least_squares(lambda p: curve(p) - y, [-5, 6000, 390], x_scale="jac", xtol=1e-14).x
    text = "param a = 0.1, b = 3000, c = 240\ny' = -b/(t + c)^2*y\ny(0) = a*exp(b/c)"
    found = values(fit(text, {"t": t, "y": y}, "--restarts 1 --iterations 30"))
    assert list(found.values()) == pytest.approx([np.exp(best[0]), *best[1:]], rel=1e-3)


def test_long_series_whose_hidden_state_never_forgets(fit):
    u = np.repeat(np.random.default_rng(0).uniform(-1, 1.2, 600), 10)
    stored = np.concatenate([[0], np.cumsum(u)[:-1]])
    y = 0.01 * stored + 0.5 * u + noise(6000, 0.01)
    text = "param a = 1, b = 1\nq' = u\nq(0) = 0\ny ~ normal(a*q + b*u)"
    best = np.linalg.lstsq(np.column_stack([stored, u]), y, rcond=None)[0]
    result = fit(text, {"t": np.arange(6000), "u": u, "y": y})
    assert list(values(result).values()) == pytest.approx(best, rel=1e-5)


def test_long_series_whose_first_rows_mislead(fit):
    u = np.repeat(noise(2000, 1), 10)
    lag = lambda k: lfilter([0, -np.expm1(-k) / k], [1, -np.exp(-k)], u)  # noqa: E731
    y = np.where(np.arange(20_000) < 2100, lag(0.3) / 3, lag(0.01) / 20) + noise(20_000, 0.01, 1)
    best = least_squares(lambda p: p[1] * lag(p[0]) - y, [0.01, 0.05], xtol=1e-12).x
    text = "param k = 0.05, b = 0.1\ny' = b*u - k*y\ny(0) = 0"
    result = fit(text, {"t": np.arange(20_000), "u": u, "y": y}, "--restarts 1")
    assert list(values(result).values()) == pytest.approx(best, rel=1e-3)


def test_a_long_chain_of_states(fit):
    """Each slope reads few of them, and the last also reads the first."""
    n, t = 20, np.arange(300) * 0.02
    rates, start = np.linspace(0.5, 2, n), 1.5 + np.sin(np.arange(n))
    slope = lambda k: lambda _, x: np.roll(k * x, 1) - k * x  # noqa: E731
    y = simulate(slope(rates), start, t) + noise((n, 300), 0.01)
    line = "param k{0} = 1 > 0; x{0}' = k{1}*x{1} - k{0}*x{0}; x{0}(0) = {2}\n"
    text = "".join(line.format(i, (i - 1) % n, start[i]) for i in range(n))
    text += "".join(f"x{i} ~ normal(x{i}, 0.01)\n" for i in range(n))
    best = least_squares(lambda k: (simulate(slope(k), start, t) - y).ravel() / 0.01, rates)
    errors = np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac)))
    result = fit(text, {"t": t, **{f"x{i}": y[i] for i in range(n)}}, "--restarts 1")
    assert np.abs((list(values(result).values()) - best.x) / errors).max() < 0.1
    assert [e["se"] for e in result["estimates"].values()] == pytest.approx(errors, rel=0.05)


@pytest.mark.parametrize(("rows", "fast"), [(6000, 0.5), (300, 20)])
def test_windows_close_on_the_optimum_of_one_run(fit, odelock, rows, fast):
    u = np.repeat(np.random.default_rng(0).uniform(0, 1, rows // 10), 10)
    y = 2 * lags(u, fast, 0.05) + noise(rows, 0.01)
    best = least_squares(lambda p: p[1] * lags(u, fast, p[0]) - y, [0.05, 2], xtol=1e-12)
    errors = 0.01 * np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac)))
    text = f"param b = 1 > 0, g = 1\np' = {fast}*(u - p); q' = b*(p - q)\n"
    text += "p(0) = 0; q(0) = 0\ny ~ normal(g*q)"
    table = {"t": np.arange(rows), "u": u, "y": y}
    result = fit(text, table, "--threads 1 --restarts 4")
    assert np.abs((list(values(result).values()) - best.x) / errors).max() < 0.1
    assert result["agreeing_starts"] > 2
    scored = odelock.json("score m.st d.csv")["rmse"]["y"]
    assert result["training_rmse"]["y"] == pytest.approx(scored, rel=1e-5)
    alone = Path("m.st").read_bytes()
    fit(text, table, "--threads 3")
    assert Path("m.st").read_bytes() == alone


def test_a_capacity_is_found_however_large_the_data(fit):
    t = np.arange(0, 120, 2.0)
    table = {"t": t, "P": logistic(t, 0.03, 1e10, 1.7e9) + noise(60, 3e7)}
    result = fit("param r = 0.1, K = 1e3\nP' = r*P*(1 - P/K)", table)
    assert values(result) == pytest.approx({"r": 0.03, "K": 1e10}, rel=0.02)
