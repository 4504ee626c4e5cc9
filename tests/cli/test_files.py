"""Packed files and MATLAB's give what plain text gives, and other formats are named."""

import bz2
import gzip
import io
import lzma
import pickle
import sqlite3
import subprocess
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

T, U = np.arange(4.0), np.array([2.0, 0, -1, 5])
X = np.array([1.0, 3, 3, 2])  # x' = u
TEXT = "t,u,x\n0,2,1\n1,0,3\n2,-1,3\n3,5,2\n"
PREDICTED = "t,x\n0,1\n1,3\n2,3\n3,2\n"


@pytest.fixture(autouse=True)
def integrator(linear_model):
    linear_model([[0, 1]], "--states x --inputs u --method euler --step 1")


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return packed.getvalue()


def matlab(variables, **options):
    savemat(saved := io.BytesIO(), variables, **options)
    return saved.getvalue()


def tarred():
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return packed.getvalue()


def numpy_archive():
    np.savez(saved := io.BytesIO(), x=X)
    return saved.getvalue()


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table a (x)")
    return connection.serialize()


COLUMNS = {"t": T, "u": U, "x": X}
READABLE = {
    "gzip": gzip.compress(TEXT.encode()),
    "gzip in two parts": gzip.compress(TEXT[:9].encode()) + gzip.compress(TEXT[9:].encode()),
    "gzip of UTF-16": gzip.compress(TEXT.encode("utf-16")),
    "zip": zipped({"a.csv": TEXT}),
    "zip with litter": zipped(
        {"d/": "", "d/a.dat": TEXT, "__MACOSX/d/._a.dat": "\0", "README.txt": "1", "a.pdf": ""}
    ),
    "rows": matlab(COLUMNS),
    "columns": matlab(COLUMNS, oned_as="column", do_compression=True),
    "other types": matlab(
        {"t": T.astype("uint8"), "u": U.astype("int16"), "x": X.astype("float32")}
    ),
    "structs": matlab(
        {"out": {"t": T, "signals": {"u": U, "x": X.reshape(1, 1, -1)}}}, do_compression=True
    ),
    "other variables": matlab(
        {
            "long": np.ones(99),
            "note": "a",
            "c": X * 1j,
            "cell": np.array([1, "a"], object),
            **COLUMNS,
        }
    ),
    "MATLAB in a zip": zipped({"a.mat": matlab(COLUMNS)}),
    "MATLAB in gzip": gzip.compress(matlab(COLUMNS)),
    "text that begins like Parquet": ("PAR1," + TEXT.replace("\n", "\n7,")[:-2]).encode(),
}


@pytest.mark.parametrize("form", READABLE)
def test_every_form_gives_the_same_prediction_from_a_file_or_a_pipe(odelock, form):
    Path("data").write_bytes(READABLE[form])
    assert odelock("predict model data").stdout == PREDICTED
    piped = subprocess.run(
        odelock.command("predict model -"), input=READABLE[form], capture_output=True
    )
    assert piped.stdout.decode() == PREDICTED


def test_a_long_file_is_unpacked_whole(odelock):
    rows = 30000
    text = "t,u,x\n" + "".join(f"{r},{r % 7},{r}\n" for r in range(rows))
    Path("a.gz").write_bytes(gzip.compress(text.encode()))
    Path("a.zip").write_bytes(zipped({"a.csv": text}))
    for name in "a.gz", "a.zip":
        assert odelock.column(f"predict model {name}", "x")[-1] == sum(
            r % 7 for r in range(rows - 1)
        )


def test_a_path_leads_into_an_archive_of_several_tables(odelock):
    Path("a.zip").write_bytes(zipped({"train.csv": "t,u,x\n0,0,0\n", "d/test.csv": TEXT}))
    assert "(train.csv, d/test.csv); name one, as in a.zip/" in odelock.refusal(
        "score model a.zip", 1
    )
    assert odelock("predict model a.zip/d/test.csv").stdout == PREDICTED
    assert "holds train.csv, d/test.csv" in odelock.refusal("score model a.zip/test.csv", 1)


def test_a_matrix_gives_columns_whichever_way_it_lies(odelock):
    for matrix in np.stack([T, U, X]), np.stack([T, U, X], axis=1):
        Path("a.mat").write_bytes(matlab({"m": matrix}))
        assert odelock.column("predict model a.mat --states m_3 --inputs m_2", "m_3") == list(X)


def test_matlabs_other_variables_are_listed(odelock):
    Path("a.mat").write_bytes(matlab({"a": {"y": X}, "b": {"y": U}, "Ts": 0.08, "test": T[:3]}))
    read = odelock.json("fit a.mat --dt 0.08 --dry-run")
    assert read["states"] == ["a.y", "b.y"]
    assert [column["reason"] for column in read["unused"]] == [
        "one value, 0.08",
        "another length, 3",
    ]
    assert "another length" in odelock.refusal("fit a.mat --dt 1 --states a.y,test --dry-run", 1)


REFUSED = {
    "cut short": READABLE["gzip"][:-9],
    "damaged": READABLE["gzip"][:-8] + bytes(8),
    "damaged or cut short": READABLE["zip"][:-30],
    "MATLAB file that is damaged": READABLE["rows"][:-9],
    "MATLAB file that is damaged or": READABLE["columns"][:-9],
    "file that is damaged": READABLE["columns"][:-4] + bytes(4),
    "no vector": matlab({"note": "text"}),
    "empty zip": zipped({}),
    "holds a gzip file; unpack": zipped({"a.csv.gz": READABLE["gzip"]}),
    "Parquet": b"PAR1\x15\x04" + bytes(20),
    "Excel workbook; save it as CSV": zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}),
    "xzcat": lzma.compress(TEXT.encode()),
    "bzcat": bz2.compress(TEXT.encode()),
    "tar archive": tarred(),
    "NumPy": numpy_archive(),
    "pickle": pickle.dumps(COLUMNS),
    "SQLite": database(),
    "JSON": b'[{"t": 0, "u": 2, "x": 1}]',
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_cannot_be_read_is_named(odelock, words):
    Path("data").write_bytes(REFUSED[words])
    assert words in odelock.refusal("score model data", 1)


def test_matlabs_version_4_is_known_by_its_name(odelock):
    Path("a.mat").write_bytes(saved := matlab(COLUMNS, format="4"))
    assert odelock("predict model a.mat").stdout == PREDICTED
    Path("a.mat").write_bytes(saved[:-9])
    assert "cut short" in odelock.refusal("predict model a.mat", 1)


def test_a_model_in_the_place_of_data_is_named(odelock):
    assert "is a model" in odelock.refusal("score model model", 1)


def test_a_file_that_unpacks_absurdly_is_refused(odelock):
    blank = (b" " * 99999 + b"\n") * 700
    Path("a.gz").write_bytes(gzip.compress(TEXT.encode() + blank, 6))
    Path("a.zip").write_bytes(zipped({"a.csv": blank}))
    Path("a.mat").write_bytes(matlab({"x": np.zeros(9000000, "uint8")}, do_compression=True))
    for name in "a.gz", "a.zip", "a.mat":
        assert "more than 200 times its size" in odelock.refusal(f"score model {name}", 1)
