"""The general path: the library's solver calls the function for the whole batch.

Each call joins the caller's own autograd graph, in a chain

    y0 -> Link -> point -> f -> slopes -> Link -> point -> f -> slopes -> ... -> Link -> outputs

The backward pass of a Link sweeps the library's tape back to the call before it. So autograd finds
the function's products, and reaches whatever tensors the function uses.
"""

import weakref
from collections.abc import Sequence
from types import TracebackType
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from odelock._c import CData, call, ffi, lib
from odelock._errors import ArgumentError, Error
from odelock._struct import Struct, field_types
from odelock.torch._problem import (
    PRECISIONS,
    Field,
    Stepping,
    Timetable,
    address_of,
    apply,
    check_is_first_derivative,
    check_is_on_cpu,
    conformed,
    split_outputs,
)

START, OUTPUTS = 0, -1  # in place of an evaluation's place on the tape


class GradientNeededError(Exception):
    """A solve that keeps no record has met a slope that needs a gradient."""


class Evaluation(NamedTuple):
    place: int
    point: Tensor | None  # one of its parts, which keeps the chain whole where f ignores y
    slopes: Sequence[Tensor]


def keep_exception(_kind: object, raised: BaseException, trace: TracebackType | None) -> None:
    """cffi cannot raise through C, so the solve does once the library has returned."""
    if trace is not None:
        ffi.from_handle(trace.tb_frame.f_locals["user"])().raised = raised.with_traceback(trace)


def on_slope(t: float, place: int, user: CData) -> bool:
    ffi.from_handle(user)().evaluate(t, place)
    return True


def on_jacobian(t: float, dfdy: CData, user: CData) -> bool:
    ffi.from_handle(user)().linearise(t, dfdy)
    return True


CALLBACKS = {
    name: ffi.callback(
        field_types(ffi.typeof("odl_batch_function"))[name], f, error=False, onerror=keep_exception
    )
    for name, f in (("slope", on_slope), ("jacobian", on_jacobian))
}


class CalledSolve:
    """One solve, and the sweeps back through it. It lives as long as its Links."""

    def __init__(self, field: Field, recomputes: bool, records: bool) -> None:
        self.field, self.recomputes = field, recomputes
        self.sizes = [part.numel() for part in field.parts]
        self.point, self.slopes = torch.empty(2, sum(self.sizes), dtype=field.dtype).unbind()
        self.point_parts, self.slope_parts = self.parts_of(self.point), self.parts_of(self.slopes)
        self.handle = ffi.new_handle(weakref.ref(self))
        self.raised: BaseException | None = None
        self.standing = [Evaluation(START, None, field.parts)] if records else []
        self.tape: CData = None
        self.is_zero = ffi.new("bool *")
        self.position: tuple[int, int] | None = None  # of the sweep: autograd's pass, and a place

    def parts_of(self, flat: Tensor) -> Sequence[Tensor]:
        pieces = flat.split(self.sizes) if len(self.sizes) > 1 else (flat,)
        return [piece.view(p.shape) for piece, p in zip(pieces, self.field.parts, strict=True)]

    def raise_kept(self) -> None:
        if self.raised is not None:
            raised, self.raised = self.raised, None
            raise raised from raised.__cause__

    def slopes_at(self, t: Tensor, *parts: Tensor) -> list[Tensor]:
        slopes = []
        for slope, part in zip(self.field.slopes(t, parts), self.point_parts, strict=True):
            check_is_on_cpu(slope, "the function's result")
            slopes.append(conformed(slope if slope.dtype is part.dtype else slope.to(part), part))
        return slopes

    def slopes_at_copies(self, t: Tensor, *parts: Tensor) -> list[Tensor]:
        """The function may write into its argument."""
        return self.slopes_at(t, *[part.clone() for part in parts])

    def linked(self, place: int, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        """Makes `tensors` follow from the last evaluation that stands."""
        before = self.standing[-1]
        return apply(Link, (self, place, before.place, tensors), before.point, *before.slopes)

    def evaluate(self, time: float, place: int) -> None:
        t = torch.scalar_tensor(time, dtype=self.field.dtype)
        parts: Sequence[Tensor] = [part.clone() for part in self.point_parts]
        if not self.standing:
            slopes = self.slopes_at(t, *parts)
            if torch.is_grad_enabled() and any(slope.requires_grad for slope in slopes):
                raise GradientNeededError
        else:
            while self.standing[-1].place >= place:
                self.standing.pop()
            parts = self.linked(place, parts)
            if self.recomputes:
                slopes = checkpoint(self.slopes_at_copies, t, *parts, use_reentrant=False)
            else:
                slopes = self.slopes_at(t, *parts)
            self.standing.append(Evaluation(place, parts[0], slopes))
        for into, slope in zip(self.slope_parts, slopes, strict=True):
            into.copy_(slope.detach())

    def linearise(self, time: float, dfdy: CData) -> None:
        def flat_slopes(point: Tensor) -> Tensor:
            t = torch.scalar_tensor(time, dtype=point.dtype)
            return torch.cat([s.ravel() for s in self.slopes_at_copies(t, *self.parts_of(point))])

        jacobian = torch.autograd.functional.jacobian(flat_slopes, self.point.clone())
        ffi.memmove(dfdy, jacobian.double().contiguous().numpy(), 8 * jacobian.numel())

    def solve(self, stepping: Stepping, timetable: Timetable) -> Sequence[Tensor]:
        parts, function = self.field.parts, Struct("odl_batch_function")
        function.fill({"states": len(self.point), "precision": PRECISIONS[self.field.dtype]})
        function.fill({"point": address_of(self.point), "slopes": address_of(self.slopes)})
        function.fill(CALLBACKS | {"user": self.handle})
        stepping.fill(function, self.sizes)
        start = torch.cat([part.detach().ravel() for part in parts])
        shape = parts[0].shape if len(parts) == 1 else start.shape
        outputs = start.new_empty((timetable.count, *shape))
        problem = timetable.problem(1)
        problem.starts = address_of(start)
        tape = ffi.new("odl_batch_tape **") if self.standing else ffi.NULL
        try:
            call(lib.odl_batch_solve_function, function.pointer, problem, address_of(outputs), tape)
            if tape:
                self.tape = ffi.gc(tape[0], lib.odl_batch_tape_free)
                (outputs,) = self.linked(OUTPUTS, [outputs])
        except Error:
            self.raise_kept()
            raise
        finally:
            self.standing = []  # which would hold the Links that hold this
        return (outputs,) if len(parts) == 1 else split_outputs(outputs, parts, self.sizes)

    def flattened(self, gradients: Sequence[Tensor | None]) -> Tensor | None:
        if len(gradients) == 1:
            return None if gradients[0] is None else gradients[0].contiguous()
        for into, gradient in zip(self.slope_parts, gradients, strict=True):
            into.zero_() if gradient is None else into.copy_(gradient)
        return self.slopes

    def pull(self, by_point: Tensor | None, place: int) -> Sequence[Tensor | None]:
        """Gives the gradient by the slopes at `place`."""
        is_single = len(self.sizes) == 1
        result = torch.empty_like(self.point_parts[0] if is_single else self.point)
        given = self.tape, address_of(by_point), place, address_of(result), self.is_zero
        if lib.odl_batch_tape_pull(*given, ffi.NULL) != lib.ODL_OK:
            self.raise_kept()
        self.position = torch._C._current_graph_task_id(), place
        if self.is_zero[0] and place != START:
            return [None] * len(self.sizes)
        if self.is_zero[0]:
            result.zero_()
        return (result,) if is_single else self.parts_of(result)

    def sweep(self, gradients: Sequence[Tensor | None], place: int, before: int) -> Sequence[Any]:
        """From the gradient by what the Link at `place` gave, to that by what it took."""
        check_is_first_derivative()
        if self.tape is None:
            raise ArgumentError(
                "the function differentiates through the solve that it is part of; it may take "
                "gradients by y with torch.autograd.grad(), but may not call backward()"
            )
        flat = self.flattened(gradients)
        if place == OUTPUTS:
            lib.odl_batch_tape_rewind(self.tape, address_of(flat))
            return self.pull(None, before)
        # A loss on tensors that the function kept, and not on the outputs, enters the chain here.
        if self.position != (torch._C._current_graph_task_id(), place):
            lib.odl_batch_tape_rewind(self.tape, ffi.NULL)
            self.pull(None, place)
        return self.pull(flat, before)


class Link(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, job: tuple[CalledSolve, int, int, Sequence[Tensor]], *_before: Any
    ) -> Any:
        ctx.solve, ctx.place, ctx.before, results = job
        ctx.set_materialize_grads(False)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        return None, None, *ctx.solve.sweep(gradients, ctx.place, ctx.before)
