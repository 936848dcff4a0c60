#include "control/map/dosing.h"

#include "vision/weigh/weigh_model.h"

ws_status ws_dosing_check(const ws_dose_setup *setup, const ws_machine *machine, ws_error *err)
{
    if (setup->model_count == 0)
        return WS_OK;
    const ws_model_info *finds = ws_model_describe(setup->detector);
    for (const ws_species *at = finds->species; at < finds->species + finds->species_count; at++)
        if (at->role == WS_ROLE_WEED &&
            ws_weigh_species_index(ws_model_describe(setup->models[0]), at->name) >= 0)
            return WS_OK;
    return WS_FAIL(
        err, WS_ERR_ARGUMENT,
        "%s can weigh none of the weeds that %s finds; train it on those, or delete the 'weigher' line "
        "to give each the full rate",
        machine->weigher, machine->detector);
}

/* In the view's millimetres. */
static bool ground_under(const ws_overhead *view, ws_box box, ws_ground_box *ground)
{
    *ground = (ws_ground_box){INFINITY, -INFINITY, INFINITY, -INFINITY};
    for (int i = 0; i < 4; i++) {
        const ws_xy corner = {(i % 2 ? box.right : box.left) - 0.5, (i / 2 ? box.bottom : box.top) - 0.5};
        ws_xy p;
        if (!ws_camera_to_ground(&view->model, corner, &p))
            return false;
        ws_ground_box_include(ground, (ws_xy){p.x - view->model.foot.x, p.y - view->model.foot.y});
    }
    return true;
}

/* A plant that the front of the view cuts off will show whole in a later frame, unless it is that large. */
static bool is_ready(const ws_overhead *view, ws_ground_box box)
{
    const double front_mm = ws_overhead_place(view, 0, 0.95 * view->rows).y;
    return box.front_mm < front_mm || box.rear_mm < ws_overhead_place(view, 0, 0.35 * view->rows).y;
}

static bool shows_ground(const ws_overhead *view, ws_ground_box box)
{
    const long column = lround(((box.left_mm + box.right_mm) / 2 - view->first.x) / view->pitch_mm);
    const long row = lround(((box.rear_mm + box.front_mm) / 2 - view->first.y) / view->pitch_mm);
    return column >= 0 && column < view->columns && row >= 0 && row < view->rows &&
           view->sources[row * view->columns + column].shrunken >= 0;
}

static ws_status dose(ws_doser *doser, const ws_dosing_frame *frame, ws_plant *plant, ws_error *err)
{
    const ws_lens *l = &frame->evidence->setup.view->model.lens;
    const ws_intrinsics lens = {frame->colour->width,
                                frame->colour->height,
                                l->focal_x_px,
                                l->focal_y_px,
                                l->centre_x_px,
                                l->centre_y_px,
                                {l->k1, l->k2, l->p1, l->p2, l->k3}};
    return ws_doser_dose(doser, &(ws_weigh_input){frame->colour, frame->depth, &lens}, plant, 1, err);
}

static ws_xy middle_of(ws_ground_box box)
{
    return (ws_xy){(box.left_mm + box.right_mm) / 2, (box.rear_mm + box.front_mm) / 2};
}

/* Whether a weed that was entered earlier has its centre well inside the box. */
static bool is_entered(const ws_weed_list *weeds, ws_pose foot, ws_ground_box box)
{
    const ws_xy middle = middle_of(box);
    for (int i = 0; i < weeds->count; i++) {
        const ws_mapped_weed *weed = &weeds->weeds[(weeds->oldest + i) % weeds->capacity];
        const ws_xy p = ws_pose_undo(foot, weed->centre);
        if (fabs(p.x - middle.x) < 0.4 * fmax(box.right_mm - box.left_mm, weed->width_mm) &&
            fabs(p.y - middle.y) < 0.4 * fmax(box.front_mm - box.rear_mm, weed->length_mm))
            return true;
    }
    return false;
}

static ws_status enter_weed(ws_doser *doser, const ws_dosing_frame *frame, const ws_plant *plant,
                            ws_ground_box seen, ws_weed_list *weeds, ws_error *err)
{
    const double scale = frame->from.scale;
    const ws_ground_box box = {seen.left_mm * scale, seen.right_mm * scale, seen.rear_mm * scale,
                               seen.front_mm * scale};
    if (is_entered(weeds, frame->from.foot, box))
        return WS_OK;
    ws_mapped_weed weed = {.plant = *plant,
                           .centre = ws_pose_apply(frame->from.foot, middle_of(box)),
                           .width_mm = box.right_mm - box.left_mm,
                           .length_mm = box.front_mm - box.rear_mm};
    weed.plant.area_cm2 = (float)(weed.width_mm * weed.length_mm / 100);
    const bool dosed = doser->setup->product;
    if (dosed)
        WS_TRY(dose(doser, frame, &weed.plant, err));
    const uint16_t target = ws_weed_list_add(weeds, &weed, frame->motion);
    /* A table may give the smallest weeds nothing. Where boxes overlap, the higher rate holds. */
    for (ws_map_walk w = ws_map_walk_over(weeds->map, frame->from.foot, box, true);
         (!dosed || weed.plant.dose.l_per_ha > 0) && ws_map_walk_next(&w);)
        for (ws_cell *cell = w.cells; cell < w.cells + w.count; cell++)
            if (!cell->target ||
                ws_weed_list_weed(weeds, cell->target)->plant.dose.l_per_ha < weed.plant.dose.l_per_ha)
                cell->target = target;
    return WS_OK;
}

ws_status ws_dosing_enter(ws_doser *doser, const ws_dosing_frame *frame, const ws_detections *found,
                          ws_weed_list *weeds, ws_error *err)
{
    const ws_overhead *view = frame->evidence->setup.view;
    WS_TRY(ws_doser_decide(doser, found, err));
    const ws_detected_plants *list = &doser->list;
    const bool fallow = frame->evidence->setup.machine->mode == WS_MODE_FALLOW;
    for (const ws_plant *plant = list->plants; plant < list->plants + list->count + list->faint_count;
         plant++) {
        ws_ground_box box;
        if (!ground_under(view, plant->box, &box))
            continue;
        if (plant->verdict != WS_TREAT && !fallow)
            ws_strip_evidence_guard(frame->evidence, box, frame->from, weeds->map);
        else if (plant < list->plants + list->count && is_ready(view, box) && shows_ground(view, box))
            WS_TRY(enter_weed(doser, frame, plant, box, weeds, err));
    }
    return WS_OK;
}
