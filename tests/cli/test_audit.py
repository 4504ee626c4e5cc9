"""audit and repair, on linear models whose maps are known."""

import math
from pathlib import Path

from pytest import approx

EULER = "--states y --method euler --step 0.5"


def write_decay(rate=None):
    """Writes 11 rows from y = 1, which are empty after the first unless a rate is given."""
    cells = [math.exp(rate * k / 2) if rate else "" for k in range(1, 11)]
    rows = "".join(f"{k / 2},{cell}\n" for k, cell in enumerate(cells, 1))
    Path("data.csv").write_text(f"t,y\n0,1\n{rows}")


def test_a_dependent_model_is_status_3_from_start_states_alone(odelock, linear_model):
    linear_model([[-1]], EULER)
    write_decay()
    first_line = odelock("audit model data.csv", 3).stdout.splitlines()[0]
    assert first_line.startswith("The model depends on its solver")
    assert odelock("audit model data.csv --quiet", 3).stdout == first_line + "\n"
    audit = odelock.json("audit model data.csv", 3)
    assert (audit["verdict"], audit["tolerance"]) == ("dependent", 1e-4)
    assert audit["reference"]["converged"]
    methods = {row["method"]: row for row in audit["methods"]}
    assert (methods["euler"]["status"], methods["euler"]["error"]) == ("agrees", audit["gap"])
    assert methods["dopri5"]["status"] == "differs"
    assert audit["spectrum"]["modes"][0] == {"re": -0.5, "im": 0, "growth": 0.5, "inside": True}
    assert odelock.json("audit model data.csv --tolerance 1")["verdict"] == "independent"


def test_the_error_from_the_data_dips_at_the_training_step(odelock, linear_model):
    linear_model([[2 * math.expm1(-0.5)]], EULER)
    write_decay(-1)
    errors = {row["step"]: row["error"] for row in odelock.json("audit model data.csv", 3)["steps"]}
    assert errors.pop(0.5) < 1e-12
    assert min(errors) < 0.5 < max(errors)
    assert min(errors.values()) > 1e-3


def test_repair_lifts_the_lock(odelock, linear_model):
    linear_model([[-1]], EULER)
    write_decay()
    odelock("predict model data.csv --method dopri5", 3)
    summary = odelock.json("repair model data.csv -o new")
    assert summary["after"]["from_old"] < summary["before"]["from_old"] / 100
    assert odelock.json("audit new data.csv")["verdict"] == "independent"
    halves = [0.5**k for k in range(11)]
    assert odelock.column("predict new data.csv --method dopri5", "y") == approx(halves, abs=1e-5)


def test_repair_writes_nothing_when_it_fails(odelock, linear_model):
    linear_model([[-3]], EULER)
    write_decay()
    assert "no ODE" in odelock.refusal("repair model data.csv -o new", 1)
    odelock.refusal("repair model data.csv", 2)
    odelock.refusal("repair model data.csv -o model", 2)


def test_repair_follows_a_field_that_reads_the_time(odelock, linear_model):
    linear_model([[-1, 1]], f"{EULER} --inputs t")
    Path("data.csv").write_text(
        "t,y\n100,90\n" + "".join(f"{100 + k / 2},\n" for k in range(1, 21))
    )
    old = odelock.column("predict model data.csv", "y")
    odelock("repair model data.csv -o new")
    assert odelock.column("predict new data.csv --method dopri5", "y") == approx(old, abs=1e-2)


def test_repair_takes_a_multistep_model(odelock, linear_model):
    solver = "--method explicit_adams --adams-order 2 --step 0.1"
    linear_model([[0, 1], [-1, 0]], f"--states x,v {solver}")
    Path("data.csv").write_text("t,x,v\n0,1,0\n" + "".join(f"{k / 10},,\n" for k in range(1, 201)))
    summary = odelock.json("repair model data.csv -o new")
    assert summary["after"]["verdict"] == "independent"
    assert summary["after"]["from_old"] < summary["before"]["from_old"] / 30
