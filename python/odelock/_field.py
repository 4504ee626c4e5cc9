"""A Python function f(t, y), as something that the library can solve."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from odelock._c import Doubles, doubles
from odelock._errors import ArgumentError, DataError


@dataclass(frozen=True)
class Field:
    starts: Doubles  # [start_count][states]
    slope: Callable[[float, Doubles], Doubles]  # on one flat state


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def is_for_torch(function: object, start: Any) -> bool:
    return is_module(function) or is_tensor(
        start[0] if isinstance(start, tuple) and start else start
    )


def as_field(function: Callable[..., Any], start: Any, t0: float, batched: bool) -> Field:
    """With `batched`, the first of two or more axes counts separate starts."""
    for_torch = is_for_torch(function, start)
    in_parts = for_torch and isinstance(start, tuple) and is_tensor(start[0])
    parts = [doubles(part, "the start") for part in (start if in_parts else [start])]
    batched = batched and all(part.ndim > 1 and len(part) == len(parts[0]) for part in parts)
    if any(part.size == 0 for part in parts):
        raise DataError("the start state is empty")
    rows = [part.reshape(len(part) if batched else 1, -1) for part in parts]
    # PyTorch's modules expect the batch axis, and functions written for SciPy do not.
    axis = (1,) if for_torch else ()
    shapes = [axis + part.shape[1:] if batched else part.shape for part in parts]
    ends = np.cumsum([row.shape[1] for row in rows])
    spans = [slice(end - row.shape[1], end) for end, row in zip(ends, rows, strict=True)]
    starts = np.hstack(rows)

    def shaped(state: Doubles) -> Any:
        pieces = [state[span].reshape(shape) for span, shape in zip(spans, shapes, strict=True)]
        return tuple(pieces) if in_parts else pieces[0]

    if for_torch:
        from odelock.torch._function import on_arrays

        function = on_arrays(function, start[0] if in_parts else start, t0, shaped(starts[0]))

    def slope(t: float, state: Doubles) -> Doubles:
        result = function(t, shaped(state))
        slopes = np.concatenate(
            [np.ravel(piece) for piece in (result if in_parts else [result])], dtype=np.float64
        )
        if slopes.size != state.size:
            raise DataError(f"f(t, y) gives {slopes.size} values for a state of {state.size}")
        return slopes

    return Field(starts, slope)


def from_odeint(
    solver: dict[str, Any], options: Mapping[str, Any], for_torch: bool
) -> dict[str, Any]:
    """Our solver options for the arguments of torchdiffeq's odeint()."""
    ignored = {"first_step", "safety", "ifactor", "dfactor", "dtype", "norm", "perturb"}
    for name in options.keys() - ignored - {"step_size", "max_order", "max_num_steps"}:
        raise ArgumentError(f"options[{name!r}] has no counterpart in odelock's solvers")
    step = options.get("step_size")
    solver = {"step": step and float(step), "max_steps": options.get("max_num_steps")} | solver
    method = solver.setdefault("method", "dopri5")
    if method == "fixed_adams":
        method = solver["method"] = "implicit_adams"
    if method.endswith("_adams") and (for_torch or "max_order" in options):
        solver.setdefault("adams_order", options.get("max_order", 12) - 1)
    return solver
