#include <stdlib.h>

#include "base/path.h"
#include "cli/common/batch.h"
#include "cli/common/console.h"
#include "image/codec.h"
#include "vision/explain/explain.h"
#include "vision/model/model.h"

enum { JPEG_QUALITY = 92 };

typedef struct explain_settings {
    const char *target, *layer, *box, *output;
    double mm_per_pixel;
} explain_settings;

#define TEXT(field) CLI_FIELD(explain_settings, field)

static const cli_option options[] = {
    {.name = "class",
     .value = "NAME",
     TEXT(target),
     .help = "soil, crop or weed to segment (default: weed); a species, crop or weed to detect (default: "
             "all); the species to weigh"},
    {.name = "box",
     .value = "X,Y,W,H",
     TEXT(box),
     .help = "the plant to weigh, in pixels (default: the whole picture)"},
    {.name = "layer",
     .value = "NAME",
     TEXT(layer),
     .help = "a layer from 'weedsight info' (default: the one before the last convolution)"},
    CLI_OUTPUT_OPTION(explain_settings, output, "FOLDER",
                      "where the picture goes (default: a new folder in runs/)"),
    CLI_GROUND_SCALE_OPTION(explain_settings),
};

static ws_status parse_box(const char *text, ws_box *box, ws_error *err)
{
    float v[4];
    const char *at = text;
    for (int i = 0; i < 4; i++) {
        char *end = NULL;
        v[i] = strtof(at, &end);
        if (end == at || *end != (i < 3 ? ',' : 0) || !(v[i] >= (i < 2 ? 0 : 1) && v[i] <= WS_MAX_SIDE))
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "--box is '%.60s'; give left, top, width and height, as in 120,80,64,48", text);
        at = end + 1;
    }
    *box = (ws_box){v[0], v[1], v[0] + v[2], v[1] + v[3]};
    return WS_OK;
}

static ws_status save(cli_call *call, const explain_settings *chosen, const ws_explanation *found,
                      ws_error *err)
{
    const char *folder = NULL;
    WS_TRY(cli_output_folder(chosen->output, "explain", &folder, err));
    const ws_path path =
        ws_path_join(folder, ws_path_of("%s-explained.jpg", ws_path_stem(call->operands[1]).text).text);
    WS_TRY(ws_jpeg_write(path.text, &found->overlay.frame, JPEG_QUALITY, err));
    WS_JSON_ADD(call->result, "{so si sf so}", "picture", ws_json_text(path.text), "cells", found->cells,
                "heated_share", found->heated_share, "peak",
                found->has_heat ? json_pack("[ii]", found->peak_x, found->peak_y) : json_null());
    if (found->has_heat)
        cli_print(call, "The heat peaks at x %d, y %d, and %.1f%% of the picture has at least half as much.",
                  found->peak_x, found->peak_y, 100 * found->heated_share);
    else
        cli_print(call, "There is no heat: %s.",
                  found->cells ? "nothing in this layer raises the scores"
                               : "the model finds nothing of that class here");
    cli_print(call, "The picture is %s", path.text);
    return WS_OK;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const explain_settings *chosen = values;
    ws_explain_options how = {
        .target = chosen->target, .layer = chosen->layer, .mm_per_pixel = chosen->mm_per_pixel};
    if (chosen->box)
        WS_TRY(parse_box(chosen->box, &how.box, err));
    WS_SCOPED(ws_model_free_at) ws_model *model = NULL;
    WS_TRY(ws_model_load(call->operands[0], &model, err));
    cli_ground_scale_warn(call->operands[0], model, chosen->mm_per_pixel);
    WS_SCOPED(ws_pool_free_at) ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    how.pool = pool;
    ws_explanation found = {0};
    ws_status status = ws_explain(model, call->operands[1], &how, &found, err);
    if (status == WS_OK)
        status = save(call, chosen, &found, err);
    ws_image_free(&found.overlay);
    return status;
}

const cli_command cli_explain = {
    .name = "explain",
    .operands = "MODEL PICTURE",
    .summary = "show what a model's answer rests on (Grad-CAM)",
    .details =
        "Draws a Grad-CAM heat map over the picture, from blue through red to yellow, for a float model that "
        "segments, detects or weighs. A weight model finds the picture's depth as 'weedsight weigh' does.\n\n"
        "Writes STEM-explained.jpg. The heat is relative to its own peak, and shows where the model looks, "
        "not "
        "whether it is right.",
    .example = "weedsight explain models/field-float.onnx photo.jpg --class crop",
    CLI_SETTINGS(explain_settings, options),
    .run = run,
};
