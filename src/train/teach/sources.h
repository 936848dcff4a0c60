/* Which pictures and frames a lesson studies, and reading them. */
#ifndef WS_TRAIN_TEACH_SOURCES_H
#define WS_TRAIN_TEACH_SOURCES_H

#include "train/teach/lesson.h"

typedef struct ws_offered_picture {
    int source, frame; /* the frame is -1 outside a video */
    bool tapped;
} ws_offered_picture;

typedef struct ws_picture_taker {
    /* Whether to read this one. `done` is the share of the picked ones that came before it. */
    bool (*wants)(void *context, const ws_offered_picture *picked, double done);
    /* `image` holds for the call. */
    ws_status (*take)(void *context, const ws_offered_picture *picked, const ws_image *image, ws_error *err);
    void *context;
} ws_picture_taker;

/* Gives each source its name and each tap its source, and reads an even spread of the pictures and all with
 * taps. A file that cannot be read is noted and passed over. */
ws_status ws_sources_read(ws_lesson *lesson, const ws_picture_taker *taker, ws_error *err);

#endif
