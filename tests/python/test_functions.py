"""Audits of Python functions."""

from types import SimpleNamespace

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


def turning(t, y):
    return np.array([y[1], -y[0]])


def circle_at(times):
    return np.stack([np.cos(times), -np.sin(times)], -1)


def test_each_value_has_its_own_gap():
    audit = odelock.audit(lambda t, y: -y * [1, 1e-4], [1.0, 1.0], T, method="euler")
    assert list(audit.outputs) == ["y[0]", "y[1]"]
    assert audit.outputs["y[1]"].gap < 1e-4 < audit.outputs["y[0]"].gap == audit.gap
    assert "y[0] is" in audit.sentence


@pytest.mark.parametrize("times", [[0, 2 * np.pi], 2 * np.pi * np.arange(4), [0, np.pi]])
def test_the_spread_is_of_the_whole_run(times):
    for solver in {"options": {"step_size": np.pi / 50}}, {"step": np.pi / 50}:
        assert (
            odelock.audit(turning, [1, 0], times, method="rk4", **solver).verdict == "independent"
        )
        assert (
            odelock.audit(turning, [1, 0], times, method="euler", **solver).verdict == "dependent"
        )


def test_rows_that_interact_are_not_split():
    def consensus(t, y):
        return 3 * (y.mean(0, keepdims=True) - y)

    nodes = np.array([[1.0, 0], [0, 2], [-1, 1]])
    exact = nodes.mean(0) + (nodes - nodes.mean(0)) * np.exp(-3 * T)[:, None, None]
    assert odelock.audit(consensus, nodes, T, solution=exact).verdict == "independent"


def test_rows_that_may_be_starts_or_one_state_need_a_word():
    with pytest.raises(odelock.ArgumentError, match="batched="):
        odelock.audit(turning, [[1, 0], [0.3, 2]], T)
    assert odelock.audit(turning, [[1, 0], [0.3, 2]], T, batched=True).verdict == "independent"


def test_any_solvers_solution_is_judged():
    exact = circle_at(T)
    good = odelock.audit(turning, [1, 0], T, solution=exact)
    bad = odelock.audit(turning, [1, 0], T, solution=exact * (1 + 1e-3 * T[:, None]))
    assert (good.verdict, bad.verdict) == ("independent", "dependent")
    assert good.cheapest.status == "agrees"
    assert (bad.own.solver.method, bad.cheapest, bad.steps) == ("unknown", None, ())
    assert "the solution's solver" in bad.sentence
    assert "<svg" in bad.report.html
    blown = odelock.audit(turning, [1, 0], T, solution=np.where(T[:, None] < 3, exact, np.nan))
    assert (blown.verdict, blown.gap) == ("dependent", np.inf)


def test_the_results_of_scipy_and_diffrax_are_taken_as_they_are():
    from_scipy = SimpleNamespace(t=T, y=circle_at(T).T)
    last_alone = SimpleNamespace(ts=T[-1:], ys=circle_at(T[-1:]))
    assert odelock.audit(turning, [1, 0], T, solution=from_scipy).verdict == "independent"
    assert odelock.audit(turning, [1, 0], T[[0, -1]], solution=last_alone).verdict == "independent"
    with pytest.raises(odelock.DataError, match="other times"):
        odelock.audit(turning, [1, 0], 2 * T, solution=from_scipy)
    with pytest.raises(odelock.DataError, match="beginning with y0"):
        odelock.audit(turning, [0, 1], T, solution=circle_at(T))


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (lambda t, y, args: -y, None),
        (lambda t, y, args: -args[0] * args[1] * y, (2, 0.5)),
        (lambda t, y, a, b: -a * b * y, (2, 0.5)),
        (lambda t, y, rate: -rate * y, 1),
    ],
)
def test_further_arguments_are_passed_as_scipy_or_diffrax_would(function, args):
    audit = odelock.audit(function, [1.0], T, args=args, solution=np.exp(-T)[:, None])
    assert audit.verdict == "independent"


def test_the_reference_does_not_leap_over_a_brief_forcing():
    def pulse(t, y):
        return np.exp(-(((t - 70) / 0.5) ** 2)) - y

    audit = odelock.audit(pulse, [0.0], np.arange(101), method="rk4", options={"step_size": 0.05})
    assert audit.verdict == "independent"


def test_a_value_that_is_only_rounding_decides_nothing():
    def symmetric(t, y):
        return [y[1], -y[0], (y[0] + 0.1) - y[0] - 0.1]

    assert odelock.audit(symmetric, [1, 0, 0], T, verdict_only=True).verdict == "independent"


@pytest.mark.parametrize("shape", [(2,), (2, 1), (65,), (200, 1), (1, 9, 9)])
def test_large_states_hide_no_small_one(shape):
    y0, rates = 300.0 + np.arange(np.prod(shape)), np.zeros(np.prod(shape))
    y0[0], rates[0] = 1e-3, 3
    f, y0 = (lambda t, y: -rates.reshape(shape) * y), y0.reshape(shape)
    audit = odelock.audit(f, y0, [0, 0.5, 1], method="euler", verdict_only=True)
    assert audit.verdict == "dependent"


def test_the_still_tails_of_a_mesh_do_not_make_a_good_solver_dependent():
    x = np.linspace(-1, 1, 200)

    def heat(t, y):
        return 20 * (np.roll(y, 1) - 2 * y + np.roll(y, -1))

    audit = odelock.audit(heat, np.exp(-200 * x * x), [0, 1], method="dopri5", verdict_only=True)
    assert audit.verdict == "independent"
