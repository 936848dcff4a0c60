/* The built-in model, as a new user meets it. */
#include <stdlib.h>

#include "support/program.h"

static void it_names_its_crops_and_reads_a_generated_field(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight generate --val 4 --seed 99 -o field"), 0);
    assert_int_equal(program_run("weedsight segment field/val/images -o out 2>&1"), 0);
    assert_contains(program.out, "peanut, bean, soy, maize");
    assert_int_equal(program_run("weedsight eval \"$MODELS/field.onnx\" field --json"), 0);
    assert_true(program_number("miou") > 70);
    assert_true(program_number("crop_as_weed") < 0.5);
}

static void every_level_gives_the_same_masks(void **state)
{
    (void)state;
    assert_int_equal(
        program_run(
            "weedsight generate --size 700x333 -o field && weedsight segment field/val/images -o best && "
            "WEEDSIGHT_ISA=c weedsight segment field/val/images -o plain && diff -r best/masks plain/masks"),
        0);
}

/* The floors are three points under what a small PyTorch model of that one crop scores. */
static void it_holds_its_own_on_real_fields(void **state)
{
    (void)state;
    need_real_data();
    static const struct {
        const char *crop;
        double miou;
    } floors[] = {{"peanut", 78.1}, {"bean", 74.4}, {"soy", 65.3}};
    for (size_t i = 0; i < sizeof floors / sizeof *floors; i++) {
        assert_int_equal(
            program_run("weedsight eval \"$MODELS/field.onnx\" \"$WEEDSIGHT_DATA/%s\" --most-likely --json",
                        floors[i].crop),
            0);
        assert_true(program_number("miou") > floors[i].miou);
    }
}

static void a_detector_starts_from_it_without_further_options(void **state)
{
    (void)state;
    assert_int_equal(
        program_run("weedsight generate --train 4 --val 0 --size 96x64 -o field && weedsight train detect "
                    "field --from \"$MODELS/field-float.onnx\" --size 64 --steps 1 --float -o d.onnx"),
        0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(it_names_its_crops_and_reads_a_generated_field),
                                       scratch_test(a_detector_starts_from_it_without_further_options),
                                       scratch_test(every_level_gives_the_same_masks),
                                       scratch_test(it_holds_its_own_on_real_fields)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
