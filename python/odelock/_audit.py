"""Whether a model, or any function f(t, y), depends on its solver."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self, Unpack

from odelock._c import CData, create, ffi, lib, text
from odelock._function_runs import FunctionUnderAudit, ode_runs
from odelock._model import Model
from odelock._options import DataOptions, FileOptions, SolverOptions, check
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
class OutputGap:
    gap: float
    tolerance: float


@dataclass(frozen=True)
class AuditEstimate:
    value: float  # as fitted
    converged: float  # as a converged solver would have it
    shift: float  # the difference, in standard errors


@dataclass(frozen=True)
class Audit(Reported):
    """`gap` and `tolerance` are of the output that has the largest share of its tolerance."""

    verdict: Verdict
    gap: float
    tolerance: float
    sentence: str
    outputs: dict[str, OutputGap] = field(repr=False, hash=False)
    estimates: dict[str, AuditEstimate] = field(repr=False, hash=False)  # of equations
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
    solution: Any  # what any other solver gave
    args: Any  # for f(t, y, args) or f(t, y, *args)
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
        audit(f, y0, t, solution=y)

    The last two take any function or PyTorch module f(t, y). One judges the run that torchdiffeq's
    odeint() gives with those arguments, and the other a run that any solver gave. A dependent model
    is a result, not an exception.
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
            with ode_runs(FunctionUnderAudit(subject, data, time, options), watch) as runs:
                found = create("odl_audit", lib.odl_audit_ode, runs.pointer, settings.pointer)

    def page(_borrowed_from: object = table) -> str:
        return draw(lib.odl_report_audit, found, *audited, threads=threads)

    return read(
        Audit,
        found,
        outputs={text(o.name): read(OutputGap, o) for o in found.outputs[0 : found.output_count]},
        estimates={
            text(found.estimates[k].name): read(AuditEstimate, found.estimates[k])
            for k in range(found.estimate_count)
        },
        methods=tuple(Trial.read(found.methods[k]) for k in range(found.method_count)),
        steps=tuple(Trial.read(found.steps[k]) for k in range(found.step_count)),
        cheapest=Trial.read(found.cheapest) if found.cheapest.solver.method else None,
        report=Report(page),
    )
