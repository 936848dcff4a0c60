/* Set-up's nozzle test, on fake devices. tests/oracle goes through its page. */
#include <stdlib.h>

#include "machine/setup/setup.h"
#include "support/fake_machine.h"

static void the_test_obeys_the_emergency_stop_and_lapses(void **state)
{
    (void)state;
    ws_setup *setup = NULL;
    assert_fails(ws_setup_open("absent/machine.ini", NULL, &setup, &test_error), "its folder is missing");
    assert_ok(ws_setup_open("machine.ini", NULL, &setup, &test_error));
    json_auto_t *form = json_pack("{ss ss}", "layout", "own", "camera", "own");
    assert_ok(ws_setup_arm(setup, form, 0, &test_error));
    assert_fails(ws_setup_arm(setup, form, 0, &test_error), "armed already");
    assert_fails(ws_setup_fire(setup, 3, &test_error), "1 to 3");
    assert_ok(ws_setup_fire(setup, 1, &test_error));
    machine_await_edges(TOOL_2, 2);
    assert_in_range(HEADER_LINE(TOOL_2)->high_us, 280000, 320000);

    machine_pause(0.05);
    assert_ok(ws_setup_fire(setup, 0, &test_error));
    machine_await_line(TOOL_1, true);
    HEADER_LINE(STOP_LINE)->high = true;
    machine_pause(0.1);
    assert_false(HEADER_LINE(TOOL_1)->high);
    assert_fails(ws_setup_fire(setup, 0, &test_error), "a fault is latched");

    assert_int_equal(ws_setup_describe(setup).armed_tools, 3);
    fake_clock_step(61000000);
    fake_clock_start(true);
    assert_int_equal(ws_setup_describe(setup).armed_tools, 0);
    ws_setup_free(setup);
    char *latch = read_text("machine.ini.state");
    assert_contains(latch, "emergency stop");
    free(latch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {machine_test(the_test_obeys_the_emergency_stop_and_lapses)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
