"""The steps, options, shapes and refusals of odelock.torch.odeint(), against torchdiffeq."""
# ruff: noqa: E402

import pytest

torch = pytest.importorskip("torch")
torchdiffeq = pytest.importorskip("torchdiffeq")

import odelock
from odeint_support import BOTH, Parts, T, called_slope, check, traced_slope
from odelock.torch import odeint

pytestmark = pytest.mark.usefixtures("torch_in_float64")


EVEN = torch.linspace(0, 0.4, 14, dtype=torch.float64)


@BOTH
@pytest.mark.parametrize("t", [T, -T, T[:1]], ids=["forward", "backward", "one time"])
@pytest.mark.parametrize("method", ["euler", "midpoint", "heun2", "heun3", "rk4"])
def test_fixed_steps_fall_and_are_joined_as_in_torchdiffeq(slope, t, method):
    for options in ({}, {"step_size": 0.07}, {"step_size": 0.1}, {"step_size": 9}):
        check(Parts(slope), torch.randn(3, 4), t, method=method, options=options)


@BOTH
def test_other_methods_and_grids(slope):
    f, y0 = Parts(slope), torch.randn(2, 4)
    check(f, y0, EVEN, 1e-10, method="explicit_adams")
    check(f, y0, EVEN, method="explicit_adams", options={"max_order": 4})
    check(f, y0, EVEN, 1e-6, method="implicit_adams", options={"max_order": 4}, rtol=1e-9)
    check(f, y0, EVEN[[0, 5, -1]], method="rk4", options={"grid_constructor": lambda *_: EVEN})
    fine = {"method": "rk4", "options": {"grid_constructor": lambda *_: torch.tensor([0, 0.8])}}
    with pytest.raises(odelock.ArgumentError, match="from the first time"):
        odeint(f, y0, T, **fine)


@pytest.mark.parametrize("shape", [(4,), (1, 4), (3, 1, 4), (2, 3, 4), (70, 4), (300, 4), (0, 4)])
def test_shapes(shape):
    f, y0 = Parts(traced_slope), torch.randn(shape)
    check(f, y0)
    assert odeint(f, y0, T).is_contiguous()


def test_other_states():
    f = Parts(traced_slope)
    check(f, torch.randn(4, 3).T)
    check(lambda t, y: -y * t, torch.tensor(2.0))
    check(lambda t, y: y.flip(1) - y.mean(1, keepdim=True), torch.randn(3, 5, 2))
    check(lambda t, y: (y[1][:, None].sin(), y[0].sum(1)), (torch.randn(3, 1), torch.randn(3)))
    check(lambda t, y: (y[1] * y[0], y[0].sum() / 9), (torch.randn(3, 2), torch.tensor(0.5)))
    check(lambda t, y: (y[1].max() * y[0], torch.ones(2)), (torch.randn(3, 2), torch.randn(2)))
    for slope in (traced_slope, called_slope):
        narrow, y0 = Parts(slope).float(), torch.randn(3, 4).float()
        check(narrow, y0, T.float(), 1e-5, method="rk4", options={"step_size": 0.1})
        check(narrow, y0, T, 1e-3, method="dopri5")


def times_seen(t, **keywords):
    seen = []
    odeint(lambda t, y: seen.append(t.item()) or -y, torch.ones(1), t, **keywords)
    return torch.tensor(seen)


def test_the_options_of_adaptive_steps():
    assert times_seen(T, method="adaptive_heun", options={"first_step": 1e-5})[1] == 0.3 + 1e-5
    steps = times_seen(T, method="adaptive_heun", rtol=1, options={"max_step": 0.01}).diff()
    assert steps.max() == pytest.approx(0.01)
    for f in (lambda t, y: -y, lambda t, y: -y.cumsum(0)):
        odeint(f, torch.ones(1), EVEN, options={"max_num_steps": 5, "max_step": 0.01})
        with pytest.raises(odelock.SolverError, match="5 steps between two outputs"):
            odeint(f, torch.ones(1), T, options={"max_num_steps": 5, "max_step": 0.01})
    with pytest.warns(odelock.OdelockWarning, match="dopri5 ignores step_size"):
        odeint(lambda t, y: -y, torch.ones(1), T, options={"step_size": 0.1})


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_jump_is_met_from_each_side(dtype, sign):
    t, jump = T[[0, -1]].to(dtype)[[0, 1] if sign > 0 else [1, 0]], torch.tensor([0.7], dtype=dtype)
    for is_late in (torch.gt, torch.ge):
        calls = []

        def step(t, y, is_late=is_late, calls=calls):
            calls.append(None)
            return is_late(t, jump).to(y)

        y = odeint(step, torch.zeros(1, dtype=dtype), t, options={"jump_t": jump})
        assert y[-1].item() == pytest.approx(
            sign * 0.1, abs=1e-7 if dtype is torch.float32 else 1e-15
        )
        assert len(calls) < 20


def test_each_part_has_its_own_tolerance():
    def error(**keywords):
        y0 = torch.ones(1, 2000), torch.zeros(1, 1)
        y = odeint(lambda t, y: (0 * y[0], (40 * t).cos().view(1, 1)), y0, T, rtol=0, **keywords)
        return (y[1].ravel() - ((40 * T).sin() - (40 * T[0]).sin()) / 40).abs().max()

    assert error(atol=1e-8) == error(atol=(1, 1e-8)) < 1e-6 < error(atol=(1e-8, 1e-2))


@BOTH
@pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")
def test_what_cannot_be_done_is_refused_by_name(slope):
    f, y0 = Parts(slope), torch.ones(2, 4, requires_grad=True)

    def last(y):
        return odeint(f, y, T)[-1].sum()

    for attempt, words in [
        (lambda: odeint(f, y0, T, options={"norm": abs}), "no option norm"),
        (lambda: odeint(f, y0, T, method="rk4", options={"interp": "cubic"}), "no option interp"),
        (lambda: odeint(f, y0, T, method="rk4", options={"step_size": 0}), "step_size must"),
        (lambda: odeint(f, y0, T, method="scipy_solver"), "no method .scipy_solver"),
        (lambda: odeint(f, y0, T, event_fn=f), "event_fn"),
        (lambda: odeint(f, y0, T, atol=(1, 2)), "one for each part"),
        (lambda: odeint(f, y0, T[[0, 2, 1]], method="euler"), "one way"),
        (lambda: odeint(f, [y0], T), "tuple of tensors"),
        (lambda: odeint(lambda t, y: y, (y0,), T[0]), "one axis"),
        (lambda: odeint(lambda t, y: None, y0, T), "must give a tensor"),
        (lambda: odeint(f, y0.to("meta"), T), "y0 is on meta"),
        (lambda: odeint(Parts(slope).to("meta"), y0, T), "function is on meta"),
        (lambda: torch.func.grad(last)(y0), "torch.func"),
        (lambda: torch.func.vmap(last)(y0[None]), "torch.func"),
        (lambda: torch.func.jvp(last, (y0,), (y0,)), "torch.func"),
        (lambda: torch.jit.trace(last, y0), "torch.jit"),
        (lambda: torch.jit.script(odeint), "torch.jit"),
        (lambda: torch.autograd.functional.hessian(last, y0), "second derivatives"),
    ]:
        with pytest.raises(odelock.ArgumentError, match=words):
            attempt()


def test_the_functions_own_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        odeint(lambda t, y: y * (1 / int(t < 0.5)), torch.ones(1), T)
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        odeint(Parts(traced_slope), torch.ones(2, 3), T)
    with pytest.raises(odelock.SolverError, match="blows up"):
        odeint(lambda t, y: y.cumsum(0) ** 2, torch.ones(1) * 9, T)
