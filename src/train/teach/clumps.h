/* Parting a picture's green into plants. Plants that touch must not share a verdict, so a clump is cut along
 * the teacher's patches, and neighbouring pieces are joined again while they look alike (Ward's method). */
#ifndef WS_TRAIN_TEACH_CLUMPS_H
#define WS_TRAIN_TEACH_CLUMPS_H

#include "train/teach/lesson.h"

/* The teacher's answer for a window of a picture's cells. */
typedef struct ws_patch_features {
    ws_pixel_box window;
    const float *values; /* [the lesson's feature_count, rows, columns] */
    int columns, rows;
} ws_patch_features;

/* Appends the window's plants to the lesson's, and gives its cells their numbers. Those are -1 before. */
ws_status ws_clumps_part(ws_lesson *lesson, int picture, const ws_patch_features *features, ws_error *err);

#endif
