"""Plain nn.Sequential MLPs, whose types and settings tell all that they do."""

from typing import Any

from torch import Tensor, nn
from torch.nn.modules import module as registry

from odelock.torch._problem import is_sequential

# By forward(), so that a subclass counts only if it computes the same. Each has these settings.
ACTIVATIONS: dict[Any, tuple[str, dict[str, Any]]] = {
    nn.Tanh.forward: ("tanh", {}),
    nn.Softplus.forward: ("softplus", {"beta": 1, "threshold": 20}),
    nn.SiLU.forward: ("silu", {}),
    nn.ELU.forward: ("elu", {"alpha": 1}),
    nn.ReLU.forward: ("relu", {}),
    nn.Sigmoid.forward: ("sigmoid", {}),
    nn.GELU.forward: ("gelu", {"approximate": "none"}),
    nn.LeakyReLU.forward: ("leaky_relu", {"negative_slope": 0.01}),
}


class Cube(nn.Module):
    """Cubes each state, as the first module of the network of Coelho, Costa and Ferrás."""

    def forward(self, y: Tensor) -> Tensor:
        return y**3


def activation_of(module: nn.Module) -> str | None:
    name, settings = ACTIVATIONS.get(type(module).forward, (None, {}))
    return name if all(getattr(module, key) == settings[key] for key in settings) else None


def has_additions(module: nn.Module) -> bool:
    forward = module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)
    return bool(forward or module._backward_hooks or module._backward_pre_hooks)


def has_global_hooks() -> bool:
    forward = registry._global_forward_hooks or registry._global_forward_pre_hooks
    return bool(forward or registry._global_backward_hooks or registry._global_backward_pre_hooks)


def take_apart(net: Any) -> tuple[tuple[Any, ...], list[Tensor]] | None:
    """All that decides its record, and its tensors in the order of their use. None for any other
    module. A training step of a small network takes a quarter longer if it has to be recorded."""
    if type(net) is not nn.Sequential or has_additions(net) or has_global_hooks():
        return None
    traits: list[Any] = []
    tensors: list[Tensor] = []
    for module in net:
        own = (module.weight, module.bias) if type(module) is nn.Linear else ()
        name = "linear" if own else "cube" if type(module) is Cube else activation_of(module)
        if not name or has_additions(module):
            return None
        traits += name, *[None if p is None else (p.shape, p.dtype, p.is_cpu) for p in own]
        tensors += [p for p in own if p is not None]
    return (tuple(traits), tensors) if len(set(map(id, tensors))) == len(tensors) else None


def unweighted_parts(net: Any) -> dict[str, Any]:
    """What a state dict does not tell of a plain MLP. Any other module is only named."""
    modules = list(net) if is_sequential(net) else []
    cubed = bool(modules) and type(modules[0]) is Cube
    layers, between = modules[cubed::2], modules[cubed + 1 :: 2]
    activations = {activation_of(module) for module in between} or {"tanh"}
    is_plain = len(layers) > len(between) and len(activations) == 1 and None not in activations
    if is_plain and all(type(layer).forward is nn.Linear.forward for layer in layers):
        return {"activation": activations.pop(), "cubed_states": cubed}
    return {"module": type(net).__name__}
