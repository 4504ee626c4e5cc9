"""Choosing the path of a solve."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from odelock._c import lib, text
from odelock.torch._called import CalledSolve, GradientNeededError
from odelock.torch._graph import trace
from odelock.torch._problem import Field, Stepping, Timetable, check_transforms, conformed
from odelock.torch._snapshot import Snapshot
from odelock.torch._symbols import UntraceableError
from odelock.torch._traced import solve_graph


@dataclass(frozen=True)
class Explanation:
    """Which path a function takes, and why."""

    traced: bool
    reason: str

    def __str__(self) -> str:
        path = "traced, and run in C" if self.traced else "called from C for the whole batch"
        return f"The function is {path}: {self.reason}."


def explain(func: Callable[..., Any], y0: Any, t: Any = (0,)) -> Explanation:
    """Says whether odeint() and NeuralODE would trace func(t, y) from this start, and why."""
    check_transforms()
    try:
        graph = trace(Field(func, y0), float(t[0]))[0]
    except UntraceableError as refusal:
        return Explanation(False, str(refusal))
    if graph.is_slow:
        return Explanation(False, "it has a graph, but one of this size is slower than PyTorch")
    kinds = [node[0] for node in graph.nodes]
    counts = {
        "sample": graph.samples,
        "state": sum(graph.sizes),
        "context value": len(graph.slope) - sum(graph.sizes),
        "network": kinds.count("network"),
        "other node": len(kinds) - kinds.count("network") - kinds.count("state"),
    }
    samples, *others = [f"{n} {name}{'s' * (n != 1)}" for name, n in counts.items() if n]
    return Explanation(True, f"{samples}, with a graph of {', '.join(others)}")


def moved_with_time(field: Field, t: Tensor, parts: Sequence[Tensor], sign: int) -> list[Tensor]:
    """The same values [len(t)][shape], with the derivative sign * f(t, y) by their times."""
    times = t.to(field.dtype)
    with torch.no_grad():
        slopes = [field.slopes(at, [p[k].clone() for p in parts]) for k, at in enumerate(times)]
    moved = []
    for part, rows in zip(parts, zip(*slopes, strict=True), strict=True):
        rates = torch.stack([conformed(row.detach(), part[0]) for row in rows]).to(part)
        moved.append(
            part + sign * rates * (times - times.detach()).view(-1, *[1] * (part.ndim - 1))
        )
    return moved


@functools.cache
def is_implicit(method: str) -> bool:
    methods = map(lib.odl_method_at, range(lib.odl_method_count()))
    return any(known.implicit and text(known.name) == method for known in methods)


def shows_a_gradient(field: Field) -> bool:
    weights = field.owner.parameters() if isinstance(field.owner, nn.Module) else ()
    return any(tensor.requires_grad for tensors in (field.parts, weights) for tensor in tensors)


def solve_called(
    field: Field, snapshot: Snapshot, stepping: Stepping, timetable: Timetable
) -> Sequence[Tensor]:
    """A record shortens some adaptive steps, so it is kept only for a gradient. If that is by a
    tensor that the function closes over, only a call can tell."""
    records = torch.is_grad_enabled()
    if records and not stepping.solver.step and not shows_a_gradient(field):
        with contextlib.suppress(GradientNeededError):
            return CalledSolve(field, stepping.recomputes, records=False).solve(stepping, timetable)
        snapshot.restore()
    return CalledSolve(field, stepping.recomputes, records).solve(stepping, timetable)


def solve_parts(field: Field, stepping: Stepping, timetable: Timetable) -> Sequence[Tensor]:
    if not any(map(Tensor.numel, field.parts)):
        return [part.expand(timetable.count, *part.shape).clone() for part in field.parts]
    snapshot = Snapshot(field.owner)
    try:
        graph, constants = trace(field, timetable.first)
    except UntraceableError:
        pass  # Outside this clause, the function's own exceptions are not chained to it.
    else:
        if not graph.is_slow or stepping.wants_samples_apart or is_implicit(stepping.solver.method):
            return solve_graph(field, graph, constants, stepping, timetable)
    snapshot.restore()
    return solve_called(field, snapshot, stepping, timetable)


def solve(field: Field, t: Tensor, stepping: Stepping, timetable: Timetable) -> Any:
    """Gradients by the times are those of the exact solution: y(t) moves with its own slope, and a
    later t[0] is the same as a start that lies further back along its slope."""
    if not (t.requires_grad and torch.is_grad_enabled()):
        return field.joined(solve_parts(field, stepping, timetable))
    starts = moved_with_time(field, t[:1], [part[None] for part in field.parts], -1)
    field.parts = [start[0] for start in starts]
    outputs = solve_parts(field, stepping, timetable)
    return field.joined(moved_with_time(field, t, outputs, 1))
