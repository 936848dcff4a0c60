/* Float 3x3 convolutions at stride 1, and their transposes, as 36 pointwise ones (kernels/winograd.c). */
#include <string.h>

#include "runtime/native/kinds.h"

enum {
    SIDE = WS_WINOGRAD_SIDE,
    STEP = WS_WINOGRAD_STEP,
    POINTS = SIDE * SIDE,
    WIDEST_VECTOR = 16,
    /* Below these, the transforms or the idle lanes cost more than is saved. */
    MIN_CHANNELS = 8,
    MIN_PATCHES = 12,
    BAND_PATCHES = 40,      /* that share one pass over the weights */
    MAX_FILTERS = 256 * 256 /* the weights grow fivefold */
};

typedef struct winograd {
    ws_tile *tiles; /* point by point, as are their terms */
    ws_term *terms;
    int tiles_per_point;
    ptrdiff_t plane_pitch, point_pitch; /* in floats */
} winograd;

static ws_status prepare(ws_step *step, ws_error *err)
{
    winograd *w = step->state;
    const int ins = step->in[0]->planes, outs = step->out[0]->planes;
    const int across = ws_div_up(step->out[0]->width, STEP), down = ws_div_up(step->band_rows, STEP);
    w->plane_pitch = (ptrdiff_t)ws_align_up((size_t)across * (size_t)down, WIDEST_VECTOR);
    WS_TRY(
        ws_step_need_scratch(step,
                             WS_CELL * ((POINTS + 1) * ((double)w->plane_pitch * ws_max(ins, outs) + 32) +
                                        (double)STEP * SIDE * (double)ws_winograd_spare_pitch(across, down)),
                             err));
    w->point_pitch = (ptrdiff_t)ws_plane_pitch((size_t)w->plane_pitch * (size_t)ws_max(ins, outs)) / WS_CELL;
    w->tiles_per_point = ws_div_up(outs, 4);
    const int tiles = POINTS * w->tiles_per_point;
    w->tiles = WS_TRY_ALLOC(ws_step_alloc(step, (size_t)tiles, sizeof *w->tiles), err);
    w->terms = WS_TRY_ALLOC(ws_step_alloc(step, (size_t)tiles * (size_t)ins, sizeof *w->terms), err);
    for (int t = 0; t < tiles; t++) {
        const int first_out = t % w->tiles_per_point * 4;
        ws_term *terms = w->terms + (ptrdiff_t)t * ins;
        w->tiles[t] = (ws_tile){.terms = terms,
                                .count = ins,
                                .outputs = ws_min(outs - first_out, 4),
                                .offset = (int32_t)(first_out * w->plane_pitch * WS_CELL)};
        for (int in = 0; in < ins; in++)
            terms[in].offset = (int32_t)(in * w->plane_pitch * WS_CELL);
    }
    return WS_OK;
}

/* The same tap of four output channels. */
typedef float four __attribute__((vector_size(16)));

static void spread_taps(four a, four b, four c, four out[SIDE])
{
    const four near = (a + c) * (-1.0F / 6), far = a * (1.0F / 24) + c * (1.0F / 6);
    out[0] = a * 0.25F;
    out[1] = near - b * (1.0F / 6);
    out[2] = near + b * (1.0F / 6);
    out[3] = far + b * (1.0F / 12);
    out[4] = far - b * (1.0F / 12);
    out[5] = c;
}

/* At stride 1 the transpose is the same filter, turned about. */
static void read_taps(const ws_step *step, int first_out, int in, four taps[9])
{
    const bool transposed = step->node->op == WS_OP_CONV_TRANSPOSE;
    const int ins = step->in[0]->planes, outs = step->out[0]->planes;
    for (int o = 0; o < 4; o++) {
        const int out = ws_min(first_out + o, outs - 1);
        const float *filter =
            ws_view_floats(step->in[1]) + (ptrdiff_t)9 * (transposed ? in * outs + out : out * ins + in);
        for (int tap = 0; tap < 9; tap++)
            taps[tap][o] = filter[transposed ? 8 - tap : tap];
    }
}

static void load_tile(void *context, int tile, int worker)
{
    (void)worker;
    const ws_step *step = context;
    const winograd *w = step->state;
    const int ins = step->in[0]->planes;
    for (int in = 0; in < ins; in++) {
        four taps[9], columns[3][SIDE], points[SIDE];
        read_taps(step, 4 * tile, in, taps);
        for (int x = 0; x < 3; x++)
            spread_taps(taps[x], taps[3 + x], taps[6 + x], columns[x]);
        for (int y = 0; y < SIDE; y++) {
            spread_taps(columns[0][y], columns[1][y], columns[2][y], points);
            for (int x = 0; x < SIDE; x++)
                memcpy(&w->terms[((y * SIDE + x) * w->tiles_per_point + tile) * ins + in].weight, &points[x],
                       sizeof(four));
        }
    }
}

static void load_weights(const ws_step *step)
{
    ws_pool_run(step->context->options.pool, ((const winograd *)step->state)->tiles_per_point, load_tile,
                (void *)step);
}

static void run(const ws_step *step, const ws_step_part *part)
{
    const winograd *w = step->state;
    const ws_kernels *k = step->context->kernels;
    const ws_tensor_view *in = step->in[0], *out = step->out[0];
    const ws_winograd plan = {in->height,    in->width,      part->first_row,
                              part->end_row, w->point_pitch, ws_step_epilogue(step).floor};
    const int patches = ws_div_up(in->width, STEP) * ws_div_up(part->end_row - part->first_row, STEP);
    /* Each point's sums replace the inputs of the point before, which are still in cache. */
    float *sums = (float *)part->scratch, *inputs = sums + w->point_pitch,
          *spare = inputs + POINTS * w->point_pitch;
    for (int p = 0; p < in->planes; p++)
        k->winograd_in(&plan, ws_view_row(in, part->image, p, 0), spare, inputs + p * w->plane_pitch);
    for (ptrdiff_t point = 0; point < POINTS; point++) {
        const ws_gemm gemm = {w->tiles + point * w->tiles_per_point,
                              w->tiles_per_point,
                              w->plane_pitch * WS_CELL,
                              {.floor = -INFINITY}};
        k->gemm_f32(&gemm, (char *)(inputs + point * w->point_pitch), (char *)(sums + point * w->point_pitch),
                    (int)ws_align_up((size_t)patches, (size_t)k->lanes));
    }
    for (int p = 0; p < out->planes; p++)
        k->winograd_out(&plan, sums + p * w->plane_pitch,
                        step->node->input_count > 2 ? ws_view_floats(step->in[2])[p] : 0,
                        ws_part_row(out, part, p));
}

bool ws_choose_winograd(ws_step *step)
{
    static const ws_step_methods kind = {WS_BY_ROWS, sizeof(winograd), prepare, load_weights, run, NULL};
    const ws_window *w = &step->node->attrs.window;
    const ws_tensor_view *in = step->in[0], *out = step->out[0];
    const int across = ws_div_up(out->width, STEP);
    bool fits = !in->bytes && w->groups == 1 && in->height == out->height && in->width == out->width &&
                ws_min(in->planes, out->planes) >= MIN_CHANNELS && in->planes * out->planes <= MAX_FILTERS &&
                across * ws_div_up(out->height, STEP) >= MIN_PATCHES;
    for (int d = 0; d < 2; d++)
        fits &= w->kernel[d] == 3 && w->stride[d] == 1 && w->dilation[d] == 1 && w->pad_begin[d] == 1;
    if (fits) {
        step->kind = &kind;
        step->fastest = true;
        step->row_unit = STEP;
        step->least_rows = STEP * ws_div_up(BAND_PATCHES, across);
    }
    return fits;
}
