"""`discover` on systems that SciPy solves, judged by their true equations."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp


def solve(slopes, start, t, names, u=None):
    """An input `u` is held from each row to the next."""
    rows = [np.array(start, float)]
    for k in range(len(t) - 1):
        held = () if u is None else (u[k],)
        run = solve_ivp(slopes, t[k : k + 2], rows[-1], "DOP853", args=held, rtol=1e-12, atol=1e-13)
        rows.append(run.y[:, -1])
    table = pd.DataFrame(rows, columns=names).assign(t=t)
    return table if u is None else table.assign(u=u)


def save(table, noise=0, name="d.csv"):
    """The noise is a share of each state's spread."""
    states = [column for column in table if column not in ("t", "u")]
    draws = np.random.default_rng(1).normal(size=table[states].shape)
    noisy = table[states] + noise * table[states].std().to_numpy() * draws
    table.assign(**noisy).to_csv(name, index=False)


def chosen(result):
    (only,) = (a for a in result["alternatives"] if a["chosen"])
    return only


def without_numbers(alternative):
    return re.sub(r"(?<![\w^])\d[\d.]*(e[-+]\d+)?", "#", alternative["formulas"]).splitlines()


def form(result):
    return without_numbers(chosen(result))


def rivals(result):
    """The last formula of each."""
    return [without_numbers(a)[-1] for a in result["alternatives"] if a["rival"]]


def values(result):
    return [estimate["value"] for estimate in result["estimates"].values()]


def growth(noise=0.01):
    table = solve(lambda t, y: 0.8 * y * (1 - y / 50), [1], np.linspace(0, 12, 60), ["n"])
    save(table, noise)


def test_clean_data_give_the_parameters_inside_a_function(odelock):
    slopes = lambda t, y: 2 / (1 + (y / 1.2) ** 3.4) - 0.2 * y  # noqa: E731
    save(solve(slopes, [0.1], np.linspace(0, 10, 120), ["x"]))
    result = odelock.json("discover d.csv -o m")
    assert chosen(result)["parameters"] == 4
    assert values(result) == pytest.approx([0.2, 2, 1.2, 3.4], rel=1e-4)
    assert "as closely as they can be solved" in result["assessment"]
    t = np.linspace(0, 4, 9)
    run = odelock.column("predict m --from x=5 --times 0:4:0.5", "x")
    assert run == pytest.approx(solve(slopes, [5], t, ["x"])["x"], rel=1e-3)


def test_a_driven_pendulum_through_noise_gaps_and_uneven_times(odelock):
    rng = np.random.default_rng(0)
    t = np.cumsum(rng.uniform(0.02, 0.12, 160))
    u = np.repeat(rng.uniform(-1, 1, 8), 20)
    slopes = lambda t, y, u: [y[1], 1.5 * u - 4 * np.sin(y[0]) - 0.4 * y[1]]  # noqa: E731
    table = solve(slopes, [2.7, 0], t, ["a", "w"], u)
    table[["a", "w"]] = table[["a", "w"]].mask(rng.random((160, 2)) < 0.2)
    save(table.drop(range(62, 70)), noise=0.02)
    result = odelock.json("discover d.csv --inputs u -o m")
    assert form(result) == ["a' = #*w", "w' = -#*w + #*u - #*sin(a)"]
    assert values(result) == pytest.approx([1, 0.4, 1.5, 4], rel=0.04)
    assert result["finding"] in ("found", "ambiguous")
    assert chosen(result)["held_out_error"] < 0.06
    assert 0.015 < result["network"]["held_out_error"] < 1
    sizes = [alternative["parameters"] for alternative in result["alternatives"]]
    assert len(sizes) > 1
    assert sizes == sorted(sizes)


def test_the_units_and_names_are_the_datas(odelock):
    table = solve(lambda t, y: (293e3 - y) / 4e3, [360e3], np.linspace(0, 1e4, 50), ["Core (mK)"])
    save(table)
    result = odelock.json("discover d.csv -o m")
    assert form(result) == ["`Core (mK)`' = # - #*`Core (mK)`"]
    assert values(result) == pytest.approx([293e3 / 4e3, 1 / 4e3], rel=1e-5)
    Path("found.ode").write_text(result["equations"])
    again = odelock.json("fit d.csv --equations found.ode -o again")
    assert values(again) == pytest.approx(values(result), rel=1e-5)


@pytest.mark.parametrize("level", [1e5, 1e6])
def test_a_line_far_from_zero_is_a_line(odelock, level):
    t = np.linspace(0, 20, 200)
    turn = np.exp((1j - 0.1) * t)
    save(pd.DataFrame({"t": t, "p": level + turn.real, "q": 300 + turn.imag}), noise=0.01)
    result = odelock.json("discover d.csv -o m")
    assert form(result) == ["p' = # - #*p - #*q", "q' = -# + #*p - #*q"]
    assert np.take(values(result), [1, 2, 4, 5]) == pytest.approx([0.1, 1, 1, 0.1], rel=0.05)


def test_a_narrow_range_leaves_a_power_open(odelock):
    t = np.linspace(0, 20, 100)
    save(pd.DataFrame({"t": t, "x": 300 + np.exp(-0.2 * t)}), noise=0.01)
    result = odelock.json("discover d.csv -o m")
    assert form(result) == ["x' = # - #*x"]
    assert result["finding"] == "ambiguous"


def test_far_from_zero_the_errors_and_the_listed_numbers_hold(odelock):
    t = np.linspace(0, 20, 100)
    save(pd.DataFrame({"t": t, "p": 1234567 + 60 * np.exp(-0.2 * t)}), noise=0.01)
    listed = chosen(odelock.json("discover d.csv -o m"))
    assert listed["held_out_error"] < 0.02
    supply, rate = re.fullmatch(r"p' = (\S+) - (\S+)\*p", listed["formulas"]).groups()
    assert float(supply) / float(rate) == pytest.approx(1234567, abs=0.5)


def test_a_network_in_equations_is_replaced_and_the_rest_stays(odelock):
    slopes = lambda t, y: [y[1], -0.3 * y[1] - 0.5 * y[0] - y[0] ** 3]  # noqa: E731
    save(solve(slopes, [2, 0], np.linspace(0, 12, 100), ["x", "v"]).drop(columns="v"), noise=0.01)
    kept = "# v is hidden\nparam c1 = 0.5 > 0\nx' = v\nv(0) = 0\nv' = -c1*v - "
    Path("e.ode").write_text(f"{kept}net(x)  # the spring\n")
    result = odelock.json("discover d.csv --equations e.ode -o m")
    assert form(result) == ["v' = -c1*v - (#*x + #*x^3)"]
    assert values(result) == pytest.approx([0.3, 0.5, 1], rel=0.05)
    written = re.sub(r"= [\d.]+ >", "= 0.5 >", result["equations"])
    assert written.startswith(f"{kept}(c1_*x + c2_*x^3)  # the spring\n")


def test_a_network_in_the_outputs_is_replaced(odelock):
    t = np.linspace(0, 6, 60)
    x = 3 * np.exp(-0.5 * t)
    save(pd.DataFrame({"t": t, "y": 4 * x / (0.7 + x)}), noise=0.002)
    Path("e.ode").write_text("x' = -0.5*x; x(0) = 3\ny ~ normal(net(x))")
    result = odelock.json("discover d.csv --equations e.ode -o m")
    assert form(result) == ["y ~ normal(#*x/(# + x))"]
    assert values(result) == pytest.approx([4, 0.7], rel=0.02)


def test_terms_can_be_added_and_restricted(odelock):
    slopes = lambda t, y: -0.3 * y**2 - 2 * np.maximum(y - 2.2, 0)  # noqa: E731
    save(solve(slopes, [5], np.linspace(0, 3, 80), ["x"]), noise=0.001)
    own = odelock.json("discover d.csv --terms 'max(x - knee, 0), x*sin(9*x)' -o m")
    assert form(own) == ["x' = -#*x^2 - #*max(x - #, #)"]
    assert values(own) == pytest.approx([0.3, 2, 2.2], rel=0.03)
    few = odelock.json("discover d.csv --functions none --degree 2 --most-terms 2 -o m", status=1)
    assert all(
        re.fullmatch(r"x' =( -?\+? ?[\d.]+(\*x(\^2)?)?){1,2}", a["formulas"])
        for a in few["alternatives"]
    )


def test_noise_that_grows_with_a_column_is_written_down(odelock):
    t = np.linspace(0, 10, 150)
    x = 40 * np.exp(-0.6 * t) * (1 + 0.05 * np.random.default_rng(0).normal(size=150))
    save(pd.DataFrame({"t": t, "x": x}))
    result = odelock.json("discover d.csv -o m")
    assert form(result) == ["x' = -#*x"]
    assert "x ~ normal(x, s1*sqrt(" in result["equations"]
    assert values(result) == pytest.approx([0.6, 0.05], rel=0.3)
    assert values(result)[0] == pytest.approx(0.6, rel=0.01)
    Path("far.csv").write_text("t,x\n0,300\n1,\n")
    assert odelock.column("predict m far.csv --warmup 1", "x")[0] == pytest.approx(300, rel=1e-9)


def test_outliers_are_set_aside(odelock):
    growth()
    table = pd.read_csv("d.csv")
    table.loc[[9, 20, 40], "n"] = 400, -70, 0  # the second is among the held-out rows
    table.to_csv("d.csv", index=False)
    result = odelock.json("discover d.csv -o m")
    assert form(result) == ["n' = #*n - #*n^2"]
    assert values(result) == pytest.approx([0.8, 0.016], rel=0.03)
    assert [outlier["line"] for outlier in result["outliers"]] == [11, 22, 42]


def test_an_input_that_acts_late(odelock):
    u = np.repeat(np.random.default_rng(0).uniform(0, 2, 10), 20)
    late = np.r_[[u[0]] * 6, u[:-6]]
    table = solve(lambda t, y, u: u - 0.5 * y**2, [1], np.arange(200) * 0.1, ["x"], late)
    save(table.assign(u=u), noise=0.02)
    result = odelock.json("discover d.csv --inputs u -o m")
    assert result["delays"]["u"] == pytest.approx(0.6, abs=0.03)
    assert form(result) == ["x' = #*u - #*x^2"]
    assert "# Fit these with --delay u=0." in result["equations"]


def test_a_few_rows_buy_few_terms(odelock):
    slopes = lambda t, y: [y[0] * (0.55 - 0.028 * y[1]), y[1] * (0.026 * y[0] - 0.84)]  # noqa: E731
    save(solve(slopes, [30, 4], np.arange(21.0), ["a", "b"]), noise=0.1)
    assert form(odelock.json("discover d.csv -o m")) == ["a' = #*a - #*a*b", "b' = -#*b + #*a*b"]


def test_equations_that_the_data_cannot_tell_apart_are_rivals(odelock):
    """Along one run x + y stays 3, so a slope may as well be in either."""
    slopes = lambda t, y: [y[1] - 2 * y[0], 2 * y[0] - y[1]]  # noqa: E731
    save(solve(slopes, [3, 0], np.linspace(0, 2, 40), ["x", "y"]))
    result = odelock.json("discover d.csv --functions none -o m")
    assert result["finding"] == "ambiguous"
    assert "cannot tell" in result["assessment"]
    assert any(alternative["rival"] for alternative in result["alternatives"])


@pytest.mark.parametrize(
    ("options", "look_alike"),
    [
        ("--seed 56", "v' = -#*v + #*u - #*x^3 - #*sin(x)"),
        ("--seed 3", "v' = -#*x - #*v + #*u + #*sin(x)"),
        ("--points 120", "v' = -#*v + #*u - #*tan(x)"),
    ],
)
def test_a_function_that_only_looks_like_a_polynomial_is_its_rival(odelock, options, look_alike):
    odelock(f"example driven-spring --series 1 --noise 0.05 {options} -o d.csv")
    result = odelock.json("discover d.csv --inputs u -o m")
    assert form(result) == ["x' = #*v", "v' = -#*x - #*v + #*u - #*x^3"]
    assert result["finding"] == "ambiguous"
    assert look_alike in rivals(result)


def test_a_function_that_saves_a_term_has_the_polynomial_as_its_rival(odelock):
    odelock("example driven-spring --series 1 --noise 0.05 --points 100 -o d.csv")
    result = odelock.json("discover d.csv --inputs u -o m")
    assert result["finding"] == "ambiguous"
    assert "v' = -#*x - #*v + #*u - #*x^3" in [form(result)[-1], *rivals(result)]


def test_small_swings_leave_a_sine_open(odelock):
    slopes = lambda t, y: [y[1], -0.15 * y[1] - 2 * np.sin(y[0])]  # noqa: E731
    save(solve(slopes, [0.08, 0], np.linspace(0, 20, 100), ["x", "v"]), noise=0.05)
    result = odelock.json("discover d.csv -o m")
    assert form(result) == ["x' = #*v", "v' = -#*x - #*v"]
    assert result["finding"] == "ambiguous"
    assert "v' = -#*v - #*sin(x)" in rivals(result)


def test_a_term_is_in_doubt_however_weak_it_is(odelock):
    slopes = lambda t, y: [y[1], -2e-4 * y[1] * abs(y[1]) - y[0]]  # noqa: E731
    save(solve(slopes, [50, 0], np.linspace(0, 25, 100), ["x", "v"]), noise=0.01)
    result = odelock.json("discover d.csv -o m")
    assert result["finding"] == "ambiguous"


def test_a_function_that_the_data_bear_out_is_found(odelock):
    slopes = lambda t, y: [y[1], -0.4 * y[1] * abs(y[1]) - y[0]]  # noqa: E731
    save(solve(slopes, [2, 0], np.linspace(0, 20, 150), ["x", "v"]), noise=0.02)
    result = odelock.json("discover d.csv -o m")
    assert form(result) == ["x' = #*v", "v' = -#*x - #*v*abs(v)"]
    assert result["finding"] == "found"


def test_nothing_is_passed_off_where_a_state_is_missing(odelock):
    t = np.linspace(0, 30, 120)
    save(pd.DataFrame({"t": t, "x": np.exp(-0.03 * t) * np.cos(t)}), noise=0.01)
    result = odelock.json("discover d.csv -o m --report r.html", status=1)
    assert result["finding"] == "not found"
    assert "hidden states" in result["failure"]
    assert result["network"]["held_out_error"] < chosen(result)["held_out_error"] / 5
    assert not Path("m").exists()
    assert "No formulas found" in Path("r.html").read_text()


def test_long_data_are_sampled_and_all_of_them_fitted(odelock):
    t = np.linspace(0, 12, 9000)
    save(pd.DataFrame({"t": t, "n": 50 / (1 + 49 * np.exp(-0.8 * t))}), noise=0.02)
    result = odelock.json("discover d.csv --functions none -o m")
    assert result["searched_rows"] < 2600
    assert form(result) == ["n' = #*n - #*n^2"]
    assert values(result) == pytest.approx([0.8, 0.016], rel=0.005)


def test_threads_change_no_bit_and_the_model_is_an_ordinary_one(odelock):
    growth()
    text = odelock("discover d.csv -o one --threads 1 --report r.html").stdout
    assert (
        odelock("discover d.csv -o m --threads 3 --report r.html").stdout.replace(" m\n", " one\n")
        == text
    )
    assert Path("one").read_bytes() == Path("m").read_bytes()
    assert re.search(r"chosen +2 .*n' = 0\.(8|79)\d*\*n - 0\.01(6|59)\d*\*n\^2", text)
    assert chosen(odelock.json("discover d.csv -o m"))["formulas"][4:] in Path("r.html").read_text()
    assert odelock.json("audit m d.csv")["verdict"] == "independent"
    odelock("export m --format c -o m.c")
    estimate = odelock.json("info m")["estimates"]["c1"]
    assert estimate["low"] < estimate["value"] < estimate["high"]


def test_it_stops_on_request(odelock):
    odelock("example lorenz --noise 0.1 -o d.csv")
    started = subprocess.Popen(
        odelock.command("discover d.csv -o m --threads 1"),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert started.stdout.readline().startswith("data")
    os.kill(started.pid, signal.SIGINT)
    asked = time.monotonic()
    _, message = started.communicate(timeout=60)
    assert time.monotonic() - asked < 20
    assert "stopped before" in message or "interrupted" in message


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("--terms 'n*(1 + n'", 1, "the terms, line 1, column 3: this bracket is not closed"),
        ("--terms 'n, m^2'", 1, "column 4: this term names no state or input"),
        ("--terms 'n*sin(t)'", 1, "name time among the inputs"),
        ("--terms 'a*n + b*n^c'", 1, "2 other names"),
        ("--terms 'net(n)'", 1, "cannot have a network"),
        ("--functions sine", 2, "choose among rational, saturation, trig"),
        ("--degree 9", 1, "a degree of at most 8"),
        ("--equations known.ode", 2, "no net(...)"),
        ("--equations nested.ode", 1, "line 1, column 10: discover cannot replace"),
    ],
)
def test_refusals(odelock, arguments, status, words):
    growth()
    Path("known.ode").write_text("n' = -n")
    Path("nested.ode").write_text("n' = net(inner); inner = net(n)")
    assert words in odelock.refusal(f"discover d.csv {arguments} -o m", status)
