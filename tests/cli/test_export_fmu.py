"""FMPy validates exported FMUs and runs them."""

import ctypes
import subprocess
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import pytest
from exporting import (
    EVEN,
    START,
    assert_matches,
    import_network,
    run_fitted,
    run_imported,
    stairs,
)
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

STARTS = dict(zip("xy", START, strict=True))


def export(odelock, data=""):
    summary = odelock.json(f"export model {data} --format fmu -o plant.fmu")
    assert validate_fmu("plant.fmu") == []
    description = fmpy.read_model_description("plant.fmu")
    assert (description.modelExchange is not None) == summary["model_exchange"]
    assert summary["model_exchange"] == (summary["verdict"] == "independent")
    return summary


def table(times, inputs):
    return np.rec.fromarrays([times, *inputs.T], names="time,u,v")


def simulate(run, interval, kind="CoSimulation", **options):
    """The outputs at the times of `run`."""
    if run.inputs.size > 0:
        options.setdefault("input", table(run.times, run.inputs))
    span = {"start_time": run.times[0], "stop_time": run.times[-1], "output_interval": interval}
    result = fmpy.simulate_fmu("plant.fmu", fmi_type=kind, **span, **options)
    rows = np.abs(result["time"] - run.times[:, None]).argmin(axis=1)
    return np.stack([result["x"][rows], result["y"][rows]], axis=1)


def initialise():
    folder = fmpy.extract("plant.fmu", Path("unpacked").resolve())
    fmu = fmpy.instantiate_fmu(folder, fmpy.read_model_description(folder))
    fmu.setupExperiment(startTime=0)
    fmu.setReal([0, 1], START)
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    return fmu


@pytest.mark.parametrize("solver", ["euler --step 0.25", "dopri5 --rtol 1e-3"])
def test_the_masters_step_changes_nothing(odelock, solver):
    import_network(odelock, f"--method {solver}", "t", hidden=1)
    run = run_imported(odelock, 2 + EVEN)
    assert not export(odelock)["model_exchange"]
    for interval in (0.1, 0.1 / 7):
        assert_matches(simulate(run, interval, start_values=STARTS), run)


def test_a_fitted_model_with_inputs_and_a_hidden_state(odelock):
    run = run_fitted(odelock, "--method rk4")
    export(odelock, "data.csv")
    assert_matches(simulate(run, 5), run)


def test_a_dependent_model_samples_its_inputs_on_its_own_grid(odelock):
    import_network(odelock, "--method euler --step 0.1", "u,v")
    run = run_imported(odelock, EVEN, stairs(len(EVEN), 1))
    summary = export(odelock, "data.csv")
    assert (summary["verdict"], summary["input_step"]) == ("dependent", 0.1)
    fine = np.arange(161) * 0.025
    inputs = np.random.default_rng(3).normal(size=(len(fine), 2))
    inputs[::4] = run.inputs
    assert_matches(simulate(run, 0.025, input=table(fine, inputs)), run)


def test_a_linear_hold_takes_the_inputs_derivatives(odelock):
    import_network(odelock, "--method rk4 --step 0.04 --hold linear", "u,v")
    run = run_imported(odelock, EVEN, stairs(len(EVEN), 3))
    export(odelock, "data.csv")
    fmu, inputs, states = initialise(), [4, 5], [START]
    for time, value, change in zip(EVEN, run.inputs, np.diff(run.inputs, axis=0), strict=False):
        fmu.setReal(inputs, value)
        fmu.setRealInputDerivatives(inputs, [1, 1], change / 0.1)
        fmu.doStep(time, 0.1)
        states.append(fmu.getReal([0, 1]))
    assert_matches(np.array(states), run)


def test_model_exchange_after_a_passed_audit(odelock):
    import_network(odelock, "--method dopri5", "u,t,v", hidden=1)
    run = run_imported(odelock, EVEN, stairs(len(EVEN), 10))
    assert export(odelock, "data.csv")["model_exchange"]
    assert_matches(simulate(run, 0.1, "ModelExchange", relative_tolerance=1e-9), run, 1e-6)
    assert_matches(simulate(run, 0.1), run, 1e-6)


def test_saved_states_and_refusals(odelock, capfd):
    import_network(odelock, "--method explicit_adams --step 0.1")
    export(odelock)
    fmu = initialise()
    fmu.doStep(0, 0.55)
    saved = fmu.serializeFMUstate(fmu.getFMUstate())
    fmu.doStep(0.55, 1)
    first = fmu.getReal([0, 1])
    fmu.setFMUstate(fmu.deSerializeFMUstate(saved))
    assert fmu.getReal([0, 1]) != first
    fmu.doStep(0.55, 1)
    assert fmu.getReal([0, 1]) == first
    for misuse in (
        lambda: fmu.setReal([0], [1]),
        lambda: fmu.getReal([9]),
        lambda: fmu.doStep(0, 1),
    ):
        with pytest.raises(FMICallException):
            misuse()
    assert "only inputs can be set" in capfd.readouterr().out
    fmu.freeInstance()


def test_the_sources_build_with_the_standards_headers(odelock):
    import_network(odelock, "--method dopri5", "u,v")
    run_imported(odelock, EVEN, stairs(len(EVEN), 10))
    export(odelock, "data.csv")
    zipfile.ZipFile("plant.fmu").extractall()
    sources = fmpy.read_model_description("plant.fmu").buildConfigurations[0]
    files = [f"sources/{name}" for name in sources.sourceFileSets[0].sourceFiles]
    headers = Path(fmpy.__file__).with_name("c-code")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, f"-I{headers}", *files, "-lm", "-o", "again.so"], check=True)
    assert hasattr(ctypes.CDLL(Path("again.so").resolve()), "fmi2DoStep")


def test_column_names_stay_text(odelock, linear_model):
    names = ['<a b="c"/> &amp; θ', "hidden_1", "der(hidden_1)"]
    columns = f"--states '{names[0]},{names[1]}' --inputs '{names[2]}' --hidden-states 1"
    linear_model((-np.eye(3, 4)).tolist(), f"{columns} --method dopri5")
    Path("data.csv").write_text("t,a,b,c\n0,1,2,0\n1,,,0\n")
    assert export(odelock, "data.csv --states a,b --inputs c")["model_exchange"]
    variables = fmpy.read_model_description("plant.fmu").modelVariables
    assert [v.name for v in variables if v.causality != "local"] == names


def test_equal_models_give_equal_files_and_leave_nothing_behind(odelock, monkeypatch):
    import_network(odelock, "--method euler --step 1")
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("scratch").resolve()))
    for name in "ab":
        odelock(f"export model --format fmu --name plant -o {name}.fmu")
    assert Path("a.fmu").read_bytes() == Path("b.fmu").read_bytes()
    odelock("export model --format fmu -o c.fmu --compiler false", 1)
    assert list(Path("scratch").iterdir()) == []


@pytest.mark.parametrize(
    ("compiler", "cause"), [("'cc -O0'", "no program"), ("false", "could not")]
)
def test_a_compiler_that_fails(odelock, compiler, cause):
    import_network(odelock, "--method euler --step 1")
    assert cause in odelock.refusal(f"export model --format fmu -o a.fmu --compiler {compiler}", 1)
