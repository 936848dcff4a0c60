/* The real program, with real signals, on fake GPIO chips, a fake camera and the simulated clock. Real
 * milliseconds are for bench/safe_state.c. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/mishaps.h"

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

static const mishap *current;

static int enter_mishap(void **state)
{
    current = *state;
    return machine_enter(state);
}

/* The tool goes off in time, stays off when the cause has gone, and a restart finds the fault. */
static void check_mishap(void **state)
{
    const mishap *m = current;
    (void)state;
    const double took_ms = mishap_strike(m);
    if (took_ms < 0 || took_ms > m->limit_ms)
        fail_msg("safe after %.0f ms of the simulated clock, and %d are allowed", took_ms, m->limit_ms);
    const int edges = HEADER_LINE(TOOL_1)->edges;
    machine_pause(0.1);
    assert_true(HEADER_LINE(TOOL_1)->edges == edges && !HEADER_LINE(TOOL_2)->high);
    const int status = machine_end(m->program_signal + m->guard_signal == SIGTERM ? 0 : SIGTERM);
    assert_true(!HEADER_LINE(TOOL_1)->high && !HEADER_LINE(TOOL_2)->high && HEADER_LINE(TOOL_3)->high);
    assert_int_equal(status != 0, m->program_signal == SIGSEGV || m->group_signal == SIGKILL);
    assert_true(restart_finds(m->fault));
}

static void starts_disarmed_until_the_button_is_pressed(void **state)
{
    (void)state;
    HEADER_LINE(BUTTON_LINE)->high = false;
    const pid_t id = machine_start("", "");
    machine_await_words("SIGUSR1");
    machine_pause(0.7);
    assert_int_equal(HEADER_LINE(TOOL_1)->edges, 0);
    assert_true(HEADER_LINE(BEAT_LINE)->edges > 2);
    HEADER_LINE(BUTTON_LINE)->high = true;
    machine_pause(0.05);
    HEADER_LINE(BUTTON_LINE)->high = false;
    machine_await_line(TOOL_1, true);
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
    machine_await_words("cannot arm: the emergency stop");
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
    MACHINE_AWAIT(file_exists("pass/log.jsonl.synced"));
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
    machine_await_edges(TOOL_2, HEADER_LINE(TOOL_2)->edges + 3);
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

static void a_second_fault_is_kept_with_the_first(void **state)
{
    (void)state;
    machine_start("", "");
    machine_fire();
    kernel->camera_stalls = true;
    machine_await_words("FAULT");
    HEADER_LINE(STOP_LINE)->high = true;
    machine_await_words("no frames; then the emergency stop");
    assert_int_equal(machine_end(SIGTERM), 0);
    HEADER_LINE(STOP_LINE)->high = false;
    kernel->camera_stalls = false;
    assert_true(restart_finds("no frames; then the emergency stop"));
}

static bool latch_says(const char *word)
{
    char *text = read_text("machine.ini.state");
    const bool says = strstr(text, word);
    free(text);
    return says;
}

static void change_speed(int step)
{
    for (int i = 0; i < MACHINE_ROWS_PER_FRAME; i++) {
        kernel->rows_per_frame += step;
        machine_pause(0.04);
    }
}

/* The key takes the camera's power first, and then the computer's. */
static void the_key_may_be_turned_off_at_a_standstill(void **state)
{
    (void)state;
    machine_start("", "");
    machine_fire();
    for (int stop = 0; stop < 2; stop++) {
        MACHINE_AWAIT(HEADER_LINE(TOOL_1)->high);
        assert_true(latch_says("armed"));
        change_speed(-1);
        MACHINE_AWAIT(latch_says("clear"));
        if (stop == 0)
            change_speed(1);
    }
    kernel->camera_stalls = true;
    machine_await_words("FAULT");
    machine_pause(0.3);
    machine_end(SIGKILL);
    machine_pause(0.1);
    kernel->camera_stalls = false;
    kernel->rows_per_frame = MACHINE_ROWS_PER_FRAME;
    machine_start("", "--arm");
    machine_await_line(TOOL_1, true);
}

static void a_blocked_terminal_holds_up_no_command(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("blocked", 0644), 0);
    const int pipe_end = open("blocked", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    static char text[4096];
    while (write(pipe_end, text, sizeof text) > 0)
        continue;
    const pid_t id = machine_start("", "--arm 2>blocked");
    machine_await_line(TOOL_1, true);
    kill(id, SIGUSR2);
    machine_pause(0.1);
    assert_false(HEADER_LINE(TOOL_1)->high);
    kill(id, SIGUSR1);
    machine_await_line(TOOL_1, true);
    close(pipe_end);
}

static void the_work_switch_stops_the_tools_without_a_fault(void **state)
{
    (void)state;
    machine_write("work_switch = GPIO19\n");
    machine_start("", "-o pass --record");
    machine_fire();
    HEADER_LINE(19)->high = true;
    machine_pause(0.1);
    assert_false(HEADER_LINE(TOOL_1)->high);
    machine_await_words("The boom is lifted");
    kernel->camera_jumps = true;
    machine_pause(0.5);
    HEADER_LINE(19)->high = false;
    kernel->camera_jumps = false;
    machine_await_line(TOOL_1, true);
    machine_await_words("no longer holding");
    assert_int_equal(machine_end(SIGTERM), 0);
    assert_null(strstr(program.err, "FAULT"));
    assert_int_equal(program_run("weedsight replay pass --json"), 0);
    assert_true(program_number("plans") > 20 && program_number("plans_changed") == 0);
}

static void a_broken_file_and_a_missing_chip_are_still_made_safe(void **state)
{
    (void)state;
    for (int chip_missing = 0; chip_missing < 2; chip_missing++) {
        machine_write("half a li");
        if (chip_missing)
            assert_int_equal(program_run("sed -i 's/pin 15/absent:1/' machine.ini"), 0);
        HEADER_LINE(TOOL_1)->high = true;
        HEADER_LINE(TOOL_3)->high = false;
        machine_start("", "--make-safe");
        assert_int_equal(machine_end(0), chip_missing);
        assert_true(!HEADER_LINE(TOOL_1)->high && HEADER_LINE(TOOL_3)->high);
    }
}

int main(void)
{
    struct CMUnitTest each_mishap[MISHAP_COUNT];
    for (int i = 0; i < MISHAP_COUNT; i++)
        each_mishap[i] = (struct CMUnitTest){mishaps[i].name, check_mishap, enter_mishap, machine_leave,
                                             (void *)&mishaps[i]};
    const struct CMUnitTest tests[] = {
        machine_test(starts_disarmed_until_the_button_is_pressed),
        machine_test(a_person_rearms_once_the_cause_is_gone),
        machine_test(a_power_cut_leaves_the_log_and_the_latch),
        machine_test(a_full_disk_stops_logging_but_not_weeding),
        machine_test(a_second_fault_is_kept_with_the_first),
        machine_test(the_key_may_be_turned_off_at_a_standstill),
        machine_test(a_blocked_terminal_holds_up_no_command),
        machine_test(the_work_switch_stops_the_tools_without_a_fault),
        machine_test(a_broken_file_and_a_missing_chip_are_still_made_safe),
        machine_test(does_not_arm_itself_without_a_latch),
    };
    return cmocka_run_group_tests(each_mishap, NULL, NULL) + cmocka_run_group_tests(tests, NULL, NULL);
}
