#include "kernels/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD = 0xA5, GUARD_BYTES = 512 };

int any(trial *t, int low, int high)
{
    return low + ws_random_below(&t->random, high - low + 1);
}

int any_size(trial *t, int low, int high)
{
    /* Small sizes have the most special cases. */
    const int most = any(t, 0, 1) ? high : low + (high - low) / 4;
    return t->timed ? high : any(t, low, most);
}

float any_float(trial *t)
{
    return (float)any(t, -128, 128) / 32;
}

float any_floor(trial *t)
{
    return any(t, 0, 1) ? 0 : -INFINITY;
}

ws_epilogue any_epilogue(trial *t)
{
    const float floor = any_floor(t);
    const int zero = any(t, 0, 255);
    return (ws_epilogue){.floor = floor, .zero = zero, .low = floor == 0 ? zero : 0};
}

void *zeros(trial *t, int count, size_t size)
{
    void *block = ws_region_alloc(&t->memory, (size_t)count, size);
    if (!block)
        abort();
    return block;
}

static uint8_t *between(trial *t, size_t size, size_t margin, int value)
{
    return (uint8_t *)memset(zeros(t, 1, size + 2 * margin), value, size + 2 * margin) + margin;
}

float *random_floats(trial *t, int count)
{
    float *values = (float *)between(t, (size_t)count * WS_CELL, WS_KERNEL_SLACK, 0xFF);
    for (int i = 0; i < count; i++)
        values[i] = any_float(t);
    return values;
}

uint8_t *random_bytes(trial *t, int count)
{
    uint8_t *bytes = between(t, (size_t)count, WS_KERNEL_SLACK, 0xFF);
    for (int i = 0; i < count; i++)
        bytes[i] = (uint8_t)ws_clamp(any(t, -32, 287), 0, 255); /* overflows need the extremes */
    return bytes;
}

void *random_cells(trial *t, int count)
{
    uint8_t *bytes = random_bytes(t, count * WS_CELL);
    for (int i = 0; i < count * WS_CELL; i++)
        bytes[i] = (uint8_t)(bytes[i] - t->kernels->byte_shift);
    return bytes;
}

void *new_output(trial *t, output_kind kind, size_t size, size_t spill)
{
    uint8_t *bytes = between(t, size + spill, GUARD_BYTES, GUARD);
    if (!WS_APPEND(&t->memory, t->outputs, t->output_count, (output){bytes, size, spill, kind}))
        abort();
    return memset(bytes, kind == CELL_OUTPUT ? t->kernels->byte_shift : 0, size);
}

trial trial_run(check_fn *check, const ws_kernels *kernels, int seed, bool timed)
{
    trial t = {.kernels = kernels,
               .random = ws_random_stream(1, (uint64_t)seed),
               .timed = timed,
               .tolerance = 1e-5F,
               .seconds = INFINITY};
    check(&t);
    return t;
}

void trial_free(trial *t)
{
    ws_region_free(&t->memory);
}

static double value_at(const trial *t, const output *out, size_t i)
{
    if (out->kind == FLOAT_OUTPUT)
        return ((const float *)out->bytes)[i];
    return (uint8_t)(out->bytes[i] + (out->kind == CELL_OUTPUT ? t->kernels->byte_shift : 0));
}

const char *trial_fault(const trial *got, const trial *want)
{
    static char text[128];
    if (isinf(got->seconds) || got->output_count == 0)
        return "the check calls no kernel, or has no output";
    for (int n = 0; n < got->output_count; n++) {
        const output *out = &got->outputs[n];
        for (int i = 0; i < GUARD_BYTES; i++)
            if (out->bytes[-1 - i] != GUARD || (out->bytes + out->size + out->spill)[i] != GUARD)
                return "it writes outside its output";
        const bool floats = out->kind == FLOAT_OUTPUT;
        for (size_t i = 0; out->kind != SCRATCH && i < out->size / (floats ? WS_CELL : 1); i++) {
            const double a = value_at(got, out, i), b = value_at(want, &want->outputs[n], i);
            if (fabs(a - b) <= (floats ? got->tolerance * (1 + fabs(b)) : 0))
                continue;
            snprintf(text, sizeof text, "value %zu of output %d is %.9g, and %.9g in plain C", i, n, a, b);
            return text;
        }
    }
    return NULL;
}

bool all_run_bf16(void)
{
    return !ws_isa_available(WS_ISA_AVX512) || ws_isa_has_bf16(WS_ISA_AVX512);
}

bool any_bf16(trial *t)
{
    return any(t, 0, 1) && all_run_bf16();
}
