/* The operators that walk through their input (graph/walk.h). */
#include <string.h>

#include "runtime/native/kinds.h"

/* Takes `count` values, `stride` apart, from dense position `at`. Only a plane is dense in memory. */
static void gather_run(const ws_tensor_view *in, int at, int stride, float *out, int count)
{
    const int cells = in->height * in->width;
    while (count > 0) {
        const int plane = at / cells, cell = at % cells;
        const int room = stride > 0   ? (cells - 1 - cell) / stride + 1
                         : stride < 0 ? cell / -stride + 1
                                      : count;
        const int taken = ws_min(room, count);
        const float *from = (const float *)ws_view_row(in, plane / in->planes, plane % in->planes, 0) + cell;
        if (stride == 1)
            memcpy(out, from, (size_t)taken * sizeof *out);
        for (ptrdiff_t i = 0; stride != 1 && i < taken; i++)
            out[i] = from[i * stride];
        at += taken * stride;
        out += taken;
        count -= taken;
    }
}

static void run(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *out = step->out[0];
    const ws_walk *walk = &step->node->attrs.walk;
    int stride[4] = {0};
    for (int d = 0; d < out->rank; d++)
        stride[4 - out->rank + d] = walk->stride[d];
    for (int p = 0; p < out->planes; p++)
        for (int y = part->first_row; y < part->end_row; y++)
            gather_run(step->in[0], walk->start + part->image * stride[0] + p * stride[1] + y * stride[2],
                       stride[3], ws_part_row_at(out, part, p, y), out->width);
}

const ws_step_methods ws_step_move = {.traits = WS_BY_ROWS, .run = run};
