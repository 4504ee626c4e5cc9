"""Default fits of what loggers really write. Each is judged on clean rows that it never saw."""

import re
from pathlib import Path

import numpy as np
import pytest
from plants_support import NOISE, ROWS, WARMUP, lag, noisy, save, steps

U = steps(4)
Y = 20 + lag(lag(U, 6), 3)


def fit(odelock, rows=slice(None), truth=Y, true_input=U, **changed):
    """The summary, and the error in units of the noise."""
    table = {"t": np.arange(len(U)), "u": U, "y": noisy(truth)} | changed
    save("train.csv", **{name: column[:ROWS][rows] for name, column in table.items()})
    save("test.csv", t=np.arange(ROWS), u=true_input[ROWS:], y=truth[ROWS:])
    summary = odelock.json("fit train.csv --inputs u -o model")
    error = odelock.json(f"score model test.csv --warmup {WARMUP}")["rmse"]["y"]
    return summary, error / (NOISE * truth.std())


def spoilt(values, rows, value):
    changed = values.copy()
    changed[rows] = value
    return changed


def set_aside(summary):
    return [(o["column"], o["line"], o["rows"]) for o in summary["outliers"]]


@pytest.mark.parametrize("form", ["no rows", "empty rows", "empty inputs"])
def test_a_record_is_cut_at_its_outages(odelock, form):
    lost, y = np.r_[200:230, 500:520], spoilt(noisy(Y), 600, -127)
    summary, error = (
        fit(odelock, np.setdiff1d(np.arange(ROWS), lost), y=y)
        if form == "no rows"
        else fit(odelock, u=spoilt(U, lost, np.nan), y=spoilt(y, lost, np.nan))
        if form == "empty rows"
        else fit(odelock, u=spoilt(U, lost, np.nan), y=y)
    )
    assert summary["outage_count"] == 2
    assert set_aside(summary) == [("y", 552 if form == "no rows" else 602, 1)]
    assert error < 0.5


@pytest.mark.parametrize("form", ["no rows", "empty inputs"])
def test_equations_warn_of_outages(odelock, form):
    Path("m.ode").write_text("param k = 1; y' = k*(u - y)")
    lost, t, y = np.r_[200:230], np.arange(len(U)), noisy(lag(U, 6))
    save("sound.csv", t=t, u=U, y=y)
    rows = np.setdiff1d(t, lost) if form == "no rows" else t
    save("train.csv", t=t[rows], u=spoilt(U, lost, np.nan)[rows], y=y[rows])
    assert "held through 1 gap" in odelock("fit train.csv --equations m.ode -o model").stderr
    assert "gap" not in odelock("fit sound.csv --equations m.ode -o model").stderr


def test_a_log_that_pauses_while_its_input_is_held_has_no_outages(odelock):
    u = np.repeat(np.random.default_rng(0).normal(size=16), 100)
    summary, _ = fit(odelock, np.arange(ROWS) % 100 < 60, u=u, y=noisy(lag(u, 30)))
    assert summary["outage_count"] == 0
    assert summary["training_rmse"]["y"] < 2 * NOISE


@pytest.mark.parametrize("code", [-999, 0, 85])
def test_a_code_for_rows_on_end_is_set_aside(odelock, code):
    summary, error = fit(odelock, y=spoilt(noisy(Y), np.r_[300:340, 700], code))
    assert set_aside(summary) == [("y", 302, 40), ("y", 702, 1)]
    assert error < 0.5
    assert re.search(r"or (0\.9\d|1|1\.[01])% of its spread", summary["assessment"])
    assert odelock.json("fit train.csv --init model -o later")["outlier_count"] == 2
    assert (
        odelock.json("fit train.csv --init model --iterations 1 --keep-all -o raw")["outliers"]
        == []
    )


@pytest.mark.parametrize("with_input", [False, True])
def test_a_stuck_sensor_is_set_aside(odelock, with_input):
    stuck, y = np.r_[301:351], noisy(Y)
    u = spoilt(U, stuck, U[300]) if with_input else U
    summary, error = fit(odelock, u=u, y=spoilt(y, stuck, y[300]))
    assert set_aside(summary) == [("y", 303, 50)]
    assert summary["outage_count"] == with_input
    assert error < 0.5


@pytest.mark.parametrize(
    "y",
    [
        np.clip(noisy(Y), 19.5, 20.5),
        np.round(4 * Y) / 4,
        np.round(noisy(Y), 1),
        np.round(Y + 8 * (noisy(Y) - Y)),
    ],
    ids=["saturated", "coarse", "coarse and noisy", "flickering"],
)
def test_true_plateaus_stay(odelock, y):
    summary, _ = fit(odelock, y=y)
    assert summary["outlier_count"] == 0
    assert summary["quality"]["y"]["rows_per_reading"] == 1


@pytest.mark.parametrize("settings", [(0, 1, 1, 1, 1), (-1, -1, 0, 1, 1)], ids=["pump", "battery"])
def test_a_flow_may_be_exactly_zero_while_it_is_off(odelock, settings):
    u = np.repeat(np.random.default_rng(0).choice(settings, 64), 25).astype(float)
    summary, error = fit(odelock, truth=12 * u, true_input=u, u=u, y=noisy(12 * u) * (u != 0))
    assert summary["outlier_count"] == summary["outage_count"] == 0
    assert error < 1


def test_a_standby_may_lie_in_the_middle_of_an_input(odelock):
    u = np.repeat(np.random.default_rng(0).uniform(size=160), 10)
    truth = np.where(abs(u - 0.5) < 0.1, 5, 100 + 20 * u)
    summary, _ = fit(
        odelock, truth=truth, true_input=u, u=u, y=np.where(truth == 5, 5, noisy(truth))
    )
    assert summary["outlier_count"] == 0


def test_one_dropout_is_no_standby_of_a_slow_input(odelock):
    ramp = np.linspace(-1, 1, len(U)) % 1
    truth = 20 + lag(ramp, 5)
    summary, _ = fit(
        odelock, truth=truth, true_input=ramp, u=ramp, y=spoilt(noisy(truth), np.r_[400:420], 0)
    )
    assert set_aside(summary) == [("y", 402, 20)]


def test_a_level_may_rest(odelock):
    u = spoilt(U, np.r_[:20, 300:350], 0)
    summary, _ = fit(odelock, u=u, y=np.cumsum(np.r_[0, u[:-1]]))
    assert summary["outlier_count"] == 0


@pytest.mark.parametrize(
    ("rows", "value"), [(np.r_[150, 470], 340), (np.r_[300:330], -999)], ids=["spikes", "a run"]
)
def test_a_code_in_an_input_is_set_aside(odelock, rows, value):
    summary, error = fit(odelock, u=spoilt(U, rows, value))
    assert sum(count for name, _, count in set_aside(summary) if name == "u") == len(rows)
    assert error < 0.5


@pytest.mark.parametrize("rows", [np.r_[150, 470], np.r_[300:330]], ids=["doses", "a stop"])
def test_an_input_that_truly_went_far_stays(odelock, rows):
    u = spoilt(U, rows, -60)
    summary, _ = fit(odelock, u=u, y=lag(u, 6) + noisy(Y) - Y)
    assert summary["outlier_count"] == summary["outage_count"] == 0


def test_one_brief_stop_of_a_steady_feed_stays(odelock):
    feed = spoilt(1 + 0.01 * steps(7), np.r_[400:406], 0)
    save("train.csv", u=U[:ROWS], feed=feed[:ROWS], y=noisy(lag(U + 2 * feed, 6))[:ROWS])
    summary = odelock.json("fit train.csv --dt 1 --inputs u,feed -o model")
    assert (summary["outlier_count"], summary["ignored"]) == (0, [])


@pytest.mark.parametrize("is_held", [False, True], ids=["empty cells", "repeated readings"])
def test_an_instrument_may_be_slower_than_the_logger(odelock, is_held):
    truth = np.tanh(2 * lag(U, 12))
    y = np.repeat(noisy(truth)[::5], 5)
    summary, error = fit(
        odelock, truth=truth, y=y if is_held else spoilt(y, np.arange(len(y)) % 5 > 0, np.nan)
    )
    assert summary["quality"]["y"]["rows_per_reading"] == (5 if is_held else 1)
    assert summary["window"] < 200
    assert error < 1.5
