#include "geo/tiles/tiling.h"

#include "base/num.h"
#include "vision/model/input_layout.h"
#include "vision/model/model.h"
#include "vision/model/network.h"

/* Lengths go in units of about 32 of the network's pixels. A margin of three holds the network's context and
 * most weeds, and costs a quarter more work on a full tile. */
enum { LEAST_UNIT = 32, MARGIN_UNITS = 3, TIFF_MULTIPLE = 16, MOST_OWN_UNITS = 48 };
/* In the mosaic's pixels, which bound a tile's memory. */
enum { MOST_OWN_PIXELS = 1536, MOST_UNIT_PIXELS = 176 };
enum { MOST_LIGHT_MACS_A_PIXEL = 4000 };

static ws_tile_span span_of(int own_units, int unit)
{
    return (ws_tile_span){own_units * unit, MARGIN_UNITS * unit, (own_units + 2 * MARGIN_UNITS) * unit};
}

static ws_tiling_axis plan_axis(int size, double exact_unit_pixels, int unit_cells)
{
    const int unit_pixels = ws_max((int)lround(exact_unit_pixels), 1), step = TIFF_MULTIPLE * unit_pixels;
    const int steps =
        ws_clamp(ws_min(MOST_OWN_PIXELS / step, ws_div_up(size, step)), 1, MOST_OWN_UNITS / TIFF_MULTIPLE);
    return (ws_tiling_axis){span_of(steps * TIFF_MULTIPLE, unit_pixels),
                            span_of(steps * TIFF_MULTIPLE, unit_cells), ws_div_up(size, steps * step)};
}

static ws_status study_network(const ws_model *model, ws_tiling *tiling, ws_error *err)
{
    ws_network network;
    WS_TRY(ws_network_create(ws_model_member(model, 0), 0, 0, &network, err));
    tiling->cell_px =
        ws_max(network.height / network.graph.tensors[network.graph.outputs[0]].shape.dim[2], 1);
    tiling->light = ws_model_member_count(model) * network.macs <=
                    (int64_t)MOST_LIGHT_MACS_A_PIXEL * network.width * network.height;
    ws_network_free(&network);
    return WS_OK;
}

ws_status ws_tiling_plan(const ws_mosaic *mosaic, const ws_model *model, ws_tiling *tiling, ws_error *err)
{
    const ws_model_info *info = ws_model_describe(model);
    const double mm = ws_mosaic_mm_per_pixel(mosaic), across = mosaic->where.mm_across;
    const double scale = ws_layout_ground_scale(info, mm);
    WS_TRY(study_network(model, tiling, err));
    const int unit = ws_div_up(LEAST_UNIT, info->size_multiple) * info->size_multiple;
    /* Pixels in degrees are often narrower than they are high, and the network's are square. */
    const double unit_across = unit / scale * mm / across, unit_down = unit / scale * across / mm;
    if (!(fmax(unit_across, unit_down) <= MOST_UNIT_PIXELS))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "pixels of %.3g mm are finer than the limit of %.3g mm for this model; check the "
                       "georeference, or export the mosaic at about %.3g mm",
                       fmin(across, mosaic->where.mm_down), unit / scale * mm / MOST_UNIT_PIXELS, mm / scale);
    tiling->x = plan_axis(mosaic->width, unit_across, unit / tiling->cell_px);
    tiling->y = plan_axis(mosaic->height, unit_down, unit / tiling->cell_px);
    const double tile_m2 = 1e-6 * mm * mm * tiling->x.pixels.own * tiling->y.pixels.own;
    if ((double)tiling->x.count * tiling->y.count > WS_MAX_TILES)
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "spans %.0f ha, above the limit of %d tiles, which is %.0f ha at this scale; cut it into "
            "fields",
            1e-10 * mm * mm * mosaic->width * mosaic->height, WS_MAX_TILES, 1e-4 * tile_m2 * WS_MAX_TILES);
    tiling->cell_m2 = tile_m2 / tiling->x.cells.own / tiling->y.cells.own;
    tiling->overview_step = ws_div_up(ws_max(mosaic->width, mosaic->height), WS_OVERVIEW_SIDE);
    return WS_OK;
}

ws_pixel_box ws_tile_own(const ws_tiling *tiling, int tile)
{
    const int width = tiling->x.pixels.own, height = tiling->y.pixels.own;
    return (ws_pixel_box){tile % tiling->x.count * width, tile / tiling->x.count * height, width, height};
}

ws_pixel_box ws_tile_seen(const ws_tiling *tiling, int tile)
{
    const ws_pixel_box own = ws_tile_own(tiling, tile);
    const ws_tile_span x = tiling->x.pixels, y = tiling->y.pixels;
    return (ws_pixel_box){own.left - x.margin, own.top - y.margin, x.seen, y.seen};
}
