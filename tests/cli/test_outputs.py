"""What holds for every command: nothing is lost, limits are kept, and text stays text."""

import os
import re
import resource
import shutil
import subprocess
import time
from pathlib import Path

import pytest

TINY = "--layers 3 --hidden-states 0 --iterations 2"
ENDLESS = "--layers 3 --optimizer adam --iterations 1e12"
STUDY = f"study data.csv {TINY} --methods rk4 --seeds 1"

# Each command that writes a file, with {} for its name, and the files that it reads.
WRITERS = {
    "example spiral -o {}": [],
    f"fit data.csv {TINY} -o {{}}": ["data.csv"],
    "fit data.csv --init model --iterations 2 -o {}": ["data.csv", "model"],
    f"fit data.csv {TINY} -o /dev/null --report {{}}": ["data.csv"],
    "predict model data.csv -o {}": ["data.csv", "model"],
    "predict model data.csv -o /dev/null --report {}": ["data.csv", "model"],
    "predict model --from y=1 --times 0:1:0.01 -o {}": ["model"],
    "score model data.csv --report {}": ["data.csv", "model"],
    "audit model data.csv --report {}": ["data.csv", "model"],
    "repair model data.csv -o {}": ["data.csv", "model"],
    "repair model data.csv -o /dev/null --report {}": ["data.csv", "model"],
    "import weights --states y --method dopri5 -o {}": ["weights"],
    "export model data.csv --format c -o {}": ["data.csv", "model"],
    "export model data.csv --format fmu -o {}": ["data.csv", "model"],
    "export model data.csv --format torch -o {}": ["data.csv", "model"],
}


def write_data(name="y", label="a"):
    rows = "".join(f"{label},{k / 10},{0.9**k}\n" for k in range(30))
    Path("data.csv").write_text(f"run,t,{name}\n{rows}")


@pytest.fixture
def files(odelock, linear_model):
    write_data()
    linear_model([[-1]], "--states y --method rk4 --step 0.1")


def full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", WRITERS)
def test_no_file_is_lost(odelock, files, command):
    for source in WRITERS[command]:
        for link in (os.symlink, os.link):
            link(source, "alias.c")
            assert "overwrite" in odelock.refusal(command.format("alias.c"), 2)
            Path("alias.c").unlink()
    endless = command.replace(TINY, ENDLESS)
    assert "cannot write" in odelock.refusal(endless.format("absent/out.c"), 1)
    odelock(command.format("out.c"))
    before = contents()
    assert "too large" in odelock(command.format("out.c"), 1, preexec_fn=full_disk).stderr
    assert contents() == before


@pytest.mark.parametrize(
    "command", [c for c in WRITERS if re.match("fit|repair|import|export", c) and "-o {}" in c]
)
def test_a_model_replaces_only_its_own_kind_or_an_empty_file(odelock, files, command):
    endless = command.replace(TINY, ENDLESS).format("out.c")
    for other in ["data.csv", "weights"] + ["model"] * command.startswith("export"):
        shutil.copy(other, "out.c")
        assert "out.c, which holds something else" in odelock.refusal(endless, 1)
    Path("out.c").write_bytes(b"")
    for _ in range(2):
        odelock(command.format("out.c"))
        assert Path("out.c").stat().st_size > 0


def test_a_kill_in_a_long_write_leaves_the_old_file(odelock, files):
    Path("out.csv").write_text("the old contents")
    command = odelock.command("predict model --from y=1 --times 0:1:1e-6 -o out.csv")
    with subprocess.Popen(command) as process:
        counts = Path(f"/proc/{process.pid}/io")
        while int(re.search(r"wchar: (\d+)", counts.read_text())[1]) < 1e5:
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
    assert Path("out.csv").read_text() == "the old contents"
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no files without names")
    assert not list(Path().glob("out.csv.*"))


def test_a_full_disk_spoils_no_earlier_study(odelock, files):
    odelock(f"{STUDY} -o study")
    before = contents()
    assert "cannot write" in odelock(f"{STUDY} -o study --seed 7", 1, preexec_fn=full_disk).stderr
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "info model",
        "predict model data.csv",
        "score model data.csv --json",
        "audit model data.csv",
        "audit model data.csv --report -",
        "repair model data.csv -o -",
        "export model --format torch -o -",
        f"fit data.csv {TINY} -o -",
        f"{STUDY} -o study",
    ],
)
def test_a_closed_pipe_is_an_error(odelock, files, command):
    reader, writer = os.pipe()
    os.close(reader)
    assert "cannot write to standard output" in odelock(command, 1, stdout=writer).stderr
    os.close(writer)


def test_c_is_not_written_beside_a_pipe(odelock, files):
    os.mkfifo("pipe")
    assert "two files" in odelock("export model --format c -o pipe", 2).stderr


@pytest.mark.parametrize(
    "command",
    [
        "predict model --from y=1 --times 0:1e18:1e-9",
        "predict model --from y=1 --times 0,1e18",
        "predict model data.csv --step 1e-15",
        "fit data.csv -o new --layers 1000000,1000000",
        "fit data.csv -o new --layers 1e18",
        "fit data.csv -o new --hidden-states 1e9",
        "fit data.csv -o new --window 1e18",
        "fit data.csv -o new --method rk4 --step 1e-15",
        "fit data.csv -o new --optimizer lm --layers 1000,1000",
        "example spiral --points 1e18",
        "example spiral --points 4294967296 --series 4294967296",
        "study data.csv -o study --seeds 1e18",
        "study paper -o study --seeds 9223372036854775808",
        "study data.csv -o study --steps 1e-15",
        "study data.csv -o study --layers 1000000,1000000",
    ],
)
def test_a_request_past_a_limit_is_refused(odelock, files, command):
    message = odelock.refusal(command, 1)
    assert "limit" in message or "at most" in message


@pytest.mark.parametrize("optimizer", ["lm", "adam", "lbfgs"])
def test_the_largest_counts_wrap_round_nowhere(odelock, files, optimizer):
    most = 2**64 - 1
    fit = f"fit data.csv -o new --layers 3 --optimizer {optimizer} --time-limit 0.2"
    assert odelock.json(f"{fit} --iterations {most} --restarts {most}")["stopped"]


def test_no_command_passes_control_characters_on(odelock):
    nasty = "=\x1b[2J\x9b\u202e"
    write_data(f"{nasty}y", f"{nasty}a")
    data, model = f"{nasty}.csv", f"{nasty}.model"
    shutil.move("data.csv", data)
    for command in (
        f"fit {data} --series run {TINY} -o {model} --report {nasty}.html",
        f"info {model}",
        f"predict {model} {data}",
        f"score {model} {data}",
        f"audit {model} {data} --tolerance 1",
        f"repair {model} {data} --tolerance 1 -o {nasty}.new",
        f"export {model} --format torch -o {nasty}.torch",
        f"study {data} --test {data} --series run {TINY} --methods rk4 --seeds 1 -o {nasty}",
    ):
        for form in ("", " --json"):
            done = odelock(command + form)
            assert not set(done.stdout + done.stderr) & set("\x1b\x9b\u202e"), command
    for table in (
        odelock(f"predict {model} {data}").stdout,
        Path(nasty, "results.csv").read_text(),
    ):
        cells = table.replace("\n", ",").replace('"', "").split(",")
        assert not [cell for cell in cells if cell.startswith("=") or "\x1b" in cell]
