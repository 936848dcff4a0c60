/* A program that has chosen a locale with a decimal comma reads and writes the same files as any other. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weedsight/control.h>
#include <weedsight/depth.h>
#include <weedsight/dose.h>

#include "base/file.h"
#include "base/num.h"
#include "base/thread.h"
#include "data/formats/weights.h"
#include "data/sets/export.h"
#include "machine/config/machine_file.h"
#include "support/check.h"
#include "support/colour_model.h"
#include "support/scratch.h"
#include "vision/model/model.h"

static void assert_host_has_comma(void)
{
    char text[8];
    snprintf(text, sizeof text, "%.1f", 0.5);
    assert_string_equal(text, "0,5");
}

static int enter(void **state)
{
    /* Turkish also has a capital I whose small letter is not i. */
    setenv("LOCPATH", LOCALE_FOLDER, 1);
    return setlocale(LC_ALL, "tr_TR.ISO-8859-9") ? scratch_enter(state) : -1;
}

static int leave(void **state)
{
    assert_host_has_comma();
    return scratch_leave(state);
}

static void models(void **state)
{
    (void)state;
    ws_graph graph;
    colour_model_build(&graph);
    ws_metadata_write_numbers(&graph, "numbers", (double[]){0.5, 2.25}, 2);
    assert_string_equal(ws_graph_property(&graph, "numbers"), "0.5,2.25");
    ws_graph_free(&graph);
    ws_model *model = NULL;
    assert_ok(ws_model_load(NULL, &model, &test_error));
    const double threshold = ws_model_describe(model)->weed_threshold;
    assert_true(threshold > 0 && threshold < 1);
    ws_model_free(model);
}

static void product_and_machine_files(void **state)
{
    (void)state;
    write_text("p.ini", "[product]\nname = x\nlowest_l_per_ha = 1\nHIGHEST_L_PER_HA = 4.5\nsmallest_spot_cm2 "
                        "= 4\n[grass]\n0.1 = 1,2\n0.5 = 2.0\n");
    ws_product *product = NULL;
    assert_ok(ws_product_load("p.ini", &product, &test_error));
    assert_true(ws_product_full_l_per_ha(product) == 4.5);
    ws_product_free(product);
    assert_ok(ws_file_copy(EXAMPLES "/weeder.ini", "m.ini", 1 << 20, &test_error));
    splice_file("m.ini", find_in_file("m.ini", "margin = 15"), 11, "MARGIN = 15.5", 13);
    ws_machine_file *file = NULL;
    assert_ok(ws_machine_file_read("m.ini", &file, &test_error));
    assert_true(ws_machine_of(file)->margin_mm == 15.5);
    ws_machine_file_free(file);
}

static void cameras(void **state)
{
    (void)state;
    ws_rgbd_camera camera = {.colour = {.width = 64, .height = 48, .fx = 60.5, .fy = 60.5},
                             .depth_unit_mm = 0.25};
    assert_ok(ws_rgbd_camera_write("camera.json", &camera, &test_error));
    find_in_file("camera.json", "60.5");
    assert_ok(ws_rgbd_camera_read("camera.json", &camera, &test_error));
    assert_true(camera.colour.fx == 60.5 && camera.depth_unit_mm == 0.25);
    camera.depth_unit_mm = 0.001;
    assert_fails(ws_rgbd_camera_write("camera.json", &camera, &test_error), "is 0.001,");
}

static void labels_and_weights(void **state)
{
    (void)state;
    assert_ok(ws_make_folder("0/images", &test_error));
    colour_picture_write("0/images/a.png", 64, 48);
    write_text("0/weights.csv", "IMAGE,WEIGHT\na.png,12.5\n");
    write_text("0/annotations.json", "{\"categories\":[{\"id\":1,\"name\":\"weed\"}],\"images\":[{\"id\":1,"
                                     "\"file_name\":\"a.png\",\"width\":64,\"height\":48}],"
                                     "\"annotations\":[{\"id\":1,\"image_id\":1,\"category_id\":1,\"bbox\":["
                                     "\"2.5\",4,10.25,8],\"segmentation\":[[2.5,4,12.75,4,3.0625,12]]}]}");
    /* Each format is made from the one before. */
    const ws_format formats[] = {WS_FORMAT_COCO, WS_FORMAT_LABELME, WS_FORMAT_YOLO, WS_FORMAT_VOC,
                                 WS_FORMAT_OURS};
    for (int i = 0; i < WS_COUNT(formats); i++) {
        ws_dataset set;
        ws_exported exported;
        const ws_path next = ws_path_of("%d", i + 1);
        assert_ok(ws_dataset_open(ws_path_of("%d", i).text, &(ws_classes){0}, &set, &test_error));
        assert_float_equal(set.items->plants->plants->x, 2.5, 1e-3);
        assert_float_equal(set.items->plants->plants->width, 10.25, 1e-3);
        assert_true(set.items->rows[0]->grams == 12.5);
        assert_ok(ws_make_folder(next.text, &test_error));
        assert_ok(ws_dataset_export(&set, &(ws_export_options){.format = formats[i]}, next.text, &(ws_job){0},
                                    &exported, &test_error));
        ws_dataset_free(&set);
    }
    find_in_file("1/annotations.json", "3.0625");
    find_in_file("3/labels/a.txt", " 0.16015625 ");
    find_in_file("4/train/Annotations/a.xml", "<xmax>12.75<");
    find_in_file("5/train/weights.csv", ",12.5");
}

static void *print_half(void *text)
{
    snprintf(text, 8, "%.1f", 0.5);
    return NULL;
}

static void our_own_threads(void **state)
{
    (void)state;
    char text[8] = "";
    ws_thread thread = {0};
    assert_ok(ws_thread_start(&thread, "test", print_half, text, &test_error));
    ws_thread_join(&thread);
    assert_string_equal(text, "0.5");
}

int main(void)
{
#define locale_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)
    const struct CMUnitTest tests[] = {locale_test(models), locale_test(product_and_machine_files),
                                       locale_test(cameras), locale_test(labels_and_weights),
                                       locale_test(our_own_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
