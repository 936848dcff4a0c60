#include "support/mishaps.h"

#include <signal.h>
#include <string.h>

#include "base/clock.h"

static pid_t program_id;
static int guidance_port;
static int64_t guided_us;

static void guide(void)
{
    if (ws_clock_us() - guided_us < 100000)
        return;
    guided_us = ws_clock_us();
    send_sections(guidance_port, UINT64_MAX);
}

static int64_t press_stop(void)
{
    const int64_t now_us = ws_clock_us();
    HEADER_LINE(STOP_LINE)->high = true;
    return now_us;
}

static int64_t stall_camera(void)
{
    kernel->camera_stalls = true;
    machine_await_line(TOOL_1, false);
    machine_await_words("gives no frames. The tools");
    return kernel->frame_us;
}

static int64_t lose_odometry(void)
{
    kernel->camera_jumps = true;
    machine_pause(0.4);
    return kernel->smooth_frame_us;
}

static int64_t silence_guidance(void)
{
    machine_tick = NULL;
    return guided_us;
}

static int64_t bring_about(const mishap *m, pid_t guard)
{
    if (m->cause)
        return m->cause();
    const int64_t now_us = ws_clock_us();
    const pid_t target = m->guard_signal ? guard : m->group_signal ? -program_id : program_id;
    assert_int_equal(kill(target, m->program_signal + m->group_signal + m->guard_signal), 0);
    return now_us;
}

static void mend(void)
{
    HEADER_LINE(STOP_LINE)->high = false;
    kernel->camera_stalls = false;
    kernel->camera_jumps = false;
    machine_tick = guide;
}

const mishap mishaps[MISHAP_COUNT] = {
    {"emergency stop", 100, .cause = press_stop, .fault = "emergency stop"},
    {"SIGTERM", 100, .program_signal = SIGTERM},
    {"crash", 100, .program_signal = SIGSEGV, .fault = "last run crashed"},
    {"SIGKILL to its group", 100, .group_signal = SIGKILL, .fault = "last run crashed"},
    {"SIGSTOP", 100, .program_signal = SIGSTOP, .fault = "program froze"},
    {"guard killed", 100, .guard_signal = SIGKILL, .fault = "guard process died"},
    {"guard terminated", 100, .guard_signal = SIGTERM},
    {"guard frozen", 100, .guard_signal = SIGSTOP, .fault = "guard process died"},
    {"last frame", 300, .cause = stall_camera, .fault = "camera 1 gives no frames"},
    {"last odometry", 300, .cause = lose_odometry, .fault = "could follow the ground"},
    {"last guidance", 500, .cause = silence_guidance, .fault = "guidance system is silent"}};

double mishap_strike(const mishap *m)
{
    guidance_port = free_udp_port();
    machine_write("[guidance]\nport = %d\n", guidance_port);
    machine_tick = guide;
    program_id = machine_start("ulimit -c 0;", "");
    machine_fire();
    machine_pause(0.05);
    const pid_t guard = kernel->driver;
    assert_true(guard > 1 && guard != program_id && HEADER_LINE(TOOL_1)->high);
    const int64_t since_us = bring_about(m, guard);
    machine_await_line(TOOL_1, false);
    const int64_t safe_us = HEADER_LINE(TOOL_1)->changed_us;
    if (m->program_signal == SIGSTOP)
        kill(program_id, SIGCONT);
    if (m->fault && !strstr(m->fault, "last run"))
        machine_await_words("FAULT");
    mend();
    return (double)(safe_us - since_us) / 1000;
}
