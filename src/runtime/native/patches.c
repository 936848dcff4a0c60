#include "runtime/native/patches.h"

bool ws_window_is_pointwise(const ws_window *window, const ws_tensor_view *in, const ws_tensor_view *out)
{
    bool pointwise = in->height == out->height && in->width == out->width;
    for (int d = 0; d < 2; d++)
        pointwise &= window->kernel[d] == 1 && window->stride[d] == 1 && window->pad_begin[d] == 0;
    return pointwise;
}

bool ws_window_uses_bf16(const ws_step *step, const ws_tensor_view *weights)
{
    enum { MOST_WEIGHTS = 1 << 20 }; /* oneDNN is faster with more */
    const ws_session_options *options = &step->context->options;
    return options->training && options->bf16 && ws_isa_has_bf16(options->isa) && !step->in[0]->bytes &&
           step->node->attrs.window.groups == 1 &&
           (int64_t)weights->images * weights->channels * weights->height * weights->width <= MOST_WEIGHTS;
}

static void place_taps(ws_patches *p, const ws_window *window, int d, bool transposed)
{
    p->kernel[d] = window->kernel[d];
    p->stride[d] = transposed ? 1 : window->stride[d];
    p->phases[d] = transposed ? window->stride[d] : 1;
    for (int k = 0; k < p->kernel[d]; k++) {
        const int reach = k * window->dilation[d] - window->pad_begin[d];
        const int whole = ws_div_down(reach, p->phases[d]);
        p->taps[d][k] = (ws_tap){.shift = transposed ? -whole : reach, .phase = reach - whole * p->phases[d]};
    }
}

/* Goes through the kernel rows from the highest input row down, so that each band starts at its first. */
static void group_rows(ws_patches *p, bool transposed)
{
    for (int i = 0; i < p->kernel[0]; i++) {
        ws_tap *tap = &p->taps[0][transposed ? p->kernel[0] - 1 - i : i];
        while (tap->band < p->band_count && (tap->shift - p->bands[tap->band].shift) % p->stride[0] != 0)
            tap->band++;
        if (tap->band == p->band_count)
            p->bands[p->band_count++].shift = tap->shift;
        tap->row = (tap->shift - p->bands[tap->band].shift) / p->stride[0];
        p->bands[tap->band].extra_rows = tap->row;
    }
}

ws_status ws_patches_plan(ws_patches *p, ws_step *step, const ws_tensor_view *out, int rows, uint32_t pad,
                          ws_pairing pairing, ws_error *err)
{
    const ws_window *window = &step->node->attrs.window;
    const bool transposed = step->node->op == WS_OP_CONV_TRANSPOSE;
    *p = (ws_patches){.step = step,
                      .in = step->in[0],
                      .pairing = pairing,
                      .planes = ws_div_up(step->in[0]->planes, pairing == WS_PAIR_CHANNELS ? 2 : 1),
                      .pad = pad,
                      .pointwise = ws_window_is_pointwise(window, step->in[0], out)};
    p->direct = p->pointwise && !pairing;
    p->bands = WS_TRY_ALLOC(ws_step_alloc(step, (size_t)window->kernel[0], sizeof *p->bands), err);
    p->taps[0] = WS_TRY_ALLOC(
        ws_step_alloc(step, (size_t)window->kernel[0] + (size_t)window->kernel[1], sizeof(ws_tap)), err);
    p->taps[1] = p->taps[0] + window->kernel[0];
    place_taps(p, window, 0, transposed);
    place_taps(p, window, 1, transposed);
    group_rows(p, transposed);
    p->width = ws_div_up(out->width, p->phases[1]);
    if (p->direct)
        return WS_OK;

    const double plane_cells = ((double)rows + p->bands[0].extra_rows) * p->width;
    const double planes = (double)p->planes * p->kernel[1] * p->band_count;
    const double pixel_rows =
        fmin((double)rows * p->stride[0] + (window->kernel[0] - 1) * window->dilation[0], p->in->height);
    const double pixel_cells = step->pulls_pixels || pairing ? (pixel_rows + 1) * p->in->width : 0;
    WS_TRY(ws_step_need_scratch(
        step, (plane_cells + 32) * planes * WS_CELL + (pixel_cells + 32) * 4 * WS_CELL + 2 * WS_KERNEL_SLACK,
        err));
    p->pitch = (ptrdiff_t)ws_plane_pitch((size_t)plane_cells);
    p->pixel_pitch = (ptrdiff_t)ws_plane_pitch((size_t)pixel_cells);
    p->pixel_offset = p->bytes = (size_t)p->pitch * (size_t)planes + WS_KERNEL_SLACK;
    if (step->pulls_pixels)
        p->bytes += (size_t)p->pixel_pitch * (size_t)p->in->planes + ws_pixel_spare_bytes(p->in);
    else if (pairing)
        p->bytes += (size_t)p->pixel_pitch + WS_KERNEL_SLACK;
    return WS_OK;
}

static ptrdiff_t copy_offset(const ws_patches *p, int plane, int band, int kx)
{
    return (((ptrdiff_t)plane * p->band_count + band) * p->kernel[1] + kx) * p->pitch;
}

int32_t ws_patches_offset(const ws_patches *p, int plane, int ky, int kx)
{
    if (p->direct)
        return p->in->offsets[plane];
    const ws_tap *tap = &p->taps[0][ky];
    return (int32_t)(copy_offset(p, plane, tap->band, kx) + (ptrdiff_t)tap->row * p->width * WS_CELL);
}

static void fill_rows(const ws_patches *p, char *copy, int first, int end)
{
    uint32_t *cells = (uint32_t *)copy;
    const uint32_t pad = p->pad;
    for (int i = first * p->width, last = end * p->width; i < last; i++)
        cells[i] = pad;
}

/* `source` holds one plane from input row `source_row` on. */
static void copy_plane(const ws_patches *p, const ws_step_part *part, int plane, const char *source,
                       int source_row)
{
    const int stride = p->stride[0];
    ws_gather gather = {.width = p->in->width,
                        .out_width = p->width,
                        .stride = p->stride[1],
                        .row_step = (ptrdiff_t)stride * p->in->width,
                        .pad = p->pad};
    for (int b = 0; b < p->band_count; b++) {
        const int top = part->first_row * stride + p->bands[b].shift;
        const int rows = part->end_row - part->first_row + p->bands[b].extra_rows;
        const int begin = ws_min(ws_div_up(ws_max(-top, 0), stride), rows);
        const int end = ws_clamp(ws_div_up(ws_max(p->in->height - top, 0), stride), begin, rows);
        for (int kx = 0; kx < p->kernel[1]; kx++) {
            char *copy = part->scratch + copy_offset(p, plane, b, kx);
            gather.first = p->taps[1][kx].shift;
            fill_rows(p, copy, 0, begin);
            if (begin < end)
                p->step->context->kernels->gather(
                    &gather, source + (ptrdiff_t)(top + begin * stride - source_row) * p->in->width * WS_CELL,
                    copy + (ptrdiff_t)begin * p->width * WS_CELL, end - begin);
            fill_rows(p, copy, end, rows);
        }
    }
}

/* Rows `first` to `end` - 1 of a plane of pairs. An odd last channel is paired with itself. */
static void pair_rows(const ws_patches *p, const ws_step_part *part, int plane, int first, int end, char *to)
{
    const ws_tensor_view *in = p->in;
    const char *base = ws_part_base(in, part, first);
    const bool channels = p->pairing == WS_PAIR_CHANNELS;
    const char *low = base + in->offsets[channels ? 2 * plane : plane];
    const char *high =
        channels ? base + in->offsets[ws_min(2 * plane + 1, in->planes - 1)] : low + in->image_stride;
    p->step->context->kernels->pair_bf16((const float *)low, (const float *)high, to,
                                         (end - first) * in->width);
}

const char *ws_patches_load(const ws_patches *p, const ws_step_part *part)
{
    const ws_tensor_view *in = p->in;
    if (p->direct)
        return ws_part_base(in, part, part->first_row);
    /* A transposed window's first tap reads its lowest row. */
    const int shifts[2] = {p->taps[0][0].shift, p->taps[0][p->kernel[0] - 1].shift};
    const int first = ws_clamp(part->first_row * p->stride[0] + ws_min(shifts[0], shifts[1]), 0, in->height);
    const int end =
        ws_clamp((part->end_row - 1) * p->stride[0] + ws_max(shifts[0], shifts[1]) + 1, first, in->height);
    char *pixels = part->scratch + p->pixel_offset;
    if (p->step->pulls_pixels)
        ws_fetch_pixels(p->step->context, in, first, end, pixels, p->pixel_pitch,
                        pixels + in->planes * p->pixel_pitch, part->worker);
    for (int plane = 0; plane < p->planes; plane++) {
        if (p->pairing)
            pair_rows(p, part, plane, first, end, p->pointwise ? part->scratch + plane * p->pitch : pixels);
        if (p->pointwise)
            continue;
        if (p->pairing || p->step->pulls_pixels)
            copy_plane(p, part, plane, pixels + (p->pairing ? 0 : plane * p->pixel_pitch), first);
        else
            copy_plane(p, part, plane, ws_view_row(in, part->image, plane, 0), 0);
    }
    return part->scratch;
}
