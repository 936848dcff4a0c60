/* The taps file: a CSV of image,x,y,label, and last_look once a tap was made there. */
#ifndef WS_TRAIN_TEACH_TAPS_FILE_H
#define WS_TRAIN_TEACH_TAPS_FILE_H

#include <weedsight/teach.h>

#include "base/memory.h"

typedef struct ws_plant_tap {
    const char *image;
    double x, y; /* in pixels of the upright picture */
    ws_answer answer;
    int line; /* of the file as it was read; 0 for a new one */
    /* A lesson's own notes. Each is -1 for none. A tap that a later one replaces is not written. */
    int source, frame, plant, replaced_by;
    bool last_look; /* it was made while a taught model would have treated the plant */
} ws_plant_tap;

/* Start with {0}, and free `memory`. */
typedef struct ws_tap_list {
    ws_plant_tap *taps;
    int count;
    bool foreign; /* the file is not as Weedsight would write it, so writing would lose something of it */
    ws_region memory;
} ws_tap_list;

/* As the file writes it. */
const char *ws_tap_label(ws_answer answer);

/* `name` is for messages. */
ws_status ws_tap_list_parse(const char *text, const char *name, ws_tap_list *list, ws_error *err);
/* A file that does not exist has no taps. */
ws_status ws_tap_list_read(const char *path, ws_tap_list *list, ws_error *err);
/* Copies the image's name. */
ws_status ws_tap_list_add(ws_tap_list *list, const char *image, double x, double y, ws_answer answer,
                          ws_error *err);
/* The file is whole at every moment. A foreign one is first copied to PATH.1, or the next free number. */
ws_status ws_tap_list_write(ws_tap_list *list, const char *path, ws_error *err);

#endif
