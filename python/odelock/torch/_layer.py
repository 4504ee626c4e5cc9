"""Modules that keep a solver with their weights."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import torch
from torch import Tensor, nn

from odelock._c import call, lib
from odelock._errors import ArgumentError
from odelock._function_runs import check_solver
from odelock._model import Model
from odelock._options import SolverOptions
from odelock._records import Solver
from odelock.torch._models import to_model
from odelock.torch._odeint import (
    outside_compilation,
    resolve,
    solver_struct,
)
from odelock.torch._problem import (
    Field,
    Stepping,
    Timetable,
    check_transforms,
    refuse_torchscript,
    times_of,
)
from odelock.torch._sequential import unweighted_parts
from odelock.torch._solve import solve


class WithSolver(nn.Module):
    """The solver is part of the state dict: loading weights also loads the solver that trained
    them."""

    def __init__(self, func: Callable[..., Any], solver: Solver) -> None:
        super().__init__()
        if not callable(func):
            raise ArgumentError(f"func must be a module or a function, not {func!r:.60}")
        self.net, self._solver = func, solver

    @property
    def solver(self) -> Solver:
        return self._solver

    def to_model(
        self, states: Sequence[str] | None = None, *, inputs: Sequence[str] = (), y0: Any = None
    ) -> Model:
        """A copy as a Model, to save, audit, repair or export. See odelock.torch.to_model()."""
        return to_model(self.net, states=states, inputs=inputs, y0=y0, **self._solver.options())

    def get_extra_state(self) -> Tensor:
        """JSON, in a tensor because safetensors stores nothing else. `odelock import` reads it, and
        so it also tells of the modules that have no weights."""
        settings = self._solver.options() | unweighted_parts(self.net)
        return torch.tensor(list(json.dumps(settings).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        settings = json.loads(bytes(state.byte().tolist()))
        self._solver = resolve({k: v for k, v in settings.items() if k in vars(self._solver)})

    def extra_repr(self) -> str:
        return repr(self._solver)


class NeuralODE(WithSolver):
    """y' = func(t, y) on the CPU, under a solver of docs/methods.md that stays with it.

    An nn.Sequential is called with y alone.
    """

    def __init__(self, func: Callable[..., Any], **solver: Unpack[SolverOptions]) -> None:
        super().__init__(func, resolve(solver))

    def forward(
        self, y0: Any, t: Tensor, *, force: bool = False, **solver: Unpack[SolverOptions]
    ) -> Any:
        """Solves from y0 at t[0], into [len(t), *y0.shape], as odeint() does.

        Another solver than its own raises LockedError if it changes the result, unless forced.
        """
        return outside_compilation(self._solve)(y0, t, force, solver)

    def _solve(self, y0: Any, t: Tensor, force: bool, changes: Mapping[str, Any]) -> Any:
        check_transforms()
        field, times = Field(self.net, y0), times_of(t)
        solver = self._changed(changes, times) if changes else self._solver
        outputs = solve(
            field, t, Stepping(solver, wants_samples_apart=not solver.step), Timetable(times)
        )
        if changes and not force and times[0] != times[-1] and differ(solver, self._solver):
            check_solver(self, y0, t, solver)
        return outputs

    def _changed(self, changes: Mapping[str, Any], times: Any) -> Solver:
        """Another fixed-step method steps by the median interval, unless it is given a step."""
        own, asked = solver_struct(self._solver.options()), solver_struct(changes)
        intervals = np.abs(np.diff(np.unique(times)))
        step = float(np.median(intervals)) if len(intervals) else 1.0
        call(lib.odl_solver_complete, own.pointer, step, asked.pointer)
        return Solver.read(asked.pointer)

    def __prepare_scriptable__(self) -> None:
        refuse_torchscript()


def differ(a: Solver, b: Solver) -> bool:
    """The budget changes no result."""
    return replace(a, max_steps=None) != replace(b, max_steps=None)
