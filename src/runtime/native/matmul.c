/* A matrix product is a 1x1 convolution: the rows of b are its planes, and a holds its weights. */
#include <string.h>

#include "runtime/native/kinds.h"

static size_t matrix_bytes(const ws_tensor_view *view)
{
    return (size_t)view->height * (size_t)view->width * WS_CELL;
}

static ws_status prepare(ws_step *step, ws_error *err)
{
    const double tile_bytes = sizeof(ws_tile) + (double)step->in[0]->width * sizeof(ws_term);
    return ws_step_need_scratch(step,
                                ws_div_up(step->band_rows, 4) * tile_bytes +
                                    (double)(step->in[1]->constant ? matrix_bytes(step->in[1]) : 0),
                                err);
}

/* Returns the end of the terms. */
static ws_term *pack_rows(const ws_step *step, const float *a, int rows, ws_tile *tiles)
{
    const int depth = step->in[0]->width;
    const int32_t row_bytes = step->out[0]->width * WS_CELL;
    ws_term *terms = (ws_term *)(tiles + ws_div_up(rows, 4));
    for (int row = 0; row < rows; row += 4, tiles++) {
        *tiles = (ws_tile){
            .terms = terms, .count = depth, .outputs = ws_min(rows - row, 4), .offset = row * row_bytes};
        for (int k = 0; k < depth; k++, terms++) {
            terms->offset = k * row_bytes;
            for (int o = 0; o < 4; o++)
                terms->weight.real[o] = a[(ptrdiff_t)ws_min(row + o, rows - 1) * depth + k];
        }
    }
    return terms;
}

static void run(const ws_step *step, const ws_step_part *part)
{
    const ws_tensor_view *out = step->out[0];
    const int rows = part->end_row - part->first_row;
    ws_tile *tiles = (ws_tile *)part->scratch;
    const ws_gemm gemm = {tiles, ws_div_up(rows, 4), (ptrdiff_t)out->width * WS_CELL, ws_step_epilogue(step)};
    for (int p = 0; p < out->planes; p++) {
        void *spare =
            pack_rows(step, ws_broadcast_row(step->in[0], part->image, p, part->first_row), rows, tiles);
        const void *b = ws_broadcast_row(step->in[1], part->image, p, 0);
        if (step->in[1]->constant) /* the kernel reads past the end */
            b = memcpy(spare, b, matrix_bytes(step->in[1]));
        step->context->kernels->gemm_f32(&gemm, b, ws_part_row(out, part, p), out->width);
    }
}

const ws_step_methods ws_step_matmul = {.traits = WS_BY_ROWS, .prepare = prepare, .run = run};
