"""From the arguments of audit(f, y0, t, ...) to the library's odl_ode_runs."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from odelock._c import Doubles, address, call, doubles, ffi, lib
from odelock._errors import ArgumentError, DataError
from odelock._field import (
    Field,
    GraphField,
    Layout,
    check_is_function,
    field_of_arrays,
    is_for_torch,
    is_random,
    is_tensor,
    with_arguments,
)
from odelock._options import SolverOptions, select
from odelock._records import Solver
from odelock._solution import Call, Solution, as_ode, given_solution, imitate, values_of
from odelock._struct import Struct
from odelock._watch import Watch

# From rest, an adaptive reference would leap over a brief forcing that the user's own steps meet.
# So it stops at up to this many of their times, and as many even ones.
REFERENCE_STOPS = 32


def checked_times(time: Any) -> Doubles:
    times = doubles(time, "time")
    if times.ndim != 1 or len(times) < 2:
        raise DataError(f"time has shape {times.shape}, and must be a list of two or more")
    forward = np.diff(times) * np.sign(times[-1] - times[0])
    if not (np.isfinite(times).all() and forward.min() >= 0 and forward.max() > 0):
        raise DataError("the times must be finite, run one way, and not all be the same")
    return times


def odeint_call(options: Mapping[str, Any]) -> Call:
    ours = {"step_size": options.get("step"), "max_num_steps": options.get("max_steps")}
    theirs = {name: value for name, value in ours.items() if value is not None}
    theirs |= {k: v for k, v in (options.get("options") or {}).items() if v is not None}
    return Call(options.get("method") or "dopri5", options.get("rtol"), options.get("atol"), theirs)


class FunctionUnderAudit:
    """A function, where it runs, and the solver that the user named."""

    def __init__(self, function: Any, start: Any, time: Any, options: Mapping[str, Any]) -> None:
        if not callable(function) or time is None:
            raise ArgumentError(
                "audit() takes a Model and data, or a function f(t, y), y0 and times"
            )
        self.start, self.time, self.times = start, time, checked_times(time)
        self.for_torch, self.solution = is_for_torch(function, start), options.get("solution")
        self.is_layer = isinstance(getattr(function, "solver", None), Solver)
        self.function, self.options = function, options
        self.asked = odeint_call(options)
        in_parts = isinstance(start, tuple) and len(start) > 0
        in_parts = in_parts and (is_tensor(start[0]) or isinstance(values_of(self.solution), tuple))
        is_column = isinstance(start, np.ndarray) and start.shape[1:] == (1,)
        batched = options.get("batched")
        self.layout = Layout.of(start, in_parts, not is_column if batched is None else batched)

    def names_our_solver(self) -> bool:
        """Whether the arguments are odelock's own, and not those of torchdiffeq's odeint()."""
        has_step = self.options.get("step") is not None
        if self.is_layer or self.options.get("adams_order") is not None:
            return not self.options.get("options")
        return has_step and (not self.for_torch or bool(self.asked.is_adaptive()))

    def names_odeint(self) -> bool:
        return self.solution is None and not self.names_our_solver()

    def is_locked_layer(self) -> bool:
        """Whether this is a NeuralODE under its own solver."""
        is_asked_nothing = not (select(self.options, SolverOptions) or self.asked.options)
        return self.is_layer and is_asked_nothing and self.solution is None

    def solver(self) -> dict[str, Any]:
        """Ours, or the nearest of ours. Empty if there is none."""
        given = select(self.options, SolverOptions)
        if self.names_our_solver():
            locked = self.is_layer and "method" not in given
            return (self.function.solver.options() if locked else {}) | given
        is_unnamed = self.solution is not None and "method" not in given
        if is_unnamed or self.asked.is_adaptive() is None:
            return {}
        return self.asked.our_solver(self.for_torch)

    def stops(self) -> Doubles:
        stops = self.asked.stops(self.times)
        if self.layout.is_large():
            return stops
        some = self.times[:: -(-len(self.times) // REFERENCE_STOPS)]
        even = np.linspace(self.times[0], self.times[-1], REFERENCE_STOPS)
        return np.concatenate([stops, some, even])

    def run_without_torchdiffeq(self, field: Field, watch: Watch) -> Solution | None:
        """None leaves the run to the library."""
        if self.solution is not None:
            name = self.options.get("method")
            solver = f"the {name} that gave the solution" if name else "the solution's solver"
            return given_solution(self.solution, self.start, field.layout, self.times, solver)
        if self.names_our_solver():
            return None
        calls = field.calls
        states = imitate(field, watch, self.asked, self.for_torch, self.times)
        source = " (odelock's, in place of torchdiffeq's)" if self.for_torch else ""
        return Solution(states, f"{self.asked}{source}", field.precision, field.calls - calls)


@contextlib.contextmanager
def field_and_run(
    audited: FunctionUnderAudit, watch: Watch
) -> Iterator[tuple[Field, Solution | None, GraphField | None]]:
    """The last is the same field as a graph, if it has one."""
    t0, args = audited.times[0], audited.options.get("args")
    if not audited.for_torch:
        function = with_arguments(audited.function, args)
        batched = audited.options.get("batched")
        field = field_of_arrays(function, audited.start, audited.layout, t0, batched)
        check_is_function(field, t0)
        yield field, audited.run_without_torchdiffeq(field, watch), None
        return

    from odelock.torch import _function as tensors

    with tensors.left_as_found(audited.function) as switch_to_evaluation:
        function = audited.function.net if audited.is_layer else audited.function
        function = with_arguments(tensors.taking_time(function), args)
        given = tensors.as_given(function, audited.start, audited.layout, t0)
        # Dropout has no one run to judge. Any other module keeps the mode that its user runs it in.
        if audited.solution is None and is_random(given.field(), t0):
            switch_to_evaluation()
        field = tensors.most_accurate(given, t0).field()
        check_is_function(field, t0)
        run: Solution | None
        if audited.is_locked_layer():
            solved = tensors.run_layer(audited.function, given, audited.time)
            run = given_solution(solved, audited.start, field.layout, audited.times, None)
        elif audited.names_odeint() and tensors.torchdiffeq_has(audited.asked.method):
            run = tensors.run_torchdiffeq(given, audited.asked, audited.time, audited.times)
        else:
            run = audited.run_without_torchdiffeq(field, watch)
        yield field, run, tensors.as_graph(given, t0)


@contextlib.contextmanager
def ode_runs(audited: FunctionUnderAudit, watch: Watch) -> Iterator[Struct]:
    with field_and_run(audited, watch) as (field, solution, graph):
        runs, slopes = Struct("odl_ode_runs"), field.speeds(audited.times[0])
        if graph:
            ode = ffi.new("odl_ode *", {"states": graph.starts.shape[1]})
            runs.fill({"ode": ode, "graph": graph.text, "parameters": graph.parameters})
            solution = solution and replace(solution, states=graph.by_sample(solution.states[0]))
        else:
            runs.fill({"ode": as_ode(field, watch)})
        source = graph or field
        names, of_states = graph.outputs(slopes) if graph else field.layout.outputs(slopes)
        runs.fill({"start_count": len(source.starts), "starts": address(source.starts)})
        runs.fill({"precision": source.precision, "horizon": audited.options.get("horizon")})
        runs.fill(audited.solver(), runs.pointer.solver)
        runs.fill_list("times", "time_count", audited.times)
        runs.fill_list("stops", "stop_count", audited.stops())
        runs.fill_list("output_names", "output_count", names)
        runs.fill({"output_of_state": ffi.from_buffer("size_t[]", of_states)})
        if solution:
            runs.fill(vars(solution) | {"states": address(solution.states)}, runs.pointer.solution)
        yield runs


def check_solver(layer: Any, start: Any, time: Any, asked: Solver) -> None:
    """Raises LockedError if the runs of a NeuralODE under that solver differ from its own."""
    solver = Struct(lib.odl_solver_defaults())
    solver.fill(asked.options())
    audited = FunctionUnderAudit(layer, start, time, layer.solver.options())
    with Watch(ffi.new("odl_monitor *"), None) as watch, ode_runs(audited, watch) as runs:
        call(lib.odl_check_ode_solver, runs.pointer, solver.pointer)
