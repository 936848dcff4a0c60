/* The GPU kernels of training, as C calls that put work on a stream. All pointers are the device's. */
#ifndef WS_TRAIN_CUDA_KERNELS_H
#define WS_TRAIN_CUDA_KERNELS_H

#include <cuda_runtime_api.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "train/loop/update.h"
#include "train/losses/segment_loss_cell.h"

/* All that differs from one replay of the step to the next. */
typedef struct ws_step_facts {
    ws_update by;
    const float *areas;
    double loss;     /* the host's, or 0 for the loss kernels to add to */
    double *outcome; /* in the host's memory: gets the loss */
} ws_step_facts;
void ws_cuda_announce(const ws_step_facts *facts, ws_step_facts *to, cudaStream_t stream);

typedef struct ws_cuda_loss {
    ws_step_facts *facts;
    ws_loss_batch batch;
    const float *logits;
    float *gradient;
    double *sums; /* WS_LOSS_SUMS for each image and then the batch; zero at the start */
} ws_cuda_loss;
void ws_cuda_segmentation_loss(const ws_cuda_loss *job, cudaStream_t stream);

/* Kernels take the values of many parameters in one launch, each block a share of one. */
enum { WS_VALUES_PER_BLOCK = 2048, WS_PRODUCT_TILE = 32 };
typedef struct ws_cuda_parameter {
    size_t offset;
    int count, first_block;
    bool decays;
    int longer_side; /* 0 unless it takes Muon's step */
} ws_cuda_parameter;

/* One of Muon's matrices, seen with its shorter side first. */
typedef struct ws_cuda_matrix {
    float *copies[2]; /* the direction, and room for as much */
    float *gram, *factor;
    int side, length, side_step, length_step;
    int parameter;
    int first_block; /* of tiles, side by side */
} ws_cuda_matrix;

typedef struct ws_cuda_optimizer {
    const ws_step_facts *facts;
    float *values, *gradients, *mean, *square;
    size_t value_count;
    const ws_cuda_parameter *parameters;
    int parameter_count, blocks;
    double *squares; /* of each parameter's direction and then of the whole gradient; zero at the start */
    /* The same matrices twice, numbered by tiles of side x side and of side x length. */
    const ws_cuda_matrix *matrices[2];
    int matrix_count, tiles[2];
} ws_cuda_optimizer;
void ws_cuda_optimise(const ws_cuda_optimizer *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
