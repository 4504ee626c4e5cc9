"""What bands cover, where they widen, and what has none."""

import json

import numpy as np
import pytest
from exporting import write_data
from graphs import rewrite
from scipy.integrate import solve_ivp
from scipy.signal import lfilter
from uncertainty_support import LINE, LOOP, disturbed_loop, fit, metadata, noise, table


def test_a_hidden_state_without_a_scale_widens_no_band(odelock):
    data = disturbed_loop(0, np.arange(200) * 0.25)
    widths = []
    for equations in LOOP, LOOP.replace("x' = v", "x' = k*v; param k = 1"):
        got = fit(odelock, equations, **data)
        band = table(odelock, "data.csv --ahead 1 --band 0.95")
        widths.append(np.median(band["y_high"] - band["y_low"]))
    assert got["k"]["status"] == "not identified"
    assert widths[1] == pytest.approx(widths[0], 0.3)


def heater(seed, rows=400):
    u = np.random.default_rng(seed).uniform(0, 100, rows)[np.arange(rows) // 20]
    response = 20 + lfilter([0, 0.06], [1, -0.9], u)
    return {"t": np.arange(rows), "u": u, "y": response + noise(seed + 1, rows, 0.3)}


def test_a_default_fit_covers_new_runs_and_widens_beyond_its_inputs(odelock):
    write_data(heater(0))
    odelock("fit data.csv --inputs u --layers 4 -o model")
    write_data(new := heater(7, 2000))
    for how in "--warmup 20", "--horizon 30", "--ahead 5":
        band = table(odelock, f"data.csv {how} --band 0.95")
        assert 0.92 < np.mean((band["y_low"] < new["y"]) & (new["y"] < band["y_high"])) < 0.98
    run = odelock.json("predict model data.csv --ahead 5 --band 0.95")
    assert "left_range" not in run
    assert run["runs"][0]["sd"]["y"] == list(band["y_sd"])
    within, beyond = (f"--from y=50,u={u} --times 0:50:1 --band 0.95" for u in (50, 200))
    assert table(odelock, within)["y_sd"][-1] < 0.3 < 10 < table(odelock, beyond)["y_sd"][-1]
    assert odelock.json(f"predict model {beyond}")["left_range"]["column"] == "u"


def test_bands_allow_for_how_few_the_swings_of_a_drift_are(odelock):
    def drifting(seed, rows):
        data = heater(seed, rows)
        drift = lfilter([np.sqrt(1 - 0.98**2)], [1, -0.98], noise(seed + 2, rows + 200))[200:]
        return data | {"y": data["y"] + drift}

    held = []
    for seed in range(0, 200, 10):
        write_data(drifting(seed, 300))
        odelock("fit data.csv --inputs u --layers none --hidden-states 0 --method rk4 -o model")
        write_data(new := drifting(seed + 5, 1000))
        band = table(odelock, "data.csv --band 0.95")
        held.append(np.mean((band["y_low"] < new["y"]) & (new["y"] < band["y_high"])))
    assert 0.9 < np.mean(held) < 0.98


def test_the_inside_of_a_limit_cycle_is_not_pinned_down(odelock):
    t = np.arange(150) * 0.1
    cycle = solve_ivp(
        lambda _, s: [s[1], (1 - s[0] ** 2) * s[1] - s[0]],
        (0, 15),
        [2.0086, 0],
        t_eval=t,
        rtol=1e-9,
    ).y + noise(0, (2, 150), 0.01)
    write_data({"t": t, "x": cycle[0], "v": cycle[1]})
    odelock("fit data.csv --layers 8 --hidden-states 0 -o model")
    on, inside = (f"--from x={x},v=0 --times 0:6:0.1 --band 0.95" for x in (2.0086, 0.3))
    assert "left_range" not in odelock.json(f"predict model {on}")
    assert "is not pinned down" in odelock(f"predict model {inside}").stderr
    assert table(odelock, inside)["x_sd"].max() > 10 * table(odelock, on)["x_sd"].max()


def test_what_has_no_band_is_refused(odelock, linear_model):
    linear_model([[-1.0]], "--states y --method rk4 --step 0.1")
    write_data({"t": [0, 1, 2], "y": [1, 5, ""]})
    assert "does not know" in odelock.refusal("predict model data.csv --band 0.95", 1)
    assert "between 0 and 1" in odelock.refusal("predict model data.csv --band 95", 2)
    assert "not both" in odelock.refusal("predict model data.csv --ahead 1 --horizon 1", 2)
    assert table(odelock, "data.csv --ahead 1")["y"][1:] == pytest.approx(
        [1 / np.e, 5 / np.e], 1e-5
    )


@pytest.mark.parametrize(
    "damage",
    [{"varied": 3}, {"root": "AAAA"}, {"process": [-1]}, {"sensors": []}, {"intervals": [[1]] * 3}],
)
def test_a_senseless_uncertainty_is_refused(odelock, damage):
    fit(odelock, LINE, t=np.arange(9.0), y=noise(0, 9))
    rewrite({"uncertainty": json.dumps(json.loads(metadata()["uncertainty"]) | damage)})
    assert '"uncertainty" is malformed' in odelock.refusal("info model", 1)


@pytest.mark.parametrize("layers", ["20,20", "70,70"])
def test_the_bands_of_a_large_network_allow_for_all_its_weights(odelock, layers):
    """Which outnumber the cells, so that it fits its few runs far better than new ones."""

    def runs(seed, count):
        def slope(_, x):
            return np.tanh(np.roll(x, 1)) - np.roll(x, -1) - 0.4 * x

        t = np.arange(30) * 0.2
        y = np.hstack([solve_ivp(slope, (0, 6), x, t_eval=t).y for x in noise(seed, (count, 6))])
        columns = dict(zip("abcdef", y + noise(seed + 1, y.shape, 0.01), strict=True))
        return {"run": np.repeat(range(count), 30), "t": np.tile(t, count), **columns}

    write_data(runs(0, 8))
    training = "--optimizer adam --iterations 1000 --method rk4 --hidden-states 0"
    odelock(f"fit data.csv --series run --layers {layers} {training} -o model")
    write_data(new := runs(2, 20))
    band = table(odelock, "data.csv --band 0.95")
    held = [(band[f"{c}_low"] < new[c]) & (new[c] < band[f"{c}_high"]) for c in "abcdef"]
    assert np.mean(held) > 0.9
