"""The CasADi module against `odelock predict`, and against exported C."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import test_export_equations as equations
from exporting import EVEN, START, assert_matches, import_network, run_imported, stairs
from graphs import GRAPHS
from test_export_c import Plant

casadi = pytest.importorskip("casadi")


def export(odelock, data=""):
    odelock(f"export model {data} --format casadi -o plant.py")
    return runpy.run_path("plant.py")


def step_through(module, run, x, linear=False):
    step, outputs = module["make_step"](run.times[1] - run.times[0]), []
    for r, (t, u) in enumerate(zip(run.times, run.inputs, strict=True)):
        time = [t] * module["READS_TIME"]
        outputs.append(module["outputs"](x, np.nan_to_num(u), *time).full().ravel())
        if "dose" in module:
            x = module["dose"](x, np.nan_to_num(u), *time)
        end = [run.inputs[min(r + 1, len(run.inputs) - 1)]] * linear
        x = step(x, np.nan_to_num(u), *end, *time)
    return np.array(outputs)


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ("euler --step 0.03 --activation relu", 1e-12),
        ("rk4 --step 0.25 --activation softplus --hold linear", 1e-12),
        ("midpoint --step 0.05 --activation elu", 1e-12),
        ("heun3 --step 0.1 --activation leaky_relu", 1e-12),
        ("bosh3 --step 0.05 --activation gelu --cubed-states", 1e-12),
        ("gl4 --step 0.06 --activation sigmoid", 1e-10),
        ("dopri5 --rtol 1e-10 --atol 1e-10 --activation silu --hold linear", 1e-7),
        ("radauIIA5 --rtol 1e-8", 1e-6),
    ],
)
def test_the_step_is_the_locked_solvers(odelock, options, tolerance):
    import_network(odelock, f"--method {options}", "u,t,v", hidden=1)
    run = run_imported(odelock, EVEN, stairs(len(EVEN), 1))
    assert_matches(
        step_through(export(odelock), run, [*START, 0], "linear" in options), run, tolerance
    )


@pytest.mark.parametrize("name", ["formulas", "nested", "logarithmic", "direct term"])
def test_the_field_its_jacobian_and_the_outputs_are_those_of_c(odelock, name):
    GRAPHS[name]().write(odelock, "--method rk4 --step 0.1")
    module, plant, u = export(odelock), Plant(odelock), np.array([0.4, -0.9])
    x, symbol = plant.start + 0.1, casadi.SX.sym("x", plant.n)
    slopes, jacobian, outputs = np.zeros(plant.n), np.zeros((plant.n, plant.n)), np.zeros(2)
    for function, result in {"field": slopes, "jacobian": jacobian, "outputs": outputs}.items():
        plant.call(function, 0.3, x, u, result)
    derivative = casadi.jacobian(module["field"](symbol, u, 0.3), symbol)
    np.testing.assert_allclose(module["field"](x, u, 0.3).full().ravel(), slopes, atol=1e-12)
    np.testing.assert_allclose(
        casadi.Function("j", [symbol], [derivative])(x), jacobian, atol=1e-12
    )
    np.testing.assert_allclose(module["outputs"](x, u, 0.3).full().ravel(), outputs, atol=1e-12)


def test_equations_with_doses_and_any_name(odelock):
    run = equations.fit(odelock, "doses", "--method rk4 --step 0.125")
    module = export(odelock, "data.csv")
    assert (module["INTERVAL"], module["INPUT_NAMES"]) == (0.25, ["v", "u"])
    assert_matches(step_through(module, run, module["DEFAULT_STATE"]), run)
    equations.fit(odelock, "names")
    assert export(odelock)["PARAMETER_NAMES"] == ["κ", 'a*/"b']


def test_a_solver_that_cannot_go_along_leaves_no_step(odelock):
    import_network(odelock, "--method explicit_adams --step 0.1")
    assert "no step()" in odelock("export model --format casadi -o plant.py").stderr
    module = runpy.run_path("plant.py")
    assert "step" not in module
    assert module["field"](START, []).shape == (2, 1)
    Path("mine.py").write_text("print()")
    assert "something else" in odelock.refusal("export model --format casadi -o mine.py", 1)
