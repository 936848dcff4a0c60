#include "machine/run/input_threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "image/image.h"

/* A stamp further than this from the frame's arrival is on another clock, or the frame is useless. */
#define OLDEST_FRAME_S 0.25

typedef struct shot {
    ws_image colour;
    ws_depth depth;
    bool has_depth;
    int64_t time_us;
} shot;

typedef struct camera_feed {
    ws_input_threads *owner;
    ws_camera *camera;
    ws_thread thread;
    shot filling, waiting, taken; /* the camera's, the shared one, and the control thread's */
    bool fresh;
    char problem[WS_PROBLEM_BYTES];
} camera_feed;

struct ws_input_threads {
    const ws_machine_file *file;
    ws_safety *safety;
    ws_sensor_settings sensor_settings;
    ws_sensors *sensors;
    ws_thread sensor_thread;
    atomic_bool ending;
    ws_monitor shared;
    camera_feed cameras[WS_MAX_CAMERAS];
    ws_reading readings[WS_MAX_READINGS];
    int reading_count;
    ws_error failure;
};

static void swap(shot *a, shot *b)
{
    const shot spare = *a;
    *a = *b;
    *b = spare;
}

static ws_status copy_capture(const ws_capture *capture, shot *copy, ws_error *err)
{
    const double now_s = ws_clock_s(), age_s = now_s - capture->time_s;
    if (!(age_s < OLDEST_FRAME_S && age_s > -OLDEST_FRAME_S))
        return WS_FAIL(err, WS_ERR_IO, "its frames come %.0f ms after their capture, which is too late",
                       1000 * age_s);
    copy->time_us = (int64_t)((age_s > 0 ? capture->time_s : now_s) * 1e6);
    copy->has_depth = capture->depth != NULL;
    if (copy->has_depth) {
        const ws_depth *depth = capture->depth;
        WS_TRY(ws_depth_reserve(&copy->depth, depth->width, depth->height, depth->unit_mm, err));
        memcpy(copy->depth.values, depth->values, 2 * (size_t)depth->width * (size_t)depth->height);
    }
    return ws_image_copy(&capture->frame, &copy->colour, err);
}

static void *read_camera(void *context)
{
    camera_feed *feed = context;
    ws_input_threads *f = feed->owner;
    const int index = (int)(feed - f->cameras);
    for (bool ended = false; !ended;) {
        ws_error problem = {0};
        const ws_capture *capture = NULL;
        const ws_status status = ws_camera_next(feed->camera, &capture, &problem);
        if (atomic_load(&f->ending))
            break;
        ended = !capture && (status == WS_OK || !ws_camera_is_live(feed->camera));
        const bool good = capture && copy_capture(capture, &feed->filling, &problem) == WS_OK;
        if (good)
            ws_safety_heard_camera(f->safety, index, ws_clock_us());
        if (ended && status == WS_OK)
            ws_safety_quit(f->safety);
        ws_monitor_enter(&f->shared);
        snprintf(feed->problem, sizeof feed->problem, "%.*s", WS_PROBLEM_BYTES - 1, problem.message);
        if (good)
            swap(&feed->filling, &feed->waiting);
        feed->fresh |= good;
        if (ended && status != WS_OK)
            ws_error_set(&f->failure, status, "camera %d: %s", index + 1, problem.message);
        ws_monitor_leave_changed(&f->shared);
    }
    return NULL;
}

/* Each reading replaces the last of its kind, so the oldest of a kind that has another is the one to lose. */
static void drop_a_reading(ws_input_threads *f)
{
    for (ws_reading *old = f->readings, *end = old + f->reading_count; old < end; old++)
        for (const ws_reading *later = old + 1; later < end; later++)
            if (later->kind == old->kind) {
                memmove(old, old + 1, (size_t)(end - old - 1) * sizeof *old);
                f->reading_count--;
                return;
            }
}

static void take_reading(void *context, const ws_reading *reading)
{
    ws_input_threads *f = context;
    if (reading->kind == WS_READING_ARM_BUTTON) {
        ws_safety_press_arm(f->safety);
        return;
    }
    if (reading->kind == WS_READING_GUIDANCE) {
        ws_safety_heard_guidance(f->safety, (int64_t)(reading->time_s * 1e6));
        return;
    }
    ws_monitor_enter(&f->shared);
    if (f->reading_count == WS_MAX_READINGS)
        drop_a_reading(f);
    f->readings[f->reading_count++] = *reading;
    ws_monitor_leave(&f->shared);
}

void ws_input_threads_add(ws_input_threads *inputs, const ws_reading *reading)
{
    take_reading(inputs, reading);
}

static void *read_sensors(void *context)
{
    ws_input_threads *f = context;
    for (uint64_t told = 0; !atomic_load(&f->ending);) {
        ws_sensors_poll(f->sensors, take_reading, f);
        ws_safety_heard_thread(f->safety, WS_THREAD_SENSORS);
        const uint64_t warnings = ws_sensors_warnings(f->sensors);
        for (ws_warning warning = 0; warning < WS_WARNING_COUNT; warning++)
            if ((warnings ^ told) >> warning & 1)
                ws_safety_warn(f->safety, warning, warnings >> warning & 1);
        told = warnings;
    }
    return NULL;
}

/* The tools' own lags use up some of the time by which the guidance system switches early. */
static void allow_for_lags(const ws_machine *machine, ws_agio_settings *agio)
{
    double opening_ms = agio->on_ahead_ms, closing_ms = 0;
    for (const ws_tool_settings *tool = machine->tools; tool < machine->tools + machine->tool_count; tool++) {
        opening_ms = fmin(opening_ms, tool->open_lag_ms + tool->flight_ms);
        closing_ms = fmax(closing_ms, tool->close_lag_ms + tool->flight_ms);
    }
    agio->on_ahead_ms -= opening_ms;
    agio->off_ahead_ms = fmax(agio->off_ahead_ms - closing_ms, 0);
}

static ws_status start(ws_input_threads *f, ws_error *err)
{
    const int count = f->file->machine.camera_count;
    f->sensor_settings = f->file->sensors;
    allow_for_lags(&f->file->machine, &f->sensor_settings.agio);
    WS_TRY(ws_sensors_open(&f->sensor_settings, f->file->outputs == WS_OUTPUTS_DRY_RUN, &f->sensors, err));
    for (int i = 0; i < count; i++) {
        f->cameras[i].owner = f;
        WS_TRY(WS_WITHIN(ws_camera_open(&f->file->sources[i], &f->cameras[i].camera, err), err, "camera %d",
                         i + 1));
    }
    for (int i = 0; i < count; i++)
        WS_TRY(ws_thread_start(&f->cameras[i].thread, "ws-camera", read_camera, &f->cameras[i], err));
    return ws_thread_start(&f->sensor_thread, "ws-sensors", read_sensors, f, err);
}

ws_status ws_input_threads_start(const ws_machine_file *file, ws_safety *safety, ws_input_threads **inputs,
                                 ws_error *err)
{
    ws_input_threads *f = *inputs = calloc(1, sizeof *f);
    if (!f)
        return WS_FAIL_MEMORY(err);
    f->file = file;
    f->safety = safety;
    ws_monitor_init(&f->shared);
    return WS_OR_RELEASE(start(f, err), ws_input_threads_free, inputs);
}

static void free_shot(shot *s)
{
    ws_image_free(&s->colour);
    ws_depth_free(&s->depth);
}

void ws_input_threads_free(ws_input_threads *inputs)
{
    if (!inputs)
        return;
    atomic_store(&inputs->ending, true);
    for (camera_feed *feed = inputs->cameras; feed < inputs->cameras + WS_MAX_CAMERAS && feed->camera;
         feed++) {
        ws_camera_interrupt(feed->camera);
        ws_thread_join(&feed->thread);
        ws_camera_close(feed->camera);
        free_shot(&feed->filling);
        free_shot(&feed->waiting);
        free_shot(&feed->taken);
    }
    ws_thread_join(&inputs->sensor_thread);
    ws_sensors_close(inputs->sensors);
    ws_monitor_destroy(&inputs->shared);
    free(inputs);
}

static void take_frames(ws_input_threads *f, ws_arrivals *arrivals)
{
    for (int i = 0; i < f->file->machine.camera_count; i++) {
        camera_feed *feed = &f->cameras[i];
        if (!feed->fresh)
            continue;
        feed->fresh = false;
        swap(&feed->waiting, &feed->taken);
        const shot *s = &feed->taken;
        int at = arrivals->frame_count++;
        for (; at > 0 && arrivals->frames[at - 1].time_us > s->time_us; at--)
            arrivals->frames[at] = arrivals->frames[at - 1];
        arrivals->frames[at] = (ws_control_input){
            .kind = WS_INPUT_FRAME,
            .time_us = s->time_us,
            .camera = i,
            .frame = {s->colour.frame, s->has_depth ? s->depth.values : NULL, s->depth.unit_mm}};
    }
}

ws_status ws_input_threads_take(ws_input_threads *inputs, double until_s, ws_arrivals *arrivals,
                                ws_error *err)
{
    arrivals->frame_count = 0;
    ws_monitor_enter(&inputs->shared);
    do
        take_frames(inputs, arrivals);
    while (arrivals->frame_count == 0 && ws_monitor_wait(&inputs->shared, until_s));
    arrivals->reading_count = inputs->reading_count;
    memcpy(arrivals->readings, inputs->readings, (size_t)inputs->reading_count * sizeof(ws_reading));
    inputs->reading_count = 0;
    const ws_status status = inputs->failure.status;
    if (status != WS_OK)
        ws_error_set(err, status, "%s", inputs->failure.message);
    ws_monitor_leave(&inputs->shared);
    return status;
}

void ws_input_threads_problems(ws_input_threads *inputs, char problems[WS_MAX_CAMERAS][WS_PROBLEM_BYTES])
{
    ws_monitor_enter(&inputs->shared);
    for (int i = 0; i < WS_MAX_CAMERAS; i++)
        memcpy(problems[i], inputs->cameras[i].problem, WS_PROBLEM_BYTES);
    ws_monitor_leave(&inputs->shared);
}
