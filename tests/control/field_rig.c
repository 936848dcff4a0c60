#include "control/field_rig.h"

#include <string.h>

#include "base/num.h"

ws_terrain terrain;
rig r;

int make_terrain(void **state)
{
    (void)state;
    return ws_terrain_generate(&(ws_terrain_request){500, 2000, 2.3, 3, 0}, &terrain, NULL);
}

int free_terrain(void **state)
{
    (void)state;
    ws_terrain_free(&terrain);
    return 0;
}

static void copy_truth(void *context, int camera, const ws_frame *frame, ws_pixel_box box, uint8_t *classes)
{
    (void)context, (void)camera;
    for (int y = 0; y < box.height; y++)
        memcpy(classes + y * box.width, r.film.classes + (box.top + y) * frame->width + box.left,
               (size_t)box.width);
    for (int i = 0; r.crop_as_weed && i < box.width * box.height; i++)
        classes[i] = classes[i] == WS_MASK_CROP ? WS_MASK_WEED : WS_MASK_SOIL;
    for (int i = 0; r.weed_as_crop && i < box.width * box.height; i++)
        classes[i] = classes[i] == WS_MASK_WEED ? WS_MASK_CROP : classes[i];
}

static void take_event(void *context, const ws_event *event)
{
    (void)context;
    if (event->kind == WS_EVENT_PULSE) {
        r.farthest_event_mm = fmax(
            r.farthest_event_mm, hypot(event->ground_mm.x - r.world.x_mm, event->ground_mm.y - r.world.y_mm));
        r.fired |= UINT64_C(1) << event->pulse.tool;
        r.digest =
            r.digest * 31 + (uint64_t)(event->pulse.on_us + 7 * event->pulse.off_us + event->pulse.tool);
    } else if (event->kind == WS_EVENT_MISSED) {
        r.missed[event->missed.reason] += (int)event->length_mm;
    } else if (event->kind == WS_EVENT_WARNING) {
        r.warning_events++;
        r.warnings = event->warnings;
    } else if (event->kind == WS_EVENT_WEED) {
        assert_int_equal(event->weed.number, ++r.weed_count);
    }
}

void feed(ws_control_input input)
{
    assert_ok(ws_controller_feed(r.controller, &input, &test_error));
}

int describe(void **state)
{
    (void)state;
    r = (rig){.speed_mm_s = 1000, .gain = 1};
    ws_camera_settings camera = ws_camera_looking_down(WIDTH, HEIGHT, 800, 2.3);
    camera.frames_per_s = 1e6 / FRAME_US;
    ws_machine_typical(&r.machine, &camera, 1, 30, 100);
    for (int i = 0; i < r.machine.tool_count; i++) {
        r.machine.tools[i].y_mm = -400;
        r.machine.tools[i].section = 1 + (i >= r.machine.tool_count / 2);
    }
    return 0;
}

void start(int threads)
{
    const ws_controller_options options = {threads, .dry_run = true, .events = {take_event, NULL},
                                           .stand_in = {threads ? NULL : copy_truth, NULL}};
    assert_ok(ws_controller_create(&r.machine, &options, &r.controller, &test_error));
    assert_ok(ws_film_init(&r.film, &terrain, &r.machine.cameras[0], &test_error));
    feed((ws_control_input){WS_INPUT_ARM, .armed = true});
}

void start_with_poses(int64_t lead_us)
{
    r.machine.takes_poses = r.posing = true;
    r.pose_lead_us = lead_us;
    r.world = (ws_pose){6.9e8, 5.3e9, 3.1}; /* as in UTM */
    start(0);
}

int stop(void **state)
{
    (void)state;
    ws_controller_free(r.controller);
    ws_film_free(&r.film);
    return 0;
}

static void spoil_frame(void)
{
    for (int i = 0; r.spoilt && i < WIDTH * HEIGHT; i++) {
        uint8_t *rgb = (uint8_t *)&r.film.colours[i];
        const uint8_t red = rgb[0], green = rgb[1];
        const bool under_mud = hypot(i % WIDTH - 60, (double)i / WIDTH - 60) < 25;
        for (int channel = 0; channel < 3; channel++)
            rgb[channel] = r.spoilt == VEILED                  ? (uint8_t)(0.3 * rgb[channel] + 130)
                           : r.spoilt == BLOTCHED && under_mud ? 50
                           : r.spoilt == GREY                  ? green
                                                               : rgb[channel];
        if (r.spoilt == FALSE_COLOUR) {
            rgb[0] = green;
            rgb[1] = rgb[2];
            rgb[2] = red;
        }
    }
}

void drive(int frames)
{
    for (int i = 0; i < frames; i++) {
        r.time_us += FRAME_US;
        r.travel_mm += r.speed_mm_s * FRAME_US * 1e-6;
        if (r.wheel_gain > 0 && r.by_gnss)
            feed((ws_control_input){WS_INPUT_SPEED, r.time_us, .speed_mm_s = r.speed_mm_s * r.wheel_gain});
        else if (r.wheel_gain > 0)
            feed((ws_control_input){WS_INPUT_WHEEL, r.time_us,
                                    .wheel_pulses = (int64_t)(r.travel_mm * r.wheel_gain / 2)});
        if (r.posing) {
            ws_pose pose = ws_pose_then(
                r.world, (ws_pose){0, r.travel_mm + r.speed_mm_s * (double)r.pose_lead_us * 1e-6, 0});
            pose.turn_rad += 2 * M_PI * (i % 2); /* the same heading */
            feed((ws_control_input){WS_INPUT_POSE, r.time_us + r.pose_lead_us, .pose = pose});
        }
        if (!r.silent) {
            ws_film_shoot(&r.film,
                          &(ws_shot){{0, r.travel_mm, 0}, 0, r.smear_mm, r.gain, (uint64_t)r.time_us});
            spoil_frame();
            feed((ws_control_input){WS_INPUT_FRAME, r.time_us, .frame.colour = r.film.frame});
        }
        ws_controller_plan(r.controller, r.time_us + LATENCY_US - r.plan_lag_us, &r.plan);
    }
    ws_controller_describe(r.controller, &r.status);
}

ws_pass_summary finish(void)
{
    ws_controller_finish(r.controller, r.time_us + LATENCY_US);
    ws_controller_describe(r.controller, &r.status);
    return r.status.summary;
}

int planned_pulses(void)
{
    int count = 0;
    for (int i = 0; i < r.plan.tool_count; i++)
        count += r.plan.tools[i].count;
    return count;
}

void assert_held(ws_hold reason)
{
    assert_int_equal(r.status.holds, 1U << reason);
    assert_int_equal(planned_pulses(), 0);
}

void assert_working(void)
{
    assert_int_equal(r.status.holds, 0);
    assert_true(planned_pulses() > 0);
}

double position_error_mm(void)
{
    return hypot(r.status.cameras[0].pose.x_mm, r.status.cameras[0].pose.y_mm - (r.travel_mm - 40));
}
