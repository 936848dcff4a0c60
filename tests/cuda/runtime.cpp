/* Stands in for the CUDA runtime. New memory holds NaNs, and in a recorded graph the work of other streams
 * runs as late as it may, so that reading too early or reusing memory too soon shows. */
#include "threads.h"

#include <cstdlib>
#include <mutex>
#include <vector>

using work_list = std::vector<std::function<void()>>;

struct CUstream_st {
    bool recording, origin;
    work_list recorded;
};
struct CUevent_st {
    cudaStream_t stream;
};
struct CUgraph_st {
    work_list works;
};
struct CUgraphExec_st {
    work_list works;
};

void emulate_enqueue(cudaStream_t stream, std::function<void()> work)
{
    static std::mutex card;
    if (stream->recording) {
        stream->recorded.push_back(work);
    } else {
        const std::lock_guard<std::mutex> turn(card);
        work();
    }
}

// clang-format off
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char *cudaGetErrorString(cudaError_t) { return "an error of the stand-in"; }
cudaError_t cudaDeviceGetAttribute(int *major, cudaDeviceAttr, int) { *major = 9; return cudaSuccess; }
cudaError_t cudaDeviceGetStreamPriorityRange(int *, int *) { return cudaSuccess; }
cudaError_t cudaMallocHost(void **memory, size_t bytes) { return cudaMalloc(memory, bytes); }
cudaError_t cudaFree(void *memory) { free(memory); return cudaSuccess; }
cudaError_t cudaFreeHost(void *memory) { return cudaFree(memory); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned, int) { *stream = new CUstream_st{}; return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { delete stream; return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return stream->recording ? cudaErrorStreamCaptureUnsupported : cudaSuccess; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) { *event = new CUevent_st{}; return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t event) { delete event; return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { event->stream = stream; return cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t, cudaEvent_t) { *ms = 1; return cudaSuccess; }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { delete graph; return cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { delete graph; return cudaSuccess; }
// clang-format on

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    if (posix_memalign(memory, 256, bytes) != 0)
        return cudaErrorMemoryAllocation;
    memset(*memory, 0xFF, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream)
{
    emulate_enqueue(stream, [=] { memset(memory, value, bytes); });
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind, cudaStream_t stream)
{
    emulate_enqueue(stream, [=] { memcpy(to, from, bytes); });
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned)
{
    cudaStream_t other = event->stream;
    if (other && other->origin) {
        stream->recording = true;
    } else if (other && stream->origin) {
        stream->recorded.insert(stream->recorded.end(), other->recorded.begin(), other->recorded.end());
        *other = {};
    }
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode)
{
    stream->recording = stream->origin = true;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    *graph = new CUgraph_st{stream->recorded};
    *stream = {};
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph, unsigned long long)
{
    *ready = new CUgraphExec_st{graph->works};
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream)
{
    for (const auto &work : graph->works)
        emulate_enqueue(stream, work);
    return cudaSuccess;
}
