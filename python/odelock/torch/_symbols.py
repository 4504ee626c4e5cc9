"""Tensors whose elements are scalar expressions.

Such a tensor holds integer codes, each of which names an expression and the sample that it belongs
to. So PyTorch itself slices, joins and reshapes them, and views share them as they share values. An
operation on codes of two different samples shows that rows interact.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

# Past this many, the graph would be too large as well, so the work is given up early.
MOST_EXPRESSIONS = 1 << 17
SAMPLE_BITS = 32  # of a code, below those of its expression; pad() needs it to fit a double

# Its kind, and then what that needs. Operands are earlier expressions, by their numbers.
#     ("state", i)   ("input", 0)   ("constant", value)   (operation, *operands)
#     ("element", constant, i)      the same for all samples
#     ("context", constant, i)      element i of each sample's own row of that constant
#     ("layer", layer, i)   ("unit", operand, activation, the same in scalar operations)
Expression: TypeAlias = tuple[Any, ...]


class UntraceableError(Exception):
    """The function has no graph. The message says why."""


class Constant(NamedTuple):
    """A tensor that does not depend on t or y."""

    number: int
    shape: torch.Size


class Layer(NamedTuple):
    arguments: tuple[int, ...]
    width: int
    weight: int  # the number of a constant, as `bias` is
    bias: int | None
    is_transposed: bool  # its weight is [in][out]


Operand: TypeAlias = Tensor | Constant | float


class Symbols:
    """The expressions of one sample, among a batch of this shape."""

    def __init__(self, batch: Sequence[int]) -> None:
        self.batch = tuple(batch)
        self.samples = math.prod(batch)  # also the sample of a value that all of them share
        self.expressions: list[Expression] = []
        self.layers: list[Layer] = []
        self._numbers: dict[Expression, int] = {}

    def number_of(self, *expression: Any) -> int:
        number = self._numbers.setdefault(expression, len(self.expressions))
        if number == len(self.expressions):
            self.expressions.append(expression)
        if number > MOST_EXPRESSIONS:
            raise UntraceableError("each sample has too many values for a graph")
        return number

    def codes(self, numbers: Any, samples: Any) -> Tensor:
        return torch.as_tensor(numbers, dtype=torch.int64) << SAMPLE_BITS | samples

    def numbers_in(self, codes: Tensor) -> Tensor:
        return codes >> SAMPLE_BITS

    def samples_in(self, codes: Tensor) -> Tensor:
        return codes & (1 << SAMPLE_BITS) - 1

    def shared(self, *expression: Any) -> Tensor:
        return self.codes(self.number_of(*expression), self.samples)

    def of_each_sample(self, shape: Sequence[int], kind: Expression, first: int = 0) -> Tensor:
        """A tensor with a row for each sample, whose element i is (*kind, first + i)."""
        numbers = [
            self.number_of(*kind, first + i) for i in range(math.prod(shape) // self.samples)
        ]
        return self.codes(numbers, torch.arange(self.samples)[:, None]).view(tuple(shape))

    def is_context(self, shape: torch.Size, peers: Sequence[Operand]) -> bool:
        """Whether a constant has a row for each sample. A wrong guess only looks as if rows
        interacted."""
        if self.samples == 1 or math.prod(shape) % self.samples:
            return False
        for peer in peers:
            if isinstance(peer, Tensor) and peer.ndim >= len(shape):
                samples = self.samples_in(peer)
                if (samples != self.samples).any():
                    axes = [axis for axis in range(-len(shape), 0) if shape[axis] > 1]
                    return any(samples.diff(dim=axis).any() for axis in axes)
        return len(shape) > 1 and shape[: len(self.batch)] == self.batch[: len(shape)]

    def lift(self, operand: Operand, peers: Sequence[Operand] = ()) -> Tensor:
        """The codes of an operand, whose last axes are aligned with those of its peers."""
        if isinstance(operand, Tensor):
            return operand
        if not isinstance(operand, Constant):
            if not math.isfinite(operand):
                raise UntraceableError(f"it computes with {operand}")
            return self.shared("constant", float(operand))
        if self.is_context(operand.shape, peers):
            return self.of_each_sample(operand.shape, ("context", operand.number))
        return self.lift_shared(operand)

    def lift_shared(self, constant: Constant) -> Tensor:
        number, shape = constant
        numbers = [self.number_of("element", number, i) for i in range(math.prod(shape))]
        return self.codes(numbers, self.samples).view(shape)

    def common_sample(self, samples: Tensor) -> Tensor:
        """Along the last axis."""
        first = samples.amin(-1, keepdim=True)
        if ((samples != first) & (samples != self.samples)).any():
            raise UntraceableError("its rows interact")
        return first[..., 0]

    def for_each_case(self, keys: Tensor, find: Callable[[Tensor], Any]) -> Tensor:
        """find() maps the distinct keys to numbers. Sorting is spared where samples are alike."""
        rows = keys.reshape(self.samples if keys.numel() % self.samples == 0 else 1, -1)
        distinct, places = (rows[:1] if (rows == rows[0]).all() else rows).unique(
            return_inverse=True
        )
        numbers = torch.as_tensor(find(distinct), dtype=torch.int64)[places]
        return numbers.expand(rows.shape).reshape(keys.shape)

    def laid_out_like(self, model: Tensor, numbers: Tensor, samples: Tensor) -> Tensor:
        """PyTorch lays a result out like its operands, which decides if reshape() gives a view."""
        return torch.empty_like(model).copy_(self.codes(numbers, samples))

    def map(self, make: Callable[[int, int], Expression], a: Operand, b: Operand) -> Tensor:
        """Elementwise and with broadcasting: the expression that `make` gives for two numbers."""
        a, b = self.lift(a, [b]), self.lift(b, [a])
        of_a, of_b = self.samples_in(a), self.samples_in(b)
        samples = torch.minimum(of_a, of_b)
        if ((of_a != of_b) & (torch.maximum(of_a, of_b) != self.samples)).any():
            raise UntraceableError("its rows interact")
        bound = len(self.expressions)
        keys = self.numbers_in(a) * bound + self.numbers_in(b)
        numbers = self.for_each_case(
            keys, lambda cases: [self.number_of(*make(*divmod(k, bound))) for k in cases.tolist()]
        )
        return self.laid_out_like(keys, numbers, samples)

    def each(self, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """An elementwise function of x alone, which is worked out for its distinct values only."""
        numbers = self.for_each_case(
            self.numbers_in(x),
            lambda cases: self.numbers_in(function(self.codes(cases, self.samples))),
        )
        return self.laid_out_like(x, numbers, self.samples_in(x))

    def apply(self, operation: str, a: Operand, b: Operand | None = None) -> Tensor:
        """One of the operations of docs/model-file.md."""
        if b is None:
            return self.map(lambda number, _: (operation, number), a, 0)
        return self.map(lambda *numbers: (operation, *numbers), a, b)

    def activate(self, activation: str, x: Tensor, in_scalars: Tensor) -> Tensor:
        """An activation that the kernels have. It stays `in_scalars` unless it joins two layers."""
        return self.map(lambda operand, spelt: ("unit", operand, activation, spelt), x, in_scalars)

    def layer(
        self, x: Tensor, weight: Constant, bias: Constant | None, is_transposed: bool
    ) -> Tensor:
        width = weight.shape[is_transposed]
        samples = self.common_sample(self.samples_in(x))
        lines = self.numbers_in(x).reshape(-1, x.shape[-1])
        if (lines == lines[0]).all():
            distinct, places = lines[:1], torch.zeros(len(lines), dtype=torch.int64)
        else:
            distinct, places = lines.unique(dim=0, return_inverse=True)
        results = []
        for arguments in distinct.tolist():
            results.append([self.number_of("layer", len(self.layers), i) for i in range(width)])
            bias_number = None if bias is None else bias.number
            self.layers.append(
                Layer(tuple(arguments), width, weight.number, bias_number, is_transposed)
            )
        numbers = torch.tensor(results)[places].view(*x.shape[:-1], width)
        return self.codes(numbers, samples[..., None])

    def of_one_sample(self, codes: Tensor) -> list[int]:
        """The expressions of a result with a row for each sample, which all rows must share."""
        rows = codes.reshape(self.samples, -1)
        own = torch.arange(self.samples)[:, None]
        self.common_sample(torch.cat([own, self.samples_in(rows)], 1))
        numbers = self.numbers_in(rows)
        if (numbers != numbers[0]).any():
            raise UntraceableError("it treats some rows otherwise than others")
        return numbers[0].tolist()
