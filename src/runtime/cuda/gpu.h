/* One user's streams and memory on the card. The first failure is kept, and what is asked for after it does
 * no harm, so a caller checks once, after many calls. */
#ifndef WS_RUNTIME_CUDA_GPU_H
#define WS_RUNTIME_CUDA_GPU_H

#include <cuda_runtime_api.h>

#include "base/error.h"
#include "base/memory.h"

/* Lane 0 runs the network. Nothing waits for a weight's gradient until the step ends, so those are shared out
 * over the other lanes, and fill the card while lane 0 is between kernels. */
enum { WS_LANES = 4 };

typedef struct ws_gpu {
    cudaStream_t lanes[WS_LANES], uploads;
    cudaEvent_t baton;
    struct ws_gpu_block *blocks;
    ws_region memory; /* the host's, for whatever lives as long */
    ws_error failure;
} ws_gpu;

/* Starts from {0}. Close it on failure too. */
void ws_gpu_open(ws_gpu *gpu);
void ws_gpu_close(ws_gpu *gpu);

void ws_gpu_note(ws_gpu *gpu, cudaError_t code);
ws_status ws_gpu_status(const ws_gpu *gpu, ws_error *err);

/* These last until the end, and are NULL after a failure. */
void *ws_gpu_alloc(ws_gpu *gpu, size_t bytes);
void *ws_gpu_zeros(ws_gpu *gpu, size_t bytes);
void *ws_gpu_copy_of(ws_gpu *gpu, const void *values, size_t bytes);
void *ws_gpu_host_alloc(ws_gpu *gpu, size_t bytes);        /* pinned, and the device can write to it */
void *ws_gpu_list(ws_gpu *gpu, size_t count, size_t size); /* zeroed, in `memory` */

/* Either way, in its turn on `stream`. Returns when it is done. */
void ws_gpu_copy(ws_gpu *gpu, void *to, const void *from, size_t bytes, cudaStream_t stream);

/* What comes next on `follower` waits for all that is on `leader` now. */
void ws_gpu_follow(ws_gpu *gpu, cudaStream_t follower, cudaStream_t leader);

/* Records what `enqueue` puts on lane 0, and on lanes that it joins again. The caller destroys the result. */
cudaGraphExec_t ws_gpu_record(ws_gpu *gpu, void (*enqueue)(void *context), void *context);
void ws_gpu_replay(ws_gpu *gpu, cudaGraphExec_t graph);

#endif
