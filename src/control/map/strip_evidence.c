#include "control/map/strip_evidence.h"

#include <stdlib.h>

#include "base/num.h"
#include "vision/model/input_layout.h"
#include "vision/plants/finder.h"
#include "vision/segment/segmenter.h"

ws_status ws_strip_evidence_init(ws_strip_evidence *s, const ws_strip_evidence_setup *setup, ws_error *err)
{
    const ws_overhead *view = setup->view;
    *s = (ws_strip_evidence){.setup = *setup, .multiple_px = 16};
    s->sightings = calloc((size_t)view->columns * (size_t)view->rows, sizeof *s->sightings);
    if (setup->stand_in.classify)
        s->classes = calloc((size_t)view->frame_width, (size_t)view->frame_height);
    if (!s->sightings || (setup->stand_in.classify && !s->classes))
        return WS_FAIL_MEMORY(err);
    if (!setup->model)
        return WS_OK;
    const ws_model_info *info = ws_model_describe(setup->model);
    ws_layout whole;
    WS_TRY(ws_layout_choose(info, view->frame_width, view->frame_height, view->mm_per_pixel, &whole, err));
    const ws_segmenter_setup segmenting = {.pool = setup->pool,
                                           .weed_threshold = WS_MOST_LIKELY,
                                           .scale = (double)whole.y.size / view->frame_height};
    s->multiple_px = info->size_multiple / segmenting.scale;
    return ws_segmenter_create_on(setup->model, &segmenting, &s->segmenter, err);
}

void ws_strip_evidence_free(ws_strip_evidence *evidence)
{
    ws_segmenter_free(evidence->segmenter);
    free(evidence->sightings);
    free(evidence->classes);
}

static float blend(const float *at, int right, int down, float across, float below)
{
    const float upper = at[0] + across * (at[right] - at[0]);
    const float lower = at[down] + across * (at[down + right] - at[down]);
    return upper + below * (lower - upper);
}

/* At a place among the cells of `p`. */
static ws_sighting sighting_at(const ws_probabilities *p, float x, float y)
{
    const float column = ws_minf(ws_maxf(x, 0), (float)(p->columns - 1));
    const float row = ws_minf(ws_maxf(y, 0), (float)(p->rows - 1));
    const int left = (int)column, top = (int)row, plane = p->columns * p->rows;
    const float *soil = p->values + top * p->columns + left;
    const int right = left + 1 < p->columns, down = top + 1 < p->rows ? p->columns : 0;
    if (soil[0] + soil[right] + soil[down] + soil[down + right] > 3.98F) /* most of a field */
        return (ws_sighting){.seen = true};
    const float across = column - (float)left, below = row - (float)top;
    const float crop = blend(soil + WS_CROP * plane, right, down, across, below);
    const float weed = blend(soil + WS_WEED * plane, right, down, across, below);
    return (ws_sighting){ws_evidence_byte(crop), ws_evidence_byte(weed), true};
}

static ws_status look_by_model(ws_strip_evidence *s, const ws_frame *frame, const ws_strip *strip,
                               ws_error *err)
{
    const ws_overhead *view = s->setup.view;
    const ws_pixel_box box = strip->box;
    const ws_frame part = ws_frame_part(frame, box);
    ws_probabilities answer;
    WS_TRY(ws_segment_probabilities(s->segmenter, &part, &answer, err));
    /* Copies, since a byte that is stored might otherwise have changed any of these. */
    const ws_probabilities p = answer;
    const ws_overhead_source *from = view->sources;
    ws_sighting *to = s->sightings;
    const float per_column = p.covered_columns / (float)box.width,
                per_row = p.covered_rows / (float)box.height;
    const float left = (0.5F - (float)box.left) * per_column - 0.5F,
                top = (0.5F - (float)box.top) * per_row - 0.5F;
    for (int i = strip->first_row * view->columns, end = strip->end_row * view->columns; i < end; i++)
        to[i] = from[i].shrunken < 0
                    ? (ws_sighting){0}
                    : sighting_at(&p, left + from[i].x * per_column, top + from[i].y * per_row);
    return WS_OK;
}

ws_status ws_strip_evidence_look(ws_strip_evidence *s, const ws_frame *frame, const ws_strip *strip,
                                 ws_error *err)
{
    if (s->segmenter)
        return look_by_model(s, frame, strip, err);
    const ws_overhead *view = s->setup.view;
    const ws_pixel_box box = strip->box;
    if (s->classes)
        s->setup.stand_in.classify(s->setup.stand_in.context, s->setup.camera, frame, box, s->classes);
    for (int i = strip->first_row * view->columns; i < strip->end_row * view->columns; i++) {
        const ws_overhead_source *from = &view->sources[i];
        const bool seen = from->shrunken >= 0;
        const int pixel = ((int)(from->y + 0.5F) - box.top) * box.width + (int)(from->x + 0.5F) - box.left;
        const uint8_t class = seen && s->classes ? s->classes[pixel] : WS_SOIL,
                      weed = class == WS_WEED ? 255 : 0;
        s->sightings[i] = (ws_sighting){class == WS_CROP ? 255 : 0, weed, seen};
    }
    return WS_OK;
}

void ws_strip_evidence_guard(const ws_strip_evidence *s, ws_ground_box box, ws_viewpoint from,
                             ws_ground_map *map)
{
    const double low = from.scale;
    const double high = low * ws_crop_parallax(s->setup.machine, low * s->setup.view->model.height_mm);
    const ws_ground_box ground = {
        fmin(box.left_mm * low, box.left_mm * high), fmax(box.right_mm * low, box.right_mm * high),
        fmin(box.rear_mm * low, box.rear_mm * high), fmax(box.front_mm * low, box.front_mm * high)};
    ws_ground_map_flag(map, from.foot, ground, WS_CELL_GUARDED);
}

static bool shows_crop(ws_sighting sighting)
{
    return sighting.crop >= WS_SOME_CROP;
}

/* One frame's word is enough to spare a plant. */
static void guard_crop(const ws_strip_evidence *s, const ws_strip *strip, ws_viewpoint from,
                       ws_ground_map *map)
{
    const ws_overhead *view = s->setup.view;
    /* At least half a cell of the map, so that the thinnest stalk cannot fall between two. */
    const double half = 0.51 * fmax(ws_ground_map_cell_mm(map) / (view->pitch_mm * from.scale), 1);
    for (int row = strip->first_row; row < strip->end_row; row++) {
        const ws_sighting *sightings = s->sightings + row * view->columns;
        for (int column = 0; column < view->columns; column++) {
            const int first = column;
            while (column < view->columns && shows_crop(sightings[column]))
                column++;
            if (column == first)
                continue;
            const ws_xy low = ws_overhead_place(view, first - half, row - half);
            const ws_xy high = ws_overhead_place(view, column - 1 + half, row + half);
            ws_strip_evidence_guard(s, (ws_ground_box){low.x, high.x, low.y, high.y}, from, map);
        }
    }
}

static void add_sighting(ws_cell *cell, ws_sighting sighting, bool fallow)
{
    enum { REMEMBERED = 7 };
    if (fallow)
        sighting = (ws_sighting){.weed = (uint8_t)ws_min(sighting.crop + sighting.weed, 255)};
    static const int shares[REMEMBERED + 1] = {256, 128, 85, 64, 51, 43, 37, 32};
    const int old = ws_min(cell->sightings, REMEMBERED), share = shares[old];
    cell->crop = (uint8_t)ws_max(cell->crop, sighting.crop);
    cell->weed = (uint8_t)((cell->weed * (256 - share) + sighting.weed * share + 128) >> 8);
    cell->sightings = (uint8_t)(old + 1);
}

/* A strip's sightings, and the map's places among them, in the view's cells. */
typedef struct sheet {
    const ws_sighting *sightings;
    int columns, rows;
    float foot_column, outward;
    bool fallow;
} sheet;

/* Near the side of a view, or beside a masked part, the ground shows but a leaf above it would not. */
static bool shows_leaves_above(const sheet *s, const ws_sighting *row, float column)
{
    const float above = s->foot_column + (column - s->foot_column) * s->outward;
    return above >= 0 && above < (float)s->columns && row[(int)above].seen;
}

static void add_sightings(sheet s, ws_cell *cells, int count, ws_xy first, ws_xy step)
{
    const float x = (float)first.x, y = (float)first.y, across = (float)step.x, along = (float)step.y;
    for (int i = 0; i < count; i++) {
        const float column = x + (float)i * across;
        const ws_sighting *row = s.sightings + ws_min((int)(y + (float)i * along), s.rows - 1) * s.columns;
        const ws_sighting sighting = row[ws_min((int)column, s.columns - 1)];
        if (sighting.seen && shows_leaves_above(&s, row, column))
            add_sighting(&cells[i], sighting, s.fallow);
    }
}

void ws_strip_evidence_enter(const ws_strip_evidence *s, const ws_strip *strip, ws_viewpoint from,
                             ws_ground_map *map)
{
    const ws_overhead *view = s->setup.view;
    const ws_xy low = ws_overhead_place(view, -0.5, strip->first_row - 0.5);
    const ws_xy high = ws_overhead_place(view, view->columns - 0.5, strip->end_row - 0.5);
    const ws_ground_box box = {low.x * from.scale, high.x * from.scale, low.y * from.scale,
                               high.y * from.scale};
    const double per_mm = 1 / (from.scale * view->pitch_mm);
    const bool fallow = s->setup.machine->mode == WS_MODE_FALLOW;
    const sheet seen = {s->sightings + strip->first_row * view->columns,
                        view->columns,
                        strip->end_row - strip->first_row,
                        (float)(-box.left_mm * per_mm),
                        (float)(1 / ws_crop_parallax(s->setup.machine, from.scale * view->model.height_mm)),
                        fallow};
    for (ws_map_walk w = ws_map_walk_over(map, from.foot, box, true); ws_map_walk_next(&w);)
        add_sightings(seen, w.cells, w.count,
                      (ws_xy){(w.at.x - box.left_mm) * per_mm, (w.at.y - box.rear_mm) * per_mm},
                      (ws_xy){w.step.x * per_mm, w.step.y * per_mm});
    if (!fallow)
        guard_crop(s, strip, from, map);
}
