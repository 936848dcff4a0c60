#include "runtime/rooms.h"

#include <stdlib.h>

static int larger_first(const void *a, const void *b)
{
    const ws_room *x = *(ws_room *const *)a;
    const ws_room *y = *(ws_room *const *)b;
    if (x->size != y->size)
        return x->size < y->size ? 1 : -1;
    return (x > y) - (x < y);
}

size_t ws_rooms_pack(ws_room **rooms, int count, size_t limit)
{
    qsort(rooms, (size_t)count, sizeof(ws_room *), larger_first);
    size_t total = 0;
    /* Those before `placed` are kept in order of offset. */
    for (int placed = 0; placed < count && total <= limit; placed++) {
        ws_room *room = rooms[placed];
        for (int i = 0; i < placed && rooms[i]->offset < room->offset + room->size; i++) {
            const ws_room *other = rooms[i];
            if (other->first <= room->last && room->first <= other->last &&
                other->offset + other->size > room->offset)
                room->offset = other->offset + other->size;
        }
        int at = placed;
        for (; at > 0 && rooms[at - 1]->offset > room->offset; at--)
            rooms[at] = rooms[at - 1];
        rooms[at] = room;
        if (room->offset + room->size > total)
            total = room->offset + room->size;
    }
    return total;
}
