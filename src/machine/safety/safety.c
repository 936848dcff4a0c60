/* Two threads. The tool thread decides and drives, and waits for nothing but the clock. The keeper does what
 * needs the disk: it keeps the latch up to date, and arms for those that cannot wait. Each watches the other.
 */
#include "machine/safety/safety.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "machine/safety/fault_latch.h"

#define KEEPER_PERIOD_S 0.02

enum { TOOL_PRIORITY = 50, LONGEST_SLEEP_US = 5000 };
enum {
    HUNG_US = 2000000,         /* without a word from a thread. Plans and leases have run out long before. */
    SENSORS_HUNG_US = 1000000, /* sooner, as nothing else notices that a switch is unread */
    PARKING_US = 1000000,      /* of standing, after which the machine is parked */
    LATCH_WAIT_US = 250000     /* for which the tools wait for the latch on driving off */
};

_Static_assert((int)WS_MAX_TOOLS == (int)WS_GUARD_TOOLS, "the guard drives every tool");

struct ws_safety {
    const ws_machine_file *file;
    const atomic_bool *quit;
    ws_guard *guard; /* the tool thread's; NULL in a dry run */
    ws_thread tool_thread, keeper;

    ws_monitor disk; /* around the latch; taken before `shared` */
    ws_latch latch;

    ws_monitor shared; /* around all that follows */
    ws_safety_status status;
    bool ending, arm_when_ready, arm_pressed;
    bool switched_off;
    ws_trip trip;
    int64_t camera_us[WS_MAX_CAMERAS], guidance_us; /* 0 before the first */
    int64_t planned_us, driven_us, kept_us,
        thread_us[WS_THREADS_WATCHED]; /* of each thread's last round; likewise */
    bool was_armed;                    /* in this run, and not stopped since */
    bool lasting_fault;                /* that must outlast a restart */
    bool parked, latch_is_clear;
    int64_t working_us, drove_off_us; /* when it last did not stand, and last ceased to be parked */
    ws_plan plan;                     /* emptied at each change of state */
};

const char *ws_arm_state_name(ws_arm_state state)
{
    static const char *const names[] = {"disarmed", "armed", "testing", "fault"};
    return names[state];
}

static bool is_live(const ws_safety *s)
{
    return s->status.state == WS_ARMED || s->status.state == WS_TESTING;
}

static void change_state(ws_safety *s, ws_arm_state state)
{
    s->status.state = state;
    s->status.changes++;
    s->plan.tool_count = 0;
    s->arm_when_ready = s->arm_pressed = false;
}

/* Each new cause is a change of state, so that nobody clears one that they have not seen. */
static void note_fault(ws_safety *s, const char *cause)
{
    static const char more[] = "; and more";
    char *fault = s->status.fault;
    const size_t length = strlen(fault), room = sizeof s->status.fault - sizeof more - length;
    if (s->status.state == WS_FAULTED && (strstr(fault, cause) || strstr(fault, more)))
        return;
    if (length == 0 || length >= sizeof s->status.fault - sizeof more)
        snprintf(fault, sizeof s->status.fault - sizeof more, "%s", cause);
    else if (strlen(cause) + sizeof "; then " <= room)
        snprintf(fault + length, room, "; then %s", cause);
    else
        memcpy(fault + length, more, sizeof more);
    change_state(s, WS_FAULTED);
}

static void latch_fault(ws_safety *s, const char *cause)
{
    note_fault(s, cause);
    s->lasting_fault = true;
}

static void disarm(ws_safety *s)
{
    s->was_armed = false;
    change_state(s, s->status.state == WS_FAULTED ? WS_FAULTED : WS_DISARMED);
}

static void begin_quitting(ws_safety *s)
{
    if (!s->status.quitting)
        disarm(s);
    s->status.quitting = true;
}

static bool is_silent(int64_t heard_us, int64_t now_us, int64_t limit_us)
{
    return heard_us != 0 && now_us - heard_us > limit_us;
}

/* The first cause is the one to show. Turning the key off silences the devices before the computer, so for a
 * parked machine their silence does not outlast a restart. */
static void refuse_arming(ws_safety *s, const char *cause, bool of_device)
{
    if (!*s->status.not_ready)
        snprintf(s->status.not_ready, sizeof s->status.not_ready, "%s", cause);
    if (s->was_armed) {
        note_fault(s, cause);
        s->lasting_fault |= !(of_device && s->parked);
    }
}

static void check_silences(ws_safety *s, int64_t now_us)
{
    for (int i = 0; i < s->file->machine.camera_count; i++)
        if (now_us - s->camera_us[i] > WS_STALE_US) {
            char cause[48];
            snprintf(cause, sizeof cause, "camera %d gives no frames", i + 1);
            refuse_arming(s, cause, true);
        }
    if (s->file->sensors.guidance.sin_port != 0 && now_us - s->guidance_us > WS_GUIDANCE_STALE_US)
        refuse_arming(s, "the guidance system is silent", true);
    s->status.control_hangs = is_silent(s->planned_us, now_us, HUNG_US);
    if (s->status.control_hangs)
        refuse_arming(s, "the thread that plans hangs, or the computer cannot keep up", false);
    if (is_silent(s->thread_us[WS_THREAD_SENSORS], now_us, SENSORS_HUNG_US))
        refuse_arming(s, "the thread that reads the sensors hangs", false);
    if (is_silent(s->thread_us[WS_THREAD_SWITCHES], now_us, SENSORS_HUNG_US))
        refuse_arming(s, "the thread that reads the switches hangs", false);
    if (is_silent(s->thread_us[WS_THREAD_BROKER], now_us, HUNG_US))
        ws_warnings_set(&s->status.warnings, WS_WARNING_MQTT_LOST, true);
}

static void check_faults(ws_safety *s, int64_t now_us)
{
    ws_safety_status *status = &s->status;
    if ((s->quit && atomic_load(s->quit)) || s->trip == WS_TRIP_TERMINATED)
        begin_quitting(s);
    snprintf(status->not_ready, sizeof status->not_ready, "%s",
             status->quitting ? "the pass is over" : ws_trip_text(s->trip));
    if (status->quitting)
        return;
    if (s->trip != WS_TRIP_NONE)
        latch_fault(s, status->not_ready);
    check_silences(s, now_us);
}

static void *drive_tools(void *context)
{
    ws_safety *s = context;
    ws_safety_warn(s, WS_WARNING_NO_PRIORITY, s->guard && !ws_thread_hurry(TOOL_PRIORITY));
    ws_monitor_enter(&s->shared);
    while (!s->ending) {
        const int64_t now_us = ws_clock_us();
        check_faults(s, now_us);
        s->driven_us = now_us;
        ws_warnings_set(&s->status.warnings, WS_WARNING_SLOW_DISK, is_silent(s->kept_us, now_us, HUNG_US));
        const bool waits = s->guard && s->latch_is_clear && now_us - s->drove_off_us < LATCH_WAIT_US &&
                           s->status.state == WS_ARMED;
        const ws_tool_states tools =
            waits ? (ws_tool_states){.next_change_us = INT64_MAX} : ws_plan_at(&s->plan, now_us);
        if (s->status.state == WS_TESTING && tools.next_change_us == INT64_MAX)
            disarm(s);
        for (int i = 0; i < s->file->machine.tool_count; i++) {
            s->status.starts[i] += tools.on[i] && !s->status.tools_on[i];
            s->status.tools_on[i] = tools.on[i];
        }
        /* With the lock held, so that no lease goes out after a stop has returned. */
        if (s->guard)
            s->trip = ws_guard_drive(s->guard, is_live(s) ? s->status.changes : 0, tools.duty, tools.pwm_hz);
        check_faults(s, now_us);
        const int64_t latest_us = now_us + LONGEST_SLEEP_US;
        ws_monitor_wait(&s->shared,
                        (double)(tools.next_change_us < latest_us ? tools.next_change_us : latest_us) * 1e-6);
    }
    ws_monitor_leave(&s->shared);
    return NULL;
}

/* With `disk` held. False if the latch cannot be written. */
static bool write_latch(ws_safety *s, bool armed, const char *fault)
{
    ws_error problem = {0};
    if (s->status.real_outputs)
        ws_latch_write(&s->latch, armed, fault, &problem);
    ws_monitor_enter(&s->shared);
    snprintf(s->status.latch_problem, WS_PROBLEM_BYTES, "%.*s", WS_PROBLEM_BYTES - 1, problem.message);
    s->latch_is_clear = !armed && !*fault;
    ws_monitor_leave(&s->shared);
    return problem.status == WS_OK;
}

static void update_latch(ws_safety *s)
{
    char fault[WS_PROBLEM_BYTES];
    ws_monitor_enter(&s->disk);
    ws_monitor_enter(&s->shared);
    const bool may_act = s->status.state == WS_TESTING || (s->status.state == WS_ARMED && !s->parked);
    snprintf(fault, sizeof fault, "%s", s->lasting_fault ? s->status.fault : "");
    s->latch_is_clear |= !may_act;
    ws_monitor_leave(&s->shared);
    write_latch(s, may_act, fault);
    ws_monitor_leave(&s->disk);
}

/* What is asked for: to arm, or else to carry out `test`. */
typedef struct request {
    bool by_person;
    const uint32_t *seen; /* NULL, or the changes of state that must be the last */
    const ws_plan *test;
} request;

static ws_status check_request(const ws_safety *s, request asked, ws_error *err)
{
    const ws_safety_status *status = &s->status;
    if (asked.seen && *asked.seen != status->changes)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "the machine's state has changed meanwhile; look, and arm again");
    if (status->state == WS_FAULTED && (asked.test || !asked.by_person))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a fault is latched (%s); arm and stop the machine to clear it",
                       status->fault);
    if (asked.test && is_live(s))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the machine is %s; stop it first",
                       ws_arm_state_name(status->state));
    if (s->switched_off && !asked.test)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "cannot arm: the spray switch is off");
    if (*status->not_ready && (!asked.test || status->quitting))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "cannot arm: %s", status->not_ready);
    return WS_OK;
}

static void grant(ws_safety *s, request asked)
{
    s->status.fault[0] = 0;
    s->lasting_fault = false;
    s->was_armed = !asked.test;
    if (s->status.state != WS_ARMED)
        change_state(s, asked.test ? WS_TESTING : WS_ARMED);
    if (!asked.test)
        return;
    s->plan = *asked.test;
    const int64_t now_us = ws_clock_us();
    for (int i = 0; i < s->plan.tool_count; i++) {
        s->plan.tools[i].pulses[0].on_us += now_us;
        s->plan.tools[i].pulses[0].off_us += now_us;
    }
}

/* The latch is written first. A stop or a fault that comes meanwhile wins. */
static ws_status go_live(ws_safety *s, request asked, ws_error *err)
{
    ws_monitor_enter(&s->shared);
    const uint32_t changes = s->status.changes;
    ws_status status =
        asked.by_person || s->arm_when_ready ? check_request(s, asked, err) : WS_ERR_INTERRUPTED;
    ws_monitor_leave(&s->shared);
    if (status != WS_OK)
        return status;
    ws_monitor_enter(&s->disk);
    const bool latched = write_latch(s, true, "");
    ws_monitor_enter(&s->shared);
    s->arm_when_ready &= latched;
    status = changes == s->status.changes && (latched || asked.by_person)
                 ? check_request(s, asked, err)
                 : WS_FAIL(err, WS_ERR_INTERRUPTED, "the machine was stopped meanwhile");
    if (status == WS_OK)
        grant(s, asked);
    ws_monitor_leave_changed(&s->shared);
    ws_monitor_leave(&s->disk);
    return status;
}

static void *keep(void *context)
{
    ws_safety *s = context;
    for (bool ending = false; !ending;) {
        nanosleep(&(struct timespec){.tv_nsec = (long)(KEEPER_PERIOD_S * 1e9)}, NULL);
        ws_monitor_enter(&s->shared);
        const bool pressed = s->arm_pressed;
        s->arm_pressed = false;
        const uint32_t changes = s->status.changes;
        ending = s->ending;
        s->kept_us = ws_clock_us();
        if (is_live(s) && is_silent(s->driven_us, s->kept_us, HUNG_US))
            latch_fault(s, "the thread that drives the tools hangs");
        ws_monitor_leave(&s->shared);
        ws_error refusal;
        if (go_live(s, (request){.by_person = pressed, .seen = &changes}, &refusal) != WS_OK && pressed) {
            ws_monitor_enter(&s->shared);
            snprintf(s->status.refusal, WS_PROBLEM_BYTES, "%.*s", WS_PROBLEM_BYTES - 1, refusal.message);
            s->status.refused_presses++;
            ws_monitor_leave(&s->shared);
        }
        update_latch(s);
    }
    return NULL;
}

static ws_status start(ws_safety *s, ws_error *err)
{
    const bool real = s->status.real_outputs;
    if (real)
        WS_TRY(ws_latch_open(&s->latch, s->file->state_path, s->status.fault, sizeof s->status.fault, err));
    s->arm_when_ready = s->file->start_armed;
    s->lasting_fault = *s->status.fault;
    if (s->lasting_fault)
        change_state(s, WS_FAULTED);
    const ws_status status = real ? ws_guard_open(&s->file->guard, &s->guard, err) : WS_OK;
    update_latch(s);
    WS_TRY(status);
    check_faults(s, ws_clock_us());
    WS_TRY(ws_thread_start(&s->tool_thread, "ws-tools", drive_tools, s, err));
    return ws_thread_start(&s->keeper, "ws-keeper", keep, s, err);
}

ws_status ws_safety_start(const ws_machine_file *file, const atomic_bool *quit, ws_safety **safety,
                          ws_error *err)
{
    ws_safety *s = *safety = calloc(1, sizeof *s);
    if (!s)
        return WS_FAIL_MEMORY(err);
    s->file = file;
    s->quit = quit;
    s->switched_off = file->controls.switches[WS_SWITCH_SPRAY].used;
    s->status.real_outputs = file->outputs == WS_OUTPUTS_GPIO;
    ws_monitor_init(&s->shared);
    ws_monitor_init(&s->disk);
    return WS_OR_RELEASE(start(s, err), ws_safety_free, safety);
}

void ws_safety_free(ws_safety *safety)
{
    if (!safety)
        return;
    ws_monitor_enter(&safety->shared);
    begin_quitting(safety);
    safety->ending = true;
    ws_monitor_leave_changed(&safety->shared);
    ws_thread_join(&safety->tool_thread);
    ws_guard_close(safety->guard);
    ws_thread_join(&safety->keeper);
    ws_latch_close(&safety->latch);
    ws_monitor_destroy(&safety->shared);
    ws_monitor_destroy(&safety->disk);
    free(safety);
}

void ws_safety_describe(ws_safety *safety, ws_safety_status *status)
{
    ws_monitor_enter(&safety->shared);
    *status = safety->status;
    ws_monitor_leave(&safety->shared);
}

/* Without odometry nothing is known, and a parked machine stays so: its cameras may lose power first. */
static void follow_parking(ws_safety *s, unsigned holds, int64_t now_us)
{
    const bool stands = holds & (1U << WS_HOLD_STOPPED | 1U << WS_HOLD_LIFTED);
    if (stands || (s->parked && holds >> WS_HOLD_NO_ODOMETRY & 1)) {
        s->parked |= is_silent(s->working_us, now_us, PARKING_US);
        s->working_us = s->working_us ? s->working_us : now_us;
        return;
    }
    s->drove_off_us = s->parked ? now_us : s->drove_off_us;
    s->working_us = now_us;
    s->parked = false;
}

void ws_safety_follow(ws_safety *safety, const ws_plan *plan, unsigned holds, uint32_t changes)
{
    ws_monitor_enter(&safety->shared);
    safety->planned_us = ws_clock_us();
    follow_parking(safety, holds, safety->planned_us);
    if (safety->status.state == WS_ARMED && safety->status.changes == changes)
        safety->plan = *plan;
    ws_monitor_leave_changed(&safety->shared);
}

void ws_safety_heard_camera(ws_safety *safety, int camera, int64_t time_us)
{
    ws_monitor_enter(&safety->shared);
    safety->camera_us[camera] = time_us;
    ws_monitor_leave(&safety->shared);
}

void ws_safety_heard_guidance(ws_safety *safety, int64_t time_us)
{
    ws_monitor_enter(&safety->shared);
    safety->guidance_us = time_us;
    ws_monitor_leave(&safety->shared);
}

void ws_safety_heard_thread(ws_safety *safety, ws_watched_thread thread)
{
    ws_monitor_enter(&safety->shared);
    safety->thread_us[thread] = ws_clock_us();
    ws_monitor_leave(&safety->shared);
}

ws_status ws_safety_arm(ws_safety *safety, const uint32_t *seen, ws_error *err)
{
    return go_live(safety, (request){.by_person = true, .seen = seen}, err);
}

ws_status ws_safety_test(ws_safety *safety, int tool, double seconds, ws_error *err)
{
    const int count = safety->file->machine.tool_count;
    if (tool < 0 || tool >= count || !(seconds > 0 && seconds <= WS_LONGEST_TEST_S))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a test fires one of tools 1 to %d, for up to %g s", count,
                       WS_LONGEST_TEST_S);
    ws_plan test = {.tool_count = count};
    test.tools[tool] =
        (ws_tool_plan){.pulses = {{.off_us = (int64_t)(seconds * 1e6), .duty = 1}}, .count = 1};
    return go_live(safety, (request){.by_person = true, .test = &test}, err);
}

void ws_safety_set_spray_switch(ws_safety *safety, bool on)
{
    ws_monitor_enter(&safety->shared);
    safety->switched_off = !on;
    if (!on && safety->status.state == WS_ARMED)
        disarm(safety);
    ws_monitor_leave_changed(&safety->shared);
}

void ws_safety_press_arm(ws_safety *safety)
{
    ws_monitor_enter(&safety->shared);
    safety->arm_pressed = true;
    ws_monitor_leave(&safety->shared);
}

void ws_safety_stop(ws_safety *safety)
{
    ws_monitor_enter(&safety->shared);
    disarm(safety);
    ws_monitor_leave_changed(&safety->shared);
}

void ws_safety_warn(ws_safety *safety, ws_warning warning, bool raised)
{
    ws_monitor_enter(&safety->shared);
    ws_warnings_set(&safety->status.warnings, warning, raised);
    ws_monitor_leave(&safety->shared);
}

void ws_safety_fault(ws_safety *safety, const char *cause)
{
    ws_monitor_enter(&safety->shared);
    latch_fault(safety, cause);
    ws_monitor_leave_changed(&safety->shared);
}

void ws_safety_quit(ws_safety *safety)
{
    ws_monitor_enter(&safety->shared);
    begin_quitting(safety);
    ws_monitor_leave_changed(&safety->shared);
}
