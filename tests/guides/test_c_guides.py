"""The guides' C and CMake, built against the installed library."""

import numpy as np
import pytest
from reader import blocks

from bench.program import BUILD

# What the pages leave to their reader.
PROGRAM = """
#include <stdint.h>
#include <stdio.h>
{includes}
const uint8_t *next_camera_buffer(void)
{{
    static uint8_t grey[640 * 480 * 2];
    static int frames;
    return frames++ < 2 ? grey : NULL;
}}
void act_on(const uint8_t *classes) {{ printf("class %d\\n", classes[640 * 480 - 1]); }}
int main(void)
{{
{body}
{ending}
}}
"""


@pytest.fixture
def programmer(reader):
    prefix = reader.folder / "prefix"
    reader.run(f"cmake --install '{BUILD}' --prefix prefix")
    reader.environment |= {
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
        "CMAKE_PREFIX_PATH": str(prefix),
    }
    return reader


def write_program(reader, block, ending=""):
    includes, body = block.split("\n\n", 1)
    (reader.folder / "my_program.c").write_text(PROGRAM.format(includes=includes, body=body, ending=ending))


def test_the_c_api(programmer):
    [loop], [linking] = blocks("docs/guides/use-from-c.md", "c"), blocks("docs/guides/use-from-c.md", "cmake")
    write_program(programmer, loop)
    programmer.follow("docs/guides/use-from-c.md")
    project = (
        "cmake_minimum_required(VERSION 3.20)\nproject(mine C)\nadd_executable(my_program my_program.c)\n"
    )
    (programmer.folder / "CMakeLists.txt").write_text(project + linking)
    programmer.run("cmake -B mine -G Ninja -DCMAKE_C_FLAGS='-Wall -Werror' && cmake --build mine")
    for program in "./a.out", "mine/my_program":
        assert programmer.run(program).count("class ") == 2


def test_dosing(programmer):
    [example], [product] = blocks("docs/reference/dosing.md", "c"), blocks("docs/reference/dosing.md", "ini")
    write_program(programmer, example, 'printf("%f", dose.l_per_ha);')
    (programmer.folder / "product.ini").write_text(product)
    programmer.follow("docs/guides/use-from-c.md")
    assert float(programmer.run("./a.out")) == pytest.approx(np.interp(0.9, (0.1, 2.0), (1.2, 3.5)), abs=1e-4)
