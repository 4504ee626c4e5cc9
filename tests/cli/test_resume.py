"""Checkpoints, and fits that are killed or interrupted."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

CHECKPOINT = Path("model.checkpoint")
FIT = "fit data.csv -o model --layers 8 --hidden-states 0"
ENDLESS = f"{FIT} --optimizer adam --iterations 1e9"


@pytest.fixture
def data(odelock):
    odelock("example spiral --points 120 --noise 0.01 -o data.csv")


def stamp():
    return CHECKPOINT.stat().st_mtime_ns if CHECKPOINT.exists() else None


def break_off(odelock, arguments, number=signal.SIGKILL, writes=3):
    """Signals a fit once it has been seen to renew its checkpoint so many times."""
    command = odelock.command(f"{arguments} --quiet --checkpoint-every 1e-9")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            for _ in range(writes):
                seen = stamp()
                while stamp() == seen:
                    assert process.poll() is None, process.stderr.read()
                    time.sleep(0.001)
            process.send_signal(number)
            assert process.wait(120) == (-number if number == signal.SIGKILL else 0)
            return process.stderr.read()
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("training", ["", "--optimizer adam --iterations 2000"])
def test_a_resumed_fit_ends_with_the_bytes_of_an_unbroken_one(odelock, data, training, number):
    unbroken = odelock.json(f"{FIT} {training} --threads 1")
    expected = Path("model").read_bytes()
    Path("model").unlink()
    for threads in (3, 1):
        said = break_off(odelock, f"{FIT} {training} --resume --threads {threads}", number, 10)
        assert Path("model").exists() == ("--resume" in said) == (number == signal.SIGINT)
    assert odelock.json(f"{FIT} {training} --resume --threads 2") == unbroken
    assert Path("model").read_bytes() == expected
    assert not CHECKPOINT.exists()


def test_another_fit_neither_uses_nor_destroys_a_checkpoint(odelock, data):
    break_off(odelock, ENDLESS)
    assert "--resume" in odelock.refusal(ENDLESS, 2)
    assert "other data" in odelock.refusal(f"{ENDLESS} --resume --rows 1:", 1)
    for other in ("--seed 5", "--method euler", "--lr 0.1"):
        assert "other options" in odelock.refusal(f"{ENDLESS} --resume {other}", 1)
    if odelock.json("--version")["instruction_set"] != "baseline":
        environment = os.environ | {"ODELOCK_ISA": "baseline"}
        assert "other instructions" in odelock(f"{ENDLESS} --resume", 1, env=environment).stderr


def test_the_data_may_move(odelock, data):
    break_off(odelock, ENDLESS)
    Path("data.csv").rename("moved.csv")
    break_off(odelock, ENDLESS.replace("data.csv", "moved.csv") + " --resume")


def test_a_damaged_checkpoint_is_refused(odelock, data):
    break_off(odelock, ENDLESS)
    whole = CHECKPOINT.read_bytes()
    flipped = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
    for damaged in (b"", whole[:10], whole[:-1], flipped, whole + b"\n"):
        CHECKPOINT.write_bytes(damaged)
        assert "damaged" in odelock.refusal(f"{ENDLESS} --resume", 1)
    CHECKPOINT.write_text("my notes")
    assert "not a checkpoint" in odelock.refusal(f"{ENDLESS} --resume", 1)


def test_resume_without_a_checkpoint_starts_from_the_beginning(odelock, data):
    assert "from the beginning" in odelock(f"{FIT} --iterations 2 --resume").stderr
    assert {path.name for path in Path().iterdir()} == {"data.csv", "model"}
    assert "name a file" in odelock.refusal(f"{FIT} --resume -o /dev/null", 2)


def test_a_fit_outlives_a_checkpoint_that_does_not_fit_on_the_disk(odelock, data):
    fit = f"{FIT} --layers 2 --iterations 2 --checkpoint-every 1e-9"
    odelock(fit)
    room = Path("model").stat().st_size

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = odelock(fit, preexec_fn=limit)
    assert "could not write model.checkpoint" in done.stderr
    assert {path.name for path in Path().iterdir()} == {"data.csv", "model"}
