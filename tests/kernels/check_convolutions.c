/* Cases for the dense and depthwise convolutions, and their gradients. */
#include "kernels/trial.h"

enum { PLANES = 6 };

/* The terms come in chains of every length, whose weights keep to int8_limits.h. */
static void fill_byte_tile(trial *t, ws_tile *tile, ws_term *terms)
{
    for (int kind = 0; kind < WS_CHAIN_LENGTHS; kind++) {
        const int length = WS_CHAIN >> kind, limit = WS_LANE_LIMIT / (2 * length);
        tile->chained[kind] = length * any_size(t, kind + 1 == WS_CHAIN_LENGTHS, 2);
        for (int i = 0; i < tile->chained[kind]; i++, tile->count++)
            for (int w = 0; w < 16; w++) {
                const int weight = any(t, -limit, limit);
                terms[tile->count].weight.bytes[w / 4][w % 4] = (int8_t)weight;
                tile->start[w / 4] -= weight * (128 - t->kernels->byte_shift);
            }
    }
    for (int o = 0; o < 4; o++)
        tile->scale[o] = (float)any(t, 1, 64) / 8192;
}

static void fill_float_tile(trial *t, ws_tile *tile, ws_term *terms)
{
    tile->count = any_size(t, 1, 30);
    for (int i = 0; i < 4 * tile->count; i++)
        terms[i / 4].weight.real[i % 4] = any_float(t);
    for (int o = 0; o < 4; o++)
        tile->bias[o] = any_float(t);
}

static ws_gemm any_gemm(trial *t, int count, bool bytes, int planes_per_tile, int *planes)
{
    ws_gemm gemm = {.tile_count = any_size(t, 1, 4), .out_pitch = (ptrdiff_t)count * WS_CELL};
    ws_tile *tiles = zeros(t, gemm.tile_count, sizeof *tiles);
    *planes = 0;
    for (ws_tile *tile = tiles; tile < tiles + gemm.tile_count; tile++) {
        ws_term *terms = zeros(t, 4 * WS_CHAIN, sizeof *terms);
        *tile = (ws_tile){.terms = terms, .offset = *planes * count * WS_CELL};
        tile->outputs = tile + 1 < tiles + gemm.tile_count ? 4 : any(t, 1, 4);
        *planes += ws_min(tile->outputs, planes_per_tile);
        (bytes ? fill_byte_tile : fill_float_tile)(t, tile, terms);
        for (int i = 0; i < tile->count; i++)
            terms[i].offset = any(t, 0, (PLANES - 1) * count) * WS_CELL;
    }
    gemm.tiles = tiles;
    gemm.epilogue = any_epilogue(t);
    return gemm;
}

void check_gemm_f32(trial *t)
{
    int count = any_size(t, 1, 160), planes = 0;
    const ws_gemm gemm = any_gemm(t, count, false, 4, &planes);
    char *in = (char *)random_floats(t, PLANES * count), *out = (char *)float_output(t, planes * count);
    CALL(t, gemm_f32, &gemm, in, out, count);
}

/* Each of any_float's values is a bfloat16 too, so that the sums stay exact. */
static void make_pairs(trial *t, void *cells, int count)
{
    ws_kernels_for(WS_ISA_C)->pair_bf16(random_floats(t, count), random_floats(t, count), cells, count);
}

void check_gemm_bf16(trial *t)
{
    const int count = any_size(t, 1, 160), outputs = any_size(t, 1, 24), term_count = any_size(t, 1, 30);
    const int tile_count = 2 * ws_div_up(outputs, 8);
    ws_tile *tiles = zeros(t, tile_count, sizeof *tiles);
    for (int i = 0; i < tile_count; i++) {
        ws_term *terms = zeros(t, term_count, sizeof *terms);
        tiles[i] = (ws_tile){terms, term_count, .outputs = ws_clamp(outputs - 4 * i, 0, 4),
                             .offset = 4 * i * count * WS_CELL, .bias = {any_float(t), 1, 2, any_float(t)}};
        for (int k = 0; k < term_count; k++) {
            terms[k].offset =
                i % 2 ? tiles[i - 1].terms[k].offset : any(t, 0, (PLANES - 1) * count) * WS_CELL;
            make_pairs(t, terms[k].weight.pairs, 4);
        }
    }
    const ws_gemm gemm = {tiles, tile_count, (ptrdiff_t)count * WS_CELL, any_epilogue(t)};
    char *in = (char *)random_floats(t, PLANES * count), *out = (char *)float_output(t, outputs * count);
    make_pairs(t, in, PLANES * count);
    if (all_run_bf16())
        CALL(t, gemm_bf16, &gemm, in, out, count);
}

void check_gemm_bytes(trial *t)
{
    int count = any_size(t, 1, 160), planes = 0;
    const ws_gemm gemm = any_gemm(t, count, true, 1, &planes);
    char *in = random_cells(t, PLANES * count), *out = cell_output(t, planes * count);
    CALL(t, gemm_bytes, &gemm, in, out, count);
}

void check_gemm_bytes_to_f32(trial *t)
{
    int count = any_size(t, 1, 160), planes = 0;
    const ws_gemm gemm = any_gemm(t, count, true, 4, &planes);
    char *in = random_cells(t, PLANES * count), *out = (char *)float_output(t, planes * count);
    t->tolerance = 0;
    CALL(t, gemm_bytes_to_f32, &gemm, in, out, count);
}

static ws_winograd any_winograd(trial *t, int *across, int *down)
{
    ws_winograd plan = {.width = any_size(t, 1, 140)};
    plan.height = any_size(t, 1, 20);
    plan.end_row = any_size(t, 1, plan.height);
    plan.first_row = plan.end_row - any_size(t, 1, plan.end_row);
    plan.floor = any_floor(t);
    *across = ws_div_up(plan.width, WS_WINOGRAD_STEP);
    *down = ws_div_up(plan.end_row - plan.first_row, WS_WINOGRAD_STEP);
    plan.point_pitch = (ptrdiff_t)ws_div_up(*across * *down, 16) * 16;
    return plan;
}

void check_winograd_in(trial *t)
{
    int across = 0, down = 0;
    const ws_winograd plan = any_winograd(t, &across, &down);
    const float *in = random_floats(t, plan.width * plan.height);
    float *spare = new_output(t, SCRATCH, 24 * (size_t)ws_winograd_spare_pitch(across, down) * WS_CELL, 0);
    float *points = float_output(t, 36 * (int)plan.point_pitch);
    CALL(t, winograd_in, &plan, in, spare, points);
}

void check_winograd_out(trial *t)
{
    int across = 0, down = 0;
    const ws_winograd plan = any_winograd(t, &across, &down);
    const float *points = random_floats(t, 36 * (int)plan.point_pitch), bias = any_float(t);
    float *out = float_output(t, plan.width * (plan.end_row - plan.first_row));
    CALL(t, winograd_out, &plan, points, bias, out);
}

void check_correlate(trial *t)
{
    enum { MOST = 9 };
    const int count = any_size(t, 1, 100), inputs = any_size(t, 1, MOST), outputs = any_size(t, 1, MOST);
    const int images = any_size(t, 1, 3), image = MOST * count;
    int32_t offsets[MOST];
    for (int i = 0; i < MOST; i++)
        offsets[i] = (MOST - 1 - i) * count * WS_CELL;
    const ws_correlation plan = {offsets,
                                 offsets,
                                 inputs,
                                 outputs,
                                 images - 1,
                                 (ptrdiff_t)image * WS_CELL,
                                 (ptrdiff_t)image * WS_CELL,
                                 any_bf16(t)};
    float *in = random_floats(t, images * image), *out = random_floats(t, images * image);
    if (plan.bf16) {
        make_pairs(t, in, images * image);
        make_pairs(t, out, images * image);
    }
    float *dw = float_output(t, inputs * outputs);
    dw[0] = 1; /* to be added to */
    CALL(t, correlate, &plan, (const char *)in, (const char *)out, count, dw);
}

/* With a range of output rows. */
static ws_depthwise any_window(trial *t, int most_stride, int *y0, int *y1)
{
    ws_depthwise shape = {.width = any_size(t, 1, 100)};
    shape.height = any_size(t, 1, 12);
    shape.stride = any(t, 1, most_stride);
    shape.out_width = ws_div_up(shape.width, shape.stride);
    shape.epilogue = any_epilogue(t);
    *y1 = any_size(t, 1, ws_div_up(shape.height, shape.stride));
    *y0 = *y1 - any_size(t, 1, *y1);
    return shape;
}

void check_depthwise_f32(trial *t)
{
    int y0 = 0, y1 = 0;
    const ws_depthwise shape = any_window(t, 2, &y0, &y1);
    const float *filter = random_floats(t, 10), *in = random_floats(t, shape.width * shape.height);
    float *out = float_output(t, shape.out_width * (y1 - y0));
    CALL(t, depthwise_f32, &shape, filter, in, out, y0, y1);
}

void check_depthwise_bytes(trial *t)
{
    int y0 = 0, y1 = 0;
    ws_depthwise shape = any_window(t, 2, &y0, &y1);
    const int stored_zero = any(t, 0, 255) - t->kernels->byte_shift;
    shape.pad = (uint8_t)stored_zero * 0x01010101U;
    ws_depthwise_bytes filter = {.narrow = any(t, 0, 1)};
    const int limit = filter.narrow ? 13 : 127; /* nine products and the bias fit 16 bits */
    for (int c = 0; c < 4; c++) {
        filter.start[c] = any(t, -2000, 2000);
        filter.multiplier[c] = (int16_t)any(t, 1, 2000);
        filter.scale[c] = (float)any(t, 1, 64) / 8192;
        for (int i = 0; i < 9; i++) {
            filter.weights[i][c] = (int8_t)any(t, -limit, limit);
            filter.start[c] -= filter.weights[i][c] * stored_zero;
        }
    }
    void *in = random_cells(t, shape.width * shape.height),
         *out = cell_output(t, shape.out_width * (y1 - y0));
    CALL(t, depthwise_bytes, &shape, &filter, in, out, y0, y1);
}

void check_depthwise_transposed(trial *t)
{
    int y0 = 0, y1 = 0;
    const ws_depthwise shape = any_window(t, 1, &y0, &y1);
    const float *filter = random_floats(t, 10), *in = random_floats(t, shape.width * shape.height);
    float *out = float_output(t, 4 * shape.width * (y1 - y0));
    CALL(t, depthwise_transposed, &shape, filter, in, out, y0, y1);
}

void check_depthwise_correlate(trial *t)
{
    int y0 = 0, rows = 0;
    const ws_depthwise shape = any_window(t, 2, &y0, &rows);
    const float *in = random_floats(t, shape.width * shape.height),
                *dy = random_floats(t, shape.out_width * rows);
    float *dw = float_output(t, 9);
    dw[0] = 1; /* to be added to */
    CALL(t, depthwise_correlate, &shape, in, dy, rows, dw);
}
