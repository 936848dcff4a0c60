#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "cli/common/batch.h"
#include "cli/common/decision.h"
#include "geo/files/map_folder.h"
#include "report/map_report.h"
#include "vision/dose/product.h"
#include "vision/load/load.h"
#include "vision/model/model.h"

/* Above these, some terminals are slow or refuse the file. */
enum { MANY_POLYGONS = 5000, MANY_CELLS = 250000 };
static const double least_cell_m = 0.05, most_cell_m = 100, most_buffer_m = 20;

enum { UNSURE_SPARE, UNSURE_SPRAY };
static const char *const unsure_choices[] = {"spare", "spray", NULL};

typedef struct map_settings {
    const char *model, *output, *cell, *buffer, *plots, *product, *bands;
    double min_cover, rate;
    int unsure;
    cli_decision decision;
} map_settings;

static const cli_option options[] = {
    CLI_MODEL_OPTION(map_settings, model, "a segmentation model (default: the built-in model)"),
    CLI_OUTPUT_OPTION(map_settings, output, "DIR", "the folder for the map (default: a new one under runs/)"),
    CLI_CROP_OPTION(map_settings),
    {.name = "cell",
     .value = "SIZE",
     CLI_FIELD(map_settings, cell),
     .preset = "1m",
     .help = "the side of a cell, which is sprayed whole or not at all, in m, cm, mm, ft or in"},
    {.name = "buffer",
     .value = "SIZE",
     CLI_FIELD(map_settings, buffer),
     .preset = "0.25m",
     .help = "also spray the cells within this distance of a weed, to allow for errors of position"},
    {.name = "min-cover",
     .value = "PERCENT",
     CLI_FIELD(map_settings, min_cover),
     .max = 100,
     .preset = "0",
     .help = "pass over the weeds of a cell where they cover less than this"},
    {.name = "unsure",
     .value = "WHAT",
     CLI_CHOICE_FIELD(map_settings, unsure, unsure_choices),
     .preset = "spare",
     .help = "what to do in cells that have unsure plants and no weed"},
    {.name = "rate",
     .value = "L_PER_HA",
     CLI_FIELD(map_settings, rate),
     .min = 0.001,
     .max = 10000,
     .help = "the rate in sprayed cells (default: the product's full rate, or without one just on and off)"},
    {.name = "product",
     .value = "FILE",
     CLI_FIELD(map_settings, product),
     .help = "a product file, for its rate"},
    {.name = "plots",
     .value = "FILE",
     CLI_FIELD(map_settings, plots),
     .help = "the outlines of a trial's plots: a CSV, GeoJSON, shapefile, GeoPackage or KML"},
    {.name = "bands",
     .value = "R,G,B",
     CLI_FIELD(map_settings, bands),
     .help = "the numbers of the red, green and blue bands, where the mosaic does not say"},
    CLI_THRESHOLD_OPTION(map_settings),
};

/* A bare number is in metres. */
static ws_status read_length(const char *option, const char *text, double least_m, double most_m,
                             double *metres, ws_error *err)
{
    static const struct {
        const char *name;
        double metres;
    } units[] = {{"", 1}, {"m", 1}, {"cm", 0.01}, {"mm", 0.001}, {"ft", 0.3048}, {"in", 0.0254}};
    char *unit = NULL;
    const double number = strtod(text, &unit);
    for (int i = 0; unit > text && i < WS_COUNT(units); i++) {
        *metres = number * units[i].metres;
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0 && *metres >= least_m &&
            *metres <= most_m)
            return WS_OK;
    }
    return WS_FAIL(err, WS_ERR_ARGUMENT,
                   "--%s takes a length from %g to %g m, such as 0.5m or 50cm, and not '%s'", option, least_m,
                   most_m, text);
}

static ws_status read_bands(const char *text, int bands[3], ws_error *err)
{
    const char *at = text;
    for (int i = 0; text && i < 3; i++) {
        char *end = NULL;
        const long number = strtol(at, &end, 10);
        if (number < 1 || number > INT_MAX || *end != (i < 2 ? ',' : 0))
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "--bands takes three numbers from 1, such as 3,2,1, and not '%s'", text);
        bands[i] = (int)number;
        at = end + 1;
    }
    return WS_OK;
}

static ws_status choose_rate(const map_settings *chosen, const ws_product *product, ws_map_options *wanted,
                             ws_error *err)
{
    wanted->l_per_ha = chosen->rate > 0 || !product ? chosen->rate : ws_product_full_l_per_ha(product);
    wanted->product = product ? ws_product_name(product) : NULL;
    if (product &&
        (wanted->l_per_ha < product->lowest_l_per_ha || wanted->l_per_ha > product->highest_l_per_ha))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s allows %g to %g L/ha, so not a --rate of %g",
                       chosen->product, product->lowest_l_per_ha, product->highest_l_per_ha, chosen->rate);
    if (product)
        cli_warn("the rate of %g L/ha is undiluted product, as for direct injection; for a tank mix, leave "
                 "out --product and give the spray's volume as --rate",
                 wanted->l_per_ha);
    return WS_OK;
}

static void show_start(cli_call *call, const map_settings *chosen, const ws_field_map *map)
{
    const ws_mosaic *mosaic = &map->mosaic;
    const ws_model *model = map->options.scan.model;
    const ws_model_info *info = ws_model_describe(model);
    WS_JSON_ADD(call->result, "{si si sf sf so}", "width", mosaic->width, "height", mosaic->height,
                "mm_per_pixel", ws_mosaic_mm_per_pixel(mosaic), "least_weed_mm", ws_map_least_weed_mm(map),
                "crops", ws_json_text(info->crops));
    cli_print(call, "%s has %dx%d pixels of %.3g mm.", mosaic->path, mosaic->width, mosaic->height,
              ws_mosaic_mm_per_pixel(mosaic));
    if (*info->crops)
        cli_print(call, "Crops that %s knows: %s. Any other crop may be called weed.",
                  ws_model_name(chosen->model), info->crops);
    cli_decision_show(call, model, map->options.scan.weed_threshold);
    if (info->mm_per_pixel == 0)
        cli_warn(
            "%s has no ground scale, so it sees the mosaic pixel for pixel; train it with --mm-per-pixel",
            ws_model_name(chosen->model));
}

static void show_plots(const ws_field_map *map)
{
    int missed = 0;
    const char *first = NULL;
    for (const ws_plot *plot = map->plots.items; plot < map->plots.items + map->plots.count; plot++)
        if (plot->tally.cells[WS_GROUND_SEEN] == 0 && missed++ == 0)
            first = plot->name;
    if (missed > 0)
        cli_warn("the mosaic has no data for %d of the %d plots, such as %s; their lines are empty", missed,
                 map->plots.count, first);
}

static void show_result(cli_call *call, const ws_field_map *map, const char *folder, double seconds)
{
    const ws_ground_tally *total = &map->total;
    const double ground_m2 = ws_map_ground_m2(map), rate = map->options.l_per_ha;
    const double spray_m2 = ground_m2 * ws_map_zone_percent(map, WS_ZONE_SPRAY) / 100;
    WS_JSON_ADD(call->result, "{so sf sf sf sf sf sf sf sf sf sf}", "output", ws_json_text(folder), "seconds",
                seconds, "ground_m2", ground_m2, "spray_m2", spray_m2, "unsure_m2",
                ground_m2 * ws_map_zone_percent(map, WS_ZONE_UNSURE) / 100, "saving_percent",
                ws_map_zone_percent(map, WS_ZONE_CLEAN), "crop_percent",
                ws_tally_percent(total, WS_GROUND_CROP), "weed_percent",
                ws_tally_percent(total, WS_GROUND_WEED), "unsure_percent",
                ws_tally_percent(total, WS_GROUND_UNSURE), "target_percent",
                ws_tally_percent(total, WS_GROUND_TARGET), "unfamiliar_percent",
                ws_tally_percent(total, WS_GROUND_UNFAMILIAR));
    WS_JSON_ADD(call->result, "{si si si si si sf si si si so so}", "weeds", total->plants[WS_TREAT],
                "crop_plants", total->plants[WS_SPARE], "unsure_plants", total->plants[WS_UNSURE], "tiles",
                map->tiling.x.count * map->tiling.y.count, "plots", map->plots.count, "cell_m",
                map->grid.rule.cell_m, "columns", map->grid.columns, "rows", map->grid.rows, "polygons",
                map->polygons, "l_per_ha", cli_json_number(rate > 0 ? rate : NAN), "litres",
                cli_json_number(rate > 0 ? rate * spray_m2 / 1e4 : NAN));
    const ws_map_words words = ws_map_in_words(map);
    cli_print(call, "Plants, found in %.1f s: %d to treat, %d to spare and %d unsure.", seconds,
              total->plants[WS_TREAT], total->plants[WS_SPARE], total->plants[WS_UNSURE]);
    cli_print(call, "%s", words.spraying);
    if (*words.unsure)
        cli_print(call, "%s", words.unsure);
    cli_print(call, "%s", words.crop);
    cli_print(call,
              "The map is in %s: open " WS_MAP_REPORT ", and give the sprayer " WS_MAP_TASK
              "/ or prescription.*",
              folder);
    if (*words.unfamiliar)
        cli_warn("%s", words.unfamiliar);
    if (*words.coarse)
        cli_warn("%s", words.coarse);
    show_plots(map);
    if (map->polygons > MANY_POLYGONS || map->grid.columns * map->grid.rows > MANY_CELLS)
        cli_warn("%d polygons and %d cells are more than some terminals take; a larger --cell gives fewer",
                 map->polygons, map->grid.columns * map->grid.rows);
}

static ws_status lead(cli_call *call, const map_settings *chosen, ws_field_map *map, double start_s,
                      ws_error *err)
{
    const char *folder = NULL, *const inputs[] = {map->mosaic.path, chosen->plots, chosen->product,
                                                  chosen->model};
    WS_TRY(cli_output_folder(chosen->output, "map", &folder, err));
    ws_staging staging;
    WS_TRY(ws_map_folder_begin(&staging, folder, inputs, WS_COUNT(inputs), err));
    show_start(call, chosen, map);
    ws_status status = ws_map_make(map, staging.hidden.text, err);
    if (status == WS_OK)
        status = ws_map_report_write(ws_path_join(staging.hidden.text, WS_MAP_REPORT).text, map,
                                     ws_model_name(chosen->model), err);
    WS_TRY(ws_map_folder_end(&staging, status, err));
    show_result(call, map, folder, ws_clock_s() - start_s);
    return WS_OK;
}

static void free_product(ws_product **product)
{
    ws_product_free(*product);
}

static ws_status make_map(cli_call *call, const void *values, const ws_model *model, cli_batch *batch,
                          ws_error *err)
{
    (void)batch;
    const map_settings *chosen = values;
    const double start_s = ws_clock_s();
    ws_map_options wanted = {
        call->operands[0], chosen->plots,
        .rule = {.least_cover_percent = chosen->min_cover, .spray_unsure = chosen->unsure == UNSURE_SPRAY},
        .scan = {model, chosen->decision.threshold, call->threads, call->ranks, cli_follow()}};
    WS_TRY(read_length("cell", chosen->cell, least_cell_m, most_cell_m, &wanted.rule.cell_m, err));
    WS_TRY(read_length("buffer", chosen->buffer, 0, most_buffer_m, &wanted.rule.buffer_m, err));
    WS_TRY(read_bands(chosen->bands, wanted.bands, err));
    WS_SCOPED(free_product) ws_product *product = NULL;
    if (chosen->product)
        WS_TRY(ws_product_load(chosen->product, &product, err));
    WS_TRY(choose_rate(chosen, product, &wanted, err));
    WS_SCOPED(ws_map_free) ws_field_map map = {0};
    WS_TRY(ws_map_open(&wanted, &map, err));
    return ws_ranks_lead(call->ranks) ? lead(call, chosen, &map, start_s, err) : ws_map_make(&map, NULL, err);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const map_settings *chosen = values;
    return cli_batch_with_model(call, chosen->model, chosen->decision.crop, WS_TASK_SEGMENT, make_map, values,
                                err);
}

const cli_command cli_map = {
    .name = "map",
    .operands = "MOSAIC",
    .summary = "turn a drone's mosaic into a weed map and a prescription",
    .details =
        "Finds the weeds in a georeferenced mosaic of any size, such as a GeoTIFF from a drone, at its own "
        "ground scale.\n\n"
        "Writes classes.tif (0 soil, 1 crop, 2 weed to treat, 254 no data, 255 unsure), weeds.gpkg (the "
        "weeds, the unsure plants and the cells), a prescription as prescription.shp and as TASKDATA/, "
        "plots.csv and trial.csv (the cover and the counts in each plot), and report.html.",
    .example = "weedsight map field.tif --crop maize --cell 50cm --rate 200 -o map",
    CLI_SETTINGS(map_settings, options),
    .uses_ranks = true,
    .run = run,
};
