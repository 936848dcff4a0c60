#include "vision/load/load.h"

#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "graph/onnx.h"
#include "vision/load/ultralytics.h"

/* From builtin.c. */
extern const uint8_t ws_builtin_model[];
extern const uint32_t ws_builtin_model_bytes;

const char *ws_model_name(const char *path)
{
    return path ? path : "the built-in model";
}

/* A bare name that is no file may be a shipped model's, with or without its extension. Those are found from
 * the program: installed, or in the source tree above its build folder. */
static ws_path locate(const char *path)
{
    static const char *const folders[] = {WS_SHIPPED_MODELS, "../models"};
    char program[PATH_MAX];
    if (strchr(path, '/') || ws_is_file(path) || !realpath("/proc/self/exe", program))
        return ws_path_of("%s", path);
    for (int i = 0; i < 2 * WS_COUNT(folders); i++) {
        const ws_path shipped = ws_path_of("%s/%s/%s%s", ws_path_folder(program).text, folders[i / 2], path,
                                           i % 2 ? ".onnx" : "");
        if (ws_is_file(shipped.text))
            return shipped;
    }
    return ws_path_of("%s", path);
}

/* Frees the graph on failure. */
static ws_status translate(ws_graph *graph, const char *path, ws_error *err)
{
    const ws_status status = ws_ultralytics_adopt(graph, path, err);
    if (status != WS_OK)
        ws_graph_free(graph);
    if (status != WS_OK && path)
        ws_error_prefix(err, "%s", path);
    return status;
}

ws_status ws_model_read_graph(const char *path, ws_graph *graph, ws_error *err)
{
    *graph = (ws_graph){0};
    if (path && ws_is_folder(path))
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: this is a folder; name one ONNX file, such as a member of an ensemble", path);
    if (!path)
        return ws_onnx_parse(ws_builtin_model, ws_builtin_model_bytes, graph, err);
    WS_TRY(ws_onnx_read(locate(path).text, graph, err));
    return translate(graph, path, err);
}

static ws_status adopt(ws_graph *graph, const char *name, ws_model **model, ws_error *err)
{
    return WS_WITHIN(ws_model_adopt(graph, model, err), err, "%s", name);
}

static ws_status load_file(const char *path, ws_model **model, ws_error *err)
{
    ws_graph graph;
    WS_TRY(ws_model_read_graph(path, &graph, err));
    return adopt(&graph, ws_model_name(path), model, err);
}

static ws_status add_member(ws_model *model, const char *path, ws_error *err)
{
    ws_model *member = NULL;
    WS_TRY(load_file(path, &member, err));
    return WS_WITHIN(ws_model_add_member(model, member, err), err, "%s", path);
}

ws_status ws_model_load_members(const char *folder, int first, int count, ws_combine combine,
                                ws_model **model, ws_error *err)
{
    *model = NULL;
    if (count < 1)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: no member is finished yet; run 'weedsight ensemble' to the end", folder);
    WS_TRY(load_file(ws_member_path(folder, first).text, model, err));
    ws_status status = ws_model_begin_ensemble(*model, count, combine, err);
    for (int i = 1; status == WS_OK && i < count; i++)
        status = add_member(*model, ws_member_path(folder, first + i).text, err);
    if (status != WS_OK) {
        ws_model_free(*model);
        *model = NULL;
    }
    return status;
}

ws_status ws_model_load(const char *path, ws_model **model, ws_error *err)
{
    *model = NULL;
    if (!path || !ws_is_folder(path))
        return load_file(path, model, err);
    ws_manifest manifest;
    WS_TRY(ws_manifest_read(path, &manifest, err));
    json_decref(manifest.recipe);
    return ws_model_load_members(path, 0, manifest.members, manifest.combine, model, err);
}

ws_status ws_model_load_for_crop(const char *path, const char *crop, ws_model **model, ws_error *err)
{
    WS_TRY(ws_model_load(path, model, err));
    const ws_status status = crop ? ws_model_choose_crop(*model, crop, err) : WS_OK;
    if (status != WS_OK) {
        ws_error_prefix(err, "%s", ws_model_name(path));
        ws_model_free(*model);
        *model = NULL;
    }
    return status;
}

ws_status ws_model_parse(const void *bytes, size_t size, ws_model **model, ws_error *err)
{
    *model = NULL;
    ws_graph graph;
    WS_TRY(ws_onnx_parse(bytes, size, &graph, err));
    WS_TRY(translate(&graph, NULL, err));
    return adopt(&graph, "the model in memory", model, err);
}
