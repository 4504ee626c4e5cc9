"""A function of tensors f(t, y) as a function of arrays, for an audit."""

import contextlib
import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

OnArrays = Callable[[float, Any], Any]


def widened(value: Any) -> Any:
    return value.double() if isinstance(value, Tensor) and value.dtype == torch.float32 else value


class Widening(TorchFunctionMode):
    """Lets float64 states meet the float32 weights and constants that a function has captured."""

    def __torch_function__(
        self, function: Any, _types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        in_place = function.__name__.endswith("_")
        if not in_place and any(getattr(arg, "dtype", None) == torch.float64 for arg in args):
            args = [widened(arg) for arg in args]
            kwargs = {name: widened(value) for name, value in kwargs.items()}
        return function(*args, **kwargs)


def wrap(function: Any, context: Any, **like: Any) -> OnArrays:
    """A module is copied, to run it in evaluation mode, where it is a function."""
    takes_time = getattr(type(function), "forward", None) is not nn.Sequential.forward
    if isinstance(function, nn.Module):
        function = copy.deepcopy(function).to(like["dtype"]).eval()

    def evaluate(t: float, state: Any) -> Any:
        in_parts = isinstance(state, tuple)
        pieces = tuple(torch.tensor(piece, **like) for piece in (state if in_parts else [state]))
        time = [torch.tensor(t, **like)] if takes_time else []
        with context:
            slopes = function(*time, pieces if in_parts else pieces[0])
        return [s.numpy(force=True) for s in slopes] if in_parts else slopes.numpy(force=True)

    return evaluate


def on_arrays(function: Any, start: Any, t: float, state: Any) -> OnArrays:
    """Tries `function` on `state` at time t. Float32's rounding swamps the differences that give
    Jacobians, so the type of `start` is the last resort."""
    start = torch.as_tensor(start)
    for context in (contextlib.nullcontext(), Widening()):
        with contextlib.suppress(RuntimeError, TypeError, ValueError):
            evaluate = wrap(function, context, dtype=torch.float64, device=start.device)
            evaluate(t, state)
            return evaluate
    return wrap(function, contextlib.nullcontext(), dtype=start.dtype, device=start.device)
