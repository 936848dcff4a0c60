/* Reading other tools' files. tests/oracle holds the comparisons with those tools themselves. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "data/formats/given_boxes.h"
#include "data/formats/part.h"
#include "data/sets/weedcoco.h"
#include "support/colour_model.h"
#include "support/png_file.h"
#include "support/scratch.h"

#define BOM "\xEF\xBB\xBF"

static ws_part part;
static ws_annotations plants;
static ws_image mask;

static int leave(void **state)
{
    ws_part_free(&part);
    ws_annotations_free(&plants);
    ws_image_free(&mask);
    return scratch_leave(state);
}

/* Apostrophes stand for double quotes. */
static void put(const char *path, const char *text)
{
    ws_path copy = ws_path_of("%s", text);
    for (char *c = copy.text; (c = strchr(c, '\''));)
        *c = '"';
    assert_ok(ws_make_folder(ws_path_folder(path).text, &test_error));
    write_text(path, copy.text);
}

static void put_image(const char *path, int width, int height)
{
    assert_ok(ws_make_folder(ws_path_folder(path).text, &test_error));
    colour_picture_write(path, width, height);
}

static ws_status load(const char *data, ws_part_kind kind)
{
    ws_part_free(&part);
    ws_annotations_free(&plants);
    WS_TRY(ws_part_open_images(data, kind, &part, &test_error));
    return ws_part_annotations(&part, &plants, &test_error);
}

static ws_status load_mask(const char *data, int width, int height)
{
    ws_part_free(&part);
    WS_TRY(ws_part_open(data, WS_PART_TRAIN, &part, &test_error));
    return ws_example_read_mask(part.examples, width, height, &mask, &test_error);
}

static void check_plant(int index, const char *name, int role, double x, double y, double width,
                        double height)
{
    assert_true(index < plants.images->count);
    const ws_annotation *plant = &plants.images->plants[index];
    assert_string_equal(plants.categories[plant->category].name, name);
    assert_int_equal(plants.categories[plant->category].role, role);
    assert_close(((float[]){plant->x, plant->y, plant->width, plant->height}),
                 ((float[]){x, y, width, height}), 4, 1e-5F);
}

static void only_evident_roles_are_taken(void **state)
{
    (void)state;
    static const ws_class_role names[] = {{"Weeds", WS_MASK_WEED},
                                          {"grassy_weed", WS_MASK_WEED},
                                          {"crop 2", WS_MASK_CROP},
                                          {"weed: zea", WS_MASK_WEED},
                                          {"crop: dill weed", WS_MASK_CROP},
                                          {"background", WS_MASK_SOIL},
                                          {"soy", WS_NO_ROLE},
                                          {"non-weed", WS_NO_ROLE},
                                          {"volunteer crop", WS_NO_ROLE},
                                          {"crop_weed", WS_NO_ROLE},
                                          {"seaweed", WS_NO_ROLE},
                                          {"1", WS_NO_ROLE},
                                          {"weed-free", WS_NO_ROLE},
                                          {"", WS_NO_ROLE}};
    const ws_classes none = {0};
    for (int i = 0; i < WS_COUNT(names); i++)
        assert_int_equal(ws_classes_role(&none, names[i].name, WS_NO_ROLE), names[i].role);
    assert_int_equal(ws_classes_role(&none, "crop", WS_MASK_WEED), WS_NO_ROLE);
}

static void roboflows_project_name_is_no_role(void **state)
{
    (void)state;
    put_image("d/valid/a.jpg", 100, 50);
    put("d/valid/_annotations.coco.json",
        "{'categories':[{'id':0,'name':'weeds','supercategory':'none'},{'id':1,'name':'soy','supercategory':'"
        "weeds'},"
        "{'id':2,'name':'caruru','supercategory':'weeds'}],'images':[{'id':0,'file_name':'a.jpg','width':100,"
        "'height':50}],"
        "'annotations':[{'id':0,'image_id':0,'category_id':1,'bbox':[1,2,3,4]},"
        "{'id':1,'image_id':0,'category_id':2,'bbox':[90,2,13,4]}]}");
    assert_fails(load("d", WS_PART_VAL), "are 'soy', 'caruru' crop or weed?");
    put("d/classes.csv", BOM "Name;Role\r\n\r\n Soy ; Crop\r\ncaruru;weed;\r\n");
    assert_ok(load("d", WS_PART_VAL));
    assert_int_equal(plants.category_count, 2);
    check_plant(0, "soy", WS_MASK_CROP, 1, 2, 3, 4);
    check_plant(1, "caruru", WS_MASK_WEED, 90, 2, 10, 4);
    assert_int_equal(plants.clamped, 1);
    assert_fails(load_mask("d/valid", 100, 50), "its plants are only boxes");
    put("d/classes.csv", "soy,crop\nsoy,weed\n");
    assert_fails(load("d", WS_PART_VAL), "classes.csv: line 2: 'soy' is given as both crop and weed");
}

static void coco_keeps_what_it_does_not_know(void **state)
{
    (void)state;
    put_image("d/images/ble\u0301.JPG", 8, 4); /* as macOS spells it */
    put_image("d/images/new.png", 8, 4);
    put("d/annotations.json",
        BOM "{'info':{'by':'x'},'licenses':[1],\r\n'categories':[{'id':7,'name':'weed: lolium','colour':3},"
            "{'id':2,'name':'ignore'}],'images':[{'id':4,'file_name':'gone.jpg','width':8,'height':4},"
            "{'id':9,'file_name':'C:\\\\Users\\\\blé.jpg','width':8,'height':4,'flight':[1.5]}],"
            "'annotations':[{'id':5,'image_id':9,'category_id':7,'segmentation':[[0,0,2,0,2,4,0,4]],'tag':12,"
            "'grams':2.5,'keypoints':[1,2,2],'note':'é'},{'id':5,'image_id':9,'category_id':2,'bbox':[6,0,2,"
            "4]}]}");
    for (int pass = 0; pass < 2; pass++) {
        assert_ok(load("d", WS_PART_TRAIN));
        check_plant(0, "lolium", WS_MASK_WEED, 0, 0, 2, 4);
        const ws_annotation *plant = plants.images->plants;
        assert_true(plant->id == 5 && plant->has_stem && plant->stem_y == 2 && plant->grams == 2.5);
        assert_string_equal(plant->tag, "12");
        assert_string_equal(plant->extra, "{\"note\":\"é\"}");
        assert_string_equal(plants.images->extra, "{\"flight\":[1.5]}");
        assert_string_equal(plants.extra, "{\"info\":{\"by\":\"x\"},\"licenses\":[1]}");
        assert_non_null(strstr(plants.categories->extra, "\"colour\":3"));
        assert_true(plants.image_count == 3 && !plants.images[1].labelled);
        assert_string_equal(plants.images[2].stem, "gone");
        assert_int_equal(plants.images->patches->id, 5 + pass);
        assert_ok(ws_coco_write("d/annotations.json", &plants, &test_error));
    }
    assert_fails(load_mask("d", 8, 4), "new.png: it has no labels (1 of 2");
    assert_int_equal(remove("d/images/new.png"), 0);
    assert_ok(load_mask("d", 8, 4));
    assert_memory_equal(mask.pixels, ((uint8_t[]){2, 2, 0, 0, 0, 0, 255, 255}), 8);
    assert_fails(load_mask("d", 4, 8), "EXIF rotation");

    plants.images->plants->x = strtod("nan", NULL);
    assert_fails(ws_coco_write("d/annotations.json", &plants, &test_error), "finite numbers");
    assert_ok(load("d", WS_PART_TRAIN));
}

static void broken_coco_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"'image_id':2,'category_id':1", "entry 1 of \"annotations\": its image_id, 2,"},
        {"'image_id':1", "category_id"},
        {"'image_id':1,'category_id':1,'bbox':[0,0,1e300,1]", "bbox"},
        {"'image_id':1,'category_id':1,'segmentation':[[0,0,1,1,2,2,3]]", "polygon"},
        {"'image_id':1,'category_id':1,'segmentation':{'size':[4,8],'counts':[3,40]}", "do not add up"},
        {"'image_id':1,'category_id':1,'segmentation':{'size':[4,8],'counts':'ooooooooooooo'}",
         "do not add up"},
        {"'image_id':1,'category_id':1,'segmentation':{'size':[8,4],'counts':[32]}", "is not its image's"},
        {"'image_id':1,", "line 1 is not valid JSON"},
        {"'caf\xE9':1", "save the file as UTF-8"},
    };
    put_image("d/images/a.png", 8, 4);
    for (int i = 0; i < WS_COUNT(cases); i++) {
        put("d/annotations.json", ws_path_of("{'categories':[{'id':1,'name':'weed'}],'annotations':[{%s}],"
                                             "'images':[{'id':1,'file_name':'a.png','width':8,'height':4}]}",
                                             cases[i][0])
                                      .text);
        assert_fails(load("d", WS_PART_TRAIN), cases[i][1]);
    }
}

static void yolo_is_read_as_people_save_it(void **state)
{
    (void)state;
    put_image("d/images/train/a.jpg", 100, 50);
    put_image("d/images/train/b.jpg", 100, 50);
    put_image("d/images/val/c.jpg", 100, 50);
    put("d/data.yaml", BOM
        "path: C:\\sets\\d\r\ntrain: images\\train\r\nval: val.txt\r\nnames:\r\n  1: weed\r\n  0: maïs\r\n");
    put("d/val.txt", "\r\nC:\\sets\\d\\images\\val\\c.jpg\r\n");
    put("d/labels/train/a.txt",
        BOM "0 0.5 0.5 0.2 0.4\r\n\r\n1\t0,98 0,5 0,1 0,2 \r\n1 0.9 0.2 1.03 0.2 0.9 0.6");
    put("d/labels/val/c.txt", "");
    assert_fails(load("d", WS_PART_TRAIN), "is 'maïs' crop or weed?");
    put("d/classes.csv", "role,name\ncrop,mai\u0308s");
    assert_ok(load("d/data.yaml", WS_PART_TRAIN));
    check_plant(0, "maïs", WS_MASK_CROP, 40, 15, 20, 20);
    check_plant(1, "weed", WS_MASK_WEED, 93, 20, 7, 10);
    check_plant(2, "weed", WS_MASK_WEED, 90, 10, 10, 20);
    assert_int_equal(plants.clamped, 2);
    assert_true(plants.images[1].labelled && plants.images[1].count == 0);
    assert_ok(load("d", WS_PART_VAL));
    assert_string_equal(part.examples->stem, "c");

    static const char *const cases[][2] = {{"\n2 .5 .5 .1 .1", "a.txt: line 2: class 2 is not one"},
                                           {"0 50 25 10 10", "50 is not a share"},
                                           {"0 .5 .5", "after the class come"},
                                           {"weed .5 .5 .1 .1", "'weed' is not a number"},
                                           {"0 nan .5 .1 .1", "'nan' is not a number"}};
    for (int i = 0; i < WS_COUNT(cases); i++) {
        put("d/labels/train/a.txt", cases[i][0]);
        assert_fails(load("d", WS_PART_TRAIN), cases[i][1]);
    }
    put("d/labels/train/a.txt", "1 .5 .5 .1 .1");
    assert_int_equal(remove("d/data.yaml"), 0);
    assert_fails(load("d", WS_PART_TRAIN), "is 'class 1' crop or weed?");
}

static void the_yaml_file_that_is_named_is_the_one_that_is_read(void **state)
{
    (void)state;
    put_image("d/early/images/010.jpg", 10, 10);
    put_image("d/late/images/9.jpg", 10, 10);
    put("d/late/labels/9.txt", "0 .5 .5 .2 .2");
    put("d/data.yaml", "train: late\nnames: [weed, crop]\n");
    put("d/leek.yaml", "train: [early, late]\nval: NULL\nnames: [crop, weed]\n");
    assert_ok(load("d/leek.yaml", WS_PART_TRAIN));
    assert_true(part.count == 2 && !ws_data_has_val("d/leek.yaml"));
    check_plant(0, "crop", WS_MASK_CROP, 4, 4, 2, 2);
    put("d/data.yaml", "train: late\nnames: [weed, crop]\nnames: [crop, weed]\n");
    assert_fails(load("d", WS_PART_TRAIN), "line 3: 'names' is given twice");
    put("d/data.yaml", "train: list.txt\n");
    put("d/list.txt", "\n");
    assert_fails(load("d", WS_PART_TRAIN), "list.txt: it lists no images");
}

static void spaces_around_names_and_quotes_around_numbers_do_not_matter(void **state)
{
    (void)state;
    put_image("d/a.png", 8, 4);
    put("d/classes.csv", "fat\u00A0hen,weed\nsweet corn,crop\n");
    put("d/annotations.json",
        "{'categories':[{'id':1,'name':' fat hen '},{'id':2,'name':'sweet\u00A0corn'}],"
        "'images':[{'id':1,'file_name':'a.png','width':'8','height':'4'}],'annotations':["
        "{'image_id':1,'category_id':1,'bbox':[1,2,'3.50','1'],'iscrowd':'1','keypoints':['2','3','2'],"
        "'grams':'2.5'},{'image_id':1,'category_id':2,'bbox':[0,0,1,1],'grams':0}]}");
    assert_ok(load("d", WS_PART_TRAIN));
    check_plant(0, "fat hen", WS_MASK_WEED, 1, 2, 3.5, 1);
    check_plant(1, "sweet corn", WS_MASK_CROP, 0, 0, 1, 1);
    const ws_annotation *plant = plants.images->plants;
    assert_true(plant->crowd && plant->stem_y == 3 && plant->grams == 2.5 && !plant[1].has_grams);
}

static void voc_is_read_with_its_image_sets(void **state)
{
    (void)state;
    put_image("d/JPEGImages/a.jpg", 100, 50);
    put_image("d/JPEGImages/b.jpg", 100, 50);
    put("d/ImageSets/Main/val.txt", BOM "b \r\n\r\n");
    put("d/Annotations/b.xml",
        "<?xml version='1.0' "
        "encoding='ISO-8859-1'?>\r\n<annotation><size><width>0</width><height>0</height></size>"
        "<object><name>\r\n weed &amp; \xE9 "
        "</name><part><name>leaf</name><bndbox><xmin>7</xmin></bndbox></part>"
        "<bndbox><xmin>11</xmin><ymin>0</ymin><xmax>30.5</xmax><ymax>20</ymax></bndbox></object></"
        "annotation>");
    assert_ok(load("d", WS_PART_VAL));
    assert_true(part.count == 1 && plants.images->width == 100 && plants.clamped == 0);
    check_plant(0, "weed & é", WS_MASK_WEED, 10, 0, 20.5, 20);
    put("d/Annotations/b.xml", "<annotation>\n<object><name>weed</name></object></annotation>");
    assert_fails(load("d", WS_PART_VAL), "b.xml: line 2: an object needs");
    put("d/Annotations/b.xml", "<annotation><object>");
    assert_fails(load("d", WS_PART_VAL), "not valid XML");
    put("d/ImageSets/Main/val.txt", "b\nc\n");
    assert_fails(load("d", WS_PART_VAL), "lists 'c'");
}

static void labelme_groups_make_one_plant(void **state)
{
    (void)state;
    put_image("d/a.png", 8, 4);
    put("d/a.json", "{'shapes':[{'label':'stem','shape_type':'point','group_id':3,'points':[[4,1]]},"
                    "{'label':'crop','group_id':3,'points':[[0,0],[2,0],[2,4],[0,4]]},"
                    "{'label':'weed','group_id':null,'points':[[1,0],[4,0],[4,4],[1,4]]},"
                    "{'label':'crop','group_id':3,'points':[[6,0],[7,0],[7,4],[6,4]]}]}");
    assert_ok(load("d", WS_PART_TRAIN));
    assert_true(plants.images->count == 2 && plants.images->plants->stem_x == 4);
    check_plant(0, "crop", WS_MASK_CROP, 0, 0, 7, 4);
    assert_ok(load_mask("d", 8, 4));
    assert_memory_equal(mask.pixels, ((uint8_t[]){1, 1, 2, 2, 0, 0, 1, 0}), 8);
    put("d/a.json", "{'shapes':[{'label':'weed','shape_type':'line','points':[[0,0],[1,1]]}]}");
    assert_fails(load("d", WS_PART_TRAIN), "a.json: shape 1: a shape of type 'line'");
}

static ws_status load_row(const char *path, png_file file)
{
    file.width = 3;
    assert_ok(ws_make_folder(ws_path_folder(path).text, &test_error));
    png_file_write(path, file);
    return load_mask("d", 3, 1);
}

static void only_plants_are_numbered_for_weights(void **state)
{
    (void)state;
    put_image("d/a.png", 20, 20);
    put("d/a.json", "{'shapes':[{'label':'ignore','points':[[0,0],[5,0],[5,5]]},"
                    "{'label':'weed','points':[[9,9],[15,9],[15,15]]}]}");
    assert_ok(load("d", WS_PART_TRAIN));
    assert_true(plants.images[0].count == 1 && plants.images[0].plants[0].id == 1);
}

static void names_that_differ_only_in_how_an_accent_is_stored_are_refused(void **state)
{
    (void)state;
    put_image("d/e\u0301.png", 2, 2);
    put_image("d/\u00E9.png", 2, 2);
    assert_fails(load("d", WS_PART_TRAIN), "would share one mask");
}

static void a_picture_from_a_mac_finds_the_boxes_to_weigh(void **state)
{
    (void)state;
    put_image("d/images/e\u0301.png", 8, 4);
    put("d/annotations.json",
        "{'categories':[{'id':1,'name':'weed'}],'images':[{'id':1,'file_name':'\u00E9.png',"
        "'width':8,'height':4}],'annotations':[{'image_id':1,'category_id':1,'bbox':[0,0,2,2]}]}");
    ws_inputs inputs = {0};
    const ws_given_plants *const *given = NULL;
    assert_ok(ws_inputs_collect((const char *[]){"d/images"}, 1, &inputs, &test_error));
    assert_ok(ws_given_boxes(&inputs, NULL, &given, &test_error));
    assert_true(given[0] && given[0]->count == 1);
    ws_inputs_free(&inputs);
}

static void other_codings_need_a_class_map(void **state)
{
    (void)state;
    static const uint8_t soil_weed_crop[] = {WS_MASK_SOIL, WS_MASK_WEED, WS_MASK_CROP};
    const char *path = "d/masks/a.png";
    put_image("d/images/a.png", 3, 1);
    assert_fails(load_row(path, PNG_ROW(GRAY, 8, 0, 128, 255)), "classes.csv");
    put("d/classes.csv", "0,soil\n128,weed\n255,crop\n3,crop\n257,weed\n#0000FF,crop\n");
    assert_ok(load_row(path, PNG_ROW(GRAY, 8, 0, 128, 255)));
    assert_memory_equal(mask.pixels, soil_weed_crop, 3);
    assert_ok(load_row(path, PNG_ROW(GRAY, 16, 0, 257, 3)));
    assert_memory_equal(mask.pixels, soil_weed_crop, 3);
    assert_ok(load_row(path, PNG_ROW(RGB, 8, 0, 0, 0, 128, 128, 128, 0, 0, 255)));
    assert_memory_equal(mask.pixels, soil_weed_crop, 3);
    assert_fails(load_row(path, PNG_ROW(GRAY, 8, 0, 1, 3)), "unknown value 1 at x=1");
    assert_fails(load_row(path, PNG_ROW(RGB, 8, 0, 0, 0, 255, 0, 0, 0, 0, 0)), "unknown colour #ff0000");

    /* As the labelling page adds them to a set. */
    static const uint8_t ours[] = {WS_MASK_UNLABELLED, WS_MASK_CROP, WS_MASK_WEED};
    assert_ok(ws_mask_write(path, ours, 3, 1, &test_error));
    assert_ok(load_mask("d", 3, 1));
    assert_memory_equal(mask.pixels, ours, 3);
}

static void cvats_colours_mean_what_its_label_map_says(void **state)
{
    (void)state;
    const png_file row = PNG_ROW(RGB, 8, 0, 0, 0, 0, 255, 0, 255, 0, 0);
    put_image("d/JPEGImages/a.png", 3, 1);
    put("d/labelmap.txt", BOM
        "# label:color_rgb:parts:actions\r\nbackground:0,0,0::\r\nbeet:255,0,0::\r\nweed: x:0,255,0::\r\n");
    assert_fails(load_row("d/SegmentationClass/a.png", row), "labelmap.txt: is 'beet' crop or weed?");
    put("d/classes.csv", "beet,crop\n");
    assert_ok(load_mask("d", 3, 1));
    assert_memory_equal(mask.pixels, ((uint8_t[]){WS_MASK_SOIL, WS_MASK_WEED, WS_MASK_CROP}), 3);
    put("d/labelmap.txt", "beet:255,0,0::\nweed:255,0,0::\n");
    assert_fails(load_mask("d", 3, 1), "line 2: 'weed' has the colour of 'beet'");
}

#define BOX "0 0.5 0.5 0.5 0.5\n"

static void subfolders_keep_their_own_labels(void **state)
{
    (void)state;
    put("d/data.yaml", "train: images/train\nnames: [weed]\n");
    const char *const names[] = {"north/1", "south/1", "south/late/2"};
    for (int i = 0; i < WS_COUNT(names); i++) {
        put_image(ws_path_of("d/images/train/%s.png", names[i]).text, 8, 8);
        put(ws_path_of("d/labels/train/%s.txt", i == 2 ? "2" : names[i]).text, i == 1 ? BOX BOX : BOX);
    }
    assert_ok(load("d", WS_PART_TRAIN));
    assert_int_equal(part.count, 3);
    assert_string_equal(part.examples[1].stem, "south_1");
    assert_true(plants.images[0].count == 1 && plants.images[1].count == 2 && plants.images[2].count == 1);
    assert_null(plants.note);
    put("d/annotations.json",
        "{'categories': [{'id': 1, 'name': 'weed'}], 'images': [{'id': 1, 'width': null, "
        "'height': null, 'file_name': 'images/train/south/1.png'}], 'annotations': "
        "[{'image_id': 1, 'category_id': 1, 'bbox': [1, 1, 2, 2]}]}");
    assert_ok(load("d", WS_PART_TRAIN));
    assert_true(plants.images[1].count == 1 && plants.images[1].width == 8 && !plants.images[0].labelled);
    assert_non_null(strstr(plants.note, "does not list (2)"));
}

static void labels_that_match_nothing_are_named(void **state)
{
    (void)state;
    put_image("d/images/bed#3.png", 8, 8);
    put("d/classes.txt", "weed\n");
    put("d/labels/notes.txt", "3 beds were labelled\n");
    put("d/annotations.xml", "<annotations/>");
    assert_fails(load("d", WS_PART_TRAIN), "export the task as COCO");
    put("d/labels/bed_3.txt", BOX);
    assert_fails(load("d", WS_PART_TRAIN), "d/labels/bed_3.txt: no picture has this name (1 such");
    put_image("d/images/north.png", 8, 8);
    put("d/labels/north.txt", BOX);
    assert_fails(load("d", WS_PART_TRAIN), "while d/images/bed#3.png has no label file");
    put("d/labels/bed#3.txt", BOX);
    assert_ok(load("d", WS_PART_TRAIN));
    assert_non_null(strstr(plants.note, "1, such as d/labels/bed_3.txt"));
}

static void cvats_exports_mean_what_was_drawn(void **state)
{
    (void)state;
    put_image("d/images/default/a.png", 40, 40);
    put_image("d/images/Validation/b.png", 40, 40);
    put("d/annotations/instances_default.json",
        "{'categories': [{'id': 1, 'name': 'weed'}], 'images': [{'id': 1, 'width': 40, 'height': 40, "
        "'file_name': 'a.png'}], 'annotations': [{'image_id': 1, 'category_id': 1, 'bbox': [10, 18, 20, 4], "
        "'attributes': {'rotation': 90.0}}, {'image_id': 1, 'category_id': 1, 'iscrowd': 1, 'attributes': "
        "{'occluded': false}, 'segmentation': {'size': [40, 40], 'counts': [1, 5, 1594]}}]}");
    assert_true(ws_data_has_part("d", WS_PART_TRAIN));
    assert_ok(load("d", WS_PART_TRAIN));
    const ws_annotation *turned = plants.images[0].plants;
    assert_float_equal(turned->x, 18, 1e-9);
    assert_float_equal(turned->height, 20, 1e-9);
    assert_true(!strstr(turned->extra, "rotation") && !turned[1].crowd);
    put_image("d/images/Train/c.png", 40, 40);
    assert_fails(load("d", WS_PART_TRAIN), "d/images/default: this subset has labels");

    put_image("v/JPEGImages/a.png", 40, 40);
    put("v/Annotations/a.xml",
        "<annotation><object><name>weed</name><bndbox><xmin>11</xmin><ymin>19</ymin>"
        "<xmax>30</xmax><ymax>22</ymax></bndbox><attributes><attribute><name>rotation</name>"
        "<value>270.0</value></attribute></attributes></object></annotation>");
    assert_ok(load("v", WS_PART_TRAIN));
    assert_float_equal(plants.images[0].plants->height, 20, 1e-9);
}

static void masks_under_other_names_need_their_values_explained(void **state)
{
    (void)state;
    png_file row = PNG_ROW(GRAY, 8, 0, 255, 0);
    row.width = 3;
    put_image("d/images/1_image.png", 3, 1);
    put("d/annotations/.keep", "");
    png_file_write("d/annotations/1_annotation.png", row);
    assert_fails(load_mask("d", 3, 1), "d/annotations: which value");
    assert_int_equal(rename("d/annotations", "d/masks"), 0);
    assert_fails(load_mask("d", 3, 1), "say what 255 is");
    put("d/classes.csv", "0,soil\n255,weed\n");
    assert_ok(load_mask("d", 3, 1));
    assert_int_equal(mask.pixels[1], WS_MASK_WEED);
}

static void weedcoco_gets_names_that_it_allows(void **state)
{
    (void)state;
    const struct {
        ws_category ours;
        const char *theirs;
    } cases[] = {{{"Soy", .role = WS_MASK_CROP}, "crop: glycine max"},
                 {{"my beans", .role = WS_MASK_CROP}, "crop"},
                 {{"weed", .role = WS_MASK_WEED}, "weed"},
                 {{"Lolium_rigidum", .role = WS_MASK_WEED}, "weed: lolium rigidum"},
                 {{"wild mustard", .role = WS_MASK_WEED}, "weed: UNSPECIFIED"}};
    for (int i = 0; i < WS_COUNT(cases); i++)
        assert_string_equal(ws_weedcoco_name(&cases[i].ours).text, cases[i].theirs);
}

#define format_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_evident_roles_are_taken),
        format_test(roboflows_project_name_is_no_role),
        format_test(coco_keeps_what_it_does_not_know),
        format_test(broken_coco_is_refused_with_its_cause),
        format_test(yolo_is_read_as_people_save_it),
        format_test(the_yaml_file_that_is_named_is_the_one_that_is_read),
        format_test(spaces_around_names_and_quotes_around_numbers_do_not_matter),
        format_test(voc_is_read_with_its_image_sets),
        format_test(labelme_groups_make_one_plant),
        format_test(only_plants_are_numbered_for_weights),
        format_test(names_that_differ_only_in_how_an_accent_is_stored_are_refused),
        format_test(a_picture_from_a_mac_finds_the_boxes_to_weigh),
        format_test(other_codings_need_a_class_map),
        format_test(subfolders_keep_their_own_labels),
        format_test(labels_that_match_nothing_are_named),
        format_test(cvats_exports_mean_what_was_drawn),
        format_test(masks_under_other_names_need_their_values_explained),
        cmocka_unit_test(weedcoco_gets_names_that_it_allows),
        format_test(cvats_colours_mean_what_its_label_map_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
