"""Plants, as records."""

from typing import Any, Literal

from ._library import ffi, from_str, lib, to_str
from ._records import Record

VERDICTS = [to_str(lib.ws_verdict_name(verdict)) for verdict in range(lib.WS_VERDICT_COUNT)]


class Plant(Record):
    """A line of plants.csv. Places are in pixels of the upright picture, and what is unknown is None."""

    __slots__ = ()
    image: str | None  # the path that was given
    x: int  # its stem where a detector knows that, or else a point on it near its middle
    y: int
    area_px: int  # of its leaves; for a detector's plant, of its box
    area_cm2: float | None
    verdict: Literal["treat", "spare", "unsure"]
    weed_probability: float
    species: str | None
    left: int
    top: int
    width: int
    height: int


class PlantArray:
    """A copy of the library's plants. Most callers want only the mask, so records are made on demand."""

    def __init__(self, plants: Any, count: int, named: bool = True) -> None:
        self.bytes = ffi.buffer(plants, count * ffi.sizeof("ws_plant"))[:] if count else b""
        self.species: list[str | None] = (
            [to_str(plants[i].species) for i in range(count)] if named else [None] * count
        )

    def structs(self) -> tuple[Any, list[Any]]:
        """The plants, and the names that they borrow."""
        plants = ffi.from_buffer("ws_plant[]", bytearray(self.bytes))
        names = [from_str(name) for name in self.species]
        for plant, name in zip(plants, names, strict=True):
            plant.species = name
        return plants, names

    def records(self, image: str | None) -> list[Plant]:
        plants = ffi.from_buffer("ws_plant[]", self.bytes)
        return [record_of_plant(plants + i, image, species) for i, species in enumerate(self.species)]


def record_of_plant(plant: Any, image: str | None, species: str | None) -> Plant:
    place = lib.ws_plant_in_pixels(plant)
    return Plant(
        image=image,
        x=place.x,
        y=place.y,
        area_px=place.area_px,
        area_cm2=plant.area_cm2 or None,
        verdict=VERDICTS[plant.verdict],
        weed_probability=lib.ws_weed_probability(plant),
        species=species,
        left=place.left,
        top=place.top,
        width=place.width,
        height=place.height,
    )
