"""PyTorch in both directions, against torchdiffeq."""
# ruff: noqa: E402

import copy
import os
import runpy
import subprocess
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
torchdiffeq = pytest.importorskip("torchdiffeq")
odeint = torchdiffeq.odeint

import odelock
from odelock.torch import Cube, Locked, NeuralODE
from safetensors.torch import load_file, save_file
from torch import nn
from torch.testing import assert_close

T = torch.arange(5, dtype=torch.float64) / 4


pytestmark = pytest.mark.usefixtures("torch_in_float64")


def mlp(activation=nn.Tanh):
    layers = nn.Linear(2, 7), nn.Linear(7, 5, bias=False), nn.Linear(5, 2)
    return nn.Sequential(layers[0], activation(), layers[1], activation(), layers[2])


def check_against_torchdiffeq(net, y0, t, method, step, tolerance):
    ours = NeuralODE(net, method=method, step=step)(y0.requires_grad_(), t)
    theirs = odeint(lambda _, y: net(y), y0, t, method=method, options={"step_size": step})
    assert ours.is_contiguous()
    assert_close(ours, theirs, atol=tolerance, rtol=0)
    weights, leaves = torch.randn_like(ours), [y0, *net.parameters()]
    gradients = [torch.autograd.grad(y, leaves, weights) for y in (ours, theirs)]
    assert_close(*gradients, atol=10 * tolerance, rtol=0)


@pytest.mark.parametrize(
    "activation",
    [nn.Tanh, nn.Softplus, nn.SiLU, nn.ELU, nn.ReLU, nn.Sigmoid, nn.GELU, nn.LeakyReLU],
)
@pytest.mark.parametrize("method", ["euler", "rk4"])
def test_values_and_gradients_are_torchdiffeqs(activation, method):
    check_against_torchdiffeq(mlp(activation), torch.randn(9, 2), T, method, 1 / 8, 1e-12)


def test_shapes_directions_and_precisions():
    check_against_torchdiffeq(mlp(), torch.randn(2), T, "midpoint", 1 / 4, 1e-12)
    check_against_torchdiffeq(mlp(), torch.randn(3, 2, 4).mT, 3 - T, "rk4", 1 / 4, 1e-12)
    check_against_torchdiffeq(
        nn.Sequential(nn.Linear(2, 2)), torch.randn(3, 2), T, "rk4", 0.25, 1e-12
    )
    cubed = nn.Sequential(Cube(), *mlp()).float()
    check_against_torchdiffeq(cubed, torch.randn(20, 2).float(), T.float(), "rk4", 1 / 4, 1e-5)


def test_chained_adaptive_solves_pass_gradcheck():
    ode = NeuralODE(mlp(), method="dopri8", rtol=1e-12, atol=1e-12)
    y0 = torch.randn(3, 2, requires_grad=True)
    assert torch.autograd.gradcheck(lambda y: ode(ode(y, T)[-1, :2], -T).sum(0), y0)


@pytest.mark.parametrize("optimizer", [torch.optim.Adam, torch.optim.LBFGS])
def test_training_finds_the_rate_that_euler_needs(optimizer):
    ode = NeuralODE(nn.Sequential(nn.Linear(1, 1, bias=False)), method="euler", step=0.5)
    optimizer = optimizer(ode.parameters(), lr=0.1)

    def closure():
        optimizer.zero_grad()
        loss = (ode(torch.ones(1), 2 * T)[:, 0] - torch.exp(-2 * T)).square().sum()
        loss.backward()
        return loss

    for _ in range(300):
        optimizer.step(closure)
    assert ode.net[0].weight.item() == pytest.approx(-0.78694, abs=1e-3)


def test_the_solver_travels_with_the_weights():
    trained, y0 = NeuralODE(mlp(), method="euler", step=0.25), torch.randn(2)
    expected = trained(y0, T)
    save_file(trained.state_dict(), "state.safetensors")
    torch.save(trained.state_dict(), "state.pt")
    for state in (load_file("state.safetensors"), torch.load("state.pt", weights_only=True)):
        fresh = NeuralODE(mlp())
        fresh.load_state_dict(state)
        assert fresh.solver == odelock.Solver("euler", step=0.25)
        assert torch.equal(fresh(y0, T), expected)
    assert torch.equal(copy.deepcopy(trained)(y0, T), expected)
    assert_close(torch.tensor(trained.to_model().predict_from(y0, T)), expected)


def test_the_layers_state_dict_is_imported_with_its_solver_activation_and_cube():
    net = nn.Sequential(odelock.torch.Cube(), nn.Linear(2, 5), nn.SiLU(), nn.Linear(5, 2))
    ode, y0 = NeuralODE(net, method="midpoint", step=0.25), torch.rand(2)
    save_file(ode.state_dict(), "state.safetensors")
    model = odelock.import_weights("state.safetensors", states=["x", "y"])
    assert model.solver == ode.solver
    assert_close(torch.tensor(model.predict_from(y0, T)), ode(y0, T))


def test_a_sequential_that_changes_is_noticed():
    net, y0 = mlp(nn.ELU), torch.randn(3, 2)
    for change in [
        lambda: None,
        lambda: setattr(net[1], "alpha", 0.5),
        lambda: net.__setitem__(1, nn.Sigmoid()),
        lambda: setattr(net[2], "bias", nn.Parameter(torch.ones(5))),
        lambda: net.extend([nn.Linear(2, 2), nn.Linear(2, 2)]),
        lambda: net.__setitem__(-1, net[-2]),
        lambda: net.__setitem__(-1, nn.Linear(2, 2)),
        lambda: net[0].register_forward_hook(lambda _, x, y: 2 * y),
    ]:
        change()
        for _ in range(2):
            check_against_torchdiffeq(net, y0, T, "rk4", 0.25, 1e-12)


def test_a_compiled_model_may_hold_one():
    ode, y0 = NeuralODE(mlp()), torch.randn(2)
    assert torch.equal(torch.compile(lambda y: 2 * ode(y, T), backend="eager")(y0), 2 * ode(y0, T))


class Forced(nn.Module):
    """It has time, a parameter of its own, a constant, and an activation after its last layer."""

    def __init__(self, context=None):
        super().__init__()
        width = 3 if context is None else 3 + context.shape[1]
        self.net = nn.Sequential(nn.Linear(width, 8), nn.GELU(), nn.Linear(8, 2), nn.Tanh())
        self.decay, self.context, self.calls = nn.Parameter(torch.tensor([0.3, 0.1])), context, 0
        self.register_buffer("turn", torch.tensor([1.0, -1]))

    def forward(self, t, y):
        self.calls += 1
        fed = [y, torch.ones(len(y), 1) * t, *([] if self.context is None else [self.context])]
        return self.net(torch.cat(fed, 1)) - self.decay * y + self.turn * y.flip(1)


class Consensus(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = mlp()

    def forward(self, t, y):
        return self.net(y) + y.mean(0) - y * t


@pytest.mark.parametrize("make", [Forced, Consensus])
def test_any_module_follows_the_librarys_own_rules(make):
    """Outputs between steps keep the order of the method, where torchdiffeq draws a line."""
    f, y0, t = make(), torch.randn(5, 2), torch.tensor([0.3, 0.37, 1.21])
    exact = odeint(f, y0, t, rtol=1e-12, atol=1e-12)
    ode = NeuralODE(f, method="rk4", step=0.05)
    assert_close(ode(y0, t), exact, atol=1e-6, rtol=0)
    assert torch.autograd.gradcheck(lambda y: ode(y, t), y0[:2].requires_grad_())


@pytest.mark.parametrize("make", [Forced, Consensus])
def test_a_change_of_solver_is_checked(make):
    f, y0 = make(), torch.randn(5, 2)
    coarse, fine = NeuralODE(f, method="euler", step=0.25), NeuralODE(f, method="rk4", step=0.05)
    for change in ({"method": "dopri5"}, {"step": 0.125}, {"method": "rk4"}):
        with pytest.raises(odelock.LockedError, match=r"trained with euler, step 0.25.* y\[:, \d]"):
            coarse(y0, T, **change)
    assert torch.equal(coarse(y0, T, method="euler"), coarse(y0, T))
    assert torch.equal(coarse(y0, T, method="rk4", step=0.05, force=True), fine(y0, T))
    assert torch.equal(fine(y0, T, method="dopri5"), NeuralODE(f)(y0, T))
    fresh = NeuralODE(make())
    fresh.load_state_dict(coarse.state_dict())
    assert torch.equal(fresh(y0, T), coarse(y0, T))


def test_a_traced_module_is_audited_without_being_called():
    f, y0 = Forced(torch.randn(6, 2)), torch.randn(6, 2)
    calls, ode = [], NeuralODE(f, method="midpoint", step=0.25)
    f.register_forward_pre_hook(lambda *_: calls.append(None))
    audit = odelock.audit(ode, y0, 1 + T)
    assert len(calls) < 20
    own, exact = ode(y0, 1 + T), odeint(f, y0, 1 + T, rtol=1e-11, atol=1e-12)
    gaps = (own - exact).square().mean((0, 1)).sqrt() / own.std((0, 1), correction=0)
    assert [audit.outputs[f"y[:, {i}]"].gap for i in (0, 1)] == pytest.approx(gaps.tolist(), 1e-3)
    assert audit.verdict == "dependent"
    assert "<svg" in audit.report._repr_html_().replace("&lt;", "<")


def test_a_traced_module_is_repaired_saved_and_exported():
    ode, y0 = NeuralODE(Forced(), method="euler", step=0.125), torch.randn(6, 2)
    ode.to_model(["x", "v"]).save("forced.safetensors")
    model, trained = odelock.load("forced.safetensors"), ode(y0, T).detach()
    assert (model.inputs, model.info.parameters) == (("t",), 52)
    info = subprocess.check_output([os.environ["ODELOCK"], "info", "forced.safetensors"], text=True)
    assert "a traced graph with 1 network of 8 gelu units; 52 parameters" in info
    assert_close(torch.tensor(model.predict_from(y0[0], T)), trained[:, 0])
    repaired = odelock.repair(model, trained.swapaxes(0, 1), time=T)
    assert repaired.info.verdict == "independent"
    converged = repaired.predict_from(y0[0], T, method="dopri5")
    assert_close(torch.tensor(converged), trained[:, 0], atol=3e-3, rtol=0)
    assert repaired.export("forced.c", "c").files
    code = {}
    exec(model.export("weights.safetensors", "torch").python, code)
    field = code["Field"]()
    field.load_state_dict(load_file("weights.safetensors"))
    assert_close(code["solve"](field, y0, T), trained)

    save_file(ode.state_dict(), "state.safetensors")
    with pytest.raises(odelock.DataError, match="to_model"):
        odelock.import_weights("state.safetensors", states=["x", "v"])
    with pytest.raises(odelock.ArgumentError, match="but it calls conv1d"):
        NeuralODE(Convolution()).to_model(y0=torch.ones(1, 2, 4))


def test_a_context_and_a_sequentials_last_arguments_become_inputs():
    context, y0 = torch.randn(3, 2), torch.randn(3, 2)
    ode = NeuralODE(Forced(context), method="rk4", step=0.25)
    model = ode.to_model(inputs=["a", "b"], y0=y0)
    assert model.inputs == ("a", "b", "t")
    assert_close(torch.tensor(model.predict_from(y0[1], T, context[1])), ode(y0, T)[:, 1])

    net = nn.Sequential(nn.Linear(3, 4), nn.ELU(), nn.Linear(4, 2), nn.Sigmoid())
    model = odelock.torch.to_model(net, inputs=["u"], method="rk4", step=0.25)
    expected = odeint(lambda _, y: net(torch.cat([y, T[1:2]])), y0[0], T, method="rk4")
    assert_close(torch.tensor(model.predict_from(y0[0], T, [0.25])), expected)
    with pytest.raises(odelock.ArgumentError, match="takes 3 values and gives 2"):
        odelock.torch.to_model(net, method="dopri5")


def test_a_module_that_stays_with_torchdiffeq_is_locked():
    keywords, y0 = {"method": "euler", "options": {"step_size": 0.25}}, torch.randn(3, 2)
    trained = Locked(Forced(), odeint, **keywords)
    expected = odeint(trained.net, y0, T, **keywords)
    for fresh in (Locked(Forced(), torchdiffeq.odeint_adjoint), NeuralODE(Forced())):
        fresh.load_state_dict(trained.state_dict())
        assert_close(fresh(y0, T), expected)
    assert torch.equal(trained(y0, T, method="euler", rtol=1e-3), expected)
    for change in ({"method": "dopri5"}, {"options": {"step_size": 0.1}}, {"method": "rk4"}):
        with pytest.raises(odelock.LockedError, match="euler"):
            trained(y0, T, **change)
    assert torch.equal(trained(y0, T, method="dopri5", force=True), odeint(trained.net, y0, T))
    assert odelock.audit(trained, y0, T, verdict_only=True).verdict == "dependent"
    with pytest.raises(odelock.ArgumentError, match="needs a step_size"):
        Locked(Forced(), odeint, method="rk4")
    fresh = Locked(Forced(), odeint)
    fresh.load_state_dict(NeuralODE(Forced(), method="dopri5", step=0.1).state_dict())
    with pytest.raises(odelock.ArgumentError, match="torchdiffeq has no"):
        fresh(y0, T)


@pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")
def test_other_calls_are_refused():
    ode, y0 = NeuralODE(mlp()), torch.ones(2, requires_grad=True)
    for attempt, words in [
        (lambda: NeuralODE(mlp(), method="rk4"), "step"),
        (lambda: NeuralODE(nn.Sequential(nn.Linear(2, 3)))(y0, T), r"shape \(3,\)"),
        (lambda: ode(y0.half(), T), "float16"),
        (lambda: ode(y0.to("meta"), T), "CPU"),
        (lambda: ode(y0, T[[0, 2, 1]]), "one way"),
        (lambda: torch.jit.script(ode), "torch.jit"),
        (lambda: torch.autograd.grad(ode(y0, T).sum(), y0, create_graph=True), "second"),
    ]:
        with pytest.raises(odelock.ArgumentError, match=words):
            attempt()


class Convolution(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Conv1d(2, 2, 3, padding=1), nn.Dropout(), nn.GELU())

    def forward(self, t, y):
        return self.net(y) * torch.cos(t) - y


def test_a_module_of_any_architecture_is_audited_and_left_alone():
    f, y0 = Convolution().float(), torch.randn(3, 2, 4).float()
    coarse = odelock.audit(f, y0, T, method="euler", options={"step_size": 0.25})
    fine = odelock.audit(f, y0, T, method="dopri5", verdict_only=True)
    assert (coarse.verdict, fine.verdict) == ("dependent", "independent")
    assert f.training
    assert f.net[0].weight.dtype == torch.float32


def test_a_module_with_a_float32_constant_is_audited():
    matrix = torch.tensor([[-0.1, 2], [-2, -0.1]]).float()

    class Linear(nn.Module):
        def forward(self, t, y):
            return y.cumsum(0) @ matrix  # which has no graph

    audit = odelock.audit(Linear(), torch.ones(1, 2).float(), T, method="euler")
    exact = odelock.audit(lambda t, y: y @ matrix.numpy(), [1, 1], T, method="euler")
    assert audit.gap == pytest.approx(exact.gap, 1e-4)
    assert [trial.status for trial in audit.methods] == [trial.status for trial in exact.methods]


def test_a_function_that_insists_on_float32_gets_a_verdict():
    def f(t, y):
        if y.dtype != torch.float32:
            raise TypeError("not float32")
        return -y

    for method, verdict in [("euler", "dependent"), ("dopri5", "independent")]:
        audit = odelock.audit(f, torch.ones(1).float(), T, method=method, verdict_only=True)
        assert audit.verdict == verdict


def test_functions_of_tensors_are_audited_as_their_model_is():
    net, y0 = mlp(), torch.randn(4, 2)
    model = odelock.torch.to_model(net, method="euler", step=0.25)
    starts = torch.cat([y0[:, None], torch.full((4, 4, 2), torch.nan)], 1)
    expected = odelock.audit(model, starts, T, verdict_only=True).gap

    def gap(f, start):
        return odelock.audit(f, start, T, method="euler", verdict_only=True).gap

    def in_parts(_, y):
        return net(torch.cat(y, -1)).split(1, -1)

    assert gap(lambda _, y: net(y), y0) == pytest.approx(expected, 1e-6)
    assert gap(in_parts, y0.split(1, -1)) == pytest.approx(expected, 1e-6)
    assert gap(net, y0) == pytest.approx(expected, 1e-6)
    ode = NeuralODE(net, method="euler", step=0.25)
    assert odelock.audit(ode, y0, T, verdict_only=True).gap == pytest.approx(expected, 1e-6)
    net.float()
    assert gap(lambda _, y: net(y), y0.float()) == pytest.approx(expected, 1e-5)


def test_the_round_trip_of_the_example():
    run = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "repair_torchdiffeq.py"))
    assert_close(run["predicted"], run["trained"], atol=1e-10, rtol=0)
    assert run["audit"].verdict == "dependent"
    assert run["before"] > 0.5
    assert_close(run["dopri5"], run["rk4"], atol=1e-4, rtol=0)
    assert_close(run["dopri5"], run["trained"], atol=1e-2, rtol=0)
