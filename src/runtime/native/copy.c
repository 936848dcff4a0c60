/* Concatenations, slices and identities that the planner could not do by addressing. */
#include <string.h>

#include "runtime/native/kinds.h"

static void get_extent(const ws_tensor_view *view, int extent[4])
{
    extent[0] = view->images;
    extent[1] = view->planes;
    extent[2] = view->height;
    extent[3] = view->width;
}

static bool is_dense(const ws_tensor_view *view)
{
    return view->pitch == (ptrdiff_t)view->height * view->width * WS_CELL;
}

static void copy_block(const ws_tensor_view *in, const int from[4], const ws_tensor_view *out,
                       const int to[4], const int size[4])
{
    const bool whole_rows = size[3] == in->width && size[3] == out->width;
    const bool whole_planes =
        whole_rows && size[2] == in->height && size[2] == out->height && is_dense(in) && is_dense(out);
    const int rows = whole_rows ? size[2] : 1;
    const int planes = whole_planes ? size[1] : 1;
    for (int n = 0; n < size[0]; n++) {
        for (int p = 0; p < size[1]; p += planes) {
            for (int y = 0; y < size[2]; y += rows)
                memcpy((uint32_t *)ws_view_row(out, to[0] + n, to[1] + p, to[2] + y) + to[3],
                       (const uint32_t *)ws_view_row(in, from[0] + n, from[1] + p, from[2] + y) + from[3],
                       (size_t)planes * rows * size[3] * WS_CELL);
        }
    }
}

static void run_cells(const ws_step *step, const ws_step_part *part)
{
    (void)part;
    const ws_node *node = step->node;
    const int axis = (node->op == WS_OP_CONCAT ? node->attrs.axis : 1) + 4 - step->out[0]->rank;
    int from[4] = {0};
    int to[4] = {0};
    int size[4];
    if (node->op == WS_OP_SLICE)
        from[axis] = node->attrs.slice.first;
    for (int i = 0; i < node->input_count; i++) {
        get_extent(node->op == WS_OP_SLICE ? step->out[0] : step->in[i], size);
        copy_block(step->in[i], from, step->out[0], to, size);
        if (node->op == WS_OP_CONCAT)
            to[axis] += size[axis];
    }
}

/* Puts a plane's channels into `out` from channel `first` of each cell, as far as they fit. */
static void shift_in(uint32_t *restrict out, const uint32_t *restrict in, int count, int first, int skipped)
{
    const uint32_t kept = (1U << 8 * first) - 1;
    for (int i = 0; i < count; i++)
        out[i] = (out[i] & kept) | (in[i] >> 8 * skipped << 8 * first);
}

/* Bytes whose channel counts are not multiples of four, so that they move within their cells. */
static void run_byte_concat(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *out = step->out[0];
    const int cells = ws_part_cells(out, part);
    int channel = 0;
    for (int i = 0; i < step->node->input_count; i++) {
        for (int p = 0; p < step->in[i]->planes; p++) {
            const int count = ws_min(step->in[i]->channels - 4 * p, 4);
            const uint32_t *in = ws_part_row(step->in[i], part, p);
            shift_in(ws_part_row(out, part, channel / 4), in, cells, channel % 4, 0);
            if (channel % 4 + count > 4)
                shift_in(ws_part_row(out, part, channel / 4 + 1), in, cells, 0, 4 - channel % 4);
            channel += count;
        }
    }
}

void ws_choose_copy(ws_step *step)
{
    static const ws_step_methods cells = {.run = run_cells};
    static const ws_step_methods byte_concat = {.traits = WS_BY_ROWS | WS_POINTWISE, .run = run_byte_concat};
    step->kind = step->out[0]->bytes ? &byte_concat : &cells;
}
