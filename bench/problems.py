"""What a generated system gives a fit, and what it is judged by."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

Array = Any
Random = np.random.Generator


@dataclass(frozen=True)
class Problem:
    """All tables have the columns `run` and `t`."""

    train: pd.DataFrame
    test: pd.DataFrame
    outputs: list[str]
    inputs: list[str]
    warmup: int
    measured: pd.DataFrame  # the test, with noise like the training's


def with_noise(rng: Random, y: Array) -> Array:
    return y + 10 ** rng.uniform(-2.5, -1.3) * y.std(0) * rng.normal(size=y.shape)
