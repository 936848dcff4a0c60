# The build writes _ffi.py, with packaging/declarations.py.
from typing import Any

ffi: Any
WS_MOST_LIKELY: float
