/* examples/sprayer.c, and through it the public controller and recorder, on a synthetic film. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weedsight/version.h>

#include "base/num.h"
#include "base/random.h"
#include "support/colour_model.h"
#include "support/program.h"

enum { SIDE_PX = 128, ROWS_PER_FRAME = 10, FRAMES = 45 };

/* A red weed stands 240 mm ahead of the start, under the left nozzle, and green crop under the right. */
static void write_pixel(FILE *film, int column, int ground_row)
{
    ws_random random = ws_random_stream(1, (uint64_t)((ground_row + SIDE_PX) / 3 * SIDE_PX + column / 3));
    const int grey = (int)ws_random_uniform(&random, 70, 150);
    const bool plant = abs(ground_row - 120) < 12;
    const bool weed = plant && abs(column - 34) < 8, crop = plant && abs(column - 94) < 8;
    fprintf(film, "%c%c%c",
            weed   ? 220
            : crop ? 30
                   : grey,
            weed   ? 40
            : crop ? 200
                   : grey,
            weed || crop ? 40 : grey - (int)ws_random_below(&random, 24));
}

/* At 500 mm/s, facing along the poses' -x. The poses come at 10 Hz, and never with a frame. */
static int enter(void **state)
{
    assert_int_equal(scratch_enter(state), 0);
    colour_model_write("colour.onnx");
    write_text(
        "m.ini",
        "[machine]\nmode = in-crop\ncrop = green things\nmodel = colour.onnx\ncrop_height = 10 mm\n"
        "odometry = poses\n[camera]\nsource = program\nsize = 128x128\nrate = 25 fps\nheight = 400 mm\n"
        "view_width = 256 mm\n[tools]\nkind = nozzle\nx = -60, 60 mm\ndistance = 400 mm\nwidth = 40 mm\n"
        "flow = 50 mL/min\nrate = 400 L/ha\n");
    FILE *film = fopen("film.rgb", "we"), *poses = fopen("poses.txt", "we");
    for (int frame = 0; frame < FRAMES; frame++)
        for (int i = 0; i < SIDE_PX * SIDE_PX; i++)
            write_pixel(film, i % SIDE_PX, frame * ROWS_PER_FRAME + SIDE_PX / 2 - i / SIDE_PX);
    for (int ms = -237; ms < 2000; ms += 100)
        fprintf(poses, "%.3f %.1f 7000 1.5707963\n", ms / 1000.0, 5000 - ms / 2.0);
    return fclose(film) | fclose(poses);
}

/* The weed's middle reaches the nozzle after 640 mm, or 1.28 s, and the valve leads that by some 30 ms. */
static void assert_sprayed_the_weed(double x_mm, double y_mm)
{
    assert_contains(program.out, "Weedsight " WS_VERSION " sprayed 1 of 1 weeds");
    assert_null(strstr(program.out, "valve 2"));
    const char *opens = strstr(program.out, " s: valve 1 opens"),
               *closes = strstr(program.out, " s: valve 1 closes");
    const char *weed = strstr(program.out, "weed at ");
    assert_true(opens && closes && weed);
    assert_float_equal((strtod(opens - 6, NULL) + strtod(closes - 6, NULL)) / 2, 1.25, 0.01);
    char *rest = NULL;
    const double found_x_mm = strtod(weed + strlen("weed at "), &rest), found_y_mm = strtod(rest + 1, NULL);
    assert_true(hypot(found_x_mm - x_mm, found_y_mm - y_mm) < 8);
}

static void it_sprays_by_its_own_poses_and_the_pass_replays(void **state)
{
    (void)state;
    assert_int_equal(program_run("$0/examples/sprayer m.ini --poses poses.txt --record pass < film.rgb"), 0);
    assert_sprayed_the_weed(5000 - 240, 7000 - 60);
    assert_int_equal(program_run("weedsight replay pass --json"), 0);
    assert_true(program_number("plans") == FRAMES && program_number("plans_changed") == 0);
    assert_true(program_number("weeds_treated") == 1 && !*program.err);

    assert_int_equal(
        program_run("sed -i 's/^distance = 400/distance = 420/' pass/machine.ini; weedsight replay pass"), 0);
    assert_contains(program.err, "no plan should differ");
    assert_int_equal(program_run("$0/examples/sprayer m.ini --poses poses.txt --record pass < film.rgb"), 1);
    assert_contains(program.err, "already holds");
}

static void it_sprays_by_our_odometry(void **state)
{
    (void)state;
    assert_int_equal(program_run("sed -i /^odometry/d m.ini; $0/examples/sprayer m.ini < film.rgb"), 0);
    assert_sprayed_the_weed(-60, 240);
}

static void mistakes_are_explained(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"$0/examples/sprayer m.ini", "--poses goes with"},
        {"echo 0 1 > p; $0/examples/sprayer m.ini --poses p < film.rgb", "not a place"},
        {"sed 's/green things/kale/' m.ini > k.ini; $0/examples/sprayer k.ini --poses poses.txt",
         "not trained on"},
        {"weedsight run m.ini", "program of your own that feeds the poses"},
        {"sed -i /^odometry/d m.ini; weedsight run m.ini", "program of your own that feeds the frames"}};
    for (int i = 0; i < WS_COUNT(cases); i++) {
        assert_in_range(program_run("%s", cases[i][0]), 1, 2);
        assert_contains(program.err, cases[i][1]);
    }
}

#define sprayer_test(test) cmocka_unit_test_setup_teardown(test, enter, scratch_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {sprayer_test(it_sprays_by_its_own_poses_and_the_pass_replays),
                                       sprayer_test(it_sprays_by_our_odometry),
                                       sprayer_test(mistakes_are_explained)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
