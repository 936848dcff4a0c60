/* files/ holds what each version of each format looks like on disk, as the program wrote it. The pictures
 * came from `generate`, the models had two steps of training on them, and `calibrate` saw rendered photos.
 * The transformer has one of each of its operators, with random weights.
 * Never make these files again to pass a test: raise the format's version, and add an example of that. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "data/sampling/soft_labels.h"
#include "graph/onnx.h"
#include "label/store.h"
#include "machine/run/replay.h"
#include "support/colour_model.h"
#include "support/domes.h"
#include "support/program.h"
#include "train/loop/checkpoint.h"
#include "train/loop/loop.h"
#include "train/teach/taps_file.h"
#include "vision/model/metadata.h"

#define PICTURE "s/labelled/images/a.jpg"

static int enter(void **state)
{
    return scratch_enter(state) || program_run("cp -R \"$1/stored/files\" s");
}

#define stored_test(test) cmocka_unit_test_setup_teardown(test, enter, scratch_leave)

/* The version, a digit or a byte, lies `gap` bytes after `text`. */
static void raise_version(const char *path, const char *text, size_t gap)
{
    const size_t at = find_in_file(path, text) + strlen(text) + gap;
    char *bytes = read_text(path);
    assert_in_range(bytes[at] & 15, 1, 2);
    bytes[at] = (char)((bytes[at] & ~15) | 9);
    splice_file(path, at, 1, bytes + at, 1);
    free(bytes);
}

/* Also checks that the same model of a later format is refused. */
static ws_model *open_model(const char *path)
{
    ws_model *model = NULL, *later = NULL;
    assert_ok(ws_model_load(path, &model, &test_error));
    if (ws_is_folder(path))
        raise_version(ws_path_join(path, "ensemble.json").text, "\"format\": ", 0);
    else
        raise_version(path, "weedsight.format", 2);
    assert_fails(ws_model_load(path, &later, &test_error), "update Weedsight");
    return model;
}

static void a_segmentation_model_and_an_ensemble_segment(void **state)
{
    (void)state;
    static const char *const paths[] = {"s/segment-int8.onnx", "s/ensemble", "s/segment-2.onnx",
                                        "s/segment-transformer.onnx"};
    for (int i = 0; i < 4; i++) {
        ws_model *model = open_model(paths[i]);
        assert_int_equal(ws_model_describe(model)->working_size, 32);
        ws_segmenter *segmenter = NULL;
        assert_ok(ws_segmenter_create(model, &(ws_segment_options){.threads = 1}, &segmenter, &test_error));
        ws_segmentation result;
        assert_ok(ws_segment_file(segmenter, PICTURE, &result, &test_error));
        assert_int_equal(result.width * result.height, 64 * 64);
        assert_float_equal(result.cover.soil + result.cover.crop + result.cover.weed + result.cover.unsure,
                           100, 1e-6);
        assert_true(result.plant_count > 0);
        ws_segmenter_free(segmenter);
        ws_model_free(model);
    }
}

/* The stored picture was among its training pictures, so this fails if a picture's look changes. */
static void a_model_keeps_its_heads_scale_and_fields(void **state)
{
    (void)state;
    colour_picture_write("other.png", 64, 64);
    assert_int_equal(program_run("weedsight segment " PICTURE
                                 " other.png -m s/segment-crops.onnx --crop leek -o out --json"),
                     0);
    assert_float_equal(program_number("weed_threshold"), 0.787931196, 1e-6);
    assert_int_equal(program_number("unfamiliar"), 1);
    assert_int_equal(program_run("grep -q 'a.jpg.*,0$' out/summary.csv"), 0);
    assert_int_equal(program_run("weedsight info s/segment-crops.onnx --json"), 0);
    assert_int_equal(program_number("mm_per_pixel"), 4);
}

/* Version 1 of a model or a machine file asked 2.3 times its threshold's odds of a plant. */
static void thresholds_of_version_1_keep_their_caution(void **state)
{
    (void)state;
    for (int version = 1; version <= 2; version++) {
        ws_graph graph;
        ws_model_info info;
        assert_ok(
            ws_onnx_read(version == 1 ? "s/segment-int8.onnx" : "s/segment-2.onnx", &graph, &test_error));
        ws_graph_set_property(&graph, "weedsight.weed_threshold", "0.8");
        assert_ok(ws_metadata_read(&graph, &info, &test_error));
        assert_float_equal(info.weed_threshold, version == 1 ? 9.2 / 10.2 : 0.8, 1e-9);
        assert_true((ws_budget_at(&info, info.weed_threshold) > 0) == (version == 2));

        ws_machine_file *file = NULL;
        assert_int_equal(program_run("sed 's/^version = 2/version = %d/' s/machine-2.ini >s/m.ini", version),
                         0);
        assert_ok(ws_machine_file_read("s/m.ini", &file, &test_error));
        assert_float_equal(file->machine.weed_threshold, info.weed_threshold, 1e-9);
        ws_machine_file_free(file);

        ws_graph_set_property(&graph, "weedsight.weed_threshold", "0");
        assert_ok(ws_metadata_read(&graph, &info, &test_error));
        assert_true(info.weed_threshold == (version == 1 ? 0.5 : 0));
        ws_graph_free(&graph);
    }
}

static void a_detector_detects(void **state)
{
    (void)state;
    ws_model *model = open_model("s/detect.onnx");
    const ws_model_info *info = ws_model_describe(model);
    assert_true(info->stems && info->species_count == 4 && info->species[1].role == WS_ROLE_WEED);
    assert_string_equal(info->species[1].name, "grass");
    ws_detector *detector = NULL;
    const ws_detect_options options = {.threads = 1, .min_score = WS_LEAST_SCORE};
    assert_ok(ws_detector_create(model, &options, &detector, &test_error));
    ws_detections found;
    assert_ok(ws_detect_file(detector, PICTURE, &found, &test_error));
    assert_true(found.count > 0);
    ws_detector_free(detector);
    ws_model_free(model);
}

static void a_weight_model_weighs(void **state)
{
    (void)state;
    ws_model *model = open_model("s/weigh.onnx");
    ws_weigher *weigher = NULL;
    assert_ok(ws_weigher_create((const ws_model *[]){model}, 1, &(ws_weigh_options){.threads = 1}, &weigher,
                                &test_error));
    dome_view view = {0};
    dome_render((dome){0.5, 0.5, 40, 50}, 32, 800, &view);
    ws_weight weight;
    assert_ok(ws_weigh_plants(weigher, &view.input, &(ws_weigh_target){view.box, "grass"}, 1, &weight,
                              &test_error));
    assert_int_equal(weight.outcome, WS_WEIGHED);
    assert_true(weight.low_grams < weight.grams && weight.grams < weight.high_grams);
    dome_view_free(&view);
    ws_weigher_free(weigher);
    ws_model_free(model);
}

/* It was fitted to twelve of the domes. */
static void a_fit_to_size_weighs(void **state)
{
    (void)state;
    ws_model *model = open_model("s/weigh-by-size.onnx");
    ws_weigher *weigher = NULL;
    assert_ok(ws_weigher_create((const ws_model *[]){model}, 1, NULL, &weigher, &test_error));
    dome_view view = {0};
    ws_weight weights[2];
    for (int i = 0; i < 2; i++) {
        dome_render((dome){0.5, 0.5, i ? 12 : 40, i ? 12 : 60}, 32, 800, &view);
        assert_ok(ws_weigh_plants(weigher, &view.input, &(ws_weigh_target){{0, 0, 32, 32}, "round"}, 1,
                                  &weights[i], &test_error));
    }
    assert_float_equal(weights[0].grams, dome_grams((dome){0, 0, 40, 60}), 0.1 * weights[0].grams);
    /* The second is far lighter than any that it was fitted to. */
    assert_true(weights[1].high_grams / weights[1].grams > 1.3 * weights[0].high_grams / weights[0].grams);
    dome_view_free(&view);
    ws_weigher_free(weigher);
    ws_model_free(model);
}

static void a_checkpoint_gives_its_history(void **state)
{
    (void)state;
    static const char path[] = "s/segment.onnx.checkpoint";
    enum { STATE_BYTES = 7304 };
    const uint32_t fingerprint = 0x80599CAB;
    ws_history *history = malloc(STATE_BYTES);
    bool found = false;
    assert_ok(ws_checkpoint_read(path, fingerprint, history, STATE_BYTES, &found, &test_error));
    assert_true(found && history->steps > 0);
    assert_memory_equal(history->batch_shape, ((int32_t[]){2, 3, 32, 32}), sizeof history->batch_shape);
    raise_version(path, "weedsight checkpoint", 0);
    assert_fails(ws_checkpoint_read(path, fingerprint, history, STATE_BYTES, &found, &test_error),
                 "another version");
    free(history);
}

/* They only save time, so those of another version are made again. */
static void soft_labels_label_their_picture(void **state)
{
    (void)state;
    const ws_soft_frame frame = {PICTURE, .key = 0x4A373780286162C4, .stamp = 0x5B3E84ED7CB001BA};
    ws_picture picture = {0};
    assert_true(ws_soft_present("s/soft", &frame));
    assert_ok(ws_soft_read("s/soft", &frame, 32, 0, &picture, &test_error));
    assert_true(picture.pixels[WS_SOIL] > 0 && picture.pixels[WS_CROP] > 0 && picture.pixels[WS_WEED] > 0);
    ws_image_free(&picture.image);
    raise_version("s/soft/4a373780286162c4.soft", "weedsight soft", 2);
    assert_false(ws_soft_present("s/soft", &frame));
}

/* Picture a was confirmed, and b has the same labels as a draft. Only a draft is a format of our own. */
static void labels_and_a_draft_read_alike(void **state)
{
    (void)state;
    ws_label_folder folder;
    ws_store *store = NULL;
    json_t *label = NULL, *draft = NULL, *later = NULL;
    assert_ok(ws_label_folder_open("s/labelled", &folder, &test_error));
    assert_ok(ws_store_open(&folder, &store, &test_error));
    assert_ok(ws_store_read(store, 0, &label, &test_error));
    assert_ok(ws_store_read(store, 1, &draft, &test_error));
    assert_true(json_equal(label, draft));
    const char *row = NULL, *tag = NULL;
    double grams = 0;
    assert_int_equal(
        json_unpack(label, "{s[s] s[{}{ss sF}]}", "rows", &row, "plants", "tag", &tag, "grams", &grams), 0);
    assert_string_equal(row, "s40c12w10u2");
    assert_true(strcmp(tag, "007") == 0 && fabs(grams - 4.2) < 1e-9);
    raise_version("s/labelled/labelling/drafts/b.json", "\"version\":", 0);
    assert_fails(ws_store_read(store, 1, &later, &test_error), "update Weedsight");
    assert_null(strstr(test_error.message, "remove"));
    json_decref(label);
    json_decref(draft);
    ws_store_free(store);
    ws_label_folder_free(&folder);
}

/* The names of its columns stand for a version. */
static void taps_are_read_and_written_as_they_were(void **state)
{
    (void)state;
    ws_tap_list list = {0};
    assert_ok(ws_tap_list_read("s/taps.csv", &list, &test_error));
    assert_int_equal(list.count, 4);
    for (int i = 0; i < list.count; i++)
        assert_int_equal(list.taps[i].answer, WS_ANSWER_CROP + i);
    assert_string_equal(list.taps[2].image, "drive, east.mp4#12");
    assert_true(list.taps[0].x == 22.5 && list.taps[0].y == 10);
    assert_false(list.foreign);
    ws_region_free(&list.memory);
}

static void a_machine_file_keeps_its_calibration(void **state)
{
    (void)state;
    ws_machine_file *file = NULL;
    assert_ok(ws_machine_file_read("s/machine.ini", &file, &test_error));
    const ws_camera_settings *c = &file->machine.cameras[0];
    const float got[] = {c->lens.focal_y_px, c->lens.centre_x_px, c->lens.k1,
                         c->lens.p1,         c->height_mm,        c->roll_deg};
    assert_close(got, ((float[]){622, 327.12F, -0.279993F, 0.001221F, 830.2F, -2.989F}), 6, 1e-6F);
    ws_machine_file_free(file);
    /* What a later version adds must not be called a misspelling. */
    raise_version("s/machine.ini", "version = ", 0);
    splice_file("s/machine.ini", 0, 0, "[laser]\n", 8);
    assert_fails(ws_machine_file_read("s/machine.ini", &file, &test_error), "update Weedsight");
}

static void a_depth_camera_file_opens(void **state)
{
    (void)state;
    ws_rgbd_camera camera;
    assert_ok(ws_rgbd_camera_read("s/camera.json", &camera, &test_error));
    assert_true(camera.colour.width == 64 && camera.colour.cx == 31.5 && camera.depth_unit_mm == 1);
    raise_version("s/camera.json", "\"version\": ", 0);
    assert_fails(ws_rgbd_camera_read("s/camera.json", &camera, &test_error), "reads only \"version\": 1");
}

/* The first line of a log that is of this event. */
static json_t *find_event(const char *path, const char *event)
{
    FILE *log = fopen(path, "re");
    assert_non_null(log);
    json_t *line = NULL;
    do {
        json_decref(line);
        line = json_loadf(log, JSON_DISABLE_EOF_CHECK, NULL);
        assert_non_null(line);
    } while (strcmp(json_string_value(json_object_get(line, "event")), event) != 0);
    fclose(log);
    return line;
}

/* Other programs read logs, so a new one must have the stored one's fields, and `same` with its value. */
static void check_event(const char *event, const char *same)
{
    json_t *stored = find_event("s/pass/log.jsonl", event), *fresh = find_event("log.jsonl", event);
    for (void *at = json_object_iter(stored); at; at = json_object_iter_next(stored, at))
        assert_non_null(json_object_get(fresh, json_object_iter_key(at)));
    assert_true(json_equal(json_object_get(stored, same), json_object_get(fresh, same)));
    json_decref(stored);
    json_decref(fresh);
}

static void a_recording_replays_to_its_log(void **state)
{
    (void)state;
    /* It names its model from here. */
    assert_ok(ws_file_copy("s/pass/machine.ini", "then.ini", 4096, &test_error));
    const ws_replay_options options = {.machine = "then.ini", .folder = ".", .threads = 1};
    ws_replay_result result;
    assert_ok(ws_replay("s/pass", &options, &result, &test_error));
    assert_true(result.plans > 0 && !result.cut_short);
    check_event("start", "version");
    check_event("hold", "reasons");
    check_event("end", "frames");
    splice_file("s/pass/recording.bin", strlen("weedsight pass "), 1, "3", 1);
    assert_fails(ws_replay("s/pass", &options, &result, &test_error), "update Weedsight");
}

/* Version 0.1.0 treated three of its four weeds, in 31 plans. A later version may decide otherwise, and a
 * moved nozzle makes sure that this one does. */
static void a_pass_of_an_earlier_version_replays_and_says_so(void **state)
{
    (void)state;
    assert_int_equal(program_run("sed -i 's/^distance = 180/distance = 170/' s/pass-0.1.0/machine.ini; "
                                 "weedsight replay s/pass-0.1.0 --json"),
                     0);
    assert_true(program_number("plans") == 31 && program_number("frames") == 11);
    assert_true(json_is_false(json_object_get(program.json, "cut_short")));
    assert_true(program_number("plans_changed") > 0 && program_number("pulses") > 0);
    assert_contains(program.err, "an earlier version of Weedsight (0.1.0), which decided differently");
}

/* Format 2, from examples/sprayer.c. The poses go along y at 640 mm/s, from 1000, 2000 mm. */
static void a_pass_with_poses_replays(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight replay s/pass-with-poses -o again --json"), 0);
    assert_true(program_number("plans") == 8 && program_number("frames") == 8);
    json_t *weed = find_event("again/log.jsonl", "weed");
    assert_float_equal(json_number_value(json_object_get(weed, "x_mm")), 1000, 50);
    assert_float_equal(json_number_value(json_object_get(weed, "y_mm")), 2150, 150);
    json_decref(weed);
}

static void the_released_examples_pass_their_check(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight run --check s/examples-0.1.0/owl.ini"), 0);
    assert_int_equal(program_run("weedsight run --check s/examples-0.1.0/weeder.ini"), 0);
    /* This one names product.ini, and a shipped model in ../models. */
    assert_int_equal(
        program_run("ln -s \"$MODELS\" s/models; weedsight run --check s/examples-0.1.0/rgbd-platform.ini"),
        0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {stored_test(a_segmentation_model_and_an_ensemble_segment),
                                       stored_test(a_model_keeps_its_heads_scale_and_fields),
                                       stored_test(thresholds_of_version_1_keep_their_caution),
                                       stored_test(a_detector_detects),
                                       stored_test(a_weight_model_weighs),
                                       stored_test(a_fit_to_size_weighs),
                                       stored_test(a_checkpoint_gives_its_history),
                                       stored_test(soft_labels_label_their_picture),
                                       stored_test(labels_and_a_draft_read_alike),
                                       stored_test(taps_are_read_and_written_as_they_were),
                                       stored_test(a_machine_file_keeps_its_calibration),
                                       stored_test(a_depth_camera_file_opens),
                                       stored_test(a_recording_replays_to_its_log),
                                       stored_test(a_pass_of_an_earlier_version_replays_and_says_so),
                                       stored_test(a_pass_with_poses_replays),
                                       stored_test(the_released_examples_pass_their_check)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
