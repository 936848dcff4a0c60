#include "train/optimizer.h"

#include <math.h>

#include "base/num.h"
#include "train/orthogonal.h"

#define BETA_1 0.9
#define BETA_2 0.99
#define EPSILON 1e-8F
#define MAX_GRADIENT_LENGTH 2.0
#define WARM_UP 0.03
/* Added to each gradient, so that the moments of a dead channel never decay into slow denormal numbers. */
#define TRICKLE 1e-15F
#define MUON_TRICKLE 1e-10F /* larger, because Muon takes the fourth power */

/* The size of Muon's step in each weight, as a share of the learning rate: about what AdamW's comes to. */
#define MUON_STEP 0.2F

/* Evening out costs the cube of the shorter side, which above this would outweigh the step itself. */
enum { MUON_MIN_SIDE = 8, MUON_MAX_SIDE = 256 };

typedef struct update {
    const ws_optimizer *optimizer;
    float clip, rate, step, square;
} update;

/* 0 unless the parameter takes Muon's step. */
static int muon_rows(const ws_optimizer *optimizer, const ws_parameter *parameter)
{
    const ws_shape *shape = &parameter->shape;
    if (optimizer->kind != WS_MUON || !parameter->gradient || shape->rank != 4 || shape->dim[1] == 1)
        return 0;
    const int side = ws_min(shape->dim[0], (int)parameter->count / shape->dim[0]);
    return side >= MUON_MIN_SIDE && side <= MUON_MAX_SIDE ? shape->dim[0] : 0;
}

ws_status ws_optimizer_prepare(ws_optimizer *optimizer, ws_region *memory, ws_error *err)
{
    for (int i = 0; i < optimizer->count; i++) {
        const int rows = muon_rows(optimizer, &optimizer->parameters[i]);
        const size_t bytes =
            rows ? ws_orthogonal_scratch_bytes(rows, (int)optimizer->parameters[i].count / rows) : 0;
        if (bytes > optimizer->scratch_bytes)
            optimizer->scratch_bytes = ws_align_up(bytes, 64);
    }
    optimizer->scratch =
        ws_region_alloc(memory, (size_t)ws_pool_threads(optimizer->pool), optimizer->scratch_bytes);
    return optimizer->scratch ? WS_OK : WS_FAIL_MEMORY(err);
}

static void step_adamw(const ws_parameter *parameter, update by, float keep)
{
    float *restrict values = parameter->values;
    float *restrict mean = parameter->mean;
    float *restrict square = parameter->square;
    for (size_t i = 0; i < parameter->count; i++) {
        const float gradient = parameter->gradient[i] * by.clip + TRICKLE;
        mean[i] = (float)BETA_1 * mean[i] + (float)(1 - BETA_1) * gradient;
        square[i] = (float)BETA_2 * square[i] + (float)(1 - BETA_2) * gradient * gradient;
        values[i] = values[i] * keep - by.step * mean[i] / (sqrtf(square[i] * by.square) + EPSILON);
    }
}

/* Muon keeps no second moment, so that array holds the direction. */
static void step_muon(const ws_parameter *parameter, update by, float keep, int rows, char *scratch)
{
    float *restrict mean = parameter->mean;
    float *restrict direction = parameter->square;
    for (size_t i = 0; i < parameter->count; i++) {
        const float gradient = parameter->gradient[i] * by.clip + MUON_TRICKLE;
        mean[i] = (float)BETA_1 * mean[i] + gradient;
        direction[i] = (float)BETA_1 * mean[i] + gradient;
    }
    const int columns = (int)parameter->count / rows;
    ws_orthogonalise(by.optimizer->kernels, direction, rows, columns, scratch);
    const float step = by.rate * MUON_STEP * sqrtf((float)ws_max(rows, columns));
    for (size_t i = 0; i < parameter->count; i++)
        parameter->values[i] = parameter->values[i] * keep - step * direction[i];
}

static void step_parameter(void *context, int index, int worker)
{
    const update *by = context;
    const ws_optimizer *optimizer = by->optimizer;
    const ws_parameter *parameter = &optimizer->parameters[index];
    const float keep = parameter->shape.rank > 1 ? (float)(1 - by->rate * optimizer->weight_decay) : 1;
    const int rows = muon_rows(optimizer, parameter);
    if (rows > 0)
        step_muon(parameter, *by, keep, rows, optimizer->scratch + (size_t)worker * optimizer->scratch_bytes);
    else if (parameter->gradient)
        step_adamw(parameter, *by, keep);
}

bool ws_optimizer_step(const ws_optimizer *optimizer, int step, double rate)
{
    double sums[2] = {0};
    for (const ws_parameter *p = optimizer->parameters; p < optimizer->parameters + optimizer->count; p++)
        if (p->gradient)
            optimizer->kernels->moments(p->gradient, (int)p->count, 0, sums);
    if (!isfinite(sums[1]))
        return false;
    update by = {.optimizer = optimizer,
                 .clip = (float)fmin(1, MAX_GRADIENT_LENGTH / (sqrt(sums[1]) + 1e-6)),
                 .rate = (float)rate,
                 .step = (float)(rate / (1 - pow(BETA_1, step))),
                 .square = (float)(1 / (1 - pow(BETA_2, step)))};
    ws_pool_run(optimizer->pool, optimizer->count, step_parameter, &by);
    return true;
}

double ws_rate_factor(double progress)
{
    if (progress < WARM_UP)
        return progress / WARM_UP;
    return 0.5 + 0.5 * cos(M_PI * (fmin(progress, 1) - WARM_UP) / (1 - WARM_UP));
}
