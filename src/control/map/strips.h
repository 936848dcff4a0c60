/* Which part of a frame to segment, so that all ground is seen twice and no more. A strip reaches from where
 * the last but one ended to a line just ahead of the camera's foot, where plants seem least displaced. It
 * grows with the speed and after dropped frames, and frames that would add too little are passed over. Places
 * called `at` are along the camera's path over the ground. The others are from its foot. */
#ifndef WS_CONTROL_MAP_STRIPS_H
#define WS_CONTROL_MAP_STRIPS_H

#include "control/odometry/overhead.h"

/* The segmenter keeps its plans for this many sizes. */
enum { WS_STRIP_SIZES = 4 };

typedef struct ws_strips {
    const ws_overhead *view;
    double rear_mm, front_mm; /* the part of the view that is whole and clear of the machine */
    bool upright;             /* strips are rows of the frame, not columns */
    int sizes_px[WS_STRIP_SIZES], context_px;
    bool started;
    double once_at, twice_at; /* how far the ground has been seen */
} ws_strips;

/* Boxes are made multiples of `multiple_px`, which suits the network; 0 makes each box the whole frame. */
void ws_strips_init(ws_strips *strips, const ws_overhead *view, double multiple_px);

typedef struct ws_strip_request {
    double foot_at, scale;
    double step_mm;   /* expected until the next frame */
    double needed_mm; /* ground behind this line would reach the tools before a decision does */
} ws_strip_request;

typedef struct ws_strip {
    int first_row, end_row; /* of the overhead view */
    ws_pixel_box box;       /* that shows them, with some context */
} ws_strip;

/* False if this frame is not needed. Otherwise the strip counts as seen. */
bool ws_strips_next(ws_strips *strips, const ws_strip_request *request, ws_strip *strip);

/* Gives up the unseen ground behind `lost_at`, and returns its length. */
double ws_strips_give_up(ws_strips *strips, double lost_at);
/* After reversing, the machine may take another line, so the ground ahead counts as unseen again. */
void ws_strips_back_up(ws_strips *strips, double distance_mm);

#endif
