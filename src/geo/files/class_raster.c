#include "geo/files/class_raster.h"

#include <errno.h>
#include <string.h>
#include <tiffio.h>

#include "base/num.h"
#include "geo/gdal/library.h"

static ws_status fail_write(const ws_class_raster *raster, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s", raster->path.text, strerror(errno ? errno : EIO));
}

static bool set_colours(void *band)
{
    static const short colours[][5] = {{WS_SOIL, 120, 96, 72, 255},
                                       {WS_CROP, 0, 200, 0, 255},
                                       {WS_WEED, 255, 0, 0, 255},
                                       {WS_CLASS_NO_DATA, 255, 255, 255, 0},
                                       {WS_CLASS_UNSURE, 70, 170, 255, 255}};
    void *table = ws_gdal.GDALCreateColorTable(WS_GDAL_RGB_PALETTE);
    for (int i = 0; i < WS_COUNT(colours); i++)
        ws_gdal.GDALSetColorEntry(table, colours[i][0], colours[i] + 1);
    const bool set = ws_gdal.GDALSetRasterColorTable(band, table) == 0;
    ws_gdal.GDALDestroyColorTable(table);
    return set;
}

static ws_status lay_out(const char *path, const ws_map_layout *layout, ws_error *err)
{
    const ws_mosaic *mosaic = layout->mosaic;
    char width[32], height[32];
    snprintf(width, sizeof width, "BLOCKXSIZE=%d", layout->tiling->x.pixels.own);
    snprintf(height, sizeof height, "BLOCKYSIZE=%d", layout->tiling->y.pixels.own);
    const char *const options[] = {"TILED=YES",      width, height, "COMPRESS=DEFLATE", "BIGTIFF=IF_SAFER",
                                   "SPARSE_OK=TRUE", NULL};
    WS_SCOPED(ws_gdal_close) void *dataset = NULL;
    WS_TRY(ws_gdal_create(path, "GTiff", mosaic->width, mosaic->height, options, &dataset, err));
    const ws_geo_affine *map = &mosaic->where.pixels_to_system;
    const double placement[] = {map->origin.x, map->across.x, map->down.x,
                                map->origin.y, map->across.y, map->down.y};
    void *band = ws_gdal.GDALGetRasterBand(dataset, 1);
    const bool set = ws_gdal.GDALSetGeoTransform(dataset, placement) == 0 &&
                     ws_gdal.GDALSetSpatialRef(dataset, mosaic->where.system) == 0 &&
                     ws_gdal.GDALSetRasterNoDataValue(band, WS_CLASS_NO_DATA) == 0 && set_colours(band);
    WS_TRY(ws_gdal_end_write(set, path, err));
    return ws_gdal_finish(&dataset, path, err);
}

/* errno has the cause. */
static int keep_quiet(TIFF *tiff, void *context, const char *module, const char *format, va_list arguments)
{
    (void)tiff, (void)context, (void)module, (void)format, (void)arguments;
    return 1;
}

ws_status ws_class_raster_begin(ws_class_raster *raster, const char *path, const ws_map_layout *layout,
                                ws_error *err)
{
    *raster = (ws_class_raster){ws_path_of("%s", path), NULL};
    WS_TRY(lay_out(path, layout, err));
    TIFFOpenOptions *options = WS_TRY_ALLOC(TIFFOpenOptionsAlloc(), err);
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_quiet, NULL);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_quiet, NULL);
    raster->tiff = TIFFOpenExt(path, "r+m", options);
    TIFFOpenOptionsFree(options);
    return raster->tiff ? WS_OK : fail_write(raster, err);
}

ws_status ws_class_raster_add(ws_class_raster *raster, const ws_findings *findings, ws_error *err)
{
    const tmsize_t size = WS_FINDINGS_COUNT(findings, WS_PART_CLASSES, char);
    void *packed = (void *)WS_FINDINGS_PART(findings, WS_PART_CLASSES, char);
    return TIFFWriteRawTile(raster->tiff, (uint32_t)findings->tile, packed, size) == size
               ? WS_OK
               : fail_write(raster, err);
}

ws_status ws_class_raster_finish(ws_class_raster *raster, ws_error *err)
{
    ws_gdal_begin_write(); /* libtiff too goes on after some failed writes */
    const ws_status status =
        TIFFFlush(raster->tiff) ? ws_gdal_end_write(true, raster->path.text, err) : fail_write(raster, err);
    ws_class_raster_close(raster);
    return status;
}

void ws_class_raster_close(ws_class_raster *raster)
{
    if (raster->tiff)
        TIFFClose(raster->tiff);
    raster->tiff = NULL;
}
