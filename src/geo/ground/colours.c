#include "geo/ground/colours.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "geo/gdal/library.h"
#include "image/bands.h"
#include "image/colour.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a pixel is handled as one word");
static const uint32_t opaque = 0xFF000000U, no_data = 0x005C6872U;

/* A file that marks nothing as missing still has pure black or white around the field. */
enum { SHORTEST_BLANK_RUN = 32 };
/* White is judged from small squares all over the mosaic. */
enum { SAMPLES_ACROSS = 7, SAMPLE_SIDE = 32, SAMPLE_PIXELS = SAMPLE_SIDE * SAMPLE_SIDE };

static ws_status choose_numbers(void *dataset, const int chosen[3], ws_mosaic_colours *bands, ws_error *err)
{
    static const char *const colours[] = {"red", "green", "blue"};
    const char *names[WS_MAX_MOSAIC_BANDS];
    const int count = ws_gdal.GDALGetRasterCount(dataset);
    for (int i = 0; i < count; i++) {
        void *band = ws_gdal.GDALGetRasterBand(dataset, i + 1);
        const int meaning = ws_gdal.GDALGetRasterColorInterpretation(band);
        names[i] = ws_gdal.GDALGetDescription(band);
        if (!*names[i] && meaning >= WS_GDAL_RED && meaning < WS_GDAL_ALPHA)
            names[i] = colours[meaning - WS_GDAL_RED];
        bands->numbers[3] = meaning == WS_GDAL_ALPHA ? i + 1 : bands->numbers[3];
    }
    const int others = count - (bands->numbers[3] == count);
    if (others < 3)
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "has %d band%s, where the model needs red, green and blue; give the colour mosaic, and "
            "not an index or a surface model",
            others, others == 1 ? "" : "s");
    if (ws_max(chosen[0], ws_max(chosen[1], chosen[2])) > count)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "has only %d bands; check --bands", count);
    ws_colour_bands found = {{chosen[0] - 1, chosen[1] - 1, chosen[2] - 1}, others > 3};
    if (chosen[0] == 0)
        WS_TRY(WS_WITHIN(ws_bands_choose(names, others, false, &found, err), err, "without --bands"));
    for (int c = 0; c < 3; c++)
        bands->numbers[c] = found.rgb[c] + 1;
    bands->multispectral = found.multispectral;
    return WS_OK;
}

static ws_status read_planes(const ws_mosaic_colours *bands, void *dataset, ws_pixel_box box, int count,
                             void *planes, ws_error *err)
{
    ws_gdal.CPLErrorReset();
    /* libjpeg's warnings mean invented pixels. */
    if (ws_gdal.GDALDatasetRasterIO(dataset, WS_GDAL_READ, box.left, box.top, box.width, box.height, planes,
                                    box.width, box.height, bands->deep ? WS_GDAL_FLOAT32 : WS_GDAL_BYTE,
                                    count, bands->numbers, 0, 0, 0) != 0 ||
        strncmp(ws_gdal.CPLGetLastErrorMsg(), "JPEGLib", 7) == 0)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "damaged or cut short near row %d (%.500s); copy or export it again", box.top,
                       ws_gdal.CPLGetLastErrorMsg());
    return WS_OK;
}

/* A shadow may have the missing value in one colour, so it takes all three. */
static bool is_missing(const ws_mosaic_colours *bands, float red, float green, float blue)
{
    return !isfinite(red + green + blue) ||
           (bands->has_missing_value && red == bands->missing_value && green == red && blue == red);
}

/* 0 if no sample has data. */
static ws_status find_highest(const ws_mosaic_colours *bands, void *dataset, float *highest, ws_error *err)
{
    void *band = ws_gdal.GDALGetRasterBand(dataset, 1);
    const int width = ws_gdal.GDALGetRasterBandXSize(band), height = ws_gdal.GDALGetRasterBandYSize(band);
    for (int sample = 0; sample < SAMPLES_ACROSS * SAMPLES_ACROSS; sample++) {
        ws_pixel_box box = {0, 0, ws_min(width, SAMPLE_SIDE), ws_min(height, SAMPLE_SIDE)};
        box.left = (width - box.width) / (2 * SAMPLES_ACROSS) * (2 * (sample % SAMPLES_ACROSS) + 1);
        box.top = (height - box.height) / (2 * SAMPLES_ACROSS) * (2 * (sample / SAMPLES_ACROSS) + 1);
        float planes[4 * SAMPLE_PIXELS];
        WS_TRY(read_planes(bands, dataset, box, 3 + (bands->numbers[3] > 0), planes, err));
        const int pixels = box.width * box.height;
        for (const float *at = planes; at < planes + pixels; at++) {
            const float red = at[0], green = at[pixels], blue = at[2 * pixels];
            if (!is_missing(bands, red, green, blue) && (!bands->numbers[3] || at[3 * pixels] > 0))
                *highest = ws_maxf(ws_maxf(*highest, red), ws_maxf(green, blue));
        }
    }
    return WS_OK;
}

/* As for a photo in TIFF, a multispectral camera's fractions are taken for reflectances. */
static ws_status plan_curve(ws_mosaic_colours *bands, void *dataset, bool fractions, ws_error *err)
{
    float highest = 0;
    WS_TRY(find_highest(bands, dataset, &highest, err));
    if (highest == 0)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "has too little data to tell how bright white is; cut it to the field, or export it "
                       "with 8 bits");
    const float white = ws_white_level(highest, fractions);
    bands->steps_a_unit = (WS_COLOUR_STEPS - 1) / white;
    for (int step = 0; step < WS_COLOUR_STEPS; step++) {
        const float share = (float)step / (WS_COLOUR_STEPS - 1);
        bands->curve[step] = (uint8_t)lroundf(
            UINT8_MAX * (bands->multispectral && white == 1 ? ws_srgb_of_light(share) : share));
    }
    return WS_OK;
}

ws_status ws_mosaic_colours_choose(void *dataset, const int chosen[3], ws_mosaic_colours *bands,
                                   ws_error *err)
{
    *bands = (ws_mosaic_colours){0};
    WS_TRY(choose_numbers(dataset, chosen, bands, err));
    void *red = ws_gdal.GDALGetRasterBand(dataset, bands->numbers[0]);
    int has_value = 0;
    const double value = ws_gdal.GDALGetRasterNoDataValue(red, &has_value);
    bands->missing_value = (float)value;
    bands->masked = ws_gdal.GDALGetMaskFlags(red) == WS_GDAL_MASK_OF_ITS_OWN;
    const int type = ws_gdal.GDALGetRasterDataType(red);
    bands->deep = type != WS_GDAL_BYTE;
    bands->has_missing_value = has_value && (bands->deep || (value >= 0 && value <= UINT8_MAX));
    return bands->deep ? plan_curve(bands, dataset, type == WS_GDAL_FLOAT32 || type == WS_GDAL_FLOAT64, err)
                       : WS_OK;
}

void ws_fill_without_data(uint8_t *rgbx, int pixels)
{
    for (int x = 0; x < pixels; x++)
        memcpy(rgbx + 4 * (size_t)x, &no_data, sizeof no_data);
}

static void join_bytes(const uint8_t *restrict red, size_t plane, int count, uint32_t *restrict pixels)
{
    const uint8_t *restrict green = red + plane, *restrict blue = green + plane;
    uint8_t *restrict bytes = (uint8_t *)pixels;
    for (size_t x = 0; x < (size_t)count; x++) {
        bytes[4 * x] = red[x];
        bytes[4 * x + 1] = green[x];
        bytes[4 * x + 2] = blue[x];
        bytes[4 * x + 3] = UINT8_MAX;
    }
}

static void join_floats(const ws_mosaic_colours *bands, const float *red, size_t plane, int count,
                        uint32_t *pixels)
{
    for (int x = 0; x < count; x++, red++) {
        pixels[x] = no_data;
        if (is_missing(bands, red[0], red[plane], red[2 * plane]) ||
            (bands->numbers[3] && !(red[3 * plane] > 0)))
            continue;
        pixels[x] = opaque;
        for (size_t c = 0; c < 3; c++) {
            const float step = ws_minf(ws_maxf(red[c * plane] * bands->steps_a_unit, 0), WS_COLOUR_STEPS - 1);
            pixels[x] |= (uint32_t)bands->curve[(int)(step + 0.5F)] << 8 * c;
        }
    }
}

static void drop_masked(const uint8_t *restrict mask, int count, uint32_t *restrict pixels)
{
    for (int x = 0; x < count; x++)
        pixels[x] = mask[x] ? pixels[x] : no_data;
}

static void drop_colour(uint32_t colour, int count, uint32_t *pixels)
{
    for (int x = 0; x < count; x++)
        pixels[x] = pixels[x] == colour ? no_data : pixels[x];
}

static void drop_blank_runs(int count, uint32_t *pixels)
{
    for (int x = SHORTEST_BLANK_RUN - 1; x < count; x += SHORTEST_BLANK_RUN) {
        const uint32_t blank = pixels[x];
        if (blank != opaque && blank != UINT32_MAX)
            continue;
        int first = x, end = x;
        while (first > 0 && pixels[first - 1] == blank)
            first--;
        while (end < count && pixels[end] == blank)
            end++;
        if (end - first >= SHORTEST_BLANK_RUN)
            ws_fill_without_data((uint8_t *)(pixels + first), end - first);
    }
}

ws_status ws_mosaic_colours_read(const ws_mosaic_colours *bands, void *dataset, ws_pixel_box box,
                                 ws_buffer *scratch, uint8_t *rgbx, size_t stride, ws_error *err)
{
    const size_t plane = (size_t)box.width * (size_t)box.height,
                 value_bytes = bands->deep ? sizeof(float) : 1;
    const size_t bytes = (4 * value_bytes + 1) * plane;
    if (bytes > scratch->capacity) {
        scratch->bytes = WS_TRY_ALLOC(realloc(scratch->bytes, bytes), err);
        scratch->capacity = bytes;
    }
    uint8_t *planes = (uint8_t *)scratch->bytes, *mask = planes + 4 * value_bytes * plane;
    const bool alpha = bands->numbers[3] > 0;
    WS_TRY(read_planes(bands, dataset, box, 3 + alpha, planes, err));
    if (bands->masked &&
        ws_gdal.GDALRasterIO(ws_gdal.GDALGetMaskBand(ws_gdal.GDALGetRasterBand(dataset, bands->numbers[0])),
                             WS_GDAL_READ, box.left, box.top, box.width, box.height, mask, box.width,
                             box.height, WS_GDAL_BYTE, 0, 0) != 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "its mask is damaged (%.500s); copy or export it again",
                       ws_gdal.CPLGetLastErrorMsg());
    for (size_t y = 0, first = 0; y < (size_t)box.height; y++, first += (size_t)box.width) {
        uint32_t *pixels = (uint32_t *)(rgbx + y * stride);
        if (bands->deep)
            join_floats(bands, (const float *)planes + first, plane, box.width, pixels);
        else
            join_bytes(planes + first, plane, box.width, pixels);
        if (alpha && !bands->deep)
            drop_masked(planes + 3 * plane + first, box.width, pixels);
        if (bands->has_missing_value && !bands->deep)
            drop_colour(opaque | 0x010101U * (uint32_t)bands->missing_value, box.width, pixels);
        if (bands->masked)
            drop_masked(mask + first, box.width, pixels);
        if (!alpha && !bands->masked && !bands->has_missing_value)
            drop_blank_runs(box.width, pixels);
    }
    return WS_OK;
}
