#include "report/map_report.h"

#include <string.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "image/draw.h"
#include "report/html.h"
#include "vision/segment/pipeline.h"

enum { MOST_PLOTS_SHOWN = 200, FEW_PLANTS = 3000 };
static const ws_ink red = {230, 30, 30};

static const char STYLE[] =
    "<style>figure{flex:1 1 22em}figure img{max-width:100%;width:100%;"
    "max-height:80vh;object-fit:contain;object-position:left}"
    "i{display:inline-block;width:.8em;height:.8em;margin:0 .3em 0 .6em}"
    ".red{background:#e61e1e}.blue{background:#46aaff}.lead{font-size:1.2em}</style>\n";

typedef struct area_text {
    char text[32];
} area_text;

static area_text area_of(const ws_field_map *map, double percent)
{
    const double m2 = ws_map_ground_m2(map) * percent / 100;
    area_text area;
    if (ws_map_ground_m2(map) >= 1e4)
        snprintf(area.text, sizeof area.text, "%.2f ha", m2 / 1e4);
    else
        snprintf(area.text, sizeof area.text, "%.*f m²", ws_map_ground_m2(map) < 100, m2);
    return area;
}

ws_map_words ws_map_in_words(const ws_field_map *map)
{
    WS_IN_C_LOCALE;
    ws_map_words words = {
        .crop = "A cell is sprayed whole, with its crop, so use a product that the crop tolerates."};
    const double sprayed = ws_map_zone_percent(map, WS_ZONE_SPRAY),
                 left = ws_map_zone_percent(map, WS_ZONE_UNSURE);
    snprintf(words.spraying, sizeof words.spraying,
             "Spray %s of %s. Leaving the clean ground saves %.1f%% against spraying everywhere.",
             area_of(map, sprayed).text, area_of(map, 100).text, ws_map_zone_percent(map, WS_ZONE_CLEAN));
    const int unsure = map->total.plants[WS_UNSURE];
    if (left > 0)
        snprintf(
            words.unsure, sizeof words.unsure,
            "Unsure plants stand on another %s (%.1f%%), which is not sprayed and not counted as clean. %s",
            area_of(map, left).text, left,
            map->grid.rule.spray_unsure ? "Their cover is below --min-cover."
                                        : "Walk that ground, or spray it too with --unsure spray.");
    else if (unsure > 0)
        snprintf(words.unsure, sizeof words.unsure, "All unsure plants stand in cells that are sprayed.");
    if (map->total.cells[WS_GROUND_UNFAMILIAR] > 0)
        snprintf(words.unfamiliar, sizeof words.unfamiliar,
                 "%.1f%% of the ground is unfamiliar: it is not like the fields where the model learnt this "
                 "crop, so every plant there is unsure. Teach the model your field with 'weedsight teach'.",
                 ws_tally_percent(&map->total, WS_GROUND_UNFAMILIAR));
    if (ws_map_least_weed_mm(map) > WS_SEEDLING_MM)
        snprintf(
            words.coarse, sizeof words.coarse,
            "At %.3g mm a pixel, only weeds from about %.1f cm across can be seen, and smaller ones count "
            "as clean ground. Seedlings need %.2g mm or finer.",
            ws_mosaic_mm_per_pixel(&map->mosaic), ws_map_least_weed_mm(map) / 10,
            WS_SEEDLING_MM / ws_map_least_weed_mm(map) * ws_mosaic_mm_per_pixel(&map->mosaic));
    return words;
}

static void mix(uint8_t *pixel, ws_ink ink, int percent)
{
    const uint8_t colour[] = {ink.r, ink.g, ink.b};
    for (int c = 0; c < 3; c++)
        pixel[c] = (uint8_t)((pixel[c] * (100 - percent) + colour[c] * percent) / 100);
}

static void draw_plants(const ws_field_map *map, ws_verdict verdict, ws_ink ink, ws_image *picture)
{
    const int width = picture->frame.width, height = picture->frame.height;
    const int reach = map->total.plants[WS_TREAT] + map->total.plants[WS_UNSURE] < FEW_PLANTS ? 3 : 1;
    for (int i = 0; i < width * height; i++) {
        if (!(map->overview_plants[i] >> verdict & 1))
            continue;
        for (int y = ws_max(i / width - reach, 0); y <= ws_min(i / width + reach, height - 1); y++)
            for (int x = ws_max(i % width - reach, 0); x <= ws_min(i % width + reach, width - 1); x++)
                mix(ws_image_row(picture, y) + 4 * x, ink, 100);
    }
}

static ws_status draw_zones(ws_field_map *map, ws_image *picture, ws_error *err)
{
    ws_geo_affine to_degrees;
    WS_TRY(ws_degrees_within(&map->mosaic.where, (ws_pixel_box){0, 0, map->mosaic.width, map->mosaic.height},
                             &to_degrees, err));
    const ws_geo_affine to_grid = ws_grid_places(&map->grid, &to_degrees);
    const double step = map->tiling.overview_step;
    for (int y = 0; y < picture->frame.height; y++)
        for (int x = 0; x < picture->frame.width; x++) {
            const ws_zone zone =
                ws_grid_cell_at(&map->grid, ws_geo_apply(&to_grid, (x + 0.5) * step, (y + 0.5) * step))->zone;
            if (zone == WS_ZONE_SPRAY || zone == WS_ZONE_UNSURE)
                mix(ws_image_row(picture, y) + 4 * x, zone == WS_ZONE_SPRAY ? red : WS_UNSURE_INK, 55);
        }
    return WS_OK;
}

static ws_status put_figure(FILE *out, const ws_image *picture, const char *title, const char *key,
                            ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    ws_jpeg_bytes jpeg;
    WS_TRY(ws_jpeg_keep(&picture->frame, &memory, &jpeg, err));
    fprintf(out, "<figure><figcaption>%s<small>%s</small></figcaption>", title, key);
    ws_html_picture(out, title, jpeg);
    fputs("</figure>\n", out);
    return WS_OK;
}

static ws_status put_pictures(FILE *out, ws_field_map *map, ws_error *err)
{
    WS_SCOPED(ws_image_free) ws_image picture = {0};
    fputs("<div class=\"row\">\n", out);
    WS_TRY(ws_image_copy(&map->overview.frame, &picture, err));
    draw_plants(map, WS_UNSURE, WS_UNSURE_INK, &picture);
    draw_plants(map, WS_TREAT, red, &picture);
    WS_TRY(put_figure(out, &picture, "Plants", "<i class=\"red\"></i>weed<i class=\"blue\"></i>unsure", err));
    WS_TRY(ws_image_copy(&map->overview.frame, &picture, err));
    WS_TRY(draw_zones(map, &picture, err));
    WS_TRY(put_figure(out, &picture, "Prescription",
                      "<i class=\"red\"></i>sprayed<i class=\"blue\"></i>unsure, and not sprayed", err));
    fputs("</div>\n", out);
    return WS_OK;
}

static void put_zones(FILE *out, const ws_field_map *map)
{
    static const char *const titles[WS_ZONE_COUNT] = {"", "Clean: the saving", "Unsure, not sprayed",
                                                      "Sprayed"};
    const double rate = map->options.l_per_ha;
    fprintf(out, "<table><caption>Ground</caption><tr><th><th>Area<th>Share%s\n",
            rate > 0 ? "<th>At the rate" : "");
    for (ws_zone zone = WS_ZONE_SPRAY; zone > WS_ZONE_NO_DATA; zone--) {
        const double percent = ws_map_zone_percent(map, zone);
        fprintf(out, "<tr><th>%s<td>%s<td>%.1f%%", titles[zone], area_of(map, percent).text, percent);
        const double litres = rate * ws_map_ground_m2(map) * percent / 1e6;
        if (rate > 0)
            fprintf(out, litres < 100 ? "<td>%.3g L\n" : "<td>%.0f L\n", litres);
    }
    const ws_ground_tally *total = &map->total;
    fprintf(out,
            "</table>\n<table><caption>Plants</caption><tr><th><th>Number<th>Cover\n"
            "<tr><th>Weeds<td>%d<td>%.2f%%\n<tr><th>Unsure<td>%d<td>%.2f%%\n<tr><th>Crop<td>%d<td>%.2f%%\n</"
            "table>\n",
            total->plants[WS_TREAT], ws_tally_percent(total, WS_GROUND_WEED), total->plants[WS_UNSURE],
            ws_tally_percent(total, WS_GROUND_UNSURE), total->plants[WS_SPARE],
            ws_tally_percent(total, WS_GROUND_CROP));
}

static void put_plots(FILE *out, const ws_field_map *map)
{
    fputs("<h2>Plots</h2>\n<table><tr><th>Plot<th>Ground, m²<th>Crop, %<th>Weed, %<th>Unsure, %<th>Weeds\n",
          out);
    for (int i = 0; i < ws_min(map->plots.count, MOST_PLOTS_SHOWN); i++) {
        const ws_ground_tally *tally = &map->plots.items[i].tally;
        fputs("<tr><th>", out);
        ws_html_text(out, map->plots.items[i].name);
        if (tally->cells[WS_GROUND_SEEN] == tally->cells[WS_GROUND_UNFAMILIAR])
            fprintf(out, "<td colspan=\"5\">%s\n",
                    tally->cells[WS_GROUND_SEEN] ? "unfamiliar" : "not on the mosaic");
        else
            fprintf(out, "<td>%.2f<td>%.2f<td>%.2f<td>%.2f<td>%d\n",
                    map->tiling.cell_m2 * (double)tally->cells[WS_GROUND_SEEN],
                    ws_tally_percent(tally, WS_GROUND_CROP), ws_tally_percent(tally, WS_GROUND_WEED),
                    ws_tally_percent(tally, WS_GROUND_UNSURE), tally->plants[WS_TREAT]);
    }
    fprintf(out, "</table>\n%s",
            map->plots.count > MOST_PLOTS_SHOWN ? "<p>The rest are in plots.csv.\n" : "");
}

static void put_settings(FILE *out, const ws_field_map *map)
{
    const ws_mosaic *mosaic = &map->mosaic;
    const ws_map_options *options = &map->options;
    fputs("<h2>How it was made</h2>\n<table class=\"facts\"><tr><th>Mosaic<td>", out);
    ws_html_text(out, ws_path_name(mosaic->path));
    fprintf(out, ", %.1f by %.1f m at %.3g mm a pixel\n<tr><th>Middle<td>Latitude %.6f, longitude %.6f\n",
            mosaic->width * mosaic->where.mm_across / 1000, mosaic->height * mosaic->where.mm_down / 1000,
            ws_mosaic_mm_per_pixel(mosaic), mosaic->where.middle.y, mosaic->where.middle.x);
    fprintf(out,
            "<tr><th>Cells<td>%g m, %d by %d, in %d polygons\n<tr><th>Buffer<td>%g m\n<tr><th>Least "
            "cover<td>%g%%\n",
            options->rule.cell_m, map->grid.columns, map->grid.rows, map->polygons, options->rule.buffer_m,
            options->rule.least_cover_percent);
    fprintf(out, "<tr><th>Threshold used<td>%.6g\n<tr><th>Rate<td>",
            ws_weed_threshold(options->scan.model, options->scan.weed_threshold));
    if (options->l_per_ha > 0)
        fprintf(out, "%g L/ha%s", options->l_per_ha, options->product ? " of " : "");
    ws_html_text(out, options->product ? options->product : options->l_per_ha > 0 ? "" : "On or off");
    fputs("\n</table>\n", out);
}

ws_status ws_map_report_write(const char *path, ws_field_map *map, const char *model, ws_error *err)
{
    WS_IN_C_LOCALE;
    WS_SCOPED(ws_file_abandon) ws_file file = {0};
    WS_TRY(ws_file_begin(&file, path, err));
    FILE *out = file.stream;
    const ws_map_words words = ws_map_in_words(map);
    ws_html_head(out);
    fprintf(out, "%s<p class=\"lead\">%s\n<p>%s %s\n", STYLE, words.spraying, words.unsure, words.crop);
    const char *const warnings[] = {words.unfamiliar, words.coarse};
    for (int i = 0; i < WS_COUNT(warnings); i++)
        if (*warnings[i])
            fprintf(out, "<p><mark>%s</mark>\n", warnings[i]);
    WS_TRY(put_pictures(out, map, err));
    fputs("<div class=\"row\">\n", out);
    put_zones(out, map);
    fputs("</div>\n", out);
    if (map->options.plots)
        put_plots(out, map);
    put_settings(out, map);
    ws_html_model(out, model, ws_model_describe(map->options.scan.model), NULL);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}
