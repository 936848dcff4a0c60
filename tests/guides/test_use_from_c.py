"""The guide's programs, built against the installed library."""

import numpy as np
from habits import driving

from bench.program import BUILD

# What the page leaves to its reader.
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
}}
"""
PROJECT = "cmake_minimum_required(VERSION 3.20)\nproject(mine C)\nadd_executable(my_program my_program.c)\n"


def install(reader):
    prefix = reader.folder / "prefix"
    reader.run(f"cmake --install '{BUILD}' --prefix prefix")
    reader.environment |= {
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
        "CMAKE_PREFIX_PATH": str(prefix),
    }


def test_use_from_c(reader):
    install(reader)
    includes, body = reader.block("c").split("\n\n", 1)
    (reader.folder / "my_program.c").write_text(PROGRAM.format(includes=includes, body=body))
    (reader.folder / "CMakeLists.txt").write_text(PROJECT + reader.block("cmake"))
    np.repeat(driving(8), 3, axis=2).tofile(reader.folder / "frames.rgb")
    (reader.folder / "poses.txt").write_text("".join(f"{step / 30} 0 {37 * step} 0\n" for step in range(9)))
    reader.follow()
    reader.run("cmake -B mine -G Ninja -DCMAKE_C_FLAGS='-Wall -Werror' && cmake --build mine")
    for program in "./my_program", "mine/my_program":
        assert reader.run(program).count("class ") == 2
    assert (reader.folder / "runs/replay-1/log.jsonl").exists()
