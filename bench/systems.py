"""Varied systems, drawn at random, with noisy rows to fit and noise-free rows to judge by.

The default fit's rules are developed on some seeds and judged on others.
"""

import zlib

import numpy as np
from free_systems import FREE, draw_free
from plants import PLANTS, draw_plant, draw_steps
from problems import Problem
from step_tests import DESIGNS, draw_step_test

KINDS = [*PLANTS, *FREE, *DESIGNS, "steps"]


def draw(kind: str, seed: int) -> Problem:
    rng = np.random.default_rng([seed, zlib.crc32(kind.encode())])
    if kind == "steps":
        return draw_steps(rng)
    if kind in DESIGNS:
        return draw_step_test(kind, rng)
    return draw_plant(kind, rng) if kind in PLANTS else draw_free(FREE[kind], rng)
