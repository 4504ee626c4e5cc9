"""A change of units changes nothing."""

import math
import random
from pathlib import Path

import pytest

TRAININGS = [
    "--hidden-states 0",
    "--hidden-states 1 --method rk4 --loss huber",
    "--hidden-states 0 --method dopri5 --optimizer adam",
    "--hidden-states 0 --method midpoint --optimizer lbfgs --hold linear",
]


def driven_rows(draw):
    """t, x, y and u of a damped oscillator with a cubic spring."""
    x, y, u = draw.uniform(0.5, 1), 0, 0
    for k in range(80):
        u = draw.uniform(-1, 1) if k % 10 == 0 else u
        yield k / 8, x + draw.gauss(0, 0.01), y + draw.gauss(0, 0.01), u
        for _ in range(10):
            x, y = x + y / 80, y + (u - x - x**3 - 0.3 * y) / 80


def fit_in(odelock, units, rows, training):
    """The model's verdict and predictions, brought back to the rows' own units."""
    cells = [[a * (value + b) for value, (a, b) in zip(row, units, strict=True)] for row in rows]
    Path("data.csv").write_text("t,x,y,u\n" + "".join(f"{str(row)[1:-1]}\n" for row in cells))
    options = "--inputs u --layers 4 --iterations 5 --weight-decay 1e-4"
    fit = odelock.json(f"fit data.csv -o model {options} {training}")
    predicted = [
        value / a - b
        for name, (a, b) in zip("xy", units[1:3], strict=True)
        for value in odelock.column("predict model data.csv", name)
    ]
    return (fit["solver"]["method"], fit["verdict"]), predicted


@pytest.mark.parametrize("seed", range(8))
def test_factors_and_offsets_of_time_states_and_inputs(odelock, seed):
    draw = random.Random(seed)
    rows, training = list(driven_rows(draw)), TRAININGS[seed % len(TRAININGS)]
    units = [(10 ** draw.uniform(-9, 9), draw.uniform(-300, 300)) for _ in range(4)]
    chosen, expected = fit_in(odelock, [(1, 0)] * 4, rows, training)
    chosen_again, predicted = fit_in(odelock, units, rows, training)
    assert chosen_again == chosen
    assert math.dist(predicted, expected) < 1e-5 * math.hypot(*expected)
