/* Quantisation-aware fine-tuning, as a task of the training loop. The float model's answers are the targets.
 */
#include "train/int8_plan.h"

#include <string.h>

#include "data/augment.h"
#include "train/loss.h"

/* Weights start on their grid, whose step is about a hundred times this. */
#define RATE 5e-5

typedef struct tuning {
    const ws_int8_plan *plan;
    ws_graph view;
    ws_session *teacher;
} tuning;

static void sample(void *context, int image, ws_random *random, float *input)
{
    const tuning *run = context;
    const int size = run->plan->crop_size;
    const ws_sample view = ws_sample_random(run->plan->corpus, size, image, WS_INT8_BATCH, random);
    ws_sample_render(&view, size, input, NULL);
    memcpy(ws_session_input(run->teacher, 0, image), input, sizeof *input * 3 * (size_t)(size * size));
}

static double loss(void *context, ws_session *session)
{
    static const float even[WS_CLASS_COUNT] = {1, 1, 1};
    const tuning *run = context;
    ws_session_run(run->teacher);
    ws_loss_image images[WS_INT8_BATCH];
    for (int i = 0; i < WS_INT8_BATCH; i++)
        images[i] = ws_loss_image_of(session, i, ws_session_output(run->teacher, 0, i));
    const ws_shape shape = ws_session_output_shape(session, 0);
    return ws_segmentation_loss(images, WS_INT8_BATCH, shape.dim[2] * shape.dim[3], even, run->plan->pool);
}

static ws_status tune(tuning *run, const ws_graph *teacher, int steps, ws_error *err)
{
    const ws_int8_plan *plan = run->plan;
    const ws_task task = {.context = run,
                          .graph = &run->view,
                          .input = plan->graph.tensors[plan->graph.inputs[0]].shape,
                          .sample = sample,
                          .loss = loss};
    ws_session_options options = {.pool = plan->pool};
    WS_TRY(ws_isa_choose(&options.isa, err));
    WS_TRY(ws_session_create(teacher, &task.input, &options, &run->teacher, err));
    WS_TRY(ws_int8_training_view(plan, &run->view, err));
    ws_history history;
    return ws_train(&task, &(ws_schedule){.steps = steps, .rate = RATE}, plan->pool, plan->watch, &history,
                    err);
}

ws_status ws_int8_fine_tune(ws_int8_plan *plan, const ws_graph *teacher, int steps, ws_error *err)
{
    tuning run = {.plan = plan};
    const ws_status status = tune(&run, teacher, steps, err);
    ws_session_free(run.teacher);
    ws_graph_free(&run.view);
    return status == WS_OK ? ws_int8_snap_weights(plan, err) : status;
}
