"""odelock.torch.odeint() on both of its paths, against torchdiffeq."""
# ruff: noqa: E402

import gc
import random
import threading
import weakref

import numpy as np
import pytest

torch = pytest.importorskip("torch")
torchdiffeq = pytest.importorskip("torchdiffeq")

import odelock
from odelock.torch import explain, odeint, odeint_adjoint
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

T = torch.tensor([0.3, 0.4, 0.65, 0.8], dtype=torch.float64)


@pytest.fixture(autouse=True)
def defaults():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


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


def keeping(f, t, y):
    f.last = f.net(y)
    return f.last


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


def test_max_step_gives_the_gradient_at_an_equilibrium():
    y0, turn = torch.zeros(2, requires_grad=True), torch.tensor([[-0.1, 2], [-2, -0.1]])
    t = torch.tensor([0, 5.0])
    odeint_adjoint(lambda t, y: turn @ y, y0, t, options={"max_step": 0.05})[-1, 0].backward()
    assert_close(y0.grad, torch.matrix_exp(5 * turn)[0], atol=1e-6, rtol=0)


def traced_slope(f, t, y):
    return f.net(y) * t.cos()


def called_slope(f, t, y):
    return f.net(y) * t.cos() + y.amax(0).mean() / 9


BOTH = pytest.mark.parametrize("slope", [traced_slope, called_slope])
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


@BOTH
@pytest.mark.parametrize("method", ["dopri5", "dopri8", "bosh3", "gl4"])
def test_gradients_of_other_methods_pass_gradcheck(slope, method):
    """A long first step is rejected."""
    f, y0 = Parts(slope), torch.randn(2, 4, requires_grad=True)
    options = {} if method == "gl4" else {"first_step": 5.0}
    keywords = {"method": method, "rtol": 1e-8, "options": options}
    exact = torchdiffeq.odeint(f, y0, T, rtol=1e-11, atol=1e-12)
    assert_close(odeint(f, y0, T, **keywords), exact, atol=1e-5, rtol=0)
    assert torch.autograd.gradcheck(lambda y: odeint(f, y, T, **keywords), y0, fast_mode=True)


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


@BOTH
def test_gradients_reach_an_encoder_and_the_times(slope):
    f, encoder, x = Parts(slope), nn.Linear(2, 4), torch.randn(3, 2)

    def gradients(solver):
        t, context = T.clone().requires_grad_(), encoder(x).tanh()
        y = solver(lambda t, y: f(t, y) + context, encoder(x), t, rtol=1e-10, atol=1e-12)
        return torch.autograd.grad(y.square().sum(), [t, *encoder.parameters()])

    assert_close(gradients(odeint), gradients(torchdiffeq.odeint), atol=1e-5, rtol=1e-5)


@BOTH
def test_solves_may_overlap_and_be_swept_twice_on_any_thread(slope):
    f, y0 = Parts(slope), torch.randn(3, 4, requires_grad=True)

    def loss(solver):
        first = solver(f, y0, T, method="rk4")
        return (solver(f, first[-1], T, method="rk4") * first).sum()

    expected, ours = torch.autograd.grad(loss(torchdiffeq.odeint), y0), loss(odeint)
    found = [torch.autograd.grad(ours, y0, retain_graph=True) for _ in range(2)]
    thread = threading.Thread(target=lambda: found.append(torch.autograd.grad(ours, y0)))
    thread.start()
    thread.join()
    assert_close(found, [expected] * 3)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert_close(loss(odeint), ours.detach())


def test_a_solve_inside_a_solve():
    def gradient(solver):
        def outer(t, y):
            return solver(lambda _, z: -z * y, y, T, method="euler")[-1]

        return results(solver, outer, torch.ones(2, 3) / 2, method="midpoint")

    assert_close(gradient(odeint), gradient(torchdiffeq.odeint))


def test_a_loss_on_what_the_module_kept_has_its_gradient():
    def gradients(solver):
        f.last = None
        y = solver(f, y0, T, method="rk4")
        losses = f.last.square().sum(), f.last.square().sum() + y.sum()
        return [torch.autograd.grad(loss, f.up.weight, retain_graph=True) for loss in losses]

    f, y0 = Parts(keeping), torch.randn(3, 4)
    assert_close(gradients(odeint), gradients(torchdiffeq.odeint))


@BOTH
def test_a_solve_holds_nothing_once_its_result_is_gone(slope):
    gc.disable()
    try:
        f = Parts(slope)
        for _ in range(2):
            y0 = torch.randn(3, 4, requires_grad=True)
            odeint(f, y0, T)
        gone, y0 = weakref.ref(y0), None
        assert gone() is None
    finally:
        gc.enable()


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


def test_the_adjoint_keeps_no_activations_of_a_large_state():
    def kept_bytes(solver):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda x: sizes.append(x.nbytes) or x, lambda x: x
        ):
            y = solver(lambda t, y: block(y.relu_()), y0, T, method="euler")
        return sum(sizes), torch.autograd.grad(y.square().sum(), [*block.parameters()])

    block = nn.Sequential(nn.Conv1d(2, 8, 3, padding=1), nn.Tanh(), nn.Conv1d(8, 2, 1))
    y0 = torch.randn(16, 2, 512)
    (plain, expected), (thrifty, gradients) = kept_bytes(odeint), kept_bytes(odeint_adjoint)
    assert thrifty < plain / 5
    assert_close(gradients, expected)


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
