/* Finding, among many images, those that overlap or copy each other. Time and memory grow with their number,
 * not with the number of pairs. */
#ifndef WS_DATA_OVERLAP_TWINS_H
#define WS_DATA_OVERLAP_TWINS_H

#include "base/tasks.h"
#include "data/overlap/landmarks.h"

/* The least share of ground that counts as an overlap, and as a copy or a crop. */
#define WS_OVERLAP_SHARE 0.1
#define WS_COPY_SHARE 0.97

enum { WS_TWINS = 8 };

/* Some of the images that one image overlaps, the likeliest first. */
typedef struct ws_twins {
    struct ws_twin {
        int image;
        float share; /* as ws_landmarks_overlap gives it */
    } items[WS_TWINS];
    int count;
} ws_twins;

/* Fills `twins`, one per image, with overlaps of at least `least_share`. With `sides`, which has a number per
 * image, only pairs from different sides are looked for. */
ws_status ws_twins_find(const ws_landmarks *images, const int *sides, int count, double least_share,
                        ws_pool *pool, ws_twins *twins, ws_error *err);

/* Fills `landmarks`, one per image file. A file that cannot be read overlaps nothing: whoever uses it names
 * it. */
ws_status ws_landmarks_read_all(const char *const *paths, int count, const ws_job *job,
                                ws_landmarks *landmarks, ws_error *err);

#endif
