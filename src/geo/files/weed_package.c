#include "geo/files/weed_package.h"

static const ws_map_layer_field plant_fields[] = {{.name = "area_cm2", .type = WS_GDAL_REAL},
                                                  {.name = "weed_probability", .type = WS_GDAL_REAL},
                                                  {.name = "latitude", .type = WS_GDAL_REAL},
                                                  {.name = "longitude", .type = WS_GDAL_REAL},
                                                  {0}};
static const ws_map_layer_field cell_fields[] = {{.name = "ground_m2", .type = WS_GDAL_REAL},
                                                 {.name = "crop_percent", .type = WS_GDAL_REAL},
                                                 {.name = "weed_percent", .type = WS_GDAL_REAL},
                                                 {.name = "unsure_percent", .type = WS_GDAL_REAL},
                                                 {.name = "target_percent", .type = WS_GDAL_REAL},
                                                 {.name = "unfamiliar_percent", .type = WS_GDAL_REAL},
                                                 {.name = "weeds", .type = WS_GDAL_INTEGER},
                                                 {.name = "crops", .type = WS_GDAL_INTEGER},
                                                 {.name = "unsure_plants", .type = WS_GDAL_INTEGER},
                                                 {.name = "zone", .type = WS_GDAL_STRING},
                                                 {0}};

ws_status ws_weed_package_begin(ws_weed_package *p, const char *path, const ws_map_layout *layout,
                                ws_error *err)
{
    /* An index takes longer to make than all the rest. */
    static const char *const options[] = {"SPATIAL_INDEX=NO", NULL};
    *p = (ws_weed_package){ws_path_of("%s", path), .layout = layout};
    p->weeds = p->unsure = (ws_map_layer){p->path.text, plant_fields, 1, NULL};
    p->cells = (ws_map_layer){p->path.text, cell_fields, 4, NULL};
    void *system = layout->mosaic->where.system;
    WS_TRY(ws_gdal_create(path, "GPKG", 0, 0, NULL, &p->dataset, err));
    WS_TRY(ws_map_layer_create(&p->weeds, p->dataset, "weeds", system, options, err));
    WS_TRY(ws_map_layer_create(&p->cells, p->dataset, "cells", system, options, err));
    WS_TRY(ws_map_layer_create(&p->unsure, p->dataset, "unsure", system, options, err));
    return ws_gdal_end_write(ws_gdal.GDALDatasetStartTransaction(p->dataset, 0) == 0, path, err);
}

static double rounded(double value)
{
    return round(1e4 * value) / 1e4;
}

ws_status ws_weed_package_add(const ws_weed_package *p, const ws_mapped_plant *plant, ws_error *err)
{
    if (plant->verdict == WS_SPARE)
        return WS_OK;
    const ws_geo_point place =
        ws_geo_apply(&p->layout->mosaic->where.pixels_to_system, plant->pixel.x, plant->pixel.y);
    const double values[] = {rounded(plant->area_cm2), rounded(plant->weed_probability), plant->degrees.y,
                             plant->degrees.x};
    return ws_map_layer_add(plant->verdict == WS_TREAT ? &p->weeds : &p->unsure, &place, values, NULL, err);
}

static ws_status add_cell(const ws_weed_package *p, const ws_grid_cell *cell, const ws_geo_point *south,
                          const ws_geo_point *north, ws_error *err)
{
    const ws_ground_tally *tally = &cell->tally;
    const double values[] = {rounded(p->layout->tiling->cell_m2 * (double)tally->cells[WS_GROUND_SEEN]),
                             rounded(ws_tally_percent(tally, WS_GROUND_CROP)),
                             rounded(ws_tally_percent(tally, WS_GROUND_WEED)),
                             rounded(ws_tally_percent(tally, WS_GROUND_UNSURE)),
                             rounded(ws_tally_percent(tally, WS_GROUND_TARGET)),
                             rounded(ws_tally_percent(tally, WS_GROUND_UNFAMILIAR)),
                             tally->plants[WS_TREAT],
                             tally->plants[WS_SPARE],
                             tally->plants[WS_UNSURE]};
    const ws_geo_point corners[] = {south[0], south[1], north[1], north[0]};
    return ws_map_layer_add(&p->cells, corners, values, (const char *const[]){ws_zone_name(cell->zone)}, err);
}

ws_status ws_weed_package_finish(ws_weed_package *p, ws_error *err)
{
    const ws_spray_grid *grid = p->layout->grid;
    const int across = grid->columns + 1;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    ws_geo_point *lines = WS_TRY_ALLOC(ws_region_alloc(&memory, 2 * (size_t)across, sizeof *lines), err);
    for (int row = 0; row <= grid->rows; row++) {
        ws_geo_point *north = lines + row % 2 * across, *south = lines + (row + 1) % 2 * across;
        for (int column = 0; column < across; column++)
            north[column] = ws_grid_degrees(grid, column, row);
        WS_TRY(ws_degrees_to_system(&p->layout->mosaic->where, north, across, err));
        for (int column = 0; row > 0 && column < grid->columns; column++) {
            const ws_grid_cell *cell = &grid->cells[(row - 1) * grid->columns + column];
            if (cell->zone != WS_ZONE_NO_DATA)
                WS_TRY(add_cell(p, cell, south + column, north + column, err));
        }
    }
    ws_gdal_begin_write();
    WS_TRY(ws_gdal_end_write(ws_gdal.GDALDatasetCommitTransaction(p->dataset) == 0, p->path.text, err));
    return ws_gdal_finish(&p->dataset, p->path.text, err);
}

void ws_weed_package_close(ws_weed_package *package)
{
    ws_gdal_close(&package->dataset);
}
