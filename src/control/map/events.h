/* What the controller tells the log, the map and the driver. */
#ifndef WS_CONTROL_MAP_EVENTS_H
#define WS_CONTROL_MAP_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

#include "control/geometry/pose.h"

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
    WS_HOLD_SECTION,  /* the guidance system has closed a tool's section */
    WS_HOLD_TOO_FAST, /* ground passes unseen, or reaches the tools before it is decided */
    WS_HOLD_COUNT
} ws_hold;

/* A word for logs, such as "dark", and a sentence for the driver. */
const char *ws_hold_name(ws_hold reason);
const char *ws_hold_text(ws_hold reason);

typedef enum ws_event_kind {
    WS_EVENT_WEED,   /* once for each weed, when it has passed the tools or the pass ends */
    WS_EVENT_PULSE,  /* when a pulse has ended */
    WS_EVENT_MISSED, /* a stretch of ground that no usable frame showed in time, and so was not treated */
    WS_EVENT_HOLD    /* the set of reasons has changed */
} ws_event_kind;

typedef struct ws_event {
    ws_event_kind kind;
    int64_t time_us;
    /* The middle of the thing: in the machine's frame at `time_us`, for placing it by GNSS, and on the
     * ground, where the machine started at the origin facing along y. */
    ws_xy from_machine, ground;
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
            double duty, ml;
        } pulse;
        struct {
            int camera;
            ws_hold reason;
        } missed;
        unsigned holds;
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

#endif
