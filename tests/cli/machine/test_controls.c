/* Switches, lamps and the buzzer of the real program, on fake devices and the simulated clock. */
#include <signal.h>

#include "machine/controls/lamps.h"
#include "support/fake_machine.h"

enum { SPRAY = 19, LOW = 12, SAVE = 5, ARMED = 17, HOLDING = 18, FAULT = 20, BUZZER = 4 };

static void fit_controls(const char *more)
{
    HEADER_LINE(LOW)->high = HEADER_LINE(SAVE)->high = true;
    machine_write("%s[switches]\nspray = GPIO19\nlow_sensitivity = GPIO12\nsave_frames = GPIO5\n"
                  "[lamps]\narmed = GPIO17\nholding = GPIO18\nfault = GPIO20\nbuzzer = pin 7\n",
                  more);
}

static void flip(int line, bool closed)
{
    HEADER_LINE(line)->high = !closed;
    machine_pause(0.25);
}

static void the_switches_drive_it_and_the_lamps_show_it(void **state)
{
    (void)state;
    fit_controls("");
    const pid_t process = machine_start("", "-o pass");
    machine_await_words("SIGUSR1");
    machine_pause(0.4);
    assert_int_equal(HEADER_LINE(ARMED)->edges, 0); /* although the switch was left on */
    flip(SPRAY, false);
    kill(process, SIGUSR1);
    machine_await_words("the spray switch is off");
    flip(SPRAY, true);
    machine_await_line(TOOL_1, true);
    machine_await_line(ARMED, true);
    machine_await_edges(BUZZER, 2);
    assert_false(file_exists("pass/images"));
    flip(SAVE, true);
    MACHINE_AWAIT(file_exists("pass/images"));
    flip(LOW, true);

    kernel->rows_per_frame = 0;
    machine_await_line(HOLDING, true);
    kernel->rows_per_frame = MACHINE_ROWS_PER_FRAME;
    machine_await_line(TOOL_1, true);
    HEADER_LINE(SPRAY)->high = true;
    machine_pause(0.1);
    assert_false(HEADER_LINE(TOOL_1)->high || HEADER_LINE(ARMED)->high);

    flip(STOP_LINE, false);
    assert_true(HEADER_LINE(FAULT)->high);
    machine_await_edges(BUZZER, HEADER_LINE(BUZZER)->edges + 2);
    flip(STOP_LINE, true);
    flip(SPRAY, true);
    machine_await_line(FAULT, false);
    assert_int_equal(machine_end(SIGINT), 0);
    assert_false(HEADER_LINE(ARMED)->high || HEADER_LINE(BUZZER)->high);
    assert_int_equal(program_run("grep -q '\"percent\":25' pass/log.jsonl"), 0);
}

static void starting_armed_waits_for_the_switch(void **state)
{
    (void)state;
    fit_controls("start_armed = yes\n");
    HEADER_LINE(SPRAY)->high = true;
    machine_start("", "");
    machine_await_words("SIGUSR1");
    machine_pause(0.6);
    assert_int_equal(HEADER_LINE(TOOL_1)->edges + HEADER_LINE(ARMED)->edges, 0);
    assert_int_equal(machine_end(SIGINT), 0);
    HEADER_LINE(SPRAY)->high = false;
    machine_start("", "");
    machine_await_line(TOOL_1, true);
}

/* How often a lamp comes on in the next eight seconds. */
static int flashes(ws_lamp_memory *memory, const ws_rig_status *status, ws_lamp lamp)
{
    static int hundredths = 100;
    int count = 0;
    for (unsigned i = 0, before = 0, lit; i < 800; i++, before = lit) {
        lit = ws_lamps_lit(memory, status, hundredths++ / 100.0 + 1e-4 * (i > 0));
        count += (lit & ~before) >> lamp & 1;
    }
    return count;
}

static void one_lamp_and_the_buzzer_tell_the_states_apart(void **state)
{
    (void)state;
    static ws_rig_status status = {.safety.state = WS_ARMED, .control.holds = 1U << WS_HOLD_STOPPED};
    ws_lamp_memory memory = {0};
    assert_int_equal(flashes(&memory, &status, WS_LAMP_BUZZER), 1);
    assert_int_equal(flashes(&memory, &status, WS_LAMP_STATUS), 8);
    status.control.holds = 1U << WS_HOLD_DARK;
    assert_int_equal(flashes(&memory, &status, WS_LAMP_BUZZER), 2);
    status.control.holds = 0;
    assert_int_equal(flashes(&memory, &status, WS_LAMP_STATUS), 4);
    ws_warnings_set(&status.control.warnings, WS_WARNING_GNSS_SILENT, true);
    assert_int_equal(flashes(&memory, &status, WS_LAMP_BUZZER), 2);
    assert_int_equal(flashes(&memory, &status, WS_LAMP_BUZZER), 0);
    assert_int_equal(flashes(&memory, &status, WS_LAMP_GNSS), 8);
    status.safety.state = WS_FAULTED;
    assert_int_equal(flashes(&memory, &status, WS_LAMP_STATUS), 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {machine_test(the_switches_drive_it_and_the_lamps_show_it),
                                       machine_test(starting_armed_waits_for_the_switch),
                                       cmocka_unit_test(one_lamp_and_the_buzzer_tell_the_states_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
