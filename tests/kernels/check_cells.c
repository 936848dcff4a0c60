/* Cases for the kernels that move cells about, or treat each one alone. */
#include <string.h>

#include "kernels/trial.h"

/* Two inputs of floats and an output, all of one length. */
typedef struct run {
    int count;
    float *a, *b, *out;
} run;

static run any_run(trial *t)
{
    run r = {.count = any_size(t, 1, 300)};
    r.a = random_floats(t, r.count);
    r.b = random_floats(t, r.count);
    r.out = float_output(t, r.count);
    return r;
}

static ws_affine any_map(trial *t)
{
    const float scale = any_float(t), shift = any_float(t);
    return (ws_affine){scale, shift, any_floor(t)};
}

void check_gather(trial *t)
{
    const int width = any_size(t, 1, 100), stride = any(t, 1, 5), first = any(t, -6, 6),
              rows = any_size(t, 1, 4);
    const ws_gather plan = {width, any_size(t, 1, width / stride + 3), first, stride, width + 3, 0x01020304};
    const void *in = random_floats(t, rows * (width + 3));
    void *out = new_output(t, EXACT_OUTPUT, (size_t)rows * (size_t)plan.out_width * WS_CELL, WS_KERNEL_SLACK);
    CALL(t, gather, &plan, in, out, rows);
}

void check_double_cells(trial *t)
{
    const int width = any_size(t, 1, 70), rows = any_size(t, 1, 4);
    void *in = random_cells(t, width * rows), *out = cell_output(t, 4 * width * rows);
    CALL(t, double_cells, in, out, width, rows);
}

void check_maximum(trial *t)
{
    const int count = any_size(t, 1, 100), planes = any_size(t, 1, 9);
    const bool bytes = any(t, 0, 1);
    int32_t offsets[9];
    for (int i = 0; i < planes; i++)
        offsets[i] = any(t, 0, count) * WS_CELL;
    const void *in = bytes ? random_cells(t, 2 * count) : random_floats(t, 2 * count);
    void *out = bytes ? cell_output(t, count) : float_output(t, count);
    CALL(t, maximum, in, offsets, planes, out, count, bytes);
}

void check_sum_quads(trial *t)
{
    const int width = any_size(t, 1, 70), rows = any_size(t, 1, 4);
    float *in = random_floats(t, 4 * width * rows), *out = float_output(t, width * rows);
    CALL(t, sum_quads, in, out, width, rows);
}

void check_route_to_maxima(trial *t)
{
    const int width = any_size(t, 1, 70), rows = any_size(t, 1, 4);
    const float *dy = random_floats(t, width * rows), *x = random_floats(t, 4 * width * rows);
    float *dx = float_output(t, 4 * width * rows);
    CALL(t, route_to_maxima, dy, x, dx, width, rows);
}

void check_add(trial *t)
{
    const run r = any_run(t);
    const float floor = any_floor(t);
    CALL(t, add, r.a, r.b, r.out, r.count, floor);
}

void check_arithmetic(trial *t)
{
    const run r = any_run(t);
    const int sign = any(t, 0, 3), single = any(t, 0, 3);
    const ws_arithmetic how = {"+-*/" [sign], { single & 1, single & 2 }, any_floor(t)};
    for (int i = 0; i < r.count; i++)
        r.b[i] += 1.0F / 64; /* never 0 */
    CALL(t, arithmetic, &how, r.a, r.b, r.out, r.count);
}

void check_affine(trial *t)
{
    const run r = any_run(t);
    const ws_affine map = any_map(t);
    CALL(t, affine, &map, r.a, r.out, r.count);
}

void check_softmax(trial *t)
{
    const int count = any_size(t, 1, 100), planes = any_size(t, 1, 6), gap = any(t, 0, 5);
    float *in = random_floats(t, planes * count), *out = float_output(t, planes * (count + gap));
    CALL(t, softmax, in, (ptrdiff_t)count * WS_CELL, out, (ptrdiff_t)(count + gap) * WS_CELL, planes, count);
}

void check_softmax_run(trial *t)
{
    const run r = any_run(t);
    CALL(t, softmax_run, r.a, r.out, r.count);
}

/* Stretches the inputs, at times to where the exponentials run out of range. */
static ws_activate any_activation(trial *t, const run *r)
{
    const float stretch = (float)any_size(t, 1, 40);
    for (int i = 0; i < r->count; i++)
        r->a[i] *= stretch;
    return (ws_activate){(ws_activation)any(t, WS_SIGMOID, WS_TANH), 0.1F};
}

void check_activate(trial *t)
{
    const run r = any_run(t);
    const ws_activate how = any_activation(t, &r);
    CALL(t, activate, &how, r.a, r.out, r.count);
}

void check_activate_grad(trial *t)
{
    const run r = any_run(t);
    const ws_activate how = any_activation(t, &r);
    CALL(t, activate_grad, &how, r.b, r.a, r.out, r.count);
}

void check_relu_grad(trial *t)
{
    const run r = any_run(t);
    CALL(t, relu_grad, r.a, r.b, r.out, r.count);
}

void check_fake_quantize(trial *t)
{
    const run r = any_run(t);
    const float scale = (float)any(t, 1, 12) / 128;
    const int low = -any(t, 0, 255);
    t->tolerance = 0;
    CALL(t, fake_quantize, r.a, r.out, r.count, scale, low, low + 255);
}

static void report_sums(const double sums[2], trial *t)
{
    float *out = float_output(t, 2);
    out[0] = (float)sums[0];
    out[1] = (float)sums[1];
}

void check_moments(trial *t)
{
    const int count = any_size(t, 1, 300);
    const float *in = random_floats(t, count), centre = any_float(t);
    double sums[2] = {1, 2};
    CALL(t, moments, in, count, centre, sums);
    report_sums(sums, t);
}

void check_norm_grad_sums(trial *t)
{
    const int count = any_size(t, 1, 300);
    const float *dy = random_floats(t, count), *x = random_floats(t, count), centre = any_float(t);
    const ws_affine map = any_map(t);
    double sums[2] = {1, 2};
    CALL(t, norm_grad_sums, &map, dy, x, count, centre, sums);
    report_sums(sums, t);
}

void check_norm_grad(trial *t)
{
    const run r = any_run(t);
    const ws_affine map = any_map(t), line = any_map(t);
    CALL(t, norm_grad, &map, r.a, r.b, r.out, r.count, line.scale, line.shift);
}

void check_quantize(trial *t)
{
    const int count = any_size(t, 1, 100), channels = any_size(t, 1, 4);
    const float scale = (float)any(t, 1, 12) / 128, *in[4] = {0};
    const ws_epilogue epilogue = any_epilogue(t);
    for (int c = 0; c < channels; c++)
        in[c] = random_floats(t, count);
    void *out = cell_output(t, count);
    CALL(t, quantize, in, channels, out, count, scale, &epilogue);
}

void check_dequantize(trial *t)
{
    const int count = any_size(t, 1, 100), channels = any_size(t, 1, 4), zero = any(t, 0, 255);
    const void *in = random_cells(t, count);
    float *out[4] = {0};
    for (int c = 0; c < channels; c++)
        out[c] = float_output(t, count);
    t->tolerance = 0;
    CALL(t, dequantize, in, out, channels, count, 0.037F, zero);
}

void check_add_bytes(trial *t)
{
    const int count = any_size(t, 1, 100), shift = t->kernels->byte_shift;
    ws_byte_sum sum = {.shift = any(t, 1, 7)};
    sum.epilogue = any_epilogue(t);
    for (int i = 0; i < 2; i++) {
        sum.coarse[i] = (int8_t)any(t, 0, 60);
        sum.fine[i] = (int8_t)any(t, -64, 64);
        sum.start += sum.coarse[i] * (shift - any(t, 0, 255)) + sum.fine[i] * shift / 128;
    }
    void *a = random_cells(t, count), *b = random_cells(t, count), *out = cell_output(t, count);
    CALL(t, add_bytes, &sum, a, b, out, count);
}

void check_adopt_bytes(trial *t)
{
    const int count = any_size(t, 1, 100);
    void *cells = cell_output(t, count);
    memcpy(cells, random_bytes(t, count * WS_CELL), (size_t)count * WS_CELL);
    CALL(t, adopt_bytes, cells, count);
}
