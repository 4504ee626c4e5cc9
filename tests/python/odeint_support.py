"""Functions to solve, and the comparison of their solutions with those of torchdiffeq."""

import pytest
import torch
import torchdiffeq
from odelock.torch import odeint
from torch import nn
from torch.testing import assert_close

T = torch.tensor([0.3, 0.4, 0.65, 0.8], dtype=torch.float64)


class Parts(nn.Module):
    """For states [5, 4], or [4, 4], where a row of parameters is as long as the batch."""

    def __init__(self, slope, rows=5):
        super().__init__()
        self.slope = slope
        self.up, self.middle, self.down = nn.Linear(4, 6), nn.Linear(6, 6), nn.Linear(6, 4)
        self.gate, self.norm = nn.Linear(1, 4, bias=False), nn.LayerNorm(4)
        self.matrix, self.row = nn.Parameter(torch.randn(4, 4) / 2), nn.Parameter(torch.rand(4))
        self.codes = nn.Parameter(torch.rand(rows, 4))

    def forward(self, t, y):
        return self.slope(self, t, y)

    def net(self, y, activation=torch.tanh):
        return self.down(activation(self.up(y)))


def results(solver, f, y0, t=T, **keywords):
    """The solution, and the gradients of a loss on it."""
    torch.manual_seed(1)
    parts = [p.clone().requires_grad_() for p in (y0 if isinstance(y0, tuple) else [y0])]
    solved = solver(f, tuple(parts) if isinstance(y0, tuple) else parts[0], t, **keywords)
    outputs = solved if isinstance(y0, tuple) else [solved]
    leaves = [*parts, *(f.parameters() if isinstance(f, nn.Module) else ())]
    loss = sum(y.sin().sum() for y in outputs)
    return solved, torch.autograd.grad(loss, leaves, materialize_grads=True)


def check(f, y0, t=T, tolerance=1e-12, **keywords):
    keywords = keywords or {"method": "rk4"}
    ours, theirs = (results(s, f, y0, t, **keywords) for s in (odeint, torchdiffeq.odeint))
    assert_close(ours, theirs, atol=tolerance, rtol=tolerance)


def keeping(f, t, y):
    f.last = f.net(y)
    return f.last


def traced_slope(f, t, y):
    return f.net(y) * t.cos()


def called_slope(f, t, y):
    return f.net(y) * t.cos() + y.amax(0).mean() / 9


BOTH = pytest.mark.parametrize("slope", [traced_slope, called_slope])
