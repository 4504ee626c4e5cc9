"""torchdiffeq's odeint() and odeint_adjoint(), on the library's solvers."""

import functools
import math
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from odelock._c import call, doubles, lib
from odelock._errors import ArgumentError, LimitError, OdelockWarning
from odelock._options import SolverOptions, check
from odelock._records import Solver
from odelock._solution import MOST_STEPS, TORCHDIFFEQ_MAX_ORDER, Call
from odelock._struct import Struct
from odelock.torch._problem import (
    Field,
    Stepping,
    Timetable,
    check_transforms,
    refuse_torchscript,
    times_of,
)
from odelock.torch._solve import solve

FIXED_OPTIONS = {"step_size", "grid_constructor"}
ADAPTIVE_OPTIONS = {"first_step", "max_step", "max_num_steps", "step_t", "jump_t"}
OPTIONS = FIXED_OPTIONS | ADAPTIVE_OPTIONS | {"max_order"}
# Options that we lack, at the values that ask for what we do anyway.
AS_WE_DO = {"interp": "linear", "perturb": False, "min_step": 0, "dtype": torch.float64}
AS_WE_DO |= {"safety": 0.9, "ifactor": 10, "dfactor": 0.2}
CALLBACKS = ("callback_step", "callback_accept_step", "callback_reject_step")

# Below this many values in y, what autograd keeps of a call is not worth a second call.
FEWEST_VALUES_TO_RECOMPUTE = 1 << 14


def solver_struct(options: Mapping[str, Any]) -> Struct:
    check(options, SolverOptions)
    solver = Struct(lib.odl_solver_defaults())
    solver.fill(options)
    return solver


def resolve(options: Mapping[str, Any]) -> Solver:
    solver = solver_struct(options)
    call(lib.odl_solver_resolve, solver.pointer, 0)
    return Solver.read(solver.pointer)


def adams_order(method: str, max_order: int) -> int:
    """torchdiffeq's formulas take up to max_order - 1 past slopes, and start with three."""
    if not 4 <= max_order <= TORCHDIFFEQ_MAX_ORDER:
        raise ArgumentError(f"max_order must be from 4 to {TORCHDIFFEQ_MAX_ORDER}, not {max_order}")
    return max_order - 1 if method == "explicit_adams" else max(max_order - 1, 4)


@functools.lru_cache(maxsize=64)
def solver_for(method: str, rtol: float, atol: float, max_order: int) -> Solver:
    """A fixed-step method gets a step that its grid will overrule."""
    asked = Call(method, rtol, atol, {})
    method = asked.our_method()
    if asked.is_adaptive():
        return resolve({"method": method, "rtol": rtol, "atol": atol})
    order = adams_order(method, max_order) if method.endswith("_adams") else None
    return resolve({"method": method, "step": 1.0, "adams_order": order})


def tolerances_of(name: str, given: Any, parts: int) -> list[float]:
    """One for each part. Of a tensor of them, the tightest holds."""
    if type(given) is float:
        values = [given] * parts
    else:
        each = given if isinstance(given, tuple | list) else [given] * parts
        values = [float(doubles(value, name).min()) for value in each]
    if len(values) != parts or not all(value >= 0 for value in values):
        raise ArgumentError(f"{name} must be a number from 0 up, or one for each part of y0")
    # To the library, 0 means the default.
    return [value or sys.float_info.min for value in values]


def options_in_use(options: Mapping[str, Any], solver: Solver) -> dict[str, Any]:
    """Like torchdiffeq, this warns of those that belong to another kind of method."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in OPTIONS and not (name in AS_WE_DO and value == AS_WE_DO[name]):
            known = ", ".join(sorted(OPTIONS))
            raise ArgumentError(f"odelock has no option {name}={value!r:.40}; it has {known}")
    used = FIXED_OPTIONS if solver.step else ADAPTIVE_OPTIONS
    used = used | {"max_order"} if solver.adams_order else used
    if unused := sorted(given.keys() & OPTIONS - used):
        warnings.warn(f"{solver.method} ignores {' and '.join(unused)}", OdelockWarning, 4)
    return {name: value for name, value in given.items() if name in used}


def positive(options: Mapping[str, Any], name: str) -> float:
    """0 if it is not given."""
    if name in options and not float(options[name]) > 0:
        raise ArgumentError(f"{name} must be above 0, not {options[name]}")
    return float(options.get(name, 0))


def grid_of_step(times: NDArray[Any], step: float) -> NDArray[Any]:
    """Whole steps from the first time, rounded as torchdiffeq's are, and a last one cut short."""
    first, last, real = times[0], times[-1], times.dtype.type
    steps = abs(last - first) / real(step)
    if not math.isfinite(steps + step):
        raise ArgumentError("the times and step_size must be finite")
    if steps > MOST_STEPS:
        raise LimitError(f"a run may take at most {MOST_STEPS} steps")
    sign = real(1 if last >= first else -1)
    inner = first + sign * (np.arange(math.ceil(steps + real(1)) - 1, dtype=real) * real(step))
    return np.concatenate([times[:1], inner[sign * inner < sign * last], times[-1:]])


def grid_for(field: Field, t: Tensor, times: NDArray[Any], options: Mapping[str, Any]) -> Any:
    if "grid_constructor" not in options:
        return (
            grid_of_step(times, positive(options, "step_size")) if "step_size" in options else times
        )
    if "step_size" in options:
        raise ArgumentError("give step_size or grid_constructor, but not both")
    grid = options["grid_constructor"](field.function, field.joined(field.parts), t)
    return times_of(grid).astype(times.dtype)


def run(
    func: Any, y0: Any, t: Any, asked: Call, event_fn: object, saves_memory: bool
) -> Tensor | tuple[Tensor, ...]:
    check_transforms()
    if event_fn is not None:
        raise ArgumentError("odelock has no event_fn; a solve with events needs torchdiffeq")
    for name in CALLBACKS:
        if hasattr(type(func), name) or name in getattr(func, "__dict__", ()):
            raise ArgumentError(f"odelock would not call the function's {name}")
    field, times = Field(func, y0), times_of(t)
    rtols = tolerances_of("rtol", asked.rtol, len(field.parts))
    atols = tolerances_of("atol", asked.atol, len(field.parts))
    max_order = asked.options.get("max_order") or TORCHDIFFEQ_MAX_ORDER
    solver = solver_for(asked.method, min(rtols), min(atols), max_order)
    options = options_in_use(asked.options, solver) if asked.options else {}
    if solver.step:
        stepping, timetable = Stepping(solver), Timetable(times, grid_for(field, t, times, options))
    else:
        steps = positive(options, "first_step"), positive(options, "max_step")
        budget = int(min(positive(options, "max_num_steps"), sys.maxsize))
        stepping = Stepping(solver, tuple(zip(rtols, atols, strict=True)), *steps, budget)
        stops = [doubles(options[n], n).ravel() for n in ("step_t", "jump_t") if n in options]
        timetable = Timetable(times, stops=np.concatenate(stops) if stops else None)
    if saves_memory and sum(part.numel() for part in field.parts) >= FEWEST_VALUES_TO_RECOMPUTE:
        stepping = stepping._replace(recomputes=True)
    return solve(field, t, stepping, timetable)


def outside_compilation(function: Callable[..., Any]) -> Callable[..., Any]:
    """Under torch.compile, a solve breaks the graph."""
    return torch.compiler.disable(function) if torch.compiler.is_compiling() else function


def odeint(
    func: Callable[..., Any],
    y0: Any,
    t: Tensor,
    *,
    rtol: Any = 1e-7,
    atol: Any = 1e-9,
    method: str | None = None,
    options: Mapping[str, Any] | None = None,
    event_fn: None = None,
) -> Any:
    """Solves y' = func(t, y) from y0 at t[0], into [len(t), *y0.shape], as torchdiffeq does.

    y0 is a tensor or a tuple of them. Gradients reach it, t, and every tensor that func uses.
    """
    asked = Call(method or "dopri5", rtol, atol, options or {})
    return outside_compilation(run)(func, y0, t, asked, event_fn, False)


def odeint_adjoint(
    func: Callable[..., Any],
    y0: Any,
    t: Tensor,
    *,
    rtol: Any = 1e-7,
    atol: Any = 1e-9,
    method: str | None = None,
    options: Mapping[str, Any] | None = None,
    event_fn: None = None,
    adjoint_rtol: Any = None,
    adjoint_atol: Any = None,
    adjoint_method: str | None = None,
    adjoint_options: Mapping[str, Any] | None = None,
    adjoint_params: Iterable[Tensor] | None = None,
) -> Any:
    """odeint() in less memory, with the same exact gradient.

    Nothing is solved backward in time, so the arguments for such a solve have nothing to set.
    """
    del adjoint_rtol, adjoint_atol, adjoint_method, adjoint_options, adjoint_params
    asked = Call(method or "dopri5", rtol, atol, options or {})
    return outside_compilation(run)(func, y0, t, asked, event_fn, True)


for function in (odeint, odeint_adjoint):
    function.__prepare_scriptable__ = refuse_torchscript  # type: ignore[attr-defined]
