#include "train/loop/gpu_trainer.h"

#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "runtime/cuda/net.h"
#include "train/cuda/kernels.h"
#include "train/loop/loop.h"

enum { IN_FLIGHT = 2 };

struct ws_trainer {
    ws_session *session;
    ws_cuda_net *net;
    const ws_task *task;
    double weight_decay;
    ws_trainer_state state;
    ws_step_facts *facts;
    ws_cuda_loss loss; /* unused where the host works out the loss */
    ws_cuda_optimizer optimizer;
    size_t sum_bytes; /* from optimizer.squares on */
    struct step_slot {
        float *areas;
        double *outcome;
        cudaEvent_t done;
    } slots[IN_FLIGHT];
    cudaGraphExec_t step;
};

static void add_matrix(ws_trainer *t, const ws_cuda_parameter *parameter, int rows, ws_cuda_matrix *lists[2])
{
    ws_cuda_optimizer *o = &t->optimizer;
    const int columns = parameter->count / rows, side = ws_min(rows, columns),
              length = parameter->longer_side;
    float *room =
        ws_gpu_alloc(&t->net->gpu, ((size_t)parameter->count + 2 * (size_t)side * side) * sizeof *room);
    if (!room)
        return;
    for (int i = 0; i < 2; i++) {
        lists[i][o->matrix_count] =
            (ws_cuda_matrix){.copies = {o->square + parameter->offset, room},
                             .gram = room + parameter->count,
                             .factor = room + parameter->count + (ptrdiff_t)side * side,
                             .side = side,
                             .length = length,
                             .side_step = rows <= columns ? columns : 1,
                             .length_step = rows <= columns ? 1 : columns,
                             .parameter = o->parameter_count,
                             .first_block = o->tiles[i]};
        o->tiles[i] += ws_div_up(side, WS_PRODUCT_TILE) * ws_div_up(i ? length : side, WS_PRODUCT_TILE);
    }
    o->matrix_count++;
}

static void list_parameters(ws_trainer *t, const ws_optimizer *optimizer)
{
    ws_gpu *gpu = &t->net->gpu;
    ws_cuda_optimizer *o = &t->optimizer;
    const size_t most = (size_t)optimizer->count;
    ws_cuda_parameter *parameters = ws_gpu_list(gpu, most, sizeof *parameters);
    ws_cuda_matrix *matrices[2] = {ws_gpu_list(gpu, most, sizeof **matrices),
                                   ws_gpu_list(gpu, most, sizeof **matrices)};
    size_t offset = 0;
    for (int i = 0; gpu->failure.status == WS_OK && i < optimizer->count;
         offset += optimizer->parameters[i++].count) {
        const ws_parameter *given = &optimizer->parameters[i];
        const int count = (int)given->count, rows = ws_muon_rows(optimizer, given);
        if (!given->trained)
            continue;
        ws_cuda_parameter *parameter = &parameters[o->parameter_count];
        *parameter = (ws_cuda_parameter){offset, count, o->blocks, ws_decays(given),
                                         rows ? ws_max(rows, count / rows) : 0};
        if (rows)
            add_matrix(t, parameter, rows, matrices);
        o->blocks += ws_div_up(count, WS_VALUES_PER_BLOCK);
        o->parameter_count++;
    }
    o->parameters = ws_gpu_copy_of(gpu, parameters, most * sizeof *parameters);
    for (int i = 0; i < 2; i++)
        o->matrices[i] = ws_gpu_copy_of(gpu, matrices[i], most * sizeof **matrices);
}

static size_t area_bytes(const ws_trainer *t)
{
    return (size_t)t->loss.batch.images * WS_CLASS_COUNT * t->loss.batch.cells * sizeof(float);
}

static void describe_loss(ws_trainer *t)
{
    const ws_program *program = t->net->program;
    const ws_cuda_tensor *logits = &t->net->tensors[program->graph.outputs[0]];
    t->loss = (ws_cuda_loss){
        .facts = t->facts,
        .batch = {.images = logits->map.images, .cells = logits->map.height * logits->map.width},
        .logits = logits->dense,
        .gradient = t->net->tensors[program->graph.inputs[program->given_inputs]].dense};
    memcpy(t->loss.batch.class_weights, t->task->class_weights, sizeof t->loss.batch.class_weights);
}

static void enqueue_step(void *context)
{
    ws_trainer *t = context;
    cudaStream_t stream = t->net->gpu.lanes[0];
    ws_gpu_note(&t->net->gpu, cudaMemsetAsync(t->optimizer.squares, 0, t->sum_bytes, stream));
    if (t->task->areas) {
        ws_cuda_enqueue_forward(t->net);
        ws_cuda_segmentation_loss(&t->loss, stream);
    } else {
        ws_cuda_enqueue_loss_gradients(t->net);
    }
    ws_cuda_enqueue_backward(t->net);
    ws_cuda_optimise(&t->optimizer, stream);
}

static void copy_state(ws_trainer *t, bool up)
{
    float *host[] = {t->state.values, t->state.mean, t->state.square};
    float *device[] = {t->optimizer.values, t->optimizer.mean, t->optimizer.square};
    for (int i = 0; i < WS_COUNT(host); i++)
        ws_gpu_copy(&t->net->gpu, up ? device[i] : host[i], up ? host[i] : device[i],
                    t->state.count * sizeof(float), t->net->gpu.lanes[0]);
}

static ws_status build(ws_trainer *t, const ws_optimizer *optimizer, ws_error *err)
{
    ws_gpu *gpu = &t->net->gpu;
    t->facts = ws_gpu_alloc(gpu, sizeof *t->facts);
    t->optimizer = (ws_cuda_optimizer){.facts = t->facts,
                                       .values = t->net->values,
                                       .gradients = t->net->gradients,
                                       .mean = ws_gpu_alloc(gpu, t->state.count * sizeof(float)),
                                       .square = ws_gpu_alloc(gpu, t->state.count * sizeof(float)),
                                       .value_count = t->state.count};
    copy_state(t, true);
    list_parameters(t, optimizer);
    if (t->task->areas)
        describe_loss(t);
    const size_t squares = (size_t)t->optimizer.parameter_count + 1;
    t->sum_bytes = (squares + ((size_t)t->loss.batch.images + 1) * WS_LOSS_SUMS) * sizeof(double);
    t->optimizer.squares = ws_gpu_alloc(gpu, t->sum_bytes);
    for (struct step_slot *step_slot = t->slots; step_slot < t->slots + IN_FLIGHT; step_slot++) {
        step_slot->areas = ws_gpu_alloc(gpu, area_bytes(t));
        step_slot->outcome = ws_gpu_host_alloc(gpu, sizeof *step_slot->outcome);
        ws_gpu_note(gpu, cudaEventCreateWithFlags(&step_slot->done, cudaEventDisableTiming));
    }
    WS_TRY(ws_gpu_status(gpu, err));
    t->loss.sums = t->optimizer.squares + squares;
    t->step = ws_gpu_record(gpu, enqueue_step, t);
    return ws_gpu_status(gpu, err);
}

ws_status ws_trainer_create(ws_session *session, const ws_task *task, const ws_optimizer *optimizer,
                            ws_trainer_state state, ws_trainer **trainer, ws_error *err)
{
    *trainer = calloc(1, sizeof **trainer);
    if (!*trainer)
        return WS_FAIL_MEMORY(err);
    **trainer = (ws_trainer){session, ws_session_gpu(session), task, optimizer->weight_decay, .state = state};
    return build(*trainer, optimizer, err);
}

void ws_trainer_free(ws_trainer *trainer)
{
    if (!trainer)
        return;
    if (trainer->step)
        cudaGraphExecDestroy(trainer->step);
    for (int i = 0; i < IN_FLIGHT; i++)
        if (trainer->slots[i].done)
            cudaEventDestroy(trainer->slots[i].done);
    free(trainer);
}

void ws_trainer_step(ws_trainer *t, int step, double rate)
{
    ws_gpu *gpu = &t->net->gpu;
    const struct step_slot *step_slot = &t->slots[step % IN_FLIGHT];
    ws_step_facts facts = {ws_update_for(step, rate, t->weight_decay), step_slot->areas, 0,
                           step_slot->outcome};
    if (t->task->areas) {
        ws_gpu_copy(gpu, step_slot->areas, t->task->areas, area_bytes(t), gpu->uploads);
        ws_cuda_feed(t->net);
    } else {
        ws_session_run(t->session);
        facts.loss = t->task->loss(t->task->context, t->session);
    }
    ws_cuda_announce(&facts, t->facts, gpu->lanes[0]);
    ws_gpu_replay(gpu, t->step);
    ws_gpu_note(gpu, cudaEventRecord(step_slot->done, gpu->lanes[0]));
}

ws_status ws_trainer_outcome(ws_trainer *t, int step, double *loss, ws_error *err)
{
    ws_gpu_note(&t->net->gpu, cudaEventSynchronize(t->slots[step % IN_FLIGHT].done));
    *loss = *t->slots[step % IN_FLIGHT].outcome;
    return ws_gpu_status(&t->net->gpu, err);
}

ws_status ws_trainer_fetch(ws_trainer *t, ws_error *err)
{
    copy_state(t, false);
    return ws_gpu_status(&t->net->gpu, err);
}
