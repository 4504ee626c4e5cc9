"""Exported C is compiled strictly, loaded, and compared with `odelock predict`."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from exporting import (
    EVEN,
    START,
    UNEVEN,
    Run,
    assert_matches,
    import_network,
    methods,
    run_fitted,
    run_imported,
    stairs,
)
from graphs import GRAPHS, Graph, delayed
from safetensors import safe_open

STRICT = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion"]
OK, BAD_ARGUMENT, BLOW_UP, UNDERFLOW, TOO_MANY_STEPS, NO_CONVERGENCE, STEP_CHANGED = range(7)
PROBE = """
#include "plant.h"
const size_t run_size = sizeof(plant_run), state_count = PLANT_STATES;
const double default_state[] = PLANT_DEFAULT_STATE;
const char *const state_names[] = PLANT_STATE_NAMES;
"""


class Plant:
    """The file `model`, exported and loaded."""

    def __init__(self, odelock, data="", flags=()):
        self.summary = odelock.json(f"export model {data} --format c -o plant.c")
        Path("probe.c").write_text(PROBE)
        binary = Path(f"plant{len(os.listdir())}.so").resolve()  # a loaded file is not read again
        flags = [*flags, "-shared", "-fPIC", "-o", binary]
        subprocess.run([*STRICT, *flags, "plant.c", "probe.c", "-lm"], check=True)
        self.library = ctypes.CDLL(binary)
        self.n = self.constant("state_count", ctypes.c_size_t).value
        self.start = np.array(self.constant("default_state", ctypes.c_double * self.n))
        self.run = np.zeros(self.constant("run_size", ctypes.c_size_t).value // 8)

    def constant(self, name, kind):
        return kind.in_dll(self.library, name)

    def call(self, name, *arguments):
        def convert(value):
            if isinstance(value, np.ndarray):
                return value.ctypes.data_as(ctypes.c_void_p)
            return ctypes.c_double(value) if isinstance(value, float) else value

        return getattr(self.library, f"plant_{name}")(*map(convert, arguments))

    def simulate(self, run, start, statuses=(OK,)):
        states, rows = np.zeros((len(run.times), self.n)), ctypes.c_size_t(len(run.times))
        assert self.call("simulate", start, rows, run.times, run.inputs, states) in statuses
        return states

    def predict(self, run, start, statuses=(OK, STEP_CHANGED)):
        outputs, rows = np.zeros(run.predicted.shape), ctypes.c_size_t(len(run.times))
        assert self.call("predict", start, rows, run.times, run.inputs, outputs) in statuses
        return outputs

    def measure_through(self, run, linear=False, parts=1):
        """The columns at each row, from so many calls a row."""
        x, outputs = self.start.copy(), np.zeros(run.predicted.shape)
        assert self.call("start", self.run, run.times[0], run.times[-1], x) == OK
        self.call("measure", self.run, x, run.inputs[0], outputs[0])
        for r in range(1, len(run.times)):
            times = np.linspace(*run.times[r - 1 : r + 1], parts + 1)
            u = np.linspace(run.inputs[r - 1], run.inputs[r - 1 + linear], parts + 1)
            for k in range(parts):
                assert self.call("step", self.run, times[k + 1], u[k], u[k + 1], x) == OK
            self.call("measure", self.run, x, run.inputs[r], outputs[r])
        return outputs

    def step_through(self, times, inputs, start, linear=False, stop=None):
        states = np.tile(start, (len(times), 1))
        assert self.call("start", self.run, times[0], stop or times[-1], start) == OK
        for r in range(1, len(times)):
            end = inputs[r] if linear else None
            assert self.call("step", self.run, times[r], inputs[r - 1], end, states[r]) == OK
        return states


def solvers(odelock):
    for method in methods(odelock):
        yield f"--method {method['name']} --step 0.07"
        if method["can_adapt"]:
            yield f"--method {method['name']} --rtol 1e-5"
    for order in (1, 2, 7):
        yield f"--method explicit_adams --adams-order {order} --step 0.02"
        yield f"--method implicit_adams --adams-order {order} --step 0.02"


def test_every_method_matches_predict(odelock):
    """With inputs and time, under each hold in turn. Some rows are breaks, off the grid."""
    start, inputs = np.array([*START, 0]), stairs(len(UNEVEN), 4)
    for k, solver in enumerate(solvers(odelock)):
        import_network(odelock, f"{solver} --hold {('zero', 'linear')[k % 2]}", "u,t,v", hidden=1)
        run = run_imported(odelock, UNEVEN, inputs)
        print(solver)
        assert_matches(Plant(odelock).simulate(run, start, (OK, STEP_CHANGED)), run)


@pytest.mark.parametrize(
    "options",
    [
        "--method euler --step 0.25 --activation relu",
        "--method rk4 --step 0.25 --activation softplus",
        "--method explicit_adams --step 0.05 --activation elu",
        "--method dopri5 --activation silu",
        "--method midpoint --step 0.25 --activation leaky_relu",
        "--method trbdf2 --rtol 1e-6 --activation sigmoid",
        "--method radauIIA5 --rtol 1e-6 --activation gelu",
        "--method radauIIA5 --rtol 1e-6 --cubed-states",
    ],
)
def test_a_model_without_inputs(odelock, options):
    import_network(odelock, options)
    run, plant, start = run_imported(odelock, UNEVEN), Plant(odelock), np.array(START)
    assert_matches(plant.simulate(run, start), run)
    assert_matches(plant.step_through(run.times, run.inputs, start), run)
    assert_matches(plant.step_through(run.times, run.inputs, start, stop=np.inf), run, 1e-5)
    assert_matches(plant.step_through(run.times, run.inputs, start, stop=run.times[9]), run, 1e-5)
    check_jacobian(plant, start, None)


def check_jacobian(plant, x, u, t=600.0):
    def field(state):
        slopes = np.zeros(plant.n)
        plant.call("field", t, state, u, slopes)
        return slopes

    jacobian, nudges = np.zeros((plant.n, plant.n)), 1e-6 * np.abs(x)
    plant.call("jacobian", t, x, u, jacobian)
    changes = np.array([field(x + d) - field(x - d) for d in np.diag(nudges)]).T / 2
    errors = np.abs(jacobian * nudges - changes)
    assert (errors <= 1e-6 * np.abs(changes).max(axis=1, keepdims=True)).all()


@pytest.mark.parametrize("options", ["--method rk4", "--method tsit5 --hold linear --cubed-states"])
def test_a_fitted_model_starts_as_predict_does(odelock, options):
    run = run_fitted(odelock, options)
    plant = Plant(odelock, "data.csv", ["-O2"])
    assert_matches(plant.simulate(run, plant.start), run)
    check_jacobian(plant, plant.start, run.inputs[0])


@pytest.mark.parametrize("hold", ["zero", "linear"])
@pytest.mark.parametrize("name", GRAPHS)
def test_any_graph_matches_predict(odelock, name, hold):
    run = GRAPHS[name]().run(odelock, f"--method rk4 --step 0.01 --hold {hold}")
    plant = Plant(odelock, "data.csv", ["-O2"] if hold == "zero" else [])
    assert plant.summary["verdict"] == "independent"
    assert_matches(plant.predict(run, plant.start), run)
    assert_matches(plant.measure_through(run, hold == "linear"), run)
    check_jacobian(plant, plant.start, run.inputs[0], t=1.0)


@pytest.mark.parametrize(
    "solver",
    [
        "dopri5 --rtol 1e-3",
        "radauIIA5 --rtol 1e-4 --hold linear",
        "implicit_adams --step 0.01 --hold linear",
        "euler --step 0.07",
    ],
)
def test_delays_at_uneven_and_repeated_times(odelock, solver):
    times = np.sort([*UNEVEN, UNEVEN[0], UNEVEN[7], UNEVEN[7] + 0.50001])
    run = delayed(0.5, 0.11).run(odelock, f"--method {solver}", times, every=2)
    plant = Plant(odelock, "data.csv")
    assert_matches(plant.predict(run, plant.start), run)


def test_a_delay_is_a_shifted_input(odelock):
    """The first sample stands for the inputs before it."""
    run = delayed(0.3, 0).run(odelock, "--method rk4 --step 0.05", every=1)
    start = Plant(odelock, "data.csv").start
    run.inputs[:, 0] = run.inputs[np.maximum(np.arange(len(EVEN)) - 3, 0), 0]
    delayed(0, 0).write(odelock, "--method rk4 --step 0.05")
    assert_matches(Plant(odelock).predict(run, start), run)


def test_more_changes_on_their_way_than_there_is_room_for(odelock):
    """Held steps of a hundredth of a row, as a master takes them along a line."""
    graph = Graph(2).damped([5])
    graph.delays = (1.2, 0)
    run = graph.run(odelock, "--method rk4 --step 0.01 --hold linear", every=1)
    plant, fine = Plant(odelock, "data.csv"), np.linspace(0, EVEN[-1], 4001)
    middles = np.stack([np.interp(fine + 5e-4, EVEN, u) for u in run.inputs.T], axis=1)
    middles[0] = run.inputs[0]
    assert_matches(plant.step_through(fine, middles, plant.start)[::100], run, 1e-4)


@pytest.mark.parametrize("name", ["logarithmic", "direct term", "many states", "few states"])
def test_a_state_is_found_as_predict_finds_it(odelock, name):
    graph = GRAPHS[name]()
    graph.write(odelock, "--method rk4 --step 0.05")
    given = ",".join(f"{c}={value}" for c, value in zip(graph.columns, graph.start(), strict=True))
    rows = odelock.rows(f"predict model --from {given},u=1,v=-1 --times 0:4:0.1")
    run = Run(
        EVEN,
        np.tile([1.0, -1], (41, 1)),
        np.array([[float(r[c]) for c in graph.columns] for r in rows]),
    )
    plant = Plant(odelock)
    x, y = np.zeros(plant.n), graph.start()
    assert plant.call("find_state", 0.0, y, run.inputs[0], x) == OK
    assert_matches(plant.predict(run, x), run)
    plant.call("outputs", 0.0, x, run.inputs[0], y)
    assert y == pytest.approx(graph.start() if plant.n >= len(y) else run.predicted[0], abs=1e-12)
    assert plant.call("find_state", 0.0, y * np.nan, run.inputs[0], x) == BAD_ARGUMENT


def test_the_state_found_is_the_conditional_mean(odelock):
    """For outputs w = C z + c, that is m + P C' (C P C')^-1 (w - C m - c)."""
    graph = Graph(5).damped([]).mixed([], direct=False)
    graph.write(odelock, "--method euler --step 1")
    with safe_open("model", "numpy") as file:
        keys = ("prior_mean", "prior_covariance", "offset", "scale")
        mean, covariance, offset, scale = (
            np.array(file.metadata()[k].split(), float) for k in keys
        )
    *_, matrix, bias = graph.tensors.values()
    spread = covariance.reshape(5, 5) + 1e-4 * np.eye(5)
    miss = (graph.start() - offset[:2]) / scale[:2] - matrix @ mean - bias
    x = np.zeros(5)
    assert Plant(odelock).call("find_state", 0.0, graph.start(), np.zeros(2), x) == OK
    wanted = mean + spread @ matrix.T @ np.linalg.solve(matrix @ spread @ matrix.T, miss)
    assert x == pytest.approx(wanted, abs=1e-10)


def test_a_logarithmic_state_is_in_the_datas_units(odelock):
    run = GRAPHS["logarithmic"]().run(odelock, "--method rk4 --step 0.01")
    plant = Plant(odelock, "data.csv")
    assert plant.start[:2] == pytest.approx([2, 3])
    assert_matches(plant.simulate(run, plant.start), run)
    assert plant.call("start", plant.run, 0.0, 1.0, -plant.start) == BAD_ARGUMENT


def test_a_float_model_matches_to_the_rounding_of_float(odelock):
    run = run_fitted(odelock, "--method rk4 --precision f32")
    plant = Plant(odelock, "data.csv")
    assert "float" in plant.summary["remark"]
    assert_matches(plant.simulate(run, plant.start), run, 1e-5)


def test_the_field_is_what_euler_steps_with(odelock):
    run = run_fitted(odelock, "--method euler")
    plant = Plant(odelock, "data.csv")
    slopes = np.zeros(plant.n)
    plant.call("field", run.times[0], plant.start, run.inputs[0], slopes)
    assert slopes[:2] == pytest.approx((run.predicted[1] - run.predicted[0]) / 20, rel=1e-9)


@pytest.mark.parametrize("hold", ["zero", "linear"])
@pytest.mark.parametrize("method", ["rk4", "implicit_adams", "gl4"])
def test_an_independent_model_steps_to_each_change(odelock, method, hold):
    import_network(odelock, f"--method {method} --step 0.02 --hold {hold}", "u,v")
    run = run_imported(odelock, UNEVEN, stairs(len(UNEVEN), 4))
    plant = Plant(odelock, "data.csv")
    assert (plant.summary["verdict"], plant.summary["input_step"]) == ("independent", None)
    assert_matches(plant.step_through(run.times, run.inputs, plant.start, hold == "linear"), run)


def test_adaptive_stepping_keeps_to_the_steps_of_predict(odelock):
    """Cutting steps short at each call would be another solver, at so loose a tolerance."""
    import_network(odelock, "--method bosh3 --rtol 1e-2", "u,v")
    plant, start = Plant(odelock), np.array(START)
    run = run_imported(odelock, UNEVEN, stairs(len(UNEVEN), 99))
    assert_matches(plant.step_through(run.times, run.inputs, start), run)
    run = run_imported(odelock, UNEVEN, stairs(len(UNEVEN), 1))
    assert plant.step_through(run.times, run.inputs, start)[2:] == pytest.approx(
        run.predicted[2:], abs=1e-10
    )


@pytest.mark.parametrize("method", ["euler", "explicit_adams"])
def test_a_model_that_may_depend_on_its_solver_samples_its_inputs(odelock, method):
    import_network(odelock, f"--method {method} --step 0.1", "u,v")
    run, plant = run_imported(odelock, EVEN, stairs(len(EVEN), 8)), Plant(odelock)
    fine = np.cumsum([0, *[0.02] * 200])  # a clock that drifts
    inputs = np.random.default_rng(3).normal(size=(len(fine), 2))
    inputs[::5] = run.inputs
    assert_matches(plant.step_through(fine, inputs, np.array(START))[::5], run)


def test_inputs_that_change_the_step_are_noticed(odelock):
    import_network(odelock, "--method euler --step 0.5", "u,v")
    plant, start = Plant(odelock), np.array(START)
    plant.simulate(run_imported(odelock, EVEN, stairs(len(EVEN), 5)), start, [OK])
    plant.simulate(run_imported(odelock, EVEN, stairs(len(EVEN), 1)), start, [STEP_CHANGED])


def test_the_step_that_inputs_left_in_training_is_kept(odelock):
    run = run_fitted(odelock, "--method euler --step 400", every=1)
    plant = Plant(odelock, "data.csv")
    assert "shorter" in plant.summary["remark"]
    assert_matches(plant.simulate(run, plant.start), run)
    assert_matches(plant.step_through(run.times, run.inputs, plant.start), run)
    held = np.tile(run.inputs[0], (len(run.times), 1))
    assert plant.step_through(run.times[::20], held, plant.start) == pytest.approx(
        plant.step_through(run.times, held + np.arange(60)[:, None] * 1e-12, plant.start)[::20]
    )


def test_repeated_times_and_a_late_clock(odelock):
    import_network(odelock, "--method rk4 --step 0.125 --hold linear", "u,v")
    times = 1.7e9 + np.repeat(np.arange(12) * 0.3, [1, 1, 2] * 4)
    run = run_imported(odelock, times, stairs(len(times), 1))
    assert_matches(Plant(odelock).simulate(run, np.array(START), (OK, STEP_CHANGED)), run)


@pytest.mark.parametrize(
    ("solver", "status"),
    [
        ("euler --step 0.5", BLOW_UP),
        ("dopri5", UNDERFLOW),
        ("implicit_midpoint --step 1e-9", TOO_MANY_STEPS),
    ],
)
def test_failures_are_statuses(odelock, linear_model, solver, status):
    linear_model([[1.0]], f"--states x --cubed-states --method {solver}")
    plant, x = Plant(odelock), np.array([2.0])
    assert plant.call("start", plant.run, 0.0, np.inf, np.array([np.nan])) == BAD_ARGUMENT
    assert plant.call("start", plant.run, 0.0, np.inf, x) == OK
    assert plant.call("step", plant.run, -1.0, None, None, x) == BAD_ARGUMENT
    assert plant.call("step", plant.run, 50.0, None, None, x) == status
    assert x[0] == 2


@pytest.mark.parametrize("solver", ["implicit_adams --step 0.1", "trbdf2 --rtol 1e-6"])
def test_one_state_compiles_cleanly_when_optimised(odelock, linear_model, solver):
    linear_model([[-1.0]], f"--states x --method {solver}")
    states = Plant(odelock, flags=["-O2"]).step_through(EVEN, [None] * len(EVEN), np.ones(1))
    assert states[:, 0] == pytest.approx(np.exp(-EVEN), abs=1e-4)


def test_there_is_no_heap_and_no_variable(odelock):
    import_network(odelock, "--method radauIIA5 --rtol 1e-6", "u,v")
    odelock("export model --format c -o '2 tanks.c'")
    subprocess.run([*STRICT, "-O3", "-c", "2 tanks.c", "-o", "object"], check=True)
    symbols = re.findall(r" (\w) (\S+)\n", subprocess.check_output(["nm", "object"], text=True))
    assert {kind for kind, _ in symbols} <= set("TtrU")
    names = (
        "field jacobian input_jacobian output_jacobians changes outputs find_state start step "
        "measure simulate predict filter_start filter_step filter_update filter_correct"
    )
    assert {name for kind, name in symbols if kind == "T"} == {
        f"model_2_tanks_{name}" for name in names.split()
    }
    assert not any("alloc" in name for _, name in symbols)


def test_column_names_stay_text(odelock, linear_model):
    names = ['a"*/ ??/ \\n', "θ model_1 %s"]
    linear_model([[0.0, 1.0], [-1.0, 0.0]], f"--method euler --step 1 --states '{','.join(names)}'")
    plant = Plant(odelock)
    assert [name.decode() for name in plant.constant("state_names", ctypes.c_char_p * 2)] == names


def test_nothing_else_is_overwritten(odelock):
    import_network(odelock, "--method euler --step 1")
    Path("mine.h").write_text("int mine;\n")
    assert "over mine.h" in odelock.refusal("export model --format c -o mine.c", 1)
    Path("model").rename("model.c")
    odelock.refusal("export model.c --format c -o model.c", 2)
    for _ in range(2):
        assert odelock.json("export model.c --format c -o out")["files"] == ["out.c", "out.h"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o a.c", "--format"),
        ("--format c", "-o"),
        ("--format c -o -", "two files"),
        ("--format c -o 'a\"b.c'", "#include"),
        ("--format c -o a.c --name 'a;b'", "letter"),
        ("--format c -o a.c --warmup 3", "data file"),
        ("--format torch -o a --compiler cc", "--format fmu"),
    ],
)
def test_wrong_usage(odelock, arguments, cause):
    import_network(odelock, "--method euler --step 1")
    assert cause in odelock.refusal(f"export model {arguments}", 2)


def test_a_model_too_large_for_a_stack_is_refused(odelock, linear_model):
    linear_model(np.eye(130).tolist(), "--states x --hidden-states 129 --method gl6 --step 1")
    assert "stack" in odelock.refusal("export model --format c -o a.c", 1)
