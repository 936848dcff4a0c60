/* Their metadata are Python literals: names is {0: 'person', 1: "it's"}, and imgsz is [height, width]. */
#include "vision/load/ultralytics.h"

#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/num.h"
#include "base/path.h"
#include "vision/detect/heads.h"
#include "vision/model/class_names.h"
#include "vision/model/model.h"

#define THEIR_MIN_SCORE 0.25

static bool skip(char **at, char wanted)
{
    *at += strspn(*at, " ");
    const bool found = **at == wanted;
    *at += found;
    return found;
}

static bool read_number(char **at, int *value)
{
    const char *start = *at;
    const long number = strtol(start, at, 10);
    *value = (int)number;
    return *at > start && number >= 0 && number <= INT16_MAX;
}

/* Unquotes in place. Python escapes only what cannot be printed, and those escapes stay as they are written.
 */
static bool read_string(char **at, const char **text)
{
    if (!skip(at, '\'') && !skip(at, '"'))
        return false;
    const char quote = (*at)[-1];
    char *from = *at, *to = *at;
    for (*text = to; *from && *from != quote; *to++ = *from++)
        from += *from == '\\' && (from[1] == '\\' || from[1] == quote);
    const bool closed = *from == quote;
    *at = from + closed;
    *to = 0;
    return closed;
}

/* The names point into `at`, which is changed. */
static ws_status read_names(char *at, ws_model_info *info, ws_error *err)
{
    bool sound = skip(&at, '{');
    do {
        if (info->species_count == WS_MAX_SPECIES)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "the model has more than %d classes", WS_MAX_SPECIES);
        int index = 0;
        const char *name = "";
        sound = sound && read_number(&at, &index) && index == info->species_count && skip(&at, ':') &&
                read_string(&at, &name);
        info->species[info->species_count++].name = name;
    } while (sound && skip(&at, ','));
    if (!sound || !skip(&at, '}'))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the metadata's names are not like {0: 'crop', 1: 'weed'}; export the model again");
    return WS_OK;
}

static char *copy_of(ws_graph *graph, const char *key)
{
    return ws_region_strdup(&graph->memory, ws_graph_property(graph, key));
}

static ws_status read_size(ws_graph *graph, ws_model_info *info, ws_error *err)
{
    char *size = copy_of(graph, "imgsz"), *stride = copy_of(graph, "stride");
    if (!size || !stride)
        return WS_FAIL_MEMORY(err);
    if (!(read_number(&stride, &info->size_multiple) && skip(&size, '[') &&
          read_number(&size, &info->fit_height) && skip(&size, ',') && read_number(&size, &info->fit_width)))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the metadata's imgsz and stride are not like [640, 640] and 32; export the model again");
    const ws_shape *input = graph->input_count == 1 ? &graph->tensors[graph->inputs[0]].shape : NULL;
    if (!input || input->rank != 4 || input->dim[0] > 1)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "the model does not take one picture at a time; export it with batch=1");
    info->fixed_size = input->dim[2] != WS_NONE && input->dim[3] != WS_NONE;
    if (info->fixed_size) {
        info->fit_height = input->dim[2];
        info->fit_width = input->dim[3];
    }
    info->working_size = ws_min(info->fit_width, info->fit_height);
    return WS_OK;
}

/* A class whose role is not evident is spared. classes.csv may name it with or without its "weed: ". */
static void assign_roles(const ws_classes *classes, ws_model_info *info)
{
    for (ws_species *at = info->species; at < info->species + info->species_count; at++) {
        const char *bare = at->name + ws_role_prefix_length(at->name);
        const ws_path name = ws_name_composed(ws_classes_given(classes, bare) ? bare : at->name);
        const bool weed = ws_classes_role(classes, name.text, WS_NO_ROLE) == WS_MASK_WEED;
        *at = (ws_species){bare, weed ? WS_ROLE_WEED : WS_ROLE_CROP};
    }
}

static ws_status read_roles(const char *model, ws_model_info *info, ws_error *err)
{
    ws_classes classes = {0};
    const ws_status status = model ? ws_classes_read(ws_path_folder(model).text, &classes, err) : WS_OK;
    assign_roles(&classes, info);
    ws_region_free(&classes.memory);
    return status;
}

/* Their metadata do not say. The list is Concat(Mul(Concat(A, B), strides), scores), where A is a cell's
 * centre less a distance only if it is a corner. */
static bool lists_corners(const ws_graph *graph)
{
    static const ws_op path[] = {WS_OP_CONCAT, WS_OP_MUL, WS_OP_CONCAT, WS_OP_SUB};
    int tensor = graph->outputs[0], matched = 0;
    for (int n = graph->node_count - 1; n >= 0 && matched < WS_COUNT(path); n--)
        if (graph->nodes[n].outputs[0] == tensor && graph->nodes[n].op == path[matched]) {
            tensor = graph->nodes[n].inputs[0];
            matched++;
        }
    return matched == WS_COUNT(path);
}

ws_status ws_ultralytics_adopt(ws_graph *graph, const char *path, ws_error *err)
{
    WS_IN_C_LOCALE;
    static const char *const keys[] = {"names", "imgsz", "stride", "task"};
    for (int i = 0; i < WS_COUNT(keys); i++)
        if (ws_metadata_present(graph) || !ws_graph_property(graph, keys[i]))
            return WS_OK;
    const char *task = ws_graph_property(graph, "task");
    if (strcmp(task, "detect") != 0)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "an Ultralytics model for '%.40s'; only those for 'detect' can be used", task);
    ws_model_info info = {.task = WS_TASK_DETECT,
                          .architecture = "Ultralytics YOLO",
                          .licence = ws_graph_property(graph, "license"),
                          .min_score = THEIR_MIN_SCORE};
    char *names = copy_of(graph, "names");
    WS_TRY(names ? read_names(names, &info, err) : WS_FAIL_MEMORY(err));
    WS_TRY(read_size(graph, &info, err));
    WS_TRY(read_roles(path, &info, err));
    ws_heads_write(graph, &(ws_heads){.kind = WS_HEAD_LIST, .corners = lists_corners(graph)});
    return ws_metadata_write(graph, &info, err);
}
