"""Audits of Python functions."""

import numpy as np
import odelock
import pytest

T = np.arange(0, 5.1, 0.5)


def test_the_gap_is_the_one_worked_out_by_hand():
    audit = odelock.audit(lambda t, y: -y, [1.0], T, method="euler")
    own, exact = 0.5 ** np.arange(len(T)), np.exp(-T)
    assert audit.verdict == "dependent"
    assert audit.own.solver == odelock.Solver("euler", step=0.5)
    assert audit.gap == pytest.approx(np.sqrt(np.mean((own - exact)[1:] ** 2)) / own.std(), 0.06)
    assert "<svg" in audit.report.html


def test_a_function_for_scipy_gets_one_start_at_a_time():
    def pendulum(t, y):
        assert y.shape == (2,)
        return [y[1], -np.sin(y[0]) + 0.1 * np.cos(t)]

    starts = [[1, 0], [0.5, 0.5], [0, 1]]
    coarse = odelock.audit(pendulum, starts, T, method="midpoint", verdict_only=True)
    fine = odelock.audit(pendulum, starts, T, method="rk4", options={"step_size": 0.05})
    assert (coarse.verdict, fine.verdict) == ("dependent", "independent")
    assert (coarse.methods, coarse.cheapest) == ((), None)
    assert fine.cheapest.status == "agrees"


def test_a_matrix_may_be_one_state():
    turn = np.array([[0, 1], [-1, 0]])
    audit = odelock.audit(lambda t, y: y.T @ turn, np.eye(2), T, batched=False, verdict_only=True)
    assert (audit.verdict, audit.own.solver.method) == ("independent", "dopri5")


def test_the_functions_own_exception_comes_through(capfd):
    with pytest.raises(ZeroDivisionError):
        odelock.audit(lambda t, y: y * (1 // int(t < 2)), [1.0], T)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (lambda t, y: y[0], {}, "gives 1 values for a state of 2"),
        (lambda t, y: y, {"options": {"grid_constructor": max}}, "no counterpart"),
        (lambda t, y: y, {"method": "scipy_solver"}, "no method"),
        ("model.safetensors", {}, "takes a Model"),
    ],
)
def test_what_cannot_be_audited_is_refused(function, options, words):
    with pytest.raises(odelock.Error, match=words):
        odelock.audit(function, [1.0, 2.0], T, **options)
