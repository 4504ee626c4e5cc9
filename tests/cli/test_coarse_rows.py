"""Default fits of systems that move far from one row to the next, or have many states.

Each is judged on runs from new starts, which SciPy solves."""

from pathlib import Path

import numpy as np
import pytest
from plants_support import save, steps
from scipy.integrate import solve_ivp


def solve(slope, start, times):
    span = (0, times[-1])
    return solve_ivp(slope, span, start, "DOP853", times, rtol=1e-10, atol=1e-12).y.T


def save_runs(path, slope, starts, times, noise=0):
    """Returns the spread of the values."""
    y = np.concatenate([solve(slope, start, times) for start in starts])
    seen = y + noise * y.std() * np.random.default_rng(0).normal(size=y.shape)
    runs = np.repeat(np.arange(len(starts)), len(times))
    states = {f"x{i}": column for i, column in enumerate(seen.T)}
    save(path, run=runs, t=np.tile(times, len(starts)), **states)
    return y.std()


def worst_error(odelock):
    return max(odelock.json("score model test.csv --warmup 1")["rmse"].values())


def van_der_pol(_, x, force=0):
    return x[1], force + 2 * (1 - x[0] ** 2) * x[1] - x[0]


@pytest.mark.parametrize(("noise", "limit"), [(0, 1e-4), (0.001, 0.01)])
def test_a_law_wins_though_a_network_could_absorb_the_error_of_the_step(odelock, noise, limit):
    save_runs("train.csv", van_der_pol, [(2.5, 1), (-1, 2)], 0.4 * np.arange(150), noise)
    save_runs("test.csv", van_der_pol, [(0.3, 0), (-0.5, -0.5)], 0.4 * np.arange(20))
    summary = odelock.json("fit train.csv --series run -o model")
    assert (summary["degree"], summary["order"]) == (3, 2)
    assert worst_error(odelock) < limit


@pytest.mark.parametrize("seed", range(3))
def test_a_law_is_found_in_rows_that_are_uneven_too(odelock, seed):
    times = np.r_[0, np.cumsum(np.random.default_rng(seed).uniform(0.15, 0.65, 149))]
    save_runs("train.csv", van_der_pol, [(2.5, 1), (-1, 2)], times)
    save_runs("test.csv", van_der_pol, [(0.3, 0), (-0.5, -0.5)], 0.4 * np.arange(20))
    assert odelock.json("fit train.csv --series run -o model")["degree"] == 3
    assert worst_error(odelock) < 1e-4


def test_a_law_is_found_though_whole_cycles_are_missing(odelock):
    def brusselator(_, x):
        return 1 - 3.8 * x[0] + x[0] ** 2 * x[1], 2.8 * x[0] - x[0] ** 2 * x[1]

    times = 0.5 * np.r_[:70, 95:190, 215:300]
    spread = save_runs("train.csv", brusselator, [(2, 1)], times, 0.002)
    save_runs("test.csv", brusselator, [(1.5, 1.5), (1, 2.5)], 0.5 * np.arange(20))
    assert odelock.json("fit train.csv --series run -o model")["degree"] == 3
    assert worst_error(odelock) < 0.02 * spread


def test_a_driven_law_may_be_unstable_at_its_mean(odelock):
    u, y = steps(3)[:600], [(1, 0)]
    for force in u[:-1]:
        y.append(solve(lambda t, x, f=force: van_der_pol(t, x, f), y[-1], [0, 0.15])[-1])
    x, v = np.array(y).T + 0.002 * np.random.default_rng(1).normal(size=(2, len(u)))
    save("train.csv", u=u, x=x, v=v)
    summary = odelock.json("fit train.csv --dt 0.15 --inputs u -o model")
    assert (summary["degree"], summary["order"]) == (3, 2)
    times = 0.15 * np.arange(41)
    run = odelock.column("predict model --from x=0.1,v=0,u=0 --times 0:6:0.15", "x")
    assert run == pytest.approx(solve(van_der_pol, (0.1, 0), times)[:, 0], abs=0.03)


def test_a_field_that_bends_often_within_its_range_is_learnt(odelock):
    """Thomas's attractor, which wanders over several periods of its sines."""

    def slope(_, x):
        return np.sin(np.roll(x, -1)) - 0.19 * x

    rng = np.random.default_rng(2)
    spread = save_runs("train.csv", slope, rng.normal(0, 2, (3, 3)), 0.7 * np.arange(200), 0.001)
    later = [solve(slope, start, [0, 50])[-1] for start in rng.normal(0, 2, (5, 3))]
    save_runs("test.csv", slope, later, 0.7 * np.arange(10))
    assert odelock.json("fit train.csv --series run -o model")["iterations"] < 5000
    assert worst_error(odelock) < 0.05 * spread


def test_pooled_rows_reach_the_noise_on_any_number_of_threads(odelock):
    """Fourteen states and 16 units are enough for pooling, and 2% of noise keeps it on."""
    rng = np.random.default_rng(3)
    turn, out, into = (rng.normal(size=shape) for shape in ((14, 14), (14, 2), (2, 14)))

    def slope(_, x):
        return 0.2 * (turn - turn.T) @ x - 0.3 * x + 0.7 * out @ np.tanh(0.6 * into @ x)

    starts = rng.uniform(-1.5, 1.5, (12, 14))
    noise = 0.02 * save_runs("train.csv", slope, starts, 0.1 * np.arange(16), 0.02)
    fit = "fit train.csv --series run --hidden-states 0 --iterations 10"
    linear = odelock.json(f"{fit} --layers none -o linear")["training_rmse"]
    network = odelock.json(f"{fit} --layers 16 --threads 1 -o model")["training_rmse"]
    assert max(network.values()) < 2 * noise < max(linear.values())
    odelock(f"{fit} --layers 16 --threads 3 -o other")
    assert Path("model").read_bytes() == Path("other").read_bytes()
