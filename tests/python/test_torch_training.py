"""Three kinds of published model, trained with one import changed."""
# ruff: noqa: E402

import pytest

torch = pytest.importorskip("torch")
torchdiffeq = pytest.importorskip("torchdiffeq")

import odelock.torch
from torch import nn

pytestmark = pytest.mark.usefixtures("repeatable_torch")


class LatentDynamics(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.last = nn.Linear(5, 16), nn.Linear(16, 16), nn.Linear(16, 3)
        self.bend, self.calls, self.context = nn.ELU(inplace=True), 0, None

    def forward(self, t, z):
        self.calls += 1
        hidden = self.bend(self.first(torch.cat([z, self.context], -1)))
        return self.last(self.bend(self.second(hidden)))


class LatentODE(nn.Module):
    """An encoder gives each spiral a distribution of starts, and a context."""

    is_traced, steps = True, 30

    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.GRU(2, 8), nn.Linear(3, 2)
        self.f, self.t = LatentDynamics(), torch.rand(12).sort().values * 2
        angles = self.t[:, None] * (1 + torch.rand(24)) + 6 * torch.rand(24)
        self.data = torch.stack([angles.cos(), angles.sin()], -1) / (1 + self.t[:, None, None])

    def forward(self, solve):
        mean, log_sd, self.f.context = self.encoder(self.data.flip(0))[1][0].split([3, 3, 2], -1)
        self.start = mean + (log_sd - 2).exp() * torch.randn_like(mean)
        misfit = (self.decoder(solve(self.f, self.start, self.t)) - self.data).square().mean()
        return misfit + 1e-3 * (mean.square() + (2 * log_sd).exp() - 2 * log_sd).mean()


class FlowDynamics(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, 2))

    def forward(self, t, state):
        z = state[0]
        with torch.enable_grad():
            z.requires_grad_()
            velocity = self.net(torch.cat([z, t.expand(len(z), 1)], 1))
            rows = [torch.autograd.grad(v.sum(), z, create_graph=True)[0] for v in velocity.T]
        return velocity, -(rows[0][:, :1] + rows[1][:, 1:])


class Flow(nn.Module):
    """The negative log-likelihood of two blobs, which it carries back to a standard normal."""

    is_traced, steps = False, 15

    def __init__(self):
        super().__init__()
        self.f = FlowDynamics()

    def forward(self, solve):
        points = 0.3 * torch.randn(64, 2) + torch.tensor([[2.0, 1], [0, 1]]).repeat(32, 1)
        self.start = points, torch.zeros(64, 1)
        z, change = solve(self.f, self.start, torch.tensor([1.0, 0]))
        return (z[-1].square().sum(1, keepdim=True) / 2 + change[-1]).mean()


class BlockDynamics(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.convolution = nn.GroupNorm(2, 4), nn.Conv2d(5, 4, 3, padding=1)

    def forward(self, t, x):
        hidden = nn.functional.softplus(self.norm(x))
        return self.convolution(torch.cat([torch.ones_like(x[:, :1]) * t, hidden], 1))


class Classifier(nn.Module):
    """Tells horizontal stripes from vertical ones."""

    is_traced, steps = False, 15

    def __init__(self):
        super().__init__()
        self.stem, self.f, self.head = nn.Conv2d(1, 4, 1), BlockDynamics(), nn.Linear(4, 2)
        self.labels = torch.arange(16) % 2
        stripes = torch.randn(16, 1, 6, 1).expand(-1, -1, -1, 6)
        self.images = torch.where(self.labels.view(-1, 1, 1, 1) == 1, stripes, stripes.mT)

    def forward(self, solve):
        self.start = self.stem(self.images)
        features = solve(self.f, self.start, torch.tensor([0.0, 1]))[1]
        return nn.functional.cross_entropy(self.head(features.abs().mean((2, 3))), self.labels)


def train(kind, solver, keywords):
    torch.manual_seed(0)
    model, losses = kind(), []
    optimiser = torch.optim.Adam(model.parameters(), lr=0.03)
    for _ in range(kind.steps):
        optimiser.zero_grad()
        loss = model(lambda *arguments: solver(*arguments, **keywords))
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert odelock.torch.explain(model.f, model.start).traced == kind.is_traced
    return losses


@pytest.mark.parametrize(
    ("kind", "name", "keywords", "tolerance"),
    [
        (LatentODE, "odeint", {"method": "rk4"}, 1e-4),
        (LatentODE, "odeint", {"rtol": 1e-6, "atol": 1e-7}, 1e-2),
        (Flow, "odeint", {"method": "midpoint", "options": {"step_size": 0.25}}, 1e-4),
        (Flow, "odeint_adjoint", {"rtol": 1e-5, "atol": 1e-5}, 1e-2),
        (Classifier, "odeint", {"method": "rk4", "options": {"step_size": 0.5}}, 1e-4),
        (Classifier, "odeint_adjoint", {"rtol": 1e-5, "atol": 1e-5}, 1e-2),
    ],
)
def test_the_losses_are_torchdiffeqs(kind, name, keywords, tolerance):
    ours, theirs = (train(kind, getattr(m, name), keywords) for m in (odelock.torch, torchdiffeq))
    print(ours[0], ours[-1], theirs[-1], max(abs(a - b) for a, b in zip(ours, theirs, strict=True)))
    assert ours == pytest.approx(theirs, abs=tolerance * theirs[0])
    assert ours[-1] < 0.7 * ours[0]
