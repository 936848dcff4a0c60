/* Kernels between camera bytes and the network, and between the network and a mask. */
#ifndef WS_KERNELS_PIXEL_H
#define WS_KERNELS_PIXEL_H

#include <stddef.h>
#include <stdint.h>

enum { WS_BLEND_ONE = 256 };

/* Filtering along a row is driven by a table, so one kernel serves every ratio and pixel layout. The output
 * is made in blocks of 4 groups of 8 bytes. In one step each group loads a window of the source row, and
 * each of its bytes gathers two weighted bytes from there. A byte's weights add up to WS_FILTER_ONE. */
enum {
    WS_FILTER_ONE = 128,
    WS_FILTER_WINDOW = 16,
    WS_FILTER_GROUP = 8,
    WS_FILTER_GROUPS = 4,
    WS_FILTER_BLOCK = WS_FILTER_GROUP * WS_FILTER_GROUPS
};

typedef struct ws_filter_step {
    uint8_t picks[WS_FILTER_GROUPS][WS_FILTER_WINDOW]; /* places in the window: a pair for each byte */
    uint8_t weights[WS_FILTER_GROUPS][WS_FILTER_WINDOW];
} ws_filter_step;

typedef struct ws_row_filter {
    int blocks, steps_per_block;
    ws_filter_step *steps;
    uint32_t (*windows)[WS_FILTER_GROUPS]; /* for each step, where its windows start */
} ws_row_filter;

typedef struct ws_yuv_matrix {
    int16_t black, luma;                     /* luma gain in 128ths */
    int16_t red_v, green_u, green_v, blue_u; /* in 64ths */
} ws_yuv_matrix;

enum { WS_CHUNK_PIXELS = 16 };

/* Neighbouring columns of a mask. */
typedef struct ws_mask_chunk {
    float cells[WS_CHUNK_PIXELS]; /* each column's position, in cells */
    int first_cell, last_cell;    /* all that those positions touch */
} ws_mask_chunk;

/* The rows of a mask that lie between two rows of cells. */
typedef struct ws_mask_band {
    const float *top, *bottom; /* soil's probabilities; crop's and weed's follow at `plane` and twice that */
    size_t plane;
    const float *top_marks, *bottom_marks; /* each adds its size to weed's probability */
    float least_mark;                      /* weed whose mark is not above this is unsure */
    int cells;
    const ws_mask_chunk *chunks;
    const float *shares; /* for each row, the weight of `bottom` */
    int width, rows;
} ws_mask_band;

#define WS_PIXEL_KERNELS(F)                                                                                  \
    /* The mean of `count` rows, whose weights add up to WS_BLEND_ONE. Touches only `bytes` of each. */      \
    F(blend_rows,                                                                                            \
      (const uint8_t *first, size_t stride, const uint16_t *weights, int count, size_t bytes, uint8_t *out)) \
    /* Writes whole blocks. */                                                                               \
    F(filter_row, (const ws_row_filter *filter, const uint8_t *row, uint8_t *out))                           \
    F(yuv_to_rgbx, (const uint8_t *y, const uint8_t *u, const uint8_t *v, ws_yuv_matrix matrix, int count,   \
                    uint8_t *rgbx))                                                                          \
    /* `scratch` has a value for each cell. */                                                               \
    F(classify_band, (const ws_mask_band *band, int32_t *scratch, uint8_t *classes))

#endif
