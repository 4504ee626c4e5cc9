"""Times a solve and its gradient under odelock.torch and under torchdiffeq, for modules of the
kinds that people train, on one thread in float32."""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import odelock.torch
import torch
import torchdiffeq
from torch import Tensor, nn

State: TypeAlias = Any  # a tensor, or a tuple of them

ROUNDS = 31
RK4 = {"method": "rk4"}
DOPRI5 = {"method": "dopri5", "rtol": 1e-5, "atol": 1e-6}


class Field(nn.Module):
    def __init__(self, net: nn.Module, slope: Callable[[nn.Module, Tensor, State], State]) -> None:
        super().__init__()
        self.net, self.slope = net, slope

    def forward(self, t: Tensor, y: State) -> State:
        return self.slope(self.net, t, y)


def mlp(activation: type[nn.Module], *widths: int) -> nn.Module:
    layers = [nn.Linear(*pair) for pair in itertools.pairwise(widths)]
    return nn.Sequential(*[m for layer in layers for m in (layer, activation())][:-1])


def plain(net: nn.Module, _: Tensor, y: Tensor) -> State:
    return net(y)


def with_time(net: nn.Module, t: Tensor, y: Tensor) -> State:
    return net(torch.cat([y, torch.ones_like(y[:, :1]) * t], 1))


def flow(net: nn.Module, t: Tensor, state: tuple[Tensor, Tensor]) -> State:
    with torch.enable_grad():
        z = state[0].requires_grad_()
        velocity = with_time(net, t, z)
        rows = [torch.autograd.grad(v.sum(), z, create_graph=True)[0] for v in velocity.T]
    return velocity, -(rows[0][:, 0] + rows[1][:, 1])


def convolutions(channels: int) -> nn.Module:
    blocks = [
        (nn.GroupNorm(8, channels), nn.ReLU(), nn.Conv2d(channels, channels, 3, padding=1))
        for _ in range(2)
    ]
    return nn.Sequential(*blocks[0], *blocks[1])


def cases() -> dict[str, tuple[Field, State, int]]:
    """Each has a start, and a number of times from 0 to 1."""
    context = torch.randn(64, 4, requires_grad=True)
    return {
        "Cubes, 2-50-2 tanh, 20 samples": (
            Field(mlp(nn.Tanh, 2, 50, 2), lambda net, _, y: net(y**3)), torch.rand(20, 1, 2), 10),
        "Latent, 4-20-20-4 ELU, 1000 samples": (
            Field(mlp(nn.ELU, 4, 20, 20, 4), plain), torch.randn(1000, 4), 100),
        "Time, 9-64-64-8 GELU, 64 samples": (
            Field(mlp(nn.GELU, 9, 64, 64, 8), with_time), torch.randn(64, 8), 20),
        "Context, 8-32-4 sigmoid, 64 samples": (
            Field(mlp(nn.Sigmoid, 8, 32, 4), lambda net, _, y: net(torch.cat([y, context], 1)) - y),
            torch.randn(64, 4), 20),
        "One run, 3-64-64-3 tanh": (Field(mlp(nn.Tanh, 3, 64, 64, 3), plain), torch.randn(3), 100),
        "Wide, 64-512-512-64 SiLU, 256 samples": (
            Field(mlp(nn.SiLU, 64, 512, 512, 64), plain), torch.randn(256, 64), 5),
        "Rows interact, 3-32-3, 16 samples": (
            Field(mlp(nn.Tanh, 3, 32, 3), lambda net, _, y: net(y.mean(0) - y)),
            torch.randn(16, 3), 20),
        "Flow, 3-64-2 tanh, 512 samples": (
            Field(mlp(nn.Tanh, 3, 64, 2), flow), (torch.randn(512, 2), torch.zeros(512)), 5),
        "Convolutions, 32 images of 32 x 6 x 6": (
            Field(convolutions(32), plain), torch.randn(32, 32, 6, 6), 3),
    }  # fmt: skip


def seconds(
    odeint: Callable[..., State], field: Field, start: State, times: int, solver: dict[str, Any]
) -> float:
    began = time.process_time()
    solved = odeint(field, start, torch.linspace(0, 1, times), **solver)
    parts = solved if isinstance(solved, tuple) else [solved]
    torch.autograd.backward([part.square().mean() for part in parts])
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--function", choices=["odeint", "odeint_adjoint"], default="odeint")
    name = parser.parse_args().function
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print("| module | path | `rk4`: torchdiffeq, ms | ratio | `dopri5`: torchdiffeq, ms | ratio |")
    print("| --- | --- | --- | --- | --- | --- |")
    for title, (field, start, times) in cases().items():
        cells = [title, "traced" if odelock.torch.explain(field, start).traced else "called"]
        for solver in (RK4, DOPRI5):
            # In turns, so that both sides meet the same load on the machine.
            both = [getattr(package, name) for package in (torchdiffeq, odelock.torch)]
            rounds = [
                [seconds(f, field, start, times, solver) for f in both] for _ in range(ROUNDS)
            ]
            theirs, ours = map(statistics.median, zip(*rounds, strict=True))
            cells += [f"{1e3 * theirs:.1f}", f"{theirs / ours:.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
