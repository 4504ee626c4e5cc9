"""Audits of functions of tensors, against what torchdiffeq really gives."""
# ruff: noqa: E402

import sys

import pytest

torch = pytest.importorskip("torch")
odeint = pytest.importorskip("torchdiffeq").odeint

import odelock
from torch import nn

EVEN = torch.linspace(0, 10, 101, dtype=torch.float64)
LOGGED = torch.cat([EVEN[:1], torch.logspace(-2, 1, 30, dtype=torch.float64)])
ONE = torch.tensor([[1.0, 0]], dtype=torch.float64)
NODES = torch.tensor([[1.0, 0], [0, 2], [-1, 1]], dtype=torch.float64)


pytestmark = pytest.mark.usefixtures("repeatable_torch")


def swing(t, y):
    return torch.stack([y[..., 1], -torch.sin(y[..., 0]) - 0.1 * y[..., 1]], -1)


def consensus(t, y):
    return 3 * (y.mean(0, keepdim=True) - y)


def true_gap(f, y0, t, **arguments):
    own, exact = (
        odeint(f, y0, t, **arguments),
        odeint(f, y0, t, method="dopri8", rtol=1e-11, atol=1e-12),
    )
    own, exact = own.flatten(0, 1), exact.flatten(0, 1)
    return ((own - exact).square().mean(0).sqrt() / own.std(0, correction=0)).max().item()


CALLS = {
    "even times": (swing, ONE, EVEN, {"method": "rk4"}),
    "uneven times": (swing, ONE, LOGGED, {"method": "rk4"}),
    "backward": (swing, ONE, LOGGED.flip(0), {"method": "midpoint"}),
    "between steps": (swing, ONE, EVEN, {"method": "rk4", "options": {"step_size": 0.2}}),
    "a last step cut short": (
        swing,
        ONE,
        EVEN,
        {"method": "euler", "options": {"step_size": 0.03}},
    ),
    "an ignored step": (swing, ONE, EVEN, {"method": "dopri5", "options": {"step_size": 1.0}}),
    "ignored tolerances": (swing, ONE, EVEN, {"method": "euler", "rtol": 1e-3, "atol": 1e-3}),
    "max_step": (swing, ONE, EVEN, {"method": "dopri5", "options": {"max_step": 0.2}}),
    "Adams": (swing, ONE, EVEN, {"method": "explicit_adams", "options": {"max_order": 4}}),
    "rows that interact": (consensus, NODES, EVEN[:21:5], {"method": "euler"}),
}


@pytest.mark.filterwarnings("ignore:.*Unexpected arguments")
@pytest.mark.parametrize("has_torchdiffeq", [True, False])
@pytest.mark.parametrize("case", CALLS)
def test_the_gap_is_that_of_the_users_own_run(case, has_torchdiffeq, monkeypatch):
    f, y0, t, arguments = CALLS[case]
    expected = true_gap(f, y0, t, **arguments)
    if not has_torchdiffeq:
        monkeypatch.setitem(sys.modules, "torchdiffeq._impl.odeint", None)
    audit = odelock.audit(f, y0, t, verdict_only=True, **arguments)
    assert audit.gap == pytest.approx(expected, rel=1e-3, abs=2e-6)
    assert audit.verdict == ("dependent" if expected > 1e-4 else "independent")
    assert ("in place of torchdiffeq's" in audit.sentence) != has_torchdiffeq


def test_options_that_only_torchdiffeq_has_are_passed_on():
    arguments = {"method": "euler", "options": {"grid_constructor": lambda f, y0, t: LOGGED}}
    audit = odelock.audit(swing, ONE, EVEN, **arguments)
    assert audit.gap == pytest.approx(true_gap(swing, ONE, EVEN, **arguments), 1e-3)


def test_a_method_that_torchdiffeq_lacks_is_ours_and_says_so():
    audit = odelock.audit(swing, ONE, EVEN, method="gl6", verdict_only=True)
    assert audit.verdict == "independent"
    assert ("in place of" in audit.sentence) != (
        "gl6" in sys.modules["torchdiffeq._impl.odeint"].SOLVERS
    )


def test_chaos_is_no_dependence():
    def lorenz(t, y):
        a, b, c = y
        return torch.stack([10 * (b - a), a * (28 - c) - b, a * b - 8 / 3 * c])

    y0, t = torch.tensor([-6.0, -8, 22], dtype=torch.float64), torch.arange(0, 14, 0.1).double()
    fine = odelock.audit(lorenz, y0, t, rtol=1e-8, verdict_only=True)
    coarse = odelock.audit(
        lorenz, y0, t, method="euler", options={"step_size": 0.01}, verdict_only=True
    )
    assert (fine.verdict, coarse.verdict) == ("independent", "dependent")
    assert fine.horizon < 10


class Block(nn.Module):
    """As in an ODE-Net for images."""

    def __init__(self, drawn_as=torch.float32):
        super().__init__()
        self.net = nn.Sequential(
            nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 8, 3, padding=1, dtype=drawn_as),
            nn.GroupNorm(4, 8), nn.ReLU(), nn.Conv2d(8, 8, 3, padding=1, dtype=drawn_as),
        ).float()  # fmt: skip
        self.calls, self.all_calls = 0, []

    def forward(self, t, y):
        self.calls += 1
        self.all_calls.append(t)
        return self.net(y)


@pytest.mark.parametrize("drawn_as", [torch.float32, torch.float64])
@pytest.mark.parametrize("rows", [2, 5])
@pytest.mark.parametrize(
    "arguments",
    [
        {"method": "euler"},
        {"method": "rk4"},
        {"method": "rk4", "options": {"step_size": 0.05}},
        {"method": "dopri5", "rtol": 1e-3, "atol": 1e-3},
        {"method": "dopri5", "rtol": 1e-5, "atol": 1e-5},
    ],
)
def test_the_verdict_on_a_convolutional_block_costs_under_fifty_solves(arguments, rows, drawn_as):
    f, y0 = Block(drawn_as).eval(), torch.randn(8, 8, 10, 10, dtype=drawn_as).float()
    t = torch.linspace(0, 1, rows).float()
    with torch.no_grad():
        own = odeint(f, y0, t, **arguments)
        one_solve = f.calls
        exact = odeint(f, y0, t, method="rk4", options={"step_size": 1 / 200})
    f.all_calls.clear()
    audit = odelock.audit(f, y0, t, verdict_only=True, **arguments)
    assert len(f.all_calls) < 50 * one_solve
    expected = ((own - exact).square().mean().sqrt() / own.std()).item()
    assert audit.verdict == ("dependent" if expected > 1e-4 else "independent")
    assert audit.gap == pytest.approx(expected, rel=0.3, abs=3e-5)


def test_a_value_is_slow_by_its_nature_and_not_by_chance():
    y0, rates = torch.randn(1, 4000).double(), torch.ones(4000).double()

    def outputs():
        audit = odelock.audit(
            lambda t, y: rates * (y.flip(1) - y), y0, EVEN[:3], method="euler", verdict_only=True
        )
        return list(audit.outputs)

    y0[0, 0] = y0[0, -1]
    assert outputs() == ["y"]
    rates[5] = 1e-5
    assert outputs() == ["y", "the slow values of y"]


def test_a_solution_is_judged_in_the_mode_that_gave_it_and_the_module_is_left_as_found():
    f, y0, t = Block(), torch.randn(2, 8, 3, 3).float(), torch.tensor([0, 0.2]).float()
    solution = odeint(f, y0, t, method="rk4", options={"step_size": 0.005})
    calls, statistics = f.calls, f.net[0].running_mean.clone()
    assert odelock.audit(f, y0, t, solution=solution, verdict_only=True).verdict == "independent"
    assert f.training
    assert f.calls == calls
    assert torch.equal(f.net[0].running_mean, statistics)


def test_a_module_may_hold_a_non_leaf_tensor_and_use_autograd():
    class Hamiltonian(nn.Module):
        def __init__(self):
            super().__init__()
            self.log_mass = nn.Parameter(torch.zeros((), dtype=torch.float64))
            self.mass = self.log_mass.exp()

        def forward(self, t, y):
            with torch.enable_grad():
                y = y.requires_grad_()
                energy = (y[..., 1] ** 2 / (2 * self.mass) - y[..., 0].cos()).sum()
                by_q, by_p = torch.autograd.grad(energy, y)[0].unbind(-1)
            return torch.stack([by_p, -by_q], -1)

    for method, verdict in [("euler", "dependent"), ("rk4", "independent")]:
        audit = odelock.audit(Hamiltonian(), ONE, EVEN[:21], method=method, verdict_only=True)
        assert audit.verdict == verdict


def test_a_module_is_judged_in_the_mode_that_its_user_runs_it_in():
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 2)).double()
    y0, t = 0.02 * torch.randn(16, 2).double(), torch.tensor([0.0, 1]).double()
    how = {"method": "rk4", "options": {"step_size": 0.25}, "verdict_only": True}
    assert odelock.audit(net, y0, t, **how).verdict == "dependent"
    assert odelock.audit(net.eval(), y0, t, **how).verdict == "independent"
