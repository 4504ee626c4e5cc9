"""predict, score and the lock, on linear models whose runs are known exactly."""

import math
from pathlib import Path

import pytest

EULER = "--states y --method euler --step 0.5"  # halves y' = -y at each step
FROM_ONE = "predict model --from y=1"


def test_rows_come_back_in_the_files_order_and_spelling(odelock, linear_model):
    linear_model([[-1]], EULER)
    Path("data.csv").write_text("run,T, Y \nb,1,\na,0,8\nb,0,4\na,0.5,not read\n")
    arguments = "predict model data.csv --series run"
    assert odelock(arguments).stdout == "run,T,Y\nb,1,1\na,0,8\nb,0,4\na,0.5,4\n"
    runs = {run["name"]: run["states"]["Y"] for run in odelock.json(arguments)["runs"]}
    assert runs == {"a": [8, 4], "b": [4, 1]}


def test_score_with_gaps_a_horizon_and_other_names(odelock, linear_model):
    linear_model([[-1]], EULER)
    Path("data.csv").write_text("t,level\n0,8\n0.5,7\n1,\n1.5,5\n")
    score = odelock.json("score model data.csv --states level")
    assert score["mae"] == {"level": pytest.approx(3.5)}
    assert score["rmse"] == {"level": pytest.approx(math.sqrt(12.5))}
    assert score["cells"] == {"level": 2}
    restarted = odelock.json("score model data.csv --states level --rows 0:4 --horizon 0.5")
    assert restarted["mae"]["level"] < 3.5


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ("0:0.7:0.1", [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]),
        ("0:1:0.3", [0, 0.3, 0.6, 0.9]),
        ("-1:-2:-0.5", [-1, -1.5, -2]),
        ("'1 : 0 : 0.5'", [1, 0.5, 0]),
        ("1700000000:1700000000.2:0.1", [1700000000, 1700000000.1, 1700000000.2]),
        ("0,1,5", [0, 1, 5]),
    ],
)
def test_times(odelock, linear_model, times, expected):
    linear_model([[-1]], "--states y --method dopri5")
    assert odelock.column(f"{FROM_ONE} --times {times}", "t") == expected
    (run,) = odelock.json(f"{FROM_ONE} --times {times}")["runs"]
    exact = [math.exp(expected[0] - t) for t in expected]
    assert run["states"]["y"] == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("--from y=1,u=0 --times 0:1e18:1e-9", 1, "limit"),
        ("--from y=1,u=0 --times 0:1:0", 2, "never"),
        ("--from y=1,u=0 --times 1e16:1.0000000000000004e16:0.5", 2, "rounding"),
        ("--from y=1,u=0 --times 0:1", 2, "START:STOP:STEP"),
        ("--from y=1 --times 0,1", 2, "lacks u"),
        ("--from y=1,u=0,Y=2 --times 0,1", 2, "twice"),
        ("--from x=1 --times 0,1", 2, "needs y, u"),
        ("--from y=1,5 --times 0,1", 2, "NAME=NUMBER"),
        ("--from y=1,u=0 --times 0,1 --hold linear", 2, "--hold zero"),
        ("--from y=1,u=0 --times 0,1 --rows 0:5", 2, "--rows goes with DATA"),
        ("--from y=1,u=0 --times 0,1 -o model", 2, "overwrite"),
    ],
)
def test_refusals(odelock, linear_model, arguments, status, words):
    linear_model([[-1, 1]], f"{EULER} --inputs u")
    assert words in odelock.refusal(f"predict model {arguments}", status)


def test_series_within_the_warm_up_are_refused_with_its_length(odelock, linear_model):
    linear_model([[-1.0]], "--method rk4 --step 0.1 --states x")
    Path("short.csv").write_text("t,x\n0,1\n1,0.4\n2,0.1\n")
    assert "ends at row 5 of each" in odelock.refusal("score model short.csv --warmup 5", 1)


def test_an_input_called_time_is_time(odelock, linear_model):
    linear_model([[0, 2]], "--states y --inputs Time --method rk4 --step 0.5")
    assert odelock.column(f"{FROM_ONE} --times 1,2,3", "y") == pytest.approx([1, 4, 9])
    Path("data.csv").write_text("time,y\n1,1\n3,\n")
    assert odelock.column("predict model data.csv", "y") == pytest.approx([1, 9])


def test_empty_input_cells_are_filled_and_counted(odelock, linear_model):
    linear_model([[0, 1]], "--states y --inputs u --method dopri5")
    Path("data.csv").write_text("t,y,u\n0,0,2\n1,,\n2,,0\n3,,0\n")
    assert odelock.column("predict model data.csv", "y") == pytest.approx([0, 2, 4, 4])
    assert "1 empty input cell" in odelock("predict model data.csv").stderr
    assert odelock("predict model data.csv --quiet").stderr == ""


def test_the_lock_refuses_a_solver_that_changes_the_result(odelock, linear_model):
    linear_model([[-1]], EULER)
    Path("data.csv").write_text("t,y\n0,1\n1,0.25\n")
    for command in ("predict model data.csv -o out.csv", "score model data.csv"):
        for other in ("--method dopri5", "--step 0.1"):
            assert "euler" in odelock.refusal(f"{command} {other}", 3)
    refused = odelock.json("score model data.csv --method dopri5", 3)
    assert refused["gap"] > refused["tolerance"] == 1e-4
    assert odelock.column("predict model data.csv --method euler --step 0.5", "y") == [1, 0.25]
    forced = odelock.column("predict model data.csv --method dopri5 --force", "y")
    assert forced == pytest.approx([1, math.exp(-1)], abs=1e-6)


def test_the_lock_lets_an_equivalent_solver_through(odelock, linear_model):
    linear_model([[-1]], "--states y --method rk4 --step 0.01")
    assert "agrees" in odelock(f"{FROM_ONE} --times 0:2:0.5 --method dopri8").stderr


def test_the_lock_notices_inputs_that_shorten_the_step(odelock, linear_model):
    linear_model([[-1, 1]], f"{EULER} --inputs u")
    Path("data.csv").write_text("t,y,u\n" + "".join(f"{k / 10},1,{k / 100}\n" for k in range(21)))
    assert "step" in odelock.refusal("predict model data.csv", 3)


def test_a_blow_up_is_a_failure_and_leaves_the_old_output(odelock, linear_model):
    linear_model([[50]], "--states y --method dopri5")
    Path("out.csv").write_text("old")
    odelock.refusal(f"{FROM_ONE} --times 0,100 -o out.csv", 1)
