"""Installs the build, moves the tree, and builds a program against it as a user would."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

CONSUMER = Path(__file__).resolve().parent / "consumer"


def run(*command, **variables):
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", os.environ["ODELOCK_BUILD"], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.rglob("libodelock.so")).parent


def pkg_config(libdir, *options):
    path = f"{libdir}/pkgconfig:{os.environ.get('PKG_CONFIG_PATH', '')}"
    return shlex.split(run("pkg-config", *options, "odelock", PKG_CONFIG_PATH=path))


def check_program(program, libdir, shared):
    [version] = pkg_config(libdir, "--modversion")
    assert run(program, LD_LIBRARY_PATH=str(libdir)) == f"{version} euler\n"
    assert ("[libodelock.so" in run("readelf", "--dynamic", program)) == shared


def test_cmake_package_links_either_library(prefix, libdir, tmp_path):
    run("cmake", "-S", CONSUMER, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    check_program(tmp_path / "shared", libdir, shared=True)
    check_program(tmp_path / "static", libdir, shared=False)


def test_pkg_config_links_the_shared_library(libdir, tmp_path):
    flags = pkg_config(libdir, "--cflags", "--libs")
    run("cc", CONSUMER / "main.c", "-o", tmp_path / "program", *flags)
    check_program(tmp_path / "program", libdir, shared=True)


def test_pkg_config_names_all_that_the_static_library_needs(libdir, tmp_path):
    # Debian's pkg-config files also name libraries that only a fully static program would need,
    # and that need not be installed.
    flags = [
        flag
        for flag in pkg_config(libdir, "--cflags") + pkg_config(libdir, "--libs", "--static")
        if not flag.startswith("-l") or "/" in run("cc", f"-print-file-name=lib{flag[2:]}.so")
    ]
    archive = ["-Wl,--whole-archive", libdir / "libodelock.a", "-Wl,--no-whole-archive"]
    run("cc", CONSUMER / "main.c", "-o", tmp_path / "program", *archive, *flags)
    check_program(tmp_path / "program", libdir, shared=False)


def test_the_command_runs_where_it_is_installed(prefix, libdir):
    [version] = pkg_config(libdir, "--modversion")
    assert version in run(prefix / "bin/odelock", "--version")


def test_each_header_compiles_alone(prefix):
    headers = sorted((prefix / "include/odelock").glob("*.h"))
    assert headers
    run("cc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only", f"-I{prefix}/include", *headers)


def test_the_shared_library_exports_the_public_functions_alone(prefix, libdir):
    headers = "".join(header.read_text() for header in (prefix / "include/odelock").glob("*.h"))
    declared = set(re.findall(r"^ODL_API [^(]*?(\w+)\(", headers, re.M))
    symbols = run("nm", "--dynamic", "--defined-only", "--just-symbols", libdir / "libodelock.so")
    assert set(symbols.split()) <= declared


def test_the_program_in_the_manual(prefix, libdir, tmp_path):
    page = (prefix / "share/doc/odelock/docs/c-api.md").read_text()
    source, data, model = tmp_path / "program.c", tmp_path / "decay.csv", tmp_path / "model"
    source.write_text(re.search(r"```c\n(.*?)```", page, re.S)[1])
    data.write_text("t,x\n" + "".join(f"{t},{0.8**t}\n" for t in range(20)))
    flags = pkg_config(libdir, "--cflags", "--libs")
    run("cc", "-Wall", "-Werror", source, "-o", tmp_path / "program", *flags)
    name, error = run(tmp_path / "program", data, model, LD_LIBRARY_PATH=str(libdir)).split()
    assert name == "x"
    assert float(error) < 1e-3
    run(prefix / "bin/odelock", "info", model)


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("man/man1/odelock.1", "manpage"),
        ("bash-completion/completions/odelock.bash", "completion bash"),
        ("zsh/site-functions/_odelock", "completion zsh"),
        ("fish/vendor_completions.d/odelock.fish", "completion fish"),
    ],
)
def test_the_man_page_and_completions_are_installed(prefix, path, arguments):
    assert (prefix / "share" / path).read_text() == run(prefix / "bin/odelock", *arguments.split())


def test_a_fit_and_an_audit_end_in_little_address_space(prefix, tmp_path):
    """As under `ulimit -v 150000`, which clusters set."""
    data, model = tmp_path / "decay.csv", tmp_path / "model"
    data.write_text("t,x\n" + "".join(f"{t},{0.8**t}\n" for t in range(20)))
    limited = ["timeout", "--signal=KILL", "120", "prlimit", f"--as={150000 << 10}"]
    for command in (["fit", data, "-o", model], ["audit", model, data]):
        said = run(*limited, prefix / "bin/odelock", *command, OMP_NUM_THREADS="64")
        assert "independent" in said
