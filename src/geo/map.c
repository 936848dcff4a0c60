#include "geo/map.h"

#include <string.h>

#include "base/num.h"
#include "geo/files/class_raster.h"
#include "geo/files/map_folder.h"
#include "geo/files/plot_tables.h"
#include "geo/files/prescription.h"
#include "geo/files/weed_package.h"
#include "geo/tiles/seams.h"
#include "vision/model/model.h"

/* A plant needs this many pixels across to be more than a green speck. */
enum { PIXELS_A_WEED = 6 };
/* A cell of the grid spans at least this many of the network's, so that each has some. */
enum { LEAST_CELLS_ACROSS = 2 };

typedef struct map_writer {
    ws_field_map *map;
    ws_map_layout layout;
    ws_class_raster raster;
    ws_weed_package package;
    ws_seams seams;
} map_writer;

ws_status ws_map_open(const ws_map_options *options, ws_field_map *map, ws_error *err)
{
    *map = (ws_field_map){.options = *options};
    WS_TRY(ws_model_require(options->scan.model, WS_TASK_SEGMENT, err));
    WS_TRY(ws_mosaic_open(options->mosaic, options->bands, &map->mosaic, err));
    WS_TRY(WS_WITHIN(ws_tiling_plan(&map->mosaic, options->scan.model, &map->tiling, err), err, "%s",
                     options->mosaic));
    const double least_m =
        fmax(LEAST_CELLS_ACROSS * sqrt(map->tiling.cell_m2), ws_mosaic_mm_per_pixel(&map->mosaic) / 1000);
    if (options->rule.cell_m < least_m)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "%s: too coarse for cells of %g m; give a --cell of %g m or more", options->mosaic,
                       options->rule.cell_m, ceil(100 * least_m) / 100);
    WS_TRY(
        WS_WITHIN(ws_grid_plan(&map->mosaic, &options->rule, &map->grid, err), err, "%s", options->mosaic));
    return ws_plots_read(options->plots, &map->mosaic, &map->plots, err);
}

void ws_map_free(ws_field_map *map)
{
    ws_mosaic_close(&map->mosaic);
    ws_grid_free(&map->grid);
    ws_plots_free(&map->plots);
    ws_image_free(&map->overview);
    free(map->overview_plants);
}

double ws_map_least_weed_mm(const ws_field_map *map)
{
    return PIXELS_A_WEED * ws_mosaic_mm_per_pixel(&map->mosaic);
}

static void count_plant(ws_ground_tally *tally, const ws_mapped_plant *plant)
{
    tally->plants[plant->verdict]++;
    tally->counted[plant->counted_as]++;
}

static bool is_whole(const ws_mapped_plant *plant)
{
    return plant->cells > 0 && !plant->on_seam;
}

static void place_plant(ws_field_map *map, const ws_mapped_plant *plant)
{
    const ws_geo_point at = ws_grid_places(&map->grid, &(ws_geo_affine){.origin = plant->degrees}).origin;
    ws_grid_cell *cell = ws_grid_cell_at(&map->grid, at);
    count_plant(&cell->tally, plant);
    count_plant(&map->total, plant);
    /* The smallest weeds may miss the middle of every cell of the network. */
    if (plant->verdict == WS_TREAT || (plant->verdict == WS_UNSURE && map->grid.rule.spray_unsure))
        ws_grid_cell_mark(cell, at.x - floor(at.x), at.y - floor(at.y));
    const ws_frame *small = &map->overview.frame;
    const int x = ws_clamp((int)plant->pixel.x / map->tiling.overview_step, 0, small->width - 1);
    const int y = ws_clamp((int)plant->pixel.y / map->tiling.overview_step, 0, small->height - 1);
    map->overview_plants[y * small->width + x] |= (uint8_t)(1 << plant->verdict);
}

/* Takes the whole ones among some plants of one tile. */
static ws_status add_plants(map_writer *w, const ws_mapped_plant *plants, int count, ws_error *err)
{
    if (count == 0)
        return WS_OK;
    ws_plots *plots = &w->map->plots;
    const ws_pixel_box seen = ws_tile_seen(&w->map->tiling, plants->tile);
    for (ws_plot *plot = plots->items; plot < plots->items + plots->count; plot++)
        for (int i = 0, near = ws_plot_near(plot, seen) ? count : 0; i < near; i++)
            if (is_whole(&plants[i]) && ws_plot_holds(plot, plants[i].pixel))
                count_plant(&plot->tally, &plants[i]);
    for (const ws_mapped_plant *plant = plants; plant < plants + count; plant++) {
        if (!is_whole(plant))
            continue;
        place_plant(w->map, plant);
        WS_TRY(ws_weed_package_add(&w->package, plant, err));
    }
    return WS_OK;
}

static void add_ground(ws_field_map *map, const ws_findings *findings)
{
    const ws_grid_cell *cell = WS_FINDINGS_PART(findings, WS_PART_CELLS, ws_grid_cell);
    const ws_pixel_box box = findings->grid_box, small = findings->overview_box;
    for (int row = box.top; row < box.top + box.height; row++)
        for (int column = box.left; column < box.left + box.width; column++, cell++) {
            ws_grid_cell_join(&map->grid.cells[row * map->grid.columns + column], cell);
            ws_tally_join(&map->total, &cell->tally);
        }
    const ws_plot_share *shares = WS_FINDINGS_PART(findings, WS_PART_PLOTS, ws_plot_share);
    for (int i = 0; i < WS_FINDINGS_COUNT(findings, WS_PART_PLOTS, ws_plot_share); i++)
        ws_tally_join(&map->plots.items[shares[i].plot].tally, &shares[i].tally);
    const uint8_t *rgbx = WS_FINDINGS_PART(findings, WS_PART_OVERVIEW, uint8_t);
    for (int y = 0; y < small.height; y++)
        memcpy(ws_image_row(&map->overview, small.top + y) + 4 * small.left, rgbx + 4 * y * small.width,
               4 * (size_t)small.width);
}

static ws_status take_findings(void *context, const ws_findings *findings, ws_error *err)
{
    map_writer *w = context;
    add_ground(w->map, findings);
    WS_TRY(ws_seams_add(&w->seams, findings, err));
    WS_TRY(add_plants(w, WS_FINDINGS_PART(findings, WS_PART_PLANTS, ws_mapped_plant),
                      WS_FINDINGS_COUNT(findings, WS_PART_PLANTS, ws_mapped_plant), err));
    return ws_class_raster_add(&w->raster, findings, err);
}

static ws_status begin(map_writer *w, const char *folder, ws_error *err)
{
    ws_field_map *map = w->map;
    const int width = ws_div_up(map->mosaic.width, map->tiling.overview_step);
    const int height = ws_div_up(map->mosaic.height, map->tiling.overview_step);
    WS_TRY(ws_grid_allocate(&map->grid, err));
    WS_TRY(ws_image_reserve(&map->overview, WS_PIXEL_RGBX, width, height, err));
    memset(map->overview.pixels, UINT8_MAX, ws_frame_packed_bytes(WS_PIXEL_RGBX, width, height));
    map->overview_plants = WS_TRY_ALLOC(calloc((size_t)width, (size_t)height), err);
    WS_TRY(ws_class_raster_begin(&w->raster, ws_path_join(folder, WS_MAP_CLASSES).text, &w->layout, err));
    return ws_weed_package_begin(&w->package, ws_path_join(folder, WS_MAP_WEEDS).text, &w->layout, err);
}

static ws_status add_seam_plants(map_writer *w, ws_error *err)
{
    WS_TRY(ws_seams_join(&w->seams, err));
    const ws_mapped_plant *plants = w->seams.plants;
    for (int first = 0, end = 1; first < w->seams.plant_count; first = end++) {
        while (end < w->seams.plant_count && plants[end].tile == plants[first].tile)
            end++;
        WS_TRY(add_plants(w, plants + first, end - first, err));
    }
    return WS_OK;
}

static ws_status finish(map_writer *w, const char *folder, ws_error *err)
{
    ws_field_map *map = w->map;
    if (map->total.cells[WS_GROUND_SEEN] == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: every pixel is blank or marked as missing; export it again",
                       map->mosaic.path);
    ws_progress_show(&map->options.scan.progress, -1, "writing the map");
    WS_TRY(add_seam_plants(w, err));
    WS_TRY(ws_grid_decide(&map->grid, map->zone_cells, err));
    WS_TRY(ws_class_raster_finish(&w->raster, err));
    WS_TRY(ws_weed_package_finish(&w->package, err));
    const ws_path field = ws_path_stem(map->mosaic.path);
    const ws_prescription prescription = {&map->grid, map->options.l_per_ha, map->options.product, field.text,
                                          ws_map_ground_m2(map)};
    WS_TRY(ws_shapefile_write(ws_path_join(folder, WS_MAP_SHAPES).text, &prescription,
                              map->mosaic.where.wgs84, &map->polygons, err));
    WS_TRY(ws_task_data_write(ws_path_join(folder, WS_MAP_TASK).text, &prescription, err));
    return ws_plot_tables_write(ws_path_join(folder, WS_MAP_PLOTS).text,
                                ws_path_join(folder, WS_MAP_TRIAL).text, &w->layout, err);
}

static void close_writer(map_writer *w)
{
    ws_class_raster_close(&w->raster);
    ws_weed_package_close(&w->package);
    ws_seams_free(&w->seams);
}

/* Ranks with different files or options would hand in findings that do not fit the leader's. */
static ws_status compare_with_leader(const ws_field_map *map, ws_error *err)
{
    const int own[] = {map->mosaic.width,        map->mosaic.height,      map->tiling.x.pixels.own,
                       map->tiling.y.pixels.own, map->tiling.x.cells.own, map->grid.columns,
                       map->grid.rows,           map->plots.count};
    int leaders[WS_COUNT(own)];
    memcpy(leaders, own, sizeof own);
    WS_TRY(ws_ranks_share(map->options.scan.ranks, leaders, sizeof leaders, err));
    if (memcmp(leaders, own, sizeof own) != 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "%s: the mosaic, its plots or the model differ from the first rank's; give every "
                       "computer the same files",
                       map->mosaic.path);
    return WS_OK;
}

ws_status ws_map_make(ws_field_map *map, const char *folder, ws_error *err)
{
    WS_SCOPED(close_writer)
    map_writer w = {map, .layout = {&map->mosaic, &map->tiling, &map->grid, &map->plots}};
    const bool leads = ws_ranks_lead(map->options.scan.ranks);
    WS_TRY(compare_with_leader(map, err));
    if (leads)
        WS_TRY(begin(&w, folder, err));
    WS_TRY(ws_mosaic_scan(&w.layout, &map->options.scan, take_findings, &w, err));
    return leads ? finish(&w, folder, err) : WS_OK;
}
