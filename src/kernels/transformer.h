/* The kernels of a vision transformer, whose tokens are the cells of planes.
 *
 * With `bf16`, the factors of each product are rounded to bfloat16, and sums stay float. A cell then holds
 * two terms of a sum: one from its first half, and the one as far into its second. At the AVX-512 level that
 * needs ws_isa_has_bf16. */
#ifndef WS_KERNELS_TRANSFORMER_H
#define WS_KERNELS_TRANSFORMER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    WS_HEAD_CHANNELS = 64,
    WS_LINEAR_MULTIPLE = 8, /* of a linear layer's inputs and outputs */
    WS_PANEL_TOKENS = 48    /* runs of tokens are fastest in multiples of this */
};

/* Channel c of the first token is offsets[c] bytes from `base`. */
typedef struct ws_tokens {
    char *base;
    const int32_t *offsets;
} ws_tokens;

typedef struct ws_linear {
    const void *weights; /* a row for each output: floats, or with `bf16` the pair_bf16 of its two halves */
    const float *bias;
    int inputs, outputs;
    bool gelu, bf16;
} ws_linear;

/* One head, of WS_HEAD_CHANNELS channels. */
typedef struct ws_attention {
    ws_tokens queries, keys, values;
    int tokens;
    bool bf16;
} ws_attention;

static inline size_t ws_linear_spare_bytes(int inputs)
{
    return (size_t)inputs * WS_PANEL_TOKENS * sizeof(float);
}

static inline double ws_attention_spare_bytes(int tokens)
{
    return (tokens + 2.0 * WS_PANEL_TOKENS) * 2 * WS_HEAD_CHANNELS * sizeof(float);
}

#define WS_TRANSFORMER_KERNELS(F)                                                                            \
    F(linear, (const ws_linear *layer, ws_tokens in, ws_tokens out, int count, void *spare))                 \
    /* Normalises each token over its channels. */                                                           \
    F(layer_norm, (const float *scale, const float *bias, float epsilon, ws_tokens in, ws_tokens out,        \
                   int channels, int count))                                                                 \
    /* softmax(query . key / sqrt(WS_HEAD_CHANNELS)) . value, for tokens `first` to `end` - 1. */            \
    F(attend, (const ws_attention *head, ws_tokens out, int first, int end, void *spare))

#endif
