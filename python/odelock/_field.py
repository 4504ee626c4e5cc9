"""A Python function f(t, y), as something that the library can solve."""

import functools
import inspect
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from odelock._c import CData, Doubles, doubles
from odelock._errors import ArgumentError, DataError

Function: TypeAlias = Callable[..., Any]
Shape: TypeAlias = tuple[int, ...]

# A few values are quantities of their own, perhaps in different units. More than this many are an
# image, a mesh or a vector of features, in which some value always stands nearly still.
MOST_SMALL_VALUES = 64
# Those that start slower than this share of the fastest are pooled apart, so that neither kind
# hides the other.
SLOW_SHARE = 1e-3
# Among slopes that are spread smoothly about 0, a tenth of those under ten times that share are
# under it by chance. Fewer than half may be no more than that, and are looked at again this often.
SECOND_LOOKS = 3


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def is_for_torch(function: object, start: Any) -> bool:
    return is_module(function) or is_tensor(
        start[0] if isinstance(start, tuple) and start else start
    )


@dataclass(frozen=True)
class Layout:
    """How y, which is one array or a tuple of them, lies in the library's flat states."""

    shapes: tuple[Shape, ...]  # of the parts of y0
    in_parts: bool
    has_batch_axis: bool  # the first of several axes counts samples or nodes, not quantities
    is_split: bool = False  # along that axis, into starts that f gets one at a time

    @classmethod
    def of(cls, start: Any, in_parts: bool, has_batch_axis: bool) -> Self:
        shapes = [doubles(part, "the start").shape for part in (start if in_parts else [start])]
        if any(0 in shape for shape in shapes):
            raise DataError("the start state is empty")
        return cls(tuple(shapes), in_parts, has_batch_axis)

    @property
    def count(self) -> int:
        return self.shapes[0][0] if self.is_split else 1

    def parts(self, y: Any) -> Sequence[Any]:
        return y if self.in_parts else [y]

    def flatten(self, y: Any, what: str) -> Doubles:
        """Gives [count][states]."""
        return np.hstack([doubles(part, what).reshape(self.count, -1) for part in self.parts(y)])

    def unflatten(self, state: Doubles) -> Any:
        """One start's state as f takes it."""
        shapes = [shape[1:] if self.is_split else shape for shape in self.shapes]
        pieces = np.split(state, np.cumsum([math.prod(shape) for shape in shapes[:-1]], dtype=int))
        parts = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
        return tuple(parts) if self.in_parts else parts[0]

    def sample_shape(self, shape: Shape) -> Shape:
        return shape[1:] if self.has_batch_axis and len(shape) > 1 else shape

    def is_large(self) -> bool:
        return any(math.prod(self.sample_shape(s)) > MOST_SMALL_VALUES for s in self.shapes)

    def outputs(self, slopes: Doubles) -> tuple[list[str], NDArray[np.uintp]]:
        """The names of the outputs that each get a gap, and the output of each state. A value is
        one output through the whole batch. A large part is one output, or two if some of its
        `slopes` [states] are far smaller than others."""
        names: list[str] = []
        of_states: list[NDArray[Any]] = []
        for k, shape in enumerate(self.shapes):
            name, sample = f"y[{k}]" if self.in_parts else "y", self.sample_shape(shape)
            batch = [":"] * (len(shape) - len(sample))
            first, size = sum(map(len, of_states)), math.prod(shape) // self.count
            if shape and math.prod(sample) <= MOST_SMALL_VALUES:
                found = [f"{name}[{', '.join([*batch, *map(str, i)])}]" for i in np.ndindex(sample)]
                groups = np.arange(size) % len(found)
            else:
                speeds = np.abs(slopes[first : first + size])
                groups = (speeds < SLOW_SHARE * speeds.max()).astype(int)
                found = [name, f"the slow values of {name}"][: 1 + groups.max()]
            of_states.append(len(names) + groups)
            names += found
        return names, np.concatenate(of_states).astype(np.uintp)


def may_be_slow_by_chance(speeds: Doubles) -> bool:
    slow, nearly = (np.sum(speeds < k * SLOW_SHARE * speeds.max(initial=0)) for k in (1, 10))
    return bool(speeds.size > MOST_SMALL_VALUES and 0 < slow <= nearly / 2)


@dataclass
class Field:
    function: Function  # f(t, y) on arrays in the shapes of the layout
    layout: Layout
    starts: Doubles  # [layout.count][states]
    precision: str = "f64"  # in which f computes
    calls: int = 0

    def slope(self, t: float, state: Doubles) -> Doubles:
        self.calls += 1
        result = self.function(t, self.layout.unflatten(state.copy()))
        slopes = np.concatenate([np.ravel(p) for p in self.layout.parts(result)], dtype=np.float64)
        if slopes.size != state.size:
            raise DataError(f"f(t, y) gives {slopes.size} values for a state of {state.size}")
        return slopes

    def speeds(self, t: float) -> Doubles:
        """|f| at the first start. A slope that only happens to pass through 0 there does not make
        its value a slow one, so a doubtful part has the largest among some smaller states too."""
        start, random = self.starts[0], np.random.default_rng(0)
        speeds = np.abs(self.slope(t, start))
        sizes = [math.prod(shape) // self.layout.count for shape in self.layout.shapes]
        parts = np.split(speeds, np.cumsum(sizes)[:-1])
        is_doubtful = np.repeat([may_be_slow_by_chance(part) for part in parts], sizes)
        for _ in range(SECOND_LOOKS if self.layout.is_large() and is_doubtful.any() else 0):
            nearby = np.abs(self.slope(t, start * random.uniform(0.5, 1, start.size)))
            speeds = np.where(is_doubtful & np.isfinite(nearby), np.fmax(speeds, nearby), speeds)
        return speeds


@dataclass(frozen=True)
class GraphField:
    """A traced function, which the library runs by itself. Each sample is a start, whose last
    states are its context."""

    text: bytes
    parameters: CData  # the addresses of the graph's blocks in `tensors`
    tensors: Sequence[Any]
    layout: Layout
    starts: Doubles  # [layout.count][states]
    precision: str

    def by_sample(self, rows: Doubles) -> Doubles:
        """From [rows][all of y] to [samples][rows][states]."""
        ends = np.cumsum([math.prod(shape) for shape in self.layout.shapes])[:-1]
        parts = [p.reshape(len(rows), len(self.starts), -1) for p in np.split(rows, ends, axis=1)]
        own = np.concatenate(parts, axis=2).swapaxes(0, 1)
        contexts = np.repeat(self.starts[:, None, own.shape[2] :], len(rows), axis=1)
        return np.ascontiguousarray(np.concatenate([own, contexts], axis=2))

    def outputs(self, slopes: Doubles) -> tuple[list[str], NDArray[np.uintp]]:
        """As the layout's, given slopes [all of y]."""
        names, of_states = self.layout.outputs(np.abs(self.by_sample(slopes[None])).max((0, 1)))
        contexts = np.full(self.starts.shape[1] - len(of_states), len(names), np.uintp)
        return names + ["the context"] * (len(contexts) > 0), np.append(of_states, contexts)


def with_arguments(function: Function, args: Any) -> Function:
    """SciPy calls f(t, y, *args), and diffrax f(t, y, args), where args may be None."""
    try:
        signature = inspect.signature(getattr(function, "forward", function))
    except ValueError:  # a function in C
        signature = inspect.signature(lambda *_: None)

    def takes(*extra: Any) -> bool:
        try:
            return signature.bind(0, 0, *extra) is not None
        except TypeError:
            return False

    if args is None and (takes() or not takes(None)):
        return function
    named = signature.parameters.get("args")
    wants_one = named is not None and named.kind is not named.VAR_POSITIONAL
    extra = args if isinstance(args, tuple) and takes(*args) and not wants_one else (args,)
    return lambda t, y: function(t, y, *extra)


def on_own_arrays(function: Function, layout: Layout, start: Any) -> Function:
    """Gives a function for JAX, or another array library, that library's arrays."""
    first = layout.parts(start)[0]
    if isinstance(first, np.ndarray | np.generic) or not hasattr(first, "__array_namespace__"):
        return function
    convert = functools.partial(first.__array_namespace__().asarray, dtype=first.dtype)
    return lambda t, y: function(t, tuple(map(convert, y)) if layout.in_parts else convert(y))


def agree(a: Doubles, b: Doubles) -> bool:
    """To well within what float32 or a GPU's order of summing could make of one function."""
    size = np.abs(np.nan_to_num(a)).max()
    return bool(np.allclose(a, b, rtol=1e-3, atol=1e-3 * size, equal_nan=True))


def is_random(field: Field, t0: float) -> bool:
    return not agree(field.slope(t0, field.starts[0]), field.slope(t0, field.starts[0]))


def check_is_function(field: Field, t0: float) -> None:
    if is_random(field, t0):
        raise ArgumentError(
            "f(t, y) gives different slopes for the same state, so it is no ODE; switch off its "
            "dropout or noise, as module.eval() does"
        )


def split(whole: Field) -> Field:
    """The field that runs each row of the first axis alone, if y0 has rows."""
    shapes = whole.layout.shapes
    if any(len(shape) < 2 or shape[0] != shapes[0][0] for shape in shapes):
        return whole
    layout = replace(whole.layout, is_split=True)
    starts = layout.flatten(whole.layout.unflatten(whole.starts[0]), "the start")
    return replace(whole, layout=layout, starts=starts)


def slopes_by_row(field: Field, rows: Field, t0: float, order: Any) -> Doubles | None:
    """The slopes [rows][states] that `field` gives at the starts, taken in that order. None if f
    cannot take them in that form."""
    starts = rows.starts[order]
    try:
        if field is rows:
            return np.array([rows.slope(t0, start) for start in starts])
        pieces = zip(*(rows.layout.parts(rows.layout.unflatten(s)) for s in starts), strict=True)
        y = [np.stack(piece) for piece in pieces]
        result = field.function(t0, tuple(y) if field.layout.in_parts else y[0])
        shapes = tuple(getattr(part, "shape", None) for part in field.layout.parts(result))
        return rows.layout.flatten(result, "f(t, y)") if shapes == field.layout.shapes else None
    except Exception:
        return None


def whole_or_split(whole: Field, t0: float) -> Field:
    """A function for SciPy takes one start, so a y0 with rows may be a list of starts. It is split
    only if f cannot take it whole."""
    rows = split(whole)
    if rows is whole:
        return whole
    order = np.arange(rows.layout.count)
    together = slopes_by_row(whole, rows, t0, order)
    if together is None:
        return rows
    apart = slopes_by_row(rows, rows, t0, order)
    if apart is None or agree(together, apart):
        return whole
    # Both forms work, and differ. If the rows' order does not matter, they are peers that interact.
    order = np.roll(order, 1)
    reordered = slopes_by_row(whole, rows, t0, order)
    if reordered is not None and agree(together[order], reordered):
        return whole
    raise ArgumentError(
        "f(t, y) takes y0 whole and row by row, with different results; pass batched=True if each "
        "row is a start of its own, or batched=False if y0 is one state"
    )


def field_of_arrays(
    function: Function, start: Any, layout: Layout, t0: float, batched: bool | None
) -> Field:
    starts = layout.flatten(start, "the start")
    whole = Field(on_own_arrays(function, layout, start), layout, starts)
    if batched is None:
        return whole_or_split(whole, t0)
    return split(whole) if batched else whole
