/* `run` and `replay`, on fake devices and the simulated clock. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "graph/onnx.h"
#include "support/fake_machine.h"
#include "support/plant_set.h"

#define LATITUDE_DEG 48.0
#define NORTH_MM_PER_DEG 111190e3 /* at that latitude */
#define EAST_MM_PER_DEG 74625e3

static int gnss, guidance_port;
static uint64_t sections;
static double started_s, sent_s;

/* Due east from 48 N, 11 E. */
static void play_sensors(void)
{
    if (ws_clock_s() - sent_s < 0.1)
        return;
    sent_s = ws_clock_s();
    char body[128];
    snprintf(body, sizeof body, "GNRMC,120000.00,A,4800.0000000,N,011%010.7f,E,%.3f,90.0,020127,,,R",
             60 * (sent_s - started_s) * MACHINE_MM_S / EAST_MM_PER_DEG, MACHINE_MM_S * 3600 / 1852e3);
    send_nmea(gnss, body);
    send_sections(guidance_port, sections);
}

static void connect_sensors(const char *more)
{
    gnss = open_serial_port("gnss");
    guidance_port = free_udp_port();
    machine_write("[gnss]\npath = gnss\nbaud = 115200\nx = 500 mm\nuse_speed = no\n[guidance]\nport = %d\n%s",
                  guidance_port, more);
    started_s = ws_clock_s();
    machine_tick = play_sensors;
}

static double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* Heading east, with the antenna 500 mm to the right, the middle lane is 500 mm north of the track. */
static void check_maps(void)
{
    json_t *weeds = json_load_file("pass/weeds.geojson", 0, NULL), *feature = NULL;
    size_t index = 0;
    int in_middle = 0;
    json_array_foreach(json_object_get(weeds, "features"), index, feature)
    {
        double longitude = 0, latitude = 0;
        assert_int_equal(
            json_unpack(feature, "{s{s[FF!]}}", "geometry", "coordinates", &longitude, &latitude), 0);
        const double x_mm = number_in(json_object_get(feature, "properties"), "x_mm");
        assert_true(fabs((latitude - LATITUDE_DEG) * NORTH_MM_PER_DEG - (500 - x_mm)) < 15);
        assert_true(fabs(longitude - 11) < 0.001);
        in_middle += fabs(x_mm) < 20;
    }
    assert_true(in_middle >= 2);
    json_decref(weeds);

    json_t *applied = json_load_file("pass/applied.geojson", 0, NULL), *ring = NULL;
    assert_int_equal(json_unpack(applied, "{s[{s{s[o]}}]}", "features", "geometry", "coordinates", &ring), 0);
    assert_true(json_array_size(ring) == 5 && json_equal(json_array_get(ring, 0), json_array_get(ring, 4)));
    json_decref(applied);
}

static void check_replay(void)
{
    assert_int_equal(program_run("mkdir elsewhere; cd elsewhere; weedsight replay ../pass -o again --json"),
                     0);
    assert_true(program_number("plans") > 20 && program_number("plans_changed") == 0);
    static const char *const same[] = {"summary.json", "weeds.geojson", "applied.geojson"};
    for (int i = 0; i < 3; i++)
        assert_int_equal(program_run("cmp pass/%s elsewhere/again/%s", same[i], same[i]), 0);

    assert_int_equal(program_run("sed 's/^distance = 200/distance = 230/' machine.ini > other.ini; "
                                 "weedsight replay pass --machine other.ini --json"),
                     0);
    assert_true(program_number("plans_changed") > 0);

    assert_int_equal(program_run("truncate -s 400000 pass/recording.bin; weedsight replay pass --json"), 0);
    assert_true(program_number("plans") > 0 && program_number("plans_changed") == 0);
    assert_contains(program.err, "stops before the end");
    assert_int_equal(program_run("printf junk | dd of=pass/recording.bin bs=1 seek=4152 conv=notrunc; "
                                 "weedsight replay pass"),
                     1);
    assert_contains(program.err, "damaged");
}

static void a_pass_is_mapped_summed_up_and_replayed(void **state)
{
    (void)state;
    sections = UINT64_MAX;
    connect_sensors("[log]\nframe_every = 400 mm\n");
    machine_start("", "-o pass --record");
    machine_fire();
    machine_await_edges(TOOL_2, 2 * 3);
    assert_int_equal(machine_end(SIGINT), 0);
    close(gnss);
    assert_int_equal(HEADER_LINE(TOOL_3)->edges, 0);
    assert_true(program_number("weeds_treated") >= 3 && program_number("litres") > 0);
    assert_true(fabs(program_number("area_m2") - 0.12 * program_number("distance_m")) < 0.002);
    assert_true(count_entries("pass/images") >= 2);
    check_maps();
    check_replay();

    machine_write("\n");
    machine_start("", "-o pass");
    assert_int_equal(machine_end(0), 1);
    assert_contains(program.err, "already holds");
}

static void a_closed_section_holds_its_tools(void **state)
{
    (void)state;
    sections = 1;
    connect_sensors("");
    machine_start("", "");
    machine_fire();
    machine_pause(0.6);
    assert_int_equal(HEADER_LINE(TOOL_2)->edges, 0);
    sections = 3;
    machine_await_edges(TOOL_2, 2);
    close(gnss);
}

static void a_dry_run_of_a_video_only_logs(void **state)
{
    (void)state;
    assert_int_equal(
        program_run("(echo YUV4MPEG2 W160 H120 Cmono; for i in 1 2 3 4 5 6; do echo FRAME; "
                    "head -c 19200 ground; done) > still.y4m; "
                    "sed -i 's/v4l2/video/; s|/dev/video0|still.y4m|; s/green things/kale/' machine.ini"),
        0);
    machine_start("", "--dry-run --arm -o pass");
    assert_int_equal(machine_end(0), 0);
    assert_true(program_number("frames") >= 1 && file_exists("pass/summary.json"));
    assert_true(kernel->driver == 0 && !file_exists("machine.ini.state"));

    machine_start("", "");
    assert_int_not_equal(machine_end(0), 0);
    assert_contains(program.err, "was not trained on \"kale\"");
    assert_int_equal(count_entries("runs"), 0);

    assert_int_equal(program_run("sed -i 's/160x120/320x240/; s/GPIO16/absent:1/' machine.ini; "
                                 "weedsight run machine.ini --dry-run"),
                     1);
    assert_contains(program.err, "camera 1: its frames are 160x120");
}

/* 300 L/ha of spray, over 40 mm at 720 mm/s, is 26% of a nozzle's flow. */
static void dose_mode_pulses_the_valve_and_replays(void **state)
{
    (void)state;
    ws_graph graph;
    cell_detector_build(&graph);
    assert_ok(ws_onnx_write(&graph, "d.onnx", &test_error));
    ws_graph_free(&graph);
    write_text("p.ini", "[product]\nname = T\nlowest_l_per_ha = 1\nhighest_l_per_ha = 3\n[dock]\n1 = 2\n");
    assert_int_equal(
        program_run("sed -i 's/in-crop/dose\\ndetector = d.onnx\\nproduct = p.ini\\ntank_strength = 1 %%/; "
                    "s/green things/leek/; s|^kind = .*|kind = nozzle\\nflow = 200 mL/min\\npwm = 20 Hz|' "
                    "machine.ini"),
        0);
    machine_start("", "-o pass --record");
    machine_fire();
    machine_await_edges(TOOL_1, 12);
    assert_int_equal(machine_end(SIGINT), 0);
    assert_int_equal(HEADER_LINE(TOOL_3)->edges, 0);
    assert_int_equal(program_run("grep -q '\"species\":\"dock\"' pass/log.jsonl && grep -q "
                                 "'\"duty\":0.2[4-7]' pass/log.jsonl && weedsight replay pass --json"),
                     0);
    assert_true(program_number("plans") > 0 && program_number("plans_changed") == 0);
}

static void one_program_runs_a_machine(void **state)
{
    (void)state;
    machine_start("", "");
    machine_await_words("SIGUSR1");
    assert_int_equal(program_run("weedsight run machine.ini"), 1);
    assert_contains(program.err, "another weedsight");
}

static void the_owl_example_drives_owls_pins(void **state)
{
    (void)state;
    assert_int_equal(
        program_run("weedsight run --check $MODELS/../examples/owl.ini | grep -o 'GPIO.*' | xargs"), 0);
    assert_string_equal(program.out, "GPIO27 is high GPIO22 is high GPIO23 is high GPIO24 is high\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_pass_is_mapped_summed_up_and_replayed), machine_test(a_closed_section_holds_its_tools),
        machine_test(a_dry_run_of_a_video_only_logs),          machine_test(one_program_runs_a_machine),
        machine_test(dose_mode_pulses_the_valve_and_replays),  scratch_test(the_owl_example_drives_owls_pins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
