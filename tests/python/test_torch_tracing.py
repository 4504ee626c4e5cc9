"""Which functions odelock.torch.odeint() traces and which it calls, with the same results."""
# ruff: noqa: E402

import random

import numpy as np
import pytest

torch = pytest.importorskip("torch")
torchdiffeq = pytest.importorskip("torchdiffeq")

import odelock
from odeint_support import Parts, T, check, keeping, results, traced_slope
from odelock.torch import explain, odeint
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("torch_in_float64")


def assigned(f, t, y):
    slopes = torch.zeros_like(y)
    slopes[:, 2] = y[:, 0] * t
    left = slopes[:, :2]
    slopes[..., 3] = f.row[0]
    left += y[:, 2:]
    slopes[:, 0] *= 2
    return slopes


def in_place(f, t, y):
    hidden = f.up(y)
    functional.relu(hidden, inplace=True)
    return f.down(hidden).mul_(0.5).add_(y, alpha=-2).tanh_()


def unpacked(f, t, y):
    q, p = y.chunk(2, dim=-1)
    a, b = q.unbind(1)
    return torch.cat([p, torch.stack([-a.sin() * f.codes[:, 0], f.row[1] * b], dim=1)], dim=1)


TRACED = {
    "arithmetic": lambda f, t, y: (1 - y) / (2 + y**2) + 2**y - 3 / (1 + y.abs()) ** 1.5 + -t,
    "functions": lambda f, t, y: (
        (y.cos() + 2).log() * (y / 9).tan() + (y.exp() + y.erf() ** 2).rsqrt()
    ),
    "kinks": lambda f, t, y: y.clamp(-0.5, 0.5) + torch.maximum(y, f.row) + y.clamp(min=0),
    "kinks at rest": lambda f, t, y: sum(
        g(y - y.clone() + 0 * f.row + f.row - f.row.detach())
        for g in (torch.relu, functional.elu, functional.leaky_relu, functional.softplus)
    ),
    "last activations": lambda f, t, y: sum(
        g(f.net(y))
        for g in (nn.Sigmoid(), nn.SiLU(), nn.GELU(), nn.ELU(), nn.Softplus(), nn.Mish())
    ),
    "other settings": lambda f, t, y: sum(
        f.net(y, g)
        for g in (
            nn.LeakyReLU(0.2),
            nn.LeakyReLU(1.5),
            nn.ELU(0.5),
            nn.Softplus(2),
            nn.GELU("tanh"),
        )
    ),
    "rarer activations": lambda f, t, y: sum(
        f.net(y, g) for g in (nn.CELU(0.5), nn.SELU(), nn.Softsign(), nn.Softmax(-1))
    ),
    "ties and open bounds": lambda f, t, y: (
        torch.max(f.row + 0 * y, f.row.detach()) + y.clamp(max=torch.tensor([0, 1, torch.inf, 2]))
    ),
    "mixed activations": lambda f, t, y: f.down(f.middle(f.up(y).tanh()).relu()),
    "shared layers": lambda f, t, y: f.net(f.net(y)) + f.net(-y),
    "a residual block": lambda f, t, y: f.down((h := f.up(y).tanh()) + f.middle(h).tanh()),
    "a gate in time": lambda f, t, y: f.net(y) * f.gate(t.view(1, 1)).sigmoid(),
    "time as a column": lambda f, t, y: f.gate(t.expand(len(y), 1) + torch.ones(len(y), 1) * t),
    "matrices": lambda f, t, y: y @ (f.matrix - f.matrix.T) + torch.mm(f.matrix, y.t()).T,
    "a matrix of y": lambda f, t, y: (y.view(-1, 2, 2) @ y[:, :2, None]).squeeze(-1).repeat(1, 2),
    "a dot product": lambda f, t, y: (y @ f.row).unsqueeze(-1) * f.row[None] / 4,
    "sums": lambda f, t, y: y.mean(axis=-1, keepdims=True) - y.square().sum(dim=1)[:, None] * y / 9,
    "a context": lambda f, t, y: f.net(y * f.codes.exp()) + f.codes,
    "a mask": lambda f, t, y: y * (f.codes > 0.5) + torch.arange(4),
    "layer norm": lambda f, t, y: f.norm(f.net(y)),
    "indices": lambda f, t, y: y[:, [1, 0, 3, 3]] + y[:, torch.tensor([3, 2, 1, 0])].roll(1, 1),
    "casts": lambda f, t, y: y.to(y.device).double() * f.row.to(y) + y.new_tensor([1, 2, 3, 4]),
    "padding and norms": lambda f, t, y: (
        functional.pad(y[:, 1:], (1, 0), value=2) * y.norm(dim=1)[:, None] / 9
    ),
    "addmm": lambda f, t, y: torch.addmm(f.row, y, f.matrix) + torch.addmm(y, y, f.matrix) / 2,
    "no y": lambda f, t, y: f.row.expand_as(y),
    "idle dropout": lambda f, t, y: functional.dropout(f.net(y), 0.5, training=False),
    "assignment": assigned,
    "in place": in_place,
    "unpacked": unpacked,
}


@pytest.mark.parametrize("rows", [5, 4])
@pytest.mark.parametrize("name", TRACED)
def test_what_is_traced(name, rows):
    f, y0 = Parts(TRACED[name], rows), torch.randn(rows, 4)
    assert explain(f, y0).traced, explain(f, y0)
    check(f, y0)


class Reversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx, y):
        return y.view_as(y)

    @staticmethod
    def backward(ctx, gradient):
        return -gradient


class Clipping(torch.autograd.Function):
    @staticmethod
    def forward(ctx, y):
        return y

    @staticmethod
    def backward(ctx, gradient):
        return gradient.clamp(-0.01, 0.01)


def hamiltonian(f, t, y):
    with torch.enable_grad():
        return torch.autograd.grad(f.net(y.requires_grad_()).sum(), y, create_graph=True)[0]


def into_a_plain_tensor(f, t, y):
    slopes = torch.zeros(y.shape)
    slopes[:, 0] = y[:, 1]
    return slopes


def reused(f, t, y):
    scale = torch.ones(4)
    first = y + scale
    return first + y * scale.mul_(2)


def swallowing(f, t, y):
    try:
        return y if t > 0.5 else f.net(y)
    except BaseException:
        return -y


CALLED = {
    "rows interact": lambda f, t, y: f.net(y.mean(0) - y),
    "rows interact$": lambda f, t, y: y.roll(1, 0),
    "rows interact.*": lambda f, t, y: y @ y.T @ y / 20,
    "otherwise than others": lambda f, t, y: torch.cat([y[:2], -y[2:]]),
    "calls conv1d": lambda f, t, y: torch.conv1d(y[:, None], f.row[None, None, :3], padding=1)[
        :, 0
    ],
    "calls gt": lambda f, t, y: f.net(y) if t > 0.4 else f.row.expand_as(y),
    "reads a value": lambda f, t, y: y * float(t),
    "calls new_tensor": lambda f, t, y: y * y.new_tensor([t, 1, 2, 3]),
    "calls detach": lambda f, t, y: y * y.detach().sin(),
    "calls data": lambda f, t, y: y * y.data.sin(),
    "in a way": lambda f, t, y: y + torch.div(t, 0.25, rounding_mode="floor"),
    "float gives torch.float32": lambda f, t, y: t.float().double() * y,
    "gradient of its own": lambda f, t, y: Reversal.apply(f.net(y)),
    "or an autograd.Function": lambda f, t, y: Clipping.apply(f.net(y)),
    "uses autograd": hamiltonian,
    "keeps a tensor": keeping,
    "not made from them": into_a_plain_tensor,
    "in place after using it": reused,
    "calls gt,": swallowing,
}


@pytest.mark.parametrize("reason", CALLED)
def test_what_is_called(reason):
    f, y0 = Parts(CALLED[reason]), torch.randn(5, 4)
    with pytest.raises(AssertionError, match=reason):
        raise AssertionError(explain(f, y0).reason)
    check(f, y0)


@pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")
def test_what_cannot_be_seen_is_not_taken_for_a_constant():
    y0, scripted = torch.randn(5, 4), torch.jit.script(nn.Linear(4, 4))
    assert "TorchScript" in explain(lambda t, y: y + scripted(y), y0).reason
    check(lambda t, y: y + scripted(y), y0)
    assert "random" in explain(lambda t, y: y + torch.randn(4), y0).reason
    assert "next" in explain(lambda t, y: y * random.random(), y0).reason
    count = torch.zeros(())
    assert "next" in explain(lambda t, y: y * count.add_(1).clone(), y0).reason
    dropped = Parts(lambda f, t, y: functional.dropout(f.net(y), 0.5))
    assert "dropout" in explain(dropped, y0).reason
    check(dropped, y0)


def test_a_graph_that_would_be_slow_is_kept_for_methods_that_need_it():
    calls, y0 = [], torch.rand(1000, 20)

    def f(t, y):
        calls.append(None)
        return -y.sin() * y

    assert explain(f, y0[:8]).traced
    assert "slower than PyTorch" in explain(f, y0).reason
    for solve, is_traced in [
        (lambda: odeint(f, y0, T, method="euler"), False),
        (lambda: odeint(f, y0, T, method="implicit_euler"), True),
        (lambda: odelock.torch.NeuralODE(f, rtol=1e-3)(y0, T), True),
    ]:
        calls.clear()
        solve()
        assert (len(calls) == 1) == is_traced


def test_compiled_modules_and_autocast():
    f, y0 = Parts(traced_slope), torch.randn(3, 4)
    compiled = torch.compile(f, backend="eager")
    assert explain(compiled, y0).traced
    outer = torch.compile(lambda y: odeint(f, y, T).sin(), backend="eager")
    assert torch.equal(outer(y0), odeint(compiled, y0, T).sin())
    with torch.autocast("cpu"):
        assert "autocast" in explain(f, y0).reason


def test_a_module_is_recorded_anew_for_each_solve():
    def slope(f, t, y):
        f.calls += 1
        return f.gain * f.net(y, f.activation) + f.context

    f, y0 = Parts(slope), torch.randn(5, 4)
    f.calls, f.gain, f.activation, f.context = 0, 1.0, torch.tanh, torch.zeros(4)
    changes = {"gain": -2.0, "activation": torch.sin, "context": torch.rand(5, 4)}
    for name, value in [*changes.items(), ("context", torch.rand(5, 4)), ("up", nn.Linear(4, 6))]:
        check(f, y0)
        setattr(f, name, value)
    check(f, y0)
    f.calls = 0
    odeint(f, y0, T)
    assert f.calls == 1


def test_a_called_module_sees_the_solvers_calls_alone():
    def slope(f, t, y):
        f.calls += 1
        f.energy = f.energy + f.net(y).square().sum()
        return f.net(y) + f.codes[f.calls]

    def run(solver):
        f.calls, f.energy = 0, 0
        y = solver(f, y0, T, method="euler")
        return y, f.calls, f.energy, torch.autograd.grad(f.energy + y.sum(), f.up.weight)

    f, y0 = Parts(slope), torch.randn(3, 4)
    assert_close(run(odeint), run(torchdiffeq.odeint))


@pytest.mark.parametrize("draw", [lambda: torch.rand(()), random.random, np.random.rand])
def test_a_random_branch_is_drawn_for_each_call(draw):
    f = Parts(lambda f, t, y: f.net(y) if draw() < f.survival else -y)
    f.survival = 1  # so that the records are alike
    f.__class__ = type("Unseen", (Parts,), {})  # and new
    assert "random" in explain(f, torch.randn(5, 4)).reason


def test_noise_that_comes_with_training_is_not_frozen():
    def slope(f, t, y):
        return y + (torch.randn(4, generator=own) if f.training else torch.zeros(4))

    f, y0, own = Parts(slope), torch.randn(5, 4), torch.Generator()
    assert explain(f.eval(), y0).traced
    assert not explain(f.train(), y0).traced


def logging_energy(f, t, y):
    f.energies.append(f.net(y).square().sum())
    f.count = f.count + 1
    return f.net(y)


@pytest.mark.parametrize(
    "slope", [logging_energy, lambda f, t, y: f.batch(y), lambda f, t, y: f.spectral(y)]
)
def test_lists_and_buffers_see_the_solvers_calls_alone(slope):
    def run(solver):
        torch.manual_seed(0)
        f = Parts(slope)
        f.energies, f.batch = [], nn.BatchNorm1d(4, momentum=None)
        f.spectral = nn.utils.spectral_norm(nn.Linear(4, 4))
        f.register_buffer("count", torch.zeros(()))
        return results(solver, f, torch.randn(5, 4), method="rk4"), f.energies, f.state_dict()

    assert_close(run(odeint), run(torchdiffeq.odeint))
