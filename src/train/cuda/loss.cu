/* The segmentation loss. A block takes some cells of one image. */
#include "runtime/cuda/launch.cuh"
#include "train/cuda/kernels.h"

constexpr int CELLS_PER_THREAD = 2;

/* Calls visit(place) for this thread's cells, with the place of the first class in the batch's arrays. */
template <class Visit> __device__ void visit_cells(const ws_loss_batch &batch, Visit visit)
{
    for (int cell = blockIdx.x * BLOCK + threadIdx.x; cell < batch.cells; cell += gridDim.x * BLOCK)
        visit((size_t)blockIdx.y * WS_CLASS_COUNT * batch.cells + cell);
}

static __global__ void loss_forward(ws_cuda_loss job)
{
    double sums[WS_LOSS_SUMS] = {};
    visit_cells(job.batch, [&](size_t at) {
        ws_cell_forward(&job.batch, job.logits + at, job.facts->areas + at, job.gradient + at, sums);
    });
#pragma unroll
    for (int k = 0; k < WS_LOSS_SUMS; k++) {
        const double sum = block_sum((float)sums[k]);
        if (threadIdx.x == 0) {
            atomicAdd(job.sums + blockIdx.y * WS_LOSS_SUMS + k, sum);
            atomicAdd(job.sums + job.batch.images * WS_LOSS_SUMS + k, sum);
        }
    }
}

static __global__ void loss_backward(ws_cuda_loss job)
{
    __shared__ ws_loss_slopes slopes;
    const double *total = job.sums + job.batch.images * WS_LOSS_SUMS,
                 *own = job.sums + blockIdx.y * WS_LOSS_SUMS;
    if (threadIdx.x == 0)
        slopes = ws_loss_slopes_of(&job.batch, total, own);
    __syncthreads();
    visit_cells(job.batch, [&](size_t at) {
        ws_cell_backward(&job.batch, &slopes, job.facts->areas + at, job.gradient + at);
    });
    if (threadIdx.x == 0 && blockIdx.x == 0)
        atomicAdd(&job.facts->loss, ws_loss_share(&job.batch, total, own));
}

void ws_cuda_segmentation_loss(const ws_cuda_loss *job, cudaStream_t stream)
{
    const dim3 grid(ws_div_up(job->batch.cells, BLOCK * CELLS_PER_THREAD), job->batch.images);
    launch(loss_forward, grid, *job, stream);
    launch(loss_backward, grid, *job, stream);
}
