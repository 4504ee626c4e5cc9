"""The files that pandas reads for us: workbooks, Parquet and Feather."""

import csv
import io
import os
import zipfile
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from odelock._c import FilePath, lib
from odelock._errors import DataError, Error, FileError, LimitError


def load(path: FilePath) -> pd.DataFrame | str | None:
    """The file as a frame or as the text of a table, or None if the library reads it itself."""
    file = Path(os.fsdecode(path))
    sheet = None
    if os.path.isfile(file.parent):  # as in book.xlsx/Sheet2
        file, sheet = file.parent, file.name
    reader = reader_of(file, sheet)
    try:
        return reader() if reader else None
    except (Error, MemoryError):
        raise
    except ImportError as lack:
        raise FileError(f"cannot read {file}: {lack}") from None
    except Exception as fault:  # each of pandas' engines has exceptions of its own
        raise DataError(f"cannot read {file}: {fault}") from fault


def reader_of(file: Path, sheet: str | None) -> Callable[[], pd.DataFrame | str] | None:
    """Goes by the contents, since loggers often save text as .xls. A pipe must not be touched."""
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return None
    with file.open("rb") as stream:
        head = stream.read(8)
    if head.startswith(b"\xd0\xcf\x11\xe0") or (head.startswith(b"PK") and is_workbook(file)):
        return lambda: read_workbook(file, sheet)
    if head.startswith(b"PAR1\x15") and not sheet:
        return lambda: read_parquet(file)
    if head.startswith(b"ARROW1\0") and not sheet:
        return lambda: pd.read_feather(file)
    return None


def is_workbook(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            members = {member.filename: member.file_size for member in archive.infolist()}
    except zipfile.BadZipFile:
        return False
    if not members.keys() & {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}:
        return False
    most = max(lib.ODL_TABLE_SMALL_BYTES, lib.ODL_TABLE_MAX_GROWTH * file.stat().st_size)
    if sum(members.values()) > most:
        raise LimitError(
            f"{file} unpacks to more than {lib.ODL_TABLE_MAX_GROWTH} times its size; if that is "
            "right, save it as CSV"
        )
    return True


def read_parquet(file: Path) -> pd.DataFrame:
    """A small file can declare any number of rows."""
    from pyarrow import parquet

    if parquet.read_metadata(file).num_rows > lib.ODL_MAX_ROWS:
        raise LimitError(f"{file}: a table may have at most {lib.ODL_MAX_ROWS} rows")
    return pd.read_parquet(file)


def read_workbook(file: Path, name: str | None) -> str:
    """A sheet has titles, notes and units around its table as a text file does, so it is given to
    the library as text. Line numbers in messages are then the sheet's rows."""
    with pd.ExcelFile(file) as book:
        names = [str(name) for name in book.sheet_names]
        if name is not None and name not in names:
            raise DataError(f"{file} has no sheet {name!r}; its sheets are {names}")
        cells = {"header": None, "dtype": object, "keep_default_na": False}
        sheets = {n: pd.read_excel(book, n, **cells) for n in ([name] if name else names)}
    tables = [n for n, sheet in sheets.items() if has_numbers(sheet)] or list(sheets)[:1]
    if len(tables) > 1:
        raise DataError(f"{file} has the sheets {tables}; name one, as in '{file}/{tables[0]}'")
    text = io.StringIO()
    rows = sheets[tables[0]].itertuples(index=False)
    csv.writer(text, lineterminator="\n").writerows([spell(cell) for cell in row] for row in rows)
    return text.getvalue().replace("\0", " ")


def has_numbers(sheet: pd.DataFrame) -> bool:
    """Whether some column has more of them than a sheet of notes would."""
    least = 3
    return any(sum(type(cell) in (int, float) for cell in sheet[c]) >= least for c in sheet)


def spell(cell: Any) -> str:
    """pandas gives NaN for an error such as #DIV/0!, which so counts as missing."""
    return str(pd.Timedelta(cell)) if isinstance(cell, timedelta) else str(cell)
