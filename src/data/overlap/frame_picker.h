/* Choosing the frames of a recording that are worth labelling: sharp ones that show new ground. */
#ifndef WS_DATA_OVERLAP_FRAME_PICKER_H
#define WS_DATA_OVERLAP_FRAME_PICKER_H

#include <weedsight/depth.h>

#include "data/overlap/landmarks.h"

typedef struct ws_picked {
    int64_t frames, kept, blurred, overlapping;
} ws_picked;

typedef struct ws_picked_frame {
    int64_t number;   /* in its recording */
    ws_image picture; /* RGBX */
    ws_depth depth;   /* without values for a video */
    ws_landmarks landmarks;
    double sharpness;
} ws_picked_frame;

enum { WS_PICKER_MEMORY = 90, WS_PICKER_KEPT = 3 };

/* Set the first five fields and zero the rest, for each recording. */
typedef struct ws_picker {
    double most_overlap;    /* with the last frames that were kept, as a share */
    double least_sharpness; /* as a share of what the sharper of the recent frames have */
    ws_status (*keep)(void *context, const ws_picked_frame *shot, ws_error *err);
    void *context;
    ws_picked *picked;

    ws_picked_frame next; /* fill its number, picture and depth, then call ws_picker_offer */
    ws_picked_frame held; /* a frame of new ground, while a sharper one of the same may follow */
    int waited;           /* frames since one was first held; 0 if none is */
    int64_t seen, kept;
    int64_t kept_number,
        resume_at; /* of the last frame that was kept, and of the next that is worth a look */
    double recent[WS_PICKER_MEMORY];
    ws_landmarks last_kept[WS_PICKER_KEPT];
    ws_image small;
} ws_picker;

/* Whether a video's frame comes too soon to show new ground. It is then counted, and need not be offered. */
bool ws_picker_passes_over(ws_picker *picker, int64_t number);
ws_status ws_picker_offer(ws_picker *picker, ws_error *err);
/* Decides on the frame that is held, after the last. */
ws_status ws_picker_finish(ws_picker *picker, ws_error *err);
void ws_picker_free(ws_picker *picker);

#endif
