#include <inttypes.h>
#include <string.h>

#include "cli/common/console.h"
#include "cli/common/decision.h"
#include "vision/load/load.h"
#include "vision/model/known_fields.h"
#include "vision/model/model.h"
#include "vision/model/network.h"
#include "vision/weigh/weigh_model.h"

typedef struct info_settings {
    cli_size size;
} info_settings;

static const cli_option options[] = {
    {CLI_SIZE_OPTION(info_settings, size),
     .help = "count shapes and work at this input size (default: 4:3 at the model's working size)"},
};

static void show_layer(const cli_call *call, const ws_network_layer_info *layer, json_t *layers)
{
    char shape[WS_MAX_RANK * 12] = "";
    json_t *dims = json_array();
    for (int d = 0, used = 0; d < layer->output.rank; d++) {
        used +=
            snprintf(shape + used, sizeof shape - (size_t)used, "%s%d", d ? "x" : "", layer->output.dim[d]);
        json_array_append_new(dims, json_integer(layer->output.dim[d]));
    }
    cli_print(call, "%-18s %-16s %9" PRId64 " %-4s %11" PRId64 "  %s", layer->operation, shape,
              layer->parameters, layer->int8 ? "int8" : "", layer->macs, layer->name);
    WS_JSON_APPEND(layers, "{so ss so sI sI sb}", "name", ws_json_text(layer->name), "operator",
                   layer->operation, "shape", dims, "parameters", (json_int_t)layer->parameters, "macs",
                   (json_int_t)layer->macs, "int8", layer->int8);
}

static void show_network(cli_call *call, const char *name, const ws_network *network)
{
    json_t *layers = json_array();
    cli_print(call, "%-18s %-16s %9s %-4s %11s  %s", "Operator", "Output", "Weights", "", "MACs", "Name");
    for (int n = 0; n < network->graph.node_count; n++) {
        ws_network_layer_info layer;
        if (ws_network_layer(network, n, &layer))
            show_layer(call, &layer, layers);
    }
    cli_print(call, "%s", "");
    cli_print(call, "Model         %s", name);
    cli_print(call, "Precision     %s", network->precision);
    cli_print(call, "Weights       %" PRId64 " in %zu layers", network->parameters, json_array_size(layers));
    cli_print(call, "Work          %.1f M multiply-accumulates at %dx%d", (double)network->macs / 1e6,
              network->width, network->height);
    WS_JSON_ADD(call->result, "{so ss si si sI sI so}", "model", ws_json_text(name), "precision",
                network->precision, "width", network->width, "height", network->height, "parameters",
                (json_int_t)network->parameters, "macs", (json_int_t)network->macs, "layers", layers);
}

static void show_metadata(cli_call *call, const ws_graph *graph)
{
    json_t *metadata = json_object();
    cli_print(call, "Metadata%s", graph->property_count ? "" : "      none");
    for (int i = 0; i < graph->property_count; i++) {
        const ws_property *property = &graph->properties[i];
        if (ws_is_looks_key(property->key) || strcmp(property->key, WS_LEAF_COLOURS_KEY) == 0)
            continue;
        cli_print(call, "  %-24s %s", property->key, property->value);
        json_t *key = ws_json_text(property->key);
        json_object_set_new(metadata, json_string_value(key), ws_json_text(property->value));
        json_decref(key);
    }
    json_object_set_new(call->result, "metadata", metadata);
}

static void show_species(cli_call *call, const ws_model_info *info)
{
    json_t *list = json_array();
    for (const ws_species *species = info->species; species < info->species + info->species_count;
         species++) {
        cli_print(call, "%-13s %s (%s)", species == info->species ? "Species" : "", species->name,
                  ws_role_name(species->role));
        WS_JSON_APPEND(list, "{so ss}", "name", ws_json_text(species->name), "role",
                       ws_role_name(species->role));
    }
    json_object_set_new(call->result, "species", list);
}

static void show_usability(cli_call *call, const ws_graph *graph)
{
    ws_model *model = NULL;
    ws_error why;
    const bool usable = ws_model_from_graph(graph, &model, &why) == WS_OK;
    const ws_model_info *info = usable ? ws_model_describe(model) : NULL;
    json_object_set_new(call->result, "can_segment", json_boolean(usable && info->task == WS_TASK_SEGMENT));
    if (!usable) {
        cli_warn("only 'info' and 'bench' can use this file: %s", why.message);
        return;
    }
    cli_print(call, "Use           weedsight %s", ws_task_name(info->task));
    WS_JSON_ADD(call->result, "{ss so si}", "task", ws_task_name(info->task), "crops",
                ws_json_text(info->crops), "working_size", info->working_size);
    json_object_set_new(call->result, "mm_per_pixel",
                        info->mm_per_pixel > 0 ? json_real(info->mm_per_pixel) : json_null());
    if (info->mm_per_pixel > 0)
        cli_print(call, "Ground scale  %g mm a pixel", info->mm_per_pixel);
    if (info->task == WS_TASK_SEGMENT)
        cli_decision_show(call, model, 0);
    else
        show_species(call, info);
    ws_model_free(model);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const info_settings *chosen = values;
    const char *path = call->operand_count ? call->operands[0] : NULL;
    WS_SCOPED(ws_graph_free) ws_graph graph = {0};
    WS_TRY(ws_model_read_graph(path, &graph, err));
    ws_network network;
    WS_TRY(WS_WITHIN(ws_network_create(&graph, chosen->size.width, chosen->size.height, &network, err), err,
                     "%s", ws_model_name(path)));
    show_network(call, ws_model_name(path), &network);
    show_metadata(call, &graph);
    show_usability(call, &graph);
    ws_network_free(&network);
    return WS_OK;
}

const cli_command cli_info = {
    .name = "info",
    .operands = "[MODEL]",
    .summary = "show a model's layers, work and metadata",
    .details =
        "Shows the layers, work, precision and metadata of an ONNX file, or of the built-in model. The "
        "file need not come from Weedsight.",
    .example = "weedsight info models/field.onnx --size 640x480",
    CLI_SETTINGS(info_settings, options),
    .run = run,
};
