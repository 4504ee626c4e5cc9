"""The run that an audit of a function judges: the one that the user's own solver gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from odelock._c import CData, Doubles, address, call, doubles, ffi, lib, text
from odelock._errors import ArgumentError, DataError, LimitError, SolverError
from odelock._field import Field, Layout, agree
from odelock._struct import Struct
from odelock._watch import Watch

# Of the past slopes in torchdiffeq's Adams methods, whose max_order counts one more.
TORCHDIFFEQ_MAX_ORDER = 12
# As many as the library allows a run's output times.
MOST_STEPS = 10**8
# These tune torchdiffeq's step control, and move its result by no more than its tolerances do.
TUNING_OPTIONS = {"first_step", "safety", "ifactor", "dfactor", "dtype", "norm", "perturb"}
KNOWN_OPTIONS = {"step_size", "max_order", "max_num_steps", "max_step", "step_t", "jump_t"}


@dataclass(frozen=True)
class Solution:
    states: Doubles  # [starts][times][states]; not finite where the solver failed
    solver: str | None  # in words; None for one of ours
    precision: str = "f64"
    evaluations: int | None = None


@dataclass(frozen=True)
class Call:
    """The arguments of torchdiffeq's odeint() that choose its solver. None is its default."""

    method: str
    rtol: Any
    atol: Any
    options: Mapping[str, Any]

    def is_adaptive(self) -> bool | None:
        """None for a method that odelock lacks."""
        for method in map(lib.odl_method_at, range(lib.odl_method_count())):
            if text(method.name).lower() == self.our_method().lower():
                return method.adapts_unasked
        return None

    def our_method(self) -> str:
        return "implicit_adams" if self.method == "fixed_adams" else self.method

    def our_solver(self, for_torch: bool) -> dict[str, Any]:
        """The nearest of our solvers, without the settings that the method ignores."""
        solver: dict[str, Any] = {"method": self.our_method()}
        if self.is_adaptive():
            tolerances = {"rtol": least(self.rtol), "atol": least(self.atol)}
            return solver | tolerances | {"max_steps": self.options.get("max_num_steps")}
        if self.method.endswith("_adams") and (for_torch or "max_order" in self.options):
            solver["adams_order"] = self.options.get("max_order", TORCHDIFFEQ_MAX_ORDER) - 1
        return solver | {"step": least(self.options.get("step_size"))}

    def stops(self, times: Doubles) -> Doubles:
        """The times that the options forbid an adaptive step to cross."""
        named = [self.options.get(name) for name in ("step_t", "jump_t")]
        found = [doubles(given, "step_t").ravel() for given in named if given is not None]
        if math.isfinite(longest := float(self.options.get("max_step", math.inf))):
            found.append(even_grid(times, longest))
        return np.concatenate([[], *found]) if self.is_adaptive() is not False else np.empty(0)

    def __str__(self) -> str:
        if self.is_adaptive() is False and "grid_constructor" not in self.options:
            step = least(self.options.get("step_size"))
            return self.method + (f", step {step:g}" if step else ", stepping from time to time")
        tolerances = {"rtol": least(self.rtol), "atol": least(self.atol)}
        return self.method + "".join(f", {k} {v:.3g}" for k, v in tolerances.items() if v)


def least(setting: Any) -> float | None:
    """torchdiffeq takes a tolerance for each part of a state, or for each value."""
    parts = setting if isinstance(setting, tuple | list) else [setting]
    return None if setting is None else min(doubles(p, "a setting").min() for p in parts) or None


def even_grid(times: Doubles, step: float) -> Doubles:
    """From the first time to the last, where the last step is cut short."""
    span = times[-1] - times[0]
    if not step > 0:
        raise ArgumentError(f"a step must be above 0, not {step}")
    if abs(span) / step > MOST_STEPS:
        raise LimitError(f"a run may take at most {MOST_STEPS} steps")
    count = math.ceil(abs(span) / step * (1 - 1e-12))
    return np.append(times[0] + math.copysign(step, span) * np.arange(count), times[-1])


def precision_of(dtype: object) -> str:
    """For a dtype of any library."""
    return "f32" if str(dtype).endswith(("32", "16")) else "f64"


def with_time_first(values: Any, start: Doubles, count: int) -> Doubles:
    """Finds the axis of time, along which `values` has `count` entries and begins at `start`."""
    array = doubles(values, "solution")
    views = [np.moveaxis(array, axis, 0) for axis in range(array.ndim)]
    for view in views:
        if view.shape == (count, *start.shape) and agree(start, view[0]):
            return view
    if array.shape == (count - 1, *start.shape):  # as diffrax gives the last time alone
        return np.concatenate([start[None], array])
    raise DataError(
        f"solution has shape {array.shape}, and must hold a state of shape {start.shape} for each "
        f"of the {count} times, beginning with y0"
    )


def values_of(solution: Any) -> Any:
    """diffrax's result has its states in `ys`, and SciPy's in `y`."""
    return getattr(solution, "ys", getattr(solution, "y", solution))


def flatten_run(parts: list[Doubles], layout: Layout) -> Doubles:
    """From [times, ...] for each part to [starts][times][states]."""
    states = np.concatenate([part.reshape(len(part), layout.count, -1) for part in parts], axis=2)
    return np.ascontiguousarray(states.swapaxes(0, 1))


def given_solution(
    solution: Any, start: Any, layout: Layout, times: Doubles, solver: str | None
) -> Solution:
    own_times = getattr(solution, "ts", getattr(solution, "t", None))
    if own_times is not None and not callable(own_times):  # a tensor's t() transposes it
        own_times = doubles(own_times, "the solution's times")
        wanted = times[-len(own_times) :]
        slack = 1e-6 * np.abs(times).max()  # float32's rounding
        if own_times.shape != wanted.shape or not np.allclose(own_times, wanted, 0, slack):
            raise DataError("the solution is at other times than those given to audit()")
    values, starts = layout.parts(values_of(solution)), layout.parts(start)
    if len(values) != len(starts):
        raise DataError(f"solution has {len(values)} parts, but y0 has {len(starts)}")
    parts = [
        with_time_first(part, doubles(first, "the start"), len(times))
        for part, first in zip(values, starts, strict=True)
    ]
    return Solution(
        flatten_run(parts, layout), solver, precision_of(getattr(values[0], "dtype", None))
    )


def as_ode(field: Field, watch: Watch) -> CData:
    """An odl_ode, which is good while `watch` is open."""
    size = field.starts.shape[1]

    def slope(t: float, state: CData, _inputs: CData, slopes: CData, _user: CData) -> None:
        given = np.frombuffer(ffi.buffer(state[0:size]))
        np.frombuffer(ffi.buffer(slopes[0:size]))[:] = field.slope(t, given)

    ode = ffi.new("odl_ode *", {"states": size})
    ode.slope = watch.callback(ffi.typeof(ode.slope), slope)
    return ode


def solve(
    field: Field, watch: Watch, solver: Mapping[str, Any], times: Doubles, stops: Doubles
) -> Doubles:
    """Gives [starts][times][states]. No step crosses a stop, since an idle input changes there."""
    ode, settings = as_ode(field, watch), Struct(lib.odl_solver_defaults())
    settings.fill(solver)
    rows = np.unique(np.append(stops, times.min()))
    changing = np.arange(len(rows), dtype=np.float64)
    ode.inputs, ode.input_rows = 1, len(rows)
    ode.input_times, ode.input_values = address(rows), address(changing)
    states = np.full((len(field.starts), len(times), ode.states), np.nan)
    for start, out in zip(field.starts, states, strict=True):
        try:
            run = address(start), address(times), len(times), address(out), ffi.NULL
            call(lib.odl_solve, ode, settings.pointer, *run)
        except SolverError:
            break
    return states


def solve_on_grid(field: Field, watch: Watch, solver: dict[str, Any], grid: Doubles) -> Doubles:
    steps = np.abs(np.diff(grid))
    if not solver["method"].endswith("_adams"):
        return solve(field, watch, solver | {"step": 2 * steps.max()}, grid, grid)
    # An Adams method would start afresh at each stop.
    even = steps[:-1] if steps[-1] < 0.999 * steps[0] else steps
    if not np.allclose(even, steps[0], 1e-3, 0):
        raise ArgumentError(
            "an Adams method at uneven times needs torchdiffeq; install it, or pass solution="
        )
    return solve(field, watch, solver | {"step": even.mean()}, grid, grid[len(even) + 1 :])


def interpolate(grid: Doubles, states: Doubles, times: Doubles) -> Doubles:
    """Linearly, along the second axis."""
    direction = np.sign(grid[-1] - grid[0])
    place = np.interp(direction * times, direction * grid, np.arange(len(grid)))
    before, after = np.floor(place).astype(int), np.ceil(place).astype(int)
    share = (place - before)[:, None]
    return np.ascontiguousarray((1 - share) * states[:, before] + share * states[:, after])


def imitate(field: Field, watch: Watch, asked: Call, for_torch: bool, times: Doubles) -> Doubles:
    """Our method at torchdiffeq's steps: a fixed-step method steps from each time to the next, or
    else along a grid of step_size, from which the outputs are interpolated."""
    for name, value in asked.options.items():
        if name not in TUNING_OPTIONS | KNOWN_OPTIONS and (name, value) != ("interp", "linear"):
            raise ArgumentError(
                f"options[{name!r}] has no counterpart in odelock's solvers; pass solution="
            )
    solver = asked.our_solver(for_torch)
    if asked.is_adaptive() is not False:
        return solve(field, watch, solver, times, asked.stops(times))
    grid = even_grid(times, solver["step"]) if solver["step"] else times[is_new(times)]
    return interpolate(grid, solve_on_grid(field, watch, solver, grid), times)


def is_new(times: Doubles) -> Any:
    """Whether each time differs from the one before."""
    return np.diff(times, prepend=np.nan) != 0
