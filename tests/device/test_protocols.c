#include <math.h>
#include <stdio.h>
#include <string.h>

#include "device/protocols.h"
#include "support/check.h"

static bool parse(const char *body, ws_fix *fix)
{
    char sentence[160];
    int sum = 0;
    for (const char *at = body; *at; at++)
        sum ^= *at;
    snprintf(sentence, sizeof sentence, "$%s*%02x", body, sum);
    return ws_nmea_parse(sentence, fix);
}

static void nmea_gives_what_the_receiver_knows(void **state)
{
    (void)state;
    ws_fix fix;
    assert_true(ws_nmea_parse("$GPRMC,123519,A,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W*6A", &fix));
    assert_true(fabs(fix.latitude_deg - 48.1173) < 1e-9 && fabs(fix.longitude_deg - 11.5166667) < 1e-7);
    assert_true(fabs(fix.speed_mm_s - 11523.6) < 0.1 && fix.course_deg == 84.4);
    assert_false(ws_nmea_parse("$GPRMC,123519,A,4807.039,N,01131.000,E,022.4,084.4,230394,003.1,W*6A", &fix));
    assert_false(ws_nmea_parse("$GPRMC,123519,A,4807.038,N,01131.000,E,022.4,084.4", &fix));

    assert_true(parse("GNGGA,1,3330.000,S,07045.000,W,4,12,0.6,500,M,30,M,,", &fix));
    assert_true(fix.latitude_deg == -33.5 && fix.longitude_deg == -70.75 && isnan(fix.speed_mm_s));
    assert_true(parse("GNRMC,1,A,3330.000,S,07045.000,W,0.01,,020127,,,A", &fix));
    assert_true(isnan(fix.course_deg) && fix.speed_mm_s < 6);
    assert_true(parse("PANDA,1,3330.000,S,07045.000,W,4,14,0.7,520.0,1.0,2.0,900,0,0,0", &fix));
    assert_true(fix.latitude_deg == -33.5 && fabs(fix.speed_mm_s - 1028.9) < 0.1 && isnan(fix.heading_deg));
    assert_true(parse("PAOGI,1,3330.000,S,07045.000,W,4,14,0.7,520.0,1.0,2.0,82.5,0,0,0", &fix));
    assert_true(fix.longitude_deg == -70.75 && fix.heading_deg == 82.5 && isnan(fix.course_deg));
    assert_true(parse("GNHDT,82.0,T", &fix) && fix.heading_deg == 82 && isnan(fix.latitude_deg));
    static const char *const useless[] = {"PANDA,1,3330.000,S,07045.000,W,0,0,,,,2.0,900,0,0,0",
                                          "GNHDT,,T",
                                          "GNTHS,82.0,V",
                                          "GNRMC,1,V,,,,,,,020127,,,N",
                                          "GNGGA,1,3330.000,S,07045.000,W,0,0,,,,,,,",
                                          "GNGGA,1,3375.000,S,07045.000,W,1",
                                          "GNGGA,1,nan,S,inf,W,1",
                                          "GNVTG,,T,,M,0.0,N,0.0,K,N",
                                          "GPGSV,3,1,11",
                                          "",
                                          "GNRMC"};
    for (size_t i = 0; i < sizeof useless / sizeof *useless; i++)
        assert_false(parse(useless[i], &fix));
}

/* The sum of the measurements in `bytes`. */
static double ranges(ws_range_protocol protocol, const char *bytes, size_t count)
{
    ws_range_reader reader = {.protocol = protocol};
    double sum = 0, range = 0;
    for (size_t i = 0; i < count; i++)
        sum += ws_range_add(&reader, (uint8_t)bytes[i], &range) ? range : 0;
    return sum;
}

static void range_finders_are_read_from_any_point(void **state)
{
    (void)state;
    static const char text[] = "12\rR0800\rD=0.5m\r\nERROR\r\n-1\nR07";
    assert_true(ranges(WS_RANGE_TEXT, text, strlen(text)) == 800.5);
    static const char frames[] = "\x01\x59"
                                 "\x59\x59\x50\x00\x00\x02\x00\x00\x04"  /* 80 */
                                 "\x59\x59\x50\x00\x10\x00\x00\x00\x12"  /* too weak */
                                 "\x59\x59\x51\x00\x00\x02\x00\x00\x04"; /* a wrong sum */
    assert_true(ranges(WS_RANGE_TFMINI, frames, sizeof frames - 1) == 80);

    ws_range_reader reader = {.protocol = WS_RANGE_TEXT};
    int lost_echoes = 0;
    double range = 1;
    for (const char *c = "\nR0000\rERROR\r-1\r"; *c; c++)
        lost_echoes += ws_range_add(&reader, (uint8_t)*c, &range) && range == 0;
    assert_int_equal(lost_echoes, 2);
}

static void agopengps_gives_sections(void **state)
{
    (void)state;
    uint8_t machine[] = {0x80, 0x81, 0x7F, 0xEF, 8, 40, 0, 1, 0, 0, 0, 0x05, 0x80, 0x24};
    ws_sections sections;
    assert_true(ws_agopengps_parse(machine, sizeof machine, &sections));
    assert_true(sections.on == 0x8005 && sections.known == 0xFFFF);
    assert_false(ws_agopengps_parse(machine, sizeof machine - 1, &sections));
    machine[3]--;
    assert_false(ws_agopengps_parse(machine, sizeof machine, &sections));
    machine[13]--;
    assert_false(ws_agopengps_parse(machine, sizeof machine, &sections));
    machine[4] = 200;
    assert_false(ws_agopengps_parse(machine, sizeof machine, &sections));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nmea_gives_what_the_receiver_knows),
                                       cmocka_unit_test(range_finders_are_read_from_any_point),
                                       cmocka_unit_test(agopengps_gives_sections)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
