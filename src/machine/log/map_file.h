/* A GeoJSON file that grows, and that a power cut at any moment leaves whole. Its closing brackets must move
 * with each feature, so there are two copies: the draft is written and synced, and then they trade names. */
#ifndef WS_MACHINE_LOG_MAP_FILE_H
#define WS_MACHINE_LOG_MAP_FILE_H

#include "machine/log/append_file.h"

typedef struct ws_map_file {
    ws_path path;
    ws_append_file shown, draft;
    char *recent; /* the features since the last sync, each after a comma */
    size_t recent_bytes;
} ws_map_file;

/* The file is made by the first sync that has a feature. */
void ws_map_file_init(ws_map_file *map, const char *path);
/* `feature` is JSON text. It is kept in memory until the next sync. */
ws_status ws_map_file_add(ws_map_file *map, const char *feature, size_t size, ws_error *err);
/* After a failure, only close the map. */
ws_status ws_map_file_sync(ws_map_file *map, ws_error *err);
void ws_map_file_close(ws_map_file *map);

#endif
