"""Recognising the nn.Sequential networks that the library can run."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias, Unpack

import torch
from torch import Tensor, nn

from odelock._c import address, create, doubles, lib
from odelock._errors import ArgumentError, LimitError
from odelock._model import Model, import_options
from odelock._options import Hold, SolverOptions
from odelock._struct import Struct

# By forward(), so that a subclass counts only if it computes the same.
ACTIVATIONS: dict[Any, str] = {
    nn.Tanh.forward: "tanh",
    nn.Softplus.forward: "softplus",
    nn.SiLU.forward: "silu",
    nn.ELU.forward: "elu",
    nn.ReLU.forward: "relu",
    nn.Sigmoid.forward: "sigmoid",
    nn.GELU.forward: "gelu",
    nn.LeakyReLU.forward: "leaky_relu",
}
SETTINGS: dict[Any, dict[str, Any]] = {
    nn.Softplus.forward: {"beta": 1, "threshold": 20},
    nn.ELU.forward: {"alpha": 1},
    nn.GELU.forward: {"approximate": "none"},
    nn.LeakyReLU.forward: {"negative_slope": 0.01},
}
PRECISIONS = {torch.float32: "f32", torch.float64: "f64"}

# A module's class, then its settings, or for a layer the shape and dtype of its weight and bias.
Traits: TypeAlias = tuple[Any, ...]


class Cube(nn.Module):
    """Cubes each state, as the first module of the network of Coelho, Costa and Ferrás."""

    def forward(self, y: Tensor) -> Tensor:
        return y**3


class Architecture(NamedTuple):
    widths: tuple[int, ...]  # the network's input, then each layer's output
    activation: str
    precision: str
    cubed_states: bool


def refuse(reason: str) -> NoReturn:
    raise ArgumentError(
        f"{reason}. odelock runs an nn.Sequential of nn.Linear layers with one of Tanh, Softplus, "
        "SiLU, ELU and ReLU between them; odelock.audit() takes any module"
    )


def take_apart(net: nn.Module) -> tuple[Architecture, list[Any]]:
    """Gives each layer's weight, and its bias or None.

    This comes before every solve, since a network can change. It is on the path of each training
    step, so all that follows from types and shapes alone is left to a cached function.
    """
    if getattr(type(net), "forward", None) is not nn.Sequential.forward:
        refuse(f"cannot run a network of type {type(net).__name__}")
    tensors: list[Any] = []
    traits: list[Traits] = []
    for module in (net, *net._modules.values()):
        if module._forward_hooks or module._forward_pre_hooks:
            refuse("the network has forward hooks, which would not be called")
        kind = type(module)
        if kind.forward is nn.Linear.forward:
            weight, bias = module.weight, module.bias
            tensors += weight, bias
            traits.append((kind, form_of(weight), form_of(bias)))
        else:
            traits.append(
                (kind, *[getattr(module, name) for name in SETTINGS.get(kind.forward, ())])
            )
    return recognise(*traits[1:]), tensors


def form_of(tensor: Tensor | None) -> tuple[torch.Size, torch.dtype] | None:
    return None if tensor is None else (tensor.shape, tensor.dtype)


@functools.lru_cache(maxsize=64)
def recognise(*modules: Traits) -> Architecture:
    cubed = modules[:1] == ((Cube,),)
    layers, between = modules[cubed::2], modules[cubed + 1 :: 2]
    activations = {activation_of(*module) for module in between}
    for kind, *_ in layers:
        if kind.forward is not nn.Linear.forward:
            refuse(f"cannot run {kind.__name__} in the place of a layer")
    if len(layers) == len(between):
        refuse("the network does not end with an nn.Linear")
    if len(activations) > 1:
        refuse(f"the network mixes {' and '.join(sorted(activations))}")
    activation = activations.pop() if activations else "tanh"
    return Architecture(widths_of(layers), activation, precision_of(layers), cubed)


def activation_of(kind: Any, *settings: float) -> str:
    if kind.forward not in ACTIVATIONS:
        refuse(f"cannot run {kind.__name__} between two layers")
    if settings != tuple(SETTINGS.get(kind.forward, {}).values()):
        refuse(f"cannot run {kind.__name__} away from its default settings")
    return ACTIVATIONS[kind.forward]


def widths_of(layers: Sequence[Traits]) -> tuple[int, ...]:
    widths: list[int] = []
    for _, ((outputs, inputs), _), bias in layers:
        widths = widths or [inputs]
        if inputs != widths[-1]:
            raise ArgumentError(f"a layer gives {widths[-1]} values, but the next takes {inputs}")
        if bias and bias[0] != (outputs,):
            raise ArgumentError(f"a layer gives {outputs} values, but its bias is {bias[0]}")
        widths.append(outputs)
    if len(widths) - 2 > lib.ODL_MAX_LAYERS:
        raise LimitError(f"a network may have at most {lib.ODL_MAX_LAYERS} hidden layers")
    return tuple(widths)


def precision_of(layers: Sequence[Traits]) -> str:
    dtypes = {form[1] for _, *forms in layers for form in forms if form}
    if len(dtypes) > 1 or not dtypes <= PRECISIONS.keys():
        found = " and ".join(sorted(map(str, dtypes)))
        raise ArgumentError(f"the weights must be all float32 or all float64, not {found}")
    return PRECISIONS[dtypes.pop()]


def to_model(
    net: nn.Module,
    *,
    states: Sequence[str] | None = None,
    inputs: Sequence[str] = (),
    hidden_states: int = 0,
    hold: Hold | None = None,
    **solver: Unpack[SolverOptions],
) -> Model:
    """Copies an nn.Sequential MLP into a Model, with the solver that it was trained with.

    The network is fed the states and then the inputs. States are called y0, y1, ... by default.
    """
    shape, tensors = take_apart(net)
    if states is None:
        states = [f"y{i}" for i in range(shape.widths[-1] - hidden_states)]
    settings = import_options(states, inputs, solver)
    settings.fill({"hidden_states": hidden_states, "hold": hold})
    settings.fill({"activation": shape.activation, "cubed_states": shape.cubed_states})
    weights = Struct("odl_weights")
    weights.fill({"precision": shape.precision, "depth": len(shape.widths) - 1})
    arrays = [None if tensor is None else address(doubles(tensor, "weights")) for tensor in tensors]
    for k in range(weights.pointer.depth):
        layer = weights.pointer.layers[k]
        weights.fill({"in": shape.widths[k], "out": shape.widths[k + 1]}, layer)
        weights.fill({"weight": arrays[2 * k], "bias": arrays[2 * k + 1]}, layer)
    return Model(create("odl_model", lib.odl_model_from_weights, weights.pointer, settings.pointer))
