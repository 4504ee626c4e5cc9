"""Times the training loop of Coelho, Costa and Ferrás over odelock.torch and over torchdiffeq.

Both sides start from the same weights and draw the same windows. An iteration is everything in the
loop: drawing the batch, the solve, the loss, the backward pass and torch.optim.RMSprop's step.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import odelock
import torch
from odelock.torch import Cube, NeuralODE
from torch import Tensor, nn
from torchdiffeq import odeint

FIXED = ["euler", "midpoint", "rk4", "explicit_adams", "implicit_adams"]
ADAPTIVE = ["dopri8", "dopri5", "bosh3", "fehlberg2", "adaptive_heun"]
POINTS, WINDOW, BATCH = 1000, 10, 20
STEP = 25 / (POINTS - 1)
ROUNDS = 10


def network() -> nn.Sequential:
    torch.manual_seed(0)
    net = nn.Sequential(Cube(), nn.Linear(2, 50), nn.Tanh(), nn.Linear(50, 2))
    for layer in net[1::2]:
        nn.init.normal_(layer.weight, std=0.1)
        nn.init.zeros_(layer.bias)
    return net


def over_torchdiffeq(net: nn.Sequential, method: str) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda y0, t: odeint(lambda _, y: net(y), y0, t, method=method)


def over_odelock(net: nn.Sequential, method: str) -> Callable[[Tensor, Tensor], Tensor]:
    step = STEP if method in FIXED else None
    return NeuralODE(net, method=method, step=step, adams_order=11 if "adams" in method else None)


class Loop:
    def __init__(self, over: Callable[..., Callable[..., Tensor]], method: str, y: Tensor) -> None:
        net = network()
        self.solve = over(net, method)
        self.optimizer = torch.optim.RMSprop(net.parameters(), lr=1e-3)
        self.random = torch.Generator().manual_seed(0)
        self.y, self.t = y, STEP * torch.arange(WINDOW)
        self.rows = torch.arange(WINDOW)[:, None]
        self.losses: list[float] = []

    def run(self, iterations: int) -> float:
        """Gives the CPU time of one iteration, in microseconds."""
        began = time.process_time()
        for _ in range(iterations):
            firsts = torch.randperm(POINTS - WINDOW, generator=self.random)[:BATCH]
            windows = self.y[firsts + self.rows]
            self.optimizer.zero_grad()
            loss = (self.solve(windows[0], self.t) - windows).abs().mean()
            loss.backward()
            self.optimizer.step()
            self.losses.append(loss.item())
        return 1e6 * (time.process_time() - began) / iterations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=FIXED + ADAPTIVE)
    parser.add_argument("--iterations", type=int, default=300)
    given = parser.parse_args()
    torch.set_num_threads(1)
    spiral = odelock.example("spiral", points=POINTS, interval=STEP)
    y = torch.tensor(spiral.to_numpy()[:, 1:], dtype=torch.float32)

    print("| method | torchdiffeq, µs | odelock.torch, µs | ratio | their losses |")
    print("| --- | --- | --- | --- | --- |")
    for method in given.methods:
        loops = [Loop(over, method, y) for over in (over_torchdiffeq, over_odelock)]
        # In turns, so that both sides meet the same load on the machine.
        rounds = [[loop.run(given.iterations // ROUNDS) for loop in loops] for _ in range(ROUNDS)]
        theirs, ours = map(statistics.median, zip(*rounds, strict=True))
        losses = ", ".join(f"{statistics.mean(loop.losses[-100:]):.4f}" for loop in loops)
        print(f"| {method} | {theirs:.0f} | {ours:.0f} | {theirs / ours:.1f} | {losses} |")


if __name__ == "__main__":
    main()
