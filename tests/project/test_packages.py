"""What a build from source says on a system that it cannot use."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def refusal(folder, *options, **variables):
    command = ["cmake", "-S", ROOT, "-B", folder / "build", *options]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode != 0
    assert done.stderr.count("CMake Error") == 1
    [line] = [
        line.strip() for line in done.stderr.splitlines() if line.strip().startswith("odelock")
    ]
    return line


def test_all_missing_packages_are_named_in_one_line(tmp_path):
    line = refusal(tmp_path, PKG_CONFIG_LIBDIR=str(tmp_path), PKG_CONFIG_PATH="")
    named = line.split("sudo apt-get install ")[1].split()
    assert {"libglib2.0-dev", "libjansson-dev", "libzip-dev"} <= set(named)
    assert not {"gcc", "libcsv-dev"} & set(named)


def test_another_system_is_refused_in_one_line(tmp_path):
    assert "Linux only, not on FreeBSD" in refusal(tmp_path, "-DCMAKE_SYSTEM_NAME=FreeBSD")
