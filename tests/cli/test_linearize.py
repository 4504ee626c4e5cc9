"""Steady states and linear models of equations whose answers are known."""

from pathlib import Path

import numpy as np
import pytest
from exporting import write_data
from scipy.special import lambertw


def make(odelock, equations, **inputs):
    """Writes `model`, of equations without parameters whose y has been between -1 and 1."""
    Path("m.ode").write_text(equations)
    write_data({"t": [0, 0.1, 0.2], "y": [-1, 0.5, 1], **inputs})
    odelock("fit data.csv --equations m.ode -o model")


def test_two_tanks(odelock):
    make(
        odelock,
        "x' = u - sqrt(x); x(0) = 1; h' = sqrt(x) - 2*h; y ~ normal(100*h + 3*u)",
        u=[1] * 3,
    )
    got = odelock.json("linearise model --at u=3")
    expected = {
        "state": [9, 1.5],
        "A": [[-1 / 6, 0], [1 / 6, -2]],
        "B": [[1], [0]],
        "C": [[0, 100]],
        "D": [[3]],
        "gain": [[53]],
        "poles": [[-1 / 6, 0], [-2, 0]],
        "time_constants": [6, 0.5],
    }
    for key, value in expected.items():
        np.testing.assert_allclose(got[key], value, atol=1e-9, err_msg=key)
    assert got["outputs"] == {"y": pytest.approx(159)}
    assert (got["state_names"], got["delays"], got["stable"]) == (["x", "h"], {"u": 0}, True)
    assert "time constant 6" in odelock("linearize model --at u=3").stdout
    steady = odelock.column("predict model --from u=3 --steady --times 0:50:10", "y")
    assert steady == pytest.approx([159] * 6)


def test_an_oscillator_and_an_unstable_focus(odelock):
    make(odelock, "y' = v; v' = (1 - y^2)*v - 4*y")
    done = odelock("linearize model")
    assert "unstable" in done.stderr
    assert f"period {2 * np.pi / 3.75**0.5:.6g}" in done.stdout
    poles = odelock.json("linearize model")["poles"]
    np.testing.assert_allclose(poles, [[0.5, 3.75**0.5], [0.5, -(3.75**0.5)]])


def test_several_steady_states_are_listed_and_one_can_be_chosen(odelock):
    Path("m.ode").write_text("y' = y - y^3 + u")
    write_data({"run": [0, 0, 1, 1], "t": [0, 1] * 2, "y": [-1, -1, 1, 1], "u": [0] * 4})
    odelock("fit data.csv --series run --equations m.ode -o model")
    assert "found 3 steady states" in odelock("linearize model --at u=0.1").stderr
    got, roots = odelock.json("linearize model --at u=0.1"), np.sort(np.roots([-1, 0, 1, 0.1]))
    assert got["stable"]
    found = sorted((e["outputs"]["y"], e["stable"]) for e in got["equilibria"])
    assert found == list(zip(map(pytest.approx, roots), [True, False, True], strict=True))
    for near, root in zip([-2, 0, 0.8], roots, strict=True):
        assert odelock.json(f"linearize model --at u=0.1,y={near}")["state"] == pytest.approx(
            [root]
        )
        run = odelock.column(f"predict model --from u=0.1,y={near} --steady --times 0,1", "y")
        assert run == pytest.approx([root] * 2)
    assert len(odelock.json("linearize model --at u=1")["equilibria"]) == 1


def test_an_integrator_has_none_or_a_continuum(odelock):
    make(odelock, "y' = v; v' = u - v", u=[1, 0, 1])
    assert "no steady state" in odelock.refusal("linearize model --at u=1", 1)
    assert "no steady state" in odelock.refusal("predict model --from u=1 --steady --times 0,1", 1)
    got = odelock.json("linearize model --at u=0")
    assert (got["isolated"], got["gain"], got["time_constants"][0]) == (False, [[None]], None)


@pytest.mark.parametrize(
    ("push", "balance"),
    [
        ("3*u", 0),
        ("3*u + 0.7", -0.7 / 3),
        ("u^3 + u - 10 + 0*w", 2),
        ("0.001*w + u", -0.005),
        ("max(u, 1.2) - 2", 2),
        ("tanh(3*u - 5)", 5 / 3),
    ],
)
def test_a_refusal_names_the_input_under_which_an_integrator_rests(odelock, push, balance):
    inputs = {"w": [5, 6, 7]} if "w" in push else {}
    make(odelock, f"y' = v; v' = {push} - 2*v", **inputs, u=[1, 0, 3])
    others = "w=5," * len(inputs)
    value = odelock.refusal(f"linearize model --at {others}u=1", 1).split("it has one under u=")[1]
    assert float(value) == pytest.approx(balance, abs=0, rel=1e-12)
    got = odelock.json(f"linearize model --at {others}u={value}")
    np.testing.assert_allclose(got["A"], [[0, 1], [0, -2]])


def test_a_refusal_names_no_input_that_cannot_help(odelock):
    make(odelock, "y' = 1 + u^2", u=[1, 0, 3])
    assert "has one" not in odelock.refusal("linearize model --at u=1", 1)


def test_a_slope_that_only_fades_is_not_at_rest(odelock):
    make(odelock, "y' = exp(-y)")
    assert "no steady state" in odelock.refusal("linearize model", 1)


def test_a_conserved_sum_is_that_of_the_start(odelock):
    make(odelock, "y' = 2*z - u*y; z' = u*y - 2*z; y(0) = 3; z(0) = 0", u=[1] * 3)
    got = odelock.json("linearize model --at u=4")
    assert got["state"] == pytest.approx([1, 2])
    assert got["gain"][0] == pytest.approx([-1 / 6], 1e-5)


@pytest.mark.parametrize("ill", [0.05, 1e-7])
def test_an_epidemic_ends_at_its_final_size(odelock, ill):
    make(odelock, f"y' = -3*y*i; i' = 3*y*i - i; y(0) = 0.9; i(0) = {ill}")
    untouched = -lambertw(-2.7 * np.exp(-3 * (0.9 + ill))).real / 3
    got = odelock.json("linearize model")
    assert got["state"] == pytest.approx([untouched, 0], abs=1e-5)
    assert (got["stable"], got["isolated"]) == (True, False)
    assert "one of a continuum" in odelock("predict model --steady --times 0,1").stderr
    assert odelock.json("linearize model --at y=0.25")["state"][0] == pytest.approx(0.25, 0.3)


@pytest.mark.parametrize("rate", [1e-9, 1e-12, 1e-18])
def test_a_slow_state_is_not_at_rest(odelock, rate):
    make(odelock, f"y' = 100*(z^2 - y); z' = {rate}*(u - z); y(0) = 0; z(0) = 0.5", u=[1] * 3)
    got = odelock.json("linearize model --at u=3")
    assert (got["state"], got["isolated"]) == (pytest.approx([9, 3]), True)
    assert got["time_constants"] == pytest.approx([1 / rate, 0.01])
    assert got["gain"][0] == pytest.approx([6])
    make(odelock, f"y' = 100*(z - y); z' = {rate}*u; y(0) = 0; z(0) = 0.5", u=[1] * 3)
    assert "no steady state" in odelock.refusal("linearize model --at u=3", 1)


def test_mistakes_are_refused(odelock):
    make(odelock, "y' = u - y", u=[1] * 3)
    assert "--at lacks u" in odelock.refusal("linearize model", 2)
    assert "--at gives w" in odelock.refusal("linearize model --at u=1,w=2", 2)
    assert "with --from" in odelock.refusal("predict model data.csv --steady", 2)


def test_the_band_of_a_steady_start_is_that_of_a_long_run(odelock):
    u = np.arange(200) // 25 % 2.0
    y = np.convolve(u, np.r_[0, 0.2 * 0.8 ** np.arange(60)])[:200]
    write_data({"t": range(200), "u": u, "y": y + np.random.default_rng(0).normal(0, 0.05, 200)})
    odelock("fit data.csv --inputs u --layers none --hidden-states 0 -o model")
    steady = odelock.column("predict model --from u=1 --steady --times 0,1 --band 0.9", "y_sd")
    settled = odelock.column("predict model --from u=1,y=0 --times 0:200:1 --band 0.9", "y_sd")
    assert steady == pytest.approx(settled[-2:], 0.05)


@pytest.mark.parametrize("more", ["", "; total' = 0; total(0) = 1", "; dose d -> y"])
def test_a_steady_start_is_as_uncertain_as_its_parameters(odelock, more):
    t = np.arange(20)
    y = 3 * (1 - np.exp(-t / 4)) + np.random.default_rng(0).normal(0, 0.1, 20)
    write_data({"t": t, "y": y, "d": 0 * t})
    Path("m.ode").write_text("param level = 1, k = 1; y' = k*(level - y); y(0) = 0" + more)
    se = odelock.json("fit data.csv --equations m.ode -o model")["estimates"]["level"]["se"]
    start = "--from d=1" if "dose" in more else ""
    sd = odelock.column(f"predict model {start} --steady --times 0,100 --band 0.9", "y_sd")
    assert sd == pytest.approx([se, se], 1e-3)


def test_a_steady_state_that_overflows_is_refused(odelock):
    make(odelock, "x' = u - x; x(0) = 0; y ~ normal(exp(x))", u=[1] * 3)
    assert "not finite" in odelock.refusal("linearize model --at u=1000", 1)
    assert "not finite" in odelock.refusal("predict model --from u=1000 --steady --times 0,1", 1)


def test_tanks_drain_to_their_outlets_and_no_further(odelock):
    equations = "x' = u - sqrt(x); y' = sqrt(x) - sqrt(y - 0.25); x(0) = 1; y(0) = 1"
    make(odelock, equations, u=[1] * 3)
    assert odelock.json("linearize model --at u=0")["state"] == pytest.approx([0, 0.25], abs=1e-9)
