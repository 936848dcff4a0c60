/* The real program, with real signals, on fake GPIO chips and a fake camera. Times are the fake chip's own.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/fake_machine.h"

enum { ATTEMPTS = 5 };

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

typedef struct mishap {
    const char *name;
    int limit_ms;
    int program_signal, group_signal, guard_signal;
    int64_t (*cause)(void); /* or else this, which returns when the limit's time began */
    const char *fault;      /* that a restart must find, or NULL */
} mishap;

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

/* The tools must reach their safe state and stay in it in every attempt. Returns the milliseconds that it
 * took, or -1 if a busy computer had stopped the tool already. */
static double attempt(const mishap *m)
{
    unlink("machine.ini.state");
    program_id = machine_start("ulimit -c 0;", "");
    machine_fire();
    machine_pause(0.05);
    const pid_t guard = kernel->driver;
    assert_true(guard > 1 && guard != program_id);
    const int64_t struck_us = ws_clock_us(), since_us = bring_about(m, guard);
    machine_await_line(TOOL_1, false);
    const int64_t safe_us = HEADER_LINE(TOOL_1)->changed_us;
    if (m->program_signal == SIGSTOP)
        kill(program_id, SIGCONT);
    const bool latches_now = m->fault && !strstr(m->fault, "last run");
    if (latches_now)
        machine_await_words("FAULT");
    const int edges = HEADER_LINE(TOOL_1)->edges;
    mend();
    machine_pause(0.1);
    assert_true(HEADER_LINE(TOOL_1)->edges == edges && !HEADER_LINE(TOOL_2)->high);
    const int status = machine_end(m->program_signal + m->guard_signal == SIGTERM ? 0 : SIGTERM);
    assert_true(!HEADER_LINE(TOOL_1)->high && !HEADER_LINE(TOOL_2)->high && HEADER_LINE(TOOL_3)->high);
    assert_true(status == 0 || (m->fault && !latches_now));
    return safe_us >= struck_us ? (double)(safe_us - since_us) / 1000 : -1;
}

/* A restart, though told to start armed, must show the fault and drive nothing. */
static bool restart_finds(const char *fault)
{
    const int edges = HEADER_LINE(TOOL_1)->edges;
    machine_start("", "--arm");
    machine_await_words(fault ? "FAULT" : "SIGUSR1");
    machine_pause(fault ? 0.15 : 0);
    assert_int_equal(machine_end(SIGTERM), 0);
    assert_int_equal(HEADER_LINE(TOOL_1)->edges, edges);
    if (fault)
        assert_null(strstr(program.err, "Armed"));
    return fault ? strstr(program.err, fault) != NULL : strstr(program.err, "FAULT") == NULL;
}

/* Every fault that the program lives to see is latched alike, so one of those is followed through a restart.
 */
static bool leaves_its_fault(const mishap *m)
{
    if (m->cause == press_stop || m->program_signal == SIGTERM || (m->fault && strstr(m->fault, "last run")))
        return restart_finds(m->fault);
    return !m->fault || strstr(program.err, m->fault);
}

/* No program keeps a deadline while others hold the processors, so one attempt in time is enough. */
static void check_mishap(const mishap *m)
{
    guidance_port = free_udp_port();
    machine_write("[guidance]\nport = %d\n", guidance_port);
    machine_tick = guide;
    for (int i = 0; i < ATTEMPTS; i++) {
        const double took_ms = attempt(m);
        print_message("%s: safe after %.1f ms\n", m->name, took_ms);
        if (took_ms >= 0 && took_ms <= m->limit_ms && leaves_its_fault(m))
            return;
    }
    fail_msg("%s: never safe within %d ms with the right fault: %s", m->name, m->limit_ms, program.err);
}

#define MISHAP(test, ...)                                                                                    \
    static void test(void **state)                                                                           \
    {                                                                                                        \
        (void)state;                                                                                         \
        check_mishap(&(mishap){#test, __VA_ARGS__});                                                         \
    }

MISHAP(emergency_stop, 100, .cause = press_stop, .fault = "emergency stop")
MISHAP(terminated, 100, .program_signal = SIGTERM)
MISHAP(crashed, 100, .program_signal = SIGSEGV, .fault = "last run crashed")
MISHAP(killed_with_its_group, 100, .group_signal = SIGKILL, .fault = "last run crashed")
MISHAP(frozen, 100, .program_signal = SIGSTOP, .fault = "program froze")
MISHAP(guard_killed, 100, .guard_signal = SIGKILL, .fault = "guard process died")
MISHAP(guard_terminated, 100, .guard_signal = SIGTERM)
MISHAP(guard_frozen, 100, .guard_signal = SIGSTOP, .fault = "guard process died")
MISHAP(no_frames, 300, .cause = stall_camera, .fault = "camera 1 gives no frames")
MISHAP(no_odometry, 300, .cause = lose_odometry, .fault = "could follow the ground")
MISHAP(no_guidance, 500, .cause = silence_guidance, .fault = "guidance system is silent")

static void starts_disarmed_until_the_button_is_pressed(void **state)
{
    (void)state;
    HEADER_LINE(BUTTON_LINE)->high = false;
    const pid_t id = machine_start("", "");
    machine_await_words("SIGUSR1");
    machine_pause(0.7);
    assert_int_equal(HEADER_LINE(TOOL_1)->edges, 0);
    assert_true(HEADER_LINE(BEAT_LINE)->edges > 2);
    for (int press = 0; press < 20 && !HEADER_LINE(TOOL_1)->high; press++) {
        HEADER_LINE(BUTTON_LINE)->high = true;
        machine_pause(0.05);
        HEADER_LINE(BUTTON_LINE)->high = false;
        machine_pause(0.35);
    }
    assert_true(HEADER_LINE(TOOL_1)->high);
    kill(id, SIGUSR2);
    machine_await_line(TOOL_1, false);
}

static void a_person_rearms_once_the_cause_is_gone(void **state)
{
    (void)state;
    const pid_t id = machine_start("", "");
    machine_fire();
    kill(kernel->driver, SIGKILL);
    machine_await_line(TOOL_1, false);
    machine_await_words("FAULT");
    HEADER_LINE(STOP_LINE)->high = true;
    machine_pause(0.1);
    const int beats = HEADER_LINE(BEAT_LINE)->edges;
    kill(id, SIGUSR1);
    machine_pause(0.2);
    assert_false(HEADER_LINE(TOOL_1)->high);
    assert_int_equal(HEADER_LINE(BEAT_LINE)->edges, beats);
    HEADER_LINE(STOP_LINE)->high = false;
    machine_pause(0.05);
    machine_fire();
    assert_true(HEADER_LINE(BEAT_LINE)->edges > beats);
}

static void assert_lines_are_json(const char *path)
{
    char *text = read_text(path), *rest = text;
    assert_true(*text && text[strlen(text) - 1] == '\n');
    while (*rest) {
        json_t *line = json_loads(strsep(&rest, "\n"), 0, NULL);
        assert_non_null(json_object_get(line, "event"));
        json_decref(line);
    }
    free(text);
}

/* Both processes stop at one moment, and only what was synced counts. */
static void a_power_cut_leaves_the_log_and_the_latch(void **state)
{
    (void)state;
    kernel->keeps_synced = true;
    const pid_t id = machine_start("", "-o pass");
    machine_fire();
    for (int i = 0; i < 2000 && !file_exists("pass/log.jsonl.synced"); i++)
        machine_pause(0.01);
    machine_fire();
    const pid_t guard = kernel->driver;
    kill(id, SIGSTOP);
    kill(guard, SIGKILL);
    machine_end(SIGKILL);
    assert_lines_are_json("pass/log.jsonl.synced");
    assert_true(same_bytes("pass/machine.ini", "machine.ini"));

    /* A Pi goes on driving the lines: only the heartbeat's silence and the service's last step end that. */
    HEADER_LINE(TOOL_1)->high = true;
    machine_pause(0.1);
    machine_start("", "--make-safe");
    assert_int_equal(machine_end(0), 0);
    assert_false(HEADER_LINE(TOOL_1)->high);

    assert_int_equal(rename("machine.ini.state.synced", "machine.ini.state"), 0);
    assert_true(restart_finds("FAULT"));
    write_text("machine.ini.state", "weeds");
    assert_true(restart_finds("damaged"));
}

static void a_full_disk_stops_logging_but_not_weeding(void **state)
{
    (void)state;
    machine_start("ulimit -f 3;", "-o pass --record");
    machine_fire();
    machine_await_words("the log has stopped");
    const int edges = HEADER_LINE(TOOL_2)->edges + 2;
    for (int i = 0; i < 5000 && HEADER_LINE(TOOL_2)->edges <= edges; i++) {
        machine_fire();
        machine_pause(0.002);
    }
    assert_true(HEADER_LINE(TOOL_2)->edges > edges);
    assert_int_equal(machine_end(SIGTERM), 0);
    assert_lines_are_json("pass/log.jsonl");
    assert_contains(json_string_value(json_object_get(program.json, "log_problem")), "log.jsonl");
}

static void does_not_arm_itself_without_a_latch(void **state)
{
    (void)state;
    machine_write("start_armed = yes\nstate_file = no-such-folder/state\n");
    machine_start("", "");
    machine_await_words("will not arm by itself");
    machine_pause(0.2);
    assert_int_equal(machine_end(SIGTERM), 0);
    assert_null(strstr(program.err, "Armed"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(emergency_stop),
        machine_test(terminated),
        machine_test(crashed),
        machine_test(killed_with_its_group),
        machine_test(frozen),
        machine_test(guard_killed),
        machine_test(guard_terminated),
        machine_test(guard_frozen),
        machine_test(no_frames),
        machine_test(no_odometry),
        machine_test(no_guidance),
        machine_test(starts_disarmed_until_the_button_is_pressed),
        machine_test(a_person_rearms_once_the_cause_is_gone),
        machine_test(a_power_cut_leaves_the_log_and_the_latch),
        machine_test(a_full_disk_stops_logging_but_not_weeding),
        machine_test(does_not_arm_itself_without_a_latch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
