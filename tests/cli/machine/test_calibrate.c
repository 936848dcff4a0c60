/* The steps that need wires, on a fake GPIO chip. tests/oracle has those that need a camera. */
#include <fcntl.h>
#include <linux/gpio.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "support/fake_machine.h"

static int keyboard = -1;

static void start_tools(const char *options, const char *typed)
{
    char words[128];
    snprintf(words, sizeof words, "calibrate tools machine.ini %s", options);
    machine_command("", words, &keyboard);
    machine_await_words("Type fire");
    dprintf(keyboard, "%s", typed);
}

static int finish(void)
{
    const int status = machine_end(0);
    close(keyboard);
    return status;
}

static void assert_all_safe(void)
{
    assert_true(!HEADER_LINE(TOOL_1)->high && !HEADER_LINE(TOOL_2)->high && HEADER_LINE(TOOL_3)->high);
}

static void nothing_fires_unconfirmed(void **state)
{
    (void)state;
    machine_write("start_armed = yes\n");
    static const char *const answers[] = {"\n", "yes\n", "fire", "fired\n"};
    for (int i = 0; i < 4; i++) {
        start_tools("--pause 0", answers[i]);
        close(keyboard);
        assert_int_equal(machine_end(0), 1);
        assert_contains(program.err, "nothing was fired");
    }
    assert_int_equal(HEADER_LINE(TOOL_1)->edges + HEADER_LINE(TOOL_2)->edges + HEADER_LINE(TOOL_3)->edges, 0);
}

static void each_tool_fires_once_and_in_turn(void **state)
{
    (void)state;
    fake_line *const lines[] = {HEADER_LINE(TOOL_1), HEADER_LINE(TOOL_2), HEADER_LINE(TOOL_3)};
    start_tools("--pause 0.02 --seconds 0.1", " Fire\r\n");
    assert_int_equal(finish(), 0);
    assert_true(lines[0]->edges == 2 && lines[1]->edges == 2 && lines[2]->edges == 2);
    assert_in_range(lines[0]->high_us, 100000 - 4 * FAKE_TICK_US, 100000 + 4 * FAKE_TICK_US);
    assert_true(lines[0]->changed_us < lines[1]->changed_us && lines[1]->changed_us < lines[2]->changed_us);
    assert_int_equal(json_array_size(json_object_get(program.json, "fired")), 3);
    assert_all_safe();
}

static void the_test_can_be_stopped_and_a_fault_refuses_it(void **state)
{
    (void)state;
    enum { ENTER, HANG_UP, INTERRUPT, EMERGENCY_STOP };
    for (int way = ENTER; way <= EMERGENCY_STOP; way++) {
        unlink("machine.ini.state");
        start_tools("--pause 0 --seconds 5", "fire\n");
        machine_await_words("Tool 1,");
        if (way == ENTER)
            dprintf(keyboard, "\n");
        if (way == HANG_UP)
            close(keyboard);
        HEADER_LINE(STOP_LINE)->high = way == EMERGENCY_STOP;
        assert_int_equal(machine_end(way == INTERRUPT ? SIGINT : 0), 1);
        if (way != HANG_UP)
            close(keyboard);
        assert_all_safe();
    }
    HEADER_LINE(STOP_LINE)->high = false;
    start_tools("--pause 0 --tool 2", "fire\n");
    assert_int_equal(finish(), 1);
    assert_contains(program.err, "fault");
    assert_int_equal(HEADER_LINE(TOOL_2)->edges + HEADER_LINE(TOOL_3)->edges, 0);
}

/* `first` is the line that leads. */
static int drive(int pulses, unsigned first, unsigned second)
{
    machine_command("", "calibrate wheel machine.ini --metres 2.5", &keyboard);
    machine_await_words("Counting");
    const int edges = open(FAKE_EDGES_FILE, O_WRONLY | O_CLOEXEC);
    for (int i = 0; i < 4 * pulses; i++) {
        const struct gpio_v2_line_event event = {.id = i % 4 < 2 ? GPIO_V2_LINE_EVENT_RISING_EDGE
                                                                 : GPIO_V2_LINE_EVENT_FALLING_EDGE,
                                                 .offset = i % 2 ? second : first,
                                                 .timestamp_ns = 1};
        assert_int_equal(write(edges, &event, sizeof event), sizeof event);
    }
    for (int waiting = 1; ioctl(edges, FIONREAD, &waiting) == 0 && waiting > 0;)
        machine_pause(0.005);
    dprintf(keyboard, "\n");
    const int status = finish();
    close(edges);
    return status;
}

static void the_wheel_is_counted_between_two_marks(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight calibrate wheel machine.ini --metres 10"), 1);
    assert_contains(program.err, "has no [wheel]");
    machine_write("[wheel]\npins = GPIO5, GPIO6\npulses_per_metre = 500 # a guess\n");
    assert_int_equal(drive(301, 6, 5), 1);
    assert_contains(program.err, "counted backwards");
    assert_int_equal(drive(30, 5, 6), 1);
    assert_contains(program.err, "gave 30 pulses");
    assert_false(file_exists("machine.ini.1"));
    assert_int_equal(drive(301, 5, 6), 0);
    char *text = read_text("machine.ini");
    assert_contains(text, "\npulses_per_metre = 120.4 # a guess\n");
    free(text);
}

static void wrong_usage_is_explained(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"machine.ini", "comes target, lens, ground"},
                                           {"target -o machine.ini", "end its name with .pdf"},
                                           {"lens machine.ini --camera 2", "from 1 to 1"},
                                           {"ground machine.ini", "--ruler"},
                                           {"tools machine.ini --tool 4", "from 1 to 3"}};
    for (int i = 0; i < 5; i++) {
        assert_int_equal(program_run("weedsight calibrate %s", cases[i][0]), 2);
        assert_contains(program.err, cases[i][1]);
    }
}

static int flash(void)
{
    machine_command("", "calibrate latency machine.ini --tool 2 --flashes 6 --json", &keyboard);
    machine_await_words("Type fire");
    dprintf(keyboard, "fire\n");
    return finish();
}

static void a_flashing_lamp_gives_the_latency(void **state)
{
    (void)state;
    kernel->rows_per_frame = 0;
    assert_int_equal(flash(), 1);
    assert_contains(program.err, "nothing in the picture flashed");
    assert_int_equal(access("machine.ini.1", F_OK), -1);
    kernel->lamp_line = TOOL_2;
    kernel->lamp_latency_us = 70000;
    for (int again = 0; again < 2; again++) { /* what the file says already makes no difference */
        assert_int_equal(flash(), 0);
        assert_float_equal(program_number("latency_ms"), 70, 5);
    }
    assert_int_equal(program_run("grep -E '^latency = (6|7). ms' machine.ini"), 0);
    assert_true(HEADER_LINE(TOOL_1)->edges == 0 && HEADER_LINE(TOOL_2)->edges == 3 * 2 * 6);
    assert_all_safe();
}

int main(void)
{
    const struct CMUnitTest tests[] = {machine_test(wrong_usage_is_explained),
                                       machine_test(nothing_fires_unconfirmed),
                                       machine_test(each_tool_fires_once_and_in_turn),
                                       machine_test(the_test_can_be_stopped_and_a_fault_refuses_it),
                                       machine_test(a_flashing_lamp_gives_the_latency),
                                       machine_test(the_wheel_is_counted_between_two_marks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
