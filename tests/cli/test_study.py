"""The study command, on data whose answers are known."""

import csv
import json
import math
import random
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest

QUICK = "--layers 4 --hidden-states 0 --iterations 30"
STARVED = "--optimizer adam --tolerances 1e-12 --max-steps 1"  # no adaptive solve can finish


def write_decay(path, rate=1.0, start=1.0, rows=11, name="y"):
    with open(path, "w", newline="") as file:
        samples = [(k / 2, start * math.exp(-rate * k / 2)) for k in range(rows)]
        csv.writer(file).writerows([("t", name), *samples])


def results(folder="out"):
    with open(f"{folder}/results.csv", newline="") as file:
        return list(csv.DictReader(file))


def errors(rows, **wanted):
    return [float(row["error"]) for row in rows if wanted.items() <= row.items()]


@pytest.fixture
def study(odelock):
    write_decay("decay.csv")
    return lambda arguments, status=0: odelock.json(f"study decay.csv {QUICK} {arguments}", status)


def test_a_swap_of_solver_costs_what_theory_says(study):
    result = study("--methods euler,dopri5 --seeds 1 -o out")
    rows = results()
    times = [k / 2 for k in range(1, 11)]
    # Euler's fit learns the rate 0.78694, and its steps on the true field halve the state.
    learnt = statistics.mean(math.exp(-0.78694 * t) - math.exp(-t) for t in times)
    halved = statistics.mean(math.exp(-t) - 0.25**t for t in times)
    assert errors(rows, train_method="euler") == pytest.approx([0, learnt], abs=1e-3)
    assert errors(rows, train_method="dopri5") == pytest.approx([halved, 0], abs=1e-3)
    assert [fit["verdict"] for fit in result["fits"]] == ["dependent", "independent"]
    assert result["findings"][0].startswith("1 of 2 models depends")


def test_both_gradients_are_compared_on_equal_terms(odelock, study):
    result = study("--methods euler,rk4 --compare-gradients --recipe plain --seeds 1 -o out")
    trained = [fit["train"] for fit in result["fits"]]
    assert trained == ["euler", "rk4", "euler adjoint", "rk4 adjoint"]
    assert any("adjoint's error" in finding for finding in result["findings"])
    rows = results()
    assert len(rows) == len(result["tests"][0]["entries"]) == 4 * 2
    assert errors(rows, gradient="exact") != errors(rows, gradient="adjoint")
    for row in rows[::2]:
        training = f"--method {row['train_method']} --recipe plain --gradient {row['gradient']}"
        odelock(f"fit decay.csv {QUICK} {training} -o model")
        assert Path("model").read_bytes() == Path("out", row["model"]).read_bytes()
    for conflict in ("--optimizer lm", "--gradient adjoint"):
        odelock(f"study decay.csv --compare-gradients {conflict} -o other", 2)


def test_each_row_is_what_fit_and_score_give(odelock, study):
    write_decay("other.csv", start=0.8)
    study("--test other.csv --horizon 2 --methods euler,rk4 --steps 0.5,0.25 --seed 7 -o out")
    rows = results()
    assert len(rows) == 4 * 4 * 2
    assert {(row["test"], row["seed"]) for row in rows} == {("other.csv", "7"), ("other.csv", "8")}
    for row in rows[::5]:
        trained = f"--method {row['train_method']} --step {row['train_step']} --seed {row['seed']}"
        odelock(f"fit decay.csv {QUICK} {trained} -o model")
        assert Path("model").read_bytes() == Path("out", row["model"]).read_bytes()
        solver = f"--method {row['predict_method']} --step {row['predict_step']}"
        score = odelock.json(f"score model other.csv --horizon 2 {solver} --force")
        assert float(row["error"]) == float(row["error_y"]) == score["mae"]["y"]


def test_tables_hold_the_statistics_of_the_rows(odelock, study):
    arguments = "--methods euler,rk4 --recipe plain --seeds 4 -o out"
    entry = study(arguments)["tests"][0]["entries"][1]
    values = errors(results(), train_method="euler", predict_method="rk4")
    assert len(set(values)) == 4
    assert entry["mean"] == pytest.approx(statistics.mean(values))
    assert entry["std"] == pytest.approx(statistics.stdev(values))
    assert entry["median"] == pytest.approx(statistics.median(values))
    table = odelock(f"study decay.csv {QUICK} {arguments}").stdout
    assert f"{entry['mean']:.3g} ± {entry['std']:.2g}" in table


def test_steps_go_to_fixed_methods_and_tolerances_to_adaptive_ones(study):
    methods = "--methods explicit_adams@2,Bosh3,trbdf2"
    fits = study(f"{methods} --steps 0.5,0.25 --tolerances 1e-3 --seeds 1 -o out")["fits"]
    assert [fit["train"] for fit in fits] == [
        "explicit_adams@2 h=0.5",
        "explicit_adams@2 h=0.25",
        "bosh3 rtol=0.001",
        "trbdf2 h=0.5",
        "trbdf2 h=0.25",
        "trbdf2 rtol=0.001",
    ]
    assert fits[2]["solver"]["atol"] == pytest.approx(1e-5)


def test_the_test_may_be_other_rows_of_the_same_file(odelock, study):
    study("--rows :7 --test-rows 6: --methods rk4 --seeds 1 -o out")
    (row,) = results()
    score = odelock.json(f"score out/{row['model']} decay.csv --rows 6:")
    assert float(row["error"]) == score["mae"]["y"]


def test_threads_change_no_byte(study):
    for threads in (1, 3):
        study(f"--optimizer adam --threads {threads} -o out{threads}")
    for name in ("results.csv", "report.html"):
        assert Path("out1", name).read_bytes() == Path("out3", name).read_bytes()


def test_a_rerun_works_only_on_missing_or_damaged_jobs(study):
    assert study("-o out")["reused"] == 0
    first = Path("out/results.csv").read_bytes()
    cells = sorted(Path("out/cells").iterdir())
    cells[0].unlink()
    cells[1].write_text(cells[1].read_text()[:50])
    cells[2].write_text(json.dumps(json.loads(cells[2].read_text()) | {"runs": []}))
    Path("out/models", cells[3].with_suffix(".safetensors").name).unlink()
    untouched = cells[4].stat().st_mtime_ns
    assert study("-o out")["reused"] == 4
    assert Path("out/results.csv").read_bytes() == first
    assert cells[4].stat().st_mtime_ns == untouched
    assert study("--seeds 3 -o out")["reused"] == 8


@pytest.mark.parametrize(
    "change",
    [
        "--activation silu",
        "--batch 3",
        "--cubed-states",
        "--hidden-states 1",
        "--hold linear",
        "--horizon 1",
        "--iterations 31",
        "--layers 5",
        "--linear-term no",
        "--loss mae",
        "--lr 0.02",
        "--max-steps 500",
        "--methods rk4",
        "--optimizer rmsprop",
        "--precision f32",
        "--recipe plain",
        "--restarts 2",
        "--rows 1:",
        "--seed 1",
        "--steps 0.25",
        "--test-rows 1:",
        "--time-limit 100",
        "--warmup 2",
        "--weight-decay 0.1",
        "--window 3",
    ],
)
def test_other_settings_reuse_nothing(study, change):
    base = "--methods euler --optimizer adam --seeds 1 -o out"
    study(base)
    assert study(f"{base} {change}")["reused"] == 0
    assert study(base)["reused"] == 1


@pytest.mark.parametrize("changed", ["decay.csv", "test.csv"])
def test_other_data_under_the_same_name_reuses_nothing(study, changed):
    write_decay("test.csv")
    study("--test test.csv -o out")
    write_decay(changed, rate=1 + 1e-9)
    assert study("--test test.csv -o out")["reused"] == 0


def test_an_unstable_run_keeps_its_value_and_a_failed_one_its_reason(odelock, study):
    write_decay("long.csv", rows=41)
    arguments = f"--test long.csv --methods rk4,explicit_adams@11,bosh3 {STARVED} -o out"
    result = study(arguments)
    rows = results()
    status = {(row["train_method"], row["predict_method"]): row["status"] for row in rows}
    assert status["rk4", "rk4"] == "ok"
    assert status["rk4", "explicit_adams@11"] == "unstable"
    assert status["rk4", "bosh3"] == "run_failed"
    assert status["bosh3", "rk4"] == "fit_failed"
    assert min(errors(rows, status="unstable")) > 3
    for row in rows:
        assert (row["error"] == "") == (row["message"] != "") == ("failed" in row["status"])
    assert [entry["failed"] for entry in result["tests"][0]["entries"][:3]] == [0, 0, 2]
    again = odelock(f"study decay.csv {QUICK} {arguments}")
    assert "6 of 6 jobs were already done" in again.stdout
    assert "*  " in again.stdout
    assert "warning: bosh3 rtol=1e-12, seed 1" in again.stderr


def test_a_study_without_any_model_fails(study):
    assert "every fit" in study(f"--methods bosh3 {STARVED} -o out", 1)["failure"]
    assert {row["status"] for row in results()} == {"fit_failed"}


def test_a_model_without_skill_is_kept(odelock):
    noise = random.Random(1)
    Path("noise.csv").write_text("t,x\n" + "".join(f"{t},{noise.gauss()}\n" for t in range(200)))
    done = odelock("study noise.csv --methods euler --hidden-states 0 --seeds 1 -o out")
    assert "no skill" in done.stderr
    (row,) = results()
    assert row["has_skill"] == "false"
    assert 0.9 * math.sqrt(2 / math.pi) < float(row["error"]) < math.inf


def test_ctrl_c_keeps_finished_jobs_and_drops_the_others(odelock, study):
    arguments = "--methods rk4 --optimizer adam --iterations 3000 --seeds 12 --threads 2"
    command = odelock.command(f"study decay.csv {QUICK} {arguments} -o out --json")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        while running.poll() is None and not any(Path("out").glob("cells/*.json")):
            time.sleep(0.001)
        running.send_signal(signal.SIGINT)
        stopped = json.load(running.stdout)
    assert running.returncode == 1
    assert "resumes" in stopped["failure"]
    assert not Path("out/results.csv").exists()
    assert study(f"{arguments} -o out")["reused"] == stopped["finished"] > 0
    study(f"{arguments} -o whole")
    assert results() == results("whole")


def test_names_stay_text(odelock):
    name, test = '<b>"y",1', "=1+1<script>.csv"
    write_decay(test, name=name)
    odelock(f"study '{test}' --test '{test}' {QUICK} --methods euler --seeds 1 -o out")
    (row,) = results()
    assert row["test"] == f"'{test}"
    assert row[f"error_{name}"] == row["error"]
    page = Path("out/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_the_report_has_the_verdict_and_then_the_map(study):
    finding = study("-o out")["findings"][0]
    page = Path("out/report.html").read_text()
    assert page.index(finding) < page.index("<svg") < page.index("<table")


def test_results_never_replace_an_input(odelock):
    write_decay("results.csv")
    odelock.refusal(f"study results.csv {QUICK} -o .", 2)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("decay.csv", 2, "-o"),
        ("decay.csv -o decay.csv", 1, "cannot create the folder"),
        ("decay.csv -o out --methods euler,rk5", 2, 'no method "rk5"'),
        ("decay.csv -o out --methods euler,Euler", 2, "euler twice"),
        ("decay.csv -o out --methods rk4@3", 2, "no Adams order"),
        ("decay.csv -o out --methods explicit_adams@", 2, "after the @"),
        ("decay.csv -o out --methods dopri5 --steps 0.1", 2, "every method is adaptive"),
        ("decay.csv -o out --methods rk4 --tolerances 0.1", 2, "no method is adaptive"),
        ("decay.csv -o out --adams-order 2", 2, "no Adams method"),
        ("decay.csv -o out --steps 0.1,0", 2, "above 0"),
        ("decay.csv -o out --steps 1e-12", 1, "limit"),
        ("decay.csv -o out --optimizer lm --lr 0.1", 2, "no learning rate"),
        ("decay.csv -o out --seeds 1e9", 1, "at most 1000000 runs"),
        ("decay.csv -o out --test absent.csv", 1, "absent.csv"),
        ("decay.csv -o out --test-rows 10:", 1, "nothing to score"),
        ("paper -o out --layers 8", 2, "--layers would change"),
    ],
)
def test_refusals(odelock, arguments, status, words):
    write_decay("decay.csv")
    assert words in odelock.refusal(f"study {arguments}", status)


@pytest.mark.parametrize("copy", ["copy.html", "out/copy.html"])
def test_the_report_goes_where_it_is_asked_to(study, copy):
    assert study(f"--methods euler --seeds 1 -o out --report {copy}")["report"] == copy
    assert Path(copy).read_bytes() == Path("out/report.html").read_bytes()
    for taken in ("decay.csv", "out/results.csv"):
        study(f"--methods euler --seeds 1 -o out --report {taken}", 2)
