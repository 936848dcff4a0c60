#include "train/loop/loop.h"

#include <libdeflate.h>
#include <string.h>

#include "base/clock.h"
#include "base/num.h"
#include "graph/passes.h"
#include "train/loop/checkpoint.h"
#include "train/loop/gpu_trainer.h"

enum { STEPS_PER_SCORING_STEP = 20 }; /* so scoring takes about a twentieth of the time at most */
enum { GPU_LEAD = 20 };               /* its steps are this much faster, and scoring is not */

/* What a checkpoint keeps of every float constant, the running statistics of batch norms included. */
enum { PRESENT, BEST, MEAN, SQUARE, COPIES };

typedef struct state {
    ws_history history;
    float values[]; /* [COPIES, value_count] */
} state;

typedef struct loop {
    const ws_task *task;
    const ws_schedule *schedule;
    ws_pool *pool;
    const ws_progress *progress;
    ws_session *session;
    ws_trainer *gpu;
    struct step {
        int number; /* 0 for none */
        double progress;
    } unfinished; /* a GPU runs one step behind the host */
    ws_parameter *parameters;
    int parameter_count;
    ws_optimizer optimizer;
    size_t value_count;
    state *state;
    size_t state_size;
    uint32_t fingerprint;
    ws_region memory;
} loop;

/* Frozen ones never change, so they stay out of the state. */
static bool is_changing_constant(const ws_tensor *tensor)
{
    return tensor->data && tensor->type == WS_F32 && !tensor->frozen;
}

static float *copy_of(const loop *run, int copy)
{
    return run->state->values + (size_t)copy * run->value_count;
}

static void store_weights(const loop *run, int copy)
{
    float *to = copy_of(run, copy);
    for (int i = 0; i < run->parameter_count; to += run->parameters[i++].count)
        memcpy(to, run->parameters[i].values, run->parameters[i].count * sizeof *to);
}

static void restore_weights(const loop *run, int copy)
{
    const float *from = copy_of(run, copy);
    for (int i = 0; i < run->parameter_count; from += run->parameters[i++].count)
        memcpy(run->parameters[i].values, from, run->parameters[i].count * sizeof *from);
}

static ws_status gather_parameters(loop *run, ws_error *err)
{
    const ws_graph *graph = run->task->graph;
    for (int t = 0; t < graph->tensor_count; t++)
        if (is_changing_constant(&graph->tensors[t]))
            run->value_count += ws_shape_count(&graph->tensors[t].shape);
    run->state_size = sizeof(state) + COPIES * run->value_count * sizeof(float);
    run->state = ws_region_alloc(&run->memory, 1, run->state_size);
    run->parameters = ws_region_alloc(&run->memory, (size_t)graph->tensor_count, sizeof *run->parameters);
    if (!run->state || !run->parameters)
        return WS_FAIL_MEMORY(err);
    size_t offset = 0;
    for (int t = 0; t < graph->tensor_count; t++) {
        const ws_tensor *tensor = &graph->tensors[t];
        if (!is_changing_constant(tensor))
            continue;
        const float *gradient = tensor->trainable ? ws_session_gradient(run->session, t) : NULL;
        run->parameters[run->parameter_count++] =
            (ws_parameter){.values = tensor->data,
                           .mean = copy_of(run, MEAN) + offset,
                           .square = copy_of(run, SQUARE) + offset,
                           .gradient = gradient,
                           .trained = gradient || (tensor->trainable && ws_session_gpu(run->session)),
                           .count = ws_shape_count(&tensor->shape),
                           .shape = tensor->shape};
        offset += ws_shape_count(&tensor->shape);
    }
    ws_isa isa;
    WS_TRY(ws_isa_choose(&isa, err));
    run->optimizer = (ws_optimizer){.kind = run->schedule->optimizer,
                                    .parameters = run->parameters,
                                    .count = run->parameter_count,
                                    .weight_decay = run->schedule->weight_decay,
                                    .pool = run->pool,
                                    .kernels = ws_kernels_for(isa)};
    return ws_optimizer_prepare(&run->optimizer, &run->memory, err);
}

/* Covers the task, the schedule, and the network with its first weights. */
static uint32_t fingerprint_of(const loop *run)
{
    const ws_schedule *schedule = run->schedule;
    const ws_graph *graph = run->task->graph;
    const double settings[] = {schedule->steps,        schedule->seconds, schedule->rate,
                               schedule->weight_decay, schedule->bf16,    schedule->optimizer};
    uint32_t sum = libdeflate_crc32(run->task->fingerprint, settings, sizeof settings);
    sum = libdeflate_crc32(sum, &schedule->seed, sizeof schedule->seed);
    sum = libdeflate_crc32(sum, run->task->input.dim, sizeof run->task->input.dim);
    for (int i = 0; i < graph->node_count; i++)
        sum =
            libdeflate_crc32(sum, graph->nodes[i].inputs, (size_t)graph->nodes[i].input_count * sizeof(int));
    for (int i = 0; i < run->parameter_count; i++)
        sum = libdeflate_crc32(sum, run->parameters[i].values, run->parameters[i].count * sizeof(float));
    for (const ws_tensor *t = graph->tensors; t < graph->tensors + graph->tensor_count; t++)
        if (t->frozen && t->data)
            sum = libdeflate_crc32(sum, t->data, ws_shape_count(&t->shape) * ws_dtype_size(t->type));
    return sum;
}

static ws_status resume(loop *run, ws_error *err)
{
    run->fingerprint = fingerprint_of(run);
    bool found = false;
    if (run->schedule->checkpoint)
        WS_TRY(ws_checkpoint_read(run->schedule->checkpoint, run->fingerprint, run->state, run->state_size,
                                  &found, err));
    if (found) {
        restore_weights(run, PRESENT);
        run->state->history.resumed_at = run->state->history.steps;
        ws_progress_note(run->progress, "Resuming from step %d of %s", run->state->history.steps,
                         run->schedule->checkpoint);
    }
    return WS_OK;
}

static ws_status record(const loop *run, struct step step, double loss, ws_error *err)
{
    if (!isfinite(loss))
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "training diverged at step %d: the loss or its gradient is not finite; lower the learning rate",
            step.number);
    struct ws_curve_point *point =
        &run->state->history.losses[ws_min((int)(step.progress * WS_CURVE_POINTS), WS_CURVE_POINTS - 1)];
    point->step = step.number;
    point->value += (loss - point->value) / ++point->count;
    ws_progress_show(run->progress, step.progress, "step %d, loss %.3f", step.number, point->value);
    return WS_OK;
}

/* Waits for the GPU's unfinished step, whose place `next` takes. */
static ws_status finish_step(loop *run, struct step next, ws_error *err)
{
    const struct step last = run->unfinished;
    run->unfinished = next;
    double loss = 0;
    if (last.number == 0)
        return WS_OK;
    WS_TRY(ws_trainer_outcome(run->gpu, last.number, &loss, err));
    return record(run, last, loss, err);
}

/* Brings the graph's constants and the moments up to date. */
static ws_status catch_up(loop *run, ws_error *err)
{
    if (run->unfinished.number == 0)
        return WS_OK;
    WS_TRY(finish_step(run, (struct step){0}, err));
    WS_TRY(ws_trainer_fetch(run->gpu, err));
    restore_weights(run, PRESENT);
    return WS_OK;
}

static ws_status save(loop *run, ws_error *err)
{
    WS_TRY(catch_up(run, err));
    if (!run->schedule->checkpoint)
        return WS_OK;
    store_weights(run, PRESENT);
    return ws_checkpoint_write(run->schedule->checkpoint, run->fingerprint, run->state, run->state_size, err);
}

/* From 0 to 1, `ahead` steps from now. */
static double progress_of(const loop *run, double ahead)
{
    const ws_history *history = &run->state->history;
    const double by_steps = run->schedule->steps > 0 ? (history->steps + ahead) / run->schedule->steps : 0;
    const double by_clock = run->schedule->seconds > 0 ? history->seconds / run->schedule->seconds : 0;
    return fmin(1, fmax(by_steps, by_clock));
}

static void draw_sample(void *context, int image, int worker)
{
    (void)worker;
    const loop *run = context;
    /* Stream 0 of the seed made the first weights. */
    const uint64_t stream = (uint64_t)(run->state->history.steps + 1) << 32 | (uint64_t)image;
    ws_random random = ws_random_stream(run->schedule->seed, stream);
    run->task->sample(run->task->context, image, &random, ws_session_input(run->session, 0, image));
}

static ws_status take_step(loop *run, ws_error *err)
{
    ws_history *history = &run->state->history;
    const double progress = progress_of(run, 0.5);
    if (run->task->prepare)
        WS_TRY(run->task->prepare(run->task->context, history->steps, err));
    ws_pool_run(run->pool, run->task->input.dim[0], draw_sample, run);
    const struct step step = {++history->steps, progress};
    const double rate = run->schedule->rate * ws_rate_factor(progress);
    if (run->gpu) {
        ws_trainer_step(run->gpu, step.number, rate);
        return finish_step(run, step, err);
    }
    ws_session_run(run->session);
    const double loss = run->task->loss(run->task->context, run->session);
    ws_session_backward(run->session);
    return record(run, step,
                  isfinite(loss) && ws_optimizer_step(&run->optimizer, step.number, rate) ? loss : NAN, err);
}

static ws_status score(loop *run, ws_error *err)
{
    WS_TRY(catch_up(run, err));
    ws_history *history = &run->state->history;
    struct ws_curve_point point = {.step = history->steps, .count = 1};
    WS_TRY(run->task->score(run->task->context, &point.value, err));
    history->scores[history->scorings++] = point;
    const bool best = history->best.count == 0 || point.value >= history->best.value;
    if (best) {
        history->best = point;
        store_weights(run, BEST);
    }
    ws_progress_note(run->progress, "Step %d, %.0f%% done: score %.2f%s", history->steps,
                     100 * progress_of(run, 0), point.value, best ? " (best so far)" : "");
    return WS_OK;
}

static int steps_since_scoring(const ws_history *history)
{
    return history->steps - (history->scorings ? history->scores[history->scorings - 1].step : 0);
}

/* At most once in each of WS_MAX_SCORINGS equal stages of the run. The end is scored apart. */
static ws_status score_if_due(loop *run, ws_error *err)
{
    ws_history *history = &run->state->history;
    const int stage = (int)(progress_of(run, 0) * WS_MAX_SCORINGS);
    if (!run->task->score || stage <= history->scored_stage ||
        steps_since_scoring(history) <
            (run->gpu ? GPU_LEAD : 1) * STEPS_PER_SCORING_STEP * run->task->score_steps)
        return WS_OK;
    history->scored_stage = stage;
    return score(run, err);
}

static ws_status stop(loop *run, ws_error *err)
{
    WS_TRY(save(run, err));
    return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped at step %d%s", run->state->history.steps,
                   run->schedule->checkpoint ? "; run the same command again to go on from there" : "");
}

static ws_status run_steps(loop *run, ws_error *err)
{
    ws_history *history = &run->state->history;
    const double origin = ws_clock_s() - history->seconds;
    double saved_s = history->seconds;
    while (progress_of(run, 0) < 1) {
        if (ws_progress_stopped(run->progress))
            return stop(run, err);
        const double start = ws_clock_s();
        WS_TRY(take_step(run, err));
        history->step_seconds += ws_clock_s() - start;
        WS_TRY(score_if_due(run, err));
        history->seconds = ws_clock_s() - origin;
        if (history->seconds - saved_s >= run->schedule->checkpoint_every_s) {
            WS_TRY(save(run, err));
            saved_s = history->seconds;
        }
    }
    if (run->task->score && steps_since_scoring(history) > 0)
        WS_TRY(score(run, err));
    /* Should the caller fail to store the result, the next start has nothing to redo. */
    WS_TRY(save(run, err));
    if (history->best.count > 0)
        restore_weights(run, BEST);
    return WS_OK;
}

static ws_status prepare_and_run(loop *run, ws_error *err)
{
    if (run->schedule->steps <= 0 && !(run->schedule->seconds > 0))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "training needs a number of steps or a time limit");
    ws_session_options options = {
        .pool = run->pool, .training = true, .resident = true, .bf16 = run->schedule->bf16};
    WS_TRY(ws_isa_choose(&options.isa, err));
    WS_TRY(ws_session_create(run->task->graph, &run->task->input, &options, &run->session, err));
    WS_TRY(gather_parameters(run, err));
    WS_TRY(resume(run, err));
    memcpy(run->state->history.batch_shape, run->task->input.dim, sizeof run->state->history.batch_shape);
    run->state->history.on_gpu = ws_session_gpu(run->session) != NULL;
    if (run->state->history.on_gpu) {
        store_weights(run, PRESENT);
        const ws_trainer_state start = {copy_of(run, PRESENT), copy_of(run, MEAN), copy_of(run, SQUARE),
                                        run->value_count};
        WS_TRY(ws_trainer_create(run->session, run->task, &run->optimizer, start, &run->gpu, err));
        ws_progress_note(run->progress, "Training on the GPU");
    }
    return run_steps(run, err);
}

ws_status ws_train(const ws_task *task, const ws_schedule *schedule, ws_pool *pool,
                   const ws_progress *progress, ws_history *history, ws_error *err)
{
    loop run = {.task = task, .schedule = schedule, .pool = pool, .progress = progress};
    const ws_status status = prepare_and_run(&run, err);
    *history = run.state ? run.state->history : (ws_history){0};
    ws_trainer_free(run.gpu);
    ws_session_free(run.session);
    ws_region_free(&run.memory);
    return status;
}

ws_status ws_training_view(const ws_graph *model, ws_graph *view, ws_error *err)
{
    *view = (ws_graph){0};
    WS_TRY(ws_graph_copy(model, WS_BORROW_CONSTANTS, view, err));
    ws_graph_freeze(view);
    for (const ws_node *node = view->nodes; node < view->nodes + view->node_count; node++) {
        /* In each of these, inputs 1 and 2 are weights and biases. */
        const bool learns =
            node->op == WS_OP_CONV || node->op == WS_OP_CONV_TRANSPOSE || node->op == WS_OP_BATCH_NORM;
        for (int i = 1; learns && i < ws_min(node->input_count, 3); i++)
            view->tensors[node->inputs[i]].trainable = is_changing_constant(&view->tensors[node->inputs[i]]);
        for (int i = 0; node->op == WS_OP_SOFTMAX && i < view->output_count; i++)
            if (view->outputs[i] == node->outputs[0])
                view->outputs[i] = node->inputs[0];
    }
    return ws_graph_prune(view, err);
}
