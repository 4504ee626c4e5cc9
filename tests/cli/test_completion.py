"""The completion scripts and the man page, in the programs that read them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest


def run(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def bash(line):
    driver = """source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _odelock odelock "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    return run("bash", "-c", driver, "bash", *line.replace("=", " = ").split(" ")).split()


def fish(line):
    offers = run("fish", "--no-config", "-c", "source ./script; complete -C $argv[1]", line)
    return [offer.split("\t")[0].split("=")[-1] for offer in offers.splitlines()]


@pytest.mark.parametrize("shell", [bash, fish])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("odelock pre", {"predict"}),
        ("odelock example lor", {"lorenz"}),
        ("odelock fit data.csv --hidd", {"--hidden-states"}),
        ("odelock fit data.csv --method dopr", {"dopri5", "dopri8"}),
        ("odelock fit data.csv --loss=hu", {"huber"}),
        ("odelock export model --format ", {"c", "casadi", "fmu", "torch"}),
        ("odelock info model --hidd", set()),
    ],
)
def test_completion(odelock, shell, line, expected):
    Path("script").write_text(odelock(f"completion {shell.__name__}").stdout)
    assert set(shell(line)) == expected


def test_zsh_parses_its_script(odelock):
    Path("script").write_text(odelock("completion zsh").stdout)
    run("zsh", "-n", "script")


def test_the_man_page_has_all_of_the_help(odelock):
    Path("page").write_text(odelock("manpage").stdout)
    page = " ".join(run("groff", "-man", "-ww", "-Tutf8", "-P-cbou", "page").split())
    for name in ("fit", "study", "export"):
        text = odelock(f"help {name}").stdout
        assert " ".join(text.split("\n\n")[1].split()) in page
        for option in re.findall(r"--[a-z-]+", text):
            assert option in page
