/* Seeded random data sets keep, through each format and back, all that the format has a place for. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "base/random.h"
#include "data/formats/formats.h"
#include "data/formats/outline.h"
#include "data/sets/export.h"
#include "support/colour_model.h"
#include "support/scratch.h"

enum { WIDTH = 37, HEIGHT = 23, IMAGES = 4, SPECIES = 3, MOST_PLANTS = 4, SEEDS = 6 };

/* Each means something to YAML, XML, CSV, a spreadsheet, a label map or a mask's coding. */
static const char *const names[SEEDS * SPECIES] = {
    "0",  "1",    "no",   "a: b",     "#3",      "<é & \"ü\">", "=1+1",    "x,y;z", "null",
    "稗", "'tis", "role", "- [dock]", "#ff0000", "a\\b",        "fat hen", "255",   "~"};

static ws_dataset before, after;
static const ws_classes no_classes;

static int leave(void **state)
{
    ws_dataset_free(&before);
    ws_dataset_free(&after);
    return scratch_leave(state);
}

/* With none to three decimals, and often on the image's edge. */
static double random_place(ws_random *random, int size)
{
    const double unit = pow(10, ws_random_below(random, 4));
    return ws_limit(round(unit * size * ws_random_uniform(random, -0.1F, 1.1F)) / unit, 0, size);
}

/* Tangled polygons, or pixels with holes and loose pieces. */
static void random_outline(ws_random *random, ws_annotation *plant, ws_region *memory)
{
    const int polygons = ws_random_below(random, 3);
    for (int i = 0; i < polygons; i++) {
        const int points = 3 + ws_random_below(random, 5);
        double *xy = NULL;
        assert_ok(ws_annotation_add_polygon(plant, points, memory, &xy, &test_error));
        for (int n = 0; n < 2 * points; n++)
            xy[n] = random_place(random, n % 2 ? HEIGHT : WIDTH);
    }
    uint8_t pixels[WIDTH * HEIGHT];
    const int top = ws_random_below(random, HEIGHT - 4);
    for (int i = 0; i < WS_COUNT(pixels); i++)
        pixels[i] = i / WIDTH >= top && i / WIDTH < top + 8 && ws_random_chance(random, 0.6F);
    if (polygons == 0)
        assert_ok(ws_annotation_from_pixels(plant, pixels, WIDTH, HEIGHT, 1, memory, &test_error));
    ws_outline_measure(&plant->outline, HEIGHT, plant);
}

/* Its weight names it by its id or by its tag. */
static void add_random_plant(ws_random *random, ws_annotations *set, ws_annotated_image *image, int id,
                             FILE *weights)
{
    ws_annotation *plant = NULL;
    assert_ok(ws_annotations_add_plant(set, image, &plant, &test_error));
    *plant = (ws_annotation){.category = ws_random_below(random, SPECIES),
                             .id = id,
                             .has_stem = ws_random_chance(random, 0.5F),
                             .stem_x = random_place(random, WIDTH),
                             .stem_y = random_place(random, HEIGHT)};
    random_outline(random, plant, &set->memory);
    if (ws_random_chance(random, 0.5F))
        plant->tag = ws_region_printf(&set->memory, "t%d", id);
    fprintf(weights, plant->tag ? "%s,%d.25,,t%d\n" : "%s,%d.25,%d,\n", image->file_name, id, id);
}

static void write_random_set(ws_random *random, const char *const species[SPECIES], const char *folder)
{
    ws_annotations set = {0};
    for (int i = 0, index = 0; i < SPECIES; i++)
        assert_ok(ws_annotations_add_category(&set, species[i], WS_MASK_CROP + i % 2, &index, &test_error));
    assert_ok(ws_make_folder(folder, &test_error));
    FILE *weights = fopen(ws_path_join(folder, "weights.csv").text, "w");
    fputs("image,grams,annotation,tag\n", weights);
    for (int i = 0, id = 90; i < IMAGES; i++) {
        const ws_path name = ws_path_of("plot é.%d.png", 8 + i);
        ws_annotated_image *image = NULL;
        colour_picture_write(ws_path_join(folder, name.text).text, WIDTH, HEIGHT);
        assert_ok(ws_annotations_add_image(&set, name.text, WIDTH, HEIGHT, &image, &test_error));
        for (int count = i ? ws_random_below(random, MOST_PLANTS) : MOST_PLANTS; count > 0; count--)
            add_random_plant(random, &set, image, id--, weights);
    }
    assert_int_equal(fclose(weights), 0);
    assert_ok(ws_coco_write(ws_path_join(folder, "annotations.json").text, &set, &test_error));
    ws_annotations_free(&set);
}

static void check_same_mask(const ws_item *old, const ws_item *new)
{
    ws_image masks[2] = {0};
    assert_ok(ws_example_read_mask(old->example, WIDTH, HEIGHT, &masks[0], &test_error));
    assert_ok(ws_example_read_mask(new->example, WIDTH, HEIGHT, &masks[1], &test_error));
    assert_memory_equal(masks[0].pixels, masks[1].pixels, WIDTH * HEIGHT);
    ws_image_free(&masks[0]);
    ws_image_free(&masks[1]);
}

static void check_same_plant(const ws_annotation *old, const ws_annotation *new, unsigned lost,
                             ws_format format)
{
    const ws_category *was = &before.kinds.categories[old->category],
                      *is = &after.kinds.categories[new->category];
    assert_string_equal(was->name, is->name);
    assert_int_equal(was->role, is->role);
    /* A traced outline's box is that of its pixels. */
    if (format != WS_FORMAT_YOLO_POLYGONS || old->outline.polygon_count < 2)
        assert_close(((float[]){new->x, new->y, new->width, new->height}),
                     ((float[]){old->x, old->y, old->width, old->height}), 4, 1e-3F);
    if (!(lost >> WS_FACT_STEMS & 1))
        assert_true(new->has_stem == old->has_stem &&
                    (!old->has_stem || hypot(new->stem_x - old->stem_x, new->stem_y - old->stem_y) < 1e-3));
    if (old->tag && !(lost >> WS_FACT_DETAILS & 1))
        assert_string_equal(new->tag, old->tag);
}

static void check_same_item(const ws_item *old, const ws_item *new, unsigned lost, ws_format format)
{
    assert_string_equal(old->example->stem, new->example->stem);
    if (!(lost >> WS_FACT_OUTLINES & 1))
        check_same_mask(old, new);
    assert_int_equal(old->row_count, new->row_count);
    if (lost >> WS_FACT_PLANTS & 1)
        return;
    assert_int_equal(old->plants->count, new->plants->count);
    for (int i = 0; i < old->plants->count; i++) {
        check_same_plant(&old->plants->plants[i], &new->plants->plants[i], lost, format);
        assert_true(old->rows[i]->grams == new->rows[i]->grams);
        assert_ptr_equal(ws_weights_find_plant(new->rows[i], new->plants), &new->plants->plants[i]);
    }
}

static void what_is_not_said_to_be_lost_comes_back(void **state)
{
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        ws_random random = ws_random_stream(1, (uint64_t)seed);
        const ws_path source = ws_path_of("%d", seed);
        write_random_set(&random, names + SPECIES * seed, source.text);
        ws_dataset_free(&before);
        assert_ok(ws_dataset_open(source.text, &no_classes, &before, &test_error));
        for (ws_format format = 0; format < WS_FORMATS; format++) {
            const ws_path copy = ws_path_of("%d-%s", seed, ws_format_names[format]);
            ws_exported exported;
            assert_ok(ws_make_folder(copy.text, &test_error));
            assert_ok(ws_dataset_export(&before, &(ws_export_options){.format = format}, copy.text,
                                        &(ws_job){0}, &exported, &test_error));
            ws_dataset_free(&after);
            assert_ok(ws_dataset_open(copy.text, &no_classes, &after, &test_error));
            assert_int_equal(after.count, IMAGES);
            for (int i = 0; i < IMAGES; i++)
                check_same_item(&before.items[i], &after.items[i], exported.lost, format);
        }
    }
}

static void coco_keeps_every_coordinate(void **state)
{
    (void)state;
    enum { POINTS = 500 };
    ws_annotations sets[2] = {0};
    ws_annotated_image *image = NULL;
    ws_annotation *plant = NULL;
    double *xy = NULL;
    assert_ok(ws_annotations_add_image(sets, "a.png", WIDTH, HEIGHT, &image, &test_error));
    assert_ok(ws_annotations_add_plant(sets, image, &plant, &test_error));
    assert_ok(ws_annotations_add_category(sets, "weed", WS_MASK_WEED, &plant->category, &test_error));
    assert_ok(ws_annotation_add_polygon(plant, POINTS, &sets->memory, &xy, &test_error));
    ws_random random = {1};
    for (int i = 0; i < 2 * POINTS; i++) {
        const int most = (int)pow(10, ws_random_below(&random, 7));
        xy[i] = (ws_random_below(&random, 2 * most + 1) - most) / pow(10, ws_random_below(&random, 9));
    }
    assert_ok(ws_coco_write("a.json", sets, &test_error));
    assert_ok(ws_coco_read("a.json", &sets[1], &test_error));
    assert_memory_equal(sets[1].images->plants->outline.polygons->xy, xy, 2 * POINTS * sizeof *xy);
    plant->area = 1;
    xy[7] = INFINITY;
    assert_fails(ws_coco_write("a.json", sets, &test_error), "finite numbers");
    ws_annotations_free(&sets[0]);
    ws_annotations_free(&sets[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(what_is_not_said_to_be_lost_comes_back, scratch_enter, leave),
        scratch_test(coco_keeps_every_coordinate)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
