"""Recording what one call of f(t, y) does to t and y.

They are passed in as Traced tensors, which hold no memory, so nothing can read their values unseen.
Whatever f works out without them, PyTorch does as usual, with its gradient. Where such a tensor
meets a traced one, it is noted as a constant of this call.
"""

import contextlib
import numbers
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from odelock._errors import ArgumentError
from odelock.torch._operations import IN_PLACE, INDEXING, READ_THE_FORM, RULES, TAKE_THE_FORM
from odelock.torch._problem import check_is_on_cpu
from odelock.torch._symbols import UntraceableError

# An argument in a form that can be hashed: a plain value, or a tuple whose first item is its kind.
#     (Traced, number, shape)   (Tensor, number, shape, dtype)   (slice, start, stop, step)
#     (list or tuple, *items)   (Indices, shape, dtype, *values)
Argument: TypeAlias = Any
PLAIN = {int, float, bool, str, type(None), type(...)}
PLAIN |= {torch.dtype, torch.device, torch.memory_format, torch.layout}
# Their values are part of the record, which has to stay short.
MOST_INDICES = 4096

# One of the RULES, its arguments, and its keywords in pairs. Its results take the next numbers.
Step: TypeAlias = tuple[Callable[..., Any], Argument, tuple[tuple[str, Argument], ...]]
# The shape of a step's result, or a list of them, by dtype and step. PyTorch has to run a step only
# if it is not here.
SHAPES: dict[tuple[torch.dtype, Step], torch.Size | list[torch.Size]] = {}
MOST_KEPT_SHAPES = 1 << 14

wrapper_tensor = Tensor._make_wrapper_subclass


class Indices:
    """The kind of an argument that is a tensor of indices."""


class Record(NamedTuple):
    """All that decides the graph. Traced tensor 0 is t, and the parts of y follow it."""

    dtype: torch.dtype
    shapes: tuple[torch.Size, ...]
    steps: tuple[Step, ...]
    slopes: Argument


def decode(argument: Argument, traced: Sequence[Tensor], constants: Sequence[Any]) -> Any:
    if not isinstance(argument, tuple):
        return argument
    kind, *items = argument
    if kind is Traced or kind is Tensor:
        return (traced if kind is Traced else constants)[items[0]]
    if kind is Indices:
        return torch.tensor(items[2:], dtype=items[1]).view(items[0])
    return slice(*items) if kind is slice else kind(decode(i, traced, constants) for i in items)


def perform(
    step: Step, function: Callable[..., Any], traced: list[Tensor], constants: Sequence[Any]
) -> Any:
    """Calls `function` with the step's arguments, and appends its results to `traced`."""
    named = {name: decode(argument, traced, constants) for name, argument in step[2]}
    result = function(*decode(step[1], traced, constants), **named)
    traced += [result] if isinstance(result, Tensor) else result or []
    return result


class Abandon(BaseException):
    """Ends a call that cannot be recorded. It passes through f's own `except Exception`."""


class Traced(Tensor):
    """One that outlives its recording goes on as the tensor that it stood for."""

    entry: Argument
    recording: "Recording"

    @classmethod
    def __torch_function__(
        cls, function: Any, _types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if function in READ_THE_FORM:
            with torch._C.DisableTorchFunctionSubclass():
                return function(*args, **(kwargs or {}))
        recording = recording_of([*args, *kwargs.values()] if kwargs else args)
        return recording.call(function, args, kwargs or {})

    @classmethod
    def __torch_dispatch__(
        cls, function: Any, _types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        recording = recording_of([*args, *(kwargs or {}).values()])
        if recording.is_open:
            recording.abandon("it hands t or y to compiled code")
        return call_with(lambda x: x.recording.value_of(x), function, args, kwargs or {})


def recording_of(arguments: Sequence[Any]) -> Any:
    """That of the traced tensors among them, an open one if there is any."""
    found = None
    for argument in arguments:
        if type(argument) is Traced:
            found = argument.recording
        elif isinstance(argument, list | tuple):
            found = recording_of(argument) or found
        if found is not None and found.is_open:
            break
    return found


def call_with(stand_in: Callable[[Traced], Tensor], function: Any, args: Any, kwargs: Any) -> Any:
    args, kwargs = tree_map_only(Traced, stand_in, (args, kwargs))
    return function(*args, **kwargs)


def name_of(function: Any) -> str:
    name = getattr(function, "__name__", repr(function))
    return getattr(function.__self__, "__name__", name) if name == "__get__" else name


def reason_against(function: Any) -> str:
    name = name_of(function)
    if isinstance(function, torch.ScriptMethod | torch.ScriptFunction):
        return "it hands t or y to TorchScript"
    if name in ("__bool__", "__float__", "__int__", "__index__", "item", "tolist", "numpy"):
        return "it reads a value of t or y, as a branch does"
    if name in ("requires_grad", "requires_grad_", "grad"):
        return "it uses autograd"
    return f"it calls {name}, which a graph does not have"


def version_of(tensor: Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


def is_writing(function: Any, kwargs: dict[str, Any]) -> bool:
    return function in IN_PLACE or bool(kwargs.get("inplace"))


class Recording:
    def __init__(self, t0: float, parts: Sequence[Tensor]) -> None:
        self.t0, self.parts, self.dtype = t0, parts, parts[0].dtype
        self.is_open, self.reason = True, ""
        self.steps: list[Step] = []
        self.traced: list[weakref.ref[Traced]] = []
        self.constants: list[Tensor] = []
        self.versions: list[int] = []
        self.entries: dict[int, Argument] = {}  # of the constants, by their ids
        self.values: list[Tensor] = []  # of the traced tensors, as far as anyone has needed them
        self.steps_taken = 0

    def abandon(self, reason: str) -> NoReturn:
        self.is_open, self.reason = False, reason
        raise Abandon

    def work_out_values(self) -> Any:
        """Gives the result of the last step, if that was still to be taken."""
        if not self.values:
            starts = [part.detach().contiguous().clone() for part in self.parts]
            self.values = [torch.scalar_tensor(self.t0, dtype=self.dtype), *starts]
        result = None
        with torch.no_grad():
            for step in self.steps[self.steps_taken :]:
                result = perform(step, step[0], self.values, self.constants)
                self.steps_taken += 1
        return result

    def value_of(self, traced: Traced) -> Tensor:
        self.work_out_values()
        return self.values[traced.entry[1]]

    def trace(self, shape: torch.Size) -> Traced:
        """It asks for a gradient, so an autograd.Function cannot hand it on unseen."""
        traced: Any = wrapper_tensor(Traced, shape, dtype=self.dtype, requires_grad=True)
        traced.entry, traced.recording = (Traced, len(self.traced), shape), self
        self.traced.append(weakref.ref(traced))
        return traced

    def note_constant(self, tensor: Tensor) -> Argument:
        if id(tensor) not in self.entries:
            check_is_on_cpu(tensor, "a tensor of the function")
            if type(tensor) is Traced or tensor.layout is not torch.strided:
                self.abandon("it uses a sparse tensor, or one that it kept from another call")
            self.entries[id(tensor)] = Tensor, len(self.constants), tensor.shape, tensor.dtype
            self.constants.append(tensor)
            self.versions.append(version_of(tensor))
        return self.entries[id(tensor)]

    def note(self, argument: Any, is_index: bool = False) -> Argument:
        kind = type(argument)
        if kind is Traced and argument.recording is self:
            return argument.entry
        if kind in PLAIN:
            return argument
        if isinstance(argument, Tensor) and not is_index:
            return self.note_constant(argument)
        if isinstance(argument, tuple | list):
            return (list if kind is list else tuple, *[self.note(a, is_index) for a in argument])
        if kind is slice:
            ends = argument.start, argument.stop, argument.step
            return (slice, *[end if end is None else int(end) for end in ends])
        if isinstance(argument, Tensor) and argument.numel() <= MOST_INDICES:
            return Indices, argument.shape, argument.dtype, *argument.ravel().tolist()
        if isinstance(argument, numbers.Real):
            return int(argument) if isinstance(argument, numbers.Integral) else float(argument)
        return self.abandon(f"it passes a {kind.__name__} that a graph cannot hold")

    def check_call(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        if function not in RULES:
            self.abandon(reason_against(function))
        if not args:
            self.abandon(f"it passes all the arguments of {name_of(function)} by name")
        if not torch.is_grad_enabled():
            self.abandon("it has a gradient of its own, by no_grad() or an autograd.Function")
        if kwargs.get("out") is not None or (
            type(args[0]) is not Traced and is_writing(function, kwargs)
        ):
            self.abandon("it writes values of t or y into a tensor that is not made from them")
        if kwargs.get("training") and kwargs.get("p"):
            self.abandon("it has dropout")

    def shapes_of_last_step(self) -> torch.Size | list[torch.Size]:
        try:
            result = self.work_out_values()
        except Exception:
            self.steps.pop()
            raise
        results = [result] if isinstance(result, Tensor) else result or []
        for tensor in results:
            if tensor.dtype is not self.dtype or not tensor.is_cpu:
                name = name_of(self.steps[-1][0])
                self.abandon(f"its call of {name} gives {tensor.dtype} on {tensor.device}")
        if len(SHAPES) > MOST_KEPT_SHAPES:
            SHAPES.clear()
        return result.shape if isinstance(result, Tensor) else [tensor.shape for tensor in results]

    def call(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if not self.is_open:
            return call_with(lambda x: x.recording.value_of(x), function, args, kwargs)
        place = TAKE_THE_FORM.get(function, len(args))
        if place < len(args) and recording_of([args[place]]) is None:
            return call_with(lambda x: torch.empty(x.shape, dtype=x.dtype), function, args, kwargs)
        self.check_call(function, args, kwargs)
        is_indexing = function in INDEXING
        arguments = (tuple, *[self.note(a, is_indexing and k == 1) for k, a in enumerate(args)])
        step = (
            function,
            arguments,
            tuple([(name, self.note(a)) for name, a in kwargs.items() if name != "out"]),
        )
        self.steps.append(step)
        shapes = SHAPES.get((self.dtype, step))
        if shapes is None:
            shapes = SHAPES[self.dtype, step] = self.shapes_of_last_step()
        if isinstance(shapes, list):
            return tuple(map(self.trace, shapes)) or None
        return self.trace(shapes)

    def check_leftovers(self) -> None:
        if any(traced() is not None for traced in self.traced):
            self.reason = self.reason or "it keeps a tensor that it made from t or y"
            self.work_out_values()
        if self.versions != [*map(version_of, self.constants)]:
            self.reason = self.reason or "it changes a tensor in place after using it"


def without_compiling() -> contextlib.AbstractContextManager[Any]:
    """A module under torch.compile is recorded as it was written. Its compiler is slow to import,
    and so is left alone until something else has. The stance, of PyTorch 2.6 and later, is
    global, so one thread sets it."""
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
        return torch.compiler.set_stance("force_eager")
    return contextlib.nullcontext()


def record(
    slopes_of: Callable[[Tensor, Sequence[Tensor]], Sequence[Tensor]],
    t0: float,
    parts: Sequence[Tensor],
) -> tuple[Record, list[Tensor]]:
    """Calls the function once, and gives the record with its constants."""
    recording, random_state = Recording(t0, parts), torch.default_generator.get_state()
    shapes, has_gradients = tuple([part.shape for part in parts]), torch.is_grad_enabled()
    try:
        torch._C._set_grad_enabled(True)
        trace = recording.trace
        with without_compiling():
            slopes = recording.note(slopes_of(trace(torch.Size()), [*map(trace, shapes)]))
    except Abandon:
        if recording.is_open:  # so it is meant for a solve around this one
            raise
    except ArgumentError:
        raise
    except Exception as error:
        # Perhaps a traced tensor will not do. If a real one will not either, that call says so.
        recording.reason = recording.reason or f"a traced call raises {error!r:.80}"
    finally:
        recording.is_open = False
        torch._C._set_grad_enabled(has_gradients)
    recording.check_leftovers()
    if recording.reason:
        raise UntraceableError(recording.reason)
    if not torch.equal(random_state, torch.default_generator.get_state()):
        raise UntraceableError("it draws random numbers")
    return Record(recording.dtype, shapes, tuple(recording.steps), slopes), recording.constants
