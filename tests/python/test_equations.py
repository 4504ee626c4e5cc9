"""Equations from a string or a path, on frames and on arrays."""

import pickle
from pathlib import Path

import numpy as np
import odelock
import pandas as pd
import pytest

TEXT = "param k = 2 > 0\nhalf = log(2)/k\ny' = u*t - k*y\ny(0) = 1"
T = np.arange(12) * 0.25
Y = 3 * (T - 1) + 4 * np.exp(-T)
FRAME = pd.DataFrame({"time": T, "u": 3.0, "y": Y, "other": 0.0})


def test_a_string_a_path_and_the_command_agree(command):
    Path("m.ode").write_text(TEXT)
    FRAME.to_csv("d.csv", index=False)
    command("fit d.csv --equations m.ode -o m.st")
    expected = odelock.load("m.st").estimates
    assert expected["half"].value == pytest.approx(np.log(2), rel=1e-6)
    for equations in TEXT, "m.ode", Path("m.ode"):
        assert odelock.fit(FRAME, equations=equations).estimates == expected


def test_arrays_get_their_time_as_an_input():
    model = odelock.fit(Y, time=T, states="y", inputs={"u": np.full(12, 3.0)}, equations=TEXT)
    assert model.estimates["k"].value == pytest.approx(1, rel=1e-6)
    assert model.predict_from(None, T, {"u": 3})[:, 0] == pytest.approx(Y, rel=1e-6)


def test_the_equations_of_a_model_fit_again():
    model = pickle.loads(pickle.dumps(odelock.fit(FRAME, equations=TEXT)))
    assert f"k = {model.estimates['k'].value!r} > 0" in model.equations
    assert model.fit_summary.agreeing_starts > 1
    again = odelock.fit(FRAME, equations=model.equations, restarts=1)
    assert again.estimates["k"].value == pytest.approx(1, rel=1e-6)


def test_the_audit_gives_the_converged_values():
    model = odelock.fit(FRAME, equations=TEXT, method="euler")
    estimate = odelock.audit(model, FRAME).estimates["k"]
    assert estimate.value < 0.95
    assert estimate.converged == pytest.approx(1, rel=1e-6)
    assert odelock.repair(model, FRAME).estimates["k"].value == estimate.converged


def test_a_study_takes_equations():
    errors = odelock.study(FRAME, "s", equations=TEXT, methods=["dopri5"], seeds=1).errors
    assert errors["reconstruction"].iloc[0, 0] < 1e-6


def test_mistakes_raise_and_unused_parameters_warn():
    with pytest.raises(odelock.DataError, match="line 2, column 7: kk is not declared"):
        odelock.fit(FRAME, equations="param k = 1\ny' = -kk*y")
    with pytest.raises(odelock.FileError, match=r"missing\.ode"):
        odelock.fit(FRAME, equations="missing.ode")
    with pytest.warns(odelock.OdelockWarning, match="spare is not used"):
        odelock.fit(FRAME, equations=TEXT + "\nparam spare = 1")
