"""Time ensembles of runs: exported C on a GPU, JAX on the same GPU, and odelock on the processor.

Needs nvcc, a GPU, and the packages odelock, safetensors, jax and diffrax. All three run the same
tanh network in float64 from the same starts, and must agree. JAX is also timed in float32.
"""

import ctypes
import itertools
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
import odelock
from safetensors.numpy import save_file

Array: TypeAlias = Any  # of NumPy or JAX
Layers: TypeAlias = list[tuple[Array, Array]]  # weights [outputs, inputs] and biases

STEP, STEPS_A_ROW, ROWS, RTOL, ATOL, REPEATS = 0.025, 10, 11, 1e-6, 1e-8, 3
TIMES = STEP * STEPS_A_ROW * np.arange(ROWS)
# The network's widths, and the runs. The first is of the size that default fits choose.
SHAPES = [([3, 16, 3], 1 << 20), ([2, 50, 2], 1 << 20), ([8, 64, 64, 8], 1 << 17)]
SOLVERS: dict[str, dict[str, Any]] = {
    "rk4": {"step": STEP},
    "dopri5": {"rtol": RTOL, "atol": ATOL},
}


def draw_layers(widths: list[int]) -> Layers:
    generator = np.random.default_rng(0)
    return [
        (generator.normal(0, before**-0.5, (after, before)), generator.normal(0, 0.1, after))
        for before, after in itertools.pairwise(widths)
    ]


def import_layers(layers: Layers, method: str, folder: Path) -> odelock.Model:
    named: dict[str, Array] = {}
    for place, (weights, biases) in zip(itertools.count(0, 2), layers):
        named |= {f"{place}.weight": weights, f"{place}.bias": biases}
    save_file(named, folder / "weights")
    states = [f"y{i}" for i in range(len(layers[-1][1]))]
    return odelock.import_weights(
        folder / "weights", states=states, method=method, **SOLVERS[method]
    )


def best_time(run: Callable[[], Array]) -> tuple[float, Array]:
    """After one call that may compile."""
    result, times = run(), []
    for _ in range(REPEATS):
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return min(times), np.asarray(result)


def on_processor(model: odelock.Model, starts: Array) -> tuple[float, Array]:
    data = np.full((len(starts), ROWS, starts.shape[1]), np.nan)
    data[:, 0] = starts
    return best_time(lambda: model.predict(data, time=TIMES))


def on_gpu(model: odelock.Model, starts: Array, folder: Path) -> tuple[float, Array]:
    model.export(folder / "plant.c", "c")
    source, binary = Path(__file__).with_name("gpu_runs.cu"), folder / "runs.so"
    flags = ["-O2", "-arch=native", "-shared", "-Xcompiler", "-fPIC", f"-I{folder}"]
    subprocess.run(["nvcc", *flags, source, "-o", binary], check=True)
    run = ctypes.CDLL(str(binary)).run_on_gpu
    run.restype = ctypes.c_double
    outputs = np.zeros((len(starts), ROWS, starts.shape[1]))
    statuses = np.zeros(len(starts), np.intc)
    runs, rows = ctypes.c_size_t(len(starts)), ctypes.c_size_t(ROWS)
    arguments = runs, starts.ctypes, rows, TIMES.ctypes, None, outputs.ctypes, statuses.ctypes
    seconds = min(run(*arguments) for _ in range(REPEATS + 1))
    if seconds < 0 or statuses.any():
        raise RuntimeError("the kernel failed")
    return seconds, outputs


def on_jax(layers: Layers, method: str, starts: Array, kind: type) -> tuple[float, Array]:
    typed = [(jnp.asarray(weights, kind), jnp.asarray(biases, kind)) for weights, biases in layers]

    def slope(y: Array) -> Array:
        for weights, biases in typed[:-1]:
            y = jnp.tanh(weights @ y + biases)
        return typed[-1][0] @ y + typed[-1][1]

    def step(_: int, y: Array) -> Array:
        """The 3/8 rule, which is odelock's and torchdiffeq's rk4."""
        k1 = slope(y)
        k2 = slope(y + STEP * k1 / 3)
        k3 = slope(y + STEP * (k2 - k1 / 3))
        k4 = slope(y + STEP * (k1 - k2 + k3))
        return y + STEP / 8 * (k1 + 3 * (k2 + k3) + k4)

    def row(y: Array, _: None) -> tuple[Array, Array]:
        return (jax.lax.fori_loop(0, STEPS_A_ROW, step, y),) * 2

    def solve(y: Array) -> Array:
        if method == "rk4":
            return jnp.concatenate([y[None], jax.lax.scan(row, y, length=ROWS - 1)[1]])
        times = jnp.asarray(TIMES, kind)
        return diffrax.diffeqsolve(
            diffrax.ODETerm(lambda _t, y, _args: slope(y)),
            diffrax.Dopri5(),
            times[0],
            times[-1],
            None,
            y,
            saveat=diffrax.SaveAt(ts=times),
            stepsize_controller=diffrax.PIDController(RTOL, ATOL),
            adjoint=diffrax.ForwardMode(),  # the plain loop: no gradient is asked for
        ).ys

    compiled, placed = jax.jit(jax.vmap(solve)), jnp.asarray(starts, kind)
    return best_time(lambda: compiled(placed).block_until_ready())


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    print("| layers | runs | method | exported C, ms | JAX | JAX, float32 | processor |", end="")
    print(" C less predict | JAX less predict |\n" + "| --- " * 9 + "|")
    for (widths, runs), method in itertools.product(SHAPES, SOLVERS):
        layers = draw_layers(widths)
        starts = np.random.default_rng(1).normal(size=(runs, widths[0]))
        with tempfile.TemporaryDirectory() as name:
            model = import_layers(layers, method, Path(name))
            ours = on_gpu(model, starts, Path(name))
        peers = [on_jax(layers, method, starts, kind) for kind in (np.float64, np.float32)]
        processor = on_processor(model, starts)
        cells = ["-".join(map(str, widths)), f"{runs:,}", method]
        cells += [f"{1000 * seconds:,.1f}" for seconds, _ in (ours, *peers, processor)]
        cells += [f"{np.abs(y - processor[1]).max():.0e}" for _, y in (ours, peers[0])]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
