/* What a model says about itself, in ONNX's metadata_props. docs/model-format.md describes the keys. */
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "vision/model.h"

enum { FORMAT_VERSION = 1, MIN_WORKING_SIZE = 16, MAX_WORKING_SIZE = 8192, MAX_SIZE_MULTIPLE = 128 };

static const char VERSION_KEY[] = "weedsight.format";
static const char WORKING_SIZE_KEY[] = "weedsight.working_size";
static const char SIZE_MULTIPLE_KEY[] = "weedsight.size_multiple";

/* A model that differs in any of these would give confident, wrong answers. */
static const ws_property conventions[] = {
    {"weedsight.task", "segment"},
    {"weedsight.classes", "soil,crop,weed"},
    {"weedsight.input", "RGB/255,NCHW"},
};

static const struct {
    const char *key;
    size_t offset;
} texts[] = {
    {"weedsight.crops", offsetof(ws_model_info, crops)},
    {"weedsight.architecture", offsetof(ws_model_info, architecture)},
    {"weedsight.credits", offsetof(ws_model_info, credits)},
    {"weedsight.licence", offsetof(ws_model_info, licence)},
    {"weedsight.left_out", offsetof(ws_model_info, left_out)},
};

/* Each of these is 0 where its key is absent. */
static const struct {
    const char *key;
    size_t offset;
    double most;
} numbers[] = {
    {"weedsight.mm_per_pixel", offsetof(ws_model_info, mm_per_pixel), 1000},
    {"weedsight.weed_threshold", offsetof(ws_model_info, weed_threshold), 1},
    {"weedsight.crop_budget", offsetof(ws_model_info, crop_budget), 100},
    {"weedsight.set_aside", offsetof(ws_model_info, set_aside), 50},
};

static double *number_field(ws_model_info *info, int index)
{
    return (double *)((char *)info + numbers[index].offset);
}

static const char **text_field(ws_model_info *info, int index)
{
    return (const char **)((char *)info + texts[index].offset);
}

/* Numbers are stored with a point, whatever locale the calling program has chosen. */
static locale_t enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t before)
{
    freelocale(uselocale(before));
}

static void write_number(ws_graph *graph, const char *key, double value)
{
    char text[32];
    const locale_t before = enter_c_locale();
    snprintf(text, sizeof text, "%.9g", value);
    leave_c_locale(before);
    ws_graph_set_property(graph, key, text);
}

static ws_status require(const ws_graph *graph, const char *key, const char **text, ws_error *err)
{
    *text = ws_graph_property(graph, key);
    if (!*text)
        return WS_FAIL(err, WS_ERR_FORMAT, "the metadata lacks %s; use the file as Weedsight wrote it", key);
    return WS_OK;
}

static ws_status read_number(const ws_graph *graph, const char *key, double low, double high, double *value,
                             ws_error *err)
{
    const char *text = NULL;
    WS_TRY(require(graph, key, &text, err));
    char *end = NULL;
    const locale_t before = enter_c_locale();
    *value = strtod(text, &end);
    leave_c_locale(before);
    if (end == text || *end || !(*value >= low && *value <= high))
        return WS_FAIL(err, WS_ERR_FORMAT, "%s is '%.40s', not a number from %g to %g", key, text, low, high);
    return WS_OK;
}

static ws_status read_whole(const ws_graph *graph, const char *key, int low, int high, int *value,
                            ws_error *err)
{
    double number = 0;
    WS_TRY(read_number(graph, key, low, high, &number, err));
    if (number != floor(number))
        return WS_FAIL(err, WS_ERR_FORMAT, "%s is %g, not a whole number", key, number);
    *value = (int)number;
    return WS_OK;
}

static ws_status check_format(const ws_graph *graph, ws_error *err)
{
    if (!ws_metadata_present(graph))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "an ONNX file without Weedsight's metadata, so its classes and input are unknown; use a "
            "model from 'weedsight train', or add the keys in docs/model-format.md");
    int version = 0;
    WS_TRY(read_whole(graph, VERSION_KEY, 1, 999999, &version, err));
    if (version > FORMAT_VERSION)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "the model has format %d, and this Weedsight reads format %d; update Weedsight",
                       version, FORMAT_VERSION);
    for (int i = 0; i < WS_COUNT(conventions); i++) {
        const char *text = NULL;
        WS_TRY(require(graph, conventions[i].key, &text, err));
        if (strcmp(text, conventions[i].value) != 0)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s is '%.80s', and segmenting needs a model with '%s'",
                           conventions[i].key, text, conventions[i].value);
    }
    return WS_OK;
}

bool ws_metadata_present(const ws_graph *graph)
{
    return ws_graph_property(graph, VERSION_KEY) != NULL;
}

ws_status ws_metadata_read(const ws_graph *graph, ws_model_info *info, ws_error *err)
{
    *info = (ws_model_info){0};
    WS_TRY(check_format(graph, err));
    for (int i = 0; i < WS_COUNT(texts); i++) {
        const char *text = ws_graph_property(graph, texts[i].key);
        *text_field(info, i) = text ? text : "";
    }
    WS_TRY(read_whole(graph, WORKING_SIZE_KEY, MIN_WORKING_SIZE, MAX_WORKING_SIZE, &info->working_size, err));
    WS_TRY(read_whole(graph, SIZE_MULTIPLE_KEY, 1, MAX_SIZE_MULTIPLE, &info->size_multiple, err));
    for (int i = 0; i < WS_COUNT(numbers); i++)
        if (ws_graph_property(graph, numbers[i].key))
            WS_TRY(read_number(graph, numbers[i].key, 0, numbers[i].most, number_field(info, i), err));
    return WS_OK;
}

ws_status ws_metadata_write(ws_graph *graph, const ws_model_info *info, ws_error *err)
{
    ws_model_info copy = *info;
    write_number(graph, VERSION_KEY, FORMAT_VERSION);
    for (int i = 0; i < WS_COUNT(conventions); i++)
        ws_graph_set_property(graph, conventions[i].key, conventions[i].value);
    for (int i = 0; i < WS_COUNT(texts); i++) {
        const char *text = *text_field(&copy, i);
        ws_graph_set_property(graph, texts[i].key, text ? text : "");
    }
    write_number(graph, WORKING_SIZE_KEY, info->working_size);
    write_number(graph, SIZE_MULTIPLE_KEY, info->size_multiple);
    /* A fine-tuned graph may carry those of the model that it came from. */
    for (int i = 0; i < WS_COUNT(numbers); i++)
        if (*number_field(&copy, i) != 0 || ws_graph_property(graph, numbers[i].key))
            write_number(graph, numbers[i].key, *number_field(&copy, i));
    if (graph->out_of_memory)
        return WS_FAIL_MEMORY(err);
    return ws_metadata_read(graph, &copy, err);
}
