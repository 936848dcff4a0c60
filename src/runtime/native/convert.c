/* Steps that change how values are stored: pixels, floats, and bytes of one scale or another. */
#include <string.h>

#include "runtime/native/kinds.h"

void ws_fetch_pixels(const ws_context *context, const ws_tensor_view *view, int first_row, int end_row,
                     char *out, ptrdiff_t pitch, char *spare, int worker)
{
    const ptrdiff_t row_bytes = (ptrdiff_t)view->width * WS_CELL;
    for (int y = first_row; y < end_row; y++, out += row_bytes) {
        /* The source may write past its row, which is harmless while later rows of ours lie there. */
        char *row = view->bytes && (end_row - 1 - y) * row_bytes >= 64 ? out : spare;
        context->pixel_row(context->pixel_context, y, (uint8_t *)row, worker);
        context->kernels->adopt_bytes(row, view->width);
        if (!view->bytes) {
            float *const planes[3] = {(float *)out, (float *)(out + pitch), (float *)(out + 2 * pitch)};
            context->kernels->dequantize(row, planes, 3, view->width, 1.0F / UINT8_MAX, 0);
        } else if (row != out) {
            memcpy(out, row, (size_t)row_bytes);
        }
    }
}

static ws_status prepare_pixels(ws_step *step, ws_error *err)
{
    return ws_step_need_scratch(step, (double)ws_pixel_spare_bytes(step->out[0]), err);
}

static void run_pixels(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *out = step->out[0];
    ws_fetch_pixels(step->context, out, part->first_row, part->end_row, ws_part_row(out, part, 0), out->pitch,
                    part->scratch, part->worker);
}

static void run_floats_and_bytes(const ws_step *step, const ws_step_part *part)
{
    const ws_kernels *k = step->context->kernels;
    const bool to_bytes = step->out[0]->bytes;
    const ws_tensor_view *bytes = to_bytes ? step->out[0] : step->in[0];
    const ws_tensor_view *floats = to_bytes ? step->in[0] : step->out[0];
    const ws_epilogue epilogue = ws_step_epilogue(step);
    const int cells = ws_part_cells(bytes, part);
    for (int p = 0; p < bytes->planes; p++) {
        const int channels = ws_min(floats->planes - 4 * p, 4);
        float *rows[4] = {0};
        for (int c = 0; c < channels; c++)
            rows[c] = ws_part_row(floats, part, 4 * p + c);
        if (to_bytes)
            k->quantize((const float *const *)rows, channels, ws_part_row(bytes, part, p), cells,
                        bytes->quant.scale, &epilogue);
        else
            k->dequantize(ws_part_row(bytes, part, p), rows, channels, cells, bytes->quant.scale,
                          bytes->quant.zero);
    }
}

/* A change of scale is a sum of one term. The weights keep 14 bits, so the error before the last rounding is
 * a few hundredths of the coarsest input's step. */
static ws_status prepare_byte_sum(ws_step *step, ws_error *err)
{
    (void)err;
    ws_byte_sum *sum = step->state;
    double ratios[2] = {0};
    for (int i = 0; i < step->node->input_count; i++)
        ratios[i] = (double)step->in[i]->quant.scale / step->out[0]->quant.scale;
    sum->shift = 14;
    while (ldexp(ratios[0] + ratios[1], sum->shift) > INT8_MAX)
        sum->shift--;
    double start = 0;
    for (int i = 0; i < step->node->input_count; i++) {
        const double weight = ldexp(ratios[i], sum->shift);
        sum->coarse[i] = (int8_t)lrint(weight);
        sum->fine[i] = (int8_t)lrint((weight - sum->coarse[i]) * 128);
        start -= (sum->coarse[i] + sum->fine[i] / 128.0) * step->in[i]->quant.zero;
    }
    /* Stored bytes are shifted by 128 or not at all, which moves either sum by a whole number. */
    const int unit = 128 * (sum->coarse[0] + sum->coarse[1]) + sum->fine[0] + sum->fine[1];
    sum->start = (int)lrint(start) + unit * (step->context->kernels->byte_shift / 128);
    sum->epilogue = ws_step_epilogue(step);
    return WS_OK;
}

static void run_byte_sum(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *last = step->in[step->node->input_count - 1];
    const ws_tensor_view *out = step->out[0];
    for (int p = part->first_plane; p < part->end_plane; p++)
        step->context->kernels->add_bytes(step->state, ws_part_row(step->in[0], part, p),
                                          ws_part_row(last, part, p), ws_part_row(out, part, p),
                                          ws_part_cells(out, part));
}

void ws_choose_convert(ws_step *step)
{
    static const ws_step_methods pixels = {
        .traits = WS_BY_ROWS, .prepare = prepare_pixels, .run = run_pixels};
    static const ws_step_methods mixed = {.traits = WS_BY_ROWS | WS_POINTWISE, .run = run_floats_and_bytes};
    static const ws_step_methods byte_sum = {
        WS_BY_ROWS | WS_POINTWISE, sizeof(ws_byte_sum), prepare_byte_sum, NULL, run_byte_sum, NULL};
    if (step->node->input_count == 0)
        step->kind = &pixels;
    else
        step->kind = step->in[0]->bytes && step->out[0]->bytes ? &byte_sum : &mixed;
}
