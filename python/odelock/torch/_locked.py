"""The lock alone, for a module that torchdiffeq goes on solving."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor, nn

from odelock._errors import ArgumentError, LockedError
from odelock._records import Solver
from odelock._solution import TORCHDIFFEQ_MAX_ORDER, TUNING_OPTIONS, Call
from odelock.torch._layer import WithSolver, differ
from odelock.torch._odeint import ADAPTIVE_OPTIONS, resolve, solver_for
from odelock.torch._problem import is_sequential

# These move torchdiffeq's result by no more than its tolerances do, so they are not locked.
FREE_OPTIONS = (TUNING_OPTIONS | ADAPTIVE_OPTIONS) - {"perturb"}


def solver_of_keywords(keywords: Mapping[str, Any]) -> Solver:
    """From those of torchdiffeq's odeint(). It keeps only what the method reads."""
    options = keywords.get("options") or {}
    if unknown := sorted(options.keys() - FREE_OPTIONS - {"step_size", "max_order"}):
        raise ArgumentError(f"the option {unknown[0]} changes the steps, and cannot be locked")
    try:
        tolerances = float(keywords.get("rtol", 1e-7)), float(keywords.get("atol", 1e-9))
    except (TypeError, ValueError):
        raise ArgumentError("a locked rtol or atol must be one number") from None
    max_order = options.get("max_order") or TORCHDIFFEQ_MAX_ORDER
    solver = solver_for(keywords.get("method") or "dopri5", *tolerances, max_order)
    if solver.step and options.get("step_size") is None:
        raise ArgumentError(f"{solver.method} needs a step_size, or its steps would change with t")
    if solver.adams_order and max_order == 5:
        raise ArgumentError("a max_order of 5 cannot be locked; take 4, or 6 and more")
    step = float(options["step_size"]) if solver.step else None
    return resolve(solver.options() | {"step": step})


def keywords_of_solver(solver: Solver) -> dict[str, Any]:
    if not solver.step:
        keywords: dict[str, Any] = {"rtol": solver.rtol, "atol": solver.atol, "options": {}}
    else:
        keywords = {"options": {"step_size": solver.step}}
    if order := solver.adams_order:
        keywords["options"]["max_order"] = order + (order > 4 or solver.method == "explicit_adams")
    is_other = Call(solver.method, None, None, {}).is_adaptive() == bool(solver.step)
    if is_other or keywords["options"].get("max_order") in (1, 2, 3, 5):
        raise ArgumentError(f"torchdiffeq has no {solver}")
    return keywords | {"method": solver.method}


class Locked(WithSolver):
    """A module that stays with torchdiffeq, on any device. This only stores and enforces the
    solver's settings, in the state dict that a NeuralODE has.

    `odeint` is torchdiffeq's odeint or odeint_adjoint, and the keywords are its own.
    """

    def __init__(
        self, func: Callable[..., Any], odeint: Callable[..., Any], **keywords: Any
    ) -> None:
        super().__init__(func, solver_of_keywords(keywords))
        self.odeint = odeint
        options = (keywords.get("options") or {}).items()
        self._others = {k: v for k, v in keywords.items() if k not in ("method", "rtol", "atol")}
        self._others["options"] = {name: value for name, value in options if name in FREE_OPTIONS}

    def forward(self, y0: Any, t: Tensor, *, force: bool = False, **keywords: Any) -> Any:
        """Keywords that change the solver raise LockedError, unless they are forced."""
        asked = merged(keywords_of_solver(self._solver), self._others)
        if keywords.get("method", asked["method"]) != asked["method"]:
            asked = asked | {"options": {}}
        asked = merged(asked, keywords)
        if keywords and not force and self._is_changed_by(asked):
            raise LockedError(
                f"the module was trained with {keywords_of_solver(self._solver)}, and this call "
                f"asks for {keywords}; pass force=True once odelock.audit() finds it independent"
            )
        return self.odeint(
            OfState(self.net) if is_sequential(self.net) else self.net, y0, t, **asked
        )

    def _is_changed_by(self, keywords: Mapping[str, Any]) -> bool:
        try:
            return differ(solver_of_keywords(keywords), self._solver)
        except ArgumentError:
            return True


def merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    options = {**(first.get("options") or {}), **(second.get("options") or {})}
    return {**first, **second, "options": options}


class OfState(nn.Module):
    """An nn.Sequential as f(t, y). odeint_adjoint() needs a module, to find the weights."""

    def __init__(self, net: Callable[..., Any]) -> None:
        super().__init__()
        self.net = net

    def forward(self, _t: Tensor, y: Any) -> Any:
        return self.net(y)
