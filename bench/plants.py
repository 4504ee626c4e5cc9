"""Generated systems that inputs drive."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from problems import Array, Problem, Random, with_noise
from scipy.linalg import block_diag, expm
from scipy.signal import lfilter

SETTLING_ROWS, TEST_ROWS = 200, 1000


def excitation(rng: Random, rows: int) -> Array:
    """Steps or filtered noise, with a spread of one."""
    if rng.random() < 0.6:
        holds = rng.integers(1, rng.choice([8, 20, 40]), rows)
        signal = np.repeat(rng.uniform(-1, 1, rows), holds)[:rows]
    else:
        signal = lfilter([1], [1, -rng.uniform(0.6, 0.92)], rng.normal(size=rows))
    return signal / signal.std()


def linear(rng: Random, u: Array, poles: list[complex], outputs: int = 1) -> Array:
    """The exact response to held inputs, with a spread of one. A complex pole brings its pair."""
    a = block_diag(*([[p.real, p.imag], [-p.imag, p.real]] if p.imag else p.real for p in poles))
    n, m = len(a), u.shape[1]
    b = rng.normal(size=(n, m)) * np.sqrt(-np.diag(a))[:, None]
    step = expm(np.block([[a, b], [np.zeros((m, n + m))]]))[:n]
    states = np.zeros((len(u), n))
    for k in range(1, len(u)):
        states[k] = step @ np.r_[states[k - 1], u[k - 1]]
    y = states @ rng.normal(size=(n, outputs))
    return y / y.std(0)


def lags(rng: Random, count: int) -> list[complex]:
    return list(-1 / rng.uniform(2, 30, count))


def resonances(rng: Random, count: int) -> list[complex]:
    frequencies = np.geomspace(0.08, 1, count + 2)[1:-1] * rng.uniform(0.75, 1.3, count)
    return list(frequencies * (1j - rng.uniform(0.04, 0.4, count)))


def plain(rng: Random, u: Array) -> Array:
    poles = lags(rng, int(rng.integers(1, 3))) + resonances(rng, int(rng.integers(0, 2)))
    return linear(rng, u, poles)


def driven(slope: Callable[..., Any], start: list[float], u: Array, interval: float) -> Array:
    """The states under held inputs, by eight midpoint steps a row."""
    states, h = np.tile(np.array(start, float), (len(u), 1)), interval / 8
    for k in range(1, len(u)):
        x = states[k - 1]
        for _ in range(8):
            x = x + h * np.array(slope(*(x + h / 2 * np.array(slope(*x, *u[k - 1]))), *u[k - 1]))
        states[k] = x
    return states


def integrator(rng: Random, u: Array) -> Array:
    """A level. The inflow is made to balance over fifty rows, as an operator would see to."""
    u -= lfilter([0.02], [1, -0.98], u, axis=0)
    return np.cumsum(linear(rng, u, lags(rng, 1)), axis=0)


def tanks(rng: Random, u: Array) -> Array:
    a, b = rng.uniform(0.6, 1.4, 2)

    def slope(upper: float, lower: float, v: float) -> Array:
        through = a * np.sqrt(max(upper, 0))
        return max(1 + 0.5 * v, 0) - through, through - b * np.sqrt(max(lower, 0))

    return driven(slope, [1, 1], u, 0.3)[:, 1:]


def friction(rng: Random, u: Array) -> Array:
    dry, spring = rng.uniform(0.15, 0.4), rng.uniform(0.3, 1)
    return driven(
        lambda x, v, f: (v, f - spring * x - 0.3 * v - dry * np.tanh(12 * v)), [0, 0], u, 0.25
    )[:, :1]


def hysteresis(rng: Random, u: Array) -> Array:
    """Bouc and Wen's oscillator."""
    beta = rng.uniform(0.5, 1.5)

    def slope(x: float, v: float, z: float, f: float) -> Array:
        return v, f - 0.5 * x - 0.2 * v - z, v - beta * abs(v) * z - 0.3 * v * abs(z)

    return driven(slope, [0, 0, 0], u, 0.3)[:, :1]


def exchanger(rng: Random, u: Array) -> Array:
    """A flow multiplies the states, so the gain and the lags vary with it."""
    k = rng.uniform(0.5, 1.5)

    def slope(a: float, b: float, flow: float, heat: float) -> Array:
        rate = np.exp(0.4 * flow)
        return 2 + 0.5 * heat - rate * a - k * (a - b), k * (a - b) - 0.5 * rate * b

    return driven(slope, [1, 1], u, 0.15)


def reactor(rng: Random, u: Array) -> Array:
    """An exothermic stirred tank."""
    damkohler = rng.uniform(0.05, 0.09)

    def slope(x: float, heat: float, jacket: float) -> Array:
        rate = damkohler * (1 - x) * np.exp(heat / (1 + heat / 20))
        return rate - x, 6 * rate - 1.8 * heat + 0.8 * (1 + 0.6 * jacket)

    return driven(slope, [0.2, 1], u, 0.2)


def under_feedback(rng: Random, u: Array) -> Array:
    """Changes `u` into what a proportional controller made of it."""
    a, gain, y = rng.uniform(0.85, 0.97), rng.uniform(1, 3), np.zeros((len(u), 1))
    for k in range(len(u) - 1):
        u[k] -= gain * y[k]
        y[k + 1] = a * y[k] + (1 - a) * u[k]
    return y


def house(rng: Random, u: Array) -> Array:
    """Hourly, under a thermostat. Nobody measures the sun, which also warms the air outside."""
    hour = np.arange(len(u)) % 24
    sun = (
        np.maximum(np.sin(np.pi * (hour - 6) / 12), 0) * np.repeat(rng.random(len(u)), 24)[: len(u)]
    )
    u[:, 1] = 3 * linear(rng, u[:, 1:], [-1 / 60])[:, 0] + lfilter([1.5], [1, -0.7], sun)
    wanted = 17 + 2 * (hour > 6) + 2 * np.repeat(rng.normal(size=len(u)), 72)[: len(u)]
    air_lag, wall_lag, loss_lag = rng.uniform(0.7, 1.4, 3) * (4, 15, 70)
    y, wall = np.full((len(u), 1), 17.0), 15.0
    for k, (air,) in enumerate(y[:-1]):
        u[k, 0] = np.clip(wanted[k] - air, 0, 2.5)
        y[k + 1] = air + (wall - air) / air_lag + 0.6 * u[k, 0] + 0.3 * sun[k] + 0.03 * rng.normal()
        wall += (air - wall) / wall_lag + (u[k, 1] - wall) / loss_lag
    return y


def servo(rng: Random, u: Array, period: int = 0) -> Array:
    """A stage with dry friction, whose force a controller sets. Training may repeat one path."""
    dry, viscous = rng.uniform(0.1, 0.3), rng.uniform(0.5, 1.5)
    path = 4 * lfilter([1], np.poly([0.95] * 3), u[:, 0])
    path *= 16 / path.std()
    if period:
        lap = path[SETTLING_ROWS:][:period] * np.sin(np.pi * np.arange(period) / period) ** 2
        path[:-TEST_ROWS] = np.resize(lap * 8 / lap.std(), len(u) - TEST_ROWS)
    y, state = np.zeros((len(u), 1)), [0.0, 0.0]
    for k in range(len(u)):
        y[k], u[k] = state[0], 0.3 * (path[k] - state[0]) - 0.3 * state[1]
        state = driven(
            lambda _, v, f: (v, f - viscous * v - dry * np.tanh(20 * v)), state, u[[k, k]], 0.4
        )[1]
    return y


def store(rng: Random, u: Array) -> Array:
    """A cell's voltage over one discharge. The test is another, whose mean current differs."""
    y = np.zeros((len(u), 1))
    bend, lag = rng.uniform(5, 15), rng.uniform(5, 40)
    first, second = slice(SETTLING_ROWS, -TEST_ROWS), slice(-TEST_ROWS, None)
    capacity = 0.6 * len(u[first])
    for rows, depth in (first, 1), (second, rng.uniform(0.6, 0.9)):
        u[rows] += depth * capacity / len(u[rows]) - u[rows].mean()
        used = np.cumsum(u[rows], axis=0) / capacity
        y[rows] = 4 - used + 0.1 * np.sin(6 * used) - 0.4 * np.exp(bend * (used - 1))
        y[rows] -= 0.05 * (1 + used**2) * u[rows] + lfilter(
            [0, 0.06 / lag], [1, 1 / lag - 1], u[rows], 0
        )
    return y


def oven(rng: Random, u: Array) -> Array:
    """Heats up from cold, so slowly that it looks like an integrator. So does the test."""
    y = np.zeros((len(u), 1))
    lag, sensor = rng.uniform(0.25, 1) * (len(u) - TEST_ROWS - SETTLING_ROWS), rng.uniform(3, 15)
    for rows in slice(SETTLING_ROWS, -TEST_ROWS), slice(-TEST_ROWS, None):
        u[rows] = np.maximum(rng.uniform(0.7, 1.3) + 0.6 * u[rows], 0)
        y[rows] = driven(
            lambda a, b, v: ((v - a - 0.5 * a**4) / lag, (a - b) / sensor), [0, 0], u[rows], 1
        )[:, 1:]
    return y


def joint(rng: Random, u: Array) -> Array:
    """The acceleration of a structure with three light modes, and a joint that slips."""
    frequencies = np.geomspace(0.25, 0.8, 3) * rng.uniform(0.85, 1.15, 3)
    damping, dry = rng.uniform(0.01, 0.04, 3), rng.uniform(0.05, 0.2)
    push, shape, sensor = rng.choice([-1, 1], (3, 3)) * rng.uniform(0.4, 1, (3, 3))

    def slope(*point: float) -> Array:
        x, v = np.array(point[:3]), np.array(point[3:6])
        force = push * point[6] - dry * shape * np.tanh(shape @ v)
        return np.r_[v, force - frequencies * (frequencies * x + 2 * damping * v)]

    states = driven(slope, [0] * 6, u, 1)
    return np.array([[sensor @ slope(*x, *v)[3:]] for x, v in zip(states, u, strict=True)])


def periodic(rng: Random, u: Array) -> Array:
    """Makes the training rows of `u` go three to five times through one cycle."""
    rows = u[SETTLING_ROWS:-TEST_ROWS]
    rows[:] = np.resize(rows[: len(rows) // rng.integers(3, 6)], rows.shape)
    return u


def dead_zone(u: Array) -> Array:
    return u - np.clip(u, -0.4, 0.4)


# Each has its number of inputs, and its response to them.
PLANTS: dict[str, tuple[int, Callable[[Random, Array], Array]]] = {
    "lags": (1, lambda r, u: linear(r, u, lags(r, 3))),
    "resonances": (1, lambda r, u: linear(r, u, resonances(r, 4))),
    "stiff": (1, lambda r, u: linear(r, u, [-r.uniform(3, 20)]) + linear(r, u, [-1 / 60])),
    "dead_time": (2, lambda r, u: plain(r, np.c_[np.roll(u[:, 0], r.integers(3, 20)), u[:, 1]])),
    "direct": (1, lambda r, u: plain(r, u) + r.uniform(0.2, 1) * u),
    "several": (2, lambda r, u: linear(r, u, lags(r, 2) + resonances(r, 1), 3)),
    "integrator": (1, integrator),
    "feedback": (1, under_feedback),
    "drift": (1, plain),
    "dead_zone": (1, lambda r, u: plain(r, dead_zone(u))),
    "heater": (1, lambda r, u: plain(r, (u + r.uniform(0, 1)) ** 2)),
    "saturation": (1, lambda r, u: np.tanh(r.uniform(0.7, 1.5) * plain(r, u) + 0.3)),
    "power": (1, lambda r, u: (plain(r, u) + r.uniform(0, 0.5)) ** 2),
    "sandwich": (1, lambda r, u: linear(r, np.logaddexp(0, 3 * plain(r, u)), lags(r, 1))),
    "tanks": (1, tanks),
    "friction": (1, friction),
    "hysteresis": (1, hysteresis),
    "exchanger": (2, exchanger),
    "reactor": (1, reactor),
    "house": (2, house),
    "servo": (1, servo),
    "laps": (
        1,
        lambda r, u: servo(r, u, (len(u) - TEST_ROWS - SETTLING_ROWS) // int(r.integers(3, 6))),
    ),
    "store": (1, store),
    "oven": (1, oven),
    "joint": (1, joint),
    "late_tanks": (1, lambda r, u: tanks(r, np.roll(u, r.integers(2, 15), axis=0))),
    "late_servo": (1, lambda r, u: np.roll(servo(r, u), r.integers(2, 8), axis=0)),
    "cycle": (1, lambda r, u: hysteresis(r, periodic(r, u))),
}


def draw_plant(kind: str, rng: Random) -> Problem:
    count, respond = PLANTS[kind]
    end = SETTLING_ROWS + rng.choice([500, 1000, 2000])
    u = np.column_stack([excitation(rng, end + TEST_ROWS) for _ in range(count)])
    y = respond(rng, u)
    seen = with_noise(rng, y)
    if kind == "drift":
        drift = 0.15 * linear(rng, rng.normal(size=(len(y), 1)), [-1 / 80])
        seen += drift - drift[SETTLING_ROWS:end].mean()
    inputs, outputs = [f"u{i}" for i in range(count)], [f"y{i}" for i in range(y.shape[1])]

    def table(values: Array) -> pd.DataFrame:
        columns = np.c_[np.zeros(len(u)), np.arange(len(u)), u, values]
        return pd.DataFrame(columns, columns=["run", "t", *inputs, *outputs])

    train, measured = table(seen)[SETTLING_ROWS:end], table(seen)[end:]
    return Problem(train, table(y)[end:], outputs, inputs, 100, measured)


def draw_steps(rng: Random) -> Problem:
    """Step responses from rest, each under a constant input. The test has other sizes."""
    damping, bend = rng.uniform(0.3, 1.5), rng.uniform(0, 0.5)

    def run(number: int, size: float) -> pd.DataFrame:
        u = np.full((60, 1), size)
        y = driven(lambda x, v, f: (v, f - damping * v - x - bend * x * abs(x)), [0, 0], u, 0.25)
        return pd.DataFrame({"run": number, "t": np.arange(len(u)), "u0": size, "y0": y[:, 0]})

    sizes = np.linspace(0.4, 2, rng.integers(4, 8)), rng.uniform(0.5, 1.9, 4)
    train, test = (pd.concat(run(*pair) for pair in enumerate(each)) for each in sizes)
    clean, train["y0"] = train.y0.to_numpy(copy=True), with_noise(rng, train.y0.to_numpy())
    measured = test.assign(y0=test.y0 + rng.normal(0, (train.y0 - clean).std(), len(test)))
    return Problem(train, test, ["y0"], ["u0"], 1, measured)
