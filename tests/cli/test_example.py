from pathlib import Path


def test_the_pendulum_has_24_series_of_21_points(odelock):
    rows = odelock.rows("example pendulum")
    assert list(rows[0]) == ["series", "t", "q", "p"]
    assert len({row["series"] for row in rows}) == 24
    assert [float(row["t"]) for row in rows] == [0.5 * k for k in range(21)] * 24


def test_the_seed_decides_the_data(odelock):
    first, again, other = (odelock(f"example lorenz --points 5 --seed {s}").stdout for s in "112")
    assert first == again != other


def test_csv_and_json_agree_on_values_and_gaps(odelock):
    arguments = "example driven-spring --series 1 --missing 0.3 --noise 0.1 --random-times"
    rows, (run,) = odelock.rows(arguments), odelock.json(arguments)["runs"]
    assert None in run["states"]["x"]
    assert [None if row["x"] == "NA" else float(row["x"]) for row in rows] == run["states"]["x"]
    assert [float(row["u"]) for row in rows] == run["inputs"]["u"]
    assert [float(row["t"]) for row in rows] == run["time"]


def test_the_suggested_fit_works(odelock):
    summary = odelock("example driven-spring --series 2 --points 30 -o 'my data.csv'").stdout
    suggestion = summary.split("odelock ")[1]
    assert odelock.json(f"{suggestion} --iterations 1 --layers 4")["inputs"] == ["u"]


def test_the_file_may_have_the_systems_name(odelock):
    for points in (3, 2):
        assert odelock(f"example spiral -o spiral --points {points} --quiet").stdout == ""
    assert Path("spiral").read_text().count("\n") == 3
