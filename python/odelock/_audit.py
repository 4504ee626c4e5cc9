"""Whether a model, or any function f(t, y), depends on its solver."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self, Unpack

import numpy as np

from odelock._c import CData, address, create, doubles, ffi, lib
from odelock._errors import ArgumentError, DataError
from odelock._field import as_field, from_odeint, is_for_torch
from odelock._model import Model
from odelock._options import DataOptions, FileOptions, SolverOptions, check, select
from odelock._reading import read_data
from odelock._records import Solver, Verdict
from odelock._report import Report, Reported, draw
from odelock._struct import Struct, read
from odelock._watch import OnProgress, Watch


@dataclass(frozen=True)
class Trial:
    """The runs under one solver, and their distances from others in units of the states' spread."""

    solver: Solver
    status: Literal["agrees", "differs", "unstable", "failed", "skipped"]
    from_data: float
    from_reference: float
    from_own: float
    cost: float

    @classmethod
    def read(cls, struct: CData) -> Self:
        return read(cls, struct)


@dataclass(frozen=True)
class Audit(Reported):
    verdict: Verdict
    gap: float
    tolerance: float
    sentence: str
    horizon: float = field(repr=False)
    converged: bool = field(repr=False)
    own: Trial = field(repr=False)
    reference: Trial = field(repr=False)
    methods: tuple[Trial, ...] = field(repr=False)
    steps: tuple[Trial, ...] = field(repr=False)
    cheapest: Trial | None = field(repr=False)
    report: Report = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.sentence


class FunctionOptions(SolverOptions, total=False):
    options: Mapping[str, Any] | None  # as torchdiffeq's odeint() takes them
    horizon: float | None
    batched: bool | None


class AuditOptions(FunctionOptions, FileOptions, total=False):
    dt: float | None
    series: Any
    states: Any
    inputs: Any


def audit(
    subject: Model | Callable[..., Any],
    data: Any,
    time: Any = None,
    *,
    tolerance: float | None = None,
    warmup: int | None = None,
    most_rows: int | None = None,
    verdict_only: bool = False,
    threads: int | None = None,
    progress: OnProgress = None,
    **options: Unpack[AuditOptions],
) -> Audit:
    """Compares runs under the solver of training with runs under a converged one.

        audit(model, data)
        audit(f, y0, t, method="euler", options={"step_size": 0.1})

    The second form takes any function or PyTorch module f(t, y), with the arguments that
    torchdiffeq's odeint() had in training. The first of several axes of y0 counts separate starts,
    unless `batched` is false. A dependent model is a result, not an exception.
    """
    settings = Struct(lib.odl_audit_defaults())
    settings.fill({"tolerance": tolerance, "warmup": warmup, "most_rows": most_rows})
    settings.fill({"verdict_only": verdict_only, "threads": threads})
    with Watch(settings.pointer.monitor, progress) as watch:
        if isinstance(subject, Model):
            check(options, DataOptions)
            table = read_data(data, {"time": time, **options}, subject.info.columns)
            audited = subject._handle, table.handle, settings.pointer
            found = create("odl_audit", lib.odl_audit_model, *audited)
        else:
            check(options, FunctionOptions)
            table, audited = None, (ffi.NULL,) * 3
            runs = function_runs(subject, data, time, options, watch)
            found = create("odl_audit", lib.odl_audit_ode, runs.pointer, settings.pointer)

    def page(_borrowed_from: object = table) -> str:
        return draw(lib.odl_report_audit, found, *audited, threads=threads)

    return read(
        Audit,
        found,
        methods=tuple(Trial.read(found.methods[k]) for k in range(found.method_count)),
        steps=tuple(Trial.read(found.steps[k]) for k in range(found.step_count)),
        cheapest=None if verdict_only else Trial.read(found.cheapest),
        report=Report(page),
    )


def function_runs(
    function: Any, start: Any, time: Any, options: Mapping[str, Any], watch: Watch
) -> Struct:
    if not callable(function) or time is None:
        raise ArgumentError("audit() takes a Model and data, or a function f(t, y), y0 and times")
    times = doubles(time, "time")
    if times.ndim != 1 or len(times) < 2:
        raise DataError(f"time has shape {times.shape}, and must be a list of two or more")
    if isinstance(locked := getattr(function, "solver", None), Solver):  # a NeuralODE
        function = function.net
        options = {**({} if "method" in options else locked.options()), **options}
    wrapped = as_field(function, start, times[0], batched=options.get("batched") is not False)
    count, states = wrapped.starts.shape

    def slope(t: float, state: CData, _inputs: CData, slopes: CData, _user: CData) -> None:
        given = np.frombuffer(ffi.buffer(state[0:states])).copy()
        np.frombuffer(ffi.buffer(slopes[0:states]))[:] = wrapped.slope(t, given)

    ode = ffi.new("odl_ode *", {"states": states})
    ode.slope = watch.callback(ffi.typeof(ode.slope), slope)
    runs = Struct("odl_ode_runs")
    runs.fill({"ode": ode, "start_count": count, "starts": address(wrapped.starts)})
    runs.fill({"horizon": options.get("horizon")})
    runs.fill_list("times", "time_count", times)
    solver, odeint = select(options, SolverOptions), options.get("options") or {}
    runs.fill(from_odeint(solver, odeint, is_for_torch(function, start)), runs.pointer.solver)
    return runs
