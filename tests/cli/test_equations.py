"""What each part of the language means in a fit, against closed forms and SciPy's optimisers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from equations_support import fitter, logistic, noise, simulate, values
from scipy import stats
from scipy.optimize import least_squares, minimize

fit = pytest.fixture(fitter)


def most_likely(log_likelihood, start):
    options = {"xatol": 1e-9, "fatol": 1e-12, "maxiter": 9000, "maxfev": 9000}
    found = minimize(
        lambda p: -log_likelihood(p).sum(), start, method="Nelder-Mead", options=options
    )
    return found.x, -found.fun


GROWTH = "param r = 0.01 > 0, K = 1e4 > 0, first = 1 > 0\nx' = r*x*(1 - x/K)\nx(0) = first\n"
T = np.arange(2, 32) * 0.4
MEAN = logistic(T, 0.8, 200, 5)


@pytest.mark.parametrize(
    ("line", "y", "more", "density"),
    [
        ("y ~ normal(x, s); param s = 9 > 0", MEAN + noise(30, 4), [4], stats.norm.logpdf),
        ("y ~ normal(x, 2)", MEAN + noise(30, 4), [], lambda y, m: stats.norm.logpdf(y, m, 2)),
        (
            "y ~ normal(x, a + b*x); param a = 9 > 0, b = 1 > 0",
            MEAN + noise(30, 1) * (2 + 0.05 * MEAN),
            [2, 0.05],
            lambda y, m, a, b: stats.norm.logpdf(y, m, a + b * m),
        ),
        (
            "y ~ lognormal(x, s); param s = 1 > 0",
            MEAN * np.exp(noise(30, 0.1)),
            [0.1],
            lambda y, m, s: stats.lognorm.logpdf(y, s, scale=m),
        ),
        ("y ~ poisson(x)", np.random.default_rng(0).poisson(MEAN), [], stats.poisson.logpmf),
    ],
)
def test_each_noise_has_its_maximum_likelihood(fit, line, y, more, density):
    best, height = most_likely(
        lambda p: density(y, logistic(T, *p[:3]), *p[3:]), [0.8, 200, 5, *more]
    )
    result = fit(GROWTH + line, {"t": T, "y": y})
    assert list(values(result).values()) == pytest.approx(best, rel=3e-4, abs=1e-3)
    assert result["log_likelihood"] == pytest.approx(height, abs=1e-5)
    assert result["agreeing_starts"] > 1
    assert result["verdict"] == "independent"


def test_each_column_has_its_own_level_and_each_series_its_own_start(fit):
    t = np.tile(np.arange(20) * 0.2, 2)

    def curves(k, a, b):
        return np.repeat([a, b], 20) * np.exp(-k * t)

    y, z = curves(0.7, 3, 1) + noise(40, 0.01), curves(0.7, 3, 1) ** 2 + noise(40, 0.5, 1)
    best, _ = most_likely(
        lambda p: -20 * np.log(np.square([y - curves(*p), z - curves(*p) ** 2]).mean(axis=1)),
        [0.7, 3, 1],
    )
    table = {"series": np.repeat([1, 2], 20), "t": t, "y": y, "z": z}
    result = fit("param k = 1\ny' = -k*y\nz = y^2\nlife = log(2)/k", table)
    assert values(result) == pytest.approx({"k": best[0], "life": np.log(2) / best[0]}, rel=1e-5)


def test_a_value_may_end_on_its_bound(fit):
    t = np.arange(30) * 0.1
    y = 2 * np.exp(-t) - 0.05 + noise(30, 0.01)

    def curve(p):
        return p[1] / p[0] + (2 - p[1] / p[0]) * np.exp(-p[0] * t) - y

    best = least_squares(curve, [1, 0.1], bounds=([0, 0], np.inf), xtol=1e-14, ftol=1e-14).x
    result = fit("param k = 5 > 0, c = 1 > 0\ny' = c - k*y\ny(0) = 2", {"t": t, "y": y})
    assert values(result) == {"k": pytest.approx(best[0], rel=1e-6), "c": 0}
    again = fit(result["equations"], {"t": t, "y": y})
    assert values(again) == pytest.approx(values(result), rel=1e-6)


def test_doses_come_after_the_measurement_in_their_row(fit, odelock):
    t = np.array([0, 1, 2, 3, 5, 8.0])
    amounts = np.array([10, np.nan, 4, np.nan, np.nan, np.nan])
    level = sum(a * np.exp(-0.3 * (t - s)) * (t > s) for s, a in ((0, 10), (2, 4)))
    tables = [
        pd.DataFrame(
            {"id": w, "t": t, "amt": amounts * scale, "wt": w, "c": scale * level / (2 * w)}
        )
        for w, scale in ((1, 1), (3, 2))
    ]
    table = pd.concat([*tables, pd.DataFrame({"id": 4, "t": t, "wt": 2, "c": 0})])
    text = (
        "param k = 1 > 0, V = 1 > 0\na' = -k*a; a(start) = 0\ndose amt -> a\nc ~ normal(a/(V*wt))"
    )
    result = fit(text, table, "--series id --report r.html")
    assert values(result) == pytest.approx({"k": 0.3, "V": 2}, rel=1e-6)
    assert "sum of the doses so far" in Path("r.html").read_text()
    table.assign(c=np.nan).to_csv("blind.csv", index=False)
    assert odelock.column("predict m.st blind.csv", "c") == pytest.approx(list(table.c), abs=1e-6)
    assert odelock("predict m.st blind.csv").stderr == ""
    once = odelock.column("predict m.st --from wt=1,amt=10 --times 0,1", "c")
    assert once == pytest.approx([0, level[1] / 2], abs=1e-6)


def test_a_start_may_be_before_the_first_row_and_read_another(fit, odelock):
    t = np.arange(5, 15) * 0.5
    text = "param k = 1\nb' = k*a; a' = -k*a\nb(0) = 3 - a; a(0) = 2"
    assert values(fit(text, {"t": t, "b": 3 - 2 * np.exp(-0.4 * t)}))["k"] == pytest.approx(0.4)
    assert odelock.column("predict m.st --times 1,2", "b") == pytest.approx(
        3 - 2 * np.exp([-0.4, -0.8])
    )
    assert odelock.json("score m.st d.csv")["cells"]["b"] == len(t)
    Path("early.csv").write_text("t,b\n-1,\n2,\n")
    assert "before the equations' start at 0" in odelock.refusal("predict m.st early.csv", 1)


def test_no_step_passes_over_a_pulse(fit):
    t = np.arange(0, 101, 2.0)
    y = 15 * (1 - np.exp(-0.1)) * np.exp(-0.2 * (t - 50.5)) * (t > 50)
    text = "param k = 1 > 0, A = 1\ny' = A*(t > 50)*(t < 50.5) - k*y; y(0) = 0"
    assert values(fit(text, {"t": t, "y": y})) == pytest.approx({"k": 0.2, "A": 3}, rel=1e-5)


def test_equations_without_a_parameter_just_run(fit, odelock):
    t = np.arange(5.0)
    result = fit("y' = -y; y(0) = 2", {"t": t, "y": 2 * np.exp(-t) + 0.01})
    assert (result["starts"], result["estimates"]) == (1, {})
    assert odelock.column("predict m.st d.csv", "y") == pytest.approx(2 * np.exp(-t), rel=1e-6)


def test_a_network_learns_the_missing_term(fit, odelock):
    t = np.linspace(0, 12, 80)

    def swing(a):
        return simulate(lambda t, z: [z[1], -4 * np.sin(z[0]) - 0.3 * z[1]], [a, 0], t)[0]

    runs = [pd.DataFrame({"series": a, "t": t, "x": swing(a) + noise(80, 0.01)}) for a in (1, 2.8)]
    text = "param c = 0.1 > 0  # <b>\nx' = v\nv' = net(x) - c*v\nv(start) = 0"
    result = fit(text, pd.concat(runs), "--report r.html")
    assert values(result)["c"] == pytest.approx(0.3, rel=0.02)
    pd.DataFrame({"t": t, "x": swing(2)}).to_csv("new.csv", index=False)
    assert odelock.json("score m.st new.csv")["rmse"]["x"] < 0.02
    page = Path("r.html").read_text()
    assert "net(x), in line 3" in page
    assert "# &lt;b&gt;" in page
    continued = odelock.json("fit d.csv --init m.st -o c.st")
    assert continued["error"] == pytest.approx(result["error"], rel=0.02)


@pytest.mark.parametrize("offset", [0, 1])
def test_a_network_drives_a_hidden_state_wherever_the_data_begin(fit, offset):
    """The first reading, here nearly 0, says nothing of how large the speed becomes."""
    t = np.linspace(0, 25, 200)
    x = simulate(lambda t, z: [z[1], -np.sin(z[0]) - 0.2 * z[1]], [0, 1.5], t)[0]
    text = "param c = 0.5; x' = v; v' = net(x) - c*v"
    result = fit(text, {"t": t, "x": offset + x + noise(200, 0.01)})
    assert values(result)["c"] == pytest.approx(0.2, rel=0.02)


@pytest.mark.parametrize(
    "pulse",
    [
        "(t*60 > 3000)*(t - 50 < 0.5)",
        "(abs(t - 50.25) < 0.25)",
        "(1 - (abs(100.5 - 2*t) >= 0.5))",
        "(-t/10 < -5)*(0 > -(50.5 + t*-1))",
    ],
)
def test_a_pulse_may_be_written_in_other_ways(fit, pulse):
    t = np.arange(0, 101, 2.0)
    y = 15 * (1 - np.exp(-0.1)) * np.exp(-0.2 * (t - 50.5)) * (t > 50)
    text = f"param k = 1 > 0, A = 1\ny' = A*{pulse} - k*y; y(0) = 0"
    assert values(fit(text, {"t": t, "y": y})) == pytest.approx({"k": 0.2, "A": 3}, rel=1e-5)


@pytest.mark.parametrize(
    ("slope", "truth"),
    [
        ("-k*sqrt(h)", {"k": 0.2}),
        ("-k*(2*8*h)^0.5", {"k": 0.05}),
        ("-k*h^n; param n = 1 > 0", {"k": 0.2, "n": 0.5}),
    ],
)
def test_a_tank_may_run_empty(fit, slope, truth):
    t = np.linspace(0, 30, 60)
    h = np.maximum(2 - 0.1 * t, 0) ** 2 + noise(60, 0.005)
    result = fit(f"param k = 1 > 0; h' = {slope}", {"t": t, "h": h})
    assert values(result) == pytest.approx(truth, rel=0.02)


def test_a_plainly_negative_state_has_no_root(odelock):
    Path("m.ode").write_text("h' = -1 - sqrt(h); h(0) = 1")
    Path("d.csv").write_text("t,h\n0,1\n1,0\n2,-1\n3,-2\n")
    assert "cannot be solved" in odelock.refusal("fit d.csv --equations m.ode -o m.st", 1)


def test_a_fitted_parameter_that_is_also_compared_is_pointed_out(fit):
    t = np.arange(11) * 0.5
    text = "param lag = 1\ny' = exp(lag - t)*(t > lag) - y; y(0) = 0"
    result = fit(text, {"t": t, "y": np.maximum(t - 1.2, 0) * np.exp(1.2 - t)})
    assert result["warning"] is None
    assert values(result)["lag"] == pytest.approx(1.2, rel=1e-5)
    result = fit("param top = 1\ny' = top*(u > top); y(0) = 0", {"t": t, "u": 9 + t, "y": 2 * t})
    assert "how top moves a comparison" in result["warning"]


@pytest.mark.parametrize("t", [np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12]), np.arange(400) / 30])
def test_the_time_of_a_switch_is_fitted(fit, t):
    def absorbed(p):
        since = np.maximum(t - p[0], 0)
        return 10 * p[1] / (p[1] - p[2]) * (np.exp(-p[2] * since) - np.exp(-p[1] * since))

    y = absorbed([0.7, 1.5, 0.2]) + noise(len(t), 0.1)
    best = least_squares(lambda p: absorbed(p) - y, [0.7, 1.5, 0.2], xtol=1e-12).x
    text = "param lag = 3 > 0, ka = 1 > 0, ke = 0.1 > 0\nflow = ka*gut*(t > lag)\n"
    result = fit(text + "gut' = -flow; y' = flow - ke*y\ngut(0) = 10; y(0) = 0", {"t": t, "y": y})
    assert list(values(result).values()) == pytest.approx(best, rel=1e-3)


def test_a_model_that_starts_itself_spends_no_measurement_on_its_start(odelock):
    """The run is 1 throughout, and the first measurement is the only one that differs."""
    Path("m.ode").write_text("x' = 0; x(0) = 1")
    Path("d.csv").write_text("t,x\n0,\n1,3\n2,1\n3,1\n4,1\n")
    odelock("fit d.csv --equations m.ode -o m")
    assert odelock.json("score m d.csv")["rmse"]["x"] == pytest.approx(1)
