#include <stdlib.h>
#include <string.h>

#include <weedsight/depth.h>

#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "data/sets/export.h"
#include "image/codec.h"
#include "support/colour_model.h"
#include "support/ground.h"
#include "support/labelled.h"
#include "support/program.h"

#define DATASET "weedsight dataset "

static int images_in(const char *part)
{
    return (int)json_integer_value(json_object_get(json_object_get(program.json, "parts"), part));
}

static void check_counts_and_names_what_is_wrong(void **state)
{
    (void)state;
    labelled_part_write("d", 2);
    assert_int_equal(program_run(DATASET "check d --json"), 0);
    const json_t *pixels = json_object_get(program.json, "pixels");
    int counts[WS_MASK_CLASSES] = {0};
    for (int i = 0; i < 96 * 64; i++)
        counts[colour_class_at(i % 96, i / 96, 96, 64)] += 2;
    for (int role = 0; role < WS_MASK_CLASSES; role++)
        assert_int_equal(json_integer_value(json_object_get(pixels, ws_role_word(role))), counts[role]);
    assert_true(program_number("images") == 2 && file_exists("runs/check-1/contact-sheet.jpg"));

    labelled_part_write("d", 5);
    assert_int_equal(rename("d/masks/0.png", "d/masks/\x1b[2J.png"), 0);
    labelled_mask_write("d/masks/1.png", 64, 96, 0);
    labelled_mask_write("d/masks/2.png", 96, 64, 7);
    write_text("d/images/3.png", "not a picture");
    write_text("d/weights.csv", "image,grams\n4.png,2.5\n9.png,1\n");
    assert_int_equal(program_run(DATASET "check d"), 1);
    static const char *const lines[] = {"images/0.png: it has no mask",
                                        "\\x1B[2J.png: it has no image",
                                        "1.png: the mask is 64x96",
                                        "2.png: unknown value 7",
                                        "Problem: d/images/3.png",
                                        "line 3: there is no image 9.png",
                                        "2.5 g in all"};
    for (int i = 0; i < WS_COUNT(lines); i++)
        assert_contains(program.out, lines[i]);
    assert_contains(program.err, "6 problems and 0 leaks");
}

static void check_finds_planted_copies_and_split_removes_the_leaks(void **state)
{
    (void)state;
    for (int i = 0; i < 12; i++)
        ground_example_write(i < 9 ? "d/train" : "d/val", ws_path_of("%d", i % 9).text,
                             ground_view(i * GROUND_HEIGHT));
    assert_int_equal(program_run(DATASET "check d"), 0);

    ws_frame cropped = ground_view(3 * GROUND_HEIGHT + 9), whole = ground_view(5 * GROUND_HEIGHT);
    cropped.width = 125;
    cropped.height = 100;
    ws_image flipped = {0};
    assert_ok(ws_image_orient(&whole, 2, &flipped, &test_error));
    ground_example_write("d/val", "cropped", cropped);
    ground_example_write("d/val", "flipped", flipped.frame);
    ws_image_free(&flipped);
    whole = ground_view(7 * GROUND_HEIGHT);
    ground_example_write("d/val", "saved", whole);
    assert_ok(ws_jpeg_write("d/val/images/saved.jpg", &whole, 40, &test_error));
    assert_int_equal(program_run(DATASET "check d"), 1);
    assert_contains(program.out, "cropped.jpg overlaps d/train/images/3.jpg");
    assert_contains(program.out, "flipped.jpg overlaps d/train/images/5.jpg");
    assert_contains(program.out, "saved.jpg overlaps d/train/images/7.jpg");
    assert_contains(program.err, "0 problems and 3 leaks");

    assert_int_equal(program_run(DATASET "split d --val 40 --test 20 -o s --json"), 0);
    assert_true(program_number("groups") == 12 && program_number("largest_group") == 2);
    assert_int_equal(images_in("train") + images_in("val") + images_in("test"), 15);
    assert_in_range(images_in("val"), 5, 7);
    assert_int_equal(program_run(DATASET "check s --json"), 0);
    assert_true(program_number("masks") == 15);
    assert_int_equal(program_run(DATASET "split d -o s"), 2);
    assert_contains(program.err, "not empty");
}

static void split_keeps_videos_whole_and_cuts_only_a_lone_one(void **state)
{
    (void)state;
    for (int i = 0; i < 9; i++)
        ground_example_write("three", ws_path_of("%c_%d", 'a' + i / 3, i).text,
                             ground_view(i * GROUND_HEIGHT));
    assert_int_equal(
        program_run(DATASET "split three --val 10 -o s >/dev/null && ls s/val/images | cut -c1 | uniq -c"),
        0);
    assert_int_equal(count_lines(program.out), 1);
    assert_contains(program.out, " 3 ");

    for (int i = 0; i < 10; i++)
        ground_example_write("one", ws_path_of("ride_%d", i).text, ground_view(i * GROUND_HEIGHT * 6 / 10));
    colour_picture_write("one/images/spare.png", 32, 32);
    assert_int_equal(program_run(DATASET "split one -o t --json"), 0);
    assert_contains(program.err, "their end was cut off");
    assert_true(images_in("train") == 7 && images_in("val") == 2 && images_in("unlabelled") == 1);
    assert_true(file_exists("t/between/masks/ride_7.png"));

    labelled_part_write("same", 3);
    assert_int_equal(program_run(DATASET "split same -o u"), 1);
    assert_contains(program.err, "too little separate ground");
}

static void every_format_carries_plants_depth_and_weights(void **state)
{
    (void)state;
    assert_int_equal(
        program_run("weedsight generate --train 2 --val 1 --size 128x96 -o d >/dev/null && " DATASET
                    "check d --json"),
        0);
    const double plants = program_number("plants"), grams = program_number("total_grams");
    assert_true(plants > 0 && grams > 0);
    for (ws_format format = 0; format < WS_FORMATS; format++) {
        const char *name = ws_format_names[format];
        assert_int_equal(
            program_run(DATASET "convert d --to %s -o %s >/dev/null && " DATASET "convert %s/val -o %s-back"
                                " >/dev/null && cmp d/val/camera.json %s-back/val/camera.json && "
                                "diff -r d/val/depth %s-back/val/depth && " DATASET "check %s --json",
                        name, name, name, name, name, name, name),
            0);
        assert_float_equal(program_number("total_grams"), grams, 1e-3);
        assert_true(program_number("depth_images") == 3);
        assert_true(program_number("plants") == plants || format == WS_FORMAT_MASKS ||
                    format == WS_FORMAT_CVAT);
    }
}

static void a_weight_stays_with_its_plant(void **state)
{
    (void)state;
    labelled_part_write("d", 1);
    write_text(
        "d/annotations.json",
        "{\"categories\":[{\"id\":1,\"name\":\"=1+1\"}],\"images\":[{\"id\":1,\"file_name\":\"0.png\","
        "\"width\":96,\"height\":64}],\"annotations\":[{\"id\":40,\"image_id\":1,\"category_id\":1,\"bbox\":"
        "[0,0,5,5]},{\"id\":30,\"image_id\":1,\"category_id\":1,\"bbox\":[9,9,5,5]}]}");
    write_text("d/weights.csv", "image,grams,annotation\n0,2.5,30\n");
    assert_int_equal(program_run(DATASET "convert d --to voc -o v"), 1);
    assert_contains(program.err, "is '=1+1' crop or weed?");
    assert_int_equal(program_run(DATASET "convert d --to voc --weed =1+1 -o v && cat v/*.csv"), 0);
    assert_contains(program.err, "voc has no place for outlines");
    assert_contains(program.out, "\"'=1+1\",weed");
    assert_contains(program.out, "2.5,2\n");

    assert_int_equal(program_run(DATASET "convert v --to yolo-polygons -o y"), 1);
    assert_contains(program.err, "a box and no outline");
    assert_int_equal(count_entries("y"), 0);
    assert_int_equal(program_run(DATASET "convert d --weed =1+1 --to masks --coding 0 1 1 -o y"), 2);
    assert_contains(program.err, "has '1' twice");

    /* Numbered anew, the second plant would be 2. */
    write_text("d/weights.csv", "image,grams,annotation\n0,2.5,2\n");
    assert_int_equal(program_run(DATASET "check d --weed =1+1"), 1);
    assert_contains(program.out, "line 2: 0 has no annotation 2");
    assert_int_equal(program_run(DATASET "convert d --to voc --weed =1+1 -o w"), 0);
    assert_contains(program.err, "left out");
    assert_false(file_exists("w/weights.csv"));
    write_text("d/weights.csv", "image,grams,note\n0,1,\"tall\n0,2,\n0,3,\"short\"\n");
    assert_int_equal(program_run(DATASET "check d --weed =1+1"), 1);
    assert_contains(program.err, "line 4: a quote");
}

static void eval_scores_outlines_as_it_does_masks(void **state)
{
    (void)state;
    colour_model_write("m.onnx");
    labelled_part_write("d/val", 2);
    assert_int_equal(program_run("weedsight eval m.onnx d --json"), 0);
    const double miou = program_number("miou");
    static const char *const formats[] = {"cvat", "weedcoco", "yolo-polygons", "labelme",
                                          "masks --coding 0 255 128"};
    for (int i = 0; i < WS_COUNT(formats); i++) {
        assert_int_equal(program_run(DATASET
                                     "convert d -o %d --to %s >/dev/null && weedsight eval m.onnx %d --json",
                                     i, formats[i], i),
                         0);
        assert_true(program_number("miou") == miou);
    }
}

enum { FRAMES = 25, STEP = 16, SMEAR = 6 };

/* Frames 4 and 5 are the first to share under half with frame 0, and are smeared along the track. */
static void write_recording(void)
{
    const ws_rgbd_camera camera = {.colour = {GROUND_WIDTH, GROUND_HEIGHT, 200, 200, 80, 60, {0}},
                                   .depth_unit_mm = 1};
    assert_int_equal(program_run("mkdir -p ride/images ride/depth"), 0);
    assert_ok(ws_rgbd_camera_write("ride/camera.json", &camera, &test_error));
    FILE *video = fopen("ride.y4m", "wb");
    fprintf(video, "YUV4MPEG2 W%d H%d F30:1 Cmono\n", GROUND_WIDTH, GROUND_HEIGHT);
    static uint8_t grey[GROUND_WIDTH * GROUND_HEIGHT];
    static uint16_t depth[GROUND_WIDTH * GROUND_HEIGHT];
    for (int frame = 0; frame < FRAMES; frame++) {
        const uint8_t *pixels = ground_view(frame * STEP).planes[0];
        const int rows = frame == 4 || frame == 5 ? SMEAR : 1;
        for (int i = 0; i < WS_COUNT(grey); i++) {
            int sum = 0;
            for (int row = 0; row < rows; row++)
                sum += pixels[4 * (i + row * GROUND_WIDTH) + 1];
            grey[i] = (uint8_t)(sum / rows);
            depth[i] = (uint16_t)(500 + i % GROUND_WIDTH);
        }
        fputs("FRAME\n", video);
        fwrite(grey, 1, sizeof grey, video);
        const ws_frame picture = ws_frame_packed(WS_PIXEL_GREY, GROUND_WIDTH, GROUND_HEIGHT, grey);
        assert_ok(ws_png_write(ws_path_of("ride/images/%d.png", frame).text, &picture, &test_error));
        assert_ok(ws_depth_write(ws_path_of("ride/depth/%d.png", frame).text,
                                 &(ws_depth){depth, GROUND_WIDTH, GROUND_HEIGHT, 1, 0}, &test_error));
    }
    assert_int_equal(fclose(video), 0);
}

static void frames_keeps_sharp_views_of_new_ground(void **state)
{
    (void)state;
    write_recording();
    assert_int_equal(program_run(DATASET "frames ride.y4m missing.mp4 -o f --json"), 1);
    assert_contains(program.err, "missing.mp4");
    assert_true(program_number("frames") == FRAMES && program_number("blurred") == 2);
    assert_in_range(program_number("images"), 5, 7);
    assert_int_equal(count_entries("f/images"), program_number("images"));
    assert_false(file_exists("f/images/ride_000004.jpg") || file_exists("f/images/ride_000005.jpg"));
    assert_int_equal(
        program_run(DATASET "frames - --every 5 --max-overlap 100 --min-sharpness 0 --json <ride.y4m"), 0);
    assert_true(program_number("images") == 5 && file_exists("runs/frames-1/images/stdin_000005.jpg"));

    assert_int_equal(
        program_run(DATASET "frames ride --every 12 --cut-left 10 --cut-bottom 5 -o g >/dev/null && " DATASET
                            "check g --json"),
        0);
    assert_true(program_number("depth_images") == 3);
    ws_rgbd_camera camera;
    ws_depth depth = {0};
    assert_ok(ws_rgbd_camera_read("g/camera.json", &camera, &test_error));
    assert_ok(ws_depth_read("g/depth/ride_000012.png", 1, &depth, &test_error));
    assert_true(camera.colour.cx == 64 && depth.width == 144 && depth.height == 114 &&
                depth.values[0] == 516);
    ws_depth_free(&depth);
}

/* The camera stands for 60 frames, and then moves on by two rows a frame. */
static void frames_misses_no_ground_after_a_halt(void **state)
{
    (void)state;
    FILE *video = fopen("slow.y4m", "wb");
    fprintf(video, "YUV4MPEG2 W%d H%d F30:1 Cmono\n", GROUND_WIDTH, GROUND_HEIGHT);
    for (int frame = 0; frame < 140; frame++) {
        const uint8_t *pixels = ground_view(2 * ws_max(frame - 60, 0)).planes[0];
        fputs("FRAME\n", video);
        for (int i = 0; i < GROUND_WIDTH * GROUND_HEIGHT; i++)
            fputc(pixels[4 * i + 1], video);
    }
    assert_int_equal(fclose(video), 0);
    assert_int_equal(program_run(DATASET "frames slow.y4m -o f --json"), 0);
    assert_true(program_number("images") == 3 && program_number("overlapping") == 137);
    assert_int_equal(program_run("ls f/images | grep -c '_00009[0-8]'"), 0);
}

static void frames_takes_a_raw_pipe_and_keeps_what_came_before_a_break(void **state)
{
    (void)state;
    FILE *raw = fopen("ride.rgbd", "wb");
    fprintf(raw,
            "WEEDSIGHT-RGBD 1 {\"width\":%d,\"height\":%d,\"fx\":200,\"fy\":200,\"cx\":80,\"cy\":60,"
            "\"depth_unit_mm\":1,\"colour_format\":\"rgbx\",\"depth_format\":\"z16\"}\n",
            GROUND_WIDTH, GROUND_HEIGHT);
    for (int frame = 0; frame < 3; frame++) {
        fputs("FRAME\n", raw);
        fwrite(ground_view(frame * GROUND_HEIGHT).planes[0], 4 * GROUND_WIDTH, GROUND_HEIGHT, raw);
        for (int i = 0; i < 2 * GROUND_WIDTH * GROUND_HEIGHT; i++)
            fputc(2, raw);
    }
    assert_int_equal(fclose(raw), 0);
    assert_int_equal(program_run(DATASET "frames - <ride.rgbd"), 1);
    assert_contains(program.err, "needs --rgbd");
    assert_int_equal(program_run("head -c -9 ride.rgbd | " DATASET "frames - --rgbd -o f"), 1);
    assert_int_equal(count_lines(program.err), 2);
    assert_int_equal(program_run(DATASET "check f --json"), 0);
    assert_true(program_number("depth_images") == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(check_counts_and_names_what_is_wrong),
        scratch_test(check_finds_planted_copies_and_split_removes_the_leaks),
        scratch_test(split_keeps_videos_whole_and_cuts_only_a_lone_one),
        scratch_test(every_format_carries_plants_depth_and_weights),
        scratch_test(a_weight_stays_with_its_plant),
        scratch_test(eval_scores_outlines_as_it_does_masks),
        scratch_test(frames_keeps_sharp_views_of_new_ground),
        scratch_test(frames_misses_no_ground_after_a_halt),
        scratch_test(frames_takes_a_raw_pipe_and_keeps_what_came_before_a_break),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
