/* The GPU kernels, as C calls that put work on a stream. All pointers in their arguments are the device's. */
#ifndef WS_RUNTIME_CUDA_KERNELS_H
#define WS_RUNTIME_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#include "base/num.h"
#include "runtime/blend.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A thread takes this many channels of a pixel at once. */
enum { WS_OCTET = 8 };

WS_EVERYWHERE int ws_filled(int channels)
{
    return ws_div_up(channels, WS_OCTET) * WS_OCTET;
}

/* Feature maps with the channels last, which is the layout that tensor cores read. Channels are filled up to
 * a multiple of WS_OCTET with values that are finite, and that every weight for them turns to zero. */
typedef struct ws_map {
    void *data; /* NULL for one that is left out */
    int images, height, width, channels;
    int pitch; /* values from one pixel to the next */
    bool bf16; /* otherwise float */
} ws_map;

/* What a kernel does to its result before storing it: the curve, then the addend, then a Relu. A leaky Relu
 * with an alpha of 1 stands for no curve. */
typedef struct ws_finish {
    ws_activate curve;
    ws_map addend;
    bool relu;
} ws_finish;

/* Between maps and dense floats [N, C, H, W]. */
typedef struct ws_cuda_planes {
    ws_map map;
    float *planes;
    int rgbx_pitch; /* if not 0, `planes` holds rows of RGBX bytes, this many pixels apart */
} ws_cuda_planes;
void ws_cuda_import(const ws_cuda_planes *job, cudaStream_t stream);
void ws_cuda_export(const ws_cuda_planes *job, cudaStream_t stream);

enum { WS_MAX_COPIES = 8 };
typedef struct ws_channel_run {
    ws_map in;
    int from, to, channels;
} ws_channel_run;
typedef struct ws_cuda_copies {
    ws_map out;
    int count;
    ws_channel_run runs[WS_MAX_COPIES];
} ws_cuda_copies;
void ws_cuda_copy(const ws_cuda_copies *job, cudaStream_t stream);

/* Moves the picture down and right, with zeros coming in. */
typedef struct ws_cuda_shift {
    ws_map in, out;
    int by[2];
} ws_cuda_shift;
void ws_cuda_move(const ws_cuda_shift *job, cudaStream_t stream);

/* Weights [rows, columns, taps] in ONNX's order, and their place among those that a convolution reads. */
enum { WS_WEIGHTS_PER_BLOCK = 2048 };
typedef struct ws_weight_run {
    float *plain;
    void *packed;
    int rows, columns, taps;
    int plain_columns;
    int row_stride, tap_stride; /* in `packed` */
    int group_rows;             /* after this many rows, `packed` moves on by `columns` */
    int first_block;            /* runs are numbered through in blocks of WS_WEIGHTS_PER_BLOCK */
    bool bf16;                  /* of `packed` */
} ws_weight_run;
typedef struct ws_cuda_packing {
    const ws_weight_run *runs;
    int count, blocks;
    bool back; /* from `packed` to `plain` */
} ws_cuda_packing;
void ws_cuda_pack(const ws_cuda_packing *job, cudaStream_t stream);

typedef struct ws_cuda_pointwise {
    ws_map in, out;
    ws_map at; /* if given, the result is `in` times the curve's slope there, and not the curve of `in` */
    const float *bias;
    ws_finish finish;
} ws_cuda_pointwise;
void ws_cuda_apply(const ws_cuda_pointwise *job, cudaStream_t stream);
void ws_cuda_softmax(const ws_cuda_pointwise *job, cudaStream_t stream);

typedef struct ws_cuda_norm {
    ws_map x, dy, out;
    const float *scale, *bias;
    float *mean, *variance; /* the running ones */
    float *statistics;      /* of the batch; NULL outside training */
    float *scale_gradient, *bias_gradient;
    double *sums; /* two a channel, zero at the start */
    float epsilon, momentum;
    ws_finish finish;
} ws_cuda_norm;
void ws_cuda_normalise(const ws_cuda_norm *job, cudaStream_t stream);
/* `finish.curve` is the forward one. */
void ws_cuda_normalise_back(const ws_cuda_norm *job, cudaStream_t stream);
/* The sum of each channel of `x`, into `bias_gradient`. */
void ws_cuda_sum_channels(const ws_cuda_norm *job, cudaStream_t stream);

/* A window slides over `wide` and gives `narrow`. The gradients go the other way. */
typedef struct ws_cuda_depthwise {
    ws_map wide, narrow;
    float *weights; /* [taps, channels filled up]; for their gradient, zero at the start */
    const float *bias;
    ws_window window;
    ws_finish finish;
} ws_cuda_depthwise;
void ws_cuda_filter(const ws_cuda_depthwise *job, cudaStream_t stream);
void ws_cuda_filter_transposed(const ws_cuda_depthwise *job, cudaStream_t stream);
void ws_cuda_filter_gradient(const ws_cuda_depthwise *job, cudaStream_t stream);

typedef struct ws_cuda_pooling {
    ws_map wide, narrow;
    ws_map x;    /* going back through a maximum: the forward input */
    int *maxima; /* the same, where windows overlap: room for an int per value of `narrow` */
    ws_window window;
    bool average;
} ws_cuda_pooling;
void ws_cuda_pool(const ws_cuda_pooling *job, cudaStream_t stream);
void ws_cuda_pool_back(const ws_cuda_pooling *job, cudaStream_t stream);

typedef struct ws_cuda_resizing {
    ws_map source, result;
    const ws_blend *blends; /* for each row of `result`, then each column */
    const int *readers;     /* for each row of `source`, then each column: the first and the end of those */
    ws_finish finish;
} ws_cuda_resizing;
void ws_cuda_resize(const ws_cuda_resizing *job, cudaStream_t stream);
void ws_cuda_resize_back(const ws_cuda_resizing *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
