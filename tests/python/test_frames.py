"""Frames of every library go by their columns' names, and keep their labels and types."""

import datetime as dt
import decimal
import tempfile
from pathlib import Path

import numpy as np
import odelock
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

START = pd.Timestamp("2024-03-04 10:00")
MINUTES = np.arange(6) * 30
ELAPSED = pd.to_timedelta(MINUTES, unit="min")
DECAYED = np.exp(-MINUTES / 60)
FIRST = np.where(MINUTES == 0, 1, np.nan)


@pytest.fixture
def decay(linear):
    """x' = -x, in hours."""
    return linear([[-1]], ["x"], method="dopri8", rtol=1e-12, atol=1e-12, time_unit="h")


def test_nothing_goes_through_a_temporary_file(circle, waves, monkeypatch):
    waves.to_csv("a.csv")
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    pd.testing.assert_frame_equal(circle.predict(waves), circle.predict("a.csv"), check_exact=True)
    assert list(odelock.example("spiral")) == ["t", "x", "y"]


@pytest.mark.parametrize("make", [pa.table, pa.record_batch, pl.DataFrame, pl.LazyFrame])
def test_columns_go_by_name_and_the_form_comes_back(circle, waves, make):
    columns = {
        "note": ["a"] * 61,
        "v": waves.v.to_numpy(),
        "x": waves.x.to_numpy(),
        "t": waves.t.to_numpy(),
    }
    predicted = circle.predict(make(columns))
    assert isinstance(predicted, pa.Table if make in (pa.table, pa.record_batch) else pl.DataFrame)
    for name in "txv":
        assert_allclose(predicted[name], waves[name], atol=1e-9)
    assert len(circle.predict([make(columns), waves])) == 2


TIMES = {
    "durations": ELAPSED,
    "durations in seconds": ELAPSED.as_unit("s"),
    "dates": START + ELAPSED,
    "dates in nanoseconds": (START + ELAPSED).as_unit("ns"),
    "zoned dates": pd.Timestamp("2024-10-27 01:30", tz="Europe/Berlin") + ELAPSED,
    "text": (START + ELAPSED).strftime("%d %b %Y %H:%M"),
    "times of day": (START + ELAPSED).time,
}


@pytest.mark.parametrize("form", TIMES)
def test_every_type_of_time_in_every_library(decay, form):
    frame = pd.DataFrame({"x": FIRST, "when": TIMES[form]})
    arrow = pa.Table.from_pandas(frame).replace_schema_metadata()
    for data in frame, arrow.to_pandas(types_mapper=pd.ArrowDtype), arrow, pl.from_arrow(arrow):
        predicted = decay.predict(data)
        assert_allclose(predicted["x"], DECAYED)
        assert predicted["when"].equals(data["when"])


@pytest.mark.parametrize(
    "index",
    [
        *TIMES.values(),
        pd.period_range(START, periods=6, freq="30min"),
        pd.Index(ELAPSED.to_pytimedelta(), dtype=object),
        pd.Index(MINUTES, name="Time (min)"),
        pd.MultiIndex.from_arrays([["a"] * 6, START + ELAPSED]),
    ],
)
def test_an_index_is_time_even_beside_a_temperature(decay, index):
    frame = pd.DataFrame({"T": 20 + MINUTES, "x": FIRST}, index=index)
    predicted = decay.predict(frame)
    assert_allclose(predicted.x, DECAYED)
    assert predicted.index.equals(frame.index)


def test_a_column_of_days_goes_with_one_of_clock_times(decay):
    moments = pd.Timestamp("2024-03-04 23:00") + ELAPSED
    frame = pd.DataFrame(
        {"Date": moments.normalize(), "Time": moments.strftime("%H:%M"), "x": FIRST}
    )
    pd.testing.assert_frame_equal(decay.predict(frame), frame.assign(x=DECAYED))


def test_an_index_of_years_is_time_and_one_of_rows_is_not(quick):
    growth = pd.DataFrame(
        {"people": np.exp(np.arange(30) / 20), "food": np.exp(-np.arange(30) / 9)}
    )
    for index in range(1990, 2020), pd.period_range("1990", periods=30, freq="Y"):
        model = odelock.fit(growth.set_axis(index), **quick)
        assert model.states == ("people", "food")
        assert model.fit_summary.unused_columns == {}
        assert model.score(growth.set_axis(index)).rmse["people"] < 0.05
    aged = growth.assign(people=np.arange(30.0))
    assert odelock.fit(aged.set_axis(range(100, 130)), **quick).states == ("food",)
    with pytest.raises(odelock.DataError, match=r'so could the index.*"year" with time='):
        odelock.fit(aged.set_axis(range(1990, 2020)))
    assert len(odelock.fit(aged.set_axis(range(1990, 2020)), time="year", **quick).states) == 2


@pytest.mark.parametrize(
    "labels",
    [
        ["1.1", "1.10", "007", "NA"],
        ["nan", "1.5"],
        ["007", "7"],
        [3, 1],
        [0.5, 1.0],
        [2**60, 2**60 + 1],
    ],
)
def test_series_labels_come_back_as_they_were(decay, labels):
    frame = pd.DataFrame({"series": labels * 2, "t": np.repeat([0, 1], len(labels)), "x": 1.0})
    frame.to_csv("a.csv", index=False)
    for data in frame, frame.astype({"series": "category"}), "a.csv":
        predicted = decay.predict(data)
        assert predicted.series.tolist() == labels * 2
        assert_allclose(predicted.x, np.exp(-frame.t))


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, None, 3], "Int64"),
        pd.array([1, None, 3], "Float32"),
        pd.array([1, None, 3], "uint8[pyarrow]"),
        pd.Categorical([1, None, 3]),
        pd.arrays.SparseArray([1, np.nan, 3]),
        np.array([1, None, 3.0], object),
        np.array([decimal.Decimal(1), None, decimal.Decimal(3)]),
        ["1,0", "NA", " 3 "],
    ],
)
def test_numbers_in_any_wrapping(linear, column):
    still = linear([[0]], ["x"], method="euler", step=1)
    others = {"complex": [1j] * 3, "lists": [[1]] * 3, "bytes": [b"\xff\0"] * 3}
    score = still.score(pd.DataFrame({"t": [0, 1, 2], "x": column, **others}))
    assert (score.rmse, score.cells) == ({"x": 2}, {"x": 1})


def test_arrays_take_a_unit(decay):
    for timing in (
        {"dt": "30min"},
        {"dt": dt.timedelta(minutes=30)},
        {"time": MINUTES, "time_unit": "min"},
        {"dt": 0.5},
    ):
        assert_allclose(decay.predict(FIRST, **timing), DECAYED)


def save_workbook(name, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)


def test_a_workbook_is_read_like_the_text_that_it_would_save(decay):
    rows = [["Cooling, run 1"], [], ["Time", "x"], ["min", "V"], *[[int(m), 1] for m in MINUTES]]
    dated = [["when", "x"], *[[(START + e).to_pydatetime(), 1] for e in ELAPSED]]
    lapsed = [["when", "x"], *[[e.to_pytimedelta(), 1] for e in ELAPSED]]
    save_workbook("a.xlsx", {"Notes": [["Operator", "me"], ["Version", 2]], "Data": rows})
    save_workbook("b.xlsx", {"Mon": dated, "Tue": lapsed, "Bad": [*rows, [180, "1.o"]]})
    for path in "a.xlsx", "b.xlsx/Mon", "b.xlsx/Tue":
        assert_allclose(decay.predict(path).x, DECAYED)
    with pytest.raises(odelock.DataError, match=r"name one, as in 'b\.xlsx/Mon'"):
        decay.score("b.xlsx")
    with pytest.raises(odelock.DataError, match="line 11, column x"):
        decay.score("b.xlsx/Bad")


def test_parquet_and_feather_may_stand_beside_text(decay):
    frame = pd.DataFrame({"x": DECAYED}, index=START + ELAPSED)
    frame.to_parquet("a.parquet")
    frame.reset_index(names="time").to_feather("a.feather")
    frame.to_csv("a.xls", index_label="time")
    predicted = decay.predict(["a.parquet", Path("a.feather"), "a.xls"], rows=slice(1, None))
    assert_allclose(predicted.x, np.tile(DECAYED[1:], 3))
    assert pd.to_datetime(predicted.time, format="ISO8601").tolist() == list(frame.index[1:]) * 3
    Path("cut").write_bytes(Path("a.parquet").read_bytes()[:-9])
    with pytest.raises(odelock.DataError, match="cannot read cut"):
        decay.predict("cut")
