/* Cases for a transformer's layers. */
#include "kernels/trial.h"

/* The last channel comes first, so a kernel must follow the offsets. */
static ws_tokens as_tokens(trial *t, float *values, int channels, int count)
{
    int32_t *offsets = zeros(t, channels, sizeof *offsets);
    for (int c = 0; c < channels; c++)
        offsets[c] = (channels - 1 - c) * count * WS_CELL;
    return (ws_tokens){(char *)values, offsets};
}

static ws_tokens random_tokens(trial *t, int channels, int count)
{
    return as_tokens(t, random_floats(t, channels * count), channels, count);
}

static ws_tokens token_output(trial *t, int channels, int count)
{
    return as_tokens(t, float_output(t, channels * count), channels, count);
}

void check_pair_bf16(trial *t)
{
    const int count = any_size(t, 1, 100);
    float *low = random_floats(t, count), *high = random_floats(t, count);
    for (int i = 0; i < count; i++) {
        low[i] /= 3; /* so that there is something to round */
        high[i] /= 7;
    }
    void *cells = new_output(t, EXACT_OUTPUT, (size_t)count * WS_CELL, 0);
    CALL(t, pair_bf16, low, high, cells, count);
}

void check_linear(trial *t)
{
    ws_linear layer = {.inputs = WS_LINEAR_MULTIPLE * any_size(t, 1, 6)};
    layer.outputs = WS_LINEAR_MULTIPLE * any_size(t, 1, 3);
    layer.gelu = any(t, 0, 1);
    layer.bf16 = any_bf16(t);
    layer.bias = random_floats(t, layer.outputs);
    const int count = any_size(t, 1, 110), size = layer.inputs * layer.outputs;
    float *weights = random_floats(t, size);
    if (layer.bf16)
        ws_kernels_for(WS_ISA_C)->pair_bf16(weights, weights + size / 2, weights, size / 2);
    layer.weights = weights;
    const ws_tokens in = random_tokens(t, layer.inputs, count), out = token_output(t, layer.outputs, count);
    void *spare = new_output(t, SCRATCH, ws_linear_spare_bytes(layer.inputs), 0);
    CALL(t, linear, &layer, in, out, count, spare);
}

void check_layer_norm(trial *t)
{
    const int channels = any_size(t, 1, 40), count = any_size(t, 1, 110);
    const float *scale = random_floats(t, channels), *bias = random_floats(t, channels);
    const ws_tokens in = random_tokens(t, channels, count), out = token_output(t, channels, count);
    CALL(t, layer_norm, scale, bias, 1e-6F, in, out, channels, count);
}

void check_attend(trial *t)
{
    ws_attention head = {.tokens = any_size(t, 1, 200)};
    head.bf16 = any_bf16(t);
    head.queries = random_tokens(t, WS_HEAD_CHANNELS, head.tokens);
    head.keys = random_tokens(t, WS_HEAD_CHANNELS, head.tokens);
    head.values = random_tokens(t, WS_HEAD_CHANNELS, head.tokens);
    const int count = any_size(t, 1, ws_min(head.tokens, 60)), first = any(t, 0, head.tokens - count);
    const ws_tokens out = token_output(t, WS_HEAD_CHANNELS, head.tokens);
    void *spare = new_output(t, SCRATCH, (size_t)ws_attention_spare_bytes(head.tokens), 0);
    /* Levels have blocks of their own size, and so round the weights at other scales. */
    t->tolerance = head.bf16 ? 0.03F : t->tolerance;
    CALL(t, attend, &head, out, first, first + count, spare);
}
