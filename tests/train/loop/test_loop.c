/* The loop on a task that is not segmentation: one weight and a bias learn y = 3x. */
#include "support/scratch.h"

#include <malloc.h>
#include <unistd.h>

#include "nets/layers.h"
#include "train/loop/loop.h"

enum { STEPS = 400, BATCH = 4 };

typedef struct line {
    ws_graph graph;
    float x[BATCH];
    int steps, scorings;
    int stop_at, nan_at, best_scoring; /* 0 for never */
    atomic_bool stop;
    float weight, weight_at_best;
    size_t heap_bytes;
    ws_history history;
} line;

static float weight_of(const line *task)
{
    return *(const float *)task->graph.tensors[task->graph.nodes[0].inputs[1]].data;
}

static void sample(void *context, int image, ws_random *random, float *input)
{
    *input = ((line *)context)->x[image] = ws_random_uniform(random, -1, 1);
}

static double loss(void *context, ws_session *session)
{
    line *task = context;
    double sum = 0;
    for (int i = 0; i < BATCH; i++) {
        const float error = *ws_session_output(session, 0, i) - 3 * task->x[i];
        *ws_session_output_gradient(session, 0, i) = 2 * error;
        sum += error * error;
    }
    task->stop = ++task->steps == task->stop_at;
    if (task->steps == 10)
        task->heap_bytes = mallinfo2().uordblks;
    if (task->steps > 10)
        assert_int_equal(mallinfo2().uordblks, task->heap_bytes);
    return task->steps == task->nan_at ? NAN : sum;
}

static ws_status score(void *context, double *value, ws_error *err)
{
    (void)err;
    line *task = context;
    *value = ++task->scorings == task->best_scoring;
    task->weight_at_best = *value ? weight_of(task) : task->weight_at_best;
    return WS_OK;
}

static ws_status train(line *task, ws_schedule schedule, uint32_t fingerprint)
{
    ws_builder net = {.graph = &task->graph, .scope = "line"};
    const ws_shape shape = {4, {BATCH, 1, 1, 1}};
    const ws_features x = {ws_graph_add_input(&task->graph, "x", WS_F32, shape), 1};
    ws_graph_add_output(&task->graph, ws_layer_head(&net, x, 1).tensor);
    const ws_task described = {.context = task,
                               .graph = &task->graph,
                               .input = shape,
                               .fingerprint = fingerprint,
                               .sample = sample,
                               .loss = loss,
                               .score = task->best_scoring ? score : NULL,
                               .score_steps = 2};
    const ws_status status = ws_train(&described, &schedule, NULL, &(ws_progress){.stop = &task->stop},
                                      &task->history, &test_error);
    task->weight = weight_of(task);
    ws_graph_free(&task->graph);
    return status;
}

static const ws_schedule usual = {
    .steps = STEPS, .rate = 0.05, .checkpoint = "state", .checkpoint_every_s = 1e6};

static void it_learns_and_the_heap_does_not_grow(void **state)
{
    (void)state;
    line task = {0};
    assert_ok(train(&task, usual, 0));
    assert_float_equal(task.weight, 3, 0.01);
    assert_int_equal(ws_history_kept_step(&task.history), STEPS);
}

static void the_best_weights_are_kept_and_scoring_is_rationed(void **state)
{
    (void)state;
    line task = {.best_scoring = 1};
    assert_ok(train(&task, usual, 0));
    assert_true(task.weight == task.weight_at_best && fabsf(task.weight - 3) > 0.01F);
    assert_int_equal(ws_history_kept_step(&task.history), 40);
    assert_int_equal(task.scorings, STEPS / 40);
}

static void a_resumed_run_ends_where_an_unbroken_one_does(void **state)
{
    (void)state;
    for (int best = 0; best <= 1; best++) {
        line whole = {.best_scoring = best};
        line first = {.best_scoring = best, .stop_at = 57};
        line second = {.best_scoring = best, .scorings = 1};
        remove("state");
        assert_ok(train(&whole, usual, 0));
        remove("state");
        assert_int_equal(train(&first, usual, 0), WS_ERR_INTERRUPTED);
        assert_ok(train(&second, usual, 0));
        assert_int_equal(second.steps, STEPS - 57);
        assert_true(second.weight == whole.weight);
        assert_memory_equal(second.history.losses, whole.history.losses, sizeof whole.history.losses);
    }
}

static void overwrite_byte(const char *path, long offset)
{
    FILE *file = fopen(path, "r+b");
    assert_non_null(file);
    fseek(file, offset, SEEK_SET);
    fputc(0x55, file);
    fclose(file);
}

static void a_foreign_or_damaged_checkpoint_is_refused_and_kept(void **state)
{
    (void)state;
    assert_fails(train(&(line){.stop_at = 5}, usual, 0), "stopped at step 5");
    ws_schedule other = usual;
    other.seed++;
    assert_fails(train(&(line){0}, other, 0), "other settings or data");
    assert_fails(train(&(line){0}, usual, 1), "other settings or data");
    assert_fails(train(&(line){.stop_at = 1}, usual, 0), "stopped at step 6");
    overwrite_byte("state", 1000);
    assert_fails(train(&(line){0}, usual, 0), "damaged");
    overwrite_byte("state", 20);
    assert_fails(train(&(line){0}, usual, 0), "another version");
    overwrite_byte("state", 0);
    assert_fails(train(&(line){0}, usual, 0), "holds something else");
    assert_int_equal(truncate("state", 10), 0);
    assert_fails(train(&(line){0}, usual, 0), "damaged");
    assert_true(file_exists("state"));
}

static void a_loss_that_is_not_finite_is_an_error(void **state)
{
    (void)state;
    assert_fails(train(&(line){.nan_at = 9}, usual, 0), "diverged at step 9");
}

static void a_time_limit_ends_the_run(void **state)
{
    (void)state;
    line task = {0};
    assert_ok(train(&task, (ws_schedule){.seconds = 0.05, .rate = 0.05}, 0));
    assert_true(task.history.seconds >= 0.05 && task.steps > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(it_learns_and_the_heap_does_not_grow),
        scratch_test(the_best_weights_are_kept_and_scoring_is_rationed),
        scratch_test(a_resumed_run_ends_where_an_unbroken_one_does),
        scratch_test(a_foreign_or_damaged_checkpoint_is_refused_and_kept),
        scratch_test(a_loss_that_is_not_finite_is_an_error),
        scratch_test(a_time_limit_ends_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
