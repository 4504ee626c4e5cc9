"""Exported C as CUDA device code: compiled where there is nvcc, and run where there is a GPU."""

import ctypes
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import test_export_equations as equations
from exporting import UNEVEN, assert_matches, import_network, run_imported, stairs, write_data
from graphs import GRAPHS

ROOT = Path(__file__).parents[2]
NVCC = ["nvcc", "-O2", "-Werror", "all-warnings", "-I."]
RUNS, STEP_CHANGED = 100, 6
SOLVERS = [
    "--method rk4 --step 0.07 --activation softplus",
    "--method dopri5 --rtol 1e-5 --hold linear",
    "--method radauIIA5 --rtol 1e-5 --activation elu",
    "--method implicit_adams --step 0.02 --activation silu",
]
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")


def has_gpu():
    return (
        shutil.which("nvidia-smi") and subprocess.run(["nvidia-smi"], check=False).returncode == 0
    )


@pytest.fixture(params=[*SOLVERS, *GRAPHS, "both", "switches", "network"])
def run(odelock, request):
    """Exports plant.c, whose default start is that of the run."""
    if request.param in GRAPHS:
        made = GRAPHS[request.param]().run(odelock, "--method tsit5")
    elif request.param in equations.EQUATIONS:
        made = equations.fit(odelock, request.param)
    else:
        import_network(odelock, request.param, "u,t,v", hidden=1)
        made = run_imported(odelock, UNEVEN, stairs(len(UNEVEN), 4))
    odelock("export model data.csv --format c -o plant.c")
    return made


def test_it_is_cpp_that_leaves_its_names_to_the_includer(run):
    """As CUDA sees it, but for the device. The names below are some of the source's own."""
    Path("user.cpp").write_text('#include "plant.c"\nint N, a, b, c, step, evaluate;\n')
    flags = ["-D__CUDACC__", "-D__device__=", "-fsyntax-only", "-Wall", "-Werror"]
    subprocess.run(["c++", *flags, "user.cpp"], check=True)
    assert "memmove" not in Path("plant.c").read_text()  # which a device lacks


@needs_nvcc
@pytest.mark.parametrize("run", [*SOLVERS, "formulas", "two delays", "switches"], indirect=True)
def test_it_compiles_for_a_device(run):
    """nvcc takes seconds for each, so these are few: each solver, and each part of a model."""
    subprocess.run([*NVCC, "-x", "cu", "-rdc=true", "--ptx", "plant.c"], check=True)
    assert "plant_predict" in Path("plant.ptx").read_text()


@needs_nvcc
@pytest.mark.skipif(not has_gpu(), reason="there is no GPU")
def test_a_gpu_matches_predict(run):
    """The last run has the default start, and the others starts of their own."""
    binary, flags = Path("runs.so").resolve(), ["-arch=native", "-shared", "-Xcompiler", "-fPIC"]
    subprocess.run([*NVCC, *flags, ROOT / "bench/gpu_runs.cu", "-o", binary], check=True)
    numbers = re.search(r"DEFAULT_STATE {([^}]*)}", Path("plant.h").read_text())[1]
    start = np.array(numbers.replace("\\", "").split(","), float)
    starts = start * np.linspace(0.9, 1, RUNS)[:, None]
    outputs, statuses = np.zeros((RUNS, *run.predicted.shape)), np.ones(RUNS, np.intc)
    ctypes.CDLL(binary).run_on_gpu(
        *(ctypes.c_size_t(RUNS), starts.ctypes, ctypes.c_size_t(len(run.times))),
        *(run.times.ctypes, run.inputs.ctypes, outputs.ctypes, statuses.ctypes),
    )
    assert set(statuses) <= {0, STEP_CHANGED}
    assert_matches(outputs[-1], run)
    assert len(np.unique(outputs[:, -1, 0])) == RUNS


@needs_nvcc
def test_the_example(odelock):
    """y(10) = y(0) exp(-10 k), so 5% in each of y(0) and k = 0.1 make about 7% in it."""
    Path("m.ode").write_text("param k = 1; y' = -k*y")
    write_data({"t": np.arange(11), "y": np.exp(-0.1 * np.arange(11))})
    odelock("fit data.csv --equations m.ode -o model")
    odelock("export model data.csv --format c -o plant.c")
    subprocess.run([*NVCC, ROOT / "examples/ensemble.cu", "-o", "ensemble"], check=True)
    if has_gpu():
        words = subprocess.check_output("./ensemble", text=True).split()
        found = float(words[-3]), float(words[-1])
        assert found == pytest.approx((np.exp(-1), 0.05 * np.sqrt(2) * np.exp(-1)), rel=6e-3)
