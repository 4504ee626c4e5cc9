"""Equations as files, their mistakes, and the other commands that take them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from equations_support import DECAY, fitter, noise, values
from scipy.optimize import least_squares

fit = pytest.fixture(fitter)


def test_the_audit_and_the_repair_correct_the_parameters(fit, odelock):
    t = np.arange(11) * 0.5
    y = np.exp(-t) + noise(11, 0.01)
    best = least_squares(lambda k: np.exp(-k * t) - y, [1], xtol=1e-14)
    error = np.sqrt(np.mean(best.fun**2) / np.sum(best.jac**2))
    under_euler = values(fit(DECAY, {"t": t, "y": y}, "--method euler"))["k"]
    assert under_euler == pytest.approx(2 * (1 - np.exp(-best.x[0] / 2)), rel=1e-5)
    expected = {
        "value": under_euler,
        "converged": best.x[0],
        "shift": (best.x[0] - under_euler) / error,
    }
    assert odelock.json("audit m.st d.csv", 3)["estimates"]["k"] == pytest.approx(
        expected, rel=1e-4
    )
    odelock("predict m.st d.csv --method rk4", 3)

    pd.DataFrame({"t": t, "y": np.nan}).to_csv("times.csv", index=False)
    repaired = odelock.json("repair m.st times.csv -o r.st")
    assert values(repaired)["k"] == pytest.approx(best.x[0], rel=1e-5)
    assert odelock.json("audit r.st d.csv")["verdict"] == "independent"


def test_a_study_fits_the_equations(fit, odelock):
    t = np.arange(11) * 0.5
    fit(DECAY, {"t": t, "y": np.exp(-t)})
    odelock("study d.csv --equations m.ode --methods euler,dopri5 --seeds 1 -o s")
    found = sorted(values(odelock.json(f"info {m}"))["k"] for m in Path("s").rglob("*.safetensors"))
    assert found == pytest.approx([0.7869387, 1], rel=1e-5)


def test_info_prints_what_fit_reads(fit, odelock):
    t = np.arange(11) * 0.5
    result = fit(
        "# rate\nparam\tk = 2 > 0\ny' = -k*y; y(0) = 1", {"t": t, "y": np.exp(-t) + noise(11, 0.01)}
    )
    printed = odelock("info m.st --equations").stdout
    assert printed == f"# rate\nparam k = {values(result)['k']!r} > 0\ny' = -k*y; y(0) = 1\n"
    assert odelock("info m.st").stdout.endswith(printed)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("# at 20 °C\n" + text).replace("\n", "\r").encode("cp1252"),
        lambda text: text.replace("param", "Param").replace(" ", "\t").replace("y", "Y").encode(),
    ],
)
def test_a_file_may_be_saved_in_any_usual_way(fit, odelock, save):
    t = np.arange(11) * 0.5
    clean = fit(DECAY, {"t": t, "y": np.exp(-t)})
    Path("m.ode").write_bytes(save(DECAY))
    assert values(odelock.json("fit d.csv --equations m.ode -o m.st")) == values(clean)


def test_what_is_unused_is_pointed_out(fit):
    t = np.arange(11) * 0.5
    table = {"t": t, "y": np.exp(-t), "u": 1.0, "other": 2.0}
    result = fit(DECAY + "param spare = 3", table, "--inputs u")
    assert re.search("parameter spare is not used.*input u is not used", result["warning"])
    assert values(result)["spare"] == 3
    assert [column["name"] for column in result["unused"]] == ["other"]


@pytest.mark.parametrize(
    ("text", "options", "status", "words"),
    [
        ("param gain = 1\n\ny' = gian*u - y", "", 1, "m.ode, line 3, column 6: gian is not.*gain"),
        ("y' = heatr - y", "", 1, "did you mean heater"),
        ("y' = T - y", "", 1, "T is not declared"),
        ("x' = -x", "", 1, "nothing is measured"),
        ("x' = -x; yy ~ normal(x)", "", 1, "no column yy to measure; did you mean y"),
        ("x' = y - x; y ~ normal(x)", "", 1, "measured or dosed already"),
        ("x' = -x; y ~ lognormal(x)", "", 1, "the value 0, which lognormal noise cannot give"),
        ("y' = -y; y(1) = 1", "", 1, "before the equations' start at 1"),
        ("y' = log(-1 - y^2); y(0) = 0", "", 1, "cannot be solved from their guesses"),
        ("y' = -y", "--loss mae", 2, "do not go with --loss"),
        ("y' = -y", "--report m.ode", 1, "over m.ode"),
    ],
)
def test_a_mistake_is_named(odelock, text, options, status, words):
    Path("m.ode").write_text(text)
    Path("d.csv").write_text("t,y,u,heater\n0,0,1,1\n1,1,1,1\n2,3,1,0\n")
    message = odelock.refusal(f"fit d.csv --equations m.ode -o m.st {options}", status)
    assert re.search(words, message)
