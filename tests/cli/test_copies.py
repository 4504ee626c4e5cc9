"""Default fits of records that repeat themselves, or ring for long, judged under new inputs."""

import numpy as np
import pytest
from plants_support import NOISE, WARMUP, lag, noisy, save, steps
from scipy.signal import butter, lfilter, sosfilt


def yielding(u):
    """A mass on a spring with hysteresis, after Bouc and Wen."""
    y, speed, z = np.zeros(len(u)), 0, 0
    for k in range(1, len(u)):
        y[k] = y[k - 1]
        for _ in range(10):
            speed += 0.03 * (u[k - 1] - 0.5 * y[k] - 0.2 * speed - z)
            z += 0.03 * (speed - abs(speed) * z - 0.3 * speed * abs(z))
            y[k] += 0.03 * speed
    return y


def error_under_new_inputs(odelock, plant=yielding):
    u = np.clip(steps(20), -1.5, 1.5)
    y = plant(u)
    save("test.csv", run=np.zeros(len(u)), u=u, y=y)
    return odelock.json(f"score model test.csv --warmup {WARMUP}")["rmse"]["y"] / y.std()


def test_a_periodic_input_is_not_learnt_by_heart(odelock):
    """A model that has learnt the lap errs by a spread or more. One lap is a short record, though,
    and now and then too short to show the hysteresis."""
    errors = []
    for seed in range(21, 28):
        u = np.tile(steps(seed)[:250], 6)
        save("train.csv", u=u, y=noisy(yielding(u)))
        summary = odelock.json("fit train.csv --dt 1 --inputs u -o model")
        assert "repeat earlier ones" in summary["assessment"]
        errors.append(error_under_new_inputs(odelock))
    assert np.median(errors) < 0.1
    assert max(errors) < 0.5


@pytest.mark.parametrize("seed", [21, 22, 23])
def test_nor_is_a_test_that_was_run_five_times(odelock, seed):
    u = steps(seed)[:250]
    run = np.repeat(range(5), len(u))
    save("train.csv", run=run, u=np.tile(u, 5), y=noisy(np.tile(yielding(u), 5)))
    odelock.json("fit train.csv --dt 1 --series run --inputs u -o model")
    assert error_under_new_inputs(odelock) < 0.1


@pytest.mark.parametrize("period", [30, 40, 50])
def test_under_a_sine_the_start_shows_the_dynamics(odelock, period):
    def spring(u):
        return lfilter([0, 0.06], [1, -1.87, 0.93], u)

    u = np.sin(2 * np.pi * np.arange(2000) / period)
    save("train.csv", u=u, y=noisy(spring(u)))
    odelock.json("fit train.csv --dt 1 --inputs u -o model")
    assert error_under_new_inputs(odelock, spring) < 0.05


@pytest.mark.parametrize("first", [0, 1800, 3600])
def test_a_short_wide_test_among_narrow_cycles_is_not_left_out(odelock, first):
    def saturating(u):
        return lag(lag(np.tanh(u), 3), 4)

    u = np.tile(0.3 * steps(26)[:300], 13)
    u[first : first + 300] = 1.2 * steps(27)[:300]
    save("train.csv", u=u, y=noisy(saturating(u)))
    odelock.json("fit train.csv --dt 1 --inputs u -o model")
    assert error_under_new_inputs(odelock, saturating) < 2 * NOISE


def test_a_replay_with_a_few_larger_inputs_is_searched_too(odelock):
    u = np.tile(np.clip(0.3 * steps(28)[:1500], -0.3, 0.3), (3, 1))
    u[2, 700:702], u[:2, 700:702] = 0.9, 0.3
    y = np.concatenate([lag(np.minimum(run, 0.3), 3) for run in u])
    save("train.csv", run=np.repeat(range(3), 1500), u=u.ravel(), y=noisy(y))
    summary = odelock.json("fit train.csv --dt 1 --series run --inputs u -o model")
    assert summary["training_rmse"]["y"] < 1.1 * NOISE * y.std()


def test_rare_pulses_between_long_rests_are_no_cycle(odelock):
    rng = np.random.default_rng(24)
    u = np.zeros(6000)
    for first in rng.choice(len(u), 12):
        u[first : first + 8] = rng.uniform(-2, 2)
    y = lfilter([0, 0.2], [1, -0.8], u)
    save("train.csv", u=u, y=noisy(y))
    summary = odelock.json("fit train.csv --dt 1 --inputs u -o model")
    assert "repeat earlier ones" not in summary["assessment"]
    assert summary["held_out_rmse"]["y"] < 1.5 * NOISE * y.std()


def test_a_structure_that_rings_for_long_is_found_linear_and_started_well(odelock):
    rng = np.random.default_rng(25)
    u = sosfilt(butter(6, [0.01, 0.08], "band", output="sos"), rng.normal(size=20000))
    poles = np.exp(np.array([0.07, 0.08, 0.095, 0.12, 0.135]) * (1j - 0.008))
    y = sum(lfilter([0, rng.choice([-1, 1])], [1, -pole], u + 0j).imag for pole in poles)
    save("train.csv", u=u[:12000], y=noisy(y)[:12000])
    save("test.csv", u=u[12000:], y=noisy(y)[12000:])
    summary = odelock.json("fit train.csv --dt 1 --inputs u -o model")
    assert (summary["layers"], summary["output_width"], summary["order"]) == ([], 0, 10)
    assert odelock.json("score model test.csv")["rmse"]["y"] < 1.1 * NOISE * y.std()
    assert summary["held_out_rmse"]["y"] < 1.1 * NOISE * y.std()
