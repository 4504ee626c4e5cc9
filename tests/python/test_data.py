"""Arrays, frames and files go in, and the like comes out."""

from pathlib import Path

import numpy as np
import odelock
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

CLOSE = {"atol": 1e-9, "rtol": 0}


def first_row_only(frame):
    blank = frame.copy()
    blank.iloc[1:, -2:] = np.nan
    return blank


def test_a_frame_keeps_its_index_labels_and_order(circle, waves):
    runs = pd.concat([waves.assign(run="#a"), (waves * [1, 2, 2]).assign(run="=b, c")])
    runs = runs.rename(columns={"x": " X"}).assign(note="text").sample(frac=1, random_state=0)
    predicted = circle.predict(runs, series="run")
    pd.testing.assert_frame_equal(predicted, runs[["run", "t", " X", "v"]], **CLOSE)


@pytest.mark.parametrize(
    "index",
    [
        lambda t: pd.Index(t),
        lambda t: pd.Index(t, name="Time (s)"),
        lambda t: pd.to_timedelta(t, unit="s"),
        lambda t: pd.Timestamp("2024-03-31 01:59:55", tz="CET") + pd.to_timedelta(t, unit="s"),
        lambda t: pd.MultiIndex.from_arrays([["a"] * len(t), t], names=["run", "t"]),
    ],
)
def test_time_may_be_the_index(circle, waves, index):
    frame = waves[["x", "v"]].set_axis(index(waves.t.to_numpy()))
    pd.testing.assert_frame_equal(circle.predict(first_row_only(frame)), frame, atol=1e-8)


def test_numbers_as_labels_are_not_data(circle, waves):
    frame = pd.DataFrame(waves.to_numpy())
    predicted = circle.predict(first_row_only(frame), time=0, states=[1, 2])
    pd.testing.assert_frame_equal(predicted, frame, **CLOSE)


def test_empty_rows_of_a_frame_keep_their_time(circle, waves):
    frame = waves[["x", "v"]]
    pd.testing.assert_frame_equal(circle.predict(first_row_only(frame), dt=0.2), frame, **CLOSE)


def test_named_arrays_are_a_frame(circle, waves):
    for data in (waves.to_dict("list"), waves.to_records(index=False)):
        pd.testing.assert_frame_equal(circle.predict(data), waves, **CLOSE)


def test_lists_of_frames_and_of_files(circle, waves):
    parts = [waves[:20], waves[30:]]
    for predicted, part in zip(circle.predict(parts), parts, strict=True):
        pd.testing.assert_frame_equal(predicted, part, **CLOSE)
    parts[0].to_csv("a.csv", index=False)
    parts[1].to_csv("b.csv", index=False, sep=";", decimal=",")
    predicted = circle.predict(["a.csv", "b.csv"], rows=slice(5, None))
    assert list(predicted.columns) == ["series", "t", "x", "v"]
    assert_allclose(predicted[["t", "x", "v"]], pd.concat([p[5:] for p in parts]), **CLOSE)


def test_arrays_keep_their_shape(circle, waves, linear):
    t, y = waves.t.to_numpy(), waves[["x", "v"]].to_numpy()
    blank = np.ma.masked_array(y + np.arange(61)[:, None], mask=np.outer(t > 0, [1, 1]))
    assert_allclose(circle.predict(blank, time=t), y, **CLOSE)
    assert_allclose(circle.predict(y[::-1], time=t[::-1]), y[::-1], **CLOSE)
    assert_allclose(circle.predict(np.stack([y, 2 * y]), dt=0.2), [y, 2 * y], **CLOSE)
    short, long = circle.predict([y[:5], y[9:]], time=[t[:5], t[9:]])
    assert_allclose(short, y[:5], **CLOSE)
    assert_allclose(long, y[9:], **CLOSE)
    decay = linear([[-1]], ["y"], method="euler", step=0.5)
    assert decay.predict([1, 0, 0], dt=0.5).tolist() == [1, 0.5, 0.25]


def test_inputs_in_every_form(linear):
    model = linear([[0, 1, 2, 10]], ["y"], inputs=["a", "t", "b"], method="rk4", step=1)
    t, a, b = np.arange(3.0), np.array([1, 0, 0]), np.array([False, True, True])
    y, expected = np.zeros(3), [0, 1 + 1, 1 + 4 + 10]
    assert_allclose(model.predict(y, time=t, inputs=np.stack([a, b], 1)), expected)
    assert_allclose(model.predict(y, time=t, inputs={"B": b, "a": a}), expected)
    assert_allclose(model.predict(pd.DataFrame({"b": b, "y": y, "t": t, "a": a})).y, expected)
    both = model.predict(np.zeros((2, 3, 1)), time=t, inputs={"a": [a, 2 * a], "b": b})
    assert_allclose(both[:, :, 0], [expected, [0, 3, 16]])
    assert_allclose(model.predict_from({"Y": 1}, [0, -1], {"b": 0, "a": 5}), [[1], [1 - 5 + 1]])


def test_a_fit_is_the_command_lines_whatever_the_form(command, waves, quick):
    waves.loc[7, "x"] = np.nan
    waves.assign(label="a", valid=True).to_csv("data.csv")
    command("fit data.csv -o cli --layers 4 --hidden-states 0 --iterations 10 --restarts 1")
    odelock.fit("data.csv", **quick).save("file")
    odelock.fit(waves[["x", "v"]].to_numpy(), time=waves.t, states=["x", "v"], **quick).save(
        "array"
    )
    model = odelock.fit(waves.assign(label="a", valid=True), **quick)
    model.save("frame")
    assert len({Path(name).read_bytes() for name in ("cli", "file", "array", "frame")}) == 1
    assert model.fit_summary.unused_columns == {"label": "text", "valid": "text"}
    assert model.fit_summary.missing_states == 1

    command("predict cli data.csv -o out.csv")
    assert_array_equal(model.predict(waves), np.loadtxt("out.csv", delimiter=",", skiprows=1))


def test_a_fault_in_a_frame_is_given_by_its_row_and_keyword(waves):
    with pytest.raises(odelock.DataError, match=r"^frame, row 61, column t: .* with series=$"):
        odelock.fit(pd.concat([waves, waves]))


Y, T = np.ones((5, 2)), np.arange(5.0)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (Y, {}, "time=.* or dt="),
        (Y, {"time": T, "dt": 1}, "time=.* or dt="),
        (Y, {"time": "t"}, "must be an array"),
        (Y, {"time": T[:4]}, "has 5 rows"),
        (Y, {"time": T.astype("datetime64[s]")}, "real numbers"),
        (Y, {"time": T, "inputs": T}, "has 0 inputs"),
        (Y, {"time": T, "inputs": {"u": T}}, "inputs are"),
        (Y, {"time": T, "series": "run"}, "for tables"),
        (Y[:, :1], {"time": T}, "has 2 states"),
        (Y * 1j, {"time": T}, "real numbers"),
        (Y * np.inf, {"time": T}, "infinite"),
        ([Y, Y[:, :1]], {"time": T}, "different numbers"),
        ([Y, Y], {"time": [T]}, "has 1 series"),
        ([], {"dt": 1}, "shape"),
        (None, {"dt": 1}, "shape"),
        (pd.DataFrame({"t": T, "x": T}), {}, r"\bv\b"),
        (pd.DataFrame({"x": T, "v": T}), {"time": T}, "column labels"),
        (pd.DataFrame({"x": T, "v": T}), {"rows": slice(2)}, "for files"),
        (pd.DataFrame({"t": [], "x": [], "v": []}), {}, "frame has no rows"),
    ],
)
def test_unsuitable_data_is_refused(circle, data, options, words):
    with pytest.raises(odelock.Error, match=words) as refusal:
        circle.predict(data, **options)
    assert isinstance(refusal.value, ValueError)
