#include "geo/ground/mosaic.h"

#include <stdio.h>
#include <string.h>

#include "base/num.h"
#include "base/tasks.h"
#include "geo/gdal/library.h"

/* A thread reads whole blocks, about this many pixels at a time, so that they stay in its cache. */
enum { PIECE_SIDE = 256, PIECE_PIXELS = PIECE_SIDE * PIECE_SIDE };
enum { MOST_BLOCK_MEGAPIXELS = 64 };

typedef struct mosaic_reading {
    ws_mosaic *mosaic;
    ws_pixel_box box;
    ws_pixel_box first_piece;
    int pieces_across;
    uint8_t *rgbx;
    size_t stride;
} mosaic_reading;

static ws_status open_dataset(const char *path, void **dataset, ws_error *err)
{
    static const char *const drivers[] = {"GTiff", "JP2OpenJPEG", "JPEG", "PNG", NULL};
    return ws_gdal_open(path, WS_GDAL_OPEN_RASTER, drivers, "a mosaic in GeoTIFF, JPEG 2000, JPEG or PNG",
                        dataset, err);
}

/* TIFF has "2026:05:17 10:30:00". */
static void read_date(void *dataset, char date[11])
{
    const char *text = ws_gdal.GDALGetMetadataItem(dataset, "TIFFTAG_DATETIME", NULL);
    const char *digits = "0123456789";
    if (text && strspn(text, digits) == 4 && text[4] && strspn(text + 5, digits) == 2 && text[7] &&
        strspn(text + 8, digits) == 2 && *text != '0')
        snprintf(date, 11, "%.4s-%.2s-%.2s", text, text + 5, text + 8);
}

static ws_status describe(ws_mosaic *m, void *dataset, const int bands[3], ws_error *err)
{
    const int count = ws_gdal.GDALGetRasterCount(dataset);
    if (count == 0 || count > WS_MAX_MOSAIC_BANDS)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "has %d bands; the limit is 3 to %d", count,
                       WS_MAX_MOSAIC_BANDS);
    void *band = ws_gdal.GDALGetRasterBand(dataset, 1);
    m->width = ws_gdal.GDALGetRasterBandXSize(band);
    m->height = ws_gdal.GDALGetRasterBandYSize(band);
    if (ws_max(m->width, m->height) > WS_MAX_MOSAIC_SIDE)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "%dx%d pixels, above the limit of %d a side; cut it into fields", m->width, m->height,
                       WS_MAX_MOSAIC_SIDE);
    ws_gdal.GDALGetBlockSize(band, &m->block_width, &m->block_height);
    if ((double)m->block_width * m->block_height > MOST_BLOCK_MEGAPIXELS * 1e6)
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "is stored in blocks of %dx%d pixels, above the limit of %d megapixels; convert it with "
            "'gdal_translate -co TILED=YES'",
            m->block_width, m->block_height, MOST_BLOCK_MEGAPIXELS);
    WS_TRY(ws_georeference_read(dataset, m->width, m->height, &m->where, err));
    const double coarser_mm = fmax(m->where.mm_across, m->where.mm_down);
    if (!(coarser_mm <= WS_COARSEST_MOSAIC_MM * 1.01))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "a pixel covers %.0f mm, above the limit of %d mm, so no weed can be told from a crop "
                       "plant; fly lower, or export the mosaic at its full resolution",
                       coarser_mm, WS_COARSEST_MOSAIC_MM);
    read_date(dataset, m->date);
    return ws_mosaic_colours_choose(dataset, bands, &m->bands, err);
}

ws_status ws_mosaic_open(const char *path, const int bands[3], ws_mosaic *mosaic, ws_error *err)
{
    *mosaic = (ws_mosaic){.path = path};
    WS_TRY(open_dataset(path, &mosaic->readers[0].dataset, err));
    return WS_WITHIN(describe(mosaic, mosaic->readers[0].dataset, bands, err), err, "%s", path);
}

void ws_mosaic_close(ws_mosaic *mosaic)
{
    ws_georeference_free(&mosaic->where);
    for (int i = 0; i < WS_MAX_THREADS; i++) {
        ws_gdal_close(&mosaic->readers[i].dataset);
        free(mosaic->readers[i].scratch.bytes);
    }
    *mosaic = (ws_mosaic){0};
}

ws_pixel_box ws_box_overlap(ws_pixel_box a, ws_pixel_box b)
{
    const int left = ws_max(a.left, b.left), top = ws_max(a.top, b.top);
    const int width = ws_min(a.left + a.width, b.left + b.width) - left;
    const int height = ws_min(a.top + a.height, b.top + b.height) - top;
    return width > 0 && height > 0 ? (ws_pixel_box){left, top, width, height} : (ws_pixel_box){0};
}

static uint8_t *pixel_at(const mosaic_reading *r, int x, int y)
{
    return r->rgbx + (size_t)(y - r->box.top) * r->stride + 4 * (size_t)(x - r->box.left);
}

static ws_status read_piece(void *context, int task, int worker, ws_error *err)
{
    const mosaic_reading *r = context;
    ws_mosaic *m = r->mosaic;
    ws_pixel_box piece = r->first_piece;
    piece.left += task % r->pieces_across * piece.width;
    piece.top += task / r->pieces_across * piece.height;
    piece = ws_box_overlap(piece, r->box);
    const ws_pixel_box inside = ws_box_overlap(piece, (ws_pixel_box){0, 0, m->width, m->height});
    for (int y = 0; memcmp(&inside, &piece, sizeof piece) != 0 && y < piece.height; y++)
        ws_fill_without_data(pixel_at(r, piece.left, piece.top + y), piece.width);
    if (inside.width == 0)
        return WS_OK;
    struct ws_mosaic_reader *reader = &m->readers[worker];
    if (!reader->dataset)
        WS_TRY(open_dataset(m->path, &reader->dataset, err));
    return WS_WITHIN(ws_mosaic_colours_read(&m->bands, reader->dataset, inside, &reader->scratch,
                                            pixel_at(r, inside.left, inside.top), r->stride, err),
                     err, "%s", m->path);
}

ws_status ws_mosaic_read(ws_mosaic *mosaic, ws_pixel_box box, ws_pool *pool, uint8_t *rgbx, size_t stride,
                         ws_error *err)
{
    const int width = ws_div_up(PIECE_SIDE, mosaic->block_width) * mosaic->block_width;
    const int height = ws_div_up(ws_div_up(PIECE_PIXELS, width), mosaic->block_height) * mosaic->block_height;
    /* No block is read twice, so GDAL need keep only those in hand. */
    const int64_t value_bytes = mosaic->bands.deep ? sizeof(double) : 1;
    ws_gdal.GDALSetCacheMax64(2 * (int64_t)ws_pool_threads(pool) * width * height * value_bytes *
                              (ws_gdal.GDALGetRasterCount(mosaic->readers[0].dataset) + 1));
    const ws_pixel_box first = {ws_div_down(box.left, width) * width, ws_div_down(box.top, height) * height,
                                width, height};
    mosaic_reading reading = {mosaic, box,   first, ws_div_up(box.left + box.width - first.left, width),
                              NULL,   stride};
    reading.rgbx = rgbx;
    return ws_tasks_run(pool, reading.pieces_across * ws_div_up(box.top + box.height - first.top, height),
                        read_piece, &reading, err);
}
