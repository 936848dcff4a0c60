/* A controller over a small generated field, on which one thing at a time can go wrong. */
#ifndef WS_TESTS_CONTROL_FIELD_RIG_H
#define WS_TESTS_CONTROL_FIELD_RIG_H

#include "sim/film.h"
#include "support/check.h"

enum { WIDTH = 192, HEIGHT = 144, FRAME_US = 40000, LATENCY_US = 30000 };

typedef enum spoiling { CLEAN, VEILED, BLOTCHED, GREY, FALSE_COLOUR } spoiling;

typedef struct rig {
    ws_machine machine;
    ws_controller *controller;
    ws_film film;
    ws_plan plan;
    ws_controller_status status;
    int64_t time_us;
    double travel_mm, speed_mm_s, gain, smear_mm, wheel_gain;
    spoiling spoilt;
    bool crop_as_weed, weed_as_crop;
    bool silent, by_gnss, posing;
    ws_pose world;            /* of the field, in the frame of the poses */
    int64_t plan_lag_us;      /* of the plans' clock, behind that of the inputs */
    int64_t pose_lead_us;     /* of each pose before its frame */
    double farthest_event_mm; /* from the field's origin */
    uint64_t fired, digest;
    int missed[WS_HOLD_COUNT];
    int weed_count, warning_events;
    uint64_t warnings;
} rig;

extern ws_terrain terrain;
extern rig r;

int make_terrain(void **state);
int free_terrain(void **state);
void feed(ws_control_input input);
/* Change r.machine between this and start(). */
int describe(void **state);
/* With 0 threads, true masks stand in for the model. */
void start(int threads);
void start_with_poses(int64_t lead_us);
int stop(void **state);
void drive(int frames);
ws_pass_summary finish(void);
int planned_pulses(void);
void assert_held(ws_hold reason);
void assert_working(void);
/* The first frame is the origin. */
double position_error_mm(void);

#define rig_test(test) cmocka_unit_test_setup_teardown(test, describe, stop)

#endif
