"""The library's structs, as plain Python data."""

from collections.abc import Callable
from typing import Any

from ._library import ffi, lib, to_str


class Record(dict[str, Any]):
    """A dictionary whose keys are also attributes. pandas and json take it as it is.

    >>> cover = Record(soil=97.5)
    >>> cover.soil == cover["soil"]
    True
    """

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no {name!r}; there are {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


# The functions that name the members of those fields that are sets of bits.
SET_NAMERS: dict[str, Callable[[int], Any]] = {"holds": lib.ws_hold_name, "warnings": lib.ws_warning_name}


def members(bits: int) -> list[int]:
    return [bit for bit in range(bits.bit_length()) if bits >> bit & 1]


def enum_name(value: int, kind: Any) -> str:
    """By the library's function for that, or else WS_EVENT_WEED is "weed"."""
    namer = getattr(lib, kind.cname.removeprefix("enum ") + "_name", None)
    return str(to_str(namer(value)) if namer else kind.elements[value].split("_", 2)[-1].lower())


def plain(value: Any, kind: Any, name: str = "") -> Any:
    if name in SET_NAMERS:
        return [to_str(SET_NAMERS[name](bit)) for bit in members(value)]
    if kind.kind == "enum":
        return enum_name(value, kind)
    if kind.kind == "struct":
        return record_of(value)
    if kind.kind in ("array", "pointer"):
        return to_str(value) if kind.item.cname == "char" else [plain(item, kind.item) for item in value]
    return value


def record_of(struct: Any, *left_out: str) -> Record:
    """Copies the fields that the header declares, so that one which is added there appears here."""
    fields = ffi.typeof(struct).fields
    return Record(
        {name: plain(getattr(struct, name), at.type, name) for name, at in fields if name not in left_out}
    )
