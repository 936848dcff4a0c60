"""Crop, weed and soil vision for a weeding machine, on Weedsight's C library.

>>> import weedsight
>>> found = weedsight.load().segment("photo.jpg")
>>> to_treat = found.mask == weedsight.WEED
"""

from pathlib import Path

from ._control import Controller, Plan
from ._errors import (
    ArgumentError,
    Error,
    FileError,
    FormatError,
    OutOfMemoryError,
    PictureWarning,
    UnsupportedError,
)
from ._library import FOLDER, lib, to_str
from ._model import Model, load
from ._plants import Plant
from ._records import Record
from ._results import Detection, Result, Segmentation
from ._teaching import teach
from ._weighing import Product, Weigher, Weighing

__version__: str = to_str(lib.ws_version())

# The values of a mask.
SOIL: int = lib.WS_SOIL
CROP: int = lib.WS_CROP
WEED: int = lib.WS_WEED
UNSURE: int = lib.WS_CLASS_UNSURE

MODELS: Path = FOLDER / "models"
"""The shipped models. The README.md there gives their data and licences."""
EXAMPLES: Path = FOLDER / "examples"
"""Machine files and a product file to start from."""

__all__ = [
    "CROP",
    "EXAMPLES",
    "MODELS",
    "SOIL",
    "UNSURE",
    "WEED",
    "ArgumentError",
    "Controller",
    "Detection",
    "Error",
    "FileError",
    "FormatError",
    "Model",
    "OutOfMemoryError",
    "PictureWarning",
    "Plan",
    "Plant",
    "Product",
    "Record",
    "Result",
    "Segmentation",
    "UnsupportedError",
    "Weigher",
    "Weighing",
    "load",
    "teach",
]
