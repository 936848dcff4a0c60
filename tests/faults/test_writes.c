/* Each kind of write, with failed allocations, a full disk and kill -9. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/num.h"
#include "cli/common/console.h"
#include "faults/sweep.h"
#include "image/codec.h"
#include "machine/calibration/amend.h"
#include "machine/log/map_file.h"
#include "machine/setup/setup.h"
#include "support/colour_model.h"
#include "support/domes.h"
#include "support/drawn_field.h"
#include "support/labelled.h"
#include "support/mosaic.h"
#include "support/plant_set.h"
#include "support/program.h"
#include "support/site.h"
#include "web/label_site.h"

#define MACHINE                                                                                              \
    "[machine]\nversion = 1\nmode = fallow\nmodel = %scolour.onnx\n"                                         \
    "[camera]\nsource = video\npath = %sfilm.y4m\nsize = 96x96\nrate = 30 fps\nheight = 800 mm\n"            \
    "view_width = 192 mm\n[tools]\nkind = nozzle\ncount = 4\nspacing = 25 mm\ndistance = 1000 mm\n"          \
    "width = 25 mm\n"

static int exit_status(ws_status status, const ws_error *err)
{
    if (status != WS_OK)
        fputs(err->message, stderr);
    return status != WS_OK;
}

static void write_machine(const char *path, const char *folder)
{
    char text[512];
    snprintf(text, sizeof text, MACHINE, folder, folder);
    write_text(path, text);
}

static void prepare_machine(void)
{
    write_machine("out/machine.ini", "../");
}

static int calibrate(const char *height)
{
    ws_error err;
    ws_path kept;
    const ws_amendment change = ws_amendment_of("height", "%s", height);
    return exit_status(ws_machine_file_amend("out/machine.ini", "camera", 0, &change, 1, &kept, &err), &err);
}

static int set_up(const char *height)
{
    cli_json_needs_memory(false);
    ws_error err;
    json_auto_t *form = json_pack("{ss ss ss}", "layout", "own", "camera", "own", "height", height);
    ws_setup *setup = NULL;
    ws_status status = ws_setup_open("out/machine.ini", NULL, &setup, &err);
    if (status == WS_OK)
        status = ws_setup_save(setup, form, &err);
    ws_setup_free(setup);
    return exit_status(status, &err);
}

static int draw_map(const char *feature)
{
    ws_error err;
    ws_map_file map;
    ws_map_file_init(&map, "out/weeds.geojson");
    ws_status status = WS_OK;
    for (int i = 0; i < 6 && status == WS_OK; i++) {
        status = ws_map_file_add(&map, feature, strlen(feature), &err);
        if (status == WS_OK && i % 2)
            status = ws_map_file_sync(&map, &err);
    }
    ws_map_file_close(&map);
    return exit_status(status, &err);
}

static void prepare_labelling(void)
{
    labelled_part_write("out", 2);
}

/* Answers with the stored revision, or -1. */
static json_int_t ask(ws_labeller *labeller, const char *body)
{
    const ws_site site = ws_labeller_site(labeller);
    const ws_http_response response = site_ask(&site, "/api/sheet", (ws_http_field){"name", "1"}, body);
    /* Only a lack of memory leaves a refusal without words. */
    if (response.code != 200)
        fprintf(stderr, "%.*s", response.body ? (int)response.size : 9,
                response.body ? (char *)response.body : "no memory");
    json_t *answer = response.code == 200 ? json_loadb(response.body, response.size, 0, NULL) : NULL;
    const json_int_t revision = answer ? json_integer_value(json_object_get(answer, "revision")) : -1;
    json_decref(answer);
    free(response.body);
    return revision;
}

/* Confirms picture "1" with one weighed plant, as the page does. */
static int confirm(const char *grams)
{
    cli_json_needs_memory(false);
    ws_error err;
    ws_labeller *labeller = NULL;
    char root[PATH_MAX], body[PATH_MAX + 2048];
    const ws_labelling labelling = {.dir = "out", .vegetation = true, .threads = 1};
    const ws_status status = ws_labeller_open(&labelling, &labeller, &err);
    json_int_t revision = status == WS_OK && realpath("out", root) ? ask(labeller, NULL) : -1;
    if (revision >= 0) {
        int length = sprintf(
            body,
            "{'root':'%s','kind':'confirm','revision':%lld,'sheet':{'version':1,'plants':[{"
            "'species':'dock','role':'weed','box':[1,2,%s,4],'stem':null,'tag':'7','grams':%s}],'rows':[",
            root, revision, grams, grams);
        for (int y = 0; y < 64; y++)
            length +=
                sprintf(body + length, "'%s'%s", y < grams[0] - '0' ? "w96" : "s96", y < 63 ? "," : "]}}");
        for (char *quote = body; (quote = strchr(quote, '\''));)
            *quote = '"';
        revision = ask(labeller, body);
    }
    ws_labeller_free(labeller);
    return exit_status(status, &err) || revision < 0;
}

#define ONE " --threads 1 --json"
#define TINY " --arch mobile --alpha 0.1 --size 32 --crop-size 32 --batch 1 --residuals 0" ONE
#define TRAIN "train segment leek --steps 2 --checkpoint-seconds 0 --float -o out/m.onnx" TINY
#define CONVERT(from, format)                                                                                \
    {                                                                                                        \
        from " to " format, "dataset convert " from " --crop leek --weed dock -o out --to " format ONE,      \
            .all_or_nothing = true                                                                           \
    }

static const job jobs[] = {
    {"masks and overlays", .line = "segment a.jpg b.png film.y4m -m colour.onnx --probabilities -o out" ONE,
     .earlier = "segment a.jpg b.png -m colour.onnx --threshold 1 -o out" ONE},
    {"the built-in model", .line = "segment a.jpg -o out" ONE},
#ifdef WS_HAVE_FFMPEG
    {"a video's masks", .line = "segment v.mp4 c.webp -m colour.onnx --no-overlays -o out" ONE},
#endif
    {"detections", .line = "detect a.jpg b.png -m cells.onnx -o out" ONE,
     .earlier = "detect a.jpg -m cells.onnx -o out" ONE},
    {"weights and doses",
     .line =
         "weigh domes/train/images/000.png -m dome.onnx --species round --dose product.ini --ply -o out" ONE},
#ifdef WS_HAVE_GDAL
    {"a field's map", .line = "map field.tif -m colour.onnx -o out" ONE,
     .earlier = "map field.tif -m colour.onnx --threshold 1 -o out" ONE, .through_gdal = true,
     .clears_first = true},
#endif
    {"a taught model", .line =
                           "teach drawn --crop leek --rows --from start.onnx --teacher teacher.safetensors "
                           "--steps 2 -o out/t.onnx" ONE},
    {"a fit to size", .line = "train weigh dozen -o out/w.onnx" ONE},
    {"a heat map", .line = "explain colour.onnx a.jpg -o out" ONE},
    {"a model and its checkpoint", .line = TRAIN, .earlier = TRAIN " --seed 2"},
    {"an int8 model", .line = "quantize colour.onnx leek --steps 0 -o out/q.onnx" ONE},
    {"a detector", .line =
                       "train detect discs --alpha 0.1 --size 32 --crop-size 32 --batch 1 --steps 1 --float "
                       "-o out/d.onnx" ONE},
    {"a weight model", .line =
                           "train weigh domes --alpha 0.1 --size 32 --batch 2 --steps 1 --views 1 --folds 2 "
                           "-o out/w.onnx" ONE},
    {"a report", .line = "eval colour.onnx leek -o out/r.html" ONE,
     .earlier = "eval colour.onnx leek --threshold 1 -o out/r.html"},
    {"a detector's report", .line = "eval cells.onnx discs -o out/r.html" ONE},
    {"an ensemble", .line = "ensemble leek -n 2 --steps 1 -o out" TINY},
    {"soft labels",
     .line = "distill leek --teacher colour.onnx --unlabelled film.y4m --soft-labels out/soft --steps 1 "
             "--float -o out/s.onnx" TINY},
    {"a generated set", .line = "generate --size 64x64 -o out" ONE},
    {"a contact sheet", .line = "dataset check discs -o out" ONE},
    CONVERT("discs", "weedsight"),
    CONVERT("discs", "yolo-polygons"),
    CONVERT("discs", "voc"),
    CONVERT("discs", "labelme"),
    CONVERT("discs", "cvat"),
    CONVERT("yolo", "coco"),
    CONVERT("voc", "coco"),
    CONVERT("labelme", "coco"),
    CONVERT("cvat", "masks"),
    {"a split set", .line = "dataset split few -o out" ONE, .all_or_nothing = true},
    {"picked frames", .line = "dataset frames film.y4m -o out" ONE, .once = true},
    {"a saved label", .line = "5", .earlier = "3", .act = confirm, .prepare = prepare_labelling},
    {"a target", .line = "calibrate target -o out/t.pdf" ONE,
     .earlier = "calibrate target --paper a3 -o out/t.pdf"},
    {"a calibration", .line = "812 mm", .act = calibrate, .prepare = prepare_machine},
    {"a set-up", .line = "812", .act = set_up, .prepare = prepare_machine},
    {"a map", .line = "{\"type\":\"Feature\"}", .act = draw_map, .once = true},
    {"a recorded pass", .line = "run machine.ini --dry-run --record --arm --port 0 -o out" ONE, .once = true,
     .against_the_clock = true, .reopen = "replay out --machine machine.ini -o reopened"},
    {"a replayed log", .line = "replay pass -o out" ONE, .once = true},
    {"a simulated pass",
     .line = "simulate machine.ini --masks true --mm-per-pixel 4 --metres 1 --speed-kmh 12 -o out" ONE},
};

static void write_film(void)
{
    FILE *film = fopen("film.y4m", "w");
    assert_non_null(film);
    fputs("YUV4MPEG2 W96 H96 F30:1 C420\n", film);
    for (int frame = 0; frame < 2; frame++) {
        fputs("FRAME\n", film);
        for (int i = 0; i < 96 * 96 * 3 / 2; i++)
            fputc((i / 7 * (i / 500 + frame)) % 200 + 20, film);
    }
    assert_int_equal(fclose(film), 0);
}

static int write_inputs(void **state)
{
    static const char *const made[] = {
        "dataset convert discs --to yolo-polygons -o yolo", "dataset convert discs --to voc -o voc",
        "dataset convert discs --to labelme -o labelme", "dataset convert discs --to cvat -o cvat",
        "run machine.ini --dry-run --record --arm --port 0 -o pass"};
    scratch_enter(state);
    setenv("OGR_CURRENT_DATE", "2026-05-17T10:30:00.000Z", 1); /* which a GeoPackage holds */
    colour_model_write("colour.onnx");
    cell_detector_write("cells.onnx");
    dome_write_model("dome.onnx", "round");
    colour_picture_write("a.jpg", 96, 64);
    colour_picture_write("b.png", 64, 48);
    write_film();
    copy_fixture("card.mp4", "v.mp4");
    copy_fixture("card.webp", "c.webp");
    /* This loads FFmpeg before any fault. GLib, which it brings, aborts if it cannot allocate as it starts.
     */
    ws_image card = {0};
    ws_image_read("c.webp", 0, &card, NULL);
    ws_image_free(&card);
    labelled_part_write("leek/train", 2);
    labelled_part_write("leek/val", 1);
    plant_part_write("discs/train", "leek", 2, 1);
    plant_part_write("discs/val", "leek", 1, 2);
    dome_write_part("domes/train", 24, 1);
    dome_write_part("few", 3, 1);
    dome_write_part("dozen/train", 12, 1);
    drawn_field_write_models();
    for (int i = 0; i < 3; i++)
        drawn_field_write("drawn", i, 90);
    mosaic_begin(200, 100, &card);
    mosaic_paint_box(&card, (ws_pixel_box){40, 40, 24, 24}, PAINT_WEED);
    mosaic_write("field.tif", &card, 2);
    ws_image_free(&card);
    write_text("product.ini", "[product]\nversion = 1\nname = Example\nlowest_l_per_ha = 1\n"
                              "highest_l_per_ha = 4\n[round]\n0.1 = 1\n900 = 3\n");
    write_machine("machine.ini", "");
    for (int i = 0; i < WS_COUNT(made); i++)
        if (program_run("weedsight %s --threads 1", made[i]) != 0)
            fail_msg("%s: %s", made[i], program.err);
    return 0;
}

static void survives(void **state)
{
    sweep(*state);
}

int trial_main(void)
{
    struct CMUnitTest tests[WS_COUNT(jobs)];
    for (int i = 0; i < WS_COUNT(jobs); i++)
        tests[i] = (struct CMUnitTest){jobs[i].name, survives, .initial_state = (void *)&jobs[i]};
    cmocka_set_test_filter(getenv("WEEDSIGHT_JOB"));
    return cmocka_run_group_tests(tests, write_inputs, scratch_leave);
}
