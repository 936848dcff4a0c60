#include "runtime/cuda/engine.h"

#include <cudnn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"

enum {
    MAX_SUGGESTIONS = 32,
    MAX_DESCRIPTORS = 8 + 3 * MAX_SUGGESTIONS,
    MAX_WORKSPACE = 1 << 29,
    TIMED_RUNS = 4
};

typedef cudnnBackendDescriptor_t descriptor;

struct ws_engine {
    ws_engine *next;
    ws_conv_problem problem;
    descriptor plan;
    int64_t workspace_bytes;
};

/* cuDNN only runs while a pass is chosen or recorded, so one handle serves all threads in turn. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cudnnHandle_t handle;
static ws_engine *engines;

static const int64_t ids[WS_OPERANDS] = {1, 2, 3};

typedef struct cudnn_attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void *values;
} cudnn_attribute;

/* NULL if cuDNN refuses it. */
static descriptor describe(cudnnBackendDescriptorType_t type, const cudnn_attribute *attributes, int count)
{
    descriptor made = NULL;
    bool good = cudnnBackendCreateDescriptor(type, &made) == CUDNN_STATUS_SUCCESS;
    for (const cudnn_attribute *a = attributes; good && a < attributes + count; a++)
        good = (a->type != CUDNN_TYPE_BACKEND_DESCRIPTOR || *(const descriptor *)a->values) &&
               cudnnBackendSetAttribute(made, a->name, a->type, a->count, a->values) == CUDNN_STATUS_SUCCESS;
    if (good && (count == 0 || cudnnBackendFinalize(made) == CUDNN_STATUS_SUCCESS))
        return made;
    if (made)
        cudnnBackendDestroyDescriptor(made);
    return NULL;
}

/* One choice of an engine, with all the descriptors that it takes on the way. */
typedef struct engine_search {
    ws_cuda_net *net;
    void **operands;
    int lane;
    ws_engine best;
    float best_ms;
    int entrants;
    descriptor made[MAX_DESCRIPTORS];
    int count;
} engine_search;

static descriptor make(engine_search *s, cudnnBackendDescriptorType_t type, const cudnn_attribute *attributes,
                       int count)
{
    return s->made[s->count++] = describe(type, attributes, count);
}

static descriptor describe_operand(engine_search *s, int which)
{
    const int *d = s->best.problem.dims[which];
    const int64_t dims[] = {d[0], d[1], d[2], d[3]};
    const int64_t strides[] = {dims[1] * dims[2] * dims[3], 1, dims[1] * dims[3], dims[1]};
    const cudnnDataType_t type =
        s->best.problem.precision == WS_CONV_BF16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
    const cudnn_attribute attributes[] = {
        {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
        {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, dims},
        {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 4, strides},
        {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &ids[which]},
        {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &(int64_t){32}}};
    return make(s, CUDNN_BACKEND_TENSOR_DESCRIPTOR, attributes, WS_COUNT(attributes));
}

static descriptor describe_window(engine_search *s)
{
    const ws_conv_problem *p = &s->best.problem;
    const int64_t pad[] = {p->pad[0], p->pad[1]}, stride[] = {p->stride[0], p->stride[1]};
    const int64_t dilation[] = {p->dilation[0], p->dilation[1]};
    const cudnn_attribute attributes[] = {
        {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT}},
        {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1,
         &(cudnnConvolutionMode_t){CUDNN_CROSS_CORRELATION}},
        {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, 1, &(int64_t){2}},
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, 2, pad},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, 2, pad},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, 2, dilation},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, 2, stride}};
    return make(s, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, attributes, WS_COUNT(attributes));
}

#define WAY(type, way, wide, weights, narrow)                                                                \
    {                                                                                                        \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR,                                             \
        {                                                                                                    \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##way##_##wide,                                                 \
                CUDNN_ATTR_OPERATION_CONVOLUTION_##way##_##weights,                                          \
                CUDNN_ATTR_OPERATION_CONVOLUTION_##way##_##narrow,                                           \
                CUDNN_ATTR_OPERATION_CONVOLUTION_##way##_CONV_DESC,                                          \
                CUDNN_ATTR_OPERATION_CONVOLUTION_##way##_ALPHA,                                              \
                CUDNN_ATTR_OPERATION_CONVOLUTION_##way##_BETA                                                \
        }                                                                                                    \
    }

static descriptor describe_graph(engine_search *s)
{
    static const struct {
        cudnnBackendDescriptorType_t type;
        cudnnBackendAttributeName_t names[WS_OPERANDS + 3];
    } ways[] = {[WS_TO_NARROW] = WAY(FORWARD, FORWARD, X, W, Y),
                [WS_TO_WIDE] = WAY(BACKWARD_DATA, BWD_DATA, DX, W, DY),
                [WS_TO_WEIGHTS] = WAY(BACKWARD_FILTER, BWD_FILTER, X, DW, DY)};
    const cudnnBackendAttributeName_t *names = ways[s->best.problem.way].names;
    descriptor parts[WS_OPERANDS + 1];
    cudnn_attribute attributes[WS_OPERANDS + 3] = {
        [WS_OPERANDS + 1] = {names[WS_OPERANDS + 1], CUDNN_TYPE_FLOAT, 1, &(float){1}},
        [WS_OPERANDS + 2] = {names[WS_OPERANDS + 2], CUDNN_TYPE_FLOAT, 1, &(float){0}}};
    for (int i = 0; i <= WS_OPERANDS; i++) {
        parts[i] = i < WS_OPERANDS ? describe_operand(s, i) : describe_window(s);
        attributes[i] = (cudnn_attribute){names[i], CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &parts[i]};
    }
    descriptor operation = make(s, ways[s->best.problem.way].type, attributes, WS_COUNT(attributes));
    const cudnn_attribute whole[] = {
        {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &operation},
        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle}};
    return make(s, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, whole, WS_COUNT(whole));
}

/* Leaves out engines that round more than was asked for, and those that take seconds to compile. */
static bool is_wanted(engine_search *s, descriptor configuration)
{
    descriptor engine = make(s, CUDNN_BACKEND_ENGINE_DESCRIPTOR, NULL, 0);
    cudnnBackendNumericalNote_t numerics[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    cudnnBackendBehaviorNote_t habits[CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
    int64_t count = 0, numeric_count = 0, habit_count = 0;
    bool wanted =
        !cudnnBackendGetAttribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                  1, &count, &engine) &&
        !cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                  WS_COUNT(numerics), &numeric_count, numerics) &&
        !cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                                  WS_COUNT(habits), &habit_count, habits);
    for (int i = 0; wanted && i < numeric_count; i++)
        wanted =
            numerics[i] != CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS &&
            numerics[i] != CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION &&
            (numerics[i] != CUDNN_NUMERICAL_NOTE_TENSOR_CORE || s->best.problem.precision != WS_CONV_FP32);
    for (int i = 0; wanted && i < habit_count; i++)
        wanted = habits[i] != CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
    return wanted;
}

static void grow_workspace(ws_cuda_net *net, int lane, size_t bytes)
{
    struct ws_workspace *space = &net->workspaces[lane];
    if (bytes <= space->bytes)
        return;
    ws_gpu_note(&net->gpu, cudaFree(space->memory));
    *space = (struct ws_workspace){NULL, bytes};
    ws_gpu_note(&net->gpu, cudaMalloc(&space->memory, bytes));
}

static cudnnStatus_t execute(descriptor plan, void **operands, void *workspace, cudaStream_t stream,
                             int times)
{
    const cudnn_attribute attributes[] = {
        {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, WS_OPERANDS, operands},
        {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, WS_OPERANDS, ids},
        {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace}};
    descriptor pack = describe(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, attributes, WS_COUNT(attributes));
    if (!pack)
        return CUDNN_STATUS_BAD_PARAM;
    cudnnStatus_t status = cudnnSetStream(handle, stream);
    for (int i = 0; status == CUDNN_STATUS_SUCCESS && i < times; i++)
        status = cudnnBackendExecute(handle, plan, pack);
    cudnnBackendDestroyDescriptor(pack);
    return status;
}

/* The first run loads the kernel, and shows that it works. Negative if it does not. */
static float time_ms(engine_search *s, descriptor plan)
{
    ws_gpu *gpu = &s->net->gpu;
    void *workspace = s->net->workspaces[s->lane].memory;
    if (gpu->failure.status != WS_OK || execute(plan, s->operands, workspace, gpu->lanes[0], 1)) {
        cudaGetLastError();
        return -1;
    }
    cudaEvent_t marks[2] = {0};
    float ms = 0;
    for (int i = 0; s->best.problem.contest > 1 && i < 2; i++) {
        execute(plan, s->operands, workspace, gpu->lanes[0], i * TIMED_RUNS);
        ws_gpu_note(gpu, cudaEventCreateWithFlags(&marks[i], cudaEventDefault));
        ws_gpu_note(gpu, cudaEventRecord(marks[i], gpu->lanes[0]));
    }
    ws_gpu_note(gpu, cudaStreamSynchronize(gpu->lanes[0]));
    if (marks[0]) {
        ws_gpu_note(gpu, cudaEventElapsedTime(&ms, marks[0], marks[1]));
        cudaEventDestroy(marks[0]);
        cudaEventDestroy(marks[1]);
    }
    return ms;
}

static void try_configuration(engine_search *s, descriptor configuration)
{
    const cudnn_attribute attributes[] = {
        {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &configuration},
        {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle}};
    descriptor plan = make(s, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, attributes, WS_COUNT(attributes));
    int64_t bytes = 0, count = 0;
    if (!plan ||
        cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &count,
                                 &bytes) ||
        bytes > MAX_WORKSPACE)
        return;
    grow_workspace(s->net, s->lane, (size_t)bytes);
    const float ms = time_ms(s, plan);
    if (ms >= 0 && (s->entrants++ == 0 || ms < s->best_ms)) {
        s->best.plan = plan;
        s->best.workspace_bytes = bytes;
        s->best_ms = ms;
    }
}

static void try_suggestions(engine_search *s, cudnnBackendHeurMode_t mode)
{
    s->count = 0;
    descriptor graph = describe_graph(s), suggestions[MAX_SUGGESTIONS];
    const cudnn_attribute attributes[] = {
        {CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &graph},
        {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode}};
    descriptor adviser = make(s, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, attributes, WS_COUNT(attributes));
    for (int i = 0; i < MAX_SUGGESTIONS; i++)
        suggestions[i] = make(s, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, NULL, 0);
    int64_t count = 0;
    if (!adviser ||
        cudnnBackendGetAttribute(adviser, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                 MAX_SUGGESTIONS, &count, suggestions))
        count = 0;
    for (int i = 0; i < count && i < MAX_SUGGESTIONS && s->entrants < s->best.problem.contest; i++)
        if (is_wanted(s, suggestions[i]))
            try_configuration(s, suggestions[i]);
    while (s->count-- > 0)
        if (s->made[s->count] && s->made[s->count] != s->best.plan)
            cudnnBackendDestroyDescriptor(s->made[s->count]);
}

static void fail(ws_gpu *gpu, const char *what)
{
    char reason[256] = "";
    cudnnGetLastErrorString(reason, sizeof reason);
    if (gpu->failure.status == WS_OK)
        ws_error_set(&gpu->failure, WS_ERR_UNSUPPORTED, "cuDNN %s (%s): use --device cpu", what, reason);
}

static const ws_engine *choose(engine_search *s)
{
    for (const ws_engine *engine = engines; engine; engine = engine->next)
        if (memcmp(&engine->problem, &s->best.problem, sizeof engine->problem) == 0)
            return engine;
    if (!handle && cudnnCreate(&handle) != CUDNN_STATUS_SUCCESS) {
        handle = NULL;
        fail(&s->net->gpu, "does not start");
        return NULL;
    }
    try_suggestions(s, CUDNN_HEUR_MODE_A);
    if (!s->best.plan)
        try_suggestions(s, CUDNN_HEUR_MODE_FALLBACK);
    ws_engine *kept = s->best.plan ? malloc(sizeof *kept) : NULL;
    if (!kept) {
        fail(&s->net->gpu, "cannot run one of the convolutions");
        return NULL;
    }
    *kept = s->best;
    kept->next = engines;
    return engines = kept;
}

const ws_engine *ws_engine_for(ws_cuda_net *net, const ws_conv_problem *problem, void *operands[WS_OPERANDS],
                               int lane)
{
    if (net->gpu.failure.status != WS_OK)
        return NULL;
    pthread_mutex_lock(&lock);
    const ws_engine *engine = choose(&(engine_search){net, operands, lane, .best.problem = *problem});
    pthread_mutex_unlock(&lock);
    if (engine)
        grow_workspace(net, lane, (size_t)engine->workspace_bytes);
    return engine;
}

void ws_engine_enqueue(ws_cuda_net *net, const ws_engine *engine, void *operands[WS_OPERANDS], int lane)
{
    pthread_mutex_lock(&lock);
    if (execute(engine->plan, operands, net->workspaces[lane].memory, net->gpu.lanes[lane], 1))
        fail(&net->gpu, "failed");
    pthread_mutex_unlock(&lock);
}
