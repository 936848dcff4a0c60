#include "control/camera_pipeline.h"

#include "base/num.h"
#include "control/schedule/scheduler.h"

static const double darkest = 0.08, most_glare = 0.4, least_focus = 0.17;
/* A plant is judged once this much ground beyond its near end has been seen twice, if there is time. */
static const double usual_plant_mm = 120;

ws_ground_box ws_camera_pipeline_view(const ws_camera_pipeline *eye)
{
    const ws_xy low = ws_overhead_place(&eye->view, -0.5, -0.5), foot = eye->view.model.foot;
    const ws_xy high = ws_overhead_place(&eye->view, eye->view.columns - 0.5, eye->view.rows - 0.5);
    return (ws_ground_box){foot.x + low.x, foot.x + high.x, foot.y + low.y, foot.y + high.y};
}

ws_status ws_camera_pipeline_init(ws_camera_pipeline *eye, ws_strip_evidence_setup setup, ws_error *err)
{
    const ws_machine *machine = setup.machine;
    const ws_camera_settings *camera = &machine->cameras[setup.camera];
    *eye = (ws_camera_pipeline){.camera = camera,
                                .status = {.frame_us = INT64_MIN / 2, .height_mm = camera->height_mm},
                                .scale = 1,
                                .interval_s = 1 / fmax(camera->frames_per_s, 1),
                                .trouble = WS_HOLD_TOO_FAST,
                                .too_fast_us = INT64_MIN / 2,
                                .planned_frame_us = INT64_MIN / 2};
    setup.view = &eye->view;
    WS_TRY(ws_overhead_init(&eye->view, camera, err));
    WS_TRY(ws_tracker_create(&eye->view, &eye->tracker, err));
    WS_TRY(ws_strip_evidence_init(&eye->evidence, &setup, err));
    ws_strips_init(&eye->strips, &eye->view, machine->mode == WS_MODE_DOSE ? 0 : eye->evidence.multiple_px);
    const ws_ground_box view = ws_camera_pipeline_view(eye);
    for (int i = 0; i < machine->tool_count; i++) {
        const ws_tool_settings *tool = &machine->tools[i];
        if (tool->x_mm + tool->width_mm / 2 > view.left_mm && tool->x_mm - tool->width_mm / 2 < view.right_mm)
            eye->tools |= UINT64_C(1) << i;
    }
    return WS_OK;
}

void ws_camera_pipeline_free(ws_camera_pipeline *eye)
{
    ws_strip_evidence_free(&eye->evidence);
    ws_tracker_free(eye->tracker);
    ws_overhead_free(&eye->view);
}

static ws_pose foot_of(const ws_camera_pipeline *eye, ws_pose machine)
{
    return ws_pose_then(machine, (ws_pose){eye->camera->x_mm, eye->camera->y_mm, 0});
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
static bool follow_ground(ws_camera_pipeline *eye, int64_t time_us, bool usable, ws_odometry *odometry)
{
    ws_altimeter *altimeter = &eye->altimeter;
    const double key_scale = exp(eye->key_zoomed + altimeter->offset);
    const ws_pose guess =
        ws_pose_between(eye->key_foot, foot_of(eye, ws_odometry_at(odometry, time_us).pose));
    ws_image_motion motion = {{guess.x / key_scale, guess.y / key_scale, guess.turn_rad},
                              exp(altimeter->zoomed - eye->key_zoomed)};
    bool followed = usable && eye->has_key && ws_tracker_follow(eye->tracker, &motion);
    ws_altimeter_frame(altimeter, time_us, followed ? eye->key_zoomed + log(motion.zoom) : altimeter->zoomed);
    eye->scale = exp(altimeter->zoomed + altimeter->offset);
    if (followed) {
        const double scale = eye->scale / motion.zoom;
        const ws_pose step = {motion.step.x * scale, motion.step.y * scale, motion.step.turn_rad};
        followed = ws_odometry_see(odometry, time_us, eye->key_us, eye->view.model.foot,
                                   ws_pose_then(eye->key_foot, step));
    }
    if (!followed)
        ws_odometry_miss(odometry, time_us);
    eye->status.tracking = followed;
    return usable && (!followed || ws_tracker_key_is_spent(eye->tracker, &motion));
}

static void set_key(ws_camera_pipeline *eye, const ws_motion *motion)
{
    ws_tracker_set_key(eye->tracker);
    eye->has_key = true;
    eye->key_us = motion->time_us;
    eye->key_foot = foot_of(eye, motion->pose);
    eye->key_zoomed = eye->altimeter.zoomed;
}

/* The line, from the camera's foot, behind which a frame comes too late for some tool. */
static double needed_line_mm(const ws_camera_pipeline *eye, double speed_mm_s)
{
    const ws_machine *machine = eye->evidence.setup.machine;
    double line_mm = -INFINITY;
    for (int i = 0; i < machine->tool_count; i++) {
        const ws_tool_settings *tool = &machine->tools[i];
        if (eye->tools >> i & 1)
            line_mm =
                fmax(line_mm, tool->y_mm + tool->length_mm / 2 + fmax(tool->margin_mm, machine->margin_mm) +
                                  speed_mm_s * (ws_tool_lead_s(tool) + eye->latency_s));
    }
    return line_mm - eye->camera->y_mm;
}

static double speed_of(const ws_camera_pipeline *eye, const ws_motion *motion)
{
    return fmax(ws_path_at(motion->rate, eye->camera->x_mm), 0);
}

void ws_camera_pipeline_report_missed(ws_camera_pipeline *eye, const ws_motion *now, double least_mm,
                                      ws_reporter *reporter)
{
    const double line_mm = fmax(eye->strips.rear_mm * eye->scale, needed_line_mm(eye, speed_of(eye, now)));
    const double foot_at = ws_path_at(now->path, eye->camera->x_mm);
    if (!eye->strips.started || foot_at + line_mm - eye->strips.once_at < least_mm)
        return;
    const double length_mm = ws_strips_give_up(&eye->strips, foot_at + line_mm);
    const ws_ground_box view = ws_camera_pipeline_view(eye);
    const ws_xy middle = {(view.left_mm + view.right_mm) / 2, eye->camera->y_mm + line_mm - length_mm / 2};
    const bool silent = now->time_us - eye->status.frame_us > WS_STALE_US;
    const ws_hold reason = eye->late ? WS_HOLD_TOO_SLOW : silent ? WS_HOLD_NO_FRAMES : eye->trouble;
    const ws_event event = {.kind = WS_EVENT_MISSED,
                            .ground = ws_pose_apply(now->pose, middle),
                            .width_mm = view.right_mm - view.left_mm,
                            .length_mm = length_mm,
                            .missed = {eye->evidence.setup.camera, reason}};
    if (event.missed.reason == WS_HOLD_TOO_FAST)
        eye->too_fast_us = now->time_us;
    reporter->summary.missed_m2 += event.width_mm * length_mm * 1e-6;
    ws_report_event(reporter, now, event);
}

/* Plants are judged on ground that has been seen twice, or sooner where the tools cannot wait for that. */
static void judge_ground(ws_camera_pipeline *eye, const ws_motion *motion, ws_judge *judge)
{
    const double speed_mm_s = speed_of(eye, motion);
    const double due_at =
        eye->foot_at + needed_line_mm(eye, speed_mm_s) + speed_mm_s * (3 * eye->interval_s + 0.1);
    const double line_at = fmin(fmax(eye->strips.twice_at - usual_plant_mm, due_at), eye->strips.once_at);
    if (line_at <= eye->judged_at)
        return;
    const ws_ground_box view = ws_camera_pipeline_view(eye);
    const double spread_mm = 0.1 * (view.right_mm - view.left_mm),
                 origin_at = eye->foot_at - eye->camera->y_mm;
    /* The overlap is for turns, in which the two ends of the line move unequally. */
    const double from_at = fmax(eye->judged_at, line_at - 2 * (view.front_mm - view.rear_mm));
    const double overlap_mm = 5 + 0.3 * (line_at - from_at);
    ws_judge_plants(judge, motion,
                    (ws_ground_box){view.left_mm - spread_mm, view.right_mm + spread_mm,
                                    from_at - overlap_mm - origin_at, line_at - origin_at});
    eye->judged_at = line_at;
}

static ws_status map_ground(ws_camera_pipeline *eye, const ws_dosing_frame *frame, ws_shared_ground *ground,
                            ws_error *err)
{
    const double speed_mm_s = speed_of(eye, frame->motion);
    const ws_strip_request request = {eye->foot_at, eye->scale, speed_mm_s * eye->interval_s,
                                      needed_line_mm(eye, speed_mm_s)};
    const bool dosing = ground->dosing.detector;
    if (!eye->strips.started)
        eye->judged_at = -INFINITY;
    ws_strip strip;
    if (ws_strips_next(&eye->strips, &request, &strip)) {
        WS_TRY(ws_strip_evidence_look(&eye->evidence, frame->colour, &strip, err));
        ws_strip_evidence_enter(&eye->evidence, &strip, frame->from, ground->map);
        if (dosing) {
            ws_detections found;
            WS_TRY(ws_detect_frame(ground->dosing.detector, frame->colour, &found, err));
            WS_TRY(ws_dosing_enter(&ground->dosing, frame, &found, &ground->roster, err));
        }
        eye->segmented_frames +=
            (double)strip.box.width * strip.box.height / (eye->camera->width * eye->camera->height);
    }
    if (!dosing)
        judge_ground(eye, frame->motion, &ground->judge);
    return WS_OK;
}

static void note_frame(ws_camera_pipeline *eye, const ws_motion *motion, ws_hold fault,
                       ws_pass_summary *summary)
{
    const double interval_s = (double)(motion->time_us - eye->status.frame_us) * 1e-6;
    if (interval_s < 1)
        eye->interval_s += 0.1 * (interval_s - eye->interval_s);
    if (fault != WS_HOLD_COUNT || eye->status.holds || motion->time_us - eye->status.frame_us > WS_STALE_US)
        eye->good_since_us = motion->time_us;
    const double foot_at = ws_path_at(motion->path, eye->camera->x_mm);
    if (foot_at < eye->foot_at && ws_path_at(motion->rate, eye->camera->x_mm) < -20) {
        ws_strips_back_up(&eye->strips, eye->foot_at - foot_at);
        eye->judged_at -= eye->foot_at - foot_at;
    }
    eye->foot_at = foot_at;
    eye->frames++;
    summary->frames++;
    summary->frames_held += fault != WS_HOLD_COUNT;
    eye->status = (ws_camera_status){.frame_us = motion->time_us,
                                     .pose = motion->pose,
                                     .height_mm = eye->scale * eye->camera->height_mm,
                                     .focus = eye->view.focus,
                                     .brightness = eye->view.brightness,
                                     .tracking = eye->status.tracking,
                                     .holds = fault == WS_HOLD_COUNT ? 0 : 1U << fault,
                                     .segmented = eye->segmented_frames / (double)eye->frames};
}

ws_status ws_camera_pipeline_see(ws_camera_pipeline *eye, const ws_input *input, ws_shared_ground *ground,
                                 ws_error *err)
{
    const int64_t time_us = input->time_us;
    const ws_frame *colour = &input->frame.colour;
    const ws_depth depth = {(uint16_t *)input->frame.depth, colour->width, colour->height,
                            input->frame.depth_unit_mm, 0};
    WS_TRY(ws_overhead_draw(&eye->view, colour, err));
    if (depth.values)
        ws_altimeter_read(&eye->altimeter, time_us,
                          ws_overhead_height_mm(&eye->view, &depth) / eye->camera->height_mm);
    const ws_hold fault = fault_of(&eye->view);
    const bool usable = fault == WS_HOLD_COUNT;
    const bool new_key = follow_ground(eye, time_us, usable, &ground->odometry);
    const ws_motion motion = ws_odometry_at(&ground->odometry, time_us);
    if (new_key)
        set_key(eye, &motion);
    if (usable)
        ws_camera_pipeline_report_missed(eye, &motion, 2 * eye->view.pitch_mm, &ground->reporter);
    note_frame(eye, &motion, fault, &ground->reporter.summary);
    eye->trouble = usable ? WS_HOLD_TOO_FAST : fault;
    if (!usable || ground->odometry.lost)
        return WS_OK;
    const ws_dosing_frame frame = {&eye->evidence,
                                   colour,
                                   depth.values ? &depth : NULL,
                                   {foot_of(eye, motion.pose), eye->scale},
                                   &motion};
    return map_ground(eye, &frame, ground, err);
}

static uint8_t class_of(const ws_cell *cell)
{
    if (!cell)
        return WS_SOIL;
    if (cell->target || (cell->flags & WS_CELL_SPECK) ||
        (cell->weed >= 128 && !(cell->flags & (WS_CELL_JUDGED | WS_CELL_GUARDED))))
        return WS_WEED;
    return cell->crop >= 128 || (cell->flags & WS_CELL_GUARDED) ? WS_CROP : WS_SOIL;
}

/* Of a pixel in a mask of `width` x `height` that spans the newest frame. */
static bool find_place(const ws_camera_pipeline *eye, int x, int y, int width, int height, ws_xy *place)
{
    const ws_camera_model *model = &eye->view.model;
    const ws_xy pixel = {(x + 0.5) * eye->camera->width / width - 0.5,
                         (y + 0.5) * eye->camera->height / height - 0.5};
    ws_xy p;
    if (!ws_camera_to_ground(model, pixel, &p))
        return false;
    *place = ws_pose_apply(foot_of(eye, eye->status.pose),
                           (ws_xy){eye->scale * (p.x - model->foot.x), eye->scale * (p.y - model->foot.y)});
    return true;
}

/* This runs between frames, and undoing the lens is slow, so only the ends of short runs are exact. */
void ws_camera_pipeline_classes(const ws_camera_pipeline *eye, const ws_ground_map *map, int width,
                                int height, uint8_t *classes)
{
    enum { RUN = 16 };
    for (int y = 0; y < height; y++) {
        ws_xy from = {0}, to = {0};
        bool has_to = find_place(eye, 0, y, width, height, &to);
        for (int x = 0; x < width; x += RUN) {
            const bool has_from = has_to;
            from = to;
            has_to = find_place(eye, x + RUN, y, width, height, &to);
            for (int i = 0; i < RUN && x + i < width; i++) {
                const ws_xy place = {from.x + (to.x - from.x) * i / RUN, from.y + (to.y - from.y) * i / RUN};
                *classes++ = class_of(
                    has_from && has_to ? ws_ground_map_cell(map, ws_ground_map_index(map, place)) : NULL);
            }
        }
    }
}
