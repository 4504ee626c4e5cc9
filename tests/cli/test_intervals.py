"""The errors and intervals of estimates, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from scipy.integrate import solve_ivp
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from uncertainty_support import LINE, fit, noise, table


def test_a_straight_line_has_the_errors_and_the_band_of_a_regression(odelock):
    t = np.arange(12.0)
    y = 20 + 3 * t + noise(3, 12, 0.5)
    got = fit(odelock, LINE, t=t, y=y)
    design = np.c_[np.ones(12), t]
    best, squares = np.linalg.lstsq(design, y)[:2]
    covariance = squares[0] / 10 * np.linalg.inv(design.T @ design)
    for name, row in {"a": [1, 0], "b": [0, 1], "at_five": [1, 5]}.items():
        se = np.sqrt(row @ covariance @ row)
        interval = stats.t.interval(0.95, 10, row @ best, se)
        assert [got[name][k] for k in ("se", "low", "high")] == pytest.approx([se, *interval], 1e-4)
        assert got[name]["status"] == "ok"
    assert odelock.json("info model")["estimates"] == got

    band, later = table(odelock, "--times 0,4,30 --band 0.8"), np.c_[np.ones(3), [0, 4, 30]]
    sd = np.sqrt(np.diag(later @ covariance @ later.T))
    low, high = stats.t.interval(0.8, 10, later @ best, np.sqrt(sd**2 + squares[0] / 10))
    assert np.r_[band["y_sd"], band["y_low"], band["y_high"]] == pytest.approx(
        np.r_[sd, low, high], 1e-4
    )


def test_starts_that_are_not_given_cost_their_degrees_of_freedom(odelock):
    t, run = np.tile(np.arange(5.0), 3), np.repeat([0, 1, 2], 5)
    y = 7 * run + 2 * t + noise(1, 15, 0.1)
    got = fit(odelock, "param b = 1\ny' = b", "--series run", run=run, t=t, y=y)
    design = np.c_[t, np.eye(3)[run]]
    variance = np.linalg.lstsq(design, y)[1][0] / 11 * np.linalg.inv(design.T @ design)[0, 0]
    assert got["b"]["se"] == pytest.approx(np.sqrt(variance), 1e-4)


def test_known_noise_is_not_estimated(odelock):
    t = np.arange(1.0, 21)
    counts = np.random.default_rng(0).poisson(4 * t)
    got = fit(odelock, "param b = 1 > 0\nx' = b\nx(0) = 0\ny ~ poisson(x)", t=t, y=counts)["b"]
    assert got["se"] == pytest.approx(np.sqrt(counts.sum()) / t.sum(), 1e-4)
    assert got["high"] - got["value"] == pytest.approx(1.959964 * got["se"], 1e-5)
    got = fit(odelock, "param b = 1\nx' = b\nx(0) = 0\ny ~ normal(x, 7)", t=t, y=counts)["b"]
    assert got["se"] == pytest.approx(7 / np.linalg.norm(t), 1e-4)


def test_a_deviation_has_the_interval_of_a_chi_square(odelock):
    t = np.arange(30.0)
    equations = "param a = 1, b = 1, s = 1 > 0\nx' = b\nx(0) = a\ny ~ normal(x, s)"
    got = fit(odelock, equations, t=t, y=20 + 3 * t + noise(3, 30))["s"]
    ends = got["value"] * np.sqrt(30 / stats.chi2.ppf([0.975, 0.025], 28))
    assert [got["low"], got["high"]] == pytest.approx(ends, 2e-3)


def test_correlated_residuals_widen_the_errors(odelock):
    t = np.arange(2000) / 200
    solver = np.linalg.pinv(np.c_[np.ones(2000), t])
    exact = np.sqrt(np.diag(solver @ toeplitz(0.8 ** np.arange(2000)) @ solver.T))
    errors = [
        [e["se"] for e in fit(odelock, LINE, t=t, y=20 + 3 * t + slow).values()][:2]
        for slow in lfilter([0.6], [1, -0.8], noise(0, (9, 2000)))
    ]
    assert np.median(errors, axis=0) == pytest.approx(exact, 0.1)  # white ones are a third


def test_a_bent_likelihood_gets_the_interval_of_its_profile(odelock):
    t = np.array([1.0, 2, 3, 5, 7, 10, 14])
    y = 200 * (1 - np.exp(-0.4 * t)) + noise(4, 7, 20)
    got = fit(
        odelock, "param top = 1, k = 1\nhalf = log(2)/k\ny' = k*(top - y)\ny(0) = 0", t=t, y=y
    )

    def squares(k):
        return np.linalg.lstsq((1 - np.exp(-k * t))[:, None], y)[1][0]

    k = got["k"]
    limit = squares(k["value"]) * (1 + stats.f.ppf(0.95, 1, 5) / 5)
    ends = [optimize.brentq(lambda k: squares(k) - limit, k["value"], far) for far in (0.01, 9)]
    assert ends[1] - k["value"] > 1.4 * (k["value"] - ends[0])
    assert [k["low"], k["high"]] == pytest.approx(ends, 0.01)
    assert [got["half"]["high"], got["half"]["low"]] == pytest.approx(
        np.log(2) / np.array(ends), 0.01
    )


@pytest.mark.parametrize("excess", [1, 2, 4, 10])
def test_a_bound_that_holds_hard_leaves_a_short_interval(odelock, excess):
    t = np.arange(12.0)
    y = 20 + 3 * t + noise(3, 12, 0.5)
    se = 0.5 / np.linalg.norm(t - t.mean())
    bound = np.polyfit(t, y, 1)[0] - excess * se
    equations = f"param a = 1, b = 1 < {bound}; x' = b; x(0) = a; y ~ normal(x, 0.5)"
    got = fit(odelock, equations, t=t, y=y)["b"]
    assert (got["status"], got["high"]) == ("at bound", bound)
    assert bound - got["low"] == pytest.approx(se * (np.hypot(excess, 1.96) - excess), 0.02)


@pytest.mark.parametrize("sd", [0, 0.5])
def test_what_the_data_leave_free_is_named(odelock, sd):
    t = np.arange(1.0, 21)
    equations = (
        "param a = 2, b = 0.1, top = 50, idle = 1\nrate = a*b\nratio = a/b\n"
        "y' = a*b*(top - y)\ny(0) = 0"
    )
    got = fit(odelock, equations, t=t, y=60 * (1 - np.exp(-0.3 * t)) + noise(0, 20, sd))
    assert {name for name, e in got.items() if e["status"] == "ok"} == {"top", "rate"}
    assert got["a"] | {"value": 0} == {
        **dict.fromkeys(("se", "low", "high")),
        "value": 0,
        "status": "not identified",
        "combination": "a +1%, b -1%",
    }
    assert "not identified: a +1%, b -1% fit as well" in odelock("info model").stdout


@pytest.mark.parametrize("guess", [1, 1e-6])
def test_the_parts_of_a_sum_are_free_however_small_a_guess_is(odelock, guess):
    t = np.linspace(0, 5, 30)
    equations = f"param a = {guess}, b = 1; rate = a + b; y' = -rate*y; y(0) = 1"
    got = fit(odelock, equations, t=t, y=np.exp(-0.7 * t) + noise(1, 30, 0.01))
    assert [got[name]["status"] for name in ("a", "b", "rate")] == [*2 * ["not identified"], "ok"]
    assert got["rate"]["low"] < 0.7 < got["rate"]["high"] < 0.73


def test_a_level_that_the_data_never_approach_has_an_open_interval(odelock):
    t = np.arange(1.0, 13)
    equations = "param r = 0.3 > 0, top = 100 > 0\ny' = r*y*(1 - y/top)\ny(0) = 1"
    got = fit(odelock, equations, t=t, y=1 / (1 / 400 + np.exp(-0.2 * t)) + noise(2, 12, 0.2))
    assert (got["top"]["status"], got["top"]["high"]) == ("not identified", None)
    assert 11 < got["top"]["low"] < got["top"]["value"]
    assert "left_range" not in odelock.json("predict model --times 0:12:1")
    assert odelock.json("predict model --times 0:60:1")["left_range"]["time"] > 12


@pytest.mark.parametrize("seed", [2, 3, 8])
@pytest.mark.parametrize(
    ("equations", "curve"),
    [
        (
            "param k = 1 > 0, v = 1 > 0; y' = -v*y/(k + y); y(0) = 10",
            lambda t, k, rate: k * special.wrightomega(np.log(10 / k) + 10 / k - rate * t),
        ),
        (
            "param k = 2 > 0, r = 0.1 > 0; a' = -k*a; y' = k*a - r*y; a(0) = 10; y(0) = 0",
            lambda t, k, rate: 10 * k / (k - rate) * (np.exp(-rate * t) - np.exp(-k * t)),
        ),
    ],
    ids=["saturation", "absorption"],
)
def test_a_parameter_far_out_on_a_plateau_is_bounded_at_its_edge(odelock, equations, curve, seed):
    t = np.linspace(0, 10, 25)[1:]
    y = 10 * np.exp(-0.3 * t) + noise(seed, 24, 0.1)
    got = fit(odelock, equations, t=t, y=y)["k"]

    def squares(k):
        return 2 * optimize.least_squares(lambda rate: curve(t, k, rate) - y, 0.3).cost

    limit = squares(got["value"]) * (1 + stats.f.ppf(0.95, 1, 23) / 23)
    edge = optimize.brentq(lambda k: squares(k) - limit, 1, 1e4)
    assert got["value"] > 1e4 * edge
    assert (got["status"], got["high"]) == ("not identified", None)
    assert got["low"] == pytest.approx(edge, 0.03)


@pytest.mark.parametrize("rate", [40, 50, 70])
def test_a_fast_sensor_leaves_the_errors_those_of_the_closed_form(odelock, rate):
    """The state would allow one explicit step for each row, which its derivatives do not."""
    t = np.linspace(0.2, 10, 100)

    def curve(t, k, top):
        return top * rate / (rate - k) * (np.exp(-k * t) - np.exp(-rate * t))

    y = curve(t, 0.3, 10) + noise(4, 100, 0.2)
    equations = f"param k = 1 > 0, top = 5; x' = -k*x; y' = {rate}*(x - y); x(0) = top; y(0) = 0"
    got = fit(odelock, equations, t=t, y=y)
    errors = np.sqrt(np.diag(optimize.curve_fit(curve, t, y, [0.3, 10])[1]))
    assert [got["k"]["se"], got["top"]["se"]] == pytest.approx(errors, rel=0.01)


ORAL_DOSE = (
    "param k = 2 > 0, r = 0.1 > 0, dose = 8 > 0; a' = -k*a; y' = k*a - r*y; a(0) = dose; y(0) = 0\n"
    "half = log(2)/k"
)
SPARSE_TIMES = np.array([0.5, 1, 2, 3, 4, 6, 8, 12, 16, 24])


def fit_oral_dose(odelock, seed):
    y = 10 * np.exp(-0.2 * SPARSE_TIMES) + noise(seed, 10, 0.2)
    return y, fit(odelock, ORAL_DOSE, t=SPARSE_TIMES, y=y)


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_a_plateau_does_not_take_the_interval_of_a_parameter_tied_to_it(odelock, seed):
    """In y, the dose has the factor k/(k - r), which is nearly 1 all over the plateau."""
    t = SPARSE_TIMES
    y, got = fit_oral_dose(odelock, seed)

    def squares(dose):
        def misses(x):
            lag, r = x
            return dose / (1 - r * lag) * (np.exp(-r * t) - np.exp(-t / lag)) - y

        return 2 * optimize.least_squares(misses, [0.1, 0.2], bounds=([1e-9, 0], [1, 0.5])).cost

    best = got["dose"]["value"]
    limit = squares(best) * (1 + stats.f.ppf(0.95, 1, 7) / 7)
    ends = [optimize.brentq(lambda x: squares(x) - limit, best, far) for far in (5, 15)]
    assert (got["k"]["status"], got["dose"]["status"]) == ("not identified", "ok")
    reached = np.array([got["dose"]["low"], got["dose"]["high"]])
    np.testing.assert_allclose(reached - best, np.array(ends) - best, rtol=0.15)


@pytest.mark.parametrize("bound", ["", "> 0"])
def test_a_term_of_a_sum_is_not_identified_though_the_other_is_small(odelock, bound):
    t = np.linspace(0, 10, 25)
    equations = f"param a = 0.001 {bound}, b = 0.3 {bound}; y' = -(a + b)*y; y(0) = 10"
    got = fit(odelock, equations, t=t, y=10 * np.exp(-0.3 * t) + noise(1, 25, 0.3))
    assert (got["a"]["status"], got["b"]["status"]) == ("not identified", "not identified")


def test_a_long_bent_valley_ends_where_its_profile_does(odelock):
    """A heater warms a block. The search along the valley runs out of solves near its end."""
    t, random = np.arange(400) * 5.0, np.random.default_rng(1)
    power = np.repeat(random.uniform(20, 80, 20), 20)

    def block(g, lag, c, q, h, flow, y):
        def slope(flow, y, u):
            warming = (flow - q * (y - 20) ** 2 - h * (y - 20)) / c
            return np.array([(0.9 * u - flow) / lag - g * warming, warming])

        states = [np.array([flow, y])]
        for u in power[:-1]:
            x = states[-1]
            states.append(x + 5 * slope(*x + 2.5 * slope(*x + 5 / 3 * slope(*x, u), u), u))
        return np.array(states)[:, 1]

    y = block(1.5, 40 / 1.5, 150, 0.02, 0.5, 37.5, 45) + random.normal(0, 0.15, 400)
    got = fit(
        odelock,
        "param g = 1 > 0, c1 = 30 > 0, c = 100 > 0, q = 0.01 > 0, h = 1 > 0\n"
        "x' = (0.9*u - (x - y)*g)/c1; y' = ((x - y)*g - q*(y - 20)^2 - h*(y - 20))/c",
        t=t,
        u=power,
        y=y,
    )
    # The most that the block's capacity can be is where the heater has none.
    rest = optimize.least_squares(
        lambda x: block(0, *x) - y, [20, 200, 0.02, 0.5, 40, 45], x_scale="jac"
    )
    se = np.sqrt(np.linalg.inv(rest.jac.T @ rest.jac)[1, 1] * 2 * rest.cost / 393)
    assert got["c"]["high"] == pytest.approx(rest.x[1] + 1.96 * se, 0.03)
    assert got["g"]["low"] == 0


def test_a_bent_valley_without_an_end_gives_an_open_interval(odelock):
    """Where only a share of the ill are counted, a far faster epidemic can look the same."""
    t = np.arange(1.0, 21)

    def counted(k, g, share, first):
        def slope(_, x):
            return -k * x[0] * x[1] / 1000, k * x[0] * x[1] / 1000 - g * x[1]

        return share * solve_ivp(slope, (0, 20), [995, first], t_eval=t, rtol=1e-8, atol=1e-12).y[1]

    def deviances(mean):
        return np.sqrt(2 * special.kl_div(y, mean)) * np.sign(y - mean)

    y = np.random.default_rng(1).poisson(counted(0.6, 0.3, 0.5, 5))
    got = fit(
        odelock,
        "param k = 1 > 0, g = 0.5 > 0, share = 0.6 > 0, first = 3 > 0\n"
        "s' = -k*s*i/1000; i' = k*s*i/1000 - g*i; s(0) = 995; i(0) = first; y ~ poisson(share*i)",
        t=t,
        y=y,
    )
    least = np.sum(deviances(counted(*(e["value"] for e in got.values()))) ** 2)
    fast = optimize.least_squares(
        lambda x: deviances(counted(20, 19.9 - x[0], *np.exp(x[1:]))), [0.25, 6, -5]
    )
    assert 2 * fast.cost < least + stats.chi2.ppf(0.95, 1)
    assert (got["k"]["status"], got["k"]["high"]) == ("not identified", None)


def test_an_estimate_at_its_bound_has_an_interval_from_there(odelock):
    t = np.arange(10.0)
    got = fit(odelock, LINE.replace("b = 1", "b = 1 > 0"), t=t, y=5 - 0.02 * t + noise(0, 10, 0.1))
    assert [got["b"][k] for k in ("value", "low", "status")] == [0, 0, "at bound"]
    assert 0 < got["b"]["high"] < 0.05


def test_a_fit_with_no_cell_to_spare_claims_nothing(odelock):
    assert fit(odelock, LINE, t=[0, 1], y=[1, 3])["b"]["status"] == "unknown"
    assert "does not know its uncertainty" in odelock.refusal("predict model data.csv --band .9", 1)


@pytest.mark.parametrize("rows", [15, 300])
def test_the_time_of_a_switch_has_the_errors_of_its_closed_form(odelock, rows):
    t = np.linspace(0, 12, rows)

    def curve(t, lag, k, top):
        return top * -np.expm1(-k * np.maximum(t - lag, 0))

    y = curve(t, 2.2, 0.5, 10) + noise(3, rows, 0.2)
    equations = "param lag = 1, k = 1, top = 5; y' = (t > lag)*k*(top - y); y(0) = 0"
    got = fit(odelock, equations, t=t, y=y)
    best, covariance = optimize.curve_fit(curve, t, y, [2.2, 0.5, 10])
    assert [e["status"] for e in got.values()] == ["ok"] * 3
    assert [e["se"] for e in got.values()] == pytest.approx(np.sqrt(np.diag(covariance)), 0.03)
    assert got["lag"]["low"] < best[0] - got["lag"]["se"] < best[0] < got["lag"]["high"]
    slopes = (curve(3, *(best + 1e-6 * np.eye(3)).T) - curve(3, *best)) / 1e-6
    band = table(odelock, "--times 0,3 --band 0.95")
    assert band["y_sd"][1] == pytest.approx(np.sqrt(slopes @ covariance @ slopes), 0.03)


def test_the_ends_of_bent_valleys_are_those_of_the_profile(odelock):
    """Of Richards' curve, whose last three parameters nearly stand in for each other."""
    t, truth = np.arange(1.0, 16), np.array([700, 5, 0.75, 1.3])

    def curve(top, late, rate, shape):
        return top / (1 + np.exp(late - rate * t)) ** (1 / shape)

    def squares(y, others, k, value):
        def misses(x):
            return curve(*np.insert(x, k, value)) - y

        return 2 * optimize.least_squares(misses, others, x_scale=others).cost

    rises = []
    for seed in range(6):
        y = curve(*truth) + noise(seed, len(t), 20)
        got = fit(
            odelock,
            "param top = 100 > 0, late = 10, rate = 1 > 0, shape = 1 > 0\n"
            "y' = rate/shape*y*(1 - (y/top)^shape); y(0) = top/(1 + exp(late))^(1/shape)",
            t=t,
            y=y,
        )
        best = np.array([e["value"] for e in got.values()])
        least = np.sum((curve(*best) - y) ** 2)
        for k, estimate in enumerate(got.values()):
            rises.append(squares(y, np.delete(best, k), k, estimate["high"]) / least - 1)
    assert np.sqrt(np.array(rises) * 11 / stats.f.ppf(0.95, 1, 11)) == pytest.approx(1, 0.1)


@pytest.mark.parametrize("rate", [3, 15, 100])
def test_a_long_rest_leaves_the_errors_those_of_the_closed_form(odelock, rate):
    """At rest any step suits the state, even one that is unstable for its derivatives."""
    t = np.r_[np.arange(10) * 0.2 / rate, 2 / rate + np.arange(40) * 0.4]

    def curve(t, k, top):
        return top * -np.expm1(-k * t)

    y = curve(t, rate, 5) + noise(1, 50, 0.05)
    got = fit(odelock, f"param k = {rate} > 0, top = 4; y' = k*(top - y); y(0) = 0", t=t, y=y)
    covariance = optimize.curve_fit(curve, t, y, [rate, 5])[1]
    assert [e["se"] for e in got.values()] == pytest.approx(np.sqrt(np.diag(covariance)), 1e-3)
    sd = table(odelock, "data.csv --band 0.95")["y_sd"]
    assert sd[-1] == pytest.approx(got["top"]["se"], 1e-3)
