"""Equations that the user writes."""

import os
from collections.abc import Sequence

from odelock._c import CData, FilePath, call, create, encoded, ffi, lib, text, texts
from odelock._mathematics import Equations
from odelock._records import Estimate
from odelock._struct import read


def read_equations(source: FilePath | None) -> CData:
    """A string with an = in it is the equations themselves, unless a file has that name."""
    if source is None:
        return None
    if isinstance(source, str) and "=" in source and not os.path.isfile(source):
        return create("odl_equations", lib.odl_equations_parse, encoded(source), ffi.NULL)
    return create("odl_equations", lib.odl_equations_load, encoded(source))


def reads_time(equations: CData, names: Sequence[str], time: str) -> bool:
    """Whether equations for columns of these names need time as an input."""
    *given, clock = (ffi.new("char[]", encoded(name)) for name in (*names, time))
    chosen, columns = ffi.new("const char *[]", len(given) + 1), ffi.new("odl_columns *")
    call(lib.odl_equations_choose_columns, equations, given, len(given), clock, chosen, columns)
    return time in texts(columns.inputs, columns.input_count)


def equations_of(model: CData) -> Equations | None:
    printed = lib.odl_model_equations(model)
    return Equations(text(ffi.gc(printed, lib.odl_bytes_free))) if printed else None


def estimates_of(model: CData) -> dict[str, Estimate]:
    estimates = ffi.new("odl_estimate[]", lib.odl_model_describe(model).estimate_count)
    call(lib.odl_model_estimates, model, estimates)
    return {text(found.name): read(Estimate, found) for found in estimates}
