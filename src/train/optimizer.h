/* AdamW with a limit on the gradient's length, as PyTorch's AdamW after clip_grad_norm_. */
#ifndef WS_TRAIN_OPTIMIZER_H
#define WS_TRAIN_OPTIMIZER_H

#include <stdbool.h>
#include <stddef.h>

/* All arrays are borrowed and have `count` entries. The moments start at zero. */
typedef struct ws_parameter {
    float *values, *mean, *square;
    const float *gradient; /* NULL for one that is not trained */
    size_t count;
    bool decays;
} ws_parameter;

/* `step` counts from 1. Returns false, and changes nothing, if a gradient is not finite. */
bool ws_adamw_step(const ws_parameter *parameters, int count, int step, double rate, double weight_decay);

/* The share of the top learning rate, for `progress` from 0 to 1: a straight rise, then half a cosine. */
double ws_rate_factor(double progress);

#endif
