"""The columns of a pandas frame, as the library takes them in memory."""

import re
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from odelock._c import CData, ffi, lib
from odelock._struct import Struct

MISSING = np.iinfo(np.int64).min  # which is also NumPy's NaT
YEARS = range(1600, 2201)  # whole numbers in an index are row labels, unless they all lie in here

Fields = dict[str, Any]  # of an odl_frame_column, with an array for its cells


def heading(label: Hashable) -> str:
    """A column's name. One such as 0 would be mistaken for a column's number."""
    name = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    return f"column {name}" if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", name.strip()) else name


def frame_pointer(frame: pd.DataFrame, owner: Struct) -> CData:
    """An odl_frame whose memory `owner` keeps."""
    described = []
    for name, column, is_index in named_columns(frame):
        # A column of whole numbers called "date" may hold days such as 20240131.
        is_days = name.lower() == "date" and column.dtype.kind in "iu"
        fields = words(column) if is_days else cells(plain(column))
        fields |= {"name": zero_ended([name]), "is_index": is_index}
        for key in fields.keys() & {"name", "words", "cells"}:
            fields[key] = owner.keep(ffi.from_buffer(fields[key]))
        described.append(fields)
    columns = owner.keep(ffi.new("odl_frame_column[]", described))
    return owner.keep(ffi.new("odl_frame *", [columns, len(described), len(frame)]))


def named_columns(frame: pd.DataFrame) -> Iterator[tuple[str, Any, bool]]:
    """The index's named levels, one without a name that could be time, and the columns."""
    headings = [heading(label) for label in frame.columns]
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    taken = {*headings, *(heading(level.name) for level in levels if level.name is not None)}
    for level in reversed(levels):
        if level.name is None and (name := name_as_time(level)):
            if "t" not in taken and name not in map(str.lower, taken):
                yield name, pd.Series(level), True
            break
    for level in levels:
        if level.name is not None and heading(level.name) not in headings:
            yield heading(level.name), pd.Series(level), False
    for name, (_, column) in zip(headings, frame.items(), strict=True):
        yield name, column, False


def name_as_time(level: pd.Index) -> str | None:
    if len(level) == 0:
        return None
    if level.dtype.kind in "iu":
        return "year" if YEARS.start <= level.min() and level.max() < YEARS.stop else None
    is_time = level.dtype.kind in "fmM" or isinstance(level, pd.PeriodIndex)
    return "time" if is_time or re.search(r"\d[-/:]\d|\d\.\d+\.\d", str(level[0])) else None


def plain(column: Any) -> Any:
    """Without the wrappings that pandas has for the same values."""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.array.__arrow_array__().to_pandas(date_as_object=False)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind != "O":
        categories, codes = column.cat.categories.array, column.cat.codes.to_numpy()
        column = pd.Series(categories.take(codes, allow_fill=True))
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    match infer_dtype(column) if column.dtype == object else None:
        case "floating" | "mixed-integer-float" | "decimal":
            return pd.Series(column.to_numpy(np.float64, na_value=np.nan))
        case "boolean":
            return column.astype("boolean")
        case "timedelta":
            return pd.to_timedelta(column)
    return column


def cells(column: Any) -> Fields:
    kind = column.dtype.kind
    if kind == "f":
        reals = np.ascontiguousarray(column.to_numpy(np.float64, na_value=np.nan))
        return {"type": lib.ODL_CELLS_REALS, "cells": reals}
    if kind in "bi" or (kind == "u" and not (column >= 2**63).any()):
        whole = np.ascontiguousarray(column.to_numpy(np.int64, na_value=MISSING))
        return {
            "type": lib.ODL_CELLS_FLAGS if kind == "b" else lib.ODL_CELLS_INTEGERS,
            "cells": whole,
        }
    if kind == "m":
        return ticks(column, lib.ODL_CELLS_DURATIONS)
    if kind == "M" and column.dt.tz is None:
        return ticks(column, lib.ODL_CELLS_DATES)
    if kind == "M":
        zone = 0 if pd.isna(first := column.iloc[0]) else int(first.utcoffset().total_seconds())
        return ticks(column.dt.tz_convert(None), lib.ODL_CELLS_ZONED_DATES) | {"zone": zone}
    return other("complex numbers") if kind == "c" else words(column)


def ticks(column: Any, cell_type: int) -> Fields:
    values = np.ascontiguousarray(column.to_numpy())
    units = {
        "ns": lib.ODL_NANOSECONDS,
        "us": lib.ODL_MICROSECONDS,
        "ms": lib.ODL_MILLISECONDS,
        "s": lib.ODL_SECONDS,
    }
    unit = units[np.datetime_data(values.dtype)[0]]
    return {"type": cell_type, "cells": values.view(np.int64), "unit": unit}


def words(column: Any) -> Fields:
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        return other("lists or other objects")
    texts = [
        item.decode(errors="replace") if isinstance(item, bytes) else str(item)
        for item in distinct.tolist()
    ]
    return {
        "type": lib.ODL_CELLS_WORDS,
        "cells": np.where(codes < 0, MISSING, codes.astype(np.int64)),
        "words": zero_ended(texts),
        "word_count": len(texts),
    }


def other(what: str) -> Fields:
    return {"type": lib.ODL_CELLS_OTHER, "words": zero_ended([what])}


def zero_ended(texts: list[str]) -> bytes:
    return "\0".join([*(text.replace("\0", " ") for text in texts), ""]).encode(errors="replace")
