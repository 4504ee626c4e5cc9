"""Runs the odelock program in a folder of each test's own."""

import csv
import io
import json
import os
import shlex
import struct
import subprocess
from pathlib import Path

import pytest

PROGRAM = os.environ.get("ODELOCK", str(Path(__file__).parents[2] / "build" / "odelock"))


class Odelock:
    def command(self, arguments):
        return [PROGRAM, *shlex.split(arguments)]

    def __call__(self, arguments, status=0, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        done = subprocess.run(self.command(arguments), text=True, timeout=300, **streams | options)
        assert done.returncode == status, done.stderr
        return done

    def json(self, arguments, status=0):
        return json.loads(self(f"{arguments} --json", status).stdout)

    def rows(self, arguments):
        return list(csv.DictReader(io.StringIO(self(arguments).stdout)))

    def column(self, arguments, name):
        return [float(row[name]) for row in self.rows(arguments)]

    def refusal(self, arguments, status):
        """The message of a command that must fail with one line, and change no file."""
        before = {path: path.read_bytes() for path in Path().iterdir()}
        message = self(arguments, status).stderr
        assert message.startswith("odelock: ")
        assert message.count("\n") == 1
        assert {path: path.read_bytes() for path in Path().iterdir()} == before
        return message


@pytest.fixture
def odelock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")  # other tests share the cores
    return Odelock()


@pytest.fixture
def save_weights():
    def save(path, tensors, dtype="F64"):
        """Writes {name: vector or matrix} as safetensors."""
        header, data = {}, b""
        for name, values in tensors.items():
            shape = [len(values)]
            if isinstance(values[0], list):
                shape.append(len(values[0]))
                values = [value for row in values for value in row]
            packed = struct.pack(f"<{len(values)}{'d' if dtype == 'F64' else 'f'}", *values)
            offsets = [len(data), len(data) + len(packed)]
            header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
            data += packed
        text = json.dumps(header).encode()
        Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)

    return save


@pytest.fixture
def linear_model(odelock, save_weights):
    def make(matrix, arguments):
        """Writes the file `model`, whose slopes are matrix @ (states, inputs)."""
        save_weights("weights", {"0.weight": matrix})
        odelock(f"import weights -o model {arguments}")

    return make
