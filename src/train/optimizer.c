#include "train/optimizer.h"

#include <math.h>

#define BETA_1 0.9
#define BETA_2 0.99
#define EPSILON 1e-8F
#define MAX_GRADIENT_LENGTH 2.0
#define WARM_UP 0.03
/* Added to each gradient, so that the moments of a dead channel never decay into slow denormal numbers. */
#define TRICKLE 1e-15F

enum { LANES = 16 };

static double sum_of_squares(const float *values, size_t count)
{
    float lanes[LANES] = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += values[i + lane] * values[i + lane];
    double sum = 0;
    for (; i < count; i++)
        sum += values[i] * values[i];
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

typedef struct factors {
    float clip, keep, step, square;
} factors;

static void update(const ws_parameter *parameter, factors by)
{
    float *restrict values = parameter->values;
    float *restrict mean = parameter->mean;
    float *restrict square = parameter->square;
    for (size_t i = 0; i < parameter->count; i++) {
        const float gradient = parameter->gradient[i] * by.clip + TRICKLE;
        mean[i] = (float)BETA_1 * mean[i] + (float)(1 - BETA_1) * gradient;
        square[i] = (float)BETA_2 * square[i] + (float)(1 - BETA_2) * gradient * gradient;
        values[i] = values[i] * by.keep - by.step * mean[i] / (sqrtf(square[i] * by.square) + EPSILON);
    }
}

bool ws_adamw_step(const ws_parameter *parameters, int count, int step, double rate, double weight_decay)
{
    double squares = 0;
    for (int i = 0; i < count; i++)
        if (parameters[i].gradient)
            squares += sum_of_squares(parameters[i].gradient, parameters[i].count);
    if (!isfinite(squares))
        return false;
    factors by = {.clip = (float)fmin(1, MAX_GRADIENT_LENGTH / (sqrt(squares) + 1e-6)),
                  .step = (float)(rate / (1 - pow(BETA_1, step))),
                  .square = (float)(1 / (1 - pow(BETA_2, step)))};
    for (int i = 0; i < count; i++) {
        by.keep = parameters[i].decays ? (float)(1 - rate * weight_decay) : 1;
        if (parameters[i].gradient)
            update(&parameters[i], by);
    }
    return true;
}

double ws_rate_factor(double progress)
{
    if (progress < WARM_UP)
        return progress / WARM_UP;
    return 0.5 + 0.5 * cos(M_PI * (fmin(progress, 1) - WARM_UP) / (1 - WARM_UP));
}
