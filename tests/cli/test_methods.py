"""Every method, and both gradients, in each command that takes them."""

import math
from pathlib import Path

import pytest
from pytest import approx

QUICK = "--layers 4 --hidden-states 0 --iterations 30"
DECAY = [math.exp(-k / 4) for k in range(13)]


@pytest.fixture
def methods(odelock):
    """The options for each way to run each method, on the data that this writes."""
    rows = "".join(f"{k / 4},{y}\n" for k, y in enumerate(DECAY))
    Path("decay.csv").write_text(f"t,y\n{rows}")
    listed = odelock.json("methods")["methods"]
    assert len(listed) >= 23
    return [f"--method {row['name']}" for row in listed] + [
        f"--method {name} --rtol 1e-5" for name in ("trbdf2", "radauIIA5")
    ]


def test_each_fits_predicts_and_is_audited(odelock, methods):
    for method in methods:
        odelock(f"fit decay.csv {method} {QUICK} -o model")
        assert odelock.json("info model")["solver"]["method"] == method.split()[1]
        assert odelock.column("predict model decay.csv", "y") == approx(DECAY, abs=2e-3), method
        audit = odelock.json("audit model decay.csv --tolerance 0.03", 3 * ("euler" in method))
        assert audit["reference"]["converged"], method


def test_each_is_repaired(odelock, methods, linear_model):
    for method in methods:
        linear_model([[-1]], f"--states y {method}{'' if 'rtol' in method else ' --step 0.125'}")
        before = odelock.column("predict model decay.csv", "y")
        odelock("repair model decay.csv -o new")
        after = odelock.column("predict new decay.csv --method dopri8", "y")
        assert after == approx(before, abs=1e-3), method


def test_a_study_takes_them_all(odelock, methods):
    names = sorted({method.split()[1] for method in methods})
    grid = f"--methods {','.join(names)} --steps 0.25 --tolerances 1e-4"
    study = odelock.json(f"study decay.csv {grid} {QUICK} --seeds 1 -o out")
    entries = study["tests"][0]["entries"]
    assert len(entries) == len(methods) ** 2
    for entry in entries:
        assert entry["mean"] < (1e-3 if entry["train"] == entry["predict"] else 0.1), entry


def test_a_float32_network_reads_a_late_time(odelock):
    """In float32, 1.7e9 and 1.7e9 + 2 are one number."""
    rows = "".join(f"{1.7e9 + k / 20},{math.sin(k / 20)}\n" for k in range(41))
    Path("late.csv").write_text(f"t,y\n{rows}")
    odelock("fit late.csv --inputs t --precision f32 --hidden-states 0 --weight-decay 0 -o model")
    assert odelock.column("predict model late.csv", "y")[-1] == approx(math.sin(2), abs=2e-3)


@pytest.mark.parametrize("method", ["rk4", "dopri5 --rtol 1e-4", "radauIIA3"])
def test_the_adjoint_trains_as_the_exact_gradient_does(odelock, methods, method):
    """The plain recipe starts from random weights, so that all is learnt from gradients."""
    training = "--recipe plain --layers 4 --hidden-states 0 --lr 0.01 --iterations 500"
    fit = f"fit decay.csv --method {method} {training} -o model"
    exact = odelock.json(f"{fit} --optimizer adam")["training_rmse"]["y"]
    adjoint = odelock.json(f"{fit} --gradient adjoint")
    assert adjoint["optimizer"] == "adam"
    assert adjoint["training_rmse"]["y"] == approx(exact, rel=0.1)
    assert exact != adjoint["training_rmse"]["y"] < 0.02


@pytest.mark.parametrize("optimizer", ["lm", "lbfgs"])
def test_the_adjoint_needs_adam_or_rmsprop(odelock, methods, optimizer):
    fit = f"fit decay.csv --gradient adjoint --optimizer {optimizer} -o model"
    assert "exact gradient" in odelock.refusal(fit, 2)


def test_an_implicit_method_that_blows_up_is_not_told_to_be_one(odelock, linear_model):
    for method in ("euler", "trapezoid", "implicit_adams"):
        linear_model([[1]], f"--states y --method {method} --step 1")
        message = odelock.refusal("predict model --from y=1 --times 0:2000:2000", 1)
        assert ("an implicit method" in message) == (method == "euler"), message
