#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/num.h"
#include "base/path.h"
#include "geo/files/layer.h"
#include "geo/files/prescription.h"

static const ws_map_layer_field fields[] = {
    {"RATE", WS_GDAL_REAL, 12, 4}, {"UNIT", WS_GDAL_STRING, 8, 0}, {"ZONE", WS_GDAL_STRING, 8, 0}, {0}};

/* Whether these cells of a row are all of `zone`, and in no rectangle yet. */
static bool are_free(const ws_spray_grid *grid, const bool *taken, int first, int count, ws_zone zone)
{
    for (int i = first; i < first + count; i++)
        if (taken[i] || grid->cells[i].zone != zone)
            return false;
    return true;
}

/* As far east from the cell as its zone goes, and then as far north. */
static ws_pixel_box take_rectangle(const ws_spray_grid *grid, bool *taken, int cell)
{
    const ws_zone zone = grid->cells[cell].zone;
    ws_pixel_box box = {cell % grid->columns, cell / grid->columns, 1, 0};
    while (box.left + box.width < grid->columns && are_free(grid, taken, cell + box.width, 1, zone))
        box.width++;
    for (; box.top + box.height < grid->rows && are_free(grid, taken, cell, box.width, zone); box.height++) {
        for (int i = cell; i < cell + box.width; i++)
            taken[i] = true;
        cell += grid->columns;
    }
    return box;
}

static ws_status draw(const char *draft, const char *path, const ws_prescription *prescription, void *wgs84,
                      int *polygons, ws_error *err)
{
    const ws_spray_grid *grid = prescription->grid;
    const bool in_litres = prescription->l_per_ha > 0;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    bool *taken = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)grid->columns, (size_t)grid->rows), err);
    ws_gdal_begin_write();
    WS_SCOPED(ws_gdal_close)
    void *dataset =
        ws_gdal.GDALCreate(ws_gdal.GDALGetDriverByName("ESRI Shapefile"), draft, 0, 0, 0, 0, NULL);
    WS_TRY(ws_gdal_end_write(dataset != NULL, path, err));
    ws_map_layer layer = {path, fields, 4, NULL};
    WS_TRY(ws_map_layer_create(&layer, dataset, "prescription", wgs84, NULL, err));
    *polygons = 0;
    for (int cell = 0; cell < grid->columns * grid->rows; cell++) {
        const ws_zone zone = grid->cells[cell].zone;
        if (taken[cell] || zone == WS_ZONE_NO_DATA)
            continue;
        const ws_pixel_box box = take_rectangle(grid, taken, cell);
        const ws_geo_point low = ws_grid_degrees(grid, box.left, box.top);
        const ws_geo_point high = ws_grid_degrees(grid, box.left + box.width, box.top + box.height);
        const double rate = zone != WS_ZONE_SPRAY ? 0 : in_litres ? prescription->l_per_ha : 100;
        WS_TRY(ws_map_layer_add(
            &layer, (const ws_geo_point[]){low, {low.x, high.y}, high, {high.x, low.y}}, &rate,
            (const char *const[]){in_litres ? "L/ha" : "percent", ws_zone_name(zone)}, err));
        ++*polygons;
    }
    return ws_gdal_finish(&dataset, path, err);
}

/* In memory first, because GDAL can lose a failed write of these files without a trace. */
ws_status ws_shapefile_write(const char *path, const ws_prescription *prescription, void *wgs84,
                             int *polygons, ws_error *err)
{
    static const char *const parts[] = {"shp", "shx", "dbf", "prj"};
    const ws_path draft = ws_path_of("/vsimem/%p", (const void *)prescription);
    ws_status status = draw(ws_path_of("%s.shp", draft.text).text, path, prescription, wgs84, polygons, err);
    for (int i = 0; i < WS_COUNT(parts); i++) {
        const ws_path part = ws_path_of("%.*s%s", (int)(strlen(path) - strlen(*parts)), path, parts[i]);
        uint64_t size = 0;
        void *bytes = ws_gdal.VSIGetMemFileBuffer(ws_path_of("%s.%s", draft.text, parts[i]).text, &size, 1);
        if (status == WS_OK)
            status = bytes ? ws_file_write(part.text, bytes, (size_t)size, WS_FILE_REMAKEABLE, err)
                           : WS_GDAL_FAIL(err, WS_ERR_IO, part.text, "cannot write");
        ws_gdal.VSIFree(bytes);
    }
    return status;
}
