"""FMPy validates exported FMUs and runs them."""

import ctypes
import re
import shutil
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
from graphs import GRAPHS

STARTS = dict(zip("xy", START, strict=True))


def export(odelock, data=""):
    summary = odelock.json(f"export model {data} --format fmu -o plant.fmu")
    assert validate_fmu("plant.fmu") == []
    description = fmpy.read_model_description("plant.fmu")
    assert (description.modelExchange is not None) == summary["model_exchange"]
    assert summary["model_exchange"] == (summary["verdict"] == "independent")
    return summary


def run_the_manual(block, run, names="xy"):
    """The `result` of a block of Python in the manual's section on FMUs."""
    manual = (Path(__file__).parents[2] / "docs" / "export.md").read_text()
    code = re.findall(r"```python\n(.*?)```", manual.split("\n## FMU\n")[1], re.S)[block]
    known = {"samples": table(run.times, run.inputs), "outputs": list(names)}
    exec(code, known)
    return known["result"]


def table(times, inputs):
    return np.rec.fromarrays([times, *inputs.T], names="time,u,v")


def simulate(run, interval, kind="CoSimulation", names="xy", **options):
    """The outputs at the times of `run`."""
    if run.inputs.size > 0:
        options.setdefault("input", table(run.times, run.inputs))
    span = {"start_time": run.times[0], "stop_time": run.times[-1], "output_interval": interval}
    result = fmpy.simulate_fmu("plant.fmu", fmi_type=kind, **span, **options)
    return at_rows(result, run, names)


def at_rows(result, run, names="xy"):
    """Of records at one time, the last is that after an event."""
    rows = np.searchsorted(result["time"], run.times + 1e-9) - 1
    return np.stack([result[name][rows] for name in names], axis=1)


def exchange_along_lines(run, names, parts=10):
    """Model Exchange under the classical Runge-Kutta method. FMPy's own solvers hold the inputs."""
    description = fmpy.read_model_description("plant.fmu")
    folder = fmpy.extract("plant.fmu", Path("unpacked").resolve())
    fmu = fmpy.instantiate_fmu(folder, description, "ModelExchange")
    reference = {v.name: v.valueReference for v in description.modelVariables}
    x = np.zeros(description.numberOfContinuousStates)

    def set_inputs(t):
        values = [np.interp(t, run.times, u) for u in run.inputs.T]
        fmu.setReal([reference["u"], reference["v"]], values)

    def slopes(t, state):
        fmu.setTime(t)
        set_inputs(t)
        fmu.setContinuousStates(np.ctypeslib.as_ctypes(state), len(x))
        found = np.zeros(len(x))
        fmu.getDerivatives(np.ctypeslib.as_ctypes(found), len(x))
        return found

    fmu.setupExperiment(startTime=run.times[0])
    fmu.enterInitializationMode()
    set_inputs(run.times[0])
    fmu.exitInitializationMode()
    fmu.newDiscreteStates()
    fmu.enterContinuousTimeMode()
    fmu.getContinuousStates(np.ctypeslib.as_ctypes(x), len(x))
    outputs = [fmu.getReal([reference[name] for name in names])]
    times = np.linspace(run.times[0], run.times[-1], parts * (len(run.times) - 1) + 1)
    for t, h in zip(times, np.diff(times), strict=False):
        a = slopes(t, x)
        b = slopes(t + h / 2, x + h / 2 * a)
        c = slopes(t + h / 2, x + h / 2 * b)
        x = x + h / 6 * (a + 2 * b + 2 * c + slopes(t + h, x + h * c))
        slopes(t + h, x)
        fmu.completedIntegratorStep()
        outputs.append(fmu.getReal([reference[name] for name in names]))
    fmu.freeInstance()
    return np.array(outputs[::parts])


def initialise(stop=None):
    folder = fmpy.extract("plant.fmu", Path("unpacked").resolve())
    fmu = fmpy.instantiate_fmu(folder, fmpy.read_model_description(folder))
    fmu.setupExperiment(startTime=0, stopTime=stop)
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


@pytest.mark.parametrize("hold", ["zero", "linear"])
@pytest.mark.parametrize("name", GRAPHS)
def test_any_graph_matches_predict(odelock, name, hold):
    graph = GRAPHS[name]()
    run = graph.run(odelock, f"--method rk4 --step 0.01 --hold {hold}")
    assert export(odelock, "data.csv")["model_exchange"]
    assert_matches(np.array(run_the_manual(1, run, graph.columns)), run)
    if hold == "zero":
        exchanged = simulate(run, 0.1, "ModelExchange", graph.columns, relative_tolerance=1e-10)
    else:
        exchanged = exchange_along_lines(run, graph.columns)
    assert_matches(exchanged, run, 1e-6)


@pytest.mark.parametrize("kind", ["CoSimulation", "ModelExchange"])
@pytest.mark.parametrize("name", ["logarithmic", "direct term", "few states"])
def test_start_values_of_outputs_act_as_predict_from(odelock, name, kind):
    graph = GRAPHS[name]()
    run = graph.run(odelock, "--method rk4 --step 0.01", every=99)
    export(odelock, "data.csv")
    given = dict(zip(graph.columns, graph.start() + 0.5, strict=True))
    start = ",".join(
        f"{k}={v}" for k, v in [*given.items(), *zip("uv", run.inputs[0], strict=True)]
    )
    rows = odelock.rows(f"predict model --from {start} --times 0:4:0.1")
    run.predicted = np.array([[float(row[column]) for column in given] for row in rows])
    got = simulate(run, 0.1, kind, graph.columns, start_values=given, relative_tolerance=1e-10)
    assert_matches(got, run, 1e-10 if kind == "CoSimulation" else 1e-6)


def test_only_an_input_with_a_direct_term_and_no_delay_reaches_an_output(odelock):
    GRAPHS["one delay"]().write(odelock, "--method euler --step 0.1")
    export(odelock)
    outputs = fmpy.read_model_description("plant.fmu").outputs
    reached = {o.variable.name: [v.name for v in o.dependencies] for o in outputs}
    assert reached == {"x": ["v"], "y": ["v"]}


def test_the_manuals_call_follows_lines_over_a_long_run(odelock):
    import_network(odelock, "--method rk4 --step 0.01 --hold linear", "u,v")
    run = run_imported(odelock, np.arange(301) * 0.1, stairs(301, 1))
    assert export(odelock, "data.csv")["verdict"] == "independent"
    assert_matches(at_rows(run_the_manual(0, run), run), run, 2e-3)


def test_a_step_past_the_stop_time_is_refused(odelock, capfd):
    import_network(odelock, "--method dopri5")
    export(odelock)
    fmu = initialise(stop=0.3)
    fmu.doStep(0, 0.1)
    with pytest.raises(FMICallException):
        fmu.doStep(0.1, 0.21)
    assert "stop time" in capfd.readouterr().out
    fmu.doStep(0.1, 0.2)  # which ends at 0.30000000000000004
    fmu.freeInstance()


@pytest.mark.parametrize(
    ("target", "folder"),
    [("i686-linux-gnu", "linux32/plant.so"), ("riscv64-linux-gnu", "riscv64-linux/plant.so")],
)
def test_a_binary_goes_into_its_compilers_folder(odelock, target, folder):
    import_network(odelock, "--method euler --step 1")
    script = '#!/bin/sh\n[ "$1" = -dumpmachine ] && echo {} || exec cc "$@"\n'
    Path("cross").write_text(script.format(target))
    Path("cross").chmod(0o755)
    export(odelock, "--compiler ./cross")
    members = zipfile.ZipFile("plant.fmu").namelist()
    assert [name for name in members if name.startswith("binaries")] == [f"binaries/{folder}"]
    Path("cross").write_text(script.format("avr"))
    assert "avr" in odelock.refusal("export model --format fmu -o a.fmu --compiler ./cross", 2)


@pytest.mark.skipif(not shutil.which("x86_64-w64-mingw32-gcc"), reason="needs MinGW")
def test_mingw_gives_a_win64_fmu(odelock):
    GRAPHS["two delays"]().write(odelock, "--method radauIIA5 --rtol 1e-6")
    export(odelock, "--compiler x86_64-w64-mingw32-gcc")
    first = Path("plant.fmu").read_bytes()
    assert set(fmpy.supported_platforms("plant.fmu")) == {"c-code", "win64"}
    library = zipfile.ZipFile("plant.fmu").extract("binaries/win64/plant.dll")
    headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", library], text=True)
    assert set(re.findall(r"DLL Name: (\S+)", headers)) == {"KERNEL32.dll", "msvcrt.dll"}
    assert re.search(r"\] fmi2DoStep\n", headers)
    assert re.search(r"Time/Date stamp\s+0\n", headers)
    export(odelock, "--compiler x86_64-w64-mingw32-gcc")
    assert Path("plant.fmu").read_bytes() == first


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
    assert [v.name for v in variables if v.causality in ("input", "output")] == names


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
