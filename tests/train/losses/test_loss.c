#include "support/check.h"

#include "base/random.h"
#include "train/losses/segment_loss.h"
#include "train/losses/small_plants.h"

enum { IMAGES = 2, CELLS = 7, VALUES = WS_CLASS_COUNT * CELLS };

static float logits[IMAGES][VALUES], areas[IMAGES][VALUES], gradients[IMAGES][VALUES];

static double loss(void)
{
    ws_loss_image images[IMAGES];
    for (int i = 0; i < IMAGES; i++)
        images[i] = (ws_loss_image){.logits = logits[i], .areas = areas[i], .gradient = gradients[i]};
    return ws_segmentation_loss(images, IMAGES, CELLS, (const float[]){1, 1.5F, 2}, NULL);
}

/* Cell 0 has no label. */
static void randomise(void)
{
    ws_random random = {7};
    for (int i = 0; i < IMAGES; i++)
        for (int v = 0; v < VALUES; v++) {
            logits[i][v] = 2 * ws_random_normal(&random);
            areas[i][v] = v % CELLS ? ws_random_uniform(&random, 0.01F, 0.33F) : 0;
        }
}

static void the_gradient_agrees_with_finite_differences(void **state)
{
    (void)state;
    randomise();
    for (int i = 0; i < IMAGES; i++)
        for (int v = 0; v < VALUES; v++) {
            logits[i][v] += 0.01F;
            const double above = loss();
            logits[i][v] -= 0.02F;
            const double below = loss();
            logits[i][v] += 0.01F;
            loss();
            assert_float_equal(gradients[i][v], (above - below) / 0.02, 2e-5);
            assert_int_equal(gradients[i][v] == 0, v % CELLS == 0);
        }
}

static void the_loss_is_least_at_the_labelled_shares(void **state)
{
    (void)state;
    randomise();
    for (int i = 0; i < IMAGES; i++)
        for (int v = 0; v < VALUES; v++)
            logits[i][v] = v % CELLS ? logf(areas[i][v]) : 0;
    loss();
    static const float zeros[IMAGES * VALUES];
    assert_close(&gradients[0][0], zeros, IMAGES * VALUES, 1e-6F);
}

static void extreme_logits_stay_finite_and_nan_shows(void **state)
{
    (void)state;
    randomise();
    logits[0][1] = 1e6F;
    assert_true(isfinite(loss()));
    logits[0][1] = NAN;
    assert_false(isfinite(loss()));
}

static void a_seedling_outweighs_a_cell_of_a_large_plant(void **state)
{
    (void)state;
    enum { SIDE = 20 };
    static float shares[WS_CLASS_COUNT][SIDE][SIDE], scratch[2 * (SIDE + 1) * (SIDE + 1)];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            shares[x < SIDE / 2 ? WS_CROP : WS_SOIL][y][x] = 1;
    shares[WS_WEED][10][11] = shares[WS_SOIL][10][11] = 0.5F;
    ws_stress_small_plants(&shares[0][0][0], SIDE, 3, scratch);
    assert_float_equal(shares[WS_WEED][10][11], 1.5, 0);
    assert_float_equal(shares[WS_SOIL][10][11], 1.5, 0);
    assert_float_equal(shares[WS_SOIL][10][12], 1, 0);
    assert_float_equal(shares[WS_CROP][10][9], 1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gradient_agrees_with_finite_differences),
        cmocka_unit_test(the_loss_is_least_at_the_labelled_shares),
        cmocka_unit_test(extreme_logits_stay_finite_and_nan_shows),
        cmocka_unit_test(a_seedling_outweighs_a_cell_of_a_large_plant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
