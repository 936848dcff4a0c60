#include "vision/model/ensemble_folder.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"

enum { FORMAT_VERSION = 1, MAX_MANIFEST_BYTES = 1 << 20 };

const char *const ws_combine_names[] = {"mean", "median", NULL};

ws_path ws_manifest_path(const char *folder)
{
    return ws_path_join(folder, "ensemble.json");
}

ws_path ws_member_path(const char *folder, int member)
{
    return ws_path_join(folder, ws_path_of("member-%03d.onnx", member + 1).text);
}

static ws_status unpack(json_t *root, ws_manifest *manifest, ws_error *err)
{
    const json_int_t version = json_integer_value(json_object_get(root, "format"));
    if (version > FORMAT_VERSION)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "this ensemble has a newer format; update Weedsight");
    json_int_t members = 0;
    const char *combine = NULL;
    json_t *recipe = NULL;
    if (version < 1 ||
        json_unpack(root, "{sI ss so}", "members", &members, "combine", &combine, "recipe", &recipe) != 0 ||
        members < 0 || members > WS_MAX_MEMBERS || !json_is_object(recipe))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "damaged: it must be JSON with a format, members, combine and recipe");
    for (int i = 0; ws_combine_names[i]; i++)
        if (strcmp(combine, ws_combine_names[i]) == 0) {
            *manifest = (ws_manifest){(int)members, (ws_combine)i, json_incref(recipe)};
            return WS_OK;
        }
    return WS_FAIL(err, WS_ERR_FORMAT, "combine is '%.40s', not mean or median", combine);
}

ws_status ws_manifest_read(const char *folder, ws_manifest *manifest, ws_error *err)
{
    const ws_path path = ws_manifest_path(folder);
    if (access(path.text, F_OK) != 0)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: a folder without ensemble.json; name a model file, or a folder from 'weedsight ensemble'",
            folder);
    json_t *root = NULL;
    WS_TRY(ws_json_read(path.text, MAX_MANIFEST_BYTES, &root, err));
    const ws_status status = unpack(root, manifest, err);
    json_decref(root);
    return WS_WITHIN(status, err, "%s", path.text);
}

ws_status ws_manifest_write(const char *folder, const ws_manifest *manifest, ws_error *err)
{
    ws_file file;
    WS_TRY(ws_file_begin(&file, ws_manifest_path(folder).text, err));
    json_t *root = json_pack("{si si ss sO}", "format", FORMAT_VERSION, "members", manifest->members,
                             "combine", ws_combine_names[manifest->combine], "recipe", manifest->recipe);
    char *text = json_dumps(root, JSON_INDENT(2));
    json_decref(root);
    if (!text) {
        ws_file_abandon(&file);
        return WS_FAIL_MEMORY(err);
    }
    fprintf(file.stream, "%s\n", text);
    free(text);
    return ws_file_commit(&file, WS_FILE_DURABLE, err);
}
