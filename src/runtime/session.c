#include "runtime/session.h"

#include <stdlib.h>

#include "base/num.h"
#include "graph/passes.h"
#include "runtime/cuda.h"
#include "runtime/layout.h"
#include "runtime/program.h"
#include "runtime/stage.h"

struct ws_session {
    ws_program program;
    ws_region memory;
    ws_context context;
    ws_memory_plan layout;
    ws_step *steps;
    ws_stage *stages;
    int step_count, stage_count;
    int forward_stages;
    ws_cuda_net *gpu; /* takes the place of all steps */
};

static ws_status add_step(ws_session *s, const ws_node *node, ws_error *err)
{
    ws_step *step = &s->steps[s->step_count];
    const ws_tensor_view *out = &s->layout.slots[node->outputs[0]].view;
    *step = (ws_step){.node = node,
                      .context = &s->context,
                      .images = out->images,
                      .planes = out->planes,
                      .rows = out->height};
    step->in =
        WS_TRY_ALLOC(ws_region_alloc(&s->memory, (size_t)node->input_count, sizeof(ws_tensor_view *)), err);
    for (int i = 0; i < node->input_count; i++)
        step->in[i] = &s->layout.slots[node->inputs[i]].view;
    for (int i = 0; i < node->output_count; i++)
        step->out[i] = &s->layout.slots[node->outputs[i]].view;
    WS_TRY(ws_native_choose(step, err));
    WS_TRY(ws_dnnl_choose(step, err));
    s->step_count++;
    return WS_OK;
}

/* Lets the first layer take the place of the pixel source, if it is its only reader. */
static void merge_pixel_source(ws_session *s, const ws_use *uses)
{
    if (s->step_count != 2 || s->steps[0].node->input_count != 0)
        return;
    const int pixels = s->steps[0].node->outputs[0];
    if (uses[pixels].sole_reader != s->steps[1].node - s->program.graph.nodes ||
        !ws_native_can_pull_pixels(&s->steps[1]))
        return;
    s->layout.slots[pixels].unstored = true;
    s->steps[0] = s->steps[1];
    s->steps[0].pulls_pixels = true;
    s->step_count = 1;
}

static ws_status choose_steps(ws_session *s, ws_error *err)
{
    const size_t most = (size_t)s->program.graph.node_count;
    s->steps = WS_TRY_ALLOC(ws_region_alloc(&s->memory, most, sizeof *s->steps), err);
    WS_SCOPED_MEMORY ws_use *uses = WS_TRY_ALLOC(ws_graph_uses(&s->program.graph), err);
    for (int n = 0; n < s->program.graph.node_count; n++) {
        const ws_node *node = &s->program.graph.nodes[n];
        if (s->layout.slots[node->outputs[0]].alias == n)
            continue;
        WS_TRY(add_step(s, node, err));
        merge_pixel_source(s, uses);
    }
    return WS_OK;
}

/* made_in[t] is 1 + the last stage that writes any of tensor t. */
static ws_link link_to_stage(const ws_session *s, const ws_node *node, const int *made_in)
{
    ws_link link = WS_LINK_NONE;
    for (int i = 0; i < node->input_count; i++) {
        const ws_slot *slot = &s->layout.slots[node->inputs[i]];
        const ws_link kind = !slot->in_arena          ? WS_LINK_WHOLE
                             : slot->alias != WS_NONE ? WS_LINK_ALIAS
                                                      : WS_LINK_DIRECT;
        if (made_in[node->inputs[i]] == s->stage_count && kind > link)
            link = kind;
    }
    return link;
}

static void place_in_stage(ws_session *s, ws_step *step, int *made_in)
{
    const ws_node *node = step->node;
    const bool forward = node - s->program.graph.nodes < s->program.forward_nodes;
    const bool opens_pass = s->stage_count == (forward ? 0 : s->forward_stages);
    if (opens_pass || !ws_stage_extend(&s->stages[s->stage_count - 1], link_to_stage(s, node, made_in)))
        s->stages[s->stage_count++] = ws_stage_begin(step);
    if (forward)
        s->forward_stages = s->stage_count;
    for (int i = 0; i < node->input_count; i++)
        ws_layout_touch(&s->layout, node->inputs[i], s->stage_count - 1);
    for (int i = 0; i < node->output_count; i++) {
        ws_layout_touch(&s->layout, node->outputs[i], s->stage_count - 1);
        made_in[node->outputs[i]] = s->stage_count;
    }
}

static ws_status form_stages(ws_session *s, ws_error *err)
{
    s->stages = WS_TRY_ALLOC(ws_region_alloc(&s->memory, (size_t)s->step_count, sizeof *s->stages), err);
    int *made_in = WS_TRY_ALLOC(
        ws_region_alloc(&s->memory, (size_t)s->program.graph.tensor_count, sizeof *made_in), err);
    ws_step *next = s->steps;
    for (int n = 0; n < s->program.graph.node_count; n++) {
        const ws_node *node = &s->program.graph.nodes[n];
        if (next < s->steps + s->step_count && next->node == node) {
            place_in_stage(s, next++, made_in);
            continue;
        }
        for (int i = 0; i < node->input_count; i++)
            made_in[node->outputs[0]] = ws_max(made_in[node->outputs[0]], made_in[node->inputs[i]]);
    }
    for (ws_stage *stage = s->stages; stage < s->stages + s->stage_count; stage++) {
        ws_stage_finish(stage);
        for (int i = 0; stage->split == WS_BY_ROWS && i < stage->step_count; i++)
            ws_layout_try_bands(&s->layout, &stage->steps[i], stage->steps, stage->bands);
    }
    return WS_OK;
}

ws_status ws_step_need_scratch(ws_step *step, double bytes, ws_error *err)
{
    if (bytes > INT32_MAX / 2)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "a %s needs over 1 GB of working memory: use a smaller size",
                       ws_op_describe(step->node->op)->name);
    const size_t padded = ws_align_up((size_t)bytes, 64) + (size_t)2 * WS_KERNEL_SLACK;
    if (padded > step->context->scratch_bytes)
        step->context->scratch_bytes = padded;
    return WS_OK;
}

static ws_status prepare_steps(ws_session *s, ws_error *err)
{
    for (ws_step *step = s->steps; step < s->steps + s->step_count; step++) {
        step->state = WS_TRY_ALLOC(ws_step_alloc(step, 1, step->kind->state_size), err);
        if (step->kind->prepare)
            WS_TRY(step->kind->prepare(step, err));
        if (step->kind->load_weights)
            step->kind->load_weights(step);
    }
    const size_t threads = (size_t)ws_pool_threads(s->context.options.pool);
    char *scratch = WS_TRY_ALLOC(ws_region_alloc(&s->memory, threads, s->context.scratch_bytes), err);
    s->context.scratch = scratch + WS_KERNEL_SLACK;
    return WS_OK;
}

static ws_status build(ws_session *s, const ws_graph *graph, const ws_shape *input_shapes, ws_error *err)
{
    WS_TRY(ws_program_make(graph, input_shapes, &s->context.options, &s->program, err));
    bool on_gpu = false;
    WS_TRY(ws_goes_to_gpu(&s->program, &s->context.options, &on_gpu, err));
    if (on_gpu)
        return ws_cuda_create(&s->program, &s->context.options, &s->gpu, err);
    if (s->context.options.pixels)
        WS_TRY(ws_program_attach_pixels(&s->program, err));
    WS_TRY(ws_layout_begin(&s->layout, &s->program.graph, &s->memory, err));
    WS_TRY(choose_steps(s, err));
    WS_TRY(form_stages(s, err));
    WS_TRY(ws_layout_finish(&s->layout, err));
    return prepare_steps(s, err);
}

ws_status ws_session_create(const ws_graph *graph, const ws_shape *input_shapes,
                            const ws_session_options *options, ws_session **session, ws_error *err)
{
    *session = NULL;
    ws_session *s = WS_TRY_ALLOC(calloc(1, sizeof *s), err);
    s->context = (ws_context){.options = *options,
                              .kernels = ws_kernels_for(options->isa),
                              .memory = &s->memory,
                              .scratch_bytes = (size_t)2 * WS_KERNEL_SLACK};
    const ws_status status = build(s, graph, input_shapes, err);
    if (status == WS_OK)
        *session = s;
    else
        ws_session_free(s);
    return status;
}

void ws_session_free(ws_session *session)
{
    if (!session)
        return;
    for (ws_step *step = session->steps; step && step < session->steps + session->step_count; step++) {
        if (step->state && step->kind->release)
            step->kind->release(step);
    }
    ws_cuda_free(session->gpu);
    ws_region_free(&session->memory);
    ws_graph_free(&session->program.graph);
    free(session);
}

static float *values_of(const ws_session *session, int tensor, int image)
{
    if (!session->gpu)
        return ws_view_row(&session->layout.slots[tensor].view, image, 0, 0);
    const ws_shape *shape = &session->program.graph.tensors[tensor].shape;
    float *values = ws_cuda_host_values(session->gpu, tensor);
    return values ? values + ws_shape_count(shape) / (size_t)shape->dim[0] * (size_t)image : NULL;
}

float *ws_session_input(ws_session *session, int input, int image)
{
    return values_of(session, session->program.graph.inputs[input], image);
}

const float *ws_session_output(const ws_session *session, int output, int image)
{
    return values_of(session, session->program.graph.outputs[output], image);
}

ws_shape ws_session_output_shape(const ws_session *session, int output)
{
    return session->program.graph.tensors[session->program.graph.outputs[output]].shape;
}

float *ws_session_output_gradient(ws_session *session, int output, int image)
{
    return ws_session_input(session, session->program.given_inputs + output, image);
}

const float *ws_session_gradient(const ws_session *session, int tensor)
{
    return session->program.gradients[tensor] == WS_NONE
               ? NULL
               : values_of(session, session->program.gradients[tensor], 0);
}

ws_cuda_net *ws_session_gpu(const ws_session *session)
{
    return session->gpu;
}

void ws_session_run(ws_session *session)
{
    if (session->gpu)
        ws_cuda_run(session->gpu, session->context.pixel_row, session->context.pixel_context);
    for (int i = 0; i < session->forward_stages; i++)
        ws_stage_run(&session->stages[i]);
}

void ws_session_run_pixels(ws_session *session, ws_pixel_row_fn *row, void *context)
{
    session->context.pixel_row = row;
    session->context.pixel_context = context;
    ws_session_run(session);
}

void ws_session_backward(ws_session *session)
{
    for (int i = session->forward_stages; i < session->stage_count; i++)
        ws_stage_run(&session->stages[i]);
}
