"""Help, options and exit statuses."""

import json
import os
import re
from pathlib import Path

import pytest

MANUAL = [Path(__file__).parents[2] / "docs" / page for page in ("commands.md", "study.md")]


def command_names(odelock):
    listing = odelock("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def test_every_command_has_help_with_an_example(odelock):
    names = command_names(odelock)
    assert {"example", "fit", "predict", "score", "info", "import", "methods"} <= set(names)
    for name in names:
        text = odelock(f"{name} --no-such-option --help").stdout
        assert text == odelock(f"help {name}").stdout
        assert f"  odelock {name} " in text.split("\nExample")[1]


def test_the_manual_names_every_option(odelock):
    documented = set(re.findall(r"--[a-z-]+", "".join(page.read_text() for page in MANUAL)))
    for name in command_names(odelock):
        options = re.findall(r"^  (?:-o, )?(--[a-z-]+)", odelock(f"help {name}").stdout, re.M)
        assert len(options) == len(set(options))
        assert set(options) <= documented


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "name a command"),
        ("train", 'no command "train"'),
        ("--json info model", "command comes before"),
        ("info", "usage: odelock info MODEL"),
        ("info a b", 'unexpected argument "b"'),
        ("fit data.csv", "-o"),
        ("fit data.csv -o", "missing argument"),
        ("fit data.csv -o m --hidden 50", "unknown option --hidden"),
        ("fit data.csv -o m --step 0,1", "--step needs a number"),
        ("fit data.csv -o m --step 0", "above 0"),
        ("fit data.csv -o m --lr nan", "--lr needs"),
        ("fit data.csv -o m --lr 0x10", "--lr needs"),
        ("fit data.csv -o m --iterations 1.000", "whole number"),
        ("fit data.csv -o m --seed -1", "whole number"),
        ("fit data.csv -o m --seed 18446744073709551616", "whole number"),
        ("fit data.csv -o m --layers 50,,50", "--layers needs"),
        ("fit data.csv -o m --layers " + "1," * 64 + "1", "1 to 64 widths"),
        ("fit data.csv -o m --states ''", "--states needs"),
        ("fit data.csv -o m --inputs u,", "--inputs needs"),
        ("fit data.csv -o m --hidden-states 3e9", "whole number"),
        ("fit data.csv -o m --rows 5:5", "A below B"),
        ("fit data.csv -o m --threads 5000", "0 to 1024"),
        ("fit data.csv -o m --loss l2", "mse, mae or huber"),
        ("fit data.csv -o - --json", "standard output"),
        ("score model data.csv --force=no", "takes no value"),
        ("predict model", "either DATA"),
        ("predict model data.csv --from x=1", "either DATA"),
        ("example pendulm", "spiral, pendulum"),
    ],
)
def test_wrong_usage(odelock, arguments, words):
    assert words in odelock.refusal(arguments, 2)


@pytest.mark.parametrize("ten", ["10", "010", "1e1"])
def test_counts_are_decimal(odelock, ten):
    assert len(odelock.rows(f"example spiral --points {ten}")) == 10


def test_a_failure_is_one_json_object_too(odelock):
    assert "absent" in odelock.json("info absent", 1)["failure"]
    assert "--bad" in odelock.json("info --bad", 2)["failure"]


def test_methods(odelock):
    methods = {method["name"]: method for method in odelock.json("methods")["methods"]}
    assert methods["rk4"]["order"] == 4
    assert methods["dopri5"]["adapts_unasked"]
    lines = odelock("methods").stdout.splitlines()[1:]
    assert [line.split()[0] for line in lines] == list(methods)


@pytest.mark.parametrize("arguments", ["methods", "methods --json", "--help", "example spiral"])
def test_a_closed_pipe_is_an_error(odelock, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    assert "cannot write to standard output" in odelock(arguments, 1, stdout=writer).stderr
    os.close(writer)


def test_names_cannot_steer_the_terminal(odelock, linear_model):
    name = "θ\x1b[2J\x9b\n\u202e"
    linear_model([[-1]], f"--states '{name}' --method dopri5")
    as_json = odelock("info model --json").stdout
    assert json.loads(as_json)["states"] == [name]
    assert as_json.isascii()
    for text in (
        odelock("info model").stdout,
        odelock(f"predict model --from '{name}=1' --times 0,1").stdout,
        odelock.refusal(f"info '{name}'", 1),
    ):
        assert r"θ\u001b[2J\u009b\u000a\u202e" in text


@pytest.mark.parametrize(
    ("labels", "warning"),
    [("Mon Mon mon mon", '"Mon" and "mon"'), ("Mon Mon Mon. Mon", '"Mon."'), ("a a b b", None)],
)
def test_a_slip_in_a_series_label_is_named(odelock, linear_model, labels, warning):
    rows = "".join(f"{label},{t},1\n" for t, label in enumerate(labels.split()))
    Path("data.csv").write_text("series,t,x\n" + rows)
    linear_model([[0]], "--states x --method dopri5")
    for arguments in ("fit data.csv --dry-run", "score model data.csv"):
        message = odelock(arguments).stderr
        assert warning in message if warning else not message


def test_a_dry_run_writes_nothing(odelock):
    odelock("example spiral -o data.csv")
    assert odelock.json("fit data.csv --dry-run -o model")["states"] == ["x", "y"]
    assert not Path("model").exists()
