/* Starting a kernel. Each takes one struct, and runs in blocks of BLOCK threads. */
#ifndef WS_RUNTIME_CUDA_LAUNCH_CUH
#define WS_RUNTIME_CUDA_LAUNCH_CUH

#include <cuda_runtime.h>

#include "base/num.h"

constexpr int BLOCK = 256;

template <class Job> void launch(void (*kernel)(Job), dim3 grid, const Job &job, cudaStream_t stream)
{
#ifdef __CUDACC__
    kernel<<<grid, BLOCK, 0, stream>>>(job);
#else
    emulate_launch(grid, BLOCK, stream, [=] { kernel(job); });
#endif
}

/* The sum over the block's threads, for thread 0. */
__device__ inline float block_sum(float value)
{
    __shared__ float parts[BLOCK];
    __syncthreads();
    parts[threadIdx.x] = value;
    for (int count = BLOCK / 16; count > 0; count /= 16) {
        __syncthreads();
        if ((int)threadIdx.x < count) {
            for (int i = 1; i < 16; i++)
                value += parts[threadIdx.x + i * count];
            parts[threadIdx.x] = value;
        }
    }
    return value;
}

/* The last of `items` whose `first_block` is not beyond this block. */
template <class Item> __device__ const Item &item_of_block(const Item *items, int count)
{
    int low = 0;
    for (int high = count; high - low > 1;) {
        const int middle = (low + high) / 2;
        (items[middle].first_block <= (int)blockIdx.x ? low : high) = middle;
    }
    return items[low];
}

#endif
