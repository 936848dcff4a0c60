/* What a model says about itself, in ONNX's metadata_props. docs/reference/model-files.md describes the keys.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/num.h"
#include "vision/model/metadata.h"
#include "vision/plants/decide.h"

enum { FORMAT_VERSION = 2, MIN_WORKING_SIZE = 16, MAX_WORKING_SIZE = 8192, MAX_SIZE_MULTIPLE = 128 };

static const char VERSION_KEY[] = "weedsight.format";
static const char WORKING_SIZE_KEY[] = "weedsight.working_size";
static const char SIZE_MULTIPLE_KEY[] = "weedsight.size_multiple";
static const char FIT_KEY[] = "weedsight.fit";

static const char TASK_KEY[] = "weedsight.task";
static const char INPUT_KEY[] = "weedsight.input";
static const char CLASSES_KEY[] = "weedsight.classes";
static const char SPECIES_COUNT_KEY[] = "weedsight.species";
static const char STEMS_KEY[] = "weedsight.stems";
#define SPECIES_KEY "weedsight.species.%d"

/* A model that differs in these would give confident, wrong answers. */
static const char INPUT[] = "RGB/255,NCHW";
static const char MASK_CLASSES[] = "soil,crop,weed";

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
    {"weedsight.scale_tolerance", offsetof(ws_model_info, scale_tolerance), 100},
    {"weedsight.weed_threshold", offsetof(ws_model_info, weed_threshold), 1},
    {"weedsight.crop_budget", offsetof(ws_model_info, crop_budget), 100},
    {"weedsight.set_aside", offsetof(ws_model_info, set_aside), 50},
    {"weedsight.min_score", offsetof(ws_model_info, min_score), 1},
};

const char *ws_task_name(ws_model_task task)
{
    static const char *const names[WS_TASK_COUNT] = {"segment", "detect", "weigh"};
    return (unsigned)task < WS_TASK_COUNT ? names[task] : "unknown";
}

const char *ws_role_name(ws_role role)
{
    return role == WS_ROLE_WEED ? "weed" : "crop";
}

int ws_species_find(const ws_model_info *info, const char *name)
{
    for (int i = 0; i < info->species_count; i++)
        if (strcmp(info->species[i].name, name) == 0)
            return i;
    return -1;
}

static double *number_field(ws_model_info *info, int index)
{
    return (double *)((char *)info + numbers[index].offset);
}

static const char **text_field(ws_model_info *info, int index)
{
    return (const char **)((char *)info + texts[index].offset);
}

/* Takes `text` over. It is NULL if memory has run out. */
static void set_made_property(ws_graph *graph, const char *key, char *text)
{
    if (text)
        ws_graph_set_property(graph, key, text);
    else
        graph->out_of_memory = true;
    free(text);
}

void ws_metadata_write_numbers(ws_graph *graph, const char *key, const double *values, int count)
{
    WS_IN_C_LOCALE;
    enum { NUMBER_BYTES = 24 };
    char *text = calloc((size_t)count + 1, NUMBER_BYTES);
    for (int i = 0, used = 0; text && i < count; i++)
        used += snprintf(text + used, NUMBER_BYTES, i > 0 ? ",%.9g" : "%.9g", values[i]);
    set_made_property(graph, key, text);
}

static void write_number(ws_graph *graph, const char *key, double value)
{
    ws_metadata_write_numbers(graph, key, &value, 1);
}

static ws_status require(const ws_graph *graph, const char *key, const char **text, ws_error *err)
{
    *text = ws_graph_property(graph, key);
    if (!*text)
        return WS_FAIL(err, WS_ERR_FORMAT, "the metadata lacks %s; use the file as Weedsight wrote it", key);
    return WS_OK;
}

ws_status ws_metadata_read_numbers(const ws_graph *graph, const char *key, double low, double high,
                                   double *values, int count, ws_error *err)
{
    WS_IN_C_LOCALE;
    const char *text = NULL;
    WS_TRY(require(graph, key, &text, err));
    const char *next = text;
    for (int i = 0; i < count; i++) {
        char *end = NULL;
        values[i] = strtod(next, &end);
        if (end == next || *end != (i + 1 < count ? ',' : 0) || !(values[i] >= low && values[i] <= high))
            return WS_FAIL(err, WS_ERR_FORMAT, "%s is '%.40s', not %s from %g to %g", key, text,
                           count == 1 ? "a number" : "the right count of numbers", low, high);
        next = end + 1;
    }
    return WS_OK;
}

static ws_status read_number(const ws_graph *graph, const char *key, double low, double high, double *value,
                             ws_error *err)
{
    return ws_metadata_read_numbers(graph, key, low, high, value, 1, err);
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

static ws_status read_format(const ws_graph *graph, int *version, ws_error *err)
{
    if (!ws_metadata_present(graph))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "an ONNX file without Weedsight's metadata, so its classes and input are unknown; use a "
            "model from 'weedsight train', or add the keys in docs/reference/model-files.md");
    WS_TRY(read_whole(graph, VERSION_KEY, 1, 999999, version, err));
    if (*version > FORMAT_VERSION)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "the model has format %d, and this Weedsight reads format %d; update Weedsight",
                       *version, FORMAT_VERSION);
    return WS_OK;
}

static ws_status check_convention(const ws_graph *graph, const char *key, const char *value, ws_error *err)
{
    const char *text = NULL;
    WS_TRY(require(graph, key, &text, err));
    if (strcmp(text, value) != 0)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s is '%.80s', and Weedsight needs a model with '%s'", key,
                       text, value);
    return WS_OK;
}

static ws_status read_task(const ws_graph *graph, ws_model_task *task, ws_error *err)
{
    const char *text = NULL;
    WS_TRY(require(graph, TASK_KEY, &text, err));
    for (*task = 0; *task < WS_TASK_COUNT; ++*task)
        if (strcmp(text, ws_task_name(*task)) == 0)
            return WS_OK;
    return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s is '%.80s', not segment, detect or weigh", TASK_KEY, text);
}

/* Each has a key of its own, so that a name may hold any character. */
static ws_status read_species(const ws_graph *graph, int index, ws_species *species, ws_error *err)
{
    char key[48];
    snprintf(key, sizeof key, SPECIES_KEY, index);
    const char *text = NULL;
    WS_TRY(require(graph, key, &text, err));
    for (ws_role role = 0; role < WS_ROLE_COUNT; role++) {
        const size_t length = strlen(ws_role_name(role));
        if (strncmp(text, ws_role_name(role), length) == 0 && strncmp(text + length, ": ", 2) == 0) {
            *species = (ws_species){text + length + 2, role};
            return WS_OK;
        }
    }
    return WS_FAIL(err, WS_ERR_FORMAT, "%s is '%.80s', not 'crop: NAME' or 'weed: NAME'", key, text);
}

static ws_status read_classes(const ws_graph *graph, ws_model_info *info, ws_error *err)
{
    if (info->task == WS_TASK_SEGMENT)
        return check_convention(graph, CLASSES_KEY, MASK_CLASSES, err);
    WS_TRY(read_whole(graph, SPECIES_COUNT_KEY, 1, WS_MAX_SPECIES, &info->species_count, err));
    for (int i = 0; i < info->species_count; i++)
        WS_TRY(read_species(graph, i, &info->species[i], err));
    int stems = 0;
    if (ws_graph_property(graph, STEMS_KEY))
        WS_TRY(read_whole(graph, STEMS_KEY, 0, 1, &stems, err));
    info->stems = stems;
    return WS_OK;
}

static void write_classes(ws_graph *graph, const ws_model_info *info)
{
    if (info->task == WS_TASK_SEGMENT) {
        ws_graph_set_property(graph, CLASSES_KEY, MASK_CLASSES);
        return;
    }
    write_number(graph, SPECIES_COUNT_KEY, info->species_count);
    for (int i = 0; i < ws_min(info->species_count, WS_MAX_SPECIES); i++) {
        char key[48];
        char *text = NULL;
        snprintf(key, sizeof key, SPECIES_KEY, i);
        const int length =
            asprintf(&text, "%s: %s", ws_role_name(info->species[i].role), info->species[i].name);
        set_made_property(graph, key, length < 0 ? NULL : text);
    }
    if (info->task == WS_TASK_DETECT)
        write_number(graph, STEMS_KEY, info->stems);
}

static ws_status read_fit(const ws_graph *graph, ws_model_info *info, ws_error *err)
{
    double fit[3] = {0};
    if (info->task == WS_TASK_DETECT && ws_graph_property(graph, FIT_KEY))
        WS_TRY(ws_metadata_read_numbers(graph, FIT_KEY, 0, MAX_WORKING_SIZE, fit, WS_COUNT(fit), err));
    info->fit_width = (int)fit[0];
    info->fit_height = (int)fit[1];
    info->fixed_size = fit[2] > 0;
    return WS_OK;
}

bool ws_metadata_present(const ws_graph *graph)
{
    return ws_graph_property(graph, VERSION_KEY) != NULL;
}

ws_status ws_metadata_read(const ws_graph *graph, ws_model_info *info, ws_error *err)
{
    *info = (ws_model_info){0};
    int version = 0;
    WS_TRY(read_format(graph, &version, err));
    WS_TRY(read_task(graph, &info->task, err));
    WS_TRY(read_classes(graph, info, err));
    WS_TRY(check_convention(graph, INPUT_KEY, INPUT, err));
    for (int i = 0; i < WS_COUNT(texts); i++) {
        const char *text = ws_graph_property(graph, texts[i].key);
        *text_field(info, i) = text ? text : "";
    }
    WS_TRY(read_whole(graph, WORKING_SIZE_KEY, MIN_WORKING_SIZE, MAX_WORKING_SIZE, &info->working_size, err));
    WS_TRY(read_whole(graph, SIZE_MULTIPLE_KEY, 1, MAX_SIZE_MULTIPLE, &info->size_multiple, err));
    for (int i = 0; i < WS_COUNT(numbers); i++)
        if (ws_graph_property(graph, numbers[i].key))
            WS_TRY(read_number(graph, numbers[i].key, 0, numbers[i].most, number_field(info, i), err));
    if (version == 1) {
        info->weed_threshold = ws_threshold_from_area(info->weed_threshold);
        info->budget_by_area = info->crop_budget > 0;
        /* A chosen 0 is the lowest threshold. As no threshold, it would score other plants than a machine
         * treats. */
        if (info->budget_by_area)
            info->weed_threshold = fmax(info->weed_threshold, 0.5);
    }
    return read_fit(graph, info, err);
}

double ws_budget_at(const ws_model_info *info, double threshold)
{
    return threshold == info->weed_threshold && !info->budget_by_area ? info->crop_budget : 0;
}

ws_status ws_metadata_write(ws_graph *graph, const ws_model_info *info, ws_error *err)
{
    ws_model_info copy = *info;
    write_number(graph, VERSION_KEY, FORMAT_VERSION);
    ws_graph_set_property(graph, TASK_KEY, ws_task_name(info->task));
    write_classes(graph, info);
    ws_graph_set_property(graph, INPUT_KEY, INPUT);
    for (int i = 0; i < WS_COUNT(texts); i++) {
        const char *text = *text_field(&copy, i);
        ws_graph_set_property(graph, texts[i].key, text ? text : "");
    }
    write_number(graph, WORKING_SIZE_KEY, info->working_size);
    write_number(graph, SIZE_MULTIPLE_KEY, info->size_multiple);
    if (info->fit_width > 0)
        ws_metadata_write_numbers(graph, FIT_KEY,
                                  (double[]){info->fit_width, info->fit_height, info->fixed_size}, 3);
    /* A fine-tuned graph may carry those of the model that it came from. */
    for (int i = 0; i < WS_COUNT(numbers); i++)
        if (*number_field(&copy, i) != 0 || ws_graph_property(graph, numbers[i].key))
            write_number(graph, numbers[i].key, *number_field(&copy, i));
    if (graph->out_of_memory)
        return WS_FAIL_MEMORY(err);
    return ws_metadata_read(graph, &copy, err);
}
