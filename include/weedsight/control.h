/* The controller of a weeding machine: frames and sensor readings in, pulses for the tools out.
 * examples/sprayer.c is a whole program on it.
 *
 *     for (;;) {
 *         ws_controller_feed(controller, &input, &err);   // each input that has arrived; a frame takes long
 *         ws_controller_plan(controller, now_us, &plan);  // quick; then hand the plan to the tool thread
 *     }
 *
 * Once made, a controller touches no device, clock or file, so the same calls in the same order give the same
 * decisions: on the tractor, in the simulator and in a replay. Switching the tools, and making them safe if
 * the program dies, is the caller's job. One thread drives a controller at a time.
 *
 * Times are microseconds on any one steady clock. In the machine's frame, x is to the driver's right and y is
 * forward, from the origin of the machine's file. Cameras and tools count from 0, in the order of that file.
 */
#ifndef WEEDSIGHT_CONTROL_H
#define WEEDSIGHT_CONTROL_H

#include <weedsight/frame.h>
#include <weedsight/status.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WS_MAX_CAMERAS = 16, WS_MAX_TOOLS = 256, WS_PLAN_PULSES = 12 };

enum {
    WS_STALE_US = 250000,    /* frames, odometry or poses this old, or this far ahead, hold the tools off */
    WS_POSE_REACH_US = 60000 /* a frame is used only if it is at most this much newer than the last pose */
};

#define WS_LATEST_US ((int64_t)1 << 52) /* no time lies further from 0 */

typedef struct ws_xy {
    double x, y;
} ws_xy;

/* One frame of reference within another: where its origin is, and how far it is turned anticlockwise, seen
 * from above. A machine with a turn of 0 faces along the ground's y. */
typedef struct ws_pose {
    double x_mm, y_mm, turn_rad;
} ws_pose;

/* The machine */

/* MACHINE.ini as it was read, and the part of it that a controller needs: cameras, tools, crop and models. */
typedef struct ws_machine_file ws_machine_file;
typedef struct ws_machine ws_machine;

/* Refuses misspelt keys, missing units and impossible geometry, with the line and the remedy. Opens no
 * device and no other file. */
ws_status ws_machine_file_read(const char *path, ws_machine_file **file, ws_error *err);
void ws_machine_file_free(ws_machine_file *file);
/* Belongs to `file`. */
const ws_machine *ws_machine_of(const ws_machine_file *file);

typedef struct ws_machine_info {
    int camera_count, tool_count;
    bool takes_poses; /* its file says "odometry = poses" */
    struct {
        int width_px, height_px;
        double frames_per_s;
    } cameras[WS_MAX_CAMERAS];
} ws_machine_info;

ws_machine_info ws_machine_describe(const ws_machine *machine);

/* What a controller tells the log, the map and the driver */

/* Why tools are held off. Sets of these are bits, 1 << reason. */
typedef enum ws_hold {
    WS_HOLD_DISARMED,
    WS_HOLD_NO_FRAMES,
    WS_HOLD_TOO_SLOW, /* the newest frame was stale once it had been worked on */
    WS_HOLD_DARK,
    WS_HOLD_GLARE,
    WS_HOLD_BLUR,
    WS_HOLD_NO_ODOMETRY,
    WS_HOLD_STOPPED,
    WS_HOLD_REVERSING,
    WS_HOLD_SECTION, /* the guidance system has closed a tool's section */
    WS_HOLD_LIFTED,
    WS_HOLD_OVER_RATE,  /* so slow that a nozzle without PWM would pass its highest rate */
    WS_HOLD_TOO_FAST,   /* ground passes unseen, or reaches the tools before it is decided */
    WS_HOLD_UNFAMILIAR, /* the model does not recognise the field */
    WS_HOLD_DIRTY_LENS,
    WS_HOLD_NO_COLOUR,
    WS_HOLD_ROWS_TREATED,     /* what would be treated stands in a row, and so is likely the crop */
    WS_HOLD_SENSORS_DISAGREE, /* by so much that no margin would do */
    WS_HOLD_COUNT
} ws_hold;

/* A word for logs, such as "dark", and a sentence each on the cause and the remedy for the driver. */
const char *ws_hold_name(ws_hold reason);
const char *ws_hold_text(ws_hold reason);
const char *ws_hold_remedy(ws_hold reason);

/* What is amiss, although the tools go on. Sets of these are 64 bits, 1 << warning. */
typedef enum ws_warning {
    /* The settings */
    WS_WARNING_UNDER_RATE,
    WS_WARNING_NO_WORKING_SPEED,
    WS_WARNING_RATE_UNSET,
    WS_WARNING_FLOW_UNMEASURED,
    WS_WARNING_LAGS_UNMEASURED,
    WS_WARNING_HEIGHT_UNCHECKED,
    WS_WARNING_NO_EMERGENCY_STOP,
    WS_WARNING_BOOT_PULL_DOWN,

    /* Pictures and motion */
    WS_WARNING_LATENCY_UNMEASURED,
    WS_WARNING_LATENCY_OFF,
    WS_WARNING_HEIGHT_OFF,
    WS_WARNING_TILTED,
    WS_WARNING_WHEEL_SLIP,
    WS_WARNING_SENSORS_DISAGREE,
    WS_WARNING_COARSE_PICTURE,
    WS_WARNING_UNFAMILIAR, /* in fallow, these three take the place of the holds */
    WS_WARNING_DIRTY_LENS,
    WS_WARNING_NO_COLOUR,

    /* Devices */
    WS_WARNING_GNSS_SILENT,
    WS_WARNING_GNSS_UNREADABLE,
    WS_WARNING_GNSS_NO_FIX,
    WS_WARNING_GNSS_NONSENSE,
    WS_WARNING_GNSS_HEADING,
    WS_WARNING_HEIGHT_SILENT,
    WS_WARNING_HEIGHT_UNREADABLE,
    WS_WARNING_LINE_FAILED,
    WS_WARNING_NO_JOB,
    WS_WARNING_GUIDANCE_UNHEARD,
    WS_WARNING_CONTROLS_FAILED,
    WS_WARNING_MQTT_LOST,

    /* The computer */
    WS_WARNING_NO_PRIORITY,
    WS_WARNING_SLOW_DISK,
    WS_WARNING_COUNT
} ws_warning;

/* As for a hold. */
const char *ws_warning_name(ws_warning warning);
const char *ws_warning_text(ws_warning warning);
const char *ws_warning_remedy(ws_warning warning);
/* Puts a warning into a set, or takes it out. */
void ws_warnings_set(uint64_t *set, ws_warning warning, bool raised);

typedef enum ws_event_kind {
    WS_EVENT_WEED,   /* once for each weed, when it has passed the tools or the pass ends */
    WS_EVENT_PULSE,  /* when a pulse has ended */
    WS_EVENT_MISSED, /* a stretch of ground that no usable frame showed in time, and so was not treated */
    WS_EVENT_HOLD,   /* the set of reasons has changed */
    WS_EVENT_WARNING /* the set of warnings has changed */
} ws_event_kind;

typedef struct ws_event {
    ws_event_kind kind;
    int64_t time_us;
    /* The middle of the thing: in the machine's frame at `time_us`, for placing it by GNSS, and on the
     * ground. Ground places are in the frame of the caller's poses; with our odometry, the machine started at
     * the origin facing along y. */
    ws_xy from_machine_mm, ground_mm;
    double width_mm, length_mm; /* across and along the travel */
    union {
        struct {
            uint64_t number; /* from 1 */
            double area_mm2;
            bool treated;          /* a tool acted on its centre */
            const char *species;   /* dose mode; otherwise NULL. Holds as long as the controller. */
            double grams, dose_ml; /* dose mode; otherwise 0 */
        } weed;
        struct {
            int tool;
            int64_t on_us, off_us;
            double duty, ml; /* the duty is the share of the full flow that came out */
        } pulse;
        struct {
            int camera;
            ws_hold reason;
        } missed;
        unsigned holds;
        uint64_t warnings;
    };
} ws_event;

/* Called on the controller's thread, from within its functions. */
typedef struct ws_event_sink {
    void (*take)(void *context, const ws_event *event); /* may be NULL */
    void *context;
} ws_event_sink;

typedef struct ws_pass_summary {
    double seconds, distance_m;
    double area_m2;    /* that the tools' width passed over */
    double treated_m2; /* that they acted on */
    double missed_m2;  /* of the cameras' width */
    uint64_t weeds, weeds_treated, pulses, frames, frames_held;
    double litres;
} ws_pass_summary;

/* The controller */

typedef struct ws_controller ws_controller;

/* Stands in for the networks. Writes a ws_class for each pixel of `box` in the frame that is being fed, in
 * rows without gaps. */
typedef struct ws_stand_in {
    void (*classify)(void *context, int camera, const ws_frame *frame, ws_pixel_box box, uint8_t *classes);
    void *context;
} ws_stand_in;

/* Zeros are the defaults. */
typedef struct ws_controller_options {
    int threads; /* that share each network's work; 0 for one per core. Decisions do not depend on it. */
    /* No real tool follows the plans. Otherwise in-crop and dose modes are refused unless the machine names a
     * crop that its model was trained on. */
    bool dry_run;
    ws_event_sink events;
    ws_stand_in stand_in; /* zeros for the machine's own models */
} ws_controller_options;

/* Copies `machine`, and loads its models, masks and product file. `options` may be NULL. The controller
 * starts disarmed, with all sections open. */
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
    WS_INPUT_SENSITIVITY,
    /* With "odometry = poses", these take the place of our odometry, and of a wheel. Send ten or more a
     * second, at rest too. A frame is placed between the two poses around its time, so feed it after them
     * where you can. After a gap of WS_STALE_US, or a jump that no machine could make, the ground that was
     * seen before is forgotten and not treated. */
    WS_INPUT_POSE,
    /* From a work switch. While the boom is lifted the tools hold and frames are left out, and the ground
     * that was seen before is forgotten. Heights far above the camera's own have the same effect. */
    WS_INPUT_LIFTED
} ws_input_kind;

typedef struct ws_control_input {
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
        bool armed, lifted;
        double sensitivity; /* from 0 to 1 */
        ws_pose pose;       /* of the machine on flat ground, in any fixed frame. The turn may wrap around. */
    };
} ws_control_input;

/* Inputs of different sources may come out of order. One that is older than its source's last is ignored.
 * The controller stays usable after it has refused an input. */
ws_status ws_controller_feed(ws_controller *controller, const ws_control_input *input, ws_error *err);

/* Replaces the set of warnings that the caller has of its own, such as of a silent device. From the next plan
 * on they are reported with the controller's. They change no decision. */
void ws_controller_warn(ws_controller *controller, uint64_t warnings);

/* The times at which to switch the output. Lag has been allowed for. */
typedef struct ws_pulse {
    int64_t on_us, off_us;
    /* The duty is above 0 and up to 1, and below 1 only for a tool with PWM. Periods then start at `on_us`,
     * and the output is on for that share of each, in its middle. New values apply from the next period. */
    float duty, pwm_hz;
} ws_pulse;

typedef struct ws_tool_plan {
    ws_pulse pulses[WS_PLAN_PULSES]; /* in order of time */
    int count;
} ws_tool_plan;

/* What each tool does over the next moments. It is plain data, so the thread that drives the tools can take
 * a copy and never waits for a frame. Zeros are a plan with every tool off. No pulse lasts beyond WS_STALE_US
 * after the newest frame of its tool's cameras, or the newest odometry, so a plan that is not replaced ends
 * with every tool off. */
typedef struct ws_plan {
    ws_tool_plan tools[WS_MAX_TOOLS];
    int tool_count;
} ws_plan;

/* Takes it that the last plan was carried out until `now_us`, and makes the next. Call it after each batch of
 * inputs, and at least every 50 ms. A replay must call it with the same times. */
void ws_controller_plan(ws_controller *controller, int64_t now_us, ws_plan *plan);

typedef struct ws_tool_states {
    bool on[WS_MAX_TOOLS];
    float duty[WS_MAX_TOOLS], pwm_hz[WS_MAX_TOOLS]; /* 0 where off */
    int64_t next_change_us;                         /* INT64_MAX if the plan has no more */
} ws_tool_states;

ws_tool_states ws_plan_at(const ws_plan *plan, int64_t now_us);

/* Ends the pass: closes open pulses and reports the weeds that have not reached the tools. */
void ws_controller_finish(ws_controller *controller, int64_t now_us);

typedef struct ws_camera_status {
    int64_t frame_us;  /* of its newest frame */
    ws_pose pose;      /* of the machine on the ground, at that time */
    double height_mm;  /* likewise */
    double focus;      /* 0 to 1: a sharp picture has 0.4 or more, and fire is held below 0.17 */
    double brightness; /* 0 to 1 */
    bool tracking;     /* whether that frame gave odometry */
    unsigned holds;
    double segmented; /* the share of all its frames' pixels that went through the network */
    /* What the wheel or GNSS has shown, and is allowed for: by how much its frames are older than their times
     * say, and the share by which it is higher than its file or the height sensor says. */
    double extra_latency_ms, extra_height;
} ws_camera_status;

/* Plain data, as of the last plan. */
typedef struct ws_controller_status {
    bool armed;
    unsigned holds; /* that apply to any tool */
    uint64_t warnings;
    /* A camera has given good frames for WS_STALE_US, in which nothing followed the ground. That is a fault,
     * unlike odometry that bad frames explain. */
    bool odometry_failed;
    double speed_mm_s;
    double wheel_slip; /* the share by which the wheel reads too far; 0 without one */
    double sensitivity;
    ws_camera_status cameras[WS_MAX_CAMERAS];
    ws_pass_summary summary; /* so far; weeds count when they are reported */
} ws_controller_status;

void ws_controller_describe(const ws_controller *controller, ws_controller_status *status);

/* What the ground map holds under a camera's newest frame, as a ws_class for each pixel of a mask of
 * `width` x `height` that spans the frame. Ground that has not been segmented yet is soil, as is all of a
 * camera that does not exist. */
void ws_controller_classes(const ws_controller *controller, int camera, int width, int height,
                           uint8_t *classes);

/* Recording a pass, for `weedsight replay` */

typedef struct ws_recorder ws_recorder;

/* Makes `folder`, which must not hold a pass already, and copies the machine's file into it. The writing is
 * done on a thread of its own: where the disk cannot keep up, the recording stops and the pass goes on. */
ws_status ws_recorder_start(const ws_machine_file *file, const char *folder, int64_t start_us,
                            ws_recorder **recorder, ws_error *err);
/* Call one of these after each ws_controller_feed that succeeded and each ws_controller_plan, and the last
 * with the time of ws_controller_finish. All do nothing if `recorder` is NULL. */
void ws_recorder_add_input(ws_recorder *recorder, const ws_control_input *input);
void ws_recorder_add_plan(ws_recorder *recorder, int64_t now_us, const ws_plan *plan);
/* Waits for the disk, and frees the recorder. Fails if the recording is not whole. */
ws_status ws_recorder_finish(ws_recorder *recorder, int64_t now_us, ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
