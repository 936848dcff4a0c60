/* What a picture looks like to a network, in a few numbers that are close for pictures of one field.
 *
 * The network's encoder sees a small copy of the picture's middle. The last map of
 * each of its sizes gives the mean and the spread of every channel, which are then folded into a fixed number
 * of values, so that distances stay about the same. */
#ifndef WS_VISION_MODEL_LOOK_H
#define WS_VISION_MODEL_LOOK_H

#include <weedsight/frame.h>

#include "runtime/session.h"

enum { WS_LOOK_VALUES = 160, WS_LOOK_SIDE = 192 };

typedef struct ws_look {
    int8_t values[WS_LOOK_VALUES];
} ws_look;

/* From 0, and 1 at the most in practice. */
double ws_look_distance(const ws_look *a, const ws_look *b);

typedef struct ws_look_reader ws_look_reader;

/* For frames with the format and size of `like`. Borrows `graph`, which has metadata, and `pool`. Gives NULL
 * for a network without inner maps. The caller frees `reader`, on failure too. */
ws_status ws_look_reader_create(const ws_graph *graph, const ws_frame *like, ws_pool *pool,
                                ws_look_reader **reader, ws_error *err);
void ws_look_reader_free(ws_look_reader *reader);

/* Allocates nothing. */
ws_look ws_look_of(ws_look_reader *reader, const ws_frame *frame);

/* The square in the middle of a frame, whose side is `share` of the frame's shorter one. */
ws_frame ws_frame_middle(const ws_frame *frame, double share);

#endif
