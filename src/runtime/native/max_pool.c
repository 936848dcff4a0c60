/* Max pooling and its gradient. */
#include <string.h>

#include "runtime/native/patches.h"

typedef struct max_pool {
    ws_patches patches;
    int32_t *offsets; /* of the taps, in plane 0 */
    int taps;
} max_pool;

static ws_status prepare(ws_step *step, ws_error *err)
{
    static const uint32_t lowest_float = 0xFF7FFFFF;
    max_pool *m = step->state;
    const ws_window *w = &step->node->attrs.window;
    const uint32_t lowest_bytes = (uint32_t)step->context->kernels->byte_shift * 0x01010101U;
    WS_TRY(ws_patches_plan(&m->patches, step, step->out[0], step->band_rows,
                           step->in[0]->bytes ? lowest_bytes : lowest_float, WS_UNPAIRED, err));
    m->taps = w->kernel[0] * w->kernel[1];
    m->offsets = WS_TRY_ALLOC(ws_step_alloc(step, (size_t)m->taps, sizeof *m->offsets), err);
    for (int tap = 0; tap < m->taps; tap++)
        m->offsets[tap] = ws_patches_offset(&m->patches, 0, tap / w->kernel[1], tap % w->kernel[1]);
    return WS_OK;
}

static void run(const ws_step *step, const ws_step_part *part)
{
    const max_pool *m = step->state;
    const ws_tensor_view *out = step->out[0];
    const char *in = ws_patches_load(&m->patches, part);
    for (int p = 0; p < out->planes; p++)
        step->context->kernels->maximum(in + (ws_patches_offset(&m->patches, p, 0, 0) - m->offsets[0]),
                                        m->offsets, m->taps, ws_part_row(out, part, p),
                                        ws_part_cells(out, part), out->bytes);
}

/* The cell that holds the window's first maximum, or WS_NONE if the window is all padding. */
static int find_maximum(const ws_window *w, const ws_tensor_view *view, const float *plane, int out_y,
                        int out_x)
{
    int best = WS_NONE;
    for (int ky = 0; ky < w->kernel[0]; ky++) {
        const int y = out_y * w->stride[0] + ky * w->dilation[0] - w->pad_begin[0];
        for (int kx = 0; kx < w->kernel[1] && y >= 0 && y < view->height; kx++) {
            const int x = out_x * w->stride[1] + kx * w->dilation[1] - w->pad_begin[1];
            if (x >= 0 && x < view->width && (best == WS_NONE || plane[y * view->width + x] > plane[best]))
                best = y * view->width + x;
        }
    }
    return best;
}

static bool tiles_by_two(const ws_window *w, const ws_tensor_view *x, const ws_tensor_view *dy)
{
    bool tiles = x->height == 2 * dy->height && x->width == 2 * dy->width;
    for (int d = 0; d < 2; d++)
        tiles &= w->kernel[d] == 2 && w->stride[d] == 2 && w->dilation[d] == 1 && w->pad_begin[d] == 0;
    return tiles;
}

static void run_grad(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *dy = step->in[0];
    const ws_tensor_view *x = step->in[1];
    for (int p = part->first_plane; p < part->end_plane; p++) {
        const float *gradient = ws_view_row(dy, part->image, p, 0);
        const float *plane = ws_view_row(x, part->image, p, 0);
        float *dx = ws_view_row(step->out[0], part->image, p, 0);
        if (tiles_by_two(&step->node->attrs.window, x, dy)) {
            step->context->kernels->route_to_maxima(gradient, plane, dx, dy->width, dy->height);
            continue;
        }
        memset(dx, 0, (size_t)x->height * x->width * sizeof(float));
        for (int i = 0; i < dy->height * dy->width; i++) {
            const int best = find_maximum(&step->node->attrs.window, x, plane, i / dy->width, i % dy->width);
            if (best != WS_NONE)
                dx[best] += gradient[i];
        }
    }
}

const ws_step_methods ws_step_max_pool = {WS_BY_ROWS, sizeof(max_pool), prepare, NULL, run, NULL};
const ws_step_methods ws_step_max_pool_grad = {.traits = WS_BY_PLANES, .run = run_grad};
