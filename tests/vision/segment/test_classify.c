#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "base/random.h"
#include "support/check.h"
#include "vision/segment/classify.h"

/* The caller frees the mask. */
static uint8_t *classify(const ws_classify_options *options, const float *probabilities, const float *marks,
                         int rows_at_once)
{
    uint8_t *classes = malloc((size_t)options->width * (size_t)options->height);
    ws_classifier *classifier = NULL;
    assert_ok(ws_classifier_create(options, &classifier, &test_error));
    ws_classifier_bind(classifier, probabilities, marks);
    /* Bottom first, so that a range which wrote past its end would show. */
    for (int end = options->height; end > 0; end -= rows_at_once)
        ws_classifier_rows(classifier, ws_max(end - rows_at_once, 0), end, classes, end % options->workers);
    ws_classifier_free(classifier);
    return classes;
}

static double exact_probability(const ws_classify_options *o, const float *plane, int x, int y)
{
    const double u = (x + 0.5) * o->covered_width / o->width - 0.5,
                 v = (y + 0.5) * o->covered_height / o->height - 0.5;
    double sum = 0;
    for (int row = (int)floor(v); row <= (int)floor(v) + 1; row++)
        for (int column = (int)floor(u); column <= (int)floor(u) + 1; column++)
            sum += (1 - fabs(u - column)) * (1 - fabs(v - row)) *
                   plane[ws_clamp(row, 0, (int)ceilf(o->covered_height) - 1) * o->plane_width +
                         ws_clamp(column, 0, (int)ceilf(o->covered_width) - 1)];
    return sum;
}

static void expect_drawn(const ws_classify_options *o, const float *probabilities, const float *marks,
                         const uint8_t *classes)
{
    const size_t plane = (size_t)o->plane_width * (size_t)o->plane_height;
    float *lifts = calloc(plane, sizeof *lifts);
    for (size_t i = 0; marks && i < plane; i++)
        lifts[i] = fabsf(marks[i]);
    for (int y = 0; y < o->height; y++)
        for (int x = 0; x < o->width; x++, classes++) {
            const double soil = exact_probability(o, probabilities, x, y),
                         crop = exact_probability(o, probabilities + plane, x, y),
                         weed = exact_probability(o, probabilities + 2 * plane, x, y) +
                                exact_probability(o, lifts, x, y),
                         mark = marks ? exact_probability(o, marks, x, y) : 1, lead = weed - fmax(soil, crop);
            if (fmin(fabs(lead), fmin(mark == 0 ? 1 : fabs(mark), fabs(soil - crop))) > 1e-4)
                assert_int_equal(*classes, lead < 0 ? crop > soil : mark > 0 ? WS_WEED : WS_CLASS_UNSURE);
        }
    free(lifts);
}

/* Stretches of either sign, and of none. */
static float *patchy_marks(const ws_classify_options *o, ws_random *random)
{
    float *marks = calloc((size_t)o->plane_width * (size_t)o->plane_height, sizeof *marks);
    for (int i = 0; i < o->plane_width * o->plane_height; i++)
        marks[i] = (float)(i % o->plane_width / 9 % 3 - 1) * ws_random_uniform(random, 0.01F, 0.2F);
    return marks;
}

/* Patches of one class, so that chunks are skipped as well as computed. Padding is certain weed. */
static float *patchy_probabilities(const ws_classify_options *o, ws_random *random)
{
    float *probabilities =
        malloc(sizeof(float) * WS_MASK_CLASSES * (size_t)o->plane_width * (size_t)o->plane_height);
    float *next = probabilities;
    const int patch = 1 + ws_random_below(random, 12);
    for (int c = 0; c < WS_MASK_CLASSES; c++)
        for (int y = 0; y < o->plane_height; y++)
            for (int x = 0; x < o->plane_width; x++) {
                const bool padding = (float)x >= o->covered_width || (float)y >= o->covered_height;
                const int winner = padding ? WS_MASK_WEED : (x / patch / 2 + y / patch) % WS_MASK_CLASSES;
                *next++ = ws_random_uniform(random, 0, 0.45F) + (c != winner ? 0 : padding ? 100 : 0.4F);
            }
    return probabilities;
}

static void every_level_picks_the_likeliest_class(void **state)
{
    (void)state;
    ws_random random = {1};
    for (int i = 0; i < 60; i++) {
        ws_classify_options o = {.workers = 2};
        o.plane_width = 1 + ws_random_below(&random, 50);
        o.plane_height = 1 + ws_random_below(&random, 12);
        o.covered_width = (float)o.plane_width * (i % 2 ? 1 : ws_random_uniform(&random, 0.7F, 1));
        o.covered_height = (float)o.plane_height * (i % 2 ? 1 : ws_random_uniform(&random, 0.7F, 1));
        o.width = 1 + ws_random_below(&random, i % 3 ? 300 : 20);
        o.height = 1 + ws_random_below(&random, 50);
        float *probabilities = patchy_probabilities(&o, &random);
        float *marks = i % 5 ? patchy_marks(&o, &random) : NULL;
        uint8_t *plain = classify(&o, probabilities, marks, o.height);
        expect_drawn(&o, probabilities, marks, plain);
        for (o.isa = WS_ISA_C; o.isa < WS_ISA_COUNT; o.isa++) {
            if (!ws_isa_available(o.isa))
                continue;
            uint8_t *fast = classify(&o, probabilities, marks, 1 + i % 7);
            assert_memory_equal(fast, plain, (size_t)o.width * (size_t)o.height);
            free(fast);
        }
        free(plain);
        free(marks);
        free(probabilities);
    }
}

static void ties_never_go_to_weed(void **state)
{
    (void)state;
    /* Two cells, as soil, soil, crop, crop, weed, weed; and the class of the first pixel. */
    static const struct {
        float probabilities[6];
        int first;
    } cases[] = {{{0.2F, 0.8F, 0.4F, 0.1F, 0.4F, 0.1F}, WS_MASK_CROP},
                 {{0.4F, 0.1F, 0.2F, 0.8F, 0.4F, 0.1F}, WS_MASK_SOIL},
                 {{0.3F, 0.3F, 0.3F, 0.3F, 0.3F, 0.3F}, WS_MASK_SOIL},
                 {{NAN, NAN, NAN, NAN, NAN, NAN}, WS_MASK_SOIL}};
    for (ws_classify_options o = {2, 1, 2, 1, 37, 3, 1, WS_ISA_C}; o.isa < WS_ISA_COUNT; o.isa++)
        for (int i = 0; i < WS_COUNT(cases) && ws_isa_available(o.isa); i++) {
            uint8_t *classes = classify(&o, cases[i].probabilities, NULL, 3);
            assert_int_equal(classes[0], cases[i].first);
            assert_null(memchr(classes, WS_MASK_WEED, (size_t)o.width * (size_t)o.height));
            free(classes);
        }
}

static void a_picture_beyond_the_planes_is_refused(void **state)
{
    (void)state;
    ws_classifier *classifier = NULL;
    const ws_classify_options options = {8, 6, 8.5F, 6, 32, 24, 1, WS_ISA_C};
    assert_fails(ws_classifier_create(&options, &classifier, &test_error), "cannot cover 8.5 by 6");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_picks_the_likeliest_class),
        cmocka_unit_test(ties_never_go_to_weed),
        cmocka_unit_test(a_picture_beyond_the_planes_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
