"""The paper's experiment, trained in full for one seed."""

import csv
import statistics

import pytest

UNSTABLE = "explicit_adams@11"
ACCURATE = [
    "midpoint", "rk4", "implicit_adams", "dopri8", "dopri5", "bosh3", "fehlberg2", "adaptive_heun",
]  # fmt: skip


def test_the_tables_match_the_papers(odelock):
    printed = odelock("study paper --seeds 1 -o out").stdout
    with open("out/results.csv", newline="") as file:
        rows = list(csv.DictReader(file))

    def median(test, predictors):
        chosen = [r for r in rows if r["test"] == test and r["predict_method"] in predictors]
        return statistics.median(float(row["error"]) for row in chosen)

    assert len(rows) == 3 * 11 * 11
    assert len({row["error"] for row in rows if row["predict_method"] == "rk4"}) == 3 * 11
    for test in ("reconstruction", "extrapolation", "forecast"):
        assert f"{test}: mean absolute error" in printed
    assert 0.05 < median("reconstruction", ACCURATE) < 0.77
    assert 0.05 < median("extrapolation", ACCURATE) < 0.77
    assert 1.7 < median("reconstruction", ["euler"]) < 2.8
    assert 3 < median("extrapolation", ["euler"]) < 4.9
    assert median("reconstruction", [UNSTABLE]) == pytest.approx(64, abs=2)
    assert median("extrapolation", [UNSTABLE]) == pytest.approx(130, abs=5)
    assert median("forecast", ACCURATE) < 0.3
    assert median("reconstruction", ["explicit_adams"]) == pytest.approx(
        median("reconstruction", ["rk4"]), abs=0.03
    )
    for row in rows:
        assert row["status"] == ("unstable" if row["predict_method"] == UNSTABLE else "ok")
