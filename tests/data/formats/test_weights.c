#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "data/formats/weights.h"
#include "support/scratch.h"

static ws_weights weights;

static ws_status parse(const char *text, ws_weights_key key)
{
    return ws_weights_parse(text, strlen(text), "w.csv", key, &weights, &test_error);
}

static void spreadsheets_read_as_a_clean_file_does(void **state)
{
    (void)state;
    static const char *const files[] = {
        "image,species,grams\na.png,fat hen,3.25\nb.png,grass,1200\n",
        "image;species;grams\na.png;fat\u00A0hen;3,25\nb.png;grass;1\u202F200,000\n",
        "\xEF\xBB\xBFGrams;IMAGE;Species\r\n3,25;a.png;fat hen\r\n;;\r\n\r\n1.200,0;b.png;grass;a note\r\n",
        "Harvest, week 3; north\n\nsep=;\nImage;Species;Fresh weight (g)\na.png;fat "
        "hen;3,250\nb.png;grass;1200",
        "image\tnote\tspecies\tweight\r images\\a.png\t\tfat hen\xC2\xA0\t3.25 "
        "g\rc.png\t\tgrass\t\rb.png\t\tgrass\t1.2 kg\r",
        ",image,species,grams\n0,a.png,\"fat "
        "hen\",\"3,25\"\n,image,species,grams\n1,x/b.png,grass,1.2E+03\n,Total,,1203.25\n",
        "image,species,weight,unit\na.png,fat hen,3250,mg\nc.png,grass,NA,\nb.png,grass,\"1,200.00\",g\n"};
    for (int i = 0; i < WS_COUNT(files); i++) {
        assert_ok(parse(files[i], WS_WEIGHTS_BY_IMAGE));
        assert_int_equal(weights.count, 2);
        assert_string_equal(weights.rows[0].image, "a.png");
        assert_string_equal(weights.rows[0].species, "fat hen");
        assert_string_equal(weights.rows[1].image, "b.png");
        assert_true(fabs(weights.rows[0].grams - 3.25) + fabs(weights.rows[1].grams - 1200) < 1e-9);
        assert_true(weights.rows[1].annotation == -1);
    }
}

static void what_is_in_doubt_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "no column is headed image"},
        {"image;species;weight (kg)\na;b;1\n", "no column is headed grams"},
        {"image,weight (\xC2\xB5g)\na,1\n", "no column is headed grams"},
        {"image,grams,Grams\na,1,2\n", "two columns are headed grams"},
        {"image,grams\n\na,3,25\n", "w.csv: line 3: 3 cells under 2 headings"},
        {"image;grams\na;3,5\nb;1.234\n", "line 3: the point in 1.234 may part decimals or thousands"},
        {"image,grams\na,\"1,234\"\n", "the comma in 1,234"},
        {"image,grams\na,0\n", "\"0\" is no weight"},
        {"image,grams\na,-2\n", "\"-2\" is no weight"},
        {"image,grams\na,0x10\n", "is no weight"},
        {"image,grams\na,2 oz\n", "is no weight"},
        {"image;grams\na;03.05.2024\n", "is no weight"},
        {"image,grams,note\na,2,\"wet\nb,3,\n", "never closed"},
        {"image,grams\n,2\n", "a weight without its image"},
        {"image;grams;annotation\na;2;12.000\n", "plain digits"},
        {"image,grams,annotation\na,2,1.5\n", "no id"},
        {"image,species,grams\na,G\xE4nsefu\xDF,2\n", "CSV UTF-8"},
        {"image,species,grams\na,\"grass,2\nb,grass,3\n", "quote"}};
    for (int i = 0; i < WS_COUNT(cases); i++)
        assert_fails(parse(cases[i][0], WS_WEIGHTS_BY_IMAGE), cases[i][1]);
    assert_fails(ws_weights_parse("\xFF\xFEi\0", 4, "w.csv", WS_WEIGHTS_BY_IMAGE, &weights, &test_error),
                 "UTF-16");
}

static void a_balance_is_read_by_tag(void **state)
{
    (void)state;
    assert_ok(parse("Date;Sample ID;Net;Unit\n1.6.;B2;2,5;g\n1.6.;007;0,125;g\n1.6.;b2;2,5;g\n",
                    WS_WEIGHTS_BY_TAG));
    assert_true(weights.count == 3 && weights.rows[1].grams == 0.125 && weights.rows[1].line == 3);
    assert_true(ws_tags_match(weights.rows[1].tag, "7") && !ws_tags_match("70", "7") &&
                !ws_tags_match("0", ""));
    assert_fails(parse("tag,grams\n07,1\n8,1\n7,2\n", WS_WEIGHTS_BY_TAG),
                 "lines 2 and 4 give the tag 7 different");
}

static void written_rows_come_back_and_are_no_formulas(void **state)
{
    (void)state;
    const ws_weight_row rows[] = {
        {.image = "=a;b.png", .species = "a \"b\", c", .annotation = 12, .grams = 1.234},
        {.image = "b.png", .tag = "-5", .annotation = -1, .grams = 0.00002}};
    assert_ok(ws_weights_write("w.csv", rows, 2, &test_error));
    assert_ok(ws_weights_read("w.csv", WS_WEIGHTS_BY_IMAGE, &weights, &test_error));
    assert_string_equal(weights.rows[0].image, rows[0].image);
    assert_string_equal(weights.rows[0].species, rows[0].species);
    assert_string_equal(weights.rows[1].tag, "-5");
    assert_true(weights.rows[0].annotation == 12 && weights.rows[0].grams == 1.234 &&
                weights.rows[1].grams == 0.00002);
    assert_int_not_equal(find_in_file("w.csv", "'=a"), 0);
}

static void the_users_own_columns_and_unweighed_rows_are_written_again(void **state)
{
    (void)state;
    assert_ok(parse("plot;image;weight;unit;note;note;x\n=A1;a.png;2;kg;wet;\"two\nlines\";-3.5\n"
                    "B;b.png;;;eaten;;;in the margin\n",
                    WS_WEIGHTS_WHOLE));
    for (int turn = 0; turn < 2; turn++) {
        assert_ok(ws_weights_write("w.csv", weights.rows, weights.count, &test_error));
        char *text = read_text("w.csv");
        assert_string_equal(text, "image,species,grams,\"plot\",\"note\",\"note\",\"x\",\"note\"\n"
                                  "\"a.png\",\"\",2000,\"'=A1\",\"wet\",\"two\nlines\",-3.5,\n"
                                  "\"b.png\",\"\",,\"B\",\"eaten\",,,\"in the margin\"\n");
        free(text);
        assert_ok(ws_weights_read("w.csv", WS_WEIGHTS_WHOLE, &weights, &test_error));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spreadsheets_read_as_a_clean_file_does),
        cmocka_unit_test(what_is_in_doubt_is_refused), cmocka_unit_test(a_balance_is_read_by_tag),
        scratch_test(written_rows_come_back_and_are_no_formulas),
        scratch_test(the_users_own_columns_and_unweighed_rows_are_written_again)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ws_weights_free(&weights);
    return failures;
}
