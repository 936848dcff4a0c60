#include "train/loop/optimizer.h"

#include <math.h>

#include "base/num.h"
#include "train/loop/orthogonal.h"
#include "train/loop/update.h"

#define WARM_UP 0.03

/* Evening out costs the cube of the shorter side, which above this would outweigh the step itself. */
enum { MUON_MIN_SIDE = 8, MUON_MAX_SIDE = 256 };

typedef struct update {
    const ws_optimizer *optimizer;
    ws_update by;
} update;

int ws_muon_rows(const ws_optimizer *optimizer, const ws_parameter *parameter)
{
    const ws_shape *shape = &parameter->shape;
    if (optimizer->kind != WS_MUON || !parameter->trained || shape->rank != 4 || shape->dim[1] == 1)
        return 0;
    const int side = ws_min(shape->dim[0], (int)parameter->count / shape->dim[0]);
    return side >= MUON_MIN_SIDE && side <= MUON_MAX_SIDE ? shape->dim[0] : 0;
}

ws_status ws_optimizer_prepare(ws_optimizer *optimizer, ws_region *memory, ws_error *err)
{
    for (int i = 0; i < optimizer->count; i++) {
        const int rows = ws_muon_rows(optimizer, &optimizer->parameters[i]);
        const size_t bytes =
            rows ? ws_orthogonal_scratch_bytes(rows, (int)optimizer->parameters[i].count / rows) : 0;
        if (bytes > optimizer->scratch_bytes)
            optimizer->scratch_bytes = ws_align_up(bytes, 64);
    }
    optimizer->scratch =
        ws_region_alloc(memory, (size_t)ws_pool_threads(optimizer->pool), optimizer->scratch_bytes);
    return optimizer->scratch ? WS_OK : WS_FAIL_MEMORY(err);
}

static void step_adamw(const ws_parameter *parameter, ws_update by)
{
    float *restrict values = parameter->values;
    float *restrict mean = parameter->mean;
    float *restrict square = parameter->square;
    for (size_t i = 0; i < parameter->count; i++)
        ws_adamw_step(by, parameter->gradient[i], values + i, mean + i, square + i);
}

/* Muon keeps no second moment, so that array holds the direction. */
static void step_muon(const ws_optimizer *optimizer, const ws_parameter *parameter, ws_update by, int worker)
{
    float *restrict mean = parameter->mean;
    float *restrict direction = parameter->square;
    for (size_t i = 0; i < parameter->count; i++)
        direction[i] = ws_muon_direction(by, parameter->gradient[i], mean + i);
    const int rows = parameter->shape.dim[0], columns = (int)parameter->count / rows;
    ws_orthogonalise(optimizer->kernels, direction, rows, columns,
                     optimizer->scratch + (size_t)worker * optimizer->scratch_bytes);
    const float step = ws_muon_step(by, ws_max(rows, columns));
    for (size_t i = 0; i < parameter->count; i++)
        parameter->values[i] = parameter->values[i] * by.keep - step * direction[i];
}

static void step_parameter(void *context, int index, int worker)
{
    const update *all = context;
    const ws_parameter *parameter = &all->optimizer->parameters[index];
    ws_update by = all->by;
    by.keep = ws_decays(parameter) ? by.keep : 1;
    if (ws_muon_rows(all->optimizer, parameter) > 0)
        step_muon(all->optimizer, parameter, by, worker);
    else if (parameter->trained)
        step_adamw(parameter, by);
}

bool ws_optimizer_step(const ws_optimizer *optimizer, int step, double rate)
{
    double sums[2] = {0};
    for (const ws_parameter *p = optimizer->parameters; p < optimizer->parameters + optimizer->count; p++)
        if (p->trained)
            optimizer->kernels->moments(p->gradient, (int)p->count, 0, sums);
    if (!isfinite(sums[1]))
        return false;
    update all = {optimizer, ws_update_for(step, rate, optimizer->weight_decay)};
    all.by.clip = ws_clip_for(sums[1]);
    ws_pool_run(optimizer->pool, optimizer->count, step_parameter, &all);
    return true;
}

double ws_rate_factor(double progress)
{
    if (progress < WARM_UP)
        return progress / WARM_UP;
    return 0.5 + 0.5 * cos(M_PI * (fmin(progress, 1) - WARM_UP) / (1 - WARM_UP));
}
