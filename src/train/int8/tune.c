/* Quantisation-aware fine-tuning, as a task of the training loop. The float model's answers are the targets.
 */
#include "train/int8/plan.h"

#include <string.h>

/* Weights start on their grid, whose step is about a hundred times this. */
#define RATE 5e-5

typedef struct tuning {
    const ws_int8_plan *plan;
    ws_shape input;
    ws_graph view, teacher_view;
    ws_session *teacher;
} tuning;

static void sample(void *context, int image, ws_random *random, float *input)
{
    const tuning *run = context;
    run->plan->task->sample(run->plan->task->context, image, WS_INT8_BATCH, random, input);
    memcpy(ws_session_input(run->teacher, 0, image), input,
           ws_shape_count(&run->input) / WS_INT8_BATCH * sizeof *input);
}

static double squared_difference(ws_session *student, const ws_session *teacher, int output)
{
    const ws_shape shape = ws_session_output_shape(student, output);
    const size_t count = ws_shape_count(&shape);
    double sum = 0;
    for (int image = 0; image < WS_INT8_BATCH; image++) {
        const float *got = ws_session_output(student, output, image);
        const float *wanted = ws_session_output(teacher, output, image);
        float *gradient = ws_session_output_gradient(student, output, image);
        for (size_t i = 0; i < count / WS_INT8_BATCH; i++) {
            const float difference = got[i] - wanted[i];
            sum += difference * difference;
            gradient[i] = 2 * difference / (float)count;
        }
    }
    return sum / (double)count;
}

static double loss(void *context, ws_session *session)
{
    const tuning *run = context;
    const ws_int8_task *task = run->plan->task;
    ws_session_run(run->teacher);
    if (task->loss)
        return task->loss(task->context, session, run->teacher);
    double sum = 0;
    for (int output = 0; output < run->view.output_count; output++)
        sum += squared_difference(session, run->teacher, output);
    return sum;
}

static ws_status tune(tuning *run, int steps, ws_error *err)
{
    const ws_int8_plan *plan = run->plan;
    const ws_task task = {
        .context = run, .graph = &run->view, .input = run->input, .sample = sample, .loss = loss};
    ws_session_options options = {.pool = plan->pool};
    WS_TRY(ws_isa_choose(&options.isa, err));
    WS_TRY(ws_training_view(plan->task->model, &run->teacher_view, err));
    WS_TRY(ws_session_create(plan->task->loss ? plan->task->model : &run->teacher_view, &run->input, &options,
                             &run->teacher, err));
    WS_TRY(ws_int8_training_view(plan, &run->view, err));
    ws_history history;
    return ws_train(&task, &(ws_schedule){.steps = steps, .rate = RATE}, plan->pool, plan->progress, &history,
                    err);
}

ws_status ws_int8_fine_tune(ws_int8_plan *plan, int steps, ws_error *err)
{
    tuning run = {.plan = plan, .input = plan->graph.tensors[plan->graph.inputs[0]].shape};
    const ws_status status = tune(&run, steps, err);
    ws_session_free(run.teacher);
    ws_graph_free(&run.teacher_view);
    ws_graph_free(&run.view);
    return status == WS_OK ? ws_int8_snap_weights(plan, err) : status;
}
