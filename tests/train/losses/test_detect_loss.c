#include "support/check.h"

#include "train/losses/detect_loss.h"

enum { SIZE = 32, SPECIES = 2, MOST_VALUES = 3 * (5 + SPECIES) * 16 };

typedef struct fixture {
    ws_heads heads;
    ws_box_target targets[3];
    float outputs[WS_HEAD_OUTPUTS][MOST_VALUES], gradients[WS_HEAD_OUTPUTS][MOST_VALUES];
    ws_target_match matches[64];
    ws_detect_image_loss image;
} fixture;

static void start(fixture *f, ws_head_kind kind)
{
    *f = (fixture){
        .heads =
            {.kind = kind,
             .anchors = {{4, 4}, {5, 8}, {9, 7}, {12, 12}, {14, 20}, {22, 15}, {30, 30}, {60, 90}, {99, 99}}},
        .targets = {{.box = {1.5F, 2.2F, 21.3F, 17.1F}, .species = 1, .stem = {5, 9}},
                    {.box = {22.4F, 5.9F, 25.9F, 10.3F}},
                    {.box = {0, 29, 9, 32}, .ignored = true}}};
    f->image = (ws_detect_image_loss){&f->heads, SPECIES, SIZE, {f->targets, 3}, 2, .matches = f->matches};
    ws_random random = {3};
    for (int output = 0; output < WS_HEAD_OUTPUTS; output++) {
        f->image.outputs[output] = f->outputs[output];
        f->image.gradients[output] = f->gradients[output];
        for (int i = 0; i < MOST_VALUES; i++)
            f->outputs[output][i] = ws_random_uniform(&random, -0.2F, 1.2F);
    }
}

/* Returns how many of the values have a gradient. */
static int check_gradient(fixture *f, double (*loss)(const ws_detect_image_loss *, float), int output,
                          int count)
{
    const float step = 1e-3F;
    int learning = 0;
    for (int i = 0; i < count; i++) {
        float *value = &f->outputs[output][i];
        const float kept = *value;
        *value = kept + step;
        const double above = loss(&f->image, 0.5F);
        *value = kept - step;
        const double below = loss(&f->image, 0.5F);
        *value = kept;
        loss(&f->image, 0.5F);
        assert_float_equal(f->gradients[output][i], (above - below) / (2 * step), 3e-3);
        learning += f->gradients[output][i] != 0;
    }
    return learning;
}

static void the_cells_gradient_is_the_slope_of_their_loss(void **state)
{
    (void)state;
    static fixture f;
    start(&f, WS_HEAD_CELLS);
    assert_true(ws_cells_match(&f.image) > 0);
    int cells[2] = {0};
    for (int i = 0; i < 16; i++)
        if (f.matches[i].target >= 0)
            cells[f.matches[i].target]++;
    assert_true(cells[0] > 1 && cells[1] > 0); /* the second plant holds no cell's centre */
    assert_int_equal(check_gradient(&f, ws_cells_loss, WS_OUT_SCORES, SPECIES * 16), SPECIES * (16 - 2));
    assert_int_equal(check_gradient(&f, ws_cells_loss, WS_OUT_BOXES, 4 * 16), 4 * (cells[0] + cells[1]));
    f.targets[0].has_stem = true;
    assert_int_equal(check_gradient(&f, ws_cells_loss, WS_OUT_STEMS, 2 * 16), 2 * cells[0]);
}

static void the_anchors_gradient_is_the_slope_of_their_loss(void **state)
{
    (void)state;
    static fixture f;
    start(&f, WS_HEAD_ANCHORS);
    assert_int_equal(ws_anchors_match(&f.image), 5 + 3);
    for (int level = 0; level < WS_HEAD_OUTPUTS; level++)
        assert_true(check_gradient(&f, ws_anchors_loss, level, MOST_VALUES >> 2 * level) > 0);
}

static void ciou_has_the_published_terms(void **state)
{
    (void)state;
    float gradient[4];
    assert_float_equal(ws_ciou_loss((ws_box){1, 2, 5, 9}, (ws_box){1, 2, 5, 9}, gradient), 0, 1e-6);
    /* An IoU of 1/2, centres 1 apart within a diagonal of sqrt(20), and aspects of 2 and 1. */
    const double aspect = 4 / (M_PI * M_PI) * pow(atan(2) - atan(1), 2);
    assert_float_equal(ws_ciou_loss((ws_box){0, 0, 4, 2}, (ws_box){0, 0, 2, 2}, gradient),
                       0.5 + 1.0 / 20 + aspect * aspect / (0.5 + aspect), 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cells_gradient_is_the_slope_of_their_loss),
        cmocka_unit_test(the_anchors_gradient_is_the_slope_of_their_loss),
        cmocka_unit_test(ciou_has_the_published_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
