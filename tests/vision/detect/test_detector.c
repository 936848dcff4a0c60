#include "support/allocations.h"
#include "support/plant_set.h"

#include <string.h>

#include <weedsight/detect.h>

#include "base/num.h"
#include "image/image.h"
#include "support/colour_model.h"
#include "vision/model/model.h"

typedef struct fixture {
    ws_graph graph;
    ws_model *model;
    ws_detector *detector;
    ws_image picture;
} fixture;

static ws_status start(fixture *f, const ws_detect_options *options)
{
    WS_TRY(ws_model_from_graph(&f->graph, &f->model, &test_error));
    return ws_detector_create(f->model, options, &f->detector, &test_error);
}

static void end(fixture *f)
{
    ws_image_free(&f->picture);
    ws_detector_free(f->detector);
    ws_model_free(f->model);
    ws_graph_free(&f->graph);
    *f = (fixture){0};
}

/* Squares of `side` in every `period`th cell of that size, green and red by turns along a row. */
static void sow(ws_image *picture, int width, int height, int side, int period)
{
    static const uint8_t colours[3][4] = {{40, 200, 40}, {200, 40, 40}, {100, 100, 100}};
    assert_ok(ws_image_reserve(picture, WS_PIXEL_RGBX, width, height, &test_error));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const bool plant = x / side % period == 0 && y / side % period == 0;
            memcpy(ws_image_row(picture, y) + (size_t)x * 4, colours[plant ? x / side / period % 2 : 2], 4);
        }
}

static void assert_found_once_each(const ws_detections *found, int side, int period)
{
    const int pitch = side * period, columns = ws_div_up(found->width, pitch);
    assert_int_equal(found->count, columns * ws_div_up(found->height, pitch));
    bool *seen = calloc((size_t)found->count, sizeof *seen);
    for (const ws_detection *plant = found->plants; plant < found->plants + found->count; plant++) {
        const int column = (int)plant->stem_x / pitch, row = (int)plant->stem_y / pitch;
        const float left = (float)(column * pitch), top = (float)(row * pitch), size = (float)side;
        const float got[] = {plant->box.left,   plant->box.top, plant->box.right,
                             plant->box.bottom, plant->stem_x,  plant->stem_y};
        assert_close(got,
                     ((float[]){left, top, left + size, top + size, left + size * 0.75F, top + size / 2}), 6,
                     1e-4F);
        assert_int_equal(plant->species, column % 2);
        assert_int_equal(plant->role, column % 2 ? WS_ROLE_WEED : WS_ROLE_CROP);
        assert_false(seen[row * columns + column]);
        seen[row * columns + column] = true;
    }
    free(seen);
}

static void boxes_are_in_the_pictures_pixels_and_a_frame_allocates_nothing(void **state)
{
    (void)state;
    fixture f = {0};
    cell_detector_build(&f.graph);
    assert_ok(start(&f, &(ws_detect_options){.threads = 2}));
    /* Halved to 104x64 and padded to 128, where the last column's plants repeat. */
    sow(&f.picture, 208, 128, 16, 3);
    ws_detections found;
    assert_ok(ws_detect_frame(f.detector, &f.picture.frame, &found, &test_error));
    const long before = allocation_count();
    assert_ok(ws_detect_frame(f.detector, &f.picture.frame, &found, &test_error));
    assert_int_equal(allocation_count(), before);
    assert_found_once_each(&found, 16, 3);
    end(&f);
}

static void thousands_of_plants_are_each_found_once_across_tiles(void **state)
{
    (void)state;
    fixture f = {0};
    cell_detector_build(&f.graph);
    assert_ok(start(&f, &(ws_detect_options){.threads = 1, .mm_per_pixel = 1}));
    sow(&f.picture, 1976, 1048, 8, 2);
    ws_detections found;
    assert_ok(ws_detect_frame(f.detector, &f.picture.frame, &found, &test_error));
    assert_true(found.count > 8000);
    assert_found_once_each(&found, 8, 2);
    end(&f);
}

static void a_wrong_model_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"weedsight.species", "1", "not those of a 'cells' head for 1 species"},
        {"weedsight.species", "3", "lacks weedsight.species.2"},
        {"weedsight.species.1", "dock", "not 'crop: NAME' or 'weed: NAME'"},
        {"weedsight.head", "queries", "not cells, anchors or list"},
        {"weedsight.head", "anchors", "lacks weedsight.anchors"},
    };
    fixture f = {0};
    for (int i = 0; i < WS_COUNT(cases); i++) {
        cell_detector_build(&f.graph);
        ws_graph_set_property(&f.graph, cases[i][0], cases[i][1]);
        assert_fails(start(&f, NULL), cases[i][2]);
        end(&f);
    }
    colour_model_build(&f.graph);
    assert_fails(start(&f, NULL), "is for 'weedsight segment'");
    end(&f);
    cell_detector_build(&f.graph);
    assert_fails(start(&f, &(ws_detect_options){.min_score = 30}), "a least score of 30");
    ws_segmenter *segmenter = NULL;
    assert_fails(ws_segmenter_create(f.model, NULL, &segmenter, &test_error), "is for 'weedsight detect'");
    end(&f);
}

static void outputs_that_overflow_give_an_error_and_no_plants(void **state)
{
    (void)state;
    fixture f = {0};
    cell_detector_build(&f.graph);
    ((float *)f.graph.tensors[f.graph.nodes[2].inputs[2]].data)[0] = 3e38F;
    assert_ok(start(&f, &(ws_detect_options){.threads = 1}));
    sow(&f.picture, 64, 64, 8, 4);
    ws_detections found;
    assert_fails(ws_detect_frame(f.detector, &f.picture.frame, &found, &test_error), "damaged");
    assert_int_equal(found.count, 0);
    end(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boxes_are_in_the_pictures_pixels_and_a_frame_allocates_nothing),
        cmocka_unit_test(thousands_of_plants_are_each_found_once_across_tiles),
        cmocka_unit_test(a_wrong_model_is_refused),
        cmocka_unit_test(outputs_that_overflow_give_an_error_and_no_plants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
