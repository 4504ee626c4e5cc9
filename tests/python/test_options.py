"""The table of options, and the keywords that follow from it."""

import re
from datetime import timedelta

import numpy as np
import odelock
import pandas as pd
import pytest
from odelock import _keywords
from odelock._c import ffi, lib, texts
from odelock._options import rows_of
from safetensors.numpy import save_file

GROUPS = {
    name: getattr(_keywords, f"{name.title()}Options")
    for name in texts(lib.odl_option_group_names())
}


def test_every_field_of_a_fit_has_a_row():
    """Or else the command line and Python would lack it, and a checkpoint would overlook it."""
    rows = [
        row
        for name in ("network", "structure", "training", "checkpoint")
        for row in rows_of(GROUPS[name]).values()
    ]
    set_by_rows = {f.offset for row in rows for f in (row.field, row.second) if f.size}
    fields = ffi.typeof("odl_fit_options").fields
    left = {name for name, field in fields if field.offset not in set_by_rows}
    without_bearing = {"checkpoint", "threads", "monitor", "test", "keep_without_skill"}
    assert left == {"solver", "hold", "init", "equations"} | without_bearing


@pytest.mark.parametrize("name", GROUPS)
def test_a_row_has_the_kind_of_its_field(name):
    sizes = {"FLAG": {1}, "SWITCH": {1, 4}, "CHOICE": {1, 4}, "WHOLE": {4, 8}, "COUNT": {4, 8}}
    sizes |= {"TIME_UNIT": {4}, "LAYERS": {ffi.sizeof("odl_network")}}
    for row in rows_of(GROUPS[name]).values():
        kind = ffi.string(ffi.cast("odl_value_kind", row.kind)).removeprefix("ODL_VALUE_")
        assert row.field.size in sizes.get(kind, {8})
        if kind == "ROWS" or (lib.odl_option_is_list(row) and kind != "LAYERS"):
            assert row.second.size == ffi.sizeof("size_t")


@pytest.mark.parametrize(
    ("name", "arguments", "of_files"),
    [
        ("fit", [[]], {"output", "report", "dry-run"}),
        ("study", [[], "out"], {"output", "report", "test-rows"}),
        ("repair", [None, []], {"output", "report", "hold"}),
    ],
)
def test_a_function_takes_its_commands_options(command, name, arguments, of_files):
    options = set(re.findall(r"^  (?:-o, )?--([a-z-]+)", command(f"help {name}"), re.M))
    keywords = {o.replace("-", "_"): None for o in options - of_files - {"json", "quiet", "help"}}
    with pytest.raises(odelock.ArgumentError, match="threads must be"):
        getattr(odelock, name)(*arguments, **keywords | {"threads": -1})


def test_keywords_give_the_commands_model(command, waves, tmp_path):
    waves.to_csv("data.csv", index=False)
    given = {"layers": np.array([3, 2]), "linear_term": False, "gradient": "adjoint", "lr": 0.1 / 3}
    odelock.fit("data.csv", iterations=np.int64(60), seed=2**63, **given).save("ours")
    command(
        f"fit data.csv --layers 3,2 --linear-term no --gradient adjoint --lr {0.1 / 3} "
        f"--iterations 60 --seed {2**63} -o theirs"
    )
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


def test_a_study_compares_gradients(waves):
    few = {"layers": 2, "hidden_states": 0, "iterations": 2, "seeds": 1}
    errors = odelock.study(waves, "out", methods="rk4", compare_gradients=True, **few).errors
    assert list(errors["reconstruction"].index) == ["rk4", "rk4 adjoint"]


def test_a_horizon_may_be_infinite(circle, waves):
    assert circle.score(waves, horizon=circle.info.horizon) == circle.score(waves)


@pytest.mark.parametrize(
    "step", ["600s", 10, timedelta(minutes=10), np.timedelta64(600, "s"), pd.Timedelta("10min")]
)
def test_a_duration_is_a_number_a_text_or_a_timedelta(step):
    save_file({"0.weight": np.array([[-1 / 60]])}, "weights")
    model = odelock.import_weights(
        "weights", states=["x"], method="euler", step=step, time_unit="min"
    )
    assert model.solver.step == 10
    run = model.predict_from([1], pd.to_timedelta(["0h", "1h"]))
    assert run[1, 0] == pytest.approx((5 / 6) ** 6)
