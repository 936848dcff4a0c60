/* Convolutions and transposed convolutions of any shape, on floats or bytes. */
#include <string.h>

#include "runtime/native/conv_pack.h"

typedef struct conv {
    ws_patches patches;
    ws_packed_conv packed;
    void (*gemm)(const ws_gemm *gemm, const char *in, char *out, int count);
    bool interleaves;
} conv;

static ws_status prepare(ws_step *step, ws_error *err)
{
    conv *c = step->state;
    const ws_tensor_view *out = step->out[0];
    const ws_kernels *k = step->context->kernels;
    const ws_patches *p = &c->patches;
    c->gemm = !step->in[0]->bytes ? k->gemm_f32 : out->bytes ? k->gemm_bytes : k->gemm_bytes_to_f32;
    WS_TRY(ws_patches_plan(&c->patches, step, out, step->band_rows, ws_zero_cell(step, step->in[0]), err));
    c->interleaves = p->phases[0] > 1 || p->phases[1] > 1;
    if (!c->interleaves)
        return ws_conv_pack(&c->packed, p, out->pitch, err);
    const size_t pitch = ws_plane_pitch((size_t)step->band_rows * (size_t)p->width);
    WS_TRY(ws_step_need_scratch(
        step, (double)p->bytes + (double)pitch * out->planes * p->phases[0] * p->phases[1], err));
    return ws_conv_pack(&c->packed, p, (ptrdiff_t)pitch, err);
}

static void load_weights(const ws_step *step)
{
    ws_conv_load_weights(&((const conv *)step->state)->packed, step);
}

static void interleave(const ws_step *step, const ws_step_part *part, const char *phases, int plane)
{
    const conv *c = step->state;
    const ws_tensor_view *out = step->out[0];
    const int down = c->patches.phases[0];
    const int across = c->patches.phases[1];
    for (int y = part->first_row * down; y < ws_min(part->end_row * down, out->height); y++) {
        uint32_t *row = ws_part_row_at(out, part, plane, y);
        for (int phase = 0; phase < across; phase++) {
            const char *from =
                phases +
                ((ptrdiff_t)(y % down * across + phase) * out->planes + plane) * c->packed.gemm.out_pitch +
                (ptrdiff_t)(y / down - part->first_row) * c->patches.width * WS_CELL;
            for (int x = phase, width = out->width; x < width; x += across, from += WS_CELL)
                memcpy(row + x, from, WS_CELL);
        }
    }
}

static void run(const ws_step *step, const ws_step_part *part)
{
    const conv *c = step->state;
    char *out = c->interleaves ? part->scratch + c->patches.bytes : ws_part_row(step->out[0], part, 0);
    c->gemm(&c->packed.gemm, ws_patches_load(&c->patches, part), out,
            (part->end_row - part->first_row) * c->patches.width);
    for (int plane = 0; c->interleaves && plane < step->planes; plane++)
        interleave(step, part, out, plane);
}

static const ws_step_methods windowed = {WS_BY_ROWS, sizeof(conv), prepare, load_weights, run, NULL};
static const ws_step_methods pointwise = {
    WS_BY_ROWS | WS_POINTWISE, sizeof(conv), prepare, load_weights, run, NULL};

void ws_choose_conv(ws_step *step)
{
    const ws_window *window = &step->node->attrs.window;
    if (ws_choose_winograd(step))
        return;
    step->kind = ws_window_is_pointwise(window, step->in[0], step->out[0]) ? &pointwise : &windowed;
    if (step->node->op == WS_OP_CONV_TRANSPOSE)
        step->rows = ws_div_up(step->rows, window->stride[0]);
}

bool ws_native_can_pull_pixels(const ws_step *step)
{
    return step->kind == &windowed && step->node->op == WS_OP_CONV && step->in[1]->constant;
}
