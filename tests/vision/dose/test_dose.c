#include <math.h>
#include <stdio.h>

#include "base/num.h"
#include "support/scratch.h"
#include "vision/dose/dose_json.h"

#define LABEL "[product]\nname = Test\nlowest_l_per_ha = 1\nhighest_l_per_ha = 4\n"
#define CURVE "slope = 2\ned50_l_per_ha = 0.5\ned50_at_grams = 2\ned50_exponent = 0.5\n"
#define PRODUCT LABEL "[fat hen]\n1 = 0.5\n3 = 2.5\n10 = 3\n[grass]\n" CURVE "control_percent = 90\n"

#define assert_near(got, want) assert_true(fabs((got) - (want)) < 1e-9)

static ws_product *product;

static ws_status load(const char *text)
{
    ws_product_free(product);
    product = NULL;
    write_text("p.ini", text);
    return ws_product_load("p.ini", &product, &test_error);
}

static ws_dose_plant weed(const char *species, double upper_grams)
{
    return (ws_dose_plant){true, species, true, 0.8 * upper_grams, upper_grams, 0.002, false};
}

static void assert_dose(ws_dose_plant plant, double l_per_ha, const char *basis, bool flagged)
{
    const ws_dose dose = ws_dose_for(product, &plant);
    assert_near(dose.l_per_ha, l_per_ha);
    assert_near(dose.microlitres, l_per_ha * 1e6 * plant.area_m2 / 1e4);
    assert_string_equal(ws_dose_basis_name(dose.basis), basis);
    assert_true(dose.flagged == flagged);
}

static void the_upper_weight_sets_a_rate_within_the_label(void **state)
{
    (void)state;
    assert_ok(load(PRODUCT));
    assert_dose(weed("Fat_Hen", 2), 1.5, "by_weight", false);
    assert_dose(weed("fat hen", 10), 3, "by_weight", false);
    assert_dose(weed("fat hen", 0.1), 1, "lowest_rate", false);
    assert_dose(weed("fat hen", 10.1), 4, "highest_rate", false);
    /* At 8 g the ED50 is 1, and 3 L/ha leave 1 / (1 + 3^2) = 10%. */
    assert_dose(weed("grass", 8), 3, "by_weight", false);
    assert_dose(weed("grass", 0.01), 1, "lowest_rate", false);
    assert_dose(weed("grass", 1e300), 4, "highest_rate", false);
}

static void doubt_means_the_full_rate_and_a_crop_gets_none(void **state)
{
    (void)state;
    assert_ok(load(PRODUCT));
    assert_dose(weed("thistle", 2), 4, "unknown_species", true);
    assert_dose(weed(NULL, 2), 4, "unknown_species", true);
    assert_dose(weed("grass", 0), 4, "not_weighed", true);
    assert_dose(weed("grass", NAN), 4, "not_weighed", true);
    ws_dose_plant plant = weed("grass", 8);
    plant.upper_grams = 0;
    assert_dose(plant, 4, "not_weighed", true);
    plant = weed("grass", 8);
    plant.has_depth = false;
    assert_dose(plant, 4, "no_depth", true);
    plant.may_be_crop = true;
    assert_dose(plant, 0, "may_be_crop", false);
    plant.weed = false;
    assert_dose(plant, 0, "crop", false);
    assert_near(ws_dose_for(product, &(ws_dose_plant){.weed = true, .area_m2 = NAN}).microlitres, 0.04);
}

static void totals_give_the_saving_and_densities(void **state)
{
    (void)state;
    assert_ok(load(PRODUCT));
    const ws_dose_plant plants[] = {
        weed("grass", 8), {.species = "bean"}, weed("grass", 0), weed("fat hen", 2)};
    ws_dose_tally tally = {0};
    for (int i = 0; i < WS_COUNT(plants); i++) {
        const ws_dose dose = ws_dose_for(product, &plants[i]);
        assert_ok(ws_dose_tally_add(&tally, &plants[i], &dose, &test_error));
    }
    json_t *json = ws_dose_tally_json(product, &tally);
    assert_true(json_is_null(json_object_get(json, "saving_percent")));
    json_decref(json);
    tally.ground_m2 = 0.5;
    const ws_dose_summary summary = ws_dose_summarise(product, &tally);
    assert_true(summary.weeds == 3 && summary.flagged == 1 && tally.species_count == 3);
    assert_near(summary.microlitres, 1.7);
    assert_near(summary.saving_percent, 100 * (1 - 1.7 / 200));
    assert_near(summary.saving_on_spots_percent, 100 * (1 - 8.5 / 12));
    json = ws_dose_tally_json(NULL, &tally);
    const json_t *species = json_object_get(json, "species");
    assert_near(json_number_value(json_object_get(json_array_get(species, 0), "plants_per_m2")), 4);
    assert_near(json_number_value(json_object_get(json_array_get(species, 0), "grams_per_m2")), 12.8);
    assert_true(json_is_null(json_object_get(json_array_get(species, 1), "grams_per_m2")));
    json_decref(json);
    ws_dose_tally_free(&tally);
}

static void a_typed_file_reads_as_a_clean_one(void **state)
{
    (void)state;
    char text[1000];
    snprintf(text, sizeof text,
             "\xEF\xBB\xBF# %0300d\r\n[ Product ]\r\n  Name: \"Mix #2\"\r\n  Lowest L per ha = 1,0 L/ha # "
             "label\r\n"
             "\tHIGHEST_L_PER_HA=\u00A04\r\n[Amaranthus tuberculatus var. rudis, the resistant biotype]\r\n  "
             "3 g = "
             "2,5\r\n  1 = .5 ; x",
             0);
    assert_ok(load(text));
    assert_string_equal(ws_product_name(product), "Mix #2");
    assert_dose(weed("Amaranthus tuberculatus var. rudis, the resistant biotype", 2), 1.5, "by_weight",
                false);
    copy_fixture("../../../examples/product.ini", "example.ini");
    ws_product_free(product);
    assert_ok(ws_product_load("example.ini", &product, &test_error));
    assert_true(ws_product_covers(product, "broadleaf") && !ws_product_covers(product, "crop"));
}

static void slips_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "p.ini: [product] lacks name"},
        {"name = a\n", "line 1: \"name\" needs a [product]"},
        {"[product]\nname = a\nlowest_l_per_ha = 1\n", "lacks highest_l_per_ha"},
        {"[product]\nname = a\nlowest_l_per_ha = 3\nhighest_l_per_ha = 2\n", "is above"},
        {LABEL "version = 2\n", "of version 1"},
        {LABEL "highest_l_per_ha = 40\n", "line 5: [product] has highest_l_per_ha twice"},
        {LABEL "smalest_spot_cm2 = 4\n", "no setting \"smalest_spot_cm2\"; it takes lowest"},
        {LABEL "[a\n1 = 2\n", "line 5: neither"},
        {LABEL "[a]\n1 2\n", "line 6: neither"},
        {LABEL "[a]\n1 = 2 mL/ha\n", "not a number of L/ha"},
        {LABEL "[a]\n1 = nan\n", "not a number"},
        {LABEL "[a]\n1,000 = 2\n", "decimals or thousands"},
        {LABEL "[a]\n1 = -2\n", "a rate must be from 0"},
        {LABEL "[a]\n1 = 2\n[A]\n1.0 = 3\n", "has 1 g twice"},
        {LABEL "[a]\n2 = 2\n1 = 3\n", "a heavier weed never needs less"},
        {LABEL "[a]\n1 = 2\nslope = 2\n", "both a table and a curve's slope"},
        {LABEL "[a]\n" CURVE, "lacks control_percent"},
        {LABEL "[a]\n" CURVE "control_percent = 0.9\n", "from 50 to 99.99"},
        {LABEL "[G\xE4nsefu\xDF]\n1 = 2\n", "save the file as UTF-8"}};
    for (int i = 0; i < WS_COUNT(cases); i++)
        assert_fails(load(cases[i][0]), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(the_upper_weight_sets_a_rate_within_the_label),
                                       scratch_test(doubt_means_the_full_rate_and_a_crop_gets_none),
                                       scratch_test(totals_give_the_saving_and_densities),
                                       scratch_test(a_typed_file_reads_as_a_clean_one),
                                       scratch_test(slips_are_named)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ws_product_free(product);
    return failures;
}
