#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/num.h"
#include "machine/calibration/amend.h"
#include "support/program.h"

#define CAMERA "source = video\r\npath = a.y4m\r\nsize = 640x480\r\n"
#define HEAD                                                                                                 \
    "\xEF\xBB\xBF; M\xC3\xBCller's sprayer\r\n[machine]\r\nmode = fallow\r\n"                                \
    "[tools]\r\nkind = nozzle\r\ndistance = 1 m\r\nwidth = 30 mm\r\nx = -300 mm\r\n"                         \
    "[Camera left]\r\n" CAMERA "height = 800 mm\r\nview_width = 740 mm\r\n"                                  \
    "[camera right]\r\n" CAMERA

static const char before[] = HEAD "  Height: 80 cm        # by tape\r\n"
                                  "  x=700 mm\xC2\xA0; pasted\r\n"
                                  "  # focal = 1, 1 px\r\n"
                                  "  View Width = 740 mm";

static void assert_holds(const char *path, const char *expected)
{
    char *text = read_text(path);
    assert_string_equal(text, expected);
    free(text);
}

static void only_the_values_change(void **state)
{
    (void)state;
    write_text("real.ini", before);
    assert_int_equal(chmod("real.ini", 0640) | symlink("real.ini", "my.ini"), 0);
    const ws_amendment changes[] = {{.key = "view_width"},
                                    {"focal", "690, 691 px"},
                                    {"height", "812.5 mm"},
                                    {"x", "704.1 mm"},
                                    {"yaw", "1 deg"}};
    ws_path kept;
    for (int time = 0; time < 2; time++) {
        assert_ok(
            ws_machine_file_amend("my.ini", "camera", 1, changes, WS_COUNT(changes), &kept, &test_error));
        assert_holds("real.ini", HEAD "  Height: 812.5 mm     # by tape\r\n"
                                      "  x=704.1 mm\xC2\xA0; pasted\r\n"
                                      "  # focal = 1, 1 px\r\n"
                                      "#   View Width = 740 mm\r\n"
                                      "  focal = 690, 691 px\r\n"
                                      "  yaw = 1 deg");
    }
    assert_string_equal(kept.text, "my.ini.2");
    assert_holds("my.ini.1", before);
    struct stat info;
    assert_true(stat("real.ini", &info) == 0 && (info.st_mode & 0777) == 0640);
    assert_int_equal(count_entries("."), 4);
}

static void a_result_that_does_not_fit_is_set_aside(void **state)
{
    (void)state;
    write_text("my.ini", before);
    ws_path kept;
    assert_fails(
        ws_machine_file_amend("my.ini", "camera", 0, &(ws_amendment){"x", "200 mm"}, 1, &kept, &test_error),
        "my.ini.new1: line 8: no camera sees");
    assert_holds("my.ini", before);
    char *text = read_text("my.ini.new1");
    assert_contains(text, "740 mm\r\nx = 200 mm\r\n[camera right]");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(only_the_values_change),
                                       scratch_test(a_result_that_does_not_fit_is_set_aside)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
