/* An output row is made in three steps: blend the source rows under it, filter along the result, and, for
 * YUV, convert the colours, which is cheapest once the picture is small. */
#include "image/resample.h"

#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "image/taps.h"
#include "kernels/kernels.h"

enum { CACHE_LINE = 64 };

/* What is resized together: all the colours of an RGB frame, or one of Y, U and V. */
typedef struct component {
    int plane, subsampling_x, subsampling_y;
    ws_row_layout layout;
} component;

/* The ignored fourth byte repeats the third. */
static const struct {
    int count;
    component components[3];
} formats[] = {
    [WS_PIXEL_RGB] = {1, {{0, 1, 1, {3, 4, {0, 1, 2, 2}}}}},
    [WS_PIXEL_RGBX] = {1, {{0, 1, 1, {4, 4, {0, 1, 2, 2}}}}},
    [WS_PIXEL_BGR] = {1, {{0, 1, 1, {3, 4, {2, 1, 0, 0}}}}},
    [WS_PIXEL_GREY] = {1, {{0, 1, 1, {1, 4, {0, 0, 0, 0}}}}},
    [WS_PIXEL_YUV420] = {3, {{0, 1, 1, {1, 1, {0}}}, {1, 2, 2, {1, 1, {0}}}, {2, 2, 2, {1, 1, {0}}}}},
    [WS_PIXEL_NV12] = {3, {{0, 1, 1, {1, 1, {0}}}, {1, 2, 2, {2, 1, {0}}}, {1, 2, 2, {2, 1, {1}}}}},
    [WS_PIXEL_YUYV] = {3, {{0, 1, 1, {2, 1, {0}}}, {0, 2, 1, {4, 1, {1}}}, {0, 2, 1, {4, 1, {3}}}}},
};

/* By [bt709][full_range]. */
static const ws_yuv_matrix matrices[2][2] = {
    {{16, 149, 102, -25, -52, 129}, {0, 128, 90, -22, -46, 113}},
    {{16, 149, 115, -14, -34, 135}, {0, 128, 101, -12, -30, 119}},
};

typedef struct plane_plan {
    const ws_taps *rows; /* for each output row */
    size_t row_bytes;
    size_t scratch; /* where a worker keeps the blended row */
} plane_plan;

typedef struct component_plan {
    int plane;
    ws_row_filter filter; /* without blocks if the blended row is right as it is */
    size_t scratch;       /* where a worker keeps filtered Y, U or V */
} component_plan;

struct ws_resampler {
    ws_region region;
    const ws_kernels *kernels;
    ws_frame frame;
    int width, height, padded_width;
    int plane_count, component_count;
    plane_plan planes[3];
    component_plan components[3];
    uint8_t *scratch;
    size_t worker_bytes;
};

static size_t claim_scratch(ws_resampler *r, size_t bytes)
{
    const size_t start = r->worker_bytes;
    r->worker_bytes += ws_align_up(bytes, CACHE_LINE);
    return start;
}

static bool plan_component(ws_resampler *r, const component *c, ws_plane_shape shape, component_plan *plan)
{
    plane_plan *plane = &r->planes[c->plane];
    if (!plane->rows) {
        const ws_scaling down = {r->frame.height, c->subsampling_y, r->height};
        plane->rows = ws_taps_plan(&r->region, down, WS_BLEND_ONE);
        plane->row_bytes = (size_t)shape.width * (size_t)shape.channels;
        plane->scratch = claim_scratch(r, plane->row_bytes);
    }
    plan->plane = c->plane;
    plan->scratch = claim_scratch(r, (size_t)r->width);
    const ws_scaling across = {r->frame.width, c->subsampling_x, r->width};
    const bool unchanged =
        across.pixels == across.subsampling * across.outputs && c->layout.sample_bytes == c->layout.lanes;
    return plane->rows && (unchanged || ws_row_filter_plan(&r->region, across, &c->layout,
                                                           (int)plane->row_bytes, &plan->filter));
}

static ws_status plan_frame(ws_resampler *r, int workers, ws_error *err)
{
    ws_plane_shape shapes[3];
    r->plane_count = ws_frame_planes(r->frame.format, r->frame.width, r->frame.height, shapes);
    if (r->plane_count == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "unknown pixel format %d", (int)r->frame.format);
    r->component_count = formats[r->frame.format].count;
    for (int i = 0; i < r->component_count; i++) {
        const component *c = &formats[r->frame.format].components[i];
        if (!plan_component(r, c, shapes[c->plane], &r->components[i]))
            return WS_FAIL_MEMORY(err);
    }
    r->scratch = ws_region_alloc(&r->region, (size_t)workers, r->worker_bytes);
    return r->scratch ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_resampler_create(const ws_frame *like, const ws_resample_options *options,
                              ws_resampler **resampler, ws_error *err)
{
    *resampler = NULL;
    WS_TRY(ws_size_check(like->width, like->height, err));
    WS_TRY(ws_size_check(options->width, options->height, err));
    ws_resampler *r = WS_TRY_ALLOC(malloc(sizeof *r), err);
    *r = (ws_resampler){.kernels = ws_kernels_for(options->isa),
                        .frame = *like,
                        .width = options->width,
                        .height = options->height,
                        .padded_width = options->padded_width};
    const ws_status status = plan_frame(r, ws_max(options->workers, 1), err);
    if (status == WS_OK)
        *resampler = r;
    else
        ws_resampler_free(r);
    return status;
}

void ws_resampler_free(ws_resampler *resampler)
{
    if (resampler)
        ws_region_free(&resampler->region);
    free(resampler);
}

bool ws_resampler_fits(const ws_resampler *resampler, const ws_frame *frame)
{
    const ws_frame *planned = &resampler->frame;
    return frame->format == planned->format && frame->width == planned->width &&
           frame->height == planned->height;
}

void ws_resampler_bind(ws_resampler *resampler, const ws_frame *frame)
{
    resampler->frame = *frame;
}

static const uint8_t *blend_plane(const ws_resampler *r, int p, int y, uint8_t *scratch)
{
    const plane_plan *plane = &r->planes[p];
    const ws_taps *taps = &plane->rows[y];
    const uint8_t *first = r->frame.planes[p] + (size_t)taps->first * r->frame.strides[p];
    /* A row shorter than the filter's window has to be copied, or the filter would read past it. */
    if (taps->count == 1 && plane->row_bytes >= WS_FILTER_WINDOW)
        return first;
    uint8_t *blended = scratch + plane->scratch;
    r->kernels->blend_rows(first, r->frame.strides[p], taps->weights, taps->count, plane->row_bytes, blended);
    return blended;
}

static const uint8_t *filter_component(const ws_resampler *r, const component_plan *c, const uint8_t *row,
                                       uint8_t *out)
{
    if (c->filter.blocks == 0)
        return row;
    r->kernels->filter_row(&c->filter, row, out);
    return out;
}

void ws_resampler_row(void *resampler, int y, uint8_t *rgbx, int worker)
{
    const ws_resampler *r = resampler;
    uint8_t *scratch = r->scratch + (size_t)worker * r->worker_bytes;
    y = ws_min(y, r->height - 1);
    const uint8_t *rows[3] = {blend_plane(r, 0, y, scratch)};
    for (int p = 1; p < r->plane_count; p++)
        rows[p] = blend_plane(r, p, y, scratch);

    if (r->component_count == 1) {
        const uint8_t *row = filter_component(r, &r->components[0], rows[0], rgbx);
        if (row != rgbx)
            memcpy(rgbx, row, 4 * (size_t)r->width);
    } else {
        const uint8_t *yuv[3];
        for (int i = 0; i < 3; i++) {
            const component_plan *c = &r->components[i];
            yuv[i] = filter_component(r, c, rows[c->plane], scratch + c->scratch);
        }
        r->kernels->yuv_to_rgbx(yuv[0], yuv[1], yuv[2], matrices[r->frame.bt709][r->frame.full_range],
                                r->width, rgbx);
    }
    for (int x = r->width; x < r->padded_width; x++)
        memcpy(rgbx + 4 * (size_t)x, rgbx + 4 * (size_t)(r->width - 1), 4);
}

ws_status ws_image_resize(const ws_frame *frame, int width, int height, ws_image *image, ws_error *err)
{
    ws_resample_options options = {.width = width, .height = height};
    ws_resampler *resampler = NULL;
    WS_TRY(ws_frame_check(frame, err));
    WS_TRY(ws_isa_choose(&options.isa, err));
    WS_TRY(ws_image_reserve(image, WS_PIXEL_RGBX, width, height, err));
    WS_TRY(ws_resampler_create(frame, &options, &resampler, err));
    ws_resampler_bind(resampler, frame);
    /* What a row spoils is the next row, or the image's spare bytes. */
    for (int y = 0; y < height; y++)
        ws_resampler_row(resampler, y, ws_image_row(image, y), 0);
    ws_resampler_free(resampler);
    return WS_OK;
}

ws_status ws_image_grey(const ws_frame *frame, int width, int height, ws_image *image, ws_error *err)
{
    WS_TRY(ws_image_resize(frame, width, height, image, err));
    uint8_t *pixels = image->pixels;
    for (size_t i = 0; i < (size_t)width * (size_t)height; i++)
        pixels[i] = (uint8_t)((pixels[4 * i] + 2 * pixels[4 * i + 1] + pixels[4 * i + 2] + 2) / 4);
    image->frame = ws_frame_packed(WS_PIXEL_GREY, width, height, pixels);
    return WS_OK;
}
