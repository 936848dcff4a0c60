/* Items that go round, in a scattered order, through a window of a fixed size. What the window holds depends
 * on its position alone, so a resumed run sees the same samples. */
#ifndef WS_DATA_SAMPLING_ROTATION_H
#define WS_DATA_SAMPLING_ROTATION_H

#include <stdint.h>

/* Slot t % slots holds turn t, for `slots` turns from `position`. */
typedef struct ws_rotation {
    int count, slots;
    int64_t first, stride;
    int64_t position; /* negative while the window is empty */
} ws_rotation;

/* Of `count` items, at least 1, beginning with item `first`. */
ws_rotation ws_rotation_start(int count, int capacity, int first);

int ws_rotation_item(const ws_rotation *rotation, int64_t turn);

/* Moves the window, and returns how many turns are new in it; they run from *first_turn. A window that holds
 * every item stays at 0. A caller that fails to read them sets the position to -1. */
int ws_rotation_move(ws_rotation *rotation, int64_t position, int64_t *first_turn);

#endif
