#include "control/camera_pipeline.h"

#include "base/num.h"
#include "control/schedule/scheduler.h"

static const double darkest = 0.08, most_glare = 0.4, least_focus = 0.17;
/* A plant is decided once this much ground beyond its near end has been seen twice, if there is time. */
static const double usual_plant_mm = 120;

ws_ground_box ws_camera_pipeline_view(const ws_camera_pipeline *pipeline)
{
    const ws_xy low = ws_overhead_place(&pipeline->view, -0.5, -0.5), foot = pipeline->view.model.foot;
    const ws_xy high =
        ws_overhead_place(&pipeline->view, pipeline->view.columns - 0.5, pipeline->view.rows - 0.5);
    return (ws_ground_box){foot.x + low.x, foot.x + high.x, foot.y + low.y, foot.y + high.y};
}

ws_status ws_camera_pipeline_init(ws_camera_pipeline *pipeline, ws_strip_evidence_setup setup,
                                  const ws_image *mask, bool whole_frames, ws_error *err)
{
    const ws_machine *machine = setup.machine;
    const ws_camera_settings *camera = &machine->cameras[setup.camera];
    *pipeline = (ws_camera_pipeline){.camera = camera,
                                     .status = {.frame_us = INT64_MIN / 2, .height_mm = camera->height_mm},
                                     .stamp_us = INT64_MIN / 2,
                                     .scale = 1,
                                     .interval_s = 1 / fmax(camera->frames_per_s, 1),
                                     .trouble = WS_HOLD_TOO_FAST,
                                     .too_fast_us = INT64_MIN / 2,
                                     .planned_frame_us = INT64_MIN / 2};
    setup.view = &pipeline->view;
    WS_TRY(ws_overhead_init(&pipeline->view, camera, mask, err));
    if (!machine->takes_poses)
        WS_TRY(ws_tracker_create(&pipeline->view, &pipeline->tracker, err));
    WS_TRY(ws_strip_evidence_init(&pipeline->evidence, &setup, err));
    ws_strips_init(&pipeline->strips, &pipeline->view, whole_frames ? 0 : pipeline->evidence.multiple_px);
    const ws_ground_box view = ws_camera_pipeline_view(pipeline);
    double reach_mm = 0;
    for (int i = 0; i < machine->tool_count; i++) {
        const ws_tool_settings *tool = &machine->tools[i];
        reach_mm = fmax(reach_mm, view.front_mm - tool->y_mm);
        if (tool->x_mm + tool->width_mm / 2 > view.left_mm && tool->x_mm - tool->width_mm / 2 < view.right_mm)
            pipeline->tools[i] = true;
    }
    ws_self_calibration_start(&pipeline->calibration, machine, setup.camera, reach_mm);
    return WS_OK;
}

void ws_camera_pipeline_free(ws_camera_pipeline *pipeline)
{
    ws_strip_evidence_free(&pipeline->evidence);
    ws_recogniser_free(&pipeline->pictures.recogniser);
    ws_tracker_free(pipeline->tracker);
    ws_overhead_free(&pipeline->view);
}

static ws_pose foot_of(const ws_camera_pipeline *pipeline, ws_pose machine)
{
    return ws_pose_then(machine, (ws_pose){pipeline->camera->x_mm, pipeline->camera->y_mm, 0});
}

/* WS_HOLD_COUNT for a good picture. */
static ws_hold fault_of(const ws_overhead *view)
{
    if (view->brightness < darkest)
        return WS_HOLD_DARK;
    if (view->glare > most_glare)
        return WS_HOLD_GLARE;
    return view->focus < least_focus ? WS_HOLD_BLUR : WS_HOLD_COUNT;
}

/* Measures the way from the key frame. Returns whether this frame should become the key. */
static bool follow_ground(ws_camera_pipeline *pipeline, int64_t time_us, bool usable, ws_odometry *odometry)
{
    ws_altimeter *altimeter = &pipeline->altimeter;
    if (odometry->by_poses) {
        ws_altimeter_frame(altimeter, time_us, 0);
        pipeline->scale = exp(altimeter->offset);
        return false;
    }
    const double gain = pipeline->calibration.gain;
    const double key_scale = gain * exp(pipeline->key_zoomed + altimeter->offset);
    const ws_pose guess =
        ws_pose_between(pipeline->key_foot, foot_of(pipeline, ws_odometry_at(odometry, time_us).pose));
    ws_image_motion motion = {{guess.x_mm / key_scale, guess.y_mm / key_scale, guess.turn_rad},
                              exp(altimeter->zoomed - pipeline->key_zoomed)};
    bool followed = usable && pipeline->has_key && ws_tracker_follow(pipeline->tracker, &motion);
    ws_altimeter_frame(altimeter, time_us,
                       followed ? pipeline->key_zoomed + log(motion.zoom) : altimeter->zoomed);
    pipeline->scale = gain * exp(altimeter->zoomed + altimeter->offset);
    if (followed) {
        const double scale = pipeline->scale / motion.zoom;
        const ws_pose step = {motion.step.x_mm * scale, motion.step.y_mm * scale, motion.step.turn_rad};
        followed = ws_odometry_see(odometry, time_us, pipeline->key_us, pipeline->view.model.foot,
                                   ws_pose_then(pipeline->key_foot, step));
        pipeline->seen_mm =
            pipeline->key_seen_mm + motion.step.y_mm * exp(pipeline->key_zoomed + altimeter->calm_offset);
    }
    if (followed) {
        const double turn_rad = odometry->last.path.turn_rad;
        const ws_travel_sample sample = {pipeline->stamp_us,
                                         pipeline->seen_mm - turn_rad * pipeline->camera->x_mm, turn_rad};
        ws_cross_check_see(&pipeline->calibration.check, sample, &odometry->wheel);
    } else if (usable) {
        ws_cross_check_break(&pipeline->calibration.check);
    }
    if (!followed)
        ws_odometry_miss(odometry, time_us);
    pipeline->status.tracking = followed;
    return usable && (!followed || ws_tracker_key_is_spent(pipeline->tracker, &motion));
}

static void set_key(ws_camera_pipeline *pipeline, const ws_motion *motion)
{
    ws_tracker_set_key(pipeline->tracker);
    pipeline->has_key = true;
    pipeline->key_us = motion->time_us;
    pipeline->key_foot = foot_of(pipeline, motion->pose);
    pipeline->key_zoomed = pipeline->altimeter.zoomed;
    pipeline->key_seen_mm = pipeline->seen_mm;
}

/* A new latency moves the key frame too, back along the machine's way, so that the odometry sees no jump. */
static void calibrate(ws_camera_pipeline *pipeline, const ws_motion *motion)
{
    ws_self_calibration *own = &pipeline->calibration;
    const double before_s = own->latency_s;
    ws_self_calibration_update(own, pipeline->foot_at, pipeline->interval_s,
                               ws_altimeter_is_read(&pipeline->altimeter),
                               pipeline->tracker ? ws_tracker_pitch_rad(pipeline->tracker) : 0);
    const double change_s = own->latency_s - before_s;
    pipeline->key_us -= llround(1e6 * change_s);
    pipeline->key_foot = ws_pose_then(
        pipeline->key_foot, (ws_pose){0, -change_s * ws_path_at(motion->rate, pipeline->camera->x_mm), 0});
}

static bool is_fallow(const ws_camera_pipeline *pipeline)
{
    return pipeline->evidence.setup.machine->mode == WS_MODE_FALLOW;
}

uint64_t ws_camera_pipeline_warnings(const ws_camera_pipeline *pipeline)
{
    uint64_t warnings = pipeline->calibration.warnings;
    if (!is_fallow(pipeline))
        return warnings;
    const unsigned troubles = pipeline->pictures.troubles;
    ws_warnings_set(&warnings, WS_WARNING_UNFAMILIAR, troubles >> WS_HOLD_UNFAMILIAR & 1);
    ws_warnings_set(&warnings, WS_WARNING_DIRTY_LENS, troubles >> WS_HOLD_DIRTY_LENS & 1);
    ws_warnings_set(&warnings, WS_WARNING_NO_COLOUR, troubles >> WS_HOLD_NO_COLOUR & 1);
    return warnings | (uint64_t)pipeline->calibration.contradicted << WS_WARNING_SENSORS_DISAGREE;
}

/* The line, from the camera's foot, behind which a frame comes too late for some tool. */
static double needed_line_mm(const ws_camera_pipeline *pipeline, double speed_mm_s)
{
    const ws_machine *machine = pipeline->evidence.setup.machine;
    double line_mm = -INFINITY;
    for (int i = 0; i < machine->tool_count; i++) {
        const ws_tool_settings *tool = &machine->tools[i];
        if (pipeline->tools[i])
            line_mm =
                fmax(line_mm, tool->y_mm + tool->length_mm / 2 + fmax(tool->margin_mm, machine->margin_mm) +
                                  speed_mm_s * (ws_tool_lead_s(tool) + pipeline->latency_s));
    }
    ws_aim_doubt doubt = {0};
    ws_self_calibration_doubt(&pipeline->calibration, &machine->tools[0], speed_mm_s, &doubt);
    return line_mm + doubt.crop_mm.early - pipeline->camera->y_mm;
}

static double speed_of(const ws_camera_pipeline *pipeline, const ws_motion *motion)
{
    return fmax(ws_path_at(motion->rate, pipeline->camera->x_mm), 0);
}

ws_hold ws_camera_pipeline_why_stale(const ws_camera_pipeline *pipeline)
{
    return pipeline->unplaced ? WS_HOLD_NO_ODOMETRY : pipeline->late ? WS_HOLD_TOO_SLOW : WS_HOLD_NO_FRAMES;
}

void ws_camera_pipeline_report_missed(ws_camera_pipeline *pipeline, const ws_motion *now, double least_mm,
                                      ws_reporter *reporter)
{
    const double line_mm =
        fmax(pipeline->strips.rear_mm * pipeline->scale, needed_line_mm(pipeline, speed_of(pipeline, now)));
    const double foot_at = ws_path_at(now->path, pipeline->camera->x_mm);
    if (!pipeline->strips.started || foot_at + line_mm - pipeline->strips.once_at < least_mm)
        return;
    const double length_mm = ws_strips_give_up(&pipeline->strips, foot_at + line_mm);
    const ws_ground_box view = ws_camera_pipeline_view(pipeline);
    const ws_xy middle = {(view.left_mm + view.right_mm) / 2,
                          pipeline->camera->y_mm + line_mm - length_mm / 2};
    const bool silent = now->time_us - pipeline->status.frame_us > WS_STALE_US;
    const ws_hold reason =
        pipeline->late || silent ? ws_camera_pipeline_why_stale(pipeline) : pipeline->trouble;
    const ws_event event = {.kind = WS_EVENT_MISSED,
                            .ground_mm = ws_pose_apply(now->pose, middle),
                            .width_mm = view.right_mm - view.left_mm,
                            .length_mm = length_mm,
                            .missed = {pipeline->evidence.setup.camera, reason}};
    if (event.missed.reason == WS_HOLD_TOO_FAST)
        pipeline->too_fast_us = now->time_us;
    reporter->summary.missed_m2 += event.width_mm * length_mm * 1e-6;
    ws_report_event(reporter, now, event);
}

/* Plants are decided on ground that has been seen twice, or sooner where the tools cannot wait for that. */
static void decide_plants(ws_camera_pipeline *pipeline, const ws_motion *motion, ws_map_plants *plants)
{
    const double speed_mm_s = speed_of(pipeline, motion);
    const double due_at = pipeline->foot_at + needed_line_mm(pipeline, speed_mm_s) +
                          speed_mm_s * (3 * pipeline->interval_s + 0.1);
    const double line_at =
        fmin(fmax(pipeline->strips.twice_at - usual_plant_mm, due_at), pipeline->strips.once_at);
    if (line_at <= pipeline->decided_at)
        return;
    const ws_ground_box view = ws_camera_pipeline_view(pipeline);
    const double sideways_mm = 0.1 * (view.right_mm - view.left_mm),
                 origin_at = pipeline->foot_at - pipeline->camera->y_mm;
    /* The overlap is for turns, in which the two ends of the line move unequally. */
    const double from_at = fmax(pipeline->decided_at, line_at - 2 * (view.front_mm - view.rear_mm));
    const double overlap_mm = 5 + 0.3 * (line_at - from_at);
    ws_map_plants_decide(plants, motion,
                         (ws_ground_box){view.left_mm - sideways_mm, view.right_mm + sideways_mm,
                                         from_at - overlap_mm - origin_at, line_at - origin_at});
    pipeline->decided_at = line_at;
}

static ws_status map_ground(ws_camera_pipeline *pipeline, const ws_dosing_frame *frame,
                            ws_shared_ground *ground, ws_error *err)
{
    const double speed_mm_s = speed_of(pipeline, frame->motion);
    const ws_strip_request request = {pipeline->foot_at, pipeline->scale, speed_mm_s * pipeline->interval_s,
                                      needed_line_mm(pipeline, speed_mm_s)};
    const bool dosing = ground->dosing.detector;
    if (!pipeline->strips.started)
        pipeline->decided_at = -INFINITY;
    ws_strip strip;
    if (ws_strips_next(&pipeline->strips, &request, &strip)) {
        WS_TRY(ws_strip_evidence_look(&pipeline->evidence, frame->colour, &strip, err));
        ws_strip_evidence_enter(&pipeline->evidence, &strip, frame->from, ground->map);
        if (dosing) {
            ws_detections found;
            WS_TRY(ws_detect_frame(ground->dosing.detector, frame->colour, &found, err));
            WS_TRY(ws_dosing_enter(&ground->dosing, frame, &found, &ground->weed_list, err));
        }
        pipeline->segmented_frames +=
            (double)strip.box.width * strip.box.height / (pipeline->camera->width * pipeline->camera->height);
    }
    if (!dosing)
        decide_plants(pipeline, frame->motion, &ground->plants);
    if (pipeline->strips.started && !is_fallow(pipeline)) {
        /* Of boxes, those at the front of the view are still to come. */
        const double line_at = dosing ? pipeline->strips.twice_at : pipeline->decided_at;
        ws_ground_box decided = ws_camera_pipeline_view(pipeline);
        decided.front_mm = line_at - pipeline->foot_at + pipeline->camera->y_mm;
        ws_row_watch_see(&pipeline->rows, pipeline->evidence.setup.machine, ground->map, frame->motion->pose,
                         decided, line_at);
    }
    return WS_OK;
}

static void note_frame(ws_camera_pipeline *pipeline, const ws_motion *motion, unsigned holds,
                       ws_pass_summary *summary)
{
    const double interval_s = (double)(motion->time_us - pipeline->status.frame_us) * 1e-6;
    if (interval_s < 1)
        pipeline->interval_s += 0.1 * (interval_s - pipeline->interval_s);
    if (holds || pipeline->status.holds || motion->time_us - pipeline->status.frame_us > WS_STALE_US)
        pipeline->good_since_us = motion->time_us;
    const double foot_at = ws_path_at(motion->path, pipeline->camera->x_mm);
    if (foot_at < pipeline->foot_at && ws_path_at(motion->rate, pipeline->camera->x_mm) < -20) {
        ws_strips_back_up(&pipeline->strips, pipeline->foot_at - foot_at);
        pipeline->decided_at -= pipeline->foot_at - foot_at;
    }
    pipeline->foot_at = foot_at;
    pipeline->frames++;
    summary->frames++;
    summary->frames_held += holds != 0;
    pipeline->status = (ws_camera_status){.frame_us = motion->time_us,
                                          .pose = motion->pose,
                                          .height_mm = pipeline->scale * pipeline->camera->height_mm,
                                          .focus = pipeline->view.focus,
                                          .brightness = pipeline->view.brightness,
                                          .tracking = pipeline->status.tracking,
                                          .holds = holds,
                                          .segmented = pipeline->segmented_frames / (double)pipeline->frames,
                                          .extra_latency_ms = 1000 * pipeline->calibration.latency_s,
                                          .extra_height = pipeline->calibration.gain - 1};
}

ws_status ws_camera_pipeline_see(ws_camera_pipeline *pipeline, const ws_control_input *input,
                                 ws_shared_ground *ground, ws_error *err)
{
    const int64_t time_us = input->time_us - llround(1e6 * pipeline->calibration.latency_s);
    if (input->time_us <= pipeline->stamp_us || time_us <= pipeline->status.frame_us)
        return WS_OK;
    const ws_frame *colour = &input->frame.colour;
    const ws_depth depth = {(uint16_t *)input->frame.depth, colour->width, colour->height,
                            input->frame.depth_unit_mm, 0};
    WS_TRY(ws_overhead_draw(&pipeline->view, colour, err));
    pipeline->unplaced = ground->odometry.by_poses && !ws_odometry_places(&ground->odometry, time_us);
    if (pipeline->unplaced)
        return WS_OK;
    pipeline->stamp_us = input->time_us;
    if (depth.values)
        ws_altimeter_read(&pipeline->altimeter, time_us,
                          ws_overhead_height_mm(&pipeline->view, &depth) / pipeline->camera->height_mm);
    const ws_hold fault = fault_of(&pipeline->view);
    if (fault == WS_HOLD_COUNT)
        WS_TRY(ws_picture_watch_see(&pipeline->pictures, &pipeline->view, colour, time_us, pipeline->foot_at,
                                    err));
    /* What the watch finds is still good for odometry, and in fallow it is only warned of. */
    const bool new_key = follow_ground(pipeline, time_us, fault == WS_HOLD_COUNT, &ground->odometry);
    unsigned holds =
        (fault == WS_HOLD_COUNT ? 0 : 1U << fault) | (is_fallow(pipeline) ? 0 : pipeline->pictures.troubles);
    const bool usable = holds == 0;
    const ws_hold trouble = usable ? WS_HOLD_TOO_FAST : (ws_hold)__builtin_ctz(holds);
    /* These two let the mapping go on, which is how they end. */
    holds |= (unsigned)(pipeline->rows.holding > 0) << WS_HOLD_ROWS_TREATED;
    holds |= (unsigned)(pipeline->calibration.contradicted && !is_fallow(pipeline))
             << WS_HOLD_SENSORS_DISAGREE;
    const ws_motion motion = ws_odometry_at(&ground->odometry, time_us);
    if (new_key)
        set_key(pipeline, &motion);
    if (usable)
        ws_camera_pipeline_report_missed(pipeline, &motion, 2 * pipeline->view.pitch_mm, &ground->reporter);
    note_frame(pipeline, &motion, holds, &ground->reporter.summary);
    calibrate(pipeline, &motion);
    pipeline->trouble = trouble;
    if (!usable || ground->odometry.lost)
        return WS_OK;
    const ws_dosing_frame frame = {&pipeline->evidence,
                                   colour,
                                   depth.values ? &depth : NULL,
                                   {foot_of(pipeline, motion.pose), pipeline->scale},
                                   &motion};
    return map_ground(pipeline, &frame, ground, err);
}

static uint8_t class_of(const ws_cell *cell)
{
    if (!cell)
        return WS_SOIL;
    if (cell->target || (cell->flags & WS_CELL_SPECK) ||
        (cell->weed >= 128 && !(cell->flags & (WS_CELL_DECIDED | WS_CELL_GUARDED))))
        return WS_WEED;
    return cell->crop >= 128 || (cell->flags & WS_CELL_GUARDED) ? WS_CROP : WS_SOIL;
}

/* Of a pixel in a mask of `width` x `height` that spans the newest frame. */
static bool find_place(const ws_camera_pipeline *pipeline, int x, int y, int width, int height, ws_xy *place)
{
    const ws_camera_model *model = &pipeline->view.model;
    const ws_xy pixel = {(x + 0.5) * pipeline->camera->width / width - 0.5,
                         (y + 0.5) * pipeline->camera->height / height - 0.5};
    ws_xy p;
    if (!ws_camera_to_ground(model, pixel, &p))
        return false;
    *place = ws_pose_apply(
        foot_of(pipeline, pipeline->status.pose),
        (ws_xy){pipeline->scale * (p.x - model->foot.x), pipeline->scale * (p.y - model->foot.y)});
    return true;
}

/* This runs between frames, and undoing the lens is slow, so only the ends of short runs are exact. */
void ws_camera_pipeline_classes(const ws_camera_pipeline *pipeline, const ws_ground_map *map, int width,
                                int height, uint8_t *classes)
{
    enum { RUN = 16 };
    for (int y = 0; y < height; y++) {
        ws_xy from = {0}, to = {0};
        bool has_to = find_place(pipeline, 0, y, width, height, &to);
        for (int x = 0; x < width; x += RUN) {
            const bool has_from = has_to;
            from = to;
            has_to = find_place(pipeline, x + RUN, y, width, height, &to);
            for (int i = 0; i < RUN && x + i < width; i++) {
                const ws_xy place = {from.x + (to.x - from.x) * i / RUN, from.y + (to.y - from.y) * i / RUN};
                *classes++ = class_of(
                    has_from && has_to ? ws_ground_map_cell(map, ws_ground_map_index(map, place)) : NULL);
            }
        }
    }
}
