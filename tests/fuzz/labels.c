/* Label files, each in a data set of one picture, set/images/a.png. */
#include "base/file.h"
#include "data/formats/part.h"
#include "fuzz/targets.h"
#include "support/colour_model.h"
#include "support/labelled.h"

enum { WIDTH = 32, HEIGHT = 24, LARGEST_SIDE = 256 };

static void write_picture(void)
{
    assert_ok(ws_make_folder("set/images", &test_error));
    colour_picture_write("set/images/a.png", WIDTH, HEIGHT);
}

static void write_masked_picture(void)
{
    labelled_example_write("set", "a", WIDTH, HEIGHT);
}

static void write_yolo_names(void)
{
    write_picture();
    write_text("set/data.yaml", "names: [crop, weed]\n");
}

static void write_yolo_boxes(void)
{
    write_picture();
    assert_ok(ws_make_folder("set/labels", &test_error));
    write_text("set/labels/a.txt", "0 0.5 0.5 0.2 0.2\n");
}

static ws_status paint(const ws_annotations *all, const ws_annotated_image *image, ws_error *err)
{
    for (const ws_annotation *plant = image->plants; plant && plant < image->plants + image->count; plant++) {
        REQUIRE(plant->category >= 0 && plant->category < all->category_count);
        /* What strays by no more than rounding is left as it came. */
        REQUIRE(plant->x > -1 && plant->y > -1 && plant->width >= 0 && plant->height >= 0);
    }
    if (!image->labelled || image->width > LARGEST_SIDE || image->height > LARGEST_SIDE)
        return WS_OK;
    ws_image mask = {0};
    const ws_status status = ws_annotations_mask(all, image, &mask, err);
    ws_image_free(&mask);
    return status;
}

static ws_status read_plants(fuzz_input input, ws_error *err)
{
    (void)input;
    ws_part part = {0};
    ws_annotations all = {0};
    ws_status status = ws_part_open_images("set", WS_PART_TRAIN, &part, err);
    if (status == WS_OK)
        status = ws_part_annotations(&part, &all, err);
    for (int i = 0; status == WS_OK && i < all.image_count; i++)
        status = paint(&all, &all.images[i], err);
    if (status == WS_OK && !all.images[0].labelled)
        status = WS_FAIL(err, WS_ERR_FORMAT, "the picture got no labels");
    ws_annotations_free(&all);
    ws_part_free(&part);
    return status;
}

static ws_status read_mask(fuzz_input input, ws_error *err)
{
    (void)input;
    ws_part part = {0};
    ws_image mask = {0};
    ws_status status = ws_part_open("set", WS_PART_TRAIN, &part, err);
    if (status == WS_OK)
        status = ws_example_read_mask(&part.examples[0], WIDTH, HEIGHT, &mask, err);
    ws_image_free(&mask);
    ws_part_free(&part);
    return status;
}

const fuzz_target fuzz_labels[] = {{"coco", read_plants, "set/annotations.json", .begin = write_picture},
                                   {"yolo", read_plants, "set/labels/a.txt", .begin = write_yolo_names},
                                   {"yolo-yaml", read_plants, "set/data.yaml", .begin = write_yolo_boxes},
                                   {"voc", read_plants, "set/images/a.xml", .begin = write_picture},
                                   {"labelme", read_plants, "set/images/a.json", .begin = write_picture},
                                   {"labelmap", read_mask, "set/labelmap.txt", .begin = write_masked_picture},
                                   {"classes", read_mask, "set/classes.csv", .begin = write_masked_picture},
                                   {0}};
