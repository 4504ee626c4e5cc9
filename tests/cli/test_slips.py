"""Slips of ordinary use, which must lose nothing and give no wrong result."""

import math
import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest


def write_heater(path, heading, time_of, rows=120):
    lines, value = [f"{heading},u,y"], 0.0
    for k in range(rows):
        u = math.sin(k // 8 * 2.3)
        lines.append(f"{time_of(k)},{u},{value}")
        value = u + (value - u) * math.exp(-0.2)
    Path(path).write_text("\n".join(lines) + "\n")


@pytest.fixture
def heater(odelock):
    write_heater("q1.csv", "t", float)
    shutil.copy("q1.csv", "q2.csv")
    odelock("fit q1.csv --inputs u -o model")
    shutil.copy("model", "other")


@pytest.mark.parametrize(
    "command",
    [
        "score model --report q1.csv q2.csv",
        "score model q2.csv --report other",
        "predict model -o q1.csv q2.csv",
        "predict model q2.csv -o other",
        "example spiral -o other",
    ],
)
def test_measurements_and_models_are_not_replaced_by_other_outputs(odelock, heater, command):
    assert "choose another name" in odelock.refusal(command, 1)


def test_a_prediction_and_a_report_replace_earlier_ones(odelock, heater):
    for rows in (50, 60):
        odelock(f"predict model q1.csv --rows :{rows} -o out.csv --report out.html")
    assert len(Path("out.csv").read_text().splitlines()) == 61


def test_bare_times_that_are_sixty_times_as_far_apart_are_doubted(odelock, heater):
    write_heater("seconds.csv", "t", lambda k: 60 * k)
    assert "another unit" in odelock.refusal("score model seconds.csv", 1)
    assert "another unit" in odelock.refusal("fit q1.csv seconds.csv --dry-run", 1)
    odelock("score model seconds.csv --time-unit s")


def test_a_dt_that_overrules_times_says_so(odelock, heater):
    assert "--dt 5 overrules" in odelock("fit q1.csv --dt 5 --dry-run").stderr


def test_a_saved_index_of_years_is_time(odelock):
    write_heater("years.csv", "", lambda k: 1900 + k)
    odelock("fit years.csv --inputs u -o model")
    assert odelock.json("score model years.csv")["rmse"]["y"] < 1e-3


@pytest.mark.parametrize(
    ("interval", "labels"),
    [
        (timedelta(minutes=1), {"22:30", "23:00", "2024-01-02"}),
        (timedelta(hours=1), {"2024-01-03", "12:00"}),
        (timedelta(days=1), {"2024-02-01"}),
        (timedelta(days=7), {"2024-07", "2025-01"}),
        (timedelta(days=30), {"2025", "2030"}),
    ],
)
def test_a_report_gives_dates_as_dates(odelock, interval, labels):
    write_heater("dates.csv", "date", lambda k: datetime(2024, 1, 1, 22, 20) + k * interval)
    odelock("fit dates.csv --inputs u -o model --report fit.html")
    assert labels <= set(re.findall(r">([^<>]+)</text>", Path("fit.html").read_text()))


def test_a_format_1_model_without_a_noise_level_keeps_its_tolerance(odelock):
    old = Path(__file__).parent / "format1"
    audit = odelock.json(f"audit {old}/rough.safetensors {old}/plain.csv", status=3)
    assert audit["tolerance"] == pytest.approx(0.01)


def test_the_default_start_of_an_export_with_a_delay_comes_from_the_whole_warm_up(odelock, heater):
    odelock("fit q1.csv --inputs u --delay u=2 --layers none --hidden-states 0 -o model")

    def start(warmup):
        odelock(f"export model q1.csv --format c --warmup {warmup} -o plant.c")
        return re.search(r"_DEFAULT_STATE[^{]*{([^}]*)}", Path("plant.h").read_text())[1]

    assert start(12) != start(30)
