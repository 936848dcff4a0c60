/* Rounding one output channel of a convolution to int8, within the limits in kernels/int8_limits.h. */
#ifndef WS_TRAIN_INT8_ROUND_H
#define WS_TRAIN_INT8_ROUND_H

#include "base/num.h"
#include "graph/graph.h"

/* What the channels of one convolution share. */
typedef struct ws_rounder {
    int count; /* of a channel's weights */
    bool depthwise;
    ws_quant input;
    float output_scale;
    int *lanes; /* the 16-bit sum that each weight goes into */
    /* Scratch. */
    int (*lane_sums)[2];
    int8_t *bytes;
    double *errors;
} ws_rounder;

/* `shape` is that of the weights. False if memory has run out. */
bool ws_rounder_init(ws_rounder *rounder, ws_shape shape, int groups, ws_quant input, float output_scale,
                     ws_region *memory);

/* Weights make up for each other's errors only within blocks of so many, which keeps time and memory in
 * proportion to the weights. */
enum { WS_ROUNDING_BLOCK = 576 };

/* The block that holds weight `i` of `count`. The square matrices of all blocks lie one after the other. */
typedef struct ws_rounding_block {
    int first, size;
    size_t matrix; /* where its own starts */
} ws_rounding_block;

static inline ws_rounding_block ws_rounding_block_of(int i, int count)
{
    const int first = i - i % WS_ROUNDING_BLOCK;
    return (ws_rounding_block){first, ws_min(count - first, WS_ROUNDING_BLOCK),
                               (size_t)first * WS_ROUNDING_BLOCK};
}

/* The inputs that a channel's weights meet. */
typedef struct ws_input_statistics {
    double *mean;   /* [count] */
    double *factor; /* for each block, the upper triangular R, where R'R is their covariance */
} ws_input_statistics;

/* Replaces `weights` and `bias` by rounded ones that change the channel's output as little as it can find,
 * and returns their scale. */
float ws_round_channel(const ws_rounder *rounder, const ws_input_statistics *inputs, float *weights,
                       float *bias);

/* Rounds each weight to the nearest that the limits allow, at `scale` or if need be the next larger that
 * fits. */
float ws_snap_channel(const ws_rounder *rounder, float scale, float *weights, float *bias);

#endif
