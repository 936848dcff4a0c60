/* Handing a camera's frame and its classes from the control thread to a viewer that waits for them. */
#ifndef WS_MACHINE_RUN_VIEW_REQUESTS_H
#define WS_MACHINE_RUN_VIEW_REQUESTS_H

#include <weedsight/control.h>

#include "base/thread.h"
#include "image/image.h"

/* Start with {0}. The caller frees both images, on failure too. */
typedef struct ws_rig_view {
    ws_image frame;   /* as the camera gave it */
    ws_image classes; /* a ws_class per pixel, for ws_mask_overlay, at most 320 wide; it spans the frame */
    int64_t time_us;  /* on ws_clock_us */
} ws_rig_view;

/* Start with {0}, and initialise `shared`. */
typedef struct ws_view_requests {
    double asked_s;    /* the viewer's */
    ws_monitor shared; /* around the rest */
    ws_rig_view *view; /* NULL once it is served */
    int camera;
    ws_error failure;
} ws_view_requests;

/* For one viewer at a time. */
ws_status ws_view_requests_ask(ws_view_requests *requests, int camera, ws_rig_view *view, ws_error *err);
/* For the control thread, with each frame that it has fed. */
void ws_view_requests_serve(ws_view_requests *requests, const ws_controller *controller,
                            const ws_control_input *frame);

#endif
