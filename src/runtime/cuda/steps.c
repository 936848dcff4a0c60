/* Turns each task into the arguments of its kernels: first whatever must be allocated, then the launch. */
#include "base/num.h"
#include "runtime/cuda/engine.h"

enum { CONTEST = 8, CONTEST_FROM_CELLS = 1024 };

static ws_map map_of(const ws_cuda_net *net, int tensor)
{
    return tensor == WS_NONE ? (ws_map){0} : net->tensors[tensor].map;
}

static float *dense_of(const ws_cuda_net *net, int tensor)
{
    return tensor == WS_NONE ? NULL : net->tensors[tensor].dense;
}

static ws_finish finish_of(const ws_cuda_net *net, const ws_cuda_task *task)
{
    return (ws_finish){task->curve, map_of(net, task->addend), task->relu};
}

/* Of a window or a resize, whose gradient's maps are those of the forward node, swapped. */
static bool goes_back(ws_op op)
{
    return op == WS_OP_CONV_TRANSPOSE || op == WS_OP_MAX_POOL_GRAD || op == WS_OP_AVERAGE_POOL_GRAD ||
           op == WS_OP_RESIZE_GRAD;
}

static ws_map wide_of(const ws_cuda_net *net, const ws_cuda_task *task)
{
    return map_of(net, goes_back(task->node->op) ? task->out : task->in[0]);
}

static ws_map narrow_of(const ws_cuda_net *net, const ws_cuda_task *task)
{
    return map_of(net, goes_back(task->node->op) ? task->in[0]
                       : task->out == WS_NONE    ? task->in[1]
                                                 : task->out);
}

size_t ws_cuda_sum_bytes(const ws_cuda_net *net, const ws_cuda_task *task)
{
    if (task->kind == WS_JOB_DEPTHWISE && task->out == WS_NONE)
        return ws_cuda_packed_bytes(net, task);
    return task->kind == WS_JOB_NORM
               ? (size_t)ws_filled(map_of(net, task->in[0]).channels) * 2 * sizeof(double)
               : 0;
}

typedef struct cuda_convolution {
    const ws_engine *engine;
    void *operands[WS_OPERANDS];
    ws_map padded; /* stands in for the wide map where cuDNN cannot pad it as asked */
} cuda_convolution;

static void set_dims(int dims[4], int first, int channels, int height, int width)
{
    dims[0] = first, dims[1] = ws_filled(channels), dims[2] = height, dims[3] = width;
}

static void prepare_convolution(ws_cuda_net *net, ws_cuda_task *task, cuda_convolution *conv)
{
    const ws_window *w = &task->node->attrs.window;
    const ws_op op = task->node->op;
    const ws_map narrow = narrow_of(net, task);
    ws_map wide = wide_of(net, task);
    const bool timed =
        net->options.training && narrow.images * narrow.height * narrow.width >= CONTEST_FROM_CELLS;
    ws_conv_problem problem = {.way = op == WS_OP_CONV             ? WS_TO_NARROW
                                      : op == WS_OP_CONV_TRANSPOSE ? WS_TO_WIDE
                                                                   : WS_TO_WEIGHTS,
                               .precision = net->options.bf16       ? WS_CONV_BF16
                                            : net->options.training ? WS_CONV_FP32
                                                                    : WS_CONV_TF32,
                               .contest = timed && net->options.bf16 ? CONTEST : 1};
    const int sizes[2] = {wide.height, wide.width}, windows[2] = {narrow.height, narrow.width};
    int reach[2];
    bool symmetric = true;
    for (int d = 0; d < 2; d++) {
        const int span = ws_window_span(w, d), spare = sizes[d] + 2 * w->pad_begin[d] - span;
        symmetric &= spare >= 0 && spare / w->stride[d] + 1 == windows[d] && w->pad_begin[d] >= 0 &&
                     w->pad_begin[d] < span;
        reach[d] = (windows[d] - 1) * w->stride[d] + span;
        problem.stride[d] = w->stride[d];
        problem.dilation[d] = w->dilation[d];
        problem.pad[d] = w->pad_begin[d];
    }
    if (!symmetric) {
        wide.height = reach[0], wide.width = reach[1];
        wide.data = ws_gpu_alloc(&net->gpu, ws_map_bytes(&wide));
        conv->padded = wide;
        problem.pad[0] = problem.pad[1] = 0;
    }
    set_dims(problem.dims[WS_WIDE], wide.images, wide.channels, wide.height, wide.width);
    set_dims(problem.dims[WS_WEIGHTS], ws_filled(narrow.channels), wide.channels, w->kernel[0], w->kernel[1]);
    set_dims(problem.dims[WS_NARROW], narrow.images, narrow.channels, narrow.height, narrow.width);
    conv->operands[WS_WIDE] = wide.data;
    conv->operands[WS_NARROW] = narrow.data;
    if (problem.way == WS_TO_WEIGHTS) {
        conv->operands[WS_WEIGHTS] = ws_gpu_alloc(&net->gpu, ws_cuda_packed_bytes(net, task));
        ws_cuda_unpack_later(net, task, conv->operands[WS_WEIGHTS]);
    } else {
        conv->operands[WS_WEIGHTS] = ws_cuda_packed_weights(net, task);
    }
    conv->engine = ws_engine_for(net, &problem, conv->operands, task->lane);
}

static void enqueue_convolution(ws_cuda_net *net, const ws_cuda_task *task, cudaStream_t stream)
{
    cuda_convolution *conv = task->state;
    const int *pad = task->node->attrs.window.pad_begin;
    const bool back = goes_back(task->node->op);
    if (conv->padded.data && !back)
        ws_cuda_move(&(ws_cuda_shift){wide_of(net, task), conv->padded, {pad[0], pad[1]}}, stream);
    ws_engine_enqueue(net, conv->engine, conv->operands, task->lane);
    if (conv->padded.data && back)
        ws_cuda_move(&(ws_cuda_shift){conv->padded, wide_of(net, task), {-pad[0], -pad[1]}}, stream);
}

static void enqueue_depthwise(const ws_cuda_net *net, const ws_cuda_task *task, cudaStream_t stream)
{
    const ws_cuda_depthwise job = {wide_of(net, task),        narrow_of(net, task),     task->state,
                                   dense_of(net, task->bias), task->node->attrs.window, finish_of(net, task)};
    if (task->node->op == WS_OP_CONV)
        ws_cuda_filter(&job, stream);
    else if (task->node->op == WS_OP_CONV_TRANSPOSE)
        ws_cuda_filter_transposed(&job, stream);
    else
        ws_cuda_filter_gradient(&job, stream);
}

/* Statistics, and gradients that nothing is trained by. */
static void prepare_norm(ws_cuda_net *net, const ws_node *node)
{
    for (int i = 1; i < node->output_count; i++) {
        const size_t count = ws_shape_count(&net->program->graph.tensors[node->outputs[i]].shape);
        if (!net->tensors[node->outputs[i]].dense)
            net->tensors[node->outputs[i]].dense = ws_gpu_alloc(&net->gpu, count * sizeof(float));
    }
}

static void enqueue_norm(const ws_cuda_net *net, const ws_cuda_task *task, cudaStream_t stream)
{
    const ws_node *node = task->node;
    ws_cuda_norm job = {.x = map_of(net, task->in[0]),
                        .out = map_of(net, task->out),
                        .sums = task->state,
                        .epsilon = node->attrs.norm.epsilon,
                        .momentum = node->attrs.norm.momentum,
                        .finish = finish_of(net, task)};
    if (node->op == WS_OP_BIAS_GRAD) {
        job.bias_gradient = dense_of(net, node->outputs[0]);
        ws_cuda_sum_channels(&job, stream);
    } else if (node->op == WS_OP_BATCH_NORM_GRAD) {
        job.dy = job.x;
        job.x = map_of(net, task->in[1]);
        job.statistics = dense_of(net, node->inputs[2]);
        job.scale = dense_of(net, node->inputs[3]);
        job.bias = dense_of(net, node->inputs[4]);
        job.scale_gradient = dense_of(net, node->outputs[1]);
        job.bias_gradient = dense_of(net, node->outputs[2]);
        ws_cuda_normalise_back(&job, stream);
    } else {
        job.scale = dense_of(net, node->inputs[1]);
        job.bias = dense_of(net, node->inputs[2]);
        job.mean = dense_of(net, node->inputs[3]);
        job.variance = dense_of(net, node->inputs[4]);
        job.statistics = node->output_count > 1 ? dense_of(net, node->outputs[1]) : NULL;
        ws_cuda_normalise(&job, stream);
    }
}

static void *room_for_maxima(ws_cuda_net *net, const ws_cuda_task *task)
{
    const ws_window *w = &task->node->attrs.window;
    const ws_map dy = map_of(net, task->in[0]);
    const bool overlap = w->kernel[0] > w->stride[0] || w->kernel[1] > w->stride[1];
    const size_t count = (size_t)dy.images * dy.height * dy.width * ws_filled(dy.channels);
    return task->node->op == WS_OP_MAX_POOL_GRAD && overlap ? ws_gpu_alloc(&net->gpu, count * sizeof(int))
                                                            : NULL;
}

static void enqueue_pool(const ws_cuda_net *net, const ws_cuda_task *task, cudaStream_t stream)
{
    const ws_op op = task->node->op;
    const ws_cuda_pooling job = {
        wide_of(net, task),       narrow_of(net, task),
        map_of(net, task->in[1]), task->state,
        task->node->attrs.window, op == WS_OP_AVERAGE_POOL || op == WS_OP_AVERAGE_POOL_GRAD};
    (goes_back(op) ? ws_cuda_pool_back : ws_cuda_pool)(&job, stream);
}

static void prepare_resize(ws_cuda_net *net, const ws_cuda_task *task, ws_cuda_resizing *job)
{
    *job = (ws_cuda_resizing){wide_of(net, task), narrow_of(net, task), .finish = finish_of(net, task)};
    const int sources[2] = {job->source.height, job->source.width},
              results[2] = {job->result.height, job->result.width};
    const size_t blend_count = (size_t)results[0] + results[1],
                 reader_count = 2 * ((size_t)sources[0] + sources[1]);
    ws_blend *blends = ws_gpu_list(&net->gpu, blend_count, sizeof *blends);
    int *readers = ws_gpu_list(&net->gpu, reader_count, sizeof *readers);
    for (int axis = 0; readers && axis < 2; axis++)
        for (int i = 0; i < results[axis]; i++) {
            const ws_blend blend =
                ws_blend_at(&task->node->attrs.resize, axis, i, sources[axis], results[axis]);
            blends[axis * results[0] + i] = blend;
            for (int source = blend.first; source <= blend.second; source++) {
                int *range = readers + (ptrdiff_t)2 * (axis * sources[0] + source);
                range[0] = range[1] ? range[0] : i;
                range[1] = i + 1;
            }
        }
    job->blends = ws_gpu_copy_of(&net->gpu, blends, blend_count * sizeof *blends);
    job->readers = ws_gpu_copy_of(&net->gpu, readers, reader_count * sizeof *readers);
}

/* Parts that lie where they belong already are left out. */
static void enqueue_copy(const ws_cuda_net *net, const ws_cuda_task *task, cudaStream_t stream)
{
    const ws_node *node = task->node;
    ws_cuda_copies job = {.out = map_of(net, task->out)};
    const size_t size = ws_value_bytes(job.out.bf16);
    const int from = node->op == WS_OP_SLICE ? node->attrs.slice.first : 0;
    for (int i = 0, to = 0; i < node->input_count; i++) {
        const ws_map in = map_of(net, node->inputs[i]);
        const int channels = node->op == WS_OP_SLICE ? job.out.channels : in.channels;
        if ((char *)in.data + from * size != (char *)job.out.data + to * size)
            job.runs[job.count++] = (ws_channel_run){in, from, to, channels};
        to += channels;
        if (job.count == WS_MAX_COPIES || (job.count > 0 && i == node->input_count - 1)) {
            ws_cuda_copy(&job, stream);
            job.count = 0;
        }
    }
}

/* A task with sums has them as its state already. */
void ws_cuda_prepare(ws_cuda_net *net, ws_cuda_task *task)
{
    if (task->kind == WS_JOB_CONV) {
        task->state = ws_gpu_list(&net->gpu, 1, sizeof(cuda_convolution));
        if (task->state)
            prepare_convolution(net, task, task->state);
    } else if (task->kind == WS_JOB_RESIZE) {
        task->state = ws_gpu_list(&net->gpu, 1, sizeof(ws_cuda_resizing));
        if (task->state)
            prepare_resize(net, task, task->state);
    } else if (task->kind == WS_JOB_DEPTHWISE && task->out == WS_NONE) {
        ws_cuda_unpack_later(net, task, task->state);
    } else if (task->kind == WS_JOB_DEPTHWISE) {
        task->state = ws_cuda_packed_weights(net, task);
    } else if (task->kind == WS_JOB_NORM) {
        prepare_norm(net, task->node);
    } else if (task->kind == WS_JOB_POOL) {
        task->state = room_for_maxima(net, task);
    }
}

void ws_cuda_enqueue(ws_cuda_net *net, const ws_cuda_task *task)
{
    cudaStream_t stream = net->gpu.lanes[task->lane];
    const ws_cuda_pointwise pointwise = {map_of(net, task->in[0]), map_of(net, task->out),
                                         map_of(net, task->in[1]), dense_of(net, task->bias),
                                         finish_of(net, task)};
    switch (task->kind) {
    case WS_JOB_IMPORT:
        ws_cuda_import(&(ws_cuda_planes){pointwise.out, dense_of(net, task->out),
                                         task == net->tasks.items ? net->rgbx_pitch : 0},
                       stream);
        break;
    case WS_JOB_EXPORT:
        ws_cuda_export(&(ws_cuda_planes){pointwise.in, dense_of(net, task->in[0]), 0}, stream);
        break;
    case WS_JOB_POINTWISE:
        ws_cuda_apply(&pointwise, stream);
        break;
    case WS_JOB_SOFTMAX:
        ws_cuda_softmax(&pointwise, stream);
        break;
    case WS_JOB_COPY:
        enqueue_copy(net, task, stream);
        break;
    case WS_JOB_NORM:
        enqueue_norm(net, task, stream);
        break;
    case WS_JOB_CONV:
        enqueue_convolution(net, task, stream);
        break;
    case WS_JOB_DEPTHWISE:
        enqueue_depthwise(net, task, stream);
        break;
    case WS_JOB_POOL:
        enqueue_pool(net, task, stream);
        break;
    case WS_JOB_RESIZE:
        (goes_back(task->node->op) ? ws_cuda_resize_back : ws_cuda_resize)(task->state, stream);
        break;
    case WS_JOB_NONE:
        break;
    }
}
