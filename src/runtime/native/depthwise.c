/* 3x3 depthwise convolutions with one cell of padding, and their gradients. */
#include <string.h>

#include "runtime/native/kinds.h"

typedef struct depthwise {
    ws_depthwise shape;
    ws_depthwise_bytes *filters; /* per plane of bytes */
} depthwise;

static void pack_plane(const ws_step *step, int plane, ws_depthwise_bytes *filter)
{
    const int zero = step->in[0]->quant.zero;
    filter->narrow = true;
    for (int c = 0; c < ws_min(step->in[0]->channels - 4 * plane, 4); c++) {
        const int8_t *weights = (const int8_t *)step->in[1]->base + (ptrdiff_t)9 * (4 * plane + c);
        const ws_rescale rescale = ws_rescale_of(step, 4 * plane + c);
        filter->start[c] = rescale.bias;
        filter->scale[c] = rescale.scale;
        for (int tap = 0; tap < 9; tap++) {
            filter->weights[tap][c] = weights[tap];
            filter->start[c] -= weights[tap] * (zero - step->context->kernels->byte_shift);
        }
        const float exact = rescale.scale * WS_MULTIPLIER_ONE;
        filter->multiplier[c] = (int16_t)lrintf(fminf(exact, INT16_MAX));
        filter->narrow &= fabsf(exact - (float)filter->multiplier[c]) <= exact * 1e-5F &&
                          ws_depthwise_fits_16_bits(weights, rescale.bias, zero);
    }
}

static ws_status prepare(ws_step *step, ws_error *err)
{
    depthwise *d = step->state;
    const ws_tensor_view *in = step->in[0];
    const ws_tensor_view *out = step->node->op == WS_OP_CONV_WEIGHT_GRAD ? step->in[1] : step->out[0];
    const bool doubles = out->width > in->width || out->height > in->height;
    d->shape = (ws_depthwise){in->height,
                              in->width,
                              doubles ? in->width : out->width,
                              doubles ? 1 : step->node->attrs.window.stride[0],
                              ws_zero_cell(step, in),
                              ws_step_epilogue(step)};
    if (!in->bytes)
        return WS_OK;
    d->filters = WS_TRY_ALLOC(ws_step_alloc(step, (size_t)in->planes, sizeof *d->filters), err);
    for (int plane = 0; plane < in->planes; plane++)
        pack_plane(step, plane, &d->filters[plane]);
    return WS_OK;
}

static void run_bytes(const ws_step *step, const ws_step_part *part)
{
    const depthwise *d = step->state;
    for (int p = part->first_plane; p < part->end_plane; p++)
        step->context->kernels->depthwise_bytes(
            &d->shape, &d->filters[p], ws_view_row(step->in[0], part->image, p, 0),
            ws_part_row(step->out[0], part, p), part->first_row, part->end_row);
}

static void run_floats(const ws_step *step, const ws_step_part *part)
{
    const depthwise *d = step->state;
    const ws_kernels *k = step->context->kernels;
    const bool transposed = step->node->op == WS_OP_CONV_TRANSPOSE;
    const bool doubles = transposed && step->node->attrs.window.stride[0] == 2;
    for (int p = part->first_plane; p < part->end_plane; p++) {
        const float *weights = ws_view_floats(step->in[1]) + (ptrdiff_t)9 * p;
        float filter[10];
        /* At stride 1 the transpose is the same filter, turned about. */
        for (int tap = 0; tap < 9; tap++)
            filter[tap] = weights[transposed && !doubles ? 8 - tap : tap];
        filter[9] = step->node->input_count > 2 ? ws_view_floats(step->in[2])[p] : 0;
        (doubles ? k->depthwise_transposed : k->depthwise_f32)(
            &d->shape, filter, ws_view_row(step->in[0], part->image, p, 0),
            ws_part_row_at(step->out[0], part, p, (doubles ? 2 : 1) * part->first_row), part->first_row,
            part->end_row);
    }
}

static void run_weight_grad(const ws_step *step, const ws_step_part *part)
{
    const depthwise *d = step->state;
    for (int p = part->first_plane; p < part->end_plane; p++) {
        float *sums = memset(ws_view_floats(step->out[0]) + (ptrdiff_t)9 * p, 0, 9 * sizeof(float));
        for (int image = 0; image < step->images; image++)
            step->context->kernels->depthwise_correlate(&d->shape, ws_view_row(step->in[0], image, p, 0),
                                                        ws_view_row(step->in[1], image, p, 0),
                                                        step->in[1]->height, sums);
    }
}

static bool fits_kernels(const ws_step *step, const ws_tensor_view *out)
{
    const ws_window *w = &step->node->attrs.window;
    const ws_tensor_view *in = step->in[0];
    bool fits = w->groups == in->channels && w->groups == out->channels && in->bytes == out->bytes &&
                w->stride[0] == w->stride[1] && w->stride[0] <= 2;
    for (int d = 0; d < 2; d++)
        fits &= w->kernel[d] == 3 && w->dilation[d] == 1 && w->pad_begin[d] == 1 && w->pad_end[d] <= 1;
    if (step->node->op == WS_OP_CONV_TRANSPOSE)
        fits &=
            !in->bytes && out->height == w->stride[0] * in->height && out->width == w->stride[0] * in->width;
    return fits;
}

bool ws_choose_depthwise(ws_step *step)
{
    static const ws_step_methods bytes = {
        WS_BY_ROWS | WS_BY_PLANES, sizeof(depthwise), prepare, NULL, run_bytes, NULL};
    static const ws_step_methods floats = {
        WS_BY_ROWS | WS_BY_PLANES, sizeof(depthwise), prepare, NULL, run_floats, NULL};
    static const ws_step_methods weight_grad = {
        WS_BY_PLANES | WS_WHOLE_BATCH, sizeof(depthwise), prepare, NULL, run_weight_grad, NULL};
    const ws_op op = step->node->op;
    if (op == WS_OP_CONV_WEIGHT_GRAD && fits_kernels(step, step->in[1])) {
        step->kind = &weight_grad;
        step->images = step->in[0]->images;
        step->planes = step->in[0]->planes;
    } else if (ws_op_convolves(op) && fits_kernels(step, step->out[0])) {
        step->kind = step->in[0]->bytes ? &bytes : &floats;
        step->rows = ws_min(step->rows, step->in[0]->height);
    }
    return step->kind != NULL;
}
