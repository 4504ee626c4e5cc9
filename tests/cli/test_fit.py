"""fit, on tables small enough to train in a moment."""

import math
import os
import pty
import select
import signal
import subprocess
from pathlib import Path

import pytest

FIT = "fit data.csv -o model --layers 6 --hidden-states 0"
QUICK = f"{FIT} --iterations 5"
ENDLESS = f"{FIT} --optimizer adam --iterations 1e9"


def write_decay(times):
    """y = 10 + exp(-t), far enough from 0 that an empty cell read as 0 would ruin a fit."""
    Path("data.csv").write_text("t,y\n" + "".join(f"{t},{10 + math.exp(-t)}\n" for t in times))


@pytest.fixture
def decay(odelock):
    write_decay([k / 10 for k in range(31)])


def test_fit_says_what_it_took_and_chose(odelock):
    rows = "".join(f"{k / 10},{math.exp(-k / 10)},{k // 10},fine\n" for k in range(31))
    Path("data.csv").write_text("Time (s),level,valve,remark\n" + rows)
    done = odelock(f"{QUICK} --inputs VALVE --method rk4 --precision f32 --activation silu")
    summary = dict(line.split(maxsplit=1) for line in done.stdout.splitlines())
    assert summary["time"] == "Time (s), counted in s"
    assert summary["states"] == "level"
    assert summary["inputs"] == "valve (zero hold)"
    assert summary["unused"].startswith("remark")
    assert summary["solver"] == "rk4, step 0.1"
    assert summary["RMSE"].startswith("level: ")
    assert "\r" not in done.stderr
    info = odelock.json("info model")
    assert (info["layers"], info["precision"], info["activation"]) == ([6], "f32", "silu")


def test_the_seed_decides_the_bytes_and_threads_do_not(odelock, decay):
    models = []
    for options in ("--seed 1 --threads 1", "--seed 1 --threads 3", "--seed 2"):
        assert odelock(f"{QUICK} --quiet {options}").stdout == ""
        models.append(Path("model").read_bytes())
    assert models[0] == models[1] != models[2]


def test_series_with_their_own_uneven_times(odelock):
    times = {"A": (1, [0, 0.2, 0.9]), "B": (2, [0.1, 0.3, 0.35, 2])}
    rows = [f"{s},{t},{a * math.exp(-t)}\n" for s, (a, ts) in times.items() for t in ts]
    Path("data.csv").write_text("run,t,y\n" + "".join(rows))
    assert odelock.json(f"{QUICK} --series run")["series_count"] == 2
    assert odelock.column("predict model data.csv", "t") == [0, 0.2, 0.9, 0.1, 0.3, 0.35, 2]


def test_empty_cells_are_counted_and_never_read_as_zero(odelock, decay):
    Path("clean.csv").write_text(Path("data.csv").read_text())
    lines = Path("data.csv").read_text().splitlines()
    lines[1], lines[6], lines[11] = "0,", "0.5,NA", "1,"
    Path("data.csv").write_text("\n".join(lines))
    assert "3 state cells" in odelock(FIT).stdout
    assert "its start is a guess" in odelock("predict model data.csv").stderr
    assert odelock.json("score model clean.csv --rows 1:")["rmse"]["y"] < 0.01


def test_unsorted_times_give_the_model_of_sorted_ones(odelock):
    models = []
    for times in ([0, 1, 2], [0, 2, 1]):
        write_decay(times)
        odelock(QUICK)
        models.append(Path("model").read_bytes())
    assert models[0] == models[1]


def test_equal_times_are_replicates(odelock):
    write_decay([0, 1, 1, 2])
    assert odelock.json(QUICK)["rows"] == 4
    predicted = odelock.column("predict model data.csv", "y")
    assert predicted[1] == predicted[2] != predicted[3]


def test_times_that_restart_suggest_series(odelock):
    write_decay([0, 1, 2, 0, 1, 2])
    message = odelock.refusal(QUICK, 1)
    assert "--series" in message
    assert "5" in message  # the line


def test_a_model_trained_with_coarse_euler_steps_is_locked_to_them(odelock):
    write_decay([k / 2 for k in range(12)])
    assert "depends on its solver" in odelock(f"{FIT} --method euler").stdout
    assert odelock.json("score model data.csv")["rmse"]["y"] < 1e-3
    odelock.refusal("score model data.csv --method dopri5", 3)
    assert odelock.json("score model data.csv --method dopri5 --force")["rmse"]["y"] > 0.01


def test_a_run_far_outside_the_data_gets_a_warning(odelock, decay):
    odelock(QUICK)
    assert "y goes well outside" in odelock("predict model --from y=99 --times 0,0.1").stderr


def test_init_continues_with_the_models_columns_and_network(odelock):
    Path("data.csv").write_text("y,other\n" + "".join(f"{0.9**k},{k % 3}\n" for k in range(30)))
    first = odelock.json(f"{QUICK} --dt 0.1 --states y --linear-term no")
    assert not first["linear_term"]
    second = odelock.json("fit data.csv --init model -o better --iterations 20")
    for key in ("dt", "states", "layers", "linear_term"):
        assert second[key] == first[key]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("-o no/such/folder", 1, "cannot write"),
        ("-o ./data.csv", 2, "overwrite"),
        ("--init data.csv", 2, "--layers cannot change"),
        ("--layers 1000000,1000000", 1, "at most"),
        ("--method rk5", 2, "rk4"),
    ],
)
def test_refusals_come_before_training(odelock, decay, arguments, status, words):
    assert words in odelock.refusal(f"{ENDLESS} {arguments}", status)


def test_a_time_limit_saves_the_best_so_far_as_asked(odelock, decay):
    assert not odelock.json(QUICK)["unfinished"]
    result = odelock.json(f"{ENDLESS} --time-limit 0.2")
    assert (result["stopped"], result["output"]) == (True, "model")
    assert odelock.json("info model")["unfinished"]


@pytest.mark.parametrize("optimizer", ["lm", "adam", "lbfgs"])
def test_a_time_limit_ends_a_fit_in_the_middle_of_a_solve(odelock, decay, optimizer):
    """One pass over these data takes minutes."""
    fit = "fit data.csv -o model --layers 30,30 --hidden-states 0 --method dopri8 --step 1e-7"
    result = odelock.json(f"{fit} --optimizer {optimizer} --time-limit 0.1")
    assert result["unfinished"]
    assert result["training_rmse"] == {"y": None}
    assert odelock.json("info model")["verdict"] == "unaudited"


def test_a_stopped_fit_is_no_worse_than_the_model_that_it_continues(odelock, decay):
    """Adam's first steps at this rate ruin a good model."""
    odelock(QUICK)
    one_solver = "data.csv --method rk4 --step 0.01 --force"
    before = odelock.json(f"score model {one_solver}")["rmse"]["y"]
    ruin = "--optimizer adam --lr 1 --iterations 1e9"
    for options in (f"{ruin} --time-limit 0.2", "--method dopri8 --step 1e-7 --time-limit 0.2"):
        assert odelock.json(f"fit data.csv --init model -o next {options}")["unfinished"]
        assert odelock.json(f"score next {one_solver}")["rmse"]["y"] <= before


def read_until(terminal, wanted):
    shown = b""
    while wanted not in shown:
        assert select.select([terminal], [], [], 60)[0], shown
        shown += os.read(terminal, 4096)


def interrupt(odelock, arguments, number, farewell):
    """Signals a fit on a terminal once that shows progress."""
    terminal, its_end = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(odelock.command(arguments), stderr=its_end, env=environment)
    try:
        read_until(terminal, b", loss ")
        process.send_signal(number)
        read_until(terminal, farewell.encode())
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(terminal)
        os.close(its_end)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_a_signal_saves_the_best_so_far(odelock, decay, number):
    interrupt(odelock, ENDLESS, number, "interrupted; saved the best model so far to model")
    assert math.isfinite(odelock.json("score model data.csv")["rmse"]["y"])
    assert "unfinished" in odelock("info model").stdout


def test_an_interrupted_fit_replaces_no_model(odelock, decay):
    odelock(f"{QUICK} -o good.st")
    for name in ("good.unfinished.st", "good.unfinished-2.st"):
        before = {path: path.read_bytes() for path in Path().glob("*.st")}
        farewell = f"to {name}, and left good.st as it was"
        interrupt(odelock, f"{ENDLESS} -o good.st --resume", signal.SIGTERM, farewell)
        assert {path: path.read_bytes() for path in before} == before
        assert odelock.json(f"info {name}")["unfinished"]
