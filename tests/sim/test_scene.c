/* The generated field's depth and weights. */
#include <math.h>

#include "base/num.h"
#include "data/formats/annotations.h"
#include "data/formats/weights.h"
#include "sim/field.h"
#include "support/scratch.h"

enum { WIDTH = 320, HEIGHT = 240, PIXELS = WIDTH * HEIGHT, CAMERA_MM = 700 };

static ws_field_scene scenes[2];

static const ws_field_scene *render(int slot, uint64_t seed, double top_mm, float camera_height_mm)
{
    const ws_field_view view = {seed, -240, top_mm, 1.5F, WIDTH, HEIGHT};
    assert_ok(ws_field_render(&view, camera_height_mm, &scenes[slot], &test_error));
    return &scenes[slot];
}

/* The ground that a plant's pixels would cover from straight above. */
static double area_mm2(const ws_field_scene *scene, int plant)
{
    double sum = 0;
    for (int i = 0; i < PIXELS; i++)
        if (scene->owners[i] == plant)
            sum += pow(scene->view.mm_per_pixel *
                           (scene->camera_height_mm ? 1 - scene->heights_mm[i] / CAMERA_MM : 1),
                       2);
    return sum;
}

static void a_plant_is_the_same_from_any_camera(void **state)
{
    (void)state;
    int compared = 0, covered = 0;
    double areas[2] = {0};
    for (uint64_t seed = 0; seed < 4; seed++) {
        const ws_field_scene *a = render(0, seed, 3e6, 0), *b = render(1, seed, 3e6 + 30, CAMERA_MM);
        for (int i = 0; i < a->plant_count; i++)
            for (int j = 0; j < b->plant_count; j++) {
                const ws_field_plant *p = &a->plants[i], *q = &b->plants[j];
                if (p->id != q->id)
                    continue;
                assert_true(p->grams == q->grams && p->species == q->species &&
                            fabs(p->y_mm - q->y_mm) < 0.01);
                covered += p->covered > 0.1F;
                if (p->cut || q->cut || p->covered > 0 || q->covered > 0)
                    continue;
                areas[0] += area_mm2(a, i);
                areas[1] += area_mm2(b, j);
                compared++;
            }
    }
    assert_true(compared > 10 && covered > 3);
    assert_true(fabs(areas[1] / areas[0] - 1) <
                0.02); /* it would be 10% off if depth and picture disagreed */
}

static double correlation(const double *x, const double *y, int count, double *slope)
{
    double sx = 0, sy = 0, xx = 0, xy = 0, yy = 0;
    for (int i = 0; i < count; i++) {
        sx += x[i], sy += y[i];
        xx += x[i] * x[i], xy += x[i] * y[i], yy += y[i] * y[i];
    }
    *slope = (count * xy - sx * sy) / (count * xx - sx * sx);
    return *slope * sqrt((count * xx - sx * sx) / (count * yy - sy * sy));
}

static void weight_follows_area_and_then_height(void **state)
{
    (void)state;
    enum { ROOM = 200 };
    double areas[WS_FIELD_SPECIES][ROOM], grams[WS_FIELD_SPECIES][ROOM], statures[WS_FIELD_SPECIES][ROOM],
        slope = 0;
    int counts[WS_FIELD_SPECIES] = {0};
    for (uint64_t seed = 0; seed < 24; seed++) {
        const ws_field_scene *scene = render(0, seed, 0, 0);
        for (const ws_field_plant *p = scene->plants; p < scene->plants + scene->plant_count; p++) {
            if (p->cut || p->covered > 0)
                continue;
            const int i = counts[p->species]++;
            areas[p->species][i] = log(p->pixels);
            grams[p->species][i] = log((double)p->grams);
            statures[p->species][i] = p->height_mm / sqrt(p->pixels);
        }
    }
    for (int s = WS_FIELD_GRASS; s < WS_FIELD_SPECIES; s++) {
        assert_true(counts[s] > 20 && correlation(areas[s], grams[s], counts[s], &slope) > 0.9);
        for (int i = 0; i < counts[s]; i++)
            grams[s][i] -= slope * areas[s][i];
        assert_true(correlation(statures[s], grams[s], counts[s], &slope) > 0.5);
    }
}

static void the_sensor_sees_uneven_ground_with_holes(void **state)
{
    (void)state;
    ws_depth depth = {0};
    assert_fails(ws_field_sense_depth(render(0, 5, 0, 0), &depth, &test_error), "camera height");
    assert_fails(ws_field_render(&scenes[0].view, 100, &scenes[1], &test_error), "300 to");
    const ws_field_scene *scene = render(0, 5, 0, CAMERA_MM);
    assert_ok(ws_field_sense_depth(scene, &depth, &test_error));
    int holes = 0, nearest = UINT16_MAX, farthest = 0;
    for (int i = 0; i < PIXELS; i++) {
        holes += depth.values[i] == 0;
        assert_true((scene->owners[i] < 0) == (scene->mask.pixels[i] == WS_MASK_SOIL));
        assert_true(depth.values[i] == 0 || fabsf(depth.values[i] + scene->heights_mm[i] - CAMERA_MM) < 6);
        if (depth.values[i] && scene->owners[i] < 0) {
            nearest = ws_min(nearest, depth.values[i]);
            farthest = ws_max(farthest, depth.values[i]);
        }
    }
    assert_in_range(holes, PIXELS / 100, PIXELS / 8);
    assert_in_range(farthest - nearest, 20, 70);
    ws_depth_free(&depth);
}

static void the_files_of_a_set_agree(void **state)
{
    (void)state;
    const ws_field_set set = {.seed = 3, .val_images = 2, .width = WIDTH, .height = HEIGHT};
    assert_ok(ws_field_write_set("a", &set, NULL, &test_error));
    ws_annotations labels = {0};
    ws_weights weights = {0};
    ws_rgbd_camera camera;
    ws_depth depth = {0};
    ws_image mask = {0}, painted = {0};
    assert_ok(ws_coco_read("a/val/annotations.json", &labels, &test_error));
    assert_ok(ws_weights_read("a/val/weights.csv", WS_WEIGHTS_BY_IMAGE, &weights, &test_error));
    assert_ok(ws_rgbd_camera_read("a/val/camera.json", &camera, &test_error));
    assert_ok(
        ws_depth_read_for("a/val/depth/synthetic-val-0001.png", &camera, WIDTH, HEIGHT, &depth, &test_error));
    assert_in_range((int)ws_depth_median_mm(&depth), 580, 1010);
    assert_ok(ws_mask_read("a/val/masks/synthetic-val-0001.png", &mask, &test_error));
    assert_ok(ws_annotations_mask(&labels, &labels.images[1], &painted, &test_error));
    int differences = 0, row = 0;
    for (int i = 0; i < PIXELS; i++)
        differences += mask.pixels[i] != painted.pixels[i];
    assert_in_range(differences, 0, 10); /* slivers too small to annotate */
    for (const ws_annotated_image *image = labels.images; image < labels.images + labels.image_count; image++)
        for (const ws_annotation *plant = image->plants; plant < image->plants + image->count; plant++) {
            if (!plant->has_grams)
                continue;
            assert_true(labels.categories[plant->category].role == WS_MASK_WEED && plant->has_covered &&
                        plant->x > 0);
            assert_true(row < weights.count && weights.rows[row].annotation == plant->id);
            assert_true(weights.rows[row++].grams == plant->grams);
        }
    assert_true(row > 5 && row == weights.count);
    ws_annotations_free(&labels);
    ws_weights_free(&weights);
    ws_depth_free(&depth);
    ws_image_free(&mask);
    ws_image_free(&painted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_plant_is_the_same_from_any_camera),
                                       cmocka_unit_test(weight_follows_area_and_then_height),
                                       cmocka_unit_test(the_sensor_sees_uneven_ground_with_holes),
                                       scratch_test(the_files_of_a_set_agree)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ws_field_scene_free(&scenes[0]);
    ws_field_scene_free(&scenes[1]);
    return failures;
}
