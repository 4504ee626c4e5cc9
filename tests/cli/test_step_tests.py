"""Default fits of tests of a few steps. Each is judged under random steps that it never saw."""

import numpy as np
import pytest
from plants_support import NOISE, lag, noisy, save

RANDOM_STEPS = np.repeat(np.random.default_rng(0).uniform(-1, 1, 16), 35)


def late(u, rows):
    return np.r_[np.full(rows, u[0]), u[: len(u) - rows]]


def from_rest(u, time_constant):
    return u[0] + lag(u - u[0], time_constant)


def fit(odelock, plant, *runs, noise=1, transient=0):
    """The summary, and the error in spreads."""
    y = np.concatenate([plant(u) for u in runs]) + transient
    numbers = np.repeat(np.arange(len(runs)), [len(u) for u in runs])
    save("train.csv", run=numbers, u=np.concatenate(runs), y=y + noise * (noisy(y) - y))
    save("test.csv", run=np.zeros(len(RANDOM_STEPS)), u=RANDOM_STEPS, y=plant(RANDOM_STEPS))
    summary = odelock.json("fit train.csv --dt 1 --series run --inputs u -o model")
    return summary, odelock.json("score model test.csv --warmup 30")["rmse"]["y"] / y.std()


@pytest.mark.parametrize(("hold", "delay"), [(42, 5), (35, 0), (30, 12)])
def test_even_steps_do_not_lengthen_the_delay(odelock, hold, delay):
    stairs = np.repeat(np.linspace(-1, 1, 8), hold)
    summary, error = fit(odelock, lambda u: from_rest(late(u, delay), 5), stairs)
    assert summary["delays"]["u"] == delay
    assert error < NOISE
    assert "few steps" in summary["assessment"]


def test_a_delay_may_outlast_the_steps_of_a_staircase(odelock):
    up = np.linspace(-1, 1, 8)
    stairs = np.repeat(np.r_[up, up[-2::-1], -1, -1], 20)
    summary, _ = fit(odelock, lambda u: from_rest(late(u, 25), 5), stairs)
    assert summary["delays"]["u"] == 25


def test_many_steps_are_no_step_test(odelock):
    u = np.repeat(np.random.default_rng(1).uniform(-1, 1, 60), 10)
    summary, _ = fit(odelock, lambda u: from_rest(late(u, 24), 5), u)
    assert summary["delays"]["u"] == 24
    assert "few steps" not in summary["assessment"]


# A line through the steady states of either plant misses by about 0.2.
@pytest.mark.parametrize("hold", [45, 60])
def test_a_staircase_shows_a_bend_and_no_clock(odelock, hold):
    summary, error = fit(
        odelock,
        lambda u: from_rest(from_rest(u + 0.4 * u**2, 5), 4),
        np.repeat(np.linspace(-1, 1, 8), hold),
        noise=0.3,
    )
    assert summary["order"] <= 3
    assert error < 0.1


@pytest.mark.parametrize(("sensor", "most"), [(lambda x: x, NOISE), (np.tanh, 0.3)])
def test_one_step_gives_a_linear_model_that_is_unchecked(odelock, sensor, most):
    step = np.repeat([-1.0, 1.0], [30, 200])
    summary, error = fit(odelock, lambda u: sensor(from_rest(from_rest(u, 8), 3)), step)
    assert (summary["grade"], summary["layers"], summary["degree"]) == ("unchecked", [], 0)
    assert "One step" in summary["assessment"]
    assert error < most * np.ptp(step)


@pytest.mark.parametrize(("rest", "delay"), [(7, 12), (8, 4), (36, 12), (150, 0)])
def test_one_step_from_rest_gives_the_whole_response(odelock, rest, delay):
    def plant(u):
        return from_rest(from_rest(from_rest(late(u, delay), 9), 6), 4)

    _, error = fit(odelock, plant, np.repeat([-1.0, 1.0], [rest, 180]), noise=3)
    assert error < 0.1


def test_a_plant_that_is_still_settling_is_not_held_to_rest(odelock):
    u = np.repeat([0, 1, -1, 0.3], [5, 90, 90, 90])
    transient = 0.5 * np.exp(-np.arange(len(u)) / 40)
    summary, error = fit(odelock, lambda u: from_rest(u, 40), u, noise=5, transient=transient)
    assert (summary["order"], summary["layers"]) == (1, [])
    assert error < 2 * NOISE


def test_a_warm_up_over_the_step_hides_no_bend(odelock):
    runs = [np.repeat([0, size], [8, 90]) for size in np.linspace(-1, 1, 6)]
    _, error = fit(odelock, lambda u: from_rest(from_rest(np.exp(u), 2), 6), *runs)
    assert error < 0.1
