/* The steps from a float model to an int8 one, in their order, and what they share. */
#ifndef WS_TRAIN_INT8_PLAN_H
#define WS_TRAIN_INT8_PLAN_H

#include "graph/filters.h"
#include "train/int8/task.h"

typedef struct ws_int8_plan {
    /* The model with its batch norms folded, and shapes for a batch of samples. Each convolution has weights
     * and a bias of its own, which the steps change in place. */
    ws_graph graph;
    ws_shape declared_input;
    /* By tensor: the one that holds its values as bytes. That is itself, or the output of the Relu that alone
     * reads it; WS_NONE for constants and the probabilities. */
    int *stored_as;
    /* By tensor: calibrated like the rest, but left in float, as is a convolution that reads it. */
    bool *unrounded;
    ws_quant *quant;       /* by tensor */
    float **weight_scales; /* by node, for each output channel of a convolution on bytes */
    /* Borrowed. */
    const ws_int8_task *task;
    ws_pool *pool;
    const ws_progress *progress;
    ws_region memory;
} ws_int8_plan;

/* Fills a plan that has only its borrowed members. The caller frees it, on failure too. */
ws_status ws_int8_prepare(ws_int8_plan *plan, ws_error *err);
void ws_int8_plan_free(ws_int8_plan *plan);

/* Makes every channel fill its tensor's range, without changing what the network computes, and sets `quant`.
 */
ws_status ws_int8_calibrate(ws_int8_plan *plan, ws_error *err);

/* Sets `weight_scales` and moves the weights onto their grid, within the limits of the fastest kernels. */
ws_status ws_int8_round_weights(ws_int8_plan *plan, ws_error *err);

/* Trains the weights, under rounding, to give the float model's answers. They end on their grid again.
 */
ws_status ws_int8_fine_tune(ws_int8_plan *plan, int steps, ws_error *err);

/* The model in QDQ form. The caller frees it, on failure too. */
ws_status ws_int8_emit(const ws_int8_plan *plan, ws_graph *model, ws_error *err);

/* What the steps use. */

/* Gets one image's [C, H, W] values of tensors[index]. Different indices come from different threads at once.
 */
typedef void ws_observer_fn(void *context, int index, int image, const float *values);
/* Runs the plan's graph on the same samples every time. */
ws_status ws_int8_observe(const ws_int8_plan *plan, const char *purpose, const int *tensors, int count,
                          ws_observer_fn *observer, void *context, ws_error *err);

typedef struct ws_range {
    float low, high;
} ws_range;

/* Sets ranges[t] to each channel's range of least rounding and clipping error, for every stored tensor but
 * pixels and those that are only moved about. They live in the plan's memory. */
ws_status ws_int8_measure(ws_int8_plan *plan, ws_range **ranges, ws_error *err);

/* Puts trained weights back on their grid. */
ws_status ws_int8_snap_weights(ws_int8_plan *plan, ws_error *err);

/* A graph to train the plan's weights through, which rounds as the int8 model does. The caller frees it, on
 * failure too. */
ws_status ws_int8_training_view(const ws_int8_plan *plan, ws_graph *view, ws_error *err);

static inline int ws_channels_of(const ws_graph *graph, int tensor)
{
    return graph->tensors[tensor].shape.dim[1];
}

static inline ws_filters ws_filters_in(const ws_graph *graph, const ws_node *conv)
{
    return ws_filters_of(conv, &graph->tensors[conv->inputs[1]].shape);
}

/* Whether the operator only moves values about, so that its inputs and its output share one scale. */
static inline bool ws_op_moves_values(ws_op op)
{
    return op == WS_OP_CONCAT || op == WS_OP_RESIZE || op == WS_OP_MAX_POOL;
}

#endif
