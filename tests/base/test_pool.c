#include "support/check.h"

#include <time.h>
#include <unistd.h>

#include "base/pool.h"

static void count_visit(void *context, int task, int worker)
{
    (void)worker;
    ((int *)context)[task]++;
}

static void every_task_runs_once(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 5; threads++) {
        ws_pool *pool = NULL;
        assert_ok(ws_pool_create(threads, &pool, &test_error));
        for (int round = 0; round < 3000; round++) {
            int visits[40] = {0};
            ws_pool_run(pool, round % 40, count_visit, visits);
            for (int i = 0; i < 40; i++)
                assert_int_equal(visits[i], i < round % 40);
        }
        ws_pool_free(pool);
    }
}

static void idle_workers_use_no_processor_time(void **state)
{
    (void)state;
    ws_pool *pool = NULL;
    int visits[8] = {0};
    assert_ok(ws_pool_create(4, &pool, &test_error));
    ws_pool_run(pool, 8, count_visit, visits);
    const clock_t before = clock();
    usleep(300000);
    assert_true(clock() - before < CLOCKS_PER_SEC / 10);
    ws_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_task_runs_once),
                                       cmocka_unit_test(idle_workers_use_no_processor_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
