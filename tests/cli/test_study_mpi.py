"""Studies under Open MPI, on this machine alone: shared memory for data, loopback for control."""

import json
import os
import pwd
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

STUDY = "study data.csv --series series --layers 8 --optimizer adam --iterations 50 --seeds 3"
MPIRUN = (
    "mpirun --host localhost:4 --bind-to none --mca plm isolated --mca pml ob1 "
    "--mca btl self,vader --mca oob_tcp_if_include lo"
)


@pytest.fixture
def mpirun(odelock, monkeypatch):
    """Runs one process for each line of arguments, in a folder that holds data.csv."""
    program = Path(odelock.command("")[0])
    module = program.parent / "cli" / "mpi" / "odelock-mpi.so"
    if not module.exists() or not shutil.which("mpirun"):
        pytest.skip("built without MPI")
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        odelock("example pendulum --series 4 -o data.csv")
        # Open MPI is not to be run as root, and another user may not be able to read the build.
        shutil.copy(program, folder)
        shutil.copy(module, folder)
        account = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        environment = os.environ | {
            "HOME": folder,
            "TMPDIR": folder,
            "LD_LIBRARY_PATH": folder,
            "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI keeps memory to the end
        }

        def run(*lines, through=""):
            processes = " : ".join(f"-n 1 {through} ./odelock {line}" for line in lines)
            return subprocess.run(
                shlex.split(f"{MPIRUN} {processes}"),
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=300,
                **account,
            )

        yield run


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in Path(folder).rglob("*.*")}


def test_four_processes_give_the_files_of_one(odelock, mpirun):
    done = mpirun(*[f"{STUDY} -o shared --json"] * 4)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["finished"] == 12
    odelock(f"{STUDY} -o alone")
    assert len(contents("alone")) == 2 + 2 * 12
    assert contents("shared") == contents("alone")
    assert json.loads(mpirun(*[f"{STUDY} -o shared --json"] * 2).stdout)["reused"] == 12


@pytest.mark.parametrize(
    ("difference", "words"),
    [("--lr 0.02", "other data, options"), ("--test absent.csv", "process 1: ")],
)
def test_the_others_get_jobs_and_must_hold_the_same_study(mpirun, difference, words):
    done = mpirun(f"{STUDY} -o out", f"{STUDY} -o out {difference}")
    assert done.returncode == 1
    assert words in done.stderr
    assert not Path("out/results.csv").exists()


def test_a_bad_input_is_reported_once(mpirun):
    done = mpirun(*["study absent.csv -o out"] * 3)
    assert done.returncode == 1
    assert done.stderr.count("odelock: ") == 1


def test_a_launcher_that_sets_pmix_rank_alone_is_recognised(mpirun):
    through = "env -u OMPI_COMM_WORLD_SIZE -u OMPI_COMM_WORLD_RANK"
    done = mpirun(*["study absent.csv -o out"] * 2, through=through)
    assert (done.returncode, done.stderr.count("odelock: ")) == (1, 1)
