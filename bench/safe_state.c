/* How long the tools take to reach their safe state: the real program and real signals, on the real clock,
 * with a fake GPIO chip and camera. A trial that a busy computer spoils, by stopping the tool early, is
 * reported as failed and has no time.
 *
 *     cmake --build build --target safe_state && build/safe_state
 */
#include <stdio.h>

#include "base/order.h"
#include "support/mishaps.h"

enum { TRIALS = 5 };

static double took_ms[MISHAP_COUNT][TRIALS];
static int timed[MISHAP_COUNT], current;

static void trial(void **state)
{
    (void)state;
    const double ms = mishap_strike(&mishaps[current]);
    took_ms[current][timed[current]++] = ms;
}

int main(void)
{
    int spoiled = 0;
    for (current = 0; current < MISHAP_COUNT; current++) {
        const struct CMUnitTest trials[] = {
            {mishaps[current].name, trial, machine_enter_real_time, machine_leave, NULL}};
        for (int i = 0; i < TRIALS; i++)
            spoiled += cmocka_run_group_tests(trials, NULL, NULL);
    }
    puts("\n| Mishap | Trials | Median, ms | Worst, ms | Limit, ms |\n|---|---|---|---|---|");
    for (int i = 0; i < MISHAP_COUNT; i++)
        if (timed[i] > 0)
            printf("| %s | %d | %.1f | %.1f | %d |\n", mishaps[i].name, timed[i],
                   ws_quantile(took_ms[i], timed[i], 0.5), ws_quantile(took_ms[i], timed[i], 1),
                   mishaps[i].limit_ms);
    return spoiled > 0;
}
