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


def test_missing_packages_are_installed_wherever_apt_is(tmp_path):
    fakes = {
        "dpkg-query": 'case "$3" in apt | present) echo installed ;; esac',
        "apt-get": f'echo "$@" >> {tmp_path}/calls',
        "id": "echo 0",
    }
    for name, script in fakes.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    command = [ROOT / "tools/need-packages", "present", "absent"]
    subprocess.run(command, check=True, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    install = (tmp_path / "calls").read_text().splitlines()[-1].split()
    assert [word for word in install if not word.startswith("-")] == ["install", "absent"]
