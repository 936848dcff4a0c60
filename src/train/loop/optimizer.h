/* AdamW with a limit on the gradient's length, as PyTorch's AdamW after clip_grad_norm_. Dense convolutions
 * can take Muon's step instead: momentum, with its singular values evened out. */
#ifndef WS_TRAIN_LOOP_OPTIMIZER_H
#define WS_TRAIN_LOOP_OPTIMIZER_H

#include "base/pool.h"
#include "graph/graph.h"
#include "kernels/kernels.h"

typedef enum ws_optimizer_kind { WS_ADAMW, WS_MUON } ws_optimizer_kind;

/* All arrays are borrowed and have `count` entries. The moments start at zero. */
typedef struct ws_parameter {
    float *values, *mean, *square;
    const float *gradient; /* NULL on a GPU */
    size_t count;
    ws_shape shape;
    bool trained;
} ws_parameter;

typedef struct ws_optimizer {
    ws_optimizer_kind kind;
    const ws_parameter *parameters;
    int count;
    double weight_decay;
    ws_pool *pool;
    const ws_kernels *kernels;
    char *scratch; /* set by ws_optimizer_prepare */
    size_t scratch_bytes;
} ws_optimizer;

static inline bool ws_decays(const ws_parameter *parameter)
{
    return parameter->shape.rank > 1;
}

/* 0 unless the parameter takes Muon's step. */
int ws_muon_rows(const ws_optimizer *optimizer, const ws_parameter *parameter);

ws_status ws_optimizer_prepare(ws_optimizer *optimizer, ws_region *memory, ws_error *err);

/* `step` counts from 1. Returns false, and changes nothing, if a gradient is not finite. */
bool ws_optimizer_step(const ws_optimizer *optimizer, int step, double rate);

/* The share of the top learning rate, for `progress` from 0 to 1: a straight rise, then half a cosine. */
double ws_rate_factor(double progress);

#endif
