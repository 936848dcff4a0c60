/* Two threads. The tool thread decides and drives, and waits for nothing but the clock. The keeper does what
 * needs the disk: it keeps the latch up to date, and arms for those that cannot wait. */
#include "machine/safety/safety.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"
#include "machine/safety/fault_latch.h"

#define KEEPER_PERIOD_S 0.02

enum { TOOL_PRIORITY = 50, LONGEST_SLEEP_US = 5000 };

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
    ws_plan plan;                                   /* emptied at each change of state */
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

static void latch_fault(ws_safety *s, const char *cause)
{
    if (s->status.state == WS_FAULTED)
        return;
    snprintf(s->status.fault, sizeof s->status.fault, "%s", cause);
    change_state(s, WS_FAULTED);
}

static void disarm(ws_safety *s)
{
    change_state(s, s->status.state == WS_FAULTED ? WS_FAULTED : WS_DISARMED);
}

static void begin_quitting(ws_safety *s)
{
    if (!s->status.quitting)
        disarm(s);
    s->status.quitting = true;
}

static bool find_silence(const ws_safety *s, int64_t now_us, char *text, size_t size)
{
    for (int i = 0; i < s->file->machine.camera_count; i++)
        if (now_us - s->camera_us[i] > WS_STALE_US)
            return snprintf(text, size, "camera %d gives no frames", i + 1);
    if (s->file->sensors.guidance.sin_port != 0 && now_us - s->guidance_us > WS_GUIDANCE_STALE_US)
        return snprintf(text, size, "the guidance system is silent");
    return false;
}

static void check_faults(ws_safety *s, int64_t now_us)
{
    ws_safety_status *status = &s->status;
    if ((s->quit && atomic_load(s->quit)) || s->trip == WS_TRIP_TERMINATED)
        begin_quitting(s);
    if (status->quitting || s->trip != WS_TRIP_NONE)
        snprintf(status->not_ready, sizeof status->not_ready, "%s",
                 status->quitting ? "the pass is over" : ws_trip_text(s->trip));
    else if (!find_silence(s, now_us, status->not_ready, sizeof status->not_ready))
        status->not_ready[0] = 0;
    if (status->quitting)
        return;
    if (s->trip != WS_TRIP_NONE || (status->state == WS_ARMED && *status->not_ready))
        latch_fault(s, status->not_ready);
}

static void *drive_tools(void *context)
{
    ws_safety *s = context;
    ws_safety_warn(s, WS_WARNING_NO_PRIORITY, s->guard && !ws_thread_hurry(TOOL_PRIORITY));
    ws_monitor_enter(&s->shared);
    while (!s->ending) {
        const int64_t now_us = ws_clock_us();
        check_faults(s, now_us);
        const ws_tool_states tools = ws_plan_at(&s->plan, now_us);
        if (s->status.state == WS_TESTING && tools.next_change_us == INT64_MAX)
            disarm(s);
        for (int i = 0; i < s->plan.tool_count; i++)
            s->status.starts[i] += (tools.on & ~s->status.tools_on) >> i & 1;
        s->status.tools_on = tools.on;
        /* With the lock held, so that no lease goes out after a stop has returned. */
        if (s->guard)
            s->trip = ws_guard_drive(s->guard, is_live(s) ? s->status.changes : 0, tools.duty);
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
    ws_monitor_leave(&s->shared);
    return problem.status == WS_OK;
}

static void update_latch(ws_safety *s)
{
    ws_safety_status now;
    ws_monitor_enter(&s->disk);
    ws_safety_describe(s, &now);
    write_latch(s, now.state == WS_ARMED || now.state == WS_TESTING, now.fault);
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
        ending = s->ending;
        ws_monitor_leave(&s->shared);
        go_live(s, (request){.by_person = pressed}, NULL);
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
    if (*s->status.fault)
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

void ws_safety_follow(ws_safety *safety, const ws_plan *plan, uint32_t changes)
{
    ws_monitor_enter(&safety->shared);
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
