/* The HTML report on a map, and the sentences that it shares with the command. */
#ifndef WS_REPORT_MAP_REPORT_H
#define WS_REPORT_MAP_REPORT_H

#include "geo/map.h"

/* Each is empty where there is nothing to say. None holds a user's text. */
typedef struct ws_map_words {
    char spraying[256], unsure[256], unfamiliar[320], coarse[256], crop[128];
} ws_map_words;

/* Both are for a map that is made. */
ws_map_words ws_map_in_words(const ws_field_map *map);
/* `model` is the model's file. Leaves a complete file or none. */
ws_status ws_map_report_write(const char *path, ws_field_map *map, const char *model, ws_error *err);

#endif
