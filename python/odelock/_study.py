"""Train-by-predict studies."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from odelock._c import CData, FilePath, call, create, encoded, ffi, lib, text, texts
from odelock._equations import read_equations
from odelock._errors import ArgumentError
from odelock._keywords import GridOptions, StudyOptions, TestOptions
from odelock._options import (
    DataOptions,
    FitOptions,
    check,
    convert_durations,
    fill_fit,
    select,
    set_options,
)
from odelock._reading import Source, paths_in, read_data
from odelock._report import Report, Reported
from odelock._struct import Struct
from odelock._tables import read_written
from odelock._watch import OnProgress, Watch


@dataclass(frozen=True, eq=False)
class Study(Reported):
    findings: tuple[str, ...]
    errors: dict[str, pd.DataFrame]  # by test: mean errors, trained with (rows) by predicted with
    results: pd.DataFrame = field(repr=False)  # results.csv, with one row for each run
    report: Report = field(repr=False)


class StudyKeywords(FitOptions, StudyOptions, GridOptions, TestOptions, total=False):
    equations: FilePath | None
    test: Source | None
    test_options: DataOptions | None  # where they differ from those of the training data


def study(
    data: Source,
    folder: FilePath,
    *,
    threads: int | None = None,
    progress: OnProgress = None,
    **options: Unpack[StudyKeywords],
) -> Study:
    """Trains with each method, step or tolerance, and seed, and predicts `test` with each solver.

    `folder` gets results.csv, report.html and the models. After Ctrl-C, the same call resumes.
    With "paper" for data, this is the experiment of Coelho, Costa and Ferrás.
    """
    check(options, StudyKeywords)
    given = select(options, StudyKeywords)
    plan = Struct(lib.odl_study_defaults())
    run = Struct(lib.odl_study_run_defaults())
    run.fill({"threads": threads})
    set_options(plan, StudyOptions, given)
    set_options(plan, GridOptions, given)
    fill_fit(plan, ffi.addressof(plan.pointer, "fit"), given)
    if isinstance(data, str) and data == "paper":
        for name in given.keys() - {"seed", "seeds"}:
            raise ArgumentError(f"{name}= would change the paper's experiment")
        seed, count = plan.pointer.fit.seed, plan.pointer.seeds
        handle = create("odl_study", lib.odl_study_create_paper, seed, count)
    else:
        handle = plan_on_data(plan, data, given)

    results, report = Path(folder, "results.csv"), Path(folder, "report.html")
    inputs = [ffi.new("char[]", encoded(p)) for p in paths_in(data) + paths_in(given.get("test"))]
    for path in filter(Path.exists, (results, report)):
        call(lib.odl_output_check, encoded(path), inputs, len(inputs))
    with Watch(run.pointer.monitor, progress):
        call(lib.odl_study_run, handle, encoded(folder), run.pointer)
    return Study(
        findings=texts(lib.odl_study_findings(handle)),
        errors=mean_errors(handle),
        results=read_written(results),
        report=Report(report.read_text(encoding="utf-8")),
    )


def plan_on_data(plan: Struct, data: Source, given: dict[str, Any]) -> CData:
    """The study borrows its data, which `plan` keeps."""
    for name in given.keys() & {"method", "step", "rtol"}:
        raise ArgumentError(f"a study takes methods=, steps= and tolerances=, and not {name}=")
    equations = read_equations(given.get("equations"))
    plan.fill({"equations": equations}, plan.pointer.fit)
    training = tested = plan.keep(read_data(data, given, equations=equations))
    test = Struct("odl_study_test")
    test.fill({"name": "reconstruction"})
    set_options(plan, TestOptions, given, test.pointer)
    convert_durations(plan, training.handle)
    if "test" in given or "test_options" in given:
        check(differences := given.get("test_options", {}), DataOptions)
        reading = given | {"rows": None} | differences
        tested = plan.keep(read_data(given.get("test", data), reading, training.columns))
        test.fill({"name": "test"})
    test.fill({"data": tested.handle})
    plan.fill({"tests": test.pointer, "test_count": 1})
    return create("odl_study", lib.odl_study_create, training.handle, plan.pointer)


def mean_errors(handle: CData) -> dict[str, pd.DataFrame]:
    info = lib.odl_study_describe(handle)
    rows, solvers = range(info.row_count), range(info.solver_count)
    return {
        text(info.tests[test].name): pd.DataFrame(
            [[lib.odl_study_entry_at(handle, test, a, b).mean for b in solvers] for a in rows],
            index=pd.Index(texts(info.row_labels, info.row_count), name="trained with"),
            columns=pd.Index(texts(info.labels, info.solver_count), name="predicted with"),
        )
        for test in range(info.test_count)
    }
