"""Default fits of plants whose equations are known, judged on noise-free rows that they never saw.

Each also bounds the search's work, in iterations."""

import re

import numpy as np
import pytest
from plants_support import NOISE, ROWS, WARMUP, lag, noisy, save, steps
from safetensors.numpy import load_file
from scipy.integrate import solve_ivp
from scipy.linalg import expm


def fit_and_test(odelock, u, y, measured=None, **others):
    """The summary, and the error on the second half in spreads."""
    measured = noisy(y) if measured is None else measured
    save("train.csv", u=u[:ROWS], y=measured[:ROWS], **{k: v[:ROWS] for k, v in others.items()})
    save("test.csv", u=u[ROWS:], y=y[ROWS:], **{k: v[ROWS:] for k, v in others.items()})
    summary = odelock.json("fit train.csv --dt 1 --inputs u -o model")
    assert summary["iterations"] < 5000
    return summary, odelock.json(f"score model test.csv --warmup {WARMUP}")["rmse"]["y"] / y.std()


def test_a_dead_time_and_a_direct_path_give_a_linear_model(odelock):
    late = np.roll(steps(0), 9)
    summary, error = fit_and_test(odelock, steps(0), lag(late, 6) + 0.4 * late)
    assert (summary["layers"], summary["order"], summary["feedthrough"]) == ([], 1, True)
    assert summary["delays"]["u"] == pytest.approx(9, abs=0.1)
    assert error < NOISE / 3


@pytest.mark.parametrize(
    "plant",
    [
        lambda u: lag(np.tanh(1.5 * u + 0.3), 5),
        lambda u: np.tanh(2 * lag(u, 5) + 0.3),
        lambda u: lag(u * u, 8),
    ],
    ids=["valve", "saturating sensor", "electric heater"],
)
def test_a_static_nonlinearity_gets_a_network(odelock, plant):
    u = np.clip(steps(1), -2, 2)
    summary, error = fit_and_test(odelock, u, plant(u))
    assert summary["grade"] == "good"
    assert summary["held_out_rmse"]["y"] < summary["quality"]["y"]["linear_rmse"] / 3
    assert error < 2 * NOISE


def swing(restoring, u):
    """The position of a damped mass under a held force, with five rows to the unit of time."""

    def slope(_, x, force):
        return x[1], force - 0.3 * x[1] - restoring(x[0])

    y, state = np.zeros(len(u)), (0, 0)
    for k, force in enumerate(u):
        y[k] = state[0]
        state = solve_ivp(slope, (0, 0.2), state, args=[force], rtol=1e-9, atol=1e-12).y[:, -1]
    return y


def test_a_polynomial_law_is_found_and_carries_to_wider_swings(odelock):
    u = steps(5) * np.repeat([1, 2], ROWS)
    y = swing(lambda x: x + 0.5 * x**3, u)
    summary, error = fit_and_test(odelock, u, y, noisy(y[:ROWS]))
    assert (summary["layers"], summary["degree"], summary["order"]) == ([], 3, 2)
    assert "It is linear" not in summary["assessment"]
    assert error < 3 * NOISE


def test_a_delay_that_stood_for_a_lag_gives_way_to_one(odelock):
    """Eight mixed tanks in a row, whose time constant goes with the flow."""
    u, flow = np.repeat(steps(1), 2)[: 2 * ROWS], 1 + 0.5 * np.tanh(np.repeat(steps(2), 2))
    chain, tanks, y = np.eye(8, k=-1) - np.eye(8), np.zeros(8), np.zeros(len(u))
    for k, feed in enumerate(u):
        y[k], tanks = tanks[-1], feed + expm(flow[k] * chain) @ (tanks - feed)
    save("train.csv", u=u[:ROWS], flow=flow[:ROWS], y=(y + (noisy(y) - y) / 3)[:ROWS])
    save("test.csv", u=u[ROWS:], flow=flow[ROWS : 2 * ROWS], y=y[ROWS:])
    summary = odelock.json("fit train.csv --dt 1 --inputs u,flow -o model")
    assert summary["delays"]["u"] < summary["trace"][0]["longest_delay"]
    assert odelock.json(f"score model test.csv --warmup {WARMUP}")["rmse"]["y"] < NOISE * y.std()


def test_a_direct_term_leaves_the_state_at_its_column(odelock):
    y = swing(lambda x: x + np.tanh(3 * x), steps(5) + 2)
    save("train.csv", u=steps(5)[:ROWS] + 2, y=noisy(y)[:ROWS])
    odelock("fit train.csv --dt 1 --inputs u --layers 8 --feedthrough yes -o model")
    (bias,) = (v for k, v in load_file("model").items() if re.fullmatch(r"output\..*bias", k))
    assert abs(bias) < NOISE


def test_given_hidden_states_are_kept_though_fewer_would_do(odelock):
    u = np.clip(steps(1), -2, 2)
    save("train.csv", u=u[:ROWS], y=noisy(lag(np.tanh(1.5 * u), 5))[:ROWS])
    summary = odelock.json("fit train.csv --dt 1 --inputs u --hidden-states 3 -o model")
    assert summary["order"] == 4


def test_step_responses_from_rest_give_that_of_another_size(odelock):
    def responses(sizes):
        y = [swing(lambda x: x + 0.3 * x * abs(x), np.full(80, size)) for size in sizes]
        runs = np.repeat(np.arange(len(sizes)), 80)
        return {"run": runs, "u": np.repeat(sizes, 80), "y": np.concatenate(y)}

    train = responses([0.4, 0.8, 1.2, 1.6, 2])
    save("train.csv", **train | {"y": noisy(train["y"])})
    save("test.csv", **responses([0.6, 1.4]))
    odelock.json("fit train.csv --dt 1 --series run --inputs u -o model")
    error = odelock.json("score model test.csv --warmup 1")["rmse"]["y"]
    assert error < 2 * NOISE * train["y"].std()


def test_no_polynomial_stands_in_for_another_law(odelock):
    summary, error = fit_and_test(odelock, steps(5), swing(lambda x: x + np.tanh(3 * x), steps(5)))
    assert summary["degree"] == 0
    assert error < 3 * NOISE


def test_a_slow_disturbance_is_not_learnt(odelock):
    y, disturbance = lag(steps(2), 7), lag(np.random.default_rng(3).normal(size=2 * ROWS), 25)
    measured = noisy(y) + 0.1 * y.std() * disturbance / disturbance.std()
    assert fit_and_test(odelock, steps(2), y, measured)[1] < 0.06


def test_outliers_and_useless_columns_are_named_and_do_no_harm(odelock):
    y = lag(steps(4), 5)
    measured = noisy(y)
    measured[[100, 431]] = -127
    hiss = np.random.default_rng(5).normal(size=2 * ROWS)
    summary, error = fit_and_test(odelock, steps(4), y, measured, hiss=hiss, serial=0 * y + 7)
    assert [(o["line"], o["value"]) for o in summary["outliers"]] == [(102, -127), (433, -127)]
    assert set(summary["held"]) == {"hiss", "serial"}
    assert error < NOISE / 3


def test_the_answers_to_short_pulses_are_no_outliers(odelock):
    rng = np.random.default_rng(1)
    u = np.repeat(rng.uniform(-1, 1, 2 * ROWS), rng.integers(1, 20, 2 * ROWS))[: 2 * ROWS]
    summary, error = fit_and_test(odelock, u, u - 0.7 * lag(u, 2))
    assert summary["outlier_count"] == 0
    assert error < NOISE / 3


def test_a_missing_input_makes_the_grade_poor(odelock):
    y = lag(steps(6) + steps(7), 5)
    summary, _ = fit_and_test(odelock, steps(6), y)
    assert summary["grade"] == "poor"
    assert "not among the inputs" in summary["assessment"]


def test_growth_over_decades_is_fitted_by_its_logarithm(odelock):
    t = np.linspace(0, 20, 100)
    cells = 1e6 / (1 + 1e5 * np.exp(-t))
    save("growth.csv", t=t, n=cells * np.exp(0.02 * np.random.default_rng(8).normal(size=100)))
    assert odelock.json("fit growth.csv -o model")["logarithmic"] == ["n"]
    assert odelock.column("predict model growth.csv", "n") == pytest.approx(cells, rel=0.15)


@pytest.mark.parametrize("noise", [0, 0.003])
def test_stiff_kinetics_over_nine_decades_are_followed(odelock, noise):
    def slope(_, y):
        first, second, third = 0.1 * y[0], 5e3 * y[1] * y[2], 1e7 * y[1] ** 2
        return second - first, first - second - third, third

    t = np.r_[0, np.logspace(-5, 4, 69)]
    y = solve_ivp(slope, (0, t[-1]), [1, 0, 0], "Radau", t, rtol=1e-10, atol=1e-14).y
    seen = y + noise * y.std(1, keepdims=True) * np.random.default_rng(0).normal(size=y.shape)
    save("train.csv", t=t, **dict(zip("abc", seen, strict=True)))
    save("test.csv", t=t, **dict(zip("abc", y, strict=True)))
    assert odelock.json("fit train.csv -o model")["iterations"] < 2000
    errors = odelock.json("score model test.csv")["rmse"]
    assert all(errors[name] < (3 * noise + 1e-3) * y[i].std() for i, name in enumerate("abc"))


def test_test_rows_are_scored_and_decide_nothing(odelock):
    y = lag(steps(0), 5)
    save("all.csv", u=steps(0), y=noisy(y))
    fit = "fit all.csv --dt 1 --inputs u"
    tested = odelock.json(f"{fit} --test-rows {ROWS}: -o tested")
    plain = odelock.json(f"{fit} --rows :{ROWS} -o plain")
    assert tested["training_rmse"] == plain["training_rmse"]
    assert tested["test_rmse"] == odelock.json(f"score plain all.csv --rows {ROWS}:")["rmse"]


def test_long_data_are_judged_on_rows_outside_the_sample(odelock):
    """Sharp resonances, which ring for longer than the pieces of a sample."""
    u = np.random.default_rng(4).normal(size=30000)
    ringing = np.arange(3000)
    response = sum(np.exp(-0.004 * ringing) * np.sin(w * ringing) for w in (0.2, 0.33, 0.5))
    y = np.convolve(u, response)[: len(u)]
    save("train.csv", u=u, y=noisy(y))
    summary = odelock.json("fit train.csv --dt 1 --inputs u -o model --layers none")
    assert summary["order"] == 6
    assert summary["held_out_rmse"]["y"] == pytest.approx(NOISE * y.std(), rel=0.3)


def assert_integrator_outlasts_training(odelock):
    odelock("fit test.csv --init model -o more")
    before, after = (
        np.concatenate([*map(np.ravel, load_file(name).values())]) for name in ("model", "more")
    )
    assert 0 < np.sum(before == 0) <= np.sum(after == 0)
    assert not np.array_equal(before, after)


def test_a_store_holds_under_another_mean_flow(odelock):
    """A cell is drained in training, and at half the current in the test."""
    u = steps(6) + np.repeat([1, 0.5], ROWS)
    used = np.cumsum(u.reshape(2, ROWS), axis=1).ravel() / ROWS
    y = 4 - used + 0.1 * np.sin(6 * used) - 0.05 * u - 0.05 * lag(u, 10)
    summary, error = fit_and_test(odelock, u, y)
    assert "store" in [rung["move"] for rung in summary["trace"] if rung["score"]]
    assert "steady" in odelock("linearize model --at u=0,y=3.5").stdout
    assert "no steady state" in odelock("linearize model --at u=1", 1).stderr
    assert error < 5 * NOISE
    assert_integrator_outlasts_training(odelock)


def test_training_on_lets_a_level_leak_where_the_data_do(odelock, linear_model):
    linear_model([[0.0, 1.0]], "--method rk4 --step 1 --states y --inputs u")
    u = steps(12)
    save("train.csv", t=np.arange(len(u)), u=u, y=noisy(lag(u, 5)))
    summary = odelock.json("fit train.csv --init model -o more")
    assert summary["training_rmse"]["y"] < 1.5 * NOISE * lag(u, 5).std()


def test_sticking_is_not_taken_for_a_delay(odelock):
    """A controller leads a mass with dry friction along a path, and another in the test."""
    t = np.arange(2 * ROWS)
    path = 8 * np.sin(t / 25) + 4 * np.sin(t / 12.5 + np.where(t < ROWS, 0, t / 47))
    u, y, speed = np.zeros(len(t)), np.zeros(len(t)), 0
    for k in range(1, len(t)):
        u[k - 1], y[k] = 0.3 * (path[k - 1] - y[k - 1] - speed), y[k - 1]
        for _ in range(20):
            speed += 0.02 * (u[k - 1] - speed - 0.2 * np.tanh(20 * speed))
            y[k] += 0.02 * speed
    summary, error = fit_and_test(odelock, u, y)
    assert summary["trace"][0]["longest_delay"] > 0
    assert summary["delays"]["u"] == 0
    assert error < 10 * NOISE


def test_a_repeated_path_is_named_and_not_learnt_by_heart(odelock):
    """A mass with dry friction goes round four laps. In the test it travels much further."""
    push = steps(7)[:100] + 0.5
    u = np.r_[np.tile(np.r_[push, -push], 4), steps(8)[:ROWS] + 0.5]
    y, speed = np.zeros(len(u)), 0
    for k in range(1, len(u)):
        y[k] = y[k - 1]
        for _ in range(20):
            speed += 0.02 * (u[k - 1] - speed - 0.3 * np.tanh(10 * speed))
            y[k] += 0.02 * speed
    summary, error = fit_and_test(odelock, u, y, noisy(y[:ROWS]))
    assert "repeat earlier ones" in summary["assessment"]
    assert np.ptp(y[ROWS:]) > 3 * np.ptp(y[:ROWS])
    assert "y goes well outside" not in odelock("predict model test.csv").stderr
    assert error < 5 * NOISE
    assert_integrator_outlasts_training(odelock)


def test_a_daily_cycle_gets_no_delay_of_days(odelock):
    """It only seems to act a day and three hours late, since one day is like the next."""
    u = np.sin(2 * np.pi * np.arange(2 * ROWS) / 24) * (1 + 0.5 * lag(steps(2), 50))
    summary, _ = fit_and_test(odelock, u, lag(np.roll(u, 27), 5))
    assert summary["delays"]["u"] < 12


@pytest.mark.parametrize("seed", range(4))
def test_twenty_noisy_rows_get_no_hidden_state_and_lose_no_column(odelock, seed):
    t = np.linspace(0, 14, 20)
    cycle = solve_ivp(
        lambda _, x: (x[0] * (1 - x[1]), x[1] * (x[0] - 1)),
        (0, 14),
        (2.5, 0.5),
        t_eval=t,
        rtol=1e-9,
    ).y
    x, y = cycle * np.exp(0.08 * np.random.default_rng(seed).normal(size=cycle.shape))
    save("data.csv", t=t, x=x, y=y)
    summary = odelock.json("fit data.csv -o model")
    assert summary["order"] == 2
    assert max(summary["training_rmse"].values()) < 0.3 * cycle.std()
