"""A function of tensors f(t, y) under audit: as a function of arrays, and under torchdiffeq."""

import contextlib
import importlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from odelock._c import Doubles, doubles
from odelock._errors import ArgumentError
from odelock._field import Field, Function, GraphField, Layout
from odelock._solution import Call, Solution, flatten_run, is_new, precision_of
from odelock.torch import _problem
from odelock.torch._graph import trace
from odelock.torch._symbols import UntraceableError
from odelock.torch._traced import addresses, slot_tensors, starts_of

# How torchdiffeq's assertions begin when a solve cannot go on.
SOLVER_FAILURES = ("underflow in dt", "max_num_steps exceeded", "non-finite values in state")


def widened(value: Any) -> Any:
    return value.double() if isinstance(value, Tensor) and value.is_floating_point() else value


class Widening(TorchFunctionMode):
    """Lets float64 states meet the narrower weights and constants of a function."""

    def __torch_function__(
        self, function: Any, _types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        in_place = function.__name__.endswith("_")
        if not in_place and any(getattr(arg, "dtype", None) == torch.float64 for arg in args):
            args = [widened(arg) for arg in args]
            kwargs = {name: widened(value) for name, value in kwargs.items()}
        return function(*args, **kwargs)


@contextlib.contextmanager
def left_as_found(function: Any) -> Iterator[Callable[[], None]]:
    """Undoes what calls do to a module, such as counting themselves or moving the statistics of a
    batch norm. A copy would be simpler, but a module that holds a non-leaf tensor has none.
    Yields a function that puts it into evaluation mode until then."""
    root = getattr(function, "__self__", function)
    modules = list(root.modules()) if isinstance(root, nn.Module) else []
    states = [(module, module.training, dict(vars(module))) for module in modules]
    buffers = [(b, b.clone()) for module in modules for b in module.buffers(recurse=False)]

    def switch_to_evaluation() -> None:
        for module in modules:
            module.training = False

    try:
        yield switch_to_evaluation
    finally:
        for module, training, attributes in states:
            vars(module).update(attributes)
            module.training = training
        for buffer, values in buffers:
            if not torch.equal(buffer, values):
                buffer.data.copy_(values)


def as_tensor(values: Any) -> Tensor:
    is_real = isinstance(values, Tensor) and values.is_floating_point()
    return values if is_real else torch.tensor(doubles(values, "the start"))


def taking_time(function: Any) -> Function:
    return (lambda _, y: function(y)) if _problem.is_sequential(function) else function


class TensorFunction:
    """f(t, y) in one dtype. It may use autograd inside, as a Hamiltonian network does, but no graph
    outlives a call."""

    def __init__(
        self, function: Function, start: Any, layout: Layout, dtype: torch.dtype, widens: bool
    ) -> None:
        parts = [as_tensor(part) for part in layout.parts(start)]
        self.function, self.layout, self.widens = function, layout, widens
        self.like: dict[str, Any] = {"dtype": dtype, "device": parts[0].device}
        self.needs_grad = any(part.requires_grad for part in parts)
        self.start = self.joined([part.detach().to(**self.like) for part in parts])
        self.calls = 0

    def joined(self, parts: Sequence[Any]) -> Any:
        return tuple(parts) if self.layout.in_parts else parts[0]

    def __call__(self, t: Tensor, y: Any) -> Any:
        self.calls += 1
        y = self.joined([p.detach().requires_grad_(self.needs_grad) for p in self.layout.parts(y)])
        with torch.enable_grad(), Widening() if self.widens else contextlib.nullcontext():
            slopes = self.function(t, y)
        return self.joined([part.detach() for part in self.layout.parts(slopes)])

    def __getattr__(self, name: str) -> Any:
        """torchdiffeq looks for callback_step() and its like."""
        return getattr(self.function, name)

    def on_arrays(self, t: float, state: Any) -> Any:
        y = self.joined([torch.as_tensor(part, **self.like) for part in self.layout.parts(state)])
        slopes = self(torch.tensor(t, **self.like), y)
        return self.joined([part.cpu().double().numpy() for part in self.layout.parts(slopes)])

    def field(self) -> Field:
        starts = self.layout.flatten(
            self.joined([*map(widened, self.layout.parts(self.start))]), "y0"
        )
        return Field(self.on_arrays, self.layout, starts, precision_of(self.like["dtype"]))

    def runs(self, t: float) -> bool:
        with contextlib.suppress(RuntimeError, TypeError, ValueError):
            return self(torch.tensor(t, **self.like), self.start) is not None
        return False


def as_given(function: Function, start: Any, layout: Layout, t0: float) -> TensorFunction:
    """In the dtype of y0, even if the weights are narrower."""
    dtype = as_tensor(layout.parts(start)[0]).dtype
    plain = TensorFunction(function, start, layout, dtype, widens=False)
    if dtype != torch.float64 or plain.runs(t0):
        return plain
    return TensorFunction(function, start, layout, dtype, widens=True)


def most_accurate(given: TensorFunction, t0: float) -> TensorFunction:
    """Float32's rounding swamps the differences that give Jacobians, so float64 is better where f
    takes it. A large state has no Jacobians, and a CPU convolves it far sooner in float32."""
    dtype, device = given.like["dtype"], given.like["device"]
    is_better_narrow = given.layout.is_large() and dtype == torch.float32 and device.type == "cpu"
    if dtype != torch.float64 and not is_better_narrow:
        for widens in (False, True):
            wide = TensorFunction(given.function, given.start, given.layout, torch.float64, widens)
            wide.needs_grad = given.needs_grad
            if wide.runs(t0):
                return wide
    return given


def torchdiffeq_has(method: str) -> bool:
    try:
        return method in importlib.import_module("torchdiffeq._impl.odeint").SOLVERS
    except ImportError:
        return False


def run_torchdiffeq(function: TensorFunction, asked: Call, time: Any, times: Doubles) -> Solution:
    """`time` is as the user gave it, since its dtype rounds the steps."""
    from torchdiffeq import odeint

    layout, new, calls = function.layout, is_new(times), function.calls
    dtype = as_tensor(time).dtype
    t = torch.tensor(times[new], dtype=dtype, device=function.like["device"])
    given = {"rtol": asked.rtol, "atol": asked.atol, "options": dict(asked.options) or None}
    arguments = {name: value for name, value in given.items() if value is not None}
    try:
        with torch.no_grad():
            solved = odeint(function, function.start, t, method=asked.method, **arguments)
        parts = [widened(part).cpu().numpy() for part in layout.parts(solved)]
    except AssertionError as failure:
        if not str(failure).startswith(SOLVER_FAILURES):
            raise
        parts = [np.full((len(t), *shape), np.nan) for shape in layout.shapes]
    states = flatten_run([part[np.cumsum(new) - 1] for part in parts], layout)
    precision = precision_of(function.like["dtype"])
    return Solution(states, f"torchdiffeq's {asked}", precision, function.calls - calls)


def run_layer(layer: nn.Module, given: TensorFunction, time: Any) -> Any:
    """Of a NeuralODE, in the dtype of its weights."""
    dtype = next(layer.parameters(), torch.empty((), **given.like)).dtype
    start = given.joined([part.to(dtype) for part in given.layout.parts(given.start)])
    with torch.no_grad():
        return layer(start, as_tensor(time))


def as_graph(given: TensorFunction, t0: float) -> GraphField | None:
    layout = given.layout
    try:
        field = _problem.Field(given.function, given.start)
        graph, constants = trace(field, t0, most_axes=int(layout.has_batch_axis))
    except (UntraceableError, ArgumentError):  # the latter on a GPU, or in half precision
        return None
    tensors = slot_tensors(graph, constants)
    starts = doubles(starts_of(graph, field.parts, constants), "the start")
    rows = replace(layout, is_split=graph.samples > 1)
    blocks = addresses(graph, tensors)
    return GraphField(graph.text(), blocks, tensors, rows, starts, precision_of(graph.dtype))
