"""The exported filter against `odelock predict --ahead`, and exported Jacobians."""

import ctypes
import json
from pathlib import Path

import fmpy
import numpy as np
import pytest
import test_export_equations as equations
from exporting import EVEN, UNEVEN, import_network, stairs, write_data
from fmpy.fmi1 import FMICallException
from graphs import GRAPHS, rewrite
from safetensors import safe_open
from scipy.signal import lfilter
from test_export_c import OK, Plant
from test_export_fmu import export
from test_filter import textbook_filter
from uncertainty_support import LOOP, disturbed_loop, fit

# With noise on record, each measurement moves the estimate a part of the way.
NOISY = {"saw_data": "true", "interval": "0.1"}


def new_filter(plant):
    """With room for four outputs."""
    return np.zeros(len(plant.run) + 4 * (plant.n + 4) ** 2 + 60)


def forecasts(plant, times, inputs, measured, linear=False, start=None):
    """What the filter expects of each row before it sees it."""
    kalman, x = new_filter(plant), np.zeros(plant.n)
    expected, blank = np.zeros(measured.shape), np.full(measured.shape[1], np.nan)
    assert (
        plant.call("filter_start", kalman, times[0] if start is None else start, inputs[0], None)
        == OK
    )
    for r, (t, u, y) in enumerate(zip(times, inputs, measured, strict=True)):
        assert (
            plant.call("filter_step", kalman, t, inputs[max(r - 1, 0)], u if linear else None) == OK
        )
        assert plant.call("filter_update", kalman, u, blank, x) == OK
        plant.call("measure", kalman, x, u, expected[r])
        plant.call("filter_correct", kalman, t, expected[r])
        assert plant.call("filter_update", kalman, u, y, x) == OK
        if hasattr(plant.library, "plant_filter_dose"):
            assert plant.call("filter_dose", kalman, u, x) == OK
    return expected


def assert_filter_matches(odelock, times, inputs, measured, **how):
    rows = odelock.rows("predict model data.csv --ahead 1 --force")
    library = np.array([[*map(float, row.values())][1:] for row in rows])
    free = odelock.rows("predict model data.csv --ahead 1000 --force")
    assert abs(float([*free[-1].values()][1]) - library[-1, 0]) > 1e-6
    got = forecasts(Plant(odelock), times, inputs, measured, **how)
    np.testing.assert_allclose(got, library, rtol=1e-9, atol=1e-9)


def with_measurements(columns, times, inputs):
    m = len(columns)
    ones = " ".join(["1"] * (m + 3))
    rewrite(NOISY | {"spread": ones, "low": ones, "high": ones, "noise": ones.replace("1", "0.2")})
    measured = 2 + 0.3 * np.sin(times[:, None] + np.arange(m))
    measured[5:8, 0] = measured[7, -1] = np.nan
    write_data(
        {
            "t": times,
            **dict(zip(columns, measured.T, strict=True)),
            "u": inputs[:, 0],
            "v": inputs[:, 1],
        }
    )
    return measured


@pytest.mark.parametrize(
    "solver",
    [
        "euler --step 0.3",
        "rk4 --step 0.07 --hold linear",
        "tsit5 --rtol 1e-5",
        "gl4 --step 0.11",
        "trbdf2 --rtol 1e-4 --hold linear",
        "radauIIA5 --rtol 1e-5",
    ],
)
def test_each_kind_of_solver(odelock, solver):
    import_network(odelock, f"--method {solver}", "u,t,v", hidden=1)
    times, inputs = np.sort(np.r_[UNEVEN, UNEVEN[9]]), stairs(len(UNEVEN) + 1, 4)
    measured = with_measurements("xy", times, inputs)
    assert_filter_matches(odelock, times, inputs, measured, linear="linear" in solver)


@pytest.mark.parametrize("solver", ["implicit_adams --step 0.02", "dopri5 --step 0.2"])
def test_a_copy_of_its_run_forecasts_with_the_locked_solver(odelock, solver):
    """Whose steps the filter itself does not take: it has no past, and no interpolant."""
    import_network(odelock, f"--method {solver}", "u,t,v", hidden=1)
    inputs = stairs(len(UNEVEN), len(UNEVEN))
    measured, plant = with_measurements("xy", UNEVEN, inputs), Plant(odelock)
    kalman, x, got = new_filter(plant), np.zeros(plant.n), []
    assert plant.call("filter_start", kalman, UNEVEN[0], inputs[0], None) == OK
    for t, later, y in zip(UNEVEN, UNEVEN[3:], measured, strict=False):
        assert plant.call("filter_step", kalman, t, inputs[0], None) == OK
        assert plant.call("filter_update", kalman, inputs[0], y, x) == OK
        assert plant.call("step", kalman.copy(), later, inputs[0], None, x) == OK
        got.append(x[0])
    expected = odelock.column("predict model data.csv --ahead 3 --force", "x")[3:]
    np.testing.assert_allclose(got, expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "solver"),
    [
        ("direct term", "rk4 --step 0.05"),
        ("few states", "rk4 --step 0.25"),
        ("one delay", "rk4 --step 0.1"),
        ("two delays", "heun2 --step 0.13"),
        ("two delays", "dopri5"),
    ],
)
def test_output_maps_logarithms_and_delays(odelock, name, solver):
    graph, inputs = GRAPHS[name](), stairs(len(EVEN), 3)
    graph.write(odelock, f"--method {solver}")
    assert_filter_matches(odelock, EVEN, inputs, with_measurements(graph.columns, EVEN, inputs))


@pytest.mark.parametrize(
    ("name", "noise", "solver", "start"),
    [
        ("starts", "normal(y0, 0.1 + k*y0^2)", "", 0.0),
        ("doses", "lognormal(y0)", "", None),
        ("both", "normal(y0)", "--method rk4 --step 0.11", -1.0),
        ("switches", "normal(y0)", "--method rk4 --step 0.11", 0.0),
    ],
)
def test_equations(odelock, name, noise, solver, start):
    text, times = equations.EQUATIONS[name], equations.TIMES
    inputs = {key: column for key, column in equations.INPUTS.items() if f" {key} " in text}
    measured = 3 * np.exp(-times / 4) + 0.3 * np.sin(3 * times)
    write_data({"t": times, "y": measured, **inputs})
    Path("m.ode").write_text(text.replace("\ny =", "\ny0 =") + f"\ny ~ {noise}")
    odelock(f"fit data.csv --equations m.ode -o model --restarts 1 --iterations 3 {solver}")
    samples = np.array([*inputs.values()]).reshape(-1, len(times)).T.copy()
    assert_filter_matches(odelock, times, samples, measured[:, None], start=start)


def differences(plant, name, x, u, size):
    """Of a function of the state and the inputs, by both."""

    def value(point):
        result = np.zeros(size)
        plant.call(name, 0.3, point[: len(x)].copy(), point[len(x) :].copy(), result)
        return result

    steps = 1e-6 * np.eye(len(x) + len(u))
    return np.array([value(np.r_[x, u] + s) - value(np.r_[x, u] - s) for s in steps]).T / 2e-6


@pytest.mark.parametrize("name", ["formulas", "logarithmic", "direct term"])
def test_jacobians_in_c_and_directional_derivatives_in_an_fmu(odelock, name):
    GRAPHS[name]().write(odelock, "--method rk4 --step 0.01")
    rewrite({"verdict": "independent"})
    plant, u = Plant(odelock), np.array([0.4, -0.9])
    n, x = plant.n, plant.start + 0.1
    slopes, outputs = differences(plant, "field", x, u, n), differences(plant, "outputs", x, u, 2)
    b, c, d = np.zeros((n, 2)), np.zeros((2, n)), np.zeros((2, 2))
    plant.call("input_jacobian", 0.3, x, u, b)
    plant.call("output_jacobians", 0.3, x, u, c, d)
    assert np.abs(b).max() > 0.01
    np.testing.assert_allclose(b, slopes[:, n:], atol=1e-7)
    np.testing.assert_allclose(np.hstack([c, d]), outputs, atol=1e-7)

    export(odelock)
    description = fmpy.read_model_description("plant.fmu")
    assert description.modelExchange.providesDirectionalDerivative
    reference = {v.name: v.valueReference for v in description.modelVariables}
    knowns = [*range(n), reference["u"], reference["v"]]
    unknowns = [*range(n, 2 * n), reference["x"], reference["y"]]
    fmu = fmpy.instantiate_fmu(
        fmpy.extract("plant.fmu", Path("fmu").resolve()), description, "ModelExchange"
    )
    fmu.setupExperiment(startTime=0.3)
    fmu.enterInitializationMode()
    fmu.setReal(knowns, [*x, *u])
    fmu.exitInitializationMode()
    fmu.setContinuousStates(x.ctypes.data_as(ctypes.POINTER(ctypes.c_double)), n)
    direction = np.random.default_rng(0).normal(size=n + 2)
    np.testing.assert_allclose(
        fmu.getDirectionalDerivative(unknowns, knowns, direction),
        np.vstack([slopes, outputs]) @ direction,
        atol=1e-7,
    )
    with pytest.raises(FMICallException):
        fmu.getDirectionalDerivative(unknowns, [reference["time"]], [1])
    fmu.freeInstance()


def test_states_that_are_disturbed_alike_get_their_noise_along_other_axes(odelock):
    random, times = np.random.default_rng(0), np.arange(400.0)
    inputs = stairs(400, 10)
    common = lfilter([0, 1], [1, -0.9], 0.3 * inputs[:, 0] + random.normal(0, 0.1, 400))
    apart = lfilter([0, 1], [1, -0.7], 0.1 * inputs[:, 1])
    measured = np.c_[common + apart, common - apart] + random.normal(0, 0.01, (400, 2))
    write_data({"t": times, **dict(zip("xyuv", np.c_[measured, inputs].T, strict=True))})
    odelock("fit data.csv --inputs u,v --layers none --hidden-states 0 --method rk4 -o model")
    with safe_open("model", "numpy") as file:
        assert "axes" in json.loads(file.metadata()["uncertainty"])
    assert odelock.json("score model data.csv --ahead 1")["rmse"]["x"] < 0.11
    assert_filter_matches(odelock, times, inputs, measured)

    # An outlier, a jump and then a noisier sensor, to all of which the filter adapts.
    measured[50, 0] += 30
    measured[100:200, 1] += 3
    measured[250:, 0] += random.normal(0, 0.5, 150)
    measured[120:125, 1] = np.nan
    write_data({"t": times, **dict(zip("xyuv", np.c_[measured, inputs].T, strict=True))})
    assert_filter_matches(odelock, times, inputs, measured)


def test_on_a_linear_model_it_is_the_textbooks_filter(odelock):
    training = disturbed_loop(0, np.arange(150) * 0.25)
    estimates = fit(odelock, LOOP, "--method dopri8 --rtol 1e-12", **training)
    data = disturbed_loop(9, np.cumsum(np.random.default_rng(3).uniform(0.05, 0.6, 60)))
    data["y"][[0, 11, 12, 40]] = np.nan
    got = forecasts(Plant(odelock), data["t"], np.c_[data["u"]], np.c_[data["y"]])
    assert got[:, 0] == pytest.approx(textbook_filter(estimates, data, 1)[0], abs=1e-9)
