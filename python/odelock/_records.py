"""Results as plain values. include/odelock/ documents the fields of the same names."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias

from odelock._c import CData, lib, texts
from odelock._report import Report, Reported
from odelock._struct import read

Verdict: TypeAlias = Literal["unaudited", "independent", "dependent"]


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int  # 0 when unknown
    loss: float  # NaN when the stage has none


@dataclass(frozen=True, repr=False)
class Solver:
    """A method with its settings, each of which is None where it does not apply."""

    method: str
    step: float | None = None
    rtol: float | None = None
    atol: float | None = None
    adams_order: int | None = None
    max_steps: int | None = None

    @classmethod
    def read(cls, struct: CData) -> Self:
        return cls(**read(cls, struct).options())

    def options(self) -> dict[str, Any]:
        """As keywords, for any function that takes a solver."""
        return {name: value for name, value in vars(self).items() if value}

    def __repr__(self) -> str:
        return f"Solver({', '.join(f'{k}={v!r}' for k, v in self.options().items())})"


@dataclass(frozen=True)
class Network:
    layers: tuple[int, ...]
    activation: str
    precision: str
    linear_term: bool
    cubed_states: bool

    @classmethod
    def read(cls, struct: CData) -> Self:
        return read(cls, struct, layers=tuple(struct.layers[0 : struct.layer_count]))


@dataclass(frozen=True)
class Columns:
    time: str
    series: str | None
    states: tuple[str, ...]
    inputs: tuple[str, ...]  # one with the name of `time` is time itself
    dt: float | None
    time_kind: str | None = None
    time_unit: str | None = None
    interval: float | None = None  # the usual time between rows
    ignored_interval: float | None = None  # that of a column of times which dt overruled

    @classmethod
    def read(cls, struct: CData) -> Self:
        states = texts(struct.states, struct.state_count)
        inputs = texts(struct.inputs, struct.input_count)
        timing = "dt", "time_kind", "time_unit", "interval", "ignored_interval"
        unknown = {name: None for name in timing if not getattr(struct, name)}
        return read(cls, struct, states=states, inputs=inputs, **unknown)


@dataclass(frozen=True)
class ModelInfo:
    columns: Columns
    order: int
    hidden_states: int
    network: Network
    degree: int  # of a slope that is a polynomial, or 0
    output_width: int
    feedthrough: bool
    delays: dict[str, float]  # by input
    ignored: tuple[str, ...]  # the inputs of which the fit found no effect
    logarithmic: tuple[str, ...]  # the measured columns that have such a scale
    held: tuple[str, ...]  # and those without skill, which stay where they start
    parameters: int
    solver: Solver
    effective_step: float
    hold: str
    warmup: int
    error: float
    horizon: float
    verdict: Verdict
    gap: float
    tolerance: float
    unfinished: bool
    has_bands: bool
    starts_itself: bool  # equations give every state its start

    @classmethod
    def of(cls, model: CData) -> Self:
        struct = lib.odl_model_describe(model)
        names = Columns.read(struct.columns)
        columns = [lib.odl_model_column(model, c) for c in range(len(names.states + names.inputs))]
        states = list(zip(names.states, columns, strict=False))
        inputs = list(zip(names.inputs, columns[len(states) :], strict=True))
        return read(
            cls,
            struct,
            delays={name: column.delay for name, column in inputs},
            ignored=tuple(name for name, column in inputs if column.is_ignored),
            logarithmic=tuple(name for name, column in states if column.logarithmic),
            held=tuple(name for name, column in states if not column.has_skill),
        )


@dataclass(frozen=True)
class Estimate:
    """Of a parameter of equations, or of what they define from parameters alone."""

    value: float
    se: float
    low: float  # of the 95% interval
    high: float
    status: Literal["ok", "at bound", "not identified", "unknown"]
    combination: str  # changes that together leave the fit as it is; or empty


@dataclass(frozen=True)
class Quality:
    """Of one measured column, in its units."""

    skill: Literal["skilled", "unchecked", "no skill", "constant", "counter"]
    worst_rmse: float
    linear_rmse: float
    baseline_rmse: float
    noise: float
    rows_per_reading: int  # over 1 if it repeats each reading, and only the first counts


@dataclass(frozen=True)
class Outlier:
    column: str
    row: int  # among the rows that were read, from 0
    value: float
    rows: int  # that the value fills, from this one on


@dataclass(frozen=True)
class TraceLine:
    move: str
    outcome: str
    order: int
    width: int
    degree: int
    output_width: int
    window: int
    feedthrough: bool
    logarithmic: bool
    longest_delay: float
    weight_decay: float
    misfit: float
    score: float


@dataclass(frozen=True)
class FitSummary:
    grade: Literal["good", "fair", "poor", "unchecked", "no skill"]
    assessment: str
    optimizer: str
    iterations: int
    candidates: int
    window: int
    weight_decay: float
    stopped: bool
    has_skill: bool
    training_rmse: dict[str, float]
    held_out_rmse: dict[str, float]
    test_rmse: dict[str, float]
    quality: dict[str, Quality]
    outage_count: int  # stretches in which an input is unknown
    outlier_count: int
    outliers: tuple[Outlier, ...]  # the first of them
    unused_columns: dict[str, str]  # with the reason for each
    missing_states: int  # cells
    missing_inputs: int
    agreeing_starts: int  # of the candidates, in a fit of equations
    log_likelihood: float  # likewise
    curve_stride: int
    curve: tuple[float, ...] = field(repr=False)
    trace: tuple[TraceLine, ...] = field(repr=False)


@dataclass(frozen=True)
class RepairSide:
    solver: Solver
    verdict: Verdict
    gap: float
    tolerance: float
    from_old: float
    from_data: float

    @classmethod
    def read(cls, struct: CData) -> Self:
        return read(cls, struct)


@dataclass(frozen=True)
class RepairSummary:
    before: RepairSide
    after: RepairSide
    tolerance: float
    refitted: bool


@dataclass(frozen=True)
class Score(Reported):
    """Errors of a free run, in the data's units, by state."""

    rmse: dict[str, float]
    mae: dict[str, float]
    cells: dict[str, int]
    report: Report = field(repr=False, compare=False)


@dataclass(frozen=True)
class Export:
    files: tuple[str, ...]
    verdict: Verdict
    remark: str
    name: str | None
    input_step: float
    model_exchange: bool
    odeint: dict[str, Any] | None  # keywords for torchdiffeq's odeint()
    python: str | None = field(repr=False)
