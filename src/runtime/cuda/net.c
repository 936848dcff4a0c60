#include "runtime/cuda/net.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/num.h"

enum { SPARE_PIXELS = 16 }; /* that a pixel source may write beyond a row */

/* Freeing memory waits for the whole card, which is not allowed while another thread records a graph. So nets
 * are made and freed one at a time. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static const ws_cuda_task *task_at(const ws_cuda_net *net, int index)
{
    return &net->tasks.items[index];
}

/* The input or output that the task moves, or WS_NONE. */
static int port_of(const ws_cuda_net *net, const ws_cuda_task *task)
{
    if (task->kind == WS_JOB_IMPORT && !net->program->graph.tensors[task->out].data)
        return task->out;
    return task->kind == WS_JOB_EXPORT ? task->in[0] : WS_NONE;
}

static size_t port_bytes(const ws_cuda_net *net, const ws_cuda_task *task)
{
    const ws_shape *shape = &net->program->graph.tensors[port_of(net, task)].shape;
    return task->kind == WS_JOB_IMPORT && net->rgbx_pitch ? (size_t)shape->dim[2] * net->rgbx_pitch * 4
                                                          : ws_shape_count(shape) * sizeof(float);
}

static void copy_ports(ws_cuda_net *net, ws_job_kind kind, int first, int end, cudaStream_t stream)
{
    for (const ws_cuda_task *task = task_at(net, first); task < task_at(net, end); task++) {
        if (task->kind != kind || port_of(net, task) == WS_NONE)
            continue;
        const ws_cuda_tensor *port = &net->tensors[port_of(net, task)];
        const bool up = kind == WS_JOB_IMPORT;
        ws_gpu_note(&net->gpu, cudaMemcpyAsync(up ? port->dense : port->host, up ? port->host : port->dense,
                                               port_bytes(net, task), cudaMemcpyDefault, stream));
    }
}

static void enqueue_tasks(ws_cuda_net *net, int first, int end)
{
    cudaStream_t *lanes = net->gpu.lanes;
    bool forked[WS_LANES] = {false};
    for (const ws_cuda_task *task = task_at(net, first); task < task_at(net, end); task++) {
        if (task->lane > 0)
            ws_gpu_follow(&net->gpu, lanes[task->lane], lanes[0]);
        forked[task->lane] = true;
        ws_cuda_enqueue(net, task);
    }
    for (int lane = 1; lane < WS_LANES; lane++)
        if (forked[lane])
            ws_gpu_follow(&net->gpu, lanes[0], lanes[lane]);
}

void ws_cuda_feed(ws_cuda_net *net)
{
    ws_gpu *gpu = &net->gpu;
    ws_gpu_note(gpu, cudaStreamWaitEvent(gpu->uploads, net->imported, 0));
    copy_ports(net, WS_JOB_IMPORT, 0, net->tasks.first_forward, gpu->uploads);
    ws_gpu_note(gpu, cudaStreamSynchronize(gpu->uploads));
    enqueue_tasks(net, 0, net->tasks.first_forward);
    ws_gpu_note(gpu, cudaEventRecord(net->imported, gpu->lanes[0]));
}

void ws_cuda_enqueue_forward(ws_cuda_net *net)
{
    if (net->options.training) {
        ws_gpu_note(&net->gpu, cudaMemsetAsync(net->sums, 0, net->sum_bytes, net->gpu.lanes[0]));
        ws_cuda_pack(&net->packing.job, net->gpu.lanes[0]);
    }
    enqueue_tasks(net, net->tasks.first_forward, net->tasks.first_backward);
}

void ws_cuda_enqueue_loss_gradients(ws_cuda_net *net)
{
    copy_ports(net, WS_JOB_IMPORT, net->tasks.first_backward, net->tasks.count, net->gpu.lanes[0]);
}

void ws_cuda_enqueue_backward(ws_cuda_net *net)
{
    enqueue_tasks(net, net->tasks.first_backward, net->tasks.count);
    ws_cuda_pack(&net->unpacking.job, net->gpu.lanes[0]);
}

static void enqueue_to_host(void *context)
{
    ws_cuda_net *net = context;
    ws_cuda_enqueue_forward(net);
    copy_ports(net, WS_JOB_EXPORT, 0, net->tasks.count, net->gpu.lanes[0]);
}

static void place_ports_and_sums(ws_cuda_net *net)
{
    ws_cuda_task *end = net->tasks.items + net->tasks.count;
    net->sum_bytes = sizeof(double); /* a recorded fill may not be empty */
    for (const ws_cuda_task *task = net->tasks.items; task < end; task++)
        net->sum_bytes += ws_cuda_sum_bytes(net, task);
    char *sums = net->sums = ws_gpu_alloc(&net->gpu, net->sum_bytes);
    for (ws_cuda_task *task = net->tasks.items; sums && task < end; task++) {
        task->state = sums;
        sums += ws_cuda_sum_bytes(net, task);
        if (port_of(net, task) != WS_NONE && !net->tensors[port_of(net, task)].host) {
            net->tensors[port_of(net, task)].dense = ws_gpu_alloc(&net->gpu, port_bytes(net, task));
            net->tensors[port_of(net, task)].host = ws_gpu_host_alloc(&net->gpu, port_bytes(net, task));
        }
    }
}

static void prepare_tasks(ws_cuda_net *net)
{
    const ws_graph *graph = &net->program->graph;
    size_t most_runs = 0;
    for (int n = 0; n < graph->node_count; n++)
        most_runs += (size_t)graph->nodes[n].input_count;
    ws_run_list *lists[] = {&net->packing, &net->unpacking};
    for (int i = 0; i < 2; i++)
        lists[i]->runs = ws_gpu_list(&net->gpu, most_runs, sizeof(ws_weight_run));
    for (int i = 0; i < net->tasks.count && net->gpu.failure.status == WS_OK; i++)
        ws_cuda_prepare(net, &net->tasks.items[i]);
    for (int i = 0; i < 2; i++)
        lists[i]->job.runs =
            ws_gpu_copy_of(&net->gpu, lists[i]->runs, (size_t)lists[i]->job.count * sizeof(ws_weight_run));
    net->unpacking.job.back = true;
}

static ws_status build(ws_cuda_net *net, ws_error *err)
{
    const ws_graph *graph = &net->program->graph;
    ws_gpu *gpu = &net->gpu;
    WS_TRY(ws_cuda_list_tasks(net->program, &gpu->memory, &net->tasks, err));
    if (net->options.pixels)
        net->rgbx_pitch = graph->tensors[graph->inputs[0]].shape.dim[3] + SPARE_PIXELS;
    ws_gpu_open(gpu);
    ws_gpu_note(gpu, cudaEventCreateWithFlags(&net->imported, cudaEventDisableTiming));
    net->tensors = ws_gpu_list(gpu, (size_t)graph->tensor_count, sizeof *net->tensors);
    WS_TRY(ws_gpu_status(gpu, err));
    ws_cuda_place_maps(net);
    ws_cuda_place_constants(net);
    place_ports_and_sums(net);
    prepare_tasks(net);
    WS_TRY(ws_gpu_status(gpu, err));
    ws_cuda_pack(&net->packing.job, gpu->lanes[0]);
    net->forward = ws_gpu_record(gpu, enqueue_to_host, net);
    return ws_gpu_status(gpu, err);
}

ws_status ws_cuda_create(const ws_program *program, const ws_session_options *options, ws_cuda_net **net,
                         ws_error *err)
{
    *net = calloc(1, sizeof **net);
    if (!*net)
        return WS_FAIL_MEMORY(err);
    (*net)->program = program;
    (*net)->options = *options;
    pthread_mutex_lock(&turn);
    const ws_status status = build(*net, err);
    pthread_mutex_unlock(&turn);
    return status;
}

void ws_cuda_free(ws_cuda_net *net)
{
    if (!net)
        return;
    pthread_mutex_lock(&turn);
    ws_gpu_close(&net->gpu);
    if (net->forward)
        cudaGraphExecDestroy(net->forward);
    if (net->imported)
        cudaEventDestroy(net->imported);
    for (int lane = 0; lane < WS_LANES; lane++)
        if (net->workspaces[lane].memory)
            cudaFree(net->workspaces[lane].memory);
    pthread_mutex_unlock(&turn);
    free(net);
}

float *ws_cuda_host_values(const ws_cuda_net *net, int tensor)
{
    return net->tensors[tensor].host;
}

typedef struct pixel_source {
    ws_pixel_row_fn *row;
    void *context;
    uint8_t *rgbx;
    size_t pitch;
} pixel_source;

static void pull_row(void *context, int y, int worker)
{
    const pixel_source *source = context;
    source->row(source->context, y, source->rgbx + (size_t)y * source->pitch, worker);
}

void ws_cuda_run(ws_cuda_net *net, ws_pixel_row_fn *row, void *context)
{
    const ws_graph *graph = &net->program->graph;
    const ws_cuda_tensor *input = &net->tensors[graph->inputs[0]];
    if (row)
        ws_pool_run(net->options.pool, input->map.height, pull_row,
                    &(pixel_source){row, context, (uint8_t *)input->host, (size_t)net->rgbx_pitch * 4});
    ws_cuda_feed(net);
    ws_gpu_replay(&net->gpu, net->forward);
    ws_gpu_note(&net->gpu, cudaStreamSynchronize(net->gpu.lanes[0]));
    for (int i = 0; net->gpu.failure.status != WS_OK && i < net->tasks.count; i++) {
        const ws_cuda_task *task = task_at(net, i);
        for (size_t at = 0; task->kind == WS_JOB_EXPORT && at < port_bytes(net, task) / sizeof(float); at++)
            net->tensors[port_of(net, task)].host[at] = NAN;
    }
}
