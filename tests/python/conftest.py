"""Each test has its own folder, and fails on a warning of odelock's that it does not expect."""

import os
import shlex
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

os.environ["OMP_WAIT_POLICY"] = "passive"  # other tests share the cores

import odelock


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warnings.simplefilter("error", odelock.OdelockWarning)


@pytest.fixture
def command():
    def run(arguments):
        words = [os.environ["ODELOCK"], *shlex.split(arguments)]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    return run


@pytest.fixture
def linear():
    def make(matrix, states, **options):
        """The model whose slopes are matrix @ (states, inputs)."""
        save_file({"0.weight": np.array(matrix, float)}, "weights")
        return odelock.import_weights("weights", states=states, **options)

    return make


@pytest.fixture
def circle(linear):
    """x' = v, v' = -x"""
    return linear([[0, 1], [-1, 0]], ["x", "v"], method="dopri8", rtol=1e-12, atol=1e-12)


@pytest.fixture
def waves():
    """A solution of `circle`."""
    t = np.linspace(0, 12, 61)
    return pd.DataFrame({"t": t, "x": np.cos(t), "v": -np.sin(t)})


@pytest.fixture
def quick():
    """Options for a fit that takes a moment."""
    return {"layers": 4, "hidden_states": 0, "iterations": 10, "restarts": 1}


@pytest.fixture
def repeatable_torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    return torch


@pytest.fixture
def torch_in_float64(repeatable_torch):
    repeatable_torch.set_default_dtype(repeatable_torch.float64)
    yield
    repeatable_torch.set_default_dtype(repeatable_torch.float32)
