/* The labelling site, asked without a socket. tests/oracle/test_label_page.py drives the page itself. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "data/formats/weights.h"
#include "support/colour_model.h"
#include "support/labelled.h"
#include "support/program.h"
#include "support/site.h"
#include "support/weights_file.h"
#include "web/label_site.h"

enum { WIDTH = 96, HEIGHT = 64 };

static ws_labelling labelling;
static ws_labeller *labeller;
static json_t *answer;
static char root[PATH_MAX];

#define DOCK "{'species':'dock','role':'weed','box':[1,2,30,4],'stem':[5.5,3],'tag':'007','grams':null}"

static ws_status reopen(void)
{
    ws_labeller_free(labeller);
    return ws_labeller_open(&labelling, &labeller, &test_error);
}

/* Pictures "0" and "2" have no mask. */
static int enter(void **state)
{
    scratch_enter(state);
    labelled_part_write("set", 3);
    unlink("set/masks/0.png");
    unlink("set/masks/2.png");
    assert_non_null(realpath("set", root));
    labelling = (ws_labelling){.dir = "set", .vegetation = true, .threads = 1};
    return 0;
}

static int leave(void **state)
{
    ws_labeller_free(labeller);
    json_decref(answer);
    labeller = NULL;
    answer = NULL;
    return scratch_leave(state);
}

/* A POST if there is a body. Returns the code, and sets `answer`. */
static int ask(const char *path, const char *name, const char *body)
{
    const ws_site site = ws_labeller_site(labeller);
    return site_take_json(site_ask(&site, path, (ws_http_field){"name", name}, body), &answer);
}

static json_int_t number(const char *key)
{
    assert_true(json_is_integer(json_object_get(answer, key)));
    return json_integer_value(json_object_get(answer, key));
}

static const char *refusal(void)
{
    return json_string_value(json_object_get(answer, "error"));
}

static json_int_t revision_of(const char *name)
{
    assert_int_equal(ask("/api/sheet", name, NULL), 200);
    return number("revision");
}

/* Every row is `row`. `plants` has single quotes for double ones. */
static int save_from(json_int_t revision, const char *name, const char *kind, const char *row,
                     const char *plants)
{
    char body[8192];
    int length =
        sprintf(body, "{'root':'%s','kind':'%s','revision':%lld,'sheet':{'version':1,'plants':[%s],'rows':[",
                root, kind, revision, plants);
    for (int y = 0; y < HEIGHT; y++)
        length += sprintf(body + length, "'%s'%s", row, y + 1 < HEIGHT ? "," : "]}}");
    for (char *quote = body; (quote = strchr(quote, '\''));)
        *quote = '"';
    return ask("/api/sheet", name, body);
}

static int save(const char *name, const char *kind, const char *row, const char *plants)
{
    return save_from(revision_of(name), name, kind, row, plants);
}

static void assert_file_has(const char *path, const char *part, bool has)
{
    char *text = read_text(path);
    assert_int_equal(strstr(text, part) != NULL, has);
    free(text);
}

static int trainable_images(void)
{
    ws_part part;
    assert_ok(ws_part_open("set", WS_PART_TRAIN, &part, &test_error));
    const int count = part.count;
    ws_part_free(&part);
    return count;
}

static void only_a_confirmation_makes_a_label(void **state)
{
    (void)state;
    assert_ok(reopen());
    revision_of("0");
    assert_int_equal(count_entries("set"), 2);
    assert_int_equal(save("0", "draft", "s90c2w3u1", DOCK), 200);
    assert_int_equal(trainable_images(), 1);
    assert_false(file_exists("set/annotations.json"));

    const json_int_t drafted = number("revision");
    assert_ok(reopen());
    assert_int_equal(save_from(drafted, "0", "confirm", "s90c2w3u1", DOCK), 200);
    assert_int_equal(number("revision"), drafted);
    assert_int_equal(count_entries("set/labelling/drafts"), 0);
    assert_int_equal(trainable_images(), 2);
    ws_image mask = {0};
    assert_ok(ws_mask_read("set/masks/0.png", &mask, &test_error));
    assert_memory_equal(ws_image_row(&mask, HEIGHT - 1) + 89, "\0\1\1\2\2\2\377", 7);
    ws_image_free(&mask);
    assert_ok(reopen());
    assert_int_equal(revision_of("0"), drafted);

    assert_int_equal(save("0", "draft", "w96", ""), 200);
    assert_int_equal(save("0", "discard", "w96", ""), 200);
    assert_int_equal(number("revision"), drafted);
    assert_int_equal(save("0", "withdraw", "s90c2w3u1", DOCK), 200);
    assert_int_equal(trainable_images(), 1);
    assert_file_has("set/annotations.json", "0.png", false);
    assert_int_equal(revision_of("0"), drafted);
}

static void a_picture_with_unboxed_plants_is_kept_from_a_detector(void **state)
{
    (void)state;
    assert_ok(reopen());
    assert_int_equal(save("0", "confirm", "w96", DOCK), 200);
    assert_int_equal(save("1", "confirm", "s95w1", ""), 200);
    assert_int_equal(save("2", "confirm", "s96", ""), 200);
    assert_file_has("set/annotations.json", "images/1.png", false);
    assert_file_has("set/annotations.json", "images/2.png", true);
}

static void a_stale_save_is_refused_and_a_repeated_one_is_not(void **state)
{
    (void)state;
    assert_ok(reopen());
    const json_int_t opened = revision_of("0");
    for (int i = 0; i < 2; i++)
        assert_int_equal(save_from(opened, "0", "confirm", "c96", DOCK), 200);
    const json_int_t stored = number("revision");
    assert_int_equal(save_from(opened, "0", "draft", "w96", DOCK), 409);
    assert_int_equal(save_from(opened, "0", "confirm", "c96", ""), 409);
    assert_int_equal(revision_of("0"), stored);
    labelled_mask_write("set/masks/0.png", WIDTH, HEIGHT, WS_MASK_WEED);
    assert_int_equal(save_from(stored, "0", "draft", "s96", DOCK), 409);
    root[1] = '?';
    assert_int_equal(save("2", "confirm", "s96", ""), 400);
    assert_contains(refusal(), "another folder");
}

static void a_bad_sheet_stores_nothing(void **state)
{
    (void)state;
    assert_ok(reopen());
    static const char *const rows[] = {"s95",    "s97",  "s48s48", "x96",
                                       "s-1c97", "s096", "",       "s99999999999999999999"};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        assert_int_equal(save("0", "confirm", rows[i], ""), 422);
    static const char *const plants[] = {
        "7",
        "{'species':'a','role':'soil','box':[1,1,1,1],'stem':null,'tag':'','grams':null}",
        "{'species':'a','role':'weed','box':[90,1,9,1],'stem':null,'tag':'','grams':null}",
        "{'species':'a','role':'weed','box':[1,1,1,1],'stem':[1e300,1],'tag':'','grams':null}",
        "{'species':'a','role':'weed','box':[1,1,1,1],'stem':null,'tag':'','grams':-2}",
        "{'species':'','role':'weed','box':[1,1,1,1],'stem':null,'tag':'','grams':null}"};
    for (size_t i = 0; i < sizeof plants / sizeof *plants; i++)
        assert_int_equal(save("0", "confirm", "s96", plants[i]), 422);
    assert_int_equal(save("0", "keep", "s96", ""), 400);
    assert_int_equal(count_entries("set"), 2);

    assert_int_equal(save("0", "confirm", "s96", DOCK), 200);
    assert_int_equal(save("2", "confirm", "s96",
                          "{'species':'dock','role':'crop','box':[1,1,1,1],'stem':null,'tag':'','grams':1}"),
                     400);
    assert_contains(refusal(), "already a weed");
    assert_int_equal(save("2", "confirm", "s96",
                          "{'species':'dock ','role':'crop','box':[1,1,1,1],'stem':null,'tag':'','grams':1}"),
                     400);
    assert_false(file_exists("set/masks/2.png"));
}

static void nothing_outside_the_folder_is_served(void **state)
{
    (void)state;
    labelled_example_write("other", "private", WIDTH, HEIGHT);
    assert_int_equal(symlink("../../other/images/private.png", "set/images/link.png"), 0);
    assert_int_equal(symlink("../../other/masks/private.png", "set/masks/2.png"), 0);
    assert_ok(reopen());
    assert_int_equal(ask("/api/picture", "0", NULL), 200);
    assert_int_equal(ask("/api/picture", "../../other/images/private", NULL), 404);
    assert_int_equal(ask("/api/picture", NULL, NULL), 404);
    assert_int_equal(ask("/api/picture", "link", NULL), 422);
    assert_int_equal(ask("/api/sheet", "2", NULL), 422);
    assert_contains(refusal(), "leads out of the folder");
    assert_int_equal(symlink("../other", "set/labelling"), 0);
    assert_fails(reopen(), "leads out of the folder");
}

static void folders_that_would_come_to_harm_are_refused(void **state)
{
    (void)state;
    assert_ok(reopen());
    ws_labeller *second = NULL;
    assert_fails(ws_labeller_open(&labelling, &second, &test_error), "another 'weedsight label'");
    ws_labeller_free(second);
    assert_ok(ws_make_folder("set/labels", &test_error));
    write_text("set/labels/0.txt", "0 0.5 0.5 0.1 0.1\n");
    assert_fails(reopen(), "dataset convert");
}

static void a_folder_called_images_gets_its_remedy_and_one_inside_it_opens(void **state)
{
    (void)state;
    labelling.dir = "set/images/";
    assert_fails(reopen(), "the folder above it");
    assert_ok(ws_make_folder("home/images", &test_error));
    assert_int_equal(rename("set/images", "home/images/monday"), 0);
    labelling.dir = "home/images/monday";
    assert_non_null(realpath(labelling.dir, root));
    assert_ok(reopen());
    assert_int_equal(save("1", "confirm", "w96", ""), 200);
    assert_ok(reopen());
    assert_int_equal(ws_labeller_counts(labeller).confirmed, 1);
}

/* Another tool's file, whose ids start at 0. `name` has a dock with an outline. */
static void write_dock(const char *name)
{
    write_text("set/annotations.json",
               ws_path_of("{\"categories\":[{\"id\":4,\"name\":\"dock\",\"supercategory\":\"weed\"}],"
                          "\"images\":[{\"id\":1,\"file_name\":\"%s\",\"width\":96,\"height\":64}],"
                          "\"annotations\":[{\"id\":0,\"image_id\":1,\"category_id\":4,\"bbox\":[1,2,30,4],"
                          "\"stage\":\"BBCH 12\","
                          "\"segmentation\":[[1,2,31,2,17.25,6]]}]}",
                          name)
                   .text);
}

static void outlines_without_a_mask_are_not_hidden_from_training(void **state)
{
    (void)state;
    write_dock("2.png");
    assert_fails(reopen(), "2.png: this has outlines and no mask");
}

static void a_name_from_a_mac_finds_its_plants(void **state)
{
    (void)state;
    assert_int_equal(rename("set/images/1.png", "set/images/e\u0301.png"), 0);
    assert_int_equal(rename("set/masks/1.png", "set/masks/e\u0301.png"), 0);
    write_dock("\u00E9.png");
    assert_ok(reopen());
    assert_int_equal(ask("/api/sheet", "\u00E9", NULL), 200);
    assert_int_equal(json_array_size(json_object_get(json_object_get(answer, "sheet"), "plants")), 1);
}

static void what_the_page_does_not_show_survives_edits(void **state)
{
    (void)state;
    write_dock("1.png");
    write_text("set/weights.csv",
               "image,cultivar,grams,annotation,plot\n1.png,curled,80,0,north\n2.png,,,,flooded\n");
    assert_ok(reopen());
    const char *weighed = "{'species':'dock','role':'weed','box':[1,2,30,4],'stem':null,'tag':'','grams':80}";
    assert_int_equal(save("1", "withdraw", "w96", weighed), 200);
    assert_file_has("set/annotations.json", "17.25", false);
    assert_file_has("set/weights.csv", "north", false);
    assert_file_has("set/labelling/annotations-before.json", "17.25", true);
    assert_int_equal(save("1", "confirm", "w96", weighed), 200);
    assert_file_has("set/annotations.json", "17.25", true);

    const char *moved =
        "{'species':'dock','role':'weed','box':[2,2,30,4],'stem':null,'tag':'a\\tb','grams':81}";
    assert_int_equal(save("1", "confirm", "w96", moved), 200);
    assert_file_has("set/annotations.json", "BBCH 12", true);
    assert_file_has("set/annotations.json", "\"id\":1,\"image_id\"", true);
    assert_file_has("set/weights.csv", "\"curled\",81,1,\"a\\x09b\",\"north\"", true);
    assert_file_has("set/weights.csv", "flooded", true);
    assert_ok(reopen());
    const char *too_heavy =
        "{'species':'dock','role':'weed','box':[2,2,30,4],'stem':null,'tag':'','grams':2e5}";
    assert_int_equal(save("1", "confirm", "w96", too_heavy), 422);
}

static void a_tag_that_is_used_again_leaves_the_earlier_weight(void **state)
{
    (void)state;
    assert_ok(reopen());
    assert_int_equal(save("0", "confirm", "w96", DOCK), 200);
    assert_int_equal(ask("/api/balance", NULL, "tag,grams\n8,1\n"), 200);
    assert_int_equal(json_array_size(json_object_get(answer, "unweighed")), 1);
    assert_int_equal(ask("/api/balance", NULL, "tag,grams\n7,12.5\n7,12.5\n"), 200);
    assert_int_equal(json_array_size(json_object_get(answer, "unused")), 0);
    assert_int_equal(save("2", "confirm", "w96", DOCK), 200);
    assert_int_equal(ask("/api/balance", NULL, "tag,grams\n7,3.5\n"), 200);
    assert_int_equal(number("plants"), 1);
    assert_int_equal(json_array_size(json_object_get(answer, "kept")), 1);
    assert_file_has("set/weights.csv", "\"0.png\",\"dock\",12.5", true);
    assert_file_has("set/weights.csv", "\"2.png\",\"dock\",3.5", true);
}

static void weights_join_by_tag_and_other_records_stay(void **state)
{
    (void)state;
    write_text(
        "set/annotations.json",
        "{\"info\":{\"year\":1999},\"categories\":[{\"id\":4,\"name\":\"dock\",\"supercategory\":\"weed\"}],"
        "\"images\":[{\"id\":1,\"file_name\":\"images/1.png\",\"width\":96,\"height\":64}],"
        "\"annotations\":[{\"id\":9,\"image_id\":1,\"category_id\":4,\"bbox\":[1,2,30,4],"
        "\"segmentation\":[[1,2,31,2,17.25,6]]}]}");
    write_text("set/weights.csv", "image,species,grams,plot\n2.png,cos,80,north\n");
    assert_ok(reopen());
    assert_int_equal(save("1", "confirm", "w96", DOCK), 200);
    assert_int_equal(save("0", "draft", "w96", DOCK), 200);
    assert_int_equal(ask("/api/balance", NULL, "tag,grams\n7,heavy\n"), 422);
    assert_int_equal(ask("/api/balance", NULL, "\xEF\xBB\xBFTag;Weight (g)\r\n8;3\r\n7;12,5\r\n"), 200);
    assert_int_equal(number("plants"), 2);
    assert_string_equal(json_string_value(json_array_get(json_object_get(answer, "unused"), 0)), "8");

    assert_file_has("set/annotations.json", "17.25", true);
    assert_file_has("set/annotations.json", "1999", true);
    assert_file_has("set/labelling/drafts/0.json", "12.5", true);
    assert_file_has("set/labelling/weights-before.csv", "north", true);
    assert_file_has("set/weights.csv", "north", true);
    ws_weights weights = {0};
    assert_ok(ws_weights_read("set/weights.csv", WS_WEIGHTS_BY_IMAGE, &weights, &test_error));
    assert_int_equal(weights.count, 2);
    assert_true(weights.rows[0].grams == 80 && weights.rows[1].grams == 12.5);
    assert_int_equal(weights.rows[1].annotation, 9);
    ws_weights_free(&weights);
}

static void the_model_ranks_and_proposes_without_writing(void **state)
{
    (void)state;
    labelling.vegetation = false;
    assert_ok(reopen());
    assert_int_equal(ask("/api/proposal", "0", NULL), 200);
    assert_int_equal(json_array_size(json_object_get(answer, "rows")), HEIGHT);
    for (const double until_s = ws_clock_s() + 120;; usleep(10000)) {
        assert_int_equal(ask("/api/status", NULL, NULL), 200);
        if (number("ranked") == 3)
            break;
        assert_true(ws_clock_s() < until_s);
    }
    assert_int_equal(ask("/api/queue", NULL, NULL), 200);
    const json_t *doubts = json_object_get(answer, "doubts");
    assert_in_range(json_integer_value(json_array_get(doubts, 0)), 1, 666667);
    assert_true(json_integer_value(json_array_get(doubts, 1)) == -1);
    assert_int_equal(count_entries("set"), 2);
    assert_int_equal(count_entries("set/masks"), 1);
}

/* The proposal's letter for the first plant in a row of pixels. */
static char first_plant_in_row(int y)
{
    const char *row = json_string_value(json_array_get(json_object_get(answer, "rows"), (size_t)y));
    return row[strcspn(row, "cw")];
}

static void taps_decide_the_classes_of_untapped_pictures(void **state)
{
    (void)state;
    colour_model_write("colour.onnx");
    dinov2_file_write("teacher.safetensors", "{}");
    labelling = (ws_labelling){.dir = "set", .model = "colour.onnx", .threads = 1};
    assert_ok(reopen());
    assert_int_equal(ask("/api/proposal", "2", NULL), 200);
    assert_int_equal(first_plant_in_row(8), 'c');
    assert_int_equal(first_plant_in_row(HEIGHT - 4), 'w');

    labelling.lesson = (ws_teach_options){
        .taps = "taps.csv", .from = "colour.onnx", .teacher = "teacher.safetensors", .threads = 1};
    assert_int_equal(reopen(), WS_ERR_IO);
    write_text("taps.csv", "image,x,y,label\n0.png,20,12,weed\n");
    assert_int_equal(reopen(), WS_ERR_ARGUMENT);
    assert_non_null(strstr(test_error.message, "both kinds"));
    write_text("taps.csv", "image,x,y,label\n0.png,20,12,weed\n0.png,88,58,crop\n");
    assert_ok(reopen());
    assert_int_equal(ask("/api/proposal", "2", NULL), 200);
    assert_int_equal(first_plant_in_row(8), 'w');
    assert_int_equal(first_plant_in_row(HEIGHT - 4), 'c');
    assert_int_equal(count_entries("set/masks"), 1);
}

int main(void)
{
#define label_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)
    const struct CMUnitTest tests[] = {
        label_test(only_a_confirmation_makes_a_label),
        label_test(a_picture_with_unboxed_plants_is_kept_from_a_detector),
        label_test(a_stale_save_is_refused_and_a_repeated_one_is_not),
        label_test(a_bad_sheet_stores_nothing),
        label_test(nothing_outside_the_folder_is_served),
        label_test(folders_that_would_come_to_harm_are_refused),
        label_test(a_folder_called_images_gets_its_remedy_and_one_inside_it_opens),
        label_test(outlines_without_a_mask_are_not_hidden_from_training),
        label_test(a_name_from_a_mac_finds_its_plants),
        label_test(what_the_page_does_not_show_survives_edits),
        label_test(a_tag_that_is_used_again_leaves_the_earlier_weight),
        label_test(weights_join_by_tag_and_other_records_stay),
        label_test(taps_decide_the_classes_of_untapped_pictures),
        label_test(the_model_ranks_and_proposes_without_writing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
