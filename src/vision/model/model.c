#include "vision/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weedsight/segment.h>

#include "vision/model/crop_heads.h"
#include "vision/model/known_fields.h"
#include "vision/model/network.h"

struct ws_model {
    const ws_graph *whole; /* `owned`, or a borrowed one */
    const ws_graph *graph; /* that runs: `whole`, or `one_head` of its heads */
    ws_graph owned, one_head;
    ws_model_info info;
    /* An ensemble is its first member, which owns the others. */
    ws_model **others;
    int other_count;
    ws_combine combine;
};

/* A Relu or a quantiser can turn a damaged weight into plausible output, so the weights are checked too. */
static ws_status check_weights(const ws_graph *graph, ws_error *err)
{
    for (int t = 0; t < graph->tensor_count; t++) {
        const ws_tensor *tensor = &graph->tensors[t];
        const float *values = tensor->data;
        const size_t count = values && tensor->type == WS_F32 ? ws_shape_count(&tensor->shape) : 0;
        for (size_t i = 0; i < count; i++) {
            if (!isfinite(values[i]))
                return WS_FAIL(err, WS_ERR_FORMAT,
                               "the weights '%.80s' are not all finite; the model is damaged or its training "
                               "diverged",
                               tensor->name ? tensor->name : "");
        }
    }
    return WS_OK;
}

static ws_status check_ends(const ws_graph *graph, ws_error *err)
{
    if (!ws_network_takes_pixels(graph) || graph->output_count != 1)
        return WS_FAIL(err, WS_ERR_FORMAT, "segmenting needs one float input [N, 3, H, W] and one output");
    const ws_shape *input = &graph->tensors[graph->inputs[0]].shape;
    if (input->dim[2] != WS_NONE || input->dim[3] != WS_NONE)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "the input's size is fixed; export the model with a dynamic height and width");
    ws_network network;
    WS_TRY(ws_network_create(graph, 0, 0, &network, err));
    const ws_shape output = network.graph.tensors[graph->outputs[0]].shape;
    ws_network_free(&network);
    if (output.rank != 4 || output.dim[1] != WS_CLASS_COUNT)
        return WS_FAIL(err, WS_ERR_FORMAT, "the output is not [N, %d, H, W]: soil, crop and weed",
                       WS_CLASS_COUNT);
    return WS_OK;
}

static ws_status check_model(const ws_graph *graph, ws_model_info *info, ws_error *err)
{
    WS_TRY(ws_metadata_read(graph, info, err));
    /* The other tasks' ends are checked where their outputs are decoded. */
    if (info->task == WS_TASK_SEGMENT)
        WS_TRY(check_ends(graph, err));
    return check_weights(graph, err);
}

/* After a failure the model can only be freed. */
static ws_status use_head(ws_model *model, int head, ws_error *err)
{
    model->graph = model->whole;
    if (ws_crop_head_count(model->whole) > 0) {
        ws_graph_free(&model->one_head);
        WS_TRY(ws_graph_copy(model->whole, WS_BORROW_CONSTANTS, &model->one_head, err));
        WS_TRY(ws_crop_head_keep(&model->one_head, head, err));
        if (head != WS_ANY_CROP)
            ws_known_fields_narrow(&model->one_head, ws_crop_head_data(model->whole, head));
        if (model->one_head.out_of_memory)
            return WS_FAIL_MEMORY(err);
        model->graph = &model->one_head;
    }
    return check_model(model->graph, &model->info, err);
}

static ws_status finish_or_free(ws_model **model, ws_error *err)
{
    const ws_status status = use_head(*model, WS_ANY_CROP, err);
    if (status != WS_OK) {
        ws_model_free(*model);
        *model = NULL;
    }
    return status;
}

ws_status ws_model_from_graph(const ws_graph *graph, ws_model **model, ws_error *err)
{
    *model = calloc(1, sizeof **model);
    if (!*model)
        return WS_FAIL_MEMORY(err);
    (*model)->whole = graph;
    return finish_or_free(model, err);
}

ws_status ws_model_adopt(ws_graph *graph, ws_model **model, ws_error *err)
{
    *model = calloc(1, sizeof **model);
    if (!*model) {
        ws_graph_free(graph);
        return WS_FAIL_MEMORY(err);
    }
    (*model)->owned = *graph;
    (*model)->whole = &(*model)->owned;
    return finish_or_free(model, err);
}

ws_status ws_model_choose_crop(ws_model *model, const char *crop, ws_error *err)
{
    const char *crops = model->info.crops;
    if (!ws_knows_crop(&model->info, crop))
        return WS_FAIL(
            err, WS_ERR_ARGUMENT,
            "it does not know the crop \"%.100s\"; its crops are: %.200s. Name one of those, or make a "
            "model for this crop",
            crop, *crops ? crops : "none that it names");
    const int head = ws_crop_head_find(model->whole, crop);
    /* An ensemble keeps to its members' heads for any crop. */
    return head == WS_ANY_CROP || model->other_count > 0 ? WS_OK : use_head(model, head, err);
}

ws_status ws_model_begin_ensemble(ws_model *model, int count, ws_combine combine, ws_error *err)
{
    model->combine = combine;
    /* The members' mean threshold was not chosen for the ensemble's probabilities, so it promises nothing. */
    model->info.crop_budget = 0;
    model->others = ws_region_alloc(&model->owned.memory, (size_t)count - 1, sizeof(ws_model *));
    return model->others ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_model_add_member(ws_model *model, ws_model *member, ws_error *err)
{
    const ws_model_info *info = &member->info;
    model->others[model->other_count++] = member;
    if (info->working_size != model->info.working_size || info->size_multiple != model->info.size_multiple ||
        info->mm_per_pixel != model->info.mm_per_pixel || strcmp(info->crops, model->info.crops) != 0)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "its working size, padding, ground scale or crops differ from the first member's; "
                       "delete it and run 'weedsight ensemble' again");
    model->info.weed_threshold +=
        (info->weed_threshold - model->info.weed_threshold) / (model->other_count + 1);
    return WS_OK;
}

static ws_status share_members(const ws_model *from, ws_model *to, ws_error *err)
{
    if (from->others)
        WS_TRY(ws_model_begin_ensemble(to, ws_model_member_count(from), from->combine, err));
    for (int i = 0; from->others && i < from->other_count; i++) {
        ws_model *member = NULL;
        WS_TRY(ws_model_from_graph(from->others[i]->whole, &member, err));
        WS_TRY(ws_model_add_member(to, member, err));
    }
    return WS_OK;
}

ws_status ws_model_for_crop(const ws_model *model, const char *crop, ws_model **for_crop, ws_error *err)
{
    WS_TRY(ws_model_from_graph(model->whole, for_crop, err));
    WS_TRY(WS_OR_RELEASE(share_members(model, *for_crop, err), ws_model_free, for_crop));
    return crop ? WS_OR_RELEASE(ws_model_choose_crop(*for_crop, crop, err), ws_model_free, for_crop) : WS_OK;
}

static void free_member(ws_model *member)
{
    ws_graph_free(&member->one_head);
    ws_graph_free(&member->owned);
    free(member);
}

void ws_model_free(ws_model *model)
{
    if (!model)
        return;
    for (int i = 0; i < model->other_count; i++)
        free_member(model->others[i]);
    free_member(model);
}

const ws_model_info *ws_model_describe(const ws_model *model)
{
    return &model->info;
}

ws_status ws_model_require(const ws_model *model, ws_model_task task, ws_error *err)
{
    if (!model)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "this needs a model; load one with ws_model_load");
    if (model->info.task != task)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "the model is for 'weedsight %s'; to %s, use one from 'weedsight train %s'",
                       ws_task_name(model->info.task), ws_task_name(task), ws_task_name(task));
    return WS_OK;
}

int ws_model_member_count(const ws_model *model)
{
    return 1 + model->other_count;
}

const ws_graph *ws_model_member(const ws_model *model, int member)
{
    return member == 0 ? model->graph : model->others[member - 1]->graph;
}

ws_combine ws_model_combine(const ws_model *model)
{
    return model->combine;
}
