"""The filter, against a textbook's, and where the plant or a sensor is not as in training."""

import json

import numpy as np
import pytest
from exporting import write_data
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from uncertainty_support import LOOP, disturbed_loop, fit, metadata, noise, numbers, table


def textbook_filter(estimates, data, ahead, levels=None):
    """The forecasts and their innovations' variances, in the states as the file scales them."""
    w, d, g = (estimates[name]["value"] for name in "wdg")
    known, sizes = json.loads(metadata()["uncertainty"]), numbers("nominal")
    sensor, *q = levels if levels is not None else [known["sensors"][0]["level"], *known["process"]]
    slope = np.array([[0, 1, 0], [-w, -d, g], [0, 0, 0]]) * np.r_[sizes, 1] / np.c_[np.r_[sizes, 1]]
    steps = [expm(slope * h)[:2] for h in np.diff(data["t"])]
    c, r = np.array([sizes[0], 0]), (sensor * numbers("scale")[0]) ** 2
    mean, p = numbers("prior_mean"), numbers("prior_covariance").reshape(2, 2) + 1e-4 * np.eye(2)
    means, variances = [mean], []
    for k, y in enumerate(data["y"]):
        variances.append(c @ p @ c + r)
        if not np.isnan(y):
            gain = p @ c / variances[-1]
            mean, p = mean + gain * (y - c @ mean), p - np.outer(gain, c @ p)
        means.append(mean)
        if k < len(steps):
            f, h = steps[k][:, :2], data["t"][k + 1] - data["t"][k]
            added = h * (f**2 @ q - q) / np.log(np.maximum(f**2 @ q / q, 1e-300))
            mean, p = steps[k] @ np.r_[mean, data["u"][k]], f @ p @ f.T + np.diag(added)
    forecasts = []
    for row in range(len(data["y"])):
        mean = means[max(row - ahead + 1, 0)]
        for k in range(max(row - ahead, 0), row):
            mean = steps[k] @ np.r_[mean, data["u"][k]]
        forecasts.append(c @ mean)
    return np.array(forecasts), np.array(variances)


@pytest.mark.parametrize("solver", ["--method dopri8 --rtol 1e-12", "--method gl6 --step 0.043"])
def test_the_filter_is_the_textbooks_across_gaps_and_uneven_times(odelock, solver):
    estimates = fit(odelock, LOOP, solver, **disturbed_loop(0, np.arange(150) * 0.25))
    data = disturbed_loop(5, np.cumsum(np.random.default_rng(0).uniform(0.05, 0.6, 60)))
    data["y"][[0, 11, 12, 13, 40]] = np.nan
    write_data(data)
    for ahead in 1, 4:
        expected, _ = textbook_filter(estimates, data, ahead)
        got = table(odelock, f"data.csv --ahead {ahead} --force")["y"]
        assert got == pytest.approx(expected, abs=1e-9)
    warmup = odelock.json("info model")["warmup"]
    scored = odelock.json("score model data.csv --ahead 4 --force")["rmse"]["y"]
    assert scored == pytest.approx(np.sqrt(np.nanmean((expected - data["y"])[warmup:] ** 2)))


def test_the_levels_of_the_noise_are_about_the_likeliest(odelock):
    data = disturbed_loop(0, np.arange(300) * 0.25)
    estimates = fit(odelock, LOOP, **data)

    def deviance(levels):
        forecasts, variances = textbook_filter(estimates, data, 1, levels)
        return np.sum((forecasts - data["y"]) ** 2 / variances + np.log(variances))

    sizes, scale = numbers("nominal"), numbers("scale")[0]
    assert deviance(None) < deviance([0.05 / scale, 1e-9, (0.2 / sizes[1]) ** 2]) + 4
    band = table(odelock, "data.csv --ahead 1 --band 0.95")
    assert 0.92 < np.mean((band["y_low"] < data["y"]) & (data["y"] < band["y_high"])) < 0.98

    restarted = table(odelock, "data.csv --horizon 0.25")["y"]
    assert restarted[100:] == pytest.approx(band["y"][100:], abs=1e-7)


def test_white_residuals_are_the_sensors_noise_and_hide_a_little_process_noise(odelock):
    t = np.arange(300) * 0.25
    data = {"t": t, "u": np.ones(300), "y": 1 - np.exp(-0.05 * t) * np.cos(t) + noise(1, 300, 0.05)}
    estimates = fit(odelock, LOOP.replace("d = 0.3", "d = 0.1"), **data)
    known, scale = json.loads(metadata()["uncertainty"]), numbers("scale")[0]
    level, process = known["sensors"][0]["level"], np.array(known["process"])
    assert level * scale == pytest.approx(0.05, 0.1)

    def deviance(factor):
        forecasts, variances = textbook_filter(estimates, data, 1, [level, *factor * process])
        return np.sum((forecasts - data["y"]) ** 2 / variances + np.log(variances))

    assert deviance(1) < deviance(1e-6) + 1 < deviance(1000)


def forecast_errors(odelock, data, truth, ahead=1):
    """Of each row's forecast, and the share of the later measurements that its band holds."""
    write_data(data)
    got = table(odelock, f"data.csv --ahead {ahead} --band 0.95")
    is_held = (got["y_low"] < data["y"]) & (data["y"] < got["y_high"])
    return got["y"] - truth, is_held[len(truth) // 2 :].mean()


def rms(values):
    return np.sqrt(np.mean(values**2))


def test_the_filter_follows_the_measurements_where_the_model_is_wrong(odelock):
    """Training has shown a harmonic oscillator with no disturbance at all."""
    t = np.arange(400) * 0.1
    fit(odelock, "param w = 1\ny' = v\nv' = -w*y", t=t, y=np.sin(t) + noise(0, 400, 0.005))
    for truth in np.sin(1.4 * t), np.sin(t) + (t > 10) * (1 - np.cos(t - 10)):
        data = {"t": t, "y": truth + noise(1, 400, 0.005)}
        errors, held = forecast_errors(odelock, data, truth)
        assert rms(errors[20:]) < 0.4 * rms(np.diff(truth))
        assert held > 0.9
        assert np.median(table(odelock, "data.csv --ahead 1 --band 0.95")["y_sd"]) < 2 * rms(
            errors[20:]
        )
        assert forecast_errors(odelock, data, truth, 4)[1] > 0.9
        assert rms(table(odelock, "data.csv --horizon 0.3")["y"] - truth) < rms(truth) / 8


def test_the_filter_tells_an_outlier_from_a_jump_and_from_a_noisier_sensor(odelock):
    t, rows = np.arange(400) * 0.1, np.arange(400)
    fit(odelock, "param w = 1\ny' = v\nv' = -w*y", t=t, y=np.sin(t) + noise(0, 400, 0.01))
    truth, errors = np.sin(t), noise(1, 400, 0.01)

    spiked = truth + errors + np.where(rows == 100, 1e4, 0)
    assert np.abs(forecast_errors(odelock, {"t": t, "y": spiked}, truth)[0][90:]).max() < 0.01

    kicked = truth + (rows >= 100) * np.cos(t - 10)
    missed, _ = forecast_errors(odelock, {"t": t, "y": kicked + errors}, kicked)
    assert np.abs(missed[104:]).max() < 0.05
    assert rms(missed[300:]) < 0.005

    missed, held = forecast_errors(odelock, {"t": t, "y": truth + 10 * errors}, truth)
    assert rms(missed[200:]) < 0.04
    assert 0.9 < held < 0.98


def test_an_output_that_is_flat_for_a_moment_does_not_throw_the_state(odelock):
    t = np.arange(300) * 0.1
    equations = "param k = 1\nx' = k*(cos(t) - x)\nx(0) = 0.5\ny ~ normal(x^2)"
    square = (np.cos(t) + np.sin(t)) ** 2 / 4
    fit(odelock, equations, t=t, y=square + noise(0, 300, 0.002))
    missed, _ = forecast_errors(odelock, {"t": t, "y": square + 0.05}, square + 0.05)
    assert np.abs(missed).max() < 0.25


def test_a_filter_that_sees_nothing_keeps_to_the_grid_of_a_free_run(odelock):
    t = np.cumsum(np.random.default_rng(0).uniform(0.05, 0.5, 40))
    equations = "param k = 1\ny' = k*y*(1 - y)\ny(0) = 0.05"
    fit(odelock, equations, "--method euler --step 0.7", t=t, y=1 / (1 + 19 * np.exp(-t)))
    write_data({"t": t, "y": [""] * 40})
    free = table(odelock, "data.csv")["y"]
    assert np.ptp(free) > 0.5
    assert table(odelock, "data.csv --ahead 3")["y"] == pytest.approx(free, abs=1e-13)


SPRING = "param w = 1, d = 0.3\nx' = v\nv' = u - w*x - d*v\nplace ~ normal(x)\nspeed ~ normal(v)"
ROWS = np.arange(500)
LATE = ROWS >= 200


def spring(seed, load=0):
    """The data of a spring whose place and speed are both measured, and the truth [rows][2]."""
    u, truth = noise(seed, 500)[ROWS // 10], np.zeros((500, 2))
    step = expm(0.2 * np.array([[0, 1, 0], [-1, -0.2, 1], [0, 0, 0]]))[:2]
    for row, force in enumerate((u + load)[:-1]):
        truth[row + 1] = step @ np.r_[truth[row], force]
    place, speed = (truth + noise(seed + 1, (500, 2), 0.01)).T
    return {"t": 0.2 * ROWS, "u": u, "place": place, "speed": speed}, truth


@pytest.mark.parametrize(
    "spoil",
    [
        lambda y: y + LATE,
        lambda y: y + 1,
        lambda y: y + LATE * (ROWS - 200) / 300,
        lambda y: np.where(LATE, y[200], y),
    ],
    ids=["offset", "miscalibrated", "drifting", "stuck"],
)
def test_a_sensor_that_fails_does_not_mislead_the_other(odelock, spoil):
    fit(odelock, SPRING, **spring(0)[0])
    data, truth = spring(2)
    for failed, sound, column in ("place", "speed", 1), ("speed", "place", 0):
        write_data(spoilt := data | {failed: spoil(data[failed])})
        got = table(odelock, "data.csv --ahead 5 --band 0.95")
        assert rms((got[sound] - truth[:, column])[220:]) < 0.01
        assert np.median(got[f"{sound}_sd"][220:]) < 0.01
        for name in failed, sound:
            is_held = (got[f"{name}_low"] < spoilt[name]) & (spoilt[name] < got[f"{name}_high"])
            assert is_held[220:].mean() > 0.88


def test_forecasts_scores_and_restarts_carry_a_sensors_offset(odelock):
    fit(odelock, SPRING, **spring(0)[0])
    data, truth = spring(2)
    write_data(data := data | {"place": data["place"] + LATE})
    for how in "--ahead 5", "--horizon 4":
        got = table(odelock, f"data.csv {how}")["place"]
        assert got[300:] == pytest.approx(truth[300:, 0] + 1, abs=0.02)
        warmup = odelock.json("info model")["warmup"]
        scored = odelock.json(f"score model data.csv {how}")["rmse"]["place"]
        assert scored == pytest.approx(rms((got - data["place"])[warmup:]))


def test_a_load_that_both_sensors_feel_is_followed(odelock):
    fit(odelock, SPRING, **spring(0)[0])
    data, truth = spring(2, load=0.5 * LATE)
    write_data(data)
    got = table(odelock, "data.csv --ahead 1")
    assert rms((np.c_[got["place"], got["speed"]] - truth)[210:]) < 0.04  # a row's push is 0.1


@pytest.mark.parametrize("sensors", [2, 70])
def test_sensors_of_one_state_that_all_disagree_do_not_wind_the_filter_up(odelock, sensors):
    data, truth = spring(0)
    names = [f"y{i}" for i in range(sensors)]
    equations = SPRING.split("place")[0] + ";".join(f"{name} ~ normal(x)" for name in names)

    def readings(gains):
        seen = gains * truth[:, :1] + noise(3, (500, sensors), 0.01)
        return {"t": data["t"], "u": data["u"], **dict(zip(names, seen.T, strict=True))}

    fit(odelock, equations, "--restarts 1", **readings(1))
    write_data(readings(np.linspace(0.8, 1.2, sensors)))
    missed = table(odelock, "data.csv --ahead 1")["y0"] - truth[:, 0]
    assert rms(missed[20:]) < 0.25 * rms(truth[:, 0])


def test_forecasts_allow_for_a_slope_that_stays_wrong(odelock):
    """The orbit is now run backwards, so a row of the model errs twice as much as the last row."""
    t = np.arange(300) * 0.1
    equations = "param w = 1\nx' = w*y\ny' = -w*x"
    fit(
        odelock,
        equations,
        t=t,
        x=np.sin(t) + noise(0, 300, 0.005),
        y=np.cos(t) + noise(1, 300, 0.005),
    )
    x = -np.sin(t)
    write_data({"t": t, "x": x + noise(2, 300, 0.005), "y": np.cos(t) + noise(3, 300, 0.005)})
    assert rms((table(odelock, "data.csv --ahead 1")["x"] - x)[50:]) < 0.5 * rms(np.diff(x))


def test_an_offset_does_not_hide_a_state_that_the_other_sensor_is_blind_to(odelock):
    """While the predators are few, they tell nothing of prey that the model has dying out."""

    def orbit(start, loss, seed):
        def slope(_, s):
            x, y = s
            return 1.3 * x - 0.9 * x * y - loss * (2 - x), 0.8 * x * y - 1.8 * y

        t = np.arange(200) * 0.1
        truth = solve_ivp(slope, (0, 20), start, t_eval=t, rtol=1e-10).y
        x, y = truth + noise(seed, truth.shape, 0.005)
        return {"t": t, "x": x, "y": y}

    slopes = "x' = a*x - b*x*y - loss*(2 - x); y' = c*x*y - d*y"
    fit(odelock, f"param a = 1, b = 1, c = 1, d = 2, loss = 0; {slopes}", **orbit([2, 2], 0.1, 0))
    write_data(wide := orbit([0.001, 0.001], 0, 1))
    for how, share in ("--ahead 1", 0.1), ("--horizon 0.5", 1):
        errors = table(odelock, f"data.csv {how}")["x"] - wide["x"]
        assert rms(errors[20:]) < share * wide["x"].std()
