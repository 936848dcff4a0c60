/* The arithmetic of the steps that optimizer.h describes, a weight at a time. */
#ifndef WS_TRAIN_LOOP_UPDATE_H
#define WS_TRAIN_LOOP_UPDATE_H

#include <math.h>

#include "base/everywhere.h"

#define WS_BETA_1 0.9
#define WS_BETA_2 0.99

typedef struct ws_update {
    float rate, step, square; /* the last two with AdamW's corrections for the first steps */
    float keep;               /* what weight decay leaves */
    float clip;               /* from ws_clip_for */
} ws_update;

/* `step` counts from 1. */
static inline ws_update ws_update_for(int step, double rate, double weight_decay)
{
    const ws_update by = {(float)rate, (float)(rate / (1 - pow(WS_BETA_1, step))),
                          (float)(1 / (1 - pow(WS_BETA_2, step))), (float)(1 - rate * weight_decay), 1};
    return by;
}

/* The factor that limits the gradient's length, given the sum of its squares. */
WS_EVERYWHERE float ws_clip_for(double squares)
{
    const double longest = 2;
    return (float)fmin(1.0, longest / (sqrt(squares) + 1e-6));
}

/* The trickle keeps the moments of a dead channel from decaying into slow denormal numbers. */
WS_EVERYWHERE void ws_adamw_step(ws_update by, float gradient, float *value, float *mean, float *square)
{
    const float trickle = 1e-15F, epsilon = 1e-8F;
    gradient = gradient * by.clip + trickle;
    *mean = (float)WS_BETA_1 * *mean + (float)(1 - WS_BETA_1) * gradient;
    *square = (float)WS_BETA_2 * *square + (float)(1 - WS_BETA_2) * gradient * gradient;
    *value = *value * by.keep - by.step * *mean / (sqrtf(*square * by.square) + epsilon);
}

/* The direction before it is evened out. Its trickle is larger, because Muon takes the fourth power. */
WS_EVERYWHERE float ws_muon_direction(ws_update by, float gradient, float *mean)
{
    const float trickle = 1e-10F;
    gradient = gradient * by.clip + trickle;
    *mean = (float)WS_BETA_1 * *mean + gradient;
    return (float)WS_BETA_1 * *mean + gradient;
}

/* What multiplies the evened direction, so that a weight moves about as far as under AdamW. */
WS_EVERYWHERE float ws_muon_step(ws_update by, int longer_side)
{
    return by.rate * 0.2F * sqrtf((float)longer_side);
}

/* Evening out starts from the matrix times this, given the sum of its squares. */
WS_EVERYWHERE float ws_evening_scale(double squares)
{
    return (float)(1 / (sqrt(squares) + 1e-12));
}

/* Each round multiplies the matrix by a polynomial in its Gram matrix, of which this is an entry. It maps a
 * singular value s to a * s + b * s^3 + c * s^5, which is steep at 0 and stays near 1. */
enum { WS_EVENING_ROUNDS = 4 };
WS_EVERYWHERE float ws_evening_factor(float identity, float gram, float gram_squared)
{
    return -4.775F * gram + 2.0315F * gram_squared + 3.4445F * identity;
}

#endif
