#include "support/mosaic.h"

#include <string.h>
#include <tiffio.h>

#include "base/num.h"
#include "support/check.h"

void mosaic_begin(int width, int height, ws_image *picture)
{
    assert_ok(ws_image_reserve(picture, WS_PIXEL_RGBX, width, height, &test_error));
    mosaic_paint_box(picture, (ws_pixel_box){0, 0, width, height}, PAINT_SOIL);
}

void mosaic_paint_box(ws_image *picture, ws_pixel_box box, mosaic_paint paint)
{
    /* What lies under no data looks like a weed. */
    static const uint8_t colours[][4] = {
        {100, 100, 100, 255}, {60, 190, 60, 255}, {190, 60, 60, 255}, {220, 200, 0, 255}, {190, 60, 60, 0}};
    for (int y = box.top; y < box.top + box.height; y++)
        for (int x = box.left; x < box.left + box.width; x++)
            memcpy(ws_image_row(picture, y) + 4 * x, colours[paint], 4);
}

static void put_georeference(TIFF *tiff, double mm_per_pixel)
{
    static const TIFFFieldInfo fields[] = {{33550, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, 1, 1, "scale"},
                                           {33922, -1, -1, TIFF_DOUBLE, FIELD_CUSTOM, 1, 1, "tie"},
                                           {34735, -1, -1, TIFF_SHORT, FIELD_CUSTOM, 1, 1, "keys"}};
    static const uint16_t keys[] = {1, 1, 0,    4, 1024, 0,     1,    1, 1025, 0,
                                    1, 1, 3072, 0, 1,    32631, 3076, 0, 1,    9001};
    TIFFMergeFieldInfo(tiff, fields, WS_COUNT(fields));
    TIFFSetField(tiff, 33550, 3, (double[]){mm_per_pixel / 1000, mm_per_pixel / 1000, 0});
    TIFFSetField(tiff, 33922, 6, (double[]){0, 0, 0, MOSAIC_EAST_M, MOSAIC_NORTH_M, 0});
    TIFFSetField(tiff, 34735, WS_COUNT(keys), keys);
}

void mosaic_write(const char *path, const ws_image *picture, double mm_per_pixel)
{
    TIFF *tiff = TIFFOpen(path, "w");
    assert_non_null(tiff);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, picture->frame.width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, picture->frame.height);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 4);
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){EXTRASAMPLE_UNASSALPHA});
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 16);
    TIFFSetField(tiff, TIFFTAG_DATETIME, "2026:05:17 10:30:00");
    if (mm_per_pixel > 0)
        put_georeference(tiff, mm_per_pixel);
    for (int y = 0; y < picture->frame.height; y++)
        assert_int_equal(TIFFWriteScanline(tiff, ws_image_row(picture, y), (uint32_t)y, 0), 1);
    TIFFClose(tiff);
}

void mosaic_read_classes(const char *path, ws_image *classes)
{
    TIFFSetWarningHandler(NULL); /* of GeoTIFF's tags */
    TIFF *tiff = TIFFOpen(path, "r");
    assert_non_null(tiff);
    int width = 0, height = 0, tile_width = 0, tile_height = 0;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &tile_width);
    TIFFGetField(tiff, TIFFTAG_TILELENGTH, &tile_height);
    WS_SCOPED(ws_image_free) ws_image tile = {0};
    assert_ok(ws_image_reserve(&tile, WS_PIXEL_GREY, tile_width, tile_height, &test_error));
    assert_ok(ws_image_reserve(classes, WS_PIXEL_GREY, width, height, &test_error));
    for (int top = 0; top < height; top += tile_height)
        for (int left = 0; left < width; left += tile_width) {
            assert_true(TIFFReadTile(tiff, tile.pixels, (uint32_t)left, (uint32_t)top, 0, 0) > 0);
            for (int y = 0; y < ws_min(tile_height, height - top); y++)
                memcpy(ws_image_row(classes, top + y) + left, ws_image_row(&tile, y),
                       (size_t)ws_min(tile_width, width - left));
        }
    TIFFClose(tiff);
}
