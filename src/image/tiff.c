/* Pictures from TIFF files: photos, and maps with named bands and areas without data. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "image/bands.h"
#include "image/colour.h"
#include "image/formats.h"
#include "image/geotiff.h"
#include "image/tiff_file.h"

enum { ALPHA = 3 };

/* The bands that make the picture. */
typedef struct band_plan {
    ws_colour_bands colours;
    int alpha; /* -1 if there is none */
    bool inks;
} band_plan;

/* GDAL names a band as in <Item name="DESCRIPTION" sample="2" role="description">Red</Item>. */
static void find_names(char *items, const char **names, int count)
{
    char *rest = NULL;
    for (char *item = strtok_r(items, "<", &rest); item; item = strtok_r(NULL, "<", &rest)) {
        const char *sample = strstr(item, "sample=\""), *end = strchr(item, '>');
        const long band = sample && end ? strtol(sample + strlen("sample=\""), NULL, 10) : -1;
        if (band >= 0 && band < count &&
            (strstr(item, "role=\"description\"") || (strstr(item, "role=\"colorinterp\"") && !names[band])))
            names[band] = end + 1;
    }
}

static ws_status plan_bands(const ws_tiff *file, band_plan *plan, ws_error *err)
{
    uint16_t extra_count = 0, *extras = NULL;
    TIFFGetField(file->tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    *plan = (band_plan){.colours.rgb = {0, 1, 2},
                        .alpha = -1,
                        .inks = file->photometric == PHOTOMETRIC_SEPARATED && file->bands - extra_count == 4};
    for (int i = 0; i < extra_count && extra_count < file->bands && !plan->inks; i++)
        if (extras[i] == EXTRASAMPLE_ASSOCALPHA || extras[i] == EXTRASAMPLE_UNASSALPHA)
            plan->alpha = file->bands - extra_count + i;
    if (file->photometric > PHOTOMETRIC_RGB)
        return WS_OK;
    const char *metadata = ws_tiff_text(file, TIFFTAG_GDAL_METADATA);
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    char *items = WS_TRY_ALLOC(ws_region_strdup(&memory, metadata ? metadata : ""), err);
    const char **names =
        (const char **)WS_TRY_ALLOC(ws_region_alloc(&memory, file->bands, sizeof *names), err);
    find_names(items, names, file->bands);
    return ws_bands_choose(names, file->bands - (plan->alpha == file->bands - 1),
                           file->photometric == PHOTOMETRIC_RGB, &plan->colours, err);
}

/* libtiff knows palettes and other colour spaces, and is quicker for plain photos. */
static bool suits_libtiff(const ws_tiff *file, const band_plan *plan)
{
    if (file->photometric == PHOTOMETRIC_RGB)
        return file->bits == 8 && file->bands == 3 + (plan->alpha == 3) && isnan(file->no_data) &&
               memcmp(plan->colours.rgb, (int[]){0, 1, 2}, sizeof plan->colours.rgb) == 0;
    return file->photometric != PHOTOMETRIC_MINISBLACK && !plan->inks;
}

static ws_status read_by_libtiff(ws_tiff *file, ws_image *image, ws_error *err)
{
    char reason[1024];
    if (!TIFFRGBAImageOK(file->tiff, reason))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "this kind of TIFF is not supported (%s); save it as JPEG or PNG", reason);
    /* libtiff would darken the colours by their transparency. */
    uint16_t extra_count = 0, *extras = NULL;
    if (TIFFGetField(file->tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras) && extra_count > 0)
        extras[0] = EXTRASAMPLE_ASSOCALPHA;
    /* It can mirror but not turn, so it is asked for the pixels as they are stored. */
    if (!TIFFReadRGBAImageOriented(file->tiff, file->width, file->height, (uint32_t *)image->pixels,
                                   ws_max(file->orientation, ORIENTATION_TOPLEFT), 1) ||
        file->complaint[0])
        return ws_tiff_damaged(file, err);
    return WS_OK;
}

static void raise_highest(void *context, int place, size_t first, const float *samples, int count)
{
    (void)place, (void)first;
    float *highest = context;
    for (int x = 0; x < count; x++)
        *highest = isfinite(samples[x]) ? ws_maxf(samples[x], *highest) : *highest;
}

typedef struct band_painter {
    uint8_t *pixels;
    float white, no_data;
    bool inks, linear;
} band_painter;

/* A pixel has data if any of its colours has, and it is not clear. */
static void paint_run(void *context, int place, size_t first, const float *samples, int count)
{
    const band_painter p = *(const band_painter *)context;
    uint8_t *pixel = p.pixels + 4 * first;
    for (int x = 0; x < count; x++, pixel += 4) {
        const float value = isnan(samples[x]) ? p.no_data : samples[x];
        if (place == ALPHA && !p.inks) {
            pixel[ALPHA] = value == 0 ? 0 : pixel[ALPHA];
            continue;
        }
        const float share = ws_minf(ws_maxf(value / p.white, 0), 1); /* NaN gives 0 */
        pixel[place] = (uint8_t)(255 * (p.linear ? ws_srgb_of_light(share) : share) + 0.5F);
        if (!p.inks)
            pixel[ALPHA] = isnan(samples[x]) ? (place == 0 ? 0 : pixel[ALPHA]) : 255;
    }
}

static ws_status read_bands(ws_tiff *file, const band_plan *plan, ws_image *image, ws_error *err)
{
    const int *rgb = plan->colours.rgb, bands[] = {rgb[0], rgb[1], rgb[2], plan->inks ? 3 : plan->alpha};
    const bool fractions = file->format == SAMPLEFORMAT_IEEEFP;
    band_painter painter = {image->pixels, exp2f(file->bits) - 1, file->no_data, plan->inks, false};
    if (file->bits >= 16 && !plan->inks) {
        float highest = 0;
        WS_TRY(ws_tiff_read_bands(file, bands, 3, raise_highest, &highest, err));
        painter.white = ws_white_level(highest, fractions);
    }
    /* Such a camera's fractions are reflectances. */
    painter.linear = plan->colours.multispectral && fractions && painter.white == 1;
    return ws_tiff_read_bands(file, bands, bands[ALPHA] < 0 ? 3 : 4, paint_run, &painter, err);
}

static void clear_run(void *pixels, int place, size_t first, const float *samples, int count)
{
    (void)place;
    paint_run(&(band_painter){.pixels = pixels}, ALPHA, first, samples, count);
}

ws_status ws_tiff_read(const char *path, ws_image *image, ws_error *err)
{
    WS_SCOPED(ws_tiff_close) ws_tiff file = {0};
    band_plan plan;
    WS_TRY(ws_tiff_open(path, &file, err));
    if (file.photometric == PHOTOMETRIC_YCBCR && file.bands == 3 && !isnan(file.no_data) &&
        TIFFFindField(file.tiff, TIFFTAG_JPEGCOLORMODE, TIFF_ANY) &&
        TIFFSetField(file.tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        file.photometric = PHOTOMETRIC_RGB;
    WS_TRY(plan_bands(&file, &plan, err));
    WS_TRY(ws_image_reserve(image, WS_PIXEL_RGBX, (int)file.width, (int)file.height, err));
    WS_TRY(suits_libtiff(&file, &plan) ? read_by_libtiff(&file, image, err)
                                       : read_bands(&file, &plan, image, err));
    uint32_t profile_bytes = 0;
    void *profile = NULL;
    TIFFGetField(file.tiff, TIFFTAG_ICCPROFILE, &profile_bytes, &profile);
    WS_TRY(plan.inks ? ws_image_apply_inks(image, false, profile, profile_bytes, err)
                     : ws_image_apply_profile(image, profile, profile_bytes, err));
    const int orientation = file.orientation;
    const double mm_per_pixel = ws_geotiff_mm_per_pixel(file.tiff);
    const bool gaps = plan.alpha >= 0 || !isnan(file.no_data) || file.format == SAMPLEFORMAT_IEEEFP;
    bool masked = false;
    if (!plan.inks)
        WS_TRY(ws_tiff_seek_mask(&file, &masked, err));
    if (masked)
        WS_TRY(ws_tiff_read_bands(&file, &(int){0}, 1, clear_run, image->pixels, err));
    WS_TRY(ws_image_make_upright(image, orientation, err));
    image->mm_per_pixel = mm_per_pixel;
    image->has_alpha = (gaps || masked) && !plan.inks;
    image->one_band = plan.colours.rgb[0] == plan.colours.rgb[1];
    return WS_OK;
}
