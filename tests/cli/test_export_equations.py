"""Each export of equations against `odelock predict`, with the fitted parameters and others."""

import ctypes
import re
import subprocess
from pathlib import Path

import fmpy
import numpy as np
import pytest
import test_export_fmu as fmu
import test_export_torch as pytorch
from exporting import assert_matches, predict, stairs, write_data
from test_export_c import BAD_ARGUMENT, OK, Plant

TIMES = 1 + np.arange(25) * 0.25
DOSES = np.where(np.arange(25) % 7 == 0, 2.0, np.nan)
INPUTS = {"v": DOSES, "u": 2 + stairs(25, 4)[:, 0]}
EQUATIONS = {
    "starts": "param k = 1 > 0, a = 2\nx' = -k*x + h; h' = -x; x(0) = a*k; h(0) = x/2\ny = x + a",
    "doses": "param k = 1 > 0, a = 2\nx' = u - k*x; x(start) = a*u; dose v -> x\ny = x*a",
    "both": "param k = 1 > 0, a = 2\nx' = u - k*x; x(-1) = a; dose v -> x\ny = x + u",
    "switches": "param k = 1 > 0, a = 2\nx' = a*(t > 2.1)*(t < 2.2) - k*x; x(0) = 1\ny = x\n"
    "h' = x; h(0) = k",
    "names": 'param κ = 1 > 0, `a*/"b` = 2\nx\' = u - κ*x; x(0) = `a*/"b`\ny = x + u',
    "network": "param k = 1 > 0, a = 2\nx' = k*u - net(x); x(0) = a + net(u)\ny = x",
}


def fit(odelock, name, options=""):
    """The data are a run of the guesses, disturbed."""
    text = EQUATIONS[name]
    inputs = {key: column for key, column in INPUTS.items() if re.search(rf"\b{key}\b", text)}
    write_data({"t": TIMES, "y": 3 * np.exp(-TIMES / 4) + np.sin(TIMES), **inputs})
    Path("m.ode").write_text(text)
    odelock(f"fit data.csv --equations m.ode -o model --restarts 1 --iterations 3 {options}")
    return predict(odelock, TIMES, np.array([*inputs.values()]).reshape(-1, 25).T.copy())


def with_k_fixed(odelock, name, run, k):
    """What predict gives for another k, and the fitted a."""
    a = odelock.json("info model")["estimates"]["a"]["value"]
    Path("m.ode").write_text(f"const k = {k}, a = {a}\n" + EQUATIONS[name].split("\n", 1)[1])
    odelock("fit data.csv --equations m.ode -o model --rtol 1e-10 --atol 1e-12")
    return predict(odelock, run.times, run.inputs), a


@pytest.mark.parametrize(
    "solver", ["", "--method rk4 --step 0.11", "--method radauIIA5 --hold linear"]
)
@pytest.mark.parametrize("name", EQUATIONS)
def test_c_matches_predict(odelock, name, solver):
    run = fit(odelock, name, solver)
    plant = Plant(odelock, "data.csv")
    assert_matches(plant.predict(run, plant.start), run)
    assert_matches(plant.predict(run, None), run)


@pytest.mark.parametrize("hold", ["zero", "linear"])
def test_a_delayed_input_and_any_name_go_along(odelock, hold):
    run = fit(odelock, "names", f"--delay u=0.4 --hold {hold} --method rk4 --step 0.05")
    assert_matches(Plant(odelock).predict(run, None), run)
    fmu.export(odelock)
    torch, code, field = pytorch.load(pytorch.export(odelock))
    outputs = code["predict"](field, None, torch.tensor(TIMES), torch.tensor(run.inputs))
    assert_matches(outputs.detach().numpy(), run)


def test_c_is_also_cpp(odelock):
    fit(odelock, "both")
    odelock("export model --format c -o plant.c")
    flags = ["-D__CUDACC__", "-D__device__=", "-fsyntax-only", "-Wall", "-Werror", "-xc++"]
    subprocess.run(["c++", *flags, "plant.c"], check=True)


def test_c_takes_other_parameters(odelock):
    run = fit(odelock, "starts")
    plant = Plant(odelock)
    assert "PLANT_P_k = 0" in Path("plant.h").read_text()
    run, a = with_k_fixed(odelock, "starts", run, 0.3)
    outputs, rows, p = np.zeros((25, 1)), ctypes.c_size_t(25), np.array([0.3, a])
    assert plant.call("predict_with", p, None, rows, TIMES, None, outputs) == OK
    assert_matches(outputs, run, 1e-6)
    assert plant.call("predict", None, rows, TIMES - 2, None, outputs) == BAD_ARGUMENT


def test_c_gives_doses_between_steps(odelock):
    run = fit(odelock, "doses")
    plant = Plant(odelock, "data.csv")
    x, outputs = plant.start.copy(), np.zeros((25, 1))
    assert plant.call("start", plant.run, TIMES[0], TIMES[-1], x) == OK
    for r, u in enumerate(run.inputs):
        assert plant.call("step", plant.run, TIMES[r], run.inputs[r - 1], None, x) == OK
        plant.call("measure", plant.run, x, u, outputs[r])
        assert plant.call("dose", plant.run, u, x) == OK
    assert_matches(outputs, run, 1e-6)


@pytest.mark.parametrize("kind", ["CoSimulation", "ModelExchange"])
@pytest.mark.parametrize("name", ["starts", "doses", "switches"])
def test_an_fmu_has_parameters_that_can_be_set(odelock, name, kind):
    run = fit(odelock, name)
    fmu.export(odelock, "data.csv")
    run, _ = with_k_fixed(odelock, name, run, 0.3)
    samples = None
    if name == "doses":  # each as a step, and the doses as their total
        steps = np.stack([INPUTS["u"], np.nancumsum(DOSES)], axis=1)
        samples = fmu.table(TIMES, steps)
    result = fmpy.simulate_fmu(
        "plant.fmu",
        fmi_type=kind,
        input=samples,
        start_values={"k": 0.3},
        output_interval=0.25,
        relative_tolerance=1e-9,
    )
    before_events = np.searchsorted(result["time"], TIMES - 1e-9)
    later = slice(name == "doses" and kind == "ModelExchange", None)  # its first dose is early
    assert result["y"][before_events][later] == pytest.approx(run.predicted[later, 0], abs=1e-5)


@pytest.mark.parametrize("name", [name for name in EQUATIONS if name != "names"])
def test_pytorch_matches_predict(odelock, name):
    run = fit(odelock, name, "--method rk4 --step 0.125")
    torch, code, field = pytorch.load(pytorch.export(odelock))
    inputs = [torch.tensor(run.inputs)] if run.inputs.size > 0 else []
    outputs = code["predict"](field, None, torch.tensor(TIMES), *inputs)
    assert_matches(outputs.detach().numpy(), run)
    outputs.sum().backward()
    assert field.p_k.item() == odelock.json("info model")["estimates"]["k"]["value"]
    assert field.p_k.grad != 0
