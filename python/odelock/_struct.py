"""Between C structs and Python values, by the names and types that the headers give the fields."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from odelock._c import CData, address, create, doubles, encoded, ffi, lib, text, texts
from odelock._errors import ArgumentError

Record = TypeVar("Record")

# To the library, a zero in any other field means "not given", which a caller says with None.
MAY_BE_ZERO = {"first_row", "hidden_states", "missing", "noise", "seed", "threads", "weight_decay"}


@functools.cache
def field_types(struct_type: CData) -> dict[str, CData]:
    pointed = struct_type.item if struct_type.kind == "pointer" else struct_type
    return {name: field.type for name, field in pointed.fields}


def choices(enumeration: CData) -> tuple[str, ...]:
    """odl_hold has odl_hold_names(), and so on."""
    return texts(getattr(lib, f"{enumeration.cname.removeprefix('enum ')}_names")())


def choose(option: str, value: object, names: tuple[str, ...]) -> int:
    if str(value).lower() not in names:
        raise ArgumentError(f"{option} must be one of {', '.join(names)}, not {value!r}")
    return names.index(str(value).lower())


class Struct:
    """A struct at `pointer`, together with the memory that its fields point to."""

    def __init__(self, start: CData) -> None:
        """`start` is the struct's defaults, or its name for one of zeros."""
        if isinstance(start, str):
            self.pointer = ffi.new(f"{start} *")
        else:
            self.pointer = ffi.new(ffi.getctype(ffi.typeof(start), "*"), start)
        self._kept: list[object] = []

    @functools.cached_property
    def store(self) -> CData:
        """Holds what rows of the table of options have set its fields to."""
        return create("odl_option_store", lib.odl_option_store_create)

    def keep(self, memory: CData) -> CData:
        self._kept.append(memory)
        return memory

    def fill(self, values: Mapping[str, Any], part: CData = None) -> None:
        """Sets fields of the struct, or of a `part` of it, except those given as None."""
        part = self.pointer if part is None else part
        for name, value in values.items():
            if value is None:
                continue
            try:
                setattr(part, name, self._convert(name, value, field_types(ffi.typeof(part))[name]))
            except (TypeError, OverflowError):
                raise ArgumentError(f"{name} cannot be {value!r:.60}") from None

    def fill_list(self, name: str, count: str, items: Iterable[Any], part: CData = None) -> None:
        """Sets a pointer to texts or doubles, and the field that counts them."""
        part = self.pointer if part is None else part
        if field_types(ffi.typeof(part))[name].item.cname == "double":
            array = address(doubles(items, name))
        else:
            array = ffi.new("const char *[]", [self._text(item) for item in items])
        setattr(part, name, self.keep(array))
        setattr(part, count, len(array))

    def _text(self, value: Any) -> CData:
        return self.keep(ffi.new("char[]", encoded(value)))

    def _convert(self, name: str, value: Any, field_type: CData) -> object:
        if field_type.kind == "enum":
            return choose(name, value, choices(field_type))
        if field_type.cname == "char *":
            return self._text(value)
        if field_type.kind != "primitive":
            return self.keep(value)
        if field_type.cname != "_Bool" and not (value > 0 or (value == 0 and name in MAY_BE_ZERO)):
            least = "at least" if name in MAY_BE_ZERO else "above"
            raise ArgumentError(f"{name} must be {least} 0, not {value}")
        return value


def read(record: type[Record], struct: CData, **given: object) -> Record:
    """A dataclass with the `given` values, and for the rest the struct's fields of those names."""
    types = field_types(ffi.typeof(struct))
    for field in dataclasses.fields(record):  # type: ignore[arg-type]
        if field.name in given:
            continue
        value, field_type = getattr(struct, field.name), types[field.name]
        if field_type.kind == "enum":
            value = choices(field_type)[value]
        elif field_type.kind == "struct":
            value = field.type.read(value)  # type: ignore[union-attr]
        elif field_type.kind != "primitive":
            value = text(value) if value else None
        given[field.name] = value
    return record(**given)
