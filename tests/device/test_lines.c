/* GPIO, the guard and the sensors, on fake chips and pseudo-terminals. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/gpio.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/guard.h"
#include "device/sensors.h"
#include "support/fake_machine.h"

static ws_pin pin_of(const char *text)
{
    ws_pin pin;
    assert_ok(ws_pin_parse(text, &pin, &test_error));
    return pin;
}

static void outputs_span_chips_and_are_exclusive(void **state)
{
    (void)state;
    ws_pin pins[] = {pin_of("BOARD13"), pin_of("mcp23017:3"), pin_of("bcm 5"), pin_of("/dev/gpiochip2:4")};
    pins[2].active_low = true;
    ws_outputs outputs, others;
    assert_ok(ws_outputs_open(pins, 4, &outputs, &test_error));
    const fake_line *expander = kernel->lines[FAKE_EXPANDER];
    assert_true(!HEADER_LINE(27)->high && HEADER_LINE(5)->high);
    assert_true(ws_outputs_set(&outputs, 0xC));
    assert_true(!HEADER_LINE(27)->high && !expander[3].high && !HEADER_LINE(5)->high && expander[4].high);

    static const char *const refusals[][2] = {{"GPIO27", "held by 'weedsight'"},
                                              {"mcp23017:16", "its last is 15"},
                                              {"twin:0", "write 1-0021 for the second"},
                                              {"gpiochip1:0", "which is now 1-0021"},
                                              {"gpiochip9:0", "no GPIO chip gpiochip9"}};
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++) {
        const ws_pin pin = pin_of(refusals[i][0]);
        assert_fails(ws_outputs_open(&pin, 1, &others, &test_error), refusals[i][1]);
        ws_outputs_close(&others);
    }
    const ws_pin by_place = pin_of("1-0021:7");
    assert_ok(ws_outputs_open(&by_place, 1, &others, &test_error));
    assert_true(ws_outputs_set(&others, 1) && kernel->lines[1][7].high && !kernel->lines[0][7].high);
    ws_outputs_close(&others);
    ws_outputs_close(&outputs);
    assert_true(HEADER_LINE(5)->high && !expander[4].high);
}

/* Each step is just over the time after which a lease is renewed, so the guard wakes at each. */
enum { STEP_US = 5001 };

static ws_trip drive_for(ws_guard *guard, uint32_t arming, const float *duties, int steps)
{
    ws_trip trip = WS_TRIP_NONE;
    for (int i = 0; i < steps; i++) {
        fake_clock_step(STEP_US);
        trip = ws_guard_drive(guard, arming, duties, (const float[WS_GUARD_TOOLS]){20});
    }
    fake_clock_hold();
    return trip;
}

static ws_guard *open_guard(void)
{
    const ws_guard_settings settings = {.tools = {pin_of("GPIO27"), pin_of("mcp23017:0")}, .tool_count = 2};
    ws_guard *guard = NULL;
    assert_ok(ws_guard_open(&settings, &guard, &test_error));
    return guard;
}

static void the_guard_keeps_a_duty(void **state)
{
    (void)state;
    ws_guard *guard = open_guard();
    assert_int_equal(drive_for(guard, 1, (const float[]){0.3F, 0}, 58), WS_TRIP_NONE);
    assert_int_equal(HEADER_LINE(27)->edges, 12);
    assert_int_equal(HEADER_LINE(27)->high_us, 6 * 3 * STEP_US);
    ws_guard_close(guard);
}

static void the_guard_drives_more_tools_than_one_request_holds(void **state)
{
    (void)state;
    static ws_guard_settings settings = {.tool_count = 66};
    for (int i = 0; i < settings.tool_count; i++) {
        settings.tools[i] = pin_of(i < 16 ? "mcp23017:0" : "GPIO0");
        settings.tools[i].line = i < 16 ? i : i - 16;
    }
    ws_guard *guard = NULL;
    assert_ok(ws_guard_open(&settings, &guard, &test_error));
    assert_int_equal(drive_for(guard, 1, (const float[66]){[65] = 1}, 3), WS_TRIP_NONE);
    assert_true(HEADER_LINE(49)->high && !HEADER_LINE(48)->high && !kernel->lines[FAKE_EXPANDER][1].high);
    ws_guard_close(guard);
    assert_false(HEADER_LINE(49)->high);
}

static void a_lease_runs_out_and_its_arming_is_refused(void **state)
{
    (void)state;
    ws_guard *guard = open_guard();
    const float duties[] = {1, 0};
    assert_int_equal(drive_for(guard, 1, duties, 3), WS_TRIP_NONE);
    fake_clock_step((int64_t)(WS_LEASE_S * 1e6) - 1000);
    fake_clock_hold();
    assert_true(HEADER_LINE(27)->high);
    fake_clock_step(STEP_US + 1000);
    /* The clock stands still, so it is the guard's own time limit that must wake it. */
    for (const double since_s = machine_real_s(); HEADER_LINE(27)->high; usleep(1000))
        assert_true(machine_real_s() - since_s < 60);
    assert_int_equal(drive_for(guard, 1, duties, 5), WS_TRIP_LEASE_EXPIRED);
    assert_int_equal(HEADER_LINE(27)->edges, 2);
    assert_int_equal(drive_for(guard, 2, duties, 3), WS_TRIP_NONE);
    assert_true(HEADER_LINE(27)->high);
    ws_guard_close(guard);
}

static void a_line_that_fails_trips_the_guard(void **state)
{
    (void)state;
    ws_guard *guard = open_guard();
    kernel->chip_is_broken = true;
    assert_int_equal(drive_for(guard, 1, (const float[]){1, 1}, 3), WS_TRIP_LINE_FAILED);
    assert_false(HEADER_LINE(27)->high);
    ws_guard_close(guard);
}

static ws_reading last[WS_READING_ARM_BUTTON + 1];

static void keep(void *context, const ws_reading *reading)
{
    (void)context;
    last[reading->kind] = *reading;
}

#define POLL_UNTIL(sensors, send, condition)                                                                 \
    do {                                                                                                     \
        for (const double start_s = machine_real_s(); !(condition);) {                                       \
            assert_true(machine_real_s() - start_s < 60);                                                    \
            send;                                                                                            \
            ws_sensors_poll((sensors), keep, NULL);                                                          \
        }                                                                                                    \
    } while (0)

/* A and B are rising edges of the two lines, and a and b falling ones. */
static void turn_wheel(ws_sensors *sensors, const char *edges, int64_t pulses)
{
    const int pipe = open(FAKE_EDGES_FILE, O_WRONLY | O_CLOEXEC);
    static uint32_t numbers[2];
    for (bool dropping = false; *edges; edges++) {
        if (*edges == '|') { /* the kernel drops what stands between two of these */
            dropping = !dropping;
            continue;
        }
        const bool second = *edges == 'B' || *edges == 'b';
        const struct gpio_v2_line_event event = {.timestamp_ns = (uint64_t)ws_clock_us() * 1000,
                                                 .id = *edges < 'a' ? GPIO_V2_LINE_EVENT_RISING_EDGE
                                                                    : GPIO_V2_LINE_EVENT_FALLING_EDGE,
                                                 .offset = second ? 6 : 5,
                                                 .line_seqno = ++numbers[second]};
        assert_true(dropping || write(pipe, &event, sizeof event) == sizeof event);
    }
    close(pipe);
    const double since_s = ws_clock_s();
    POLL_UNTIL(sensors, (void)0, last[WS_READING_WHEEL].time_s > since_s);
    assert_int_equal(last[WS_READING_WHEEL].pulses, pulses);
}

static void sensors_count_listen_and_come_back(void **state)
{
    (void)state;
    int gnss = open_serial_port("gnss");
    const int port = free_udp_port();
    const ws_sensor_settings settings = {.wheel = {pin_of("GPIO5"), pin_of("GPIO6")},
                                         .gnss = {"gnss", .baud = 9600},
                                         .guidance = {.sin_family = AF_INET,
                                                      .sin_port = htons((uint16_t)port),
                                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}};
    ws_sensors *sensors = NULL, *second = NULL;
    assert_ok(ws_sensors_open(&settings, false, &sensors, &test_error));
    assert_fails(ws_sensors_open(&settings, false, &second, &test_error), "cannot listen for AgOpenGPS");
    turn_wheel(sensors, "ABabABabABab", 3);
    turn_wheel(sensors, "AaAaAa", 3);
    turn_wheel(sensors, "BAbaBAba", 1);
    turn_wheel(sensors, "|BAbaBAbaBA|baBAba", -3);
    turn_wheel(sensors, "AB|abABabABabA|BabABab", 2);
    POLL_UNTIL(sensors, send_sections(port, 1ULL << 63), last[WS_READING_SECTIONS].sections == 1ULL << 63);

    assert_int_equal(write(gnss, "\xB5\x62\0\1", 4), 4);
    send_nmea(gnss, "GPVTG,10,T,,M,1.0,N,1.852,K,A");
    POLL_UNTIL(sensors, (void)0, last[WS_READING_FIX].fix.course_deg == 10);
    close(gnss);
    gnss = open_serial_port("gnss");
    POLL_UNTIL(sensors, (send_nmea(gnss, "GPVTG,20,T,,M,1.0,N,1.852,K,A"), usleep(5000)),
               last[WS_READING_FIX].fix.course_deg == 20);
    close(gnss);
    ws_sensors_close(sensors);
    assert_fails(ws_sensors_open(&(ws_sensor_settings){.height = {"ground", .baud = 9600}}, false, &sensors,
                                 &test_error),
                 "not a serial port");
}

int main(void)
{
    const struct CMUnitTest tests[] = {machine_test(outputs_span_chips_and_are_exclusive),
                                       machine_test(the_guard_keeps_a_duty),
                                       machine_test(the_guard_drives_more_tools_than_one_request_holds),
                                       machine_test(a_lease_runs_out_and_its_arming_is_refused),
                                       machine_test(a_line_that_fails_trips_the_guard),
                                       machine_test(sensors_count_listen_and_come_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
