"""Default fits of tables with more inputs than act on the plant."""

from pathlib import Path

import numpy as np
import pytest
from plants_support import NOISE, ROWS, WARMUP, lag, noisy, save, steps

U, V = np.clip(steps(1), -2, 2), steps(2)
Y = lag(np.tanh(U) * (1 + 0.5 * V), 5)
COLUMNS = {"a": steps(3), "u": U, "b": lag(steps(4), 40), "v": V, "c": steps(5)}
FIT = "fit train.csv --dt 1 --inputs a,u,b,v,c -o model"


def save_training(y, **changed):
    save("train.csv", **{k: v[:ROWS] for k, v in (COLUMNS | changed | {"y": noisy(y)}).items()})


def test_they_are_named_and_cost_no_accuracy(odelock):
    save_training(Y)
    assert odelock.json(f"{FIT} --report page.html")["ignored"] == ["a", "b", "c"]
    assert "a, b, c, of which the training rows show no effect" in odelock("info model").stdout
    assert "b shows no effect" in Path("page.html").read_text()
    odelock("fit train.csv --dt 1 --inputs u,v --states y -o informed")
    test = {k: v[ROWS:] for k, v in (COLUMNS | {"y": Y}).items()}
    save("test.csv", **test | {"a": 50 + test["a"]})
    own, informed = (
        odelock.json(f"score {name} test.csv --warmup {WARMUP}")["rmse"]["y"]
        for name in ("model", "informed")
    )
    assert own == pytest.approx(informed, rel=1e-6)
    assert "a goes well outside" not in odelock("score model test.csv").stderr
    assert own < 3 * NOISE * Y.std()


def test_an_ignored_input_has_no_gain_and_the_model_trains_on(odelock):
    save_training(lag(U + 0.5 * V, 5))
    assert odelock.json(FIT)["ignored"] == ["a", "b", "c"]
    gains = odelock.json("linearize model --at u=0,v=0")["gain"]
    assert gains[0] == pytest.approx([0, 1, 0, 0.5, 0], rel=0.01)
    assert odelock.json("fit train.csv --init model -o later")["ignored"] == ["a", "b", "c"]


def test_their_outages_cut_nothing(odelock):
    save_training(lag(U + V, 5), a=np.where(np.arange(len(U)) % 200 > 170, np.nan, COLUMNS["a"]))
    summary = odelock.json(FIT)
    assert (summary["ignored"], summary["outage_count"]) == (["a", "b", "c"], 0)


def test_a_faint_input_is_kept(odelock):
    y = lag(U + V, 5)
    faint = lag(COLUMNS["c"], 5)
    save_training(y + NOISE * y.std() * faint / faint.std())
    assert odelock.json(FIT)["ignored"] == ["a", "b"]


def test_an_input_that_acted_once_is_kept(odelock):
    valve = np.isin(np.arange(len(U)), [500, 501]).astype(float)
    save_training(lag(U + V + 0.3 * valve, 5), c=valve)
    assert odelock.json(FIT)["ignored"] == ["a", "b"]


@pytest.mark.parametrize(
    ("option", "ignored"), [("--delay b=0", ["a", "c"]), ("--layers 4 --iterations 5", [])]
)
def test_the_user_can_keep_them(odelock, option, ignored):
    save_training(lag(U + V, 5))
    assert odelock.json(f"{FIT} {option}")["ignored"] == ignored
