#include "device/camera.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "image/formats.h"

#define RESTART_S 0.25

struct ws_camera {
    const ws_source_type *type;
    ws_source source;
    ws_capture capture;
    bool started;
};

static const ws_source_type *type_of(const ws_source_settings *settings)
{
    if (settings->kind == WS_SOURCE_V4L2)
        return &ws_v4l2_source;
    if (settings->kind == WS_SOURCE_RPICAM)
        return &ws_rpicam_source;
    return ws_is_stream(settings->path) ? &ws_pipe_source : &ws_file_source;
}

static void stop(ws_camera *camera)
{
    if (camera->started)
        camera->type->stop(&camera->source);
    camera->started = false;
}

static ws_status start(ws_camera *camera, ws_error *err)
{
    memset(camera->source.state, 0, camera->type->state_size);
    camera->source.flowing = false;
    camera->started = true;
    return camera->type->start(&camera->source, err);
}

ws_status ws_camera_open(const ws_source_settings *settings, ws_camera **camera, ws_error *err)
{
    *camera = NULL;
    if (settings->kind == WS_SOURCE_PROGRAM)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "'source = program' is for a program of your own that feeds the frames; name a source "
                       "that can be opened");
    *camera = calloc(1, sizeof **camera);
    if (!*camera)
        return WS_FAIL_MEMORY(err);
    (*camera)->type = type_of(settings);
    ws_source *source = &(*camera)->source;
    *source = (ws_source){.settings = settings,
                          .interrupt = eventfd(0, EFD_CLOEXEC),
                          .state = malloc((*camera)->type->state_size)};
    return WS_OR_RELEASE(source->state && source->interrupt >= 0 ? start(*camera, err) : WS_FAIL_MEMORY(err),
                         ws_camera_close, camera);
}

void ws_camera_close(ws_camera *camera)
{
    if (!camera)
        return;
    stop(camera);
    if (camera->source.interrupt >= 0)
        close(camera->source.interrupt);
    free(camera->source.state);
    free(camera);
}

static ws_status take(ws_camera *camera, ws_error *err)
{
    ws_source *source = &camera->source;
    if (!camera->started) {
        WS_TRY(ws_source_wait(source, NULL, 0, ws_clock_s() + RESTART_S, err));
        WS_TRY(start(camera, err));
    }
    camera->capture = (ws_capture){0};
    WS_TRY(camera->type->next(source, &camera->capture, err));
    const ws_frame *frame = &camera->capture.frame;
    const ws_source_settings *settings = source->settings;
    if (!source->ended && (frame->width != settings->width || frame->height != settings->height))
        return WS_FAIL(err, WS_ERR_FORMAT, "its frames are %dx%d, but the machine's file says %dx%d",
                       frame->width, frame->height, settings->width, settings->height);
    source->flowing = true;
    camera->capture.time_s -= settings->latency_ms / 1000;
    return WS_OK;
}

ws_status ws_camera_next(ws_camera *camera, const ws_capture **capture, ws_error *err)
{
    const ws_status status = take(camera, err);
    *capture = status == WS_OK && !camera->source.ended ? &camera->capture : NULL;
    if (status != WS_OK)
        stop(camera);
    return status;
}

bool ws_camera_is_live(const ws_camera *camera)
{
    return camera->type != &ws_file_source &&
           !(camera->type == &ws_pipe_source && strcmp(camera->source.settings->path, "-") == 0);
}

void ws_camera_interrupt(ws_camera *camera)
{
    eventfd_write(camera->source.interrupt, 1);
}
