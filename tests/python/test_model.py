"""Fitting, running, saving and studying models."""

import json
import pickle
from pathlib import Path

import numpy as np
import odelock
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def test_a_default_fit_predicts_a_new_start(waves):
    model = odelock.fit(waves)
    t = np.linspace(0, 5, 11)
    assert_allclose(model.predict_from([0, 1], t), np.stack([np.sin(t), np.cos(t)], 1), atol=0.01)
    assert max(model.fit_summary.training_rmse.values()) < 0.01
    assert odelock.audit(model, waves).verdict == "independent"
    with pytest.warns(odelock.OdelockWarning, match="x goes well outside") as caught:
        model.predict_from([50, 0], [0, 0.1])
    assert caught[0].filename == __file__


def test_options_reach_the_model(command, waves):
    options = {"layers": [5, 3], "activation": "silu", "precision": "f32", "linear_term": False}
    model = odelock.fit(waves, method="RK4", step=0.1, hidden_states=0, iterations=30, **options)
    assert model.solver == odelock.Solver("rk4", step=0.1)
    assert model.info.network == odelock.Network((5, 3), "silu", "f32", False, False)
    odelock.save(model, Path("model"))
    described = json.loads(command("info model --json"))
    assert (described["states"], described["solver"]["step"]) == (["x", "v"], 0.1)
    further = odelock.fit(waves, init=odelock.load("model"), iterations=1)
    assert further.info.network == model.info.network


def test_scores_are_the_errors_of_the_prediction(linear, waves):
    model = linear([[0, 1], [-1, 0]], ["x", "v"], method="euler", step=0.2)
    misses = (model.predict(waves) - waves)[["x", "v"]][1:]
    score = odelock.score(model, waves)
    assert score.rmse == pytest.approx(dict((misses**2).mean() ** 0.5))
    assert score.mae == pytest.approx(dict(misses.abs().mean()))
    assert score.cells == {"x": 60, "v": 60}
    assert model.score(waves, horizon=1).rmse["x"] < score.rmse["x"] / 5


def test_the_lock_holds(linear):
    model = linear([[-1]], ["y"], method="euler", step=0.5)
    with pytest.raises(odelock.LockedError):
        model.predict_from([1], [0, 1], method="dopri5")
    assert_allclose(model.predict_from([1], [0, 1], method="dopri5", force=True)[1], np.exp(-1))


def test_failures_are_exceptions_of_their_kind(linear, waves):
    with pytest.raises(odelock.SolverError, match="blows up"):
        linear([[1e6]], ["y"], method="euler", step=1).predict([1, 1], dt=100)
    with pytest.raises(odelock.FileError, match="absent"):
        odelock.load("absent")
    with pytest.raises(odelock.DataError):
        odelock.load("weights")
    with pytest.raises(odelock.LimitError):
        odelock.fit(waves, layers=[5] * 65)
    with pytest.raises(TypeError, match="epochs"):
        odelock.fit(waves, epochs=5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"activation": "mish"}, "needs tanh, softplus"),
        ({"method": "rk5"}, "no method"),
        ({"method": "rk4", "step": 0}, "step= needs a number above 0"),
        ({"iterations": 0}, "above 0"),
        ({"iterations": 2.5}, "iterations cannot be 2.5"),
        ({"hidden_states": -1}, "0 or more"),
        ({"lr": float("nan")}, "above 0"),
        ({"seed": 2**64}, "seed= needs a whole number"),
        ({"layers": []}, "1 to 64 widths above 0"),
        ({"layers": [4, -1]}, "1 to 64 widths above 0"),
        ({"time": "t\0x"}, "null character"),
    ],
)
def test_senseless_options_are_refused(waves, options, words):
    with pytest.raises(odelock.ArgumentError, match=words):
        odelock.fit(waves, **options)


def test_a_pickled_model_is_the_same_without_its_data(waves, quick):
    model = odelock.fit(waves, **quick)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict(waves), model.predict(waves))
    assert copy.fit_summary.curve == model.fit_summary.curve != ()
    assert copy.report is None


def test_reports_show_in_a_notebook_and_outlive_their_data(waves, quick):
    frame = waves.rename(columns={"x": '"><script>'})
    model = odelock.fit(frame, method="euler", **quick)
    results = [model, model.score(frame), odelock.audit(model, frame), odelock.repair(model, frame)]
    del frame, model
    for result in results:
        shown = result._repr_html_()
        assert shown.startswith("<iframe")
        assert shown.count("<") == 2
        assert "&lt;svg" in shown
        assert "<script" not in result.report.html
    results[1].report.save("report.html")
    assert Path("report.html").read_text() == pickle.loads(pickle.dumps(results[1])).report.html


def test_repair_recovers_the_true_rate(linear):
    """Under euler at a step of 0.5, this rate gives exp(-t) exactly."""
    model = linear([[2 * (np.exp(-0.5) - 1)]], ["y"], method="euler", step=0.5)
    t = np.arange(0, 5, 0.5)
    audit = odelock.audit(model, np.exp(-t), t)
    assert (audit.verdict, str(audit)) == ("dependent", audit.sentence)
    assert {trial.solver.method: trial.status for trial in audit.methods}["rk4"] == "differs"
    repaired = odelock.repair(model, np.exp(-t), time=t)
    assert repaired.repair_summary.after.verdict == "independent"
    assert_allclose(repaired.predict_from([1], [0, 0.3], method="dopri5")[1], np.exp(-0.3), 1e-4)


def test_an_export_is_the_command_lines(command, circle):
    circle.save("model")
    Path("cli").mkdir()
    command("export model --format c -o cli/circle.c")
    assert sorted(circle.export("circle.c", "c").files) == ["circle.c", "circle.h"]
    assert Path("circle.c").read_text() == Path("cli/circle.c").read_text()


def test_an_export_does_not_overwrite_its_data(circle, waves):
    waves.to_csv("data.csv")
    with pytest.raises(odelock.ArgumentError):
        circle.export("data.csv", "torch", "data.csv")


def test_a_study_gives_its_grid(waves, quick):
    study = odelock.study(waves, "out", test=waves[10:30], methods=["euler", "rk4"], **quick)
    errors = study.errors["test"]
    assert errors.loc["euler", "euler"] < errors.loc["euler", "rk4"] / 10
    means = study.results.groupby(["train_method", "predict_method"]).error.mean().unstack()
    assert_allclose(errors, means)
    assert study.findings
    assert "&lt;svg" in study._repr_html_()
    with pytest.raises(odelock.ArgumentError, match="paper's experiment"):
        odelock.study("paper", "out", iterations=1)


def test_a_stopped_fit_resumes_from_its_checkpoint(waves, quick, tmp_path):
    def stop(progress):
        # Other threads count iterations too, so this one may never see 12 itself.
        if progress.done >= 12:
            raise KeyboardInterrupt

    work = tmp_path / "work"
    with pytest.raises(odelock.Interrupted):
        odelock.fit(waves, checkpoint=work, checkpoint_every=1e-9, progress=stop, **quick)
    with pytest.raises(odelock.ArgumentError, match="unfinished fit"):
        odelock.fit(waves, checkpoint=work, **quick)
    odelock.fit(waves, checkpoint=work, resume=True, **quick).save("resumed")
    odelock.fit(waves, **quick).save("unbroken")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert not work.exists()
