"""PyTorch's functions that a graph can express, each with its rule on tensors of symbols.

A rule takes the Symbols, and then the function's own arguments. Where a function has a kink, the
order of the operands of min and max gives PyTorch's derivative there: ties go to the first.
"""

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from odelock.torch._symbols import Constant, Operand, Symbols, UntraceableError

Rule: TypeAlias = Callable[..., Any]
RULES: dict[Any, Rule] = {}
IN_PLACE: set[Any] = {Tensor.__setitem__, Tensor.copy_, Tensor.__ipow__}
NUMPY_KEYWORDS = {"axis": "dim", "keepdims": "keepdim"}
INDEXING = {Tensor.__getitem__, Tensor.__setitem__}


def spellings(names: str) -> list[Any]:
    """Each name as a function, a method and a property, wherever PyTorch has it."""
    homes = torch, Tensor, functional, torch.special
    found = [getattr(home, name, None) for name in names.split() for home in homes]
    properties = [f.__get__ for f in found if inspect.isgetsetdescriptor(f)]
    return [f for f in found if inspect.isroutine(f)] + properties


# These give what a tensor's shape and type decide.
READ_THE_FORM = set(
    spellings(
        "shape size dim ndim ndimension numel nelement __len__ dtype device layout is_cpu is_cuda "
        "is_sparse is_nested is_floating_point is_complex"
    )
)
# These read values from the argument at one place alone, and no more than that of any other.
TAKE_THE_FORM = dict.fromkeys(spellings("to type_as expand_as view_as reshape_as"), 0)
TAKE_THE_FORM[Tensor.new_tensor] = 1


def in_place(rule: Rule) -> Rule:
    return lambda s, x, *args, **kwargs: x.copy_(rule(s, x, *args, **kwargs))


def rule(names: str) -> Callable[[Rule], Rule]:
    """Also covers name_() and inplace=True."""

    def register(plain: Rule) -> Rule:
        def either(s: Symbols, *args: Any, inplace: bool = False, **kwargs: Any) -> Any:
            kwargs = {NUMPY_KEYWORDS.get(name, name): value for name, value in kwargs.items()}
            return (in_place(plain) if inplace else plain)(s, *args, **kwargs)

        RULES.update(dict.fromkeys(spellings(names), either))
        writers = spellings(" ".join(f"{name}_" for name in names.split()))
        RULES.update(dict.fromkeys(writers, in_place(plain)))
        IN_PLACE.update(writers)
        return plain

    return register


# ---- Moving values ----


def moving(function: Callable[..., Any]) -> Rule:
    return lambda _, *args, **kwargs: function(*args, **kwargs)


def joining(function: Callable[..., Any]) -> Rule:
    return lambda s, tensors, *args, **kwargs: function(
        [s.lift(tensor, tensors) for tensor in tensors], *args, **kwargs
    )


def taking_shape(function: Callable[..., Any]) -> Rule:
    return lambda _, x, other: function(x, torch.empty(()).expand(other.shape))


MOVES = (
    "__getitem__ view reshape flatten unflatten ravel squeeze unsqueeze transpose swapaxes permute "
    "movedim t T mT expand broadcast_to repeat tile repeat_interleave split chunk unbind narrow "
    "select flip roll clone contiguous"
)
RULES |= {f: moving(f) for f in spellings(MOVES)}
RULES |= {f: joining(f) for f in spellings("cat concat concatenate stack hstack column_stack")}
RULES |= {f: taking_shape(f) for f in spellings("view_as reshape_as expand_as")}
# The recording has seen that these keep the dtype, and that dropout is off.
UNCHANGED = "to type type_as float double cpu positive dropout"
RULES |= dict.fromkeys(
    spellings(UNCHANGED), lambda _, x, *_args, copy=False, **_kwargs: x.clone() if copy else x
)


@rule("copy_")
def copy(s: Symbols, x: Tensor, source: Operand) -> Tensor:
    return x.copy_(s.lift(source, [x]).clone())


@rule("__setitem__")
def set_item(s: Symbols, x: Tensor, index: Any, source: Operand) -> None:
    x[index] = s.lift(source, [x[index]]).clone()


@rule("pad")
def pad(
    s: Symbols, x: Tensor, pad: Sequence[int], mode: str = "constant", value: Any = None
) -> Tensor:
    code = int(s.lift(value or 0)) if mode == "constant" else None
    return functional.pad(x, pad, mode, code)


def filled(s: Symbols, shape: Any, value: Operand) -> Tensor:
    return s.lift(value).expand(*shape).clone(memory_format=torch.contiguous_format)


rule("zeros_like empty_like")(lambda s, x, **_: filled(s, [x.shape], 0))
rule("ones_like")(lambda s, x, **_: filled(s, [x.shape], 1))
rule("full_like")(lambda s, x, fill_value, **_: filled(s, [x.shape], fill_value))
rule("new_zeros new_empty")(lambda s, _x, *size, **_: filled(s, size, 0))
rule("new_ones")(lambda s, _x, *size, **_: filled(s, size, 1))
rule("new_full")(lambda s, _x, size, fill_value, **_: filled(s, [size], fill_value))
rule("fill")(lambda s, x, value: filled(s, [x.shape], value))


# ---- Arithmetic ----


def scalar(operation: str) -> Rule:
    return lambda s, *operands: s.apply(operation, *operands)


def scaled(s: Symbols, x: Operand, factor: Operand) -> Any:
    return x if isinstance(factor, int | float) and factor == 1 else s.apply("multiply", x, factor)


for same in ("square", "sqrt", "abs", "exp", "log", "sin", "cos", "tan", "erf"):
    rule(same)(scalar(same))
rule("neg negative")(scalar("negate"))
rule("mul multiply")(scalar("multiply"))
rule("div divide true_divide")(scalar("divide"))
rule("add")(lambda s, a, b, *, alpha=1: s.apply("add", a, scaled(s, b, alpha)))
rule("sub subtract")(lambda s, a, b, *, alpha=1: s.apply("subtract", a, scaled(s, b, alpha)))
rule("__rsub__")(lambda s, a, b: s.apply("subtract", b, a))
rule("__rtruediv__")(lambda s, a, b: s.apply("divide", b, a))
rule("__rpow__")(lambda s, a, b: s.apply("power", b, a))
rule("reciprocal")(lambda s, x: s.apply("divide", 1, x))
rule("rsqrt")(lambda s, x: s.apply("divide", 1, s.apply("sqrt", x)))


@rule("pow __pow__")
def power(s: Symbols, x: Operand, exponent: Operand) -> Tensor:
    special = {2: "square", 3: "cube", 0.5: "sqrt"}
    if isinstance(exponent, int | float) and exponent in special:
        return s.apply(special[exponent], x)
    return s.apply("power", x, exponent)


RULES[Tensor.__ipow__] = in_place(power)


def extreme(operation: str) -> Rule:
    """PyTorch gives each operand half of the derivative at a tie."""

    def of(s: Symbols, a: Operand, b: Operand) -> Tensor:
        if not isinstance(b, Tensor | Constant):
            raise UntraceableError(f"it takes a {operation} along an axis")
        return scaled(s, s.apply("add", s.apply(operation, a, b), s.apply(operation, b, a)), 0.5)

    return of


rule("min minimum")(extreme("min"))
rule("max maximum")(extreme("max"))


@rule("clamp clip")
def clamp(s: Symbols, x: Tensor, min: Any = None, max: Any = None) -> Tensor:  # noqa: A002
    for operation, bound in (("max", min), ("min", max)):
        if bound is not None and not (isinstance(bound, float) and math.isinf(bound)):
            x = s.apply(operation, x, bound)
    return x.clone()


rule("clamp_min")(lambda s, x, bound: clamp(s, x, bound))
rule("clamp_max")(lambda s, x, bound: clamp(s, x, None, bound))


@rule("sum")
def total(s: Symbols, x: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    axes = [dim] if isinstance(dim, int) else dim or range(x.ndim)
    for axis in axes:
        x = functools.reduce(functools.partial(s.apply, "add"), x.split(1, axis))
    return (x if keepdim else x.squeeze(tuple(axes))).clone()


@rule("mean")
def mean(s: Symbols, x: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    sums = total(s, x, dim, keepdim)
    return s.apply("divide", sums, x.numel() // sums.numel())


@rule("norm")
def norm(
    s: Symbols,
    x: Tensor,
    p: Any = "fro",
    dim: Any = None,
    keepdim: bool = False,
    dtype: None = None,
) -> Tensor:
    if p not in ("fro", 2) or dtype is not None:
        raise UntraceableError("it takes a norm other than Euclid's")
    return s.apply("sqrt", total(s, s.apply("square", x), dim, keepdim))


# ---- Activations ----


def activation(names: str) -> Callable[[Rule], Rule]:
    def register(plain: Rule) -> Rule:
        rule(names)(lambda s, x, *args, **kwargs: s.each(lambda v: plain(s, v, *args, **kwargs), x))
        return plain

    return register


@activation("tanh")
def tanh(s: Symbols, x: Tensor) -> Tensor:
    return s.activate("tanh", x, s.apply("tanh", x))


def one_plus_exp(s: Symbols, x: Tensor) -> Tensor:
    return s.apply("add", 1, s.apply("exp", x))


@activation("sigmoid expit")
def sigmoid(s: Symbols, x: Tensor) -> Tensor:
    return s.activate("sigmoid", x, s.apply("divide", 1, one_plus_exp(s, s.apply("negate", x))))


@activation("silu")
def silu(s: Symbols, x: Tensor) -> Tensor:
    return s.activate("silu", x, s.apply("multiply", x, sigmoid(s, x)))


@activation("relu")
def relu(s: Symbols, x: Tensor) -> Tensor:
    return s.activate("relu", x, s.apply("max", 0, x))


@activation("leaky_relu")
def leaky_relu(s: Symbols, x: Tensor, negative_slope: float = 0.01) -> Tensor:
    value = s.apply("max" if negative_slope < 1 else "min", scaled(s, x, negative_slope), x)
    return s.activate("leaky_relu", x, value) if negative_slope == 0.01 else value


@activation("elu")
def elu(s: Symbols, x: Tensor, alpha: float = 1) -> Tensor:
    below = s.apply("subtract", s.apply("exp", s.apply("min", x, 0)), 1)
    value = s.apply("add", relu(s, x), scaled(s, below, alpha))
    return s.activate("elu", x, value) if alpha == 1 else value


@activation("softplus")
def softplus(s: Symbols, x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    """PyTorch's is x past its threshold, which from 20 on is within 2e-9 of the true one."""
    if threshold < 20:
        raise UntraceableError("it calls softplus with a threshold below 20")
    # e^40 + 1 rounds to e^40, so the curve is straight from there on.
    z, bend = scaled(s, x, beta), 40
    curved = s.apply("log", one_plus_exp(s, s.apply("min", z, bend)))
    value = s.apply("add", curved, relu(s, s.apply("subtract", z, bend)))
    return s.activate("softplus", x, value) if beta == 1 else scaled(s, value, 1 / beta)


@activation("gelu")
def gelu(s: Symbols, x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "none":
        odd = s.apply("erf", scaled(s, x, math.sqrt(0.5)))
    else:
        cubic = s.apply("add", x, scaled(s, s.apply("cube", x), 0.044715))
        odd = s.apply("tanh", scaled(s, cubic, math.sqrt(2 / math.pi)))
    value = s.apply("multiply", scaled(s, x, 0.5), s.apply("add", 1, odd))
    return s.activate("gelu", x, value) if approximate == "none" else value


@activation("celu")
def celu(s: Symbols, x: Tensor, alpha: float = 1) -> Tensor:
    return scaled(s, elu(s, scaled(s, x, 1 / alpha)), alpha)


SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
activation("selu")(lambda s, x: scaled(s, elu(s, x, SELU_ALPHA), SELU_SCALE))
activation("softsign")(lambda s, x: s.apply("divide", x, s.apply("add", 1, s.apply("abs", x))))
activation("mish")(lambda s, x: s.apply("multiply", x, tanh(s, softplus(s, x))))


@rule("softmax")
def softmax(s: Symbols, x: Tensor, dim: int, _stacklevel: int = 0, dtype: Any = None) -> Tensor:
    """The recording has seen that the dtype stays. The shift cancels, and so does its gradient."""
    largest = functools.reduce(functools.partial(s.apply, "max"), x.split(1, dim))
    powers = s.apply("exp", s.apply("subtract", x, largest))
    return s.apply("divide", powers, total(s, powers, dim, True))


# ---- Matrices ----


def is_matrix(operand: Any) -> bool:
    return isinstance(operand, Constant) and len(operand.shape) == 2


def is_bias(operand: Any, width: int) -> bool:
    return isinstance(operand, Constant) and operand.shape == (width,)


def lift_matrices(s: Symbols, operand: Any, peer: Any) -> Tensor:
    """Only the axes before the last two can count samples."""
    if isinstance(operand, Constant) and len(operand.shape) < 3:
        return s.lift_shared(operand)
    return s.lift(operand, [peer])


@rule("matmul mm bmm mv dot __matmul__")
def product(s: Symbols, a: Any, b: Any) -> Tensor:
    if is_matrix(b):
        return s.layer(a, b, None, is_transposed=True)
    if is_matrix(a) and b.ndim == 1:
        return s.layer(b, a, None, is_transposed=False)
    if is_matrix(a):
        return s.layer(b.mT, a, None, is_transposed=False).mT.contiguous()
    a, b = lift_matrices(s, a, b), lift_matrices(s, b, a)
    if b.ndim == 1:
        return total(s, s.apply("multiply", a, b), -1)
    if a.ndim == 1:
        return total(s, s.apply("multiply", a[:, None], b), -2)
    return total(s, s.apply("multiply", a[..., None], b[..., None, :, :]), -2)


@rule("linear")
def linear(s: Symbols, x: Any, weight: Any, bias: Any = None) -> Tensor:
    if not (isinstance(x, Tensor) and is_matrix(weight)):
        raise UntraceableError("the weights of one of its layers depend on t or y")
    if bias is None or is_bias(bias, weight.shape[0]):
        return s.layer(x, weight, bias, is_transposed=False)
    return s.apply("add", s.layer(x, weight, None, is_transposed=False), bias)


@rule("addmm")
def add_product(s: Symbols, addend: Any, a: Any, b: Any) -> Tensor:
    if is_matrix(b) and isinstance(a, Tensor) and is_bias(addend, b.shape[1]):
        return s.layer(a, b, addend, is_transposed=True)
    return s.apply("add", product(s, a, b), addend)


@rule("layer_norm")
def layer_norm(
    s: Symbols,
    x: Tensor,
    normalized_shape: Sequence[int],
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
) -> Tensor:
    axes = range(-len(normalized_shape), 0)
    centred = s.apply("subtract", x, mean(s, x, axes, True))
    variance = mean(s, s.apply("square", centred), axes, True)
    value = s.apply("divide", centred, s.apply("sqrt", s.apply("add", variance, eps)))
    value = value if weight is None else s.apply("multiply", value, weight)
    return value if bias is None else s.apply("add", value, bias)
