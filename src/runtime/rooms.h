/* Sharing one arena between tensors that are never alive at the same time. */
#ifndef WS_RUNTIME_ROOMS_H
#define WS_RUNTIME_ROOMS_H

#include <stddef.h>

typedef struct ws_room {
    int first, last; /* the times at which it is alive */
    size_t size;
    size_t offset; /* 0 until it is packed */
} ws_room;

/* Puts each room, largest first, in the lowest gap that is free for its whole life, and reorders the list.
 * Returns the arena's size, or gives up with one above `limit`. */
size_t ws_rooms_pack(ws_room **rooms, int count, size_t limit);

#endif
