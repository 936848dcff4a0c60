/* Put in front of each .cu file, so that a C++ compiler can build its kernels for the stand-in card. */
#ifndef WS_TESTS_CUDA_THREADS_H
#define WS_TESTS_CUDA_THREADS_H

#include <cmath>
#include <cstring>
#include <functional>

#include <cuda_runtime.h>

#undef __shared__
#define __shared__ static /* blocks run one after another */
#undef __grid_constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __expf expf
#define __logf logf

using std::isfinite;

extern uint3 threadIdx, blockIdx;
extern dim3 gridDim;

/* Runs `work` now or, while the stream is being recorded, at each replay. */
void emulate_enqueue(cudaStream_t stream, std::function<void()> work);
void emulate_launch(dim3 grid, int block, cudaStream_t stream, std::function<void()> thread);
void __syncthreads();

template <class T> void atomicAdd(T *total, T value)
{
    *total += value;
}

inline float __uint_as_float(unsigned bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

inline float __fdividef(float a, float b)
{
    return a / b;
}

inline float rsqrtf(float x)
{
    return 1 / sqrtf(x);
}

#endif
