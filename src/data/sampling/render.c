/* A pixel of a crop is the mean of 2x2 samples of the picture. That stands in for the segmenter's averaging
 * over the pixel's area, and equals it for a crop that is neither turned nor scaled. The same samples count
 * the labels, 64 to a cell. */
#include "data/sampling/augment.h"

#include <limits.h>
#include <string.h>

#include <weedsight/segment.h>

#include "base/num.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a pixel's first byte must be its lowest");

enum { FRACTION_BITS = 16, LINES_AHEAD = 16, SAMPLES_PER_CELL = 4 * WS_CELL_PIXELS * WS_CELL_PIXELS };

/* A place in the picture, or a step across it, in fixed point. */
typedef struct source_point {
    int64_t x, y;
} source_point;

static source_point fixed(double x, double y)
{
    return (source_point){llrint(x * (1 << FRACTION_BITS)), llrint(y * (1 << FRACTION_BITS))};
}

static source_point advance(source_point at, source_point step, int steps)
{
    return (source_point){at.x + step.x * steps, at.y + step.y * steps};
}

static bool inside(const ws_frame *frame, source_point at)
{
    return (uint64_t)at.x < (uint64_t)frame->width << FRACTION_BITS &&
           (uint64_t)at.y < (uint64_t)frame->height << FRACTION_BITS;
}

/* Of the pixel at `at`, from the first. */
static ptrdiff_t byte_offset(ptrdiff_t width, source_point at)
{
    return 4 * ((ptrdiff_t)(at.y >> FRACTION_BITS) * width + (ptrdiff_t)(at.x >> FRACTION_BITS));
}

static uint32_t padding(const ws_frame *frame, source_point at)
{
    const int x = ws_clamp((int)(at.x >> FRACTION_BITS), 0, frame->width - 1);
    const int y = ws_clamp((int)(at.y >> FRACTION_BITS), 0, frame->height - 1);
    uint32_t pixel = 0;
    memcpy(&pixel, frame->planes[0] + 4 * ((size_t)y * (size_t)frame->width + (size_t)x), sizeof pixel);
    return pixel & 0xFFFFFFU;
}

/* A line can leave the picture only at its ends, so the samples between need no checks. Pictures are not in
 * the cache, and a turned crop reads them in an order that the processor cannot foresee, so each sample also
 * asks for the pixel `ahead` bytes on. */
static void sample_line(const ws_frame *frame, source_point at, source_point step, int count, ptrdiff_t ahead,
                        uint32_t *restrict samples)
{
    int first = 0;
    for (; first < count && !inside(frame, at); first++, at = advance(at, step, 1))
        samples[first] = padding(frame, at);
    for (source_point end = advance(at, step, count - 1 - first); count > first && !inside(frame, end);
         end = advance(end, step, -1))
        samples[--count] = padding(frame, end);
    const uint8_t *pixels = frame->planes[0];
    const ptrdiff_t width = frame->width;
#pragma GCC unroll 4
    for (int i = first; i < count; i++, at = advance(at, step, 1)) {
        const uint8_t *pixel = pixels + byte_offset(width, at);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie outside the picture */
        __builtin_prefetch((const void *)((uintptr_t)pixel + (uintptr_t)ahead));
        memcpy(&samples[i], pixel, sizeof *samples);
    }
}

/* Averages two lines of samples into a row of pixels, and adds each pixel's class counts to `counts`, a byte
 * to a class. */
static void blend_row(const uint32_t *restrict upper, const uint32_t *restrict lower, int size,
                      float rgb[restrict 3][WS_MAX_CROP], uint32_t *restrict counts)
{
    const uint32_t pairs = 0x00FF00FFU;
    const uint32_t field = (1U << WS_LABEL_BITS) - 1;
    for (int x = 0; x < size; x++) {
        const uint32_t a = upper[2 * x], b = upper[2 * x + 1], c = lower[2 * x], d = lower[2 * x + 1];
        const uint32_t red_blue = (a & pairs) + (b & pairs) + (c & pairs) + (d & pairs);
        const uint32_t green_label =
            (a >> 8 & pairs) + (b >> 8 & pairs) + (c >> 8 & pairs) + (d >> 8 & pairs);
        const uint32_t labels = green_label >> 16;
        rgb[0][x] = (float)(int)(red_blue & 0xFFFF);
        rgb[1][x] = (float)(int)(green_label & 0xFFFF);
        rgb[2][x] = (float)(int)(red_blue >> 16);
        counts[x] +=
            (labels & field) | (labels >> WS_LABEL_BITS & field) << 8 | labels >> 2 * WS_LABEL_BITS << 16;
    }
}

static uint32_t label_bit(int label)
{
    return 1U << (24 + WS_LABEL_BITS * label);
}

static void paste_plants(const uint32_t *restrict donor, int kind, int count, uint32_t *restrict samples)
{
    const uint32_t soil = label_bit(WS_SOIL), plant = label_bit(kind);
    for (int i = 0; i < count; i++)
        samples[i] = ((samples[i] & soil) | (donor[i] & plant)) == (soil | plant) ? donor[i] : samples[i];
}

/* Without a comparison, which compilers will not vectorise. */
static float clamp_to_unit(float value)
{
    return 0.5F * (fabsf(value) - fabsf(value - 1) + 1);
}

static void shade_row(const ws_sample *sample, int y, int size, float rgb[restrict 3][WS_MAX_CROP])
{
    const float start = sample->shadow.b * (float)y + sample->shadow.c;
    const float slope = sample->shadow.a, depth = sample->shadow.depth;
    for (int x = 0; x < size; x++) {
        const float light = 1 - depth * clamp_to_unit(start + slope * (float)x);
        for (int c = 0; c < 3; c++)
            rgb[c][x] *= light;
    }
}

/* `rgb` holds sums of four bytes. */
static void recolour_row(float rgb[restrict 3][WS_MAX_CROP], const float mix[4], int size,
                         float *restrict row)
{
    const float unit = 1.0F / (4 * 255);
    const float red = mix[0] * unit, green = mix[1] * unit, blue = mix[2] * unit, offset = mix[3];
    for (int x = 0; x < size; x++)
        row[x] = clamp_to_unit(red * rgb[0][x] + green * rgb[1][x] + blue * rgb[2][x] + offset);
}

/* The mean of 2 * reach + 1 lines. */
static void average_lines(const float *const *lines, int reach, int size, float *restrict mean)
{
    const float share = 1 / (float)(2 * reach + 1);
    memset(mean, 0, (size_t)size * sizeof *mean);
    for (int i = 0; i <= 2 * reach; i++)
        for (int x = 0; x < size; x++)
            mean[x] += lines[i][x] * share;
}

/* Box filters, in place. The plane's edges repeat. */
static void blur_across(float *plane, int size, int reach)
{
    float padded[WS_MAX_CROP + 2 * WS_MAX_BLUR];
    const float *lines[2 * WS_MAX_BLUR + 1];
    for (int i = 0; i <= 2 * reach; i++)
        lines[i] = padded + i;
    for (float *row = plane; row < plane + (ptrdiff_t)size * size; row += size) {
        memcpy(padded + reach, row, (size_t)size * sizeof *row);
        for (int i = 0; i < reach; i++) {
            padded[i] = row[0];
            padded[reach + size + i] = row[size - 1];
        }
        average_lines(lines, reach, size, row);
    }
}

static void blur_down(float *plane, int size, int reach)
{
    float before[WS_MAX_BLUR + 1][WS_MAX_CROP]; /* the last rows, as they were */
    const float *lines[2 * WS_MAX_BLUR + 1];
    for (int y = 0; y < size; y++) {
        float *row = plane + (ptrdiff_t)y * size;
        memcpy(before[y % (WS_MAX_BLUR + 1)], row, (size_t)size * sizeof *row);
        for (int i = 0; i <= 2 * reach; i++) {
            const int from = ws_clamp(y + i - reach, 0, size - 1);
            lines[i] = from <= y ? before[from % (WS_MAX_BLUR + 1)] : plane + (ptrdiff_t)from * size;
        }
        average_lines(lines, reach, size, row);
    }
}

static void write_areas(const uint32_t *counts, int cells, float *row)
{
    for (int x = 0; x < cells; x++) {
        uint32_t sum = 0;
        for (int i = 0; i < WS_CELL_PIXELS; i++)
            sum += counts[WS_CELL_PIXELS * x + i];
        for (int c = 0; c < WS_MASK_CLASSES; c++)
            row[c * cells * cells + x] = (float)(int)(sum >> 8 * c & 0xFF) / SAMPLES_PER_CELL;
    }
}

/* Line `index` of the 2 * size lines of samples, under the crop's pixels from `left` up to `right`. */
static void sample_placement(const ws_placement *place, int size, int index, int left, int right,
                             uint32_t *samples)
{
    const source_point across = fixed(place->across[0] / 2, place->across[1] / 2);
    const source_point down = fixed(place->down[0] / 2, place->down[1] / 2);
    const double to_corner = 0.25 - size / 2.0;
    const source_point corner = fixed(place->centre[0] + to_corner * (place->across[0] + place->down[0]),
                                      place->centre[1] + to_corner * (place->across[1] + place->down[1]));
    const ws_frame *frame = &place->picture->image.frame;
    const ptrdiff_t ahead = byte_offset(frame->width, advance((source_point){0, 0}, down, LINES_AHEAD));
    sample_line(frame, advance(advance(corner, down, index), across, 2 * left), across, 2 * (right - left),
                ahead, samples + 2 * left);
}

static void lay_in(const ws_inlay *inlay, int size, int index, uint32_t *restrict spare,
                   uint32_t *restrict samples)
{
    const bool whole = inlay->only_class == WS_ALL_CLASSES;
    if (index / 2 < inlay->top || index / 2 >= inlay->bottom)
        return;
    sample_placement(&inlay->place, size, index, inlay->left, inlay->right, whole ? samples : spare);
    if (whole)
        return;
    const uint32_t wanted = inlay->only_class == WS_ALL_PLANTS ? label_bit(WS_CROP) | label_bit(WS_WEED)
                                                               : label_bit(inlay->only_class);
    const int least = inlay->only_leaves ? inlay->place.picture->leaf_greenness : INT_MIN;
    const int end = 2 * inlay->right;
    for (int i = 2 * inlay->left; i < end; i++) {
        const uint32_t pixel = spare[i], under = samples[i];
        const int greenness = (int)(pixel >> 7 & 0x1FE) - (int)(pixel & 0xFF) - (int)(pixel >> 16 & 0xFF);
        samples[i] = (((pixel & wanted) != 0) & (greenness > least)) ? pixel : under;
    }
}

static void render_row(const ws_sample *sample, int size, int y, uint32_t lines[3][2 * WS_MAX_CROP],
                       float *planes, uint32_t *counts)
{
    float rgb[3][WS_MAX_CROP];
    for (int i = 0; i < 2; i++) {
        if (sample->place.picture)
            sample_placement(&sample->place, size, 2 * y + i, 0, size, lines[i]);
        if (sample->donor.picture) {
            sample_placement(&sample->donor, size, 2 * y + i, 0, size, lines[2]);
            paste_plants(lines[2], sample->donor_class, 2 * size, lines[i]);
        }
        for (int inlay = 0; inlay < sample->inlay_count; inlay++)
            lay_in(&sample->inlays[inlay], size, 2 * y + i, lines[2], lines[i]);
    }
    blend_row(lines[0], lines[1], size, rgb, counts);
    if (sample->shadow.depth > 0)
        shade_row(sample, y, size, rgb);
    for (int c = 0; c < 3; c++)
        recolour_row(rgb, sample->colour[c], size, planes + (size_t)(c * size + y) * (size_t)size);
}

void ws_sample_render(const ws_sample *sample, int size, float *planes, float *areas)
{
    const int cells = size / WS_CELL_PIXELS;
    uint32_t lines[3][2 * WS_MAX_CROP] = {{0}};
    uint32_t counts[WS_MAX_CROP];
    for (int cell_y = 0; cell_y < cells; cell_y++) {
        memset(counts, 0, (size_t)size * sizeof *counts);
        for (int y = cell_y * WS_CELL_PIXELS; y < (cell_y + 1) * WS_CELL_PIXELS; y++)
            render_row(sample, size, y, lines, planes, counts);
        if (areas)
            write_areas(counts, cells, areas + (size_t)cell_y * (size_t)cells);
    }
    for (ptrdiff_t c = 0; c < 3; c++) {
        if (sample->blur[0] > 0)
            blur_across(planes + c * size * size, size, sample->blur[0]);
        if (sample->blur[1] > 0)
            blur_down(planes + c * size * size, size, sample->blur[1]);
    }
}
