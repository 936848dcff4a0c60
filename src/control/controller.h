/* From frames and sensor readings to a plan for the tools. The controller touches no device and reads no
 * clock: the same calls in the same order give the same decisions, in the simulator, on the tractor and in a
 * replay. Times are microseconds on any one steady clock. One thread drives a controller at a time:
 *
 *     for (;;) {
 *         ws_controller_feed(controller, &input, err);    // each input that has arrived; a frame takes long
 *         ws_controller_plan(controller, now_us, &plan);  // quick; then hand the plan to the tool thread
 *     }
 */
#ifndef WS_CONTROL_CONTROLLER_H
#define WS_CONTROL_CONTROLLER_H

#include "control/map/events.h"
#include "control/schedule/plan.h"
#include "image/image.h"

typedef struct ws_controller ws_controller;

/* Stands in for the networks. Writes a ws_class for each pixel of `box` in the frame that is being fed, in
 * rows without gaps. */
typedef struct ws_stand_in {
    void (*classify)(void *context, int camera, const ws_frame *frame, ws_pixel_box box, uint8_t *classes);
    void *context;
} ws_stand_in;

typedef struct ws_controller_options {
    int threads; /* that share each network's work; 0 for one per core. Decisions do not depend on it. */
    /* Then in-crop and dose modes are refused unless the machine names a crop that its model was trained on.
     */
    bool real_outputs;
    ws_event_sink events;
    ws_stand_in stand_in; /* zeros for the machine's own models */
} ws_controller_options;

/* Copies `machine`, and loads its models, masks and dose file. It starts disarmed, with all sections open. */
ws_status ws_controller_create(const ws_machine *machine, const ws_controller_options *options,
                               ws_controller **controller, ws_error *err);
void ws_controller_free(ws_controller *controller);

typedef enum ws_input_kind {
    WS_INPUT_FRAME,
    WS_INPUT_WHEEL, /* send it about every 20 ms, at rest too */
    WS_INPUT_SPEED, /* from GNSS; it stands in for a wheel */
    WS_INPUT_HEIGHT,
    WS_INPUT_SECTIONS,
    WS_INPUT_ARM,
    WS_INPUT_SENSITIVITY
} ws_input_kind;

typedef struct ws_input {
    ws_input_kind kind;
    int64_t time_us; /* of the measurement; for a frame, the middle of its exposure */
    int camera; /* of a frame or a height; -1 for a height that stands for the first camera and moves all */
    union {
        struct { /* borrowed for the call */
            ws_frame colour;
            const uint16_t *depth; /* NULL, or registered to `colour`, in rows without gaps; 0 is missing */
            double depth_unit_mm;
        } frame;
        int64_t wheel_pulses; /* counted since any moment */
        double speed_mm_s;    /* without a sign */
        double height_mm;     /* of the lens above the ground */
        uint64_t sections;    /* bit i opens section i + 1 */
        bool armed;
        double sensitivity;
    };
} ws_input;

/* Inputs of different sources may come out of order. One that is older than its source's last is ignored. */
ws_status ws_controller_feed(ws_controller *controller, const ws_input *input, ws_error *err);

/* Takes it that the last plan was carried out until `now_us`, and makes the next. Call it after each batch of
 * inputs, and at least every 50 ms. A replay must call it with the same times. */
void ws_controller_plan(ws_controller *controller, int64_t now_us, ws_plan *plan);

/* Whether a camera has given good frames for WS_STALE_US, in which nothing followed the ground. That is a
 * fault, unlike odometry that bad frames explain. */
bool ws_controller_odometry_failed(const ws_controller *controller);

/* Ends the pass: closes open pulses and reports the weeds that have not reached the tools. */
void ws_controller_finish(ws_controller *controller, int64_t now_us);
/* So far. Weeds count when they are reported. */
ws_pass_summary ws_controller_summary(const ws_controller *controller);

typedef struct ws_camera_status {
    int64_t frame_us;  /* of its newest frame */
    ws_pose pose;      /* of the machine on the ground, at that time */
    double height_mm;  /* likewise */
    double focus;      /* 0 to 1: a sharp picture has 0.4 or more, and fire is held below 0.17 */
    double brightness; /* 0 to 1 */
    bool tracking;     /* whether that frame gave odometry */
    unsigned holds;
    double segmented; /* the share of all its frames' pixels that went through the network */
} ws_camera_status;

/* Plain data, as of the last plan. */
typedef struct ws_controller_status {
    bool armed;
    unsigned holds; /* that apply to any tool */
    double speed_mm_s;
    double wheel_slip; /* the share by which the wheel reads too far; 0 without one */
    double sensitivity;
    uint64_t tools_on;
    ws_camera_status cameras[WS_MAX_CAMERAS];
    ws_pass_summary summary;
} ws_controller_status;

void ws_controller_describe(const ws_controller *controller, ws_controller_status *status);

/* What the ground map holds under a camera's newest frame, as a mask of `width` x `height` that spans the
 * frame, for ws_mask_overlay. Ground that has not been segmented yet is soil. */
void ws_controller_classes(const ws_controller *controller, int camera, int width, int height,
                           uint8_t *classes);

#endif
