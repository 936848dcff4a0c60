#include "machine/log/map_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

void ws_map_file_init(ws_map_file *map, const char *path)
{
    const ws_append_file copy = {.path = ws_path_of("%s.draft", path),
                                 .head = "{\"type\":\"FeatureCollection\",\"version\":1,\"features\":[",
                                 .tail = "\n]}\n"};
    *map = (ws_map_file){.path = ws_path_of("%s", path), .shown = copy, .draft = copy};
}

ws_status ws_map_file_add(ws_map_file *map, const char *feature, size_t size, ws_error *err)
{
    char *recent = WS_TRY_ALLOC(realloc(map->recent, map->recent_bytes + 2 + size), err);
    memcpy(mempcpy(recent + map->recent_bytes, ",\n", 2), feature, size);
    map->recent = recent;
    map->recent_bytes += 2 + size;
    return WS_OK;
}

static ws_status extend_draft(ws_map_file *map, ws_error *err)
{
    const size_t first_comma = !map->draft.is_open;
    return ws_append_file_add(&map->draft, map->recent + first_comma, map->recent_bytes - first_comma, err);
}

/* The exFAT of a USB stick cannot exchange names in one step. */
static bool trade_names(const ws_map_file *map)
{
    const char *draft = map->draft.path.text, *shown = map->path.text;
    if (!map->shown.is_open)
        return rename(draft, shown) == 0;
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, shown, RENAME_EXCHANGE) == 0)
        return true;
    const ws_path aside = ws_path_of("%s.old", shown);
    return rename(shown, aside.text) == 0 && rename(draft, shown) == 0 && rename(aside.text, draft) == 0;
}

ws_status ws_map_file_sync(ws_map_file *map, ws_error *err)
{
    if (map->recent_bytes == 0)
        return WS_OK;
    WS_TRY(extend_draft(map, err));
    WS_TRY(ws_append_file_sync(&map->draft, err));
    if (!trade_names(map))
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s", map->path.text, strerror(errno));
    /* Until the trade is on the disk, a power cut would bring the old copy back under the map's name. */
    ws_sync_folder(ws_path_folder(map->path.text).text);
    const ws_append_file old = map->shown;
    map->shown = map->draft;
    map->draft = old;
    const ws_status status = extend_draft(map, err);
    map->recent_bytes = 0;
    return status;
}

void ws_map_file_close(ws_map_file *map)
{
    if (map->draft.is_open)
        unlink(map->draft.path.text);
    ws_append_file_close(&map->draft);
    ws_append_file_close(&map->shown);
    free(map->recent);
}
