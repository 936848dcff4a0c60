"""The weedsight program from Python. This needs nothing but the standard library."""

import json
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PROGRAM = BUILD / "weedsight"


class WeedsightError(Exception):
    pass


def command(*arguments: object, program: Path = PROGRAM, progress: bool = False) -> Any:
    """Runs the program and returns the JSON that it printed. With `progress`, its standard error shows."""
    line = [str(word) for word in (program, *arguments, "--json")]
    errors = None if progress else subprocess.PIPE
    done = subprocess.run(line, stdout=subprocess.PIPE, stderr=errors, text=True, check=False)
    if done.returncode:
        raise WeedsightError(done.stderr or f"exit status {done.returncode}")
    return json.loads(done.stdout)
