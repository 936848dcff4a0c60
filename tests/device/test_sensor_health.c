/* Sensors that fall silent or talk nonsense, and AgOpenGPS with its AgIO. The test itself says what time it
 * is. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device/byte_stream.h"
#include "device/guidance.h"
#include "device/receiver.h"
#include "support/fake_machine.h"

#define ONLY(warning) (UINT64_C(1) << WS_WARNING_##warning)

static ws_receiver receiver;
static double now_s;
static ws_fix fix;

static bool hear(const char *text)
{
    bool fixed = false;
    for (; *text; text++)
        fixed |= ws_receiver_add(&receiver, (uint8_t)*text, now_s, &fix);
    return fixed;
}

static bool hear_sentence(const char *body)
{
    return hear(nmea_sentence(body));
}

/* East at 2 knots. */
static bool hear_position(double metres)
{
    char body[128];
    snprintf(body, sizeof body, "GNRMC,1,A,0000.0000,N,011%08.5f,E,2.0,90.0,020127,,,A", metres / 1852);
    return hear_sentence(body);
}

#define FOR_SECONDS(count) for (int second = 0; second < (count) && ++now_s; second++)

static void a_receiver_that_gives_no_position_says_why(void **state)
{
    (void)state;
    ws_receiver_init(&receiver, 0, now_s);
    FOR_SECONDS(5) assert_true(hear_position(now_s) && ws_receiver_warnings(&receiver, now_s + 0.9) == 0);
    assert_int_equal(ws_receiver_warnings(&receiver, now_s + 3.1), ONLY(GNSS_SILENT));
    FOR_SECONDS(4) hear("{\"class\":\"DEVICES\",\"devices\":[]}\r\n");
    assert_int_equal(ws_receiver_warnings(&receiver, now_s), ONLY(GNSS_SILENT));
    FOR_SECONDS(4) hear("\x98\xE6\x1E\r\x66$\x78");
    assert_int_equal(ws_receiver_warnings(&receiver, now_s), ONLY(GNSS_UNREADABLE));
    FOR_SECONDS(4) hear_sentence("GNGGA,1,,,,,0,0,,,,,,,");
    assert_int_equal(ws_receiver_warnings(&receiver, now_s), ONLY(GNSS_NO_FIX));
    assert_true(hear_position(now_s) && ws_receiver_warnings(&receiver, now_s) == 0);
}

static void a_position_that_leaps_or_sticks_is_left_out(void **state)
{
    (void)state;
    ws_receiver_init(&receiver, 0, now_s);
    FOR_SECONDS(2) assert_true(hear_position(now_s));
    assert_false(hear_position(now_s + 500));
    assert_int_equal(ws_receiver_warnings(&receiver, now_s), ONLY(GNSS_NONSENSE));
    FOR_SECONDS(4) assert_true(hear_position(now_s + 500));
    assert_int_equal(ws_receiver_warnings(&receiver, now_s), 0);

    const double stuck_m = now_s + 500;
    FOR_SECONDS(4) hear_position(stuck_m);
    assert_false(hear_position(stuck_m) || hear_sentence("GNVTG,90.0,T,,M,2.0,N,3.7,K,A"));
    assert_int_equal(ws_receiver_warnings(&receiver, now_s), ONLY(GNSS_NONSENSE));
    FOR_SECONDS(5) hear_sentence("GNRMC,1,A,0000.0000,N,01100.28000,E,0.0,,020127,,,A");
    assert_int_equal(ws_receiver_warnings(&receiver, now_s), 0);
}

static void a_heading_across_the_course_needs_its_offset(void **state)
{
    (void)state;
    for (int offset_deg = 0; offset_deg <= 90; offset_deg += 90) {
        ws_receiver_init(&receiver, offset_deg, now_s);
        FOR_SECONDS(4)
        assert_true(hear_position(now_s) && hear_sentence("GNHDT,352.0,T") == (offset_deg > 0));
        assert_int_equal(ws_receiver_warnings(&receiver, now_s), offset_deg ? 0 : ONLY(GNSS_HEADING));
    }
    assert_true(fix.heading_deg == 82);
}

/* On a free port of loopback. */
static int open_socket(int type, struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    socklen_t size = sizeof *address;
    assert_int_equal(bind(fd, (struct sockaddr *)address, size), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)address, &size), 0);
    return fd;
}

static size_t await_stream(ws_byte_stream *stream, uint8_t *bytes)
{
    struct pollfd wanted = ws_byte_stream_wanted(stream);
    assert_int_equal(poll(&wanted, 1, 60000), 1);
    return ws_byte_stream_read(stream, true, now_s, bytes, 8);
}

static void a_server_may_come_late_or_die_unnoticed(void **state)
{
    (void)state;
    ws_stream_settings settings = {.kind = WS_STREAM_TCP};
    const int server = open_socket(SOCK_STREAM, &settings.server);
    ws_byte_stream stream;
    uint8_t bytes[8];
    assert_ok(ws_byte_stream_open(&stream, &settings, now_s, &test_error));
    while (stream.fd >= 0)
        assert_int_equal(await_stream(&stream, bytes), 0);
    assert_int_equal(listen(server, 1), 0);
    for (int round = 0; round < 2; round++) {
        ws_byte_stream_read(&stream, false, ++now_s, bytes, sizeof bytes);
        const int peer = accept(server, NULL, NULL);
        assert_int_equal(write(peer, "$GP", 3), 3);
        assert_int_equal(await_stream(&stream, bytes), 0);
        assert_int_equal(await_stream(&stream, bytes), 3);
        ws_byte_stream_read(&stream, false, now_s += 6, bytes, sizeof bytes);
        assert_int_equal(read(peer, bytes, 1), 0);
        close(peer);
    }
    close(server);
}

static ws_guidance guidance;
static struct sockaddr_in module;
static int agio;

static int open_guidance(void **state)
{
    (void)state;
    struct sockaddr_in address;
    agio = open_socket(SOCK_DGRAM, &address);
    close(open_socket(SOCK_DGRAM, &module));
    now_s = 100;
    const ws_agio_settings settings = {ntohs(address.sin_port), .on_ahead_ms = 950, .off_ahead_ms = 450};
    return ws_guidance_open(&guidance, &module, &settings, now_s, &test_error) != WS_OK;
}

static int close_guidance(void **state)
{
    (void)state;
    ws_guidance_close(&guidance);
    return close(agio);
}

static bool deliver(const uint8_t *datagram, size_t size)
{
    assert_int_equal(sendto(agio, datagram, size, 0, (struct sockaddr *)&module, sizeof module), size);
    assert_int_equal(poll(&(struct pollfd){guidance.fd, POLLIN, 0}, 1, 60000), 1);
    return ws_guidance_receive(&guidance, now_s);
}

/* Ten times a second. Returns the sections that are open at the end. */
static uint64_t play(int tenths, uint8_t pgn, uint8_t sections)
{
    uint8_t datagram[14] = {0x80, 0x81, 0x7F, pgn, 8};
    datagram[pgn == 0xE5 ? 5 : 11] = sections;
    datagram[13] = (uint8_t)(0x7F + pgn + 8 + sections);
    for (int i = 0; i < tenths; i++) {
        now_s += 0.1;
        assert_true(deliver(datagram, sizeof datagram));
    }
    return ws_guidance_sections(&guidance, now_s);
}

static void sections_wait_out_the_look_ahead_and_close_with_the_job(void **state)
{
    (void)state;
    assert_int_equal(ws_guidance_warnings(&guidance, now_s + 4), ONLY(GUIDANCE_UNHEARD));
    assert_int_equal(play(40, 0xFE, 3), 0);
    assert_int_equal(ws_guidance_warnings(&guidance, now_s), ONLY(NO_JOB));
    assert_int_equal(play(10, 0xE5, 3), 0);
    assert_int_equal(play(1, 0xE5, 3), 3);
    assert_int_equal(ws_guidance_warnings(&guidance, now_s), 0);
    assert_int_equal(play(1, 0xEF, 0), 3);
    assert_int_equal(play(5, 0xE5, 1), 3);
    assert_int_equal(play(1, 0xE5, 1), 1);
    /* On for less than the difference of the two look-aheads, the section never reached its ground. */
    assert_int_equal(play(4, 0xE5, 5), 1);
    for (int i = 0; i < 10; i++)
        assert_int_equal(play(1, 0xE5, 1), 1);
    assert_int_equal(play(6, 0xFE, 1), 0);
    assert_int_equal(ws_guidance_warnings(&guidance, now_s), ONLY(NO_JOB));
    assert_int_equal(play(10, 0xEF, 1), 0);
    assert_int_equal(play(1, 0xEF, 1), 1);
}

static void agio_finds_a_machine_module(void **state)
{
    (void)state;
    play(11, 0xE5, 5);
    static const uint8_t hello[] = {0x80, 0x81, 0x7F, 200, 3, 56, 0, 0, 0x47};
    static const uint8_t present[] = {0x80, 0x81, 123, 123, 5, 5, 0, 0, 0, 0, 0};
    static const uint8_t scan[] = {0x80, 0x81, 0x7F, 202, 3, 202, 202, 5, 0x47};
    static const uint8_t found[] = {0x80, 0x81, 123, 203, 7, 127, 0, 0, 1, 127, 0, 0, 76};
    uint8_t answer[32];
    assert_false(deliver(hello, sizeof hello) || deliver(scan, sizeof scan));
    assert_int_equal(recv(agio, answer, sizeof answer, 0), sizeof present);
    assert_memory_equal(answer, present, sizeof present);
    assert_int_equal(recv(agio, answer, sizeof answer, 0), sizeof found);
    assert_memory_equal(answer, found, sizeof found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_receiver_that_gives_no_position_says_why),
        cmocka_unit_test(a_position_that_leaps_or_sticks_is_left_out),
        cmocka_unit_test(a_heading_across_the_course_needs_its_offset),
        cmocka_unit_test(a_server_may_come_late_or_die_unnoticed),
        cmocka_unit_test_setup_teardown(sections_wait_out_the_look_ahead_and_close_with_the_job,
                                        open_guidance, close_guidance),
        cmocka_unit_test_setup_teardown(agio_finds_a_machine_module, open_guidance, close_guidance)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
