/* Under a cap of 1 GB: ordinary work runs, and an input past its limit is refused as docs/reference/limits.md
 * says. */
#include <stdlib.h>
#include <string.h>

#include <libdeflate.h>

#include "base/file.h"
#include "base/num.h"
#include "support/colour_model.h"
#include "support/domes.h"
#include "support/plant_set.h"
#include "support/program.h"

#define CAPPED "ulimit -v 1048576; "
#define IMAGE_LIMIT "200 megapixels"
#define CHECK "dataset check set -o out"
#define WEIGH "weigh set -m dome.onnx --species round -o out"
#define TRAIN "train segment discs --size 32 --crop-size 32 --steps 1 -o m.onnx "
#define MACHINE(change) "sed '" change "' \"$1/stored/files/machine.ini\" >m.ini", "run m.ini --check"
#define COCO(side, categories)                                                                               \
    "echo '{\"images\":[{\"id\":1,\"file_name\":\"images/000.png\",\"width\":" side ",\"height\":" side      \
    "}],\"annotations\":[],\"categories\":['" categories "']}' >set/annotations.json"

/* Each has a fresh set/ of one RGB-D picture. The huge files are holes, which take no room. */
static const struct {
    const char *make, *words, *limit;
} refusals[] = {
    {"true", "segment past.png -o out", IMAGE_LIMIT},
    {"true", "segment absurd.png -o out", IMAGE_LIMIT},
    {"true", "segment wide.png -o out", "65535 pixels a side"},
    {"true", "segment past.jpg -o out", IMAGE_LIMIT},
    {"echo YUV4MPEG2 W14143 H14143 >v.y4m", "segment v.y4m -o out", IMAGE_LIMIT},
#ifdef WS_HAVE_FFMPEG
    {"printf 'P6\\n14143 14143\\n255\\nabc' >p.ppm", "segment p.ppm -o out", IMAGE_LIMIT},
    {"true", "segment absurd.avi -o out", IMAGE_LIMIT},
#endif
    {"truncate -s 2001M huge.jpg", "segment huge.jpg -o out", "2000 MB"},
    {"truncate -s 1025M huge", "info huge", "1024 MB"},
    {"truncate -s 1025M huge", TRAIN "--arch resnet-unet --encoder huge", "1024 MB"},
    {"mkdir -p e && truncate -s 1025K e/ensemble.json", "segment a.jpg -m e -o out", "1 MB"},
    {"truncate -s 1001M set/annotations.json", CHECK, "1000 MB"},
    {COCO("2000000000", ""), CHECK, IMAGE_LIMIT},
    {COCO("32", "$(seq -s, 4097 | sed -E 's/[0-9]+/{\"id\":&,\"name\":\"&\",\"role\":\"weed\"}/g')"), CHECK,
     "4096 classes"},
    {"truncate -s 1001M set/images/000.json", CHECK, "1000 MB"},
    {"mkdir set/labels && echo weed >set/classes.txt && truncate -s 65M set/labels/000.txt", CHECK, "64 MB"},
    {"mkdir set/labels && touch set/labels/000.txt && truncate -s 1025K set/data.yaml", CHECK, "1 MB"},
    {"mkdir set/labels && touch set/labels/000.txt && yes [ | head -99999 >set/data.yaml", CHECK,
     "64 levels"},
    {"mkdir set/Annotations && truncate -s 65M set/Annotations/000.xml", CHECK, "64 MB"},
    {"mkdir set/masks && cp past.png set/masks/000.png", "eval colour.onnx set", IMAGE_LIMIT},
    {"mkdir set/masks && cp past.png set/masks/000.png && truncate -s 5M set/classes.csv", CHECK, "4 MB"},
    {"truncate -s 257M set/weights.csv", "eval dome.onnx set", "256 MB"},
    {"seq -s, 257 >set/weights.csv", "eval dome.onnx set", "256 columns"},
    {"truncate -s 1025K set/camera.json", WEIGH, "1 MB"},
    {"cp past.png set/depth/000.png", WEIGH, IMAGE_LIMIT},
    {"truncate -s 1025K p.ini", WEIGH " --dose p.ini", "1 MB"},
    {"truncate -s 1025K m.ini", "run m.ini --check", "1 MB"},
    {MACHINE("s/^size = 640/size = 8193/"), "96 to 8192"},
    {MACHINE("s/count = 4/count = 2000000000/"), "1 to 256"},
};

/* A PNG with that size in its header, and the pixels of a tiny one. */
static void write_lying_png(const char *path, uint32_t width, uint32_t height)
{
    enum { HEADER_AT = 12, HEADER_BYTES = 17 };
    colour_picture_write(path, 8, 8);
    splice_file(path, HEADER_AT + 4, 8, (uint32_t[]){htobe32(width), htobe32(height)}, 8);
    char *bytes = read_text(path);
    splice_file(path, HEADER_AT + HEADER_BYTES, 4,
                &(uint32_t){htobe32(libdeflate_crc32(0, bytes + HEADER_AT, HEADER_BYTES))}, 4);
    free(bytes);
}

static int write_inputs(void **state)
{
    enum { PAST_SIDE = 14143 };
    scratch_enter(state);
    write_lying_png("past.png", PAST_SIDE, PAST_SIDE);
    write_lying_png("absurd.png", INT32_MAX, INT32_MAX);
    write_lying_png("wide.png", 65536, 1);
    colour_picture_write("a.jpg", 640, 480);
    colour_picture_write("past.jpg", 8, 8);
    splice_file("past.jpg", find_in_file("past.jpg", "\xFF\xC0") + 5, 4,
                (uint16_t[]){htobe16(PAST_SIDE), htobe16(PAST_SIDE)}, 4);
    copy_fixture("card.avi", "absurd.avi");
    splice_file("absurd.avi", find_in_file("absurd.avi", "strf") + 12, 8,
                (uint32_t[]){htole32(60000), htole32(60000)}, 8);
    colour_model_write("colour.onnx");
    dome_write_model("dome.onnx", "round");
    dome_write_part("dome", 1, 1);
    plant_part_write("discs/train", "leek", 2, 1);
    return 0;
}

static void each_limit_is_named_and_documented(void **state)
{
    (void)state;
    assert_int_equal(program_run("tr -d , <\"$1/../docs/reference/limits.md\" >limits.md"), 0);
    for (int i = 0; i < WS_COUNT(refusals); i++) {
        const int status = program_run(
            "rm -rf set out && cp -r dome set && %s %s && " CAPPED "weedsight %s --threads 1",
            strstr(refusals[i].words, CHECK) ? "rm -f set/*.* &&" : "", refusals[i].make, refusals[i].words);
        if (status != 1 ||
            !(strstr(program.err, refusals[i].limit) || strstr(program.out, refusals[i].limit)))
            fail_msg("%s: %s: status %d: %s", refusals[i].make, refusals[i].words, status, program.err);
        assert_in_range(program.peak_kb, 1, 200 << 10);
        assert_file_contains("limits.md", refusals[i].limit);
    }
}

static void a_named_pipe_is_not_waited_for(void **state)
{
    (void)state;
    assert_int_equal(program_run("mkfifo pipe.onnx && timeout 60 weedsight info pipe.onnx"), 1);
    assert_contains(program.err, "not a regular file");
}

static void huge_options_get_a_remedy(void **state)
{
    (void)state;
    assert_int_equal(program_run(CAPPED "weedsight " TRAIN "--batch 99999999999"), 2);
    assert_contains(program.err, "1 to 1024");
    assert_int_equal(
        program_run(CAPPED "weedsight " TRAIN "--batch 128 --size 512 --crop-size 512 --threads 1"), 1);
    assert_contains(program.err, "out of memory");
    assert_contains(program.err, "--batch --crop-size");
}

static void many_threads_fit_under_the_cap(void **state)
{
    (void)state;
    assert_int_equal(program_run("mkdir many && for i in $(seq 48); do ln a.jpg many/$i.jpg; done; " CAPPED
                                 "weedsight segment many --threads 48 -o results --json"),
                     0);
    assert_true(program_number("images") == 48);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_limit_is_named_and_documented),
                                       cmocka_unit_test(a_named_pipe_is_not_waited_for),
                                       cmocka_unit_test(huge_options_get_a_remedy),
                                       cmocka_unit_test(many_threads_fit_under_the_cap)};
    return cmocka_run_group_tests(tests, write_inputs, scratch_leave);
}
