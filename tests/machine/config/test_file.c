#include <arpa/inet.h>
#include <math.h>
#include <string.h>

#include "base/num.h"
#include "base/path.h"
#include "control/schedule/rate.h"
#include "machine/config/arming_checks.h"
#include "machine/config/salvage.h"
#include "support/program.h"

static const char plain[] = "[machine]\n"
                            "mode = in-crop\n"
                            "crop = bean\n"
                            "outputs = gpio\n"
                            "[camera]\n" /* line 5 */
                            "source = v4l2\n"
                            "path = /dev/video0\n"
                            "size = 640x480\n"
                            "height = 800 mm\n"
                            "view_width = 740 mm\n" /* 10 */
                            "[tools]\n"
                            "kind = nozzle\n"
                            "x = -100, 150 mm\n"
                            "distance = 1 m\n"
                            "width = 30 mm\n" /* 15 */
                            "pins = pin 13, GPIO22\n"
                            "active_low = no\n";

/* With `old` replaced, or with `new` added if that is "". */
static ws_status read_changed(const char *old, const char *new, ws_machine_file **file)
{
    const char *at = *old ? strstr(plain, old) : plain + strlen(plain);
    assert_non_null(at);
    write_text("m.ini", ws_path_of("%.*s%s%s", (int)(at - plain), plain, new, at + strlen(old)).text);
    return ws_machine_file_read("m.ini", file, &test_error);
}

static void mistakes_get_their_line_and_a_remedy(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"height =", "hieght =", "line 9: hieght: unknown key; did you mean 'height'?"},
        {"height = 800 mm", "height_mm = 800", "line 9: height_mm: unknown key; did you mean 'height'?"},
        {"800 mm", "800", "line 9: height: the unit is missing; write '800 mm'"},
        {"800 mm", "800 ms", "line 9: height: 'ms' cannot follow the number; write it in mm"},
        {"800 mm", "0.8 mm", "line 9: height: must be from 100 to 5000 mm"},
        {"800 mm", "1,000 mm", "line 9: height: the comma"},
        {"800 mm", "nan mm", "line 9: height: \"nan mm\" is not a number"},
        {"800 mm", "", "line 9: height: has no value"},
        {"800 mm", "120 mm", "line 10: that would be a lens 144 degrees wide"},
        {"height = 800 mm\n", "", "line 5: [camera] needs a line such as 'height = 800 mm'"},
        {"[tools]", "[tols]", "line 11: unknown section [tols]; did you mean [tools]?"},
        {"[machine]\n", "", "line 1: 'mode' comes before any heading"},
        {"in-crop", "crop", "line 2: mode: must be in-crop, fallow or dose"},
        {"in-crop", "dose", "line 2: dose mode needs"},
        {"in-crop", "dose\ndetector = d\nproduct = p",
         "line 2: dose mode needs the product's share of the tank"},
        {"", "pwm = 100 Hz\n", "line 18: the shortest pulse of 10 ms fills each period"},
        {"crop = bean\n", "", "line 2: in-crop mode drives real tools only for a named crop"},
        {"640x480", "640", "line 8: write the size as in 640x480"},
        {"640x480", "80x64", "line 8: write the size as in 640x480, with sides from 96"},
        {"", "[wheel]\npins = GPIO5\npulses_per_metre = 99\n[gnss]\nuse_speed = yes\npath = p\nbaud = 9600\n",
         "line 22: the wheel gives the speed"},
        {"[tools]", "[tools] count = 2", "line 11: a heading stands alone"},
        {"v4l2", "rpicam", "line 7: 'path' does not work with 'source = rpicam'"},
        {"v4l2\npath = /dev/video0\nsize = 640", "rpicam\nsize = 417",
         "line 7: rpicam-vid needs an even width"},
        {"1 m\n", "20 cm\n", "line 14: the tool is not behind the camera's view"},
        {"150 mm", "500 mm", "line 13: no camera sees the ground at x = 500 mm"},
        {"150 mm", "310 mm",
         "line 15: tool 2 and its margin reach from x = 280 to 340 mm, but no camera sees"},
        {"-100, 150", "-100,150", "line 13: x: '-100,150 mm' is unclear"},
        {"-100, 150", "150, 150", "line 13: tools 1 and 2 are in the same place"},
        {"x = -100, 150 mm", "count = 2", "line 13: add a line such as 'spacing"},
        {"pin 13", "13", "line 16: pins: say which numbering '13' is in"},
        {"pin 13", "pin 14", "line 16: pins: pin 14 of the header is not a GPIO line"},
        {"pin 13", "pin 15", "line 16: GPIO22 is taken by another tool"},
        {"pin 13, ", "", "line 16: 1 pins for 2 tools"},
        {"GPIO22", "gpiochip2:0-299", "line 16: pins: more than 256 pins"},
        {"active_low = no\n", "", "line 16: add 'active_low = no'"},
        {"", "width = 40 mm\n", "line 18: width: is already set on line 15"},
        {"", "[safety]\nemergency_stop = pin 13\n", "line 16: GPIO27 is taken by the emergency stop"},
        {"", "[gnss]\nsource = gpsd\nbaud = 9600\n", "line 20: 'baud' goes with a serial port"},
        {"", "[gnss]\nsource = tcp\nport = 1\naddress = rover\n",
         "line 21: write the server's address in numbers"},
        {"", "[guidance]\n", "line 11: give the guidance section"},
        {"", "[gnss]\npath = /dev/ttyS0\nbaud = 9000\n", "line 20: write a usual rate"},
        {"", "[rows]\ncount = 2\nspacing = 50 mm\nwidth = 80 mm\n", "line 21: rows 1 and 2 overlap"},
        {"", "[machine]\n", "line 18: there is a [machine] on line 1 already"},
        {"in-crop", "fallow", "line 3: fallow mode treats every plant, and would destroy the crop"},
        {"in-crop\ncrop = bean\noutputs = gpio", "fallow\n[rows]\nwidth = 80 mm",
         "line 3: fallow mode treats every plant, in the crop's rows too"},
        {"bean", "bean\nproduct = p.ini", "line 4: only dose mode keeps to a product's rates"},
        {"bean", "bean\nsensitivity = 0.5",
         "line 4: sensitivity: the unit is missing; a share of 0.5 is written '50 %'"},
        {"bean", "bean\nsensitivity = 0.5 %", "line 4: this sensitivity would treat almost nothing"},
        {"", "rate = 300 L/ha\n", "line 18: a rate needs the nozzle's measured flow"},
        {"", "flow = 1 L/min\nrate = 300 L/ha\nhighest_rate = 20 gpa\n",
         "line 20: the highest rate is under"},
        {"", "flow = 1 L/min\nrate = 300 L/ha\npwm = 20 Hz\n", "line 19: under 445 L/ha, this valve's"},
        {"nozzle", "steam\nrate = 300 L/ha", "line 13: only a nozzle has a rate"},
        {"GPIO22", "GPIO8", "line 16: a Pi pulls GPIO8 up while it boots"},
        {"GPIO22", "pinctrl-rp1:5", "line 16: a Pi pulls GPIO5 up while it boots"},
        {"GPIO22", "pinctrl-rp1:27", "line 16: pinctrl-rp1:27 is taken by another tool"},
        {"", "[safety]\nwork_switch = pin 13\n", "line 16: GPIO27 is taken by the work switch"},
        {"crop = bean", "version = 3", "line 3: the file has version 3"},
    };
    for (int i = 0; i < WS_COUNT(cases); i++) {
        ws_machine_file *file = NULL;
        assert_fails(read_changed(cases[i][0], cases[i][1], &file),
                     ws_path_of("m.ini: %s", cases[i][2]).text);
        assert_null(file);
    }
}

#define BLANKS "                                                                "

static void other_spellings_mean_the_same(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[machine]\n", "\xEF\xBB\xBF# mine\r\n[ Machine ]\r\n"},
        {"in-crop", "In crop ; careful"},
        {"height = 800 mm", "height =" BLANKS BLANKS BLANKS BLANKS "800 mm"},
        {"height = 800 mm", "\tHeight: 0,8 m"},
        {"view_width = 740 mm", "view width=74cm"},
        {"640x480", "640 x 480 px"},
        {"bean", "\"bean\""},
        {"[tools]", "pitch = 0\xC2\xB0\nexposure = 500 \xC2\xB5s\n[tools]"},
        {"[tools]", "[tool 1]"},
        {"-100, 150 mm", "-10 cm,\nx = 150\xC2\xA0mm"},
        {"x = -100, 150 mm", "count = 2\nspacing = 250 mm\nx = 25 mm"},
        {"pin 13, GPIO22", "BCM27, board15"}};
    for (int i = 0; i < WS_COUNT(cases); i++) {
        ws_machine_file *file = NULL;
        assert_ok(read_changed(cases[i][0], cases[i][1], &file));
        const ws_machine *m = &file->machine;
        assert_string_equal(m->crop, "bean");
        assert_true(m->mode == WS_MODE_IN_CROP && m->cameras[0].height == 480 &&
                    m->cameras[0].height_mm == 800);
        assert_true(fabs(m->cameras[0].lens.focal_y_px - 691.892) < 0.001);
        assert_true(m->tool_count == 2 && m->tools[0].x_mm == -100 && m->tools[1].x_mm == 150);
        assert_true(m->tools[1].y_mm == -1000 && file->guard.tools[0].line == 27 &&
                    file->guard.tools[1].line == 22);
        assert_false(file->start_armed);
        ws_machine_file_free(file);
    }
}

static void quotes_keep_what_would_be_a_comment(void **state)
{
    (void)state;
    ws_machine_file *file = NULL;
    assert_ok(read_changed("/dev/video0", "\"/dev/a ;b #c\" ; the left one", &file));
    assert_string_equal(file->sources[0].path, "/dev/a ;b #c");
    ws_machine_file_free(file);
}

static void groups_keep_their_own_kind_and_wiring(void **state)
{
    (void)state;
    ws_machine_file *file = NULL;
    assert_ok(
        read_changed("",
                     "sections = 3\n[tools rear]\nkind = hoe\ncount = 62\nspacing = 8 mm\nwidth = 1 in\n"
                     "distance = 1.5 m\ndwell = 0.2 s\npins = a:0-31\npins = b:0-29\nactive_low = yes\n"
                     "sections = 64\n[guidance]\n",
                     &file));
    const ws_tool_settings *last = &file->machine.tools[63];
    assert_true(file->machine.tool_count == 64 && last->x_mm == 244 && last->width_mm == 25.4);
    assert_true(last->dwell_ms == 200 && last->margin_mm == ws_tool_typical(WS_TOOL_HOE).margin_mm);
    assert_true(last->section == 64 && file->machine.tools[1].section == 3);
    assert_true(file->guard.tools[63].line == 29 && file->guard.tools[63].active_low &&
                !file->guard.tools[1].active_low);
    assert_int_equal(ntohl(file->sensors.guidance.sin_addr.s_addr), INADDR_LOOPBACK);
    ws_machine_file_free(file);
}

static void us_units_are_taken(void **state)
{
    (void)state;
    ws_machine_file *file = NULL;
    assert_ok(read_changed("1 m\n", "3 ft\nflow = 0.05 US gal/min\nrate = 100 gal/ac\n", &file));
    const ws_tool_settings *tool = &file->machine.tools[0];
    assert_true(fabs(tool->y_mm + 914.4) < 1e-6 && fabs(tool->flow_ml_min - 189.27) < 0.01);
    assert_true(fabs(tool->l_per_ha - 935.4) < 0.1 && tool->highest_l_per_ha == 1.5 * tool->l_per_ha);
    ws_machine_file_free(file);
}

static void a_bar_of_256_may_be_listed_on_one_line(void **state)
{
    (void)state;
    FILE *text = fopen("m.ini", "we");
    fprintf(text,
            "%.*s[tools]\nkind = nozzle\ndistance = 1 m\nwidth = 5 mm\nactive_low = no\npins = a:0-255\nx = ",
            (int)(strstr(plain, "[tools]") - plain), plain);
    for (int i = 0; i < WS_MAX_TOOLS; i++)
        fprintf(text, "%.12f mm, ", 2.0 * i - 255);
    fclose(text);
    ws_machine_file *file = NULL;
    assert_ok(ws_machine_file_read("m.ini", &file, &test_error));
    assert_true(file->machine.tool_count == 256 && file->machine.tools[255].x_mm == 255 &&
                file->guard.tools[255].line == 255);
    ws_machine_file_free(file);
}

static void the_checks_name_speeds_rates_and_guesses(void **state)
{
    (void)state;
    static const struct {
        const char *lines;
        double lowest_kmh, top_kmh, l_per_ha;
    } cases[] = {{"", 2.1, 30, 1000},
                 {"flow = 400 mL/min\n", 2.1, 30, 2000},
                 {"opening_lag = 300 ms\n", 2.1, 10.6, 1000},
                 {"flow = 200 mL/min\nrate = 500 L/ha\n", 5.6, 9.4, 500},
                 {"flow = 200 mL/min\nrate = 500 L/ha\npwm = 20 Hz\n", 0, 9.4, 500},
                 {"flow = 2 L/min\nrate = 500 L/ha\n", 56, 30, 500}};
    for (int i = 0; i < WS_COUNT(cases); i++) {
        ws_machine_file *file = NULL;
        assert_ok(read_changed("", cases[i].lines, &file));
        json_t *checks = ws_arming_checks_json(file);
        double lowest_kmh = 0, top_kmh = 0, l_per_ha = 0;
        assert_int_equal(json_unpack(checks, "{sF sF s[{sF}!]}", "lowest_speed_kmh", &lowest_kmh,
                                     "top_speed_kmh", &top_kmh, "rates", "l_per_ha", &l_per_ha),
                         0);
        assert_float_equal(lowest_kmh, cases[i].lowest_kmh, 0.05);
        assert_float_equal(top_kmh, cases[i].top_kmh, 0.15);
        assert_true(l_per_ha == cases[i].l_per_ha);
        assert_int_equal(file->machine.warnings >> WS_WARNING_NO_WORKING_SPEED & 1, lowest_kmh > top_kmh);
        assert_int_equal(file->unsettled >> WS_WARNING_RATE_UNSET & 1, !strstr(cases[i].lines, "rate"));
        assert_int_equal(file->unsettled >> WS_WARNING_FLOW_UNMEASURED & 1, !strstr(cases[i].lines, "flow"));
        assert_true(file->unsettled >> WS_WARNING_LAGS_UNMEASURED &
                    file->unsettled >> WS_WARNING_NO_EMERGENCY_STOP & 1);
        json_decref(checks);
        ws_machine_file_free(file);
    }
}

static void a_pin_that_is_pulled_on_at_boot_needs_a_resistor(void **state)
{
    (void)state;
    static const char *const wirings[] = {"GPIO9, GPIO8\nactive_low = no\noff_at_boot = yes",
                                          "GPIO7, GPIO8\nactive_low = yes", "GPIO8, GPIO9\nactive_low = yes"};
    for (int i = 0; i < WS_COUNT(wirings); i++) {
        ws_machine_file *file = NULL;
        assert_ok(read_changed("pin 13, GPIO22\nactive_low = no", wirings[i], &file));
        assert_int_equal(file->unsettled >> WS_WARNING_BOOT_PULL_DOWN & 1, i == 2);
        ws_machine_file_free(file);
    }
}

static void a_broken_file_still_gives_the_pins_that_are_sure(void **state)
{
    (void)state;
    static const struct {
        const char *old, *new;
        int tools;
        bool whole;
    } cases[] = {{"height =", "hieght =", 2, true},
                 {"[machine]\n", "junk\n", 2, true},
                 {"[tools]", "[tols", 2, true},
                 {"outputs = gpio", "outputs = dry-run\njunk", 0, true},
                 {"pin 13", "pni 13", 1, false},
                 {"active_low = no", "active_low = n", 0, false},
                 {"", "kind = hoe\npins = GPIO23\nactive_low = yes\n", 0, false},
                 {"", "pins = GPIO5\npulses_per_metre = 500\n", 0, false},
                 {"", "[tools\nkind = hoe\npins = GPIO23\n", 2, false}};
    for (int i = 0; i < WS_COUNT(cases); i++) {
        assert_int_not_equal(read_changed(cases[i].old, cases[i].new, &(ws_machine_file *){NULL}), WS_OK);
        ws_guard_settings wiring;
        assert_int_equal(ws_salvage_wiring("m.ini", &wiring, &test_error) == WS_OK, cases[i].whole);
        assert_int_equal(wiring.tool_count, cases[i].tools);
        assert_true(wiring.tool_count == 0 ||
                    (wiring.tools[wiring.tool_count - 1].line == 22 && !wiring.tools[0].active_low));
    }
}

static void the_examples_are_valid(void **state)
{
    (void)state;
    static const char *const names[] = {"weeder", "rgbd-platform", "owl", "robot"};
    for (int i = 0; i < WS_COUNT(names); i++) {
        assert_int_equal(program_run("cp $MODELS/../examples/%s.ini m.ini", names[i]), 0);
        ws_machine_file *file = NULL;
        assert_ok(ws_machine_file_read("m.ini", &file, &test_error));
        ws_machine_file_free(file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(mistakes_get_their_line_and_a_remedy),
                                       scratch_test(other_spellings_mean_the_same),
                                       scratch_test(us_units_are_taken),
                                       scratch_test(a_bar_of_256_may_be_listed_on_one_line),
                                       scratch_test(the_checks_name_speeds_rates_and_guesses),
                                       scratch_test(a_pin_that_is_pulled_on_at_boot_needs_a_resistor),
                                       scratch_test(a_broken_file_still_gives_the_pins_that_are_sure),
                                       scratch_test(quotes_keep_what_would_be_a_comment),
                                       scratch_test(groups_keep_their_own_kind_and_wiring),
                                       scratch_test(the_examples_are_valid)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
