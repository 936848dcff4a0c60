/* Whether the tools may act, and the thread that drives them. Any thread may make any call. */
#ifndef WS_MACHINE_SAFETY_SAFETY_H
#define WS_MACHINE_SAFETY_SAFETY_H

#include <stdatomic.h>

#include "machine/config/machine_file.h"

#define WS_LONGEST_TEST_S 5.0

enum { WS_PROBLEM_BYTES = 384, WS_GUIDANCE_STALE_US = 400000 };

typedef enum ws_arm_state { WS_DISARMED, WS_ARMED, WS_TESTING, WS_FAULTED } ws_arm_state;

/* "disarmed", "armed", "testing" or "fault". */
const char *ws_arm_state_name(ws_arm_state state);

typedef struct ws_safety_status {
    ws_arm_state state;
    uint32_t changes; /* of the state, so far */
    bool real_outputs;
    uint64_t warnings; /* that the machine's threads have raised */
    bool quitting, control_hangs;
    bool tools_on[WS_MAX_TOOLS];
    uint32_t starts[WS_MAX_TOOLS];        /* how often each has come on, for those who look less often */
    char fault[WS_PROBLEM_BYTES];         /* all causes that are latched, in their order */
    char not_ready[WS_PROBLEM_BYTES];     /* why it cannot be armed now; empty if it can */
    char latch_problem[WS_PROBLEM_BYTES]; /* why a fault might not outlast a restart */
    char refusal[WS_PROBLEM_BYTES];       /* why the last of these presses did not arm it: */
    uint32_t refused_presses;
} ws_safety_status;

typedef struct ws_safety ws_safety;

/* Takes the lines and reads the latch, if the outputs are real. `file` and `quit`, which may be NULL, must
 * outlive it. */
ws_status ws_safety_start(const ws_machine_file *file, const atomic_bool *quit, ws_safety **safety,
                          ws_error *err);
void ws_safety_free(ws_safety *safety);

void ws_safety_describe(ws_safety *safety, ws_safety_status *status);
/* Copies the plan, which is carried out if the state has not changed since it stood at `changes`. The `holds`
 * that came with it tell whether the machine is parked, when losing power is no fault. */
void ws_safety_follow(ws_safety *safety, const ws_plan *plan, unsigned holds, uint32_t changes);
/* While the machine is armed, silence from a camera or the guidance system is a fault. So is that of the
 * thread that plans, once it has begun. */
void ws_safety_heard_camera(ws_safety *safety, int camera, int64_t time_us);
void ws_safety_heard_guidance(ws_safety *safety, int64_t time_us);
/* Each of these calls in every round. From its first call on, its silence is a fault, or the broker's a
 * warning. */
typedef enum ws_watched_thread {
    WS_THREAD_SENSORS,
    WS_THREAD_SWITCHES,
    WS_THREAD_BROKER,
    WS_THREADS_WATCHED
} ws_watched_thread;
void ws_safety_heard_thread(ws_safety *safety, ws_watched_thread thread);

/* For a person's command only, because it clears a latched fault. Fails with the reason while the emergency
 * stop is pressed, or a camera or the guidance system is silent. Fails too if the status's `changes` are no
 * longer those that the person has `seen`, unless that is NULL. Waits for the disk. */
ws_status ws_safety_arm(ws_safety *safety, const uint32_t *seen, ws_error *err);
/* Disarms, and ends a test. It is not a fault. */
void ws_safety_stop(ws_safety *safety);
/* Switches one tool (from 0) on for up to WS_LONGEST_TEST_S, and returns at once. Refused while the machine
 * is armed or a fault is latched. */
ws_status ws_safety_test(ws_safety *safety, int tool, double seconds, ws_error *err);
/* While the spray switch of a machine that has one is off, as it is at first, the machine is never armed. */
void ws_safety_set_spray_switch(ws_safety *safety, bool on);
/* Arms soon, if it can, without waiting. */
void ws_safety_press_arm(ws_safety *safety);
/* Raises or clears a warning, which changes no state. */
void ws_safety_warn(ws_safety *safety, ws_warning warning, bool raised);
void ws_safety_fault(ws_safety *safety, const char *cause);
/* Stops for good. */
void ws_safety_quit(ws_safety *safety);

#endif
