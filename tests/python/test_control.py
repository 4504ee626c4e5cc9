"""The whole state: the field against differences and SciPy, and a filter against the truth."""

import runpy
from pathlib import Path

import control
import numpy as np
import odelock
import pandas as pd
import pytest
from scipy import signal
from scipy.integrate import solve_ivp

T = np.arange(120) * 0.25
U = np.random.default_rng(0).uniform(0, 1, 120)[np.arange(120) // 6]
_, Y, X = signal.lsim(([[0, 1], [-2, -0.7]], [[0], [2]], [[1, 0]], 0), U, T, interp=False)
FRAME = pd.DataFrame({"t": T, "u": U, "y": Y + np.random.default_rng(1).normal(0, 0.01, 120)})


@pytest.fixture(scope="module", params=[{"log": ["y"]}, {"feedthrough": True}], ids=str)
def network(request):
    frame = FRAME.assign(y=np.exp(FRAME.y) * 30, u=FRAME.u * 5 + 7)
    sizes = {"layers": [3], "hidden_states": 1, "iterations": 10, "delay": {"u": 0}}
    return odelock.fit(frame, inputs=["u"], **sizes, **request.param)


@pytest.fixture(scope="module")
def spring():
    return odelock.fit(FRAME, equations="param k = 1, d = 1\ny' = v\nv' = k*(u - y) - d*v")


def test_jacobians_are_those_of_the_field_and_the_outputs(network):
    x, u = network.linearize([9]).state + np.array([2, 0.3]), np.array([8.0])
    a, b, c, d = network.jacobians(x, u)
    for function, by_state, by_input in (network.field, a, b), (network.outputs, c, d):
        steps = 1e-5 * np.eye(2)
        np.testing.assert_allclose(
            by_state, (function(x + steps, u) - function(x - steps, u)).T / 2e-5, 1e-6, 1e-8
        )
        expected = (function(x, u + 1e-5) - function(x, u - 1e-5)) / 2e-5
        np.testing.assert_allclose(by_input[:, 0], expected, 1e-6, 1e-8)


def test_a_simulation_solves_the_field(network):
    x, u = network.linearize({"u": 9}).state, 5 * U[:20] + 7
    run = network.simulate(x, T[:20], u, method="dopri5", rtol=1e-10, atol=1e-10, force=True)
    for k in range(19):
        x = solve_ivp(
            lambda _, x, k=k: network.field(x, u[k]), T[k : k + 2], x, rtol=1e-10, atol=1e-10
        )
        x = x.y[:, -1]
    np.testing.assert_allclose(run.states[-1], x, 1e-7)
    np.testing.assert_allclose(run.outputs, network.outputs(run.states, u), 1e-12)


def test_the_gain_is_that_of_the_steady_states(network):
    linear = network.linearize({"u": 9})
    above, below = (network.linearize([9 + step]).outputs["y"] for step in (1e-4, -1e-4))
    assert linear.gain[0, 0] == pytest.approx((above - below) / 2e-4, 1e-5)
    steady = network.predict_from(None, T[:5], [9], steady=True)
    np.testing.assert_allclose(steady, linear.outputs["y"])


def test_the_matrices_suit_other_libraries(spring):
    linear, k, d = spring.linearize([1]), *(spring.estimates[p].value for p in "kd")
    assert spring.state_names == ("y", "v")
    np.testing.assert_allclose(signal.ss2tf(*linear.matrices)[1], [1, d, k])
    np.testing.assert_allclose(np.sort_complex(linear.poles), np.sort_complex(np.roots([1, d, k])))
    plant = control.ss(*linear.matrices)
    assert plant.dcgain() == pytest.approx(1)


def test_the_filter_finds_a_state_that_is_not_measured(spring):
    states, sd = spring.estimate_states(FRAME[::-1])
    misses = (states[::-1] - X)[10:]
    assert np.abs(misses).max() < 0.02
    assert sd[::-1][0, 0] == pytest.approx(0.01, 0.2)


def test_wrong_shapes_are_refused(spring):
    with pytest.raises(odelock.DataError, match=r"states are \['y', 'v'\]"):
        spring.field([1, 2, 3], [0])
    with pytest.raises(odelock.DataError, match=r"inputs are \['u'\]"):
        spring.field([1, 2])
    with pytest.raises(odelock.DataError, match="inputs for each time"):
        spring.simulate([0, 0], T, U[:5])
    with pytest.raises(odelock.ArgumentError, match="must be finite"):
        spring.simulate({"y": 0, "v": 0}, T, {"u": np.nan})


def test_the_example_closes_a_loop(tmp_path, monkeypatch, capsys):
    pytest.importorskip("casadi")
    monkeypatch.chdir(tmp_path)
    log = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "mpc.py"))["log"]
    x, u = pd.DataFrame(log)[["x", "u"]].to_numpy().T
    assert np.abs(x[40:60] - 0.5).max() < 0.05 > np.abs(x[100:] + 0.3).max()
    assert np.abs(u).max() < 1 + 1e-6
    assert "reached" in capsys.readouterr().out
