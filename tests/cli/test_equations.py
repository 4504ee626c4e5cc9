"""Fits of equations, against closed forms and SciPy's optimisers."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.optimize import least_squares, minimize
from scipy.signal import lfilter

DECAY = "param k = 2\ny' = -k*y\ny(0) = 1\n"


@pytest.fixture
def fit(odelock):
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


def most_likely(log_likelihood, start):
    options = {"xatol": 1e-9, "fatol": 1e-12, "maxiter": 9000, "maxfev": 9000}
    found = minimize(
        lambda p: -log_likelihood(p).sum(), start, method="Nelder-Mead", options=options
    )
    return found.x, -found.fun


def logistic(t, r, top, first):
    return top / (1 + (top / first - 1) * np.exp(-r * t))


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


def test_no_step_passes_over_a_pulse(fit):
    t = np.arange(0, 101, 2.0)
    y = 15 * (1 - np.exp(-0.1)) * np.exp(-0.2 * (t - 50.5)) * (t > 50)
    text = "param k = 1 > 0, A = 1\ny' = A*(t > 50)*(t < 50.5) - k*y; y(0) = 0"
    assert values(fit(text, {"t": t, "y": y})) == pytest.approx({"k": 0.2, "A": 3}, rel=1e-5)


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


def test_the_audit_and_the_repair_correct_the_parameters(fit, odelock):
    t = np.arange(11) * 0.5
    y = np.exp(-t) + noise(11, 0.01)
    best = least_squares(lambda k: np.exp(-k * t) - y, [1], xtol=1e-14)
    error = np.sqrt(np.mean(best.fun**2) / np.sum(best.jac**2))
    under_euler = values(fit(DECAY, {"t": t, "y": y}, "--method euler"))["k"]
    assert under_euler == pytest.approx(2 * (1 - np.exp(-best.x[0] / 2)), rel=1e-5)
    expected = {
        "value": under_euler,
        "converged": best.x[0],
        "shift": (best.x[0] - under_euler) / error,
    }
    assert odelock.json("audit m.st d.csv", 3)["estimates"]["k"] == pytest.approx(
        expected, rel=1e-4
    )
    odelock("predict m.st d.csv --method rk4", 3)

    pd.DataFrame({"t": t, "y": np.nan}).to_csv("times.csv", index=False)
    repaired = odelock.json("repair m.st times.csv -o r.st")
    assert values(repaired)["k"] == pytest.approx(best.x[0], rel=1e-5)
    assert odelock.json("audit r.st d.csv")["verdict"] == "independent"


def test_a_study_fits_the_equations(fit, odelock):
    t = np.arange(11) * 0.5
    fit(DECAY, {"t": t, "y": np.exp(-t)})
    odelock("study d.csv --equations m.ode --methods euler,dopri5 --seeds 1 -o s")
    found = sorted(values(odelock.json(f"info {m}"))["k"] for m in Path("s").rglob("*.safetensors"))
    assert found == pytest.approx([0.7869387, 1], rel=1e-5)


def test_info_prints_what_fit_reads(fit, odelock):
    t = np.arange(11) * 0.5
    result = fit(
        "# rate\nparam\tk = 2 > 0\ny' = -k*y; y(0) = 1", {"t": t, "y": np.exp(-t) + noise(11, 0.01)}
    )
    printed = odelock("info m.st --equations").stdout
    assert printed == f"# rate\nparam k = {values(result)['k']!r} > 0\ny' = -k*y; y(0) = 1\n"
    assert odelock("info m.st").stdout.endswith(printed)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("# at 20 °C\n" + text).replace("\n", "\r").encode("cp1252"),
        lambda text: text.replace("param", "Param").replace(" ", "\t").replace("y", "Y").encode(),
    ],
)
def test_a_file_may_be_saved_in_any_usual_way(fit, odelock, save):
    t = np.arange(11) * 0.5
    clean = fit(DECAY, {"t": t, "y": np.exp(-t)})
    Path("m.ode").write_bytes(save(DECAY))
    assert values(odelock.json("fit d.csv --equations m.ode -o m.st")) == values(clean)


def test_what_is_unused_is_pointed_out(fit):
    t = np.arange(11) * 0.5
    table = {"t": t, "y": np.exp(-t), "u": 1.0, "other": 2.0}
    result = fit(DECAY + "param spare = 3", table, "--inputs u")
    assert re.search("parameter spare is not used.*input u is not used", result["warning"])
    assert values(result)["spare"] == 3
    assert [column["name"] for column in result["unused"]] == ["other"]


@pytest.mark.parametrize(
    ("text", "options", "status", "words"),
    [
        ("param gain = 1\n\ny' = gian*u - y", "", 1, "m.ode, line 3, column 6: gian is not.*gain"),
        ("y' = heatr - y", "", 1, "did you mean heater"),
        ("y' = T - y", "", 1, "T is not declared"),
        ("x' = -x", "", 1, "nothing is measured"),
        ("x' = -x; yy ~ normal(x)", "", 1, "no column yy to measure; did you mean y"),
        ("x' = y - x; y ~ normal(x)", "", 1, "measured or dosed already"),
        ("x' = -x; y ~ lognormal(x)", "", 1, "the value 0, which lognormal noise cannot give"),
        ("y' = -y; y(1) = 1", "", 1, "before the equations' start at 1"),
        ("y' = log(-1 - y^2); y(0) = 0", "", 1, "cannot be solved from their guesses"),
        ("y' = -y", "--loss mae", 2, "do not go with --loss"),
        ("y' = -y", "--report m.ode", 1, "over m.ode"),
    ],
)
def test_a_mistake_is_named(odelock, text, options, status, words):
    Path("m.ode").write_text(text)
    Path("d.csv").write_text("t,y,u,heater\n0,0,1,1\n1,1,1,1\n2,3,1,0\n")
    message = odelock.refusal(f"fit d.csv --equations m.ode -o m.st {options}", status)
    assert re.search(words, message)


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


def test_a_capacity_is_found_however_large_the_data(fit):
    t = np.arange(0, 120, 2.0)
    table = {"t": t, "P": logistic(t, 0.03, 1e10, 1.7e9) + noise(60, 3e7)}
    result = fit("param r = 0.1, K = 1e3\nP' = r*P*(1 - P/K)", table)
    assert values(result) == pytest.approx({"r": 0.03, "K": 1e10}, rel=0.02)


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
