/* Resize and its gradient. Doubling by repetition, which is what U-shaped networks do, has its own kernels.
 */
#include <string.h>

#include "runtime/blend.h"
#include "runtime/native/kinds.h"

typedef struct resize {
    ws_blend *rows, *columns;
} resize;

/* The forward operator's input and output, for the gradient too. */
static const ws_tensor_view *source_of(const ws_step *step)
{
    return step->node->op == WS_OP_RESIZE ? step->in[0] : step->out[0];
}

static const ws_tensor_view *result_of(const ws_step *step)
{
    return step->node->op == WS_OP_RESIZE ? step->out[0] : step->in[0];
}

static bool doubles(const ws_resize *r, int axis, int in_size, int out_size)
{
    bool same = !r->linear && out_size == 2 * in_size;
    for (int i = 0; same && i < out_size; i++)
        same = ws_blend_at(r, axis, i, in_size, out_size).first == i / 2;
    return same;
}

static ws_status prepare(ws_step *step, ws_error *err)
{
    resize *r = step->state;
    const ws_tensor_view *source = source_of(step);
    const ws_tensor_view *result = result_of(step);
    r->rows = WS_TRY_ALLOC(
        ws_step_alloc(step, (size_t)result->height + (size_t)result->width, sizeof(ws_blend)), err);
    r->columns = r->rows + result->height;
    for (int y = 0; y < result->height; y++)
        r->rows[y] = ws_blend_at(&step->node->attrs.resize, 0, y, source->height, result->height);
    for (int x = 0; x < result->width; x++)
        r->columns[x] = ws_blend_at(&step->node->attrs.resize, 1, x, source->width, result->width);
    return WS_OK;
}

static float mix(const float *row, ws_blend s)
{
    return row[s.first] + (row[s.second] - row[s.first]) * s.share;
}

static void run_any(const ws_step *step, const ws_step_part *part)
{
    const resize *r = step->state;
    const int width = step->out[0]->width;
    for (int p = part->first_plane; p < part->end_plane; p++) {
        for (int y = part->first_row; y < part->end_row; y++) {
            const float *top = ws_view_row(step->in[0], part->image, p, r->rows[y].first);
            const float *bottom = ws_view_row(step->in[0], part->image, p, r->rows[y].second);
            const float share = r->rows[y].share;
            float *out = ws_part_row_at(step->out[0], part, p, y);
            if (step->node->attrs.resize.linear) {
                for (int x = 0; x < width; x++)
                    out[x] = mix(top, r->columns[x]) * (1 - share) + mix(bottom, r->columns[x]) * share;
            } else {
                for (int x = 0; x < width; x++)
                    memcpy(out + x, top + r->columns[x].first, WS_CELL);
            }
        }
    }
}

static void unmix(float *row, ws_blend s, float value)
{
    row[s.first] += value * (1 - s.share);
    row[s.second] += value * s.share;
}

static void run_any_grad(const ws_step *step, const ws_step_part *part)
{
    const resize *r = step->state;
    const ws_tensor_view *dy = step->in[0];
    const ws_tensor_view *dx = step->out[0];
    for (int p = part->first_plane; p < part->end_plane; p++) {
        memset(ws_view_row(dx, part->image, p, 0), 0, (size_t)dx->height * dx->width * sizeof(float));
        for (int y = 0; y < dy->height; y++) {
            const float *gradient = ws_view_row(dy, part->image, p, y);
            float *top = ws_view_row(dx, part->image, p, r->rows[y].first);
            float *bottom = ws_view_row(dx, part->image, p, r->rows[y].second);
            for (int x = 0; x < dy->width; x++) {
                unmix(top, r->columns[x], gradient[x] * (1 - r->rows[y].share));
                unmix(bottom, r->columns[x], gradient[x] * r->rows[y].share);
            }
        }
    }
}

/* Both count their rows in the smaller image. */
static void run_double(const ws_step *step, const ws_step_part *part)
{
    for (int p = part->first_plane; p < part->end_plane; p++)
        step->context->kernels->double_cells(ws_part_row(step->in[0], part, p),
                                             ws_part_row_at(step->out[0], part, p, 2 * part->first_row),
                                             step->in[0]->width, part->end_row - part->first_row);
}

static void run_double_grad(const ws_step *step, const ws_step_part *part)
{
    for (int p = part->first_plane; p < part->end_plane; p++)
        step->context->kernels->sum_quads(ws_view_row(step->in[0], part->image, p, 2 * part->first_row),
                                          ws_part_row(step->out[0], part, p), step->out[0]->width,
                                          part->end_row - part->first_row);
}

void ws_choose_resize(ws_step *step)
{
    static const ws_step_methods any = {
        WS_BY_ROWS | WS_BY_PLANES, sizeof(resize), prepare, NULL, run_any, NULL};
    static const ws_step_methods any_grad = {WS_BY_PLANES, sizeof(resize), prepare, NULL, run_any_grad, NULL};
    static const ws_step_methods twice = {.traits = WS_BY_ROWS | WS_BY_PLANES | WS_POINTWISE,
                                          .run = run_double};
    static const ws_step_methods twice_grad = {.traits = WS_BY_ROWS | WS_BY_PLANES, .run = run_double_grad};
    const ws_resize *r = &step->node->attrs.resize;
    const ws_tensor_view *source = source_of(step);
    const ws_tensor_view *result = result_of(step);
    const bool forward = step->node->op == WS_OP_RESIZE;
    if (doubles(r, 0, source->height, result->height) && doubles(r, 1, source->width, result->width)) {
        step->kind = forward ? &twice : &twice_grad;
        step->rows = source->height;
    } else {
        step->kind = forward ? &any : &any_grad;
    }
}
