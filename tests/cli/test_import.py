"""import and info, and the model file as other programs see it."""

import csv
import hashlib
import json
import math
import struct
from pathlib import Path

import pytest

NETWORK = {
    "net.0.weight": [[0.5, -1, 2], [1, 0.25, 0], [0, 1, -1]],
    "net.0.bias": [0.125, 0, -0.5],
    "net.2.weight": [[1, -2, 0.5], [0.25, 1, 1]],
    "net.2.bias": [0, 0.5],
}
IMPORT = "import weights --states x,y --inputs u --method euler --step 0.5 -o model"


def affine(layer, values):
    rows = zip(NETWORK[f"net.{layer}.weight"], NETWORK[f"net.{layer}.bias"], strict=True)
    return [bias + sum(w * v for w, v in zip(row, values, strict=True)) for row, bias in rows]


@pytest.mark.parametrize(("dtype", "tolerance"), [("F64", 1e-13), ("F32", 1e-5)])
def test_an_imported_network_computes_what_its_weights_say(odelock, save_weights, dtype, tolerance):
    save_weights("weights", NETWORK, dtype)
    assert odelock.json(IMPORT)["precision"] == dtype.lower()
    slopes = affine(2, [math.tanh(a) for a in affine(0, [1, 2, 0.25])])
    last = odelock.rows("predict model --from x=1,y=2,u=0.25 --times 0,0.5")[-1]
    expected = [1 + 0.5 * slopes[0], 2 + 0.5 * slopes[1]]
    assert [float(last["x"]), float(last["y"])] == pytest.approx(expected, abs=tolerance)


def test_import_prints_its_defaults_and_info_has_them(odelock, save_weights):
    save_weights("weights", NETWORK)
    summary = odelock("import weights --states x --states y --inputs u --method DOPRI5 -o m").stdout
    for words in ("tanh", "zero hold", "rtol 1e-07", "atol 1e-09"):
        assert words in summary
    info = odelock.json("info m")
    assert (info["states"], info["inputs"], info["hidden_states"]) == (["x", "y"], ["u"], 0)
    solver = {"method": "dopri5", "step": None, "rtol": 1e-7, "atol": 1e-9}
    assert solver.items() <= info["solver"].items()


def test_import_refuses_what_it_would_have_to_guess(odelock, save_weights):
    save_weights("weights", NETWORK)
    assert "--method" in odelock.refusal("import weights --states x,y --inputs u -o m", 2)
    assert "step" in odelock.refusal("import weights --states x,y --inputs u --method rk4 -o m", 2)
    assert "takes 3" in odelock.refusal("import weights --states x,y --method dopri5 -o m", 1)
    assert "overwrite" in odelock.refusal(f"{IMPORT} -o ./weights", 2)
    assert "import" in odelock.refusal("info weights", 1)


def test_the_file_is_as_documented(odelock, save_weights):
    save_weights("weights", NETWORK)
    odelock(IMPORT)
    content = Path("model").read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    header = json.loads(content[8:start])
    metadata = header.pop("__metadata__")
    assert list(header) == ["0.weight", "0.bias", "2.weight", "2.bias"]
    assert header["2.weight"]["shape"] == [2, 3]
    values = struct.unpack_from("<6d", content, start + header["2.weight"]["data_offsets"][0])
    assert values == (1, -2, 0.5, 0.25, 1, 1)
    blanked = content.replace(metadata["sha256"].encode(), b"0" * 64)
    assert hashlib.sha256(blanked).hexdigest() == metadata["sha256"]
    manual = (Path(__file__).parents[2] / "docs" / "model-file.md").read_text()
    assert [key for key in metadata if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(
    ("kind", "start", "tolerance"),
    [
        ("plain", "q=1,p=0", 1e-10),
        ("inputs", "x=0.5,v=0,u=0.3", 1e-10),
        ("hidden", "x=0.5", 1e-10),
        ("float32", "q=1,p=0", 1e-4),
    ],
)
def test_files_of_format_1_keep_their_predictions(odelock, kind, start, tolerance):
    """Users have such files, so these are never made afresh."""
    stem = Path(__file__).parent / "format1" / kind
    Path("model").write_bytes(stem.with_suffix(".safetensors").read_bytes())
    expected = list(csv.DictReader(stem.with_suffix(".csv").read_text().splitlines()))
    rows = odelock.rows(f"predict model --from {start} --times 0:4:0.5")
    for row, old in zip(rows, expected, strict=True):
        for name, value in old.items():
            assert float(row[name]) == pytest.approx(float(value), abs=tolerance)


def test_damaged_and_newer_files_are_refused_with_the_reason(odelock, linear_model):
    linear_model([[-1]], "--states y --method euler --step 0.5")
    content = Path("model").read_bytes()
    for changed, reason in (
        (content[:-1], "truncated"),
        (content.replace(b'"step":"0.5"', b'"step":"0.1"'), "altered"),
        (content.replace(b'"odelock_format":"2"', b'"odelock_format":"3"'), "newer"),
    ):
        Path("model").write_bytes(changed)
        assert reason in odelock.refusal("predict model --from y=1 --times 0,1 -o out.csv", 1)
