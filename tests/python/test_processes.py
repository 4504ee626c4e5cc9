"""Threads, processes and Ctrl-C."""

import multiprocessing
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import odelock
import pytest
from numpy.testing import assert_array_equal

ENDLESS = {"optimizer": "adam", "iterations": 10**9, "layers": 4, "hidden_states": 0}


def refit(model, data):
    better = odelock.fit(data, init=model, iterations=3, threads=2)
    return better, better.predict(data, threads=2)


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_workers_get_our_results_after_threads_have_run(quick, start_method):
    data = odelock.example("pendulum")
    model = odelock.fit(data, series="series", threads=2, **quick)
    _, expected = refit(model, data)
    with multiprocessing.get_context(start_method).Pool(1) as pool:
        better, predicted = pool.apply_async(refit, (model, data)).get(timeout=120)
        with pytest.raises(odelock.FileError):
            pool.apply(odelock.load, ("absent",))
    assert_array_equal(predicted, expected)
    assert_array_equal(better.predict(data), expected)


def test_other_threads_run_during_a_fit(waves):
    """Away from the main thread, the fit never calls back, so only a released GIL lets this one
    see it in the library."""
    options = ENDLESS | {"time_limit": 0.5, "threads": 1}
    worker = threading.Thread(target=odelock.fit, args=(waves,), kwargs=options)
    worker.start()
    sightings = 0
    while frame := sys._current_frames().get(worker.ident):
        if frame.f_code.co_name == "watch":
            sightings += "odl_fit_options" in repr(frame.f_locals.get("arguments"))
    assert sightings > 100


def test_progress_is_reported_and_its_exception_stops_the_fit(waves):
    seen = []

    def watch(progress):
        seen.append(progress)
        if len(seen) == 3:
            raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        odelock.fit(waves, progress=watch, **ENDLESS)
    assert len(seen) == 3
    assert seen[2].stage


def interrupt(statement):
    """Sends SIGINT to a Python that has long been in `statement`, and returns what it printed."""
    script = f"""
import os, signal, threading, numpy, odelock
from safetensors.numpy import save_file
signal.signal(signal.SIGINT, signal.default_int_handler)
data = odelock.example("spiral", points=50)
model = odelock.fit(data, layers=4, hidden_states=0, iterations=5)
save_file({{"0.weight": -numpy.eye(2)}}, "weights")
slow = odelock.import_weights("weights", states=["x", "y"], method="dopri8", step=3e-8)
threading.Timer(1, os.kill, (os.getpid(), {signal.SIGINT})).start()
try:
    {statement}
except KeyboardInterrupt as stop:
    print(type(stop).__name__, getattr(stop, "model", model).states)
model.predict(data)  # the stop is over
assert not [thread for thread in threading.enumerate() if thread.daemon]
"""
    command = [sys.executable, "-W", "ignore", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_ctrl_c_stops_a_fit_and_keeps_its_best_model():
    assert interrupt(f"odelock.fit(data, **{ENDLESS})") == "Interrupted ('x', 'y')\n"


def test_an_interrupted_fit_is_saved_beside_a_model_and_never_over_a_table(waves):
    def press_ctrl_c(_progress):
        raise KeyboardInterrupt

    with pytest.raises(odelock.Interrupted) as stop:
        odelock.fit(waves, progress=press_ctrl_c, **ENDLESS)
    unfinished = pickle.loads(pickle.dumps(stop.value.model))
    good = odelock.fit(waves, layers=3, hidden_states=0, iterations=20)
    assert unfinished.save("oven.st") == good.save("oven.st") == Path("oven.st")
    with pytest.warns(odelock.OdelockWarning, match="saved as oven.unfinished.st"):
        assert odelock.load(unfinished.save("oven.st")).info.unfinished
    assert not odelock.load("oven.st").info.unfinished

    Path("a.csv").write_text("t,x\n0,1\n")
    for write in (good.save, unfinished.save, lambda path: good.export(path, "torch")):
        with pytest.raises(odelock.FileError, match="holds something else"):
            write("a.csv")
    assert Path("a.csv").read_text() == "t,x\n0,1\n"


@pytest.mark.parametrize(
    "statement",
    [
        "model.predict_from([2, 0], [0, 1], method='dopri8', step=2e-9, force=True)",
        "model.score(data, method='dopri8', step=1e-7, force=True)",
        "odelock.audit(slow, data)",
        "odelock.repair(slow, data)",
        "slow.export('slow.c', 'c', data)",
        "odelock.study(data, 'out', methods='rk4', steps=1e-7)",
        "odelock.study('paper', 'out', seeds=1000)",
        "odelock.audit(lambda t, y: -y, [1], [0, 1], method='euler', step=2e-9)",
    ],
)
def test_ctrl_c_stops_other_work(statement):
    """Each is in the middle of one solve that would take minutes, or of a thousand fits."""
    assert interrupt(statement).startswith("KeyboardInterrupt")


def test_the_library_needs_nothing_that_the_libgomp_of_pytorch_2_3_lacks():
    """A library loads only if the OpenMP runtime that came first has all its symbol versions."""
    library = Path(odelock.__file__).with_name("libodelock.so")
    symbols = subprocess.check_output(["objdump", "-T", library], text=True)
    versions = re.findall(r"\bG?OMP_(\d[\d.]*)", symbols)
    assert versions
    assert max(versions) <= "4.0"
