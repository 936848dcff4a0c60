#include <stdlib.h>
#include <string.h>

#include <weedsight/depth.h>

#include "base/num.h"
#include "base/random.h"
#include "support/check.h"

/* Tries every measured pixel, in reading order. */
static uint16_t brute_force(const ws_depth *depth, int x, int y, int k)
{
    int64_t distances[WS_MAX_FILL_NEIGHBOURS + 1];
    int values[WS_MAX_FILL_NEIGHBOURS + 1], held = 0, sum = 0;
    for (int64_t row = 0; row < depth->height; row++)
        for (int64_t column = 0; column < depth->width; column++) {
            const int value = depth->values[row * depth->width + column];
            if (value == 0)
                continue;
            const int64_t distance = (row - y) * (row - y) + (column - x) * (column - x);
            int at = held;
            for (; at > 0 && distances[at - 1] > distance; at--) {
                distances[at] = distances[at - 1];
                values[at] = values[at - 1];
            }
            distances[at] = distance;
            values[at] = value;
            held = ws_min(held + 1, k);
        }
    for (int i = 0; i < held; i++)
        sum += values[i];
    return (uint16_t)lround((double)sum / held);
}

/* Compares every `step`th pixel. */
static void assert_fills_as_brute_force(const ws_depth *depth, int k, int step)
{
    const int count = depth->width * depth->height;
    ws_depth filled = {0};
    assert_ok(ws_depth_reserve(&filled, depth->width, depth->height, 1, &test_error));
    memcpy(filled.values, depth->values, (size_t)count * sizeof(uint16_t));
    assert_ok(ws_depth_fill(&filled, k, &test_error));
    for (int i = 0; i < count; i += step) {
        const int x = i % depth->width, y = i / depth->width;
        const int want = depth->values[i] ? depth->values[i] : brute_force(depth, x, y, k);
        if (filled.values[i] != want)
            fail_msg("%dx%d, k = %d: pixel (%d, %d) is %d, not %d", depth->width, depth->height, k, x, y,
                     filled.values[i], want);
    }
    ws_depth_free(&filled);
}

/* Values all differ widely, so that one wrong neighbour shows. */
static void scatter(ws_depth *depth, int width, int height, float measured, ws_random *random)
{
    assert_ok(ws_depth_reserve(depth, width, height, 1, &test_error));
    for (int i = 0; i < width * height; i++)
        depth->values[i] =
            ws_random_uniform(random, 0, 1) < measured ? 1 + ws_random_below(random, UINT16_MAX) : 0;
}

static void punch_disc(ws_depth *depth, int centre_x, int centre_y, int radius)
{
    for (int y = 0; y < depth->height; y++)
        for (int x = 0; x < depth->width; x++)
            if (hypot(x - centre_x, y - centre_y) < radius)
                depth->values[y * depth->width + x] = 0;
}

static void specks_and_holes_match_brute_force(void **state)
{
    (void)state;
    static const float shares[] = {1, 0.95F, 0.6F, 0.2F, 0.02F, 0.002F};
    ws_random random = {1};
    ws_depth depth = {0};
    for (int round = 0; round < 6 * WS_MAX_FILL_NEIGHBOURS; round++) {
        const int width = 1 + ws_random_below(&random, 72), height = 1 + ws_random_below(&random, 72);
        scatter(&depth, width, height, shares[round % 6], &random);
        for (int i = ws_random_below(&random, 3); i > 0; i--) {
            const int x = ws_random_below(&random, width), y = ws_random_below(&random, height);
            punch_disc(&depth, x, y, 2 + ws_random_below(&random, 36));
        }
        depth.values[ws_random_below(&random, width * height)] = UINT16_MAX;
        assert_fills_as_brute_force(&depth, 1 + round / 6, 1);
    }
    ws_depth_free(&depth);
}

/* At a disc's centre its whole rim is nearly equally far, and along a strip distances outgrow a float. */
static void wide_holes_match_brute_force(void **state)
{
    (void)state;
    ws_random random = {2};
    ws_depth depth = {0};
    scatter(&depth, 201, 201, 1, &random);
    punch_disc(&depth, 100, 100, 98);
    assert_fills_as_brute_force(&depth, WS_FILL_NEIGHBOURS, 20);
    scatter(&depth, 65535, 6, 0, &random);
    for (int i = 0; i < 40; i++)
        depth.values[i % 6 * 65535 + ws_random_below(&random, 5) + (i < 3 ? 65530 : 0)] = 1 + 1500 * i;
    assert_fills_as_brute_force(&depth, WS_FILL_NEIGHBOURS, 2003);
    ws_depth_free(&depth);
}

static void what_cannot_be_filled_is_refused(void **state)
{
    (void)state;
    ws_depth depth = {.values = (uint16_t[6]){0}, .width = 3, .height = 2, .unit_mm = 1};
    assert_fails(ws_depth_fill(&depth, 5, &test_error), "the depth is empty");
    assert_fails(ws_depth_fill(&depth, 0, &test_error), "1 to 32 neighbours");
    assert_fails(ws_depth_fill(&depth, 33, &test_error), "1 to 32 neighbours");
    assert_fails(ws_depth_fill(&(ws_depth){0}, 5, &test_error), "empty");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(specks_and_holes_match_brute_force),
                                       cmocka_unit_test(wide_holes_match_brute_force),
                                       cmocka_unit_test(what_cannot_be_filled_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
