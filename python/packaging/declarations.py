"""Usage: declarations.py COMPILER OUTPUT HEADER...

Writes the module that tells cffi about the library. It is made from the public headers at every build, so the
package holds no copy of a type or a constant.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from cffi import FFI


def preprocess(compiler: str, headers: list[Path], *flags: str) -> str:
    """Without the system's headers, whose types cffi knows."""
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "weedsight").mkdir()
        for header in headers:
            text = re.sub(r"#include <(?!weedsight/).*", "", header.read_text())
            (Path(name) / "weedsight" / header.name).write_text(text)
        source = "".join(f"#include <weedsight/{header.name}>\n" for header in headers)
        command = [compiler, "-std=c11", "-E", "-P", "-I", name, *flags, "-"]
        return subprocess.check_output(command, input=source, text=True)


def main(compiler: str, output: str, *paths: str) -> None:
    headers = [Path(path) for path in paths]
    ffi = FFI()
    ffi.cdef(preprocess(compiler, headers))
    ffi.set_source("weedsight._ffi", None)
    Path(output).unlink(missing_ok=True)
    ffi.emit_python_code(output)
    # cffi takes no constants with a decimal point.
    reals = re.findall(r"(?m)^#define (WS_\w+) \(?(-?\d+\.\d+)F?\)?$", preprocess(compiler, headers, "-dM"))
    with open(output, "a") as module:
        module.writelines(f"{name} = {value}\n" for name, value in sorted(reals))


if __name__ == "__main__":
    main(*sys.argv[1:])
