"""What every kind of data has in common once the library holds it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from odelock._c import CData, Doubles, encoded, lib
from odelock._records import Columns


class Data(ABC):
    def __init__(self, handle: CData) -> None:
        self.handle = handle  # an odl_data, which lives as long as this object
        self.info = lib.odl_data_describe(handle)
        self.columns = Columns.read(self.info.columns)
        self.unused_columns: dict[str, str] = {}

    def row_at(self, place: int) -> int:
        """The row, in the order that they came in, of a row of odl_predict()."""
        return place

    @abstractmethod
    def like(self, states: Doubles) -> Any:
        """The states [rows][state_count] of odl_predict(), in the form that the data came in."""


def find_name(name: str, names: Sequence[str]) -> int | None:
    """By the rule for columns: any letter case will do, but the same case wins."""
    if name in names:
        return names.index(name)
    matches = (lib.odl_same_name(encoded(name), encoded(other)) for other in names)
    return next((k for k, matched in enumerate(matches) if matched), None)
