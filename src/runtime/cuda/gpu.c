#include "runtime/cuda/gpu.h"

#include <stdbool.h>

#include "runtime/cuda.h"

enum { FIRST_WITH_BF16 = 8 };

struct ws_gpu_block {
    struct ws_gpu_block *next;
    void *memory;
    bool on_host;
};

ws_status ws_cuda_find(ws_error *err)
{
    int major = 0;
    const cudaError_t code = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
    if (code != cudaSuccess)
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "no NVIDIA card can be used (%s): check the driver with nvidia-smi, or use --device cpu",
            cudaGetErrorString(code));
    if (major < FIRST_WITH_BF16)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "the NVIDIA card is older than the RTX 30 and A100 generation: use --device cpu");
    return WS_OK;
}

void ws_gpu_note(ws_gpu *gpu, cudaError_t code)
{
    if (code == cudaSuccess || gpu->failure.status != WS_OK)
        return;
    if (code == cudaErrorMemoryAllocation)
        ws_error_set(&gpu->failure, WS_ERR_MEMORY,
                     "the GPU is out of memory: use a smaller batch or size, fewer threads, or --device cpu");
    else
        ws_error_set(&gpu->failure, WS_ERR_IO, "the GPU failed: %s", cudaGetErrorString(code));
}

ws_status ws_gpu_status(const ws_gpu *gpu, ws_error *err)
{
    if (gpu->failure.status != WS_OK && err)
        *err = gpu->failure;
    return gpu->failure.status;
}

void ws_gpu_open(ws_gpu *gpu)
{
    int least = 0, greatest = 0;
    cudaGetLastError(); /* an earlier user's failure on this thread is not ours */
    ws_gpu_note(gpu, cudaDeviceGetStreamPriorityRange(&least, &greatest));
    for (int i = 0; i < WS_LANES; i++)
        ws_gpu_note(
            gpu, cudaStreamCreateWithPriority(&gpu->lanes[i], cudaStreamNonBlocking, i ? least : greatest));
    ws_gpu_note(gpu, cudaStreamCreateWithPriority(&gpu->uploads, cudaStreamNonBlocking, least));
    ws_gpu_note(gpu, cudaEventCreateWithFlags(&gpu->baton, cudaEventDisableTiming));
}

void ws_gpu_close(ws_gpu *gpu)
{
    for (int i = 0; i <= WS_LANES; i++) {
        cudaStream_t stream = i < WS_LANES ? gpu->lanes[i] : gpu->uploads;
        if (stream) {
            cudaStreamSynchronize(stream);
            cudaStreamDestroy(stream);
        }
    }
    if (gpu->baton)
        cudaEventDestroy(gpu->baton);
    for (const struct ws_gpu_block *block = gpu->blocks; block; block = block->next)
        (block->on_host ? cudaFreeHost : cudaFree)(block->memory);
    ws_region_free(&gpu->memory);
}

void *ws_gpu_list(ws_gpu *gpu, size_t count, size_t size)
{
    void *list = gpu->failure.status == WS_OK ? ws_region_alloc(&gpu->memory, count, size) : NULL;
    if (!list && gpu->failure.status == WS_OK)
        (void)WS_FAIL_MEMORY(&gpu->failure);
    return list;
}

static void *allocate(ws_gpu *gpu, size_t bytes, bool on_host)
{
    struct ws_gpu_block *block = ws_gpu_list(gpu, 1, sizeof *block);
    if (!block)
        return NULL;
    *block = (struct ws_gpu_block){gpu->blocks, NULL, on_host};
    gpu->blocks = block;
    ws_gpu_note(gpu, (on_host ? cudaMallocHost : cudaMalloc)(&block->memory, bytes ? bytes : 1));
    return block->memory;
}

void *ws_gpu_alloc(ws_gpu *gpu, size_t bytes)
{
    return allocate(gpu, bytes, false);
}

void *ws_gpu_host_alloc(ws_gpu *gpu, size_t bytes)
{
    return allocate(gpu, bytes, true);
}

void *ws_gpu_zeros(ws_gpu *gpu, size_t bytes)
{
    void *memory = ws_gpu_alloc(gpu, bytes);
    if (memory)
        ws_gpu_note(gpu, cudaMemsetAsync(memory, 0, bytes, gpu->lanes[0]));
    return memory;
}

void *ws_gpu_copy_of(ws_gpu *gpu, const void *values, size_t bytes)
{
    void *memory = ws_gpu_alloc(gpu, bytes);
    ws_gpu_copy(gpu, memory, values, bytes, gpu->lanes[0]);
    return memory;
}

void ws_gpu_copy(ws_gpu *gpu, void *to, const void *from, size_t bytes, cudaStream_t stream)
{
    if (gpu->failure.status != WS_OK)
        return;
    ws_gpu_note(gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    ws_gpu_note(gpu, cudaStreamSynchronize(stream));
}

void ws_gpu_follow(ws_gpu *gpu, cudaStream_t follower, cudaStream_t leader)
{
    ws_gpu_note(gpu, cudaEventRecord(gpu->baton, leader));
    ws_gpu_note(gpu, cudaStreamWaitEvent(follower, gpu->baton, 0));
}

cudaGraphExec_t ws_gpu_record(ws_gpu *gpu, void (*enqueue)(void *context), void *context)
{
    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    if (gpu->failure.status != WS_OK)
        return NULL;
    /* Relaxed, since other threads go on allocating for their own sessions. */
    ws_gpu_note(gpu, cudaStreamBeginCapture(gpu->lanes[0], cudaStreamCaptureModeRelaxed));
    enqueue(context);
    ws_gpu_note(gpu, cudaGetLastError());
    ws_gpu_note(gpu, cudaStreamEndCapture(gpu->lanes[0], &graph));
    if (graph) {
        ws_gpu_note(gpu,
                    cudaGraphInstantiateWithFlags(&ready, graph, cudaGraphInstantiateFlagUseNodePriority));
        cudaGraphDestroy(graph);
    }
    return ready;
}

void ws_gpu_replay(ws_gpu *gpu, cudaGraphExec_t graph)
{
    if (gpu->failure.status == WS_OK)
        ws_gpu_note(gpu, cudaGraphLaunch(graph, gpu->lanes[0]));
}
