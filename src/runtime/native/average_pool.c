/* Average pooling and its gradient. A window's rows are summed as whole rows, and then its columns. */
#include <string.h>

#include "runtime/native/kinds.h"

/* The inputs that one output covers along an axis, and one over the number that it counts. */
typedef struct pool_span {
    int first, end;
    float share;
} pool_span;

static pool_span span_of(const ws_window *w, int axis, int position, int size)
{
    const int start = position * w->stride[axis] - w->pad_begin[axis];
    const int stop = ws_min(start + w->kernel[axis], size + w->pad_end[axis]);
    const int first = ws_max(start, 0), end = ws_min(stop, size);
    return (pool_span){first, end, 1 / (float)(w->count_padding ? stop - start : end - first)};
}

typedef struct pooling {
    pool_span *columns;
} pooling;

static ws_status prepare(ws_step *step, ws_error *err)
{
    const bool forward = step->node->op == WS_OP_AVERAGE_POOL;
    const ws_tensor_view *x = forward ? step->in[0] : step->out[0], *y = forward ? step->out[0] : step->in[0];
    pooling *pool = step->state;
    pool->columns = WS_TRY_ALLOC(ws_step_alloc(step, (size_t)y->width, sizeof(pool_span)), err);
    for (int i = 0; i < y->width; i++)
        pool->columns[i] = span_of(&step->node->attrs.window, 1, i, x->width);
    return ws_step_need_scratch(step, (double)x->width * WS_CELL, err);
}

static void pool_row(const ws_step *step, const ws_step_part *part, int plane, int y)
{
    const ws_tensor_view *in = step->in[0];
    const pool_span rows = span_of(&step->node->attrs.window, 0, y, in->height);
    const float *sums = ws_view_row(in, part->image, plane, rows.first);
    for (int row = rows.first + 1; row < rows.end; row++) {
        step->context->kernels->add(sums, ws_view_row(in, part->image, plane, row), (float *)part->scratch,
                                    in->width, -INFINITY);
        sums = (float *)part->scratch;
    }
    const pool_span *columns = ((const pooling *)step->state)->columns;
    float *out = ws_part_row_at(step->out[0], part, plane, y);
    for (int x = 0; x < step->out[0]->width; x++) {
        float sum = 0;
        for (int i = columns[x].first; i < columns[x].end; i++)
            sum += sums[i];
        out[x] = sum * columns[x].share * rows.share;
    }
}

static void run(const ws_step *step, const ws_step_part *part)
{
    for (int p = part->first_plane; p < part->end_plane; p++)
        for (int y = part->first_row; y < part->end_row; y++)
            pool_row(step, part, p, y);
}

static void spread_row(const ws_step *step, const ws_step_part *part, int plane, int y)
{
    const ws_tensor_view *dx = step->out[0];
    const pool_span rows = span_of(&step->node->attrs.window, 0, y, dx->height);
    const pool_span *columns = ((const pooling *)step->state)->columns;
    const float *dy = ws_view_row(step->in[0], part->image, plane, y);
    float *shares = memset(part->scratch, 0, (size_t)dx->width * sizeof(float));
    for (int x = 0; x < step->in[0]->width; x++)
        for (int i = columns[x].first; i < columns[x].end; i++)
            shares[i] += dy[x] * columns[x].share * rows.share;
    for (int row = rows.first; row < rows.end; row++) {
        float *sums = ws_view_row(dx, part->image, plane, row);
        step->context->kernels->add(sums, shares, sums, dx->width, -INFINITY);
    }
}

static void run_grad(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *dx = step->out[0];
    for (int p = part->first_plane; p < part->end_plane; p++) {
        memset(ws_view_row(dx, part->image, p, 0), 0, (size_t)dx->height * dx->width * sizeof(float));
        for (int y = 0; y < step->in[0]->height; y++)
            spread_row(step, part, p, y);
    }
}

const ws_step_methods ws_step_average_pool = {
    WS_BY_ROWS | WS_BY_PLANES, sizeof(pooling), prepare, NULL, run, NULL};
const ws_step_methods ws_step_average_pool_grad = {WS_BY_PLANES, sizeof(pooling), prepare,
                                                   NULL,         run_grad,        NULL};
