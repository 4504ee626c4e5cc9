"""Gradients of adaptive solves whose states stand still, against closed forms."""
# ruff: noqa: E402

import pytest

torch = pytest.importorskip("torch")

from odelock.torch import NeuralODE, explain, odeint, odeint_adjoint
from torch.testing import assert_close

T = torch.linspace(0, 10, 6, dtype=torch.float64)
SPIRAL = [[-0.1, 2], [-2, -0.1]]
LINEAR = {  # the matrix, the point of rest, and the start's offset from it
    "an equilibrium": (SPIRAL, 0, [0, 0]),
    "an equilibrium away from 0": (SPIRAL, 3, [0, 0]),
    "nearly at rest": (SPIRAL, 1, [1e-7, 0]),
    "a saddle": ([[0, 1], [0.5, 0]], 0, [0, 0]),
    "a decay to rest": ([[-30, 1], [0, -20]], 1, [1, 1]),
    "a fast state at rest": ([[-0.05, 0], [0, -40]], 0, [1, 0]),
    "a fast mode at rest": ([[-20, 19.95], [19.95, -20]], 0, [1, 1]),
}


class Wrapped(torch.nn.Module):
    def __init__(self, f):
        super().__init__()
        self.forward = f


def on_path(f, y0, traced):
    def called(t, y):
        return f(t, y) if t > -1 else None

    chosen = f if traced else called
    assert explain(chosen, y0).traced == traced
    return chosen


def gradient(y, leaves):
    weights = torch.arange(y.numel(), dtype=y.dtype).cos().view_as(y)
    return torch.cat([g.ravel() for g in torch.autograd.grad((weights * y).sum(), leaves)])


@pytest.mark.parametrize("traced", [True, False])
@pytest.mark.parametrize(
    ("method", "dtype", "rtol", "limit"),
    [
        ("dopri5", torch.float64, 1e-7, 1e-4),
        ("dopri5", torch.float32, 1e-7, 1e-3),
        ("dopri8", torch.float64, 1e-7, 1e-4),
        ("bosh3", torch.float64, 1e-5, 1e-2),
        ("radauIIA5", torch.float64, 1e-6, 1e-3),
    ],
)
@pytest.mark.parametrize("case", LINEAR)
def test_a_linear_field_has_the_gradient_of_its_exponential(
    case, method, dtype, rtol, limit, traced
):
    matrix, rest, offset = (torch.tensor(x, dtype=dtype) for x in LINEAR[case])
    y0 = (rest + offset)[None]
    leaves = [x.requires_grad_() for x in (matrix, rest, y0)]
    f = on_path(lambda t, y: (y - rest) @ matrix, y0, traced)
    solver = {"method": method, "rtol": rtol, "atol": rtol / 100}
    if method == "radauIIA5":  # under odeint() its steps are fixed
        found = gradient(NeuralODE(Wrapped(f), **solver)(y0, T), leaves)
    else:
        found = gradient(odeint(f, y0, T, **solver), leaves)
    flow = torch.linalg.matrix_exp(T[:, None, None] * matrix.double())
    exact = gradient(rest + (y0 - rest).double() @ flow, leaves)
    assert (found - exact).norm() < limit * exact.norm()


@pytest.mark.parametrize("traced", [True, False])
def test_a_weight_of_zero_has_the_gradient_of_its_integral(traced):
    weight, y0 = torch.zeros((), dtype=T.dtype, requires_grad=True), torch.ones(3, 1, dtype=T.dtype)
    y = odeint_adjoint(on_path(lambda t, y: weight * torch.cos(3 * t) * y, y0, traced), y0, T)
    exact = y0 * (weight * torch.sin(3 * T) / 3).exp()[:, None, None]
    assert_close(gradient(y, weight), gradient(exact, weight), rtol=1e-4, atol=0)


@pytest.mark.parametrize("traced", [True, False])
def test_one_sample_rests_among_slow_ones(traced):
    y0 = torch.ones(200, 1, dtype=T.dtype)
    rates = 0.01 * y0
    y0[7], rates[7] = 0, 8
    y = odeint(on_path(lambda t, y: -rates * y, y0.requires_grad_(), traced), y0, T)
    exact = y0 * (-rates * T[:, None, None]).exp()
    assert_close(gradient(y, y0), gradient(exact, y0), rtol=0, atol=1e-4)


@pytest.mark.parametrize("traced", [True, False])
def test_a_rest_at_the_edge_of_the_domain(traced):
    y0 = torch.ones(1, 1, dtype=T.dtype, requires_grad=True)
    y = odeint(on_path(lambda t, y: (1 - y) * (1.01 - y).sqrt(), y0, traced), y0, T)
    assert_close(
        gradient(y, y0), gradient(y0 * (-0.1 * T[:, None, None]).exp(), y0), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("traced", [True, False])
def test_a_solve_that_needs_no_gradient_keeps_its_long_steps(traced):
    y0 = torch.zeros(1, 2, dtype=T.dtype)
    y = odeint(on_path(lambda t, y: -50 * y, y0, traced), y0, T, options={"max_num_steps": 3})
    assert not y.any()
