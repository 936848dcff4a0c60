#include "train/loop/run.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/num.h"
#include "train/loop/output.h"
#include "vision/load/load.h"
#include "vision/model/crop_heads.h"
#include "vision/model/model.h"

ws_status ws_run_files_prepare(const char *output, bool int8, const char *input, ws_region *memory,
                               ws_run_files *files, ws_error *err)
{
    const char *dot = strrchr(output, '.');
    const int stem = (int)(dot && strcasecmp(dot, ".onnx") == 0 ? (size_t)(dot - output) : strlen(output));
    *files = (ws_run_files){ws_region_printf(memory, "%.*s", stem, output),
                            int8 ? ws_region_printf(memory, "%.*s-float.onnx", stem, output) : output,
                            ws_region_printf(memory, "%.*s.html", stem, output),
                            ws_region_printf(memory, "%s" WS_CHECKPOINT_SUFFIX, output)};
    if (!files->stem || !files->float_model || !files->report || !files->checkpoint)
        return WS_FAIL_MEMORY(err);
    const char *paths[] = {output, files->float_model, files->report, files->checkpoint};
    for (int i = 0; i < WS_COUNT(paths); i++)
        WS_TRY(ws_output_check(paths[i], input, err));
    return WS_OK;
}

ws_status ws_run_files_finish(const ws_run_files *files, bool int8, bool trained, ws_status status,
                              ws_error *err)
{
    if (status != WS_OK)
        ws_error_prefix(err, "%s is saved, but not %s (the same command makes that without training again)",
                        files->float_model, int8 ? "all of the int8 model and its report" : "its report");
    else if (trained)
        unlink(files->checkpoint);
    return status;
}

static ws_status check_float_model(const ws_graph *graph, ws_model_info *info, ws_error *err)
{
    ws_model *model = NULL;
    WS_TRY(ws_model_from_graph(graph, &model, err));
    ws_model_free(model);
    WS_TRY(ws_metadata_read(graph, info, err));
    for (int i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].op == WS_OP_DEQUANTIZE)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                           "this model is int8 already; use the float one that it was made from");
    return WS_OK;
}

ws_status ws_float_model_read_whole(const char *path, ws_graph *graph, ws_model_info *info, ws_error *err)
{
    WS_TRY(ws_model_read_graph(path, graph, err));
    return WS_WITHIN(check_float_model(graph, info, err), err, "%s", path);
}

ws_status ws_float_model_read(const char *path, ws_graph *graph, ws_model_info *info, ws_error *err)
{
    WS_TRY(ws_float_model_read_whole(path, graph, info, err));
    return ws_crop_head_keep(graph, WS_ANY_CROP, err);
}

ws_status ws_credits_add(ws_model_info *info, const char *credits, ws_region *memory, ws_error *err)
{
    if (credits && !strstr(info->credits, credits))
        info->credits =
            ws_region_printf(memory, "%s%s%s", info->credits, *info->credits ? "; " : "", credits);
    return info->credits ? WS_OK : WS_FAIL_MEMORY(err);
}

static bool has_image(const ws_corpus *corpus, const char *stem, size_t length)
{
    for (const ws_corpus_set *set = corpus->sets; set < corpus->sets + corpus->count; set++)
        for (int i = 0; i < set->part.count; i++)
            if (strncmp(set->part.examples[i].stem, stem, length) == 0 && !set->part.examples[i].stem[length])
                return true;
    return false;
}

static void announce_set(const ws_corpus_set *set, const ws_progress *progress)
{
    /* Boxes without outlines mark no pixel as weed. */
    bool weedless = set->annotations.image_count == 0;
    for (int i = 0; i < set->train.count; i++)
        weedless &= set->train.pictures[i]->pixels[WS_WEED] == 0;
    ws_progress_note(progress, "%s%s: %d images to train on, %d set aside to choose the model by%s",
                     set->part.name, set->part.synthetic ? " (synthetic)" : "", set->train.count,
                     set->aside.count, weedless ? "; none shows a weed" : "");
    const char *note = set->annotations.note ? set->annotations.note : set->part.labels->outlines.note;
    if (note)
        ws_progress_note(progress, "%s", note);
    /* A wildcard after DATA names both of its parts. */
    if (strcmp(set->part.role, "val") == 0)
        ws_progress_note(progress,
                         "%s is a val part, and scores on it will flatter this model; to keep it out of "
                         "training, name the folder above it",
                         set->part.folder);
}

ws_status ws_corpus_announce(const ws_corpus *corpus, const char *left_out, const ws_progress *progress,
                             ws_error *err)
{
    for (int i = 0; i < corpus->count; i++)
        announce_set(&corpus->sets[i], progress);
    if (ws_corpus_streams(corpus))
        ws_progress_note(progress,
                         "The images are read as they are needed; a larger --memory would save some time");
    for (const char *at = left_out; at && *at; at += *at == ',') {
        const size_t length = strcspn(at, ",");
        if (!has_image(corpus, at, length))
            return WS_FAIL(
                err, WS_ERR_ARGUMENT,
                "no training image is called '%.*s'; name those to leave out without folder or extension",
                (int)length, at);
        at += length;
    }
    return WS_OK;
}

ws_status ws_corpus_ground_scale(const ws_corpus *corpus, ws_model_info *info, ws_error *err)
{
    info->mm_per_pixel = corpus->variety.mm_per_pixel;
    info->scale_tolerance = info->mm_per_pixel > 0 ? WS_SCALE_TOLERANCE : 0;
    if (info->mm_per_pixel > 0)
        return WS_OK;
    for (const ws_corpus_set *set = corpus->sets; set < corpus->sets + corpus->count; set++)
        for (int i = 0; set->mm_per_pixel > 0 && i < set->part.count; i++) {
            const int side = ws_min(set->pictures[i].image.full_width, set->pictures[i].image.full_height);
            const double own = set->mm_per_pixel * side / info->working_size;
            if (info->mm_per_pixel > 0 && own != info->mm_per_pixel)
                return WS_FAIL(
                    err, WS_ERR_ARGUMENT,
                    "%s: at the working size it has %.3g mm a pixel and an earlier image %.3g, so they "
                    "have no one ground scale; choose one with --model-scale, or leave the scale out",
                    set->part.examples[i].image, own, info->mm_per_pixel);
            info->mm_per_pixel = own;
        }
    return WS_OK;
}
