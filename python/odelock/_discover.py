"""Finding formulas."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack

from odelock._c import CData, FilePath, call, ffi, lib, text
from odelock._data import Data
from odelock._equations import read_equations
from odelock._errors import FitError
from odelock._fit import Interrupted, fitted
from odelock._keywords import DiscoverOptions, HoldOptions
from odelock._mathematics import Equations
from odelock._model import Model
from odelock._options import DataOptions, check, convert_durations, set_options
from odelock._reading import Source, read_data
from odelock._report import Report, draw
from odelock._struct import Struct, read
from odelock._watch import OnProgress, Watch


class DiscoverKeywords(DataOptions, HoldOptions, DiscoverOptions):
    pass


@dataclass(frozen=True)
class Alternative:
    """One set of equations that the search judged. Errors are in units of the columns' spreads."""

    equations: Equations
    formulas: str
    terms: int
    parameters: int
    training_error: float
    held_out_error: float
    score: float  # less that of the chosen equations
    is_chosen: bool
    is_rival: bool  # it says something else than the chosen one, and the data allow both


@dataclass(frozen=True)
class Discovery:
    """What a search found. include/odelock/discover.h documents the fields."""

    finding: Literal["found", "ambiguous", "approximate", "not found"]
    assessment: str
    alternatives: tuple[Alternative, ...]  # from simple to accurate
    network_training_error: float
    network_held_out_error: float
    searched_rows: int
    held_out_rows: int
    fitted: int
    stopped: bool
    report: Report = field(repr=False, compare=False)

    def _repr_markdown_(self) -> str:
        def errors(training: float, held_out: float) -> str:
            shown = "" if math.isnan(held_out) else f", and {100 * held_out:.3g}% held out"
            return f"{100 * training:.3g}% in training{shown}"

        parts = [f"**{self.finding.capitalize()}.** {self.assessment}"]
        for a in self.alternatives:
            choice = "Best" if self.finding == "not found" else "Chosen"
            role = f"**{choice}**, " if a.is_chosen else "**Rival**, " if a.is_rival else ""
            parts += [f"{role}{a.terms} terms: {errors(a.training_error, a.held_out_error)}"]
            parts += [a.equations._repr_latex_()]
        network = errors(self.network_training_error, self.network_held_out_error)
        return "\n\n".join([*parts, f"The network: {network}"])


class DiscoveredModel(Model):
    """A model of equations with the search that found them, which is what a notebook shows."""

    discovery: Discovery

    def _repr_html_(self) -> None:
        return None

    def _repr_markdown_(self) -> str:
        return self.discovery._repr_markdown_()


def discover(
    data: Source,
    *,
    equations: FilePath | None = None,
    test: Source | None = None,
    threads: int | None = None,
    progress: OnProgress = None,
    **options: Unpack[DiscoverKeywords],
) -> DiscoveredModel:
    """Finds a formula for the slope of each state, or for each net(...) in `equations`.

    `data`, `equations` and `test` are as for fit(). The model's `discovery` lists a few equations
    from simple to accurate. Where none come near a network, it raises FitError, which has that
    `discovery`. Ctrl-C raises Interrupted, whose `model` is the best so far.
    """
    check(options, DiscoverKeywords)
    settings = Struct(lib.odl_discover_defaults())
    set_options(settings, HoldOptions, options, ffi.addressof(settings.pointer, "hold"))
    set_options(settings, DiscoverOptions, options)
    settings.fill({"threads": threads, "equations": (parsed := read_equations(equations))})
    reading: dict[str, Any] = dict(options)
    table = read_data(data, reading, None, equations=parsed)
    if test is not None:
        tested = settings.keep(read_data(test, reading | {"rows": None}, table.columns))
        settings.pointer.test = tested.handle
    convert_durations(settings, table.handle)

    made, found = ffi.new("odl_model **"), ffi.new("odl_discovery **")
    try:
        with Watch(settings.pointer.monitor, progress):
            call(lib.odl_discover, table.handle, settings.pointer, made, found)
    except BaseException as raised:
        best = results(made[0], found[0], table, threads)[0] if found[0] else None
        if best is None or not isinstance(raised, KeyboardInterrupt):
            raise
        raise Interrupted.at(best) from None
    model, discovery = results(made[0], found[0], table, threads)
    if model is None:
        failure = FitError(f"found no equations. {discovery.assessment}")
        failure.discovery, failure.report = discovery, discovery.report
        raise failure
    return model


def alternative_of(struct: CData) -> Alternative:
    errors = {"training_error": struct.errors.training, "held_out_error": struct.errors.held_out}
    return read(Alternative, struct, equations=Equations(text(struct.equations)), **errors)


def results(
    made: CData, found: CData, data: Data, threads: int | None
) -> tuple[DiscoveredModel | None, Discovery]:
    """They own the two handles from here on."""
    found = ffi.gc(found, lib.odl_discovery_free)
    summary = ffi.addressof(found, "fit")
    model = fitted(made, data, summary, threads, DiscoveredModel) if made else None
    handle = model._handle if model else ffi.NULL

    def page() -> str:
        return draw(lib.odl_report_discovery, handle, data.handle, found, threads=threads)

    discovery = read(
        Discovery,
        found,
        alternatives=tuple(map(alternative_of, found.alternatives[0 : found.alternative_count])),
        network_training_error=found.network.training,
        network_held_out_error=found.network.held_out,
        report=Report(page),
    )
    if model:
        model.discovery, model.report = discovery, discovery.report
    return model, discovery
