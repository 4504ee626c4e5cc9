"""What is to be solved, as both paths take it."""

from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, NamedTuple, NoReturn

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.autograd import forward_ad

from odelock._c import CData, Doubles, ffi, lib
from odelock._errors import ArgumentError
from odelock._records import Solver
from odelock._struct import Struct

PRECISIONS = {torch.float32: "f32", torch.float64: "f64"}
POINTER = ffi.typeof("void *")


def check_is_on_cpu(tensor: Tensor, what: str) -> None:
    if not tensor.is_cpu:
        raise ArgumentError(
            f"{what} is on {tensor.device}, but odelock runs on the CPU; move it with .cpu(), or "
            "stay with torchdiffeq and lock its solver with odelock.torch.Locked"
        )


def refuse_torchscript() -> NoReturn:
    raise ArgumentError(
        "torch.jit cannot hold odelock's solvers; keep the solve outside what is scripted or "
        "traced, or export the model with NeuralODE.to_model().export()"
    )


def check_transforms() -> None:
    if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        raise ArgumentError(
            "odelock's solvers do not run under torch.func or forward-mode differentiation; give "
            "y0 a batch axis in place of vmap(), and take gradients with torch.autograd"
        )
    if torch._C._is_tracing():
        refuse_torchscript()


def check_is_first_derivative() -> None:
    """In a backward pass. Otherwise a loss on its gradients would take them for constants."""
    if torch.is_grad_enabled():
        raise ArgumentError("there are no second derivatives, so create_graph must be False")
    check_transforms()


def apply(function: Any, *arguments: object) -> Any:
    """function.apply(), less its microseconds of care for the transforms that have been refused."""
    return super(torch.autograd.Function, function).apply(*arguments)


def address_of(tensor: Tensor | None) -> CData:
    return ffi.NULL if tensor is None else ffi.cast(POINTER, tensor.data_ptr())


def is_sequential(function: Any) -> bool:
    """An nn.Sequential is called with y alone."""
    return getattr(type(function), "forward", None) is nn.Sequential.forward


def conformed(slope: Tensor, part: Tensor) -> Tensor:
    """As torchdiffeq does, this takes a slope with its part's size, or one that broadcasts."""
    if slope.shape == part.shape:
        return slope
    if slope.numel() == part.numel():
        return slope.reshape(part.shape)
    try:
        return slope.expand(part.shape)
    except RuntimeError:
        shapes = f"{tuple(slope.shape)} for a state of shape {tuple(part.shape)}"
        raise ArgumentError(f"the function gives slopes of shape {shapes}") from None


class Field:
    """f(t, y) and its start, which is one tensor or a tuple of them."""

    def __init__(self, function: Callable[..., Any], y0: Any) -> None:
        self.function, self.in_parts = function, isinstance(y0, tuple)
        self.owner = function.__self__ if type(function) is MethodType else function
        self.takes_time = not is_sequential(function)
        self.parts: Sequence[Tensor] = y0 if self.in_parts else (y0,)
        if not callable(function):
            raise ArgumentError(f"func must be a function or a module, not {function!r:.60}")
        if not (self.parts and all(isinstance(part, Tensor) for part in self.parts)):
            raise ArgumentError("y0 must be a tensor, or a tuple of tensors")
        self.dtype = self.parts[0].dtype
        for part in self.parts:
            check_is_on_cpu(part, "y0")
            if part.dtype is not self.dtype:
                self.dtype = torch.promote_types(self.dtype, part.dtype)
        if self.dtype not in PRECISIONS:
            raise ArgumentError(f"y0 is {self.dtype}, and must be float32 or float64")
        if self.in_parts:
            self.parts = [part.to(self.dtype) for part in self.parts]

    def joined(self, parts: Sequence[Tensor]) -> Any:
        return tuple(parts) if self.in_parts else parts[0]

    def slopes(self, t: Tensor, parts: Sequence[Tensor]) -> Sequence[Tensor]:
        y = tuple(parts) if self.in_parts else parts[0]
        result = self.function(t, y) if self.takes_time else self.function(y)
        slopes = result if self.in_parts and isinstance(result, tuple | list) else (result,)
        if self.in_parts and isinstance(result, Tensor) and result.ndim > 0:
            slopes = result.unbind()
        if len(slopes) != len(parts) or not all(isinstance(slope, Tensor) for slope in slopes):
            wanted = f"a tuple of {len(parts)} tensors" if self.in_parts else "a tensor"
            raise ArgumentError(f"the function must give {wanted}, as y0 is")
        return slopes


def times_of(t: Any) -> NDArray[Any]:
    """A copy, in float32 or float64."""
    if not isinstance(t, Tensor) or t.ndim != 1 or not len(t) or t.is_complex():
        raise ArgumentError("t must be a real tensor with one axis, and at least one time")
    check_is_on_cpu(t, "t")
    return (t if t.dtype in PRECISIONS else t.double()).numpy(force=True).copy()


class Stepping(NamedTuple):
    """A solver, the fields of odl_step_rules, in which 0 asks nothing, and wishes for the path."""

    solver: Solver
    tolerances: tuple[tuple[float, float], ...] = ()  # rtol and atol of each part, if they differ
    first_step: float = 0
    longest_step: float = 0
    steps_between_outputs: int = 0
    wants_samples_apart: bool = False  # each with its own steps, even if that is slower
    recomputes: bool = False  # a called function's activations, in the backward pass

    def fill(self, options: Struct, sizes: Sequence[int]) -> None:
        """Sets the `solver` and the `rules` of a struct, for a state with parts of these sizes."""
        options.fill(self.solver.options(), options.pointer.solver)
        if self.solver.step:
            return
        tolerances = self.tolerances or [(self.solver.rtol, self.solver.atol)] * len(sizes)
        parts = [(size, *pair) for size, pair in zip(sizes, tolerances, strict=True) if size]
        kept = options.keep(ffi.new("odl_state_part[]", parts))
        limits = self.first_step, self.longest_step, self.steps_between_outputs
        options.pointer.rules = (*limits, len(parts), kept)


class Timetable:
    """The times of an odl_batch_problem."""

    def __init__(
        self, times: NDArray[Any], grid: NDArray[Any] | None = None, stops: Doubles | None = None
    ) -> None:
        self.count, self.first = len(times), float(times[0])
        self._fields = {"time_count": len(times), "times": ffi.from_buffer(times)}
        self._fields["time_precision"] = lib.ODL_F32 if times.dtype == np.float32 else lib.ODL_F64
        if grid is not None:
            self._fields |= {"grid_count": len(grid), "grid": ffi.from_buffer(grid)}
        if stops is not None:
            self._fields |= {"stop_count": len(stops), "stops": ffi.from_buffer("double[]", stops)}

    def problem(self, start_count: int) -> CData:
        """It is good while this timetable lives."""
        problem = ffi.new("odl_batch_problem *", self._fields)
        problem.start_count = start_count
        return problem


def split_outputs(outputs: Tensor, parts: Sequence[Tensor], sizes: Sequence[int]) -> list[Tensor]:
    """From [times][samples][the parts' sizes, and perhaps more] to [times][shape] for each part."""
    pieces, first = [], 0
    for part, size in zip(parts, sizes, strict=True):
        piece = outputs.narrow(-1, first, size).contiguous()
        pieces.append(
            piece if piece.shape[1:] == part.shape else piece.view(len(piece), *part.shape)
        )
        first += size
    return pieces
