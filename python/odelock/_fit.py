"""Making models: by a fit to data, or by the repair of another."""

import os
import warnings
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

from odelock._c import CData, FilePath, call, create, ffi, lib, text
from odelock._data import Data
from odelock._equations import read_equations
from odelock._errors import ArgumentError, FitError, OdelockWarning
from odelock._keywords import CheckpointOptions, NetworkOptions, RepairOptions
from odelock._model import Model
from odelock._options import (
    DataOptions,
    FileOptions,
    FitOptions,
    check,
    convert_durations,
    fill_fit,
    select,
    set_options,
)
from odelock._reading import Source, read_data
from odelock._records import FitSummary, Outlier, Quality, RepairSummary, TraceLine
from odelock._report import Report, draw
from odelock._struct import Struct, read
from odelock._watch import OnProgress, Watch

Made = TypeVar("Made", bound=Model)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a fit. `model` is the best so far."""

    model: Model

    @classmethod
    def at(cls, best: Model) -> Self:
        stop = cls("the best model so far is this exception's `model`")
        stop.model, best._interrupted = best, best.info.unfinished
        return stop


class FitKeywords(FitOptions, CheckpointOptions):
    pass


class RepairKeywords(DataOptions, RepairOptions):
    pass


def fit(
    data: Source,
    *,
    equations: FilePath | None = None,
    init: Model | None = None,
    test: Source | None = None,
    test_rows: slice | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: OnProgress = None,
    **options: Unpack[FitKeywords],
) -> Model:
    """Fits a Neural ODE to time series. Whatever is not given is chosen from the data.

    `data` is a frame, a path, a list of either, or an array [rows, states] or [series, rows,
    states] with `time` or `dt`. `init` is a model to continue from. Ctrl-C raises Interrupted,
    whose `model` is the best so far. A long fit keeps its work in the file `checkpoint` until it
    ends, and `resume` goes on from there to the same model as an unbroken run. `test`, or its
    `test_rows`, or those of `data`, are scored once at the end, and decide nothing.

    `equations` is a text of equations, or the path of one, to fit in place of a network.
    """
    check(options, FitKeywords)
    settings = Struct(lib.odl_fit_defaults())
    if init:
        for name in select(options, NetworkOptions):
            raise ArgumentError(f"{name}= cannot change the network of init=")
        settings.fill({"init": init._handle, "hold": init.info.hold})
    fill_fit(settings, settings.pointer, options)
    set_options(settings, CheckpointOptions, options)
    settings.fill({"threads": threads, "checkpoint": checkpoint, "keep_without_skill": True})
    reading: dict[str, Any] = dict(options)
    if test is None and test_rows is not None:
        test, reading["rows"] = data, rows_beside(test_rows, options.get("rows"))
    settings.fill({"equations": (parsed := read_equations(equations))})
    table = read_data(data, reading, init.info.columns if init else None, equations=parsed)
    if test is not None:
        tested = settings.keep(read_data(test, {**options, "rows": test_rows}, table.columns))
        settings.pointer.test = tested.handle
    convert_durations(settings, table.handle)

    made, summary = ffi.new("odl_model **"), ffi.new("odl_fit_summary *")
    try:
        with Watch(settings.pointer.monitor, progress):
            call(lib.odl_fit, table.handle, settings.pointer, made, summary)
    except BaseException as raised:
        if not made[0]:
            raise
        best = fitted(made[0], table, summary, threads, Model)  # which owns the handle from here on
        if not isinstance(raised, KeyboardInterrupt):
            raise
        raise Interrupted.at(best) from None
    model = fitted(made[0], table, summary, threads, Model)
    if summary.checkpoint_failed:
        warnings.warn(f"could not write {checkpoint}", OdelockWarning, 2)
    if warning := text(summary.warning):
        warnings.warn(warning, OdelockWarning, 2)
    if checkpoint:
        Path(checkpoint).unlink(missing_ok=True)
    if summary.is_refused:
        failure = FitError(f"the fit failed. {text(summary.assessment)}")
        failure.report = model.report
        raise failure
    if summary.grade in (lib.ODL_GRADE_POOR, lib.ODL_GRADE_NO_SKILL):
        warnings.warn(text(summary.assessment), OdelockWarning, 2)
    return model


def rows_beside(test_rows: slice, rows: slice | None) -> slice:
    fitted, tested = (Struct(lib.odl_table_options_defaults()) for _ in range(2))
    set_options(fitted, FileOptions, {"rows": rows})
    set_options(tested, FileOptions, {"rows": test_rows})
    kept, left_out = fitted.pointer, tested.pointer
    call(lib.odl_table_options_leave_out, kept, left_out.first_row, left_out.end_row)
    return slice(kept.first_row, kept.end_row)


def outliers_in(summary: CData, data: Data) -> tuple[Outlier, ...]:
    listed = summary.outliers[0 : min(summary.outlier_count, lib.ODL_LISTED_OUTLIERS)]
    names = data.columns.states + data.columns.inputs
    return tuple(
        Outlier(names[found.column], data.row_at(found.place), found.value, found.rows)
        for found in listed
    )


def fitted(made: CData, data: Data, summary: CData, threads: int | None, kind: type[Made]) -> Made:
    handle = ffi.gc(made, lib.odl_model_free)
    model = kind(handle)
    model.fit_summary = read(
        FitSummary,
        summary,
        training_rmse=dict(zip(model.states, summary.training_rmse, strict=False)),
        held_out_rmse=dict(zip(model.states, summary.held_out_rmse, strict=False)),
        test_rmse=dict(zip(model.states, summary.test_rmse, strict=False)),
        assessment=text(summary.assessment),
        quality={name: read(Quality, summary.quality[i]) for i, name in enumerate(model.states)},
        outliers=outliers_in(summary, data),
        trace=tuple(read(TraceLine, line) for line in summary.trace[0 : summary.trace_count]),
        unused_columns=data.unused_columns,
        missing_states=data.info.missing_states,
        missing_inputs=data.info.missing_inputs,
        curve=tuple(summary.curve[0 : summary.curve_points]),
    )
    model.report = Report(
        lambda: draw(lib.odl_report_fit, handle, data.handle, summary, threads=threads)
    )
    return model


def repair(
    model: Model,
    data: Source,
    *,
    threads: int | None = None,
    progress: OnProgress = None,
    **options: Unpack[RepairKeywords],
) -> Model:
    """A model that gives the runs of `model` under any accurate solver.

    It is refitted to the steps that `model` takes from the start states and inputs of `data`.
    """
    check(options, RepairKeywords)
    settings = Struct(lib.odl_repair_defaults())
    set_options(settings, RepairOptions, options)
    settings.fill({"threads": threads})
    table, old = read_data(data, options, model.info.columns), model._handle
    summary = ffi.new("odl_repair_summary *")
    with Watch(settings.pointer.monitor, progress):
        new = create(
            "odl_model", lib.odl_repair, old, table.handle, settings.pointer, after=summary
        )

    def page() -> str:
        record = ffi.new("odl_repair_record *", [old, table.handle, settings.pointer, new, summary])
        return draw(lib.odl_report_repair, record, threads=threads)

    repaired = Model(new)
    repaired.repair_summary = read(RepairSummary, summary)
    repaired.report = Report(page)
    return repaired
