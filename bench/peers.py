"""Run one workload of odelock-bench on a peer, and print one line of JSON.

Each peer is used at its best: JAX compiles the whole training loop, so Python costs it nothing.
Needs numpy and safetensors, and either torch and torchdiffeq, or jax, optax and diffrax.
"""

import argparse
import itertools
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from safetensors.numpy import save_file

Array: TypeAlias = Any  # of NumPy, PyTorch or JAX
Layers: TypeAlias = list[tuple[Array, Array]]  # weights [inputs, outputs] and biases
# Runs so many iterations. In training, returns the loss that the last of them started from.
Advance: TypeAlias = Callable[[int], float | None]

INTERVAL, RTOL, ATOL = 0.025, 1e-5, 1e-7
# The network's widths, the trajectories, and the points of each.
SHAPES = {
    "small": ([2, 50, 2], 20, 10),
    "medium": ([8, 64, 64, 8], 256, 32),
    "wide": ([32, 256, 256, 32], 1024, 16),
    "rollout": ([2, 50, 2], 1, 1000),
    "ensemble": ([8, 64, 64, 8], 4096, 100),
}
PREDICTIONS = ("rollout", "ensemble")


@dataclass(frozen=True)
class Problem:
    layers: Layers
    starts: Array  # [batch, states]
    targets: Array  # [points, batch, states]
    times: Array
    trains: bool


def draw_problem(workload: str) -> Problem:
    widths, batch, points = SHAPES[workload]
    generator = np.random.default_rng(0)

    def normal(*shape: int, spread: float = 1) -> Array:
        return generator.normal(0, spread, shape).astype(np.float32)

    return Problem(
        layers=[
            (normal(inputs, outputs, spread=inputs**-0.5), np.zeros(outputs, np.float32))
            for inputs, outputs in itertools.pairwise(widths)
        ],
        starts=normal(batch, widths[0]),
        targets=normal(points, batch, widths[0]),
        times=np.linspace(0, INTERVAL * (points - 1), points, dtype=np.float32),
        trains=workload not in PREDICTIONS,
    )


def save_problem(problem: Problem, path: str) -> None:
    """The layers are named as in a torch.nn.Sequential with an activation between each two."""
    named = {"y0": problem.starts, "target": problem.targets}
    for place, (weights, biases) in zip(itertools.count(0, 2), problem.layers):
        named[f"{place}.weight"] = weights.T.copy()
        named[f"{place}.bias"] = biases
    save_file(named, path)


def prepare_torchdiffeq(problem: Problem, method: str, rate: float) -> Advance:
    import torch
    import torchdiffeq

    starts, targets, times = map(torch.from_numpy, (problem.starts, problem.targets, problem.times))
    layers = [
        [torch.from_numpy(array).requires_grad_(problem.trains) for array in layer]
        for layer in problem.layers
    ]

    def slope(_time: Array, state: Array) -> Array:
        for depth, (weights, biases) in enumerate(layers):
            state = biases.addmm(state.tanh() if depth else state, weights)
        return state

    def solve() -> Array:
        return torchdiffeq.odeint(slope, starts, times, rtol=RTOL, atol=ATOL, method=method)

    def predict(count: int) -> None:
        for _ in range(count):
            solve()

    if not problem.trains:
        return predict
    adam = torch.optim.Adam(itertools.chain(*layers), rate)

    def train(count: int) -> float:
        for _ in range(count):
            adam.zero_grad()
            loss = torch.nn.functional.l1_loss(solve(), targets)
            loss.backward()
            adam.step()
        return float(loss.detach())

    return train


def jax_slope(_time: Array, state: Array, layers: Layers) -> Array:
    import jax

    for depth, (weights, biases) in enumerate(layers):
        state = (jax.lax.tanh(state) if depth else state) @ weights + biases
    return state


def solve_by_scan(problem: Problem, layers: Layers) -> Array:
    """Kutta's 3/8 rule, which is the rk4 of both torchdiffeq and odelock."""
    import jax

    def step(state: Array, _: None) -> tuple[Array, Array]:
        def slope_at(direction: Array) -> Array:
            return jax_slope(None, state + INTERVAL * direction, layers)

        first = jax_slope(None, state, layers)
        second = slope_at(first / 3)
        third = slope_at(second - first / 3)
        fourth = slope_at(first - second + third)
        end = state + INTERVAL / 8 * (first + fourth + 3 * (second + third))
        return end, end

    _, ends = jax.lax.scan(step, problem.starts, length=len(problem.times) - 1)
    return jax.numpy.vstack([problem.starts[np.newaxis], ends])


def solve_by_diffrax(problem: Problem, layers: Layers) -> Array:
    """Every trajectory chooses its own steps, as in odelock."""
    import diffrax
    import jax

    def trajectory(start: Array) -> Array:
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(jax_slope),
            diffrax.Dopri5(),
            t0=problem.times[0],
            t1=problem.times[-1],
            dt0=None,
            y0=start,
            args=layers,
            saveat=diffrax.SaveAt(ts=problem.times),
            stepsize_controller=diffrax.PIDController(rtol=RTOL, atol=ATOL),
            # The gradient's checkpoints grow with this bound, so a tight one favours diffrax.
            max_steps=64 if problem.trains else 4096,
        )
        return solution.ys

    return jax.vmap(trajectory, out_axes=1)(problem.starts)


def prepare_jax(problem: Problem, method: str, rate: float) -> Advance:
    import jax

    solver = solve_by_scan if method == "rk4" else solve_by_diffrax
    layers = jax.device_put(problem.layers)
    solve = jax.jit(lambda layers: solver(problem, layers))

    def predict(count: int) -> None:
        for _ in range(count):
            solve(layers).block_until_ready()

    if not problem.trains:
        return predict
    import optax

    adam = optax.adam(rate)
    with_gradient = jax.value_and_grad(lambda at: abs(solver(problem, at) - problem.targets).mean())

    def iterate(_: Array, progress: tuple[Layers, Array, Array]) -> tuple[Layers, Array, Array]:
        layers, moments, _loss = progress
        loss, gradient = with_gradient(layers)
        change, moments = adam.update(gradient, moments)
        return optax.apply_updates(layers, change), moments, loss

    loop = jax.jit(lambda count, progress: jax.lax.fori_loop(0, count, iterate, progress))
    progress = (layers, adam.init(layers), jax.device_put(np.float32(0)))

    def train(count: int) -> float:
        nonlocal progress
        progress = loop(count, progress)
        return float(progress[-1])

    return train


def median_microseconds(advance: Advance, seconds: float) -> float:
    """Of one iteration, over samples that are long enough to hide the cost of a call."""
    advance(1)
    samples: list[float] = []
    count, end = 1, time.perf_counter() + seconds
    while len(samples) < 3 or time.perf_counter() < end:
        began = time.perf_counter()
        advance(count)
        taken = time.perf_counter() - began
        if taken < 0.02:
            count *= 2
        else:
            samples.append(1e6 * taken / count)
    return statistics.median(samples)


PREPARE = {
    ("torchdiffeq", "rk4"): prepare_torchdiffeq,
    ("torchdiffeq", "dopri5"): prepare_torchdiffeq,
    ("jax", "rk4"): prepare_jax,
    ("diffrax", "dopri5"): prepare_jax,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="torchdiffeq, jax (with rk4) or diffrax (with dopri5)")
    parser.add_argument("workload", choices=SHAPES)
    parser.add_argument("method", choices=["rk4", "dopri5"])
    parser.add_argument("--seconds", type=float, default=2, help="time for this long")
    parser.add_argument("--iterations", type=int, help="run so many instead, and give the losses")
    parser.add_argument("--rate", type=float, default=1e-6, help="Adam's learning rate")
    parser.add_argument("--save", metavar="FILE", help="for odelock-bench --arrays")
    options = parser.parse_args()
    prepare = PREPARE.get((options.peer, options.method))
    if not prepare:
        parser.error(f"there is no peer {options.peer} with {options.method}")

    problem = draw_problem(options.workload)
    if options.save:
        save_problem(problem, options.save)
    advance = prepare(problem, options.method, options.rate)
    if options.iterations:
        # A loss is seen before its update, so the last one takes one more iteration.
        print(json.dumps({"first_loss": advance(1), "last_loss": advance(options.iterations)}))
    else:
        print(json.dumps({"us_per_iteration": median_microseconds(advance, options.seconds)}))


if __name__ == "__main__":
    main()
