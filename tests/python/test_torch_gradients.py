"""odelock.torch.odeint() within autograd's graph, on both of its paths."""
# ruff: noqa: E402

import gc
import threading
import weakref

import pytest

torch = pytest.importorskip("torch")
torchdiffeq = pytest.importorskip("torchdiffeq")

from odeint_support import BOTH, Parts, T, keeping, results
from odelock.torch import odeint, odeint_adjoint
from torch import nn
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("torch_in_float64")


def test_max_step_gives_the_gradient_at_an_equilibrium():
    y0, turn = torch.zeros(2, requires_grad=True), torch.tensor([[-0.1, 2], [-2, -0.1]])
    t = torch.tensor([0, 5.0])
    odeint_adjoint(lambda t, y: turn @ y, y0, t, options={"max_step": 0.05})[-1, 0].backward()
    assert_close(y0.grad, torch.matrix_exp(5 * turn)[0], atol=1e-6, rtol=0)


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
