"""Intervals, bands and forecasts are those of the command line."""

import numpy as np
import odelock
import pandas as pd
import pytest
from scipy import stats

T = np.arange(30) * 0.1
NOISE = np.random.default_rng(0).normal(0, 0.02, (2, 30))
FRAME = pd.DataFrame({"t": T, "x": np.exp(-T) + NOISE[0], "y": 1 - np.exp(-T) + NOISE[1]})


@pytest.fixture
def model():
    return odelock.fit(FRAME, equations="param k = 2 > 0\nx' = -k*x\ny' = k*x")


def test_an_estimate_has_its_interval(model):
    k = model.estimates["k"]
    assert (k.status, k.combination) == ("ok", "")
    assert abs(k.value - 1) < 3 * k.se < 0.05
    assert (k.low, k.high) == pytest.approx(stats.t.interval(0.95, 57, k.value, k.se))


def test_frames_and_files_get_the_columns_of_the_command(model, command):
    FRAME.to_csv("d.csv", index=False)
    model.save("m.st")
    command("predict m.st d.csv --ahead 2 --band 0.9 -o out.csv")
    expected = pd.read_csv("out.csv")
    assert list(expected)[3:6] == ["x_low", "x_high", "x_sd"]
    for data in FRAME, "d.csv":
        pd.testing.assert_frame_equal(model.predict(data, ahead=2, band=0.9), expected)


def test_arrays_get_a_band(model):
    frame = model.predict(FRAME, band=0.9)
    band = model.predict(FRAME[["x", "y"]].to_numpy(), time=T, band=0.9)
    np.testing.assert_array_equal(band.high, frame[["x_high", "y_high"]])
    exact = model.predict_from([1, 0], T, band=0.9)
    slope = T * exact.prediction[:, 0]
    np.testing.assert_allclose(exact.sd[1:, 0], slope[1:] * model.estimates["k"].se, rtol=1e-3)
