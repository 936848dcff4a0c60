/* What users bring from their fields: taps, plots, and the pictures whose tags and bands we read ourselves.
 */
#include <math.h>
#include <string.h>

#include "fuzz/targets.h"
#include "geo/ground/plots.h"
#include "image/codec.h"
#include "image/photo_tags.h"
#include "support/mosaic.h"
#include "train/teach/taps_file.h"

/* What it accepts must come back from the file that it writes. */
static ws_status read_taps(fuzz_input input, ws_error *err)
{
    ws_tap_list list = {0}, again = {0};
    const ws_status status = ws_tap_list_read(input.path, &list, err);
    if (status == WS_OK) {
        list.foreign = false;
        REQUIRE(ws_tap_list_write(&list, "again.csv", &test_error) == WS_OK);
        REQUIRE(ws_tap_list_read("again.csv", &again, &test_error) == WS_OK && again.count == list.count);
    }
    for (int i = 0; i < again.count; i++) {
        REQUIRE(isfinite(list.taps[i].x) && isfinite(list.taps[i].y));
        REQUIRE(again.taps[i].answer == list.taps[i].answer &&
                again.taps[i].last_look == list.taps[i].last_look);
    }
    ws_region_free(&list.memory);
    ws_region_free(&again.memory);
    return status;
}

static ws_status read_tiff(fuzz_input input, ws_error *err)
{
    WS_SCOPED(ws_image_free) ws_image image = {0};
    if (input.size < 2 || (memcmp(input.bytes, "II", 2) != 0 && memcmp(input.bytes, "MM", 2) != 0))
        return WS_FAIL(err, WS_ERR_FORMAT, "it is no TIFF");
    return ws_image_read(input.path, 0, &image, err);
}

static ws_status read_exif(fuzz_input input, ws_error *err)
{
    const ws_photo_tags tags = ws_photo_tags_read(input.path);
    REQUIRE(memchr(tags.date, 0, sizeof tags.date) && memchr(tags.time, 0, sizeof tags.time));
    REQUIRE(!(fabs(tags.latitude_deg) > 90 || fabs(tags.longitude_deg) > 180));
    return *tags.date && !isnan(tags.latitude_deg) ? WS_OK : WS_FAIL(err, WS_ERR_FORMAT, "a tag is missing");
}

#ifdef WS_HAVE_GDAL
static ws_mosaic mosaic;

static void open_mosaic(void)
{
    WS_SCOPED(ws_image_free) ws_image field = {0};
    mosaic_begin(1000, 500, &field);
    mosaic_write("field.tif", &field, 2);
    assert_ok(ws_mosaic_open("field.tif", (int[3]){0}, &mosaic, &test_error));
}

static void close_mosaic(void)
{
    ws_mosaic_close(&mosaic);
}

static ws_status read_plots(fuzz_input input, ws_error *err)
{
    WS_SCOPED(ws_plots_free) ws_plots plots = {0};
    WS_TRY(ws_plots_read(input.path, &mosaic, &plots, err));
    for (const ws_plot *plot = plots.items; plot < plots.items + plots.count; plot++) {
        REQUIRE(plot->ring_count > 0 && plot->ring_ends[plot->ring_count - 1] == plot->corner_count);
        for (int i = 0; i < plot->corner_count; i++)
            REQUIRE(isfinite(plot->corners[i].x) && isfinite(plot->corners[i].y));
    }
    return WS_OK;
}
#endif

const fuzz_target fuzz_field_files[] = {{"taps", read_taps, .path = "taps.csv"},
                                        {"tiff", read_tiff, .path = "picture.tif"},
                                        {"exif", read_exif, .path = "photo.jpg"},
#ifdef WS_HAVE_GDAL
                                        {"plots", read_plots, "plots.csv", open_mosaic, close_mosaic},
#endif
                                        {0}};
