"""pip's build backend: scikit-build-core, and then auditwheel, which copies the libraries into the wheel."""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build

build_sdist = build.build_sdist
get_requires_for_build_sdist = build.get_requires_for_build_sdist
get_requires_for_build_wheel = build.get_requires_for_build_wheel

NOTICE = """\
The libraries in weedsight.libs are not Weedsight's. Each keeps its own licence, which is in the file named
after its package. Some are under the LGPL, and JBIG-KIT, which libtiff needs, is under the GPL. Whoever
passes this wheel on must meet their terms, and offer their source with Weedsight's.

They are the distribution's builds, changed only in their names and search paths, and may be replaced.
`apt-get source SOURCE=VERSION` fetches their source, which snapshot.debian.org also keeps for Debian.

FILE PACKAGE SOURCE=VERSION
"""


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def run_module(*words: object) -> None:
    subprocess.run([sys.executable, "-m", *map(str, words)], check=True)


def original_of(carried: Path, linked: list[Path]) -> Path:
    """auditwheel puts the start of a library's SHA-256 into its name."""
    [found] = {path for path in linked if hashlib.sha256(path.read_bytes()).hexdigest()[:8] in carried.name}
    return found


def add_licences(unpacked: Path, linked: list[Path]) -> None:
    folder = unpacked / "weedsight/licences"
    folder.mkdir()
    lines = []
    for carried in sorted(unpacked.glob("weedsight.libs/*")):
        original = original_of(carried, linked)
        # dpkg may know /usr/lib as /lib.
        package = output_of("dpkg-query", "--search", f"*/{original.parent.name}/{original.name}").split(
            ": "
        )[0]
        form = "${Package} ${source:Package}=${source:Version}"
        name, source = output_of("dpkg-query", "--show", "--showformat", form, package).split()
        terms = Path("/usr/share/doc", name, "copyright").read_bytes()
        (folder / f"{name}.txt").write_bytes(terms)
        for text in Path("/usr/share/common-licenses").iterdir():
            if bytes(text) in terms:
                shutil.copyfile(text, folder / f"{text.name}.txt")
        lines.append(f"{carried.name} {name} {source}\n")
    (folder / "README.txt").write_text(NOTICE + "".join(lines))


def linked_libraries(wheel: Path, work: Path) -> list[Path]:
    program = work / "plain/weedsight/bin/weedsight"
    shutil.unpack_archive(wheel, work / "plain", "zip")
    program.chmod(0o755)
    return [Path(path).resolve() for path in re.findall(r"=> (/.*) \(0x", output_of("ldd", program))]


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        wheel = work / build.build_wheel(name, config_settings)
        # Without dpkg their licences cannot be found, so the wheel uses the computer's own libraries.
        if shutil.which("dpkg-query"):
            linked = linked_libraries(wheel, work)
            run_module("auditwheel", "repair", "--zip-compression-level", 0, "-w", work / "repaired", wheel)
            run_module("wheel", "unpack", "-d", work / "unpacked", *work.glob("repaired/*.whl"))
            [unpacked] = work.glob("unpacked/*")
            add_licences(unpacked, linked)
            run_module("wheel", "pack", "-d", unpacked.parent, unpacked)
            [wheel] = work.glob("unpacked/*.whl")
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.copy(wheel, wheel_directory)
        return str(wheel.name)
