/* The compute kernels, as one table per instruction set. They never allocate, fail or log.
 *
 * Activations are planes of 4-byte cells, row after row. A cell is one float, or the bytes of four channels.
 * So a vector always runs along the pixels, and is full however narrow the network is.
 *
 * Convolution kernels may read (never write) up to WS_KERNEL_SLACK bytes on either side of an input plane. */
#ifndef WS_KERNELS_KERNELS_H
#define WS_KERNELS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cpu.h"
#include "kernels/activation.h"
#include "kernels/int8_limits.h"
#include "kernels/pixel.h"
#include "kernels/transformer.h"

enum { WS_CELL = 4, WS_KERNEL_SLACK = 256 };

/* How a sum becomes an output. Floats are raised to `floor`; bytes get `zero` added and are raised to `low`.
 */
typedef struct ws_epilogue {
    float floor;
    int zero, low;
} ws_epilogue;

/* One input plane, at a byte offset from the input pointer, and its weights for four output channels. */
typedef struct ws_term {
    int32_t offset;
    union {
        float real[4];
        uint32_t pairs[4];  /* of bfloat16 */
        int8_t bytes[4][4]; /* [output][channel in the cell] */
    } weight;
} ws_term;

/* Four output channels of a convolution, as a sum of terms. Kernel taps, groups and concatenated inputs are
 * all just terms. Without dot-product instructions, byte terms come in chains that each keep to
 * int8_limits.h. */
typedef struct ws_tile {
    const ws_term *terms;
    int count;
    int chained[WS_CHAIN_LENGTHS]; /* the terms in chains of WS_CHAIN, then of half that, down to 1 */
    int outputs;                   /* fewer than 4 in a last tile */
    int32_t offset;                /* of the first output plane, from the output pointer */
    float bias[4];                 /* of a float sum */
    int32_t start[4];              /* of an integer sum */
    float scale[4];                /* applied to an integer sum */
} ws_tile;

typedef struct ws_gemm {
    const ws_tile *tiles;
    int tile_count;
    ptrdiff_t out_pitch; /* bytes between float output planes */
    ws_epilogue epilogue;
} ws_gemm;

/* dw[o * input_count + i] += the dot product of planes out_offsets[o] and in_offsets[i]. */
typedef struct ws_correlation {
    const int32_t *in_offsets, *out_offsets;
    int input_count, output_count;
    /* Further images go into the same sums, which spreads the cost of finishing them over more cells. */
    int extra_images;
    ptrdiff_t in_image_stride, out_image_stride;
    bool bf16; /* cells are as for gemm_bf16 */
} ws_correlation;

/* A 3x3 depthwise window with one cell of padding, at stride 1 or 2. */
typedef struct ws_depthwise {
    int height, width, out_width, stride;
    uint32_t pad; /* the cell that padding reads as */
    ws_epilogue epilogue;
} ws_depthwise;

/* The four channels of one byte plane. Sums are taken in 16 bits if `narrow`, and scaled by multiplier /
 * 32768; otherwise in 32 bits, and scaled by `scale`. */
typedef struct ws_depthwise_bytes {
    int8_t weights[9][4];
    int32_t start[4];
    float scale[4];
    int16_t multiplier[4];
    bool narrow;
} ws_depthwise_bytes;

/* out[r][x] = in[r][first + x * stride], or `pad` where that is outside 0 to width - 1. */
typedef struct ws_gather {
    int width, out_width, first, stride;
    ptrdiff_t row_step; /* cells between the input rows */
    uint32_t pad;
} ws_gather;

enum { WS_WINOGRAD_SIDE = 6, WS_WINOGRAD_STEP = 4 };

/* Output rows `first_row` to `end_row` - 1 of a 3x3 window with one cell of padding, in patches of 4x4. Each
 * of the 36 points is a run with one value for each patch, in reading order, that is filled up to whole
 * vectors. */
typedef struct ws_winograd {
    int height, width, first_row, end_row;
    ptrdiff_t point_pitch; /* in floats */
    float floor;
} ws_winograd;

/* winograd_in needs 24 times as many spare floats, for so many patches. */
static inline ptrdiff_t ws_winograd_spare_pitch(int across, int down)
{
    return ((ptrdiff_t)across * (down + 1) + 31) / 16 * 16;
}

/* y = max(scale * x + shift, floor) */
typedef struct ws_affine {
    float scale, shift, floor;
} ws_affine;

/* y = max(a `sign` b, floor) */
typedef struct ws_arithmetic {
    int sign;       /* the character +, -, * or / */
    bool single[2]; /* a or b is one value, which repeats */
    float floor;
} ws_arithmetic;

/* y = round((start + coarse . (a, b) + round(fine . (a, b) / 128)) / 2^shift), of bytes and in 16 bits */
typedef struct ws_byte_sum {
    int8_t coarse[2], fine[2];
    int start, shift;
    ws_epilogue epilogue;
} ws_byte_sum;

/* Each entry is F(name, parameters). Counts are in cells, and pitches in bytes. */
#define WS_NETWORK_KERNELS(F)                                                                                \
    F(gemm_f32, (const ws_gemm *gemm, const char *in, char *out, int count))                                 \
    F(gemm_bytes, (const ws_gemm *gemm, const char *in, char *out, int count))                               \
    F(gemm_bytes_to_f32, (const ws_gemm *gemm, const char *in, char *out, int count))                        \
    /* Each cell gets `low` and `high` in its halves, rounded to bfloat16 with ties away from zero. */       \
    F(pair_bf16, (const float *low, const float *high, void *cells, int count))                              \
    /* On such cells, and weights likewise. Tiles come in twos whose terms have the same offsets. At the     \
     * AVX-512 level it needs ws_isa_has_bf16. */                                                            \
    F(gemm_bf16, (const ws_gemm *gemm, const char *in, char *out, int count))                                \
    /* One plane. `in` is its row 0, and `out` its first row of the plan's. */                               \
    F(winograd_in, (const ws_winograd *plan, const float *in, float *spare, float *points))                  \
    F(winograd_out, (const ws_winograd *plan, const float *points, float bias, float *out))                  \
    F(correlate, (const ws_correlation *plan, const char *in, const char *out, int count, float *dw))        \
    /* Output rows y0 to y1 - 1 of one plane; `out` is row y0. `filter` is nine weights and the bias. */     \
    F(depthwise_f32,                                                                                         \
      (const ws_depthwise *shape, const float *filter, const void *in, void *out, int y0, int y1))           \
    F(depthwise_bytes, (const ws_depthwise *shape, const ws_depthwise_bytes *filter, const void *in,         \
                        void *out, int y0, int y1))                                                          \
    /* The transpose of stride 2: input rows y0 to y1 - 1 give twice as many, twice as wide. `shape` is the  \
     * input's, at stride 1. */                                                                              \
    F(depthwise_transposed,                                                                                  \
      (const ws_depthwise *shape, const float *filter, const void *in, void *out, int y0, int y1))           \
    F(depthwise_correlate,                                                                                   \
      (const ws_depthwise *shape, const void *in, const void *dy, int out_height, float *dw))                \
    /* May also write WS_KERNEL_SLACK bytes past its output. */                                              \
    F(gather, (const ws_gather *plan, const void *in, void *out, int rows))                                  \
    /* Each of `rows` input rows becomes two, and each cell two. */                                          \
    F(double_cells, (const void *in, void *out, int width, int rows))                                        \
    /* The largest of `planes` planes, float by float or byte by byte. */                                    \
    F(maximum, (const char *in, const int32_t *offsets, int planes, void *out, int count, bool bytes))       \
    F(sum_quads, (const float *in, float *out, int out_width, int out_rows))                                 \
    /* Gives each gradient to the first largest of its 2x2 inputs, and 0 to the others. */                   \
    F(route_to_maxima, (const float *dy, const float *x, float *dx, int out_width, int out_rows))            \
    F(add, (const float *a, const float *b, float *out, int count, float floor))                             \
    F(arithmetic, (const ws_arithmetic *how, const float *a, const float *b, float *out, int count))         \
    F(affine, (const ws_affine *map, const float *in, float *out, int count))                                \
    F(softmax,                                                                                               \
      (const float *in, ptrdiff_t in_pitch, float *out, ptrdiff_t out_pitch, int planes, int count))         \
    /* Along `count` neighbouring values. */                                                                 \
    F(softmax_run, (const float *in, float *out, int count))                                                 \
    F(activate, (const ws_activate *how, const float *in, float *out, int count))                            \
    F(activate_grad, (const ws_activate *how, const float *dy, const float *x, float *dx, int count))        \
    F(relu_grad, (const float *dy, const float *y, float *dx, int count))                                    \
    F(fake_quantize, (const float *in, float *out, int count, float scale, int low, int high))               \
    /* sums += {sum of x - centre, sum of its square} */                                                     \
    F(moments, (const float *in, int count, float centre, double *sums))                                     \
    /* With g = dy where `map` leaves x above its floor: sums += {sum of g, sum of g * (x - centre)} */      \
    F(norm_grad_sums,                                                                                        \
      (const ws_affine *map, const float *dy, const float *x, int count, float centre, double *sums))        \
    /* dx = map->scale * g + slope * x + shift */                                                            \
    F(norm_grad, (const ws_affine *map, const float *dy, const float *x, float *dx, int count, float slope,  \
                  float shift))                                                                              \
    /* Between one byte plane and up to four float planes. */                                                \
    F(quantize, (const float *const *in, int channels, void *out, int count, float scale,                    \
                 const ws_epilogue *epilogue))                                                               \
    F(dequantize, (const void *in, float *const *out, int channels, int count, float scale, int zero))       \
    F(add_bytes, (const ws_byte_sum *sum, const void *a, const void *b, void *out, int count))               \
    /* Turns unsigned bytes into the stored form, in place. */                                               \
    F(adopt_bytes, (void *cells, int count))

#define WS_KERNELS(F) WS_NETWORK_KERNELS(F) WS_TRANSFORMER_KERNELS(F) WS_PIXEL_KERNELS(F)

typedef struct ws_kernels {
    /* Zero points are given for unsigned bytes, but a byte is stored less this: Arm multiplies signed ones.
     */
    int byte_shift;
    bool has_dot; /* byte products are summed in 32 bits at once, so any weights will do */
    int lanes;    /* cells in a vector */
#define WS_KERNEL_FIELD(name, parameters) void(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    WS_KERNELS(WS_KERNEL_FIELD)
#undef WS_KERNEL_FIELD
} ws_kernels;

/* `isa` must be available. */
const ws_kernels *ws_kernels_for(ws_isa isa);

#endif
