#include "machine/run/view_requests.h"

#include "base/clock.h"
#include "base/num.h"

#define VIEW_EVERY_S 0.1
#define VIEW_PATIENCE_S 1.0

enum { VIEW_WIDTH = 320 };

ws_status ws_view_requests_ask(ws_view_requests *requests, int camera, ws_rig_view *view, ws_error *err)
{
    const struct timespec turn = ws_timespec(requests->asked_s + VIEW_EVERY_S);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &turn, NULL);
    requests->asked_s = ws_clock_s();
    const double until_s = requests->asked_s + VIEW_PATIENCE_S;
    ws_monitor_enter(&requests->shared);
    requests->view = view;
    requests->camera = camera;
    requests->failure.status = WS_OK;
    while (requests->view && ws_monitor_wait(&requests->shared, until_s))
        continue;
    if (requests->view)
        ws_error_set(&requests->failure, WS_ERR_IO, "camera %d gives no frames", camera + 1);
    requests->view = NULL;
    const ws_status status = requests->failure.status;
    if (status != WS_OK)
        ws_error_set(err, status, "%s", requests->failure.message);
    ws_monitor_leave(&requests->shared);
    return status;
}

static ws_status fill_view(const ws_controller *controller, const ws_control_input *input, ws_rig_view *view,
                           ws_error *err)
{
    const ws_frame *frame = &input->frame.colour;
    const int width = ws_min(frame->width, VIEW_WIDTH),
              height = ws_max(frame->height * width / frame->width, 1);
    WS_TRY(ws_image_copy(frame, &view->frame, err));
    WS_TRY(ws_image_reserve(&view->classes, WS_PIXEL_GREY, width, height, err));
    ws_controller_classes(controller, input->camera, width, height, view->classes.pixels);
    view->time_us = input->time_us;
    return WS_OK;
}

void ws_view_requests_serve(ws_view_requests *requests, const ws_controller *controller,
                            const ws_control_input *frame)
{
    ws_monitor_enter(&requests->shared);
    if (requests->view && frame->camera == requests->camera) {
        fill_view(controller, frame, requests->view, &requests->failure);
        requests->view = NULL;
        pthread_cond_broadcast(&requests->shared.changed);
    }
    ws_monitor_leave(&requests->shared);
}
