/* The state of the fake GPIO chips and cameras in tests/device/fake_*.c. It is the file "kernel" in the
 * working directory, which the test and every process under test map. */
#ifndef WS_TESTS_FAKE_KERNEL_H
#define WS_TESTS_FAKE_KERNEL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define FAKE_KERNEL_FILE "kernel"
#define FAKE_EDGES_FILE "edges"   /* a pipe of gpio_v2_line_event, for inputs that ask for edges */
#define FAKE_GROUND_FILE "ground" /* YUYV rows that pass under /dev/video0, and repeat; or one JPEG */

enum { FAKE_CHIPS = 5, FAKE_TWINS = 2, FAKE_EXPANDER = 2, FAKE_HEADER = 4, FAKE_LINES = 54 };
enum { FAKE_WIDTH = 160, FAKE_HEIGHT = 120, FAKE_STRIDE = 2 * FAKE_WIDTH + 32, FAKE_DEPTH_WIDTH = 80 };

/* As on a Pi, an output keeps its level when its process dies. */
typedef struct fake_line {
    atomic_int high, edges;
    _Atomic int64_t changed_us, high_us; /* the last edge, and the sum of the finished times at high */
} fake_line;

typedef struct fake_kernel {
    atomic_int rows_per_frame; /* first, where tests in Python set it */

    fake_line lines[FAKE_CHIPS][FAKE_LINES];
    atomic_int driver;          /* the process that last made a line active */
    atomic_bool chip_is_broken; /* the expander */

    atomic_bool camera_stalls, camera_unplugged, camera_jumps; /* a jump shows unrelated ground */
    atomic_bool camera_interlaces;
    atomic_int damaged_frames;                 /* that come next */
    _Atomic int64_t frame_us, smooth_frame_us; /* the last stamp, and the last before jumps */
    atomic_int exposure_mode, exposure, automatic_white, white_k;
    atomic_int lamp_line, lamp_latency_us; /* if not 0, that line of the header lights a spot in the view */

    atomic_bool keeps_synced; /* a copy, NAME.synced, of what would outlast a power cut */
} fake_kernel;

#endif
